"""Pearson kernels: those f with (σ f)′ = τ f, for a σ of degree at most two and a linear τ.

Integration by parts turns the integral of any polynomial times f into a multiple of the integral of
f, and terms at the limits. So a kernel need only state σ, τ, its whole integral and its tails.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

from flint import fmpq

from symbayes.algebra.kernel import Kernel, Operand, as_kernel, total
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.identities import local
from symbayes.derivation.tree import Integral, Node, Product, Prose, Step, equation, step
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Expr, Poly, Scalar, variable
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import Integrand, UnivariateRule
from symbayes.integration.rules.continuous.matching import Powers, at
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import above_zero, identity, new_variable
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0 = fmpq(0)


class StandardKernel:
    """A Pearson kernel f(t). The fields of a subclass are its parameters, numbers or letters."""

    support: ClassVar[tuple[Scalar | None, Scalar | None]] = (None, None)

    def sigma_and_tau(self) -> tuple[Powers, Powers]:
        raise NotImplementedError

    def boundary(self, t: Scalar) -> Kernel:
        """σ(t) f(t), which vanishes at the ends of the support."""
        raise NotImplementedError

    def whole(self) -> Kernel:
        """The integral over the support."""
        raise NotImplementedError

    def below(self, t: Scalar) -> Operand:
        """The share of the whole that lies below t. A symmetric kernel need not state it."""
        return self.above(-t)

    def above(self, t: Scalar) -> Operand:
        raise NotImplementedError

    def is_late(self, start: Scalar, stop: Scalar, integrand: Integrand) -> bool:
        """Whether upper tails should measure this range: if it starts above the mean, the root of
        τ, then lower tails are both near 1, and cancel."""
        return integrand.sign(-at(self.sigma_and_tau()[1], start)) == 1

    def share(self, limits: Limits) -> Kernel:
        """The share of the whole that lies between the limits."""
        return limits.share(self.below, self.above)

    def area(self, limits: Limits) -> Kernel:
        return self.whole() * self.share(limits)

    def antiderivative(self, limits: Limits) -> Antiderivative | None:
        """An antiderivative, for those parameters that give it an inverse in closed form."""
        return None

    def integral(self, powers: Powers, limits: Limits) -> Iterator[Kernel]:
        """The terms of the integral of a polynomial times the kernel."""
        left, ends = self.by_parts(powers)
        yield self.area(limits) * left.get(0, _0)
        if ends or left.keys() - {0}:
            yield from limits.rise(lambda t: self.integrated(left, ends, t))

    def integrated(self, left: Powers, ends: Powers, t: Scalar) -> Kernel:
        """What `by_parts` leaves at a limit."""
        return self.boundary(t) * cancel(at(ends, t))

    def by_parts(self, powers: Powers) -> tuple[Powers, Powers]:
        """Polynomials W and R with ∫ P f = ∫ W f + R σ f.

        (t^j σ f)′ is f times a polynomial of degree j + 1, which removes that power from P. W is a
        constant, but for any power whose turn fails because the leading coefficient is zero.
        """
        sigma, tau = self.sigma_and_tau()
        left, ends = dict(powers), {}
        *lower, (_, a, b) = ((k, sigma.get(k + 1, _0), tau.get(k, _0)) for k in (-1, 0, 1))
        for j in reversed(range(max(powers))):
            if (lead := a * j + b) and (c := left.pop(j + 1, _0)):
                ends[j] = cancel(c / lead)
                for k, slope, level in lower:
                    if d := slope * j + level:
                        left[j + k] = left.get(j + k, _0) - ends[j] * d
        return {j: c for j, old in left.items() if (c := cancel(old)) != 0}, ends


class Continuation(NamedTuple):
    """What an integral equals next, side by side, and why."""

    reason: str | Prose
    sides: tuple[Node, ...]


class StatedTail(NamedTuple):
    """The value of the integral above or below a letter, with the words for it."""

    upper: bool
    integral: Node
    words: Prose
    assuming: tuple[Expr, ...] = ()


def incomplete(kind: str, c: Poly, upper: bool, whole: Kernel, share: Operand) -> StatedTail:
    """A tail whose share of the whole is a regularised incomplete beta or gamma function."""
    words = (
        *(f"The share of a {kind} integral that lies {'above' if upper else 'below'} ", show(c)),
        *(f" is the regularised incomplete {kind} function ", quoted(as_kernel(share)), "."),
    )
    return StatedTail(upper, Product((show(whole), show(as_kernel(share)))), words, above_zero(c))


_Kernel = TypeVar("_Kernel", bound=StandardKernel)


@record
class PearsonRule(UnivariateRule, Generic[_Kernel]):
    """The integral is scale · ∫ P(t) f(t) dt from `start` to `stop`, where None is infinite.

    f is the `standard` kernel, P has these `powers`, and t = image(x).
    """

    letter: ClassVar[str] = "t"
    """For the standard variable."""
    kind: ClassVar[str]
    """What its integral is called."""

    integrand: Integrand
    standard: _Kernel
    scale: Kernel
    powers: Powers
    start: Scalar | None
    stop: Scalar | None

    @property
    def frame(self) -> tuple[Scalar, Scalar]:
        """The origin and the unit of t. The unit is positive, or −1."""
        raise NotImplementedError

    def image(self, x: Scalar) -> Scalar:
        origin, unit = self.frame
        return (x - origin) / unit

    def preimage(self, t: Scalar) -> Scalar:
        origin, unit = self.frame
        return origin + unit * t

    @property
    def direction(self) -> int:
        """1 if t rises with x, and −1 if it falls."""
        return -1 if self.frame[1] == -1 else 1

    @property
    def direct(self) -> bool:
        """Whether the identity applies with no substitution."""
        origin, unit = self.frame
        return origin == 0 and unit == 1

    @cached_property
    def limits(self) -> Limits:
        lowest, highest = self.standard.support
        start = None if self.start == lowest else self.start
        stop = None if self.stop == highest else self.stop
        if start is None or stop is None:
            return Limits(start, stop)
        return Limits(start, stop, self.standard.is_late(start, stop, self.integrand))

    @cached_property
    def value(self) -> Kernel:
        return self.scale * total(self.parts())

    def parts(self) -> Iterator[Kernel]:
        """The terms of the value, without the scale."""
        return self.standard.integral(self.powers, self.limits)

    @property
    def antiderivative(self) -> Antiderivative | None:
        found = self.standard.antiderivative(self.limits) if self.powers.keys() == {0} else None
        return found and found.through(self.image, self.preimage, self.direction)

    def steps(self) -> Iterator[Step]:
        integrand, posed = self.integrand, self.integrand.posed()
        x = variable(integrand.x)
        t = x if self.direct else new_variable(self.letter, self.image(x))
        yield from self.rewriting()
        if (change := self.change(t)) is not None:
            yield step(change.reason, posed, *change.sides)
            posed = change.sides[-1]
        yield from self.evaluation(t, posed)

    def rewriting(self) -> Iterator[Step]:
        """The algebra that shows the kernel for what it is."""
        return iter(())

    def change(self, t: Poly) -> Continuation | None:
        """The substitution of t for x, if it is worth a step."""
        raise NotImplementedError

    def evaluation(self, t: Poly, posed: Node) -> Iterator[Step]:
        """The steps from the integral in t to its value."""
        yield from self.identities(t)
        reason, sides = self.application(t)
        yield step(reason, posed, *sides, show_value(self.value))

    def identities(self, t: Poly) -> Iterator[Step]:
        """The whole integral in letters, with the tail that measures a truncated range."""
        yield (whole := self.identity(t))
        if self.limits.whole:
            return
        (c,), (area,) = local("tail", "c"), whole.equations
        tail, posed = self.tail(c), area.sides[0]
        assert isinstance(posed, Integral)
        part = replace(posed, lower=show(c)) if tail.upper else replace(posed, upper=show(c))
        known = whole.assuming + tail.assuming
        yield identity(tail.words, equation(part, tail.integral), assuming=known)

    @property
    def recognising(self) -> str:
        """The words with which the identity is applied."""
        return f"This is {'' if self.limits.whole else 'part of '}{self.kind}, so"

    def identity(self, t: Poly) -> Step:
        """The whole integral in letters, as one equation."""
        raise NotImplementedError

    def tail(self, c: Poly) -> StatedTail:
        raise NotImplementedError

    def application(self, t: Poly) -> Continuation:
        """The identity with this integrand's numbers put in."""
        raise NotImplementedError
