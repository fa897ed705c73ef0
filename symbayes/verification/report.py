"""The floating-point check of a certified value, and its report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Expr, Symbol, to_sympy
from symbayes.verification.estimating.arithmetic import Budget, NoEstimate, Real
from symbayes.verification.estimating.estimates import Agreement, SampledEquality, compare
from symbayes.verification.estimating.formulas import (
    NOUGHT,
    Constant,
    Formula,
    Variable,
    power,
    times,
)
from symbayes.verification.estimating.samples import samples
from symbayes.verification.estimating.translation import Translator

_FLOAT_BITS = 53
# A root is put in as a close rational, which leaves this much.
_RESIDUAL = Constant(fmpq(1, 10**12))


@dataclass(frozen=True, repr=False)
class Check:
    """A floating-point estimate of a result, from the sums and integrals that define it.

    `error` is the estimate's own error, and `difference` is the estimate less the certified
    value; all three are SymPy floats, of any size. `agrees` is True if the difference is within a
    few errors, False if it is not, and None if that could not be told, for the `reason` given.
    For a root, such as a quantile, `residual` is by how much its equation fails, in relative
    terms. A symbolic result is tried at several values of its symbols, of which `at` is one.
    """

    agrees: bool | None
    estimate: Expr | None = None
    error: Expr | None = None
    difference: Expr | None = None
    residual: Expr | None = None
    at: tuple[tuple[Symbol, Expr], ...] = ()
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.agrees)

    def __repr__(self) -> str:
        verdicts = {True: "agrees", False: "DISAGREES", None: f"no verdict, as {self.reason}"}
        rows = [
            ("at", ", ".join(f"{x} = {value}" for x, value in self.at)),
            ("estimate", _shown(self.estimate, 15)),
            ("error", _shown(self.error, 2)),
            ("difference", _shown(self.difference, 2)),
            ("residual", _shown(self.residual, 2)),
        ]
        lines = (f"\n  {name:<10}  {text}" for name, text in rows if text)
        return f"Floating-point check: {verdicts[self.agrees]}{''.join(lines)}"


def _shown(x: Expr | None, digits: int) -> str:
    return "" if x is None else sympy.sstr(sympy.Float(x, digits), full_prec=False)


def check(kernel: Kernel, *, rough: bool = False) -> Check:
    """Estimate a kernel in floating point, and hold the estimate against its certified digits.

    A `rough` check is content with the first estimate that agrees.
    """
    translator = Translator()
    try:
        formula = translator.kernel(kernel)
    except NoEstimate as error:
        return Check(None, reason=str(error))
    symbols = {translator.free.setdefault(x, Variable()): x for x in kernel.symbols}
    symbols |= {v: x for x, v in translator.free.items()}
    symbols = symbols if formula.variables or kernel.symbols else {}
    refusals = []

    def claims() -> Iterator[SampledEquality]:
        for sample in samples(symbols, translator.given, translator.counted):
            try:
                certified = _certified(kernel.subs({symbols[v]: q for v, q in sample.items()}))
            except SymbayesError as error:
                refusals.append(f"there are no certified digits to compare ({error})")
            else:
                yield SampledEquality(formula, certified, sample)

    equal, reason, claim, estimates = compare(claims(), Budget(), rough=rough)
    if claim is None or estimates is None:
        return Check(None, reason=refusals[0] if refusals else reason)
    ours, certified = estimates
    numbers = ours.value, ours.error + certified.error, ours.value - certified.value
    estimate, error_bound, difference = (sympy.Float(x, 20) for x in numbers)
    at = sorted(((symbols[v], to_sympy(q)) for v, q in claim.sample.items()), key=str)
    found = Check(equal, estimate, error_bound, difference, at=tuple(at), reason=reason)
    return _with_residuals(found, translator) if equal else found


def _certified(kernel: Kernel) -> Formula:
    x = enclosure(kernel, _FLOAT_BITS)
    if x.is_zero():
        return NOUGHT
    mantissa, exponent = x.mid().man_exp()
    leading = Constant(fmpq(mantissa), fmpq(abs(mantissa), 2 ** (_FLOAT_BITS - 1)))
    return times(leading, power(Constant(fmpq(2)), Constant(fmpq(exponent))))


def residuals(translator: Translator) -> Iterator[Agreement]:
    """The digits of the roots that were read are taken on trust, so their equations are checked."""
    for root in list(translator.roots):
        for pair in root.residuals():
            try:
                left, right = map(translator.kernel, pair)
            except NoEstimate as error:
                yield Agreement(None, str(error))
            else:
                yield compare([SampledEquality(left, right, {}, times(_RESIDUAL, right))], Budget())


def _with_residuals(found: Check, translator: Translator) -> Check:
    worst: Real = 0
    for equal, reason, _, sides in residuals(translator):
        if sides and (size := max(side.size for side in sides)):
            worst = max(worst, abs(sides[0].value - sides[1].value) / size)
            found = replace(found, residual=sympy.Float(worst, 20))
        if not equal:
            return replace(found, agrees=equal, reason=reason)
    return found
