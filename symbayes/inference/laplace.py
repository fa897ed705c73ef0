"""Laplace's method: the normal approximation to a posterior at its mode."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import sympy

from symbayes.algebra.cells import branching, cells
from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import (
    ONE,
    Factor,
    Kernel,
    as_kernel,
    base_symbols,
    exponential,
    power,
    total,
    value_power,
)
from symbayes.algebra.regions import Condition, Interval, Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, times
from symbayes.derivation.claims import answering
from symbayes.derivation.display import decimal, quoted, show_named
from symbayes.derivation.matrices import Array
from symbayes.derivation.tree import (
    Equation,
    Explanation,
    Label,
    Leaf,
    Prose,
    Step,
    Table,
    equation,
    step,
)
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.distributions.families.continuous import Normal
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.queries.answers import spoken
from symbayes.distributions.requirements import Requirement, premises
from symbayes.errors import DivergenceError, DivisionError, InputError, LimitError, UnsolvedError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import HALF, NO_SYMBOLS, PI, Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation.letters.formulas import ending
from symbayes.explanation.queries import laplace as explained
from symbayes.explanation.queries.families import letters_in
from symbayes.inference.pending import PendingPosterior
from symbayes.inference.priors import Prior
from symbayes.integration.engine import Worked, listing
from symbayes.integration.information import Pair, oriented, pairs_of
from symbayes.numerics.curvature import BallMatrix, PeakPoint, as_number
from symbayes.numerics.profiles import without_equalities
from symbayes.results.derivation import Derivation
from symbayes.results.printable import Block
from symbayes.results.provisos import Premise, Provisos
from symbayes.results.result import Result
from symbayes.results.tables import Tabular
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import Spent, as_extra
from symbayes.runtime.records import replaced

_ROLE = "approximate posterior"
_MOST_TIED = 24
_INSTEAD = "Use the exact .posterior() and .marginal_likelihood()"
_IMPROPER = " The prior is improper, so this holds its arbitrary constant."


class Updating(Protocol):
    """What is needed of a model."""

    likelihood: Likelihood
    joint_prior: Prior

    @property
    def likelihood_terms(self) -> tuple[Term, ...]: ...
    @property
    def requirements(self) -> tuple[Requirement, ...]: ...
    @property
    def evidence(self) -> Worked: ...
    def posterior(self) -> Distribution: ...


class Approximation(Result):
    """The exact value of a formula that only approximates what it is named after."""

    approximate = True

    def __init__(
        self,
        kernel: Kernel,
        label: Label,
        explanation: Explanation,
        assumed: tuple[Premise, ...],
        remark: Callable[[], Prose],
    ) -> None:
        super().__init__(kernel, label, explanation, assumed)
        self._remark = remark

    def statement(self) -> Equation:
        """Its exact form is left out unless it says something at a glance."""
        assert self.label is not None
        return super().statement() if self.symbolic else equation(self.label, *ending(self.kernel))

    def _caveat(self) -> Prose:
        return self._remark()


class LaplaceApproximation(Tabular):
    """The normal approximation at a model's posterior mode; see `Model.laplace`.

    It prints beside the exact answers, where those can be had.
    """

    def __init__(self, model: Updating) -> None:
        self._model, prior = model, model.joint_prior
        _require_continuous(prior)
        joint = times(model.likelihood_terms, prior.terms)
        self._exact = None if _is_entangled(joint) else _exact_posterior(model)
        whole = self._exact or Derived(prior.variables, joint, self._stated, "posterior")
        fixed = _fixed(prior)
        if self._exact and fixed and len(prior.variables) == len(fixed) + 1:
            self._exact = whole = whole.marginal(*set(prior.variables).difference(fixed))
        self._modes = _modes(whole)
        values = {x: result.kernel.exact for x, result in self._modes.items()} | fixed
        assumed = (
            *(c for r in self._modes.values() for c in r.assumed),
            *premises(model.requirements),
        )
        plain = (c for c in assumed if isinstance(c, Condition))
        known = tuple(dict.fromkeys(c for c in plain if c.symbols.isdisjoint(prior.variables)))
        free = [without_equalities(t)[0] for t in (t.subs(fixed) for t in joint) if t]
        self._own = own = tuple(x for x in prior.variables if x in free[0].region.axes)
        point = PeakPoint(values)
        term = _smooth_part(free, point, known)
        try:
            curvature = {pair: point.curvature(term.kernel, *pair) for pair in pairs_of(own)}
        except DivisionError:
            raise _kink(point, own) from None
        minors, self._covariance = _inverted(curvature, own, point)
        needs = (Condition(cancel(m.exact), ">") for m in minors if m.flat.symbols)
        known += tuple(c for c in needs if sign_on(c.scalar, Region(given=known)) != 1)
        self._assumed = tuple(dict.fromkeys((*assumed, *known)))
        self._peak = explained.Expansion(
            term,
            {x: self._modes[x].kernel for x in own},
            curvature,
            minors[-1],
            power(2 * PI, HALF * len(own)) * _inverse_root(minors[-1], known),
            _height(model.likelihood_terms, point, known, "the likelihood at the mode"),
            _height(prior.terms, point, known, "the prior density at the mode"),
            known,
            Provisos(ONE, self._assumed).known,
        )

    @cached_property
    def posterior(self) -> Distribution:
        """The normal distribution whose mean is the mode, and whose precision is the curvature."""
        peak, needs = self._peak, self._model.requirements
        demand = "The mode must be a smooth peak inside the range"
        needs += tuple(Requirement(c.scalar, c.relation, demand) for c in peak.known if c.symbols)
        return _NormalPosterior(peak, self._covariance, self._normal_steps, needs)

    @cached_property
    def marginal_likelihood(self) -> Result:
        """The likelihood at the mode times the Occam factor."""
        remark = partial(self._remark, "the marginal likelihood", ONE)
        return Approximation(
            self._peak.evidence, explained.EVIDENCE, self._evidence_steps, self._assumed, remark
        )

    @cached_property
    def occam_factor(self) -> Result:
        """The prior density at the mode times (2π)^(d/2) / √det H, for the curvature H."""
        what = "the Occam factor: the marginal likelihood over the likelihood at the mode"
        remark = partial(self._remark, what, self._peak.likelihood)
        return Approximation(
            self._peak.occam_factor, explained.OCCAM, self._occam_steps, self._assumed, remark
        )

    @cached_property
    def derivation(self) -> Derivation:
        """The mode, the curvature, the normal posterior and the marginal likelihood."""
        working = self._working
        normal = working.normal(self.posterior.description())
        occam = working.occam_factor(bool(self._model.joint_prior.improper))
        last = working.evidence(), *self._comparison(ONE)
        return Derivation([*self._curvature_steps(), normal, *occam, *last])

    def _stated(self) -> Iterator[Step]:
        """The model, if it has no exact posterior to begin with."""
        sources = self._model.likelihood.sources
        if len(sources) == 1 and (named := sources[0].named):
            yield step(("The likelihood is that of observations from ", show_named(*named), "."))
        yield from self._model.joint_prior.steps()
        yield step("The posterior is proportional to the likelihood times that prior.")

    @cached_property
    def _mode_steps(self) -> list[Step]:
        first = self._modes[self._own[0]]
        return answering(first.explanation(), first.label, first.kernel)

    @cached_property
    def _working(self) -> explained.Working:
        lettered = self._exact.lettered if self._exact else None
        return explained.Working(self._peak, lettered, letters_in(self._mode_steps))

    def _curvature_steps(self) -> list[Step]:
        return [self._working.opening(), *self._mode_steps, *self._working.curvature()]

    def _normal_steps(self) -> list[Step]:
        return [*self._curvature_steps(), self._working.normal(self.posterior.description())]

    def _occam_steps(self) -> list[Step]:
        occam = self._working.occam_factor(bool(self._model.joint_prior.improper))
        return [*self._curvature_steps(), *occam]

    def _evidence_steps(self) -> list[Step]:
        return [*self._occam_steps(), self._working.evidence(), *self._comparison(ONE)]

    def _comparison(self, unit: Kernel) -> list[Step]:
        words = self._compared(unit)
        return [step(words, detail="brief")] if words else []

    def _compared(self, unit: Kernel) -> Prose:
        approximate = self._peak.evidence / unit
        if self._exact is not None:
            with suppress(Spent, UnsolvedError, LimitError), as_extra():
                return explained.compared(approximate, self._model.evidence.kernel / unit)
        return explained.compared(approximate, None)

    def _remark(self, what: str, unit: Kernel) -> Prose:
        words = f"This is Laplace's approximation to {what}."
        words += _IMPROPER * bool(self._model.joint_prior.improper)
        compared = self._compared(unit)
        return (words, *((" ", *compared) if compared else ()))

    def _blocks(self) -> Iterator[Block]:
        peak = self._peak
        yield self.posterior._caption()
        if peak.evidence.flat.symbols:
            yield self.occam_factor.statement()
            yield self.marginal_likelihood.statement()
            yield self.marginal_likelihood.note()
            return
        rows = []
        for x in self._own:
            sd = value_power(as_kernel(self._covariance[x, x]), HALF)
            for name, query, value in (("mean", "mean", peak.mode[x]), ("sd", "std", sd)):
                rows.append(_row((f"{name} of ", Leaf(x)), value, partial(self._moment, x, query)))
        for name, unit in (("Occam factor", peak.likelihood), ("marginal likelihood", ONE)):
            rows.append(_row((name,), peak.evidence / unit, partial(self._exact_evidence, unit)))
        columns = 2 if self._exact is None else 4
        header = (("",), ("Laplace's approximation",), ("exact",), ("error",))[:columns]
        yield Table(header, tuple(row[:columns] for row in rows))
        if self._model.joint_prior.improper:
            yield ("The prior is improper, so the last two rows hold its arbitrary constant.",)

    def _moment(self, x: Symbol, query: str) -> Kernel | None:
        return None if self._exact is None else getattr(self._exact.marginal(x), query)().kernel

    def _exact_evidence(self, unit: Kernel) -> Kernel | None:
        return None if self._exact is None else self._model.evidence.kernel / unit


def _row(name: Prose, value: Kernel, find: Callable[[], Kernel | None]) -> tuple[Prose, ...]:
    """An approximation, the exact value and their difference, as far as those are known."""
    row: list[Prose] = [name, (quoted(value, decimal(value, 4)),)]
    try:
        with as_extra():
            if (exact := find()) is not None:
                row.append((quoted(exact, decimal(exact, 4)),))
                row.append((quoted(value - exact, decimal(value - exact, 2)),))
    except DivergenceError:
        row.append(("not finite",))
    except (Spent, UnsolvedError, LimitError):
        row += [("not found",)] * (len(row) == 2)
    return (*row, *[("",)] * (4 - len(row)))


class _NormalPosterior(Derived):
    """A normal distribution that is known by its precision and by its covariance."""

    def __init__(
        self,
        peak: explained.Expansion,
        covariance: Mapping[Pair, Scalar],
        origin: Explanation,
        requirements: tuple[Requirement, ...],
    ) -> None:
        self._mean = mean = {x: as_number(kernel) for x, kernel in peak.mode.items()}
        self._covariance, own = covariance, tuple(mean)
        if len(own) == 1:
            terms = self._normal(own[0]).terms_for(own)
        else:
            gap = {x: variable(x) - mean[x] for x in own}
            square = add(
                as_number(h) * gap[x] * gap[y] * (1 if x == y else 2)
                for (x, y), h in peak.curvature.items()
            )
            region = Region(dict.fromkeys(own, Interval()), given=peak.known)
            terms = (Term(exponential(-square / 2) / peak.volume, region),)
        super().__init__(own, terms, origin, _ROLE, requirements)
        if len(own) == 1:
            self.form = self._normal(own[0]).form

    def _normal(self, x: Symbol) -> Normal:
        return Normal(self._mean[x], variance=self._covariance[x, x])

    def _margin(self, symbol: Symbol) -> Distribution:
        if self.variables != self._own or self.dimension == 1:
            return super()._margin(symbol)
        normal = self._normal(symbol)
        steps = partial(self._marginal_steps, symbol)
        found = Derived((symbol,), normal.terms_for((symbol,)), steps, _ROLE, self.requirements)
        return replaced(found, form=normal.form)

    def _marginal_steps(self, x: Symbol) -> Iterator[Step]:
        yield from self.origin()
        words = "Each variable of a normal distribution is normal, with its own mean and variance. "
        yield step((words, "So ", Leaf(x), " is close to ", *self._normal(x).description(), "."))

    def probability(self, event: Any, given: Any = None) -> Result:
        """An event in one variable is asked of that one's marginal."""
        asked = [each for each in (event, given) if each is not None]
        if self.dimension > 1 and all(isinstance(each, sympy.Basic) for each in asked):
            held = NO_SYMBOLS.union(*(each.free_symbols for each in asked)) & set(self.variables)
            if len(held) == 1:
                return self._margin(*held).probability(event, given)
        return super().probability(event, given)

    def description(self) -> Prose:
        if self.dimension == 1:
            return super().description()
        cells, own = self._covariance, self._own
        entries = tuple(cells[(x, y) if (x, y) in cells else (y, x)] for x in own for y in own)
        arguments = {"mean": tuple(self._mean.values()), "covariance": entries}
        return (show_named("MultivariateNormal", arguments),)


