"""What a rule is given, and what it returns.

A rule is a record, a `Solution`, whose `match` returns an instance or None. Matching is
cheap: long arithmetic waits inside the lazy factors of `value`, and wording waits in `steps`.
A rule that recognises a divergent integral raises `DivergenceError`. One that needs other rules,
or a whole integral, defines `match_using` in place of `match`, and is handed the engine.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import ClassVar, NamedTuple, Protocol, Self

from flint import fmpq

from symbayes import limits
from symbayes.algebra.kernel import ONE, Base, Factor, Kernel
from symbayes.algebra.regions import Axis, Condition, Feature, Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show
from symbayes.derivation.integral_display import show_integral, show_over
from symbayes.derivation.tree import Node, Prose, Step, step
from symbayes.errors import DivergenceError
from symbayes.exact.factoring import cancel, real_power, too_long_to_expand
from symbayes.exact.polynomials import coefficients, collect, linear, multiplied_out, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    most_terms,
    symbols_of,
    unused_symbols,
    variable,
)
from symbayes.integration.antiderivative import Antiderivative
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record


class Named(NamedTuple):
    """A family, as data: its public class name and the keyword arguments that build it."""

    family: str
    arguments: dict[str, Scalar | str | tuple[Scalar, ...]]

    @property
    def symbols(self) -> frozenset[Symbol]:
        """Those that its arguments hold."""
        values = (v if isinstance(v, tuple) else (v,) for v in self.arguments.values())
        scalars = (s for row in values for s in row if not isinstance(s, str))
        return NO_SYMBOLS.union(*map(symbols_of, scalars))

    def subs(self, values: Mapping[Symbol, Scalar]) -> Named:
        return self.mapped(lambda s: substitute(s, values))

    def mapped(self, change: Callable[[Scalar], Scalar]) -> Named:
        """The same family, with a change made to each scalar in its arguments."""
        found = dict(self.arguments)
        for name, value in self.arguments.items():
            if not isinstance(value, str):
                found[name] = (
                    tuple(map(change, value)) if isinstance(value, tuple) else change(value)
                )
        return Named(self.family, found)


class Linear(NamedTuple):
    """The factor (intercept + slope·x)^exponent, not negative on the axis if its sign is known."""

    base: Poly
    intercept: Scalar
    slope: Scalar
    exponent: Scalar

    @property
    def root(self) -> Scalar:
        return cancel(-self.intercept / self.slope)


@record
class Integrand:
    """A sum or integral over one variable, of the factors that hold that variable.

    `region` holds x with this axis. Coefficients, exponents and the ends of the axis may hold other
    symbols: further parameters, whose ranges are in `region`, or symbols that stay. Polynomial
    bases are irreducible where the signs of their factors are known.
    """

    kernel: Kernel
    x: Symbol
    axis: Axis
    region: Region
    marginal: bool = False
    """Whether it is part of a marginal, which can stay an integral if its formula is too long."""

    def posed(self) -> Node:
        """The sum or integral, written out."""
        if isinstance(self.axis, Points):
            return show_integral([Term(self.kernel, Region({self.x: self.axis}))])
        return show_over(show(self.kernel), self.x, self.axis)

    def sign(self, s: Scalar) -> int | None:
        """1 if s ≥ 0 throughout the region, −1 if s ≤ 0, 0 if it is zero, None if unknown."""
        return sign_on(s, self.region)

    def assume_positive(self, *scalars: Scalar) -> tuple[Condition, ...] | None:
        """What it assumes of symbols to take these as positive; None if one of them is not."""
        if any(self.sign(s) in (0, -1) for s in scalars):
            return None
        return tuple(Condition(s, ">") for s in scalars if symbols_of(s))

    def require_positive(self, s: Scalar, where: str) -> tuple[Condition, ...]:
        """What convergence `where` ("at 0") assumes of symbols; it raises if s > 0 is false."""
        if self.sign(s) in (0, -1):
            raise DivergenceError(f"the integral over {self.x.name} diverges {where}")
        return (Condition(s, ">"),) if symbols_of(s) else ()

    @cached_property
    def exponent(self) -> dict[int, Scalar] | None:
        """The coefficients of the powers of x inside exp(·), if it is a Laurent polynomial."""
        return coefficients(self.kernel.exponent, self.x)

    @cached_property
    def linears(self) -> tuple[Linear, ...]:
        """The factors that are linear in x, under an exponent that is free of x."""
        return tuple(
            Linear(base, *line, e)
            for base, e in self.kernel.powers.items()
            if isinstance(base, Poly)
            and self.x not in symbols_of(e)
            and (line := linear(base, self.x))
        )

    def vanishing_at(self, point: Scalar | None) -> Linear | None:
        """The linear factor whose root is this point."""
        return next((f for f in self.linears if point is not None and f.root == point), None)

    def others(self, *taken: Base) -> dict[Base, Scalar]:
        """The factors apart from some, and apart from exp(·)."""
        return {base: e for base, e in self.kernel.powers.items() if base not in taken}

    def polynomial(self, *taken: Base) -> Kernel | None:
        """The factors apart from some, if they make a polynomial in x; not multiplied out."""
        others = self.others(*taken)
        found = Kernel(fmpq(1), others)
        return found if others.keys() <= self._polynomial_bases and self.affords(found) else None

    def affords(self, polynomial: Kernel) -> bool:
        """False in a marginal, if its two halves have too many terms to be multiplied."""
        powers = polynomial.powers.items() if self.marginal else ()
        half = {base: (as_integer(e) or 0) // 2 for base, e in powers if isinstance(base, Poly)}
        return not half or most_terms(half) ** 2 <= limits.PRODUCTS

    def degree(self, polynomial: Kernel) -> int:
        return sum(self._degree(base, e) for base, e in polynomial.powers.items())

    def expanded(self, polynomial: Kernel) -> dict[int, Scalar]:
        """The coefficient of each power of x in a polynomial of moderate degree."""
        found: Scalar = polynomial.coefficient
        for base, e in polynomial.powers.items():
            found *= real_power(base.exact_once if isinstance(base, Factor) else base, e)
        return collect(multiplied_out(found, frozenset({self.x})), self.x)

    @cached_property
    def _polynomial_bases(self) -> set[Base]:
        powers = {base: e for base, e in self.kernel.powers.items() if self._degree(base, e)}
        mixed = {b: as_integer(e) or 0 for b, e in powers.items() if isinstance(b, Poly)}
        return set(powers) - too_long_to_expand(mixed)

    def _degree(self, base: Base, e: Scalar) -> int:
        """The degree in x of a power; 0 if it is no polynomial."""
        n = as_integer(e) or 0
        powers = coefficients(base, self.x) if n > 0 and isinstance(base, Poly) else None
        return n * max(powers) if powers and min(powers) >= 0 else 0


def letters(integrand: Integrand, *names: str) -> tuple[Poly, ...]:
    """Letters for new variables: these, or variants where the problem uses them."""
    taken = {x.name for x in integrand.kernel.symbols | integrand.region.symbols}
    taken.update(
        x.name for end in (integrand.axis.lower, integrand.axis.upper) for x in symbols_of(end)
    )
    return tuple(variable(x) for x in unused_symbols(names, taken))


def fresh(term: Term, *names: str) -> tuple[Symbol, ...]:
    """Symbols with these names, or variants where the term uses them."""
    return unused_symbols(names, {x.name for x in term.symbols})


class Factored(NamedTuple):
    """An integral as a constant `outside`, times the `value` that some steps find for another."""

    outside: Kernel
    posed: Node
    value: Kernel
    steps: Iterable[Step]


class Solution:
    """A rule's record: what a sum or integral equals, and why."""

    conditions: tuple[Condition, ...] = ()
    """What the value assumes of the symbols that stay; a rule that has any makes it a field."""

    only_for: ClassVar[Feature | None] = None
    """What a region must have, for the engine to offer it to this rule at all."""

    @property
    def value(self) -> Kernel:
        """The integral; it may hold the symbols that were not integrated."""
        raise NotImplementedError

    @property
    def named(self) -> Named | None:
        """The family whose kernel this is, truncation aside."""
        return None

    @property
    def is_small(self) -> bool:
        """Whether it is small enough for the steps to work it without this rule, as by hand."""
        return False

    @property
    def is_bulk(self) -> bool:
        """Whether it takes so many variables at once that any remainder is better than they."""
        return False

    @property
    def separated(self) -> tuple[Integrand, ...]:
        """The integrands of variables that it took side by side, with those they share fixed."""
        return ()

    def recognition(self) -> Iterator[Step]:
        """The steps that show the kernel to be that of the `named` family."""
        return iter(())

    def steps(self) -> Iterator[Step]:
        """The working. Its last equation ends in the value, with no decimal after it."""
        raise NotImplementedError

    def factored(self) -> Factored | None:
        """Other working, without a constant that would only cancel against those outside."""
        return None


