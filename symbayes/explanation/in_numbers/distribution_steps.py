"""The steps that show how a distribution arises."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import slices
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.regions import Integers, Interval, Points
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import citing
from symbayes.derivation.display import quoted, show_arranged
from symbayes.derivation.formulas import less
from symbayes.derivation.integral_display import show_integral, throughout
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Equation,
    Explanation,
    Label,
    Leaf,
    Node,
    Prose,
    Quantity,
    Step,
    Table,
    step,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.explanation.in_numbers.integral_steps import (
    marginal_claims,
    move_claims,
    move_steps,
    working,
)
from symbayes.explanation.in_numbers.iterated import by_iteration
from symbayes.explanation.naming import (
    MOST_DESCRIBED_PIECES,
    MOST_TABULATED,
    Form,
    density_label,
    distributed,
    factorise,
    factors_in_words,
    formula,
    kept,
    names,
    recognise,
    show_density,
    stated,
    where,
)
from symbayes.explanation.tabulating import joint_table, mass_step
from symbayes.integration.engine import Move, Worked
from symbayes.integration.rules.wording import introduced
from symbayes.integration.univariate import Univariate

_MOST_SHOWN_MOVES = 3  # later integrals of a marginal only repeat the lesson


def density_step(
    reason: Prose,
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    role: str,
    usual: Sequence[Term] | None = None,
) -> Step:
    """A step that ends by stating the density or the probabilities, in a `usual` form if given."""
    actual = [cell for term in terms for cell in cells(term)]
    terms = usual or terms
    found = [cell for term in usual for cell in cells(term)] if usual else actual
    if (
        len(variables) == 1
        and len(found) == 1
        and isinstance(found[0].region.axes[variables[0]], Points)
    ):
        tabulated = mass_step((*reason, "."), Univariate(variables[0], tuple(terms)))
        return tabulated or step((*reason, "."), detail="brief")
    axes = (axis for cell in found for axis in cell.region.axes.values())
    weighted = any(isinstance(a, Points) and any(w != 1 for w in a.weights) for a in axes)
    if len(found) != 1 or found[0].region.variables != set(variables) or weighted:
        return step((*reason, "."), detail="brief")
    label = density_label(variables, role.startswith("posterior"))
    place = where(found[0])
    words = (*reason, ". Its formula" + ("," if place else ""), *place, ", is" if place else " is")
    posed, known = Quantity(label, actual[0].kernel), throughout(actual[0].region)
    chain = Equation((label, show_density(found[0])), posed=posed, assuming=known)
    return Step(words, (chain,), detail="brief")


def introduction(
    variables: Sequence[Symbol], terms: Sequence[Term], description: Prose
) -> Iterator[Step]:
    reason = stated(("The",), variables, description)
    if isinstance(description[0], Label):
        yield density_step(reason, variables, terms, "")
    else:
        reason += (".",)
        tabulated = len(variables) == 1 and mass_step(
            reason, Univariate(variables[0], tuple(terms))
        )
        yield tabulated or step(reason, detail="brief")


def conclusion(
    variables: Sequence[Symbol], terms: Sequence[Term], role: str, divisor: Label | None = None
) -> Iterator[Step]:
    """The steps that name a distribution once its kernel is known, or also its `divisor`."""
    form = recognise(variables, terms)
    lead: Prose = ("Divide by ", divisor, ": the") if divisor else ("So the",)
    so = partial(stated, (*lead, f" {role or 'marginal'}"), variables)
    if form is None and len(variables) > 1 and (factors := factorise(terms)):
        chained = any(" | " in name for name, _ in factors)
        verb = " is built in stages: " if chained else " factorises: "
        words = (*so(())[:-1], verb, *factors_in_words(factors), ".")
        yield _naming(step(words, detail="brief"), (factor for _, factor in factors))
        return
    if form is None and len(variables) == 1:
        dist = Univariate(variables[0], tuple(terms))
        small = (points := dist.points()) and len(points.values) <= MOST_TABULATED
        if small and (tabulated := mass_step(so(("in this table.",)), dist)):
            yield tabulated
            return
    if form is None and len(variables) > 1 and (table := joint_table(variables, terms)):
        yield Step(so(("in this table.",)), table=table, detail="brief")
        return
    if form is None and (moved := shifted_count(variables, terms)):
        yield _naming(
            step((*so(("a standard one, shifted:",)), " ", *moved[0], "."), detail="brief"),
            [moved[1]],
        )
        return
    if form is None and (scaled := stretched_beta(variables, terms)):
        words = (*so(("a beta one, stretched over its range:",)), " ", *scaled[0])
        yield _naming(density_step(words, variables, terms, role), [scaled[1]])
        return
    if form is None:
        found = [cell for term in terms for cell in cells(term)]
        plain = len(found) == 1 and found[0].region.variables == set(variables)
        ending = ("of no standard family",) if plain else formula(variables, terms)
        pieces = (recognise(variables, [cell]) for cell in found[:MOST_DESCRIBED_PIECES])
        yield _naming(density_step(so(ending), variables, terms, role), pieces)
        return
    yield from form.solution.recognition() if form.solution and not divisor else ()
    last = density_step(so(form.description()), variables, terms, role, form.usual(variables))
    yield _naming(last, [form])


def shifted_count(variables: Sequence[Symbol], terms: Sequence[Term]) -> tuple[Prose, Form] | None:
    """n − 4 ~ Poisson(λ), for a count whose excess over its least value follows a family."""
    found = [cell for term in terms for cell in cells(term)]
    if len(found) != 1 or len(variables) != 1 or found[0].region.variables != {*variables}:
        return None
    (x,), (cell,) = variables, found
    axis = cell.region.axes[x]
    if not isinstance(axis, Integers) or not axis.lower or cell.region.conditions:
        return None
    span = Integers(fmpq(), None if axis.upper is None else axis.upper - axis.lower)
    moved = Term(cell.kernel.subs({x: variable(x) + axis.lower}), cell.region.along(x, span))
    form = recognise(variables, [moved])
    if form is None or form.cut:
        return None
    return (less(Leaf(x), quoted(axis.lower)), " ~ ", *form.description()), form


def shifted_name(variables: Sequence[Symbol], terms: Sequence[Term]) -> Prose:
    """4 + Poisson(λ), for such a count with no greatest value, which no table could show."""
    if len(variables) != 1 or len(terms) != 1:
        return ()
    axis = terms[0].region.axes.get(variables[0])
    if not isinstance(axis, Integers) or not (moved := shifted_count(variables, terms)):
        return ()
    (cell,) = cells(terms[0])
    axis = cell.region.axes[variables[0]]
    if axis.lower is None or axis.upper is not None:
        return ()
    return (quoted(axis.lower), " + ", *moved[1].description())


def stretched_beta(variables: Sequence[Symbol], terms: Sequence[Term]) -> tuple[Prose, Form] | None:
    """x/s ~ Beta(2, 3), for a variable whose share of the way along its range follows a beta."""
    found = [cell for term in terms for cell in cells(term)]
    if len(found) != 1 or len(variables) != 1 or found[0].region.variables != {*variables}:
        return None
    (x,), (cell,) = variables, found
    if len(ranges := slices(cell.region, x) or []) != 1:
        return None
    axis, rest = ranges[0]
    if not isinstance(axis, Interval) or axis.lower is None or axis.upper is None:
        return None
    width, unit = axis.upper - axis.lower, Interval(fmpq(), fmpq(1))
    varying = cell.kernel.flat.split(frozenset({x}))[0]
    moved = Term(varying.subs({x: axis.lower + width * variable(x)}), rest.along(x, unit))
    form = recognise(variables, [moved])
    if form is None or form.cut or form.named.family != "Beta":
        return None
    share = cancel((variable(x) - axis.lower) / width)
    return (quoted(share, arranged(share)), " ~ ", *form.description()), form


def as_shifted(variables: Sequence[Symbol], terms: Sequence[Term]) -> list[Term] | None:
    """A shifted count in the formula of its family, as exp(−λ) λ^(n − 4)/(n − 4)!."""
    moved = shifted_count(variables, terms)
    usual = moved[1].usual(variables) if moved and not recognise(variables, terms) else None
    if not usual or usual[1:]:
        return None
    (x,), (cell,) = variables, [cell for term in terms for cell in cells(term)]
    back = variable(x) - (cell.region.axes[x].lower or 0)
    return [Term(usual[0].kernel.subs({x: back}), cell.region)]


def _naming(s: Step, forms: Iterable[Form | None]) -> Step:
    """A step that names some families, held to those names."""
    return replace(s, claims=tuple(claim for form in forms if form for claim in form.claims()))


def _eliminations(
    opening: Step,
    joint: Sequence[Term],
    marginal: Sequence[Term],
    moves: Sequence[Move],
    keep: Sequence[Symbol],
) -> Iterator[Step]:
    """No later question goes back to the joint distribution, so every move makes its claims.

    They go with the `opening` step, since each later one assumes the range of its own piece.
    """
    unsaid = (m for i, m in enumerate(moves) if i >= _MOST_SHOWN_MOVES or m.variable is None)
    claims = (claim for move in unsaid for claim in move_claims(move, keep))
    yield replace(opening, claims=(*marginal_claims(joint, marginal, keep), *claims))
    steps = [s for move in moves[:_MOST_SHOWN_MOVES] for s in move_steps(move)]
    if steps and (more := len(moves) - _MOST_SHOWN_MOVES) > 0:
        others = f"{more} integrals go" if more > 1 else "integral goes"
        steps.append(step(f"The other {others} the same way."))
    yield from steps[:-1]
    yield from (citing(s, steps) for s in steps[-1:])


def _reassembled(
    variables: Sequence[Symbol], terms: Sequence[Term], moves: Sequence[Move], role: str
) -> Iterator[Step]:
    """The conclusion after an integral, which lacks the factors that stood outside it."""
    form = recognise(variables, terms) if moves else None
    named = conclusion(variables, terms, role)
    if form and form.solution and any(form.solution.recognition()):
        cell = next(cell for term in terms for cell in cells(term))
        words = ("Collect all the factors that hold ", *names(variables), ".")
        if cell.region.axes[variables[0]].discrete:  # its recognition shows the kernel
            named = iter(introduced(words, named))
        else:
            label = density_label(variables, role.startswith("posterior"))
            kernel = show_arranged(cell.kernel.flat.split(frozenset(variables))[0])
            posed, known = Quantity(label, cell.kernel), throughout(cell.region)
            chain = Equation((label, kernel), tuple(variables), posed=posed, assuming=known)
            yield Step(words, (chain,))
    yield from named


def held_to_joint(
    steps: Iterable[Step],
    joint: Sequence[Term],
    marginal: Sequence[Term],
    x: Symbol,
    own: Iterable[Equation] = (),
) -> Iterator[Step]:
    """A lesson's steps, of which the first also claims that the marginal is that of the joint."""
    first, *others = steps
    yield replace(first, claims=(*first.claims, *marginal_claims(joint, marginal, [x]), *own))
    yield from others


