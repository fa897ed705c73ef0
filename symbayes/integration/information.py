"""Fisher information: the expected curvature of the logarithm of a density, in its parameters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, pairwise
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.cuts import slices
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import Factor, Kernel, power, product, total
from symbayes.algebra.regions import Condition, Interval, Points, Region, not_zero
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, times
from symbayes.errors import InputError, UnsolvedError
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    symbols_of,
    to_sympy,
)
from symbayes.integration.engine import Worked, integrate, listing
from symbayes.integration.univariate import Univariate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Pair: TypeAlias = tuple[Symbol, Symbol]

_MOST_SHIFT = 6  # of a polygamma function's argument, each unit of which gives a term


def log_terms(kernel: Kernel, symbols: frozenset[Symbol], region: Region) -> list[Scalar]:
    """The terms of log(kernel) that hold any of some symbols, one for each factor."""
    varying, found = kernel.flat.split(symbols)[0], []
    for base, e in varying.powers.items():
        s = base.exact() if isinstance(base, Factor) else base
        found.append(e * apply(sympy.log, -s if sign_on(s, region) == -1 else s))
    return found + [varying.exponent] * (varying.exponent != 0)


def differentiated(terms: Sequence[Scalar], *symbols: Symbol) -> list[Scalar]:
    """Term by term, without those that vanish."""
    for x in symbols:
        terms = [cancel(derivative(s, x)) for s in terms]
        if any(to_sympy(s).has(sympy.Derivative, sympy.DiracDelta) for s in terms):
            raise InputError(
                f"The log-likelihood has a jump or a kink in {x}, and so no Fisher information "
                "there. Write the family in a parameter in which it is smooth."
            )
    return [s for s in terms if s != 0]


def away_from_kinks(values: Iterable[Scalar]) -> Iterator[Condition]:
    """Where slopes such as that of |θ| exist."""
    for s in values:
        steps = sympy.ordered(to_sympy(s).atoms(sympy.sign, sympy.Heaviside))
        yield from (not_zero(from_sympy(g.args[0])) for g in steps)


def oriented(s: Scalar, region: Region) -> Kernel:
    """A scalar in factors, each positive if its sign is known: 1 − θ, and not θ − 1."""
    scale, powers = factor(s)
    sides = {f: sign_on(f, region) or 1 for f in powers}
    return product(power(f * sides[f], k) * sides[f] ** (k % 2) for f, k in powers.items()) * scale


def _merged(s: Scalar) -> Scalar:
    """In lowest terms, and with bᵃ · b^(−a − 1) as 1/b."""
    generators = s.generators if isinstance(s, Poly) else ()
    if any(isinstance(g, sympy.Pow) and g.exp.free_symbols for g in generators):
        s = from_sympy(sympy.powsimp(to_sympy(s), combine="exp"))
    return cancel(s)


def reduced(s: Scalar) -> Scalar:
    """In lowest terms, and with no polygamma function if ψ′(a + 1) = ψ′(a) − 1/a² removes all."""
    expr = to_sympy(s := _merged(s))
    if len(calls := expr.atoms(sympy.polygamma)) < 2:
        return s
    shifts = (abs(g.args[1].as_coeff_Add()[0]) for g in calls)
    if any(shift > _MOST_SHIFT for shift in shifts):
        return s
    plain = cancel(from_sympy(expr.xreplace({g: sympy.expand_func(g) for g in calls})))
    return s if to_sympy(plain).has(sympy.polygamma) else plain


def pairs_of(symbols: Sequence[Symbol]) -> list[Pair]:
    """The places on and above the diagonal of a symmetric matrix."""
    return list(combinations_with_replacement(symbols, 2))


@record
class Branch:
    """One formula of a density, on a region of the datum; or the probability of one `value`."""

    term: Term
    logarithm: tuple[Scalar, ...]
    value: Scalar | None = None

    def score(self, x: Symbol) -> Scalar:
        return cancel(add(differentiated(self.logarithm, x)))

    def weighted(self, quantity: Scalar) -> tuple[Term, ...]:
        return times(terms_of_expression(to_sympy(quantity)), [self.term])


@record
class Summand:
    """A coefficient times the expectation of a quantity, which is `worked` unless it is 1."""

    coefficient: Scalar
    quantity: Scalar = fmpq(1)
    worked: Worked | None = None

    @cached_property
    def mean(self) -> Scalar:
        if self.worked is None:
            return fmpq(1)
        # Under an exponent in letters a base is positive, so log bᵃ = a log b.
        found = expression(self.worked.kernel).replace(
            lambda e: isinstance(e, sympy.log) and e.args[0].is_Pow and e.args[0].exp.free_symbols,
            lambda e: e.args[0].exp * sympy.log(e.args[0].base),
        )
        return _merged(from_sympy(found))


class Information:
    """Of one observation. It is −E[∂²ℓ] where the density is one formula or a table, and else
    E[∂ℓ ∂ℓ], as a kink that moves with a parameter has a curvature that no formula shows."""

    def __init__(
        self, data: Sequence[Symbol], terms: Sequence[Term], parameters: Sequence[Symbol]
    ) -> None:
        self.data, self.parameters = tuple(data), tuple(parameters)
        moving = frozenset(parameters)
        given = tuple(dict.fromkeys(c for term in terms for c in term.region.given))
        self.branches = tuple(
            Branch(term, tuple(log_terms(term.kernel, moving, term.region)), value)
            for term, value in _branches(self.data, terms, moving, given)
        )
        self.given = tuple(dict.fromkeys(c for b in self.branches for c in b.term.region.given))
        self.tabulated = all(branch.value is not None for branch in self.branches)
        self.smooth = self.tabulated or len(self.branches) == 1
        self._averages: dict[Scalar, Worked] = {}

    def definition(self, pair: Pair) -> tuple[Term, ...]:
        """The expected product of two scores, as it is posed."""
        x, y = pair
        return tuple(t for b in self.branches for t in b.weighted(b.score(x) * b.score(y)))

    @cached_property
    def summands(self) -> dict[Pair, list[Summand]]:
        return {pair: list(self._summands(pair)) for pair in pairs_of(self.parameters)}

    def _summands(self, pair: Pair) -> Iterator[Summand]:
        if not self.smooth:
            yield Summand(fmpq(1), worked=integrate(self.definition(pair)))
            return
        for branch in self.branches:
            curvature = differentiated(branch.logarithm, *pair)
            if self.tabulated:
                yield Summand(cancel(-add(curvature) * branch.term.kernel.exact))
                continue
            for coefficient, quantity in _separated(curvature, self.data, branch.term.region):
                if quantity != 1 and quantity not in self._averages:
                    self._averages[quantity] = integrate(branch.weighted(quantity))
                yield Summand(-coefficient, quantity, self._averages.get(quantity))

    @cached_property
    def _values(self) -> dict[Pair, Scalar]:
        rows = self.summands.items()
        return {pair: reduced(add(s.coefficient * s.mean for s in row)) for pair, row in rows}

    def at(self, x: Symbol, y: Symbol) -> Scalar:
        """An entry of the matrix."""
        return self._values[(x, y) if (x, y) in self._values else (y, x)]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What the expectations assume of the letters."""
        worked = (s.worked for row in self.summands.values() for s in row if s.worked)
        return tuple(dict.fromkeys(c for each in worked for c in each.conditions))


