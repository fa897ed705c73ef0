"""Likelihood × prior in letters, recognised as families whose arguments get letters too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel, product
from symbayes.algebra.regions import Axis, Condition, Region
from symbayes.algebra.signs import essential
from symbayes.algebra.terms import Term
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, factor, real_power
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import (
    HALF,
    Poly,
    Scalar,
    Symbol,
    apply,
    is_radical,
    symbols_of,
    variable,
)
from symbayes.explanation import naming
from symbayes.explanation.legend import Legend
from symbayes.explanation.lettering import (
    ENDS,
    argument_stems,
    one_term,
    shape,
    subscripted,
    with_values,
)
from symbayes.integration.rule import Named
from symbayes.runtime.records import record

_SPREADS = ("sd", "variance")


@record
class Updated:
    """The posterior of x, given the parameters in its arguments: a family with `letters` of its
    own, perhaps `cut` to a range."""

    x: Symbol
    named: Named
    cut: Axis | None
    letters: tuple[Symbol, ...]

    @property
    def term(self) -> Term:
        """Its density, which totals 1 unless it is cut."""
        whole = one_term(self.named, self.x)
        if self.cut is None:
            return whole
        ends = Region({self.x: self.cut}).facts()
        return Term(whole.kernel, whole.region.where(replace(c, relation=">=") for c in ends))

    def form(self, legend: Legend | None = None) -> naming.Form:
        """Its name in letters, or with a legend's numbers."""
        if legend is None:
            return naming.Form(self.named, self.cut)
        cut = self.cut and type(self.cut)(
            *(end and legend.value(end) for end in (self.cut.lower, self.cut.upper))  # type: ignore[arg-type]
        )
        return naming.Form(with_values(self.named, legend.values), cut)


def with_one_bound(term: Term, legend: Legend, below: str) -> tuple[Term, list[Symbol]]:
    """The term with a new letter for the tightest of several bounds, as max(c, max yᵢ) is."""
    region, letters = term.region, []
    known = [*legend.facts, *Region(region.axes).facts()]
    conditions = [c for c in region.conditions if c.symbols & region.variables]
    conditions = [c for c in essential([*known, *conditions]) if c in conditions]
    for x in region.axes:
        lines = {c: linear(c.scalar, x) for c in conditions if c.symbols & region.variables == {x}}
        for side, extreme, stem in ((1, sympy.Max, "c"), (-1, sympy.Min, "d")):
            ends = {
                c: -line[0] / line[1]
                for c, line in lines.items()
                if line and isinstance(line[1], fmpq) and line[1] * side > 0
            }
            own = region.axes[x].lower if side > 0 else region.axes[x].upper
            moving = any(map(symbols_of, ends.values()))
            rivals = [*ends.values(), *([own] if own is not None and own != 0 and moving else [])]
            if len(rivals) > 1 and moving:
                end = legend.define(apply(extreme, *rivals), subscripted(stem, below))
                letters += end.free_symbols
                conditions = [c for c in conditions if c not in ends]
                conditions.append(Condition((variable(x) - end) * side))
                legend.assume(*(Condition((end - e) * side) for e in rivals))
    given = tuple(c for c in legend.facts if c.symbols.isdisjoint(region.variables))
    return Term(term.kernel, replace(region, conditions=tuple(conditions), given=given)), letters


def recognised(term: Term, legend: Legend) -> list[naming.Form] | None:
    """The families of which a term is the product, each given those after it."""
    try:
        if len(term.region.axes) == 1:
            forms = [naming.recognise(list(term.region.axes), [term])]
        else:
            forms = [form for _, form in naming.factorise([term]) or [((), None)]]
        found = [form for form in forms if form and form.term and form.solution]
        needs = [c for form in found if form.solution for c in form.solution.conditions]
        needs = [c for c in needs if c.symbols.isdisjoint(term.region.variables)]
        tests = (c.subs(legend.values) for c in needs)
        if len(found) < len(forms) or not all(c.symbols or c.holds() for c in tests):
            return None
    except SymbayesError:
        return None
    legend.assume(*needs)
    return found


