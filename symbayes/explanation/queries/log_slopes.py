"""Derivatives of the logarithm of a likelihood or a density, with a sum over the rows of data."""

from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Condition, Region
from symbayes.derivation.formulas import number, sum_of
from symbayes.derivation.indexed import RowProduct
from symbayes.derivation.tree import Indexed, Negative, Node, Sum
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Symbol, symbols_of, terms_of
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.queries.information import added
from symbayes.integration.information import differentiated, log_terms

_MOST_FACTORS = 12  # of a density in numbers that is differentiated on the page


def log_derivative(kernel: Kernel, own: frozenset[Symbol], region: Region, *by: Symbol) -> Node:
    """Each product over the rows gives a sum over them."""
    nodes = list[Node]()
    rows = {b: e for b, e in kernel.powers.items() if isinstance(b, RowProduct)}
    for base, e in rows.items():
        if (inner := log_derivative(base.kernel**e, own, region, *by)) != number(0):
            size = inner.operand if isinstance(inner, Negative) else inner
            whole = Indexed("sum", size, base.frame)
            nodes.append(whole if size is inner else Negative(whole))
    rest = kernel.rewritten((base, ONE) for base in rows)
    if len(rest.flat.split(own)[0].powers) > _MOST_FACTORS:
        raise UnsolvedError("The formula is too long to print.")
    if terms := differentiated(log_terms(rest, own, region), *by):
        plain = added(terms, region)
        # A sum over the rows needs no brackets if it comes last.
        nodes[:0] = plain.terms if isinstance(plain, Sum) else [plain]
    return sum_of(nodes)


def oriented(kernel: Kernel, legend: Legend, known: tuple[Condition, ...]) -> Region:
    """What is known, and which way round to write each exponent: as it is positive here, or else
    as it stands."""
    found = list(known)
    for e in filter(symbols_of, kernel.powers.values()):
        falling = all(c < 0 for c in terms_of(legend.value(e)).values())
        found.append(Condition(-e if falling else e, ">"))
    return Region(given=tuple(found))
