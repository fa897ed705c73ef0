"""Kernels recognised as named families, and the words and steps that present a distribution."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import slices
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Axis, Points
from symbayes.algebra.terms import Term
from symbayes.distributions.catalogue import Catalogued
from symbayes.distributions.line import Line
from symbayes.errors import DivergenceError, SymbayesError
from symbayes.exact.scalars import Scalar, Symbol, digits_of, variable
from symbayes.integration import rules
from symbayes.integration.engine import Move, Worked, integrate
from symbayes.integration.rule import Integrand, Named, Solution
from symbayes.integration.sums.finite import elided
from symbayes.integration.working import listed, move_steps, working
from symbayes.results.result import Explanation
from symbayes.steps.compact import compact, filled, reduced
from symbayes.steps.display import decimal, show, show_end, show_integral, show_named, show_value
from symbayes.steps.formulas import between
from symbayes.steps.tree import Group, Label, Leaf, Node, Prose, Step, Table, step

_MOST_PIECES = 4
_MOST_MOVES = 3
_MOST_FACTORS = 8
_CELL_DIGITS = 24


@dataclass(frozen=True)
class Form:
    """A named family; the axis that it is cut to, if it is truncated; the rule that knew it."""

    named: Named
    cut: Axis | None = None
    solution: Solution | None = None

    def description(self) -> Prose:
        name = show_named(*self.named)
        return (name, *truncation(self.cut.lower, self.cut.upper)) if self.cut else (name,)

    def usual(self, variables: Sequence[Symbol]) -> tuple[Term, ...] | None:
        """The terms as the family itself writes them, if it is not truncated."""
        return None if self.cut else Catalogued.of(self.named).terms_for(variables)


def recognise(variables: Sequence[Symbol], terms: Sequence[Term]) -> Form | None:
    """The family that these terms are proportional to, if a rule knows one."""
    found = [cell for term in terms for cell in cells(term)]
    if len(found) != 1 or found[0].region.variables != set(variables) or not variables:
        return None
    region = found[0].region
    kernel = found[0].kernel.flat.split(region.variables)[0]
    if len(variables) > 1:
        matches = (rule.match(Term(kernel, region), frozenset()) for rule in rules.JOINT)
        return next((Form(m.named, None, m) for m in matches if m and m.named), None)
    (x,) = variables
    ranges = slices(region, x)
    if ranges is None or len(ranges) != 1:
        return None
    axis, rest = ranges[0]
    for rule in rules.LINE:
        try:
            solution = rule.match(Integrand(kernel, x, axis, rest.along(x, axis)))
        except DivergenceError:
            return None
        if solution and (named := solution.named):
            whole = named.family == "PointMass" or Catalogued.of(named).support() == (
                axis.lower,
                axis.upper,
            )
            return Form(named, None if whole else axis, solution)
    return None


def factorise(terms: Sequence[Term]) -> list[tuple[Prose, Form]] | None:
    """A joint distribution as named factors, each given those after it; None if it is not that."""
    try:
        waiting = [integrate(terms)]
    except SymbayesError:
        return None
    found: list[tuple[Prose, Form]] = []
    while waiting:
        parts = waiting.pop().parts
        if len(parts) != 1:
            return None
        for stage in parts[0].stages:
            move, variables = stage.move, stage.move.term.region.variables
            own = [x for x in move.term.region.axes if move.variable in (None, x)]
            inner = Term(move.term.kernel, move.term.region.without(variables - set(own)))
            tied = move.variable is not None and move.term.region.conditions
            form = None if tied else recognise(own, [inner])
            if form is None or form.cut:
                return None
            given = names(
                [
                    x
                    for x in variables - set(own)
                    if x in inner.kernel.split(frozenset(own))[0].symbols
                ]
            )
            found.append(((*names(own), *((" | ", *given) if given else ())), form))
            waiting += [stage.rest] if stage.rest else []
    return found


def _factors_in_words(factors: Sequence[tuple[Prose, Form]]) -> Prose:
    words = [
        w
        for name, form in factors[:_MOST_FACTORS]
        for w in (", ", *name, " ~ ", *form.description())
    ]
    more = [f", and {len(factors) - _MOST_FACTORS} more"] * (len(factors) > _MOST_FACTORS)
    independent = not any(" | " in name for name, _ in factors)
    return (*words[1:], *more, *[", independently"] * independent)


def truncation(lower: Scalar | None, upper: Scalar | None) -> Prose:
    return (" truncated to ", _range(lower, upper))


def _range(lower: Scalar | None, upper: Scalar | None) -> Node:
    return Group(Label("", arguments=(show_end(lower, -1), ", ", show_end(upper, 1))))


def names(variables: Sequence[Symbol]) -> Prose:
    return between(", ", (show(variable(x)) for x in variables))


def density_label(variables: Sequence[Symbol], given_data: bool = False) -> Label:
    """p(θ), or p(θ | data)."""
    return Label("p", arguments=(*names(variables), *[" | data"] * given_data))


def show_density(term: Term) -> Node:
    return show(reduced(term).kernel)


def where(term: Term) -> Prose:
    """In words, the region of a term: "for θ in (1/2, 1)"."""
    parts: list[Prose] = []
    region = term.region
    if len(region.axes) == 1 and region.conditions:  # "x from 0 to n", not "from 0 to ∞, n ≥ x"
        (x,) = region.axes
        if (ranges := slices(region, x)) and len(ranges) == 1:
            region = ranges[0][1].along(x, ranges[0][0])
    for x, axis in region.axes.items():
        letter = show(variable(x))
        if isinstance(axis, Points):
            values = (show(v) if v is not None else Label("…") for v in elided(axis.values))
            parts.append((letter, " = ", *between(", ", values)))
        elif axis.discrete:
            parts.append(
                (
                    "whole ",
                    letter,
                    " from ",
                    show_end(axis.lower, -1),
                    " to ",
                    show_end(axis.upper, 1),
                )
            )
        elif axis.lower is not None or axis.upper is not None:
            parts.append((letter, " in ", _range(axis.lower, axis.upper)))
    parts += ((Leaf(c.expression()),) for c in region.conditions)
    joined = [word for part in parts for word in (*part, ", ")][:-1]
    return (" for ", *joined) if joined else ()


def formula(variables: Sequence[Symbol], terms: Sequence[Term]) -> Prose:
    """A distribution that has no name, in words and formulas."""
    found = [cell for term in terms for cell in cells(term)]
    if len(variables) > 1 and (factors := factorise(terms)):
        return _factors_in_words(factors)
    if len(variables) == 1 and (points := Line(variables[0], tuple(terms)).points()):
        return (f"a discrete distribution on {len(points.values):,} values",)
    if len(found) > _MOST_PIECES:
        return (f"a distribution in {len(found):,} pieces",)
    words: list[str | Node] = []
    if len(found) > 1 and all(forms := [recognise(variables, [cell]) for cell in found]):
        weights = [compact(integrate([cell]).kernel) for cell in found]
        return mixture([form.description() for form in forms if form], weights)
    for cell in found:
        axes = cell.region.axes
        for axis in axes.values():
            if isinstance(axis, Points) and len(axis.weights) == 1:
                cell *= axis.weights[0]
        kind = "the weight " if all(axis.discrete for axis in axes.values()) else "the density "
        words += ("; and " if words else "", kind, show_density(cell), *where(cell))
        if any(isinstance(a, Points) and len(a.weights) > 1 for a in axes.values()):
            words.append(", times the prior weights")
        if latent := [show(variable(x)) for x in axes if x not in variables]:
            words += (", with ", *listed(latent), " integrated out")
    return tuple(words)


def mixture(components: Sequence[Prose], weights: Sequence[Node]) -> Prose:
    words: list[str | Node] = []
    for i, (component, weight) in enumerate(zip(components, weights, strict=True), 1):
        joint = "a mixture of " if i == 1 else " and " if i == len(weights) else ", "
        words += (joint, *component, " with weight ", weight)
    return tuple(words)


def distributed(description: Prose) -> Prose:
    """What follows a letter: "~ Beta(2, 2)", or "has the density 1/λ"."""
    first = description[0]
    if not isinstance(first, str):
        return (" ~ ", *description)
    return (
        " follows " if first.startswith("a mixture") else " has ",
        *description,
    )


def stated(subject: Prose, variables: Sequence[Symbol], description: Prose) -> Prose:
    """ "The distribution of θ is Beta(2, 2)", or "… has the density 2θ"."""
    first = next(filter(None, description), None)
    verb = " has " if isinstance(first, str) and first.startswith("the ") else " is "
    return (*subject, " distribution of ", *names(variables), verb, *description)


def caption(role: str, variables: Sequence[Symbol] | None, description: Prose) -> Prose:
    if not role:
        return description
    return (role, *((" of ", *names(variables)) if variables else ()), ": ", *description)


def cell(kernel: Kernel) -> Prose:
    """A value for a table: exact if that is short, else certified digits."""
    if kernel.flat.symbols:
        return (show_value(kernel),)
    value = short_value(kernel, 400)
    short = value is not None and digits_of(value) <= _CELL_DIGITS
    return (show_value(kernel),) if short else ("≈ ", decimal(kernel, 6))


def telling_rows(line: Line, points: Points) -> list[int | None]:
    """Which rows a table of the points shows: all of a few, else its ends and its heaviest part."""
    count = len(points.values)
    if None not in (rows := elided(range(count))) or line.symbols or not line.terms:
        return rows
    from symbayes.distributions.floating.curves import rough_quantiles
    from symbayes.distributions.floating.logarithms import to_float

    middle = bisect_left(points.values, rough_quantiles(line, [0.5])[0], key=to_float)
    start = max(0, min(middle - 2, count - 5))
    rows = []
    for i in sorted({0, 1, *range(start, start + 5), count - 2, count - 1}):
        rows += [i] if i == 0 or rows[-1] == i - 1 else [None, i]
    return rows


def mass_table(line: Line) -> Table | None:
    points = line.points()
    if points is None:
        return None
    rows = [
        None if i is None else (as_kernel(points.values[i]), line.probability_of(points, i))
        for i in telling_rows(line, points)
    ]
    return Table((names([line.x]), ("probability",)), filled(rows))


def density_step(
    reason: Prose, variables: Sequence[Symbol], terms: Sequence[Term], role: str
) -> Step:
    """A step that ends by stating the density or the probabilities."""
    found = [cell for term in terms for cell in cells(term)]
    if (
        len(variables) == 1
        and len(found) == 1
        and isinstance(found[0].region.axes[variables[0]], Points)
    ):
        table = mass_table(Line(variables[0], tuple(terms)))
        return Step(
            (*reason, "."), table=table if table and len(table.rows) > 1 else None, detail="brief"
        )
    if len(found) != 1 or found[0].region.variables != set(variables):
        return step((*reason, "."), detail="brief")
    label = density_label(variables, role.startswith("posterior"))
    place = where(found[0])
    words = (*reason, ". Its formula" + ("," if place else ""), *place, ", is" if place else " is")
    return step(words, label, show_density(found[0]), detail="brief")


def introduction(
    variables: Sequence[Symbol], terms: Sequence[Term], description: Prose
) -> Iterator[Step]:
    reason = stated(("The",), variables, description)
    if isinstance(description[0], Label):
        yield density_step(reason, variables, terms, "")
    else:
        table = mass_table(Line(variables[0], tuple(terms))) if len(variables) == 1 else None
        yield Step((*reason, "."), table=table, detail="brief")


def conclusion(variables: Sequence[Symbol], terms: Sequence[Term], role: str) -> Iterator[Step]:
    """The steps that name a distribution once its kernel is known."""
    form = recognise(variables, terms)
    so = partial(stated, (f"So the {role or 'marginal'}",), variables)
    if form is None and len(variables) > 1 and (factors := factorise(terms)):
        for _, factor in factors[:_MOST_MOVES]:
            yield from factor.solution.recognition() if factor.solution else ()
        yield step(
            (*so(())[:-1], " factorises: ", *_factors_in_words(factors), "."), detail="brief"
        )
        return
    if form is None:
        found = [cell for term in terms for cell in cells(term)]
        plain = len(found) == 1 and found[0].region.variables == set(variables)
        ending = ("of no standard family",) if plain else formula(variables, terms)
        yield density_step(so(ending), variables, terms, role)
        return
    yield from form.solution.recognition() if form.solution else ()
    yield density_step(so(form.description()), variables, form.usual(variables) or terms, role)


def _eliminations(moves: Sequence[Move]) -> Iterator[Step]:
    for move in moves[:_MOST_MOVES]:
        yield from move_steps(move)
    if len(moves) > _MOST_MOVES:
        yield step(f"The other {len(moves) - _MOST_MOVES} integrals go the same way.")


def marginal_steps(
    joint: Explanation,
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    moves: Sequence[Move],
    role: str,
) -> Iterator[Step]:
    yield from joint()
    yield step(("For the distribution of ", *names(variables), " alone, integrate out the rest."))
    yield from _eliminations(moves)
    yield from conclusion(variables, terms, role)


def predictive_steps(
    source: Explanation,
    sampling_model: Prose,
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    moves: Sequence[Move],
    role: str,
) -> Iterator[Step]:
    yield from source()
    yield step(
        (
            *("New data ", *names(variables), " follow ", *sampling_model),
            f". The {role} distribution averages that over the {role.split()[0]}.",
        ),
        detail="brief",
    )
    yield from _eliminations(moves)
    yield from conclusion(variables, terms, role)


def truncation_steps(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    mass: Worked,
    lower: Scalar | None,
    upper: Scalar | None,
) -> Iterator[Step]:
    label = Label("P", arguments=(*names(variables), " in ", _range(lower, upper)))
    reason = ("Truncation keeps only ", _range(lower, upper), ", which has this probability.")
    yield step(reason, label, show_integral([part.term for part in mass.parts], mass.value))
    yield from working(mass, label)
    last = density_step(("Divide by it, so that the total is 1 again",), variables, terms, "")
    cut = Label("p", arguments=(*names(variables), " | ", *label.arguments))
    formulas = last.equations[0].sides[1:] if last.equations else ()
    yield step(last.reason, cut, *formulas, detail="brief") if formulas else last
