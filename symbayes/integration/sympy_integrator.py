"""SymPy's general integrator, for the closed form of an integral that no rule knows.

It may run for ever, and it may be wrong. So it is asked in a child process with a time limit, and
its answer counts only if it agrees with the certified digits.
"""

from __future__ import annotations

import os
import pickle
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import sympy
from flint import arb, fmpq
from sympy.printing.printer import Printer

from symbayes import limits
from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.expressions import flag, terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import (
    ONE,
    Base,
    Factor,
    Kernel,
    Total,
    as_kernel,
    power,
    product,
    total,
)
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import as_antiderivative, inside
from symbayes.derivation.display import quoted_expression, show
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Evaluated, Integral, Node, Step, step
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    constant_term,
    digits_of,
    from_sympy,
    is_radical,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.integration.convolved import ConvolvedIntegral
from symbayes.numerics.quadrature.integral import CertifiedIntegral
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

Range = tuple[Symbol, Expr, Expr]

_CHILD = Path(__file__).with_name("sympy_process.py")
_MESSAGE = re.compile(rb"<<symbayes ([0-9a-f]+)>>")
_OUT_OF_TIME = 1  # the exit status of a child that has used up its processor time
_STARTING_SECONDS = 10  # allowed for Python and SymPy to load, before the child's own limit begins
_AGREEING_BITS = 100  # 30 digits, which a wrong formula does not match by chance
_MOST_SPREAD = 800  # further bits that must agree; quadrature is too slow for more
_MOST_ASKED_FACTORS, _MOST_ASKED_DEGREE = 6, 60  # on more, SymPy only uses up its time
_MOST_SHOWN_OPERATIONS = 60  # in an antiderivative that is short enough to read
_MOST_SHOWN_DIGITS = 200  # likewise, in a closed form


@record
class Finding:
    """A closed form with such working as SymPy gave, or else a sentence on why there is none."""

    remark: str = ""
    value: Scalar | None = None
    span: Range | None = None
    antiderivative: Expr | None = None
    methods: tuple[str, ...] = ()
    pieces: tuple[tuple[Expr, Expr], ...] = ()
    """Terms that add up to the integrand, each with its antiderivative."""

    def steps(self, posed: Node, value: Node) -> Iterator[Step]:
        confirmed = "Numerical integration confirms the result."
        if self.span is None or self.antiderivative is None:
            yield step(f"This integral has a known closed form. {confirmed}", posed, value)
            return
        x, lower, upper = self.span[0], *map(show_expression, self.span[1:])
        if len(self.pieces) > 1:
            split = sympy.Add(*(term for term, _ in self.pieces))
            whole = Integral(show_expression(split), x, lower, upper)
            yield step("Write the integrand as a sum of simpler terms.", posed, whole)
            within = inside(
                x, Interval(*(None if e.is_infinite else from_sympy(e) for e in self.span[1:]))
            )
            for term, primitive in self.pieces:
                given = quoted_expression(term)
                found = as_antiderivative(show_expression(primitive), given, x, within)
                yield step(("An antiderivative of ", given, " is ", found, "."), detail="full")
        how = f", by {' and '.join(self.methods)}" if self.methods else ""
        bracket = Evaluated(show_expression(self.antiderivative), x, lower, upper)
        yield step(f"Find an antiderivative{how}.", posed, bracket)
        yield step(f"Put in the limits. {confirmed}", bracket, value)


NONE_KNOWN = Finding("No closed form is known for this integral.")
NONE_FOUND = Finding("No closed form was found for this integral.")
TOO_LARGE = Finding("No closed form was sought: this integral is too large.")
TOO_SLOW = Finding("No closed form was found for this integral in the time allowed.")
NO_PROCESS = Finding(
    "No closed form was sought: the search needs a second process, and none could be started."
)
FAILED = Finding("No closed form was found for this integral: the search for one failed.")
REJECTED = Finding("No closed form was found for this integral that its digits could confirm.")


