"""Finding the logarithms or exponentials inside a scalar, and replacing them."""

from collections.abc import Mapping

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Base, as_kernel
from symbayes.exact.scalars import (
    Indeterminate,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    raised,
    to_sympy,
    variable,
)
from symbayes.integration.rule import Integrand
from symbayes.integration.rules.continuous.matching import linear_factors


def logarithm(s: Scalar) -> Scalar:
    """log s for s > 0, written so that the logs of a fraction and of its reciprocal cancel."""
    if isinstance(s, fmpq):
        return apply(sympy.log, s) if s >= 1 else -apply(sympy.log, 1 / s)
    kernel = as_kernel(s)
    if kernel.powers and not s.free_symbols:  # SymPy's test of its sign is slow, and can err
        return variable(sympy.log(to_sympy(s), evaluate=False))
    return apply(sympy.log, s) if kernel.powers or kernel.coefficient != 1 else kernel.exponent


def held(base: Base, x: Symbol, function: type) -> list[Indeterminate]:
    """The generators of a base that apply this SymPy function to something that holds x."""
    found = []
    for g in base.generators if isinstance(base, Poly) else ():
        if isinstance(g, Poly):
            found += held(g, x, function)
        elif x in g.free_symbols and g.func is function:
            found.append(g)
    return found


def replaced(base: Base, images: Mapping[Indeterminate, Scalar | None], x: Symbol) -> Scalar | None:
    """A scalar with images put in for generators; None if one that holds x has no image."""
    if not isinstance(base, Poly):
        return base if isinstance(base, fmpq) else None
    parts = []
    for monomial, c in base.terms.items():
        part: Scalar = c
        for g, k in monomial:
            if isinstance(g, Poly):
                image = replaced(g, images, x)
            else:
                image = images.get(g) if x in g.free_symbols else variable(g)
            if image is None:
                return None
            part = part * raised(image, k)
        parts.append(part)
    return add(parts)


def logarithm_of(
    integrand: Integrand, g: Indeterminate, distances: Mapping[Scalar, tuple[int, Scalar]]
) -> Scalar | None:
    """A generator log(·) as a sum of the logarithms of distances from roots, if it is one.

    `distances` gives, for each root, the side on which x lies and the logarithm of the distance.
    """
    found = linear_factors(integrand, from_sympy(g.args[0]))
    if found is None or not all(f.root in distances for f in found[1]):
        return None
    constant, parts = found[0], []
    for f in found[1]:
        side, log = distances[f.root]
        constant *= as_kernel(f.slope * side) ** f.exponent
        parts.append(log * f.exponent)
    return add((logarithm(constant.exact), *parts))
