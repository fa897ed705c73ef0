"""The Fisher information of one observation of a distribution, as a result or a matrix of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import sympy
from flint import fmpq

from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.terms import Term, times
from symbayes.data.assignments import Assignment
from symbayes.data.reading import require_distinct_names, shown
from symbayes.derivation.display import quoted, show_named
from symbayes.derivation.formulas import listed
from symbayes.derivation.tree import Equation, Label, Leaf, Prose, Step
from symbayes.distributions.requirements import Requirement, premises
from symbayes.errors import DivergenceError, InputError, InputTypeError, UnsolvedError
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Expr, Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.queries import information as explained
from symbayes.explanation.queries.families import wishes
from symbayes.explanation.queries.information import Observation
from symbayes.integration.engine import integrate, listing
from symbayes.integration.information import Information, Pair, away_from_kinks, pairs_of, reduced
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.results import substitution
from symbayes.results.derivation import Derivation
from symbayes.results.printable import Passage
from symbayes.results.provisos import Provisos
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property


class SamplingModel(Protocol):
    """What is needed of a distribution."""

    parameters: frozenset[Symbol]
    requirements: tuple[Requirement, ...]

    @property
    def dimension(self) -> int: ...
    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]: ...
    def description(self) -> Prose: ...
    def require_proper(self) -> None: ...


def read_parameters(family: SamplingModel, symbols: Sequence[Any]) -> tuple[Symbol, ...]:
    """Those that a user names, one by one or in a list; or else all that are not whole numbers."""
    if len(symbols) == 1 and isinstance(symbols[0], list | tuple):
        symbols = symbols[0]
    own = {x.name: x for x in sorted(family.parameters, key=str)}
    if not own:
        raise InputError(
            "This distribution has no unknown parameter, so it has no Fisher information. Give a "
            "sampling model with a symbol in it, such as Bernoulli(theta)."
        )
    counts = {x for r in family.requirements if r.whole for x in r.symbols}
    found = [own.get(x, x) if isinstance(x, str) else x for x in symbols]
    found = found or _in_order(family, [x for x in own.values() if x not in counts] or [*counts])
    for x in found:
        if not isinstance(x, sympy.Symbol):
            raise InputTypeError(
                f"{shown(x)} is not a symbol. For the information about a function of a parameter, "
                "write the family in a symbol for that function, as in Normal(0, variance=v)."
            )
        require_distinct_names([x, *own.values()])
        if x not in family.parameters:
            raise InputError(f"{x} is not in this distribution. Its symbols are: {', '.join(own)}.")
        if x in counts:
            raise InputError(
                f"{x} is a whole number, so there is no derivative in it, and no Fisher "
                "information. State a prior for it yourself."
            )
        if found.count(x) > 1:
            raise InputError(f"{x} is named twice. Name each parameter once.")
    return tuple(found)


def _in_order(family: SamplingModel, symbols: list[Symbol]) -> list[Symbol]:
    """As the family's arguments hold them."""
    arguments = family.named.arguments.values() if isinstance(family, Catalogued) else ()
    scalars = [s for v in arguments for s in (v if isinstance(v, tuple) else [v])]
    held = [symbols_of(s) for s in scalars if not isinstance(s, str)]
    return sorted(symbols, key=lambda x: [x not in each for each in held])


def shares_of(family: SamplingModel) -> tuple[Symbol, ...]:
    """The symbols that a family needs to total 1."""
    for r in family.requirements:
        if r.relation == "==" and r.scalar == 1 - add(map(variable, r.symbols)):
            return tuple(_in_order(family, list(r.symbols)))
    return ()


