"""`Result`: a value whose digits, exact form and derivation are each found only when asked for."""

from __future__ import annotations

import math
import operator
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial, partialmethod
from numbers import Number
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra import evaluation
from symbayes.algebra.checkpoints import open_factors
from symbayes.algebra.factors import Logarithm
from symbayes.algebra.formulas import expression, same_formula
from symbayes.algebra.indexing import to_indexed
from symbayes.algebra.kernel import Kernel, as_kernel, value_power
from symbayes.algebra.statistics import in_power_sums
from symbayes.data.assignments import Assignment, is_data_key, require_mapping
from symbayes.data.columns import is_collection
from symbayes.data.reading import read_count, read_scalar, shown
from symbayes.derivation import tree
from symbayes.derivation.answer_forms import regrouped, show_answer, with_one_product
from symbayes.derivation.claims import answering
from symbayes.derivation.display import quoted, settled, short_formula, show
from symbayes.derivation.formulas import between, show_expression
from symbayes.derivation.tree import Equation, Explanation, Leaf, Node, Prose, Step, equation, step
from symbayes.errors import DivisionError, InputError, InputTypeError, SymbayesError
from symbayes.exact.scalars import Expr, as_integer, from_sympy
from symbayes.integration.engine import listing
from symbayes.printing import markdown, text
from symbayes.printing.number_style import NumberStyle
from symbayes.printing.printed import Printed
from symbayes.results import formatting, substitution
from symbayes.results.derivation import Derivation
from symbayes.results.operations import Operand, Operation
from symbayes.results.printable import Passage
from symbayes.results.provisos import Premise, Provisos
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    import numpy

    from symbayes.verification.report import Check


_PRINTED_DIGITS = 20_000  # an exact value up to this long is computed for printing
_PRINTABLE_DIGITS = 4000  # Python prints no whole number much longer


