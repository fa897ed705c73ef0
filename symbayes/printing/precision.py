"""How many digits each rounded number gets: those asked for, and more where fewer would mislead.

Floats only choose the number of digits. The digits themselves are certified.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, zip_longest
from typing import cast

from flint import fmpq

from symbayes.algebra.evaluation import significant
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.derivation import tree
from symbayes.derivation.formulas import number
from symbayes.derivation.parts import Part, mapped, nodes_of, walk
from symbayes.derivation.tree import Decimal, Equation, Node, Number, Step, rebuilt
from symbayes.errors import UnsolvedError
from symbayes.exact.rounding import Digits
from symbayes.printing.constants import bare, worth
from symbayes.runtime.records import record, replaced

_MOST = 14  # digits that a float can plan for
_GUARD = 3  # digits that an operand may gain, so that its line can be worked as it is printed
_TRIED_ALONE = 4  # operands of a line; in a longer one all gain together
_NINES = 8  # after so many, 1 − 2.5 × 10⁻⁹ is the plainer
_WRITTEN_OUT = 6  # digits before the point, below which no power of ten is used
_MULTIPLIED_OUT = 1000  # a larger power of ten stays a power, which costs nothing
_SPREADS = {"sd ": 1, "scale ": 1, "variance ": 0.5}  # the power that makes each a length


@record
class Rounded(Node):
    """A value that is to be printed with at least so many digits, of which some are `known`."""

    value: Kernel
    least: int
    known: Digits

    @classmethod
    def of(cls, value: Kernel, least: int, known: Digits | None = None) -> "Rounded":
        """A quadrature is not run again for digits that nobody asked for."""
        if value.closed or known is None:
            known = significant(value, _MOST + 2 if value.closed else least)
        return cls(value, least, known)


def size(node: Node) -> float | None:
    """A number roughly, unless it is 0 or out of a float's range."""
    node = bare(node)
    if isinstance(node, Number):
        return _ranged(float(node.value)) if node.value.height_bits() < 900 else None
    if isinstance(node, Rounded | Decimal):
        return rough(node.known if isinstance(node, Rounded) else node.digits)
    return None


def rough(digits: Digits) -> float | None:
    within = abs(digits.magnitude) < 300 and digits.mantissa.bit_length() < 900
    return _ranged(float(f"{digits.mantissa}e{digits.exponent}")) if within else None


def _ranged(x: float) -> float | None:
    return float(f"{x:.{_MOST}g}") or None


def place(x: float) -> int:
    """The power of ten of the leading digit."""
    return math.floor(math.log10(abs(x)))