class Fisher:
    """A family's information about some parameters: worked in the letters of its arguments where
    that can be done, and carried to the parameters by the chain rule."""

    def __init__(self, family: SamplingModel, parameters: tuple[Symbol, ...]) -> None:
        family.require_proper()
        self.parameters, self.draws = parameters, fmpq(1)
        self.stated = family.description()
        self._own = family.parameters
        if isinstance(family, Catalogued):
            family = self._one_draw(family)
        self.family = family
        names = [f"y{i + 1}" for i in range(family.dimension)] if family.dimension > 1 else ["y"]
        legend = self._legend()
        self._data = [legend.letter(name, f"x{name[1:]}", f"z{name[1:]}") for name in names]
        valid = Region(given=tuple(r.condition for r in family.requirements if not r.throughout))
        terms = times(family.terms_for(self._data), [Term(ONE, valid)])
        self.direct = Information(self._data, terms, parameters)

    def _one_draw(self, family: Any) -> Any:
        """A multinomial is so many categorical draws, and the last of some shares is not free."""
        named, shares = family.named, shares_of(family)
        if "probabilities" not in named.arguments:
            return family
        family.terms_for([sympy.Dummy() for _ in range(family.dimension)])  # refuses columns
        self.draws = named.arguments.get("n", self.draws)
        named = Named("Categorical", {"probabilities": named.arguments["probabilities"]})
        if shares:
            if not (rest := [x for x in shares if x not in self.parameters]):
                raise InputError(
                    f"{listing(set(shares))} total 1, so one of them is fixed by the others. Leave "
                    "one out."
                )
            others = add(variable(x) for x in shares if x != rest[-1])
            named = named.subs({rest[-1]: 1 - others})
        return Catalogued.of(named)

    def _legend(self) -> Legend:
        legend = Legend(self._own)
        legend.taken = legend.own | {parts("I"), parts("S")}
        return legend

    def _observations(self) -> Iterator[Observation]:
        """With letters for its numbers too, then only for its formulas, and then as it stands."""
        family = self.family
        for numbers in (True, False) if isinstance(family, Catalogued) else ():
            named, letters = self._lettered(family.named, numbers)  # type: ignore[attr-defined]
            if letters:
                member: Any = Catalogued.of(named)
                moving = [x for x, s in letters.items() if symbols_of(s)]
                moving += (x for x in self.parameters if x in named.symbols)
                terms = member.terms_for(self._data)
                with suppress(InputError, UnsolvedError):
                    own = Information(self._data, terms, _in_order(member, moving))
                    yield Observation(
                        (" ~ ", show_named(*named)), own, self.parameters, letters, fmpq(1)
                    )
        yield self.as_stated

    @property
    def as_stated(self) -> Observation:
        words = (" from ", *self.stated)
        if not isinstance(self.family, Catalogued):  # its formula, in the letter of the observation
            words = (" from ", *naming.formula(self._data, self.family.terms_for(self._data)))
        if self.draws != 1:
            words = (", the category of a single draw of ", *self.stated)
        return Observation(words, self.direct, self.parameters, {}, self.draws)

    def _lettered(self, named: Named, numbers: bool) -> tuple[Named, dict[Symbol, Scalar]]:
        legend, letters, arguments = self._legend(), {}, dict(named.arguments)
        for y in self._data:
            legend.reserve(y.name)
        scalars = {k: s for k, s in arguments.items() if not isinstance(s, str | tuple)}
        if any(isinstance(s, tuple) for s in arguments.values()):
            return named, {}
        for name, s in scalars.items():
            held = symbols_of(s).intersection(self.parameters)
            elsewhere = any(held & symbols_of(t) for k, t in scalars.items() if k != name)
            plain = not elsewhere and any(s == variable(x) for x in held)
            if (held and not plain) or (numbers and not symbols_of(s) and s not in (0, 1)):
                own = {"p": ("p",), "variance": ("v",), "rate": ("lambda", "mu")}.get(name, ())
                x = legend.letter(*own, *wishes(name, named))
                letters[x], arguments[name] = s, variable(x)
        return Named(named.family, arguments), letters

    @cached_property
    def observation(self) -> Observation:
        for seen in self._observations():
            try:
                seen.information.at(*seen.information.parameters[:1] * 2)
            except UnsolvedError:
                continue
            except DivergenceError:
                raise DivergenceError(
                    f"The Fisher information about {listing(set(self.parameters))} is infinite."
                ) from None
            return seen
        x = self.parameters[0]
        raise UnsolvedError(
            f"No formula is known for the Fisher information about {listing(set(self.parameters))}."
            f" For its digits at one point, use .fisher_information({x}, at={{{x}: value}})."
        )

    @cached_property
    def values(self) -> dict[Pair, Scalar]:
        seen = self.observation

        def carried(x: Symbol, y: Symbol) -> Iterator[Scalar]:
            for a, first in seen.slopes(x).items():
                for b, second in seen.slopes(y).items():
                    yield substitute(seen.information.at(a, b), seen.letters) * first * second

        return {
            pair: reduced(add(carried(*pair)) * self.draws) for pair in pairs_of(self.parameters)
        }

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        seen = self.observation
        found = [c.subs(seen.letters) for c in seen.information.conditions]
        found += away_from_kinks(self.values.values())
        return tuple(dict.fromkeys(c for c in (*self.direct.given, *found) if c.symbols))

    def _definition(self, pair: Pair) -> tuple[Term, ...]:
        return times(self.direct.definition(pair), [Term(as_kernel(self.draws))])

    def kernel(self, pair: Pair) -> Kernel:
        """An entry, beside the expected product of scores that a check estimates."""
        terms = times(self._definition(pair), [Term(ONE, Region(given=self.conditions))])
        return as_kernel(SolvedIntegral(terms, as_kernel(self.values[pair])))

    def steps(self, pairs: Sequence[Pair] = ()) -> Iterator[Step]:
        values = {pair: self.kernel(pair) for pair in pairs or self.values}
        return explained.steps(self.observation, values, self.conditions)

    def result(self, pair: Pair, at: Mapping[Any, Any] | None) -> Result:
        label = explained.label(pair, self.parameters)
        needs = premises(self.family.requirements)
        try:
            steps = partial(self.steps, [pair])
            found = Result(self.kernel(pair), label, steps, needs + self.conditions)
        except UnsolvedError:
            if at is None:
                raise
            return self._by_integration(pair, label, Provisos(ONE, needs), at)
        if at is None:
            return found
        assignment = Assignment.read(at, self._own)
        substitution.remaining(Provisos(ONE, needs), assignment)
        held = substitution.symbols_in(found._provisos)
        values = {x: s for x, s in assignment.letters.items() if x in held}
        return found.subs(values) if values else found

    def _by_integration(self, pair: Pair, label: Label, needs: Provisos, at: Any) -> Result:
        assignment = Assignment.read(at, self._own)
        assumed, values = substitution.remaining(needs, assignment), assignment.letters
        try:
            worked = integrate(filter(None, (t.subs(values) for t in self._definition(pair))))
        except UnsolvedError:
            raise UnsolvedError(
                "The Fisher information has no formula here, and its digits could not be "
                "certified. Give at= a number for every symbol, and truncate an unbounded count."
            ) from None
        point = listed(Label("", arguments=(Leaf(x), " = ", quoted(s))) for x, s in values.items())
        name = substitution.label_with(label, values)
        steps = partial(explained.by_integration, self.as_stated, pair, name, point, worked)
        return Result(worked.kernel, name, steps, assumed + worked.conditions)


