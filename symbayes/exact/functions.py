"""The table of functions: one record for each, which every evaluator and printer reads.

A function is listed under SymPy's name for it. Its exact derivative is SymPy's own; the record
encloses that derivative. A user's function of the same name is not listed: see `call_of`.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal, NamedTuple, TypeVar

import sympy
from flint import acb, arb, fmpq
from sympy.core.function import UndefinedFunction

from symbayes.errors import InputError, UnsolvedError
from symbayes.exact import complex_boxes as boxes
from symbayes.exact.complex_boxes import NAN
from symbayes.exact.hypergeometric import complex_pfq, real_pfq
from symbayes.exact.scalars import PI, Expr, Generator, Poly, Scalar, evaluated

_B = TypeVar("_B", arb, acb)

_DEFINING = frozenset({"eval", "evalf", "_eval_evalf", "_eval_mpmath", "_imp_", "doit"})
_FAR_TAIL = 100  # past this, Arb's bound on the effect of a radius swamps erfc itself
_MOST_LOWER = 6  # parameters of a hypergeometric function
_SPECIAL_COST = 40  # about as many multiplications as a value of erf or log Γ takes


class FunctionRecord(NamedTuple):
    """What is known of one function. Its main argument is the last."""

    real: Callable[..., arb] | None = None
    """Its enclosure on real balls. Without one it has no certified digits."""
    complex: Callable[..., acb] | None = None
    """The same on complex balls, wherever it is `analytic`."""
    analytic: Callable[[acb], bool] | None = None
    """Whether a box of the main argument avoids the branch cuts. None if it is meromorphic."""
    slope: Callable[..., acb] | None = None
    """Its derivative on a wide box of the main argument, or NaN if it may not be analytic there."""
    mpmath: str = ""
    numpy: str = ""
    printed: str = ""
    """Its printed name, if that is not its key."""
    orders: tuple[int, int] | None = None
    """For a hypergeometric function, how many upper and lower parameters come first.
    Those that are rational are given to it exactly."""
    domain: Literal["real", "positive", "other"] = "real"
    """Where a function that has a `slope` is real and analytic."""
    continuous: bool = False
    """Whether it is real on the whole real line, with no jump or pole."""
    bounds: tuple[Scalar | None, Scalar | None] = (None, None)
    """Of its values on the whole real line. A monotone function never reaches them."""
    monotone: int = 0
    """1 if it strictly rises wherever it is real, and −1 if it strictly falls."""
    keeps_sign: bool = False
    """Whether it has the sign of its argument."""
    levels_off: bool = False
    """Whether it has finite limits at −∞ and at ∞."""
    cost: int = 8
    """About how many multiplications a value takes."""
    ratio: Callable[[Expr], tuple[Expr, Expr]] | None = None
    """It as a numerator and a denominator made of exp, sin and cos."""
    identity: Callable[..., Expr] | None = None
    """It in more basic functions, which may cancel, or be singular where it is not."""
    complement: Callable[[Expr], Expr] | None = None
    """For a function that tends to 1, 1 less its value in a form that does not cancel."""

    @property
    def is_bounded(self) -> bool:
        return None not in self.bounds

    def ball(self, *arguments: fmpq | arb | acb) -> arb | acb:
        """An enclosure. A complex ball that may touch a branch cut gives NaN."""
        if self.real is not None and acb not in map(type, arguments):
            return self.real(*arguments)
        *parameters, z = arguments
        if self.complex is None or (self.analytic is not None and not self.analytic(acb(z))):
            return NAN
        return self.complex(*(parameters if self.orders else map(acb, parameters)), acb(z))


def _arb(method: str) -> tuple[Callable[..., arb], Callable[..., acb]]:
    """A method of both kinds of ball."""
    return getattr(arb, method), getattr(acb, method)


def _arb_of_last(method: str) -> tuple[Callable[..., arb], Callable[..., acb]]:
    """The same, where Arb takes the main argument first."""
    real, complex_ = _arb(method)
    return lambda *a: real(a[-1], *a[:-1]), lambda *a: complex_(a[-1], *a[:-1])


def _right_half(z: acb) -> bool:
    return z.real > 0


def _within_one(z: acb) -> bool:
    return abs(z.real) < 1


def _off_imaginary_cuts(z: acb) -> bool:
    return not z.real.contains(0) or abs(z.imag) < 1


def _left_of_one(z: acb) -> bool:
    return z.real < 1 or not z.imag.contains(0)


def _erfc(x: arb) -> arb:
    return x.lower().erfc().union(x.upper().erfc()) if x > _FAR_TAIL else x.erfc()


def _bessel_i(order: arb, x: arb) -> arb:
    """From the ends of a wide ball where it rises (DLMF 10.37), as Arb gives no bound there."""
    rising = order >= 0 and x >= 0 and x.rad() > boxes.POINT_RADIUS
    return (
        x.lower().bessel_i(order).union(x.upper().bessel_i(order)) if rising else x.bessel_i(order)
    )


def _factorial(n: _B) -> _B:
    return (n + 1).gamma()


def _binomial(n: _B, k: _B) -> _B:
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _beta(a: _B, b: _B) -> _B:
    return a.gamma() * b.gamma() * (a + b).rgamma()


def _beta_between(a: _B, b: _B, x: _B, y: _B) -> _B:
    return y.beta_lower(a, b, regularized=True) - x.beta_lower(a, b, regularized=True)


def _complex_beta_between(a: acb, b: acb, x: acb, y: acb) -> acb:
    return _beta_between(a, b, x, y) if all(z == 0 or 0 < z.real < 1 for z in (x, y)) else NAN


def _polygamma(n: acb, z: acb) -> acb:
    return z.digamma() if n == 0 else z.polygamma(n)


def _zeta(s: acb, a: acb | None = None) -> acb:
    return s.zeta(a) if a is None or a.real > 0 else NAN


def _sin(z: Expr) -> Expr:
    return sympy.sin(z, evaluate=False)


def _cos(z: Expr) -> Expr:
    return sympy.cos(z, evaluate=False)


def _sinh(z: Expr) -> Expr:
    return (evaluated(sympy.exp, z) - evaluated(sympy.exp, -z)) / 2


def _cosh(z: Expr) -> Expr:
    return (evaluated(sympy.exp, z) + evaluated(sympy.exp, -z)) / 2


def _pfq(p: int, q: int) -> FunctionRecord:
    real, complex_ = partial(real_pfq, p), partial(complex_pfq, p)
    analytic = _left_of_one if p > q else None
    return FunctionRecord(real, complex_, analytic, mpmath="hyper", orders=(p, q))


_F, _1 = FunctionRecord, sympy.S.One
_UNSIGNED, _SIGNED_UNIT = (fmpq(0), None), (fmpq(-1), fmpq(1))

FUNCTIONS: dict[str, FunctionRecord] = {
    "Pi": _F(arb.pi, mpmath="pi"),
    "Exp1": _F(arb.const_e, mpmath="e"),
    "EulerGamma": _F(arb.const_euler, mpmath="euler"),
    "Catalan": _F(arb.const_catalan, mpmath="catalan"),
    "UnevaluatedExpr": _F(arb, acb),
    "Abs": _F(abs, lambda z: z.real_abs(analytic=True), numpy="abs", bounds=_UNSIGNED),
    "floor": _F(mpmath="floor"),
    # Exponentials and logarithms
    "exp": _F(
        *_arb("exp"), mpmath="exp", continuous=True, numpy="exp", bounds=_UNSIGNED, monotone=1
    ),
    "log": _F(
        arb.log,
        lambda z: z.log(analytic=True),
        slope=lambda z: boxes.reciprocal(z) if z.real > 0 else NAN,
        mpmath="log",
        numpy="log",
        domain="positive",
        monotone=1,
    ),
    "LambertW": _F(mpmath="lambertw"),
    # Circular functions
    "sin": _F(
        *_arb("sin"), slope=acb.cos, mpmath="sin", continuous=True, numpy="sin", bounds=_SIGNED_UNIT
    ),
    "cos": _F(
        *_arb("cos"),
        slope=lambda z: -z.sin(),
        mpmath="cos",
        continuous=True,
        numpy="cos",
        bounds=_SIGNED_UNIT,
    ),
    "tan": _F(*_arb("tan"), mpmath="tan", numpy="tan", ratio=lambda z: (_sin(z), _cos(z))),
    "cot": _F(*_arb("cot"), mpmath="cot", ratio=lambda z: (_cos(z), _sin(z))),
    "sec": _F(*_arb("sec"), mpmath="sec", ratio=lambda z: (_1, _cos(z))),
    "csc": _F(*_arb("csc"), mpmath="csc", ratio=lambda z: (_1, _sin(z))),
    "sinc": _F(*_arb("sinc"), mpmath="sinc", identity=lambda z: sympy.sin(z) / z),
    "asin": _F(
        *_arb("asin"),
        analytic=_within_one,
        slope=boxes.arcsine_slope,
        mpmath="asin",
        printed="arcsin",
        domain="other",
        monotone=1,
        keeps_sign=True,
        identity=lambda z: 2 * sympy.atan(z / (1 + sympy.sqrt(1 - z**2))),
    ),
    "acos": _F(
        *_arb("acos"),
        analytic=_within_one,
        slope=lambda z: -boxes.arcsine_slope(z),
        mpmath="acos",
        printed="arccos",
        domain="other",
        monotone=-1,
        identity=lambda z: sympy.pi / 2 - sympy.asin(z),
    ),
    "atan": _F(
        *_arb("atan"),
        analytic=_off_imaginary_cuts,
        slope=lambda z: boxes.reciprocal(1 + boxes.square(z)),
        mpmath="atan",
        continuous=True,
        numpy="arctan",
        printed="arctan",
        bounds=(-PI / 2, PI / 2),
        monotone=1,
        keeps_sign=True,
        levels_off=True,
    ),
    "acot": _F(mpmath="acot", levels_off=True),
    "atan2": _F(mpmath="atan2"),
    # Hyperbolic functions
    "sinh": _F(
        *_arb("sinh"),
        mpmath="sinh",
        continuous=True,
        numpy="sinh",
        monotone=1,
        keeps_sign=True,
        ratio=lambda z: (_sinh(z), _1),
    ),
    "cosh": _F(
        *_arb("cosh"),
        mpmath="cosh",
        continuous=True,
        numpy="cosh",
        bounds=(fmpq(1), None),
        ratio=lambda z: (_cosh(z), _1),
    ),
    "tanh": _F(
        *_arb("tanh"),
        mpmath="tanh",
        continuous=True,
        numpy="tanh",
        bounds=_SIGNED_UNIT,
        monotone=1,
        keeps_sign=True,
        levels_off=True,
        ratio=lambda z: (_sinh(z), _cosh(z)),
        complement=lambda z: 2 / (1 + sympy.exp(2 * z)),
    ),
    "coth": _F(*_arb("coth"), mpmath="coth", ratio=lambda z: (_cosh(z), _sinh(z))),
    "sech": _F(*_arb("sech"), mpmath="sech", continuous=True, ratio=lambda z: (_1, _cosh(z))),
    "csch": _F(*_arb("csch"), mpmath="csch", ratio=lambda z: (_1, _sinh(z))),
    "asinh": _F(
        *_arb("asinh"),
        analytic=_off_imaginary_cuts,
        mpmath="asinh",
        continuous=True,
        identity=lambda z: sympy.log(z + sympy.sqrt(z**2 + 1)),
    ),
    "acosh": _F(
        *_arb("acosh"),
        analytic=lambda z: z.real > 1,
        mpmath="acosh",
        identity=lambda z: sympy.log(z + sympy.sqrt(z**2 - 1)),
    ),
    "atanh": _F(
        *_arb("atanh"),
        analytic=_within_one,
        mpmath="atanh",
        identity=lambda z: (sympy.log(1 + z) - sympy.log(1 - z)) / 2,
    ),
    "acoth": _F(mpmath="acoth"),
    # The gamma function and its kin
    "gamma": _F(*_arb("gamma"), mpmath="gamma", printed="Γ"),
    "loggamma": _F(
        *_arb("lgamma"),
        analytic=_right_half,
        slope=boxes.digamma,
        mpmath="loggamma",
        domain="positive",
        cost=_SPECIAL_COST,
        identity=lambda z: sympy.log(sympy.gamma(z)),
    ),
    "factorial": _F(_factorial, _factorial, mpmath="factorial"),
    "binomial": _F(
        _binomial,
        _binomial,
        mpmath="binomial",
        printed="C",
        identity=lambda n, k: sympy.gamma(n + 1) / sympy.gamma(k + 1) / sympy.gamma(n - k + 1),
    ),
    "beta": _F(
        _beta,
        _beta,
        mpmath="beta",
        printed="B",
        identity=lambda a, b: sympy.gamma(a) * sympy.gamma(b) / sympy.gamma(a + b),
    ),
    "digamma": _F(*_arb("digamma"), mpmath="digamma", printed="ψ"),
    "polygamma": _F(lambda n, x: _polygamma(acb(n), acb(x)).real, _polygamma, mpmath="polygamma"),
    "harmonic": _F(mpmath="harmonic"),
    "zeta": _F(arb.zeta, _zeta, mpmath="zeta", printed="ζ"),
    "polylog": _F(mpmath="polylog"),
    # Incomplete integrals. The last three are factors in `special`, which enclose themselves.
    "uppergamma": _F(*_arb_of_last("gamma_upper"), analytic=_right_half, printed="Γ"),
    "lowergamma": _F(*_arb_of_last("gamma_lower"), analytic=_right_half, printed="γ"),
    "betainc_regularized": _F(_beta_between, _complex_beta_between),
    "gamma_cdf": _F(printed="P"),
    "gamma_tail": _F(printed="Q"),
    "normal_cdf": _F(printed="Φ"),
    # Factors in `special` too: a parabolic cylinder function, and the slopes of its logarithm
    "parabolic_cylinder": _F(printed="G"),
    "tilted_mean": _F(printed="(log G)′"),
    "tilted_variance": _F(printed="(log G)″"),
    # Error functions, and exponential and trigonometric integrals
    "erf": _F(
        *_arb("erf"),
        slope=boxes.erf_slope,
        mpmath="erf",
        continuous=True,
        bounds=_SIGNED_UNIT,
        monotone=1,
        keeps_sign=True,
        levels_off=True,
        cost=_SPECIAL_COST,
        identity=lambda z: 1 - sympy.erfc(z),
        complement=sympy.erfc,
    ),
    "erfc": _F(
        _erfc,
        acb.erfc,
        mpmath="erfc",
        continuous=True,
        bounds=(fmpq(0), fmpq(2)),
        monotone=-1,
        levels_off=True,
    ),
    "erfi": _F(*_arb("erfi"), mpmath="erfi", continuous=True),
    "erfinv": _F(arb.erfinv, mpmath="erfinv"),
    "erfcinv": _F(arb.erfcinv),
    "fresnels": _F(*_arb("fresnel_s"), mpmath="fresnels", continuous=True),
    "fresnelc": _F(*_arb("fresnel_c"), mpmath="fresnelc", continuous=True),
    "Si": _F(*_arb("si"), mpmath="si", continuous=True),
    "Ci": _F(*_arb("ci"), analytic=_right_half, mpmath="ci"),
    "Ei": _F(*_arb("ei"), analytic=lambda z: not z.real.contains(0), mpmath="ei"),
    "expint": _F(mpmath="expint"),
    # Bessel and hypergeometric functions
    "besseli": _F(_bessel_i, lambda n, z: z.bessel_i(n), analytic=_right_half, mpmath="besseli"),
    "besselj": _F(*_arb_of_last("bessel_j"), analytic=_right_half, mpmath="besselj"),
    "besselk": _F(*_arb_of_last("bessel_k"), analytic=_right_half, mpmath="besselk"),
    "bessely": _F(mpmath="bessely"),
    **{f"hyp{p}f{q}": _pfq(p, q) for q in range(1, _MOST_LOWER + 1) for p in range(q + 2)},
}
_UNLISTED = FunctionRecord()


def record_of(g: Generator) -> FunctionRecord:
    """The record of the function that a generator applies; a blank one if there is none."""
    return _UNLISTED if isinstance(g, Poly) else FUNCTIONS.get(call_of(g)[0], _UNLISTED)


def _is_sympys(kind: type) -> bool:
    return not isinstance(kind, UndefinedFunction) and kind.__module__.startswith("sympy.")


def sympy_name(expr: Expr) -> str:
    """The name of SymPy's class, which a subclass inherits. A user's own function has none.

    >>> x = sympy.Symbol("x")
    >>> sympy_name(sympy.gamma(x)), sympy_name(sympy.Function("gamma")(x))
    ('gamma', '')
    """
    kind: type = type(expr)
    return _sympy_name(kind)


@lru_cache(maxsize=256)
def _sympy_name(own: type) -> str:
    kind = next(filter(_is_sympys, own.__mro__))
    public = kind is not sympy.Function and getattr(sympy, kind.__name__, None) is kind
    return kind.__name__ if public or kind is own else ""


def call_of(expr: Expr) -> tuple[str, tuple[Expr, ...]]:
    """The name under which the table would list what an expression applies, and its arguments.

    >>> call_of(sympy.hyper((1, 2), (3,), sympy.Symbol("z")))
    ('hyp2f1', (1, 2, 3, z))
    """
    name = sympy_name(expr)
    if isinstance(expr, sympy.CRootOf):  # a constant, whose `args` rebuild its polynomial
        return name, ()
    if name != "hyper":
        return name, expr.args
    upper, lower, z = expr.args
    # SymPy cancels a parameter that both rows hold, so one is put back.
    shared = (sympy.S.One,) if not lower and len(upper) < 2 else ()
    upper, lower = (*upper, *shared), (*lower, *shared)
    return f"hyp{len(upper)}f{len(lower)}", (*upper, *lower, z)


def sympy_function(name: str) -> Callable[..., Expr]:
    """The inverse of `call_of`: what builds the expression from those arguments."""
    if name.startswith("hyp"):
        p = int(name[3:].partition("f")[0])
        return lambda *a: sympy.hyper(a[:p], a[p:-1], a[-1])
    function: Callable[..., Expr] = getattr(sympy, name)
    return function


def unknown_function(expr: Expr) -> UnsolvedError:
    """The refusal of digits."""
    if isinstance(expr, sympy.Derivative | sympy.Subs):
        return UnsolvedError(
            "No formula is known for the slope of a function in one of its parameters, so no peak "
            "can be certified. Use the mean, the median or .interval, which need none."
        )
    name = call_of(expr)[0] or type(expr).__name__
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
    """A subclass of one of SymPy's functions stands for that function, so may not redefine it.

    Those of this package only add digits that SymPy lacks.
    """
    ours = str(type(call).__module__).startswith("symbayes.")
    if ours or _is_sympys(type(call)) or not (parent := sympy_name(call)):
        return
    own = (kind for kind in type(call).__mro__ if not _is_sympys(kind))
    if any(_DEFINING & vars(kind).keys() for kind in own):
        raise InputError(
            f"Your function {type(call).__name__} is a subclass of SymPy's {parent} that computes "
            f"values of its own. Write its formula in its place, or use sympy.{parent}."
        )
