"""`Likelihood`: the probability of data as a function of parameters, with the data remembered."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import sympy
from flint import fmpq

from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.factors import indicator
from symbayes.algebra.formulas import expression
from symbayes.algebra.indexing import to_indexed
from symbayes.algebra.kernel import ONE, Kernel, power, total
from symbayes.algebra.regions import Axis, Condition, Integers, Interval, Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.statistics import statistics_of
from symbayes.algebra.terms import Term, bound_in, product_of_sums, times
from symbayes.data.grids import read_values
from symbayes.data.reading import read_formula, read_scalar, require_distinct_names, shown
from symbayes.data.samples import Tally
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import value_steps
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import between, symbol_order
from symbayes.derivation.tree import Equation, Label, Step, Table, equation
from symbayes.distributions.domains import natural_domain, span
from symbayes.distributions.requirements import (
    Requirement,
    counting,
    not_negative,
    over,
    premises,
    require_not_negative,
    require_on,
)
from symbayes.distributions.sources import Source
from symbayes.distributions.table_rows import Key, labels_among, levels_in, read_level
from symbayes.errors import InputError, InputTypeError, SymbayesError
from symbayes.exact import balls
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Poly,
    Scalar,
    Symbol,
    apply,
    as_integer,
    from_sympy,
    is_radical,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.integration.rules.wording import table_rows
from symbayes.integration.univariate import Univariate
from symbayes.results.named_answer import NamedAnswer
from symbayes.results.printable import Passage
from symbayes.results.provisos import Throughout
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared, replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.structure import Data


@dataclass(frozen=True, eq=False, repr=False)
class Likelihood(Passage):
    """The probability, or density, of data as a function of parameters.

    It multiplies with other likelihoods and with expressions, and is a SymPy expression on demand.
    """

    terms: tuple[Term, ...]
    sources: tuple[Source, ...]
    support: tuple[Condition, ...] = ()
    """What makes the data possible; assumed where it concerns only symbols with no prior."""
    requirements: tuple[Requirement, ...] = ()
    ranged: bool = False
    """Whether `with_domain` has put a range among the requirements."""
    averaged: frozenset[Symbol] = NO_SYMBOLS
    """The unknowns that a predictive has averaged over, for one observation."""
    factors: tuple[Likelihood, ...] = ()
    """The likelihoods that were multiplied to make it, if any were."""
    fixed: frozenset[Symbol] = NO_SYMBOLS
    """The symbols of the sampling model that are taken as known."""

    _op_priority = 20.0  # above SymPy's own, so that expression * likelihood keeps the data

    @classmethod
    def read(cls, likelihood: Any) -> Likelihood:
        """A likelihood, or a bare SymPy expression as one."""
        if isinstance(likelihood, Likelihood):
            return likelihood
        if isinstance(getattr(likelihood, "likelihood", None), Likelihood):
            raise InputTypeError("A model is not a likelihood. Give its .likelihood.")
        if hasattr(likelihood, "likelihood"):
            raise InputTypeError(
                f"{shown(likelihood)} has no data, so it is not a likelihood. Call its "
                ".likelihood(data). In a Model, the likelihood comes before the prior."
            )
        if isinstance(likelihood, list | tuple):
            raise InputTypeError(
                "The likelihood is a list. Multiply several likelihoods with *, or key the "
                "probability of the data by each hypothesis, as in {'ill': 0.9, 'well': 0.2}."
            )
        expr = read_formula(likelihood, "the likelihood")
        symbols = frozenset(expr.free_symbols)
        found = statistics_of(symbols)
        sizes = dict.fromkeys(from_sympy(of.size) for of in found)
        source = Source(symbols.difference(found, *map(symbols_of, sizes)), bare=expr)
        needs = counting("The size of a sample", *sizes, least=1)
        return cls(terms_of_expression(expr), (source,), requirements=needs)

    def __mul__(self, other: Any) -> Likelihood:
        other = Likelihood.read(other)
        if shared := self.averaged & other.averaged:
            raise ambiguous_sharing(shared)
        factors = (self.factors or (self,)) + (other.factors or (other,))
        return _Product(factors, self.averaged | other.averaged)

    def __rmul__(self, other: Any) -> Likelihood:
        # A product over a list starts from 1, which is no data.
        return self if isinstance(other, int) and other == 1 else Likelihood.read(other) * self

    def __pow__(self, weight: Any) -> Likelihood:
        """Each observation counts as `weight` of one, as earlier data do in a power prior."""
        w = read_scalar(weight, "the power of a likelihood")
        if not symbols_of(w) and balls.sign(w) < 0:
            raise InputError(
                f"The power of a likelihood is {shown(w)}. Give 0 to ignore its data, 1 to count "
                "them in full, or a number between to discount them."
            )
        if w == 1:
            return self
        if self.averaged:
            raise ambiguous_sharing(self.averaged)
        needs = self.requirements
        if symbols_of(w):
            cut = self.support or any(term.region.conditions for term in self.terms)
            demand = f"The power of a likelihood must be {'above 0' if cut else '0 or more'}"
            needs += (Requirement(w, ">" if cut else ">=", demand),)
        if w == 0:
            return Likelihood((Term(ONE),), (Source(self.parameters),), requirements=needs)
        known = Region(given=(*self.support, *(r.condition for r in self.requirements)))
        terms = tuple(
            Term(_raised(t.kernel, w, t.region & known, self.bare), t.region) for t in self.terms
        )
        data = tuple((s.sample, s.row, s.times, s.summary, s.datum, s.size) for s in self.sources)
        source = Source(self.parameters, summary=Tempered(w, data, self))
        source = replace(source, known=NO_SYMBOLS.union(*(s.known for s in self.sources)))
        if self.bare:
            source = Source(self.parameters, bare=sympy.Pow(self.expr, to_sympy(w), evaluate=False))
        return Likelihood(terms, (source,), self.support, needs)

    @cached_property
    def parameters(self) -> frozenset[Symbol]:
        """The symbols of the sampling model, whether or not the data say anything of them."""
        return NO_SYMBOLS.union(*(source.parameters for source in self.sources)) - self.fixed

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """The parameters, and the symbols in the data."""
        samples = (source.sample for source in self.sources if source.sample)
        found = self.parameters.union(self.fixed, *(sample.symbols for sample in samples))
        if any(source.sample is None for source in self.sources):
            found = found.union(
                *(t.symbols for t in self.terms), *(c.symbols for c in self.support)
            )
        require_distinct_names(found)
        return found

    @cached_property
    def sample(self) -> Tally | None:
        """All the remembered observations together; None if there are none."""
        samples = [source.sample for source in self.sources if source.sample]
        return reduce(operator.add, samples) if samples else None

    @cached_property
    def levels(self) -> Mapping[Symbol, Key]:
        """The values of each parameter that chooses among the rows of a table."""
        return levels_in(self.terms)

    @cached_property
    def bare(self) -> bool:
        """Whether some factor is a bare expression, whose data are unknown."""
        return any(source.bare is not None for source in self.sources)

    def terms_given(self, variables: frozenset[Symbol]) -> tuple[Term, ...]:
        """The terms, to be integrated over `variables`; other symbols are assumed in range."""
        if not self.support and all(r.symbols <= variables for r in self.requirements):
            return self.terms
        cuts = tuple(c for c in self.support if c.symbols & variables)
        known = (
            *(c for c in self.support if c.symbols.isdisjoint(variables)),
            *(r.condition for r in self.requirements if not (r.implied and r.symbols & variables)),
        )
        given = tuple(c for c in known if c.symbols - variables)
        return times(self.terms, [Term(ONE, Region(conditions=cuts, given=given))])

    def require_valid_on(self, priors: tuple[Term, ...]) -> None:
        """Refuse a prior that has weight where this is no likelihood."""
        self._require_known(x for term in priors for x in term.region.axes)
        self._require_valid_on(priors)

    def _require_valid_on(self, priors: tuple[Term, ...]) -> None:
        require_on(self.requirements, priors)
        if self.bare:
            require_not_negative(
                times(self.terms, [Term(ONE, term.region) for term in priors]),
                "likelihood",
                "Check its formula, or use a prior that stays where the formula is valid.",
            )

    def _require_known(self, unknown: Iterable[Symbol]) -> None:
        known = [x for source in self.sources for x in source.known]
        if known and (lost := set(known).intersection(unknown)):
            raise InputTypeError(
                f"The mean alone loses what the data say of {min(map(str, lost))}. Give sample_sd "
                "too, which may be a symbol."
            )

    def requirements_on(self, priors: tuple[Term, ...]) -> tuple[Requirement, ...]:
        """What the symbols with no prior must satisfy, for this to be a likelihood."""
        found = over(self.requirements, priors)
        variables = bound_in(priors)
        found += tuple(
            Requirement(c.scalar, c.relation, "The data must be possible")
            for c in self.support
            if statistics_of(c.symbols) and c.symbols.isdisjoint(variables)
        )
        if self.bare:
            regions = [Term(ONE, term.region) for term in priors]
            joint = times(self.terms, regions)
            found += tuple(not_negative(t for t in joint if t.symbols - t.region.variables))
        return found

    @cached_property
    def kernel(self) -> Kernel:
        """The likelihood as one kernel, with its conditions as indicators."""
        pieces = (
            t.kernel * indicator(t.region.conditions) for t in self.terms_given(self.parameters)
        )
        return total(pieces)

    @cached_property
    def expr(self) -> Expr:
        """The likelihood as a SymPy expression."""
        terms = self.terms_given(self.parameters)
        if len(terms) < 2:
            return to_indexed(expression(self.kernel))
        # The terms are disjoint, which SymPy would take exponential time to find out.
        branches = (
            (expression(t.kernel), sympy.And(*(c.expression() for c in t.region.conditions)))
            for t in terms
        )
        return to_indexed(sympy.Piecewise(*branches, (0, True)))

    def _sympy_(self) -> Expr:
        return self.expr

    def at(self, value: Any) -> Result:
        """The likelihood at a value of its one parameter, or at a dict of values."""
        given = value if isinstance(value, Mapping) else {self.parameter: value}
        if unknown := given.keys() - self.symbols:
            require_distinct_names(
                self.symbols | {x for x in unknown if isinstance(x, sympy.Symbol)}
            )
            names = ", ".join(sorted(map(str, self.symbols))) or "none"
            raise InputError(
                f"{shown(unknown.pop())} is not a symbol of this likelihood, which has {names}. "
                "Key the values by the SymPy symbols themselves."
            )
        values = {x: read_level(x, v, self.levels.get(x)) for x, v in given.items()}
        axes = {x: Points((v,), (fmpq(1),)) for x, v in values.items() if not symbols_of(v)}
        for requirement in self.requirements:
            test = requirement.condition.subs(values)
            fraction = requirement.whole and as_integer(test.scalar) is None
            if not test.symbols and (fraction or not test.holds()):
                point = ", ".join(f"{x} = {shown(v)}" for x, v in values.items())
                raise InputError(f"{requirement.demand}, and at {point} it does not.")
        self._require_valid_on((Term(ONE, Region(axes)),))
        label = Label("L", arguments=between(", ", map(quoted, values.values())))
        height = self.kernel.subs(values)
        left = (replace(r, scalar=substitute(r.scalar, values)) for r in self.requirements)
        data = (c for c in self.support if c.symbols.isdisjoint(values))
        needs = (*premises(r for r in left if r.symbols), *data)
        return Result(height, label, partial(self._at_steps, label, values, height), needs)

    def _at_steps(
        self, label: Label, values: dict[Symbol, Scalar], height: Kernel
    ) -> Iterator[Step]:
        pieces = [t for t in self.terms_given(self.parameters) if t.subs(values) is not None]
        written = put_in(
            show(total(t.kernel for t in pieces)), {x: show(v) for x, v in values.items()}
        )
        reason = "Put the value into the likelihood."
        return value_steps(reason, label, height, written)

    @property
    def parameter(self) -> Symbol:
        """The one parameter, where there is just one."""
        if len(self.parameters) != 1:
            names = ", ".join(sorted(map(str, self.parameters))) or "none"
            remedy = (
                "Fix all but one at values in the sampling model, or give .at a dict of values."
                if self.parameters
                else "Put a symbol in the sampling model, or read its value in .expr."
            )
            raise InputError(
                f"This needs a likelihood with one parameter, and this one has {names}. {remedy}"
            )
        return min(self.parameters)

    def mle(self, *parameters: Symbol) -> Any:
        """The value of the one parameter at which the likelihood is greatest: a `Result`, or a
        label with a `.derivation`. Several parameters give a dict of those by symbol. If some
        `parameters` are named, every other symbol is known."""
        if parameters:
            return self._about(parameters).mle()
        if len(self.parameters) > 1:
            return self._joint_mle()
        labelled = labels_among(self.levels.get(self.parameter, ()))
        try:
            return NamedAnswer(self._mle) if labelled else self._mle
        except InputTypeError:  # the search needs numbers, and a profile works in letters
            with suppress(SymbayesError):
                return self._joint_mle()[self.parameter]
            raise

    def _about(self, parameters: Sequence[Any]) -> Likelihood:
        for x in parameters:
            if not isinstance(x, sympy.Symbol) or x not in self.parameters:
                names = ", ".join(sorted(map(str, self.parameters))) or "none"
                raise InputError(
                    f"{shown(x)} is not a parameter of this likelihood, which has {names}. Name "
                    "each by its SymPy symbol, as in .mle(mu, sigma)."
                )
        known = self.parameters.difference(parameters)
        stated = self.terms, self.sources, self.support, self.requirements
        return Likelihood(*stated, self.ranged, self.averaged, self.factors, known)

    def _joint_mle(self) -> Any:
        from symbayes.distributions.queries import joint_modes

        self._require_known(self.parameters)
        variables = sorted(self.parameters, key=symbol_order)
        limits = self.requirements
        if self.bare:
            stated = NO_SYMBOLS.union(*(r.symbols for r in limits), self.levels)
            limits += tuple(
                r for x in variables if x not in stated for r in natural_domain(x, self.terms)
            )
        terms = self._on_domain(variables, limits)
        needs = premises(r for r in self.requirements if self.parameters.isdisjoint(r.symbols))
        return joint_modes.maximum_likelihood(variables, terms, needs, self._data, self.symbols)

    def _data(self) -> Data:
        """Its observations, as far as a lesson has letters for them."""
        from symbayes.distributions.row_blocks import counts_of, is_rows, of_one_law, rows_of
        from symbayes.explanation.structure import Data

        if counts := counts_of(self.sources):
            return Data((), self.terms, counts)
        factors = self.factors or (self,)
        others = [f for f in factors if not all(map(is_rows, f.sources))]
        named = [s for f in factors if all(map(is_rows, f.sources)) for s in f.sources]
        if not named:
            return Data(of_one_law(self.sources) or ())
        rest = reduce(operator.mul, others).terms_given(self.parameters) if others else ()
        return Data(rows_of(named, self.symbols), rest)

    def _mle_steps(self, found: Result) -> Iterator[Step]:
        from symbayes.explanation.lessons.likelihood_lesson import Maximised

        stated = Maximised((self.parameter,), (*self.terms_on_domain(),), self._data, self.symbols)
        return stated.single(found.kernel, found.explanation)

    @cached_property
    def _mle(self) -> Result:
        from symbayes.distributions.queries import modes

        self._require_known([self.parameter])
        found = modes.maximum_likelihood(self.parameter, self.terms_on_domain())
        own = (
            c for c in found.assumed if isinstance(c, Throughout) or self.parameter not in c.symbols
        )
        needs = premises(r for r in self.requirements if self.parameter not in r.symbols)
        return replaced(found, assumed=(*own, *needs), explanation=partial(self._mle_steps, found))

    def plot(self, ax: Axes | None = None, *, null: Any = None, at: Any = None) -> Axes:
        """The likelihood against its one parameter, with the maximum and a `null` value marked;
        or bars `at` some values."""
        from symbayes.plotting import distribution_plots

        x, ranged = self.parameter, self.with_domain()
        if labels_among(levels := self.levels.get(x, ())):
            marked = None if null is None else read_level(x, null, levels)
            values = None if at is None else tuple(read_level(x, v, levels) for v in at)
        else:
            marked = None if null is None else read_scalar(null, "the null value")
            values = None if at is None else read_values(at, "the values")
            for value in (marked, *(values or ())):
                if value is not None:
                    ranged.at(value)  # refuses one that is out of range
        dist = Univariate(x, ranged.terms_on_domain())
        return distribution_plots.likelihood(dist, self._peak, marked, values, ax)

    @cached_property
    def _peak(self) -> float | None:
        """Where the curve is highest, if that is at one place and is no pole."""
        try:
            place = float(self._mle)
            self.kernel.subs({self.parameter: read_scalar(place, "the maximum")})
        except SymbayesError:
            return None
        return place

    def with_domain(self, priors: Sequence[Term] = ()) -> Likelihood:
        """The same, with a range for its one parameter if it is an expression that states none.

        That is the formula's natural domain, such as (0, 1) for θ⁵(1 − θ). If the `priors` reach
        outside it, or the formula has no maximum there, it is their span instead.
        """
        if (
            self.ranged
            or not self.bare
            or self.levels
            or len(self.symbols) != 1
            or not self.parameters
        ):
            return self
        x = self.parameter
        if any(x in r.condition.symbols for r in self.requirements):
            return self
        limits = natural_domain(x, self.terms)
        natural = replaced(self, requirements=self.requirements + limits, ranged=True)
        with suppress(InputError):
            require_on(limits, priors)
            if not priors or natural._peak is not None:
                return natural
        limits = span(Univariate(x, tuple(priors)))
        return replaced(self, requirements=self.requirements + limits, ranged=True)

    def terms_on_domain(self) -> tuple[Term, ...]:
        """The terms, on the range of the one parameter that the sampling model allows."""
        return self._on_domain([self.parameter], self.with_domain().requirements)

    def _on_domain(
        self, variables: Sequence[Symbol], requirements: Sequence[Requirement]
    ) -> tuple[Term, ...]:
        axes: dict[Symbol, Axis] = {}
        for x in variables:
            whole = any(r.whole and r.scalar == variable(x) for r in requirements)
            axes[x] = Integers() if whole else Interval()
            if levels := self.levels.get(x):
                ordered = levels if labels_among(levels) else tuple(sorted_values(levels))
                axes[x] = Points.unweighted(ordered)
        limits = tuple(r.condition for r in requirements if r.condition.symbols & axes.keys())
        roots = (g for c in limits for g in getattr(c.scalar, "generators", ()) if is_radical(g))
        limits += tuple(Condition(from_sympy(g.base)) for g in roots if g.free_symbols)
        return times(self.terms_given(self.parameters), [Term(ONE, Region(axes, limits))])

    def statement(self) -> Equation:
        """L(θ) = formula."""
        letters = (show(variable(x)) for x in sorted(self.parameters, key=symbol_order))
        return equation(Label("L", arguments=between(", ", letters)), show(self.kernel))

    def table(self) -> Table | None:
        """Its values, if it is a table in one parameter."""
        if len(self.levels) != 1 or self.levels.keys() != self.parameters:
            return None
        ((x, levels),) = self.levels.items()
        keys = table_rows(levels)
        cells = filled([None if v is None else [self.kernel.subs({x: v})] for v in keys])
        rows = (
            ((quoted(v),), *c) if c and v is not None else None
            for v, c in zip(keys, cells, strict=True)
        )
        return Table(((show(variable(x)),), ("likelihood",)), tuple(rows))

    def _blocks(self) -> tuple[Equation | Table]:
        return (self.table() or self.statement(),)


@compared
class Tempered:
    """What identifies some `data` whose likelihood, the `base`, has been raised to a power."""

    weight: Scalar
    data: Hashable
    base: Likelihood = field(compare=False)


def _raised(kernel: Kernel, w: Scalar, region: Region, bare: bool) -> Kernel:
    """Factor by factor, with the size of any that may be negative, as θ − 1/2 is in (θ − 1/2)²."""
    doubtful = {
        base: e
        for base, e in kernel.powers.items()
        if isinstance(base, Poly) and as_integer(e) is not None and sign_on(base, region) != 1
        if not bare or (as_integer(e) or 0) % 2 == 0
    }
    sizes = ((base, power(apply(sympy.Abs, base), e)) for base, e in doubtful.items())
    return kernel.rewritten(sizes) ** w


class _Product(Likelihood):
    """Multiplied out on first use, so that a product built up factor by factor is no slower."""

    def __init__(self, factors: tuple[Likelihood, ...], averaged: frozenset[Symbol]) -> None:
        vars(self).update(factors=factors, averaged=averaged)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return product_of_sums(factor.terms for factor in self.factors)

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        return tuple(source for factor in self.factors for source in factor.sources)

    @cached_property
    def support(self) -> tuple[Condition, ...]:
        return tuple(c for factor in self.factors for c in factor.support)

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        return tuple({r: None for factor in self.factors for r in factor.requirements})


def ambiguous_sharing(unknowns: frozenset[Symbol]) -> InputError:
    """Why several observations of a predictive have no one likelihood."""
    names = ", ".join(sorted(map(str, unknowns)))
    return InputError(
        f"Several observations of a distribution that is averaged over {names} can be read in two "
        f"ways. If they share one unknown {names}, as flips of one coin do, give them to the "
        "sampling model: Model(sampling_model.likelihood(data), prior).marginal_likelihood(), "
        f"where the prior may be a posterior. If each has its own draw of {names}, write "
        "predictive.independent().likelihood(data)."
    )