def marginal_steps(
    source: Explanation,
    joint: Sequence[Term],
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    moves: Sequence[Move],
    role: str,
) -> Iterator[Step]:
    yield from source()
    rest = {a.discrete for t in joint for x, a in t.region.axes.items() if x not in variables}
    verb = "sum" if rest == {True} else "sum and integrate" if True in rest else "integrate"
    words = ("For the distribution of ", *names(variables), f" alone, {verb} out the rest.")
    yield from _eliminations(Step(words), joint, terms, moves, variables)
    yield from _reassembled(variables, terms, moves, role)


def new_observation(
    variables: Sequence[Symbol], sampling_model: Prose, table: Table | None = None
) -> Step:
    verb = " is " if isinstance(sampling_model[0], Node) else " "
    words = ("A new observation", verb, *names(variables), *distributed(sampling_model), ".")
    return Step(words, table=table, detail="brief")


def predictive_steps(
    joint: Sequence[Term],
    sampling_model: Prose,
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    moves: Sequence[Move],
    role: str,
) -> Iterator[Step]:
    words = (
        *new_observation(variables, sampling_model).reason,
        f" The {role} distribution averages that over the {role.removesuffix(' predictive')}.",
    )
    yield from _eliminations(Step(words, detail="brief"), joint, terms, moves, variables)
    yield from _reassembled(variables, terms, moves, role)


