"""Random whole models, held against an oracle that is written from their descriptions alone.

The oracle integrates SciPy's densities in floating point, and gives NaN where it doubts itself.
Each case is Python source, so a finding can be pasted into Python. For a long run:

    python tests/test_differential.py MINUTES FIRST_SEED
"""

import math
import operator
import pickle
import random
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction as F
from functools import reduce
from itertools import pairwise, product

import numpy as np
import pytest
import sympy
from scipy import special, stats

import symbayes
from symbayes.errors import DivergenceError, DivisionError, InputError, UnsolvedError
from symbayes.printing import text

INF, TOLERANCE = math.inf, 2e-6
REFUSAL_SECONDS, SECONDS = 15, 60  # a refusal is due in about 10 s; work that ends may take longer
NAMES = vars(symbayes) | {"R": sympy.Rational, "Eq": sympy.Eq, "Ne": sympy.Ne}
NAMES |= {name: sympy.Symbol(name) for name in "tuxyz"}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


# The oracle


@dataclass(frozen=True)
class Piece:
    """Part of a measure: a log density between two ends, or log masses at some points."""

    log: Callable
    lower: float = -INF
    upper: float = INF
    points: np.ndarray | None = None
    kinks: tuple = ()

    def times(self, log, kinks=()):
        def product(x):
            a, b = self.log(x), log(x)
            return np.where((a == -INF) | (b == -INF), -INF, a + b)

        return replace(self, log=product, kinks=(*self.kinks, *map(float, kinks)))

    def nodes(self, density=64, reach=1e60):
        """Points and log weights, with a rule between the kinks."""
        if self.points is not None:
            return self.points, np.zeros(len(self.points))
        x, w = map(
            np.concatenate, zip(*(rule(*ends, density, reach) for ends in self.ranges), strict=True)
        )
        return x[w > -INF], w[w > -INF]

    @property
    def ranges(self):
        inner = {k for k in (0.0, *self.kinks) if self.lower < k < self.upper}
        return pairwise([self.lower, *sorted(inner), self.upper])

    def peaked(self):
        """The same, with kinks at the two highest peaks, where the rule then gathers its points."""
        found = self
        for _ in range(3 * (self.points is None)):
            x = np.unique(found.nodes()[0])
            h = self.log(x)
            best = x[np.argmax(h)]
            rivals = 1 + np.flatnonzero((h[1:-1] > h[:-2] + 1e-6) & (h[1:-1] >= h[2:]))
            rivals = rivals[abs(x[rivals] - best) > 0.1]
            peaks = [best, *x[rivals[np.argsort(h[rivals])[-1:]]]]
            inner = [
                k for k in peaks if min(k - self.lower, self.upper - k) > 1e-9 and abs(k) < 1e9
            ]
            found = replace(self, kinks=(*self.kinks, *inner)) if inner else found
        return found


def rule(a, b, density, reach):
    """Double-exponential points and log weights from a to b, either of which may be a column."""
    s = np.arange(-5 * density, 5 * density + 1) / density
    e, slope = np.exp(np.pi / 2 * np.sinh(s)), np.pi / 2 * np.cosh(s) / density
    if np.all(b - a == INF):
        x, w = (a + e**2 if np.all(b == INF) else b - e**2), 2 * e**2 * slope
    else:
        near = (b - a) / (1 + np.maximum(e, 1 / e) ** 2)
        x, w = np.where(s < 0, a + near, b - near), (b - a) * 2 * slope / (e + 1 / e) ** 2
    # Floats cannot come close to an end. A short reach stops further off, which shows what is lost.
    gap = 2e-15 * abs(x) * (reach < 1e60)
    inside = (a < x - gap) & (x + gap < b)
    return x, np.log(w * (inside & (abs(x) < reach) & (abs(x) > 1 / reach)))


