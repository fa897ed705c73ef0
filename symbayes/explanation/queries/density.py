"""A distribution in letters as its queries write it: its integrals, and a formula's numbers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol, TypeAlias

from flint import fmpq

from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.factors import indicator
from symbayes.algebra.formulas import expression
from symbayes.algebra.inequalities import Facts, Sign
from symbayes.algebra.kernel import ONE, Factor, Kernel, Values, as_kernel, product, total
from symbayes.algebra.regions import Axis, Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.arranging import arranged, length, show_arranged
from symbayes.derivation.compact import in_fractions
from symbayes.derivation.display import decimal, quoted, settled, show_value
from symbayes.derivation.formulas import product_of, show_expression
from symbayes.derivation.integral_display import show_integral, show_over
from symbayes.derivation.tree import (
    Call,
    Decimal,
    Equation,
    Fraction,
    Label,
    Leaf,
    Node,
    Number,
    Prose,
    Quantity,
    Step,
    equation,
    subnodes,
)
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Scalar, Symbol, digits_of, from_sympy, variable
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.legend import is_decimal
from symbayes.explanation.lesson import Lettered
from symbayes.integration.engine import integrate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Case: TypeAlias = Sequence[Condition]

CERTIFIED = "numerically, to certified digits"

_LONGEST_FORMULA = 24  # in letters' worth; a longer one says less than its integral
_LONGEST_CONSTANT, _CONSTANT_DIGITS = 3.5, 12  # of an exact value that is worth its place
_ELEMENTARY = ("sqrt", "exp", "log", "atan")


class Answer(Protocol):
    """The result that some steps must end on."""

    kernel: Kernel
    label: Node | None


@record
class Formula:
    """A value in letters, and what it assumes of them."""

    kernel: Kernel
    node: Node
    conditions: tuple[Condition, ...] = ()


class LetteredDensity:
    """A whole family is written p(θ). Anything else is q(θ) over the integral of q."""

    def __init__(self, lettered: Lettered, role: str = "", opening: Sequence[Step] = ()) -> None:
        self.opening = opening
        """The steps that bring in its letters, if its own derivation has not."""
        self.lettered, self.role = lettered, role
        self.given_data = role.startswith("posterior")
        self.variables, self.legend = lettered.variables, lettered.legend
        self.x = lettered.variables[0]
        self.family = lettered.named and Catalogued.of(lettered.named)
        self.source = lettered.source and LetteredDensity(lettered.source, role.split()[0])

    @property
    def is_family(self) -> bool:
        """Whether it is a family, and not cut."""
        return self.family is not None and self.lettered.cut is None

    @property
    def totals_one(self) -> bool:
        return self.is_family or self.lettered.written is not None

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The family's own, before any cut, or else the one that it is proportional to."""
        return self.family.terms_for(self.variables) if self.family else (self.lettered.term,)

    @cached_property
    def support(self) -> Axis | None:
        """The range of a family before any cut, or of a formula in one variable."""
        region = self.terms[0].region
        if self.family and len(self.variables) == 1:
            return type(region.axes[self.x])(*self.family.support())  # type: ignore[arg-type]
        ranges = slices(replace(region, given=self.legend.facts), self.x)
        alone = len(region.axes) == 1 and ranges and len(ranges) == 1
        return ranges[0][0] if ranges and alone else None

    @property
    def axis(self) -> Axis | None:
        """Its own range, in letters."""
        return self.lettered.cut or self.support

    @cached_property
    def kernel(self) -> Kernel:
        """Its formula, which is for a family the density itself."""
        if not self.family:
            return self.lettered.term.kernel
        if len(self.terms) == 1:
            return self.terms[0].kernel
        return total(term.kernel * indicator(term.region.conditions) for term in self.terms)

    @property
    def name(self) -> Prose:
        """Of the family, before any cut."""
        return naming.Form(self.lettered.named).description() if self.lettered.named else ()

    def spare(self, *wishes: str) -> Symbol:
        """A letter for use within one query, on which no other letter is built."""
        return self.legend.copy().letter(self.legend.stem(*wishes), *wishes)

    # Integrals

    @cached_property
    def label(self) -> Node:
        if self.lettered.written:
            return self.lettered.written
        if self.is_family:
            return naming.density_label(self.variables, self.given_data)
        head = "q" if self.legend.stem("q", "g", own=False) == "q" else self.spare("g", "h").name
        return Label(head, arguments=naming.names(self._arguments))

    @property
    def _arguments(self) -> list[Symbol]:
        others = (x for x in self.lettered.term.region.axes if x not in self.variables)
        return [*self.variables, *others]

    @property
    def _shape(self) -> Kernel:
        """What the label stands for."""
        return self.kernel if self.is_family else self.lettered.term.kernel

    def definitions(self) -> Iterator[Step]:
        """What `integral` takes for granted. Every query of one distribution says it alike."""
        if self.source:
            yield from self.source.definitions()
        elif not self.totals_one:
            what = self.role or "distribution"
            place = naming.where(self.lettered.term)
            words = ("Write ", self.label, f" for the {what} without its constant", *place, ".")
            posed = Quantity(self.label, self.legend.kernel_value(self._shape))
            known = self.in_numbers.region.facts()
            chain = Equation((self.label, show_arranged(self._shape)), posed=posed, assuming=known)
            yield Step(words, (self.legend.in_numbers(chain),), detail="brief")

    @cached_property
    def in_numbers(self) -> Term:
        """What is integrated, as a kernel and a region with no letters of the legend."""
        term = Term(self._shape, self.terms[0].region) if self.is_family else self.lettered.term
        if len(self.terms) > 1 and self.is_family and self.support:
            inside = Region({self.x: self.support}).facts()
            term = Term(self._shape, replace(term.region, conditions=inside))
        found = term.subs(self.legend.values)
        assert found is not None
        return found

    def factors(self, at: Values | None = None) -> list[Quantity]:
        """q(θ), or p(ỹ | θ) q(θ), perhaps with values in the places of variables."""
        labels = [self.label]
        kernels = [self.in_numbers.kernel]
        if self.source:
            given = (*naming.names(self.variables), " | ", *naming.names(self.source._arguments))
            given += (", data",) * (self.role == "posterior")
            labels = [Label("p", arguments=given), self.source.label]
            kernels = [self._sampling, self.source.in_numbers.kernel]
        values = at or {}
        shown = {x: quoted(value) for x, value in values.items()}
        return [
            Quantity(put_in(label, shown), kernel.subs(values))
            for label, kernel in zip(labels, kernels, strict=True)
        ]

    @property
    def _sampling(self) -> Kernel:
        assert self.lettered.source
        return self.legend.kernel_value(
            self.lettered.term.kernel / self.lettered.source.term.kernel
        )

    def integral(
        self,
        quantity: Quantity | None = None,
        cases: Iterable[Case] = ((),),
        at: Values | None = None,
    ) -> Node:
        """∫ quantity × q over some cases of its region. Variables `at` a value are left there."""
        body = self._body(quantity, at)
        regions = (Term(ONE, self.in_numbers.region.where(case)).subs(at or {}) for case in cases)
        cells = [cell for term in regions if term for cell in fold(term.region)]
        return show_integral([Term(body, cell) for cell in cells])

    def _body(self, quantity: Quantity | None = None, at: Values | None = None) -> Kernel:
        factors = self.factors(at)
        shown = [*([quantity.shown] if quantity else ()), *factors]
        meanings = (part.meaning for part in (quantity, *factors) if part)
        return written(product_of(shown), product(meanings))

    def across(self, x: Symbol) -> Node:
        """q at an unknown value of the variable, with the other axes integrated out."""
        region = self.in_numbers.region
        tied = tuple(c for c in region.conditions if c.symbols != {self.x})
        term = Term(self._body(), replace(region, conditions=tied)).subs({self.x: variable(x)})
        assert term is not None
        return show_integral([term])

    def between(self, lower: Symbol | None, upper: Symbol | None) -> Node:
        """The integral of q between two unknowns, where None is an end of the range of x."""
        cells = [cell.axes[self.x] for cell in fold(self.in_numbers.region)]
        start = cells[0].lower if lower is None else variable(lower)
        stop = cells[-1].upper if upper is None else variable(upper)
        return show_over(self.across(self.x), self.x, Interval(start, stop))

    def noun(self, several: bool) -> str:
        """What `integral` is."""
        summed = all(axis.discrete for axis in self.in_numbers.region.axes.values())
        return ("sum" if summed else "integral") + "s" * several

    def ratio(self, subject: str, answer: Answer, top: Node, bottom: Node | None = None) -> Step:
        """The step in which an integral with no formula, over another or the whole, is found."""
        posed = self.normalised(top) if bottom is None else Fraction(top, bottom)
        several = isinstance(posed, Fraction)
        how = "exactly" if answer.kernel.closed else CERTIFIED
        kind = f"a ratio of two {self.noun(True)}" if several else f"this {self.noun(False)}"
        words = f"{subject} is {kind}, found {how}."
        return self.closing((words,), answer, posed)

    def normalised(self, integral: Node) -> Node:
        """An integral of q, over the whole one."""
        whole = self.source or self
        return integral if whole.totals_one else Fraction(integral, whole.integral())

    def over_support(self, quantity: Node) -> Node:
        """∫ quantity × p(θ) dθ for a family, all in letters."""
        assert self.support is not None
        body = product_of([quantity, Quantity(self.label, self.kernel)])
        return show_over(body, self.x, self.support)

    # Formulas

    def solved(self, terms: Iterable[Term], over: Iterable[Term] = ()) -> Formula | None:
        """An integral in letters, or a ratio of two, if it is short and holds for the numbers."""
        if (self.source or self).lettered.written or not self.lettered.term.kernel.closed:
            return None
        try:
            top, *bottom = (integrate(map(self._knowing, ts)) for ts in (terms, over) if ts)
        except SymbayesError:
            return None
        value = top.value / bottom[0].value if bottom else top.value
        return self.formula(value, [c for worked in (top, *bottom) for c in worked.conditions])

    def _knowing(self, term: Term) -> Term:
        free = (c for c in self.legend.facts if c.symbols.isdisjoint(term.region.variables))
        return term * Term(ONE, Region(given=tuple(free)))

    def formula(self, value: Kernel, conditions: Sequence[Condition] = ()) -> Formula | None:
        """A value in letters as a book prints it; None unless it is short and holds here."""
        if not value.closed or not self.allows(conditions):
            return None
        facts = Facts().given(*map(Sign.of, (*conditions, *self.legend.facts)))
        try:
            expr = expression(value, facts)
        except SymbayesError:
            return None
        node = arranged(from_sympy(expr)) if expr.is_rational_function() else show_expression(expr)
        readable = length(node) <= _LONGEST_FORMULA and not any(map(_is_opaque, parts_of(node)))
        return Formula(value, node, tuple(conditions)) if readable else None

    def allows(self, conditions: Iterable[Condition]) -> bool:
        """Whether the numbers contradict none of some conditions on the letters."""
        return all(c.symbols or c.holds() for c in (c.subs(self.legend.values) for c in conditions))

    def identity(self, left: Node, right: Node, conditions: Iterable[Condition] = ()) -> Equation:
        """An equation that holds whatever the letters are, within their ranges."""
        needs = self.family.terms_for(self.variables)[0].region.given if self.family else ()
        return Equation((left, right), assuming=tuple(dict.fromkeys((*needs, *conditions))))

    def substituted(self, formula: Node, value: Kernel) -> tuple[Node, ...]:
        """The side in which the numbers are put into a formula, if it has any."""
        letters = (part.expr for part in parts_of(formula) if isinstance(part, Leaf))
        if not value.flat.symbols:
            return (self.legend.with_numbers(formula),)
        given = {x for x in letters if x in self.legend.values and x not in self.legend.formulas}
        numbers = {x: arranged(self.legend.values[x]) for x in given}
        return (put_in(formula, numbers),) if numbers else ()

    def chain(self, answer: Answer, *sides: Node) -> Equation:
        """label = sides = the answer's value, which is verified with the numbers put in."""
        assert answer.label is not None
        chain = equation(answer.label, *sides, *ending(answer.kernel, bool(sides)))
        # Named densities have been held to the model, whose own integral has many dimensions.
        posed = sides[0] if sides and (self.source or self).lettered.written else None
        return self.legend.in_numbers(replace(chain, value=answer.kernel, posed=posed))

    def closing(
        self, words: Prose, answer: Answer, *sides: Node, claims: Sequence[Equation] = ()
    ) -> Step:
        return Step(words, (self.chain(answer, *sides),), detail="brief", claims=tuple(claims))

    def by_formula(
        self, words: Prose, answer: Answer, *sides: Node, claims: Sequence[Equation] = ()
    ) -> Step:
        """A step whose last side is a formula, into which the numbers are then put."""
        numbers = self.substituted(sides[-1], answer.kernel)
        return self.closing(words, answer, *sides, *numbers, claims=claims)

    def value(self, s: Scalar | None) -> Scalar | None:
        """An end of a range with its numbers put in."""
        return None if s is None else self.legend.value(s)


