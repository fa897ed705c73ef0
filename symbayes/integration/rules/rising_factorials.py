"""Gamma functions whose arguments differ by a whole number cancel to a polynomial."""

from collections.abc import Iterator
from itertools import permutations
from typing import Self

from symbayes.algebra.factors import BetaFunction, Choose, Factorial
from symbayes.algebra.kernel import GammaFunction, Kernel, as_kernel, gamma, product
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import Symbol, as_integer, constant_term
from symbayes.integration.rule import MultivariateRule
from symbayes.runtime.records import record

_MOST_RISING_FACTORS = 400  # in all, as the rules that follow multiply them out
_OF_GAMMAS = (GammaFunction, BetaFunction, Choose, Factorial)


@record
class RisingFactorials(MultivariateRule):
    """Γ(a + n)/Γ(a) = a(a + 1)···(a + n − 1), as under a prior on a beta's own parameters."""

    term: Term
    kernel: Kernel

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        kernel, room = term.kernel.flat, _MOST_RISING_FACTORS
        gammas = [b for b in kernel.powers if isinstance(b, GammaFunction) and b.symbols]
        forms = [(b.argument - (c := constant_term(b.argument)), c, b) for b in gammas]
        pairs = ((d - c, a, b) for (y, c, a), (z, d, b) in permutations(forms, 2) if y == z)
        gaps = [(int(gap), a, b) for gap, a, b in pairs if gap > 0 and gap.q == 1]
        for n, low, high in sorted(gaps, key=lambda gap: -gap[0]):  # each goes down to the lowest
            if (e := as_integer(kernel.powers.get(high))) is None:
                continue
            if (room := room - n * abs(e)) < 0:
                return None
            rising = product(as_kernel(low.argument + i) for i in range(n))
            kernel *= (rising * gamma(low.argument) / gamma(high.argument)) ** e
        return cls(term, kernel) if _has_gammas(term.kernel) and not _has_gammas(kernel) else None

    @property
    def remainder(self) -> tuple[Term, ...]:
        return (Term(self.kernel, self.term.region),)

    def steps(self) -> Iterator[Step]:
        reason = "Since Γ(a + 1) = aΓ(a), the gamma functions cancel and leave linear factors."
        yield step(reason, show(self.term.kernel), show(self.kernel))


def _has_gammas(kernel: Kernel) -> bool:
    return any(isinstance(b, _OF_GAMMAS) and b.symbols for b in kernel.powers)
