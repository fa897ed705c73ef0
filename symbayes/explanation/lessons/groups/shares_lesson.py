"""The lesson for counts in categories, whose shares have Dirichlet priors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from flint import fmpq

from symbayes.algebra.factors import Factorial
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, product
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Entry, Frame
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import between, clauses, elided, listed
from symbayes.derivation.integral_display import posed_as
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
    Group,
    Indexed,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
)
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, as_integer, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.groups.legend import cell, indexed_by, shown_rows
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.statement_steps import power_steps, proportional
from symbayes.explanation.letters.legend import is_decimal
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import one_term, subscripted, with_values
from symbayes.explanation.structure import Structure
from symbayes.explanation.tabulating import figure
from symbayes.integration.rule import Named
from symbayes.integration.rules.multivariate.simplices import beta, monomial, simplex
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_MOST_NAMED_SETS = 4


@record
class Shares:
    """Shares that total 1, with their prior's parameters and the counts of their categories."""

    symbols: tuple[Symbol, ...]
    alphas: tuple[Scalar, ...]
    counts: tuple[Scalar, ...]

    @property
    def updated(self) -> tuple[Scalar, ...]:
        return tuple(a + y for a, y in zip(self.alphas, self.counts, strict=True))

    @property
    def orders(self) -> Kernel:
        """The multinomial coefficient."""
        below = (power(Factorial(y), -1) for y in self.counts)
        return product((as_kernel(Factorial(add(self.counts))), *below))

    @property
    def average(self) -> Kernel:
        """The prior mean of Π pⱼ^yⱼ."""
        return beta(self.updated) / beta(self.alphas)

    @property
    def posed(self) -> Node:
        """That mean as an integral, for the verifier."""
        kernel = monomial(self.symbols, self.updated) / beta(self.alphas)
        return posed_as([Term(kernel, simplex(self.symbols))])

    @property
    def name(self) -> Node:
        return Group(Label("", arguments=between(", ", elided(self.symbols, Leaf, 4))))


def average_in_gammas(alpha: Scalar, whole: Scalar, y: Entry, n: Scalar, frame: Frame) -> Node:
    """Γ(α₀)/Γ(α₀ + n) Πⱼ Γ(αⱼ + yⱼ)/Γ(αⱼ), where α₀ is the `whole` of the αⱼ."""
    front = Fraction(*(Call("gamma", (show(s),)) for s in (whole, whole + n)))
    each = Fraction(*(Call("gamma", (show(s),)) for s in (alpha + variable(y), alpha)))
    return Product((front, Indexed("product", each, frame)))