def _fixed(prior: Prior) -> dict[Symbol, Scalar]:
    """The parameters that have only one value."""
    first, *others = (term.region.axes for term in prior.terms)
    return {
        x: axis.values[0]
        for x, axis in first.items()
        if isinstance(axis, Points) and not axis.values[1:] and all(o[x] == axis for o in others)
    }


def _require_continuous(prior: Prior) -> None:
    free = set(prior.variables).difference(_fixed(prior))
    if not free:
        raise InputError(f"This model has no free parameter to approximate. {_INSTEAD}.")
    if counted := {x for x in free for term in prior.terms if term.region.axes[x].discrete}:
        raise InputError(
            f"Laplace's method needs a slope and a curvature, and the prior of {listing(counted)} "
            f"puts probability on single values. {_INSTEAD}."
        )


def _is_entangled(joint: Sequence[Term]) -> bool:
    """Whether many factors each tie three parameters or more, as in a logistic regression. The
    engine would take long to refuse that."""
    tied = (len(base_symbols(b) & t.region.variables) > 2 for t in joint for b in t.kernel.powers)
    return sum(tied) > _MOST_TIED


def _exact_posterior(model: Updating) -> Distribution | None:
    """None if its integral is out of reach. One that is infinite is refused."""
    with suppress(UnsolvedError):
        found = model.posterior()
        return None if isinstance(found, PendingPosterior) else found
    return None


