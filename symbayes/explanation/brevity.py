"""Whether a density's formula is short enough to be written on a board."""

from collections.abc import Iterator, Sequence

from symbayes.algebra.kernel import Kernel, Total
from symbayes.derivation.parts import figures, letters_of, walk
from symbayes.derivation.tree import Integral, Step, Sum, Summation
from symbayes.exact.scalars import Poly, Symbol, digits_of

_MOST_TERMS = 5  # in all the sums of one formula, but for those of two terms, such as 1 − x
_MOST_DIGITS = 24  # in one of those sums


def is_long(kernel: Kernel, x: Symbol) -> bool:
    """Whether it has sums in x of many terms, or with coefficients that would be rounded."""
    sums = [*_sums(kernel, x)]
    return sum(n for n, _ in sums) > _MOST_TERMS or any(d > _MOST_DIGITS for _, d in sums)


def has_long_sum(steps: Sequence[Step]) -> bool:
    """Whether some working prints such a sum."""
    for node in walk(tuple(steps)):
        if isinstance(node, Sum) and letters_of(node):
            plain = not any(isinstance(part, Integral | Summation) for part in walk(node))
            if plain and (len(node.terms) > _MOST_TERMS + 1 or figures(node) > 2 * _MOST_DIGITS):
                return True
    return False


def _sums(kernel: Kernel, x: Symbol) -> Iterator[tuple[int, float]]:
    """The number of terms in each, and of digits."""
    for base in kernel.flat.powers:
        if isinstance(base, Poly) and x in base.free_symbols and len(base.terms) > 2:
            yield len(base.terms), digits_of(base)
        elif isinstance(base, Total) and x in base.symbols:
            for part in base.parts:
                yield from [*_sums(part, x)] or [(1, 0)]
