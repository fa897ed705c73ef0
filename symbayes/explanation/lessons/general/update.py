"""Likelihood × prior in letters, with its families and its marginals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import ONE, Kernel, product
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.signs import essential
from symbayes.algebra.terms import Term
from symbayes.derivation.integral_display import throughout
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Symbol, apply, symbols_of, variable
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import LetteredPrior, shape, subscripted
from symbayes.explanation.letters.recognition import Updated, families, is_entangled, joint_shape
from symbayes.explanation.letters.rows import LetteredRows
from symbayes.integration.engine import marginalise
from symbayes.integration.events import within
from symbayes.runtime.records import record


@record
class Marginal:
    """One parameter's posterior: its kernel, with what other axes no rule takes, and its family."""

    legend: Legend
    term: Term
    family: Updated | None


@record
class Update:
    """The `joint` term of some observations and priors. `bounds` are the letters for its ends, and
    `factors` the families of which it is the product, if it is one."""

    blocks: tuple[LetteredRows, ...]
    rest: Term | None
    priors: tuple[LetteredPrior, ...]
    event: Boolean | None
    legend: Legend
    joint: Term
    bounds: tuple[Symbol, ...]
    factors: tuple[Updated, ...] | None

    @classmethod
    def of(
        cls,
        blocks: Sequence[LetteredRows],
        rest: Term | None,
        priors: Sequence[LetteredPrior],
        event: Boolean | None,
        legend: Legend,
    ) -> Update:
        """Multiply them. The legend gains the letters of the posterior."""
        terms = [*(b.term for b in blocks), *filter(None, [rest]), *(p.term for p in priors)]
        joint = reduce(mul, terms, Term(ONE))
        if event is not None:
            joint, *others = within([joint], event)
            if others:
                raise UnsolvedError("The event has several cases.")
        below = _size_letter(blocks)
        joint, bounds = _with_one_bound(joint, legend, below)
        whole = all(prior.named or len(prior.stated.terms) == 1 for prior in priors)
        summed_up = (
            bool(priors)
            and whole
            and all(
                b.rest == ONE or (not b.frame and b.rest.symbols.isdisjoint(joint.region.axes))
                for b in blocks
            )
        )
        factors = families(joint, legend, below, _tags(priors)) if summed_up else None
        return cls(tuple(blocks), rest, tuple(priors), event, legend, joint, bounds, factors)

    @property
    def variables(self) -> tuple[Symbol, ...]:
        return tuple(x for prior in self.priors for x in prior.stated.variables)

    @property
    def free(self) -> frozenset[Symbol]:
        return frozenset(self.variables)

    @property
    def likelihood(self) -> Kernel:
        return product(
            t.kernel for t in (*(b.term for b in self.blocks), *filter(None, [self.rest]))
        )

    @property
    def known(self) -> tuple[Condition, ...]:
        """Where the formulas hold, in letters that are not defined by others."""
        found = (*throughout(self.joint.region), *self.legend.facts)
        return tuple(dict.fromkeys(map(self.legend.opened, found)))

    @property
    def shapes(self) -> list[Kernel]:
        """The kernels of the likelihoods and the priors, without those that are constant."""
        others = (*filter(None, [self.rest]), *(prior.term for prior in self.priors))
        found = [block.shape(self.free) for block in self.blocks]
        found += (shape(term.kernel, self.free) for term in others)
        return [kernel for kernel in found if kernel != ONE]

    @property
    def posterior(self) -> Term:
        """The posterior's kernel, in the families' own letters if it has them."""
        if self.factors:
            term = joint_shape(self.factors)
        else:
            term = Term(product(self.shapes), self.joint.region)
        return Term(term.kernel, replace(term.region, given=self.legend.facts_without(self.free)))

    def about(self, x: Symbol) -> Update:
        """Only the observations and priors that are tied to x."""
        tied, terms = {x}, [b.term for b in self.blocks] + [p.term for p in self.priors]
        held = [term.symbols & self.free for term in terms]
        held += (frozenset(p.stated.variables) for p in self.priors)
        for _ in self.variables:
            tied = tied.union(*(symbols for symbols in held if symbols & tied))
        if tied == self.free or self.event is not None or self.rest is not None:
            return self
        kernel, region = self.joint.kernel.split(frozenset(tied))[0], self.joint.region
        return replace(
            self,
            blocks=tuple(b for b in self.blocks if b.term.symbols & tied),
            priors=tuple(p for p in self.priors if p.x in tied),
            joint=Term(kernel, region.without(self.free - tied)),
            factors=self.factors and tuple(f for f in self.factors if f.x in tied),
        )

    def marginal(self, x: Symbol) -> Marginal:
        whole = self.posterior
        for f in self.factors or ():
            if f.x == x and f.term.symbols.isdisjoint(self.free - {x}):
                return Marginal(self.legend, joint_shape([f]), f)
        unsummed = any(block.rest != ONE for block in self.blocks)
        if len(self.variables) == 1 or unsummed or is_entangled(whole):
            return Marginal(self.legend, whole, None)
        try:
            term, *others = marginalise([whole], frozenset({x}))[0]
        except SymbayesError:
            return Marginal(self.legend, whole, None)
        if others:
            return Marginal(self.legend, whole, None)
        term, legend = Term(shape(term.kernel.flat, self.free), term.region), self.legend.copy()
        alone = term.region.variables == {x}
        found = alone and families(term, legend, _size_letter(self.blocks), _tags(self.priors))
        return Marginal(legend, term, found[0] if found else None)


