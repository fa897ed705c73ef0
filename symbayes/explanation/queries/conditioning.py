"""The steps from a joint distribution to a conditional one, in numbers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.regions import Points
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.compact import reduced
from symbayes.derivation.display import quoted, show, show_arranged
from symbayes.derivation.formulas import between, clauses, less, listed, show_expression
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Equation,
    Explanation,
    Fraction,
    Group,
    Label,
    Leaf,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
    step,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.explanation.in_numbers.bayes_table import entries_added
from symbayes.explanation.in_numbers.integral_steps import assuming, show_cells, working
from symbayes.explanation.in_numbers.iterated import by_iteration, is_at_sight
from symbayes.explanation.in_numbers.moment_steps import is_certain
from symbayes.explanation.letters.lettering import shape
from symbayes.explanation.queries.givens import carried, node_of
from symbayes.explanation.queries.predictive import variance_of
from symbayes.explanation.tabulating import mass_step, probability_of
from symbayes.integration.conditioning import Conditioned
from symbayes.integration.univariate import Univariate

_OF = " distribution of "
_MOST_CASES = 6  # whose probabilities are added in a line
_MOST_FACTORS = 4  # that are written one by one


def condition(found: Conditioned) -> Label:
    return node_of(found.given.parts)


def steps(
    origin: Explanation,
    found: Conditioned,
    role: str,
    factors: Sequence[Kernel],
    variables: Sequence[Symbol],
    joint: Sequence[Term],
    proper: bool,
) -> Iterator[Step]:
    """`factors` are those of the `joint` density, if it was stated as a product."""
    yield from origin()
    total, given = found.total, condition(found)
    whole = sum(kernel != ONE for kernel in factors) < 2
    if whole and (line := _regression(found, variables, joint)):
        yield from carried([line], [given])
        yield from assuming(map(_without_formula, [*_conclusion(found, role, None)][-1:]), total)
        return
    if found.given.singular:
        own = [*_proportional(found, given, role, factors), *_normalising(found, role)]
        yield from carried(assuming(own, total), [given])
        return
    label = Label("P", arguments=(given, *[" | data"] * role.startswith("posterior")))
    if proper and is_certain(total.kernel, joint):
        yield step(
            ("The condition ", given, " is certain to hold, so it changes nothing."), detail="brief"
        )
        return
    words = (
        # Wrapped, so that the condition enters no label before its own probability is found.
        *("Given ", Label("", arguments=(given,)), ", only the values that agree with it are "),
        "left, and they keep their proportions. First find the probability of the condition.",
    )
    posed = show_cells(total)
    family = naming.recognise(variables, joint) if len(variables) == 1 else None
    if family and not (
        family.cut or total.kernel.flat.symbols or naming.recognise(variables, found.normalised)
    ):
        chance = Step(words, (evaluation(label, posed, value=total.kernel),), detail="brief")
        law = (
            "Divide by it. That leaves ",
            *family.description(),
            " cut to ",
            given,
            ", and rescaled.",
        )
        yield from (chance, step(law, detail="brief"))
        return
    if short := by_iteration(words, total, label) or _by_cases(words, found, variables, label):
        yield short
    else:
        yield from assuming([step(words, label, posed, detail="brief")], total)
        yield from working(total, label, "the constant factor")
    yield from assuming(_conclusion(found, role, label), total)


def _without_formula(last: Step) -> Step:
    """A normal that is known by its mean and variance. Its density is left to the verifier."""
    cut = [i for i, w in enumerate(last.reason) if isinstance(w, str) and "Its formula" in w]
    if not cut:
        return last
    claims = (*last.claims, *last.equations)
    return replace(last, reason=(*last.reason[: cut[0]], "."), equations=(), claims=claims)


def _by_cases(
    words: Prose, found: Conditioned, variables: Sequence[Symbol], label: Label
) -> Step | None:
    """The probability of a condition that leaves few cases of several finite variables."""
    terms = [part.term for part in found.total.parts]
    whole = len(variables) > 1 and {*variables} == terms[0].region.variables
    axes = naming.tabulated_axes(variables, terms) if whole else None
    if axes is None or found.total.kernel.flat.symbols:
        return None
    chances = {
        case: chance
        for case in itertools.product(*(axis.values for axis in axes))
        if (chance := probability_of(variables, case, terms)).flat.coefficient
    }
    if not 1 < len(chances) <= _MOST_CASES:
        return None
    rows: list[list[Node]] = [[*map(Leaf, variables)], *([*map(quoted, c)] for c in chances)]
    subject, *cases = (Group(Label("", arguments=between(", ", row))) for row in rows)
    words += (" It holds where ", subject, " is ", *listed(cases, " or "), ".")
    return closing(words, label, entries_added([*chances.values()]), value=found.total.kernel)


def cut_steps(origin: Explanation, found: Conditioned) -> Iterator[Step]:
    """For a family given a range, whose queries go on in the family's letters."""
    yield from origin()
    words = (
        *("Given ", condition(found), ", the distribution is cut to that range. There it keeps "),
        "its shape, and is divided by the probability of the range, so that it totals 1 again.",
    )
    yield step(words, detail="brief")


