"""Terms made ready for the rules: cut into cells, factorised, and split into independent groups.

A cell is a term in which no Piecewise, Abs, Min or Max of a variable is left, and whose conditions
on single variables have become the ends of their axes.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.cuts import fold, is_whole, taken_as_whole
from symbayes.algebra.expressions import BRANCHING, pieces
from symbayes.algebra.factors import Choose, Function, Indicator, SolvedIntegral, indicator
from symbayes.algebra.kernel import (
    Factor,
    GammaFunction,
    Kernel,
    Total,
    Values,
    as_kernel,
    base_symbols,
    power,
    product,
)
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Condition, Integers, Points, Region, are_many, size_of
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.algebra.thresholds import Switch, bisected, switches
from symbayes.exact.factoring import factor, poles_apart
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    is_shallow,
    monomial_symbols,
    symbols_in,
    symbols_of,
    terms_of,
    variable,
)
from symbayes.runtime.graphs import components
from symbayes.runtime.lazy import kept_on_argument

_LONGEST_FACTORED = 200  # terms of a base; a longer one is slow to factorise, and seldom splits
_LONGEST_SIGNED = 40  # terms of a factor whose sign is sought only to print it as positive
_LONGEST_FALLING = 200  # factors of a C(n, k) that is written out as a falling factorial


def cells(term: Term) -> Iterator[Term]:
    """Disjoint terms in which each polynomial base is irreducible and, if possible, positive."""
    kernel, region = term.kernel, term.region
    if any(isinstance(b, SolvedIntegral) and b.symbols & region.variables for b in kernel.powers):
        varying, constant = kernel.split(region.variables)
        kernel = varying.flat * constant
    gates = [b for b in kernel.powers if isinstance(b, Indicator) and b.symbols & region.variables]
    if gates:
        powers = {base: e for base, e in kernel.powers.items() if base not in gates}
        kernel = Kernel(kernel.coefficient, powers, kernel.exponent)
        region = region.where(c for gate in gates for c in gate.conditions)
    term = Term(kernel, region)
    if (settled := _by_row(term) or _by_branch(term)) is not None:
        yield from (cell for branch in settled for cell in cells(branch))
        return
    if (exponent := poles_apart(kernel.exponent)) is not kernel.exponent:
        kernel = Kernel(kernel.coefficient, kernel.powers, exponent)
    if kernel.coefficient:
        for cell in fold(region):
            if cell.conditions and (assumed := taken_as_whole(cell)):
                cell &= Region(given=assumed)
            if (parts := _by_binomial(Term(kernel, cell))) is None:
                yield Term(factorised(kernel, cell), cell)
            else:
                yield from (smaller for part in parts for smaller in cells(part))


def as_product(s: Scalar) -> Kernel:
    """A scalar as a product of whole powers of its irreducible factors."""
    scale, powers = factor(s)
    return product(power(f, k) for f, k in powers.items()) * scale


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
    if all(isinstance(g, BRANCHING) for g in base.generators):  # it waits to be tabulated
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
            links += map(monomial_symbols, e.terms)
    links += map(monomial_symbols, terms_of(term.kernel.exponent))
    return components(region.axes, links)


def branching(held: Iterable[object], variables: frozenset[Symbol]) -> Iterator[Expr]:
    """The generators, in some scalars, kernels or factors, that branch on any of the variables."""
    for s in held:
        if type(s) is fmpq or (type(s) is Poly and s.slopes):  # nearly all, on every integral
            continue
        if isinstance(s, Poly):
            for g in s.generators:
                if isinstance(g, Poly):
                    yield from branching([g], variables)
                elif g.args and not variables.isdisjoint(_branched_symbols(g)):
                    yield g
        elif isinstance(s, Kernel):
            yield from branching((*s.powers, *s.powers.values(), s.exponent), variables)
        elif not isinstance(s, Factor) or variables.isdisjoint(s.symbols):
            continue
        elif isinstance(s, Function | Total):
            yield from branching(s.parts if isinstance(s, Total) else s.arguments, variables)
        elif isinstance(s, GammaFunction):
            yield from branching([s.argument], variables)


@kept_on_argument
def _branched_symbols(g: Expr) -> frozenset[Symbol]:
    if isinstance(g, BRANCHING):
        return symbols_in(g)
    return NO_SYMBOLS if is_shallow(g) else NO_SYMBOLS.union(*map(symbols_in, g.atoms(*BRANCHING)))


def _deciding_symbols(g: Expr) -> frozenset[Symbol]:
    """Those that choose among a generator's branches, whatever the branches themselves hold."""
    if isinstance(g, sympy.Piecewise):
        parts = ((_deciding_symbols(value), where.free_symbols) for value, where in g.args)
        return NO_SYMBOLS.union(*chain.from_iterable(parts))
    if isinstance(g, BRANCHING):
        return symbols_in(g)
    return NO_SYMBOLS.union(*map(_deciding_symbols, g.args))


def branches(generators: Iterable[Expr], region: Region) -> list[tuple[Values, Region]]:
    """Disjoint cells of a region, each with what to substitute for the generators there.

    A branch that the region does not reach is left out, and so is never evaluated.
    """
    found: list[tuple[Values, Region]] = [({}, region)]
    for g in dict.fromkeys(generators):
        same = {x: variable(x) for x in g.free_symbols}  # a substitution looks for its symbols
        options = [({**same, g: from_sympy(value)}, case) for value, case in pieces(g)]
        found = [
            ({**values, **more}, smaller)
            for values, cell in found
            for more, case in options
            for smaller in fold(cell.where(case))
        ]
        limits.require(len(found), limits.PIECES, "pieces", "Write it with fewer branches.")
    return found


