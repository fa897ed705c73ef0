"""The choice among a few actions, by their expected losses."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Protocol, TypeAlias

import sympy

from symbayes.algebra.evaluation import compare
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.terms import Term
from symbayes.data.categorical import Labels, read_value
from symbayes.data.columns import is_collection, is_frame
from symbayes.data.grids import Grid, snapped
from symbayes.data.reading import read_formula, shown
from symbayes.derivation.tree import Step
from symbayes.distributions.label_uses import require_in_expression
from symbayes.distributions.queries.answers import spoken
from symbayes.errors import DivergenceError, InputError, InputTypeError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.categories import category, label_of
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy, symbols_of, to_sympy
from symbayes.explanation.queries import losses
from symbayes.explanation.queries.losses import Action, LossTable
from symbayes.integration.univariate import Univariate
from symbayes.results.decision import Decision
from symbayes.results.result import Result
from symbayes.runtime.progress import progress

_MOST_STATES = 12  # of a variable whose losses are worked as a table

Row: TypeAlias = dict[tuple[Scalar, ...], Expr]
"""A loss for each state."""


class Beliefs(Protocol):
    """What a decision asks of a distribution."""

    role: str
    grids: tuple[Grid, ...]

    @property
    def variables(self) -> tuple[Symbol, ...]: ...
    @property
    def terms(self) -> tuple[Term, ...]: ...
    @property
    def labelled(self) -> Mapping[Symbol, Labels]: ...
    @property
    def univariate(self) -> Univariate: ...
    @property
    def conditions(self) -> tuple[Expr, ...]: ...
    def origin(self) -> Iterator[Step]: ...
    def marginal(self, symbol: Any) -> Beliefs: ...
    def expectation(self, expression: Any) -> Result: ...
    def pmf(self, x: Any) -> Result: ...
    def cdf(self, x: Any) -> Result: ...
    def quantile(self, q: Any) -> Result: ...
    def mode(self) -> Any: ...


Binder: TypeAlias = Callable[[Sequence[Expr], frozenset[Symbol]], tuple[Beliefs, list[Expr]]]
"""Gives the distribution in the symbols of some losses, less the estimate's; and the losses."""


def decide(bind: Binder, grids: tuple[Grid, ...], stated: Any) -> Decision:
    if is_frame(stated) and not hasattr(stated, "index"):
        stated = _by_first_column(stated)
    if not hasattr(stated, "items") or not len(stated.keys()):
        raise InputTypeError(
            "Give a dict from each action to its loss, as in {'ship': 1000 * theta, 'scrap': 120}."
        )
    read = {name: _read_loss(name, loss, grids) for name, loss in stated.items()}
    if len({*map(str, read)}) < len(stated.keys()):
        raise InputError("Two actions have the same name. Give each its own.")
    formulas = {name: loss for name, loss in read.items() if not isinstance(loss, dict)}
    beliefs, own = bind([*formulas.values()], frozenset())
    return decision(beliefs, read | dict(zip(formulas, own, strict=True)))


def _by_first_column(frame: Any) -> dict[str, dict[Any, Any]]:
    """A frame that has no index, as polars' has none, must hold the states as text."""
    states, *actions = (frame[name] for name in frame.columns)
    if not all(isinstance(state, str) for state in states) or len({*states}) < len(states):
        raise InputError(
            "This data frame has no index, so its first column must name each state once, as "
            "text. Give each action one of the other columns."
        )
    return {column.name: dict(zip(states, column, strict=True)) for column in actions}


