"""`integrate`: cut a sum of terms into independent pieces, and hand each to the first rule that
knows it. What was done is kept, as stages, for the derivation."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from itertools import repeat

from flint import fmpq

from symbayes import limits
from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.curved_cuts import curved_slices, inside
from symbayes.algebra.cuts import slices
from symbayes.algebra.expressions import BRANCHING
from symbayes.algebra.factors import Indicator, SolvedIntegral
from symbayes.algebra.inequalities import TRUE, Facts, Sign
from symbayes.algebra.kernel import (
    ONE,
    Base,
    GammaFunction,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    power,
    product,
    total,
)
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Condition, Integers, Region
from symbayes.algebra.signs import essential, may_vanish, sign_on
from symbayes.algebra.statistics import columns_of, has_slots, require_fixed_sizes, statistics_of
from symbayes.algebra.terms import Term, bound_in, times
from symbayes.errors import DivergenceError, UnsolvedError
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Generator,
    Poly,
    Symbol,
    is_function,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.integration.rule import (
    Integrand,
    JointProblem,
    MultivariateRule,
    Solution,
    UnivariateRule,
)
from symbayes.integration.rules.multivariate.long_mixtures import is_long_mixture
from symbayes.integration.rules.order import MULTIVARIATE, NUMERICAL, REWRITES, UNIVARIATE
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record
from symbayes.special.parabolic_cylinder import ParabolicCylinder

_MOST_DEAD_ENDS = 24  # orders of integration that are tried and given up
_FEW_GROUPS = 5  # with more, a second search for a closed form would take too long


@record
class Move:
    """Rules applied to a term: its integral is `factor` times that of the `remainder`, if any."""

    term: Term
    solutions: tuple[Solution, ...]
    factor: Kernel
    remainder: tuple[Term, ...] | None
    variable: Symbol | None = None
    """The one variable that was integrated, with a solution for each of its ranges."""

    @property
    def separated(self) -> list[Integrand]:
        return [integrand for solution in self.solutions for integrand in solution.separated]

    @property
    def conditions(self) -> Iterator[Condition]:
        """What the solutions assume, beyond what the case that each belongs to says already."""
        ranges = self.remainder if self.variable is not None else None
        for i, solution in enumerate(self.solutions):
            case = ranges[i].region.conditions if ranges else ()
            yield from (c for c in solution.conditions if not case or c in essential([*case, c]))
            region = ranges[i].region if ranges else self.term.region
            for c in solution.conditions:  # `_applies` may have taken free symbols to be positive
                if c.symbols & region.variables and (positive := _free_positive(c, region)):
                    yield from positive if sign_on(c.scalar, region) != 1 else ()


@record
class Stage:
    """A move, and the working of what it left."""

    move: Move
    rest: Worked | None

    @property
    def value(self) -> Kernel:
        return self.move.factor * self.rest.value if self.rest else self.move.factor


class _Solved:
    """Stages in one variable, by their terms. The cells of a model often share some."""

    def __init__(self, stages: Iterable[Stage] = ()) -> None:
        alone = (stage for stage in stages if len(stage.move.term.region.axes) == 1)
        self._stages = {self._key(stage.move.term): stage for stage in alone}

    @staticmethod
    def _key(term: Term) -> Hashable:
        ((x, axis),) = term.region.axes.items()
        return x, axis.lower, axis.upper, term.kernel, term.kernel.exponent

    def get(self, term: Term) -> Stage | None:
        stage = self._stages.get(self._key(term)) if len(term.region.axes) == 1 else None
        return stage if stage and stage.move.term == term else None

    def add(self, term: Term, stage: Stage) -> Stage:
        if len(term.region.axes) == 1:
            self._stages[self._key(term)] = stage
        return stage


@record
class Part:
    """One cell: a constant times independent integrals."""

    term: Term
    constant: Kernel
    stages: tuple[Stage, ...]

    @property
    def value(self) -> Kernel:
        return product((self.constant, *(stage.value for stage in self.stages)))


@record
class Worked(SolvedIntegral):
    """An integral with the record of how it was found."""

    parts: tuple[Part, ...]
    assumed: tuple[Condition, ...] = ()
    """What else its symbols must satisfy, as for absolute convergence."""

    @property
    def kernel(self) -> Kernel:
        return power(self, 1)

    @cached_property
    def solved(self) -> _Solved:
        return _Solved(stage for part in self.parts for stage in part.stages)

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """What the value assumes of the symbols that stay in it."""
        found = list(self.assumed)
        for part in self.parts:
            found += part.term.region.given
            case = part.term.region.conditions  # what a case says itself is not assumed of all
            for stage in part.stages:
                for c in (*stage.move.conditions, *(stage.rest.conditions if stage.rest else ())):
                    found += [c] * (not case or (c not in case and c in essential([*case, c])))
        bound = bound_in(self.terms) if found else None
        if bound is None or not (found := [c for c in found if bound.isdisjoint(c.symbols)]):
            return ()
        free = NO_SYMBOLS.union(*(term.symbols for term in self.terms))
        return tuple(c for c in dict.fromkeys(found) if c.symbols and c.symbols <= free)


class Dimensions(IntEnum):
    """How many dimensions may be left to certified quadrature."""

    NONE = 0
    ONE = 1
    TWO = 2


@record
class Engine:
    """The rules to try, each kind in its order; see `rules/order.py`.

    The package uses `ENGINE`. To try other rules, build another with `dataclasses.replace`.
    """

    multivariate: tuple[type[MultivariateRule], ...]
    univariate: tuple[type[UnivariateRule], ...]
    rewrites: tuple[type[MultivariateRule], ...]
    numerical: tuple[type[MultivariateRule], ...]

    def integrate(self, terms: Iterable[Term], most: Dimensions = Dimensions.TWO) -> Worked:
        """The sum of the terms' integrals over all their axes. Nothing long is computed yet."""
        posed = tuple(terms)
        require_fixed_sizes(posed)
        try:
            return _Backtracking(self).integrate(posed, Dimensions.ONE)
        except UnsolvedError:
            if most < Dimensions.TWO or all(len(term.region.axes) < 2 for term in posed):
                _require_short_sums(posed)
                raise
        return _Backtracking(self).integrate(posed, most)

    def value(self, term: Term) -> Kernel:
        return self.integrate([term]).kernel

    def solutions(
        self, integrand: Integrand, without: type[UnivariateRule] | None = None
    ) -> Iterator[UnivariateRule]:
        """What each rule for one variable makes of it, in their order."""
        for rule in self.univariate:
            if rule is not without and (found := rule.match_using(integrand, self)):
                yield found

    def joint_solutions(self, term: Term) -> Iterator[MultivariateRule]:
        """What each rule for several variables makes of it, in their order."""
        return filter(None, map(JointProblem(term, NO_SYMBOLS, self).solution, self.multivariate))

    def line_move(self, term: Term, x: Symbol) -> Move | None:
        """The move that integrates this variable alone, if a rule knows it."""
        sliced = None if x in _tied(term.region) else _sliced(term, x)
        return sliced and _line_move(self, term, None, *sliced)

    def lesson(self, stage: Stage) -> Stage:
        """The stage as its steps show it: a small one is worked again by more elementary rules."""
        if small := {type(s) for s in stage.move.solutions if s.is_small}:
            rest = replace(self, multivariate=tuple(r for r in self.multivariate if r not in small))
            with suppress(UnsolvedError):
                return rest.lesson(_Backtracking(rest)._stage(stage.move.term, Dimensions.NONE))
        return stage

    def marginalise(
        self, terms: Iterable[Term], keep: frozenset[Symbol]
    ) -> tuple[tuple[Term, ...], tuple[Move, ...]]:
        """Integrate out as many other variables as closed forms allow; also give the moves."""
        done: list[Term] = []
        moves: list[Move] = []
        waiting = list(terms)[::-1]
        require_fixed_sizes(waiting)
        while waiting:
            for cell in (found := list(cells(waiting.pop()))):
                constant, groups = independent_groups(cell)
                made = [self._marginalising_move(group, keep, constant) for group in groups]
                if not any(made):
                    done.append(cell)
                    continue
                moves += filter(None, made)
                constant *= product(move.factor for move in made if move)
                left: tuple[Term, ...] = (Term(constant, Region(given=cell.region.given)),)
                for group, move in zip(groups, made, strict=True):
                    if (rest := move.remainder if move else [group]) is not None:
                        left = times(left, rest)
                if found[1:] or any(move and move.remainder is not None for move in made):
                    waiting += left[::-1]
                else:  # what is left has been tried already
                    done += left if constant.coefficient else ()
        return tuple(done), tuple(moves)

    def _marginalising_move(
        self, group: Term, keep: frozenset[Symbol], constant: Kernel
    ) -> Move | None:
        if group.region.variables <= keep:
            return None
        if group.region.variables.isdisjoint(keep):
            # A posterior holds its marginal likelihood, for which this was integrated already.
            known = (b.solved.get(group) for b in constant.powers if isinstance(b, Worked))
            if stage := next(filter(None, known), None):
                worked = Worked((group,), stage.value, (Part(group, ONE, (stage,)),))
                return Move(group, (), worked.kernel, None)
            return Move(group, (), self.value(group), None)
        if any(is_long_mixture(group, x, self) for x in keep & group.region.variables):
            return None  # one formula serves all its components
        for move in _exact_moves(self, group, keep):
            if move.remainder == (group,):  # a rule has found it best left whole
                break
            freed = move.separated or any(s.is_bulk for s in move.solutions)
            if freed or all(map(_is_plain, move.remainder or ())):
                x = move.variable
                needed = x is not None and any(r.needs(x, group, self) for r in self.numerical)
                return None if needed else move
        return None


