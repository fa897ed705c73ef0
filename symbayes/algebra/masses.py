"""A factor that is known to be a probability, which bounds a sum that no formula gives."""

from __future__ import annotations

from symbayes.algebra.kernel import Factor, Kernel, Values, as_kernel
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Symbol, symbols_of
from symbayes.runtime.records import record


@record
class Mass(Factor):
    """The kernel of a term, which lies between 0 and 1 on that term's region.

    If the region has an axis, the term is the distribution of that variable given its other
    symbols, and so totals 1.
    """

    term: Term

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.term.symbols

    def subs(self, values: Values) -> Kernel:
        axes = self.term.region.axes
        names = {x: values[x].lone_generator for x in axes if symbols_of(values.get(x))}  # type: ignore[union-attr]
        term = None
        if all(getattr(x, "is_Symbol", False) for x in names.values()):
            term = self.term.subs({x: v for x, v in values.items() if x not in names})
        if term is None:
            return self.term.kernel.subs(values)
        return as_kernel(Mass(term.renamed(names) if names else term))

    def unfold(self) -> Kernel:
        return self.term.kernel


def as_mass(term: Term) -> Term:
    return Term(as_kernel(Mass(term)), term.region)


def has_masses(term: Term) -> bool:
    return any(isinstance(base, Mass) for base in term.kernel.powers)