def _separated(
    terms: Sequence[Scalar], data: Sequence[Symbol], region: Region
) -> Iterator[tuple[Scalar, Scalar]]:
    """Each term as a coefficient and a function of the data."""
    for s in terms:
        quantity, coefficient = oriented(s, region).split(frozenset(data))
        yield coefficient.exact, quantity.exact


def _branches(
    data: tuple[Symbol, ...],
    terms: Sequence[Term],
    moving: frozenset[Symbol],
    given: tuple[Condition, ...],
) -> Iterator[tuple[Term, Scalar | None]]:
    y = data[0]
    region = terms[0].region
    if not terms[1:] and region.variables == set(data) and not isinstance(region.axes[y], Points):
        _require_fixed(moving, *(c.scalar for c in region.conditions))
        yield terms[0], None
        return
    if data[1:]:
        raise UnsolvedError("The Fisher information of several variables needs one formula.")
    dist = Univariate(y, tuple(terms))
    axes = (part.region.axes[y] for part in dist.parts)
    atoms = dict.fromkeys(v for axis in axes if isinstance(axis, Points) for v in axis.values)
    _require_fixed(moving, *atoms)
    known = Region(given=given)
    for value in atoms:
        if (chance := from_sympy(expression(dist.at(value).kernel))) != 0:
            yield Term(oriented(chance, known), known), value
    rest = [part for part in dist.parts if not isinstance(part.region.axes[y], Points)]
    for term in _joined(y, rest, moving):
        apart = [not_zero(from_sympy(y) - v) for v in atoms if term.region.axes[y].discrete]
        yield Term(term.kernel, term.region.where(apart)), None


