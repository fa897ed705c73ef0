"""The derivations of a marginal likelihood and of a posterior."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cmp_to_key, reduce
from itertools import chain
from typing import Protocol

from flint import fmpq

from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, total
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.terms import Term, times
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import answering, closing, evaluation
from symbayes.derivation.compact import compact, filled, in_fractions, reduced
from symbayes.derivation.display import decimal, quoted, settled, show, show_value
from symbayes.derivation.formulas import between
from symbayes.derivation.integral_display import show_integral, show_over, throughout
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Label,
    Leaf,
    Product,
    Prose,
    Quantity,
    Step,
    Table,
    equation,
    step,
)
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming, tabulating
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.explanation.in_numbers.integral_steps import added, assuming, board_fractions, working
from symbayes.explanation.structure import StatedPart
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.rules.wording import listed, not_shown
from symbayes.integration.univariate import Univariate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

_MOST_CONDITIONALS = 4  # that one sentence each still suits


class JointPrior(Protocol):
    @property
    def variables(self) -> tuple[Symbol, ...]: ...
    @property
    def terms(self) -> tuple[Term, ...]: ...


class StatedPrior(JointPrior, Protocol):
    """A joint prior, as the steps present it."""

    def description(self) -> Prose: ...
    def restriction_steps(self) -> Iterator[Step]: ...


def subscript(name: str | None) -> str:
    """The subscript that stands for a model: 0 for H0, and otherwise its name."""
    numbered = re.fullmatch(r"[HM]_?([0-9]+)", name or "")
    return numbered[1] if numbered else name or ""


def marks(names: Sequence[str]) -> list[str]:
    """What tells the letters of several priors apart. A word is too long to stand on each."""
    found = [*map(subscript, names)]
    short = all(len(mark) <= 1 for mark in found)
    return found if short else [str(number) for number in range(1, len(found) + 1)]


def evidence_steps(
    likelihood: Sequence[Term], prior: StatedPrior, evidence: Worked, label: Label
) -> Iterator[Step]:
    if not prior.variables:
        reason = "With no free parameter, the marginal likelihood is the likelihood itself."
        yield closing(reason, label, show(evidence.value), value=evidence.kernel)
        return
    opening: Prose = (
        "The marginal likelihood averages the likelihood over the prior, under which ",
        *prior.description(),
        ".",
    )
    if restriction := list(prior.restriction_steps()):
        yield step(opening, detail="brief")
        yield from restriction
        opening = ("Now average the likelihood over the restricted prior.",)
    table = BayesTable.of(likelihood, prior, evidence)
    if table is not None:
        yield from [step(opening, detail="brief")] * (not restriction)
        yield from assuming(table.evidence_steps(label), evidence)
        return
    terms = [reduced(part.term) for part in evidence.parts]
    constant, posed = "the constants outside the integral", [show_integral(terms, evidence.value)]
    if len(terms) == len(likelihood) == len(prior.terms) == len(terms[0].region.axes) == 1:
        ((x, axis),) = terms[0].region.axes.items()
        kernel, density = likelihood[0].kernel, prior.terms[0]
        if isinstance(axis, Points):
            constant, posed = "the constant of the likelihood", []
            if len(axis.values) == 1 and axis.weights[0] == 1 and not restriction:
                yield from _at_one_value(kernel, x, axis.values[0], evidence, label, constant)
                return
            opening += (" The likelihood is ", quoted(kernel), ".")
        elif not terms[0].region.conditions and ONE not in (kernel, density.kernel.flat):
            body = Product((show(kernel), naming.show_density(density)), dotted=True)
            posed = [show_over(body, x, axis)]
            if kernel.split(frozenset({x}))[1] == ONE:
                flat = x not in density.kernel.symbols
                constant = "the prior density" if flat else "the prior's normalising constant"
    first = step(opening, *([label, *posed] if posed else []), detail="brief")
    yield from assuming([first], evidence)
    yield from working(evidence, label, constant)


def _at_one_value(
    likelihood: Kernel, x: Symbol, point: Scalar, evidence: Worked, label: Label, constant: str
) -> Iterator[Step]:
    averaged = (
        *("The marginal likelihood averages the likelihood, ", quoted(likelihood)),
        ", over the prior. ",
    )
    if likelihood.exponent == 0:
        first, *rest = working(evidence, label, constant)
        yield replace(first, reason=(*averaged, *first.reason), detail="brief")
        yield from rest
        return
    # An exponent is put in whole: apart, its constant would leave exp(0) behind.
    reason = (
        *(*averaged, "All the weight is on the one value ", Leaf(x), " = ", quoted(point)),
        ", so put that value in.",
    )
    written = put_in(show(likelihood), {x: show(point)})
    yield from assuming([closing(reason, label, written, value=evidence.kernel)], evidence)


class BayesTable:
    """Prior, likelihood, product and posterior at each value of a finite prior. Where the model has
    `others` too, the likelihood of a value is its average over them."""

    def __init__(
        self,
        likelihood: Sequence[Term],
        dist: Univariate,
        points: Points,
        evidence: Worked,
        others: Sequence[StatedPart] = (),
    ) -> None:
        self.likelihood, self.univariate, self.points = likelihood, dist, points
        self.evidence, self.others = evidence, others
        self._given: dict[int, Worked] = {}
        self.possible = bool(evidence.symbols) or sign(evidence.kernel) != 0
        products = Univariate(dist.x, evidence.terms if self.possible else ())
        self.shown = tabulating.telling_rows(products, points)

    @classmethod
    def of(
        cls,
        likelihood: Sequence[Term],
        prior: JointPrior,
        evidence: Worked,
        others: Sequence[StatedPart] = (),
    ) -> "BayesTable | None":
        dist = Univariate(prior.variables[0], prior.terms) if len(prior.variables) == 1 else None
        points = dist.points() if dist else None
        if dist is None or points is None or len(points.values) == 1:
            return None
        return cls(likelihood, dist, points, evidence, others)

    def _fixed(self, terms: Sequence[Term], i: int) -> tuple[Term, ...]:
        at = {self.univariate.x: self.points.values[i]}
        return tuple(filter(None, (term.subs(at) for term in terms)))

    def given(self, i: int) -> Worked:
        """The likelihood at the i-th value."""
        if i not in self._given:
            priors = (self._fixed(part.terms, i) for part in self.others)
            self._given[i] = integrate(reduce(times, priors, self._fixed(self.likelihood, i)))
        return self._given[i]

    def row(self, i: int) -> tuple[Kernel, Kernel, list[Equation]]:
        """The prior and the likelihood at the i-th value, and what those cells claim."""
        at = {self.univariate.x: self.points.values[i]}
        active = [term for term in self.likelihood if term.subs(at) is not None]
        worked = self.given(i)
        height = worked.kernel if self.others else worked.value
        written = put_in(
            show(total(t.kernel for t in active)), {self.univariate.x: show(at[self.univariate.x])}
        )
        claims = (
            [equation(written, show_value(height))]
            if not self.others and height.flat.coefficient and not height.symbols
            else []
        )
        return self.univariate.probability_of(self.points, i), height, claims

    def tabulated(self, reason: Prose) -> Step:
        whole = self.evidence.kernel
        possible = self.possible
        rows: list[list[Kernel] | None] = []
        claims: list[Equation] = []
        for i in self.shown:
            if i is None:
                rows.append(None)
                continue
            prior, height, more = self.row(i)
            values = [
                prior,
                height,
                prior * height,
                *([prior * height / whole] if possible else []),
            ]
            rows.append([as_kernel(self.points.values[i]), *values])
            claims += more
        header = (
            naming.names([self.univariate.x]),
            ("prior",),
            ("average " * bool(self.others) + "likelihood",),
            ("product",),
            ("posterior",),
        )
        width = 5 if possible else 4
        *cells, totals = filled([*rows, [ONE, ONE, ONE, whole, ONE][:width]])
        assert totals is not None
        footer = (("total",), totals[1], (), *totals[3:])
        return Step(reason, table=Table(header[:width], tuple(cells), footer), claims=tuple(claims))

    def evidence_steps(self, label: Label, name: str = "marginal likelihood") -> Iterator[Step]:
        plain = len(self.likelihood) == 1 and not self.likelihood[0].region.conditions
        formula = (", ", quoted(self.likelihood[0].kernel)) if plain and not self.others else ()
        hidden = not_shown(self.shown, len(self.points.values))
        words = (
            f"At each value, multiply the prior by the {'average ' * bool(self.others)}likelihood"
        )
        yield self.tabulated((words, *formula, "." + hidden))
        few = len(self.shown) <= 4
        products = [
            prior * height for prior, height, _ in map(self.row, range(len(self.shown) * few))
        ]
        sides = added(products) if few and in_fractions([*products, self.evidence.kernel]) else ()
        reason_text = f"The {name} is the total of the products."
        yield closing(reason_text, label, *sides, value=self.evidence.kernel)

    @property
    def _other_names(self) -> Prose:
        return listed(Leaf(x) for part in self.others for x in part.variables)

    def _at(self, i: int) -> Prose:
        return (*naming.names([self.univariate.x]), " = ", quoted(self.points.values[i]))

    @cached_property
    def _telling(self) -> list[int]:
        """The rows shown in which the data are possible, or else the first."""
        shown = [i for i in self.shown if i is not None]
        return [i for i in shown if self.given(i).value.flat.coefficient] or shown[:1]

    def averaging_steps(self) -> Iterator[Step]:
        """How the likelihood of one value arises, where the model has other parameters."""
        if not self.others:
            return
        i = self._telling[len(self._telling) // 2]
        worked, label = self.given(i), Label("p", arguments=("data | ", *self._at(i)))
        words = (
            *("Given ", *naming.names([self.univariate.x])),
            *(", average the likelihood over the prior of ", *self._other_names),
            *(". Take ", *self._at(i), "."),
        )
        inner = replaced(self.others[0], terms=self._fixed(self.others[0].terms, i))
        if not self.others[1:] and (
            table := self.of(self._fixed(self.likelihood, i), inner, worked)
        ):
            yield step(words, detail="brief")
            yield from table.evidence_steps(label, "average likelihood")
            return
        posed = show_integral([reduced(part.term) for part in worked.parts], worked.value)
        factors = (*self._fixed(self.likelihood, i), *inner.terms)
        if len(factors) == 2 == len(self.others) + 1 and ONE not in (t.kernel for t in factors):
            likelihood, prior = factors
            if len(prior.region.axes) == 1 and not (likelihood * prior).region.conditions:
                body = Product((show(likelihood.kernel), naming.show_density(prior)), dotted=True)
                posed = show_over(body, *next(iter(prior.region.axes.items())))
        yield step(words, label, posed, detail="brief")
        yield from working(worked, label, "the constant in front")

    def conditional_steps(self) -> Iterator[Step]:
        """The posterior of the other parameters at each value, or at one of many."""
        if not self.others:
            return
        rows = self._telling
        few = len(rows) <= _MOST_CONDITIONALS and None not in self.shown
        words: Prose = (
            *("Given ", *naming.names([self.univariate.x]), ", the posterior of "),
            *(*self._other_names, " is proportional to the likelihood times the prior."),
        )
        claims: list[Equation] = []
        for i in rows if few else [rows[len(rows) // 2]]:
            terms = posterior_terms(self.given(i))
            if factors := naming.factorise(terms):
                words += (
                    " At ",
                    *self._at(i),
                    " it has ",
                    *naming.factors_in_words(factors),
                    ".",
                )
                claims += (claim for _, form in factors for claim in form.claims())
        words += (
            " The whole posterior is the mixture over the rows, weighted by the last column.",
        )
        yield Step(words, detail="brief", claims=tuple(claims))

    def posterior_steps(self) -> Iterator[Step]:
        """Bayes' theorem and plain rescaling, side by side at one value."""
        whole = self.evidence.kernel
        yield from self.evidence_steps(Label("m"))
        rows = {i: self.row(i) for i in self.shown if i is not None}
        by_size = cmp_to_key(compare)
        telling = self._telling
        i = telling[len(telling) // 2]
        if not whole.symbols:
            i = max(telling, key=lambda j: by_size(rows[j][0] * rows[j][1]))
        prior, height, _ = rows[i]
        label = Label("P", arguments=(*self._at(i), " | data"))
        ending = settled(prior * height / whole)
        plain = whole.symbols or in_fractions([prior, height, whole])
        own, like, under = (
            compact(k) if plain or in_fractions([k]) else Quantity(decimal(k, 6), k)
            for k in (prior, height, whole)
        )
        bayes = Fraction(Product((own, like), dotted=True), under)
        ending = ending if plain or in_fractions([prior * height / whole]) else ending[-1:]
        reason = (
            "Bayes' theorem gives the last column: prior times likelihood, over the marginal "
            "likelihood. For example,"
        )
        example = step(reason, label, bayes, *ending, detail="brief")
        yield from answering([example], label, prior * height / whole)
        if self.others:
            return
        weights = [p * h for p, h, _ in rows.values()]
        readable = None not in self.shown and in_fractions([w / whole for w in weights])
        products = board_fractions(weights) if readable else None
        words = (
            "Rescaling the products to total 1 gives the same, because their total is the "
            "marginal likelihood."
        )
        if products is None:
            yield replace(step(words), abridged=())
            return
        unit = reduce(fmpq.gcd, products)
        shares = [show(product / unit) for product in products]
        claimed = (quoted(w / unit, share) for w, share in zip(weights, shares, strict=True))
        ratio = (" They are in the ratio ", *between(" : ", claimed), ".")
        share = Fraction(shares[i], show(sum(products) / unit))
        yield replace(step((words, *ratio), label, share, *ending), abridged=())


def posterior_steps(
    likelihood: Sequence[Term], prior: StatedPrior, evidence: Worked
) -> Iterator[Step]:
    """The working in numbers, for a model that has no lesson in letters."""
    opening = step(("Before the data, ", *prior.description(), "."), detail="brief")
    return chain([opening], updating(likelihood, prior, evidence))


def updating(likelihood: Sequence[Term], prior: JointPrior, evidence: Worked) -> Iterator[Step]:
    """A Bayes table, or else the integral that normalises the posterior."""
    table = BayesTable.of(likelihood, prior, evidence)
    steps = table.posterior_steps() if table else normalising(prior.variables, evidence)
    return assuming(steps, evidence)


def posterior_terms(evidence: Worked) -> tuple[Term, ...]:
    """Likelihood × prior / m."""
    scale = Term(evidence.kernel**-1, Region(given=evidence.conditions))
    return tuple(part.term * scale for part in evidence.parts)


def normalising(variables: Sequence[Symbol], evidence: Worked) -> Iterator[Step]:
    """From likelihood × prior in numbers to the posterior."""
    posterior = posterior_terms(evidence)
    form = naming.recognise(variables, posterior)
    named = form.cut is None if form else len(variables) > 1 and naming.factorise(posterior)
    if named and len(posterior) == 1:
        region = posterior[0].region
        kernel = posterior[0].kernel.split(region.variables)[0]
        sides = naming.density_label(variables, True), show(kernel)
        posed = Quantity(sides[0], evidence.parts[0].term.kernel)
        # Any two formulas are proportional at a single point, so these are compared elsewhere.
        single = all(isinstance(a, Points) and len(a.values) == 1 for a in region.axes.values())
        shape = Equation(sides, tuple(variables), None, posed, () if single else throughout(region))
        words = "The posterior is proportional to the likelihood times the prior."
        yield Step((words,), (shape,), detail="brief")
    elif not named:
        label = Label("m")
        reason = (
            "The posterior is the likelihood times the prior, divided by the marginal likelihood."
        )
        posed_ = show_integral([reduced(part.term) for part in evidence.parts], evidence.value)
        yield step(reason, label, posed_)
        yield from working(evidence, label, "the constants outside the integral")
        if 1 < len(evidence.parts) <= 3:
            whole = evidence.kernel
            shares = tuple(
                evaluation(
                    Fraction(compact(p.value), compact(whole)),
                    value=as_kernel(SolvedIntegral((p.term,), p.value)) / whole,
                )
                for p in evidence.parts
            )
            yield Step(("The posterior weight of each piece is its share of ", label, "."), shares)
    yield from distribution_steps.conclusion(
        variables, posterior, "posterior", None if named else Label("m")
    )
