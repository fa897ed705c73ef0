"""A key as the responses that a machine can mark: numbers with a tolerance, and choices."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from flint import fmpq

from symbayes.algebra.evaluation import compare
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power
from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Prose
from symbayes.documents.keys import Choice, Key, Numerical, OfFamily
from symbayes.errors import SymbayesError
from symbayes.exact.rounding import Digits

TOLERANCE = (
    "Give each number as a decimal, to at least three significant digits, or in the form 4.56e-7. "
    "It may be out by 1 in its third significant digit, but a whole number must be exact."
)
"""The same for every number, so that it says nothing of any."""

MARKED_DIGITS = 3
_KEPT_DIGITS = 7


class Tolerated(NamedTuple):
    """A `value` that a response may miss by 10^`place`, or if that is None not at all."""

    name: Prose
    value: Digits
    place: int | None


Response: TypeAlias = Tolerated | Choice


class _Signature(NamedTuple):
    family: str
    parameters: tuple[str, ...]
    counting: str = ""

    def __str__(self) -> str:
        convention = f"counting {self.counting}" if self.counting else _CONVENTIONS.get(self.family)
        named = ", ".join(self.parameters).replace("df", "degrees of freedom")
        return f"{self.family}({named})" + f", {convention}" * bool(convention)


_PARAMETERS = {
    "Bernoulli": "p",
    "Beta": "a b",
    "BetaBinomial": "n a b",
    "BetaPrime": "a b scale",
    "Binomial": "n p",
    "Cauchy": "location scale",
    "DiscreteUniform": "lower upper",
    "Exponential": "rate",
    "Gamma": "shape rate",
    "Geometric": "p",
    "Hypergeometric": "population successes draws",
    "InverseGamma": "shape scale",
    "Laplace": "location scale",
    "Logistic": "location scale",
    "LogNormal": "mean variance",
    "Lomax": "shape scale",
    "NegativeBinomial": "successes p",
    "Normal": "mean variance",
    "Pareto": "shape minimum",
    "PointMass": "value",
    "Poisson": "rate",
    "StudentT": "df location scale",
    "Triangular": "lower mode upper",
    "Uniform": "lower upper",
    "Weibull": "shape scale",
}
_CONVENTIONS = {
    "InverseGamma": "whose reciprocal is Gamma(shape, rate = scale)",
    "LogNormal": "both of the logarithm",
    "StudentT": "of location + scale × t",
}
_WAITING = ("Geometric", "NegativeBinomial")
_SIGNATURES = [
    _Signature(family, tuple(names.split()), counting)
    for family, names in _PARAMETERS.items()
    for counting in (("failures", "trials") if family in _WAITING else ("",))
]
_TWINS = {  # the first arguments at which a family is also another
    "Beta": ((1, 1), "Uniform"),
    "Uniform": ((0, 1), "Beta"),
    "Gamma": ((1,), "Weibull"),
    "Weibull": ((1,), "Gamma"),
}


def responses(key: Key) -> list[Response] | None:
    """None if only a person can mark it, as a number is whose digits cannot be certified."""
    with suppress(SymbayesError):
        match key:
            case Numerical(name, value):
                return [_tolerated(name, value)]
            case Choice():
                return [key]
            case OfFamily():
                return _of_family(key)
    return None


def _tolerated(name: Prose, kernel: Kernel) -> Tolerated:
    value = decimal(kernel, _KEPT_DIGITS).digits
    if not value.mantissa:
        return Tolerated(name, value, None)
    magnitude = value.magnitude
    if value.exact and 0 <= magnitude < _KEPT_DIGITS and value.face_value.q == 1:
        return Tolerated(name, value, None)
    if not value.exact and str(abs(value.mantissa)).rstrip("0") == "1":  # perhaps 0.99999999
        with suppress(SymbayesError):
            size = kernel if value.mantissa > 0 else -kernel
            magnitude -= compare(size, power(10, magnitude)) < 0
    return Tolerated(name, value, magnitude - MARKED_DIGITS + 1)


def _of_family(key: OfFamily) -> list[Response]:
    """A choice among the families that have as many parameters, and then those by number."""
    arguments = _in_usual_form(key.family, key.arguments)
    own = _Signature(key.family, tuple(arguments), key.counting)
    special, twin = _TWINS.get(key.family, ((), ""))
    if any(x != as_kernel(fmpq(s)) for x, s in zip(arguments.values(), special, strict=False)):
        twin = ""
    others = (s for s in _SIGNATURES if len(s.parameters) == len(arguments) and s.family != twin)
    options = sorted({str(own), *map(str, others)})
    within = (*key.name, *[", "] * bool(key.name))
    return [
        Choice((*within, "family"), (str(own),), tuple(options)),
        *(_tolerated((*within, f"parameter {i}"), x) for i, x in enumerate(arguments.values(), 1)),
    ]


def _in_usual_form(family: str, given: Mapping[str, Kernel]) -> Mapping[str, Kernel]:
    """The arguments that `_PARAMETERS` names, whichever the distribution was built from."""
    known = {"scale": ONE, **given}
    if "sd" in given:
        known["variance"] = given["sd"] ** 2
    if "scale" in given:
        known["rate"] = 1 / given["scale"]
    names = _PARAMETERS.get(family, "").split()
    return {name: known[name] for name in names} if names and known.keys() >= {*names} else given