def decision(beliefs: Beliefs, stated: Mapping[Hashable, Expr | Row]) -> Decision:
    """Of losses that have been read."""
    keys = {n: _keys(beliefs, n, loss) for n, loss in stated.items() if isinstance(loss, dict)}
    formulas = (loss for loss in stated.values() if not isinstance(loss, dict))
    held = {x for own in keys.values() for x in own}
    held |= {x for loss in formulas for x in beliefs.variables if loss.has(x)}
    table = _table(beliefs, min(held), stated) if len(held) == 1 else None
    actions = []
    for name, loss in progress([*stated.items()], "actions"):
        if table:
            value = total(
                p * cell for p, cell in zip(table.chances, table.rows[str(name)], strict=True)
            )
            actions.append(Action(str(name), value))
        else:
            formula = _piecewise(keys[name], loss) if isinstance(loss, dict) else loss
            actions.append(_action(beliefs, str(name), formula))
    results = {}
    for name, action in zip(stated, actions, strict=True):
        steps = partial(losses.expected_losses, beliefs.origin, table, [action])
        assumed = action.result.assumed if isinstance(action.result, Result) else ()
        assumed += table.assumed if table else ()
        results[name] = Result(action.value, action.label, steps, assumed)
    least, proved = _least([action.value for action in actions])
    best = tuple(name for i, name in enumerate(stated) if i in least)
    verdict = losses.verdict([actions[i].name for i in least], proved)
    steps = partial(losses.decision, beliefs.origin, table, actions, verdict)
    return Decision(results, best, partial(losses.comparison, actions), verdict, steps)


def _read_loss(name: Hashable, loss: Any, grids: tuple[Grid, ...]) -> Expr | Row:
    what = f"the loss of {name!r}"
    if hasattr(loss, "items"):
        row = {}
        for key, cell in loss.items():
            parts = key if isinstance(key, tuple) else (key,)
            state = tuple(read_value(snapped(k, grids), f"a state in {what}") for k in parts)
            if state in row:
                raise InputError(
                    f"The loss of {name!r} has the state {shown(key)} twice. Drop one."
                )
            row[state] = read_formula(cell, f"{what} in the state {shown(key)}")
        return row
    if is_collection(loss):
        raise InputTypeError(
            f"The loss of {name!r} is a list. Key each loss by its state, as in "
            "{'ill': 100, 'well': 0}."
        )
    return read_formula(snapped(loss, grids), what)


def states_of(beliefs: Beliefs, x: Symbol) -> tuple[Scalar, ...]:
    """The values that a variable can take, if they are finitely many."""
    points = Univariate(x, beliefs.terms).points()
    return points.values if points else ()


def _keys(beliefs: Beliefs, name: Hashable, row: Row) -> tuple[Symbol, ...]:
    """The variables whose states a row is keyed by. It must have every state that can occur."""
    finite = {x: states for x in beliefs.variables if (states := states_of(beliefs, x))}
    known = {x: {*v, *map(category, beliefs.labelled.get(x, ()))} for x, v in finite.items()}
    sizes = {len(state) for state in row}
    if not finite or sizes not in ({1}, {len(beliefs.variables)} & {len(finite)}) or not row:
        raise InputError(
            f"The loss of {name!r} is a table, which needs a variable with finitely many states, "
            "or a tuple of the states of all the variables. Otherwise write it as a formula, with "
            "Piecewise for cases."
        )
    if sizes != {1}:
        for state in row:
            for x, value in zip(finite, state, strict=True):
                if value not in known[x]:
                    raise _unknown_state(name, value, {x: finite[x]})
        for state in itertools.product(*finite.values()):
            if state not in row and beliefs.pmf([*map(to_sympy, state)]):
                raise _missing_state(name, f"({', '.join(map(spoken, state))})")
        return beliefs.variables
    given = [value for (value,) in row]
    fits = [x for x in finite if known[x].issuperset(given)]
    if len(finite) == 1 and not any(map(label_of, (*given, *known[min(finite)]))):
        fits = [*finite]  # a number may have been ruled out by the data
    if not fits:
        nearest = max(finite, key=lambda x: len(known[x].intersection(given)))
        stranger = next(value for value in given if value not in known[nearest])
        raise _unknown_state(name, stranger, {nearest: finite[nearest]})
    if len(fits) > 1:
        raise InputError(
            f"The states in the loss of {name!r} may be those of {fits[0]} or of {fits[1]}. Ask "
            f"the .marginal of one, as in .marginal({fits[0]}).decide(...)."
        )
    for value in finite[fits[0]]:
        if value not in given:
            raise _missing_state(name, spoken(value))
    return (fits[0],)


