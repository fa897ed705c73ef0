"""Derivatives of the logarithm of a likelihood or a density, with a sum over the rows of data."""

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, power
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.signs import sign_on
from symbayes.derivation.display import show, show_arranged
from symbayes.derivation.formulas import number, sum_of
from symbayes.derivation.indexed import RowProduct
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import Call, Fraction, Indexed, Negative, Node, Product, Sum
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of, terms_of
from symbayes.explanation.letters.formulas import is_opaque
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.queries.information import added
from symbayes.integration.information import differentiated, log_terms
from symbayes.numerics.derivatives import log_slope_terms

_MOST_FACTORS = 12  # of a density in numbers that is differentiated on the page
_LONGEST_SLOPE = 30  # in letters' worth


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


def log_slope(kernel: Kernel, x: Symbol) -> Node | None:
    """The derivative of the logarithm, with a term for each factor."""
    terms: list[Node] = []
    others: list[Scalar] = []
    try:
        for base, e in kernel.powers.items():
            if isinstance(base, RowProduct):
                if (inner := log_slope(base.kernel**e, x)) is None:
                    return None
                terms.append(Indexed("sum", inner, base.frame))
            elif (
                isinstance(base, Poly)
                and x not in symbols_of(e)
                and isinstance(rate := derivative(base, x), fmpq)
            ):
                # The exponent stays whole, as in (a − 1)/x.
                side = -1 if all(c < 0 for c in terms_of(e).values()) else 1
                term = Fraction(arranged(e * abs(rate) * side), show(base))
                terms.append(Negative(term) if rate * side < 0 else term)
            else:
                others += (cancel(t.exact) for t in log_slope_terms(power(base, e), x))
        rest = added(others, Region())  # those of a link function mostly cancel
        terms += rest.terms if isinstance(rest, Sum) else [rest] * bool(others)
        if (pull := derivative(kernel.exponent, x)) != 0:
            last = arranged(cancel(pull))
            falling = all(c < 0 for c in terms_of(pull).values())  # −(b + n) stays whole
            terms += last.terms if isinstance(last, Sum) and not falling else [last]
    except SymbayesError:
        return None
    terms.sort(key=lambda term: isinstance(term, Negative))
    found = sum_of(terms)
    return found if terms and length(found) <= _LONGEST_SLOPE and not is_opaque(found) else None


def logarithm(kernel: Kernel, region: Region) -> Node:
    """Each exponent, kept whole, times the logarithm of its base. The region orients them."""
    terms: list[Node] = []
    for base, e in kernel.powers.items():
        if isinstance(base, RowProduct):
            inner = logarithm(base.kernel**e, region)
            side = -1 if isinstance(inner, Negative) else 1
            size = inner.operand if isinstance(inner, Negative) else inner
            term: Node = Indexed("sum", size, base.frame)
        else:
            side = -1 if sign_on(e, region) == -1 else 1
            log = Call("log", (show_arranged(power(base, fmpq(1))),))
            term = log if e * side == 1 else Product((arranged(e * side), log))
        terms.append(Negative(term) if side < 0 else term)
    rest = [arranged(kernel.exponent)] if kernel.exponent else []
    terms += rest[0].terms if rest and isinstance(rest[0], Sum) else rest
    return sum_of(sorted(terms, key=lambda term: isinstance(term, Negative)))


def oriented(kernel: Kernel, legend: Legend, known: tuple[Condition, ...]) -> Region:
    """What is known, and which way round to write each exponent: as it is positive here, or else
    as it stands."""
    found = list(known)
    for e in filter(symbols_of, kernel.powers.values()):
        value = legend.value(e) or e
        falling = all(c < 0 for c in terms_of(value).values())
        found.append(Condition(-e if falling else e, ">"))
    return Region(given=tuple(found))