@record
class GeneralIntegral(CertifiedIntegral):
    """An integral that no rule knows. SymPy is asked only once its exact value is wanted."""

    @property
    def remark(self) -> str:
        return self.finding.remark

    def give_up(self) -> None:
        vars(self).setdefault("finding", _foregone(self.kernel.flat) or TOO_SLOW)

    @cached_property
    def finding(self) -> Finding:
        """What SymPy's general integrator makes of it."""
        plain = NONE_KNOWN if len(self.axes) > 1 else _foregone(self.kernel.flat)
        return plain or _ask(self.posed.function, self.posed.limits[0], as_kernel(self))

    @cached_property
    def posed(self) -> IntegralExpression:
        return unevaluated(self.terms[0], as_kernel(self))

    def exact(self) -> Scalar:
        value = self.finding.value
        return variable(self.posed) if value is None else value

    def digits(self) -> float:
        return 1 + len(self.kernel.powers)

    def node(self) -> Node:
        value = self.finding.value
        short = value is not None and digits_of(value) < _MOST_SHOWN_DIGITS
        return show(value) if value is not None and short else show_integral(self.terms)


@record
class ConvolutionIntegral(ConvolvedIntegral):
    """One over three or more variables, which SymPy is given only to hold."""

    @property
    def remark(self) -> str:
        return NONE_KNOWN.remark

    def exact(self) -> Scalar:
        return variable(unevaluated(self.terms[0], as_kernel(self)))


def _certified(term: Term) -> Kernel:
    if term.region.conditions and (found := ConvolutionIntegral.of(term, _by_groups)):
        return as_kernel(found)
    return as_kernel(GeneralIntegral(term.kernel, dict(term.region.axes)))


def _by_groups(term: Term) -> Kernel:
    constant, groups = independent_groups(term)
    return product((constant, *map(_certified, groups)))


def unevaluated(term: Term, value: Kernel) -> IntegralExpression:
    """An integral over intervals, which takes its digits from this value."""
    function = expression(term.kernel)
    if conditions := term.region.conditions:
        function *= flag(sympy.And(*(c.expression() for c in conditions)))
    integral = IntegralExpression(function, *_ranges(term))
    integral.kernel = value
    return integral


def with_powers_inside(kernel: Kernel) -> Expr | None:
    """The value of an unsolved integral times constants, with bⁿ ∫ (ax + b)⁻ⁿ written as
    ∫ (ax/b + 1)⁻ⁿ. None unless that makes it short."""
    flat = kernel.flat
    integrals = [b for b in flat.powers if isinstance(b, GeneralIntegral)]
    if len(integrals) != 1 or integrals[0].finding.value is not None:
        return None
    (term,), whole, times = integrals[0].terms, as_kernel(integrals[0]), flat.powers[integrals[0]]
    rest, scale, rescaled = term.kernel.flat, ONE, sympy.S.One
    for base, e in term.kernel.flat.powers.items():
        if isinstance(base, Poly) and isinstance(e, fmpq) and (b := constant_term(base)) > 1:
            rest, scale = rest / Kernel(fmpq(1), {base: e}), scale * power(b, e)
            rescaled *= to_sympy(base / b) ** to_sympy(e)
    outside = flat * (scale / whole) ** times
    if outside.digits > limits.EXACT_DIGITS or digits_of(outside.exact) > _MOST_SHOWN_DIGITS:
        return None
    integral = IntegralExpression(rescaled * expression(rest), *_ranges(term))
    integral.kernel = whole / scale
    return to_sympy(outside.exact) * integral ** to_sympy(times)


def _ranges(term: Term) -> list[Range]:
    return [(x, _end(a.lower, -1), _end(a.upper, 1)) for x, a in term.region.axes.items()]


def _end(end: Scalar | None, side: int) -> Expr:
    return side * sympy.oo if end is None else to_sympy(end)


class IntegralExpression(sympy.Integral):  # type: ignore[misc]
    """SymPy's unevaluated integral, whose digits come from certified quadrature."""

    @cached_property
    def kernel(self) -> Kernel:
        """Read from the expression, where SymPy or pickle has made a copy."""
        axes = {
            x: Interval(*(None if end.is_infinite else from_sympy(end) for end in ends))
            for x, *ends in self.limits
        }
        terms = (
            Term(t.kernel, t.region & Region(axes)) for t in terms_of_expression(self.function)
        )
        pieces = (cell for term in terms for cell in cells(term))
        return total(map(_certified, pieces))

    def enclose(self) -> arb:
        return self.kernel.ball()

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols:
            return None
        middle: fmpq = balls.midpoint(enclosure(self.kernel, prec))
        return sympy.Float(to_sympy(middle), precision=prec)

    def _sympyrepr(self, printer: Printer) -> str:
        """As SymPy's own class, so that the text can be read back."""
        return str(printer.doprint(sympy.Integral(*self.args)))


