"""Generators of the questions that follow a posterior, and of questions to a network."""

import itertools
import math
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
from differential.cases import Case, logarithm, number, quantile, r, refusal, too_hard
from differential.models import MARKS, observed, prior, sampling
from differential.oracle import Law, Piece
from scipy import stats

from symbayes.errors import InputError

SHARES = [F(1, 40), F(1, 4), F(1, 2), F(9, 10)]
# Each function's source, its values, and the points at which it has a given value.
FUNCTIONS = {
    "unit": [
        ("1 - 2*t", lambda x: 1 - 2 * x, lambda z: [(1 - z) / 2]),
        ("t*(1 - t)", lambda x: x * (1 - x), lambda z: 0.5 + np.roots([1, 0, min(z - 0.25, 0)])),
        ("t/(2 - t)", lambda x: x / (2 - x), lambda z: [2 * z / (1 + z)]),
    ],
    "positive": [
        ("exp(-t)", lambda x: np.exp(-x), lambda z: [-np.log(abs(z) + 1e-300)]),
        ("sqrt(t)", np.sqrt, lambda z: [z * z]),
        ("3/(1 + t)", lambda x: 3 / (1 + x), lambda z: [3 / (z or 1) - 1]),
    ],
    "real": [
        ("t**2", np.square, lambda z: [abs(z) ** 0.5, -(abs(z) ** 0.5)]),
        ("Abs(t - 1)", lambda x: abs(x - 1), lambda z: [1 - z, 1 + z]),
        ("Max(t, 0)", lambda x: np.maximum(x, 0), lambda z: [0, z]),
    ],
}


def _posterior(rng, domain):
    data, law = observed(rng, sampling(rng, domain), domain, [0, 1, 3, 20]), prior(rng, domain)
    return law.given(f"Model({data.source}, {{t: {law.source}}}).posterior()", *data.weight)


def function_of_one(rng):
    domain = rng.choice([*FUNCTIONS])
    law, (text, g, roots) = _posterior(rng, domain), rng.choice(FUNCTIONS[domain])
    source = f"{law.source}.marginal({text})"

    def cdf(z):
        return law.chance(lambda x: g(x) <= z + 1e-14 * abs(z), roots(z))

    if (how := rng.random()) < 0.35:
        return quantile(source, rng.choice(SHARES), cdf)
    if how < 0.7:
        z = rng.choice([F(1, 7), F(3, 7), F(6, 7), F(11, 7)])
        return logarithm(f"{source}.cdf({r(z)})", float(np.log(cdf(float(z)))))
    return number(f"{source}.mean()", *law.moment(g, (0, 1)))


def loss(rng):
    """An action's expected loss, or the estimate under a loss that makes it a quantile."""
    domain = rng.choice([*FUNCTIONS])
    law, c, k = _posterior(rng, domain), rng.choice(MARKS[domain]), rng.choice([1, 3, 9])
    broken = f"Max({k}*(t - x), x - t)"
    expected = law.moment(lambda x: np.maximum(k * (x - float(c)), float(c) - x), (c,))
    if rng.random() < 0.6 or not math.isfinite(expected[1]) or law.kinds != {"smooth"}:
        action = f"{{'act': {broken.replace('x -', f'{r(c)} -').replace('- x', f'- {r(c)}')}}}"
        return number(f"{law.source}.decide({action}).expected_loss('act')", *expected)
    case = quantile("", F(k, k + 1), lambda z: law.chance(lambda x: x <= z, (z,)))
    return replace(case, source=f"{law.source}.bayes_estimate({broken}, x)")


def _arm(rng, kind):
    """A named distribution, as source and as SciPy's."""
    a, b = rng.choices([F(3, 2), 2, 3, F(9, 2), 12, 40, 300], k=2)
    m = rng.choice(MARKS["real"])
    return {
        "beta": (f"Beta({r(a)}, {r(b)})", stats.beta(float(a), float(b))),
        "gamma": (f"Gamma({r(a)}, rate={r(b)})", stats.gamma(float(a), 0, 1 / float(b))),
        "normal": (f"Normal({r(m)}, variance={r(a)})", stats.norm(float(m), float(a) ** 0.5)),
    }[kind]


def _law(frozen):
    return Law("", (Piece(frozen.logpdf, *map(float, frozen.support())).peaked(),))


