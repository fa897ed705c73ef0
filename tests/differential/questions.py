"""Generators of questions about a model of one parameter or two."""

import math
from dataclasses import replace
from fractions import Fraction as F

import numpy as np
from differential.cases import logarithm, mode, number, quantile, r, region, too_hard
from differential.models import MARKS, RELATIONS, event, family, observed, prior, sampling
from differential.oracle import INF, Impossible, Piece, log_total, rule
from scipy import special, stats

from symbayes.errors import DivergenceError, InputError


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
            mean += law.moment(lambda x: x - mean, (mean,))[0]  # its error may exceed the spread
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
