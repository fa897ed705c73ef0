"""Every refusal is a `SymbayesError`, and also the built-in exception that one would expect."""

import re

_LONG_NUMBER = re.compile(r"(\d{6})\d{48,}(\d{6})")


class SymbayesError(Exception):
    """A question that cannot be answered. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return _LONG_NUMBER.sub(
            lambda n: f"{n[1]}...{n[2]} ({len(n[0]):,} digits)", super().__str__()
        )


class InputError(SymbayesError, ValueError):
    """A value that makes no sense where it was given."""


class OutsideSupportError(InputError):
    """An observation that a distribution cannot produce."""


class InputTypeError(SymbayesError, TypeError):
    """The wrong kind of object, such as a symbolic result where a number is needed."""


class DivergenceError(SymbayesError, ValueError):
    """A sum or integral that has no finite value."""


class DivisionError(SymbayesError, ZeroDivisionError):
    """A division by an exact zero."""


class LimitError(SymbayesError, OverflowError):
    """A job past one of the stated size limits."""


class UnsolvedError(SymbayesError, NotImplementedError):
    """A meaningful question for which no exact or certified method is known."""


class VerificationError(SymbayesError, ArithmeticError):
    """A step of a derivation that is false."""


class DocumentError(SymbayesError, OSError):
    """A document that could not be written or compiled."""
