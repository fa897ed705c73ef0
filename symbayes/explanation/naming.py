"""Kernels recognised as named families, and the words and steps that present a distribution."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import field

import sympy
from flint import fmpq, fmpq_mat

from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.evaluation import sign
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.inequalities import Facts, Sign
from symbayes.algebra.kernel import Kernel, Total, exponential, total
from symbayes.algebra.quadratics import dot, pivots, quadratic_form, square
from symbayes.algebra.regions import Axis, Condition, Interval, Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.compact import compact, reduced
from symbayes.derivation.display import decimal, quoted, quoted_end, short_formula, show, show_named
from symbayes.derivation.formulas import between, listed, show_expression
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import Equation, Group, Label, Leaf, Node, Prose, Quantity
from symbayes.errors import DivergenceError, LimitError, SymbayesError
from symbayes.exact import balls
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, symbols_of, to_sympy, variable
from symbayes.explanation.catalogue import Catalogued
from symbayes.integration.engine import ENGINE, Move, integrate
from symbayes.integration.independence import independent_parts
from symbayes.integration.rule import Integrand, Named, Solution
from symbayes.integration.rules.wording import table_rows
from symbayes.integration.univariate import Univariate
from symbayes.runtime.records import compared

_MOST_SPREAD = 4  # terms of a density that is multiplied out
_LONGEST_SPREAD = 160  # in letters' worth, or in digits
MOST_DESCRIBED_PIECES = 4  # whose formulas a sentence still holds
_PROPER_NAMES = (
    "Bernoulli",
    "Cauchy",
    "Dirichlet",
    "Laplace",
    "Pareto",
    "Poisson",
    "Student",
    "Lomax",
    "Weibull",
)
MOST_TABULATED = 24  # values of a distribution whose table is all that is said of it
_MOST_COMPONENTS = 200  # that are each recognised, for one phrase
_MOST_CELLS = 72  # of a two-way table
MOST_NAMED_FACTORS = 8  # of a joint distribution, that a sentence names
_DISCRETE = "a discrete distribution on "


@compared
class Form:
    """A named family; the axis that it is cut to, if it is truncated; the rule that knew it."""

    named: Named
    cut: Axis | None = None
    solution: Solution | None = None
    term: Term | None = field(default=None, compare=False)
    """What was recognised."""

    def claims(self) -> Iterator[Equation]:
        """For the verifier: the family's own formula is proportional to what was recognised."""
        if self.term is None or self.named.family == "PointMass":
            return
        (x,), known = self.term.region.axes, throughout(self.term.region)
        for own in Catalogued.of(self.named).terms_for((x,)):
            sides = (Quantity(density_label([x]), t.kernel) for t in (own, self.term))
            yield Equation(tuple(sides), (x,), assuming=known)

    def description(self) -> Prose:
        name = show_named(*self.named)
        if self.cut is None:
            return (name,)
        if self.cut.discrete:
            return (name, *truncation(self.cut.lower, self.cut.upper))
        return (name, " truncated to ", show_range(self.cut.lower, self.cut.upper))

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
        if normal := _correlated_normal(variables, Term(kernel, region)):
            return Form(normal)
        joint = ENGINE.joint_solutions(Term(kernel, region))
        try:
            return next((Form(s.named, None, s) for s in joint if s.named), None)
        except LimitError:  # a rule's refusal to sum it all, which no family would meet
            return None
    (x,) = variables
    ranges = slices(region, x)
    if ranges is None or len(ranges) != 1:
        return None
    axis, rest = ranges[0]
    solutions = ENGINE.solutions(Integrand(kernel, x, axis, rest.along(x, axis)))
    try:
        solution, named = next((s, named) for s in solutions if (named := s.named))
    except (DivergenceError, StopIteration):
        return None
    ends = (axis.lower, axis.upper)
    whole = named.family == "PointMass" or Catalogued.of(named).support() == ends
    return Form(named, None if whole else axis, solution, Term(kernel, region))


