"""The steps to the highest point of a density or a likelihood in several variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel, Values
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.signs import essential, sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import as_derivative, evaluation
from symbayes.derivation.compact import column
from symbayes.derivation.display import quoted, show, show_arranged
from symbayes.derivation.formulas import between, listed, number, sum_of
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Equation,
    Explanation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    step,
)
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, add, symbols_of
from symbayes.explanation.in_numbers.mode_steps import DENSITY, LIKELIHOOD, Objective
from symbayes.explanation.letters.formulas import CERTIFIED, figure, is_opaque
from symbayes.explanation.letters.lettering import shape
from symbayes.explanation.queries.density import LetteredDensity
from symbayes.explanation.queries.information import signed
from symbayes.explanation.queries.log_slopes import log_derivative, log_slope, logarithm, oriented
from symbayes.numerics import profiles
from symbayes.numerics.derivatives import log_slope_terms, plain_log_slope
from symbayes.numerics.profiles import Stage

_LONGEST = 60  # in letters' worth, of a formula that is written out
_MOST_FACTORS = 6
_SAME_BITS = 256  # to which two exact routes to one peak must agree


class Searched(Protocol):
    """The peak of a curve in one variable."""

    @property
    def explanation(self) -> Explanation: ...


class Part(NamedTuple):
    """The peak of variables that are tied to no others, with the one way in which it was found."""

    term: Term
    values: Mapping[Symbol, Scalar]
    on_boundary: frozenset[Symbol] = NO_SYMBOLS
    assumed: tuple[Any, ...] = ()
    formulas: tuple[tuple[Symbol, Scalar], ...] = ()
    """Of the variables that equations fix, in the others."""
    shares: Mapping[Scalar, Scalar] | None = None
    stages: tuple[Stage, ...] = ()
    last: Searched | None = None
    concave: Values | None = None
    """The change of variables after which the logarithm is concave."""
    ranked: tuple[tuple[tuple[Scalar, ...], Kernel], ...] = ()


class Peak(NamedTuple):
    """The highest point of a product of parts."""

    parts: tuple[Part, ...]

    @property
    def values(self) -> dict[Symbol, Scalar]:
        return {x: v for part in self.parts for x, v in part.values.items()}

    @property
    def on_boundary(self) -> frozenset[Symbol]:
        """The variables that rest on an end of their range."""
        return NO_SYMBOLS.union(*(part.on_boundary for part in self.parts))


class _Answer(NamedTuple):
    kernel: Kernel
    label: Node | None


def label(objective: Objective, x: Symbol) -> Label:
    return Label(objective.label.head, arguments=(Leaf(x),))


def sought(variables: Sequence[Symbol], terms: Sequence[Term], *, written: bool) -> Iterator[Step]:
    """What is maximised, and where."""
    words: Prose = ("Seek the greatest likelihood over ", *listed(map(Leaf, variables)))
    if len(terms) > 1:
        yield step((*words, "."))
        return
    (term,) = terms
    limits = dict.fromkeys(c.expression() for c in essential(term.region.conditions))
    if 0 < len(limits) <= _MOST_FACTORS:
        words += (", where ", *listed(map(Leaf, limits)))
    stated: tuple[Equation, ...] = ()
    if written and (shape := _shape(Term(term.kernel.flat, term.region))):
        name = Label("L", arguments=between(", ", map(Leaf, variables)))
        posed, known = Quantity(name, term.kernel), _known(term.region)
        stated = (Equation((name, shape), tuple(variables), posed=posed, assuming=known),)
    yield Step((*words, "."), stated)


def steps(
    origin: Explanation,
    lettered: Callable[[], LetteredDensity | None] | None,
    objective: Objective,
    peak: Peak,
    kernels: Mapping[Symbol, Kernel],
) -> Iterator[Step]:
    yield from origin()
    answers = {x: _Answer(kernel, label(objective, x)) for x, kernel in kernels.items()}
    d = lettered() if lettered else None
    if d and (found := _in_letters(d, objective, peak, answers)):
        yield from found
        return
    alone = sum(bool(part.term.region.axes) for part in peak.parts) == 1
    for x, formula in (pair for part in peak.parts for pair in part.formulas):
        yield step(("The constraint gives ", Leaf(x), " = ", quoted(formula), "."))
    parts = list(peak.parts)
    if parts[0].ranked and not parts[0].term.region.axes:
        names = listed(map(Leaf, parts[0].values))
        yield step(
            ("For each value of ", *names, ", find the highest point in the other variables.")
        )
        yield from _in_numbers(objective, parts.pop(0), answers, alone=True)
        yield step(("The rest is the working for that value of ", *names, "."))
    if not alone:
        yield step(
            f"The {objective.name} is a product of factors that share no variable, so each is "
            "maximised on its own."
        )
    for part in parts:
        yield from _in_numbers(objective, part, answers, alone=alone, d=d if alone else None)


def in_letters(
    d: LetteredDensity, objective: Objective, peak: Peak, kernels: Mapping[Symbol, Kernel]
) -> list[Step] | None:
    """The steps to a peak that has a formula in the lesson's letters. The last has the numbers."""
    answers = {x: _Answer(kernel, label(objective, x)) for x, kernel in kernels.items()}
    return _in_letters(d, objective, peak, answers)