class Precision:
    """The last decimal place that matters in each number of some parts that are read together."""

    def __init__(self, parts: Sequence[Part], digits: int) -> None:
        inside = list(walk(tuple(parts)))
        self.spreads = [s for n in inside if isinstance(n, tree.Label) and (s := _spread(n))]
        self.digits = digits
        self.places: dict[float, int] = {}
        self._tell_apart(_distinct(inside))
        self.least: dict[float | None, int] = {}
        """By size, so that a quantity is printed in one way throughout."""
        for node in inside:
            if isinstance(node, Rounded) and (x := _key(node)):
                self.least[x] = max(self.least.get(x, 0), node.least)
        steps = [part for part in parts if isinstance(part, Step)]
        self.columns = [
            {_key(n) for n in nodes_of(column) if isinstance(n, Rounded)}
            for table in (step.table for step in steps if step.table)
            for column in zip_longest(*filter(None, table.rows), fillvalue=())
        ]
        self.guards: dict[float | None, int] = {}
        chains = [c for p in parts for c in (p.equations if isinstance(p, Step) else (p,))]
        work = [pair for chain in chains if isinstance(chain, Equation) for pair in _sums(chain)]
        # A result may be an operand further on, so the last lines have the first say.
        while sum(self._guard(side, result) for side, result in reversed(work)):
            pass

    def part(self, part: Part) -> Part:
        """With its digits, and without the arithmetic that would not give its printed result."""
        if isinstance(part, Step):
            part = replaced(part, equations=tuple(map(self._workable, part.equations)))
        elif isinstance(part, Equation):
            part = self._workable(part)
        return cast(Part, mapped(part, self.written))

    def _workable(self, chain: Equation) -> Equation:
        wrong = [side for side in _work(chain) if self._miss(side, chain.sides[-1])]
        first, *others = chain.sides
        return replaced(chain, sides=(first, *(side for side in others if side not in wrong)))

    def _guard(self, side: Node, result: Node) -> bool:
        """Give the operands the fewest further digits that lead to the result. True if any."""
        if not self._miss(side, result):
            return False
        before = self.guards
        keys = list(dict.fromkeys(_key(n) for n in walk(side) if isinstance(n, Rounded)))
        gained = before.get(_key(result), 0) if isinstance(result, Rounded) else 0
        for count in range(1, gained + _GUARD + 1):
            for chosen in (*([key] for key in keys[:_TRIED_ALONE]), keys):
                columns = (column for column in self.columns if column.intersection(chosen))
                raised = {
                    key: max(count, before.get(key, 0)) for key in set(chosen).union(*columns)
                }
                self.guards = before | raised
                if not self._miss(side, result):
                    return True
        self.guards = before
        return False

    def _miss(self, side: Node, result: Node) -> bool:
        """Whether the arithmetic, done on the printed digits, rounds to another result."""
        end = self.written(bare(result))
        if not isinstance(end, Decimal):
            return False
        shown = str(abs(end.digits.mantissa))
        count = max(len(shown.rstrip("0")), self.digits) if end.digits.exact else len(shown)
        with suppress(UnsolvedError):
            value = worth(_at_face_value(self.written(side)))
            if value is not None and value.closed:
                return _stripped(significant(value, count)) != _stripped(end.digits)
        return False

    def _tell_apart(self, sizes: list[float]) -> None:
        """Numbers that would print alike show two digits of the range that they cover."""
        clusters = [sizes[:1]]
        for low, high in pairwise(sizes):
            unit = 10.0 ** (place(high) - self.digits + 1)
            if high - low >= unit / 100 and round(low / unit) != round(high / unit):
                clusters.append([])
            clusters[-1].append(high)
        for cluster in clusters:
            # A sum and its one large term are next to each other, but that is nothing to show.
            negligible = len(cluster) == 2 and cluster[1] / cluster[0] - 1 < 0.1 ** (
                self.digits + 3
            )
            if len(cluster) > 1 and not negligible:
                self.places |= dict.fromkeys(cluster, place(cluster[-1] - cluster[0]) - 1)

    def written(self, node: Node) -> Node:
        if not isinstance(node, Rounded):
            return rebuilt(node, self.written)
        node = replaced(node, least=self.least.get(_key(node), node.least))
        x, known = size(node), len(str(abs(node.known.mantissa)))
        wanted = node.least if x is None else place(x) - self._last_place(x, node.least) + 1
        if x is not None and abs(x - 1) < 10.0**-node.least * 5:
            if (gap := _gap_from_one(node)) is None:
                wanted = known if not node.value.closed else wanted
            elif -gap.magnitude > max(_NINES, node.least):
                return tree.Sum((Number(fmpq(1)), Decimal(gap)))
            else:
                wanted = max(wanted, (gap.mantissa > 0) - gap.magnitude)
        wanted = max(wanted, node.least) + (self.guards.get(abs(x), 0) if x else 0)
        count = max(node.least, min(wanted, known, _MOST))
        return Decimal(node.known if count == known else significant(node.value, count))

    def _last_place(self, x: float, least: int) -> int:
        places = [place(x) - least + 1, self.places.get(abs(x), 10**3)]
        if least - 1 <= place(x) < _WRITTEN_OUT:
            places.append(-1 if 1600 <= abs(x) < 2100 else 0)  # it may be a year
        near = (sd for centre, sd in self.spreads if abs(abs(x) - abs(centre)) < 5 * sd)
        return min(places + [place(sd) - 1 for sd in near])