def pair_steps(origin: Explanation, pair: Sequence[Symbol], form: naming.Form) -> Iterator[Step]:
    yield from origin()
    words = (
        "The joint density is the exponential of a quadratic, so the variables are normal together",
        *(", and so are any two. With the rest integrated out, ", *listed(map(Leaf, pair))),
        *(" follow ", *form.description(), "."),
    )
    yield Step(words, detail="brief", claims=tuple(form.claims()))


def count_steps(
    origin: Explanation,
    given: Label,
    joint: Term,
    solved: tuple[Symbol, Scalar],
    x: Symbol,
    terms: Sequence[Term],
    role: str,
) -> Iterator[Step]:
    """For one of two counts, where the condition fixes the other: no total is needed."""
    yield from origin()
    (u, image), (cell,) = solved, [cell for term in terms for cell in cells(term)]
    data = [" | data"] * role.startswith("posterior")
    fixed = Label("", arguments=(Leaf(u), " = ", quoted(image, arranged(image))))
    forced: Prose = (", it must be that ", fixed, ". So") if symbols_of(image) else (",",)
    words: Prose = (
        *("Given ", given, *forced, " the probability of each value of ", Leaf(x)),
        *(" is proportional to the joint one there,", *naming.where(cell), "."),
    )
    varying = reduced(joint).kernel.split(joint.region.variables)[0]
    moving = not symbols_of(varying.exponent).isdisjoint(joint.region.variables)
    varying = Kernel(fmpq(1), varying.powers, varying.exponent if moving else fmpq())
    label = Label("p", arguments=(Leaf(x), *data))
    chain = Equation(
        (label, put_in(show(varying), {u: arranged(image)})),
        (x,),
        posed=Quantity(label, cell.kernel),
        assuming=throughout(cell.region),
    )
    yield from carried([Step(words, (chain,), detail="brief")], [given])
    if form := naming.recognise([x], terms):
        yield from form.solution.recognition() if form.solution else ()
        law: Prose = (Leaf(x), " ~ ", *form.description())
    else:
        shifted = distribution_steps.shifted_count([x], terms)
        if shifted is None:
            words = ("Work that out at each value, and divide by the total.",)
            yield from filter(None, [mass_step(words, Univariate(x, tuple(terms)))])
            return
        law, form = shifted
    known: Prose = (given, *[" and the data"] * bool(data))
    yield Step(("So, given ", *known, ", ", *law, "."), detail="brief", claims=tuple(form.claims()))


def _regression(
    found: Conditioned, variables: Sequence[Symbol], joint: Sequence[Term]
) -> Step | None:
    """The mean and the variance of one of a normal pair, given the other."""
    given = found.given
    known = {x: variable(x) for x in given.letters} | given.fixed
    if len(variables) != 2 or len(given.parts) != 1 or len(known.keys() & {*variables}) != 1:
        return None
    form, result = (
        naming.recognise(variables, joint),
        naming.recognise(found.variables, found.normalised),
    )
    if not (form and result and form.named.family == "MultivariateNormal" and not result.cut):
        return None
    ((x, at),), (y,) = known.items(), found.variables
    means, entries = form.named.arguments.values()
    assert isinstance(means, tuple) and isinstance(entries, tuple)
    i, j = variables.index(x), variables.index(y)
    (mx, my), c = (show(means[k]) for k in (i, j)), show(entries[1])
    vx, vy = (show(entries[3 * k]) for k in (i, j))
    mean = means[j] + entries[1] / entries[3 * i] * (at - means[i])
    variance = entries[3 * j] - entries[1] ** 2 / entries[3 * i]
    words = (
        *(
            "Given ",
            condition(found),
            ", the other of a normal pair is normal too. Its mean moves ",
        ),
        *("by Cov(", Leaf(x), ", ", Leaf(y), ")/Var(", Leaf(x), ") for each unit that ", Leaf(x)),
        " lies above its own mean. Its variance falls by the square of that covariance over Var(",
        *(Leaf(x), "), whatever the value."),
    )
    moved = Sum((my, Product((Fraction(c, vx), less(show(at), mx)), dotted=True)))
    left = less(vy, Fraction(Power(c, show(2)), vx))
    chains = (
        evaluation(
            Label("E", arguments=(Leaf(y),), brackets="[]"), moved, value=as_kernel(cancel(mean))
        ),
        evaluation(Label("Var", arguments=(Leaf(y),)), left, value=as_kernel(cancel(variance))),
    )
    stated = result.named.arguments["mean"], variance_of(result.named)
    claims = (
        equation(node, show(cast(Scalar, s))) for node, s in zip((moved, left), stated, strict=True)
    )
    return Step(words, chains, detail="brief", claims=tuple(claims))


