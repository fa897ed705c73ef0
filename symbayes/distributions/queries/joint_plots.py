"""What a picture of a joint distribution shows: its surface, or its table."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from flint import fmpq
from matplotlib.axes import Axes

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import sign
from symbayes.algebra.regions import Integers, bounds
from symbayes.algebra.terms import Term, free_in
from symbayes.distributions.queries.joint_modes import heights, highest_point
from symbayes.distributions.sampling import sample
from symbayes.errors import InputError, InputTypeError, SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.integration.engine import listing
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import Array, log_constant
from symbayes.numerics.jets import log_jet
from symbayes.numerics.profiles import without_equalities
from symbayes.numerics.roots import ROOT_BITS
from symbayes.plotting import joint_plots
from symbayes.plotting.joint_plots import Event

_DRAWS = 8000  # which leave the mass of a region in doubt by about half a percent
_MOST_CELLS = 20_000


def plot(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    title: str,
    event: Event | None,
    ax: Axes | None,
) -> Axes:
    if letters := free_in(terms):
        raise InputTypeError(
            f"A plot needs numbers. Put them in for {listing(letters)} with .subs."
        )
    kinds = {term.region.axes[x].discrete for term in terms for x in variables}
    if kinds == {True} and len(variables) == 2:
        return _table(variables, terms, title, event, ax)
    reduced = [without_equalities(term) for term in terms]
    fixed = reduced[0][1]
    shown = [x for x in variables if x not in fixed]
    if kinds != {False} or len(shown) != 2 or len(fixed) > 1:
        raise InputError(
            "A joint plot shows two continuous variables, three shares of a whole, or two "
            f"discrete variables, and this is the distribution of {listing(variables)}. Plot one "
            f"of them, with .marginal({variables[0]}).plot()."
        )
    surface = [cell for term, _ in reduced for cell in cells(term)]
    if any(term.region.variables != {*shown} for term in surface):
        raise UnsolvedError(
            f"The density of {listing(shown)} has no formula to draw. Plot each .marginal, or "
            "scatter the draws from .sample."
        )
    try:
        draws = sample(variables, terms, _DRAWS, 0)[:, [variables.index(x) for x in shown]]
    except UnsolvedError:
        draws = joint_plots.rough_draws(shown, surface, _DRAWS, _normal(shown, surface))
    if event:
        event = event._replace(terms=[without_equalities(term)[0] for term in event.terms])
    return joint_plots.contours(
        shown, surface, draws, title, event, next(iter(fixed.items()), None), ax
    )


def _normal(variables: Sequence[Symbol], terms: Sequence[Term]) -> tuple[Array, Array] | None:
    """The peak and the inverse curvature of a log-concave density."""
    with suppress(SymbayesError):
        peak = highest_point(variables, terms)
        if not peak.on_boundary and all(part.concave is not None for part in peak.parts):
            with balls.working(ROOT_BITS):
                at = {x: balls.ball(peak.values[x]) for x in variables}
                covariance = (-log_jet(terms[0].kernel, at).hessian).inv().tolist()
            return np.array([*at.values()], float), np.array(covariance, float)
    return None


def _table(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    title: str,
    event: Event | None,
    ax: Axes | None,
) -> Axes:
    """A long run of counts is cut to those that are at all probable."""
    values: list[Sequence[Scalar]] = []
    cuts: dict[Symbol, Integers] = {}
    for x in variables:
        dist = Univariate(x, tuple(terms))
        points = dist.points()
        counts = all(isinstance(term.region.axes[x], Integers) for term in terms)
        if points and not (counts and len(points.values) > 30):
            values.append(points.values)
            continue
        draws = sample([x], terms, _DRAWS, 0)
        lower, upper = (int(end) for end in np.quantile(draws, [0.0005, 0.9995]))
        cuts[x] = Integers(fmpq(lower), fmpq(upper))
        values.append([fmpq(k) for k in range(lower, min(upper, lower + _MOST_CELLS) + 1)])
    if len(values[0]) * len(values[1]) > _MOST_CELLS:
        raise UnsolvedError(
            f"A heat map has at most {_MOST_CELLS:,} cells. Plot each .marginal, or scatter the "
            "draws from .sample."
        )

    def chances(parts: Sequence[Term]) -> Array:
        limits = [c for x, axis in cuts.items() for c in bounds(x, axis.lower, axis.upper)]
        cut = [cell for t in parts for cell in cells(Term(t.kernel, t.region.where(limits)))]
        logs = {case: log_constant(p).log for case, p in heights(variables, cut).items() if sign(p)}
        return np.exp([[float(logs.get((u, v), -np.inf)) for v in values[1]] for u in values[0]])

    marked = (chances(event.terms), event.name) if event else None
    return joint_plots.heat_map(variables, values, chances(terms), title, marked, ax)
