"""The distribution of a function of the variables: a change of variable, or a convolution."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import in_order, slices
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, total
from symbayes.algebra.regions import Axis, Condition, Interval, Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.sorting import left_to_right
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import filled, reduced
from symbayes.derivation.display import (
    definition,
    quoted,
    quoted_end,
    show,
    show_arranged,
)
from symbayes.derivation.formulas import (
    between,
    listed,
    product_of,
    show_expression,
    sum_of,
    symbol_order,
)
from symbayes.derivation.integral_display import posed_as, show_integral, throughout
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Equation,
    Explanation,
    Integral,
    Label,
    Leaf,
    Negative,
    Node,
    Over,
    Prose,
    Quantity,
    Step,
    Sum,
    Summation,
    Table,
    equation,
    step,
)
from symbayes.exact.factoring import cancel, tidy
from symbayes.exact.polynomials import derivative, linear, substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    digits_of,
    from_sympy,
    symbols_of,
    to_sympy,
    unused_symbols,
    variable,
)
from symbayes.explanation import naming, tabulating
from symbayes.explanation.brevity import is_long, short_parts
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.explanation.letters.formulas import ending, figure, how_integrated
from symbayes.explanation.letters.lettering import has_long_constant, shape
from symbayes.explanation.queries import combinations
from symbayes.explanation.queries.continuation import Continuation
from symbayes.explanation.queries.density import LetteredDensity
from symbayes.explanation.queries.predictive import Outcome, in_single_letters
from symbayes.integration.inversion import Branch, inverted
from symbayes.integration.univariate import Univariate
from symbayes.printing.letters import GREEK, parts

_MOST_COLUMNS = 8
_LONGEST_ARGUMENT = 12  # digits
_LONGEST_CONSTANT = 60  # digits
_LONGEST_FORMULA = 80  # symbols in a density that is still worth writing out


def after(origin: Explanation, x: Symbol, expr: Expr) -> Iterator[Step]:
    yield from origin()
    yield step(("Put ", *definition(x, expr), "."), detail="brief")


def named_last(question: Continuation, x: Symbol, expr: Expr) -> Iterator[Step]:
    """A question about the variables, which was asked in the letter for their function."""
    named = False
    for s in question():
        if not named and any(chain.sides[0] == question.label for chain in s.equations):
            named = True
            yield replace(s, reason=("Write ", *definition(x, expr), ". ", *s.reason))
        else:
            yield s


def from_integral(query: str, label: Node, value: Kernel) -> Iterator[Step]:
    """A density or a probability, where the density has no formula that is worth writing."""
    if query == "formula":
        yield closing("Put the value into that formula.", label, value=value)
        return
    words = {
        "probability": "Integrate that density over the event",
        "density": "Put the value into the integral for the density",
        "mass": "Put the value in, and add up the terms",
    }[query]
    yield closing(f"{words}. The result is found {how_integrated(value)}.", label, value=value)


def renaming(own: Symbol, new: Symbol) -> Step:
    return step(("From here on, write ", Leaf(new), " for ", Leaf(own), ", as the question does."))


def _density_at(u: Symbol, at: Node, given_data: bool) -> Label:
    """The density of u, which has that letter below it, at some other value."""
    name = GREEK.get((own := parts(u.name)).stem, own.stem) + own.subscript
    return Label("p", name, (at, *[" | data"] * given_data))


def _shortest(kernel: Kernel) -> Node:
    return min(show(kernel), arranged(kernel.exact), key=length)


class _Change:
    """The inverse of x = expr on the terms of its variables, and the words for it."""

    def __init__(self, x: Symbol, expr: Expr, term: Term, given_data: bool) -> None:
        self.x, self.expr, self.term, self.given_data = x, expr, term, given_data
        found = inverted(x, from_sympy(expr), term)
        self.u, self.branches = found or (x, [])
        self.images = [*dict.fromkeys(cancel(branch.image) for branch in self.branches)]
        self.others = [v for v in term.region.axes if v != self.u]
        self.discrete = bool(found) and term.region.axes[self.u].discrete

    def _on(self, image: Scalar) -> list[Branch]:
        return [branch for branch in self.branches if cancel(branch.image) == image]

    def jacobian(self, image: Scalar) -> Kernel:
        slope = cancel(derivative(image, self.x))
        signs = {sign_on(slope, branch.term.region) for branch in self._on(image)}
        if len(signs) == 1 and (side := signs.pop()):
            return as_kernel(slope * side)
        return as_kernel(from_sympy(sympy.Abs(tidy(slope))))

    def opening(self) -> Step:
        """The new variable, its inverse and the Jacobian."""
        x, u = Leaf(self.x), Leaf(self.u)
        fixed = (", with ", *listed(map(Leaf, self.others)), " fixed") if self.others else ()
        words: Prose = ("Put ", *definition(self.x, self.expr), ", and solve for ", u, *fixed, ".")
        if self.images[1:]:
            words += (f" There are {len(self.images)} solutions.",)
        chains, claims, sizes = [], [], {}
        for image in self.images:
            known = throughout(self._on(image)[0].term.region)
            solved = Equation((u, arranged(image)), where=((self.u, show(image)),), assuming=known)
            chains.append(solved)
            claims.append(replace(solved, sides=(show_expression(self.expr), x)))
            slope = Call("Abs", (show(derivative(image, self.x)),))
            size = _shortest(self.jacobian(image))
            claims.append(Equation((slope, size), assuming=known))
            sizes[size] = known
        if [*sizes] == [show(1)]:
            words += (" The Jacobian is 1.",) * (not self.discrete)
        else:
            words += (" The Jacobian is the size of the slope of ", u, " against ", x, ".")
            for i, (size, known) in enumerate(sizes.items(), 1):
                label = Label("J", str(i) * (len(sizes) > 1))
                chains.append(Equation((label, size), posed=size, assuming=known))
        return Step(words, tuple(chains), claims=tuple(claims), detail="brief")

    def body(self, independent: bool) -> Node:
        """The old density at each solution, times its Jacobian."""
        terms = []
        for image in self.images:
            at = {v: Leaf(v) for v in self.term.region.axes} | {
                self.u: quoted(image, arranged(image))
            }
            if independent or not self.others:
                factors: list[Node] = [_density_at(v, at[v], self.given_data) for v in at]
            else:
                values = (*between(", ", at.values()), *[" | data"] * self.given_data)
                factors = [Label("p", arguments=values)]
            if (slope := self.jacobian(image)) != ONE:
                factors.append(quoted(slope, _shortest(slope)))
            terms.append(product_of(factors))
        return self.over_others(sum_of(terms))

    def over_others(self, body: Node) -> Node:
        """The integral or sum over the other variables, with limits if each has its own."""
        region = self.term.region
        axes = {v: region.axes[v] for v in self.others}
        ends = (e for a in axes.values() if not isinstance(a, Points) for e in (a.lower, a.upper))
        tied = region.conditions or any(symbols_of(e) & region.variables for e in ends if e)
        if axes and (tied or any(isinstance(a, Points) for a in axes.values())):
            return Over(body, tuple(axes), all(a.discrete for a in axes.values()))
        for v, axis in reversed(axes.items()):
            assert not isinstance(axis, Points)
            sign = Summation if axis.discrete else Integral
            body = sign(body, v, quoted_end(axis.lower, -1), quoted_end(axis.upper, 1))
        return body


class Transformation(Outcome):
    """A function of one variable, whose density has one formula in letters."""

    def __init__(self, source: LetteredDensity, expr: Expr, new: Symbol) -> None:
        self.new, self.role, self.opening = new, source.role, source.opening
        self.legend = legend = source.legend.copy()
        legend.reserve(new.name)
        self.source = LetteredDensity(replace(source.lettered, legend=legend), source.role)
        general, values = in_single_letters(source.lettered)
        self.change = _Change(new, expr, source.lettered.term, source.given_data)
        single = _Change(new, expr, legend.informed(general) if not values else general, False)
        found = [cell for branch in single.branches for cell in cells(branch.term)]
        closed = None
        if len(found) == 1 and len(found[0].region.axes) == 1 and not found[0].region.conditions:
            closed = Term(shape(found[0].kernel.flat, frozenset({new})), found[0].region)
        self._settle(closed, values, source.lettered)

    def steps(self, actual: Sequence[Term]) -> Iterator[Step]:
        assert self.closed is not None
        change, given_data = self.change, self.source.given_data
        yield from self.opening
        old_family, line = self.source.lettered.named, linear(from_sympy(change.expr), change.u)
        if line and self.named and old_family and old_family.family == "Normal":
            idea = (
                *("Put ", *definition(self.new, change.expr), ". A linear function of a normal "),
                "variable is normal. Its mean is the same function of the old mean, and the "
                "variance is multiplied by the square of the slope. So ",
            )
            yield from self._named(self.named, actual, idea)
            return
        yield change.opening()
        (image,), label = change.images, naming.density_label([self.new], given_data)
        old, slope = self.source.lettered.term.kernel, change.jacobian(change.images[0])
        put = put_in(show_arranged(old), {change.u: arranged(image)})
        sides = [
            product_of([put, *[_shortest(slope)] * (slope != ONE)]),
            show_arranged(self.closed.kernel),
        ]
        if abs(length(sides[0]) - length(sides[1])) < 0.15:  # it only puts the factors in order
            del sides[0]
        body = Quantity(change.body(True), old.subs({change.u: image}) * slope)
        chain = Equation(
            (label, body, *dict.fromkeys(sides)),
            (self.new,),
            posed=body,
            assuming=throughout(self.closed.region),
            equalities=1,
        )
        place = naming.where(self.closed)
        words = (
            *("The density of ", Leaf(self.new), " is that of ", Leaf(change.u)),
            *(" at the solution, times the Jacobian", "," * bool(place), *place, "."),
        )
        claim = tuple(filter(None, words))
        yield Step(claim, (self.legend.in_numbers(chain),), detail="brief")
        yield from self._conclusion(actual)


def in_numbers(
    expr: Expr,
    joint: Sequence[Term],
    moved: Sequence[Term],
    dist: Univariate,
    role: str,
    *,
    density: bool = True,
) -> Iterator[Step]:
    """From the `joint` distribution of the expression's variables, through the terms that have
    `moved` to x, to the distribution of x. A quantile needs no `density`."""
    x, given_data = dist.x, role.startswith("posterior")
    found = [cell for term in joint for cell in cells(term)]
    if len(found) == 1 and (known := _known_values(found[0])):
        expr = expr.xreplace({u: to_sympy(value) for u, value in known.items()})
        joint, moved = ([*filter(None, (t.subs(known) for t in ts))] for ts in (found, moved))
        found = joint
    several = len(found) == 1 and len(found[0].region.axes) > 1
    factors = (naming.factorise(joint) if several else None) or []
    forms = {v.expr: form for (v, *more), form in factors if isinstance(v, Leaf) and not more}
    independent = bool(factors) and len(forms) == len(factors)
    if factors and given_data:
        claims = tuple(claim for _, form in factors for claim in form.claims())
        yield Step(("Given the data, ", *naming.factors_in_words(factors), "."), claims=claims)
    mixed = naming.mixed_factors(found)
    if mixed and given_data:
        claims = tuple(claim for form in mixed[1] for claim in form.claims())
        yield Step(("Given the data, ", *mixed[0], "."), claims=claims)
    points, form = dist.points(), naming.recognise([x], dist.posed)
    normal = independent and (
        combinations.normal_sum(x, expr, forms) or combinations.log_normal(x, expr, forms)
    )
    if normal := normal or (several and combinations.correlated_sum(x, expr, found[0])):
        yield normal
    elif independent and (pooled := combinations.pooled_trials(x, expr, forms, form)):
        yield pooled
    elif independent and (spread := combinations.sample_range(expr, forms, dist, given_data)):
        yield spread
        if not form and (parts := short_parts(dist.parts, x)):
            done = ("Put in the density and the distribution function, and integrate",)
            yield distribution_steps.density_step(done, [x], parts, role)
    elif independent and (tails := combinations.by_tails(expr, forms, dist, form, given_data)):
        yield from tails
    else:
        # The components of a mixture change variable together, if they share one region.
        alike = all(cell.region == found[0].region for cell in found)
        plain = bool(found) and alike and not points
        change = _Change(x, expr, found[0], given_data) if plain else None
        pieces = [] if points else [*_pieces(moved, dist, form, given_data)]
        if form and not several and _has_long_arguments(form):
            pieces = []  # the name says more than a formula in such numbers
        if change and change.branches:
            independent |= bool(mixed) and all(len(t.region.axes) == 2 for t in found)
            numerical = not any(part.kernel.closed for part in dist.parts)
            long = numerical or _is_unwieldy(dist, form)
            partly = not all(part.kernel.closed for part in dist.parts)
            cdf = _by_conditioning(change, forms, partly, density) if independent and long else None
            if density or not cdf:
                yield from (change.opening(), _integrating(change, independent))
            if cdf:
                pieces = [cdf]
            elif numerical and found[1:] and not form:
                pieces = [step("It is found numerically, to certified digits.")]
        else:
            cases = _cases(x, expr, joint) if points else None
            yield cases or step(_by_cases(x, expr, dist), detail="brief")
        yield from pieces
    if form:
        follows = (*naming.follows(x, given_data), *form.description())
        yield Step(("So ", *follows, "."), detail="brief", claims=tuple(form.claims()))
    elif points:
        yield from distribution_steps.conclusion([x], dist.posed, role)


def _is_unwieldy(dist: Univariate, form: naming.Form | None) -> bool:
    """Whether its formula is a long one in numbers, which says less than the integral."""
    return not form and not dist.symbols and any(is_long(t.kernel, dist.x) for t in dist.parts)


def _known_values(cell: Term) -> dict[Symbol, Scalar]:
    """Of the variables that have one value for certain, as one that is given does, if not all."""
    axes = cell.region.axes
    lone = {
        u: a.values[0] for u, a in axes.items() if isinstance(a, Points) and a.weights == (fmpq(1),)
    }
    known = {u: value for u, value in lone.items() if symbols_of(value).isdisjoint(axes)}
    return known if any(not axis.discrete for axis in axes.values()) else {}


def _has_long_arguments(form: naming.Form) -> bool:
    values = (s for s in form.named.arguments.values() if isinstance(s, fmpq | Poly))
    return any(digits_of(s) > _LONGEST_ARGUMENT for s in values)


def _by_cases(x: Symbol, expr: Expr, dist: Univariate) -> Prose:
    words = ("Put ", *definition(x, expr), ". ")
    if dist.continuous:
        return (*words, "Its density adds up those of all the ways in which each value arises.")
    return (*words, "The probability of each value is the total of the cases that give it.")


def _cases(x: Symbol, expr: Expr, joint: Sequence[Term]) -> Step | None:
    """A row for each case; or for two variables whose cases are equally likely, a grid."""
    variables = sorted(expr.free_symbols & joint[0].region.variables, key=symbol_order)
    axes = naming.tabulated_axes(variables, joint)
    if axes is None or any(axis.labelled for axis in axes):
        return None
    rows = []
    for case in itertools.product(*(axis.values for axis in axes)):
        if (chance := tabulating.probability_of(variables, case, joint)).flat.coefficient:
            value = substitute(from_sympy(expr), dict(zip(variables, case, strict=True)))
            rows.append([*map(as_kernel, (*case, value)), chance])
    words = ("Put ", *definition(x, expr), ". ")
    chances = {short_value(row[-1]) for row in rows}
    if len(axes) == 2 and chances == {fmpq(1, len(axes[0].values) * len(axes[1].values))}:
        width = len(axes[1].values)
        if width > _MOST_COLUMNS:
            return None
        lines = (rows[i : i + width] for i in range(0, len(rows), width))
        grid = filled([[line[0][0], *(row[2] for row in line)] for line in lines])
        across = ((Leaf(variables[1]), " = ", quoted(v)) for v in axes[1].values)
        words += (f"The table gives its value in each of the {len(rows)} cases, which are ",)
        words += ("equally likely. Count the cases that give each value.",)
        return Step(words, table=Table(((Leaf(variables[0]),), *across), grid), detail="brief")
    if len(rows) > naming.MOST_TABULATED:
        return None
    header: tuple[Prose, ...] = (*((Leaf(v),) for v in (*variables, x)), ("probability",))
    words += ("Find its value in each case, and add the probabilities of the cases that agree.",)
    return Step(words, table=Table(header, filled(rows), keys=len(variables)), detail="brief")


def _by_conditioning(
    change: _Change, forms: Mapping[Symbol, naming.Form], numerical: bool, after_density: bool
) -> Step | None:
    """The cdf as an average of that of u, where x ≤ t is a bound on u."""
    u, x, region, value = change.u, change.x, change.term.region, from_sympy(change.expr)
    (t,) = unused_symbols(["t"], {v.name for v in (x, *change.expr.free_symbols)})
    top, bottom = map(from_sympy, sympy.together(t - change.expr).as_numer_denom())
    line, flip = linear(top, u), sign_on(bottom, region)
    if change.discrete or not (line and flip):
        return None
    span = Interval(None, None)
    if t in symbols_of(line[1]) and sign_on(value, region) == 1:  # as for a ratio of odds
        span = Interval(fmpq(), fmpq(1) if sign_on(cancel(1 - value), region) == 1 else None)
    known = replace(region, axes={**region.axes, t: span})
    if not (side := -flip * (sign_on(line[1], known) or 0)):
        return None
    image = substitute(change.images[0], {x: variable(t)})
    edge = quoted(image, arranged(image))
    own = _density_at(u, edge, change.given_data)
    cdf: Node = Label("F", own.subscript, own.arguments)
    weights: list[Node] = [_density_at(v, Leaf(v), change.given_data) for v in change.others]
    laws = {v: naming.gathered(form.usual([v]) or ()) for v, form in forms.items()}
    plain = len(laws) == 2 and all(len(own) == 1 for own in laws.values())
    plain = plain and not any(axis.discrete for axis in region.axes.values())
    if plain:
        (law,), (other,) = laws[u], laws[change.others[0]]
        part = Term(law.kernel, law.region.where([Condition(image - variable(u))]))
        cdf, weights = Abbreviation(cdf, posed_as([part])), [Quantity(weights[0], other.kernel)]
    cdf = cdf if side > 0 else Sum((quoted(1), Negative(cdf)))
    below = (Leaf(x), " ≤ ", Leaf(t))
    event = Label("P", arguments=(*below, *[" | data"] * change.given_data))
    average = change.over_others(product_of([*weights, cdf]))
    others = listed(map(Leaf, change.others))
    words = (
        *(() if after_density else ("Put ", *definition(x, change.expr), ". ")),
        *("With ", *others, " fixed, ", Label("", arguments=below), " is the event "),
        Label("", arguments=(Leaf(u), " ≤ " if side > 0 else " ≥ ", edge)),
        *(*[","] * bool(place := naming.where(Term(ONE, Region({t: span})))), *place),
        *(". Its probability comes from ", Label("F", own.subscript), ", the distribution "),
        *("function of ", Leaf(u), ". Average that over ", *others, ". "),
        "This is found numerically, to certified digits."
        if numerical
        else "This has a formula, which is too long to be worth writing out.",
    )
    at_edge = Equation((show_expression(change.expr), Leaf(t)), where=((u, show(image)),))
    facts = tuple(c.expression() for c in known.facts())
    if not plain:
        words += (" So ", Label("", arguments=(event, " = ", average)), ".")
        return Step(words, detail="brief", assuming=facts, claims=(at_edge,))
    inside = region.where([Condition(top * flip)])
    chain = Equation((event, average), posed=posed_as([Term(law.kernel * other.kernel, inside)]))
    return Step(words, (chain,), detail="brief", assuming=facts, claims=(at_edge,))


def _integrating(change: _Change, independent: bool) -> Step:
    x, value = Leaf(change.x), from_sympy(change.expr)
    label = naming.density_label([change.x], change.given_data)
    if change.others:
        summed = all(change.term.region.axes[v].discrete for v in change.others)
        words: Prose = (
            f"Put that into the joint {'probability' if change.discrete else 'density'}",
            *(f", and {'sum' if summed else 'integrate'} ", *listed(map(Leaf, change.others))),
            " out.",
        )
        if independent and isinstance(value, Poly) and value.slopes:
            words += (" For independent variables this is a convolution.",)
    else:
        each = "each solution" if change.images[1:] else "the solution"
        noun = "probability" if change.discrete else "density"
        words = (f"The {noun} of ", x, " is that of ", Leaf(change.u), f" at {each}")
        words += (", times the Jacobian" * (not change.discrete), ".")
    rule = Label("", arguments=(label, " = ", change.body(independent)))
    known = tuple(c.expression() for c in change.branches[0].term.region.facts())
    return Step((*filter(None, words), " So ", rule, "."), detail="brief", assuming=known)


def _pieces(
    moved: Sequence[Term], dist: Univariate, form: naming.Form | None, given_data: bool
) -> Iterator[Step]:
    """The density on each of its ranges: the integral, and its formula if that is short."""
    x, label = dist.x, naming.density_label([dist.x], given_data)
    ranges = _by_range(x, moved)
    if ranges is None or len(ranges) > naming.MOST_DESCRIBED_PIECES:
        return
    parts = [(part.region.axes[x], part.kernel) for part in dist.parts if part.kernel.closed]
    if _is_unwieldy(dist, form) and any(t.region.axes for ts in ranges.values() for t in ts):
        parts = []
    unsolved = False
    for axis, terms in ranges.items():
        sides = [show_integral(terms)]
        own = [kernel for other, kernel in parts if other == axis]
        whole = own and all(other in ranges for other, _ in parts) and len(parts) == len(dist.parts)
        formula = naming.show_density(Term(total(own), Region({x: axis}))) if whole else None
        if usual := form and form.usual([x]):
            forms = show(usual[0].kernel), naming.show_density(usual[0]), formula
            formula = min(filter(None, forms), key=length)
        if formula is not None and length(formula) <= _LONGEST_FORMULA:
            sides = [*sides * any(term.region.axes for term in terms), formula]
        unsolved |= sides[-1] is not formula
        region = Region({x: axis}, given=terms[0].region.given)
        place = naming.where(Term(ONE, region))
        words = ("For ", *place[1:], ",") if place else ("With the formulas,",)
        chain = Equation((label, *sides), posed=sides[0], assuming=throughout(region))
        lone = whole and len(ranges) == len(own) == 1 and own[0].digits > _LONGEST_CONSTANT
        result = usual[0] if usual else Term(own[0].flat, region) if lone else None
        if result and len(terms) == 1 and terms[0].region.axes and has_long_constant(result):
            body = Term(shape(terms[0].kernel, terms[0].region.variables | {x}), terms[0].region)
            kernel = show_arranged(shape(result.kernel, frozenset({x})))
            shapes = (label, show_integral([body]), kernel)
            chain = replace(chain, sides=shapes, up_to_constant_in=(x,))
        yield Step(words, (chain,), detail="brief", particular=True)
    if unsolved and any(term.region.axes for terms in ranges.values() for term in terms):
        kind = "a sum" if dist.discrete else "an integral"
        yield step(f"That is left as {kind}, for want of a short formula.")


def _by_range(x: Symbol, moved: Sequence[Term]) -> dict[Axis, list[Term]] | None:
    """The integrals over the other variables, on ranges of x that do not overlap."""
    found: dict[Axis, list[Term]] = {}
    for cell in (cell for term in moved for cell in cells(term)):
        latent = [v for v in cell.region.axes if v != x]
        if isinstance(cell.region.axes[x], Points) or len(latent) > 1:
            return None
        cases = slices(cell.region, latent[0]) if latent else [(None, cell.region)]
        if cases is None or any(rest.conditions for _, rest in cases):
            return None
        for axis, rest in cases:
            own = Region({v: axis for v in latent if axis}, given=rest.given)
            found.setdefault(rest.axes[x], []).append(Term(reduced(cell).kernel, own))
    if len(found) > 1 and any(symbols_of(e) for a in found for e in (a.lower, a.upper)):
        return None
    axes = sorted(found, key=left_to_right)
    for left, right in pairwise(axes):
        if (
            left.upper is None
            or right.lower is None
            or in_order(left.upper) > in_order(right.lower)
        ):
            return None
    return {axis: found[axis] for axis in axes}


def carried_over(
    inner: Explanation,
    point: Kernel,
    labels: tuple[Label, Label],
    x: Symbol,
    u: Symbol,
    value: Scalar,
    direction: int,
    answer: Kernel,
) -> Iterator[Step]:
    """A quantile of x from one of u, of which x is a strictly monotone function."""
    own = Label("", arguments=(labels[0], " of ", Leaf(u)))
    for s in inner():
        chains = (
            replace(e, sides=(own, *e.sides[1:]), value=point) if e.sides[0] == labels[0] else e
            for e in s.equations
        )
        yield replace(s, equations=tuple(chains))
    change = Label("", arguments=(Leaf(x), " = ", quoted(value, arranged(value))))
    way = " rises with " if direction > 0 else " falls with "
    then = "its quantiles carry over" if direction > 0 else "the two tails change places"
    if labels[1].head in ("median", "mode"):
        then = f"the {labels[1].head} carries over"
    shown = Quantity(figure(point), point) if not point.flat.symbols else show(point)
    worked = put_in(arranged(value), {u: shown})
    chain = replace(equation(labels[1], worked, *ending(answer)), value=answer)
    yield Step(("Since ", change, way, Leaf(u), f", {then}."), (chain,), detail="brief")
