"""The working for a linear inequality in normal variables: their contrast is normal too."""

from flint import fmpq, fmpq_mat

from symbayes.algebra.kernel import as_kernel, exponential, power
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import compact
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.identities import local
from symbayes.derivation.tree import (
    Call,
    Fraction,
    Label,
    Negative,
    Node,
    Number,
    Product,
    Quantity,
    step,
)
from symbayes.exact.factoring import real_power
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import HALF, PI, Scalar, Symbol, to_sympy
from symbayes.integration.rule import Factored
from symbayes.runtime.records import replaced
from symbayes.special.incomplete_gamma import NormalCdf


def normal_contrast(term: Term, contrast: Scalar) -> Factored | None:
    """None unless the kernel is a normal one in numbers, cut by one bound on the contrast."""
    xs, kernel, region = list(term.region.axes), term.kernel, term.region
    plain = not kernel.powers and all(axis == Interval() for axis in region.axes.values())
    if not plain or len(region.conditions) != 1 or term.symbols != set(xs):
        return None
    (condition,), origin = region.conditions, dict.fromkeys(xs, fmpq(0))
    weights, slopes = (_gradient(s, xs) for s in (contrast, condition.scalar))
    rows = [_gradient(-derivative(kernel.exponent, x), xs) for x in xs]
    shifts = [substitute(derivative(kernel.exponent, x), origin) for x in xs]
    bound, height = (substitute(s, origin) for s in (condition.scalar, kernel.exponent))
    numbers = (*weights, *slopes, *shifts, *(entry for row in rows for entry in row), bound)
    if condition.relation == "==" or not all(isinstance(s, fmpq) for s in numbers):
        return None
    precision, w, h = map(_matrix, (rows, [weights], [shifts]))
    covariance = precision.inv()
    centre = covariance * h.transpose()
    mean, variance = (w * centre)[0, 0], (w * covariance * w.transpose())[0, 0]
    unit = next(s / c for s, c in zip(slopes, weights, strict=True) if c != 0)
    assert isinstance(unit, fmpq)
    end, above = -bound / unit, unit > 0
    gap = mean - end if above else end - mean
    assert isinstance(gap, fmpq)
    chance = as_kernel(NormalCdf(gap * real_power(variance, -HALF)))
    outside = power(PI * 2, HALF * len(xs)) * power(precision.det(), -HALF) * kernel.coefficient
    outside *= exponential((h * centre)[0, 0] / 2 + height)

    (delta,) = local(f"{to_sympy(contrast)} ~ Normal({mean}, {variance})", "delta")
    letter, held = show(delta), [i for i, c in enumerate(weights) if c != 0]
    means = sum_of([_times(w[0, i], centre[i, 0]) for i in held])
    pairs = [(i, j) for i in held for j in held if i < j and covariance[i, j] != 0]
    variances = sum_of(
        [_times(w[0, i] ** 2, covariance[i, i]) for i in held]
        + [_times(2 * w[0, i] * w[0, j], covariance[i, j]) for i, j in pairs]
    )
    words = (
        *("The variables are jointly normal, so ", letter, " = ", quoted(contrast)),
        " is normal too. Its mean is the same combination of the means. ",
        "They are independent, so their variances add, each times the square of its coefficient."
        if not pairs
        else "Its variance also has twice each covariance, times the two coefficients.",
    )
    moments = (
        closing("", Label("E", arguments=(letter,), brackets="[]"), means, value=as_kernel(mean)),
        closing("", Label("Var", arguments=(letter,)), variances, value=as_kernel(variance)),
    )
    event = Quantity(Label("P", arguments=(letter, " > " if above else " < ", quoted(end))), chance)
    score: Node = Fraction(show(abs(gap)), Call("sqrt", (show(variance),)))
    score = Negative(score) if gap < 0 else score
    steps = (
        replaced(step(words), equations=tuple(s.equations[0] for s in moments)),
        step(
            "Standardise, and use Φ, the standard normal distribution function.",
            event,
            Call("normal_cdf", (score,)),
            compact(chance),
        ),
    )
    return Factored(outside, event, chance, steps)


def _matrix(rows: list[list[Scalar]]) -> fmpq_mat:
    return fmpq_mat([[entry for entry in row if isinstance(entry, fmpq)] for row in rows])


def _gradient(s: Scalar, xs: list[Symbol]) -> list[Scalar]:
    return [derivative(s, x) for x in xs]


def _times(coefficient: fmpq, value: fmpq) -> Node:
    if coefficient < 0:
        return Negative(_times(-coefficient, value))
    factors = (Number(coefficient), Number(value))
    return Number(value) if coefficient == 1 else Product(factors, dotted=True)