def _foregone(kernel: Kernel) -> Finding | None:
    """The finding, where it is plain without asking SymPy."""
    if _is_hopeless(kernel):
        return TOO_LARGE if _has_only_whole_shapes(kernel) else NONE_KNOWN
    return TOO_LARGE if _is_large(kernel) else None


def _has_only_whole_shapes(kernel: Kernel) -> bool:
    """Whether its special functions are beta and gamma cdfs that are finite sums, so that there may
    be a closed form, though a long one."""
    shapes = [*_shapes(kernel)]
    whole = all(s is not None and as_integer(s) is not None for s in shapes)
    return bool(shapes) and whole and not _has_hard_exponent(kernel)


def _shapes(kernel: Kernel) -> Iterator[Scalar | None]:
    """Those of each such cdf, and None for any other special function."""
    for base in kernel.flat.powers:
        if isinstance(base, Total):
            yield from (shape for part in base.parts for shape in _shapes(part))
        elif isinstance(base, Factor) and base.symbols:
            if isinstance(base, BetaCdf):
                yield from (base.a, base.b)
            else:
                yield base.a if isinstance(base, GammaCdf | GammaTail) else None


def _is_large(kernel: Kernel) -> bool:
    degree = fmpq()
    for base, e in kernel.powers.items():
        if isinstance(base, Total) and any(_is_large(part.flat) for part in base.parts):
            return True
        if isinstance(base, Poly) and isinstance(e, fmpq):
            degree += abs(e) * _degree(base)
    return degree > _MOST_ASKED_DEGREE or len(kernel.powers) > _MOST_ASKED_FACTORS


def _is_hopeless(kernel: Kernel) -> bool:
    """Whether the integrand is of a kind that has no known closed form."""
    if _has_hard_exponent(kernel):
        return True
    radicands: list[int] = []  # the degrees of the bases under fractional powers
    denominators = False
    for base, e in kernel.powers.items():
        if isinstance(base, Total):
            if e != 1 or len(kernel.powers) > _MOST_ASKED_FACTORS:
                return True
            return any(_is_hopeless(kernel / base * part.flat) for part in base.parts)
        if isinstance(base, Factor):
            return True
        if symbols_of(e) or isinstance(base, fmpq):
            if symbols_of(base):
                return True
            continue
        functions = _functions(base)
        if any(isinstance(g, Poly) or g.has(sympy.erf, sympy.erfc) for g in functions):
            return True
        alone = kernel.exponent == 0 and all(map(_functions, kernel.powers))
        if not alone and any(_is_a_link(g, kernel) for g in functions):
            return True
        n = as_integer(e)
        if n is None or n < 0:
            radicands += [_degree(base)] if n is None else []
            denominators = denominators or len(base.terms) > 1 or bool(functions)
            if functions and len(kernel.powers) > 1 and not isinstance(functions[0], sympy.exp):
                return True
    elliptic = len(radicands) > 2 or (len(radicands) == 2 and sum(radicands) > 3)
    # An exponential over a sum: a normal or gamma kernel against a Cauchy, Student or logistic one.
    return elliptic or (denominators and kernel.exponent != 0)


def _has_hard_exponent(kernel: Kernel) -> bool:
    inside = _functions(kernel.exponent)
    # Where a substitution would remove a logarithm or an exponential here, a rule has found it.
    if any(isinstance(g, sympy.exp | sympy.log) for g in inside):
        return True
    if any(isinstance(g, sympy.sin | sympy.cos) for g in inside):  # as in von Mises's density
        return not any(map(_functions, kernel.powers))
    # A normal kernel against a gamma or inverse gamma one: a parabolic cylinder function at best,
    # which SymPy finds only where √x or 1/√x makes it a Bessel function.
    degrees = {k for term in terms_of(kernel.exponent) for g, k in term if g in kernel.symbols}
    hard = [e for e in kernel.powers.values() if (as_integer(e) or -1) < 0]
    bessel = degrees == {1, 2} and len(hard) == 1 and abs(as_integer(hard[0] * 2) or 0) == 1
    return {1, 2} <= degrees and bool(hard) and not bessel


