"""The logarithm of a sum of positive monomials, S(t) = Σ c·e^(−r·t), on a complex box.

Divided by S at the centre, the terms are weights w that total 1, and the rates have a mean m. With
δ = r − m, at an offset d = x + iy from the centre,

    log S = log S(centre) − m·d + log R,   R = Σ w·e^(−δ·d).

Since Σ wδ = 0, R is 1 to first order, and hardly moves where one term leads. Let |δ·x| ≤ a and
|δ·y| ≤ b on the box, and v = min(b²/2, 2), which is at least 1 − cos(δ·y). By Jensen's inequality,
Re R ≥ 1 − Σ w·eᵃ·v; and |R| ≤ Σ w·eᵃ. Each e^(−δ·d) − 1 has a real part of at most eᵃ − 1 + eᵃv and
an imaginary part of at most eᵃ min(b, 1), which bounds R's derivative −Σ wδ (e^(−δ·d) − 1).

With terms of both signs, all this holds with |w| for w. A negative term may take a further
|w| (eᵃ − 1) from Re R, and |R| is bounded through the same parts of each e^(−δ·d) − 1.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from flint import acb, arb

from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.numerics.quadrature.nodes import Terms

_0, _1, _2 = arb(), arb(1), arb(2)


class LogSum(NamedTuple):
    """log S lies in `value` − rates·d, and its derivative along an axis within `slopes` − rate."""

    rates: tuple[arb, arb]
    value: acb
    slopes: tuple[acb, acb]


def is_posynomial(terms: Terms, *, signed: bool = False) -> bool:
    return len(terms) > 1 and all(p.is_monomial and (signed or p.coefficient > 0) for p in terms)


def log_sum(terms: Terms, centre: Sequence[arb], offsets: Iterable[acb]) -> LogSum | None:
    """None if the sum may vanish on the box."""
    t1, t2 = centre
    (x1, y1), (x2, y2) = ((d.real.rad(), d.imag.rad()) for d in offsets)
    parts = [(-t1 * r1 - t2 * r2).exp() * c for c, (r1, r2), _, _ in terms]
    total = m1 = m2 = _0
    for part, (_, (r1, r2), _, _) in zip(parts, terms, strict=True):
        total, m1, m2 = total + part, m1 + part * r1, m2 + part * r2
    if not total > 0:
        return None
    m1, m2 = m1 / total, m2 / total
    is_real = y1.is_zero() and y2.is_zero()
    signed = False
    most = loss = turn = drift = real1 = real2 = imag1 = imag2 = _0
    for part, (_, (r1, r2), _, _) in zip(parts, terms, strict=True):
        w, d1, d2 = abs(part / total), abs(m1 - r1), abs(m2 - r2)
        top = w * (d1 * x1 + d2 * x2).exp()
        most, real = most + top, top - w
        if not part > 0:
            loss, signed = loss + real, True
        if not is_real:
            b = d1 * y1 + d2 * y2
            bent, imag = top * (b * b / 2).min(_2), top * b.min(_1)
            loss, turn, real = loss + bent, turn + imag, real + bent
            imag1, imag2 = imag1 + imag * d1, imag2 + imag * d2
        real1, real2, drift = real1 + real * d1, real2 + real * d2, drift + real
    most = 1 + drift + turn if signed else most
    if not (least := 1 - loss) > 0:
        return None
    # 1/R is at most 1/least, and turns a number by an angle whose tangent is at most turn/least.
    sine, unit = (turn / least).min(_1), PLUS_MINUS_ONE / least
    first, second = (
        acb(unit * (real + imag * sine), unit * (imag + real * sine))
        for real, imag in ((real1, imag1), (real2, imag2))
    )
    value = acb(total.log() + least.log().union(most.log()), unit * turn)
    return LogSum((m1, m2), value, (first, second))