ENGINE = Engine(MULTIVARIATE, UNIVARIATE, REWRITES, NUMERICAL)
integrate, marginalise = ENGINE.integrate, ENGINE.marginalise


def _require_short_sums(terms: Iterable[Term]) -> None:
    """Name the limit, where it is their length that left finite sums unsolved."""
    for axis in (a for term in terms for cell in cells(term) for a in cell.region.axes.values()):
        if (
            isinstance(axis, Integers)
            and isinstance(axis.lower, fmpq)
            and isinstance(axis.upper, fmpq)
        ):
            remedy = "No closed form is known for it, so narrow the range of the count."
            limits.require(
                int((axis.upper - axis.lower).floor()), limits.POINTS, "terms in a sum", remedy
            )


class _Backtracking:
    """A depth-first search for an order of integration that reaches the end."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.dead_ends = engine, 0
        self.solved = _Solved()

    def integrate(self, terms: tuple[Term, ...], most: Dimensions) -> Worked:
        parts: list[Part] = []
        for term in progress(terms, "pieces"):
            for cell in cells(term):  # a generator would add a frame for each variable of a chain
                parts.append(self._part(cell, most))
        return Worked(terms, total(part.value for part in parts), tuple(parts))

    def _part(self, cell: Term, most: Dimensions) -> Part:
        constant, groups = independent_groups(cell)
        shared = len(groups) > 1 and most > Dimensions.NONE
        try:
            return Part(
                cell,
                constant,
                tuple(map(self._shared_stage if shared else self._stage, groups, repeat(most))),
            )
        except DivergenceError:
            # An end that stays symbolic may keep the integral away from where it diverges.
            region = cell.region
            if not (assumed := tuple(c for c in _ends_inside(region) if c not in region.given)):
                raise
        return self._part(Term(cell.kernel, replace(region, given=region.given + assumed)), most)

    def _shared_stage(self, term: Term, most: Dimensions) -> Stage:
        return self.solved.get(term) or self.solved.add(term, self._stage(term, most))

    def _stage(self, term: Term, most: Dimensions) -> Stage:
        engine, failure, dimensions = self.engine, None, len(term.region.axes)
        rules = tuple(r for r in engine.numerical if most >= r.dimensions(dimensions))
        first = dimensions > 2 and tuple(r for r in rules if r.goes_first(term))
        for move in _joint_moves(engine, first, term, NO_SYMBOLS) if first else ():
            return self._finish(move, most)
        for move in _exact_moves(engine, term, NO_SYMBOLS):
            try:
                stage = self._finish(move, most)
            except UnsolvedError as error:
                failure, self.dead_ends = failure or error, self.dead_ends + 1
                if self.dead_ends > _MOST_DEAD_ENDS or _frees_groups(move):
                    break
                continue
            if _may_hide_closed_form(stage):
                with suppress(UnsolvedError, DivergenceError):
                    return _Backtracking(engine)._stage(term, Dimensions.NONE)
            return stage
        for move in _joint_moves(engine, engine.rewrites, term, NO_SYMBOLS):
            # The pieces of a convergent integral may diverge, and then say nothing of it.
            try:
                return self._finish(move, Dimensions.NONE)
            except (UnsolvedError, DivergenceError):
                continue
        for move in _joint_moves(engine, rules, term, NO_SYMBOLS):
            return self._finish(move, most)
        raise failure or _unsolved(term)

    def _finish(self, move: Move, most: Dimensions) -> Stage:
        if move.remainder is None:
            return Stage(move, None)
        try:
            return Stage(move, self.integrate(_by_cases(move.remainder), most))
        except (UnsolvedError, DivergenceError) as error:
            variables = move.term.region.variables
            if all(term.region.variables <= variables for term in move.remainder):
                raise
            # A change of variable brought in letters that the user never wrote.
            if isinstance(error, UnsolvedError):
                raise _unsolved(move.term) from None
            raise DivergenceError(f"the integral over {listing(variables)} diverges") from None


def _by_cases(terms: Iterable[Term]) -> tuple[Term, ...]:
    """A sum with indicators in it is multiplied out, so that they become the ends of ranges."""
    found: list[Term] = []
    for term in terms:
        sums = (b for b, e in term.kernel.powers.items() if e == 1 and isinstance(b, Total))
        if gated := next((b for b in sums if _is_gated(b, term.region.variables)), None):
            rest = term.kernel / as_kernel(gated)
            found += _by_cases(Term(rest * part, term.region) for part in gated.parts)
        else:
            found.append(term)
    return tuple(found)


def _is_gated(base: Base, variables: frozenset[Symbol]) -> bool:
    if isinstance(base, Total) and base.symbols:
        return any(_is_gated(b, variables) for part in base.parts for b in part.powers)
    return isinstance(base, Indicator) and not base.symbols.isdisjoint(variables)


def _ends_inside(region: Region) -> Iterator[Condition]:
    """For each condition such as x > s, that the free s lies strictly inside the axis of x."""
    for condition in region.conditions:
        x, *others = condition.symbols & region.variables or [None]
        line = linear(condition.scalar, x) if x is not None and not others else None
        if line and isinstance(slope := line[1], fmpq) and symbols_of(line[0]):
            end = region.axes[x].lower if slope > 0 else region.axes[x].upper
            if end is not None:
                yield Condition(-line[0] / abs(slope) - end * slope / abs(slope), ">")


def listing(symbols: Iterable[Symbol]) -> str:
    """Symbols as a refusal names them: a dummy by the name that it stands for, and statistics by
    the observations of their sample."""
    held = frozenset(symbols)
    found = statistics_of(held)
    samples = {f"each observation of {y.column}" for of in found for y in columns_of(of)}
    return ", ".join([*sorted(x.name for x in held.difference(found)), *sorted(samples)])


def _unsolved(term: Term) -> UnsolvedError:
    region = term.region
    if found := statistics_of(term.symbols):
        samples = " and ".join(sorted({y.column for of in found for y in columns_of(of)}))
        cause = "have no sufficient statistic" if any(map(has_slots, found)) else "stay in letters"
        return UnsolvedError(
            f"No closed form is known for the integral over {listing(region.axes)}, as the data "
            f"{samples} {cause}. Give .likelihood the data themselves, and numbers for any other "
            "letters."
        )
    if names := listing(term.symbols - region.variables):
        return UnsolvedError(
            f"No closed form is known for this integral while {names} stays symbolic. Put a number "
            f"in place of {names}."
        )
    variables = listing(region.axes)
    kind = "sum" if all(axis.discrete for axis in region.axes.values()) else "integral"
    remedy = "Check that it converges, or use a finite prior"
    remedy += " for one of them" * (len(region.axes) > 1)
    if kind == "sum":
        remedy = "Use a finite prior, or truncate the count"
    if not all(to_sympy(c.scalar).is_rational_function() for c in region.conditions):
        remedy = f"Write the event as polynomial inequalities in {variables}, or use a finite prior"
    elif kind == "integral" and all(slices(region, x) is None for x in region.axes):
        remedy = "Write the event so that it can be solved for one variable, or use .sample"
    elif len(region.axes) > 2:
        remedy = "Use conjugate or finite priors for all but one or two of the parameters"
    return UnsolvedError(
        f"No closed form is known for the {kind} over {variables}, and its digits cannot be "
        f"certified. {remedy}."
    )


def _exact_moves(engine: Engine, term: Term, keep: frozenset[Symbol]) -> Iterator[Move]:
    """The moves that rules offer, the most promising first."""
    region = term.region
    if len(region.axes) > 1 or region.conditions:
        yield from _joint_moves(engine, engine.multivariate, term, keep)
    tied = keep | _tied(region)
    free = [x for x in region.axes if x not in tied]
    candidates = [*filter(None, (_sliced(term, x, bool(keep)) for x in free))]
    if not candidates:
        candidates = [*filter(None, (_sliced(term, x, bool(keep), curved=True) for x in free))]
    awkward = []
    for rule in engine.univariate:
        for candidate in () if rule.only_for in region.lacking else list(candidates):
            outer, ranges = candidate
            first = rule.match_using(ranges[0][0], engine) if ranges else None
            if ranges and first is None:
                continue
            if (move := _line_move(engine, term, first, outer, ranges)) is None:
                continue
            candidates.remove(candidate)
            if all(map(_is_plain, move.remainder or ())):
                yield move
            else:
                awkward.append(move)
    yield from awkward


def _tied(region: Region) -> frozenset[Symbol]:
    """The variables that cannot be integrated alone: shares, and those that a finite axis holds."""
    return region.point_symbols.union(*region.simplices)


def _may_hide_closed_form(stage: Stage) -> bool:
    """Whether a few groups have left special functions to quadrature, as another order may not."""
    few = 0 < len(stage.move.separated) <= _FEW_GROUPS
    left = stage.move.remainder or ()
    return few and not stage.value.closed and not all(map(_is_plain, left))


def _frees_groups(move: Move) -> bool:
    """Whether groups have left a plain integrand in a few shared variables. Any other order would
    tie the groups together, so it is no way to fewer dimensions."""
    return len(move.separated) > 2 and all(map(_is_plain, move.remainder or ()))


def _joint_moves(
    engine: Engine, rules: tuple[type[MultivariateRule], ...], term: Term, keep: frozenset[Symbol]
) -> Iterator[Move]:
    for found in map(JointProblem(term, keep, engine).solution, rules):
        if found is not None and _applies(found, term.region):
            yield Move(term, (found,), found.value, found.remainder)


def _sliced(
    term: Term, x: Symbol, marginal: bool = False, *, curved: bool = False
) -> tuple[Kernel, list[tuple[Integrand, Region]]] | None:
    """The factors free of x, and an integrand for each range of x with the region of the rest."""
    ranges = (curved_slices if curved else slices)(term.region, x)
    if ranges is None:
        return None
    inner, outer = term.kernel.split(frozenset({x}))
    found = []
    for axis, rest in ranges:
        region = rest.along(x, axis)
        if curved:  # no sign could be proved of a limit that holds a root
            region = replace(region, given=region.given + inside(axis, term.region.axes[x]))
        found.append((Integrand(inner, x, axis, region, marginal), rest))
    return outer, found


def _line_move(
    engine: Engine,
    term: Term,
    first: UnivariateRule | None,
    outer: Kernel,
    ranges: list[tuple[Integrand, Region]],
) -> Move | None:
    """The move in which `first` solves the first range of a variable, and any rule the rest."""
    solutions: list[Solution] = []
    remainder = []
    x = ranges[0][0].x if ranges else None
    for integrand, rest in ranges:
        matches = [first] if first and not solutions else engine.solutions(integrand)
        found = next((m for m in matches if _applies(m, rest)), None)
        if found is None:
            return None
        solutions.append(found)
        remainder.append(Term(outer * found.value, rest))
    if len(remainder) == 1 and not remainder[0].region.symbols:
        return Move(term, tuple(solutions), remainder[0].kernel, None, x)
    return Move(term, tuple(solutions), ONE, tuple(remainder), x)


def _applies(solution: Solution, rest: Region) -> bool:
    """Whether what a rule assumes is proved, wherever it concerns other variables."""
    concerning = [c for c in solution.conditions if c.symbols & rest.variables]
    if rest.given and rest.conditions:  # a chain of facts, as from y ≤ m and Σyᵢ ≤ mn
        tied = (c for c in concerning if c.symbols - rest.variables)
        proved = [
            c for c in tied if Facts(map(Sign.of, rest.facts())).simplified(Sign.of(c)) == TRUE
        ]
        concerning = [c for c in concerning if c not in proved]
    if any(c.relation == ">" and may_vanish(c.scalar, rest) for c in concerning):
        return False
    return all(sign_on(c.scalar, rest) == 1 or _only_free_doubt(c, rest) for c in concerning)


def _only_free_doubt(condition: Condition, rest: Region) -> bool:
    """Whether it would be proved if the symbols that stay were known to be positive."""
    given = _free_positive(condition, rest)
    return bool(given) and sign_on(condition.scalar, replace(rest, given=rest.given + given)) == 1


def _free_positive(condition: Condition, region: Region) -> tuple[Condition, ...]:
    free = sorted(condition.symbols - region.variables, key=str)
    return tuple(Condition(variable(x), ">") for x in free)


def _is_plain(term: Term) -> bool:
    """Whether the remaining variables enter only through powers, exponentials, Γ, G and tables."""
    return all(
        isinstance(base, GammaFunction | Lookup)
        or (isinstance(base, ParabolicCylinder) and base.is_plain_in(term.region.variables))
        or term.region.variables.isdisjoint(base_symbols(base))
        or (isinstance(base, Poly) and all(map(_is_plain_generator, base.generators)))
        for base in term.kernel.flat.powers
    )


def _is_plain_generator(g: Generator) -> bool:
    """A Piecewise that has waited for elimination is cut into cells next."""
    return isinstance(g, BRANCHING) or not is_function(g)
