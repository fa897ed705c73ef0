"""A distribution in letters as its queries write it: its integrals, and a formula's numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol, TypeAlias

from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.factors import indicator
from symbayes.algebra.inequalities import Facts, Sign
from symbayes.algebra.kernel import (
    ONE,
    Factor,
    Kernel,
    Values,
    as_kernel,
    base_symbols,
    product,
    total,
)
from symbayes.algebra.regions import Axis, Condition, Integers, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, settled, show_arranged
from symbayes.derivation.formulas import less, product_of
from symbayes.derivation.integral_display import show_integral, show_over
from symbayes.derivation.parts import letters_of, walk
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Integral,
    Label,
    Leaf,
    Negative,
    Node,
    Number,
    Over,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    Summation,
    equation,
    rebuilt,
)
from symbayes.errors import SymbayesError
from symbayes.exact.polynomials import coefficients
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    as_integer,
    univariate,
    variable,
)
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.formulas import Formula, ending, how_integrated
from symbayes.explanation.letters.lettered import Lettered
from symbayes.integration.engine import integrate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Case: TypeAlias = Sequence[Condition]

_SHORT_EXPANSION = 4  # the degree past which a formula has too many terms to be worth finding
_BOARD_TERMS, _BOARD_DEGREE = 3, 8  # of a polynomial that is integrated by hand


class Answer(Protocol):
    """The result that some steps must end on."""

    @property
    def kernel(self) -> Kernel: ...
    @property
    def label(self) -> Node | None: ...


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
            return like(region.axes[self.x], *self.family.support())
        cells = fold(replace(region, given=self.known)) if len(region.axes) == 1 else []
        ranges = slices(cells[0], self.x) if len(cells) == 1 else None
        return ranges[0][0] if ranges and len(ranges) == 1 and not ranges[0][1].conditions else None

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
    def formula(self) -> Node:
        return show_formula(self.kernel, self.x)

    @cached_property
    def known(self) -> tuple[Condition, ...]:
        """What its letters satisfy."""
        bound = self.terms[0].region.variables
        found = (*self.terms[0].region.given, *self.legend.facts)
        return tuple(c for c in dict.fromkeys(found) if c.symbols.isdisjoint(bound))

    @property
    def facts(self) -> Facts:
        return Facts().given(*map(Sign.of, self.known))

    @cached_property
    def is_by_hand(self) -> bool:
        """Whether its integrals are best worked in numbers, term by term."""
        return len(self.terms) == 1 and is_short_polynomial(self.in_numbers)

    @property
    def name(self) -> Prose:
        """Of the family, before any cut."""
        return naming.Form(self.lettered.named).description() if self.lettered.named else ()

    def spare(self, *wishes: str) -> Symbol:
        """A letter for use within one query, on which no other letter is built."""
        return self.legend.copy().letter(self.legend.stem(*wishes), *wishes)

    @property
    def unknown(self) -> Symbol:
        """The letter for any one value of the variable."""
        return self.spare("t", "c", "u")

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
            what = self.role if self.role in ("prior", "posterior") else "distribution"
            own = self.axis and Term(ONE, Region({self.x: self.axis}))
            place = naming.where(own or self.lettered.term)
            words: Prose = ("Write ", self.label, f" for the {what} up to a constant factor")
            words += ("," if place else "", *place, ".")
            posed = Quantity(self.label, self.legend.kernel_value(self._shape))
            known = self.in_numbers.region.facts()
            chain = Equation(
                (self.label, show_formula(self._shape, self.x)), posed=posed, assuming=known
            )
            yield Step(tuple(filter(None, words)), (self.legend.in_numbers(chain),), detail="brief")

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

    @property
    def noun(self) -> str:
        """What `integral` is."""
        summed = all(axis.discrete for axis in self.in_numbers.region.axes.values())
        return "sum" if summed else "integral"

    def how(self, answer: Answer) -> str:
        """How its integrals get their values."""
        kernel = self.in_numbers.kernel
        polynomial = _degree(kernel, self.x) is not None and self.noun == "integral"
        return how_integrated(answer.kernel) + ", since the density is a polynomial" * (
            polynomial and answer.kernel.closed
        )

    def ratio(self, subject: str, answer: Answer, top: Node, bottom: Node | None = None) -> Step:
        """The step in which an integral with no formula, over another or the whole, is found."""
        posed = self.normalised(top) if bottom is None else Fraction(top, bottom)
        kind = (
            f"a ratio of two {self.noun}s" if isinstance(posed, Fraction) else f"this {self.noun}"
        )
        words = f"{subject} is {kind}, found {self.how(answer)}."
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

    def solved(self, terms: Iterable[Term], over: Sequence[Term] = ()) -> Formula | None:
        """An integral in letters, or a ratio of two, if it is short and holds for the numbers."""
        if (self.source or self).lettered.written or not self.lettered.term.kernel.closed:
            return None
        if _expansion_degree(self.lettered.term.kernel, self.x) > _SHORT_EXPANSION:
            return None
        known = Term(ONE, Region(given=self.known))
        try:
            top, *bottom = (integrate(t * known for t in ts) for ts in (terms, over) if ts)
        except SymbayesError:
            return None
        needs = [c for worked in (top, *bottom) for c in worked.conditions]
        value = top.value / bottom[0].value if bottom else top.value
        return Formula.of(value, needs) if self.allows(needs) else None

    def allows(self, conditions: Iterable[Condition]) -> bool:
        """Whether the numbers contradict none of some conditions on the letters."""
        return all(c.symbols or c.holds() for c in (c.subs(self.legend.values) for c in conditions))

    def identity(self, left: Node, right: Node, conditions: Iterable[Condition] = ()) -> Equation:
        """An equation that holds whatever the letters are, within their ranges."""
        held = letters_of((left, right), meant=True)
        known = (c for c in dict.fromkeys((*self.known, *conditions)) if c.symbols <= held)
        return Equation((left, right), assuming=tuple(known))

    def substituted(self, formula: Node, value: Kernel) -> tuple[Node, ...]:
        """The side in which the numbers are put into a formula, if it has any."""
        letters = (part.expr for part in walk(formula) if isinstance(part, Leaf))
        if not value.flat.symbols:
            return (self.legend.with_numbers(formula),)
        given = {x for x in letters if x in self.legend.values and x not in self.legend.formulas}
        numbers = {x: arranged(self.legend.values[x]) for x in given}
        return (put_in(formula, numbers),) if numbers else ()

    def chain(self, answer: Answer, *sides: Node) -> Equation:
        """label = sides = the answer's value, which is verified with the numbers put in."""
        assert answer.label is not None
        last = ending(answer.kernel)
        unsolved = not sides or any(
            isinstance(p, Integral | Summation | Over) for p in walk(sides[-1])
        )
        if unsolved:
            last = last or settled(answer.kernel)
        elif last[1:] and not isinstance(last[0], Number):  # it would only repeat the formula
            last = last[1:]
        elif answer.kernel.flat.symbols and last and _letters(sides[-1]) == _letters(last[0]):
            sides = sides[:-1]  # the same formula, in another order
        chain = equation(answer.label, *sides, *last)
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


