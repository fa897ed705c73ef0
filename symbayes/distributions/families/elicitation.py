"""The member of a family that has a stated mean and spread, or two stated quantiles."""

from collections.abc import Callable, Mapping
from itertools import count, pairwise
from typing import Any, TypeVar

from flint import fmpq

from symbayes.algebra.evaluation import enclosure, significant
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.data.reading import read_count, read_scalar, shown
from symbayes.distributions.families.family import Family
from symbayes.distributions.queryable import read_share
from symbayes.distributions.requirements import Requirement
from symbayes.errors import InputError, InputTypeError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import HALF, Scalar, symbols_of
from symbayes.explanation.queries import elicitation
from symbayes.explanation.queries.elicitation import CDFS, SCORES, Quantile
from symbayes.integration.antiderivative import inverse_erf
from symbayes.integration.rule import Named
from symbayes.integration.rules.continuous.logarithms import logarithm
from symbayes.numerics.quantile_matching import QuantileMatch
from symbayes.numerics.roots import IsolatedRoot, nearby
from symbayes.printing.number_style import require_digits
from symbayes.runtime.records import replaced

F = TypeVar("F", bound=Family)

_DRIFT = fmpq(1, 100)  # the most by which rounding may move a stated probability
_SLACK = fmpq(1, 200)  # in the probability of a further quantile, whose value was typed short


def from_moments(kind: type[F], mean: Any, unnamed: Any, sd: Any, variance: Any) -> F:
    """Its arguments are formulas in the two numbers, so nothing is rounded."""
    family = kind.__name__
    if unnamed or (sd is None) == (variance is None):
        raise InputTypeError(
            f"{family}.from_mean needs exactly one of sd= or variance=, given by name, as in "
            f"{family}.from_mean(0.3, sd=0.1)."
        )
    name, given = ("variance", variance) if sd is None else ("sd", sd)
    m, spread = read_scalar(mean, f"{family}'s mean"), read_scalar(given, f"{family}'s {name}")
    v = spread if sd is None else spread * spread
    demands = [(spread, f"{name} must be above 0", spread), (m, "mean must be above 0", m)]
    if family == "Beta":
        demands[1] = m * (1 - m), "mean must lie strictly between 0 and 1", m
        demands.append((m * (1 - m) - v, "variance must be below mean × (1 − mean)", v))
    for s, demand, value in demands:
        if not symbols_of(s) and balls.sign(s) <= 0:
            if "below" in demand:
                raise _too_wide(m, name, spread)
            raise InputError(f"{family}'s {demand}, and it is {shown(value)}.")
    found = kind.of(Named(family, {**elicitation.by_moments(family, m, v)}))
    needs = (Requirement(s, ">", f"{family}'s {words}") for s, words, _ in demands if symbols_of(s))
    if found.parameters:
        return replaced(found, requirements=(*found.requirements, *needs))
    return replaced(found, elicited=elicitation.from_moments(found.named, m, spread, sd is None))


def _too_wide(mean: Scalar, name: str, spread: Scalar) -> InputError:
    most, formula = mean * (1 - mean), "mean × (1 − mean)"
    if name == "sd":
        most, formula = real_power(most, HALF), f"√({formula})"
    return InputError(
        f"No beta distribution has mean {_figure(mean)} and {name} {_figure(spread)}. Its {name} "
        f"must be below {formula}, which is {_figure(most)}. Give a smaller {name}."
    )


def _figure(value: Scalar | Kernel) -> str:
    kernel = as_kernel(value)
    return shown(value) if kernel.symbols else f"{float(enclosure(kernel, 40)):.4g}"


def from_quantiles(kind: type[F], quantiles: Any, digits: Any) -> F:
    """The outer two quantiles fix the member, and any others must agree with it."""
    family, digits = kind.__name__, read_count(digits, "the number of digits")
    require_digits(digits)
    stated = _read_quantiles(quantiles, family)
    outer = stated[0], stated[-1]
    exact = _by_scores(family, *outer) if family in SCORES else _by_search(family, *outer)
    for places in count(digits):  # a narrow member far from 0 needs more
        found = kind.of(Named(family, {k: _rounded(v, places) for k, v in exact.items()}))
        if all(_misses(found, each) < _DRIFT for each in outer):
            break
    for each in stated[1:-1]:
        if _misses(found, each) > _SLACK:
            raise InputError(
                f"No {family} distribution has all these quantiles, as two of them fix it. The one "
                f"through the outer two has its {_figure(each.share)} quantile at "
                f"{_figure(found.quantile(each.share).kernel)}, and not at {_figure(each.point)}. "
                "Give only two quantiles, or choose another family."
            )
    return replaced(found, elicited=elicitation.from_quantiles(found.named, outer, exact, places))


