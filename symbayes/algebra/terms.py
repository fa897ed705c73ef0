"""Terms: a kernel on a region. A likelihood, a prior and a posterior are each a sum of terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, Operand, Values
from symbayes.algebra.regions import EVERYWHERE, Condition, Integers, Points, Region, size_of
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Symbol, is_function, symbols_of, variable
from symbayes.runtime.records import compared


@compared
class Term:
    """A kernel where the region's conditions hold, and zero elsewhere."""

    kernel: Kernel
    region: Region = EVERYWHERE

    def __mul__(self, other: Term | Operand) -> Term:
        if isinstance(other, Term):
            return Term(self.kernel * other.kernel, self.region & other.region)
        return Term(self.kernel * other, self.region)

    @property
    def symbols(self) -> frozenset[Symbol]:
        """Every symbol in the term, its own variables included."""
        return self.kernel.symbols | self.region.symbols

    def subs(self, values: Values) -> Term | None:
        """The term with values put in and their axes dropped; None where a condition fails.

        A value is not tested against its own axis, and a point's weight is not applied.
        """
        region = self._substituted_region(values, {})
        return None if region is None else Term(self.kernel.subs(values), region)

    def renamed(self, names: Mapping[Symbol, Symbol]) -> Term:
        """The same term in other symbols."""
        if all(old is new for old, new in names.items()):
            return self
        values = {old: variable(new) for old, new in names.items()}
        region = self._substituted_region(values, names)
        assert region is not None
        return Term(self.kernel.subs(values), region)

    def _substituted_region(self, values: Values, names: Mapping[Symbol, Symbol]) -> Region | None:
        conditions = [c.subs(values) for c in self.region.conditions]
        if not all(c.symbols or c.holds() for c in conditions):
            return None
        axes = {
            names.get(x, x): axis.subs(values) if isinstance(axis, Points) else axis
            for x, axis in self.region.axes.items()
            if x in names or x not in values
        }
        return Region(
            axes,
            tuple(c for c in conditions if c.symbols),
            tuple(tuple(names.get(x, x) for x in shares) for shares in self.region.simplices),
            tuple(c for c in (c.subs(values) for c in self.region.given) if c.symbols),
        )


def bound_in(terms: Iterable[Term]) -> frozenset[Symbol]:
    """The variables that any of the terms has an axis for."""
    return NO_SYMBOLS.union(*[term.region.variables for term in terms])


def free_in(terms: Iterable[Term]) -> frozenset[Symbol]:
    """The symbols that would stay in the terms' integral."""
    return NO_SYMBOLS.union(*[term.symbols - term.region.variables for term in terms])


def possible(terms: Iterable[Term]) -> tuple[Term, ...]:
    """The terms without their points of probability zero, which a pole would bring to life."""
    return tuple(Term(term.kernel, term.region.where(_not_zero(term))) for term in terms)


def _not_zero(term: Term) -> Iterator[Condition]:
    counted = {x for x, axis in term.region.axes.items() if axis.discrete}
    for base, e in term.kernel.powers.items():
        if isinstance(base, Poly) and isinstance(e, fmpq) and e > 0:
            finite = all(size_of(term.region.axes[x]) for x in base.free_symbols & counted)
            solvable = not any(map(is_function, base.generators))  # no zero of log x is found
            if base.free_symbols and base.free_symbols <= counted and (solvable or finite):
                yield Condition(base * base, ">")
        elif base == 0 and symbols_of(e) <= counted:
            yield Condition(e, "==")


def times(left: Iterable[Term], right: Iterable[Term]) -> tuple[Term, ...]:
    """The product of two sums of terms."""
    others = tuple(right)
    return tuple(a * b for a in left for b in others)


def product_of_sums(sums: Iterable[tuple[Term, ...]]) -> tuple[Term, ...]:
    """The product of many sums of terms, in nearly linear time."""
    return balanced(times, sums, (Term(ONE),))


def in_order_of_cases(terms: tuple[Term, ...], kept: Symbol) -> tuple[Term, ...]:
    """Terms that each fix another whole-number variable, such as a change point, by its value."""
    for x in terms[0].region.axes if terms[1:] else ():
        axes = (term.region.axes.get(x) for term in terms)
        fixed = (a.lower for a in axes if isinstance(a, Integers) and a.lower == a.upper)
        values = [value for value in fixed if isinstance(value, fmpq)]
        if x != kept and len(values) == len(terms):
            return tuple(terms[i] for i in sorted(range(len(terms)), key=values.__getitem__))
    return terms
