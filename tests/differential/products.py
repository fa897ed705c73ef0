"""A generator of events on products and ratios of parameters, and the oracle for those."""

import math
import operator
from dataclasses import dataclass, replace
from fractions import Fraction as F
from itertools import product

import numpy as np
from differential.cases import Case, r, too_hard
from differential.models import RELATIONS, finite
from scipy import stats

from symbayes.errors import InputError, UnsolvedError


@dataclass(frozen=True)
class Mixed:
    """A distribution of one variable, as atoms and at most one density.

    Atoms lie at multiples of 1/4, so that floats decide ties between their products exactly.
    """

    source: str
    values: np.ndarray
    masses: np.ndarray
    slab: object = None  # a SciPy distribution, which has the rest of the mass
    endless: bool = False

    @property
    def parts(self):
        """Each as its values or its distribution, and its weights."""
        atoms = [(self.values, self.masses)] * bool(len(self.values))
        return atoms + [(self.slab, 1 - self.masses.sum())] * (self.slab is not None)


QUARTERS = [-2, -1, F(-1, 2), 0, 0, 0, F(1, 4), F(1, 2), 1, 1, F(3, 2), 2, 3]


def atoms(source, values, weights, endless=False):
    masses = np.array(weights, float) / sum(weights)
    live = masses > 1e-14
    return Mixed(source, np.array(values, float)[live], masses[live], None, endless)


def slab(rng):
    (lo, hi), m = sorted(rng.sample([-2, -1, 0, 0.5, 1, 3], 2)), rng.choice([-1, 0, 0, 1])
    a, b = rng.choices([1, 2, 3], k=2)
    source, frozen = rng.choice(
        [
            *[(f"Uniform({lo}, {hi})", stats.uniform(lo, hi - lo))] * 3,
            (f"Beta({a}, {b})", stats.beta(a, b)),
            (f"Exponential(scale={a})", stats.expon(0, a)),
            (f"Gamma({a}, scale={b})", stats.gamma(a, 0, b)),
            *[(f"Normal({m}, sd={a + 1})", stats.norm(m, a + 1))] * 2,
            (f"Laplace({m}, {a})", stats.laplace(m, a)),
        ]
    )
    return Mixed(source, np.zeros(0), np.zeros(0), frozen)


def mixed(rng):
    how, k, rate = rng.random(), np.arange(80), rng.choice([0.5, 1, 2])
    if how < 0.3:
        source, pmf = rng.choice(
            [
                *[(f"Poisson({rate})", stats.poisson(rate).pmf(k))] * 3,
                ("Geometric(0.5, of='failures')", stats.geom(0.5, -1).pmf(k)),
                ("Geometric(0.75, of='trials')", stats.geom(0.75).pmf(k)),
                ("NegativeBinomial(2, 0.75, of='failures')", stats.nbinom(2, 0.75).pmf(k)),
            ]
        )
        if rng.random() < 0.15:  # data that leave 0 in the range, with or without its weight
            y = rng.choice([0, 1])
            source = f"Model(Poisson(t).likelihood([{y}]), {source}).posterior()"
            pmf = pmf * stats.poisson(k).pmf(y)
        return atoms(source, k, pmf, endless=True)
    if how < 0.4:
        lo, n = rng.choice([-2, -1, 0]), rng.choice([1, 3, 4])
        return rng.choice(
            [
                atoms(f"DiscreteUniform({lo}, {n})", range(lo, n + 1), [1] * (n + 1 - lo)),
                atoms(f"Binomial({n}, 0.25)", k, stats.binom(n, 0.25).pmf(k)),
            ]
        )
    if how < 0.56:
        values, weights = rng.choices(QUARTERS, k=3), rng.choices([1, 2, 3], k=3)
        values, weights = (values, weights) if how < 0.52 else (values[:1], [1])
        return atoms(finite(values, weights).source, values, weights)
    wide = slab(rng)
    if how < 0.74:
        at, w = rng.choice([0, *QUARTERS]), rng.choice([1, 3])
        source = f"Mixture([PointMass({r(at)}), {wide.source}], [1, {w}])"
        return Mixed(source, np.array([float(at)]), np.array([1 / (1 + w)]), wide.slab)
    return wide