def _unknown_state(
    name: Hashable, value: Scalar, states: Mapping[Symbol, Sequence[Scalar]]
) -> InputError:
    ((x, values),) = states.items()
    return InputError(
        f"The loss of {name!r} names the state {spoken(value)}, and those of {x} are "
        f"{', '.join(map(spoken, values[:_MOST_STATES]))}. Key the table by action, and each "
        "action's losses by state."
    )


def _missing_state(name: Hashable, state: str) -> InputError:
    return InputError(
        f"The loss of {name!r} leaves out the state {state}. Give it, even if it is 0."
    )


def _piecewise(variables: Sequence[Symbol], row: Row) -> Expr:
    def event(state: Sequence[Scalar]) -> Expr:
        return sympy.And(*map(sympy.Eq, variables, map(to_sympy, state)))

    return sympy.Piecewise(*((cell, event(state)) for state, cell in row.items()), (0, True))


def _table(beliefs: Beliefs, x: Symbol, stated: Mapping[Hashable, Expr | Row]) -> LossTable | None:
    """The losses at each state of the one variable that they depend on, if it has few."""
    states = states_of(beliefs, x)
    if not 0 < len(states) <= _MOST_STATES:
        return None
    rows: dict[str, tuple[Kernel, ...]] = {}
    for name, loss in stated.items():
        if isinstance(loss, dict):
            cells = [loss[(v,)] for v in states]
        else:
            if x in beliefs.labelled:
                require_in_expression(loss, beliefs.labelled)
            try:
                cells = [loss.xreplace({x: to_sympy(v)}) for v in states]
            except (TypeError, ValueError):  # an event with no truth value, which the engine names
                return None
        odd = sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I, *beliefs.variables
        if any(cell.has(*odd) for cell in cells):
            return None
        rows[str(name)] = tuple(as_kernel(from_sympy(cell)) for cell in cells)
    alone = beliefs.marginal(x)
    chances = [alone.pmf(label_of(v) or to_sympy(v)) for v in states]
    assumed = tuple(dict.fromkeys(c for p in chances for c in p.assumed))
    return LossTable(x, states, tuple(p.kernel for p in chances), rows, alone.origin, assumed)


def _action(beliefs: Beliefs, name: str, loss: Expr) -> Action:
    if not loss.has(*beliefs.variables):
        return Action(name, as_kernel(from_sympy(loss)), loss)
    try:
        result = beliefs.expectation(loss)
    except DivergenceError as error:
        raise DivergenceError(f"The action {name!r} has no finite expected loss. {error}") from None
    held = [x for x in beliefs.variables if loss.has(x)]
    alone = len(held) == 1 < len(beliefs.variables)
    marginal = partial(_marginal_origin, beliefs, held[0]) if alone else tuple
    return Action(name, result.kernel, loss, result, marginal)


def _marginal_origin(beliefs: Beliefs, x: Symbol) -> Iterator[Step]:
    return beliefs.marginal(x).origin()


def _least(values: Sequence[Kernel]) -> tuple[list[int], bool]:
    """The places of the least, and whether any tie among them is proved. None, in letters."""
    least, proved = [0], True
    for i, value in enumerate(values[1:], 1):
        rival = values[least[0]]
        try:
            if not (value.flat.symbols or rival.flat.symbols):
                side = compare(value, rival)
            elif not symbols_of(gap := cancel((value - rival).exact)):
                side = balls.sign(gap)
            else:
                return [], False
        except UnsolvedError:
            side, proved = 0, False
        if side <= 0:
            least, proved = ([i], True) if side else ([*least, i], proved)
    return least, proved
