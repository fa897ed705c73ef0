"""The general lesson: likelihood and prior in letters, their product, and then the numbers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import Self

from flint import fmpq

from symbayes.algebra.cuts import slices
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import ONE, Kernel, product
from symbayes.algebra.regions import Condition, Points, Region
from symbayes.algebra.rows import Statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.arranging import arranged, length, show_arranged
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show
from symbayes.derivation.integral_display import show_over, throughout
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
    step,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, completed_square, real_power
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import HALF, NO_SYMBOLS, Poly, Symbol, symbols_of, variable
from symbayes.explanation import model_steps, naming
from symbayes.explanation.legend import Legend
from symbayes.explanation.lesson import Lesson, Lettered
from symbayes.explanation.lettering import (
    LetteredRows,
    apart,
    lettered_expression,
    lettered_prior,
    lettered_rows,
    parameters_of,
    shape,
    tags,
)
from symbayes.explanation.statement_steps import (
    expression_step,
    likelihood_step,
    prior_step,
    proportional,
    values_step,
)
from symbayes.explanation.structure import Structure
from symbayes.explanation.update import (
    Updated,
    constant_between,
    joint_shape,
    recognised,
    updated,
    with_one_bound,
)
from symbayes.integration.engine import integrate, marginalise
from symbayes.integration.events import within
from symbayes.integration.rules.continuous.polynomial import PolynomialIntegral
from symbayes.integration.rules.wording import listed
from symbayes.integration.univariate import Univariate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_MOST_BLOCKS = 4  # of unlike observations, each of which takes a step
_BOARD_LENGTH = 14  # of a formula in numbers that is integrated on the board, in letters' worth
_BOARD_DIGITS = 40  # of its integral


@record
class _Marginal:
    """One parameter's posterior: its kernel once the others are integrated out, and its family."""

    legend: Legend
    term: Term
    family: Updated | None