def _degree(base: Poly) -> int:
    return max(abs(k) for monomial in base.terms for _, k in monomial)


def _functions(s: Base) -> list[Expr]:
    generators = s.generators if isinstance(s, Poly) else ()
    return [g for g in generators if g.free_symbols and not _is_algebraic(g)]


def _is_a_link(g: Expr, kernel: Kernel) -> bool:
    """Whether it is a logit, log-log or Cauchy link, under a prior that is not made to fit it."""
    nested = isinstance(g, sympy.exp) and g.args[0].has(sympy.exp)
    return nested or g.has(sympy.tanh) or (g.has(sympy.atan) and kernel.exponent != 0)


def _is_algebraic(g: Expr) -> bool:
    return not isinstance(g, Poly) and (g.is_Symbol or is_radical(g))


def _ask(integrand: Expr, span: Range, certified: Kernel) -> Finding:
    """What SymPy finds for an integral, held against its `certified` value."""
    try:
        digits, spread = enclosure(certified, _AGREEING_BITS), _spread(integrand)
    except SymbayesError:
        return REJECTED
    if spread > _MOST_SPREAD:
        return TOO_LARGE
    bits = _AGREEING_BITS + int(spread)
    answers, otherwise = _run(integrand, span, digits.mid().str(30, radius=False))
    for answer, antiderivative, methods, pieces in reversed(answers):
        if (value := _confirmed(answer, certified, bits)) is not None:
            shown = (
                antiderivative is not None
                and sympy.count_ops(antiderivative) <= _MOST_SHOWN_OPERATIONS
            )
            return Finding("", value, span, antiderivative if shown else None, methods, pieces)
    return REJECTED if answers else otherwise


def _confirmed(answer: Expr, certified: Kernel, bits: int) -> Scalar | None:
    if answer.free_symbols or answer.has(sympy.Integral, sympy.Float, sympy.nan):
        return None
    try:
        value = from_sympy(answer)
        claimed = balls.enclosure(value, bits)
        return value if claimed.overlaps(enclosure(certified, bits)) else None
    except SymbayesError:
        return None


def _spread(integrand: Expr) -> float:
    """The bits between its largest constant and its smallest. A term so small must be right too."""
    parts = (part for part in sympy.preorder_traversal(integrand) if isinstance(part, sympy.Expr))
    numbers = [balls.enclosure(from_sympy(part), 8) for part in parts if part.is_number]
    sizes = [0.0, *(float(abs(ball).log_base(2)) for ball in numbers if not ball.is_zero())]
    return max(sizes) - min(sizes)


Answer = tuple[Expr, Expr | None, tuple[str, ...], tuple[tuple[Expr, Expr], ...]]


def _run(integrand: Expr, span: Range, target: str) -> tuple[list[Answer], Finding]:
    """The child's answers, and the finding if it has none. It is gone when this returns."""
    patience = limits.INTEGRATOR_SECONDS + _STARTING_SECONDS
    question = pickle.dumps((integrand, tuple(span), target, limits.INTEGRATOR_SECONDS, patience))
    try:
        child = subprocess.run(
            [sys.executable or "", "-P", "-Wignore", _CHILD, str(os.getpid())],
            input=question,
            capture_output=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            timeout=patience,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return [], TOO_SLOW
    except OSError:  # as in a browser
        return [], NO_PROCESS
    messages = [pickle.loads(bytes.fromhex(m.decode())) for m in _MESSAGE.findall(child.stdout)]
    answers = [message for message in messages if isinstance(message, tuple)]
    faults = [message for message in messages if isinstance(message, str)]
    if not messages or child.returncode not in (0, _OUT_OF_TIME):
        said = child.stderr.decode(errors="replace").strip().splitlines()
        faults.append(said[-1] if said else f"exit status {child.returncode}")
    if faults:
        warnings.warn(
            f"The search for a closed form failed under SymPy {sympy.__version__}: {faults[0]}. "
            "Digits are not affected, but a closed form or its working may be missing.",
            RuntimeWarning,
            stacklevel=1,
        )
        return answers, FAILED
    return answers, TOO_SLOW if child.returncode else NONE_FOUND
