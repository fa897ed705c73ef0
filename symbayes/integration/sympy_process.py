"""The child process of `sympy_integrator`: a pickled integral comes in, and pickled answers go out.

It is run as a script, and imports only SymPy, so that it starts quickly. Python's start-up may
print too, so each message stands between marks.
"""

import faulthandler
import os
import pickle
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy
from sympy.integrals.manualintegrate import Rule, integral_steps
from sympy.simplify.fu import TR8

_METHODS = {
    "PartsRule": "integration by parts",
    "CyclicPartsRule": "integration by parts",
    "URule": "substitution",
    "TrigSubstitutionRule": "trigonometric substitution",
    "CompleteSquareRule": "completing the square",
}
_MOST_SHOWN_TERMS = 6  # each gets a step of its own


def _methods(rule: Any) -> Iterator[str]:
    """The named techniques in a tree of `manualintegrate` rules."""
    if isinstance(rule, list):
        for part in rule[:1] if rule and not isinstance(rule[0], Rule) else rule:
            yield from _methods(part)
    elif type(rule).__name__ == "AlternativeRule":
        yield from _methods(rule.alternatives[0])
    elif isinstance(rule, Rule):
        if type(rule).__name__ in _METHODS:
            yield _METHODS[type(rule).__name__]
        for name in dir(rule):  # a dataclass's fields up to SymPy 1.14, and slots after it
            if not name.startswith("_"):
                yield from _methods(getattr(rule, name, None))


def _term_by_term(f: Any, x: Any) -> tuple[list[tuple[Any, Any]], list[str]]:
    """The terms of the integrand with their antiderivatives, and the techniques used."""
    if f.is_rational_function(x):
        polynomial, fractions = sympy.S.Zero, []
        for term in sympy.Add.make_args(sympy.apart(f, x)):
            if term.is_polynomial(x):
                polynomial += term
            else:
                fractions.append(term)
        terms = [polynomial, *fractions] if polynomial else fractions
        return [(term, _fraction(term, x)) for term in terms], ["partial fractions"]
    while (simpler := sympy.expand(TR8(f))) != f:
        f = simpler
    pieces, methods = [], []
    for term in sympy.Add.make_args(f):
        constant, rest = term.as_independent(x, as_Add=False)
        if (primitive := _tabular(rest, x)) is not None:
            methods.append(_METHODS["PartsRule"])
        else:
            rule = integral_steps(rest, x)
            if rule.contains_dont_know():
                return [], []
            primitive = rule.eval()
            methods += _methods(rule)
        pieces.append((term, constant * primitive))
    return pieces, methods


def _fraction(f: Any, x: Any) -> Any:
    """∫ of one partial fraction. SymPy's own way takes a fifth of a second for each."""
    top, bottom = f.as_numer_denom()
    constant, below = bottom.as_independent(x, as_Add=False)
    base, n = below.as_base_exp()
    match sympy.Poly(base, x).all_coeffs():
        case [a, _]:
            return top / (constant * a) * (sympy.log(base) if n == 1 else base ** (1 - n) / (1 - n))
        case [a, b, c] if n == 1 and (4 * a * c - b * b).is_positive:
            root, share = sympy.sqrt(4 * a * c - b * b), top.diff(x) / (2 * a)
            rest = sympy.expand(top - share * (2 * a * x + b))
            angle = sympy.atan(sympy.expand((2 * a * x + b) / root))
            return share / constant * sympy.log(base) + 2 * rest / (constant * root) * angle
    return sympy.integrate(f, x)


def _tabular(f: Any, x: Any) -> Any:
    """∫ xⁿ e^(cx) sin(ax + b) and the like by repeated parts, on which SymPy's search is slow."""
    power, wave = f.as_independent(sympy.sin, sympy.cos, sympy.exp, as_Add=False)
    growth, sine = wave.as_independent(sympy.sin, sympy.cos, as_Add=False)
    rate = sympy.expand(growth.diff(x) / growth)
    slope = sine.args[0].diff(x) if isinstance(sine, sympy.sin | sympy.cos) else sine.diff(x)
    if wave == 1 or rate.has(x) or slope.has(x) or not power.is_polynomial(x):
        return None
    terms = []
    while power != 0:  # the wave solves w″ − 2c w′ + (c² + a²) w = 0
        wave = sympy.expand((2 * rate * wave - wave.diff(x)) / (rate**2 + slope**2))
        terms.append(power * wave)
        power = -power.diff(x)
    return sympy.Add(*terms)


