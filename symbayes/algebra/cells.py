"""Terms made ready for the rules: cut into cells, factorised, and split into independent groups."""

from collections.abc import Iterator

import sympy
from flint import fmpq

from symbayes.algebra.binomials import confined
from symbayes.algebra.branches import by_branch
from symbayes.algebra.cuts import fold, taken_as_whole
from symbayes.algebra.factors import Indicator, Integral, indicator
from symbayes.algebra.kernel import Kernel, base_symbols, power, product
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.exact.factoring import factor, poles_apart
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Scalar, Symbol, as_integer, terms_of

_LONGEST_FACTORED = 200  # terms of a polynomial
_LONGEST_SIGNED = 40


def cells(term: Term) -> Iterator[Term]:
    """Disjoint terms in which each polynomial base is irreducible and, if possible, positive."""
    kernel, region = term.kernel, term.region
    if any(isinstance(b, Integral) and b.symbols & region.variables for b in kernel.powers):
        varying, constant = kernel.split(region.variables)
        kernel = varying.flat * constant
    gates = [b for b in kernel.powers if isinstance(b, Indicator) and b.symbols & region.variables]
    if gates:
        powers = {base: e for base, e in kernel.powers.items() if base not in gates}
        kernel = Kernel(kernel.coefficient, powers, kernel.exponent)
        region = region.where(c for gate in gates for c in gate.conditions)
    if (settled := by_branch(Term(kernel, region))) is not None:
        yield from (cell for branch in settled for cell in cells(branch))
        return
    if (exponent := poles_apart(kernel.exponent)) is not kernel.exponent:
        kernel = Kernel(kernel.coefficient, kernel.powers, exponent)
    if kernel.coefficient:
        for cell in map(_with_whole_ends, fold(region)):
            if (parts := confined(Term(kernel, cell))) is None:
                yield Term(factorised(kernel, cell), cell)
            else:
                yield from (smaller for part in parts for smaller in cells(part))


def _with_whole_ends(region: Region) -> Region:
    assumed = taken_as_whole(region)
    return region & Region(given=assumed) if assumed else region


def factorised(kernel: Kernel, region: Region) -> Kernel:
    """The kernel with its bases in the region's variables factorised, wherever that is safe."""
    variables = {x for x, axis in region.axes.items() if not isinstance(axis, Points)}
    return kernel.rewritten(
        (base, parts)
        for base, e in kernel.powers.items()
        if isinstance(base, Poly) and not variables.isdisjoint(base.free_symbols)
        if (parts := _factorised_power(base, e, region)) is not None
    )


def _factorised_power(base: Poly, e: Scalar, region: Region) -> Kernel | None:
    if len(base.terms) > _LONGEST_FACTORED or isinstance(base.lone_generator, sympy.Symbol):
        return None
    if base.slopes and sign_on(base, region) == 1:
        return None
    scale, powers = factor(base)
    parts = []
    unknown = [] if as_integer(e) is not None else [f for f in powers if not sign_on(f, region)]
    for f, k in powers.items():
        if any(
            f.slopes == dict.fromkeys(s, fmpq(1)) and len(f.terms) == len(s)
            for s in region.simplices
        ):
            continue  # shares total 1
        # Under a whole power a sign is only for show, and not worth finding a long factor's roots.
        long = len(f.terms) > _LONGEST_SIGNED and as_integer(e) is not None
        side = None if long else sign_on(f, region)
        if side is None and as_integer(e) is None:
            if len(unknown) > 1 or k % 2 == 0 or f.free_symbols & region.variables:
                return None
            side = 1  # (tλ)ᵏ = tᵏλᵏ for any t, as λ is not negative
        if side == -1 and len(f.terms) == 1 and as_integer(e) is not None:
            side = 1  # x³ stays x³ where x is negative
        scale *= -1 if side == -1 and k % 2 else 1
        parts.append(power(-f if side == -1 else f, k * e))
    if scale < 0 and as_integer(e) is None:
        return None
    return product((power(scale, e), *parts))


def independent_groups(term: Term) -> tuple[Kernel, list[Term]]:
    """The term's constant, and terms in separate variables whose integrals multiply."""
    region = term.region
    variables = region.variables
    free = tuple(c for c in region.conditions if variables.isdisjoint(c.symbols))
    linked = _linked(term) if len(variables) > 1 else [variables] * len(variables)
    varying, rest = term.kernel.split(variables)
    groups = []
    for kernel, part in _separated(varying, region, linked):
        if free:
            conditions = tuple(c for c in part.conditions if c not in free)
            part = Region(part.axes, conditions, part.simplices, part.given + free)
        groups.append(Term(kernel, part))
    return rest * indicator(free) if free else rest, groups


def _separated(
    kernel: Kernel, region: Region, linked: list[frozenset[Symbol]]
) -> list[tuple[Kernel, Region]]:
    """The factors and the region of each group. Halving keeps the time nearly linear."""
    if len(linked) < 2:
        return [(kernel, region)] * len(linked)
    half = len(linked) // 2
    first = NO_SYMBOLS.union(*linked[:half])
    left, right = kernel.split(first)
    return [
        *_separated(left, region.without(region.variables - first), linked[:half]),
        *_separated(right, region.without(first), linked[half:]),
    ]


def _linked(term: Term) -> list[frozenset[Symbol]]:
    """The variables, grouped so that no factor or condition joins two groups."""
    region = term.region
    links = [frozenset(shares) for shares in region.simplices]
    if links == [region.variables]:
        return links
    links += (c.symbols for c in region.conditions)
    links += (a.symbols | {x} for x, a in region.axes.items() if isinstance(a, Points))
    for base, e in term.kernel.powers.items():
        if isinstance(e, fmpq):
            links.append(base_symbols(base))
        elif not region.variables.isdisjoint(base_symbols(base)) or base == 0:
            links.append(base_symbols(base) | e.free_symbols)
        else:
            links += _monomial_symbols(e)
    links += _monomial_symbols(term.kernel.exponent)
    groups = {x: frozenset({x}) for x in region.axes}
    for link in (link for link in links if len(link) > 1):
        joined = frozenset[Symbol]().union(*(groups[x] for x in link if x in groups))
        groups.update(dict.fromkeys(joined, joined))
    return list(dict.fromkeys(groups.values()))


def _monomial_symbols(s: Scalar) -> list[frozenset[Symbol]]:
    held = {g: g.free_symbols for g in s.generators} if isinstance(s, Poly) else {}
    return [NO_SYMBOLS.union(*[held[g] for g, _ in monomial]) for monomial in terms_of(s)]
