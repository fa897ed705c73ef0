"""Whether a density's formula is short enough to be written on a board."""

from collections.abc import Iterator, Sequence

from symbayes.algebra.kernel import Kernel, Total, as_kernel
from symbayes.algebra.terms import Term
from symbayes.derivation.parts import figures, letters_of, walk
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import Integral, Step, Sum, Summation
from symbayes.exact.scalars import Poly, Symbol, digits_of
from symbayes.explanation.naming import gathered, show_density

_MOST_TERMS = 5  # in all the sums of one formula, but for those of two terms, such as 1 − x
_MOST_PARTS = 3
_LONGEST_DENSITY = 50  # in letters' worth
_MOST_COLLECTED = 500  # digits of a formula that is multiplied out to see whether it is short
_MOST_DIGITS = 24  # in one of those sums


def is_long(kernel: Kernel, x: Symbol) -> bool:
    """Whether it has sums in x of many terms, or with coefficients that would be rounded."""
    sums = [*_sums(kernel, x)]
    return sum(n for n, _ in sums) > _MOST_TERMS or any(d > _MOST_DIGITS for _, d in sums)


def short_parts(parts: Sequence[Term], x: Symbol) -> list[Term]:
    """A density with one formula on each of a few ranges. It is empty unless they are short."""
    if not all(part.kernel.closed for part in parts):
        return []
    found = [_collected(part, x) for part in gathered(parts)]
    short = len(found) <= _MOST_PARTS and not any(is_long(part.kernel, x) for part in found)
    legible = short and sum(length(show_density(part)) for part in found) <= _LONGEST_DENSITY
    return found if legible else []


def _collected(term: Term, x: Symbol) -> Term:
    """A sum over cases may be short once its like terms are added."""
    worthwhile = is_long(term.kernel, x) and term.kernel.digits < _MOST_COLLECTED
    return Term(as_kernel(term.kernel.exact), term.region) if worthwhile else term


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