def score_steps(d: LetteredDensity) -> list[Step]:
    """The log-likelihood and its slope in letters, for a maximum that has no formula in them."""
    smooth = not any(axis.discrete for axis in d.lettered.term.region.axes.values())
    slopes = _lettered_slopes(d) if smooth else ()
    words = ("Differentiate the log-likelihood. Its slope is zero at a peak.",)
    return [*_logarithm(d), Step(words, slopes)] if slopes else []


def _logarithm(d: LetteredDensity) -> Iterator[Step]:
    """The log-likelihood in letters, if it is short."""
    term, own = d.lettered.term, frozenset(d.variables)
    kernel, known = shape(term.kernel, own), (*_known(term.region), *d.legend.facts)
    with suppress(SymbayesError):
        node = logarithm(kernel, oriented(kernel, d.legend, known))
        if length(node) <= _LONGEST and not is_opaque(node):
            name = Label("ℓ", arguments=between(", ", map(Leaf, d.variables)))
            posed = Call("log", (show_arranged(kernel),))
            words = ("The likelihood is highest where its logarithm is. Less a constant, that is",)
            yield Step(words, (Equation((name, node), posed=posed, assuming=known),))


def single(d: LetteredDensity, objective: Objective, term: Term, at: Kernel) -> list[Step] | None:
    """The steps to a peak in one variable, if that has a formula in the lesson's letters."""
    with suppress(SymbayesError):
        if at.closed and (found := profiles.stage(term, d.x)):
            peak = Peak((Part(term, {d.x: at.exact}, stages=(found,)),))
            return _in_letters(d, objective, peak, {d.x: _Answer(at, objective.label)})
    return None


def _in_letters(
    d: LetteredDensity, objective: Objective, peak: Peak, answers: Mapping[Symbol, _Answer]
) -> list[Step] | None:
    """The same stages in the lesson's letters, if they end on the same numbers."""
    if len(d.terms) > 1 or any(p.last or p.formulas or not p.stages for p in peak.parts):
        return None
    with suppress(SymbayesError, ValueError):
        region = d.terms[0].region
        (term,) = cells(Term(d.kernel, replace(region, given=(*region.given, *d.known))))
        found = []
        for known in (s for part in peak.parts for s in part.stages):
            if known.x not in term.region.axes:
                return None
            new = profiles.stage(term, known.x, proving=False) or _at_end(term, known, d)
            if not new or new.side != known.side:
                return None
            found.append(new)
            term = new.left
        values = profiles.solution(found, {})
        if term.region.axes or not all(
            _is_same(d.legend.value(values[x]), v) for x, v in peak.values.items()
        ):
            return None
        formulas = {x: arranged(values[x]) for x in answers}
        chains = (
            d.chain(a, formulas[x], *d.substituted(formulas[x], a.kernel))
            for x, a in answers.items()
        )
        last = Step(("So the highest point is at",), tuple(chains), detail="brief")
        turning = objective == LIKELIHOOD and not all(s.side for s in found)
        return [
            *d.opening,
            *(_logarithm(d) if turning else ()),
            *_stages(objective, found),
            last,
        ]
    return None


def _at_end(term: Term, known: Stage, d: LetteredDensity) -> Stage | None:
    """A stage whose slope keeps a sign that the numbers prove, and the letters alone do not."""
    x, lines = known.x, (linear(c.scalar, known.x) for c in term.region.conditions)
    ends = (cancel(-line[0] / line[1]) for line in lines if line and line[1])
    best = next((end for end in ends if d.legend.value(end) == known.best), None)
    if not known.side or best is None or not (slope := plain_log_slope(term.kernel, x)):
        return None
    poles = (f for f, k in factor(slope)[1].items() if k < 0)
    sides = ((f, sign_on(d.legend.value(f), known.term.region)) for f in poles)
    region = term.region.where(Condition(f * side, ">") for f, side in sides if side)
    left = (term := Term(term.kernel, region)).subs({x: best})
    return known._replace(term=term, slope=slope, best=best, left=left) if left else None


def _is_same(a: Scalar, b: Scalar) -> bool:
    """One number may be written in two ways, as √(s/9) and √s/3, or log 6 and log 2 + log 3."""
    if not (gap := cancel(a - b)):
        return True
    with balls.working(_SAME_BITS):
        return not symbols_of(gap) and bool(balls.ball(gap).contains(0))


