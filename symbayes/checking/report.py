"""The floating-point check of a certified value, and its report."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import islice

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.checking.arithmetic import NoEstimate
from symbayes.checking.estimates import Comparison, compare
from symbayes.checking.formulas import NOUGHT, Formula, Number, Variable, power, times
from symbayes.checking.samples import samples
from symbayes.checking.translation import Translator
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Expr, Symbol, to_sympy

_BITS = 80
_SAMPLES = 3
_TRIES = 12
_RESIDUAL = Number(
    fmpq(1, 10**12)
)  # the root is put in as a close rational, which leaves this much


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


def check(kernel: Kernel) -> Check:
    """Estimate a kernel in floating point, and hold the estimate against its certified digits."""
    translator = Translator()
    try:
        formula = translator.kernel(kernel)
    except NoEstimate as error:
        return Check(None, reason=str(error))
    symbols = {translator.free.setdefault(x, Variable()): x for x in kernel.symbols}
    symbols |= {v: x for x, v in translator.free.items()}
    whole = translator.counted
    settled: list[Check] = []
    found = Check(None, reason="no values of the symbols were found that meet their conditions")
    for sample in islice(samples(symbols, translator.given, whole), _TRIES):
        values = {symbols[v]: q for v, q in sample.items()}
        try:
            certified = _certified(kernel.subs(values))
        except SymbayesError as error:
            found = Check(None, reason=f"there are no certified digits to compare ({error})")
            continue
        at = tuple((x, to_sympy(values[x])) for x in sorted(values, key=str))
        found = replace(_report(compare(formula, certified, sample)), at=at)
        if found.agrees is False:
            return found
        settled += [found] * bool(found.agrees)
        if len(settled) == _SAMPLES:
            break
    return _with_residuals(settled[0], translator) if settled else found


def _certified(kernel: Kernel) -> Formula:
    x = enclosure(kernel, _BITS)
    if x.is_zero():
        return NOUGHT
    mantissa, exponent = x.mid().man_exp()
    leading = Number(fmpq(mantissa), fmpq(abs(mantissa), 2 ** (_BITS - 1)))
    return times(leading, power(Number(fmpq(2)), Number(fmpq(exponent))))


def _report(comparison: Comparison) -> Check:
    equal, found, certified, reason = comparison
    if found is None or certified is None:
        return Check(None, reason=reason)
    numbers = found.value, found.error + certified.error, found.value - certified.value
    estimate, error, difference = (sympy.Float(x, 20) for x in numbers)
    return Check(equal, estimate, error, difference, reason=reason)


def _with_residuals(found: Check, translator: Translator) -> Check:
    """A root's digits were taken on trust, so its equations are checked instead."""
    worst = None
    for root in list(translator.roots):
        for pair in root.residuals():
            try:
                left, right = map(translator.kernel, pair)
            except NoEstimate as error:
                return replace(found, agrees=None, reason=str(error))
            equal, a, b, reason = compare(left, right, {}, times(_RESIDUAL, right))
            if a and b and (size := max(a.size, b.size)):
                worst = max(worst or 0, abs(a.value - b.value) / size)
                found = replace(found, residual=sympy.Float(worst, 20))
            if not equal:
                return replace(found, agrees=equal, reason=reason)
    return found
