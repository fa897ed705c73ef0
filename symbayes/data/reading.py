"""The one reader of users' numbers and expressions. A string is a number, and is never evaluated.

`what` names the thing being read, as it would start a sentence: "the rate of Poisson".
"""

import math
import numbers
import re
import reprlib
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import sympy
from flint import fmpq, fmpz
from sympy.logic.boolalg import Boolean

from symbayes import limits
from symbayes.algebra.indexing import from_indexed, is_over_rows
from symbayes.algebra.rows import Statistic
from symbayes.data import floats
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.categories import Category
from symbayes.exact.functions import require_inherited_values
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    evaluated,
    from_sympy,
    to_sympy,
    written,
)

_DECIMAL = re.compile(r"([-+]?)(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([-+]?\d+))?", re.ASCII)
_WITH_COMMA = re.compile(r"[-+]?[\d.]*,[\d,.]+(?:[eE][-+]?\d+)?", re.ASCII)
_MISSING = frozenset({"", "na", "n/a", "<na>", "nan", "snan", "nat", "none", "null"})
_INFINITE = frozenset({"inf", "infinity", "oo", "∞"})
_OPENERS = frozenset({"the", "a", "an", "each", "every", "one", "item", "observation", "count"})
_FLATTEN = "Write the expression as a flat sum or product."
_NOT_REAL = (type(sympy.nan), type(sympy.zoo), type(sympy.I))


class _InfiniteError(InputError):
    """An infinity where a number is needed; its second argument is the sign."""

    def __str__(self) -> str:
        return str(self.args[0])


def capital(what: str) -> str:
    """A phrase as the start of a sentence; a leading name such as `q` keeps its case."""
    return what[0].upper() + what[1:] if what.partition(" ")[0] in _OPENERS else what


def shown(value: object) -> str:
    """A user's value for a message, shortened however long it is."""
    if isinstance(value, str):
        return reprlib.repr(str(value))
    label = value.lone_generator if isinstance(value, Poly) else value
    if isinstance(label, Category):
        return shown(label.text)
    try:
        text = (
            written(value)
            if isinstance(value, sympy.Basic)
            else str(fmpz(value) if type(value) is int else value)
        )
    except ValueError:  # Python prints no integer of over 4,300 digits
        return "an expression with a very long number"
    if "\n" in text:  # a table: ours have a caption
        text = f"a {type(value).__name__}" if hasattr(value, "shape") else text.partition("\n")[0]
    return text if len(text) <= 60 else f"{text[:40]}...{text[-15:]}"


def missing(value: object, what: str, kind: str = "number") -> InputError:
    return InputError(
        f"{capital(what)} is missing ({shown(value)}). Give a {kind} in its place, or remove it "
        "yourself, as with dropna() or drop_nulls(): nothing is left out silently."
    )


def _not_finite(value: Any, what: str) -> InputError:
    if value != value:
        return missing(value, what)
    return _InfiniteError(
        f"{capital(what)} is infinite. Give a finite number.", -1 if value < 0 else 1
    )