class Result(Passage):
    """An exact answer: `.value` in SymPy, certified digits, and its `.derivation`.

    Results do arithmetic with each other and with numbers, compare exactly, and can stand in
    SymPy expressions.
    """

    approximate = False
    """Whether it rests on Laplace's method. What is computed from it then does too."""

    def __init__(
        self,
        kernel: Kernel,
        label: Node | None,
        explanation: Explanation,
        assumed: tuple[Premise, ...] = (),
    ) -> None:
        self.kernel = kernel
        self.label = label
        self.explanation = explanation
        self.assumed = assumed

    def __getstate__(self) -> dict[str, Any]:
        """Without what was computed, which SymPy would evaluate afresh on loading."""
        kept = {
            name: x
            for name, x in vars(self).items()
            if name not in ("value", "derivation", "_provisos")
        }
        # Pickle recurses, but not into what it has met, so the earliest operations go first.
        chain = self.explanation
        return {"_history": chain.history(), **kept} if isinstance(chain, Operation) else kept

    @cached_property
    def value(self) -> Expr:
        """The exact value. Past 10⁷ digits it is refused; digits and printing still work."""
        self._remarks()  # for its time limit
        if not (self.symbolic or self.kernel.closed) and self.kernel.digits > _PRINTABLE_DIGITS:
            from symbayes.integration.sympy_integrator import with_powers_inside  # slow to import

            if (short := with_powers_inside(self.kernel)) is not None:
                return short
        formula = self._provisos.formula
        return to_indexed(regrouped(with_one_product(formula))) if self.symbolic else formula

    @cached_property
    def _provisos(self) -> Provisos:
        return Provisos(self.kernel, self.assumed)

    @property
    def conditions(self) -> tuple[Expr, ...]:
        """The SymPy relations that a symbolic value assumes of its symbols."""
        return tuple(map(to_indexed, self._provisos.relations))

    @cached_property
    def derivation(self) -> Derivation:
        """The steps that lead to the value, for printing and for `verify()`."""
        steps: list[Step] = []
        start = 0  # of the steps since the last heading
        for new in answering(self.explanation(), self.label, self.kernel):
            start = len(steps) if new.heading else start
            if not new.equations or new.detail == "brief" or new not in steps[start:]:
                steps.append(new)
        if self._provisos.stated:
            steps.append(step(("This holds ", *self._proviso(), "."), detail="brief"))
        return Derivation(steps)

    def subs(self, values: Mapping[Any, Any]) -> Result:
        """The result with values for some of its letters, or data for a `Sample`, which also set
        its size. Values that break the `conditions` are refused."""
        provisos = self._provisos
        assignment = Assignment.read(values, substitution.symbols_in(provisos))
        assumed = substitution.remaining(provisos, assignment)
        kernel = substitution.substituted(self.kernel, assignment, provisos.known)
        if not kernel.symbols:
            kernel = substitution.with_integrals(self.kernel, assignment) or kernel
        label = self.label and substitution.label_with(
            self.label, assignment.values(self.kernel.flat.symbols)
        )
        found = Result(kernel, label, partial(self._steps_at, assignment, label, kernel), assumed)
        return replaced(found, approximate=True) if self.approximate else found

    def _steps_at(self, assignment: Assignment, label: Node | None, value: Kernel) -> list[Step]:
        from symbayes.explanation.lessons.substitution_steps import result_steps

        formula = self.statement().sides[-1] if self.symbolic else None
        last = result_steps(formula, self.kernel.flat.symbols, assignment, label, value)
        return [*self.derivation.steps, *last]

    def evaluate(self, values: Mapping[Any, Any]) -> numpy.ndarray[Any, Any]:
        """As `subs`, over arrays that broadcast: a NumPy array of correctly rounded floats."""
        from symbayes.results import arrays

        require_mapping(values)
        letters = self.kernel.symbols | self._provisos.valid.symbols
        plain = all(isinstance(v, Number) or is_collection(v) for v in values.values())
        if plain and values.keys() <= letters and all(type(x) is sympy.Symbol for x in letters):
            general, grid = self, arrays.Grid(values)
        else:  # data, statistics and formulas go in first, with a letter for each array
            varying = {
                key: key if isinstance(key, sympy.Symbol) else sympy.Dummy(shown(key))
                for key, value in values.items()
                if is_collection(value) and not is_data_key(key)
            }
            general = self.subs({**values, **varying})
            grid = arrays.Grid({x: values[key] for key, x in varying.items()})
        if missing := general.kernel.flat.symbols - grid.values.keys():
            raise InputError(f"No value is given for {listing(missing)}. Give one, or use .subs.")
        return arrays.floats(general._provisos, grid, lambda point: general.subs(point).kernel)

    def evalf(self, digits: int = 15) -> Expr:
        """A SymPy Float, correctly rounded to so many significant digits."""
        return formatting.to_sympy_float(self._number, read_count(digits, "the number of digits"))

    def log(self) -> Result:
        """The natural logarithm, which stays in the range of a float when the value does not."""
        if not self.symbolic and evaluation.sign(self.kernel) <= 0:
            raise InputError(f"The logarithm needs a value above zero, and this one is {self:.6g}.")
        return _combined("log", as_kernel(Logarithm(self.kernel)), self)

    def check(self) -> Check:
        """An independent floating-point estimate of the defining sum or integral."""
        from symbayes.verification.report import check

        return check(self.kernel)

    @property
    def symbolic(self) -> bool:
        """Whether the value holds symbols, and so has no digits."""
        return bool(self.kernel.flat.symbols)

    @property
    def _number(self) -> Kernel:
        if self.symbolic:
            if not self.conditions and self.value.is_number:  # its letters cancel
                return as_kernel(from_sympy(self.value))
            names = ", ".join(sorted(map(str, self.kernel.flat.symbols)))
            raise InputTypeError(
                f"This result is a formula in {names}, so it has no digits. Read it in .value, or "
                f"put numbers for {names} in with .subs. To average over {names}, ask a joint "
                f"distribution that includes {names}."
            )
        return self.kernel

    def __float__(self) -> float:
        return formatting.to_float(self._number)

    def __int__(self) -> int:
        return math.ceil(self) if self < 0 else math.floor(self)

    __trunc__ = __int__

    def __floor__(self) -> int:
        return formatting.floor(self._number)

    def __ceil__(self) -> int:
        return -formatting.floor(-self._number)

    def __round__(self, places: int | None = None) -> float | int:
        if not isinstance(places, SupportsIndex | None):
            raise InputTypeError(f"The places are {shown(places)}. Give a whole number.")
        rounded = formatting.fixed(self._number, 0 if places is None else operator.index(places))
        if places is None:
            return int(rounded.mantissa)
        number = float(f"{rounded.mantissa}e{-places}")
        return float(self) if math.isinf(number) else number  # which refuses what is out of range

    def __format__(self, specification: str) -> str:
        return formatting.formatted(self._number, specification) if specification else str(self)

    def __bool__(self) -> bool:
        return evaluation.sign(self._number) != 0

    def _sympy_(self) -> Expr:
        return self.value

    def statement(self) -> Equation:
        """label = exact value ≈ decimal."""
        sides = settled(self.kernel)
        if self.symbolic and (short := short_formula(self.kernel, self._provisos.known)):
            merged = with_one_product(self._provisos.formula)
            sides = (short if merged is self._provisos.formula else show_answer(merged),)
        if not self.symbolic and isinstance(sides[0], tree.Decimal):
            sides = (*self._long_value(), *sides)
        return equation(*([] if self.label is None else [self.label]), *sides)

    def _long_value(self) -> tuple[Node, ...]:
        if not self.kernel.closed:
            short = not self._remarks() and self.kernel.digits <= _PRINTED_DIGITS
            return (show_expression(self.value),) if short else ()
        value = evaluation.short_value(self.kernel, _PRINTED_DIGITS)
        return (show(value),) if isinstance(value, fmpq) else ()

    def _remarks(self) -> list[str]:
        """Why parts of the value have no closed form. Seeking one for each has one time limit."""
        if self.kernel.closed:
            return []
        deadline, remarks = time.monotonic() + limits.SEEKING_SECONDS, []
        for factor in open_factors(self.kernel):
            if time.monotonic() > deadline:
                factor.give_up()
            remarks.append(factor.remark)
        return list(dict.fromkeys(filter(None, remarks)))

    def _proviso(self) -> Prose:
        return ("provided that ", *between(", ", map(Leaf, self._provisos.stated)))

    def note(self) -> Prose:
        """What is said in words beneath the value."""
        caveat = self._caveat() if self.approximate else ()
        if self._provisos.stated:
            return (*self._proviso(), ". " if caveat else ".", *caveat)
        return caveat or ((" ".join(remarks),) if (remarks := self._remarks()) else ())

    def _caveat(self) -> Prose:
        return ("This rests on Laplace's approximation.",)

    def _styled(self, style: NumberStyle) -> tuple[Equation, Prose]:
        return style.answer(self.statement()), self.note()

    def _arithmetic(self, sign: str, reflected: bool, other: Any) -> Result:
        left, right = (_operand(other), self) if reflected else (self, _operand(other))
        if sign == "/" and not right.symbolic and not right:
            raise DivisionError("Division by a value that is exactly zero.")
        return _outcome(Operation.binary(sign, left._kept, right._kept), left, right)

    @property
    def _kept(self) -> Operand:
        return Operand(self.kernel, self.label, self.explanation)

    __add__ = partialmethod(_arithmetic, "+", False)
    __radd__ = partialmethod(_arithmetic, "+", True)
    __sub__ = partialmethod(_arithmetic, "-", False)
    __rsub__ = partialmethod(_arithmetic, "-", True)
    __mul__ = partialmethod(_arithmetic, "*", False)
    __rmul__ = partialmethod(_arithmetic, "*", True)
    __truediv__ = partialmethod(_arithmetic, "/", False)

    def __rtruediv__(self, other: Any) -> Result:
        return self._arithmetic("/", True, other)

    def __neg__(self) -> Result:
        return self._arithmetic("*", True, -1)

    def __abs__(self) -> Result:
        return -self if self < 0 else self

    def __pow__(self, exponent: Any) -> Result:
        e = read_scalar(exponent, "the exponent")
        side = 1 if self.symbolic else evaluation.sign(self.kernel)
        if side < 0 and as_integer(e) is None:
            raise InputError(f"The power {e} of the negative value {self:.6g} is not real.")
        value = value_power(self.kernel, e) if side else as_kernel(0) ** e
        return _combined("^", value, self, _operand(e))

    def _compare(self, holds: Callable[[int, int], bool], other: Any) -> bool:
        if isinstance(other, sympy.Expr) and other.free_symbols:
            return holds(self.value, other)  # an event, as in mean < theta
        if isinstance(other, float | sympy.Basic) and other in (math.inf, -math.inf):
            return holds(0, 1 if other > 0 else -1)
        return holds(evaluation.compare(self._number, _operand(other)._number), 0)

    __lt__ = partialmethod(_compare, operator.lt)
    __le__ = partialmethod(_compare, operator.le)
    __gt__ = partialmethod(_compare, operator.gt)
    __ge__ = partialmethod(_compare, operator.ge)

    def __eq__(self, other: object) -> bool:
        try:
            operand = _operand(other)
        except SymbayesError:
            return NotImplemented
        if isinstance(chain := self.explanation, Operation) and chain.repeats(operand.explanation):
            return True
        if self.symbolic or operand.symbolic:
            return same_formula(self.kernel, operand.kernel) or self._same_in_sums(operand)
        return evaluation.compare(self.kernel, operand.kernel) == 0

    def _same_in_sums(self, other: Result) -> bool:
        """Whether formulas in statistics agree, though one has ȳ, say, and the other Σyᵢ."""
        sums = in_power_sums(self.kernel.symbols | other.kernel.symbols)
        if not (sums and self._provisos.is_short and other._provisos.is_short):
            return False
        a, b = (as_kernel(from_sympy(r._provisos.formula)).subs(sums) for r in (self, other))
        return same_formula(a, b) or (bool(b.coefficient) and expression(a / b) == 1)

    def __hash__(self) -> int:
        if self.symbolic:
            return 0
        if (value := evaluation.short_fraction(self.kernel)) is not None:
            return hash(Fraction(int(value.p), int(value.q)))
        with suppress(SymbayesError):  # a zero that cannot be certified
            return hash(self.evalf(12))  # equal values round alike
        return 0