def _correlated_normal(variables: Sequence[Symbol], term: Term) -> Named | None:
    """A normal vector in numbers. Independent entries, or letters, read better one at a time."""
    k, kernel = len(variables), term.kernel
    whole = not term.region.conditions and all(a == Interval() for a in term.region.axes.values())
    if not whole or kernel.powers or k > MOST_NAMED_FACTORS or kernel.symbols != set(variables):
        return None
    if (found := quadratic_form(kernel.exponent, variables)) is None:
        return None
    precision, shift = found
    if len(entries := [s for row in precision for s in row if isinstance(s, fmpq)]) < k * k:
        return None
    tied = any(s != 0 for i, row in enumerate(precision) for s in row[:i])
    if not tied or not all(balls.sign(pivot) > 0 for pivot in pivots(precision)):
        return None
    covariance = tuple(fmpq_mat(k, k, entries).inv().entries())
    mean = tuple(dot(row, shift) for row in square(covariance))
    return Named("MultivariateNormal", {"mean": mean, "covariance": covariance})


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
            region = stage.move.term.region
            for own, kernel in _integrated(stage.move):
                others = [x for x in region.axes if x not in own]
                inner = Term(kernel, region.without(frozenset(others)))
                form = None if others and region.conditions else recognise(own, [inner])
                if form is None or form.cut:
                    return None
                held = kernel.split(frozenset(own))[0].symbols
                given = names([x for x in others if x in held])
                found.append(((*names(own), *((" | ", *given) if given else ())), form))
            waiting += [stage.rest] if stage.rest else []
    return found


def _integrated(move: Move) -> list[tuple[list[Symbol], Kernel]]:
    """The sets of variables that a move takes out, each with a kernel that holds its factors."""
    if move.separated:
        return [([integrand.x], integrand.kernel) for integrand in move.separated]
    return [([x for x in move.term.region.axes if move.variable in (None, x)], move.term.kernel)]


def mixed_factors(
    found: Sequence[Term], only: Symbol | None = None
) -> tuple[Prose, list[Form]] | None:
    """Independent variables, of which some follow mixtures: in words, and the families named."""
    if len(found) < 2 or any(t.symbols - {*t.region.axes} for t in found):
        return None
    parts = independent_parts(found) or ()
    if len(parts) < 2:
        return None
    plain: list[tuple[Prose, Form]] = []
    mixed: list[Prose] = []
    named: list[Form] = []
    for part in (p for p in parts if only is None or only in p[0].region.axes):
        own = [*part[0].region.axes]
        forms = [recognise(own, [cell]) for cell in part[:MOST_DESCRIBED_PIECES]]
        known = [form for form in forms if form and not form.cut]
        if len(known) < len(part):
            return None
        named += known
        if not part[1:]:
            plain.append((names(own), known[0]))
            continue
        masses = [integrate([cell]).kernel for cell in part]
        if any(sign(mass) <= 0 for mass in masses):
            return None
        weights = [quoted(w := mass / total(masses), compact(w)) for mass in masses]
        law = mixture([form.description() for form in known], weights)
        mixed.append((*names(own), *distributed(law)))
    if not mixed:
        return None
    others = tuple(w for w in factors_in_words(plain) if w != ", independently")
    if len(mixed) == 1:
        link = " and, all independently, " if plain[1:] else " and, independently of that, "
        return (*others, *[link] * bool(plain), *mixed[0]), named
    words = [w for clause in filter(None, (others, *mixed)) for w in ("; ", *clause)]
    return (*words[1:], "; all independently"), named


def factors_in_words(factors: Sequence[tuple[Prose, Form]]) -> Prose:
    words = [
        w
        for name, form in factors[:MOST_NAMED_FACTORS]
        for w in (", ", *name, " ~ ", *form.description())
    ]
    more = [f", and {len(factors) - MOST_NAMED_FACTORS} more"] * (len(factors) > MOST_NAMED_FACTORS)
    independent = len(factors) > 1 and not any(" | " in name for name, _ in factors)
    return (*words[1:], *more, *[", independently"] * independent)