@dataclass(frozen=True)
class Affine:
    """first + slope × second, of a variable and another variable or a number."""

    first: str
    slope: int = 0
    second: object = 0

    def __str__(self):
        sign = "+" if self.slope > 0 else "-"
        return f"({self.first} {sign} {self.second})" if self.slope else self.first

    def at(self, point):
        return point[self.first] + self.slope * point.get(self.second, self.second)

    @property
    def names(self):
        return {self.first, self.second} & set("xyz")


@dataclass(frozen=True)
class Ratio:
    scale: F
    above: tuple = ()
    below: tuple = ()

    def __str__(self):
        above = [r(self.scale)] * (self.scale != 1 or not self.above) + [*map(str, self.above)]
        return "/".join(["*".join(above), *map(str, self.below)])

    def at(self, point):
        """The numerator and the denominator."""
        above, below = (math.prod(f.at(point) for f in part) for part in (self.above, self.below))
        return float(self.scale) * above, 1.0 * below


@dataclass(frozen=True)
class Comparison:
    """Its truth is 1 or 0, and 1/2 where it divides by zero; & and | are then min and max."""

    left: Ratio
    sign: str
    right: Ratio

    def __str__(self):
        if self.sign in RELATIONS:
            return f"({self.left} {self.sign} {self.right})"
        return f"{self.sign}({self.left}, {self.right})"

    def truth(self, point):
        (a, b), (c, d) = self.left.at(point), self.right.at(point)
        holds = (RELATIONS | {"Eq": operator.eq, "Ne": operator.ne})[self.sign]
        return np.where(b * d == 0, 0.5, holds(a / b, c / d))

    def breaks(self, point, x):
        """The values of x at which the truth may change: the roots of three quadratics."""
        rows = []
        for value in (-1, 0, 1):
            (a, b), (c, d) = (side.at(point | {x: value}) for side in (self.left, self.right))
            rows.append((a * d - c * b, b, d))
        for left, c, right in zip(*rows, strict=True):
            a, b = np.asarray((right + left) / 2 - c), (right - left) / 2
            q = -(b + np.copysign(np.sqrt(np.maximum(b * b - 4 * a * c, 0)), b)) / 2
            yield from (root for root in (q / a, c / q) if np.isfinite(root).any())

    @property
    def factors(self):
        return [f for side in (self.left, self.right) for f in side.above + side.below]

    @property
    def comparisons(self):
        return [self]


@dataclass(frozen=True)
class Joined:
    first: object
    sign: str
    second: object

    def __str__(self):
        return f"({self.first} {self.sign} {self.second})"

    def truth(self, point):
        join = np.minimum if self.sign == "&" else np.maximum
        return join(self.first.truth(point), self.second.truth(point))

    @property
    def comparisons(self):
        return self.first.comparisons + self.second.comparisons


def comparison(rng, names):
    factors = [Affine(x) for x in rng.sample(names, len(names))]
    x, y = rng.sample(names, 2)
    if rng.random() < 0.3:  # no variable enters more than twice
        other = Affine(x, rng.choice([1, -1]), rng.choice([y, 1, 2]))
        factors = [*factors[rng.choice([0, 1]) :], rng.choice([other, other, Affine(x)])]
    places = {f: rng.choice([0, 0, 0, 0, 1, 1, 2, 3] if i else [0]) for i, f in enumerate(factors)}
    above, below, *right = (tuple(f for f in factors if places[f] == i) for i in range(4))
    scale = rng.choice([1, 1, 2, -1] if any(right) else [0, 0, 0, 0, 1, 1, 2, 6, -1, F(1, 2)])
    sign = rng.choice([*RELATIONS, *RELATIONS, "Eq", "Ne"])
    return Comparison(Ratio(1, above, below), sign, Ratio(scale, *right))


def simple(rng, names):
    x, sign = rng.choice(names), rng.choice([*RELATIONS, "Eq", "Ne"])
    return Comparison(Ratio(1, (Affine(x),)), sign, Ratio(rng.choice([0, 0, 0, 1])))


