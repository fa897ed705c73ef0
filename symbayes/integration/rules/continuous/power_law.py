"""A power of a linear factor, times a polynomial, on any range on which it converges."""

from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel, power, total
from symbayes.algebra.regions import HALF_LINE, Condition, Interval
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import less, sum_of
from symbayes.derivation.identities import local
from symbayes.derivation.tree import Call, Fraction, Group, Node, Power, Prose, Step, step
from symbayes.errors import DivergenceError, DivisionError
from symbayes.exact.balls import floor
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Poly, Scalar, apply, constant_term, symbols_of, variable
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import Integrand, Linear, Named, UnivariateRule
from symbayes.integration.rules.continuous.matching import (
    HalfLine,
    at,
    converging,
    is_polynomial,
    nonzero,
    polynomial_about,
    ray,
    short_power,
    strength,
)
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    bracket,
    new_variable,
    over,
    recognised,
    scaled,
    substitution,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0 = fmpq(0)


@record
class PowerLaw(UnivariateRule):
    """∫ u^(e−1) du = u^e / e, or log u for e = 0, where u is the distance along a ray.

    The integrand is scale · Σ c u^(e−1), over the pairs (c, e) of `terms`, by rising e.
    """

    ray: HalfLine
    scale: Kernel
    terms: tuple[tuple[Scalar, Scalar], ...]
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        if not isinstance(integrand.axis, Interval):
            return None
        factor = max(integrand.linears, key=strength, default=None)
        if factor is None or is_polynomial(factor):
            return None
        _refuse_poles(integrand)
        along = ray(integrand, factor.root) if integrand.kernel.exponent == 0 else None
        if along is None or _is_beta(along, factor):
            return None
        powers = polynomial_about(integrand, along.root, along.side, factor.base)
        if not powers or (assumed := along.slope_conditions(factor)) is None:
            return None
        terms = tuple((c, factor.exponent + 1 + j) for j, c in powers.items())
        needs = ((terms[0][1], along.near), (-terms[-1][1], along.far))
        if reached := [need for need in needs if need[1]]:
            if len(reached) == 2:
                integrand.require_positive(needs[0][0], along.near or "")
                raise DivergenceError(f"the integral over {integrand.x} diverges {along.far}")
            assumed += converging(integrand, *reached) or ()
        else:
            assumed += tuple(c for _, e in terms for c in nonzero(integrand, e))
        margin = constant_term(along.start)
        clear = margin > 0 and integrand.sign(along.start - margin) in (0, 1)
        if not along.near and not clear and integrand.sign(terms[0][1]) != 1:
            assumed += integrand.assume_positive(along.start) or ()
        return cls(along, along.scale(factor), terms, assumed)

    @property
    def named(self) -> Named | None:
        along, shape = self.ray, -self.terms[0][1]
        if self._is_lomax:
            return Named("Lomax", {"shape": shape, "scale": along.start})
        falls = along.stop is None or along.integrand.sign(shape) == 1
        plain = along.plain and len(self.terms) == 1 and falls and along.start != 0
        return Named("Pareto", {"shape": shape, "minimum": along.start}) if plain else None

    @property
    def _is_lomax(self) -> bool:
        whole = self.ray.integrand.axis == HALF_LINE and self.ray.side == 1
        return whole and len(self.terms) == 1 and self.ray.root != 0

    @cached_property
    def value(self) -> Kernel:
        start, stop, least = self.ray.start, self.ray.stop, self.terms[0][1]
        powers = {floor(e - least): c / e for c, e in self.terms if e != 0}
        ends = Limits(None if start == 0 else start, stop)
        parts = ends.rise(lambda u: power(u, least) * cancel(at(powers, u)))
        for c, e in self.terms:
            if e == 0:
                assert stop is not None
                parts.append(as_kernel(_log_ratio(stop, start)) * c)
        return self.scale * total(parts)

    @property
    def antiderivative(self) -> Antiderivative | None:
        return power_antiderivative(self.ray.integrand)

    def recognition(self) -> Iterator[Step]:
        a, c = local("power law", "a", "c")
        integrand, shape = self.ray.integrand, ("shape", a, -self.terms[0][1])
        family, name, shift = ("Lomax", "scale", c) if self._is_lomax else ("Pareto", "minimum", _0)
        kernel = show(power(variable(integrand.x) + shift, -a - 1))
        yield recognised(f"a {family}", kernel, integrand, shape, (name, c, self.ray.start))

    def steps(self) -> Iterator[Step]:
        along, integrand = self.ray, self.ray.integrand
        u = variable(integrand.x) if along.plain else new_variable("t", along.distance)
        posed, several = integrand.posed(), len(self.terms) > 1
        body = total(power(u, e - 1) * c for c, e in self.terms)
        change: Prose = ()
        if not along.plain:
            new = scaled(self.scale, show(body))
            change = ("Substitute ", *substitution(integrand, u, quoted(along.distance), new), ". ")
        reason = "Integrate each term" if several else "Integrate"
        reason += ": raise the power by one, and divide by the new power."
        words: tuple[str | Node, ...] = (reason,)
        if below := [e - 1 for _, e in self.terms if isinstance(e, fmpq) and e < 1 and e != 0]:
            one, negative = power(u, below[0]), Power(show(u), show(below[0]))
            words = ("Write ", quoted(one), " as ", quoted(one, negative), ". ", reason)
        if any(e == 0 for _, e in self.terms):
            log = ("The integral of ", quoted(1 / u), " is ", Call("log", (show(u),)), ".")
            words = (*words, " ", *log) if several else log
        if len(self.terms) > MOST_SHOWN:
            many = f"Multiply out the polynomial, which gives {len(self.terms)} terms. "
            yield step((*change, many, *words), posed, show_value(self.value))
            return
        if several or change:
            expanded = scaled(self.scale, over(body, u, along.start, along.stop))
            first = (*change, "Multiply out.") if several else (*change[:-1], ".")
            yield step(first, posed, expanded)
            posed = expanded
        antiderivative = sum_of([_raised(u, c, e) for c, e in self.terms])
        between = scaled(self.scale, bracket(antiderivative, u, along.start, along.stop))
        yield step(words, posed, between)
        reason = "Put in the limits, upper minus lower."
        if along.near or along.far:
            reason += f" The bracket vanishes at {'0' if along.near else 'infinity'}."
        sides = [between]
        if not (along.near or along.far or along.stop is None):
            (x,) = symbols_of(u)
            ends = (put_in(antiderivative, {x: show(end)}) for end in (along.stop, along.start))
            sides.append(
                scaled(self.scale, less(*(e if isinstance(e, Call) else Group(e) for e in ends)))
            )
        yield step(reason, *sides, show_value(self.value))


