"""Functions of several variables that a textbook settles without a change of variable: sums of
normals or of binomials, products of log-normals, the largest, the least and the range."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Literal, cast

import sympy
from flint import fmpq

from symbayes.algebra.cuts import slices
from symbayes.algebra.kernel import ONE, as_kernel, product
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import (
    definition,
    quoted,
    show,
)
from symbayes.derivation.formulas import (
    listed,
    product_of,
    scaled,
    sum_of,
    symbol_order,
)
from symbayes.derivation.integral_display import posed_as, throughout
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Equation,
    Label,
    Leaf,
    Negative,
    Over,
    Power,
    Quantity,
    Step,
    Sum,
)
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    add,
    from_sympy,
    unused_symbols,
    variable,
)
from symbayes.explanation import naming
from symbayes.explanation.letters.formulas import Formula
from symbayes.explanation.queries.predictive import variance_of
from symbayes.integration.engine import integrate
from symbayes.integration.univariate import Univariate

_MOST_CORRELATED = 4  # variables, each pair of which takes a term


def normal_sum(x: Symbol, expr: Expr, forms: Mapping[Symbol, naming.Form]) -> Step | None:
    """The mean and variance of a linear function of independent normal variables."""
    value = from_sympy(expr)
    slopes = value.slopes if isinstance(value, Poly) else None
    if not slopes or any(v not in forms or forms[v].named.family != "Normal" for v in slopes):
        return None
    means = {v: cast(Scalar, forms[v].named.arguments["mean"]) for v in slopes}
    squares = [
        (c * c, cast(Scalar, variance_of(forms[v].named)))
        for v, c in sorted(slopes.items(), key=lambda pair: symbol_order(pair[0]))
    ]
    words = (
        *("Put ", *definition(x, expr), ". A linear function of independent normal variables is "),
        "normal. Its mean is the same function of their means, and their variances add, each "
        "times the square of its coefficient.",
    )
    centre = put_in(arranged(value), {v: show(m) for v, m in means.items()})
    spread = sum_of([product_of([*[show(c)] * (c != 1), show(v)]) for c, v in squares])
    chains = (
        evaluation(
            Label("E", arguments=(Leaf(x),), brackets="[]"),
            centre,
            value=as_kernel(substitute(value, means)),
        ),
        evaluation(
            Label("Var", arguments=(Leaf(x),)),
            spread,
            value=as_kernel(add(c * v for c, v in squares)),
        ),
    )
    return Step(words, chains, detail="brief")


def correlated_sum(x: Symbol, expr: Expr, joint: Term) -> Step | None:
    """The same for variables that are normal together, whose covariances count too."""
    value = from_sympy(expr)
    slopes = value.slopes if isinstance(value, Poly) else None
    variables = sorted(joint.region.axes, key=symbol_order)
    if not slopes or slopes.keys() != {*variables} or len(variables) > _MOST_CORRELATED:
        return None
    form = naming.recognise(variables, [joint])
    if form is None or form.named.family != "MultivariateNormal":
        return None
    means, entries = form.named.arguments.values()
    assert isinstance(means, tuple) and isinstance(entries, tuple)
    k, at = len(variables), dict(zip(variables, means, strict=True))
    parts = [
        ((1 + (i != j)) * slopes[variables[i]] * slopes[variables[j]], entries[k * i + j])
        for i, j in (*((i, i) for i in range(k)), *itertools.combinations(range(k), 2))
    ]
    words = (
        *("Put ", *definition(x, expr), ". Together, ", *listed(map(Leaf, variables)), " follow "),
        *(*form.description(), ", so a linear function of them is normal. Its mean is the same "),
        "function of their means. Its variance adds theirs, each times the square of its "
        "coefficient, and twice each covariance, times both coefficients.",
    )
    chains = (
        evaluation(
            Label("E", arguments=(Leaf(x),), brackets="[]"),
            put_in(arranged(value), {v: show(m) for v, m in at.items()}),
            value=as_kernel(substitute(value, at)),
        ),
        evaluation(
            Label("Var", arguments=(Leaf(x),)),
            sum_of([scaled(c, [show(s)]) for c, s in parts]),
            value=as_kernel(add(c * s for c, s in parts)),
        ),
    )
    return Step(words, chains, detail="brief")


def log_normal(x: Symbol, expr: Expr, forms: Mapping[Symbol, naming.Form]) -> Step | None:
    """A product of powers of independent log-normal variables, through its logarithm."""
    front, rest = expr.as_coeff_Mul()
    powers = sorted(rest.as_powers_dict().items(), key=str)
    named = [forms[v].named for v, e in powers if v in forms and e.is_Rational and not forms[v].cut]
    if front <= 0 or len(named) < len(powers) or any(n.family != "LogNormal" for n in named):
        return None
    slopes = [cast(fmpq, from_sympy(e)) for _, e in powers]
    shift = [from_sympy(sympy.log(front))] * (front != 1)
    means = [(c, cast(Scalar, n.arguments["mean"])) for c, n in zip(slopes, named, strict=True)]
    squares = [(c * c, cast(Scalar, variance_of(n))) for c, n in zip(slopes, named, strict=True)]
    words = (
        *("Put ", *definition(x, expr), ". Its logarithm is a linear function of independent "),
        "normal variables, and so is normal. Their means add, each times its power, and their "
        "variances add, each times the square of its power.",
    )
    subject, chains = (Label("log", arguments=(Leaf(x),)),), []
    for label, pairs, more in (
        (Label("E", arguments=subject, brackets="[]"), means, shift),
        (Label("Var", arguments=subject), squares, []),
    ):
        written = sum_of([*map(show, more), *(scaled(c, [show(s)]) for c, s in pairs)])
        value = add([*more, *(c * s for c, s in pairs)])
        chains.append(evaluation(label, written, value=as_kernel(value)))
    return Step(words, tuple(chains), detail="brief")


def pooled_trials(
    x: Symbol, expr: Expr, forms: Mapping[Symbol, naming.Form], form: naming.Form | None
) -> Step | None:
    """A sum of binomial counts that is binomial again."""
    families = {each.named.family for each in forms.values()}
    if not form or form.named.family != "Binomial" or not families <= {"Binomial", "Bernoulli"}:
        return None
    if not expr.is_Add or {*expr.args} != forms.keys():
        return None
    n, p = (cast(Scalar, form.named.arguments[key]) for key in "np")
    words = (
        *("Put ", *definition(x, expr), ". Each term counts the successes in trials of its own, "),
        *("and all the trials are independent, with the same chance ", quoted(p), ". So ", Leaf(x)),
        *(" counts the successes in ", quoted(n)),
        " trials.",
    )
    return Step(words, detail="brief")


def sample_range(
    expr: Expr, forms: Mapping[Symbol, naming.Form], dist: Univariate, given_data: bool
) -> Step | None:
    """The largest less the least of independent variables that share one density."""
    first, *others = forms.values()
    if expr != sympy.Max(*forms) - sympy.Min(*forms) or dist.discrete or not others:
        return None
    if {"g", "G"} & {y.name for y in (dist.x, *forms, *dist.symbols)}:
        return None
    if any((other.named, other.cut) != (first.named, first.cut) for other in others):
        return None
    x, n = dist.x, len(forms)
    (u,) = unused_symbols(["u"], {y.name for y in (x, *forms, *dist.symbols)})
    low, high = Leaf(u), Label("", arguments=(Leaf(u), " + ", Leaf(x)))
    inside = Sum((Label("G", arguments=(high,)), Negative(Label("G", arguments=(low,)))))
    rest = [Power(inside, show(n - 2))] if n > 3 else [inside] * (n - 2)
    body = product_of(
        [quoted(n * (n - 1)), *(Label("g", arguments=(v,)) for v in (low, high)), *rest]
    )
    rule = (naming.density_label([x], given_data), " = ", Over(body, (u,), False))
    words = (
        *("Put ", *definition(x, expr), ". Each variable has the same density ", Label("g")),
        *(" and distribution function ", Label("G"), ". One of them is the least, at some ", low),
        *(", and another the largest, at ", high, f": these can be chosen in {n * (n - 1)} ways."),
        " Any others lie between them. So " if n > 2 else " So ",
        *(Label("", arguments=rule), "."),
    )
    return Step(words, detail="brief")


def by_tails(
    expr: Expr,
    forms: Mapping[Symbol, naming.Form],
    dist: Univariate,
    form: naming.Form | None,
    given_data: bool,
) -> list[Step] | None:
    """The largest or the least of independent variables, whose tails have formulas in letters."""
    if not isinstance(expr, sympy.Max | sympy.Min) or {*expr.args} != forms.keys():
        return None
    x, below = dist.x, isinstance(expr, sympy.Max)
    counts = not dist.continuous
    if (counts and dist.points()) or len(parts := naming.gathered(dist.parts)) != 1:
        return None
    (part,), data = parts, [" | data"] * given_data
    (t,) = unused_symbols(["t"], {y.name for y in (x, *forms, *part.symbols)})
    t = sympy.Symbol(t.name, integer=True) if counts else t
    edge: Literal[">", ">="] = ">" if counts and not below else ">="
    if len(ranges := slices(part.region, x) or []) != 1:
        return None
    inside = Region({t: ranges[0][0]}, given=part.region.given)
    known, tails = throughout(inside), {}
    for u in sorted(forms, key=symbol_order):
        gap = (variable(t) - variable(u)) * (1 if below else -1)
        cut = Region(conditions=(Condition(gap, edge),), given=known)
        found = integrate(own * Term(ONE, cut) for own in forms[u].usual([u]) or ())
        if forms[u].cut or (tail := Formula.of(found.value, known)) is None:
            return None
        tails[u] = tail
    if (whole := Formula.of(product(tail.kernel for tail in tails.values()), known)) is None:
        return None
    relation = " ≤ " if below else " > "
    first, *each = (Label("P", arguments=(Leaf(u), relation, Leaf(t), *data)) for u in (x, *tails))
    named = [Quantity(label, f.kernel) for label, f in zip(each, tails.values(), strict=True)]
    beyond = Condition((variable(t) - variable(x)) * (1 if below else -1), edge)
    posed = posed_as([Term(part.kernel, part.region.where([beyond]))])
    chain = Equation((first, product_of(named), whole.node), posed=posed, assuming=known)
    words = (
        *("Put ", *definition(x, expr), f". It is {'at most' if below else 'above'} "),
        *(
            Leaf(t),
            " only if every one is, so the probabilities multiply. So",
            *naming.where(Term(ONE, inside)),
            ",",
        ),
    )
    label = naming.density_label([x], given_data)
    usual = form.usual([x]) if counts and form else None
    density = Equation(
        (label, show(usual[0].kernel) if usual else naming.show_density(part)),
        posed=Quantity(label, part.kernel),
        assuming=throughout(part.region),
    )
    slope = "The density is " + "minus " * (not below) + "the derivative of that."
    if counts:
        move = "rise" if below else "fall"
        slope = f"The probability of a count is the {move} in that from the count before."
    return [Step(words, (chain,), detail="brief"), Step((slope,), (density,), detail="brief")]