class InformationMatrix(Passage):
    """The Fisher information about several parameters. `matrix[mu, sigma]` is a `Result`."""

    def __init__(self, fisher: Fisher, at: Mapping[Any, Any] | None) -> None:
        self._fisher, self._at = fisher, at
        self.parameters = fisher.parameters
        self._entries = {pair: fisher.result(pair, at) for pair in pairs_of(self.parameters)}

    def __getitem__(self, place: Any) -> Result:
        own = dict(enumerate(self.parameters)) | {
            k: x for x in self.parameters for k in (x, x.name)
        }
        if not isinstance(place, tuple) or len(place) != 2 or not all(k in own for k in place):
            x, y = self.parameters[:2]
            raise InputError(f"Name an entry by two parameters or places, as in [{x}, {y}].")
        x, y = sorted((own[k] for k in place), key=self.parameters.index)
        return self._entries[x, y]

    @property
    def value(self) -> Expr:
        """The SymPy matrix, with rows and columns in the order of `parameters`."""
        symbols = self.parameters
        return sympy.ImmutableMatrix([[self[x, y].value for y in symbols] for x in symbols])

    @cached_property
    def derivation(self) -> Derivation:
        """The steps that lead to every entry."""
        if self._at is None:
            return Derivation(self._fisher.steps())
        steps = (step for entry in self._entries.values() for step in entry.derivation.steps)
        return Derivation(dict.fromkeys(steps))

    def _blocks(self) -> tuple[Equation, Prose]:
        cells = {pair: entry.statement().sides[1] for pair, entry in self._entries.items()}
        first = next(iter(self._entries.values()))
        assert isinstance(first.label, Label)
        sides = replace(first.label, subscript=""), explained.matrix(cells, self.parameters)
        needs = (s for entry in self._entries.values() for s in entry._provisos.statements)
        whole = Result(first.kernel, first.label, first.explanation, (*first.assumed, *needs))
        return Equation(sides), whole.note()


def fisher_information(
    family: SamplingModel, symbols: Sequence[Any], at: Mapping[Any, Any] | None
) -> Result | InformationMatrix:
    parameters = read_parameters(family, symbols)
    if not symbols:
        parameters = tuple(x for x in parameters if x not in shares_of(family)[-1:])
    fisher = Fisher(family, parameters)
    if parameters[1:]:
        return InformationMatrix(fisher, at)
    return fisher.result((parameters[0], parameters[0]), at)
