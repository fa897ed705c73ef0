"""Pictures of two variables: contours of a density, and a heat map of probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch, Rectangle

from symbayes.algebra.kernel import ONE
from symbayes.algebra.terms import Term
from symbayes.derivation.formulas import show_scalar
from symbayes.derivation.tree import Leaf
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Poly, Scalar, Symbol, constant_term
from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import Array, formula, log_kernel, to_float
from symbayes.plotting import style
from symbayes.plotting.lettering import as_typed
from symbayes.plotting.measuring import folded
from symbayes.printing import text

_MASSES = 0.95, 0.8, 0.5
_NODES, _INSET = 110, 1e-9
_MARGIN = 0.2  # around the outermost region, as a share of its width
_RIDGE = 0.9  # the correlation past which the grid follows the ridge
_MOST_TICKS, _MOST_WRITTEN = 15, 8


class Event(NamedTuple):
    """The part of a distribution to pick out, and its legend."""

    terms: Sequence[Term]
    name: str


def _shades(title: str) -> LinearSegmentedColormap:
    pen = style.PRIOR if title.startswith("prior") else style.POSTERIOR
    return LinearSegmentedColormap.from_list("shades", ["white", pen.colour])


def _log_density(terms: Sequence[Term], at: dict[Symbol, Array]) -> Array:
    found = np.full(np.shape(next(iter(at.values()))), -np.inf)
    with np.errstate(all="ignore"):
        for term in terms:
            logs = np.broadcast_to(log_kernel(term.kernel, frozenset(at))(at).log, found.shape)
            for c in term.region.facts():
                logs = np.where(formula(c.scalar)(at) >= 0, logs, -np.inf)
            found = np.logaddexp(found, np.where(np.isnan(logs), -np.inf, logs))
    return found


def rough_draws(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    size: int,
    normal: tuple[Array, Array] | None,
) -> Array:
    """From the cells of a grid; good enough for a picture. The grid follows the mean and the
    covariance of a `normal` approximation, or else the quantiles of the marginals."""
    steps = np.linspace(-1, 1, _NODES + 1)
    centre, scale = (normal[0], np.linalg.cholesky(normal[1])) if normal else (0, np.eye(2))
    if normal:
        us = vs = np.sinh(5 * steps)
    else:
        shares = (1 / (1 + np.exp(-8 * steps))).tolist()
        us, vs = (np.array(Univariate(x, tuple(terms)).rough_quantiles(shares)) for x in variables)
    middles = np.stack(np.meshgrid(us[1:] + us[:-1], vs[1:] + vs[:-1], indexing="ij"), -1) / 2
    places = (centre + middles.reshape(-1, 2) @ scale.T).T
    logs = _log_density(terms, dict(zip(variables, places, strict=True)))
    masses = np.exp(logs - logs.max()) * np.outer(np.diff(us), np.diff(vs)).ravel()
    rng = np.random.default_rng(0)
    i, j = np.divmod(rng.choice(masses.size, size, p=masses / masses.sum()), _NODES)
    draws = np.column_stack([rng.uniform(us[i], us[i + 1]), rng.uniform(vs[j], vs[j + 1])])
    return np.asarray(centre + draws @ scale.T)


def _range(x: Symbol, terms: Sequence[Term], inside: Array) -> tuple[float, float]:
    """Around some draws, reaching to each end of the support that is not far off."""
    axes = [term.region.axes[x] for term in terms]
    least = min(-np.inf if a.lower is None else to_float(a.lower) for a in axes)
    most = max(np.inf if a.upper is None else to_float(a.upper) for a in axes)
    lower, upper = inside.min(), inside.max()
    margin = _MARGIN * (upper - lower)
    return (
        least if lower - 2 * margin < least else lower - margin,
        most if upper + 2 * margin > most else upper + margin,
    )


def _nodes(ends: tuple[float, float], draws: Array) -> Array:
    """Evenly spaced, and closer where the draws are."""
    inset = _INSET * (ends[1] - ends[0])
    nodes = [*np.linspace(*ends, _NODES), *np.quantile(draws, np.linspace(0, 1, _NODES // 3))]
    return np.unique(np.clip(nodes, ends[0] + inset, ends[1] - inset))


def _edges(terms: Sequence[Term], x: Symbol, y: Symbol) -> list[tuple[float, float, int]]:
    """Each straight edge y = intercept + slope · x of the support, and the side that is inside."""
    scalars = (c.scalar for c in terms[0].region.facts() if len(terms) == 1)
    lines = ((s, s.slopes) for s in scalars if isinstance(s, Poly) and s.slopes)
    return [
        (float(-constant_term(s) / k[y]), float(-k.get(x, 0) / k[y]), 1 if k[y] > 0 else -1)
        for s, k in lines
        if y in k
    ]


def contours(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    draws: Array,
    title: str,
    event: Event | None,
    rest: tuple[Symbol, Scalar] | None,
    ax: Axes | None,
) -> Axes:
    """The level of a highest-density region is a quantile of the density at random draws
    (Hyndman, 1996). `rest` is a third variable, which the two fix."""
    (x, y), (xs, ys) = variables, draws.T
    logs = _log_density(terms, {x: xs, y: ys})
    logs = np.clip(logs, *np.quantile(logs[np.isfinite(logs)], [0, 1]))
    levels = np.quantile(logs, [1 - mass for mass in _MASSES])
    inside = logs >= levels[0] - 1e-9
    across, up = _range(x, terms, xs[inside]), _range(y, terms, ys[inside])
    ridge = abs(np.corrcoef(xs[inside], ys[inside])[0, 1]) > _RIDGE
    slope = np.polyfit(xs[inside] - xs.mean(), ys[inside], 1)[0] if ridge else 0
    offsets = ys - slope * xs
    margin = _MARGIN * np.ptp(offsets[inside])
    band = (offsets[inside].min() - margin, offsets[inside].max() + margin) if ridge else up
    X, Y = np.meshgrid(_nodes(across, xs), _nodes(band, offsets))
    Y = Y + slope * X
    edges = _edges(terms, x, y)
    for intercept, rise, side in edges:  # nodes outside move onto the edge, which is then sharp
        edge = intercept + rise * X + side * _INSET * (up[1] - up[0])
        Y = np.maximum(Y, edge) if side > 0 else np.minimum(Y, edge)
    heights = _log_density(terms, {x: X, y: Y})
    # Where the density is level, the highest region of a given mass is not one set.
    drawn = {
        level - 1e-9: f"{mass:.0%}"
        for mass, level in zip(_MASSES, levels, strict=True)
        if np.mean(abs(logs - level) < 1e-9) < 0.01
    }
    heading = "highest density" if drawn else None
    drawn = drawn or {logs.min() - 1e-9: "uniform density" if np.ptp(logs) < 1e-9 else "support"}
    heights = np.clip(heights, min(drawn) - 20, logs.max() + 20)
    ax, shades = style.canvas(ax), _shades(title)
    colours = [shades(share) for share in (0.2, 0.45, 0.8)[: len(drawn)]]
    ax.contourf(X, Y, heights, [*drawn, heights.max() + 1], colors=colours)
    ax.contour(X, Y, heights, [*drawn], colors=[shades(1.0)], linewidths=0.8, linestyles="-")
    keys = [Patch(color=c, label=n) for c, n in zip(colours, drawn.values(), strict=True)][::-1]
    for intercept, rise, _ in (edge for edge in edges if edge[1]):
        ax.plot(across, [intercept + rise * t for t in across], color=style.GUIDE.colour, lw=0.8)
    if event:
        X, Y = np.meshgrid(np.linspace(*across, 400), np.linspace(*up, 400))
        regions = [Term(ONE, term.region) for term in event.terms]
        held = np.isfinite(_log_density(regions, {x: X, y: Y})).astype(float)
        ax.contourf(X, Y, held, [0.5, 2], colors=[style.EMPHASIS.colour], alpha=0.2)
        keys.append(Patch(color=style.EMPHASIS.colour, alpha=0.2, label=event.name))
    ax.set(xlim=across, ylim=up)
    title = title.capitalize()
    if rest:
        fixed = f"{text.inline(Leaf(rest[0]))} = {text.inline(show_scalar(rest[1]))}"
        title = f"{title}, with {fixed}" if title else fixed
    style.finish(ax, text.inline(Leaf(x)), text.inline(Leaf(y)), title)
    ax.legend(handles=keys, title=heading, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def heat_map(
    variables: Sequence[Symbol],
    values: Sequence[Sequence[Scalar]],
    chances: Array,
    title: str,
    event: tuple[Array, str] | None,
    ax: Axes | None,
) -> Axes:
    """`chances` has a row for each value of the first variable, and so has the `event`."""
    ax = style.canvas(ax)
    image = ax.imshow(chances.T, cmap=_shades(title), vmin=0, origin="lower", aspect="auto")
    if max(chances.shape) <= _MOST_WRITTEN:
        for (i, j), p in np.ndenumerate(chances):
            ink = "white" if p > 0.7 * chances.max() and not title.startswith("prior") else "black"
            ax.text(i, j, f"{p:.3g}", ha="center", va="center", color=ink, size="small")
    else:
        ax.figure.colorbar(image, ax=ax, label="probability")
    title = title.capitalize()
    if event:
        for i, j in np.argwhere(event[0]):
            ax.add_patch(
                Rectangle((i - 0.47, j - 0.47), 0.94, 0.94, fill=False, color=style.EMPHASIS.colour)
            )
        title = f"{title}; outlined: {event[1]}" if title else f"Outlined: {event[1]}"
    style.finish(ax, text.inline(Leaf(variables[0])), text.inline(Leaf(variables[1])), title)
    for axis, own in zip((ax.xaxis, ax.yaxis), values, strict=True):
        places = range(0, len(own), -(-len(own) // _MOST_TICKS))
        words = [label_of(own[i]) or f"{to_float(own[i]):.6g}" for i in places]
        axis.set_ticks(places, ["\n".join(folded(w, 12, 2)) for w in words])
        axis.set_gid(style.TYPED)
        axis.set_ticklabels([as_typed(label) for label in axis.get_ticklabels()])
    return ax
