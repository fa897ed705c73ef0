"""The phrases and formulas that the steps of many rules share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, power
from symbayes.algebra.regions import Axis, Condition, Interval
from symbayes.derivation.claims import inside
from symbayes.derivation.display import quoted, show, show_end, show_value
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Claimed,
    Equation,
    Evaluated,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Step,
    Sum,
    step,
)
from symbayes.exact.polynomials import has_denominator
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol, to_sympy
from symbayes.integration.rule import Integrand

MOST_SHOWN = 5
"""Terms of a polynomial that are written out."""

MOST_ROWS = 12
"""Rows of a table that are all shown."""

MAX_WRITTEN_FACTORIAL = 12
"""The greatest n whose factorial is written in digits."""

_Row = TypeVar("_Row")


def table_rows(rows: Sequence[_Row]) -> list[_Row | None]:
    """The rows that a table shows: all of a few, else the first and last with None between."""
    return list(rows) if len(rows) <= MOST_ROWS else [*rows[:4], None, *rows[-3:]]


def not_shown(shown: Sequence[object], count: int) -> str:
    """The sentence for a table of `count` rows that has a None in place of some."""
    hidden = count - sum(row is not None for row in shown)
    return f" Of the {count:,} rows, {hidden:,} are not shown." * bool(hidden)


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


class Fit(NamedTuple):
    """That a formula in letters is proportional to the `actual` one, as x runs over an axis."""

    general: Node
    actual: Node
    x: Symbol
    axis: Axis

    def naming(self, letter: Expr, shown: Node) -> Node:
        """What a letter must stand for, if the formula is to fit."""
        where = inside(self.x, self.axis)
        return Claimed(
            shown, Equation((self.general, self.actual), (self.x,), assuming=where), letter
        )


def fit(general: Node, integrand: Integrand) -> Fit:
    """That an integrand is a formula in letters, times a constant."""
    return Fit(general, show(integrand.kernel), integrand.x, integrand.axis)


def substitution(integrand: Integrand, t: Poly, image: Node, changed: Node) -> Prose:
    """t = image, which must turn the integrand into `changed`, the Jacobian included."""
    where = inside(integrand.x, integrand.axis)
    claim = Equation((show(integrand.kernel), changed), assuming=where)
    return show(t), " = ", Claimed(image, claim, t.lone_generator)


def identity(reason: str | Prose, *equations: Equation, assuming: tuple[Expr, ...] = ()) -> Step:
    """A general statement. Its letters are never given values: a step that applies it shows the
    numbers in their places."""
    words = (reason,) if isinstance(reason, str) else reason
    return Step(words, equations, assuming=assuming, identity=True)


def new_variable(name: str, image: Scalar) -> Poly:
    """The letter of a substitution. Another substitution gets another letter."""
    return local(f"equal to {image!r}", name)[0]


def introduced(words: Prose, steps: Iterable[Step]) -> list[Step]:
    """Steps after a sentence that says what they are about, which needs no step of its own."""
    found = list(steps)
    if not found or found[0].identity or found[0].detail == "full":
        return [step(words), *found]
    return [replace(found[0], reason=(*words, " ", *found[0].reason)), *found[1:]]


def unwritten_polynomial(x: Symbol, degree: int) -> Prose:
    """How a polynomial is integrated, where it is too long for its terms to be shown."""
    return (
        *("The integrand is a polynomial in ", Leaf(x)),
        f" of degree {degree}, too long to write out. Multiply it out, integrate each term by "
        "raising its power by one and dividing by the new power, and put in the limits.",
    )


def show_scalar_value(s: Scalar) -> Node:
    """A scalar, factored if it is a rational function."""
    denominators = has_denominator(s)
    return show_value(power(s, 1)) if denominators else show(s)


def gap(x: Poly, centre: Scalar) -> Node:
    """x − centre, in that order."""
    if centre == 0:
        return show(x)
    shown = show_scalar_value(centre)
    negative = isinstance(shown, Negative) or (isinstance(centre, fmpq) and centre < 0)
    return Sum((show(x), show_scalar_value(-centre) if negative else Negative(shown)))


def recognised(
    family: str, kernel: Node, integrand: Integrand, *arguments: tuple[str, Poly, Scalar]
) -> Step:
    """The step that names a kernel, given the meaning, letter and value of each argument.

    The letters are those of `kernel`, which is only for the verifier.
    """
    fits, last = fit(kernel, integrand), len(arguments) - 1
    words: list[str | Node] = [f"This is the kernel of {family} density, with "]
    for i, (meaning, letter, value) in enumerate(arguments):
        lead = "" if i == 0 else " and " if i == last else ", "
        shown = fits.naming(to_sympy(letter), quoted(value, show_scalar_value(value)))
        words += (f"{lead}{meaning} " if meaning else lead, shown)
    return step((*words, "."))


def above_zero(*scalars: Scalar) -> tuple[Expr, ...]:
    """For `Step.assuming`."""
    return tuple(Condition(s, ">").expression() for s in scalars)
