"""Gamma functions whose arguments differ by a whole number cancel to a polynomial."""

from collections.abc import Iterator
from typing import Self

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.rising_factorials import count_gammas, without_gammas
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Symbol
from symbayes.integration.rule import MultivariateRule
from symbayes.runtime.records import record

_MOST_RISING_FACTORS = 400  # in all, as the rules that follow multiply them out


@record
class RisingFactorials(MultivariateRule):
    """Γ(a + n)/Γ(a) = a(a + 1)···(a + n − 1), as under a prior on a beta's own parameters."""

    term: Term
    kernel: Kernel

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        if not count_gammas(term.kernel):
            return None
        kernel = without_gammas(term.kernel, _MOST_RISING_FACTORS, _MOST_RISING_FACTORS)
        return None if kernel is None else cls(term, kernel)

    @property
    def remainder(self) -> tuple[Term, ...]:
        return (Term(self.kernel, self.term.region),)

    def steps(self) -> Iterator[Step]:
        reason = "Since Γ(a + 1) = aΓ(a), the gamma functions cancel and leave linear factors."
        yield step(reason, show(self.term.kernel), show(self.kernel))