def _letters(node: Node) -> Counter[Node]:
    return Counter(part for part in walk(node) if isinstance(part, Leaf))


def like(axis: Axis, lower: Scalar | None, upper: Scalar | None) -> Axis:
    """A range of the same kind, between other ends."""
    return (Integers if axis.discrete else Interval)(lower, upper)


def is_short_polynomial(term: Term) -> bool:
    """Whether a density is a polynomial that a student would rather integrate than look up."""
    regions = fold(term.region)
    if len(regions) != 1 or len(regions[0].axes) != 1 or regions[0].conditions:
        return False
    ((x, axis),) = regions[0].axes.items()
    if axis.discrete or not 0 < (_degree(term.kernel, x) or 0) <= _BOARD_DEGREE:
        return False
    return (
        len(coefficients(term.kernel.flat.split(frozenset({x}))[0].exact, x) or ()) <= _BOARD_TERMS
    )


def _degree(kernel: Kernel, x: Symbol) -> int | None:
    """None unless it is a polynomial in x alone."""
    varying, degree = kernel.split(frozenset({x}))[0], 0
    for base, e in varying.powers.items():
        p, k = univariate(base, x) if isinstance(base, Poly) else None, as_integer(e)
        if p is None or k is None or k < 0:
            return None
        degree += p.degree() * k
    return degree if varying.exponent == 0 and kernel.symbols <= {x} else None


def _measured_from(node: Node, x: Symbol) -> Node:
    """(μ − x)² as (x − μ)², and xλ as λx."""
    match node:
        case Product((Leaf(own), Leaf() as rate)) if own == x:
            return replace(node, factors=(rate, Leaf(x)))
        case Power(Sum((centre, Negative(Leaf(own)))), Number(k)) if (
            own == x and k == 2 and not isinstance(centre, Number)
        ):
            return Power(less(Leaf(x), centre), node.exponent)
    return rebuilt(node, lambda part: _measured_from(part, x))


def show_formula(kernel: Kernel, x: Symbol) -> Node:
    """A density of x in letters."""
    return _measured_from(show_arranged(kernel), x)


def _expansion_degree(kernel: Kernel, x: Symbol) -> int:
    """The degree of what must be multiplied out, when a family takes up two factors in x."""
    exponents = [as_integer(e) for base, e in kernel.flat.powers.items() if x in base_symbols(base)]
    whole = sorted(e for e in exponents if e is not None and e > 0)
    return sum(whole[: max(len(exponents) - 2, 0)])