def read_scalar(value: Any, what: str) -> Scalar:
    """A finite real number or a SymPy expression, exactly.

    >>> [read_scalar(x, "x") for x in (0.1, 1 / 3, "1e-3", 0.1 + 0.2, 1 - 1e-12)]
    [1/10, 1/3, 1/1000, 3/10, 999999999999/1000000000000]
    """
    if isinstance(value, (fmpq, Poly)):  # a union would be built at each call
        return value
    if isinstance(value, (int, fmpz)):
        return fmpq(value)
    if isinstance(value, sympy.Basic):
        return _read_symbolic(value, what)
    if isinstance(value, float):
        if not math.isfinite(value):
            raise _not_finite(value, what)
        return fmpq(*floats.meant(float(value)))
    if isinstance(value, (str, Decimal)):
        return _read_text(str(value), what)
    if is_missing(value):
        raise missing(value, what)
    if hasattr(value, "dtype") and getattr(value, "shape", None) == ():
        return _read_numpy(value, what)
    if isinstance(value, numbers.Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if hasattr(value, "_mpf_"):
        return _read_binary(value, max(53, value._mpf_[3]), what)
    if isinstance(value, numbers.Complex):
        raise InputError(f"{capital(what)} is the complex number {value}. Give a real number.")
    if hasattr(value, "_sympy_"):
        return read_scalar(value._sympy_(), what)
    several = isinstance(value, Iterable) and not isinstance(value, bytes)
    raise InputTypeError(
        f"{capital(what)} must be one number or SymPy expression, not a {type(value).__name__}. "
        + ("Give one value at a time." if several else 'Write it like 0.5, "1/2" or Symbol("a").')
    )


def _read_numpy(value: Any, what: str) -> Scalar:
    import numpy

    if numpy.ma.is_masked(value):
        raise missing(numpy.ma.masked, what)
    x = numpy.asarray(value)[()]
    kind = value.dtype.kind if isinstance(x, numpy.generic) else "O"
    if kind in "mM" and numpy.isnat(x):
        raise missing(x, what)
    if kind in "mMV":
        raise InputTypeError(
            f"{capital(what)} is the {x.dtype.name} {shown(x)}, not a number. Turn a date or a "
            "duration into a number of days or seconds, and take one field of a record."
        )
    if kind == "f" and numpy.isfinite(x) and (x.itemsize < 8 or x != float(x)):
        return fmpq(*floats.shortest(x))
    return read_scalar(x if kind == "O" else float(x) if kind == "f" else x.item(), what)


def _read_binary(value: Any, bits: int, what: str) -> fmpq:
    if not value._mpf_[1]:  # zero and the special values have no mantissa
        if math.isfinite(value):
            return fmpq()
        raise _not_finite(float(value), what)
    return floats.binary(value._mpf_, bits)[0]


def _decimals(text: str) -> list[re.Match[str] | None]:
    """A numerator, and perhaps a denominator."""
    return [_DECIMAL.fullmatch(part.strip()) for part in text.replace("−", "-").split("/", 1)]


def is_number(text: str) -> bool:
    return not text[:1].isalpha() and all(_decimals(text))


def is_missing(value: Any) -> bool:
    """Whether it is one of the marks that people and data frames have for a missing value."""
    if isinstance(value, str):
        return value.strip().lower() in _MISSING
    absent = value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")
    return absent or (isinstance(value, float) and value != value)


def resembles_number(text: str) -> bool:
    """Whether a string that is no number may stand for one, as "0,5", "5%", "NA" and "inf" do."""
    plain = text.strip().replace("−", "-")
    percentage = plain.endswith("%") and is_number(plain[:-1].replace(",", "."))
    special = is_missing(plain) or plain.lower().lstrip("+-") in _INFINITE
    return special or percentage or bool(_WITH_COMMA.fullmatch(plain))


def as_several(text: str, suits: Callable[[list[str]], bool]) -> tuple[list[str], str] | None:
    """The labels that a string runs together, if some split `suits`, and the code for it."""
    name = shown(text) if shown(text) == repr(text) else "text"
    splits = [(text.split(gap), f"{name}.split({gap!r})") for gap in (", ", ",")]
    splits += [(text.split(), f"{name}.split()"), (list(text), f"list({name})")]
    return next((split for split in splits if len(split[0]) > 1 and suits(split[0])), None)


def _read_text(text: str, what: str) -> fmpq:
    plain, parts = text.strip().replace("−", "-"), _decimals(text)
    values = [_read_decimal(part, what) for part in parts if part]
    if len(values) == len(parts):
        if len(values) == 2 and not values[1]:
            raise InputError(f"{capital(what)} is {shown(text)}, which divides by zero.")
        return values[0] / values[1] if len(values) == 2 else values[0]
    word = plain.lower().lstrip("+-")
    if word in _MISSING and (word or not plain):
        raise missing(text, what)
    if word in _INFINITE:
        raise _not_finite(-math.inf if plain[0] == "-" else math.inf, what)
    if _WITH_COMMA.fullmatch(plain):
        remedy = 'Write a decimal point for a decimal comma ("0.5"), and no thousands separator.'
    elif plain.endswith("%"):
        remedy = "Write a percentage as a proportion: 0.05 for 5%."
    elif plain.replace(" ", "").isalpha():
        remedy = (
            f"A parameter is a SymPy symbol, Symbol({shown(plain)}), and a label can only be the "
            "value of a Discrete or the key of a Conditional."
        )
    else:
        remedy = (
            'A string is one number, such as "1/2", "0.05" or "1e-3", and is never evaluated. '
            "Give several numbers as a list, and a formula as a SymPy expression."
        )
    raise InputError(f"{capital(what)} is {shown(text)}, which is not a number. {remedy}")


def _read_decimal(match: re.Match[str], what: str) -> fmpq:
    sign, whole, places, exponent = match.groups("0")
    limits.require(
        abs(float(exponent)),
        limits.DECIMAL_EXPONENT,
        f"powers of ten in {what}",
        "Check the exponent, or change the units.",
    )
    value = fmpz(whole + places) * fmpq(10) ** (int(float(exponent)) - len(places))
    return -value if sign == "-" else value


def _read_symbolic(value: Any, what: str) -> Scalar:
    if value.is_Rational or type(value) is sympy.Symbol:
        return from_sympy(value)
    if value.is_Float:
        return _read_binary(value, value._prec, what)
    if value.is_Number:
        raise _not_finite(float(value), what)
    if value is sympy.true or value is sympy.false:
        return fmpq(bool(value))
    expr = _exact(value, what, strict=True)
    if not isinstance(expr, sympy.Expr) or expr.is_Matrix:
        raise _not_a_formula(expr, what)
    if expr.is_number and expr.is_extended_real is False:
        raise InputError(f"{capital(what)} is {shown(expr)}, which is complex. Give a real number.")
    return from_sympy(expr)


def read_end(value: Any, what: str, side: int) -> Scalar | None:
    """The lower (side −1) or upper (side 1) end of a range; None for that side's infinity."""
    try:
        return None if value is None else read_scalar(value, what)
    except _InfiniteError as error:
        if error.args[1] == side:
            return None
        right, wrong = ("-oo", "+oo") if side < 0 else ("+oo", "-oo")
        raise InputError(
            f"{capital(what)} is {wrong}, which leaves no range. Give a number or {right}."
        ) from None


def read_count(value: Any, what: str) -> int:
    """A whole number, zero or more."""
    number = read_scalar(value, what)
    count = as_integer(number)
    if count is None or count < 0:
        raise InputError(f"{capital(what)} is {shown(value)}. Give a whole number, zero or more.")
    return count


def read_expression(expr: Any, *, strict: bool) -> Expr:
    """A SymPy expression or relation, with its floats made exact.

    With `strict`, a float that is near no short decimal or small fraction is refused, because
    SymPy has already rounded it. Otherwise it is its shortest decimal.
    """
    if isinstance(expr, str):
        raise InputTypeError(
            f"The expression is the string {shown(expr)}, and strings are never evaluated. "
            'Write it with SymPy symbols: theta = Symbol("theta"), then theta**5 * (1 - theta).'
        )
    if type(expr).__name__ in ("bool", "bool_"):
        raise InputTypeError(
            f"The expression arrived as plain {expr}: Python's == and != compare two expressions "
            "at once. Write Eq(theta, 0.5) or Ne(theta, 0.5)."
        )
    if not isinstance(expr, sympy.Basic):
        if not hasattr(expr, "_sympy_") or isinstance(expr, numbers.Number):
            return to_sympy(read_scalar(expr, "the expression"))
        expr = expr._sympy_()
    return _exact(expr, "the expression", strict=strict and not expr.is_Float)


def read_formula(value: Any, what: str) -> Expr:
    """A number or a SymPy expression that is no relation, with its floats made exact."""
    if not isinstance(value, sympy.Basic):
        value = to_sympy(read_scalar(value, what))
    expr = read_expression(value, strict=True)
    if not isinstance(expr, sympy.Expr) or expr.is_Matrix:
        raise _not_a_formula(expr, what)
    return expr


def read_event(event: object) -> Boolean:
    """A user's event, with its floats read as the numbers that were meant."""
    if isinstance(event, bool) or type(event).__name__ == "bool":
        raise InputTypeError(
            f"The event is plain {event}: Python's == and != compare the symbols themselves. "
            "Write Eq(theta, 0.5) or Ne(theta, 0.5), and join events with &, | and ~. For a "
            "label, write {status: 'ill'}."
        )
    if not isinstance(event, Boolean) or event.is_Symbol:
        raise InputTypeError(
            f"{shown(event)} is not an event. Write a SymPy relation such as theta > 0.5, or a "
            "mapping such as {x: 1} or {x: [4, 6]}. Join relations with &, | and ~, and mappings "
            "as in event({a: 'boy'}) | event({b: 'boy'})."
        )
    return read_expression(event, strict=False)


def _not_a_formula(expr: Any, what: str) -> InputTypeError:
    return InputTypeError(
        f"{capital(what)} is {shown(expr)}, which is not a number or a formula for one. "
        "A relation is an event: give it to probability() or restrict()."
    )


_TYPED_DIGITS = 6  # so few that a rounded number passes for one about once in 10⁷ times


def _exact(expr: Any, what: str, *, strict: bool) -> Expr:
    if expr.is_Poly:
        expr = expr.as_expr()
    symbols, exact, over_rows = set(), {}, False
    # Level by level, so that neither depth nor shared parts can exhaust the stack or the clock.
    level, depth = [expr], 0
    while level:
        depth += 1
        limits.require(depth, limits.EXPRESSION_DEPTH, "levels of nesting or more", _FLATTEN)
        below = {}
        for node in level:
            if isinstance(node, sympy.NDimArray):
                raise InputTypeError(
                    f"{capital(what)} holds a whole array inside a formula. Write a symbol x for "
                    "the column, and end with .likelihood(data, given={x: column})."
                )
            if node.args:
                over_rows = over_rows or is_over_rows(node)
                if node.is_Mul and node.args[0].is_Float and (whole := _out_of_exponent(node)):
                    exact[node.args[0]] = whole
                if node.is_Function:
                    require_inherited_values(node)
                for argument in node.args:
                    below[id(argument)] = argument
                    if argument.is_Number and not (argument.is_Rational or argument.is_Float):
                        _require_finite(node, what)
            elif node.is_Symbol:
                symbols.add(node)
            elif node.is_Float and node not in exact:
                exact[node] = _read_float(node, what, strict)
            elif isinstance(node, _NOT_REAL) or (depth == 1 and node.is_infinite):
                raise InputError(
                    f"{capital(what)} holds {node}, so it is not a finite real number. Look for "
                    "a division by zero, or a root or logarithm of a negative number."
                )
        level = list(below.values())
    require_distinct_names(symbols)
    if exact and expr.is_Piecewise:
        pairs = (pair.xreplace(exact) for pair in expr.args)
        return _exact(evaluated(sympy.Piecewise, *pairs), what, strict=strict)
    if exact:
        return _exact(expr.xreplace(exact), what, strict=strict)
    return from_indexed(expr) if over_rows else expr


def _require_finite(parent: Any, what: str) -> None:
    """An infinity may bound a relation or a range, but takes no part in arithmetic."""
    if parent.is_Add or parent.is_Mul or parent.is_Pow:
        raise InputError(f"{capital(what)} holds an infinity in {shown(parent)}. Make it finite.")


def _out_of_exponent(term: Any) -> Expr | None:
    """exp(8/25) for the float in 1.377… exp(μ), which SymPy has made of exp(μ + 0.32)."""
    c = float(term.args[0])
    if (
        not 0 < abs(c) < math.inf
        or floats.simple(c)
        or not any(isinstance(f, sympy.exp) for f in term.args)
    ):
        return None
    typed = f"{math.log(abs(c)):.{_TYPED_DIGITS}g}"
    close = math.isclose(math.exp(float(typed)), abs(c), rel_tol=1e-14)
    return (
        sympy.exp(sympy.Rational(typed)) * (1 if c > 0 else -1) if close and float(typed) else None
    )


def _read_float(number: Any, what: str, strict: bool) -> Expr:
    if not number:
        return sympy.S.Zero
    value, simple = floats.binary(number._mpf_, number._prec)
    if strict and not simple:
        raise InputError(
            f"{capital(what)} holds the float {shown(number)}, which looks already rounded, so an "
            "answer would only look exact. Write its numbers with Rational, as in "
            'Rational("0.95") * theta, and use SymPy\'s pi, exp and sqrt. A power such as 50**1.5 '
            'is 50 ** Rational("1.5"), and an observation censored at t is the factor '
            "1 - family.cdf(t).value."
        )
    return to_sympy(value)


def require_distinct_names(symbols: Iterable[Symbol]) -> None:
    """Refuse two different symbols of one name: they print alike, and SymPy keeps them apart."""
    named: dict[str, Symbol] = {}
    for symbol in symbols:
        if not symbol.is_Dummy and (other := named.setdefault(symbol.name, symbol)) != symbol:
            if isinstance(symbol, Statistic) and isinstance(other, Statistic):
                raise InputError(
                    f"Two samples of one name have the sizes {other.size} and {symbol.size}. Give "
                    "each a name of its own."
                )
            first, second = sorted(map(sympy.srepr, (other, symbol)))
            raise InputError(
                f"Two different symbols are both named {symbol.name}: {first} and {second}. "
                "Make the symbol once, and use that one everywhere."
            )


def place(index: int) -> str:
    """A position in a collection, both as people count and as Python does."""
    return f"{index + 1} (index {index})"