def _read_quantiles(quantiles: Any, family: str) -> list[Quantile]:
    usage = f"as in {family}.from_quantiles({{0.5: 0.3, 0.9: 0.5}})"
    if not hasattr(quantiles, "items"):
        raise InputTypeError(f"Give a mapping from each probability to its quantile, {usage}.")
    stated = [
        Quantile(read_share(q, "a quantile's probability"), read_scalar(x, "a quantile"))
        for q, x in quantiles.items()
    ]
    if len(stated) < 2:
        raise InputError(f"{family} has two arguments, so it takes two quantiles, {usage}.")
    stated.sort(key=lambda each: each.share)
    for q, x in stated:
        if q in (0, 1):
            raise InputError(
                f"The {q} quantile is an end of the range of every {family} distribution. Give "
                "probabilities strictly between 0 and 1, such as 0.025 and 0.975."
            )
        if symbols_of(x):
            raise InputTypeError(f"The {_figure(q)} quantile is {shown(x)}. Give a number.")
        margins = {"Normal": [], "Beta": [x, 1 - x]}.get(family, [x])
        if any(balls.sign(s) <= 0 for s in margins):
            values = "strictly between 0 and 1" if family == "Beta" else "above 0"
            raise InputError(
                f"No {family} distribution has its {_figure(q)} quantile at {_figure(x)}, as all "
                f"its quantiles lie {values}. Check the value, or choose another family."
            )
    for (p, x), (q, y) in pairwise(stated):
        if p == q or balls.sign(y - x) <= 0:
            raise InputError(
                f"No {family} distribution has its {_figure(p)} quantile at {_figure(x)} and its "
                f"{_figure(q)} quantile at {_figure(y)}, as quantiles rise with the probability. "
                "Each key is the probability below its value."
            )
    return stated


def _score(share: fmpq) -> Scalar:
    return real_power(fmpq(2), HALF) * inverse_erf(2 * share - 1)


def _line(first: Quantile, second: Quantile) -> tuple[Scalar, Scalar]:
    """The mean and the standard deviation of the normal with these quantiles."""
    z, w = (_score(each.share) for each in (first, second))
    sd = cancel((second.point - first.point) / (w - z))
    return cancel(second.point - w * sd if w == 0 else first.point - z * sd), sd


def _by_scores(family: str, *pair: Quantile) -> dict[str, Kernel]:
    scale: Callable[[Scalar], Scalar] = logarithm if family == "LogNormal" else cancel
    mean, sd = _line(*(Quantile(q, scale(x)) for q, x in pair))
    return {"mean": as_kernel(mean), "sd": as_kernel(sd)}


def _by_search(family: str, first: Quantile, second: Quantile) -> Mapping[str, Kernel]:
    x, y, sd = (nearby(s, 60) for s in (first.point, second.point, _line(first, second)[1]))
    mean = (x + y) / 2
    a = mean * mean / (sd * sd) * (1 - mean if family == "Beta" else 1)
    guess = a, a * (1 - x if family == "Beta" else 1) / x
    cdf, names = CDFS[family]
    posed = cdf, (first.point, second.point), (first.share, second.share), guess
    roots = (IsolatedRoot(QuantileMatch(*posed, which), None) for which in (0, 1))
    return dict(zip(names, map(as_kernel, roots), strict=True))


def _rounded(value: Kernel, digits: int) -> fmpq:
    """A decimal that ends, such as the stated median of a normal, stays as it is."""
    if not value.powers and value.exponent == 0 and 10**15 % value.coefficient.q == 0:
        return value.coefficient
    return significant(value, digits).face_value


def _misses(member: Family, stated: Quantile) -> fmpq:
    return abs(nearby(member.cdf(stated.point).kernel, 30) - stated.share)