def _conclusion(found: Conditioned, role: str, divisor: Label | None) -> Iterator[Step]:
    given, name = condition(found), role or "conditional"
    fixed = found.given.fixed
    variables = [x for x in found.variables if x not in fixed] or found.variables
    gone = {x: fixed[x] for x in found.variables if x not in variables}
    terms = [*filter(None, (t.subs(gone) for t in found.normalised))] if gone else found.normalised
    own = distribution_steps.conclusion(variables, terms, name, divisor)
    for s in carried(own, [given], known=True):
        if _OF in s.reason:
            i = s.reason.index(_OF) + 1
            rest = s.reason[i + len(naming.names(variables)) :]
            whose = (*listed(map(Leaf, variables)), ", given ", given, ",")
            s = replace(s, reason=(*s.reason[:i], *whose, *rest))
        yield s


def _solving(found: Conditioned) -> Iterator[Step]:
    for x, image in found.shares:
        rest = Label("", arguments=(Leaf(x), " = ", quoted(image)))
        yield step(("The shares total 1, so ", rest, "."), detail="brief")
    for key, value in found.given.values:
        solutions = [s for s in found.solved if s.key == key]
        if not solutions:
            continue
        parts: list[Prose] = []
        claims = []
        for _, u, image, size in solutions:
            solved = Label("", arguments=(Leaf(u), " = ", quoted(image, arranged(image))))
            parts.append((solved, ", with the Jacobian ", quoted(size, arranged(size))))
            if len(found.given.values) == 1 and key.args and key.is_rational_function():
                there = put_in(show_expression(key), {u: show(image)})
                claims.append(Equation((there, show_expression(value))))
        old = between(" or ", map(Leaf, dict.fromkeys(s.u for s in solutions)))
        words = (
            *("Take ", Leaf(key), " as a variable in the place of ", *old),
            *(". At ", Leaf(sympy.Eq(key, value, evaluate=False)), " that gives "),
            *(*clauses(parts, ", or "), "."),
        )
        yield Step(words, detail="brief", claims=tuple(claims))


def kernel_step(found: Conditioned, role: str, factors: Sequence[Kernel]) -> Iterator[Step]:
    """Of a conditional distribution that is known only up to a constant."""
    given = condition(found)
    return iter(carried(_proportional(found, given, role, factors), [given]))


def _proportional(
    found: Conditioned, given: Label, role: str, factors: Sequence[Kernel]
) -> Iterator[Step]:
    yield from _solving(found)
    term, *others = found.terms
    held = dict.fromkeys((*found.variables, *term.region.axes))
    own = [x for x in held if not _is_determined(found, x)] or [*found.variables]
    words: Prose = (
        *("Given ", given, ", the distribution of ", *listed(map(Leaf, own))),
        " is proportional to the joint one" + ", times the Jacobian" * bool(found.solved),
        ". Put in what is known, and keep" if found.given.values else ". Keep",
        *(" only the factors that hold ", *listed(map(Leaf, own))),
    )
    if others or any(isinstance(axis, Points) for axis in term.region.axes.values()):
        yield step((*words, "."), detail="brief")
        return
    free, sides = term.region.variables, list[Node]()
    if not found.solved and not found.shares:
        kept = [shape(kernel.subs(found.given.fixed), free) for kernel in factors]
        kept = [kernel for kernel in kept if kernel != ONE]
        if 1 < len(kept) <= _MOST_FACTORS and not any(t.region.conditions for t in found.terms):
            sides.append(Product(tuple(map(show_arranged, kept)), dotted=True))
    whole = show_arranged(shape(term.kernel.flat if term.kernel.closed else term.kernel, free))
    sides += [whole] * (not sides or length(whole) < length(sides[0]))
    label = naming.density_label(own, role.startswith("posterior"))
    chain = replace(
        equation(label, *sides),
        up_to_constant_in=tuple(own),
        posed=Quantity(label, term.kernel),
        assuming=throughout(term.region),
    )
    place = naming.where(term)
    yield Step((*words, *((",", *place) if place else ()), "."), (chain,), detail="brief")


def _is_determined(found: Conditioned, x: sympy.Symbol) -> bool:
    axes = (term.region.axes.get(x) for term in found.terms)
    return all(isinstance(a, Points) and any(map(symbols_of, a.values)) for a in axes)


def _normalising(found: Conditioned, role: str) -> Iterator[Step]:
    variables, terms, total = found.variables, found.normalised, found.total
    form = naming.recognise(variables, terms)
    if found.by_cases:
        yield step("Each case is divided by its own total.")
        yield from _conclusion(found, role, None)
        return
    named = (
        naming.factorise if variables[1:] else partial(distribution_steps.stretched_beta, variables)
    )
    if form.cut is None if form else named(terms):
        yield from _conclusion(found, role, None)
        return
    label = Label("c")
    posed = show_cells(total)
    reason = "To make that a distribution, find its total."
    if is_at_sight(total):
        yield from assuming([closing(reason, label, posed, value=total.kernel)], total)
    else:
        yield step(reason, label, posed)
        yield from working(total, label)
    yield from _conclusion(found, role, label)
