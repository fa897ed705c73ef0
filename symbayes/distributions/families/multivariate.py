"""Families over several categories."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from flint import fmpq

from symbayes import limits
from symbayes.algebra.factors import Factorial, indicator
from symbayes.algebra.kernel import ONE, ZERO, Kernel, power, product
from symbayes.algebra.regions import Condition, Integers, Points, Region
from symbayes.algebra.terms import Term, times
from symbayes.data.labels import by_category, by_value, read_sequence
from symbayes.data.reading import place, shown
from symbayes.data.samples import Tally, read_counts
from symbayes.data.tables import keys_of, read_rows
from symbayes.derivation.claims import value_steps
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import between
from symbayes.derivation.tree import Label, Step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.counts import Binomial
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement, counting, premises, whole_numbers
from symbayes.distributions.rowwise import likelihood_of_vectors
from symbayes.distributions.sources import Source
from symbayes.errors import InputError, InputTypeError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    add,
    as_integer,
    symbols_of,
    variable,
)
from symbayes.integration.rule import Named
from symbayes.integration.rules.multivariate.simplices import beta, monomial, simplex
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property

Row = tuple[Scalar, ...]

_0, _1 = fmpq(0), fmpq(1)


class _WithShares(Family):
    """Probabilities of categories, rescaled to total 1. Plain symbols must total 1 already."""

    def _read_probabilities(self, probabilities: Any) -> None:
        name = type(self).__name__
        found = read_sequence(probabilities, f"{name}'s probabilities")
        whole = cancel(add(found))
        for i, p in enumerate(found):
            if not symbols_of(p) and balls.sign(p) < 0:
                raise InputError(f"Probability {place(i)} of {name} is {shown(p)}. Give 0 or more.")
        if whole == 0:
            raise InputError(f"{name} needs at least one probability above 0.")
        demand = f"{name}'s probabilities must not be negative"
        self.requirements += tuple(Requirement(p, ">=", demand) for p in found if symbols_of(p))
        if all(isinstance(p, Poly) and getattr(p.lone_generator, "is_Symbol", 0) for p in found):
            demand = f"{name}'s probabilities must total 1, as under a Dirichlet prior"
            self.requirements += (Requirement(1 - whole, "==", demand),)
            whole = _1
        elif symbols_of(whole):
            self.requirements += (Requirement(whole, ">", f"{name} needs a probability above 0"),)
        scale = 1 / whole  # one long denominator, shared by all
        self.probabilities = tuple(p * scale for p in found)
        self._record("probabilities", self.probabilities)


class Categorical(_WithShares):
    """One draw from k categories, numbered from 0 as Python does: P(x) = probabilities[x].

    >>> Categorical([1, 1, 2]).pmf(2).value
    1/2
    """

    discrete = True
    advice = "Number the categories from 0, or give their counts to Multinomial."

    def __init__(self, probabilities: Any) -> None:
        self._read_probabilities(by_category(probabilities, "Categorical's probabilities"))

    def support(self) -> tuple[Scalar, Scalar]:
        return _0, fmpq(len(self.probabilities) - 1)

    def pieces(self, data: Tally) -> tuple[Term, ...]:
        shares = self.probabilities
        known = (power(shares[int(x.p)], count) for x, count in data.items if isinstance(x, fmpq))
        terms: tuple[Term, ...] = (Term(product(known)),)
        for x in data.irrational:
            limits.require(len(terms) * len(shares), limits.PIECES, "cases", "Use fewer symbols.")
            cases = (
                Term(power(p, data.count(x)), Region(conditions=(Condition(x - i, "=="),)))
                for i, p in enumerate(shares)
            )
            terms = times(terms, cases)
        return terms

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        pairs = ((fmpq(i), p) for i, p in enumerate(self.probabilities) if p != 0)
        axes = {variables[0]: Points(*zip(*pairs, strict=True))}
        return (Term(ONE, Region(axes, given=tuple(r.condition for r in self.requirements))),)


class _OfRows(Family):
    """A family whose one observation is a row, with an entry for each category."""

    _categories: Sequence[Any] | None = None  # the labels of its own list, if that had any

    def height(self, row: Row) -> Kernel:
        """The probability or the density of a row in the support."""
        raise NotImplementedError

    def row_total(self) -> Scalar:
        """What the entries of every row add up to."""
        raise NotImplementedError

    def _fault(self, row: Row) -> str | None:
        """Why a row is plainly outside the support, if it is."""
        for x in (x for x in row if not symbols_of(x)):
            if balls.sign(x) < 0 or (self.discrete and as_integer(x) is None):
                kind = "whole numbers, 0 or more" if self.discrete else "shares from 0 to 1"
                return f"holds {shown(x)}, and {self.named.family} gives only {kind}"
        gap = add(row) - self.row_total()
        if gap != 0 and not symbols_of(gap):
            return f"totals {shown(add(row))}, and must total {shown(self.row_total())}"
        return None

    def _conditions(self, row: Row) -> tuple[Condition, ...]:
        found = (*map(Condition, row), Condition(add(row) - self.row_total(), "=="))
        return tuple(c for c in found if c.symbols)

    def _read_row(self, values: Any, what: str) -> Row:
        row = read_sequence(values, what)
        if len(row) != len(self.letters):
            aside = "; single draws go to Categorical" if self.discrete else ""
            raise InputError(
                f"There are {len(self.letters)} categories, and {what} has {len(row)} entries. "
                f"Give one entry for each category{aside}."
            )
        return row

    def likelihood(self, data: Any, counts: Any = None, *, given: Any = None) -> Likelihood:
        """The likelihood of one row, or of a list of independent rows; `counts` gives each row's
        frequency, and `given` a column of values for some symbols."""
        listed = read_rows(data, self._categories)
        counts = by_value(listed, counts, "the counts")
        frequencies = [1] * len(listed) if counts is None else read_counts(counts, len(listed))
        if self.columns is not None or given is not None:
            return likelihood_of_vectors(self, listed, frequencies, given)
        seen = []
        for i, n in _first_of_each(listed, frequencies).items():
            row = self._read_row(listed[i], f"observation {place(i)}")
            if fault := self._fault(row):
                raise InputError(f"Observation {place(i)} {fault}. Check the data.")
            seen += [(row, n)] * (n != 0)
        return Likelihood(
            (Term(product(self.height(row) ** n for row, n in seen)),),
            (
                Source(self.parameters, self.named),
                *(Source(self.parameters, self.named, row=row, times=n) for row, n in seen),
            ),
            tuple(c for row, _ in seen for c in self._conditions(row)),
            self.requirements
            + counting("A count", *(n for _, n in seen))
            + self._whole(*(x for row, _ in seen for x in row)),
        )

    def _whole(self, *entries: Scalar) -> tuple[Requirement, ...]:
        return whole_numbers(f"A count of {self.named.family}", *entries) if self.discrete else ()

    def _at(self, point: Any, head: str) -> Result:
        self._require_one_row()
        labelled = keys_of(point) is not None
        row = self._read_row(
            read_rows(point, self._categories)[0] if labelled else point, "the point"
        )
        fault = self._fault(row)
        value = ZERO if fault else self.height(row) * indicator(self._conditions(row))
        label = Label(head, arguments=between(", ", map(quoted, row)))
        return Result(
            value,
            label,
            partial(_formula_steps, label, value, fault),
            premises(self.requirements + self._whole(*row)),
        )

    @cached_property
    def _given(self) -> Region:
        return Region(given=tuple(r.condition for r in self.requirements))


def _first_of_each(rows: Sequence[Any], frequencies: Sequence[Any]) -> dict[int, Any]:
    """Where each row of plain numbers first occurs, with its total frequency."""
    first: dict[object, int] = {}
    tally: dict[int, Any] = defaultdict(int)
    for i, (row, n) in enumerate(zip(rows, frequencies, strict=True)):
        plain = type(row) in (list, tuple) and set(map(type, row)) <= {int, float}
        tally[first.setdefault(tuple(row), i) if plain else i] += n
    return tally


def _formula_steps(label: Label, value: Kernel, fault: str | None) -> Iterator[Step]:
    reason = "That row cannot occur." if fault else "Put the values into the formula."
    return value_steps(reason, label, value, show(value))


class Multinomial(_OfRows, _WithShares):
    """The counts of k categories in n draws: P(x) = n! Π pᵢ^xᵢ / xᵢ!.

    >>> Multinomial(3, [0.5, 0.25, 0.25]).pmf([1, 1, 1]).value
    3/16
    """

    discrete = True

    def __init__(self, n: Any, probabilities: Any) -> None:
        self.n = self.read_count("n", n)
        self._read_probabilities(probabilities)
        self._categories = keys_of(probabilities)
        self.letters = _numbered("x", self.probabilities, "Multinomial")

    def row_total(self) -> Scalar:
        return self.n

    def height(self, row: Row) -> Kernel:
        return _multinomial(self.n, self.probabilities, row)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        self._require_one_row()
        row = tuple(map(variable, variables))
        axes = dict.fromkeys(variables, Integers(_0, None if symbols_of(self.n) else self.n))
        region = Region(axes, (Condition(add(row) - self.n, "=="),))
        return (Term(self.height(row), region & self._given),)

    def _margin(self, symbol: Symbol) -> Distribution:
        """The count of one category, which is binomial."""
        p = self.probabilities[self.variables.index(symbol)]
        return Binomial(self.n, p).bound([symbol], self.role)

    def pmf(self, x: Any) -> Result:
        """The probability of a row of counts."""
        return self._at(x, "P")


def _multinomial(n: Scalar, shares: Row, row: Row) -> Kernel:
    orders = (power(Factorial(x), -_1) for x in row if x not in (0, 1))
    return product((power(Factorial(n), _1), *orders, *map(power, shares, row)))


def likelihood_of_counts(row: Row, shares: Row) -> Likelihood:
    """The multinomial likelihood of counts that are valid, under shares that surely total 1."""
    n = add(row)
    named = Named("Multinomial", {"n": n, "probabilities": shares})
    source = Source(NO_SYMBOLS.union(*map(symbols_of, shares)), named, row=row)
    return Likelihood((Term(_multinomial(n, shares, row)),), (source,))


class Dirichlet(_OfRows):
    """Shares that total 1, with density Π xᵢ^(αᵢ − 1) / B(α) in all of them but one.

    As a prior it is keyed by a tuple of symbols: {(p1, p2, p3): Dirichlet([1, 1, 1])}.
    """

    def __init__(self, alphas: Any) -> None:
        self.alphas = read_sequence(alphas, "Dirichlet's alphas")
        self._categories = keys_of(alphas)
        self.letters = _numbered("p", self.alphas, "Dirichlet")
        self._record("alphas", self.alphas)
        for alpha in self.alphas:
            self.require(alpha, ">", "alphas", "all be above 0")

    def row_total(self) -> Scalar:
        return _1

    def height(self, row: Row) -> Kernel:
        for x, alpha in zip(row, self.alphas, strict=True):
            if x == 0 and (symbols_of(alpha) or balls.sign(alpha - 1) < 0):
                raise InputError(
                    "A share is 0, where the density of Dirichlet may be infinite. "
                    "Give the value before it was rounded."
                )
        return product(map(power, row, (alpha - 1 for alpha in self.alphas))) / beta(self.alphas)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        kernel = monomial(variables, self.alphas) / beta(self.alphas)
        return (Term(kernel, simplex(variables) & self._given),)

    def pdf(self, x: Any) -> Result:
        """The density at a row of shares."""
        return self._at(x, "p")


def _numbered(letter: str, entries: Row, family: str) -> tuple[str, ...]:
    if len(entries) < 2:
        raise InputTypeError(
            f"{family} needs a list with an entry for each of 2 or more categories."
        )
    return tuple(f"{letter}{i + 1}" for i in range(len(entries)))