class Bounds(NamedTuple):
    """The two ends of an interval."""

    lower: Result
    upper: Result

    @property
    def derivation(self) -> Derivation:
        """The steps to both ends. Those that they share are given once."""
        first, second = (end.derivation.steps for end in self)
        lower, upper = (_in_words(end.kernel) for end in self)
        last = step(("So the interval runs from ", *lower, " to ", *upper, "."), detail="brief")
        # A proviso that closes both comes last.
        shared = first[-1:] if first[-1:] == second[-1:] else ()
        own = (s for s in second if not any(_read_alike(s, earlier) for earlier in first))
        return Derivation([*first[: len(first) - len(shared)], *own, last, *shared])

    def __repr__(self) -> str:
        return f"[{', '.join(map(text.inline, self._statements()))}]"

    def _repr_markdown_(self) -> str:
        return "\n\n".join(map(markdown.display, self._statements()))

    def _statements(self) -> list[Equation]:
        return [NumberStyle().answer(end.statement()) for end in self]


def _read_alike(a: Step, b: Step) -> bool:
    same_words = (a.heading, a.reason) == (b.heading, b.reason)
    return a == b or (same_words and Printed.of(a) == Printed.of(b))


def _in_words(value: Kernel) -> Prose:
    end = settled(value)[-1]
    rounded = isinstance(end, tree.Decimal) and not end.digits.exact
    return (*["about "] * rounded, quoted(value, end))


def _operand(x: Any) -> Result:
    if isinstance(x, Result):
        return x
    return Result(as_kernel(read_scalar(x, "the other operand")), None, tuple)


def _combined(sign: str, value: Kernel, *operands: Result) -> Result:
    return _outcome(Operation.of(sign, value, *(r._kept for r in operands)), *operands)


def _outcome(operation: Operation, *operands: Result) -> Result:
    assumed = tuple({c: None for operand in operands for c in operand.assumed})
    found = Result(operation.value, None, operation, assumed)
    return replaced(found, approximate=True) if any(r.approximate for r in operands) else found
