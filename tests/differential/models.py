"""Generators of priors, sampling models, data and events, each with its meaning to the oracle."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction as F

import numpy as np
from differential.cases import r
from differential.oracle import INF, Law, Piece
from scipy import stats

# Priors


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