class UpdateLesson(Lesson):
    """It suits any model of a few parameters whose likelihood and priors each have one formula."""

    def __init__(self, structure: Structure, suffix: str) -> None:
        self.structure = structure
        self.legend = legend = Legend(structure.symbols)
        legend.assume(*structure.evidence.conditions)
        self.fixed = {
            x: axis.values[0]
            for part in structure.priors
            for x, axis in part.terms[0].region.axes.items()
            if len(part.terms) == 1 and isinstance(axis, Points) and len(axis.values) == 1
        }
        self.variables = tuple(x for x in structure.variables if x not in self.fixed)
        self.free = free = frozenset(self.variables)
        everything = frozenset(structure.variables)
        found = [block for rows in structure.rows for block in apart(rows, everything)]
        if len(found) > _MOST_BLOCKS or len(structure.rest or ()) > 1:
            raise _Unsuited
        marks = tags([parameters_of(rows.named) & everything for rows in found])
        self.blocks = [lettered_rows(r, legend, t) for r, t in zip(found, marks, strict=True)]
        parts = [part for part in structure.priors if free.issuperset(part.variables)]
        families = [part.named and part.named.arguments.keys() for part in parts]
        alike = any(f and g and f & g for i, f in enumerate(families) for g in families[:i])
        own = tags([frozenset(part.variables) for part in parts]) if alike else [""] * len(parts)
        self.tags = {p.variables[0]: t + suffix for p, t in zip(parts, own, strict=True)}
        self.priors = [lettered_prior(p, free, legend, self.tags[p.variables[0]]) for p in parts]
        self.rest = structure.rest[0] if structure.rest else None
        counted = len(self.blocks) == 1 and symbols_of(self.blocks[0].size)
        self.below = min(counted).name if counted and len(min(counted).name) == 1 else ""
        for x, value in self.fixed.items():
            legend.set(x, value)
        if self.rest is None:
            self._recognise()
            return
        self.legend, plain = legend.copy(), self.rest
        self.rest = lettered_expression(plain, free, self.legend)
        self._recognise()
        if self.factors is None:  # the letters would lead nowhere
            self.legend, self.rest = legend, plain
            self._recognise()

    def _recognise(self) -> None:
        terms = [*self._likelihoods, *(prior.term for prior in self.priors)]
        joint = reduce(mul, terms, Term(ONE))
        if self.structure.event is not None:
            joint, *others = within([joint], self.structure.event)
            if others:
                raise _Unsuited
        self.joint, self.bounds = with_one_bound(joint, self.legend, self.below)
        by_rows = any(block.rest != ONE for block in self.blocks)
        forms = None if by_rows or not self.variables else recognised(self.joint, self.legend)
        self.factors = forms and [
            updated(form, self.free, self.legend, self.below, self._tag(form)) for form in forms
        ]

    def _tag(self, form: naming.Form) -> str:
        return self.tags[min(form.term.region.axes)] if form.term else ""

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        for part in structure.priors:
            points = len(part.variables) == 1 and Univariate(*part.variables, part.terms).points()
            if points and len(points.values) > 1:
                return None
        try:
            return cls(structure, suffix)
        except (_Unsuited, SymbayesError):
            return None

    @property
    def _likelihoods(self) -> list[Term]:
        return [*(block.term for block in self.blocks), *filter(None, [self.rest])]

    @property
    def _known(self) -> tuple[Condition, ...]:
        """Where the formulas hold, in letters that are not defined by others."""
        found = (*throughout(self.joint.region), *self.legend.facts)
        return tuple(dict.fromkeys(map(self.legend.opened, found)))

    def model_steps(self) -> list[Step]:
        return self._model_steps

    @cached_property
    def _model_steps(self) -> list[Step]:
        ranges = Region(self.joint.region.axes).facts()
        everything = self.structure.variables
        steps = [likelihood_step(block, everything, self.legend, ranges) for block in self.blocks]
        return steps + [
            expression_step(t, everything, self._known) for t in filter(None, [self.rest])
        ]

    def prior_steps(self) -> list[Step]:
        return self._prior_steps

    @cached_property
    def _prior_steps(self) -> list[Step]:
        steps = [prior_step(self.priors, self.variables, self._known)] if self.priors else []
        if self.fixed:
            words = ("This model fixes ", *self.legend.listing(list(self.fixed)), ".")
            steps.append(step(words, detail="brief"))
        if (event := self.structure.event) is not None:
            words = ("The prior is then restricted to ", Leaf(event), ", and rescaled.")
            steps.append(step(words, detail="brief"))
        return steps

    # The posterior

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        return None if self.fixed or not self.variables else self._posterior_steps(x)

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        if self.fixed or not self.variables or (self.factors is None and self._by_hand):
            return None
        if x is None and len(self.variables) > 1:
            return Lettered(self.variables, self._shape, self.legend)
        x = x or self.variables[0]
        found = self._marginal(x)
        named, cut = (found.family.named, found.family.cut) if found.family else (None, None)
        return Lettered((x,), found.term, found.legend, named, cut)

    @cached_property
    def _shape(self) -> Term:
        """The joint posterior's kernel, in the families' own letters if it has them."""
        if self.factors:
            return joint_shape(self.factors, self.free)
        return Term(product(self._shapes), self.joint.region)

    @cached_property
    def _shapes(self) -> list[Kernel]:
        """The kernels of the likelihoods and priors, without those that are constant."""
        found = [block.shape(self.free) for block in self.blocks]
        others = (*filter(None, [self.rest]), *(prior.term for prior in self.priors))
        found += (shape(term.kernel, self.free) for term in others)
        return [kernel for kernel in found if kernel != ONE]

    @cached_property
    def _by_hand(self) -> bool:
        """Whether the numbers make a formula short enough to integrate on the board."""
        evidence = self.structure.evidence
        if evidence.symbols:
            return True
        short = sum(length(show(part.term.kernel)) for part in evidence.parts) <= _BOARD_LENGTH
        return short and evidence.kernel.closed and evidence.kernel.digits <= _BOARD_DIGITS

    def _posterior_steps(self, x: Symbol | None) -> Iterator[Step]:
        yield from self.model_steps()
        yield from self.prior_steps()
        yield self._product_step()
        if self.factors is None:
            yield from self._unnamed_steps(x)
            return
        yield self._family_step()
        legend, wanted = self.legend, self.factors
        if x is not None and len(self.variables) > 1:
            marginal = self._marginal(x)
            legend, wanted = marginal.legend, [marginal.family] if marginal.family else []
            yield from self._marginal_steps(x, marginal)
        needed = [y for f in wanted or self.factors for y in f.term.symbols]
        yield from self._numbers(legend, needed)
        if wanted:
            yield self._conclusion(wanted, legend)

    def _product_step(self) -> Step:
        """Bayes' theorem. The factors are gathered only where that shortens them."""
        parts = [show_arranged(kernel) for kernel in self._shapes] or [show(1)]
        sides: list[Node] = [Product(tuple(parts), dotted=True) if parts[1:] else parts[0]]
        gathered = show_arranged(product(self._shapes))
        if length(gathered) < length(sides[0]) - 0.5:
            sides.append(gathered)
        label = naming.density_label(self.variables, given_data=True)
        chain = proportional(label, sides, self.variables, self._known)
        limited = self.joint.region.conditions or self.structure.event is not None
        words = (
            "By Bayes' theorem, the posterior is proportional to the likelihood times the prior",
            *(_comma(naming.where(self.joint)) if limited or not self.factors else ()),
            *[", which both must allow" if limited and self.bounds else ""],
            ".",
        )
        chains = (chain, *map(self.legend.definition, self.bounds))
        return Step(words, tuple(map(self.legend.in_letters, chains)), detail="brief")

    def _family_step(self) -> Step:
        """The families that the product is the kernel of, and their arguments."""
        assert self.factors
        squared = [x for x in self.variables if completed_square(self.joint.kernel.exponent, x)]
        several = len(self.factors) > 1
        words: Prose = ("Complete the square in ", *listed(map(Leaf, squared)), ". ") * bool(
            squared
        )
        if several:
            words += ("The product splits into the kernels of standard families, so that ",)
        else:
            words += (f"That {'leaves' if squared else 'is'} the kernel of a standard family, so ",)
        letters = [x for f in self.factors for x in f.letters]
        words += (*_follows(self.factors, None), ", with the arguments below." if letters else ".")
        label = naming.density_label(self.variables, given_data=True)
        before = show_arranged(product(self._shapes))
        chain = proportional(
            label, [show_arranged(self._shape.kernel)], self.variables, self._known
        )
        chain = self.legend.in_letters(replace(chain, posed=before))
        definitions = tuple(map(self.legend.definition, letters))
        shown = (chain,) if squared or several else ()
        return Step(
            (*words, *self._idea(definitions)), shown + definitions, detail="brief", claims=(chain,)
        )

    def _idea(self, definitions: Sequence[Equation]) -> Prose:
        """What the update means, where the posterior is of the prior's family."""
        assert self.factors
        (first, *others), prior = self.factors, self.priors[0].named
        if others or prior is None or prior.family != first.named.family:
            return ()
        if any(
            isinstance(left, Fraction) and isinstance(right, Sum)
            for left, right in (d.sides for d in definitions)
        ):
            return (
                " A precision is 1 over a variance. Precisions add, and the mean weights the prior "
                "mean and the data's own estimate by their precisions.",
            )
        return _as_earlier_data(prior.arguments, first, self.blocks, self.legend)

    def _numbers(self, legend: Legend, needed: Sequence[Symbol], *last: Equation) -> Iterator[Step]:
        """The one substitution, for some letters and those on which they rest."""
        letters = legend.behind(needed)
        defined = [x for x in legend.formulas if x in letters and legend.has_numbers(variable(x))]
        chains = [*map(legend.evaluation, defined), *last]
        return values_step(self.blocks, letters, legend, *chains)

    def _conclusion(self, factors: Sequence[Updated], legend: Legend) -> Step:
        words = ("So ", *_follows(factors, legend))
        variance = factors[0].named.arguments.get("variance")
        whole = len(factors) == 1 and not factors[0].cut
        if whole and isinstance(variance, Poly) and not symbols_of(value := legend.value(variance)):
            words += (", and its standard deviation is ", quoted(real_power(value, HALF)))
        return Step((*words, "."), detail="brief", claims=(self._agreement(),))

    def _agreement(self) -> Equation:
        """For the verifier: with its numbers put in, the lesson's posterior is the model's."""
        (actual, *_) = (part.term for part in self.structure.evidence.parts)
        sides = show_arranged(self._shape.kernel), Quantity(Label("the posterior"), actual.kernel)
        known = throughout(actual.region)
        return self.legend.in_numbers(Equation(sides, self.variables, assuming=known))

    def _unnamed_steps(self, x: Symbol | None) -> Iterator[Step]:
        yield from self._numbers(self.legend, list(self._shape.symbols))
        evidence = self.structure.evidence
        if self._by_hand:
            steps = list(model_steps.normalising(self.variables, evidence))
            yield replace(steps[0], claims=(*steps[0].claims, self._agreement()))
            yield from steps[1:]
            return
        words = (
            "This product is not the kernel of a standard family. The posterior is the product "
            "divided by its integral, so each probability or moment is a ratio of two integrals.",
        )
        yield Step(words, detail="brief", claims=(self._agreement(),))
        if x is not None and len(self.variables) > 1:
            yield from self._marginal_steps(x, self._marginal(x))

    # Marginals

    def _marginal(self, x: Symbol) -> _Marginal:
        if x not in self._marginals:
            self._marginals[x] = self._integrated(x)
        return self._marginals[x]

    @cached_property
    def _marginals(self) -> dict[Symbol, _Marginal]:
        return {}

    def _integrated(self, x: Symbol) -> _Marginal:
        for f in self.factors or ():
            if f.x == x and f.term.symbols.isdisjoint(self.free - {x}):
                return _Marginal(
                    self.legend, Term(shape(f.term.kernel, self.free), f.term.region), f
                )
        whole = Term(self._shape.kernel, replace(self._shape.region, given=self.legend.facts))
        if len(self.variables) == 1 or any(block.rest != ONE for block in self.blocks):
            return _Marginal(self.legend, whole, None)
        try:
            term, *others = marginalise([whole], frozenset({x}))[0]
        except SymbayesError:
            others = [whole]
        if others:
            return _Marginal(self.legend, whole, None)
        term, legend = Term(shape(term.kernel, self.free), term.region), self.legend.copy()
        forms = recognised(term, legend) if len(term.region.axes) == 1 and self.factors else None
        family = forms and updated(forms[0], self.free, legend, self.below, self.tags[x])
        return _Marginal(legend, term, family or None)

    def _marginal_steps(self, x: Symbol, marginal: _Marginal) -> Iterator[Step]:
        legend, term, family = marginal.legend, marginal.term, marginal.family
        if self.factors and family in self.factors:
            return
        label = naming.density_label([x], given_data=True)
        others = [y for y in self.variables if y != x]
        sides = [_integral(show_arranged(self._shape.kernel), self._shape, others)]
        if term.region.variables < self.free:
            left = [y for y in others if y in term.region.axes]
            sides.append(_integral(show_arranged(term.kernel), term, left))
        words: Prose = ("For ", Leaf(x), " alone, integrate out ", *listed(map(Leaf, others)), ".")
        known = (*Region({x: term.region.axes[x]}).facts(), *legend.facts)
        if family is None:
            chain = legend.in_numbers(proportional(label, sides, [x], known))
            yield Step(words, (chain,), detail="brief")
            return
        words += (" What is left is the kernel of a standard family, so ",)
        words += (
            *_follows([family], None),
            ", with the arguments below." if family.letters else ".",
        )
        own = show_arranged(shape(family.term.kernel, self.free))
        claim = Equation((sides[-1], own), (x,), assuming=known)
        chains = (proportional(label, sides, [x], known), *map(legend.definition, family.letters))
        yield Step(words, chains, detail="brief", claims=(legend.in_letters(claim),))

    # The marginal likelihood

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        evidence = self.structure.evidence
        stages = (stage for part in evidence.parts for stage in part.stages)
        expanded = any(
            isinstance(s, PolynomialIntegral) for st in stages for s in st.move.solutions
        )
        if not self.variables:
            plain = short_value(evidence.kernel, _BOARD_DIGITS)
            if isinstance(plain, fmpq) or self.rest is not None:
                return None
        elif self._by_hand and (expanded or not self.factors):
            return None
        whole = self._whole_term()
        if whole is None:
            return None
        return self._evidence_steps(label, whole)

    def _whole_term(self) -> Term | None:
        """Likelihood × prior with every constant, if the letters can give them all."""
        cut = [p.term for p in self.priors if p.stated.cut or self.structure.event is not None]
        kernel = self.joint.kernel
        if cut:
            if self.structure.event is not None and self.structure.improper:
                return None
            mass = reduce(mul, cut) * Term(ONE, Region(given=self.legend.facts))
            terms = [mass] if self.structure.event is None else within([mass], self.structure.event)
            try:
                kernel /= integrate(terms).value
            except SymbayesError:
                return None
        unknown = kernel.symbols - self.free - self.legend.values.keys() - self.structure.symbols
        return None if unknown else Term(kernel, self.joint.region)

    def _evidence_steps(self, label: Label, whole: Term) -> Iterator[Step]:
        legend, evidence = self.legend, self.structure.evidence
        yield from self.model_steps()
        yield from self.prior_steps()
        likelihood = product(term.kernel for term in self._likelihoods)
        if not self.variables:
            formula = show_arranged(likelihood)
            words: Prose = (
                "With no free parameter, the marginal likelihood is the likelihood itself, with "
                "all its constants.",
            )
            yield Step(words, (legend.in_numbers(equation(label, formula)),), detail="brief")
            needed = likelihood.symbols - self.fixed.keys()
        else:
            prior = whole.kernel / likelihood
            body = Product(tuple(show_arranged(k) for k in (likelihood, prior) if k != ONE), True)
            formula = _integral(body, whole, self.variables)
            words = (
                "The marginal likelihood averages the likelihood over the prior, so here every "
                "constant counts.",
            )
            chains = (equation(label, formula), *map(legend.definition, self.bounds))
            yield Step(words, (legend.in_numbers(chains[0]), *chains[1:]), detail="brief")
            needed = whole.symbols
            if solved := self._solved(label, whole):
                yield solved
                formula = solved.equations[-1].sides[-1]
                needed |= self._shape.symbols
        closed = not self.variables or formula is not self._posed(formula)
        sides = [legend.with_numbers(formula)] * (closed and legend.has_numbers(whole.kernel))
        last = legend.in_numbers(evaluation(label, *sides, value=evidence.kernel))
        steps = list(self._numbers(legend, list(needed), *[last] * closed))
        yield from steps
        if not closed or not steps:
            how = "" if evidence.kernel.closed else ", found numerically to certified digits,"
            yield Step(
                ("So" if closed else f"With these numbers the integral{how} is",),
                (last,),
                detail="brief",
            )

    def _posed(self, formula: Node) -> Node | None:
        from symbayes.derivation.tree import Integral, Summation

        return formula if isinstance(formula, Integral | Summation) else None

    def _solved(self, label: Label, whole: Term) -> Step | None:
        """The integral, as that of the posterior's kernel."""
        constant = self.factors and constant_between(whole, self._shape.kernel, self.legend)
        if not self.factors or not constant:
            return None
        kernel = self._shape
        try:
            area = integrate([Term(kernel.kernel, replace(kernel.region, given=self.legend.facts))])
        except SymbayesError:
            return None
        if not area.value.closed:
            return None
        outside = self.legend.shortened(show_arranged(constant))
        posed = _integral(show_arranged(kernel.kernel), kernel, self.variables)
        value = self.legend.shortened(show_arranged(constant * area.value))
        sides = (label, posed if constant == ONE else Product((outside, posed)), value)
        names = [w for f in self.factors for w in (" and ", *f.form().description()[:1])][1:]
        letters = [x for f in self.factors for x in f.letters]
        words = (
            *("Take the constants outside. What stays is the kernel of ", *names),
            ", with the arguments below" * bool(letters) + ", and its integral is known.",
        )
        chain = self.legend.in_numbers(equation(*sides))
        split = Equation(
            (show_arranged(whole.kernel), Product((outside, show_arranged(kernel.kernel))))
        )
        claims = (self.legend.in_letters(replace(split, assuming=self._known)),)
        return Step(
            words, (*map(self.legend.definition, letters), chain), detail="brief", claims=claims
        )