def _at(primitive: Any, x: Any, end: Any, side: str) -> Any:
    """A guess at an infinite end is safe, because the parent holds it against certified digits."""
    if end.is_infinite and primitive.has(sympy.exp):
        terms = sympy.Add.make_args(sympy.expand_mul(primitive))
        rest = sympy.Add(*(t for t in terms if not any(e.has(x) for e in t.atoms(sympy.exp))))
        return sympy.limit(rest, x, end)
    if end.is_infinite:  # logarithms must cancel, which leaves those of their leading coefficients
        logs = (g for g in primitive.atoms(sympy.log) if g.has(x))
        primitive = primitive.xreplace({g: sympy.log(abs(sympy.LC(g.args[0], x))) for g in logs})
    value = primitive.subs(x, end)
    singular = value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo)
    return sympy.limit(primitive, x, end, side) if singular else value


def _by_antiderivative(f: Any, x: Any, lower: Any, upper: Any) -> Any:
    damped = f.has(sympy.sin, sympy.cos) and lower.is_finite != upper.is_finite
    if (lower.is_infinite or upper.is_infinite) and not (damped or f.is_rational_function(x)):
        return None
    pieces, methods = _term_by_term(f, x)
    if not pieces:
        return None
    primitive = sympy.Add(*(part for _, part in pieces))
    # log(x − 2) stands for log(2 − x) below 2: they differ by an imaginary constant.
    points = (lower + upper) / 2, lower + 1, upper - 1, sympy.S.Zero
    inside = next(p for p in points if p.is_finite)
    primitive = primitive.replace(
        sympy.log, lambda u: sympy.log(-u if u.subs(x, inside).is_negative else u)
    )
    value = _at(primitive, x, upper, "-") - _at(primitive, x, lower, "+")
    shown = tuple(pieces) if len(pieces) <= _MOST_SHOWN_TERMS else ()
    return sympy.expand(value), primitive, tuple(dict.fromkeys(methods)), shown


def _definite(f: Any, x: Any, lower: Any, upper: Any) -> Any:
    real = sympy.Dummy(real=True)
    return sympy.expand(sympy.integrate(f.subs(x, real), (real, lower, upper))), None, (), ()


def _follow(parent: int, deadline: float) -> None:
    """End with the parent, or at a processor time: a busy machine must give the same answers."""
    with suppress(OSError):
        while time.process_time() < deadline:
            if os.name == "posix":
                os.kill(parent, 0)  # only asks whether it lives; a launcher may stand between
            time.sleep(0.05)
    os._exit(1)


def _send(message: Any) -> None:
    """None once the work has begun; then an answer, or as text, a fault of this file."""
    print(f"<<symbayes {pickle.dumps(message).hex()}>>", file=sys.__stdout__, flush=True)


def _is_from_sympy(error: Exception) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__", "").startswith("sympy.") for frame, _ in frames)


def main() -> None:
    f, span, target, seconds, patience = pickle.load(sys.stdin.buffer)
    watched = int(sys.argv[1]), time.process_time() + seconds
    threading.Thread(target=_follow, args=watched, daemon=True).start()
    # This watchdog runs in C, so it ends even a call that never returns to Python. It can crash
    # as it reads a running thread's frames, so it waits until a living parent has given up.
    faulthandler.dump_traceback_later(patience + 1, exit=True)
    _send(None)
    for method in (_by_antiderivative, _definite):
        try:
            answer = method(f, *span)
            if answer is None or answer[0].has(sympy.Integral):
                continue
            answer = sympy.expand(sympy.expand_log(answer[0], factor=True)), *answer[1:]
            _send(answer)
            if (
                not answer[0].has(sympy.I)
                and abs(answer[0].evalf(30) / sympy.Float(target, 30) - 1) < 1e-20
            ):
                break
        except Exception as error:  # within SymPy, any failure means only that there is no answer
            if not _is_from_sympy(error):
                _send(repr(error))
    os._exit(0)


if __name__ == "__main__":
    main()
