"""Arithmetic on results: its value and its steps, in linear time however long the chain."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from symbayes.algebra.checkpoints import Checkpoint
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import compact
from symbayes.derivation.display import show_value
from symbayes.derivation.formulas import MOST_TERMS
from symbayes.derivation.tree import Call, Explanation, Node, Power, Prose, Step
from symbayes.explanation.in_numbers.integral_steps import added, divided, multiplied
from symbayes.runtime.graphs import postorder
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_CHECKPOINT_DEPTH, _CHECKPOINT_FACTORS = 12, 200  # past these, walks of a kernel get deep or slow


class Operand(NamedTuple):
    """What an operation keeps of a result."""

    kernel: Kernel
    label: Node | None
    explanation: Explanation


@record
class Operation:
    """Explains arithmetic: each result that goes into it, once, and then the operations.

    `depth` bounds the sums, powers and logarithms inside one another since the last checkpoint.
    """

    sign: str
    value: Kernel
    operands: tuple[Operand, ...]
    depth: int

    @classmethod
    def of(cls, sign: str, value: Kernel, *operands: Operand) -> Operation:
        """An operation whose value has been found."""
        depths = (e.depth for _, _, e in operands if isinstance(e, Operation))
        depth = max(depths, default=0) + (sign not in "*/")
        if depth > _CHECKPOINT_DEPTH or (
            len(value.powers) > _CHECKPOINT_FACTORS and not value.symbols
        ):
            value, depth = as_kernel(Checkpoint(value)), 0
        return cls(sign, value, operands, depth)

    @classmethod
    def binary(cls, sign: str, left: Operand, right: Operand) -> Operation:
        """left + right, or −, × or ÷. A run of additions, or of multiplications, is one step."""
        run = left.explanation
        joins = isinstance(run, Operation) and run.sign == sign and len(run.operands) < MOST_TERMS
        if not (isinstance(run, Operation) and joins and sign in "+*"):
            return cls.of(sign, _OPERATORS[sign](left.kernel, right.kernel), left, right)
        several = (*run.operands, right)
        value = total(r.kernel for r in several) if sign == "+" else left.kernel * right.kernel
        return cls.of(sign, value, *several)

    def history(self) -> list[Operation]:
        """The operations that lead to this one, earliest first, and then itself."""

        def before(operation: Operation) -> Iterator[Operation]:
            return (e for _, _, e in operation.operands if isinstance(e, Operation))

        return list(postorder(self, before))

    def _program(self) -> list[tuple[str, list[int | Kernel]]]:
        """Each operation's sign and operands, of which an earlier outcome stands as its place."""
        history = self.history()
        places: dict[Explanation, int] = {operation: i for i, operation in enumerate(history)}
        return [(o.sign, [places.get(e, k.flat) for k, _, e in o.operands]) for o in history]

    def repeats(self, other: Explanation) -> bool:
        """Whether both do the same arithmetic on the same values, which no digits could show."""
        return isinstance(other, Operation) and self._program() == other._program()

    def __call__(self) -> Iterator[Step]:
        history = self.history()
        found = {r.explanation: r for operation in history for r in operation.operands}
        inputs = [r for e, r in found.items() if e is not tuple and not isinstance(e, Operation)]
        earlier: list[Step] = []
        for number, result in enumerate(progress(inputs, "values"), 1):
            steps = list(result.explanation())
            pairs = zip(steps[:-1], earlier, strict=False)
            shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            title = (f"Value {number}", *(() if result.label is None else (": ", result.label)))
            yield from _headed(steps[shared:], title if len(inputs) > 1 else ())
            earlier = steps
        operations = [operation._step() for operation in progress(history, "operations")]
        yield from _headed(operations, ("The values together",) if len(inputs) > 1 else ())

    def _step(self) -> Step:
        kernels = [operand.kernel for operand in self.operands]
        a, b = kernels[0], kernels[-1]
        ways: dict[str, tuple[str, Callable[[], Iterable[Node]]]] = {
            "+": ("Add.", partial(added, kernels)),
            "-": ("Subtract.", partial(added, [a, -b])),
            "*": ("Multiply.", partial(multiplied, kernels)),
            "/": ("Divide.", partial(divided, a, b)),
            "^": ("Raise to the power.", lambda: [Power(compact(a), show_value(b))]),
            "log": ("Take the natural logarithm.", lambda: [Call("log", (compact(a),))]),
        }
        reason, sides = ways[self.sign]
        return closing(reason, *sides(), value=self.value)


def _headed(steps: list[Step], heading: Prose) -> list[Step]:
    return [replace(first, heading=first.heading or heading) for first in steps[:1]] + steps[1:]
