"""Sums that are a classical series, whole or in part, times a polynomial."""

from collections.abc import Iterator
from dataclasses import fields
from itertools import pairwise
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, total
from symbayes.algebra.regions import Condition, Integers
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.compact import compact
from symbayes.derivation.display import quoted, show, show_named, show_value
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.parts import is_rearranged
from symbayes.derivation.tree import IT, Leaf, Node, Product, Prose, Step, equation, step
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Poly, Scalar, add, as_integer, symbols_of, variable
from symbayes.integration.rule import Integrand, Named, UnivariateRule
from symbayes.integration.rules.discrete.hypergeometric import Summand
from symbayes.integration.rules.discrete.identities import IDENTITIES, Identity, WithTails
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import MOST_SHOWN, above_zero, fit, identity
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0 = fmpq(0)


@record
class Series(UnivariateRule):
    """The terms are scale × polynomial × identity.term(j), where j = k − start."""

    only_for = "sums"

    summand: Summand
    identity: Identity
    start: Scalar
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        summand = Summand.of(integrand)
        if summand is None or (start := _start(summand)) is None:
            return None
        degree = integrand.degree(summand.polynomial)
        for reading in (i for kind in IDENTITIES for i in kind.readings(summand, start)):
            assumed = integrand.assume_positive(*reading.positives(degree))
            if assumed is not None and _ends_well(reading, summand):
                found = cls(summand, reading, start, assumed)
                if all(found.share(m) is not None for m in range(degree + 1)):
                    return found
        return None

    @cached_property
    def scale(self) -> Kernel:
        return self.summand.at(self.start) / self.identity.term(_0).flat

    @cached_property
    def weights(self) -> dict[int, Scalar]:
        """The polynomial as Σ weight × j(j − 1)···(j − m + 1), by Newton's forward differences."""
        integrand, polynomial = self.summand.integrand, self.summand.polynomial
        points = (self.start + j for j in range(integrand.degree(polynomial) + 1))
        row = [substitute(polynomial.exact, {integrand.x: k}) for k in points]
        weights = {}
        for m in range(len(row)):
            weights[m] = row[0]
            row = [(b - a) / (m + 1) for a, b in pairwise(row)]
        return {m: w for m, w in weights.items() if w != 0}

    def share(self, m: int) -> Kernel | None:
        """How much of the m-th moment's series lies in the range, by tails that do not cancel."""
        summand, identity, sign = self.summand, self.identity, self.summand.integrand.sign
        first, upper, last = summand.lower - self.start - m, summand.upper, identity.last
        from_start, to_end = sign(first) in (0, -1), self._to_end
        if from_start and to_end:
            return ONE
        if not isinstance(identity, WithTails) or sign(identity.z) == -1:
            return None
        stop = None if to_end or upper is None else upper - self.start - m + 1
        if stop is not None and sign(stop) in (0, -1):
            return ZERO
        if last is not None and sign(last - m - first + 1) in (0, -1):
            return ZERO
        if not (from_start or sign(first) == 1) or (stop is not None and sign(stop) is None):
            return None
        series = identity.shifted(m)
        late = sign(first - series.moment(1)) == 1
        return Limits(None if from_start else first, stop, late).share(series.below, series.onward)

    @cached_property
    def _to_end(self) -> bool:
        upper, last, sign = self.summand.upper, self.identity.last, self.summand.integrand.sign
        return upper is None or (last is not None and sign(upper - self.start - last) in (0, 1))

    @cached_property
    def _whole_range(self) -> bool:
        return self.share(0) == ONE

    def _parts(self) -> Iterator[Kernel]:
        for m, weight in self.weights.items():
            yield (self.share(m) or ZERO) * cancel(weight * self.identity.moment(m))

    @cached_property
    def value(self) -> Kernel:
        whole = self.scale * self.identity.whole
        if self._whole_range:
            return whole * cancel(add(w * self.identity.moment(m) for m, w in self.weights.items()))
        return whole * total(self._parts())

    @property
    def named(self) -> Named | None:
        plain = self.summand.polynomial == ONE and self.summand.integrand.sign(self.summand.z) != -1
        return self.identity.named(self.start) if plain else None

    def recognition(self) -> Iterator[Step]:
        if (named := self.named) is not None:
            integrand = self.summand.integrand
            k = variable(integrand.x)
            term = fit(Leaf(IT), integrand).naming(IT, quoted(self.identity.term(k - self.start)))
            yield step(
                (
                    *("As a function of ", show(k), ", this is in proportion to "),
                    *(term, ", the kernel of a "),
                    *(show_named(*named), " distribution."),
                )
            )

    @cached_property
    def _in_letters(self) -> tuple[Identity, Poly, Poly]:
        """The identity in letters, its index, and a letter for the end of a partial sum."""
        names = [field.name for field in fields(self.identity)]
        j, m, *parameters = local("series", "j", "m") + local(self.identity.title, *names)
        return type(self.identity)(*parameters), j, m

    def steps(self) -> Iterator[Step]:
        summand, integrand = self.summand, self.summand.integrand
        general = self._in_letters[0]
        yield self._identity()
        if summand.polynomial != ONE:
            yield from self._moments()
        reason: Prose = (f"By {general.title},",)
        if self.start != 0:
            first = (quoted(variable(integrand.x)), " = ", quoted(self.start))
            reason = ("Count the terms from ", *first, f". By {general.title},")
        values = {
            getattr(general, field.name).lone_generator: show(getattr(self.identity, field.name))
            for field in fields(general)
        }
        factors = [compact(self.scale)] * (self.scale.flat != ONE)
        factors.append(put_in(show(general.whole), values))
        if self._whole_range and summand.polynomial == ONE:
            written = []
        elif len(self.weights) > MOST_SHOWN:
            written = factors = []
        else:
            written = [sum_of([show(part) for part in self._parts() if part.coefficient])]
        sides = factors + written
        middle = [Product(tuple(sides), dotted=True)] if sides[1:] else sides
        last = show_value(self.value)
        middle = [side for side in middle if not is_rearranged(side, last)]
        yield step(reason, integrand.posed(), *middle, last)

    def _identity(self) -> Step:
        general, j, m = self._in_letters

        def summed(lower: Scalar, upper: Scalar | None) -> Node:
            return show_over(show(general.term(j)), j.lone_generator, Integers(lower, upper))

        equations = [equation(summed(_0, general.last), show(general.whole))]
        reason: Prose = (f"Recall {general.title}.",)
        known = list(general.positives(0))
        if isinstance(general, WithTails) and not self._whole_range:
            kind = general.tail_kind
            reason += (f" The share of it in a tail is a regularised incomplete {kind} function.",)
            tails = (
                (summed(_0, m - 1), general.below(m)),
                (summed(m, general.last), general.onward(m)),
            )
            side, tail = tails[self._uses_upper_tails]
            equations.append(equation(side, Product((show(general.whole), show(tail)))))
            known += (general.z, m, *([] if general.last is None else [general.last - m + 1]))
        return identity(reason, *equations, assuming=above_zero(*known))

    @property
    def _uses_upper_tails(self) -> bool:
        sign, first = self.summand.integrand.sign, self.summand.lower - self.start
        return self._to_end or (sign(first) == 1 and sign(first - self.identity.moment(1)) == 1)

    def _moments(self) -> Iterator[Step]:
        general, j, _ = self._in_letters
        k, orders = self.summand.integrand.x, [m for m in self.weights if m]
        whole, axis = show(general.whole), Integers(_0, general.last)
        words = (
            *(
                "With ",
                show(j),
                " counting the terms from 0, write the polynomial in falling powers: ",
            ),
            *(show(j), ", ", quoted(_falling(j, 2)), " and so on. Each cancels the start of the "),
            "factorial, or is a derivative of the series, and leaves a series of the same kind.",
        )
        if len(self.weights) > MOST_SHOWN:
            yield step(words)
            return
        polynomial = self.summand.polynomial.subs({k: j + self.start})
        parts = total(_falling(j, m) * w for m, w in reversed(self.weights.items()))
        rewritten = equation(show(polynomial), show(parts))
        sums = (
            equation(
                show_over(show(_falling(j, m) * general.term(j)), j.lone_generator, axis),
                Product((show_value(as_kernel(general.moment(m))), whole), dotted=True),
            )
            for m in orders
        )
        equations = (*[rewritten] * (len(rewritten.sides) > 1), *sums)
        yield Step(words, equations, assuming=above_zero(*general.positives(max(orders))))


def _start(summand: Summand) -> Scalar | None:
    """The k at which the factorial below the line is 0!, or without one the lowest k."""
    starts = [1 - b for b in summand.rising[1]]
    if not starts:
        return summand.lower
    whole = [n for n in map(as_integer, starts) if n is not None]
    if whole and (summand.lower not in starts or len(whole) == len(starts)):
        return fmpq(max(whole))
    return summand.lower if summand.lower in starts else None


def _ends_well(identity: Identity, summand: Summand) -> bool:
    """Whether a series that stops does so at a count; a symbol that bounds the range is one."""
    last = identity.last
    if last is None:
        return True
    if symbols_of(last):
        return summand.upper is not None
    return (n := as_integer(last)) is not None and n >= 0


def _falling(j: Poly, m: int) -> Kernel:
    return ONE if m == 0 else _falling(j, m - 1) * (j - (m - 1))