def truncation(lower: Scalar | None, upper: Scalar | None) -> Prose:
    """A cut that keeps its ends, which may have probability."""
    if lower is None:
        return () if upper is None else (" truncated to values up to ", quoted(upper))
    rest = (" up",) if upper is None else (" to ", quoted(upper))
    return (" truncated to values from ", quoted(lower), *rest)


def kept(x: Symbol, lower: Scalar | None, upper: Scalar | None) -> Label:
    """lower ≤ x ≤ upper, or as much of that as says something."""
    if upper is None and lower is not None:
        return Label("", arguments=(Leaf(x), " ≥ ", quoted(lower)))
    before = () if lower is None else (quoted(lower), " ≤ ")
    return Label(
        "", arguments=(*before, Leaf(x), *(() if upper is None else (" ≤ ", quoted(upper))))
    )


def show_range(lower: Scalar | None, upper: Scalar | None) -> Node:
    return Group(Label("", arguments=(quoted_end(lower, -1), ", ", quoted_end(upper, 1))))


def names(variables: Sequence[Symbol]) -> Prose:
    return between(", ", (show(variable(x)) for x in variables))


def density_label(variables: Sequence[Symbol], given_data: bool = False) -> Label:
    """p(θ), or p(θ | data)."""
    return Label("p", arguments=(*names(variables), *[" | data"] * given_data))


def conditional(x: Symbol, given: Prose) -> Node:
    """x | data, which no line break parts."""
    return Label("", arguments=(Leaf(x), " | ", *given)) if given else Leaf(x)


def follows(x: Symbol, given_data: bool) -> Prose:
    """x | data ~, before the name of a distribution."""
    return conditional(x, ("data",) * given_data), " ~ "


def show_density(term: Term) -> Node:
    """A normaliser in letters is cancelled against the rest, if that leaves a short formula."""
    if any(isinstance(base, SolvedIntegral) and base.symbols for base in term.kernel.powers):
        known = Facts(map(Sign.of, term.region.facts()))
        if not any(isinstance(b, Total) for b in term.kernel.flat.powers):
            return short_formula(term.kernel, known) or show(term.kernel.flat)
    shown = show(reduced(term).kernel)
    return _spread(term.kernel, shown) or shown


def _spread(kernel: Kernel, shown: Node) -> Node | None:
    """exp(−s)(1 − exp(−2s)) as exp(−s) − exp(−3s)."""
    whole = kernel.flat
    if not any(isinstance(base, Total) for base in whole.powers) or not whole.closed:
        return None
    if not whole.exponent or length(shown) > _LONGEST_SPREAD or whole.digits > _LONGEST_SPREAD:
        return None
    if not to_sympy((whole / exponential(whole.exponent)).exact).has(sympy.exp):
        return None
    spread = sympy.powsimp(to_sympy(whole.exact).expand())
    return show_expression(spread) if spread.is_Add and len(spread.args) <= _MOST_SPREAD else None


def _nested(region: Region) -> Region:
    """For words alone: a triangle as x in (0, y) and y in (0, 1), in place of its condition."""
    if region.simplices or not all(isinstance(axis, Interval) for axis in region.axes.values()):
        return region
    if not all(isinstance(c.scalar, Poly) and c.scalar.slopes for c in region.conditions):
        return region
    for x in region.axes:
        found = [(axis, part) for axis, rest in slices(region, x) or () for part in fold(rest)]
        if len(found) == 1 and not found[0][1].conditions:
            return Region({x: found[0][0], **found[0][1].axes})
    return region