def updated(
    form: naming.Form, variables: frozenset[Symbol], legend: Legend, below: str, tag: str = ""
) -> Updated:
    """A recognised family, with a letter in place of each formula among its arguments."""
    assert form.term is not None
    (x,), before = form.term.region.axes, len(legend.formulas)
    family, arguments = form.named.family, dict(form.named.arguments)
    if isinstance(sd := arguments.pop("sd", None), fmpq | Poly):
        arguments["variance"] = cancel(sd * sd)
    located = "location" in arguments
    for name in sorted(arguments, key=lambda name: name not in _SPREADS):
        value = arguments[name]
        if isinstance(value, str | tuple) or name in ENDS:
            continue
        moving, fixed = _apart(value, variables)
        if not isinstance(fixed, Poly) or not fixed.free_symbols:
            continue
        if isinstance(fixed.lone_generator, sympy.Symbol):
            continue
        if isinstance(moving, Poly) and len(moving.terms) > 1:
            continue
        stems = argument_stems("sd" if located and name == "scale" else name, x)
        if name == "variance" and moving != 1:
            stems = ("kappa", "k")
        stem = stems[0] if name in ("mean", "location") else legend.stem(*stems, own=False)
        wishes = [_marked(s, below, tag, legend) for s in (stem, *stems)]
        if name == "variance" and moving != 1:
            arguments[name] = moving / legend.define(cancel(1 / fixed), *wishes)
        elif any(map(is_radical, fixed.generators)) and name == "scale":
            square = legend.define(cancel(fixed * fixed), *wishes, squared=True)
            arguments[name] = moving * real_power(square, HALF)
        else:
            arguments[name] = moving * legend.define(fixed, *wishes, squared=name == "variance")
    found = Updated(x, Named(family, arguments), form.cut, tuple(legend.formulas)[before:])
    legend.assume(*(c for c in found.term.region.given if c.symbols.isdisjoint(variables)))
    return found


def _marked(stem: str, below: str, tag: str, legend: Legend) -> str:
    """aₙ after n observations. Otherwise μ₁ after μ₀, and a′ after a."""
    if below and not tag:
        return subscripted(stem, below)
    if not legend.is_free(subscripted(stem, "0", tag)):
        return subscripted(stem, "1", tag) if not tag else subscripted(stem, tag) + "'"
    return subscripted(stem, tag) + "'"


def _apart(value: Scalar, variables: frozenset[Symbol]) -> tuple[Scalar, Scalar]:
    """The factors of a formula that hold parameters, and the others."""
    if symbols_of(value).isdisjoint(variables):
        return fmpq(1), value
    held = (f**k for f, k in factor(value)[1].items() if f.free_symbols & variables)
    moving: Scalar = math.prod(held, start=fmpq(1))
    return moving, cancel(value / moving)


def joint_shape(factors: Sequence[Updated], variables: frozenset[Symbol]) -> Term:
    """The product of the families' kernels."""
    terms = [factor.term for factor in factors]
    region = Region()
    for term in terms:
        region &= term.region
    (cell, *_) = cells(Term(product(term.kernel for term in terms), region))
    return Term(shape(cell.kernel, variables), region)


def constant_between(joint: Term, kernel: Kernel, legend: Legend) -> Kernel | None:
    """The joint term over a kernel in defined letters, if no parameter is left in that."""
    opened = kernel
    for x, formula in reversed(legend.formulas.items()):
        opened = opened.subs({x: formula})
    ratio = joint.kernel / opened
    (cell, *_) = cells(
        Term(Kernel(ratio.coefficient, ratio.powers, cancel(ratio.exponent)), joint.region)
    )
    varying, constant = cell.kernel.split(joint.region.variables)
    return constant if not varying.powers and varying.exponent == 0 else None
