"""A handout's table of posterior summaries, and the sentences that read it."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cmp_to_key, partial

from flint import fmpq

from symbayes import limits
from symbayes.algebra.evaluation import compare, short_value, significant
from symbayes.algebra.kernel import Kernel
from symbayes.derivation.display import decimal, show
from symbayes.derivation.formulas import listed
from symbayes.derivation.tree import Decimal, Leaf, Node, Prose
from symbayes.distributions.distribution import Distribution
from symbayes.documents.wording import figure_of, probability, valued
from symbayes.errors import DivergenceError, InputError, SymbayesError, UnsolvedError
from symbayes.exact.scalars import to_sympy
from symbayes.explanation import naming
from symbayes.integration.univariate import Univariate
from symbayes.printing.decimals import DIGITS
from symbayes.printing.number_style import NumberStyle
from symbayes.results.result import Bounds, Result
from symbayes.runtime.progress import Spent, as_extra, progress

_QUERIES: dict[str, Callable[[Distribution], Result]] = {
    "mean": lambda d: d.mean(),
    "standard deviation": lambda d: d.std(),
    "mode": lambda d: d.mode(),
    "median": lambda d: d.median(),
    "lower": lambda d: d.quantile(fmpq(1, 40)),
    "upper": lambda d: d.quantile(fmpq(39, 40)),
}
_ABSENT = "does not exist"
_ENDS = ("lower", "upper")
_MOST_DIGITS, _MOST_TIED = 15, 3
_SHORT_DENOMINATOR = 10**4  # of a value that is given as it is, since it may have probability
_MOST_READ_VALUES = 30  # of a finite posterior, whose most probable is the conclusion


def _answer(query: Callable[[], Result], operations: float) -> Result | str | None:
    """A result whose digits are known, or why there is no such number; None if it is costly."""
    try:
        with as_extra(operations):
            result = query()
            decimal(result.kernel, DIGITS)
            return result
    except DivergenceError:
        return _ABSENT
    except InputError as error:
        return "not unique" if type(error) is InputError else None
    except (Spent, SymbayesError):
        return None


class Estimates:
    """Each summary of every parameter. One that is costly for any of them is found for none."""

    def __init__(self, marginals: Sequence[Distribution], style: NumberStyle, lone: bool) -> None:
        self.marginals, self.style = marginals, style
        self.columns: dict[str, list[Result | str]] = {}
        self.missing: list[str] = []
        budget = limits.QUADRATURE_OPERATIONS if lone else limits.EXTRA_OPERATIONS
        for name, query in _QUERIES.items():
            if name == "mode" and not lone:
                continue
            found: list[Result | str] = []
            hopeless = name in _ENDS and "median" in self.missing
            for marginal in () if hopeless else progress(marginals, "parameters"):
                if (answer := _answer(partial(query, marginal), budget)) is None:
                    break
                found.append(answer)
            if len(found) == len(marginals):
                self.columns[name] = found
            else:
                self.missing.append(name)

    def _result(self, name: str, i: int) -> Result | None:
        found = self.columns[name][i] if name in self.columns else None
        return found if isinstance(found, Result) else None

    def value(self, name: str, i: int) -> Kernel | None:
        result = self._result(name, i)
        return None if result is None else result.kernel

    def rough(self, name: str, i: int) -> float:
        """For a figure; NaN if it was not found."""
        if (value := self.value(name, i)) is None:
            return math.nan
        digits = significant(value, _MOST_DIGITS if value.closed else DIGITS)
        return float(f"{digits.mantissa}e{digits.exponent}")

    def interval(self, i: int) -> Bounds | None:
        lower, upper = self._result("lower", i), self._result("upper", i)
        return None if lower is None or upper is None else Bounds(lower, upper)

    def figure(self, name: str, i: int) -> Node | None:
        """An atom as it is; else four digits, or enough for two of the standard deviation."""
        value, spread = self.value(name, i), self.value("standard deviation", i)
        if value is None:
            return None
        atom = name not in ("mean", "standard deviation") and self.marginals[i].univariate.discrete
        if (exact := _short(value)) is not None and self.style.numbers == "exact":
            return show(exact)
        if exact is not None and atom:
            return figure_of(exact)
        known = significant(value, _MOST_DIGITS if value.closed else DIGITS)
        size, digits = known.magnitude, self.style.digits
        finest = significant(spread, 1).magnitude - 1 if spread and spread.coefficient else size
        enough = min(max(DIGITS, size - min(finest, 0) + 1), _MOST_DIGITS)
        return Decimal(significant(value, digits or enough))  # with no value, it is not restyled

    @property
    def header(self) -> tuple[Prose, ...]:
        names = [(name,) for name in self.columns if name not in _ENDS]
        discrete = any(marginal.univariate.discrete for marginal in self.marginals)
        interval = "interval, 95% or more" if discrete else "central 95% interval"
        return ((), *names, *[(interval,)] * self._ranged)

    @property
    def _ranged(self) -> bool:
        return all(map(self.interval, range(len(self.marginals))))

    @property
    def numerical(self) -> bool:
        """Whether some mean has no closed form."""
        means = (self.value("mean", i) for i in range(len(self.marginals)))
        return any(mean is not None and not mean.closed for mean in means)

    @property
    def diverges(self) -> bool:
        return any(cell is _ABSENT for column in self.columns.values() for cell in column)

    def rows(self) -> Iterator[tuple[Prose, ...]]:
        names = [name for name in self.columns if name not in _ENDS]
        for i, marginal in enumerate(self.marginals):
            cells = [(self.figure(name, i) or str(self.columns[name][i]),) for name in names]
            lower, upper = self.figure("lower", i), self.figure("upper", i)
            ends = [(lower, " to ", upper)] if self._ranged and lower and upper else []
            yield naming.names(marginal.variables), *cells, *ends

    def reading(self, i: int, subject: Prose) -> Prose:
        """What the data say of one parameter, which is called `subject`, as a clause."""
        dist, mean = self.marginals[i].univariate, self.figure("mean", i)
        if best := most_probable(dist):
            return best
        interval, lower, upper = self.interval(i), self.figure("lower", i), self.figure("upper", i)
        if not (interval and lower and upper):
            return (*subject, " has the posterior mean ", mean) if mean else ()
        chance: Prose = ("at least " * dist.discrete, figure_of(fmpq(19, 20)))
        place: Prose = (" lies between ", lower, " and ", upper)
        if dist.discrete:
            least, most = (_short(end.kernel) for end in interval)
            if least is None or most is None:  # rounding may cut an atom off
                place = (" lies between about ", *place[1:])
            else:
                place = (" equals ", lower) if least == most else (*place, ", inclusive,")
                event = (dist.x >= to_sympy(least)) & (dist.x <= to_sympy(most))
                held = _answer(
                    lambda: self.marginals[i].probability(event), limits.EXTRA_OPERATIONS
                )
                chance = valued(held.kernel, exact=False) if isinstance(held, Result) else chance
        centre = (", and its posterior mean is ", mean) if mean else ()
        return (*subject, *place, " with probability ", *chance, *centre)


def most_probable(dist: Univariate) -> Prose:
    """A clause, if there are labels or few values."""
    points = dist.points()
    if not points or not (points.labelled or len(points.values) <= _MOST_READ_VALUES):
        return ()
    chances = [dist.probability_of(points, k) for k in range(len(points.values))]
    try:
        top = max(chances, key=cmp_to_key(compare))
        best = [v for v, p in zip(points.values, chances, strict=True) if not compare(p, top)]
    except UnsolvedError:  # digits cannot prove a tie
        return ()
    tied = len(best) > 1
    chance = (f", {'each ' * tied}with probability ", *probability(top))
    if len(best) > _MOST_TIED:
        words = (f"{len(best):,} values of ", Leaf(dist.x), " are the most probable", *chance)
        return words if points.labelled else ()
    return (
        *(f"the most probable value{'s' * tied} of ", Leaf(dist.x)),
        *(" are " if tied else " is ", *listed(map(figure_of, best)), *chance),
    )


def _short(end: Kernel) -> fmpq | None:
    value = short_value(end, 200)  # a longer formula takes seconds, and is seldom a fraction
    return value if isinstance(value, fmpq) and value.q <= _SHORT_DENOMINATOR else None
