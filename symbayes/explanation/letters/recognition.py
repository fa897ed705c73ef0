"""A kernel in letters recognised as a product of families, whose arguments get letters too."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.regions import HALF_LINE, Axis, Interval, Region
from symbayes.algebra.rows import Squared, Statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, factor, real_power
from symbayes.exact.polynomials import coefficients
from symbayes.exact.scalars import (
    HALF,
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    add,
    from_terms,
    is_radical,
    symbols_of,
    terms_of,
    variable,
)
from symbayes.explanation import naming
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import (
    ENDS,
    argument_stems,
    cut_to,
    one_term,
    own_stem,
    shape,
    subscripted,
    with_values,
)
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_INLINE_LENGTH = 4  # of an argument in the user's own letters that needs no letter for itself


@record
class Updated:
    """The posterior of x, given the parameters in its arguments: a family with `letters` of its
    own, perhaps `cut` to a range. It is the family of the `subject`, which is x or its square."""

    x: Symbol
    subject: Symbol
    named: Named
    cut: Axis | None
    letters: tuple[Symbol, ...]

    @cached_property
    def term(self) -> Term:
        """The density of x, which totals 1 unless it is cut."""
        whole, x = one_term(self.named, self.subject), variable(self.x)
        if self.subject != self.x:
            whole = Term(
                _unsquared(whole.kernel, self.subject, x) * 2 * x, Region({self.x: HALF_LINE})
            )
        return whole if self.cut is None else cut_to(whole, self.x, self.cut)

    def form(self, legend: Legend | None = None) -> naming.Form:
        """Its name in letters, or with a legend's numbers."""
        if legend is None:
            return naming.Form(self.named, self.cut)
        cut: Axis | None = self.cut
        if cut is not None:
            ends = (None if end is None else legend.value(end) for end in (cut.lower, cut.upper))
            cut = replace(cut, **dict(zip(ENDS, ends, strict=True)))  # type: ignore[arg-type]
        return naming.Form(with_values(self.named, legend.values), cut)


def families(
    term: Term, legend: Legend, below: str, tags: Mapping[Symbol, str]
) -> tuple[Updated, ...] | None:
    """The families of which a term is the product, each given those after it.

    Their letters have the subscript `below`, or else the tag of their parameter.
    """
    if is_entangled(term):
        return None
    roots: dict[Symbol, Symbol] = {}
    if (forms := recognised(term, legend)) is None:
        term, roots = _in_squares(term)
        forms = recognised(term, legend) if roots else None
    if forms is None or any(form.cut for form in forms if roots):
        return None
    found = []
    for form in forms:
        assert form.term is not None
        (subject,) = form.term.region.axes
        x = roots.get(subject, subject)
        f = updated(form, term.region.variables, legend, below, tags[x])
        squares = {square: variable(root) ** 2 for square, root in roots.items()}
        found.append(replace(f, x=x, named=with_values(f.named, squares)))
    return tuple(found)


def is_entangled(term: Term) -> bool:
    """Whether so many pairs of normal variables are tied through letters, as four coefficients of
    a regression are, that their formulas would be the inverse of a whole matrix of letters."""
    lines = {x for x, axis in term.region.axes.items() if axis == Interval()}
    held = (from_terms({m: c}) for m, c in terms_of(term.kernel.exponent).items())
    lettered = (symbols_of(s) for s in held if symbols_of(s) - term.region.variables)
    pairs = {own for symbols in lettered if len(own := symbols & lines) == 2}
    return len(pairs) > len(NO_SYMBOLS.union(*pairs)) + 1