@record
class _Written(Factor):
    shown: Node
    kernel: Kernel

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.kernel.symbols

    def subs(self, values: Values) -> Kernel:
        shown = put_in(self.shown, {x: quoted(v, arranged(v)) for x, v in values.items()})
        return written(shown, self.kernel.subs(values))

    def unfold(self) -> Kernel:
        return self.kernel

    def node(self) -> Node:
        return self.shown


def written(shown: Node, kernel: Kernel) -> Kernel:
    """A kernel that is shown in other words."""
    return as_kernel(_Written(shown, kernel))


def parts_of(node: Node) -> Iterator[Node]:
    """A node and all that is printed below it."""
    yield node
    for part in subnodes(node):
        yield from parts_of(part)


def _is_opaque(node: Node) -> bool:
    """Whether it is a case or a function that has no place in a formula for students."""
    if isinstance(node, Leaf):
        return not node.expr.is_Atom
    return isinstance(node, Call) and node.name.startswith(("hyp", "erf", "bessel"))


def figure(value: Kernel | Scalar) -> Node:
    """A number on the way: a short fraction, or else its digits. A formula stays one."""
    kernel = as_kernel(value)
    if kernel.flat.symbols or in_fractions([kernel]):
        return quoted(kernel, show_value(kernel))
    return Quantity(decimal(kernel), kernel)


def share_of(q: fmpq) -> Node:
    """A probability that a question names: 0.975 as it was typed, but 1/2 and 1/3 as they are."""
    return quoted(q, decimal(as_kernel(q), 15) if is_decimal(q) else None)


def how_solved(root: Kernel) -> str:
    return CERTIFIED if isinstance(ending(root, after_formula=False)[0], Decimal) else "exactly"


def ending(value: Kernel, after_formula: bool) -> tuple[Node, ...]:
    """The exact value where it says something at a glance, and the decimal."""
    exact, *rounded = settled(value)
    calls = [part.name for part in parts_of(exact) if isinstance(part, Call)]
    if value.flat.symbols:
        if calls or any(map(_is_opaque, parts_of(exact))):
            return () if after_formula else (exact,)
        return (min(exact, arranged(value.exact), key=length) if value.closed else exact,)
    digits = sum(digits_of(part.value) for part in parts_of(exact) if isinstance(part, Number))
    short = length(exact) <= _LONGEST_CONSTANT and digits <= _CONSTANT_DIGITS
    plain = short and set(calls) <= set(_ELEMENTARY) and not any(map(_is_opaque, parts_of(exact)))
    return (exact, *rounded) if plain or not rounded else tuple(rounded)
