"""Bayes' theorem in odds: prior odds times the likelihood ratio, and what that product means."""

from contextlib import suppress

from flint import fmpq

from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.kernel import Kernel
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import in_fractions
from symbayes.derivation.display import decimal, show
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Label,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
)
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import as_integer
from symbayes.explanation.in_numbers.bayes_table import entries

_DATA = "The data"
PRIOR_ODDS = Label("", arguments=("prior odds",))
POSTERIOR_ODDS = Label("", arguments=("posterior odds",))


def ratio(top: Kernel, bottom: Kernel) -> Node:
    return Fraction(*entries([top, bottom]))


def as_odds(odds: Kernel) -> Node:
    """Short odds stay a ratio of whole numbers, even among decimals."""
    if not in_fractions([odds]) or not isinstance(value := odds.exact, fmpq) or value.q == 1:
        return entries([odds])[0]
    return Quantity(Fraction(show(fmpq(value.p)), show(fmpq(value.q))), odds)


def prior_step(reason: Prose, written: Node, odds: Kernel) -> Step:
    chain = Equation(equation(PRIOR_ODDS, written, as_odds(odds)).sides, value=odds)
    return Step(reason, (chain,), detail="brief")


def product_step(prior: Kernel, factor: Kernel, name: str, label: Label, value: Kernel) -> Step:
    """The `name` is what the factor goes by."""
    product = Product((as_odds(prior), as_odds(factor)), dotted=True)
    reason = f"The posterior odds are the prior odds times the {name}."
    if not in_fractions([value]) or as_integer(value.exact) is not None:
        return closing(reason, label, product, value=value)
    chain = Equation((label, product, as_odds(value), decimal(value)), value=value)
    return Step((reason,), (chain,), detail="brief")


def shares(odds: Kernel) -> tuple[Node, Node]:
    """The probabilities for and against: a/(a + b) and b/(a + b), for the odds a/b."""
    parts = [*entries([odds]), show(1)]
    if in_fractions([odds]) and isinstance(value := odds.exact, fmpq):
        parts = [show(fmpq(value.p)), show(fmpq(value.q))]
    return Fraction(parts[0], Sum(tuple(parts))), Fraction(parts[1], Sum(tuple(parts)))


def meaning(
    subject: Prose, rival: Prose, prior: Kernel, factor: Kernel, cause: str = _DATA
) -> Prose:
    """What the `cause` does to the odds on the `subject`, and whether that leaves it more
    probable than its `rival`."""
    if factor.flat.symbols:
        return ()
    s = "s" * (cause != _DATA)
    if sign(factor) == 0:
        return (f"{cause} rule{s} out ", *subject, ".")
    with suppress(UnsolvedError):  # quadrature cannot show that two values are equal
        change = compare(factor, 1)
        if change == 0:
            words: Prose = (f"{cause} leave{s} the odds on ", *subject, " as they were")
        else:
            verb = f" divide{s}" if change < 0 else " multiplies" if s else " multiply"
            words = (cause, verb, " the odds on ", *subject, " by ")
            words += _about(factor**change)
        if prior.flat.symbols:
            return (*words, ".")
        before, after = compare(prior, 1), compare(prior * factor, 1)
        when = "still" if before == after else "now"
        degree = ("as probable as ", "more probable than ", "less probable than ")[after]
        joint = "but" if before == after == -change != 0 else "and"
        return (*words, f", {joint} it is {when} {degree}", *rival, ".")
    return ()


def _about(value: Kernel) -> Prose:
    digits = decimal(value, 4)
    return ("about " * (not digits.digits.exact), Quantity(digits, value))
