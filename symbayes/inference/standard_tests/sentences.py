"""A test's result as one sentence, fit for a paper."""

from collections.abc import Sequence

from symbayes.algebra.evaluation import significant
from symbayes.algebra.kernel import Kernel
from symbayes.derivation.display import quoted, quoted_expression
from symbayes.derivation.tree import Decimal, Label, Node, Prose
from symbayes.distributions.distribution import Distribution
from symbayes.exact.scalars import Expr
from symbayes.explanation.lessons.standard_tests.wording import Wording
from symbayes.inference.comparison import side_of, strength
from symbayes.printing.number_style import Numbers, NumberStyle
from symbayes.results.printable import Block, Passage

_DIGITS = 3
_MOST_DIGITS = 12


class Sentence(Passage):
    """Its numbers are decimals, unless exact ones are asked for."""

    def __init__(self, words: Prose) -> None:
        self._words = words

    @property
    def words(self) -> Prose:
        """As they are printed."""
        return NumberStyle("decimal").written([self._words])[0]

    def _styled(self, style: NumberStyle) -> Sequence[Block]:
        numbers: Numbers = "exact" if style.numbers == "exact" else "decimal"
        return NumberStyle(numbers, style.digits).written([self._words])


def fixed_digits(value: Kernel, digits: int = _DIGITS) -> Node:
    """A decimal that keeps these digits in any style."""
    return quoted(value, Decimal(significant(value, digits)))


def evidence(wording: Wording, factor: Kernel) -> Prose:
    """The test, and which way its factor points. There is no full stop."""
    words = ("A Bayesian ", *wording.test, " (", *wording.summary, "), with ", *wording.prior)
    side, proved = side_of(factor)
    if not side:
        both = ("neither ", *wording.effect, " nor ", *wording.null)
        return (*words, ", favoured ", *both, ": ", Label("B", "10"), " = 1" if proved else " ≈ 1")
    ratio, label = (factor, Label("B", "10")) if side > 0 else (factor**-1, Label("B", "01"))
    winner, loser = (wording.effect, wording.null)[::side]
    relation = " = " if significant(ratio, _DIGITS).exact else " ≈ "
    return (
        *(*words, f", gave {strength(ratio)} evidence for ", *winner, " rather than ", *loser),
        *(", ", label, relation, fixed_digits(ratio)),
    )


def estimate(wording: Wording, parameter: Expr, effect: Distribution) -> Prose:
    """A clause on the size of the effect, with enough digits to tell its numbers apart."""
    values = [result.kernel for result in (*effect.interval(), effect.median())]
    digits = _DIGITS if effect.univariate.discrete else telling_digits(values, _DIGITS)
    lower, upper, median = (fixed_digits(value, digits) for value in values)
    name = (f"{wording.parameter} ", quoted_expression(parameter))
    return (
        *("; under ", Label("H", "1"), ", ", *name[: 1 + parameter.is_Symbol]),
        *(" " * parameter.is_Symbol + "has the posterior median ", median),
        *(" and the 95% credible interval [", lower, ", ", upper, "]"),
    )


def telling_digits(values: Sequence[Kernel], fewest: int) -> int:
    """One more than it takes to tell these numbers apart."""
    for digits in range(fewest, _MOST_DIGITS):
        if len({significant(value, digits - 1) for value in values}) == len(values):
            return digits
    return _MOST_DIGITS