class _Unsuited(Exception):
    """The model is not one for this lesson."""


def _comma(words: Prose) -> Prose:
    return (",", *words) if words else ()


def _integral(body: Node, term: Term, variables: Sequence[Symbol]) -> Node:
    """A body under a sign for each of some of a term's variables, the first innermost."""
    region = term.region
    for x in variables:
        ranges = slices(region, x)
        if ranges is None or len(ranges) != 1:
            raise _Unsuited
        axis, region = ranges[0]
        body = show_over(body, x, axis)
    return body


def _follows(factors: Sequence[Updated], legend: Legend | None) -> Prose:
    """μ | σ², data ~ Normal(…) and σ² | data ~ InverseGamma(…)."""
    variables = {f.x for f in factors}
    clauses = []
    for f in factors:
        above = [y for y in variables - {f.x} if y in f.term.symbols]
        given = (*naming.names(sorted(above, key=str)), *[", "] * bool(above), "data")
        clauses.append((Leaf(f.x), " | ", *given, " ~ ", *f.form(legend).description()))
    *most, last = clauses
    joined = (*(w for clause in most for w in (*clause, ", ")),)[:-1]
    apart_ = most and all(len(f.term.symbols & variables) == 1 for f in factors)
    return (*joined, *[" and "] * bool(most), *last, *[", independently"] * bool(apart_))