def _tags(priors: Iterable[LetteredPrior]) -> Mapping[Symbol, str]:
    return {x: prior.tag for prior in priors for x in prior.stated.variables}


def _size_letter(blocks: Sequence[LetteredRows]) -> str:
    """The subscript of the posterior's letters, as in aₙ, if one letter counts all the data."""
    names = [x.name for block in blocks for x in symbols_of(block.size)]
    return names[0] if len(blocks) == len(names) == 1 and len(names[0]) == 1 else ""


def _with_one_bound(term: Term, legend: Legend, below: str) -> tuple[Term, tuple[Symbol, ...]]:
    """The term with a new letter for the tightest of several bounds, as max(c, max yᵢ) is."""
    region, before = term.region, len(legend.formulas)
    conditions = [c for c in region.conditions if c.symbols & region.variables]
    needed = essential(
        [*legend.facts_without(region.variables), *Region(region.axes).facts(), *conditions]
    )
    conditions = [c for c in conditions if c in needed]
    for x, axis in region.axes.items():
        lines = {c: linear(c.scalar, x) for c in conditions if c.symbols & region.variables == {x}}
        limits = []
        for side, own, extreme, stem in (
            (1, axis.lower, sympy.Max, "c"),
            (-1, axis.upper, sympy.Min, "d"),
        ):
            ends = {
                c: -line[0] / line[1]
                for c, line in lines.items()
                if line and isinstance(line[1], fmpq) and line[1] * side > 0
            }
            rivals = list(ends.values())
            if own is not None:
                beyond = [Condition((end - own) * side) for end in rivals]
                tests = (c.subs(legend.values) for c in beyond)
                if beyond and (own == 0 or all(not c.symbols and c.holds() for c in tests)):
                    legend.assume(*beyond)  # the axis's own end does not bind
                else:
                    rivals.append(own)
            if len(rivals) > 1 and any(map(symbols_of, rivals)):
                end = legend.define(apply(extreme, *rivals), subscripted(stem, below or "1"))
                conditions = [c for c in conditions if c not in ends]
                conditions.append(Condition((variable(x) - end) * side))
                legend.assume(*(Condition((end - e) * side) for e in rivals))
                rivals = [end]
            limits += rivals[:1]
        if len(limits) == 2 and symbols_of(gap := limits[1] - limits[0]):
            legend.assume(Condition(gap, ">"))  # or the data would be impossible
    given = legend.facts_without(region.variables)
    bounded = replace(region, conditions=tuple(conditions), given=given)
    return Term(term.kernel, bounded), tuple(legend.formulas)[before:]