def power_antiderivative(integrand: Integrand) -> Antiderivative | None:
    """That of (a + bx)^p alone: uniform, triangular, power and Pareto densities."""
    limits = Limits(integrand.axis.lower, integrand.axis.upper)
    if not integrand.kernel.powers:
        return limits.antiderivative(lambda x: x, lambda g: g, (_0, _0))
    if len(integrand.kernel.powers) > 1 or not integrand.linears:
        return None
    ((base, a, b, p),) = integrand.linears
    if not symbols_of(p) and not symbols_of(a + b) and integrand.sign(base) != 1:
        return None
    if p == -1:
        return limits.antiderivative(
            lambda x: apply(sympy.log, a + b * x), lambda g: (apply(sympy.exp, g) - a) / b, (_0, _0)
        )
    return limits.antiderivative(
        lambda x: short_power(cancel(a + b * x), p + 1),
        lambda g: (real_power(g, cancel(1 / (p + 1))) - a) / b,
        (_0, _0),
    )


def _raised(u: Poly, c: Scalar, e: Scalar) -> Node:
    """The integral of c u^(e − 1)."""
    if e == 0:
        return scaled(as_kernel(c), Call("log", (show(u),)))
    if isinstance(e, fmpq):
        return show(power(u, e) * c / e)
    return scaled(as_kernel(c), Fraction(Power(show(u), show(e)), show(e)))


def _log_ratio(top: Scalar, bottom: Scalar) -> Scalar:
    if symbols_of(top) or symbols_of(bottom):
        return apply(sympy.log, top) - apply(sympy.log, bottom)
    return apply(sympy.log, top / bottom)


def _is_beta(along: HalfLine, factor: Linear) -> bool:
    """Whether the integrand is better seen as a beta kernel."""
    integrand = along.integrand
    if along.stop is None or integrand.sign(factor.exponent + 1) in (0, -1):
        return False
    unit = along.root * 2 + along.side == 1 and integrand.sign(1 - along.stop) in (0, 1)
    return unit or len(integrand.kernel.powers) > 1


def _refuse_poles(integrand: Integrand) -> None:
    """A pole in the range makes the integral diverge, unless another factor vanishes there."""
    axis, x = integrand.axis, integrand.x
    for factor in integrand.linears:
        if not isinstance(factor.exponent, fmpq) or factor.exponent > -1:
            continue
        if not factor.intercept and min(integrand.exponent or (0,)) < 0:
            continue  # the exponent has a pole there too, and may outweigh this one
        ends = ((axis.lower, 1), (axis.upper, -1))
        gaps = ((factor.root - end) * side for end, side in ends if end is not None)
        others = integrand.others(factor.base)
        bases = [b for b, e in others.items() if isinstance(b, Poly) and x not in symbols_of(e)]
        if len(bases) < len(others) or any(integrand.sign(cancel(g)) not in (0, 1) for g in gaps):
            continue
        try:
            substitute(integrand.kernel.exponent, {x: factor.root})
            values = [cancel(substitute(base, {x: factor.root})) for base in bases]
        except DivisionError:
            continue
        if all(integrand.sign(value) != 0 for value in values):
            raise DivergenceError(f"the integral over {x} diverges at {factor.root}")
