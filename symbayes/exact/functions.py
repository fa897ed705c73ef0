"""Which of SymPy's functions an expression applies. A user's own may have the same name."""

import sympy
from sympy.core.function import UndefinedFunction

from symbayes.errors import InputError, UnsolvedError
from symbayes.exact.scalars import Expr

_DEFINING = frozenset({"eval", "evalf", "_eval_evalf", "_eval_mpmath", "_imp_", "doit"})


def _is_sympys(kind: type) -> bool:
    return not isinstance(kind, UndefinedFunction) and kind.__module__.startswith("sympy.")


def sympy_name(expr: Expr) -> str:
    """The name of SymPy's class, which a subclass inherits. A user's own function has none.

    >>> x = sympy.Symbol("x")
    >>> sympy_name(sympy.gamma(x)), sympy_name(sympy.Function("gamma")(x))
    ('gamma', '')
    """
    kind = next(filter(_is_sympys, type(expr).__mro__))
    public = kind is not sympy.Function and getattr(sympy, kind.__name__, None) is kind
    return kind.__name__ if public or kind is type(expr) else ""


def unknown_function(expr: Expr) -> UnsolvedError:
    """The refusal of digits."""
    name = type(expr).__name__
    if not sympy_name(expr) and hasattr(getattr(sympy, name, None), "is_Function"):
        return UnsolvedError(
            f"This {name} is a function of your own, not SymPy's, so it has no digits. Write its "
            f"formula in its place, or for SymPy's, use sympy.{name}."
        )
    return UnsolvedError(
        f"No certified digits are known for the function {name}. Write the model with "
        "elementary, gamma or error functions."
    )


def require_inherited_values(call: Expr) -> None:
    """A subclass of one of SymPy's functions stands for that function, so may not redefine it."""
    if _is_sympys(type(call)) or not (parent := sympy_name(call)):
        return
    own = (kind for kind in type(call).__mro__ if not _is_sympys(kind))
    if any(_DEFINING & vars(kind).keys() for kind in own):
        raise InputError(
            f"Your function {type(call).__name__} is a subclass of SymPy's {parent} that computes "
            f"values of its own. Write its formula in its place, or use sympy.{parent}."
        )
