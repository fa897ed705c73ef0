"""Joint modes and maximum likelihood: the one point at which a surface is proved highest."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.evaluation import enclosure, sign
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, product, total
from symbayes.algebra.regions import Condition, Points, Region, size_of
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.data.reading import shown
from symbayes.derivation.tree import Step
from symbayes.distributions.queries import modes
from symbayes.distributions.queries.answers import ClosedForm, InKernels, as_certified, spoken
from symbayes.errors import InputError, SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Scalar, Symbol, add, symbols_of, to_sympy
from symbayes.explanation.in_numbers.mode_steps import DENSITY, LIKELIHOOD, Objective
from symbayes.explanation.queries import joint_peaks
from symbayes.explanation.queries.joint_peaks import Part, Peak
from symbayes.integration.engine import integrate, listing
from symbayes.integration.univariate import Univariate
from symbayes.numerics import profiles
from symbayes.numerics.concavity import concave_coordinates
from symbayes.numerics.krawczyk import ConcavePeak, NoPeak, level_residuals
from symbayes.numerics.ranking import RANKING_BITS, are_equal
from symbayes.numerics.roots import CertifiedRoot, Residuals
from symbayes.results.estimates import Estimates
from symbayes.results.named_answer import NamedAnswer
from symbayes.results.provisos import Premise
from symbayes.results.result import Result
from symbayes.runtime.progress import progress

if TYPE_CHECKING:
    from symbayes.distributions.queries.moments import Question
    from symbayes.explanation.structure import Data

_MOST_CASES = 20_000  # of a table that is searched
_MOST_PEAKS = 1000  # cases that each have a peak of their own
_MOST_RANKED = 4  # cases that a derivation or a message shows

Case = tuple[Scalar, ...]


def mode(question: Question) -> Estimates:
    explain = partial(joint_peaks.steps, question.origin, question.lettered, DENSITY)
    return _estimates(question.variables, question.terms, DENSITY, explain, question.premises)


def maximum_likelihood(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    premises: tuple[Premise, ...],
    data: Callable[[], Data],
    taken: frozenset[Symbol],
) -> Estimates:
    from symbayes.explanation.lessons.likelihood_lesson import Maximised

    stated = Maximised(tuple(variables), tuple(terms), data, taken)
    return _estimates(variables, terms, LIKELIHOOD, stated.joint, premises)


def _estimates(
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    objective: Objective,
    explain: Callable[[Peak, Mapping[Symbol, Kernel]], Iterable[Step]],
    premises: tuple[Premise, ...],
) -> Estimates:
    """The highest point as results, which share one derivation."""
    peak = highest_point(variables, terms, objective)
    kernels = {x: _kernel(part, x) for part in peak.parts for x in part.values}
    kernels = {x: kernels[x] for x in variables}
    steps = partial(explain, peak, kernels)
    assumed = (*(c for part in peak.parts for c in part.assumed), *premises)
    found = Estimates()
    for x, kernel in kernels.items():
        result = Result(kernel, joint_peaks.label(objective, x), steps, assumed)
        found[x] = NamedAnswer(result) if label_of(peak.values[x]) else result
    return found


def _kernel(part: Part, x: Symbol) -> Kernel:
    value = part.values[x]
    if isinstance(value, Poly) and to_sympy(value).has(CertifiedRoot):
        return InKernels({}).scalar(value)
    if label_of(value) or symbols_of(value) or part.term.symbols - part.values.keys():
        return as_kernel(value)
    return as_kernel(ClosedForm(value, partial(_residuals, part, x)))


def _residuals(part: Part, x: Symbol) -> Residuals:
    if part.ranked:
        return as_certified(*(height for _, height in part.ranked))
    term = profiles.without_equalities(part.term)[0]
    if (
        part.on_boundary
        or not term.region.axes
        or any(axis.discrete for axis in term.region.axes.values())
    ):
        return as_certified(as_kernel(part.values[x]))
    free = {y: part.values[y] for y in term.region.axes}
    return level_residuals(term, free, x if x in free else next(iter(free)))


def highest_point(
    variables: Sequence[Symbol], terms: Sequence[Term], objective: Objective = DENSITY
) -> Peak:
    """The global maximum of terms, which need not total 1. It is refused unless it is unique."""
    own = frozenset(variables)
    if len(terms) == 1 and any(c.relation == "==" for c in terms[0].region.conditions):
        reduced, formulas = profiles.without_equalities(terms[0])
        if formulas:  # a constraint has no volume, and would leave no cell
            peak = highest_point([x for x in variables if x not in formulas], [reduced], objective)
            values = {x: cancel(substitute(s, peak.values)) for x, s in formulas.items()}
            return Peak((*peak.parts, Part(Term(ONE), values, formulas=(*formulas.items(),))))
    found = [cell for term in terms for cell in cells(term)]
    if not found:
        raise InputError(
            f"The {objective.name} is zero everywhere, so it has no maximum. Check that the "
            "sampling model can give these data."
        )
    finite = [x for x in variables if _count([x], found)]
    groups = independent_groups(found[0])[1] if len(found) == 1 else []
    tied = any(0 < len(g.region.variables & {*finite}) < len(g.region.axes) for g in groups)
    if 0 < len(finite) < len(own) and (tied or not groups):
        return _by_cases(finite, [x for x in variables if x not in finite], found, objective)
    if len(found) == 1 and found[0].region.variables == own:
        groups.sort(key=lambda group: min(map(variables.index, group.region.axes)))
        whole = len(groups) > 1 and 0 < _count(variables, found) <= _MOST_RANKED**2
        if not whole:
            return Peak(tuple(_part(group, objective) for group in groups))
    if _count(variables, found):
        return Peak((_by_table(variables, found, objective),))
    single = "is an integral over other unknowns" if len(found) == 1 else "has several formulas"
    raise _uncertified(objective, own, f"it {single}")


def _uncertified(objective: Objective, variables: frozenset[Symbol], why: str) -> UnsolvedError:
    remedy = (
        "Ask for the mode of each .marginal, or for the means"
        if objective == DENSITY
        else "Fix all but one at values, or put priors on them and ask the posterior"
    )
    return UnsolvedError(
        f"No point could be certified as the highest of the {objective.name} of "
        f"{listing(variables)}: {why}. {remedy}."
    )


def _part(term: Term, objective: Objective) -> Part:
    """The peak of variables that are tied to each other, and to no others."""
    variables = [*term.region.axes]
    if len(variables) > 1 and _count(variables, [term]):
        return _by_table(variables, [term], objective)
    if len(variables) > 1 and (powers := profiles.shares(term)):
        return _by_shares(term, powers, objective)
    reduced, formulas = profiles.without_equalities(term)
    if formulas:
        reduced, *others = cells(reduced)
        if others:
            raise _uncertified(objective, term.region.variables, "it has several formulas")
    part = _by_profile(reduced, objective)
    values = {x: substitute(s, part.values) for x, s in formulas.items()}
    return part._replace(term=term, values={**part.values, **values}, formulas=(*formulas.items(),))


def _by_shares(term: Term, powers: dict[Scalar, Scalar], objective: Objective) -> Part:
    for share, e in powers.items():
        if e and sign_on(e, term.region) == -1:
            raise InputError(
                f"The {objective.summit} is not unique: the {objective.name} is infinite wherever "
                f"{share} = 0. {objective.remedy}"
            )
    if not (whole := add(powers.values())):
        raise _flat(objective, term.region.variables)
    assumed = (*(Condition(e) for e in powers.values()), Condition(whole, ">"))
    values = dict(zip(term.region.axes, (cancel(e / whole) for e in powers.values()), strict=False))
    edge = term.region.variables if 0 in powers.values() else NO_SYMBOLS
    return Part(term, values, edge, tuple(c for c in assumed if c.symbols), shares=powers)


def _flat(objective: Objective, variables: frozenset[Symbol]) -> InputError:
    return InputError(
        f"The {objective.summit} is not unique: the {objective.name} is equally high at many "
        f"values of {listing(variables)}. {objective.remedy}"
    )


def _by_profile(term: Term, objective: Objective) -> Part:
    """Exactly as far as formulas go. What they leave is searched, if it is one variable whose
    profile is algebraic; or else the whole must be log-concave."""
    found = tuple(profiles.stages(term))
    left = found[-1].left if found else term
    rest, variables = [*left.region.axes], term.region.variables
    if rest and left.kernel.symbols.isdisjoint(rest) and len(variables) > 1:
        raise _flat(objective, variables)
    rational = all(isinstance(e, fmpq) for e in left.kernel.powers.values())
    hard = len(rest) > 1 or (rest and found and not (rational and len(left.kernel.powers) < 12))
    if hard and (part := _by_concavity(term, objective)):
        return part
    if len(rest) > 1:
        why = "no formula gives it, and the logarithm is not known to be concave"
        raise _uncertified(objective, variables, why)
    last, values = None, {}
    if rest:
        (x,) = rest
        shape = Term(left.kernel.split(frozenset(rest))[0], left.region) if found else left
        try:
            last = modes.maximum(Univariate(x, (shape,)), objective)
        except UnsolvedError:
            if not found:
                raise
            raise _uncertified(objective, variables, "the slope's sign stays in doubt") from None
        values = {x: last.kernel.exact}
    edge = {s.x for s in found if s.side}
    edge |= {
        x for x, v in values.items() if v in (left.region.axes[x].lower, left.region.axes[x].upper)
    }
    try:
        values = profiles.solution(found, values)
        regular = all(cancel(substitute(s.pivot, values)) for s in found)
        regular = regular and bool(edge or term.kernel.subs(values).coefficient)
    except SymbayesError:
        regular = False
    # A scale that shrinks to 0, as it does where the fit is perfect, leaves no maximum.
    if not regular or (edge and found and not _is_attained(term, values)):
        raise InputError(
            f"The {objective.name} has no one highest point: it is unbounded or flat at an edge "
            f"of the range of {listing(variables)}, as when a model fits the data exactly. "
            f"{objective.remedy}"
        )
    assumed = (*(c for s in found for c in s.assumed), *(last.assumed if last else ()))
    return Part(term, values, frozenset(edge), assumed, stages=found, last=last)


def _is_attained(term: Term, values: dict[Symbol, Scalar]) -> bool:
    try:
        return bool(term.kernel.subs(values).coefficient)
    except SymbayesError:
        return False


def _binding(term: Term, objective: Objective) -> list[str]:
    """The edges that cut off the peak which a term would have without its conditions."""
    whole = Term(term.kernel, Region(term.region.axes, given=term.region.given))
    with suppress(SymbayesError, NoPeak):
        if term.region.conditions and concave_coordinates(whole) is not None:
            at = {
                x: balls.ball(v) for x, v in ConcavePeak(whole, objective.summit).values().items()
            }
            broken = (c for c in term.region.conditions if not balls.ball(c.scalar, at) > 0)
            return [" = ".join(map(shown, c.expression().args)) for c in broken]
    return []


def _by_concavity(term: Term, objective: Objective) -> Part | None:
    region = term.region
    if letters := term.kernel.symbols - region.variables:
        raise _uncertified(objective, region.variables, f"it has no formula in {listing(letters)}")
    if any(axis.discrete for axis in region.axes.values()):
        return None
    if (change := concave_coordinates(term)) is None:
        return None
    try:
        peak = ConcavePeak(term, objective.summit)
    except NoPeak:
        if edges := _binding(term, objective):
            raise UnsolvedError(
                f"The {objective.name} of {listing(region.variables)} rises up to the boundary "
                f"of its range, where {' or '.join(edges)}, so it has no peak inside. "
                f"{objective.remedy}"
            ) from None
        raise UnsolvedError(
            f"No highest point of the {objective.name} of {listing(region.variables)} was found. "
            "It may keep rising, as when a predictor separates the outcomes; be flat along a line, "
            "as when one predictor repeats another; or be highest where a rate or a probability "
            f"is 0. {objective.remedy}"
        ) from None
    except UnsolvedError:
        return None
    return Part(term, peak.values(), frozenset(peak.ends), concave=change)


def _count(variables: Sequence[Symbol], terms: Sequence[Term]) -> int:
    """How many cases there are, or 0 if they are not finitely many."""
    sizes = [math.prod(size_of(t.region.axes[x]) for x in variables) for t in terms]
    return sum(sizes) * all(sizes)


def _cases(variables: Sequence[Symbol], term: Term) -> Iterator[tuple[Case, Term]]:
    """What is left of a term at each value of some finite variables."""
    axes = []
    for axis in (term.region.axes[x] for x in variables):
        if isinstance(axis, Points):
            axes.append([*zip(axis.values, axis.weights, strict=True)])
        else:
            assert axis.lower is not None
            axes.append([(axis.lower + i, fmpq(1)) for i in range(size_of(axis))])
    for row in progress([*itertools.product(*axes)], "cases"):
        case, weights = zip(*row, strict=True)
        if rest := term.subs(dict(zip(variables, case, strict=True))):
            yield case, rest * product([*map(as_kernel, weights)])


def heights(variables: Sequence[Symbol], terms: Sequence[Term]) -> dict[Case, Kernel]:
    """The value of some terms at each case of finite variables."""
    found: dict[Case, list[Kernel]] = {}
    for case, rest in (pair for term in terms for pair in _cases(variables, term)):
        height = integrate([rest]).kernel if rest.region.axes else rest.kernel
        found.setdefault(case, []).append(height)
    return {case: total(parts) for case, parts in found.items()}


def _by_table(variables: Sequence[Symbol], terms: Sequence[Term], objective: Objective) -> Part:
    own = frozenset(variables)
    if (count := _count(variables, terms)) > _MOST_CASES:
        why = f"it has {count:,} cases, and at most {_MOST_CASES:,} are searched"
        raise _uncertified(objective, own, why)
    return _highest_case(variables, heights(variables, terms), objective)._replace(term=terms[0])


def _by_cases(
    finite: Sequence[Symbol], others: Sequence[Symbol], terms: Sequence[Term], objective: Objective
) -> Peak:
    """The highest of the peaks in the other variables, one for each case of the finite ones."""
    if _count(finite, terms) > _MOST_PEAKS:
        why = f"at most {_MOST_PEAKS} cases of {listing(finite)} are searched"
        raise _uncertified(objective, frozenset({*finite, *others}), why)
    cases: dict[Case, list[Term]] = {}
    for case, rest in (pair for term in terms for pair in _cases(finite, term)):
        cases.setdefault(case, []).extend(cells(rest))
    peaks, table = {}, {}
    for case, parts in progress([pair for pair in cases.items() if pair[1]], "peaks"):
        try:
            peaks[case] = highest_point(others, parts, objective)
            table[case] = total(part.kernel.subs(peaks[case].values) for part in parts)
        except SymbayesError:
            table.pop(case, None)
        if case not in table or len(parts) > 1:
            where = ", ".join(f"{x} = {spoken(v)}" for x, v in zip(finite, case, strict=True))
            why = f"no one peak is found where {where}"
            raise _uncertified(objective, frozenset({*finite, *others}), why)
    best = _highest_case(finite, table, objective)
    return Peak((best, *peaks[best.ranked[0][0]].parts))


def _highest_case(
    variables: Sequence[Symbol], table: dict[Case, Kernel], objective: Objective
) -> Part:
    own = frozenset(variables)
    held = (*(h.flat.symbols for h in table.values()), *(symbols_of(v) for c in table for v in c))
    if letters := NO_SYMBOLS.union(*held):
        raise _uncertified(objective, own, f"it depends on {listing(letters)}")
    with balls.working(RANKING_BITS):
        sizes = {case: enclosure(height, RANKING_BITS) for case, height in table.items()}
        order = sorted(sizes, key=lambda case: sizes[case].mid(), reverse=True)
        tied = [case for case in order if not sizes[case] < sizes[order[0]]][:_MOST_RANKED]
    if len(tied) > 1:
        proved = are_equal([table[case] for case in tied])
        named = " and at ".join(f"({', '.join(map(spoken, case))})" for case in tied)
        raise InputError(
            f"The {objective.summit} is not unique{'' if proved else ', as far as digits can tell'}"
            f": ({', '.join(map(str, variables))}) is highest at {named}. "
            f"{'Compare them with .pmf.' if objective == DENSITY else objective.remedy}"
        )
    ranked = tuple((case, table[case]) for case in order[:_MOST_RANKED] if sign(table[case]))
    return Part(Term(ONE), dict(zip(variables, order[0], strict=True)), ranked=ranked)