def _as_earlier_data(
    prior, posterior: Updated, blocks: Sequence[LetteredRows], legend: Legend
) -> Prose:
    """What the prior adds to each total of the data, where its two arguments only add to those."""
    pairs = [(prior.get(name), value) for name, value in posterior.named.arguments.items()]
    if (
        len(blocks) != 1
        or len(pairs) != 2
        or not all(isinstance(s, Poly) for pair in pairs for s in pair)
    ):
        return ()
    gains = [legend.opened(Condition(after - before)).scalar for before, after in pairs]
    held = NO_SYMBOLS.union(*map(symbols_of, gains))
    rows = blocks[0]
    data = [x for x in sorted(held, key=str) if isinstance(x, Statistic) or x == rows.datum]
    data += [x for x in (*symbols_of(rows.size), *rows.letters) if x in held and x not in data]
    if len(data) < 2 or any(symbols_of(before) & held for before, _ in pairs):
        return ()
    u, v = data[:2]
    lines = [[linear(gain, x) for x in (u, v)] for gain in gains]
    (a, b), (c, d) = ([line[1] if line else fmpq() for line in row] for row in lines)
    rebuilt = [a * variable(u) + b * variable(v), c * variable(u) + d * variable(v)]
    determinant = a * d - b * c
    if rebuilt != gains or determinant == 0:
        return ()
    first, second = (before for before, _ in pairs)
    extra = (
        cancel((d * first - b * second) / determinant),
        cancel((a * second - c * first) / determinant),
    )
    shown = [quoted(s, arranged(s)) for s in extra]
    return (
        *(" So the prior counts as earlier data: it adds ", shown[0], " to ", Leaf(u)),
        *(", and ", shown[1], " to ", Leaf(v), "."),
    )