def function_of_two(rng):
    kinds = rng.choices(["beta", "gamma", "normal"], k=2)
    (first, f), (second, g) = (_arm(rng, kind) for kind in kinds)
    # The bound on t at which the function is z, and the u at which that is 0 or 1.
    forms = {
        "t + u": (lambda z, u: z - u, lambda z: (z, z - 1)),
        "t - u": (lambda z, u: z + u, lambda z: (-z, 1 - z)),
    }
    if kinds[1] != "normal":
        forms["t/u"] = (lambda z, u: z * u, lambda z: (1 / (z or 1),))
        forms["t*u"] = (lambda z, u: z / u, lambda z: (z,))
    text, (bound, kinks) = rng.choice([*forms.items()])
    source = f"Joint({{t: {first}, u: {second}}}).marginal({text})"

    def log_cdf(z):
        return _law(g).log_mean(lambda u: f.logcdf(bound(z, u)), kinks(z))

    if rng.random() < 0.5:
        return quantile(source, rng.choice(SHARES), lambda z: np.exp(log_cdf(z)))
    z = rng.choice([F(1, 7), F(1, 2), 1, F(5, 2)])
    expected = log_cdf(float(z))
    return logarithm(f"{source}.cdf({r(z)})", expected if expected > -300 else math.nan)


def arms(rng):
    kind = rng.choice(["beta", "gamma", "normal"])
    names = "tuxyz"[: rng.choice([2, 3, 5])]
    sources, (own, *others) = zip(*(_arm(rng, kind) for _ in names), strict=True)
    joint = f"Joint({{{', '.join(map(': '.join, zip(names, sources, strict=True)))}}})"
    expected = _law(own).log_mean(lambda x: sum(other.logcdf(x) for other in others))
    source = f"{joint}.probability(t > Max({', '.join(names[1:])}))"
    return replace(logarithm(source, expected if expected > -300 else math.nan), excuse=too_hard)


def information(rng):
    kind = rng.choice(["beta", "gamma", "normal"])
    (first, f), (second, g) = _arm(rng, kind), _arm(rng, rng.choice([kind, "normal"]))
    if rng.random() < 0.4:
        return number(f"{first}.entropy()", f.entropy(), 1 + abs(f.entropy()))
    mean, size = _law(f).moment(lambda x: np.nan_to_num(f.logpdf(x) - g.logpdf(x)))
    return number(f"{first}.kl_divergence({second})", mean, size + 1)


def network(rng):
    """Labelled variables with random parents, against a sum over all their cases."""
    names, levels, tables, parts = "tuxyz"[: rng.randint(2, 5)], {}, {}, []
    for name in names:
        parents = rng.sample([*levels], min(len(levels), rng.randint(0, 2)))
        levels[name], rows = rng.choice(["ab", "abc"]), {}
        for key in itertools.product(*map(levels.get, parents)):
            weights = [rng.choice([0, 1, 2, 5]) for _ in levels[name][1:]] + [1]
            rows[key] = {v: F(w, sum(weights)) for v, w in zip(levels[name], weights, strict=True)}
        tables[name] = parents, rows
        laws = {
            key: f"Discrete({{{', '.join(f'{v!r}: {r(p)}' for v, p in row.items())}}})"
            for key, row in rows.items()
        }
        cases = ", ".join(f"{key!r}: {law}" for key, law in laws.items())
        given = f"Conditional(({', '.join(parents)},), {{{cases}}})" if parents else laws[()]
        parts.append(f"{name}: {given}")
    asked, *seen = ((name, rng.choice(levels[name])) for name in rng.sample(names, 2))

    def chance(facts):
        cases = (dict(zip(names, v, strict=True)) for v in itertools.product(*levels.values()))
        return sum(
            math.prod(rows[tuple(map(c.get, own))][c[x]] for x, (own, rows) in tables.items())
            for c in cases
            if all(c[x] == v for x, v in facts)
        )

    event, known = ("{" + ", ".join(f"{x}: {v!r}" for x, v in e) + "}" for e in ([asked], seen))
    source = f"Joint({{{', '.join(parts)}}}).probability({event}, given={known})"
    if not chance(seen):
        return refusal(source, InputError)
    return Case(source, lambda result: result == chance([asked, *seen]) / chance(seen))


KINDS = [function_of_one, loss, function_of_two, arms, information, network, function_of_one]
