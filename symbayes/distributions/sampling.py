"""Draws from a sum of terms: a term by its weight, and then its variables one after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq
from numpy.random import Generator
from numpy.typing import NDArray

from symbayes import limits
from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.cuts import slices
from symbayes.algebra.evaluation import enclosure, short_value, sign
from symbayes.algebra.kernel import Kernel, total
from symbayes.algebra.regions import Axis, Integers, Points, Region
from symbayes.algebra.terms import Term, free_in
from symbayes.data.reading import shown
from symbayes.errors import DivergenceError, InputError, InputTypeError, LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, Symbol, add, as_integer, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.tabulating import is_by_cases
from symbayes.integration.engine import ENGINE, integrate, listing
from symbayes.integration.marginals import UnevaluatedMarginal
from symbayes.integration.rule import Integrand, Named
from symbayes.integration.univariate import Univariate
from symbayes.numerics.elimination import draws as elimination
from symbayes.numerics.floating import envelopes
from symbayes.numerics.floating.logarithms import Array, Columns, formula, holds, to_float
from symbayes.numerics.floating.meshes import discretise
from symbayes.numerics.floating.peaks import Indices
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.progress import progress

Draws: TypeAlias = dict[Symbol, Array]
Sampler: TypeAlias = Callable[[int, Generator], Draws]

_MESH_TOLERANCE = 1e-7  # the share of the mass that one cell of a mesh may misplace
_LOST_MASS = 2e-3  # the share by which a mesh's total may differ from the exact one
# NumPy's own, for the families that the rules name. Arguments may be arrays.
_GENERATORS: dict[str, Callable[..., Array]] = {
    "Uniform": lambda rng, n, lower, upper: rng.uniform(lower, upper, n),
    "Beta": lambda rng, n, a, b: rng.beta(a, b, n),
    "Gamma": lambda rng, n, shape, rate: rng.standard_gamma(shape, n) / rate,
    "Exponential": lambda rng, n, rate: rng.standard_exponential(n) / rate,
    "InverseGamma": lambda rng, n, shape, scale: scale / rng.standard_gamma(shape, n),
    "Normal": lambda rng, n, mean, variance: rng.normal(mean, np.sqrt(variance), n),
    "StudentT": lambda rng, n, df, location, scale: location + scale * rng.standard_t(df, n),
    "Cauchy": lambda rng, n, location, scale: location + scale * rng.standard_cauchy(n),
    "Pareto": lambda rng, n, shape, minimum: minimum * (1 + rng.pareto(shape, n)),
    "Lomax": lambda rng, n, shape, scale: scale * rng.pareto(shape, n),
    "Weibull": lambda rng, n, shape, scale: scale * rng.weibull(shape, n),
    "LogNormal": lambda rng, n, mean, variance: rng.lognormal(mean, np.sqrt(variance), n),
    "BetaPrime": lambda rng, n, a, b, scale=1: scale * a / b * rng.f(2 * a, 2 * b, n),
    "Poisson": lambda rng, count, rate: rng.poisson(rate, count),
    "Binomial": lambda rng, count, n, p: rng.binomial(np.rint(n).astype(int), p, count),
    "BetaBinomial": lambda rng, count, n, a, b: rng.binomial(
        np.rint(n).astype(int), rng.beta(a, b, count)
    ),
    "Geometric": lambda rng, n, p, of: rng.geometric(p, n) - (of == "failures"),
    "NegativeBinomial": lambda rng, n, successes, p, of: (
        rng.negative_binomial(successes, p, n)
        + int(of == "trials") * np.floor(successes).astype(int)
    ),
    "DiscreteUniform": lambda rng, n, lower, upper: rng.integers(lower, upper + 1, n),
}


def sample(
    variables: Sequence[Symbol], terms: Sequence[Term], size: int, seed: Any
) -> NDArray[Any]:
    """Independent draws, with a column for each variable if there are several.

    The array holds integers if every value is a whole number, and floats otherwise. Labels are
    strings, and a mix of labels and numbers is an array of objects.
    """
    if free := free_in(terms):
        names = listing(free)
        raise InputTypeError(
            f"This distribution depends on {names}, so it cannot be sampled. "
            f"Give {names} a value or a prior."
        )
    if not variables:
        raise InputError("This model has no parameter, so there is nothing to sample.")
    limits.require(size * len(variables), limits.DRAWS, "draws", "Sample in smaller batches.")
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        refusal = InputTypeError if isinstance(error, TypeError) else InputError
        raise refusal(
            f"{shown(seed)} is not a seed. Give a whole number from 0, a NumPy Generator or None."
        ) from None
    found = [cell for term in terms for cell in cells(term)]
    try:
        columns = _mixture(found, size, rng)
    except UnsolvedError:
        if len(variables) > 1 or all(len(cell.region.axes) == 1 for cell in found):
            raise
        columns = _mixture(Univariate(variables[0], tuple(terms)).parts, size, rng)
    typed = [_values(columns[x], x, found) for x in variables]
    if len({column.dtype.kind == "U" for column in typed}) > 1:
        typed = [column.astype(object) for column in typed]
    return np.column_stack(typed) if len(typed) > 1 else np.asarray(typed[0])


def _values(column: Array, x: Symbol, found: Sequence[Term]) -> NDArray[Any]:
    """The draws of x as a user gets them. Until here, a label has been its code."""
    axes = (cell.region.axes[x] for cell in found)
    labels = {v for a in axes if isinstance(a, Points) and a.labelled for v in a.values}
    if not labels:
        return _typed(column, all(_is_whole(cell, x) for cell in found))
    codes, texts = zip(*sorted((to_float(v), label_of(v)) for v in labels), strict=True)
    return np.asarray(np.array(texts)[np.searchsorted(codes, column)])


def _is_whole(cell: Term, x: Symbol) -> bool:
    axis = cell.region.axes[x]
    if isinstance(axis, Points):
        return all(as_integer(value) is not None for value in axis.values)
    return isinstance(axis, Integers)


def _typed(column: Array, whole: bool) -> NDArray[np.number]:
    fits = whole and (column.dtype.kind == "i" or np.all(np.abs(column) < 2**63))
    return np.asarray(column, np.int64 if fits else np.float64)


def _choices(log_masses: Array, size: int, rng: Generator) -> Indices:
    running = np.cumsum(np.exp(log_masses - np.max(log_masses)))
    uniform: NDArray[np.float64] = rng.random(size) * running[-1]
    return np.searchsorted(running, uniform, side="right")


def _by_cases(chosen: Indices, sampler: Callable[[int, int], Draws]) -> Draws:
    """Draws for each row, by the sampler of the case that was chosen for it."""
    order = np.argsort(chosen, kind="stable")
    cases, counts = np.unique(chosen, return_counts=True) if len(chosen) else ([0], [0])
    pairs = progress(zip(cases, counts, strict=True), "cases", len(cases))
    found = [sampler(int(case), int(count)) for case, count in pairs]
    shared = [x for x in found[0] if all(x in part for part in found)]
    return {x: np.concatenate([part[x] for part in found])[np.argsort(order)] for x in shared}


def _mixture(found: Sequence[Term], size: int, rng: Generator) -> Draws:
    if len(found) == 1:
        return _cell(found[0], size, rng)
    masses = [_mass(cell) for cell in progress(found, "pieces")]
    if any(sign(mass) < 0 for mass in masses):
        raise _no_method(found[0])
    chosen = _choices(_log_shares(masses), size, rng)
    return _by_cases(chosen, lambda i, count: _cell(found[i], count, rng))


def _log_shares(masses: Sequence[Kernel]) -> Array:
    """Logarithms relative to the largest, taken before anything is rounded to a float."""
    found = [enclosure(mass, 50) for mass in progress(masses, "weights")]
    with balls.working(64):
        top = max(ball.mid() for ball in found)
        return np.array([-np.inf if b.is_zero() else float((b / top).log()) for b in found])


def _mass(term: Term) -> Kernel:
    """The term's integral; an unevaluated marginal's is that of the term that it was cut from."""
    varying, constant = term.kernel.split(term.region.variables)
    inner = [base.term for base in varying.powers if isinstance(base, UnevaluatedMarginal)]
    return integrate(inner).kernel * constant if inner else integrate([term]).kernel


def _cell(cell: Term, size: int, rng: Generator) -> Draws:
    groups = independent_groups(cell)[1]
    return {x: column for group in groups for x, column in _group(group, size, rng).items()}


def _group(term: Term, size: int, rng: Generator) -> Draws:
    """Variables that do not separate, by the first method that reaches the end."""
    failure = None
    for method in _methods(term):
        try:
            return method(size, rng)
        except (UnsolvedError, DivergenceError) as error:
            failure = failure or (error if isinstance(error, UnsolvedError) else None)
    if all(map(_is_finite, term.region.axes.values())):
        return elimination.draws(term, size, rng)
    raise failure or _no_method(term)


def _no_method(term: Term) -> UnsolvedError:
    names = sorted(map(str, term.region.axes))
    return UnsolvedError(
        f"No sound way is known to draw {', '.join(names)} from this distribution. Sample one "
        f"parameter at a time, as in model.posterior({names[0]}).sample(size)."
    )


def _methods(term: Term) -> Iterator[Sampler]:
    region = term.region
    if is_by_cases(term.kernel) and all(map(_is_finite, region.axes.values())):
        yield partial(elimination.draws, term)
    if region.simplices:
        form = naming.recognise(region.simplices[0], [term])
        if form is not None and form.named.family == "Dirichlet":
            yield partial(_dirichlet, region.simplices[0], form.named)
    for x, axis in region.axes.items():
        if isinstance(axis, Points) and not axis.symbols and len(region.axes) > 1:
            yield partial(_value_first, term, x, axis)
            return
    for x, axis in region.axes.items():
        if isinstance(axis, Points) and axis.symbols:
            yield partial(_value_first, term, x, axis)
            return
    if (method := _multinomial(term)) is not None:
        yield method
    for condition in region.conditions:
        for x, axis in region.axes.items() if condition.relation == "==" else ():
            line = linear(condition.scalar, x)
            if isinstance(axis, Integers) and line and line[1] in (1, -1):
                yield partial(_determined, term, x, -line[0] / line[1])
                return
    tied = {x for shares in region.simplices for x in shares}
    for x in region.axes:
        if x not in tied and (method := _conditional(term, x)) is not None:
            yield method
    if region.conditions:
        yield partial(_rejection, term)
    elif len(region.axes) == 1:
        yield partial(_from_mesh, term)
    elif not region.simplices:
        yield partial(_under_envelope, term)


def _under_envelope(term: Term, size: int, rng: Generator) -> Draws:
    if (found := envelopes.draws(term, size, rng)) is None:
        raise _no_method(term)
    return found


def _is_finite(axis: Axis) -> bool:
    return isinstance(axis, Points) or finite_range(axis) is not None


def _dirichlet(shares: Sequence[Symbol], named: Named, size: int, rng: Generator) -> Draws:
    alphas = named.arguments["alphas"]
    assert isinstance(alphas, tuple)
    return dict(zip(shares, rng.dirichlet(list(map(to_float, alphas)), size).T, strict=True))


def _value_first(term: Term, x: Symbol, axis: Points, size: int, rng: Generator) -> Draws:
    """A finite variable by its marginal probabilities, then the others given its value."""
    pairs = zip(axis.values, axis.weights, strict=True)
    cases = [[] if (t := term.subs({x: v})) is None else list(cells(t * w)) for v, w in pairs]
    chosen = _choices(_log_shares([total(map(_mass, case)) for case in cases]), size, rng)

    def given(i: int, count: int) -> Draws:
        others = _mixture(cases[i], count, rng)
        return {**others, x: np.zeros(count) + formula(axis.values[i])(others)}

    return _by_cases(chosen, given)


def _multinomial(term: Term) -> Sampler | None:
    """Counts with a fixed total, whose kernel is Π pᵢ^xᵢ / xᵢ!."""
    axes, conditions = term.region.axes, term.region.conditions
    if len(conditions) != 1 or conditions[0].relation != "==":
        return None
    counts = add(map(variable, axes))
    totals = (as_integer(counts + conditions[0].scalar * side) for side in (-1, 1))
    n = next((k for k in totals if k is not None), None)
    if n is None or any(
        a not in (Integers(fmpq()), Integers(fmpq(), fmpq(n))) for a in axes.values()
    ):
        return None
    odds = []
    for x in axes:
        following = variable(x) + 1
        ratio = short_value((term.kernel.subs({x: following}) / term.kernel * following).flat)
        if ratio is None or symbols_of(ratio := cancel(ratio)):
            return None
        odds.append(to_float(ratio))
    shares = np.array(odds) / sum(odds)
    return lambda size, rng: dict(zip(axes, rng.multinomial(n, shares, size).T, strict=True))


def _determined(term: Term, x: Symbol, value: Scalar, size: int, rng: Generator) -> Draws:
    """A count that an equation gives from the others, as the last of a multinomial."""
    own = Region({x: term.region.axes[x]}).facts()
    rest = Term(term.kernel, term.region.where(own)).subs({x: value})
    assert rest is not None
    given = _mixture(list(cells(rest)), size, rng)
    return {**given, x: formula(value)(given)}


def conditional_family(term: Term, x: Symbol) -> tuple[Named, Term] | None:
    """The family of x given the other variables, if it can be drawn from; and their marginal."""
    ranges = slices(term.region, x)
    if ranges is None or len(ranges) != 1 or isinstance(ranges[0][0], Points):
        return None
    axis, rest = ranges[0]
    inner, outer = term.kernel.split(frozenset({x}))
    integrand = Integrand(inner, x, axis, rest.along(x, axis))
    try:
        solution = next(ENGINE.solutions(integrand), None)
    except DivergenceError:
        return None
    named = solution.named if solution else None
    if solution is None or named is None or named.family not in _GENERATORS:
        return None
    ends = zip(Catalogued.of(named).support(), (axis.lower, axis.upper), strict=True)
    if not all(a is b if a is None or b is None else cancel(a - b) == 0 for a, b in ends):
        return None
    return named, Term((outer * solution.value).flat, rest)


def _conditional(term: Term, x: Symbol) -> Sampler | None:
    """The other variables from their marginal, then x given them, if that is a named family."""
    if (found := conditional_family(term, x)) is None:
        return None
    named, marginal = found

    def sampler(size: int, rng: Generator) -> Draws:
        given = _mixture(list(cells(marginal)), size, rng) if marginal.region.axes else {}
        try:
            return {**given, x: from_family(named, given, size, rng)}
        except ValueError as error:
            raise LimitError(
                f"The draws of {x} do not fit NumPy's numbers ({error}). Rescale the variable."
            ) from None

    return sampler


def _rejection(term: Term, size: int, rng: Generator) -> Draws:
    """Draw without the conditions, and keep the rows that meet them."""
    loose = Term(term.kernel, replace(term.region, conditions=()))
    whole = list(cells(loose))
    integrate(whole)  # raises if the conditions are what makes it converge
    kept: list[Draws] = []
    tried = found = 0
    while found < size or not kept:
        if (batch := envelopes.next_batch(size, found, tried)) is None:
            raise UnsolvedError(
                f"Only {found:,} of {tried:,} draws meet the conditions, too few to sample by "
                "rejection. Ask for fewer draws, or sample one parameter at a time."
            )
        columns, meets = _mixture(whole, batch, rng), np.ones(batch, bool)
        for condition in term.region.conditions:
            meets &= holds(condition, columns)
        kept.append({x: column[meets] for x, column in columns.items()})
        tried, found = tried + batch, found + int(meets.sum())
    return {x: np.concatenate([part[x] for part in kept])[:size] for x in kept[0]}


def _from_mesh(term: Term, size: int, rng: Generator) -> Draws:
    """The inverse of the cdf, on a fine mesh."""
    (x,) = term.region.axes
    listed = isinstance(term.region.axes[x], Points)
    parts = discretise(x, term if listed else term * _mass(term) ** -1, _MESH_TOLERANCE)
    totals = np.array([np.logaddexp.reduce(part.log_masses) for part in parts])
    if not listed and not abs(np.logaddexp.reduce(totals)) < _LOST_MASS:
        raise UnsolvedError(
            f"The distribution of {x} has detail that floating point cannot follow, so draws "
            "from it would be wrong. Shift or rescale the variable, or use .quantile."
        )

    def within(i: int, count: int) -> Draws:
        return {x: parts[i].invert(_choices(parts[i].log_masses, count, rng), rng.random(count))}

    return _by_cases(_choices(totals, size, rng), within)


def from_family(named: Named, given: Columns, size: int, rng: Generator) -> Array:
    """Draws from a family, whose arguments may depend on draws of other variables."""
    arguments = {
        name: value if isinstance(value, str | tuple) else formula(value)(given)
        for name, value in named.arguments.items()
    }
    with np.errstate(divide="ignore", over="ignore"):
        return _GENERATORS[named.family](rng, size, **arguments)