def _modes(posterior: Distribution) -> dict[Symbol, Result]:
    try:
        found = posterior.mode()
    except (InputError, UnsolvedError) as error:
        raise type(error)(f"Laplace's method needs the one highest peak. {error}") from None
    return dict(found) if posterior.dimension > 1 else {posterior.variables[0]: found}


def _side(c: Condition, point: PeakPoint, known: tuple[Condition, ...]) -> int:
    """The sign of a condition at the mode. In letters it holds, unless it is proved not to."""
    value = point.value(as_kernel(c.scalar), "the distance to an edge")
    if not value.flat.symbols:
        return sign(value)
    s = cancel(value.exact)
    return 0 if s == 0 else sign_on(s, Region(given=known)) or 1


def _smooth_part(terms: Sequence[Term], point: PeakPoint, known: tuple[Condition, ...]) -> Term:
    """The one formula that holds all around the mode."""
    inside, edges = [], set[Scalar]()
    own = [*terms[0].region.axes]
    for cell in (cell for term in terms for cell in cells(term)):
        facts = (c for c in Region(cell.region.axes, cell.region.conditions).facts())
        sides = {c.scalar: _side(c, point, known) for c in facts if not c.symbols.isdisjoint(own)}
        if min(sides.values(), default=1) >= 0:
            inside.append(cell)
            edges |= {s for s, side in sides.items() if not side}
    if any(-s in edges for s in edges):
        raise _kink(point, own)
    if edges or not inside:
        raise InputError(
            f"The mode, {_place(point, own)}, is on the boundary of the parameters' range, so the "
            f"posterior is not like a normal curve around it. {_INSTEAD}, or write the model in a "
            "parameter with no boundary, such as the logarithm or the log odds."
        )
    if len(terms) == len(inside) == 1 and not any(branching([terms[0].kernel], frozenset(own))):
        return Term(terms[0].kernel, inside[0].region)
    return Term(total(cell.kernel for cell in inside), inside[0].region)