def chances(laws, event):
    """The probabilities that an event is true, and that it is undefined, and their error.

    One continuous variable goes by its distribution function, and any others by Sobol's points.
    """
    found, error = np.zeros(2), 1e-9
    for parts in product(*(law.parts for law in laws.values())):
        parts = dict(zip(laws, parts, strict=True))
        *outer, inner = [x for x, (v, _) in parts.items() if hasattr(v, "cdf")] or [None]
        counted = [x for x in parts if x != inner and x not in outer]
        rows = math.prod(len(parts[x][0]) for x in counted)
        size = 2 ** min(15, int(math.log2(2**17 / rows))) if outer else 1
        *indices, j = np.indices([*(len(parts[x][0]) for x in counted), size]).reshape(
            len(counted) + 1, -1
        )
        point = {x: parts[x][0][i] for x, i in zip(counted, indices, strict=True)}
        share = math.prod(parts[x][1] for x in parts if x not in counted)
        weights = share / size + 0 * j
        for x, i in zip(counted, indices, strict=True):
            weights = weights * parts[x][1][i]
        if outer:
            units = stats.qmc.Sobol(len(outer), seed=0).random(size).T
            point |= {x: parts[x][0].ppf(u)[j] for x, u in zip(outer, units, strict=True)}
            error += weights.sum() * 6 / size ** (1 if len(outer) == 1 else 0.75)
        if inner:
            roots = [b + 0 * j for c in event.comparisons for b in c.breaks(point, inner)]
            ends = np.nan_to_num([*roots, 0 * j - 1e8, 0 * j + 1e8], nan=1e8)
            ends = np.sort(ends.clip(-1e8, 1e8), axis=0)
            wide = np.diff(ends, axis=0) > 1e-7  # between twin roots, only rounding decides
            weights = weights * np.diff(parts[inner][0].cdf(ends), axis=0) * wide
            point[inner] = np.sinh((np.arcsinh(ends[1:]) + np.arcsinh(ends[:-1])) / 2)
            error += 1e-6
        truth = event.truth(point)
        found += [(weights * (truth == level)).sum() for level in (1, 0.5)]
    return *found, error


def is_elementary(laws, event):
    """Whether finitely many cases reduce the event to ranges of single variables."""
    open_ = {x for x, law in laws.items() if law.endless or law.slab}
    for c in event.comparisons:
        held = open_ & set().union(*(f.names for f in c.factors))
        alone = all(len(f.names & open_) < 2 for f in c.factors)
        one_side = not any(f.names & open_ for f in c.left.below + c.right.above)
        monomial = all(laws[x].endless for x in held) and not any(f.slope for f in c.factors)
        if len(held) > 1 and not ((alone and c.right.scale == 0) or (one_side and monomial)):
            return False
    return True


def products(rng):
    """Two or three independent parameters, and an event on their products and ratios."""
    names = ["x", "y", "z"][: rng.choice([2, 2, 3])]
    laws = {x: mixed(rng) for x in names}
    model = f"Model(1, {{{', '.join(f'{x}: {law.source}' for x, law in laws.items())}}})"
    event, how = comparison(rng, names), rng.random()
    below = event.left.below + event.right.below
    for f in below if rng.random() < 0.7 else ():
        sign, join = rng.choice([("Ne", "&"), (">", "&"), ("Eq", "|"), ("<=", "|")])
        event = Joined(Comparison(Ratio(1, (f,)), sign, Ratio(0)), join, event)
    if how < 0.25:
        other = rng.choice([simple, simple, comparison])(rng, names)
        event = Joined(event, rng.choice("&|"), other)
    expected, undefined, error = chances(laws, event)
    source = f"{model}.prior().probability({event})"
    if how > 0.75:
        asked = simple(rng, names)
        source = f"{model}.prior().probability({asked}, given={event})"
        if how > 0.85:
            asked = replace(asked, sign="<=")
            x, end = asked.left, asked.right
            source = f"{model}.restrict({event}).prior({x}).cdf({end})"
        mass, event = expected, Joined(event, "&", asked)
        expected, error = chances(laws, event)[0] / mass, 2 * error / mass

    def judge(result):
        close = abs(float(result.evalf()) - expected) <= error
        return False if undefined else close if error < 0.05 else None

    def excuse(refusal):
        if isinstance(refusal, UnsolvedError):
            empty = "it is zero" in str(refusal) and not expected > 0
            return (too_hard(refusal) or empty) and not is_elementary(laws, event)
        if "neither true nor false" in str(refusal):
            return undefined > 0
        return isinstance(refusal, InputError) and "probability zero" in str(refusal) and error > 1

    return Case(source, judge, excuse)
