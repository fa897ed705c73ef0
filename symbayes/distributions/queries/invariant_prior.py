"""Jeffreys's rule: √det I, on the range in which a sampling model is defined."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.cuts import fold
from symbayes.algebra.evaluation import sign
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential, power, product
from symbayes.algebra.quadratics import pivots
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.rows import Frame
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, times
from symbayes.derivation.tree import Step
from symbayes.distributions.queries.information import (
    Fisher,
    SamplingModel,
    read_parameters,
    shares_of,
)
from symbayes.distributions.requirements import Requirement, finite_total
from symbayes.errors import DivergenceError, InputError, SymbayesError, UnsolvedError
from symbayes.exact.factoring import cancel, cancelled_product, factor
from symbayes.exact.polynomials import collect, derivative, linear, substitute
from symbayes.exact.scalars import (
    HALF,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.explanation.queries import jeffreys as explained
from symbayes.integration.engine import Worked, integrate, listing
from symbayes.integration.information import Pair
from symbayes.integration.rules.multivariate.simplices import simplex
from symbayes.numerics.asymptotics.ends import limit

_MOST_TERMS = 8  # of an information that is summed over rows, and then factorised


class JeffreysRule:
    """The `terms` of a family's Jeffreys prior, divided by their `total` if that is finite."""

    def __init__(self, family: SamplingModel, symbols: Sequence[Any]) -> None:
        self.variables = read_parameters(family, symbols)
        shares = shares_of(family) if set(shares_of(family)) <= set(self.variables) else ()
        self.frame, one = _rows(family)
        self.fisher = Fisher(one, tuple(x for x in self.variables if x not in shares[-1:]))
        try:
            self.values = {p: _over_rows(s, self.frame) for p, s in self.fisher.values.items()}
            self.determinant = _determinant(self.values, self.fisher.parameters)
        except UnsolvedError:
            raise UnsolvedError(
                "No short formula is known for the Fisher information about "
                f"{listing(set(self.variables))}, so the Jeffreys prior has none. State a prior "
                "yourself."
            ) from None
        if self.determinant == 0:
            raise _singular(self.variables)
        self.region = _natural_range(self.fisher, family.requirements, rows=bool(self.frame))
        self.root = _root(self.determinant, frozenset(self.fisher.parameters), self.region)
        self.shape = times(self.root, [Term(ONE, self.region)])
        if shares:
            self.shape = tuple(_on_simplex(term, shares) for term in self.shape)
        self.total = self._total()
        scale = ONE if self.total is None else self.total.kernel**-1
        self.terms = tuple(term * scale for term in self.shape)
        held = frozenset().union(*(term.kernel.symbols for term in self.terms)) - {*self.variables}
        self.requirements = tuple(r for r in family.requirements if r.symbols <= held)
        self.requirements += finite_total(self.total.conditions) if self.total else ()

    def _total(self) -> Worked | None:
        if any(_diverges(term, x) for term in self.shape for x in self.variables):
            return None
        try:
            return integrate(self.shape)
        except DivergenceError:
            return None
        except UnsolvedError:
            raise UnsolvedError(
                "It could not be decided whether this Jeffreys prior has a finite total. Take the "
                "root of the determinant of .fisher_information().value, and give that to Improper."
            ) from None

    def factors(self) -> list[Term]:
        """One for each variable, if it is a product of improper priors; else none."""
        (whole, *others), own = self.terms, self.variables
        if others or not own[1:] or not all(_diverges(whole, x) for x in own):
            return []
        axes = whole.region.axes
        return [Term(whole.kernel.split(frozenset({x}))[0], Region({x: axes[x]})) for x in own]

    def _stated(self) -> explained.Rule:
        fisher = self.fisher
        entries = {
            p: as_kernel(s) if self.frame else fisher.kernel(p) for p, s in self.values.items()
        }
        known = (*fisher.conditions, *self.region.facts(), *self.region.given)
        return explained.Rule(fisher.parameters, entries, self.determinant, self.root, known)

    def steps(self) -> Iterator[Step]:
        """The whole derivation."""
        yield from self.fisher.steps()
        if self.frame:
            yield explained.over_rows(self._stated(), self.fisher.values, self.frame)
        letters = (*self.fisher.observation.letters, *self.fisher.family.parameters)
        yield from explained.steps(self._stated(), self.variables, self.terms, self.total, letters)

    def summary(self) -> Step:
        """The information, and the prior that follows from it."""
        return explained.summary(self._stated(), self.fisher.stated, rows=self.frame is not None)