def _in_numbers(
    objective: Objective,
    part: Part,
    answers: Mapping[Symbol, _Answer],
    *,
    alone: bool,
    d: LetteredDensity | None = None,
) -> Iterator[Step]:
    sides: dict[Symbol, Node] = {}
    words: Prose = ("So the highest point is at",)
    if not alone and not part.ranked and (shape := _shape(part.term)):
        yield step(("The factor in ", *listed(map(Leaf, part.values)), " is ", shape, "."))
    if not (part.term.region.axes or part.ranked):
        words = ("Put those values into the constraint.",)
    elif part.ranked:
        yield _ranking(objective, part)
        words = ("The first is higher than any other.",)
    elif part.shares:
        exponents = listed(map(figure, part.shares.values()))
        named = d and d.lettered.named and d.lettered.named.family == "Dirichlet"
        whose = ", each 1 less than its Dirichlet parameter," * bool(named)
        words = (*_LAGRANGE, f" The exponents{whose} are ", *exponents, ".")
        whole = figure(add(part.shares.values()))
        sides = {
            x: Fraction(figure(e), whole)
            for x, e in zip(part.values, part.shares.values(), strict=False)
        }
    elif part.concave is not None:
        yield from _concave(objective, part, d)
        exact = all(answers[x].kernel.closed for x in part.values)
        words = ("That point is unique." + f" It is found {CERTIFIED}." * (not exact),)
    else:
        yield from _stages(objective, part.stages, searched=part.last is not None)
        if part.last:
            x = next(
                x
                for x in part.values
                if x not in {s.x for s in part.stages} | {*dict(part.formulas)}
            )
            if part.stages and (shape := _shape(part.stages[-1].left)):
                yield step(("That leaves a multiple of ", shape, ", in ", Leaf(x), " alone."))
            elif part.stages:
                yield step(("Put that in, which leaves a function of ", Leaf(x), " alone."))
            search = _relabelled(part.last.explanation(), objective.label, label(objective, x))
            # A slope that is too long to show leaves a step of words alone.
            yield from (s for s in search if s.equations or s.table or not part.stages)
            if len(part.values) == 1:
                return
        if any(symbols_of(s.best) & part.values.keys() for s in part.stages):
            words = ("Substitute back, from the last variable to the first.",)
    chains = (
        evaluation(label(objective, x), *[sides[x]] if x in sides else [], value=a.kernel)
        for x, a in answers.items()
        if x in part.values
    )
    yield Step(words, tuple(chains), detail="brief")


_LAGRANGE = (
    "The shares total 1, and the logarithm is the sum of each exponent times the logarithm of its "
    "share, which is concave. By Lagrange's method, exponent/share is the same for every share "
    "that is not zero. So each share is its exponent over the sum of the exponents.",
)


def _relabelled(found: Iterable[Step], old: Label, new: Label) -> Iterator[Step]:
    for s in found:
        if s.equations and s.equations[0].sides[0] == Label("L"):
            continue
        chains = (
            replace(e, sides=(new, *e.sides[1:])) if e.sides[0] == old else e for e in s.equations
        )
        yield replace(s, equations=tuple(_of_slope(e, new) for e in chains))


def _of_slope(chain: Equation, of: Label) -> Equation:
    if chain.sides[0] != Label("slope"):
        return chain
    return replace(
        chain, sides=(Label("", arguments=("slope in ", *of.arguments)), *chain.sides[1:])
    )


def _shape(term: Term) -> Node | None:
    kernel = term.kernel.split(term.region.variables)[0]
    if not kernel.symbols or len(kernel.powers) > _MOST_FACTORS:
        return None
    node = show_arranged(kernel)
    return Quantity(node, kernel) if length(node) <= _LONGEST else None


def _known(region: Region) -> tuple[Condition, ...]:
    return (
        *(replace(c, relation=">") for c in region.facts() if c.relation != "=="),
        *region.given,
    )


def _slope(term: Term, x: Symbol, slope: Node) -> Equation:
    kernel = term.kernel.split(frozenset({x}))[0]
    logarithm = Call("log", (Call("Abs", (show(kernel),)),))
    claimed = as_derivative(slope, logarithm, x, _known(term.region))
    return Equation((_slope_label(x), claimed))


