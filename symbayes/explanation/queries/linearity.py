"""An expectation under a joint distribution, from those of its variables one at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, times
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted, quoted_expression, show
from symbayes.derivation.formulas import scaled, show_expression, sum_of
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Equation,
    Explanation,
    Label,
    Leaf,
    Node,
    Power,
    Prose,
    Quantity,
    Step,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import coefficients
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.in_numbers import finite_steps
from symbayes.explanation.letters.formulas import ending, figure
from symbayes.explanation.queries.density import LetteredDensity
from symbayes.explanation.queries.families import lettered_family
from symbayes.explanation.structure import StatedPart
from symbayes.explanation.tabulating import mass_step
from symbayes.integration.engine import integrate, marginalise
from symbayes.integration.univariate import Univariate

_MOST_MOMENTS = 6  # each takes a line
_MOST_STAGES = 4
_LONGEST = 30  # in letters' worth, of a conditional mean


def by_linearity(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    expr: Expr,
    labelled: Callable[[Node], Label],
    value: Kernel,
    stated: Callable[[], Sequence[StatedPart]],
    otherwise: Explanation,
) -> Iterator[Step]:
    """For a sum of products, each of functions of independent variables that follow families."""
    try:
        asked = terms, expr, labelled, value
        steps = None
        if value.closed:
            steps = _by_stages(stated(), *asked) or _steps(variables, *asked) or _by_table(*asked)
    except SymbayesError:  # the sum may have an expectation that its terms lack
        steps = None
    yield from steps or otherwise()


def _steps(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    expr: Expr,
    labelled: Callable[[Node], Label],
    value: Kernel,
) -> list[Step] | None:
    found = [cell for term in terms for cell in cells(term)]
    if len(found) != 1 or value.flat.symbols:
        return None
    groups = [group.region for group in independent_groups(found[0])[1]]
    moments: dict[Expr, Symbol] = {}
    whole = _in_moments(expr, frozenset(variables), groups, moments)
    if whole is None and expr.count_ops() <= _MOST_MOMENTS:
        whole = _in_moments(sympy.expand(expr), frozenset(variables), groups, moments := {})
    if whole is None or not 0 < len(moments) <= _MOST_MOMENTS:
        return None
    steps, named, figures = [], {}, {}
    for x in (x for x in variables if any(x in g.free_symbols for g in moments)):
        marginal, _ = marginalise(found, frozenset({x}))
        form = naming.recognise([x], marginal)
        lettered = lettered_family(x, form, ()) if form and not form.cut else None
        if form is None or lettered is None:
            return None
        d, chains = LetteredDensity(lettered), []
        for g in (g for g in moments if x in g.free_symbols):
            quantity, label = terms_of_expression(g), labelled(quoted_expression(g))
            own, formula = (
                integrate(times(quantity, found)).kernel,
                d.solved(times(quantity, d.terms)),
            )
            numbers = [d.legend.with_numbers(formula.node)] if formula else []
            chains.append(Equation((label, *numbers, *ending(own)), value=own))
            named[moments[g]], figures[moments[g]] = Quantity(label, own), figure(own)
        words = naming.on_its_own(x, form, found)
        steps.append(Step(words, tuple(chains), claims=tuple(form.claims())))
    if whole.is_Symbol:
        return [replace(s, detail="brief") for s in steps]
    shown = show_expression(whole)
    apart = any(len(term.free_symbols) > 1 for term in sympy.Add.make_args(whole))
    reasons = ["Expectation is linear."] * (whole.is_Add or not apart)
    reasons += [
        "The expectation of a product of independent factors is the product of theirs."
    ] * apart
    sides = (put_in(shown, nodes) for nodes in (named, figures))
    return [
        *steps,
        closing(" ".join(reasons), labelled(quoted_expression(expr)), *sides, value=value),
    ]


def _by_table(
    terms: Sequence[Term], expr: Expr, labelled: Callable[[Node], Label], value: Kernel
) -> list[Step] | None:
    """For a function of one variable that has few values."""
    x, *others = expr.free_symbols or [None]
    if others or x not in terms[0].region.axes or not naming.tabulated_axes([x], terms):
        return None
    dist, subject = Univariate(x, tuple(terms)), quoted_expression(expr)
    asked = labelled(subject), value, subject, terms_of_expression(expr)
    steps = finite_steps.expectation(finite_steps.Finite(dist, None), *asked)
    table = mass_step(("Total over the rest, for the distribution of ", Leaf(x), " alone."), dist)
    return [table, *steps] if steps and table and not steps[0].table else steps


def _by_stages(
    parts: Sequence[StatedPart],
    terms: Sequence[Term],
    expr: Expr,
    labelled: Callable[[Node], Label],
    value: Kernel,
) -> list[Step] | None:
    """By the law of total expectation, for a polynomial in families that depend on each other."""
    laws = {p.variables[0]: p for p in parts if p.named and not (p.cut or p.variables[1:])}
    if len(laws) < len(parts) or not expr.is_polynomial():
        return None
    above = {x: part.named.symbols & laws.keys() for x, part in laws.items() if part.named}
    if not any(above.values()):
        return None
    left, words, sides = from_sympy(expr), list[Prose](), list[Node]()
    for x in reversed([*TopologicalSorter(above).static_order()]):
        if x not in symbols_of(left):
            continue
        if sides and not above[x] and symbols_of(left) == {x}:
            sides += _in_mean_and_variance(left, x, laws[x].terms, labelled)
        others = (t.region for y in above[x] for t in laws[y].terms[:1])
        known = Region(given=tuple(c for region in others for c in throughout(region)))
        mean = integrate(t * Term(as_kernel(left), known) for t in laws[x].terms).kernel
        if not mean.closed or length(arranged(left := cancel(mean.exact))) > _LONGEST:
            return None
        given = naming.names(sorted(above[x], key=str))
        words.append((naming.conditional(x, given), " ~ ", *laws[x].description))
        if not symbols_of(left).isdisjoint(laws):
            own = integrate(t * as_kernel(left) for t in terms).kernel
            sides.append(Quantity(labelled(quoted(left, arranged(left))), own))
    if not 0 < len(words) <= _MOST_STAGES:
        return None
    stages = (w for i, part in enumerate(words) for w in (*[", and then over "] * (i > 0), *part))
    opening = "By the law of total expectation, average over " if words[1:] else "Average over "
    return [
        closing((opening, *stages, "."), labelled(quoted_expression(expr)), *sides, value=value)
    ]


def _in_mean_and_variance(
    quadratic: Scalar, x: Symbol, law: Sequence[Term], labelled: Callable[[Node], Label]
) -> list[Node]:
    """Its expectation, in those two by name and then in their values."""
    found = {k: c for k, c in (coefficients(quadratic, x) or {}).items() if isinstance(c, fmpq)}
    if 2 not in found or not found.keys() <= {0, 1, 2} or found != coefficients(quadratic, x):
        return []
    first, second = (integrate(t * as_kernel(variable(x) ** k) for t in law).kernel for k in (1, 2))
    spread, own = as_kernel(cancel(second.exact - first.exact**2)), labelled(Leaf(x))

    def written(mean: Node, variance: Node) -> Node:
        terms: list[tuple[int, list[Node]]]
        terms = [(2, [variance]), (2, [Power(mean, show(2))]), (1, [mean]), (0, [])]
        return sum_of([scaled(found[k], factors) for k, factors in terms if k in found])

    named = Quantity(replace(own, head="Var", brackets="()"), spread)
    return [written(Quantity(own, first), named), written(figure(first), figure(spread))]


def _in_moments(
    expr: Expr,
    variables: frozenset[Symbol],
    groups: Sequence[Region],
    moments: dict[Expr, Symbol],
) -> Expr | None:
    """The expectation, with a symbol for that of each function of one variable."""
    total = sympy.S.Zero
    for term in sympy.Add.make_args(expr):
        held = sorted(term.free_symbols & variables, key=str)
        if any(len(group.variables.intersection(held)) > 1 for group in groups):
            return None
        for x in held:
            term, own = term.as_independent(x, as_Add=False)
            if own.free_symbols != {x}:
                return None
            if own.is_Add and any(
                x in g.axes and sign_on(from_sympy(own), g) == -1 for g in groups
            ):
                term, own = -term, -own  # SymPy holds −(1 − x) as x − 1
            term *= moments.setdefault(own, sympy.Dummy(f"m{len(moments)}"))
        total += term
    return total
