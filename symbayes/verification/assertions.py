"""Everything that printed steps assert, read from their tree: in chains, sentences and cells."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from symbayes.algebra.kernel import Kernel
from symbayes.derivation import tree
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import decimal, settled, show_value
from symbayes.derivation.matrices import MatrixAlgebra, holds_matrix
from symbayes.derivation.tree import is_rounded
from symbayes.errors import DivisionError
from symbayes.exact.scalars import Expr, Symbol
from symbayes.runtime.progress import progress
from symbayes.runtime.records import replaced
from symbayes.verification.estimating.translation import describe
from symbayes.verification.tabulated import by_cases, holds_table


class Equality(NamedTuple):
    """Two sides that a step, counted from 1, holds to be equal, or proportional in `varying`."""

    step: int
    left: tree.Node
    right: tree.Node
    assuming: tuple[Expr, ...]
    varying: tuple[Symbol, ...] = ()


class Gap(NamedTuple):
    """Printed mathematics that no equality accounts for."""

    step: int
    node: tree.Node
    reason: str


Assertion = Equality | Gap

_MEANING = tree.Label("", arguments=("what it stands for",))


def assertions(steps: Sequence[tree.Step]) -> Iterator[Assertion]:
    reader, algebra = _StepReader(), MatrixAlgebra()
    for step in progress(steps, "steps"):
        for found in reader.read(step):
            yield from _entrywise(found, algebra) if isinstance(found, Equality) else [found]
    yield from reader.unanswered()
    yield from _unlinked(steps)


def _entrywise(claim: Equality, algebra: MatrixAlgebra) -> Iterator[Assertion]:
    """An equality without its tables or matrices: that of two matrices is one for each entry."""
    if holds_table(claim.left) or holds_table(claim.right):
        yield from (claim._replace(left=a, right=b) for a, b in by_cases(claim.left, claim.right))
        return
    if not (holds_matrix(claim.left) or holds_matrix(claim.right)):
        yield claim
        return
    try:
        left, right = algebra.value(claim.left), algebra.value(claim.right)
    except (ValueError, DivisionError) as error:
        yield Gap(claim.step, claim.left, f"{describe(claim.left)}: {error}")
        return
    if isinstance(left, tree.Node) and isinstance(right, tree.Node):
        yield claim._replace(left=left, right=right)
        return
    a, b = algebra.array(claim.left).node(), algebra.array(claim.right).node()
    if (a.width, len(a.entries)) != (b.width, len(b.entries)):
        yield Gap(claim.step, claim.left, f"{describe(claim.left)} has another shape")
        return
    yield from (claim._replace(left=x, right=y) for x, y in zip(a.entries, b.entries, strict=True))


class _StepReader:
    """Goes through the steps in order, and remembers what each label has been set equal to."""

    def __init__(self) -> None:
        self.number = 0
        self.assuming: tuple[Expr, ...] = ()
        self.values: dict[tree.Label, tree.Node] = {}
        self.fixed: set[tree.Label] = set()  # those that may not take another value in this part
        self.open: dict[tree.Label, int] = {}  # those that are posed, and not yet worked out

    def read(self, step: tree.Step) -> Iterator[Assertion]:
        if (
            step.heading or step.particular
        ):  # a new part may use the same letters for something else
            yield from self.unanswered()
            self.fixed.clear()
        self.number += 1
        for chain in (*step.equations, *step.claims):
            self.assuming = (*step.assuming, *(c.expression() for c in chain.assuming))
            yield from self._chain(_without_letters(chain))
        self.assuming = step.assuming
        table = step.table and (step.table.header, step.table.rows, step.table.footer)
        claimed: list[tree.Claimed] = []
        yield from self._printed((step.heading, step.reason, table), claimed)
        for chain in step.equations:
            for side in chain.sides:
                yield from self._printed(side, claimed, checked=_has_value(self._resolved(side)))
        yield from self._claims(claimed)

    def unanswered(self) -> Iterator[Gap]:
        for label, number in self.open.items():
            yield Gap(number, label, f"no step works out {describe(label)} from its definition")
        self.open.clear()

    def _equal(self, a: tree.Node, b: tree.Node, varying: tuple[Symbol, ...] = ()) -> Equality:
        left, right = sorted((a, b), key=is_rounded)
        return Equality(self.number, left, right, self.assuming, varying)

    def _resolved(self, side: tree.Node) -> tree.Node:
        """A formula in labels, such as m₀/m₁, with the values that earlier steps gave them."""
        match side:
            case tree.Minor(inner):
                return self._resolved(inner)
            case tree.Fraction(top, bottom):
                parts = (
                    self.values.get(p, p) if isinstance(p, tree.Label) else p for p in (top, bottom)
                )
                return tree.Fraction(*parts)
        return side

    def _chain(self, chain: tree.Equation) -> Iterator[Assertion]:
        varying, sides = chain.up_to_constant_in, list(map(self._resolved, chain.sides))
        labels = [side for side in sides if isinstance(side, tree.Label)]
        valued = [side for side in sides if _has_value(side)]
        for side in (s for s in sides if s not in valued and s not in labels):
            yield Gap(self.number, side, f"{describe(side)} has no value")
        if not valued:
            return
        last, equal = valued[0], sides[: chain.equalities + 1]
        if varying and chain.posed is not None and chain.equalities:
            yield self._equal(chain.posed, last)
        for side in valued[1:]:
            yield self._equal(last, side, () if side in equal else varying)
            last = last if is_rounded(side) else side
        if chain.value is not None and not varying:
            yield from self._own_value(chain.value, valued[-1], last)
        if chain.posed is not None:
            yield self._equal(chain.posed, last, varying)
        elif chain.value is not None:
            yield self._equal(tree.Quantity(labels[0] if labels else _MEANING, chain.value), last)
        if not (varying and _answers(chain)) and not holds_table(last):
            for label in labels:
                yield from self._named(label, last, _answers(chain))

    def _named(self, label: tree.Label, value: tree.Node, answered: bool) -> Iterator[Equality]:
        if label in self.fixed or label in self.open:
            yield self._equal(self.values[label], value)
        if answered:
            self.open.pop(label, None)
            self.fixed.update([label] * bool(label.subscript or label.arguments))
        elif label not in self.fixed:
            self.open.setdefault(label, self.number)
        self.values[label] = value

    def _own_value(self, value: Kernel, final: tree.Node, exact: tree.Node) -> Iterator[Equality]:
        """What is printed must be the value that is handed on, to the last digit."""
        if isinstance(final, tree.Decimal) and is_rounded(final):
            yield self._equal(decimal(value, len(str(abs(final.digits.mantissa)))), final)
            if exact is final or is_rounded(settled(value)[0]):
                return
        yield self._equal(exact, show_value(value))

    def _printed(
        self, part: object, claimed: list[tree.Claimed], checked: bool = False
    ) -> Iterator[Assertion]:
        """Each number must stand in something that is `checked`."""
        if isinstance(part, tree.Annotated):
            checked = _has_value(part.shown)
            if isinstance(part, tree.Claimed):
                claimed.append(part)
            elif checked and isinstance(part, tree.Quantity):
                if isinstance(part.shown, tree.Decimal | tree.Number):
                    yield from self._own_value(part.meaning, part.shown, part.shown)
                yield self._equal(tree.Quantity(_MEANING, part.meaning), part.shown)
        elif isinstance(part, tree.Number | tree.Decimal) and not checked:
            yield Gap(self.number, part, f"nothing says what the number {describe(part)} must be")
        for child in _children(part):
            yield from self._printed(child, claimed, checked and not isinstance(part, tree.Label))

    def _claims(self, claimed: Sequence[tree.Claimed]) -> Iterator[Equality]:
        letters = dict(_binding(c) for c in claimed if c.letter != tree.IT)
        for c in claimed:
            own = {tree.IT: put_in(c.shown, letters)} if c.letter == tree.IT else {}
            left, right = (put_in(side, letters | own) for side in c.claim.sides)
            known = tuple(r for r in self.assuming if r.free_symbols.isdisjoint(letters))
            found = self._equal(left, right, c.claim.up_to_constant_in)
            yield found._replace(assuming=(*known, *(r.expression() for r in c.claim.assuming)))


def _without_letters(chain: tree.Equation) -> tree.Equation:
    """A chain with what its letters stand for put in. A label only names its letters."""
    sides, posed = chain.sides, chain.posed
    for letter, meaning in chain.where:
        sides = tuple(
            s if isinstance(s, tree.Label) else put_in(s, {letter: meaning}) for s in sides
        )
        posed = posed and put_in(posed, {letter: meaning})
    return replaced(chain, sides=sides, posed=posed)


def _binding(claimed: tree.Claimed) -> tuple[Symbol, tree.Node]:
    letter, power = claimed.letter.as_base_exp()
    return letter, claimed.shown if power == 1 else tree.Call("sqrt", (claimed.shown,))


def _answers(chain: tree.Equation) -> bool:
    """Whether a chain is held to a question, and not only to itself."""
    claimed = any(isinstance(side, tree.Claimed) for side in chain.sides)
    return claimed or chain.value is not None or chain.posed is not None


def needs_estimate(part: object) -> bool:
    """Whether a side holds a sum or an integral, written out or not."""
    posed = isinstance(part, tree.Integral | tree.Summation | tree.Quantity)
    return posed or any(map(needs_estimate, _children(part)))


def _children(part: object) -> Iterable[object]:
    if isinstance(part, tree.Annotated):
        return (part.shown,)
    return (
        part
        if isinstance(part, tuple)
        else vars(part).values()
        if isinstance(part, tree.Node)
        else ()
    )


def _has_value(part: object) -> bool:
    if isinstance(part, tree.Quantity | tree.Abbreviation | tree.Tabulated):
        return True
    if isinstance(part, tree.Over) and holds_table(part):
        return _has_value(part.body)
    return not isinstance(part, tree.Label | tree.Over) and all(map(_has_value, _children(part)))


def _is_constant(part: object, bound: frozenset[Symbol] = frozenset()) -> bool:
    match part:
        case tree.Leaf(expr):
            return bool(expr.free_symbols <= bound)
        case tree.Quantity(_, meaning):
            return meaning.symbols <= bound
        case tree.Label():
            return True
        case tree.Tabulated():
            return False
        case tree.Integral() | tree.Summation() | tree.Evaluated():
            bound |= {part.variable}
    return all(_is_constant(child, bound) for child in _children(part))


def _unsigned(node: tree.Node) -> object:
    match node:
        case tree.Group(inner) | tree.Minor(inner) | tree.Negative(inner):
            return _unsigned(inner)
        case tree.Number(value):
            return abs(value)
    return node


def _parts(part: object) -> Iterator[object]:
    if isinstance(part, tree.Node):
        yield _unsigned(part)
    for child in _children(part):
        yield from _parts(child)


def _unlinked(steps: Sequence[tree.Step]) -> Iterator[Gap]:
    """The chains of numbers that lead to no answer. One in letters is an identity, and needs none.

    Two chains are linked where a side of one stands in the other, or its step cites that side.
    """
    loose: list[tuple[int, tuple[tree.Node, ...]]] = []
    linked: list[tree.Node] = []
    for number, step in enumerate(steps, 1):
        linked += step.cites
        for chain in step.equations:
            written = (*chain.sides, *filter(None, [chain.posed]))
            named = isinstance(chain.sides[0], tree.Label)
            if _answers(chain) and (named or chain.posed is None):
                linked += written
            else:
                loose.append((number, written))
    sides: set[object] = set()
    parts: set[object] = set()
    while linked and loose:
        sides.update(map(_unsigned, linked))
        parts.update(_parts(tuple(linked)))
        waiting, linked, loose = loose, [], []
        for number, written in waiting:
            if parts.isdisjoint(map(_unsigned, written)) and sides.isdisjoint(_parts(written)):
                loose.append((number, written))
            else:
                linked += written
    for number, written in (item for item in loose if _is_constant(item[1])):
        yield Gap(number, written[0], f"{describe(written[0])} is not linked to any question")
