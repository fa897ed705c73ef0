"""Labels such as "ill" as values of a variable: constants that are only equal or unequal."""

from functools import lru_cache
from hashlib import blake2b
from typing import Any, Self

import sympy
from flint import arb

from symbayes.exact.scalars import Poly, Scalar, variable

_CODE_BYTES = 5  # few enough for a float to hold the code exactly


class Category(sympy.AtomicExpr):  # type: ignore[misc]
    """A label. Its `code` tells it from others, and means nothing else: labels have no order.

    Two labels of one code would be refused as too close to tell apart, and never taken as equal.
    """

    __slots__ = ("code", "text")
    is_commutative = is_number = is_real = True

    text: str
    code: int

    def __new__(cls, text: str) -> Self:
        label: Self = super().__new__(cls)
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=_CODE_BYTES).digest()
        label.text, label.code = text, 256**_CODE_BYTES + int.from_bytes(digest)
        return label

    def __getnewargs__(self) -> tuple[str]:
        return (self.text,)

    def _hashable_content(self) -> tuple[str]:
        return (self.text,)

    def _sympystr(self, printer: Any) -> str:
        return self.text

    def _eval_evalf(self, prec: int) -> sympy.Float:
        return sympy.Float(self.code, precision=prec)

    def enclose(self) -> arb:
        return arb(self.code)


@lru_cache(maxsize=4096)  # tables then share their labels, which compare by identity
def category(text: str) -> Poly:
    """A label as a scalar."""
    return variable(Category(text))


def label_of(s: Scalar | None) -> str | None:
    """The text of a scalar that is a label."""
    held = s.lone_generator if isinstance(s, Poly) else None
    return held.text if isinstance(held, Category) else None