class ChangeOfVariables(Solution):
    """∫ f(x) dx = ∫ f(φ(u)) |det φ′(u)| du, in one variable or several."""

    @property
    def reason(self) -> Prose:
        """The statement of the new variables."""
        raise NotImplementedError

    def sides(self) -> tuple[Node, Node]:
        """The integral over the old variables, and over the new with their Jacobian and limits."""
        raise NotImplementedError

    def steps(self) -> Iterator[Step]:
        yield step(self.reason, *self.sides())


class UnivariateRule(Solution):
    """A rule for one variable."""

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        raise NotImplementedError

    @classmethod
    def match_using(cls, integrand: Integrand, engine: Solver) -> Self | None:
        return cls.match(integrand)

    @property
    def antiderivative(self) -> Antiderivative | None:
        """The integrand's antiderivative, where that has an inverse in closed form."""
        return None


class MultivariateRule(Solution):
    """A rule for a whole term, whose variables do not separate. The term has no constant factor.

    The term's integral is `value` times the integrals of the `remainder`, if there is one.
    """

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        """The variables in `keep` must not be integrated: they stay in the remainder."""
        raise NotImplementedError

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        return cls.match(problem.term, problem.keep)

    @staticmethod
    def goes_first(term: Term) -> bool:
        """For a numerical rule: whether the search for a closed form would be long and vain."""
        return False

    @staticmethod
    def needs(x: Symbol, term: Term, engine: Solver) -> bool:
        """For a numerical rule: whether a marginal must leave x to it, though x has a formula."""
        return False

    @staticmethod
    def dimensions(variables: int) -> int:
        """Of a numerical rule: the dimensions of the quadrature that it costs as much as."""
        return variables

    @property
    def value(self) -> Kernel:
        return ONE

    @property
    def remainder(self) -> tuple[Term, ...] | None:
        """Simpler terms, whose integrals are still to be found and added."""
        return None


class Solver(Protocol):
    """What a rule may ask of the engine that tries it."""

    def solutions(
        self, integrand: Integrand, without: type[UnivariateRule] | None = None
    ) -> Iterator[UnivariateRule]:
        """What each rule for one variable makes of it, in their order."""

    def value(self, term: Term) -> Kernel:
        """The term's integral over all its axes."""


class JointProblem:
    """A term as it is offered to the rules for several variables. The `wanted` ones must stay."""

    def __init__(self, term: Term, wanted: frozenset[Symbol], engine: Solver) -> None:
        self.term, self.wanted, self.engine = term, wanted, engine
        # A variable that the weights of a finite axis hold must wait until that axis is summed.
        self.keep = wanted | term.region.point_symbols
        self._solutions: dict[type[MultivariateRule], MultivariateRule | None] = {}

    def solution(self, rule: type[MultivariateRule]) -> MultivariateRule | None:
        """What a rule makes of it. That is found once, as one rule may give way to another."""
        if rule.only_for in self.term.region.lacking:
            return None
        if rule not in self._solutions:
            self._solutions[rule] = rule.match_using(self)
        return self._solutions[rule]
