"""What all notations share: where brackets, dots and signs go, and where a line may break."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from flint import fmpq, fmpz

from symbayes.algebra.rows import Squared, Statistic
from symbayes.algebra.statistics import Inseparable
from symbayes.derivation import tree
from symbayes.derivation.answer_forms import show_answer
from symbayes.derivation.formulas import LONGEST, between, elided, unwieldy
from symbayes.derivation.matrices import OPERATIONS
from symbayes.derivation.tree import Node
from symbayes.exact.categories import Category
from symbayes.exact.functions import FUNCTIONS
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import Expr, Symbol
from symbayes.printing import letters, numerals
from symbayes.printing.boxes import Box, Rank, glued, spread
from symbayes.printing.leaves import opened, phrase

_DIGITS_A_RUN = 30
_REDUCTIONS = {"sum": "∑", "product": "∏"}
_ORPHAN = 3  # a numerator narrower than this is not left at the end of a line
_FEWEST_DIGITS = 26  # an abbreviation is as wide as this

_PRIMED: dict[Node, str] = {tree.Number(fmpq(k)): "ψ" + "'" * k for k in (1, 2)}


class Notation:
    """Writes nodes as boxes, none of whose runs is much wider than `room`.

    A subclass supplies the marks. The forms here are linear and can break anywhere; a subclass
    overrides one where it has a better form that fits.
    """

    def __init__(self, room: float) -> None:
        self.room = room
        self._longest = max(_FEWEST_DIGITS, int(min(LONGEST, room)))

    def narrowed(self, room: float) -> Notation:
        """The same notation with another `room`."""
        raise NotImplementedError

    def mark(self, text: str) -> Box:
        """Digits, punctuation or a sign, given in Unicode with the spaces that it has in text."""
        raise NotImplementedError

    def words(self, text: str) -> Box:
        raise NotImplementedError

    def symbol(self, name: str) -> Box:
        raise NotImplementedError

    def head(self, word: str, subscript: str = "") -> Box:
        """The name of a label or a function."""
        raise NotImplementedError

    def upright(self, letter: str) -> Box:
        """A letter that names a function, and no quantity."""
        return self.head(letter)

    def script(self, base: Box, mark: str, node: Node) -> Box:
        """A base with a node above it (^) or below it (_)."""
        raise NotImplementedError

    def sign(self, sign: str, index: Node | None, ends: tuple[Node, ...]) -> Box:
        """∫ or ∑, with its index and its two ends if it has them, and the space after it."""
        raise NotImplementedError

    def over_rows(self, sign: str, index: str) -> Box:
        """∑ or ∏ over the rows of the data. With no index, it is small and stands in a formula."""
        raise NotImplementedError

    def evaluated(self, node: tree.Evaluated) -> Box:
        raise NotImplementedError

    def transposed(self, box: Box) -> Box:
        raise NotImplementedError

    def joint(self, left: Box, right: Box) -> str:
        """What stands between two factors that need no dot."""
        raise NotImplementedError

    def write(self, node: Node) -> Box:
        match node:
            case tree.Number(value):
                return self.cut_short(value) if unwieldy(value) else self.number(value)
            case tree.Leaf(expr):
                return self.leaf(expr)
            case tree.Power(base, exponent):
                return self.power(base, exponent)
            case tree.Sum(terms):
                return self.sum(terms)
            case tree.Product(factors, dotted):
                return self.product([self.write(factor) for factor in factors], dotted)
            case tree.Fraction(numerator, denominator):
                return self.fraction(self.tier(numerator), self.tier(denominator))
            case tree.Negative(operand):
                return self.negative(self.write(operand))
            case tree.Decimal(digits):
                return self.decimal(digits)
            case tree.Group(inner):
                return self.bracketed(self.write(inner))
            case tree.Minor(inner) | tree.Annotated(inner):
                return self.write(inner)
            case tree.Call("sqrt", (tree.Leaf(Squared() as variance),)):
                return self.symbol(variance.root).that(letters=True)
            case tree.Matrix():
                return self.matrix(node).that(letters=True)
            case tree.Call(name, (operand, *place)) if name in OPERATIONS:
                return self.operation(name, operand, place).that(letters=True)
            case tree.Call(name, arguments):
                return self.call(name, arguments).that(letters=True)
            case tree.Label():
                return self.label(node)
            case tree.Integral(body, x, lower, upper):
                return self.integral(self.sign("∫", None, (lower, upper)), body, (x,))
            case tree.Summation(body, x, lower, upper):
                return self.summation(self.sign("∑", tree.Leaf(x), (lower, upper)), body)
            case tree.Indexed(reduction, body, frame):
                sign = self.over_rows(_REDUCTIONS[reduction], next(iter(frame.columns)).index)
                return self.summation(sign, body)
            case tree.Evaluated():
                return self.evaluated(node)
            case tree.Verbatim(source):
                return Box(source, len(source)).that(Rank.RELATION)
            case tree.Over(body, variables, False):
                return self.integral(self.sign("∫", None, ()), body, variables)
            case tree.Over(body, variables):
                index = phrase(*between(", ", elided(variables, tree.Leaf, 3)))
                return self.summation(self.sign("∑", index, ()), body)
        raise TypeError(f"A {type(node).__name__} is not a node of the display tree.")

    def side(self, node: Node) -> Box:
        """A whole side of an equation, where a long fraction is the answer and stays whole."""
        while isinstance(node, tree.Annotated):
            node = node.shown
        return self.number(node.value) if isinstance(node, tree.Number) else self.write(node)

    def inner(self, node: Node) -> Box:
        """A node as an argument."""
        return self.write(node)

    def operand(self, node: Node) -> Box:
        """A node among the words of a label."""
        return self.inner(node)

    def tier(self, node: Node) -> Box:
        """A node above or below a line."""
        return self.write(node)

    def bracketed(self, box: Box, pair: str = "()") -> Box:
        return glued(self.mark(pair[0]), box, self.mark(pair[1])).that(numeral=False)

    def at_least(self, rank: Rank, box: Box) -> Box:
        return self.bracketed(box) if box.rank < rank else box

    def whole(self, n: fmpz) -> Box:
        digits = numerals.whole(n, self._longest)
        box = self.mark(digits) if isinstance(digits, str) else self.abbreviated(digits)
        box.numeral = True
        return box

    def abbreviated(self, n: numerals.Abbreviated) -> Box:
        count = self.words(f" ({n.length:,} digits)")
        return glued(self.mark(f"{n.head}…{n.tail}"), count).that(Rank.QUOTIENT, closed=False)

    def number(self, value: fmpq) -> Box:
        p, q = value.p, value.q
        box = self.whole(abs(p))
        if q != 1:
            box = self.fraction(box, self.whole(q))
        return self.negative(box) if p < 0 else box

    def cut_short(self, value: fmpq) -> Box:
        """A fraction's first decimals, and a sign that more follow."""
        return self.decimal(numerals.leading(value), "…").that(rounded=False)

    def decimal(self, digits: Digits, more: str = "") -> Box:
        shown, tens = numerals.unsigned(digits)
        shown += "" if digits.exact else more
        starts = range(0, len(shown), _DIGITS_A_RUN)
        box = spread([self.mark(shown[i : i + _DIGITS_A_RUN]) for i in starts], self.room)
        if tens is not None:
            scale = self.script(self.mark(" × 10"), "^", tree.Number(fmpq(tens)))
            box = spread([box, scale], self.room).that(Rank.QUOTIENT, closed=False)
        box.that(numeral=True, rounded=not digits.exact)
        return self.negative(box) if digits.mantissa < 0 else box

    def leaf(self, expr: Expr) -> Box:
        if isinstance(expr, Squared):
            return self.power(tree.Leaf(Symbol(expr.root)), tree.Number(fmpq(2)))
        if isinstance(expr, Inseparable):
            return self.statistic(expr.statistic)
        if isinstance(expr, Statistic) and expr.reduction != "mean":
            return self.statistic(expr)
        if expr.is_Symbol:
            return self.symbol(expr.name).that(letters=True)
        if expr is sympy.oo:
            return self.mark("∞")
        if isinstance(expr, Category):
            return self.category(expr)
        if isinstance(expr, sympy.Piecewise) and (cases := self.cases(expr)) is not None:
            return cases
        return self.write(opened(expr))

    def category(self, label: Category) -> Box:
        return self.write(opened(label))

    def statistic(self, of: Statistic) -> Box:
        """Σyᵢ, which reaches no further than one term."""
        if of.reduction in _REDUCTIONS:
            head = self.over_rows(_REDUCTIONS[of.reduction], "")
        else:
            head = glued(self.head(of.reduction), self.mark(" "))
        node = show_answer(of.body)
        if isinstance(node, tree.Power) and isinstance(node.base, tree.Call):
            node = tree.Power(tree.Group(node.base), node.exponent)  # not the square of the sum
        body = self.at_least(Rank.PRODUCT, self.write(node))
        return glued(head, body).that(
            Rank.PRODUCT, letters=True, closed=False, worded=of.reduction not in _REDUCTIONS
        )

    def cases(self, expr: sympy.Piecewise) -> Box | None:
        """A piecewise expression with one case a row, if the notation has that and it fits."""
        return None

    def negative(self, box: Box) -> Box:
        box = self.at_least(Rank.QUOTIENT, box)
        return glued(self.mark("−"), box).that(Rank.NEGATIVE, closed=box.closed, worded=box.worded)

    def sum(self, terms: Sequence[Node]) -> Box:
        if len(terms) < 2:
            return self.write(terms[0]) if terms else self.number(fmpq())
        parts = []
        for i, term in enumerate(terms):
            size = _without_minus(term) if i else None
            box = self.write(size or term)
            if box.greedy and i + 1 < len(terms):
                box = self.bracketed(box)
            box = self.at_least(Rank.QUOTIENT if i else Rank.NEGATIVE, box)
            parts.append(glued(self.mark(" − " if size else " + "), box) if i else box)
        return spread(parts, self.room).that(Rank.SUM)

    def product(self, boxes: Sequence[Box], dotted: bool = False) -> Box:
        if len(boxes) < 2:
            return boxes[0] if boxes else self.number(fmpq(1))
        factors = []
        for i, box in enumerate(boxes):
            swallows = box.greedy and i + 1 < len(boxes)
            least = Rank.QUOTIENT if i else Rank.NEGATIVE
            factors.append(self.bracketed(box) if swallows else self.at_least(least, box))
        parts, last = [factors[0]], factors[0]
        dotted |= sum([box.width + 1 for box in factors]) > self.room  # a break needs a sign
        rank = min(Rank.PRODUCT, *(box.rank for box in factors))
        for box in factors[1:]:
            dot = dotted or box.numeral or not box.letters or not last.closed
            parts.append(glued(self.mark(" · " if dot else self.joint(last, box)), box))
            last, rank = box, min(rank, Rank.QUOTIENT) if dot else rank
        whole = spread(parts, self.room) if dotted else glued(*parts)
        return whole.that(rank, closed=last.closed, worded=last.worded or factors[0].worded)

    def fraction(self, top: Box, bottom: Box) -> Box:
        top = self.bracketed(top) if top.greedy else self.at_least(Rank.PRODUCT, top)
        below = glued(self.mark("/"), self.at_least(Rank.POWER, bottom))
        box = glued(top, below) if top.width < _ORPHAN else spread([top, below], self.room)
        return box.that(Rank.QUOTIENT, closed=False, numeral=True)

    def power(self, base: Node, exponent: Node) -> Box:
        return self.script(self.at_least(Rank.ATOM, self.write(base)), "^", exponent)

    def listed(self, items: Sequence[Box]) -> Box:
        comma = self.mark(", ")
        return spread([*(glued(item, comma) for item in items[:-1]), items[-1]], self.room)

    def applied(self, head: Box, arguments: Box, pair: str = "()") -> Box:
        return glued(head, self.bracketed(arguments, pair)).that(worded=True, letters=True)

    def call(self, name: str, arguments: Sequence[Node]) -> Box:
        f = FUNCTIONS.get(name)
        if f and f.orders:
            return self.hypergeometric(*f.orders, arguments)
        if name == "loggamma":
            return self.call("log", [tree.Call("gamma", tuple(arguments))])
        if name == "beta_cdf":
            head, arguments = self.script(self.head("I"), "_", arguments[0]), arguments[1:]
        elif name == "student_cdf":
            head, arguments = self.script(self.head("T"), "_", arguments[1]), arguments[:1]
        elif name == "polygamma" and arguments[0] in _PRIMED:
            head, arguments = self.head(_PRIMED[arguments[0]]), arguments[1:]
        elif name == "beta":
            head = self.upright("B")  # apart from the B of a Bayes factor
        else:
            head = self.head(f.printed if f and f.printed else name)
        boxes = [self.inner(argument) for argument in arguments]
        if name == "factorial":
            operand = self.at_least(Rank.ATOM, boxes[0])
            box = glued(operand, self.mark("!")).that(Rank.POWER, worded=True)
            return box.that(numeral=operand.numeral)
        if name == "Abs":
            return self.bracketed(boxes[0], "||").that(worded=True)
        return self.applied(head, self.listed(boxes))

    def matrix(self, node: tree.Matrix) -> Box:
        """(5, 15; 15, 55), or (1, 2)ᵀ for a column."""
        cells = [self.inner(cell) for cell in node.entries]
        if node.width == 1:
            return self.transposed(self.bracketed(self.listed(cells)))
        rows = [self.listed(cells[i : i + node.width]) for i in range(0, len(cells), node.width)]
        ended = [glued(row, self.mark("; ")) for row in rows[:-1]]
        return self.bracketed(spread([*ended, rows[-1]], self.room))

    def operation(self, name: str, operand: Node, place: Sequence[Node]) -> Box:
        """One of those on matrices."""
        if name == "diag" and isinstance(operand, tree.Matrix):
            cells = [self.inner(cell) for cell in operand.entries]
            return self.applied(self.head(name), self.listed(cells))
        if name == "inverse":
            return self.power(operand, tree.Number(fmpq(-1)))
        box = self.write(operand)
        if name == "det":
            return self.bracketed(box, "||")
        if name == "transpose":
            return self.transposed(self.at_least(Rank.ATOM, box))
        indices = [self.write(i).text for i in place]
        below = self.head("", ("," if max(map(len, indices)) > 1 else "").join(indices))
        return glued(self.bracketed(box), below).that(worded=True)

    def hypergeometric(self, p: int, q: int, arguments: Sequence[Node]) -> Box:
        """₂F₁(a, b; c; z) and the like."""
        *parameters, z = map(self.inner, arguments)
        rows = (
            glued(self.listed(row), self.mark("; ")) for row in (parameters[:p], parameters[p:])
        )
        head = glued(self.head("", str(p)), self.head("F", str(q)))
        # As with a numeral, a dot keeps its first index from joining the factor before it.
        return self.applied(head, spread([*rows, z], self.room)).that(numeral=True)

    def label(self, node: tree.Label) -> Box:
        if node == tree.ELLIPSIS:
            return self.mark("⋯").that(letters=True, worded=True)
        if not node.arguments:
            return self.head(node.head, node.subscript).that(letters=True)
        parts = [self.phrase(w) if isinstance(w, str) else self.operand(w) for w in node.arguments]
        inside = spread(parts, self.room)
        if not node.head:
            return inside.that(Rank.RELATION)
        box = self.applied(self.head(node.head, node.subscript), inside, node.brackets)
        return box.that(rounded=False, closed=True)

    def phrase(self, text: str) -> Box:
        """Words, which may break at their spaces if they are long."""
        if len(text) < self.room / 2:
            return self.words(text)
        first, *others = text.split(" ")
        return spread([self.words(first), *(self.words(" " + w) for w in others)], self.room / 2)

    def integral(self, sign: Box, body: Node, variables: Sequence[Symbol]) -> Box:
        box = self.headed(sign, body)
        for letter in elided(variables, tree.Leaf, 4):
            d = self.mark(" ") if letter == tree.ELLIPSIS else self.mark(" d")
            name = self.write(letter)
            word = isinstance(letter, tree.Leaf) and len(letters.parts(letter.expr.name).stem) > 1
            box = self.attached(box, glued(d, self.bracketed(name) if word else name))
        return box.that(Rank.QUOTIENT, letters=True, closed=False, worded=True, greedy=False)

    def summation(self, sign: Box, body: Node) -> Box:
        return self.headed(sign, body).that(Rank.QUOTIENT, letters=True, worded=True, greedy=True)

    def headed(self, sign: Box, body: Node) -> Box:
        """A body after its sign. Of several signs in a row, only the last must share its line."""
        taken = 0 if isinstance(body, tree.Integral) else sign.width
        inner = self.narrowed(max(self.room - taken, min(self.room, _DIGITS_A_RUN)))
        return self.attached(sign, inner.at_least(Rank.QUOTIENT, inner.write(body)))

    def attached(self, left: Box, right: Box) -> Box:
        """Two boxes with no break between them, unless the line would be too wide without one."""
        fits = left.runs[-1].width + right.runs[0].width <= self.room + 4
        return glued(left, right) if fits else spread([left, right], self.room)


def _without_minus(node: Node) -> Node | None:
    """What is subtracted, if a term begins with a minus sign."""
    match node:
        case tree.Negative(operand):
            return operand
        case tree.Number(value) if value < 0:
            return tree.Number(-value)
        case tree.Decimal(Digits(mantissa, exponent, exact)) if mantissa < 0:
            return tree.Decimal(Digits(-mantissa, exponent, exact))
        case tree.Annotated(shown):
            return _without_minus(shown)
    return None
