"""What steps tell the verifier without printing it: a chain's question, a sentence's claim."""

from collections.abc import Iterable, Iterator, Sequence

import sympy

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Axis, Condition, Region
from symbayes.derivation.display import settled
from symbayes.derivation.tree import (
    IT,
    Claimed,
    Detail,
    Equation,
    Evaluated,
    Integral,
    Label,
    Leaf,
    Node,
    Prose,
    Step,
    equation,
)
from symbayes.exact.scalars import Symbol, variable
from symbayes.runtime.records import replaced

_ENDS = sympy.Dummy("start"), sympy.Dummy("stop")


def evaluation(*sides: Node, value: Kernel) -> Equation:
    """A chain that ends in a value and its decimal, and is held to that value's definition."""
    return replaced(equation(*sides, *settled(value)), value=value)


def closing(reason: str | Prose, *sides: Node, value: Kernel, detail: Detail = "brief") -> Step:
    """A step whose one chain is an `evaluation`."""
    words = (reason,) if isinstance(reason, str) else reason
    return Step(words, (evaluation(*sides, value=value),), detail=detail)


def answering(steps: Iterable[Step], question: Node | None, value: Kernel) -> list[Step]:
    """The steps, of which one chain must end in `value`: the last to open with the label that is
    the `question`, or else the last of all, which must then equal the question as posed."""
    found = list(steps)
    chains = [(i, j) for i, s in enumerate(found) for j in range(len(s.equations))]
    named = [(i, j) for i, j in chains if found[i].equations[j].sides[0] == question]
    named *= isinstance(question, Label)
    for i, j in (named or chains)[-1:]:
        equations = list(found[i].equations)
        posed = equations[j].posed if named or question is None else question
        equations[j] = replaced(equations[j], value=value, posed=posed)
        found[i] = replaced(found[i], equations=tuple(equations))
    return found


def aside(s: Step) -> Step:
    """A step of a rule whose chains answer questions of their own, as a change of variable does."""
    return replaced(s, equations=tuple(replaced(e, posed=e.sides[0]) for e in s.equations))


def citing(last: Step, steps: Iterable[Step]) -> Step:
    """The step that ends some working, which alone ties the results on the way to its question."""
    results = (chain for s in steps for chain in s.equations if chain.posed is not None)
    return replaced(last, cites=last.cites + tuple(chain.sides[-1] for chain in results))


def inside(x: Symbol, axis: Axis) -> tuple[Condition, ...]:
    """That x lies on an axis."""
    return Region({x: axis}).facts()


def as_derivative(slope: Node, of: Node, x: Symbol, where: Sequence[Condition] = ()) -> Claimed:
    """A formula whose integral is the rise of another, between any two points of a range of x."""
    return _by_rise(slope, Leaf(IT), of, x, where)


def as_antiderivative(height: Node, of: Node, x: Symbol, where: Sequence[Condition]) -> Claimed:
    """The converse of `as_derivative`."""
    return _by_rise(height, of, Leaf(IT), x, where)


def _by_rise(
    shown: Node, slope: Node, height: Node, x: Symbol, where: Sequence[Condition]
) -> Claimed:
    (lower, upper), (start, stop) = map(Leaf, _ENDS), map(variable, _ENDS)
    claim = Equation((Integral(slope, x, lower, upper), Evaluated(height, x, lower, upper)))
    known = (c.subs({x: end}) for c in where for end in (start, stop))
    return Claimed(shown, replaced(claim, assuming=(*known, Condition(stop - start, ">"))))


def value_steps(reason: str, label: Label, value: Kernel, *written: Node) -> Iterator[Step]:
    """The one step of a value that is read off a formula."""
    yield closing(reason, label, *written, value=value)
