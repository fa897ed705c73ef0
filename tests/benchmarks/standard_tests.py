"""Times the standard tests beside R's BayesFactor, from the data to the answer, and then alone on
large inputs and through each interface: python tests/benchmarks/standard_tests.py [part of a name]
"""

import itertools
import random
import sys
import time
from functools import partial

import numpy
import programs
from peers import compared, milliseconds

import symbayes as sb

choose = random.Random(3)


def normal(n, mean=0.0):
    return tuple(round(choose.gauss(mean, 1), 2) for _ in range(n))


def related(x):
    return tuple(round(a / 2 + b, 2) for a, b in zip(x, normal(len(x)), strict=True))


def frame(columns, factors=()):
    parts = (f"{k} = {'factor' * (k in factors)}(c{tuple(v)})" for k, v in columns.items())
    return f"data.frame({', '.join(parts)})"


def regression_data(n, p):
    columns = {f"x{j}": normal(n) for j in range(p)}
    return related(columns["x0"]), columns


def anova_data(repeats, *levels):
    cells = [*itertools.product(*map(range, levels))] * repeats
    y = tuple(round(choose.gauss(0.4 * cell[0] + 0.3 * cell[-1], 1), 2) for cell in cells)
    return y, dict(zip("abc", zip(*cells, strict=True), strict=False))


def all_regressions(y, columns):
    fit = sb.regression(y, columns)
    str(fit.table())
    return fit.bayes_factor().evalf(7)


def interval_width(data):
    lower, upper = sb.t_test(data).effect.interval()
    return upper.evalf(8) - lower.evalf(8)


def in_r(template, inputs):
    return {"R": partial(programs.r, [template(*each) for each in inputs])}


def by_draws(template, inputs):
    return {"R, 10⁶ draws": in_r(template, inputs)["R"]}


def rows():
    inputs = [(normal(20, 0.5),) for _ in range(15)]
    peer = in_r(lambda x: f"ttestBF(c{x})@bayesFactor$bf", inputs)
    yield "t-test, 15 digits", lambda x: sb.t_test(x).evalf(15), inputs, peer

    inputs = [(choose.randint(5, 35), 40) for _ in range(15)]
    peer = in_r(lambda k, n: f"proportionBF({k}, {n}, 0.5)@bayesFactor$bf", inputs)
    yield "proportion, 15 digits", lambda *x: sb.proportion_test(*x).evalf(15), inputs, peer

    inputs = [(x, related(x)) for x in map(normal, [20] * 15)]
    peer = in_r(lambda x, y: f"correlationBF(c{x}, c{y})@bayesFactor$bf", inputs)
    yield "correlation, 15 digits", lambda *x: sb.correlation_test(*x).evalf(15), inputs, peer

    inputs = [regression_data(30, 6) for _ in range(2)]
    call = "regressionBF(y ~ ., {}, progress = FALSE)@bayesFactor$bf[63]".format
    peer = in_r(lambda y, columns: call(frame({"y": y, **columns})), inputs)
    yield "all 63 regressions on six predictors", all_regressions, inputs, peer

    inputs = [anova_data(10, 2, 3)]
    call = "lmBF(y ~ a * b, {}, iterations = 1e6, progress = FALSE)@bayesFactor$bf".format
    peer = by_draws(lambda y, columns: call(frame({"y": y, **columns}, columns)), inputs)
    yield "two-way ANOVA, 8 digits", lambda *x: sb.anova(*x).bayes_factor().evalf(8), inputs, peer

    inputs = [(normal(20, 0.5),) for _ in range(2)]
    draws = "ttestBF(c{}, posterior = TRUE, iterations = 1e6, progress = FALSE)[, 'delta']".format
    peer = by_draws(lambda x: f"log(diff(quantile({draws(x)}, c(0.025, 0.975))))", inputs)
    yield "the interval of a t-test's effect, 8 digits", interval_width, inputs, peer


def analyses():
    """Each is a name and what builds a test, at a textbook's size and at 10⁵ rows."""
    for n in 30, 10**5:
        x = normal(n, 0.01 if n > 100 else 0.5)
        x, y = numpy.array(x), numpy.array(related(x))
        yield f"t-test, {n:,} rows", partial(sb.t_test, x)
        yield f"proportion, {n:,} trials", partial(sb.proportion_test, int((x > 0).sum()), n)
        yield f"correlation, {n:,} rows", partial(sb.correlation_test, x, y)
        yield f"regression on six, {n:,} rows", partial(sb.regression, *regression_data(n, 6))
        yield f"two-way ANOVA, {n:,} rows", partial(sb.anova, *anova_data(n // 6, 2, 3))
    yield "meta-analysis of 20 studies", partial(sb.meta_t_test, normal(20, 1), range(20, 40))
    yield "regression on twelve, 100 rows", partial(sb.regression, *regression_data(100, 12))


def factor(result):
    return result.bayes_factor() if hasattr(result, "bayes_factor") else result


INTERFACES = {
    "factor": lambda r: factor(r).evalf(8),
    "table or effect": lambda r: str(r.table() if hasattr(r, "table") else r.effect.summary()),
    "printout": lambda r: str(factor(r).derivation),
    "LaTeX": lambda r: factor(r).derivation.to_latex(),
    "plot": lambda r: r.plot().figure.canvas.draw(),
    "handout": lambda r: sb.handout(r).to_text(),
}


def alone(wanted):
    print(f"\n| ms | {' | '.join(INTERFACES)} |\n|---|{'--:|' * len(INTERFACES)}")
    for ask in INTERFACES.values():  # so that no row pays for the imports
        ask(sb.t_test(normal(8)))
    for name, build in analyses():
        cells = []
        for ask in INTERFACES.values() if wanted in name else ():
            start = time.perf_counter()
            ask(build())
            cells.append(milliseconds(time.perf_counter() - start))
        if cells:
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main(wanted=""):
    disagreements = compared(rows(), wanted)
    alone(wanted)
    return disagreements


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