def _by_branch(term: Term) -> list[Term] | None:
    """The term on each cell where its branches are settled; None if there are none to settle."""
    region = term.region
    held: list[Kernel | Scalar] = [term.kernel, *[c.scalar for c in region.conditions]]
    for axis in region.axes.values():
        if isinstance(axis, Points) and axis.symbols:
            held += axis.values + axis.weights
    if not (generators := list(branching(held, region.variables))):
        return None
    if many := switches(generators, region):
        return list(_by_thresholds(term, many))
    # Tables of many finite variables wait for elimination, which keeps independent ones apart.
    sizes = {x: size for x, axis in region.axes.items() if (size := size_of(axis))}
    deciding = {g: _deciding_symbols(g) & region.variables for g in generators}
    tables = {g for g, held in deciding.items() if all(x in sizes for x in held)}
    if are_many(sizes[x] for x in NO_SYMBOLS.union(*map(deciding.__getitem__, tables))):
        generators = [g for g in deciding if g not in tables]
    if not generators:
        return None
    found = branches(generators, _unbranched(region))
    return [settled for values, cell in found for settled in _settled(term, values, cell)]


def _by_thresholds(term: Term, undecided: list[Switch]) -> Iterator[Term]:
    for values, cell, left in bisected(undecided, _unbranched(term.region)):
        for part in _settled(term, values, cell):
            yield from _by_thresholds(part, left) if left else [part]


def _is_branched(condition: Condition, region: Region) -> bool:
    return next(branching([condition.scalar], region.variables), None) is not None


def _unbranched(region: Region) -> Region:
    plain = (c for c in region.conditions if not _is_branched(c, region))
    return replace(region, conditions=tuple(plain)) if region.conditions else region


def _settled(term: Term, values: Values, cell: Region) -> Iterator[Term]:
    """The term on a cell of its `_unbranched` region, with values for generators."""
    region = term.region
    branched = (c.subs(values) for c in region.conditions if _is_branched(c, region))
    given = (c.subs(values) if _is_branched(c, region) else c for c in cell.given)
    settled = Region(
        {x: a.subs(values) if isinstance(a, Points) else a for x, a in cell.axes.items()},
        tuple(dict.fromkeys((*cell.conditions, *branched))),
        cell.simplices,
        tuple(dict.fromkeys(c for c in given if c.symbols)),
    )
    return (Term(term.kernel.subs(values), smaller) for smaller in fold(settled))


def _by_row(term: Term) -> list[Term] | None:
    """The term at each value of a variable that chooses between formulas in a continuous one."""
    axes = term.region.axes
    tables = (b for b in term.kernel.powers if isinstance(b, Lookup) and b.inner_symbols)
    mixed = [b for b in tables if any(x in axes and not size_of(axes[x]) for x in b.inner_symbols)]
    keys = {
        x: own for b in mixed for x, own in zip(b.variables, b.levels, strict=True) if x in axes
    }
    if not keys or are_many(map(len, keys.values())):
        return None
    x, own = next(iter(keys.items()))
    found = []
    for value in own:
        rows = ((b, b.subs({x: value}) ** term.kernel.powers[b]) for b in mixed if x in b.variables)
        region = term.region.where([Condition(variable(x) - value, "==")])
        found.append(Term(term.kernel.rewritten(rows), region))
    return found


def _by_binomial(term: Term) -> list[Term] | None:
    """Terms with the same sum, in which each binomial coefficient in one variable is the ratio of
    Γs that the rules take it for; None if all are so already."""
    for base, e in term.kernel.powers.items():
        if isinstance(base, Choose) and len(base.symbols & term.region.variables) == 1:
            cases = _binomial_cases(base, term.region) if len(base.symbols) == 1 else None
            if cases is not None:
                rest = term.kernel / power(base, e)
                return [Term(rest * value**e, term.region.where(where)) for value, where in cases]
    return None


def _binomial_cases(choose: Choose, region: Region) -> list[tuple[Kernel, list[Condition]]] | None:
    n, k, (x,) = choose.n, choose.k, choose.symbols
    count, whole = as_integer(k), is_whole(k, region)
    if symbols_of(n) and sign_on(n, region) != 1 and _reaches(-1 - n, region):  # a pole of n!
        if count is not None and count <= _LONGEST_FALLING:
            return [(product(as_kernel((n - i) / (i + 1)) for i in range(count)), [])]
        if whole:
            negative = [Condition(-1 - n), Condition(k)]
            return [(as_kernel(choose), [Condition(1 + n, ">")]), (choose.reflected(), negative)]
    axis = region.axes[x]
    endless = isinstance(axis, Integers) and axis.upper is None and whole and is_whole(n, region)
    if endless and sign_on(n, region) == 1 and _reaches(k - n - 1, region):  # terms that are 0
        return [(as_kernel(choose), [Condition(n - k)])]
    return None


def _reaches(s: Scalar, region: Region) -> bool:
    """Whether s ≥ 0 on a part of one variable's axis, which can be cut from the rest."""
    parts = fold(region.where([Condition(s)]))
    return bool(parts) and all(part.conditions == region.conditions for part in parts)