def normalising_steps(
    variables: Sequence[Symbol], terms: Sequence[Term], total: Worked, role: str = ""
) -> Iterator[Step]:
    label = Label("total")
    posed = show_integral([part.term for part in total.parts], total.value)
    reason = "To make the formula a density, find its total."
    if short := by_iteration((reason,), total, label):
        yield short
    else:
        yield step(reason, label, posed)
        yield from working(total, label)
    whole = not total.kernel.flat.symbols and short_value(total.kernel) == 1
    words = "The total is 1, so it is a density as it stands" if whole else "Divide by the total"
    yield density_step((words,), variables, terms, role)


def kernel_step(variables: Sequence[Symbol], term: Term) -> Step:
    """A joint density up to a constant factor."""
    label = Label("p", arguments=names(variables))
    chain = Equation(
        (label, show_arranged(term.kernel.split(frozenset(variables))[0])),
        tuple(variables),
        posed=Quantity(label, term.kernel),
        assuming=throughout(term.region),
    )
    place = where(term)
    words = ("The joint density is needed only up to a constant factor", *[","] * bool(place))
    return Step((*words, *place, "."), (chain,), detail="brief")


def truncation_steps(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    mass: Worked,
    lower: Scalar | None,
    upper: Scalar | None,
) -> Iterator[Step]:
    event = kept(variables[0], lower, upper)
    label = Label("P", arguments=event.arguments)
    reason = ("Truncation keeps only ", event, ", which has this probability.")
    yield step(reason, label, show_integral([part.term for part in mass.parts], mass.value))
    yield from working(mass, label)
    last = density_step(("Divide by it, so that the total is 1 again",), variables, terms, "")
    cut = Label("p", arguments=(*names(variables), " | ", *label.arguments))
    chains = tuple(replace(chain, sides=(cut, *chain.sides[1:])) for chain in last.equations)
    yield replace(last, equations=chains)