def _place(point: PeakPoint, own: Sequence[Symbol]) -> str:
    values = ((x, point.values[x]) for x in own)
    return ", ".join(f"{x} = {s if symbols_of(s) else spoken(s)}" for x, s in values)


def _kink(point: PeakPoint, own: Sequence[Symbol]) -> InputError:
    return InputError(
        f"The posterior changes its formula at its mode, {_place(point, own)}, as at a kink or a "
        f"jump. Laplace's method needs one curvature there. {_INSTEAD}."
    )


def _inverse_root(size: Kernel, known: tuple[Condition, ...]) -> Kernel:
    """Of a determinant; in letters, factor by factor where each is known to be positive."""
    if size.flat.symbols:
        region = Region(given=known)
        apart = oriented(cancel(size.exact), region)
        plain = all(not isinstance(b, Factor) and sign_on(b, region) == 1 for b in apart.powers)
        if plain and apart.coefficient > 0:
            return apart**-HALF
    return value_power(size, -HALF)


def _height(
    terms: Sequence[Term], point: PeakPoint, known: tuple[Condition, ...], name: str
) -> Kernel:
    """Some terms at the mode, which is inside each of their formulas or outside it."""

    def holds(region: Region) -> bool:
        facts = Region(region.axes, region.conditions).facts() if terms[1:] else ()
        return all(_side(c, point, known) >= 0 for c in facts)

    return point.value(total(term.kernel for term in terms if holds(term.region)), name)