def log_total(pieces, density=64):
    """The logarithm of the whole mass: infinite if it grows with the range, NaN if unsure."""
    coarse, fine = (
        special.logsumexp([-INF, *(y for p in pieces for y in _heights(p, *rule))])
        for rule in ((density * 2 // 3, 1e30), (density, 1e60))
    )
    if coarse == fine or abs(coarse - fine) < TOLERANCE / 4:
        return fine
    return INF if fine - coarse > 0.3 else math.nan


def _heights(piece, density, reach):
    x, w = piece.nodes(density, reach)
    logs = piece.log(x) + w
    logs[logs == INF] = -INF  # SciPy has rounded a point beside a pole onto it
    return [special.logsumexp(logs)] if len(x) else []


@dataclass(frozen=True)
class Law:
    """A distribution of one variable: its source, and its pieces."""

    source: str
    pieces: tuple

    def weighed(self, log, kinks=()):
        return tuple(p.times(log, kinks).peaked() for p in self.pieces)

    def log_mean(self, log, kinks=()):
        return log_total(self.weighed(log, kinks))

    def given(self, source, log, kinks=()):
        pieces = self.weighed(log, kinks)
        total = log_total(pieces)
        if abs(total) == INF:
            raise Impossible(source, InputError if total < 0 else DivergenceError)
        return Law(source, tuple(p.times(lambda x: 0 * x - total) for p in pieces))

    def chance(self, holds, kinks):
        return np.exp(self.log_mean(lambda x: np.log(1.0 * holds(x)), kinks))

    def moment(self, g, kinks=(0,)):
        """The mean of g, and of its size."""
        up, down = (
            np.exp(self.log_mean(lambda x, s=s: np.log(np.maximum(s * g(x), 0)), kinks))
            for s in (1, -1)
        )
        return up - down, up + down

    def height(self, x):
        """The log density, or the log probability."""
        logs = [
            np.where(
                (p.lower <= x) & (x <= p.upper) if p.points is None else np.isin(x, p.points),
                p.log(x),
                -INF,
            )
            for p in self.pieces
        ]
        return reduce(np.logaddexp, logs)

    @property
    def kinds(self):
        live = (p for p in self.pieces if log_total([p]) != -INF)
        return {"smooth" if p.points is None else "atoms" for p in live}

    def profile(self):
        x = np.unique(np.concatenate([p.nodes(32)[0] for p in self.pieces]))
        h = self.height(x)
        return x[h > -INF], h[h > -INF]


class Impossible(Exception):
    """The source has a total of zero or infinity, and must be refused with this kind of error."""


# Priors


def r(q):
    return str(q) if F(q).denominator == 1 else f"R({F(q).numerator}, {F(q).denominator})"


def smooth(source, frozen, kinks=()):
    return Law(source, (Piece(frozen.logpdf, *map(float, frozen.support()), None, kinks),))


def counted(source, frozen):
    lower, upper = frozen.support()
    return Law(source, (Piece(frozen.logpmf, points=np.arange(lower, min(upper, 3000) + 1.0)),))


def finite(values, weights):
    x, w = np.array(values, float), np.array(weights) / sum(weights)
    source = f"Discrete([{', '.join(map(r, values))}], {weights})"
    source = source if len(values) > 1 else f"PointMass({r(values[0])})"
    return Law(source, (Piece(lambda z: np.log((z[..., None] == x) @ w), points=np.unique(x)),))


SHAPES = [F(1, 2), 1, 1, F(3, 2), 2, 2, F(7, 3), 3, 5, 12]
MARKS = {
    "unit": [0, F(1, 10), F(1, 4), F(1, 3), F(1, 2), F(3, 5), F(3, 4), F(9, 10), 1],
    "positive": [F(1, 4), F(1, 2), 1, F(3, 2), 2, 3, 5, 8],
    "real": [-4, -2, -1, F(-1, 2), 0, F(1, 3), 1, 2, 5],
    "count": [1, 2, 3, 4, 5, 6, 8, 12, 20],
}


def family(rng, domain):
    (a, b), marks = rng.choices(SHAPES, k=2), MARKS[domain]
    lo, mid, hi = sorted(rng.sample(marks, 3))
    p, n, m = rng.choice(MARKS["unit"][1:-1]), rng.choice([3, 10, 25]), rng.choice(MARKS["real"])
    A, B, L, M, H, P, C = map(float, (a, b, lo, mid, hi, p, m))
    peak, weights = rng.choice([lo, mid, mid, hi]), rng.choices([1, 2, 3], k=4)
    bins = stats.rv_histogram((weights[:2], [L, M, H]), density=False)
    points = [lambda: finite(rng.choices(marks, k=4), weights), lambda: finite([mid], [1])]
    bounded = [
        lambda: smooth(f"Uniform({r(lo)}, {r(hi)})", stats.uniform(L, H - L)),
        lambda: smooth(
            f"Triangular({r(lo)}, {r(peak)}, {r(hi)})",
            stats.triang(float(F(peak - lo) / (hi - lo)), L, H - L),
            (M,),
        ),
        lambda: smooth(f"Histogram([{r(lo)}, {r(mid)}, {r(hi)}], {weights[:2]})", bins, (M,)),
        lambda: smooth(
            f"Density((t - {r(lo)})**{r(a)} * ({r(hi)} - t)**{r(b - 1)}, (t, {r(lo)}, {r(hi)}))",
            stats.beta(A + 1, B, L, H - L),
        ),
    ]
    own = {
        "unit": [lambda: smooth(f"Beta({r(a)}, {r(b)})", stats.beta(A, B))] * 5,
        "positive": [
            lambda: smooth(f"Gamma({r(a)}, rate={r(b)})", stats.gamma(A, scale=1 / B)),
            lambda: smooth(f"Gamma({r(a)}, scale={r(b)})", stats.gamma(A, scale=B)),
            lambda: smooth(f"Exponential(rate={r(b)})", stats.expon(scale=1 / B)),
            lambda: smooth(f"InverseGamma({r(a)}, scale={r(b)})", stats.invgamma(A, scale=B)),
            lambda: smooth(f"Pareto({r(a)}, minimum={r(b)})", stats.pareto(A, scale=B)),
        ],
        "real": [
            lambda: smooth(f"Normal({r(m)}, sd={r(b)})", stats.norm(C, B)),
            lambda: smooth(f"Normal({r(m)}, variance={r(b)})", stats.norm(C, B**0.5)),
            lambda: smooth(f"StudentT({r(a)}, {r(m)}, {r(b)})", stats.t(A, C, B)),
            lambda: smooth(f"Cauchy({r(m)}, {r(b)})", stats.cauchy(C, B)),
            lambda: smooth(f"Laplace({r(m)}, {r(b)})", Laplace(C, B), (C,)),
            lambda: smooth(f"Logistic({r(m)}, {r(b)})", stats.logistic(C, B)),
        ],
        "count": [
            lambda: counted(f"Poisson({r(a)})", stats.poisson(A)),
            lambda: counted(f"Geometric({r(p)}, of='trials')", stats.geom(P)),
            lambda: counted(f"NegativeBinomial({r(a)}, {r(p)}, of='failures')", stats.nbinom(A, P)),
            lambda: counted(f"Binomial({n}, {r(p)})", stats.binom(n, P)),
            lambda: counted(f"BetaBinomial({n}, {r(a)}, {r(b)})", stats.betabinom(n, A, B)),
            lambda: counted(f"DiscreteUniform({lo}, {hi})", stats.randint(lo, hi + 1)),
            lambda: counted(f"Hypergeometric(30, {n}, {mid})", stats.hypergeom(30, n, mid)),
        ],
    }[domain]
    return rng.choice(own * 2 + points + bounded * (domain != "count"))()


class Laplace:
    """SciPy's own takes the logarithm of a density that has underflowed."""

    def __init__(self, location, scale):
        frozen = stats.laplace(location, scale)
        self.support, self.logcdf, self.cdf = frozen.support, frozen.logcdf, frozen.cdf
        self.logpdf = lambda x: -abs(x - location) / scale - np.log(2 * scale)


def prior(rng, domain, depth=2):
    how = rng.random() if depth else 1
    if how < 0.2:
        whole, (lo, hi) = prior(rng, domain, depth - 1), sorted(rng.sample(MARKS[domain], 2))
        lo, hi = rng.choice([(lo, hi), (lo, INF), (-INF, hi)])
        ends = ", ".join("None" if abs(end) == INF else r(end) for end in (lo, hi))
        return truncated(whole, ends, float(lo), float(hi))
    if how < 0.4:
        parts = [prior(rng, domain, depth - 1) for _ in range(2)]
        parts += [finite([rng.choice(MARKS[domain])], [1])] * (rng.random() < 0.3)
        weights = rng.choices([1, 2, 5], k=len(parts))
        pieces = (
            piece.times(lambda x, w=w: 0 * x + np.log(w / sum(weights)))
            for part, w in zip(parts, weights, strict=True)
            for piece in part.pieces
        )
        return Law(f"Mixture([{', '.join(p.source for p in parts)}], {weights})", tuple(pieces))
    if how < 0.46:
        before = prior(rng, domain, depth - 1)
        data = observed(rng, sampling(rng, domain), domain, [1, 3])
        return before.given(f"Model({data.source}, {before.source}).posterior()", *data.weight)
    if how < 0.52 and domain in ("unit", "positive"):
        top = 1.0 if domain == "unit" else INF
        whole = family(rng, "real")
        if top == INF and "atoms" in whole.kinds:  # no scale may be 0
            return truncated(whole, "R(1, 10), None", 0.1, top)
        return truncated(whole, "0, 1" if top == 1 else "0, None", 0.0, top)
    return family(rng, domain)


def truncated(whole, ends, lo, hi):
    source = f"{whole.source}.truncate({ends})"
    return whole.given(source, lambda x: np.log(1.0 * ((lo <= x) & (x <= hi))), (lo, hi))


# Sampling models and data


@dataclass(frozen=True)
class Sampling:
    source: str
    at: Callable  # the parameter's value, to a SciPy distribution
    values: list
    discrete: bool = True

    def log(self, y, t):
        frozen = self.at(t)
        logs = frozen.logpmf(float(y)) if self.discrete else frozen.logpdf(float(y))
        return np.where(np.isnan(logs), -INF, logs)


def sampling(rng, domain, t="t", size=6):
    s, n = rng.choice([F(1, 2), 1, 2, F(5, 2)]), rng.choice([1, 4, size])
    p, m = rng.choice(MARKS["unit"][1:-1]), rng.choice(MARKS["real"])
    S, P, M, trials = float(s), float(p), float(m), [0, n // 3, n // 2, n - 1, n]
    counts = [0, 1, 2, 3, 7]

    def measure(source, at, values):
        return Sampling(source, at, MARKS[values], False)

    models = {
        "unit": [
            Sampling(f"Bernoulli({t})", stats.bernoulli, [0, 1]),
            Sampling(f"Binomial({n}, {t})", lambda x: stats.binom(n, x), trials),
            Sampling(f"Binomial({n}, 1 - {t})", lambda x: stats.binom(n, 1 - x), trials),
            Sampling(f"Bernoulli(R(1, 5) + {t}/2)", lambda x: stats.bernoulli(0.2 + x / 2), [0, 1]),
            Sampling(f"Bernoulli({t}**2)", lambda x: stats.bernoulli(x * x), [0, 1]),
            Sampling(f"Geometric({t}, of='trials')", stats.geom, counts[1:]),
            Sampling(
                f"NegativeBinomial({r(s)}, {t}, of='failures')",
                lambda x: stats.nbinom(S, x),
                counts,
            ),
        ],
        "positive": [
            Sampling(f"Poisson({r(s)}*{t})", lambda x: stats.poisson(S * x), counts),
            Sampling(f"Poisson({t} + {r(s)})", lambda x: stats.poisson(S + x), counts),
            measure(f"Exponential(rate={t})", lambda x: stats.expon(0, 1 / x), "positive"),
            measure(f"Exponential(scale={t})", lambda x: stats.expon(0, x), "positive"),
            measure(f"Gamma({r(s)}, rate={t})", lambda x: stats.gamma(S, 0, 1 / x), "positive"),
            measure(f"Uniform(0, {t})", lambda x: stats.uniform(0, x), "positive"),
            measure(f"Pareto({t}, minimum=R(1, 5))", lambda x: stats.pareto(x, 0, 0.2), "positive"),
            measure(f"Normal({r(m)}, variance={t})", lambda x: stats.norm(M, x**0.5), "positive"),
            measure(f"Normal(0, sd={t})", lambda x: stats.norm(0, x), "positive"),
        ],
        "real": [
            *[measure(f"Normal({t}, sd={r(s)})", lambda x: stats.norm(x, S), "real")] * 3,
            measure(f"Normal(1 - 2*{t}, sd={r(s)})", lambda x: stats.norm(1 - 2 * x, S), "real"),
            measure(f"Laplace({t}, {r(s)})", lambda x: Laplace(x, S), "real"),
            measure(f"Cauchy({t}, {r(s)})", lambda x: stats.cauchy(x, S), "real"),
        ],
        "count": [
            Sampling(f"Binomial({t}, {r(p)})", lambda x: stats.binom(x, P), counts),
            Sampling(f"Poisson({r(s)}*{t})", lambda x: stats.poisson(S * x), counts),
            Sampling(f"DiscreteUniform(0, {t})", lambda x: stats.randint(0, x + 1), counts),
            Sampling(f"Bernoulli(1/({t} + 2))", lambda x: stats.bernoulli(1 / (x + 2)), [0, 1]),
        ],
    }
    return rng.choice(models[domain])


@dataclass(frozen=True)
class Data:
    source: str
    weight: tuple  # the log likelihood, and its kinks


def observed(rng, model, domain, sizes):
    size = rng.choice(sizes)
    values = rng.sample(sorted(set(model.values)), min(size, rng.choice([1, 2, 2])))
    counts = [max(1, size // rng.choice([1, 2, 3])) for _ in values]
    source = f"{model.source}.likelihood([{', '.join(map(r, values))}], counts={counts})"

    def log(x):
        return sum((n * model.log(y, x) for y, n in zip(values, counts, strict=True)), 0 * x)

    return Data(source, (log, values))


RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def event(rng, domain, depth=2):
    """Its source, its truth at an array of points, and where that may change."""
    how, c = rng.random() * (1 if depth else 0.6), rng.choice(MARKS[domain])
    if how < 0.08:
        name, holds = rng.choice([("Eq", operator.eq), ("Ne", operator.ne)])
        return f"{name}(t, {r(c)})", lambda x: holds(x, float(c)), (c,)
    sign, holds = rng.choice(list(RELATIONS.items()))
    if how < 0.16:
        return f"(t**2 {sign} {r(c * c)})", lambda x: holds(abs(x), abs(float(c))), (c, -c)
    if how < 0.22:
        return f"(1 - 2*t {sign} {r(1 - 2 * c)})", lambda x: holds(float(c), x), (c,)
    if how < 0.6:
        return f"(t {sign} {r(c)})", lambda x: holds(x, float(c)), (c,)
    (a, first, left), (b, second, right) = (event(rng, domain, depth - 1) for _ in range(2))
    if how < 0.7:
        return f"(~{a})", lambda x: ~first(x), left
    sign, join = rng.choice([("&", operator.and_), ("|", operator.or_)])
    return f"({a} {sign} {b})", lambda x: join(first(x), second(x)), left + right


# Questions


@dataclass(frozen=True)
class Case:
    """`judge` takes the results and says whether they are right, or None if it cannot tell.
    `excuse` takes a refusal and says whether it is rightful."""

    source: str
    judge: Callable
    excuse: Callable = lambda error: False


def refusal(source, kind):
    return Case(source, lambda _: False, lambda error: isinstance(error, kind))


def logarithm(source, expected):
    if expected == INF:
        return refusal(source, (DivergenceError, DivisionError))

    def judge(result):
        if math.isnan(expected):
            return None
        found = float(sympy.log(result.evalf(20))) if result else -INF
        return found == expected or abs(found - expected) < TOLERANCE + 1e-11 * abs(expected)

    return Case(source, judge)


def number(source, expected, size):
    if size == INF:
        return refusal(source, DivergenceError)

    def judge(result):
        close = abs(float(result.evalf()) - expected) <= 2 * TOLERANCE * size + 1e-20
        return None if math.isnan(size) else close

    return Case(source, judge, lambda e: math.isnan(size) and isinstance(e, DivergenceError))


def quantile(source, q, cdf):
    def judge(result):
        x = float(result.evalf(17))
        below, above = (cdf(x + side * (1e-11 * abs(x) + 1e-50)) for side in (-1, 1))
        return None if math.isnan(below + above) else below - TOLERANCE <= q <= above + TOLERANCE

    return Case(f"{source}.quantile({r(q)})", judge)


def mode(law):
    if len(law.kinds) > 1:  # a spike outranks any density
        law = replace(law, pieces=tuple(p for p in law.pieces if p.points is not None))
    x, h = law.profile()

    def judge(result):
        at = float(result.evalf(17))
        near = at + np.array([0, 1, -1]) * (1e-15 * abs(at) + 1e-70)
        return None if np.isnan(h).any() else np.nanmax(law.height(near)) >= h.max() - 1 + slack(at)

    def slack(at):  # beside a pole, floats cannot tell which of two points is higher
        return 1 - 1e-5 if abs(x[h.argmax()] - at) > 1e-13 else -INF

    def tied(error):
        ends = [e for p in law.pieces for e in (p.lower, p.upper) if abs(e) < INF]
        poles = {e for e in ends if law.height(np.array([e]))[0] == INF}
        best = x[h > h.max() - (1e-9 if law.kinds == {"atoms"} else 1e-3)]
        apart = len(best) and np.ptp(best) > 0.02
        return isinstance(error, InputError) and (len(poles) > 1 or apart)

    return Case(f"{law.source}.mode()", judge, tied)


def region(law, mass):
    x, h = law.profile()

    def judge(*ends):
        ends = [float(end.evalf(17)) for end in ends]

        def inside(z):
            pairs = zip(ends[::2], ends[1::2], strict=True)
            return reduce(operator.or_, ((a <= z) & (z <= b) for a, b in pairs))

        held = law.chance(inside, ends)
        if math.isnan(held):
            return None
        if len(law.kinds) > 1:
            return held >= mass - 1e-5
        clear = reduce(operator.and_, (abs(x - end) > 1e-9 * (1 + abs(end)) for end in ends))
        if law.kinds == {"atoms"}:
            clear, spare = (
                True,
                np.exp(h[abs(h - h[inside(x)].min()) < 1e-9]).sum(),
            )  # ties are kept
        else:
            spare = 0
        least, most = h[inside(x) & clear].min(initial=INF), h[~inside(x) & clear].max(initial=-INF)
        return -1e-5 <= held - mass <= spare + 1e-5 and least >= most - 1e-5

    def level(error):
        apart = np.diff(x) > 1e-4
        flat = (abs(np.diff(h)) < 1e-12)[apart].any()
        ties = law.kinds == {"atoms"} and (np.diff(np.sort(h)) < 1e-9).any()
        return isinstance(error, InputError) and (len(law.kinds) > 1 or flat or ties)

    return Case(f"sum({law.source}.hdi({r(mass)}), ())", judge, level)


def about(rng, law, domain):
    c, q = rng.choice(MARKS[domain]), rng.choice([F(1, 40), F(1, 4), F(1, 2), F(9, 10)])
    kind = rng.choice(["event"] * 3 + ["given", "cdf", "mean", "variance", "cubic", *"qmh"])
    if kind in ("event", "given"):
        text, holds, kinks = event(rng, domain)
        if kind == "given":
            other, known, more = event(rng, domain, 1)
            text += f", given={other}"
            source = f"{law.source}.probability({text})"
            law = replace(
                law.given(source, lambda x: np.log(1.0 * known(x)), more), source=law.source
            )
        expected = law.log_mean(lambda x: np.log(1.0 * holds(x)), kinks)
        return logarithm(f"{law.source}.probability({text})", expected)
    if kind == "cdf":
        expected = law.log_mean(lambda x: np.log(1.0 * (x <= float(c))), (c,))
        return logarithm(f"{law.source}.cdf({r(c)})", expected)
    if kind == "cubic":
        moment = law.moment(lambda x: (x - float(c)) ** 3, (c,))
        return number(f"{law.source}.expectation((t - {r(c)})**3)", *moment)
    if kind in ("mean", "variance"):
        mean, size = law.moment(lambda x: x)
        if kind == "variance" and size < INF:
            mean, size = law.moment(lambda x: (x - mean) ** 2, (mean,))
        return number(f"{law.source}.{kind}()", mean, size)
    if kind == "q":
        return quantile(law.source, q, lambda z: law.chance(lambda x: x <= z, (z,)))
    return mode(law) if kind == "m" else region(law, rng.choice([F(1, 2), F(19, 20)]))


def one_parameter(rng):
    domain = rng.choice(["unit", "unit", "positive", "positive", "real", "count"])
    sizes = [0, 1, 2, 3, 6, 6, 20, 100] + [1000, 10**4, 10**6] * (domain != "count")
    model = sampling(rng, domain, size=rng.choice(sizes[1:]))
    many = len(set(model.values)) == 5 and model.values[-1] > 20
    data = observed(rng, model, domain, [0, 1, 2] if many else sizes)
    law = prior(rng, domain)
    source = f"Model({data.source}, {{t: {law.source}}})"
    if rng.random() < 0.15:
        text, holds, kinks = event(rng, domain, 1)
        source += f".restrict({text})"
        law = law.given(source, lambda x: np.log(1.0 * holds(x)), kinks)
    how = rng.random()
    if how < 0.12:
        return logarithm(f"{source}.marginal_likelihood()", law.log_mean(*data.weight))
    after = law.given(f"{source}.posterior()", *data.weight)
    if how < 0.2:
        other = prior(rng, domain)
        return logarithm(
            f"bayes_factor(Model({data.source}, {{t: {other.source}}}), {source})",
            other.log_mean(*data.weight) - law.log_mean(*data.weight),
        )
    if how < 0.35:
        new = sampling(rng, domain) if many else model
        y, source = rng.choice(new.values), f"{after.source}.predictive({new.source})"
        if how < 0.28:
            name = "pmf" if new.discrete else "pdf"
            return logarithm(
                f"{source}.{name}({r(y)})", after.log_mean(lambda x: new.log(y, x), [y])
            )
        below = after.log_mean(lambda x: np.log(np.nan_to_num(new.at(x).cdf(float(y)))), [y])
        return logarithm(f"{source}.cdf({r(y)})", below if below > -500 else math.nan)
    return about(rng, after if how < 0.9 else replace(law, source=f"{source}.prior()"), domain)


def two_parameters(rng):
    """Two arms, or a prior for t that depends on u, integrated one inside the other."""
    domain = rng.choice(["unit", "positive", "real"])
    first = observed(rng, sampling(rng, domain), domain, [1, 3, 8])
    if rng.random() < 0.7:
        second = observed(rng, sampling(rng, domain, "u"), domain, [1, 3, 8])
        inner, outer = family(rng, domain), family(rng, domain)
        data, weighed = f"{first.source} * {second.source}", outer.weighed(*second.weight)
        below, pieces = inner.source, inner.weighed(*first.weight)

        def given(_):
            return pieces
    else:
        outer = family(rng, "positive")
        data, weighed = first.source, outer.pieces
        below, frozen = {
            "unit": ("Beta(u + 1, 2)", lambda u: stats.beta(u + 1, 2)),
            "positive": ("Gamma(2, rate=u)", lambda u: stats.gamma(2, 0, 1 / u)),
            "real": ("Normal(1, variance=u)", lambda u: stats.norm(1, u**0.5)),
        }[domain]

        def given(u):
            ends = {"unit": (0.0, 1.0), "positive": (0.0, INF), "real": (-INF, INF)}[domain]
            return [Piece(frozen(u).logpdf, *ends, None, (1.0,)).times(*first.weight)]

    marks = {k for p in given(1.0) for k in (p.lower, p.upper, *p.kinks, *np.ravel(p.points))}

    def total(log):
        def sums(us):
            u, found = us[:, None], []
            for p in given(u):
                grids = [p.nodes()] if p.points is not None else []
                for a, b in () if grids else p.ranges:
                    cut = np.clip(u, a, b)
                    grids += [rule(a, cut, 20, 1e60), rule(cut, b, 20, 1e60)]
                for x, w in grids:
                    logs = np.nan_to_num(p.log(x) + w + log(x, u), nan=-INF, neginf=-INF)
                    found.append(special.logsumexp(logs + 0 * u, axis=1))
            return special.logsumexp(found, axis=0)

        return log_total([p.times(sums, marks - {None}) for p in weighed], 18)

    source = f"Model({data}, {{t: {below}, u: {outer.source}}})"
    evidence = total(lambda x, u: 0 * x)
    if rng.random() < 0.3:
        return replace(logarithm(f"{source}.marginal_likelihood()", evidence), excuse=too_hard)
    if abs(evidence) == INF:
        raise Impossible(f"{source}.posterior()", InputError if evidence < 0 else DivergenceError)
    sign, holds = rng.choice(list(RELATIONS.items()))
    expected = total(lambda x, u: np.log(1.0 * holds(x, u))) - evidence
    case = logarithm(f"{source}.posterior().probability(t {sign} u)", expected)
    return replace(case, excuse=too_hard)


def too_hard(error):
    """Two dimensions with no closed form may be refused, as the manual says."""
    return isinstance(error, UnsolvedError) and "No closed form" in str(error)


# Events on products and ratios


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


def draw(seed):
    rng = random.Random(seed)
    if seed % 10 in (3, 6, 7, 9):
        return products(rng)
    try:
        return two_parameters(rng) if seed % 10 == 0 else one_parameter(rng)
    except Impossible as error:
        return refusal(*error.args)


# Trials


def assert_consistent(result, begin):
    """The exact value, the digits, the check, the working and a pickled copy tell one story."""
    begin()
    digits = result.evalf(25)
    assert abs(result.evalf(8) - digits) <= abs(digits) / 10**7
    begin()
    assert result.check().agrees is not False, "check() disagrees"
    begin()
    derivation = result.derivation
    derivation.verify()
    begin()
    for printout in (derivation.to_text(), derivation.to_markdown(), derivation.to_latex()):
        assert 0 < len(printout) < 100_000, "the printout's length"
    begin()
    copy = pickle.loads(pickle.dumps(result))
    stated = [r.statement().sides[1:] for r in (copy, result)]  # SymPy may tidy the label's event
    same = copy.evalf(25) == digits and list(map(text.inline, stated[0])) == list(
        map(text.inline, stated[1])
    )
    assert same, "the pickled copy differs"
    if not result.kernel.closed or result.kernel.digits > 2000:  # SymPy would take too long
        return
    value = result.value
    assert not value.has(sympy.Float), "a float in the exact value"
    value = value.replace(
        sympy.erfcinv, lambda z: sympy.erfinv(1 - z)
    )  # SymPy has no digits for it
    exact = value.evalf(30, maxn=5000)
    assert abs(exact - digits) <= abs(digits) / 10**22 + sympy.Float("1e-4000"), (
        f".value is {exact}"
    )


def trial(case, begin=lambda: None):
    """How the case ends: right, rightly refused, unsolved as documented, or beyond the oracle.

    `begin` is called before each thing that a user would wait for.
    """
    begin()
    try:
        answer = eval(case.source, dict(NAMES))
        results = answer if isinstance(answer, tuple) else (answer,)
        for result in results:
            if not isinstance(result, symbayes.Result):
                raise AssertionError("this conditions on the impossible, and was not refused")
            result.evalf()
    except symbayes.SymbayesError as error:
        if case.excuse(error):
            return "unsolved" if isinstance(error, UnsolvedError) else "refused"
        raise
    verdict = case.judge(*results)
    assert verdict is None or verdict, f"the oracle disagrees with {[x.evalf() for x in results]}"
    for result in results[:2]:
        assert_consistent(result, begin)
    return "right" if verdict else "beyond the oracle"


@pytest.mark.parametrize("seed", [*range(1281, 1312), 4053, 20104, 42171])
def test_a_random_model(seed):
    case = draw(seed)
    print(case.source)
    trial(case)


class Slow(BaseException):
    """A call has used up its processor time."""


def run(minutes, seed):
    def interrupt(*_):
        raise Slow

    signal.signal(signal.SIGPROF, interrupt)
    warnings.simplefilter("ignore", RuntimeWarning)
    end, tally = time.monotonic() + 60 * minutes, Counter()
    while time.monotonic() < end:
        case = draw(seed)
        try:
            outcome = trial(case, lambda: signal.setitimer(signal.ITIMER_PROF, SECONDS))
            waited = SECONDS - signal.getitimer(signal.ITIMER_PROF)[0]
            assert outcome not in ("refused", "unsolved") or waited < REFUSAL_SECONDS, "too late"
        except (Exception, Slow) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            outcome, frames = type(error).__name__, traceback.extract_tb(error.__traceback__)
            line = [f.line for f in frames if f.filename == __file__ and f.name != "interrupt"][-1]
            print(
                f"{seed} {case.source}\n    {outcome} at {line[:40]}: {str(error)[:300]}",
                flush=True,
            )
        signal.setitimer(signal.ITIMER_PROF, 0)
        tally[outcome] += 1
        seed += 1
    print(f"{tally.total()} cases, up to seed {seed - 1}: {dict(tally)}")


if __name__ == "__main__":
    run(float(sys.argv[1]), int(sys.argv[2]))