def where(term: Term) -> Prose:
    """In words, the region of a term: "for θ in (1/2, 1)"."""
    parts: list[Prose] = []
    region = term.region
    if len(region.axes) == 1 and region.conditions:  # "x from 0 to n", not "from 0 to ∞, n ≥ x"
        (x,) = region.axes
        if (ranges := slices(region, x)) and len(ranges) == 1:
            region = ranges[0][1].along(x, ranges[0][0])
    elif len(region.axes) == 2 and region.conditions:
        region = _nested(region)
    for x, axis in region.axes.items():
        letter = show(variable(x))
        if isinstance(axis, Points):
            values = (quoted(v) if v is not None else Label("…") for v in table_rows(axis.values))
            parts.append((letter, " = ", *between(", ", values)))
        elif axis.discrete:
            parts.append(
                (
                    "whole ",
                    letter,
                    " from ",
                    quoted_end(axis.lower, -1),
                    " to ",
                    quoted_end(axis.upper, 1),
                )
            )
        elif axis.lower is not None or axis.upper is not None:
            parts.append((letter, " in ", show_range(axis.lower, axis.upper)))
    totals = (Condition(add(map(variable, shares)) - 1, "==") for shares in region.simplices)
    limits = listed(Leaf(c.expression()) for c in (*totals, *region.conditions))
    joined = [word for part in parts for word in (*part, ", ")][:-1]
    joined += (*[" with "] * bool(joined and limits), *limits)
    return (" for ", *joined) if joined else ()


def tabulated_axes(variables: Sequence[Symbol], terms: Sequence[Term]) -> list[Points] | None:
    """The values of each variable, if they are constants and a table can hold all their cases."""
    found: list[Points] = []
    for x in variables:
        points = Univariate(x, tuple(terms)).points()
        if points is None or any(map(symbols_of, points.values)):
            return None
        found.append(points)
        most = _MOST_CELLS if len(variables) == 2 else 2 * MOST_TABULATED
        if math.prod(len(own.values) for own in found) > most:
            return None
    return found


def formula(variables: Sequence[Symbol], terms: Sequence[Term]) -> Prose:
    """A distribution that has no name, in words and formulas."""
    found = [cell for term in terms for cell in cells(term)]
    if len(variables) > 1 and (factors := factorise(terms)):
        return factors_in_words(factors)
    if len(variables) > 1 and (levels := tabulated_axes(variables, terms)):
        sizes = " × ".join(str(len(points.values)) for points in levels)
        return (f"{_DISCRETE}{sizes} values",)
    if 1 < len(variables) <= MOST_NAMED_FACTORS and (mixed := mixed_factors(found)):
        return mixed[0]
    if len(variables) > MOST_NAMED_FACTORS:
        return (f"a distribution of {len(variables):,} variables",)
    points = Univariate(variables[0], tuple(terms)).points() if len(variables) == 1 else None
    count = len(points.values) if points else 0
    discrete = (f"{_DISCRETE}{count:,} value{'s' * (count > 1)}",)
    if points and (count <= MOST_TABULATED or len(found) > MOST_DESCRIBED_PIECES):
        return discrete
    if len(found) > MOST_DESCRIBED_PIECES:
        if all(cell.region.axes == found[0].region.axes for cell in found):
            return (_many_components(variables, found),)
        return (
            f"a distribution that is the sum of {len(found):,} formulas, each on its own range",
        )
    words: list[str | Node] = []
    if len(found) > 1 and all(forms := [recognise(variables, [cell]) for cell in found]):
        masses = (integrate([cell]).kernel for cell in found)
        weights = [quoted(mass, compact(mass)) for mass in masses]
        return mixture([form.description() for form in forms if form], weights)
    if points:
        return discrete
    for cell in gathered(found):
        axes = cell.region.axes
        for axis in axes.values():
            if isinstance(axis, Points) and len(axis.weights) == 1:
                cell *= axis.weights[0]
        kind = "the weight " if all(axis.discrete for axis in axes.values()) else "the density "
        density = quoted(cell.kernel, show_density(cell))
        words += ("; and " if words else "", kind, density, *where(cell))
        if any(isinstance(a, Points) and len(a.weights) > 1 for a in axes.values()):
            words.append(", times the prior weights")
        if latent := [show(variable(x)) for x in axes if x not in variables]:
            summed = all(axis.discrete for x, axis in axes.items() if x not in variables)
            words += (", with ", *listed(latent), " summed out" if summed else " integrated out")
    return tuple(words)


def gathered(found: Sequence[Term]) -> list[Term]:
    """With the formulas that share a region added up."""
    regions = [
        t.region for i, t in enumerate(found) if all(t.region != u.region for u in found[:i])
    ]
    groups = ([t.kernel for t in found if t.region == region] for region in regions)
    sums = (g[0] * len(g) if g.count(g[0]) == len(g) else total(g) for g in groups)
    return [*map(Term, sums, regions)]