def _key(node: Rounded) -> float | None:
    return (x := size(node)) and abs(x)


def _work(chain: Equation) -> list[Node]:
    """The sides that do arithmetic on rounded numbers, in a chain that ends in a decimal."""
    *sides, end = chain.sides
    if chain.up_to_constant_in or not isinstance(bare(end), Rounded | Decimal):
        return []
    sides = [s for s in sides if not isinstance(bare(s), tree.Label | Rounded)]
    return [s for s in sides if any(isinstance(n, Rounded) for n in walk(s))]


def _sums(chain: Equation) -> Iterator[tuple[Node, Node]]:
    """Each piece of arithmetic with its result, which may stand inside the next side."""
    for before, after in pairwise(chain.sides):
        yield from _reduced(before, after)
    yield from ((side, chain.sides[-1]) for side in _work(chain))


def _reduced(before: Node, after: Node) -> Iterator[tuple[Node, Node]]:
    """As the argument is in Φ((6 − 5.906)/0.1952) ≈ Φ(0.4831)."""
    old, new = tree.subnodes(before), tree.subnodes(after)
    if isinstance(after, Rounded) and old:
        yield before, after
    elif type(before) is type(after) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from _reduced(*pair)


def _stripped(digits: Digits) -> tuple[int, int]:
    """The mantissa without its last zeros, and its exponent."""
    mantissa, exponent = int(digits.mantissa), digits.exponent
    while mantissa and not mantissa % 10:
        mantissa, exponent = mantissa // 10, exponent + 1
    return mantissa, exponent if mantissa else 0


def _at_face_value(node: Node) -> Node:
    if isinstance(node, Decimal):
        mantissa, exponent = node.digits.mantissa, node.digits.exponent
        if abs(exponent) <= _MULTIPLIED_OUT:
            return Number(node.digits.face_value)
        return tree.Product((number(int(mantissa)), tree.Power(number(10), number(exponent))))
    return (
        _at_face_value(node.shown)
        if isinstance(node, tree.Annotated)
        else rebuilt(node, _at_face_value)
    )


def _distinct(nodes: Iterable[Node]) -> list[float]:
    """The sizes of the numbers, less those that may be another of them, known to fewer digits."""
    errors: dict[float, float] = {}
    for node in nodes:
        if isinstance(node, Number | Decimal | Rounded) and (x := size(node)) is not None:
            digits = (
                None
                if isinstance(node, Number)
                else node.known
                if isinstance(node, Rounded)
                else node.digits
            )
            error = 0 if digits is None or digits.exact else 10.0**digits.exponent
            errors[abs(x)] = min(errors.get(abs(x), math.inf), max(error, abs(x) * 1e-12))
    found: list[float] = []
    for x in sorted(errors):
        if not found or x - found[-1] > errors[x] + errors[found[-1]]:
            found.append(x)
        elif errors[x] < errors[found[-1]]:
            found[-1] = x
    return found


def _gap_from_one(node: Rounded) -> Digits | None:
    """A value less 1, if that is known not to be 0."""
    with suppress(UnsolvedError):
        if (
            node.value.closed
            and (gap := significant(node.value - as_kernel(1), node.least)).mantissa
        ):
            return gap
    return None


def _spread(name: tree.Label) -> tuple[float, float] | None:
    """The centre and the width of a distribution such as Normal(10000.3, sd 0.01)."""
    centre = None
    for word, node in pairwise(("", *name.arguments)):
        x = size(node) if isinstance(node, Node) else None
        if word in _SPREADS and centre is not None and x is not None:
            return centre, abs(x) ** _SPREADS[word]
        centre = x if word in ("", "location ") else centre
    return None