def _joined(y: Symbol, parts: Sequence[Term], moving: frozenset[Symbol]) -> list[Term]:
    """Formulas on ranges that do not overlap, with no jump at a join that moves."""
    if not any(part.region.conditions or part.region.axes[y].discrete for part in parts):
        return [
            Term(total(piece.kernels), parts[0].region.along(y, Interval(piece.lower, piece.upper)))
            for piece in (Univariate(y, tuple(parts)).pieces if parts else ())
        ]
    ranges: dict[tuple[Scalar | None, Scalar | None], list[Term]] = {}
    by_cases = False
    for part in parts:
        known = Region(given=part.region.given)
        cases = [
            (axis, rest)
            for axis, rest in slices(part.region, y) or ()
            if all(sign_on(c.scalar, known) != -1 for c in rest.conditions)
        ]
        by_cases |= len(cases) != 1
        cases.sort(key=lambda case: not symbols_of(case[0].lower) | symbols_of(case[0].upper))
        for axis, rest in cases[:1]:
            region = replace(part.region, given=part.region.given + rest.conditions)
            ranges.setdefault((axis.lower, axis.upper), []).append(Term(part.kernel, region))
    order = [ends for ends in ranges if ends[0] is None or all(ends[0] != b for _, b in ranges)][:1]
    while order and order[-1][1] is not None and len(order) < len(ranges):
        if not (following := [ends for ends in ranges if ends[0] == order[-1][1]]):
            break
        order.append(following[0])
    if len(order) < len(ranges):
        raise _in_pieces()
    found = [Term(total(t.kernel for t in ranges[ends]), ranges[ends][0].region) for ends in order]
    _require_fixed(moving, *((order[0][0], order[-1][1]) if order else ()))
    for (left, right), (_, join) in zip(pairwise(found), order, strict=False):
        if join is not None and (held := symbols_of(join) & moving):
            heights = (term.kernel.subs({y: join}).exact for term in (left, right))
            if cancel(next(heights) - next(heights)) != 0:
                raise InputError(
                    f"The density jumps at a place that moves with {listing(held)}, so it has no "
                    "derivative there, and no Fisher information. State a prior yourself."
                )
    if by_cases:
        raise _in_pieces()
    return found


def _in_pieces() -> UnsolvedError:
    return UnsolvedError(
        "The Fisher information needs formulas whose ranges meet end to end, whatever the "
        "parameters are. Write the density as one Piecewise, with numbers for its outer ends."
    )


def _require_fixed(moving: frozenset[Symbol], *bounds: Scalar | None) -> None:
    if held := moving.intersection(x for s in bounds for x in symbols_of(s)):
        raise InputError(
            f"The values that an observation can take depend on {listing(held)}. The derivative "
            "then does not pass under the integral, so the Fisher information, and a Jeffreys "
            "prior, are not defined. State a prior yourself: for a scale s, the usual one is "
            "Improper(1/s, (s, 0, oo))."
        )