class SharesLesson(Lesson):
    """It suits a likelihood that is a `constant` times a power of each share."""

    def __init__(
        self, structure: Structure, sets: Sequence[Shares], constant: Kernel, suffix: str
    ) -> None:
        self.structure, self.sets, self.constant = structure, sets, constant
        legend, self.share = indexed_by(structure.variables, structure.symbols)
        self.legend, self.several = legend, len(sets) > 1
        self.y, self.n = legend.entry("y", "x", "z"), variable(legend.letter("n", "N"))
        mark = suffix if len(suffix) < 3 else suffix[0]
        stem = legend.stem("alpha", "a", "beta")
        self.alpha = Entry(subscripted(legend.name(stem), mark and mark + ","), legend.index)
        self.whole = variable(legend.letter(subscripted(legend.stem("A", "kappa"), mark)))

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        priors, variables = structure.priors, frozenset(structure.variables)
        alphas = [part.named and part.named.arguments.get("alphas") for part in priors]
        if not priors or not all(alphas) or structure.event is not None or structure.likelihood[1:]:
            return None
        (term,) = structure.likelihood
        varying, constant = term.kernel.split(variables)
        counts = {x: varying.powers.get(variable(x), fmpq()) for x in variables}
        given = [a for row in alphas if isinstance(row, tuple) for a in row]
        if (
            varying != product(power(variable(x), y) for x, y in counts.items())
            or any(symbols_of(s) & variables for s in (*given, *counts.values()))
            or any(
                isinstance(y, fmpq) and (y < 0 or (y.q != 1 and not structure.raised))
                for y in counts.values()
            )
            or any(c.symbols & variables for c in term.region.conditions)
        ):
            return None
        sets = [
            Shares(part.variables, row, tuple(counts[x] for x in part.variables))
            for part, row in zip(priors, alphas, strict=True)
            if isinstance(row, tuple)
        ]
        return cls(structure, sets, constant, suffix)

    def _frame(self, *sets: Shares) -> Frame:
        return Frame(
            {
                self.share: [variable(x) for own in sets for x in own.symbols],
                self.alpha: [a for own in sets for a in own.alphas],
                self.y: [y for own in sets for y in own.counts],
            }
        )

    def _powers(self, exponent: Scalar) -> Node:
        each = show(power(variable(self.share), exponent))
        return Indexed("product", each, self._frame(*self.sets))

    def _over_shares(self, head: str, node: Node, posed: Kernel, *given: str) -> Equation:
        """A chain that says what a function of all the shares is proportional to."""
        variables = self.structure.variables
        label = Label(head, arguments=(*between(", ", elided(variables, Leaf, 4)), *given))
        known = [Condition(variable(x), ">") for x in variables]
        chain = proportional(
            label, [node], variables, (*known, *self.structure.evidence.conditions)
        )
        return replace(chain, posed=Quantity(label, posed))

    @cached_property
    def _is_multinomial(self) -> bool:
        if self.structure.raised:
            return False
        orders = product(own.orders for own in self.sets)
        ratio = (self.constant / orders).flat
        return self.constant != ONE and not ratio.symbols and ratio.exact == 1

    def model_steps(self) -> list[Step]:
        j, y, share = Leaf(Symbol(self.legend.index)), Leaf(self.y), Leaf(self.share)
        first = self.sets[0]
        if self.several:
            names = listed(elided(self.sets, lambda own: own.name, _MOST_NAMED_SETS))
            words: Prose = ("The parameters are sets of shares, each with a total of 1: ", *names)
        elif self.structure.raised or not (self._is_multinomial or self.structure.rows):
            names = between(", ", elided(first.symbols, Leaf, 4))
            words = (
                "The likelihood holds a power of each of the shares ",
                *names,
                ", which total ",
            )
            words += (
                "1. That power is the count of its category, and ",
                show(self.n),
                " is the sum",
            )
        else:
            size = Label("", arguments=(show(self.n), " = ", quoted(add(first.counts))))
            words = ("Each of ", size, " independent observations falls in one of ")
            words += (quoted(len(first.symbols)), " categories, whose shares ")
            words += (*between(", ", elided(first.symbols, Leaf, 4)), " total 1")
        words += (". Category ", j, " has the share ", share, " and the count ", y, ".")
        words += (" The counts are multinomial.",) * self._is_multinomial
        words += (" Discounted data enter it at their weight.",) * bool(self.structure.raised)
        chain = self._over_shares(
            "L", self._powers(variable(self.y)), self.structure.likelihood[0].kernel
        )
        powers = power_steps(self.structure.raised, self.structure.variables)
        return [*powers, Step(words, (chain,), detail="brief")]

    def prior_steps(self) -> list[Step]:
        subject = (
            "each set has a Dirichlet prior of its own"
            if self.several
            else "the shares have a Dirichlet prior"
        )
        words = (f"Before the data, {subject}, with the parameter ", Leaf(self.alpha), " for ")
        chain = self._over_shares(
            "p", self._powers(variable(self.alpha) - 1), self.structure.terms[0].kernel
        )
        stated = Step((*words, Leaf(self.share), "."), (chain,), detail="brief")
        return [*self.structure.provenance(), stated]

    def _table(self, reason: str, *, means: bool) -> Step:
        rows = [
            (Leaf(x), a, y, a + y, add(own.updated))
            for own in self.sets
            for x, a, y in zip(own.symbols, own.alphas, own.counts, strict=True)
        ]
        kept, hidden = shown_rows(len(rows))
        counted = all(as_integer(a) is not None for own in self.sets for a in own.updated)

        def line(x: Node, a: Scalar, y: Scalar, both: Scalar, whole: Scalar) -> tuple[Prose, ...]:
            mean = cell(both / whole)
            if counted:
                mean = (quoted(both / whole, Fraction(show(both), show(whole))),)
            return ((x,), *map(cell, (a, y, both)), *[mean] * means)

        lines = (None if i is None else line(*rows[i]) for i in kept)
        both = variable(self.alpha) + variable(self.y)
        header: tuple[Prose, ...] = (
            ("share",),
            (Leaf(self.alpha),),
            (Leaf(self.y),),
            (show(both),),
            *[("mean",)] * means,
        )
        own = self.sets[0]
        totals = (*map(add, (own.alphas, own.counts, own.updated)), *[fmpq(1)] * means)
        footer = () if self.several else (("total",), *map(cell, totals))
        typed = any(is_decimal(a) for own in self.sets for a in own.alphas)
        return Step(
            (reason + hidden,), table=Table(header, tuple(lines), footer), from_decimals=typed
        )

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        yield from self.model_steps()
        yield from self.prior_steps()
        both = variable(self.alpha) + variable(self.y)
        joint = self.structure.evidence.terms[0].kernel
        chain = self._over_shares("p", self._powers(both - 1), joint, " | data")
        words = (
            "By Bayes' theorem, the posterior is proportional to the likelihood times the prior. ",
            "That is a Dirichlet kernel again",
            *(" for each set" * self.several, ", with the parameters ", show(both)),
            *(
                ". The prior counts as ",
                Leaf(self.alpha),
                " earlier observations in each category.",
            ),
        )
        yield Step(words, (chain,), detail="brief")
        yield self._table(
            "Add the counts. The posterior mean of a share is its part of the total.", means=True
        )
        if x is not None:
            yield from self._marginal_steps(x)
        elif len(self.sets) <= _MOST_NAMED_SETS:
            named = [
                (
                    Label("", arguments=(own.name, " | data")),
                    " ~ ",
                    show_named("Dirichlet", {"alphas": own.updated}),
                )
                for own in self.sets
            ]
            yield Step(
                ("So ", *clauses(named), ", independently" * self.several, "."), detail="brief"
            )

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        legend = self.legend.copy()
        if x is None:
            return None  # the rules for a simplex say more of an event than its integral does
        own = next(own for own in self.sets if x in own.symbols)
        mine = own.updated[own.symbols.index(x)]
        tag = self.legend.tags[self.structure.variables.index(x)]
        letters = (
            legend.letter(subscripted(legend.stem(*stems, own=False), tag))
            for stems in ("ac", "bd")
        )
        a, b = map(legend.set, letters, (mine, add(own.updated) - mine))
        legend.assume(Condition(a, ">"), Condition(b, ">"))
        named = Named("Beta", {"a": a, "b": b})
        return Lettered((x,), one_term(named, x), legend, named)

    def _marginal_steps(self, x: Symbol) -> Iterator[Step]:
        found = self.posterior(x)
        assert found is not None and found.named is not None
        own = next(own for own in self.sets if x in own.symbols)
        i, legend = own.symbols.index(x), found.legend
        a, b = (s for s in found.named.arguments.values() if isinstance(s, Poly))
        sums = (
            show(own.updated[i]),
            Sum((show(add(own.updated)), Negative(show(own.updated[i])))),
        )
        chains = (
            equation(show(s), formula, show(legend.value(s)))
            for s, formula in zip((a, b), sums, strict=True)
        )
        subject = naming.conditional(x, ("data",))
        words: Prose = (
            *("For ", Leaf(x), " alone, merge the other categories", " of its set" * self.several),
            ", whose parameters then add. With two categories, a Dirichlet is a beta ",
            *("distribution, so ", subject, " ~ ", show_named(*found.named), ", where"),
        )
        yield Step(words, tuple(map(legend.in_numbers, chains)), detail="brief")
        numbers = show_named(*with_values(found.named, legend.values))
        yield Step(("So ", subject, " ~ ", numbers, "."), detail="brief")

    def evidence_steps(self, label: Label) -> Iterator[Step]:
        yield from self.model_steps()
        yield from self.prior_steps()
        yield self._table("These are the numbers.", means=False)
        d = Leaf(self.legend.copy().letter("D", "R"))
        totals: Prose = (show(self.whole), " for the total of the ", Leaf(self.alpha))
        totals += (", and ", show(self.n), " for that of the counts") * self.several
        words = (
            *("Write ", *totals, ". The integral of a Dirichlet kernel is a ratio of gamma "),
            *("functions, so the prior mean of ", self._powers(variable(self.y))),
            *(" over one set" * self.several, " is"),
        )
        claims = []
        for own in self.sets:
            formula = average_in_gammas(
                variable(self.alpha), self.whole, self.y, self.n, self._frame(own)
            )
            values = (add(own.alphas), add(own.counts))
            where = tuple(
                (min(s.free_symbols), show(v))
                for s, v in zip((self.whole, self.n), values, strict=True)
            )
            known = self.structure.evidence.conditions
            claims.append(
                Equation((formula, show(own.average)), posed=own.posed, where=where, assuming=known)
            )
        shown = replace(claims[0], sides=(Label(d.expr.name), claims[0].sides[0]))
        yield Step(words, (shown,), detail="brief", claims=tuple(claims))
        factors = [self.constant] * (self.constant != ONE) + [own.average for own in self.sets]
        constant = (
            "the multinomial coefficient"
            if self._is_multinomial and not self.several
            else "the likelihood's constant factor"
        )
        reason = "The marginal likelihood is " + f"{constant} times " * (self.constant != ONE)
        reason += "one such mean for each set." if self.several else "that mean."
        numbers = Product(tuple(elided(factors, lambda k: quoted(k, figure(k)), 6)), dotted=True)
        sides = [numbers] * (1 < len(factors) <= 6)
        last = evaluation(label, *sides, value=self.structure.evidence.kernel)
        whole = Quantity(label, product(factors))
        yield Step((reason,), (replace(last, posed=whole),), detail="brief")
