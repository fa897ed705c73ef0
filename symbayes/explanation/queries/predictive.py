"""The distribution of a new observation: its sampling model, averaged over the parameters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.factors import indicator
from symbayes.algebra.kernel import Values
from symbayes.algebra.rows import Squared
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show, show_arranged, show_named
from symbayes.derivation.integral_display import show_integral, throughout
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Equation,
    Label,
    Leaf,
    Product,
    Prose,
    Quantity,
    Step,
    equation,
)
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import (
    HALF,
    Poly,
    Scalar,
    Symbol,
    content,
    is_radical,
    symbols_of,
    variable,
)
from symbayes.explanation import naming
from symbayes.explanation.letters.formulas import Formula
from symbayes.explanation.letters.legend import Legend, is_decimal
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import is_undoing_a_root, one_term, shape, with_values
from symbayes.explanation.queries.density import LetteredDensity, show_formula, written
from symbayes.explanation.queries.families import wishes
from symbayes.integration.engine import marginalise
from symbayes.integration.rule import Named

_COUNTS = ("n", "draws", "successes")  # the size of a new experiment is its own, whatever it equals


class Outcome:
    """The distribution of a `new` variable, in the letters of the `source` that it comes from."""

    new: Symbol
    role: str
    legend: Legend
    source: LetteredDensity

    def _settle(self, closed: Term | None, values: Values, source: Lettered) -> None:
        """Take the formula, if there is one, in letters that stand for these values."""
        self.closed = closed and closed.subs(values)
        self.named = self._recognised(closed, values) if closed else None
        self.defined = [x for x in self.legend.formulas if x not in source.legend.formulas]

    def _recognised(self, closed: Term, values: Values) -> Named | None:
        try:
            form = naming.recognise([self.new], [closed])
        except SymbayesError:
            return None
        if not form or form.cut:
            return None
        arguments = dict(with_values(form.named, values).arguments)
        if isinstance(sd := arguments.pop("sd", None), fmpq | Poly):
            arguments["variance"] = cancel(sd * sd)
        scale = arguments.get("scale") if "location" in arguments else None
        if isinstance(scale, Poly) and any(map(is_radical, scale.generators)):
            square = self.legend.define(cancel(scale * scale), "stilde", "tautilde", squared=True)
            arguments["scale"] = real_power(square, HALF)
        return Named(form.named.family, arguments)

    @property
    def lettered(self) -> Lettered:
        assert self.closed is not None
        return Lettered((self.new,), self.closed, self.legend, self.named)

    def _conclusion(self, actual: Sequence[Term]) -> Iterator[Step]:
        if self.named:
            opening = (
                f"That is the kernel of {naming.family_words(self.named)} distribution, so ",
            )
            yield from self._named(self.named, actual, opening)
        elif self.closed and len(actual) == len(actual[0].region.axes) == 1:
            yield from self._normalised(self.closed, actual[0])

    def ends_on_formula(self, actual: Sequence[Term]) -> bool:
        """Whether it is no family, and yet its working gives the whole density."""
        return not self.named and any(True for _ in self._conclusion(actual))

    def _normalised(self, closed: Term, actual: Term) -> Iterator[Step]:
        """The whole formula of a predictive that is no family, if its total is short."""
        d = LetteredDensity(self.lettered, self.role)
        total = d.solved([closed])
        if total and (
            found := Formula.of(closed.kernel / total.kernel, (*d.known, *closed.region.facts()))
        ):
            label = naming.density_label([self.new], d.given_data)
            sides = equation(
                label,
                found.node,
                *[self.legend.with_numbers(found.node)] * self.legend.has_numbers(closed.kernel),
            ).sides
            plain = naming.show_density(actual)
            sides += (plain,) * (len(sides) > 2 and length(plain) < length(sides[-1]))
            chain = Equation(
                sides, posed=Quantity(label, actual.kernel), assuming=throughout(actual.region)
            )
            words = (f"Divide by its {d.noun}, so that the total is 1.",)
            yield Step(words, (self.legend.in_numbers(chain),), detail="brief")

    def _named(self, named: Named, actual: Sequence[Term], opening: Prose) -> Iterator[Step]:
        legend, new = self.legend, self.new
        assert self.closed is not None
        follows = naming.follows(new, self.source.given_data)
        own = show_arranged(one_term(named, new).kernel)
        known = (*throughout(self.closed.region), *legend.facts)
        fits = legend.in_letters(
            Equation((show_arranged(self.closed.kernel), own), (new,), assuming=known)
        )
        agrees = [
            legend.in_numbers(
                Equation((own, Quantity(Label("p"), t.kernel)), assuming=throughout(t.region))
            )
            for t in actual[:1]
            if len(actual) == len(t.region.axes) == 1
        ]
        chains, idea = tuple(map(legend.definition, self.defined)), self._idea(named)
        words = (*opening, *follows, show_named(*named), ", where" if chains and not idea else ".")
        yield Step((*words, *idea), chains, detail="brief", claims=(fits, *agrees))
        if legend.has_numbers(self.closed.kernel):
            numbers = show_named(*with_values(named, legend.values))
            chains = tuple(map(legend.evaluation, self.defined))
            yield Step(("With the numbers, ", *follows, numbers, "."), chains, detail="brief")

    def _idea(self, named: Named) -> Prose:
        return ()


class Prediction(Outcome):
    """It raises `UnsolvedError` unless the sampling model has one formula in letters."""

    def __init__(self, source: Lettered, sampling: Named, new: Symbol, role: str) -> None:
        self.new, self.role = new, role
        self.legend = legend = source.legend.copy()
        legend.reserve(new.name)
        before = len(legend.values)
        self.sampling = _with_letters(sampling, legend)
        self.letters = list(legend.values)[before:]
        self.one = one_term(self.sampling, new)
        unknown = source.term.region.variables
        legend.assume(*(c for c in self.one.region.given if c.symbols.isdisjoint(unknown)))
        self.source = LetteredDensity(replace(source, legend=legend), role.split()[0])
        self.joint = self.one * source.term
        general, values = in_single_letters(source)
        closed = self._integrated(self.one * general, values)
        self._settle(closed, values, source)

    def _integrated(self, joint: Term, values: Values) -> Term | None:
        given = (*joint.region.given, *self.source.known)
        known = (c for c in given if c.symbols.isdisjoint(joint.region.variables))
        posed = Term(joint.kernel, replace(joint.region, given=tuple(known)))
        try:
            terms, moves = marginalise([posed], frozenset({self.new}))
        except SymbayesError:
            return None
        needs = (c.subs(values) for move in moves for c in move.conditions)
        if len(terms) != 1 or len(terms[0].region.axes) > 1 or not self.source.allows(needs):
            return None
        return Term(shape(terms[0].kernel.flat, frozenset({self.new})), terms[0].region)

    @property
    def lettered(self) -> Lettered:
        if self.closed:
            return super().lettered
        return Lettered((self.new,), self.joint, self.legend, source=self.source.lettered)

    def steps(self, actual: Sequence[Term]) -> Iterator[Step]:
        """What follows the derivation of the source. The `actual` terms are those in numbers."""
        legend, source = self.legend, self.source
        variables = [x for x in source.lettered.term.region.axes if x in self.one.symbols]
        model = Label("p", arguments=(Leaf(self.new), " | ", *naming.names(variables)))
        place = naming.where(self.one)
        words: Prose = (
            *("A new observation is ", Leaf(self.new), " ~ ", show_named(*self.sampling)),
            *((", with ", *legend.listing(self.letters)) if self.letters else ()),
        )
        typed = any(is_decimal(legend.values[x]) for x in self.letters)
        if self.named and (trial := self._one_trial(words, self.named)):
            yield replace(trial, from_decimals=typed)
            yield from self._named(self.named, actual, ("So ",))
            return
        words += ("." + " Its formula" + "," * bool(place), *place, ", is" if place else " is")
        formula = show_formula(self.one.kernel, self.new)
        yield Step(words, (Equation((model, formula), posed=formula),), from_decimals=typed)
        yield self._average(model)
        yield from self._conclusion(actual)

    def _one_trial(self, opening: Prose, named: Named) -> Step | None:
        """The probability of a success is the mean of its probability."""
        source, chance, mean = (
            self.source,
            self.sampling.arguments.get("p"),
            named.arguments.get("p"),
        )
        term = source.lettered.term
        if {named.family, self.sampling.family} != {"Bernoulli"} or not (
            isinstance(chance, Poly) and isinstance(mean, Poly) and (total := source.solved([term]))
        ):
            return None
        density = term.kernel / total.kernel
        weight = naming.density_label(list(term.region.axes), source.given_data)
        body = Product((show(chance), Quantity(weight, density)))
        posed = show_integral(
            [Term(written(body, density * chance), replace(term.region, given=()))]
        )
        label = Label("P", arguments=(Leaf(self.new), " = 1" + " | data" * source.given_data))
        words = (
            *(*opening, ". By the law of total probability, the probability that it is 1 is the "),
            *(f"{self.role.removesuffix(' predictive')} mean of ", quoted(chance), "."),
        )
        chain = self.legend.in_numbers(Equation((label, posed, arranged(mean)), posed=posed))
        return Step(words, (chain,), detail="brief")

    def _average(self, model: Label) -> Step:
        source, new = self.source, self.new
        term = source.lettered.term
        weight = naming.density_label(list(term.region.axes), source.given_data)
        inside = indicator(
            tuple(c for c in self.one.region.conditions if c.symbols & term.region.variables)
        )
        body = Product((Quantity(model, self.one.kernel * inside), Quantity(weight, term.kernel)))
        label = naming.density_label([new], source.given_data)
        region = replace(term.region, given=())
        sides = [show_integral([Term(written(body, self.joint.kernel * inside), region)])]
        over = self.role.removesuffix(" predictive")
        words = f"The {self.role} distribution averages that over the {over}."
        if self.closed:
            everything = self.joint.region.variables
            kernel = shape(self.joint.kernel, everything)
            sides.append(show_integral([Term(written(show_arranged(kernel), kernel), region)]))
            sides.append(show_arranged(self.closed.kernel))
            words += " Constant factors can be left out."
        known = (c for c in throughout(self.one.region) if c.symbols.isdisjoint(region.variables))
        chain = Equation(
            (label, *sides), (new,), posed=sides[0], assuming=tuple(known), equalities=1
        )
        return Step((words,), (self.legend.in_numbers(chain),), detail="brief")

    def _idea(self, named: Named) -> Prose:
        """That variances add, where they do."""
        families = (named, self.sampling, self.source.lettered.named)
        whole, noise, doubt = (family and variance_of(family) for family in families)
        if whole and noise and doubt and cancel(whole - noise - doubt) == 0:
            return (
                " Variances add: that of the observation about ",
                Leaf(self.source.x),
                ", and that of ",
                Leaf(self.source.x),
                " itself.",
            )
        return ()


def in_single_letters(source: Lettered) -> tuple[Term, Values]:
    """A family's term with one letter for each argument, whose sign the rules then know; and what
    those letters stand for."""
    if source.named is None or source.cut is not None or len(source.variables) > 1:
        return source.term, {}
    family, arguments = source.named
    long = {k: v for k, v in arguments.items() if isinstance(v, Poly) and len(v.terms) > 1}
    letters = {name: sympy.Dummy(name) for name in long}
    general = Named(family, arguments | {name: variable(x) for name, x in letters.items()})
    term = one_term(general, source.variables[0])
    return term, {letters[name]: value for name, value in long.items()}


def variance_of(named: Named) -> Scalar | None:
    sd, variance = named.arguments.get("sd"), named.arguments.get("variance")
    return (
        sd * sd
        if isinstance(sd, fmpq | Poly)
        else variance
        if isinstance(variance, fmpq | Poly)
        else None
    )


def _with_letters(named: Named, legend: Legend) -> Named:
    """A letter for each number of the sampling model: the data's own where it is the same."""
    arguments = dict(named.arguments)
    for name, value in named.arguments.items():
        if isinstance(value, tuple):
            raise UnsolvedError("The sampling model has a list of arguments.")
        if isinstance(value, str) or name in ("lower", "upper") or is_undoing_a_root(named, name):
            continue
        if not symbols_of(value):
            arguments[name] = _letter(value, wishes(name, named), legend, name)
        elif isinstance(value, Poly) and len(value.terms) == 1 and (c := content(value)) != 1:
            arguments[name] = value / c * _letter(c, ("t" if name == "rate" else "c",), legend, "n")
    return Named(named.family, arguments)


def _letter(value: Scalar, stems: Sequence[str], legend: Legend, name: str) -> Scalar:
    squared = name == "variance"
    same = Squared(stems[0]) if squared else sympy.Symbol(stems[0])
    if name not in _COUNTS and legend.values.get(same) == value:
        return variable(same)
    plain = [stems[0]] * (legend.stem(stems[0], "") == stems[0])
    return legend.given(value, *plain, *(stem + "tilde" for stem in stems), squared=squared)
