"""Covariances and correlations, and the variance of a function of several variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import sympy

from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ZERO, Kernel, as_kernel, total, value_power
from symbayes.algebra.terms import Term, bound_in
from symbayes.data.reading import shown
from symbayes.derivation.display import quoted_expression
from symbayes.derivation.tree import Explanation, Label, Node
from symbayes.distributions.queries.moments import Question
from symbayes.errors import DivergenceError, InputError, UnsolvedError
from symbayes.exact.scalars import HALF, Expr, Symbol, from_sympy
from symbayes.explanation.queries import covariances
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property

_MOST_PARTS = 3  # of a sum whose variance is worked from those of its parts, unless independent
_MOST_INDEPENDENT = 8


class _Part(NamedTuple):
    coefficient: Expr
    quantity: Expr


class SecondMoments:
    """Of one distribution, from its expectations. Its results have their own steps only."""

    def __init__(self, question: Question, expectation: Callable[[Expr], Result]) -> None:
        self.question, self._expectation = question, expectation
        self._means: dict[Expr, Result] = {}

    def _mean(self, expr: Expr) -> Result:
        if expr not in self._means:
            self._means[expr] = self._expectation(expr)
        return self._means[expr]

    def _label(self, head: str, *quantities: Expr) -> Label:
        first, *others = map(quoted_expression, quantities)
        return self.question._label(head, first, *(w for node in others for w in (", ", node)))

    @cached_property
    def _groups(self) -> list[frozenset[Symbol]]:
        found = [cell for term in self.question.terms for cell in cells(term)]
        if len(found) != 1:
            return [bound_in(found)]
        return [group.region.variables for group in independent_groups(found[0])[1]]

    def _independent(self, a: Expr, b: Expr) -> bool:
        return not any(group & a.free_symbols and group & b.free_symbols for group in self._groups)

    def _unrelated(self, a: Expr, b: Expr, label: Label, used: Sequence[Result]) -> Result:
        steps = partial(covariances.independent, a, b, label, self.question.given_data)
        return _result(ZERO, label, steps, used)

    def covariance(self, a: Expr, b: Expr) -> Result:
        label = self._label("Cov", a, b)
        with suppress(DivergenceError, UnsolvedError):  # a sum may have what its parts lack
            if found := self._of_sums(a, b, label):
                return found
        with _existence(f"covariance of {shown(a)} and {shown(b)}"):
            means = self._mean(a), self._mean(b)
            if self._independent(a, b):
                return self._unrelated(a, b, label, means)
            both = self._mean(a * b)
        value = both.kernel - means[0].kernel * means[1].kernel
        steps: Explanation = partial(covariances.covariance, *means, both, label, value)
        steps = partial(covariances.of_normal, a, b, self.question.terms, label, value, steps)
        return _result(value, label, steps, (*means, both))

    def variance(self, expr: Expr, name: Node | None = None) -> Result:
        label = self._label("Var", expr) if name is None else self.question._label("Var", name)
        with suppress(DivergenceError, UnsolvedError):  # a sum may have what its parts lack
            if found := self._of_sum(expr, label):
                return found
        with _existence(f"variance of {shown(expr)}"):
            first, second = self._mean(expr), self._mean(expr**2)
        value = second.kernel - first.kernel**2
        terms: Sequence[Term] = self.question.terms if expr.is_Symbol else ()
        steps = partial(covariances.variance, expr, terms, first, second, label, value)
        return _result(value, label, steps, (first, second))

    def _parts(self, expr: Expr) -> list[_Part]:
        variables = self.question.variables
        varying = expr.as_independent(*variables, as_Add=True)[1]
        pairs = (t.as_independent(*variables, as_Add=False) for t in sympy.Add.make_args(varying))
        return sorted((_Part(*pair) for pair in pairs), key=_as_written)

    def _of_sums(self, a: Expr, b: Expr, label: Label) -> Result | None:
        """By bilinearity, for sums of multiples of the variables."""
        left, right = self._parts(a), self._parts(b)
        plain = all(part.quantity.is_Symbol for part in left + right)
        if not plain or not 1 < len(left) * len(right) <= _MOST_PARTS**2:
            return None
        pairs: dict[tuple[Expr, ...], Expr] = {}
        for p, q in product(left, right):
            key = tuple(sorted({p.quantity, q.quantity}, key=str))
            pairs[key] = pairs.get(key, 0) + p.coefficient * q.coefficient
        terms = {
            key: (from_sympy(c), self.covariance(*key) if key[1:] else self.variance(key[0]))
            for key, c in pairs.items()
            if c != 0
        }
        value = total(result.kernel * c for c, result in terms.values())
        tied = [term for key, term in terms.items() if not (key[1:] and self._independent(*key))]
        steps = partial(covariances.of_sums, tied, len(tied) < len(terms), label, value)
        return _result(value, label, steps, [result for _, result in terms.values()])

    def _of_sum(self, expr: Expr, label: Label) -> Result | None:
        parts = self._parts(expr)
        if not 1 < len(parts) <= _MOST_INDEPENDENT:
            return None
        tied = [(p, q) for p, q in combinations(parts, 2) if not self._independent(p[1], q[1])]
        if tied and (len(parts) > _MOST_PARTS or len(expr.free_symbols) < 2):
            return None
        own = [(from_sympy(c * c), self.variance(quantity)) for c, quantity in parts]
        crossed = [(from_sympy(2 * p[0] * q[0]), self.covariance(p[1], q[1])) for p, q in tied]
        value = total(result.kernel * c for c, result in (*own, *crossed))
        given = [p.quantity for p in parts], own, crossed, label, value, self.question.given_data
        used = [result for _, result in (*own, *crossed)]
        return _result(value, label, partial(covariances.of_sum, *given), used)

    def std(self, expr: Expr, name: Node) -> Result:
        variance, label = self.variance(expr, name), self.question._label("SD", name)
        value = ZERO if _is_zero(variance.kernel) else value_power(variance.kernel, HALF)
        return _result(value, label, partial(covariances.root, variance, label, value), [variance])

    def correlation(self, a: Expr, b: Expr) -> Result:
        spreads, label = (self.variance(a), self.variance(b)), self._label("Corr", a, b)
        for expr, spread in zip((a, b), spreads, strict=True):
            if _is_zero(spread.kernel):
                raise InputError(
                    f"{shown(expr)} has variance 0, so it has no correlation with anything. Ask "
                    "for the covariance, which is 0."
                )
        if self._independent(a, b):
            return self._unrelated(a, b, label, spreads)
        both = self.covariance(a, b)
        scale = value_power(spreads[0].kernel * spreads[1].kernel, -HALF)
        value = as_kernel(1) if a == b else both.kernel * scale
        steps = partial(covariances.correlation, both, *spreads, label, value)
        return _result(value, label, steps, (both, *spreads))


def _as_written(part: _Part) -> tuple[bool, str]:
    """b before a, in b − a."""
    return bool(part.coefficient.could_extract_minus_sign()), str(part.quantity)


def _is_zero(value: Kernel) -> bool:
    return value.closed and not value.flat.symbols and sign(value) == 0


def _result(value: Kernel, label: Label, steps: Explanation, used: Sequence[Result]) -> Result:
    return Result(value, label, steps, tuple(dict.fromkeys(c for r in used for c in r.assumed)))


@contextmanager
def _existence(what: str) -> Iterator[None]:
    try:
        yield
    except DivergenceError as error:
        raise DivergenceError(f"The {what} does not exist. {error}") from None