def _rows(family: Any) -> tuple[Frame | None, SamplingModel]:
    """The columns among a family's arguments, and the family of one row, in their entries."""
    columns = getattr(family, "columns", None)
    if columns is None or columns.frame.symbols:
        return None, family
    return columns.frame, family.of(family.named)


def _over_rows(s: Scalar, frame: Frame | None) -> Scalar:
    if frame is None:
        return s
    found = add(substitute(s, row) * count for row, count in frame.rows())
    if len(terms_of(found)) > _MOST_TERMS:
        raise UnsolvedError("The sum over the rows has no short form.")
    return cancel(found)


def _determinant(values: Mapping[Pair, Scalar], symbols: Sequence[Symbol]) -> Scalar:
    """The matrix is positive semidefinite, so a pivot of 0 makes it singular."""
    rows = tuple(
        tuple(values[(x, y) if (x, y) in values else (y, x)] for y in symbols) for x in symbols
    )
    return cancelled_product(*pivots(rows))


def _singular(symbols: Sequence[Symbol]) -> InputError:
    if not symbols[1:]:
        return InputError(
            f"An observation says nothing of {symbols[0]}, so it has no Jeffreys prior."
        )
    return InputError(
        f"One observation cannot tell {listing(set(symbols))} apart: their Fisher information has "
        f"determinant 0. If some are known, name the others, as in Jeffreys(family, {symbols[0]})."
    )


def _natural_range(fisher: Fisher, needs: Sequence[Requirement], *, rows: bool) -> Region:
    """Where the family is defined. A known letter that multiplies a parameter is taken as
    positive, and so is a parameter whose sign makes no difference, as σ in a variance σ²."""
    own, conditions, given = frozenset(fisher.parameters), list[Condition](), list[Condition]()
    stated = [c for r in needs if r.throughout or rows for c in _for_every_datum(r, own)]
    for c in map(_unwrapped, stated if rows else (*stated, *fisher.conditions)):
        scale, powers = factor(c.scalar)
        known = [f for f in powers if f.free_symbols.isdisjoint(own) and f.lone_generator]
        if c.relation == "==" or not c.symbols:
            continue
        if c.symbols.isdisjoint(own):
            given.append(c)
            continue
        given += (Condition(f, ">") for f in known)
        odd = (power(f, 1) for f, k in powers.items() if k % 2 and f not in known)
        if symbols_of(s := (product(odd) * scale).exact):
            conditions.append(Condition(s, c.relation))
    kernels = [branch.term.kernel for branch in fisher.direct.branches]
    for x in own:
        even = all(kernel.subs({x: -variable(x)}) == kernel for kernel in kernels)
        conditions += [Condition(variable(x), ">")] * bool(even or x.is_nonnegative)
        conditions += [Condition(-variable(x), ">")] * bool(x.is_nonpositive)
    axes = dict.fromkeys(fisher.parameters, Interval())
    region = Region(axes, given=tuple(given))
    for c in sorted(conditions, key=lambda c: len(c.symbols)):
        if sign_on(c.scalar, region) != 1:
            cells = fold(region := region.where([c]))
            region = cells[0] if len(cells) == 1 else region
    return region


def _for_every_datum(r: Requirement, own: frozenset[Symbol]) -> Iterator[Condition]:
    """A requirement as conditions on the parameters. A line in the datum is tried at its ends."""
    if r.throughout is None or r.scalar == 0 or symbols_of(r.scalar).isdisjoint(r.throughout.axes):
        yield Condition(r.scalar, r.relation)
        return
    scale, powers = factor(r.scalar)
    signs = {f: sign_on(f, r.throughout) for f, k in powers.items() if k % 2}
    s = product(power(side or f, 1) for f, side in signs.items()).exact * scale
    (y, axis), *others = r.throughout.axes.items()
    if y not in symbols_of(s):
        yield Condition(s, r.relation)
    elif not others and axis.lower is not None and (line := linear(s, y)):
        yield Condition(line[0] + line[1] * axis.lower)
        yield Condition(line[1] if axis.upper is None else line[0] + line[1] * axis.upper)
    elif r.symbols & own:
        raise UnsolvedError(
            f"The values of {listing(own)} at which this density is never negative are not known. "
            "Give the root of its .fisher_information to Density or Improper, with a range."
        )


