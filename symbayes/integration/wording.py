"""The phrases and formulas that the steps of many rules share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, power
from symbayes.algebra.regions import Condition, Interval
from symbayes.exact.scalars import Expr, Poly, Scalar
from symbayes.steps.display import show, show_end, show_value
from symbayes.steps.formulas import between
from symbayes.steps.posing import show_over
from symbayes.steps.tree import (
    Evaluated,
    Integral,
    Label,
    Negative,
    Node,
    Product,
    Prose,
    Step,
    Sum,
    equation,
    step,
)

MOST_SHOWN = 5
"""Terms of a polynomial that are written out."""

MOST_ROWS = 12
"""Rows of a table that are all shown."""

_Row = TypeVar("_Row")


def table_rows(rows: Sequence[_Row]) -> list[_Row | None]:
    """The rows that a table shows: all of a few, else the first and last with None between."""
    return list(rows) if len(rows) <= MOST_ROWS else [*rows[:4], None, *rows[-3:]]


def listed(nodes: Iterable[Node]) -> Prose:
    """a, b and c."""
    items = tuple(nodes)
    return (*between(", ", items[:-1]), " and ", items[-1]) if items[1:] else items


def scaled(scale: Kernel, node: Node) -> Node:
    """A constant before a node, with its sign in front."""
    if scale.coefficient < 0:
        return Negative(scaled(-scale, node))
    return node if scale == ONE else Product((show_value(scale), node))


def over(body: Kernel, t: Poly, lower: Scalar | None, upper: Scalar | None) -> Node:
    """The integral over t, written out."""
    return show_over(show(body), t.lone_generator, Interval(lower, upper))


def bracket(body: Node, t: Poly, lower: Scalar | None, upper: Scalar | None) -> Node:
    return Evaluated(body, t.lone_generator, show_end(lower, -1), show_end(upper, 1))


def assignments(
    names: Sequence[Poly], values: Iterable[Scalar], meanings: Sequence[str] = ()
) -> Prose:
    """a = 1, b = 2 and c = 3, each after its meaning if there are any."""
    words: list[str | Node] = []
    for i, (name, value) in enumerate(zip(names, values, strict=True)):
        lead = "" if i == 0 else " and " if i == len(names) - 1 else ", "
        lead += f"{meanings[i]} " if any(meanings) else ""
        words += (lead, show(name), " = ", show_scalar_value(value))
    return tuple(word for word in words if word != "")


def here(names: Sequence[Poly], values: Iterable[Scalar]) -> Prose:
    """The sentence that gives the letters of an identity their values."""
    return ("Here ", *assignments(names, values), ".")


def show_scalar_value(s: Scalar) -> Node:
    """A scalar, factored if it is a rational function."""
    denominators = isinstance(s, Poly) and any(k < 0 for m in s.terms for _, k in m)
    return show_value(power(s, 1)) if denominators else show(s)


def gap(x: Poly, centre: Scalar) -> Node:
    """x − centre, in that order."""
    if centre == 0:
        return show(x)
    shown = show_scalar_value(centre)
    negative = isinstance(shown, Negative) or (isinstance(centre, fmpq) and centre < 0)
    return Sum((show(x), show_scalar_value(-centre) if negative else Negative(shown)))


def recognised(family: str, kernel: Node, *arguments: tuple[str, Poly, Scalar]) -> Step:
    """The step that names a kernel, given the meaning, letter and value of each argument."""
    meanings, names, values = zip(*arguments, strict=True)
    label = Label(family, arguments=between(", ", map(show, names)))
    return step(
        (
            *("This is the kernel ", kernel, " of the ", label),
            *(" density, with ", *assignments(names, values, meanings), "."),
        )
    )


def above_zero(*scalars: Scalar) -> tuple[Expr, ...]:
    """For `Step.assuming`."""
    return tuple(Condition(s, ">").expression() for s in scalars)


def with_tail(identity: Step, whole: Node, c: Poly, upper: bool, tail: Kernel, kind: str) -> Step:
    """The identity for the `whole` integral of a kernel, and for its share above or below c."""
    (area,) = identity.equations
    posed = area.sides[0]
    assert isinstance(posed, Integral)
    part = replace(posed, lower=show(c)) if upper else replace(posed, upper=show(c))
    more = (
        *(f" The share of it that lies {'above' if upper else 'below'} ", show(c)),
        *(f" is the regularised incomplete {kind} function ", show(tail), "."),
    )
    rows = area, equation(part, Product((whole, show(tail))))
    return Step((*identity.reason, *more), rows, assuming=identity.assuming + above_zero(c))
