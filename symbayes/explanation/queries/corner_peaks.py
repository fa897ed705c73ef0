"""Maxima of a likelihood where no slope is zero: at a whole number, and at a median."""

from __future__ import annotations

import sympy
from flint import fmpq

from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.rows import Entry
from symbayes.algebra.signs import sign_on
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted, show, show_arranged
from symbayes.derivation.indexed import RowProduct
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import Equation, Fraction, Label, Leaf, Step, step
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import apply, from_sympy, symbols_of, variable
from symbayes.explanation.in_numbers.mode_steps import LIKELIHOOD
from symbayes.explanation.queries.density import LetteredDensity


def by_ratio(d: LetteredDensity, region: Region, at: Kernel) -> list[Step] | None:
    """For a whole number, if L(x)/L(x − 1) ≥ 1 is a linear inequality. `region` is in numbers."""
    x, legend, axis = d.x, d.legend, region.axes[d.x]
    kernel = d.kernel.split(frozenset({x}))[0]
    if not axis.discrete or axis.lower is None or at.symbols:
        return None
    if any(isinstance(base, RowProduct) for base in kernel.powers):
        return None
    earlier = kernel.subs({x: variable(x) - 1})
    ratio = sympy.gammasimp(expression(kernel / earlier).rewrite(sympy.gamma))
    if not ratio.is_rational_function():
        return None
    top, bottom = map(from_sympy, sympy.fraction(sympy.factor(ratio)))
    beyond = Region(given=(Condition(variable(x) - axis.lower - 1),))
    side, line = sign_on(legend.value(bottom), beyond), linear(cancel(top - bottom), x)
    if not side or not line or sign_on(legend.value(line[1] * side), beyond) != -1:
        return None
    bound = cancel(-line[0] / line[1])
    if not isinstance(value := legend.value(bound), fmpq) or value.floor() != at.exact:
        return None
    heights = (Label("L", arguments=(quoted(variable(x) - k),)) for k in (0, 1))
    sides = (
        Label("", arguments=(Fraction(*heights),)),
        Fraction(*(arranged(s * side) for s in (top, bottom))),
    )
    posed = Fraction(show_arranged(kernel), show_arranged(earlier))
    chain = Equation(sides, posed=posed, assuming=beyond.given)
    words = ("Since ", Leaf(x), " is a whole number, compare each value with the one before.")
    limit = quoted(bound, arranged(bound))
    rising = ("The ratio is at least 1 while ", Leaf(x), " ≤ ", limit, ", and below 1 after that.")
    worked = Equation((arranged(bound), legend.with_numbers(arranged(bound)), show(value)))
    last = closing("The estimate is the whole part of that bound.", LIKELIHOOD.label, value=at)
    return [
        Step(words, (legend.in_numbers(chain),)),
        step(rising),
        Step(last.reason, (legend.in_numbers(worked), *last.equations), detail="brief"),
    ]


def by_median(d: LetteredDensity, at: Kernel) -> list[Step] | None:
    """For a likelihood Πᵢ exp(−c|yᵢ − x|), on the whole line."""
    x, region = d.x, d.lettered.term.region
    varying = d.kernel.split(frozenset({x}))[0]
    rows = next(iter(varying.powers), None)
    if len(varying.powers) > 1 or varying.exponent:
        return None
    if not isinstance(rows, RowProduct) or rows.kernel.powers:
        return None
    data = [y for y in rows.kernel.symbols if isinstance(y, Entry)]
    if len(data) != 1 or Region(region.axes).facts():
        return None
    weight = cancel(rows.kernel.exponent / apply(sympy.Abs, variable(data[0]) - variable(x)))
    if not symbols_of(weight).isdisjoint((x, *data)):
        return None
    words = (
        *("The likelihood is highest where the sum of the distances from ", Leaf(x), " to the "),
        *("observations is least. As ", Leaf(x), " grows, that sum falls while more of them lie "),
        "above it than below, and rises once more lie below.",
    )
    last = closing("So the estimate is the median of the data.", LIKELIHOOD.label, value=at)
    return [step(words), last]