def _unwrapped(c: Condition) -> Condition:
    """A bound on exp(u) or on log(u), as one on u."""
    for g in c.scalar.generators if isinstance(c.scalar, Poly) else ():
        powers = collect(c.scalar, g)
        if isinstance(g, sympy.exp | sympy.log) and powers.keys() <= {0, 1}:
            level, slope = powers.get(0, fmpq()), powers[1]
            if isinstance(level, fmpq) and isinstance(slope, fmpq):
                inverse = sympy.log if isinstance(g, sympy.exp) else sympy.exp
                if inverse is sympy.exp or level * slope < 0:
                    gap = from_sympy(g.args[0]) - apply(inverse, -level / slope)
                    return Condition(gap * slope, c.relation)
    return c


def _root(square: Scalar, own: frozenset[Symbol], region: Region) -> tuple[Term, ...]:
    """A multiple of the root of what is never negative, factor by factor."""
    kernel, unsigned, sizes = ONE, ONE, sympy.S.One
    scale, powers = factor(square)
    for f, k in powers.items():
        side = sign_on(f, region)
        g = f.lone_generator
        if isinstance(g, sympy.exp):
            kernel *= exponential(from_sympy(g.args[0]) * k / 2)
        elif side:
            kernel *= power(f * side, HALF * k)
            scale *= side ** (k % 2)
        elif k % 2:
            unsigned *= power(f, k)
        elif f.free_symbols & own:  # the size of a known letter is only a constant
            sizes *= sympy.Abs(to_sympy(f), evaluate=False) ** (k // 2)
    if unsigned != ONE:
        kernel *= power((unsigned * (1 if scale > 0 else -1)).exact, HALF)
    found = times(terms_of_expression(sizes), [Term(kernel)])
    return tuple(Term(term.kernel.split(own)[0], term.region) for term in found)


def _on_simplex(term: Term, shares: Sequence[Symbol]) -> Term:
    """The term in all the shares, of which it has written the last as 1 less the others."""
    last = 1 - add(map(variable, shares[:-1]))
    changes = (
        (b, power(variable(shares[-1]), e)) for b, e in term.kernel.powers.items() if b == last
    )
    return Term(term.kernel.rewritten(changes), simplex(shares))


def _diverges(term: Term, x: Symbol) -> bool:
    """Whether a factor in x alone is proved to be at least c/|x − end| near an end of its range."""
    kernel, axis = term.kernel.split(frozenset({x}))[0], term.region.axes[x]
    tied = any(x in c.symbols for c in term.region.conditions) or term.region.simplices
    if tied or kernel.symbols - {x}:
        return False
    for end, side in ((axis.lower, -1), (axis.upper, 1)):
        distance = variable(x) if end is None else variable(x) - end
        with suppress(SymbayesError):
            square = _minorant(kernel**2, term.region) * power(distance, 2)
            found = limit(square, x, end, side)
            if found is None or sign(found) > 0:
                return True
    return False


def _minorant(square: Kernel, region: Region) -> Kernel:
    """A lower bound with no trigamma function, from 1/z + 1/(2z²) < ψ′(z) < 1/z + 1/z² at z + 1
    and ψ′(z) = 1/z² + ψ′(z + 1)."""
    if not any(isinstance(b, Poly) and to_sympy(b).has(sympy.polygamma) for b in square.powers):
        return square
    expr = to_sympy(square.exact)
    letters = {g: sympy.Dummy() for g in expr.atoms(sympy.polygamma)}
    s, values = from_sympy(expr.xreplace(letters)), {}
    for g, letter in letters.items():
        z, slope = from_sympy(g.args[1]), derivative(s, letter)
        side = sign_on(slope, region) if symbols_of(slope).isdisjoint(letters.values()) else None
        if g.args[0] != 1 or not side:
            raise UnsolvedError("No bound is known.")
        values[letter] = 1 / z**2 + 1 / (z + 1) + (HALF if side > 0 else 1) / (z + 1) ** 2
    if sign_on(bound := cancel(substitute(s, values)), region) != 1:
        raise UnsolvedError("No bound is known.")
    return as_kernel(bound)