def _in_squares(term: Term) -> tuple[Term, dict[Symbol, Symbol]]:
    """The term with σ² in place of each σ > 0 that is in the exponent only as a square."""
    roots = {}
    for x, axis in term.region.axes.items():
        powers, own = coefficients(term.kernel.exponent, x), variable(x)
        rest = Kernel(term.kernel.coefficient, term.kernel.powers)
        e = rest.powers.get(own, fmpq())
        rest /= power(own, e)
        if axis != HALF_LINE or term.region.conditions or x in rest.symbols or not powers:
            continue
        if any(powers) and not any(k % 2 for k in powers):
            square = variable(subject := Squared(x.name))
            exponent = add(c * square ** (k // 2) for k, c in powers.items())
            axes = {subject if y == x else y: a for y, a in term.region.axes.items()}
            kernel = rest * power(square, (e - 1) / 2) * exponential(exponent)
            term, roots[subject] = Term(kernel, replace(term.region, axes=axes)), x
    return term, roots


def _unsquared(kernel: Kernel, square: Symbol, root: Poly) -> Kernel:
    e = kernel.powers.get(variable(square), fmpq())
    return (kernel / power(variable(square), e)).subs({square: root * root}) * power(root, 2 * e)


def _is_mixed(base: object, e: Scalar, variables: frozenset[Symbol]) -> bool:
    """Whether it is a whole power of a curved sum in several variables. No family has one, and in
    letters the rules would take minutes to multiply it out."""
    curved = isinstance(base, Poly) and len(base.terms) > 1 and not base.slopes
    tied = isinstance(base, Poly) and len(base.free_symbols & variables) > 1
    return curved and tied and isinstance(e, fmpq) and e.q == 1 and e > 1


def recognised(term: Term, legend: Legend) -> list[naming.Form] | None:
    """What the rules take a term in letters for, if its numbers meet their conditions."""
    forms: list[naming.Form | None]
    if any(_is_mixed(base, e, term.region.variables) for base, e in term.kernel.powers.items()):
        return None
    try:
        if len(term.region.axes) == 1:
            forms = [naming.recognise(list(term.region.axes), [term])]
        else:
            forms = [form for _, form in naming.factorise([term]) or ()]
        found = [form for form in forms if form and form.term]
        needs = [c for form in found if form.solution for c in form.solution.conditions]
        needs = [c for c in needs if c.symbols.isdisjoint(term.region.variables)]
        tests = (c.subs(legend.values) for c in needs)
        if not found or len(found) < len(forms) or not all(c.symbols or c.holds() for c in tests):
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
    arguments = dict(form.named.arguments)
    if isinstance(sd := arguments.pop("sd", None), fmpq | Poly):
        arguments["variance"] = cancel(sd * sd)
    for name in sorted(arguments, key=lambda name: name != "variance"):  # the mean may use it
        value = arguments[name]
        if isinstance(value, str | tuple) or name in ENDS:
            continue
        moving, fixed = _apart(value, variables)
        precision = name == "variance" and moving != 1
        root = (
            name == "scale" and isinstance(fixed, Poly) and any(map(is_radical, fixed.generators))
        )
        formula = cancel(1 / fixed) if precision else cancel(fixed * fixed) if root else fixed
        if _needs_no_letter(formula, legend) or (
            isinstance(moving, Poly) and len(moving.terms) > 1
        ):
            continue
        stems = argument_stems("sd" if "location" in arguments and name == "scale" else name, x)
        stems = ("kappa", "k") if precision else stems
        first = own_stem(name, stems, x, legend)
        first = first if precision else legend.roles.get((x, name), first)
        wishes = [_marked(stem, below, tag, legend) for stem in (first, *stems)]
        letter = legend.define(
            formula, *wishes, squared=root or (name == "variance" and moving == 1)
        )
        arguments[name] = moving * (
            1 / letter if precision else real_power(letter, HALF) if root else letter
        )
    named = Named(form.named.family, arguments)
    legend.assume(*(c for c in one_term(named, x).region.given if c.symbols.isdisjoint(variables)))
    return Updated(x, x, named, form.cut, tuple(legend.formulas)[before:])


def _needs_no_letter(formula: Scalar, legend: Legend) -> bool:
    if not isinstance(formula, Poly) or not formula.free_symbols:
        return True
    short = length(arranged(formula)) <= _INLINE_LENGTH and not legend.has_numbers(formula)
    x = formula.lone_generator
    extreme = isinstance(x, Statistic) and x.reduction in ("max", "min")  # no "minimum max yᵢ"
    return not extreme and (short or isinstance(x, sympy.Symbol))


def _marked(stem: str, below: str, tag: str, legend: Legend) -> str:
    """aₙ after n observations. Otherwise μ₁ after μ₀, a′ after a, and a after none."""
    if not tag and (below or not legend.is_free(subscripted(stem, "0"))):
        return subscripted(stem, below or "1")
    plain = subscripted(stem, tag)
    return plain if legend.is_free(plain) else plain + "'"


def _apart(value: Scalar, variables: frozenset[Symbol]) -> tuple[Scalar, Scalar]:
    """The factors of a formula that hold parameters, and the others."""
    if symbols_of(value).isdisjoint(variables):
        return fmpq(1), value
    held = (f**k for f, k in factor(value)[1].items() if f.free_symbols & variables)
    moving: Scalar = math.prod(held, start=fmpq(1))
    return moving, cancel(value / moving)


def joint_shape(factors: Sequence[Updated]) -> Term:
    """The product of the families' kernels."""
    whole = reduce(mul, (f.term for f in factors))
    kernel = product(
        shape(
            next(cells(f.term * Term(Kernel(fmpq(1), {}), whole.region))).kernel,
            whole.region.variables,
        )
        for f in factors
    )
    return Term(kernel, whole.region)


def constant_between(joint: Term, kernel: Kernel, legend: Legend) -> Kernel | None:
    """The joint term over a kernel in defined letters, if no parameter is left in that."""
    for x, formula in reversed(legend.formulas.items()):
        kernel = kernel.subs({x: formula})
    ratio = joint.kernel / kernel
    cell = next(
        cells(Term(Kernel(ratio.coefficient, ratio.powers, cancel(ratio.exponent)), joint.region))
    )
    varying, constant = cell.kernel.split(joint.region.variables)
    return constant if not varying.powers and varying.exponent == 0 else None