def _stages(
    objective: Objective, found: Sequence[Stage], *, searched: bool = False
) -> Iterator[Step]:
    for i, s in enumerate(found):
        others = [y for y in s.term.region.axes if y != s.x and y in symbols_of(s.slope)]
        words: Prose = ()
        if not i and (len(found) > 1 or searched):
            words = (f"Maximise the logarithm of the {objective.name} one variable at a time. ",)
        elif i and s.x in symbols_of(found[i - 1].slope):
            words = ("Put that in. ",)
        if others:
            words += ("With ", *listed(map(Leaf, others)), " fixed, differentiate")
        else:
            words += ("Differentiate",)
        words += (" the logarithm" * (len(found) == 1 and not searched), " in ", Leaf(s.x), ". ")
        slope, best = signed(cancel(s.slope), s.term.region), arranged(s.best)
        if s.side < 0 and not isinstance(slope, Sum | Negative):  # its sign is the point
            slope = Negative(arranged(cancel(-s.slope)))
        if max(length(slope), length(best)) > _LONGEST:
            course = "keeps its sign" if s.side else "is zero once, where it turns negative"
            yield step((*words, f"The slope {course}, which gives the best ", Leaf(s.x), "."))
            continue
        if s.side:
            way, end = ("positive", "upper") if s.side > 0 else ("negative", "lower")
            words += (f"The slope stays {way}, so the {end} end is best: ", Leaf(s.x), " = ")
            words += (quoted(s.best, best), ".")
        else:
            # An estimate of 0 has no digits to compare, so 1 is added to both sides.
            level = Equation(
                (Sum((put_in(slope, {s.x: Leaf(IT)}), number(1))), number(1)),
                assuming=_known(s.left.region),
            )
            words += ("The slope passes from positive to negative at ", Leaf(s.x), " = ")
            words += (Claimed(best, level), ".")
        yield Step(words, (_term_by_term(_slope(s.term, s.x, slope), s),))


def _term_by_term(chain: Equation, s: Stage) -> Equation:
    """The sum that differentiating gives, before any form with one denominator."""
    name, whole = chain.sides
    apart = None if s.side else log_slope(s.term.kernel.split(frozenset({s.x}))[0], s.x)
    if not (isinstance(apart, Sum) and isinstance(whole, Claimed)):
        return chain
    first = replace(whole, shown=apart)
    sides = (first,) if isinstance(whole.shown, Sum) else (first, whole.shown)
    return Equation((name, *sides), assuming=_known(s.term.region))


def _lettered_slopes(d: LetteredDensity) -> tuple[Equation, ...]:
    """Each slope of the logarithm in the lesson's letters, if all are short."""
    term, own = d.lettered.term, frozenset(d.variables)
    if d.family or d.opening or term.region.variables != own or term.region.simplices:
        return ()
    kernel, known = term.kernel.split(own)[0], (*term.region.facts(), *d.legend.facts)
    whole, region = Call("log", (show_arranged(kernel),)), oriented(kernel, d.legend, known)
    with suppress(SymbayesError):
        slopes = {x: log_derivative(kernel, own, region, x) for x in d.variables}
        if not any(length(node) > _LONGEST or is_opaque(node) for node in slopes.values()):
            return tuple(
                Equation((_slope_label(x), as_derivative(node, whole, x, known)))
                for x, node in slopes.items()
            )
    return ()


def _slope_label(x: Symbol) -> Label:
    return Label("", arguments=("slope in ", Leaf(x)))


def _concave(objective: Objective, part: Part, d: LetteredDensity | None) -> Iterator[Step]:
    assert part.concave is not None
    words: Prose = (f"The logarithm of the {objective.name} is concave",)
    if part.concave:
        words += (" after a one-to-one change of the parameters",)
    words += (". So a point at which ",)
    if resting := [x for x in part.values if x in part.on_boundary]:
        words += ("the slope in ", *listed(map(Leaf, resting)), " points out of the range, and ")
        words += ("every other slope is zero, is the highest of all.",)
    else:
        words += ("every slope is zero is the highest of all.",)
    if d and (lettered := _lettered_slopes(d)):
        yield Step(words, lettered)
        return
    term, chains = part.term, []
    few = len(term.kernel.powers) <= _MOST_FACTORS and not part.formulas
    for x in term.region.axes if few else ():
        slope = sum_of([show(t) for t in log_slope_terms(term.kernel, x)])
        chains.append(_slope(term, x, slope) if length(slope) <= _LONGEST else None)
    yield Step(words, tuple(filter(None, chains)) if all(chains) else ())


def _ranking(objective: Objective, part: Part) -> Step:
    what = "probability" if objective == DENSITY and part.term.region.axes else objective.name
    heights = [height for _, height in part.ranked]
    # A factor on its own has lost its constant.
    ratios = column([h / heights[0] for h in heights])
    rows = tuple(
        (*((quoted(v),) for v in case), cell)
        for (case, _), cell in zip(part.ranked, ratios, strict=True)
    )
    header: tuple[Prose, ...] = (*((Leaf(x),) for x in part.values), (f"relative {what}",))
    words = f"Compare the {what} of every case. These are the highest, each over the first."
    return Step((words,), table=Table(header, rows, keys=len(part.values)))
