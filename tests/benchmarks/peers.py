"""Times symbayes beside its peers on the same inputs, checks that the answers agree, and prints
the ratios: python tests/benchmarks/peers.py [part of a row's name]
"""

import math
import random
import sys
import time
from functools import partial

import programs
import sympy
from flint import fmpq, fmpz
from sympy import Rational

import symbayes as sb

theta = sympy.Symbol("theta")
choose = random.Random(2)
# R's quadrature is no closer than this, and pgmpy takes rows of 0.3333333 as they are.
TOLERANCES = {"R": 1e-4, "R, 10⁶ draws": 2e-2, "pgmpy": 1e-6}


def flips(k, n):
    return sb.Bernoulli(theta).likelihood([1, 0], counts=[k, n - k])


def truncated_beta(k, n):
    return sb.Model(flips(k, n), sb.Uniform("1/2", 1)).marginal_likelihood().value


def typed(k, n):
    return theta**k * (1 - theta) ** (n - k)


def truncated_beta_bare(likelihood):
    return sb.Model(likelihood, sb.Uniform("1/2", 1)).marginal_likelihood().value


def truncated_beta_typed(k, n):
    return truncated_beta_bare(typed(k, n))


def truncated_beta_sympy(k, n):
    return sympy.integrate(2 * typed(k, n), (theta, Rational(1, 2), 1))


def truncated_beta_flint(k, n):
    """2 Σ C(n + 1, j) / (2^(n+1) (n + 1) C(n, k)) over j ≤ k, by binary splitting."""

    def split(a, b):
        if b - a <= 32:
            p, q, t = 1, 1, 0
            for j in range(a, b):
                p, q = p * (n + 1 - j), q * (j + 1)
                t = t * (j + 1) + p
            return fmpz(p), fmpz(q), fmpz(t)
        (p1, q1, t1), (p2, q2, t2) = split(a, (a + b) // 2), split((a + b) // 2, b)
        return p1 * p2, q1 * q2, t1 * q2 + p1 * t2

    _, q, t = split(0, min(k, n - k))
    tail = t // q + 1 if k <= n - k else fmpz(2) ** (n + 1) - t // q - 1
    return fmpq(tail, fmpz(2) ** n * (n + 1) * fmpz.bin_uiui(n, k))


def jeffreys(k, n):
    return sb.Model(flips(k, n), sb.Beta(0.5, 0.5).truncate(0.5, 1)).marginal_likelihood().value


def gamma_tail(shape, rate):
    return sb.Gamma(shape, rate=rate).probability(theta > 1).value


def linkage(a, b, c):
    model = sb.Model((2 + theta) ** a * (1 - theta) ** b * theta**c, sb.Uniform(0, 1))
    return model.marginal_likelihood().value


def contingency(a, b, c, d):
    return sb.contingency_test([[a, b], [c, d]], fixed="total").value


def spelled(program, template, inputs):
    return lambda: program([template.format(*x, all=str(x)) for x in inputs])


def rows():
    """Each row is a name, our function, its inputs, and what runs each peer."""
    for n, count in [(6, 14), (100, 10), (1000, 4), (3000, 4), (10**4, 3), (10**5, 2), (10**6, 1)]:
        inputs = [(choose.randint(n * 4 // 10, n * 6 // 10 + 2), n) for _ in range(count)]
        peers = {"FLINT by hand": partial(programs.python, truncated_beta_flint, inputs)}
        if n <= 10**4:
            peers["PARI/GP"] = spelled(programs.pari, "area(2*x^{0}*(1-x)^({1}-{0}))", inputs)
        if n <= 1000:
            call = "integrate(2*x^{0}*(1-x)^({1}-{0}), x, 1/2, 1)"
            peers["Maxima"] = spelled(programs.maxima, call, inputs)
            peers["SymPy"] = partial(programs.python, truncated_beta_sympy, inputs)
        yield f"truncated beta, n = {n:,}", truncated_beta, inputs, peers
        if n <= 100:
            peers, ready = {"Maxima": peers["Maxima"]}, [(typed(*x),) for x in inputs]
            yield f"from a SymPy expression, n = {n}", truncated_beta_bare, ready, peers
            yield f"building that expression too, n = {n}", truncated_beta_typed, inputs, peers

    inputs = [(5, 6), (4, 6), (6, 8), (5, 9)]
    call = "integrate(2/%pi*x^({0}-1/2)*(1-x)^({1}-{0}-1/2), x, 1/2, 1)"
    yield (
        "truncated Jeffreys prior",
        jeffreys,
        inputs,
        {"Maxima": spelled(programs.maxima, call, inputs)},
    )

    inputs = [(200, 190), (201, 205)]
    call = "integrate({1}^{0}*x^({0}-1)*exp(-{1}*x)/gamma({0}), x, 1, inf)"
    yield (
        "gamma tail, shape 200",
        gamma_tail,
        inputs,
        {"Maxima": spelled(programs.maxima, call, inputs)},
    )

    inputs = [(125, 38, 34), (120, 41, 30), (131, 35, 36)]
    call = "integrate((2+x)^{0}*(1-x)^{1}*x^{2}, x, 0, 1)"
    yield "genetic linkage", linkage, inputs, {"Maxima": spelled(programs.maxima, call, inputs)}

    inputs = [tuple(choose.randint(5, 60) for _ in range(4)) for _ in range(30)]
    call = 'contingencyTableBF(matrix(c{all}, 2, byrow = TRUE), "jointMulti")@bayesFactor$bf'
    yield "2×2 contingency table", contingency, inputs, {"R": spelled(programs.r, call, inputs)}


def milliseconds(seconds):
    return f"{seconds * 1000:,.0f}" if seconds >= 0.1 else f"{seconds * 1000:.3g}"


def large_printouts():
    for name, ask in [
        ("digits", lambda result: result.evalf(15)),
        ("printout", lambda result: str(result.derivation)),
        ("LaTeX", lambda result: result.derivation.to_latex()),
    ]:
        start = time.perf_counter()
        data = flips(choose.randint(49_990_000, 50_010_000), 10**8)
        ask(sb.bayes_factor(sb.Model(data, sb.PointMass(0.5)), sb.Model(data, sb.Uniform(0.5, 1))))
        print(f"| {name} at n = 10^8 | {milliseconds(time.perf_counter() - start)} | | | |")


def compared(rows, wanted=""):
    """Print the table of some rows, and count the peers that disagree."""
    print("| work | symbayes, ms | peer | peer, ms | peer ÷ symbayes |\n|---|--:|---|--:|--:|")
    disagreements = 0
    for name, function, inputs, peers in rows:
        if wanted not in name:
            continue
        seconds, answers = programs.python(function, inputs)
        start = f"| {name} | {milliseconds(seconds)} |"
        for peer, run in peers.items():
            try:
                their_seconds, theirs = run()
            except programs.MissingError:
                print(f"{start} {peer} | missing | |")
                continue
            tolerance = TOLERANCES.get(peer, 1e-9)
            pairs = zip(answers, theirs, strict=True)
            agree = all(math.isclose(a, b, rel_tol=1e-14, abs_tol=tolerance) for a, b in pairs)
            disagreements += not agree
            ratio = f"{their_seconds / seconds:.3g}" if agree else "ANSWERS DIFFER"
            print(f"{start} {peer} | {milliseconds(their_seconds)} | {ratio} |", flush=True)
            start = "| | |"
    return disagreements


def main(wanted=""):
    disagreements = compared(rows(), wanted)
    if not wanted:
        large_printouts()
    return disagreements


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
