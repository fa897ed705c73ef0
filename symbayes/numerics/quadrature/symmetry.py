"""Reflections that show an integral to be exactly zero, or equal to another."""

from collections import Counter
from collections.abc import Hashable, Mapping

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Base, Factor, Kernel, base_symbols
from symbayes.algebra.regions import Interval
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    as_integer,
    from_sympy,
    terms_of,
    variable,
)


def odd_centre(kernel: Kernel, x: Symbol, axis: Interval) -> Scalar | None:
    """The point c with f(2c − x) = −f(x), if the factors show one that mirrors the range."""
    odd = [b for b, e in kernel.powers.items() if isinstance(b, Poly) and (as_integer(e) or 0) % 2]
    if axis.lower is not None and axis.upper is not None:
        centres = [(axis.lower + axis.upper) / 2]
    elif axis.lower is None and axis.upper is None:
        lines = filter(None, (linear(base, x) for base in odd))
        centres = [-a / b for a, b in lines if isinstance(b, fmpq) and b][:2] or [fmpq()]
    else:
        return None
    for c in centres:
        mirror = {x: 2 * c - variable(x)}
        if any(x in base_symbols(b) and substitute(b, mirror) == -b for b in odd):
            sign, form = _normal_form(kernel)
            if _normal_form(kernel.subs(mirror)) == (-sign, form):
                return c
    return None


def are_mirror_images(a: Kernel, b: Kernel, axes: Mapping[Symbol, Interval]) -> bool:
    """Whether reflecting each bounded axis in its middle, and each line in 0, turns a into b."""
    mirror = {
        x: (axis.lower or fmpq()) + (axis.upper or fmpq()) - variable(x)
        for x, axis in axes.items()
        if (axis.lower is None) == (axis.upper is None)
    }
    return _normal_form(a.flat.subs(mirror)) == _normal_form(b.flat)


def _normal_form(kernel: Kernel) -> tuple[fmpq, Hashable]:
    """A coefficient and a form, in which 1 − x is −(x − 1) and 1 + e^(−x) is e^(−x) (1 + e^x)."""
    coefficient, exponent = kernel.coefficient, kernel.exponent
    powers: Counter[Hashable] = Counter()
    for base, e in kernel.powers.items():
        form, shift, negated = _base_form(base, as_integer(e) is not None)
        coefficient *= -1 if negated and (as_integer(e) or 0) % 2 else 1
        exponent += shift * e
        powers[form, e] += 1
    return coefficient, (frozenset(powers.items()), exponent)


def _base_form(base: Base, may_negate: bool) -> tuple[Hashable, Scalar, bool]:
    if isinstance(base, Factor):
        return base, fmpq(), False
    terms = []
    for monomial, c in terms_of(base).items():
        exps = frozenset((g, k) for g, k in monomial if isinstance(g, sympy.exp) or g is sympy.E)
        rate = add(from_sympy(g.as_base_exp()[1]) * k for g, k in exps)
        terms.append((monomial - exps, rate, c))
    shift = add(rate for _, rate, _ in terms) / len(terms)
    plain, negated = (
        frozenset(Counter((rest, rate - shift, c * side) for rest, rate, c in terms).items())
        for side in (1, -1)
    )
    # Either sign would serve, so long as a base and its negative choose alike.
    flip = may_negate and hash(negated) < hash(plain)
    return negated if flip else plain, shift, flip
