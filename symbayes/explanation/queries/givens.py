"""What a distribution is conditioned on, written behind the bar of each of its labels."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import sympy

from symbayes.derivation.formulas import between, in_a_row
from symbayes.derivation.tree import (
    Equation,
    Explanation,
    Label,
    Leaf,
    Node,
    Prose,
    Step,
    Table,
    rebuilt,
)
from symbayes.exact.scalars import Expr
from symbayes.explanation.queries.continuation import Continuation
from symbayes.runtime.records import record

_HEADS = ("p", "f", "P", "E", "Var", "SD", "Cov", "Corr", "odds", "H")
_MOST_LISTED = 4


def node_of(given: Sequence[Expr]) -> Label:
    """v, x = 4. A step that holds this brings the condition in."""
    parts = [part for each in given for part in sorted(sympy.And.make_args(each), key=str)]
    runs: list[list[Expr]] = []
    for part in parts:
        if runs and part.is_Symbol and runs[-1][-1].is_Symbol and in_a_row([runs[-1][-1], part]):
            runs[-1].append(part)
        else:
            runs.append([part])
    nodes: list[Node] = []
    for run in runs:
        long = len(run) > _MOST_LISTED
        nodes += (Leaf(run[0]), Label("…"), Leaf(run[-1])) if long else map(Leaf, run)
    return Label("", arguments=between(", ", nodes))


def labelled(node: Node, given: Label) -> Node:
    """Each probability, density or moment in a node, with the condition."""
    if not isinstance(node, Label) or not node.arguments:
        return rebuilt(node, partial(labelled, given=given))
    words = node.arguments
    bars = [i for i, word in enumerate(words) if isinstance(word, str) and " | " in word]
    if given in words or node == given or "; " in words:  # P(x < y; shapes) names its own law
        return node
    if node.head not in _HEADS and (node.head or not bars):
        return rebuilt(node, partial(labelled, given=given))
    if not bars:
        return replace(node, arguments=(*words, " | ", given))
    before, _, after = str(words[bars[0]]).partition(" | ")
    inserted: Prose = (*[before] * bool(before), " | ", given, ", ", *[after] * bool(after))
    return replace(node, arguments=(*words[: bars[0]], *inserted, *words[bars[0] + 1 :]))


def with_labels(s: Step, change: Callable[[Node], Node]) -> Step:
    """A step with a change made to all its mathematics."""

    def prose(words: Prose) -> Prose:
        return tuple(change(word) if isinstance(word, Node) else word for word in words)

    def chain(e: Equation) -> Equation:
        return replace(e, sides=tuple(map(change, e.sides)))

    table: Table | None = s.table and replace(s.table, header=tuple(map(prose, s.table.header)))
    return replace(
        s,
        reason=prose(s.reason),
        equations=tuple(map(chain, s.equations)),
        claims=tuple(map(chain, s.claims)),
        table=table,
    )


def carried(steps: Iterable[Step], givens: Sequence[Label], *, known: bool = False) -> list[Step]:
    """The steps, with each condition in the labels from where it is brought in, if not `known`."""
    found = list(steps)
    for given in givens:
        bringing = (i for i, s in enumerate(found) if given in s.reason)
        first = 0 if known else next(bringing, len(found))
        found[first:] = (with_labels(s, partial(labelled, given=given)) for s in found[first:])
    return found


def carrying(origin: Explanation, givens: Sequence[Label]) -> list[Step]:
    return carried(origin(), givens)


@record
class Conditional(Continuation):
    """Of a query to a conditional distribution."""

    givens: tuple[Label, ...]

    @classmethod
    def of(cls, steps: Continuation, givens: tuple[Label, ...]) -> Conditional:
        return cls(**vars(steps), givens=givens)

    @property
    def final_label(self) -> Node | None:
        label = self.label
        for given in self.givens:
            label = label and labelled(label, given)
        return label

    def __call__(self) -> Iterator[Step]:
        yield from carrying(self.origin, self.givens)
        yield from self.own()

    def own(self) -> Iterator[Step]:
        return iter(carried(super().own(), self.givens, known=True))