def _many_components(variables: Sequence[Symbol], found: Sequence[Term]) -> str:
    """Formulas that share one range."""
    cases = [[c for c in t.region.conditions if c.symbols.isdisjoint(t.region.axes)] for t in found]
    if all(cases):
        letters = ", ".join(sorted({x.name for case in cases for c in case for x in c.symbols}))
        return f"a distribution whose formula goes by {letters}, in {len(found):,} cases"
    families = set()
    for cell in found:
        plain = cell.kernel.coefficient > 0 and len(found) <= _MOST_COMPONENTS
        form = recognise(variables, [cell]) if plain else None
        if form is None or form.cut:
            return f"a distribution that is the sum of {len(found):,} formulas"
        families.add(form.named.family)
    kind = f"{families.pop()} " if len(families) == 1 else ""
    return f"a mixture of {len(found)} {kind}distributions"


def few_values(dist: Univariate) -> Prose:
    """What follows a letter that has so few values that a sentence holds them; else nothing."""
    points = None if dist.symbols else dist.points()
    if points is None or not 1 < len(points.values) <= MOST_DESCRIBED_PIECES:
        return ()
    shares = [*dist.probabilities(points)]
    values = (" takes the values ", *listed(map(quoted, points.values)))
    if all(share == shares[0] for share in shares):
        return (*values, " with equal probabilities")
    tenths = any(isinstance(p := share.exact, fmpq) and p.q in (10, 100) for share in shares)
    chances = (quoted(share, decimal(share) if tenths else compact(share)) for share in shares)
    return (*values, " with the probabilities ", *listed(chances))


def mixture(components: Sequence[Prose], weights: Sequence[Node]) -> Prose:
    words: list[str | Node] = []
    for i, (component, weight) in enumerate(zip(components, weights, strict=True), 1):
        joint = "a mixture of " if i == 1 else " and " if i == len(weights) else ", "
        words += (joint, *in_words(component), " with weight ", weight)
    return tuple(words)


def family_words(named: Named) -> str:
    """An inverse gamma, a Student t."""
    words = re.findall("[A-Z][a-z]*", named.family)
    name = " ".join(word if word in _PROPER_NAMES else word.lower() for word in words)
    name = name.replace("log ", "log-")
    return ("an " if name[:1] in "aeio" else "a ") + name


def on_its_own(x: Symbol, form: Form, terms: Sequence[Term]) -> Prose:
    """The family of one variable of a joint distribution, and what was done to find it."""
    groups = (g.region for t in terms for cell in cells(t) for g in independent_groups(cell)[1])
    tied = {y: axis for r in groups if x in r.axes for y, axis in r.axes.items() if y != x}
    opening: Prose = ("On its own, ",)
    if tied:
        verb = "summed" if all(axis.discrete for axis in tied.values()) else "integrated"
        rest = listed(map(Leaf, tied)) if len(tied) <= MOST_DESCRIBED_PIECES else ("the rest",)
        opening = ("With ", *rest, f" {verb} out, ")
    return (*opening, Leaf(x), " follows ", *form.description(), ".")


def in_words(description: Prose) -> Prose:
    """A point mass as a sentence names it."""
    name = description[0]
    point = isinstance(name, Label) and name.head == "PointMass"
    return (
        ("a point mass at ", *name.arguments) if isinstance(name, Label) and point else description
    )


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
    if isinstance(first, str) and first.startswith(_DISCRETE) and len(description) == 1:
        size = first.removeprefix(_DISCRETE)
        return (*subject, " distribution of ", *names(variables), f" has {size}")
    verb = " has " if isinstance(first, str) and first.startswith("the ") else " is "
    return (*subject, " distribution of ", *names(variables), verb, *description)


def caption(role: str, variables: Sequence[Symbol] | None, description: Prose) -> Prose:
    if not role:
        return description
    return (role, *((" of ", *names(variables)) if variables else ()), ": ", *description)