def _inverted(
    curvature: Mapping[Pair, Kernel], own: Sequence[Symbol], point: PeakPoint
) -> tuple[list[Kernel], dict[Pair, Scalar]]:
    """The leading minors, which must be positive, and the inverse."""
    rows = [[curvature.get((x, y), curvature.get((y, x), ONE)) for y in own] for x in own]
    size, places = len(own), {pair: tuple(map(own.index, pair)) for pair in curvature}
    flat = InputError(
        f"The posterior is flat at its mode, {_place(point, own)}: its curvature there is 0 in "
        f"some direction, or cannot be told from 0. No normal curve fits it. {_INSTEAD}."
    )
    try:
        if (
            size > 1
            and not any(h.symbols for h in curvature.values())
            and not all(h.closed for h in curvature.values())
        ):
            balls = BallMatrix(rows)
            minors = [balls.minor(k + 1) for k in range(size)]
            inverse = {pair: as_number(balls.inverse(*place)) for pair, place in places.items()}
        else:
            squares = (
                Array([{j: h.exact for j, h in enumerate(row[:k])} for row in rows[:k]], k)
                for k in range(1, size + 1)
            )
            solved = [square.eliminated() for square in squares]
            minors = [as_kernel(cancel(minor)) for _, minor in solved]
            entries = {pair: cancel(solved[-1][0].at(*place)) for pair, place in places.items()}
            inverse = {pair: as_number(as_kernel(s)) for pair, s in entries.items()}
        if any(not minor.flat.symbols and sign(minor) <= 0 for minor in minors):
            raise flat
    except (ZeroDivisionError, DivisionError, UnsolvedError):
        raise flat from None
    return minors, inverse
