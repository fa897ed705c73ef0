"""The steps to expected losses, to the best action and to a Bayes estimate."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple, Protocol

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition
from symbayes.derivation.arithmetic import put_in, scalar_of
from symbayes.derivation.claims import answering, as_derivative, closing, evaluation
from symbayes.derivation.compact import both_forms, filled
from symbayes.derivation.display import quoted, quoted_expression
from symbayes.derivation.formulas import clauses, listed, number, scaled, show_expression, sum_of
from symbayes.derivation.parts import functions_in, letters_of, walk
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
    Number,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
    step,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy, to_sympy, variable
from symbayes.explanation.letters.formulas import ending, figure, introduced_once
from symbayes.printing import text
from symbayes.printing.printed import Printed

ESTIMATE = Label("Bayes estimate")
_CONCLUSION = "That value is the estimate."
_ARITHMETIC = (Leaf, Number, Sum, Product, Fraction, Negative, Power)


class Worked(Protocol):
    """A result."""

    @property
    def kernel(self) -> Kernel: ...
    @property
    def label(self) -> Node | None: ...
    @property
    def explanation(self) -> Explanation: ...


class Action(NamedTuple):
    """An action and its expected loss; with its formula and working, unless it is in a table."""

    name: str
    value: Kernel
    loss: Expr | None = None
    result: Worked | None = None
    marginal: Explanation = tuple
    """The way to the distribution of the one variable that the loss holds, if there are others."""

    @property
    def label(self) -> Label:
        return Label("E", arguments=("loss of ", self.name), brackets="[]")


class LossTable(NamedTuple):
    """The states of one variable, their probabilities, and each action's loss in each."""

    x: Symbol
    states: tuple[Scalar, ...]
    chances: tuple[Kernel, ...]
    rows: Mapping[str, tuple[Kernel, ...]]
    origin: Explanation
    assumed: tuple[Any, ...]


class _Ledger:
    """Gives the working of several results under one distribution, with no step twice."""

    def __init__(self, origin: Explanation, results: Iterable[Worked]) -> None:
        self.own = {id(r): answering(r.explanation(), r.label, r.kernel) for r in results}
        whole = list(origin())
        for steps in self.own.values():  # a step that holds a table of data equals only itself
            for i, (new, old) in enumerate(zip(steps, whole, strict=False)):
                if not _reads_alike(new, old):
                    break
                steps[i] = old
        used = [s for s in whole if any(s in steps for steps in self.own.values())]
        self.opening = used if self.own else whole
        self.seen = list(self.opening)

    def last(self, result: Worked) -> Equation | None:
        """The chain that ends in a result's value."""
        chains = (e for s in reversed(self.own[id(result)]) for e in reversed(s.equations))
        return next((e for e in chains if e.sides[0] == result.label), None)

    def steps(self, result: Worked) -> list[Step]:
        tables = {Printed.of(s).only() for s in self.seen if s.table}
        own = (s for s in self.own[id(result)] if s not in self.seen)
        new = [s for s in own if not s.table or s.equations or Printed.of(s) not in tables]
        self.seen += new
        return new


def _reads_alike(first: Step, second: Step) -> bool:
    """Their reasons, whose numbers may each equal only itself."""
    return first.reason == second.reason or text.prose(first.reason) == text.prose(second.reason)


def _named(name: str) -> str:
    return f"“{name}”"


def expected_losses(
    origin: Explanation, table: LossTable | None, actions: Sequence[Action]
) -> Iterator[Step]:
    if table:
        yield from _by_table(table, actions)
        return
    ledger = _Ledger(origin, (a.result for a in actions if a.result is not None))
    yield from ledger.opening if ledger.own else ()
    patterns: list[list[object]] = []
    for a in actions:
        assert a.loss is not None
        words = (f"The loss of {_named(a.name)} is ", quoted_expression(a.loss))
        if a.result is None:
            yield closing((*words, ", whatever is true."), a.label, value=a.value)
            continue
        own, way = ledger.steps(a.result), list(a.marginal())
        while own[1:] and any(_reads_alike(own[0], s) for s in way):
            yield own.pop(0)
        ends = [i for i, s in enumerate(own) if s.equations and s.equations[-1].value is not None]
        if not ends or own[ends[-1]].equations[-1].sides[0] != a.result.label:
            yield from (step((*words, ".")), *own)
            yield closing("That is its expected loss.", a.label, value=a.value)
            continue
        *before, chain = (last := own[ends[-1]]).equations
        # The sentence has just given the loss, and its cases read badly inside E[…].
        named = replace(chain, sides=(a.label, *chain.sides[a.loss.has(sympy.Piecewise) :]))
        own[ends[-1]] = replace(last, equations=(*before, named), detail="brief")
        pattern = [*map(_pattern, own)]
        if any(known[-len(own) :] == pattern for known in patterns):
            own = [_likewise(own)]
        patterns.append(pattern)
        if own[0].equations:
            own[0] = replace(own[0], reason=(*words, ". ", *own[0].reason))
        else:  # it brings in a notation, and a document may have done so already
            own.insert(0, step((*words, "."), detail="brief"))
        yield from own


def _pattern(s: Step) -> object:
    """Its words without their formulas. A step that has a table, or no chain, is like no other."""
    return [w for w in s.reason if isinstance(w, str)] if s.equations and not s.table else object()


def _likewise(steps: Sequence[Step]) -> Step:
    """The chains of steps whose reasons an earlier action has given."""
    return replace(
        steps[-1],
        reason=("In the same way,",),
        equations=tuple(e for s in steps for e in s.equations),
        claims=tuple(c for s in steps for c in s.claims),
        assuming=tuple(c for s in steps for c in s.assuming),
    )


def _by_table(table: LossTable, actions: Sequence[Action]) -> Iterator[Step]:
    origin = list(table.origin())
    stated = len(origin) == 1 and origin[0].table and len(origin[0].table.header) == 2
    if not stated:  # else its values and probabilities are the first two columns below
        yield from origin
    header: list[Prose] = [(Leaf(table.x),), ("probability",)]
    header += (("loss of ", a.name) for a in actions)
    columns = table.chances, *(table.rows[a.name] for a in actions)
    cells = filled([*zip(*columns, strict=True)])
    rows = (((quoted(v),), *(row or ())) for v, row in zip(table.states, cells, strict=True))
    yield Step(
        ("Set out each state, with its probability and its losses.",),
        table=Table((*header,), (*rows,)),
    )
    chains = []
    for a in actions:
        pairs = zip(table.chances, table.rows[a.name], strict=True)
        terms = [Product((figure(p), figure(loss)), dotted=True) for p, loss in pairs]
        varies = len({*table.rows[a.name]}) > 1
        chains.append(evaluation(a.label, *[sum_of(terms)] * varies, value=a.value))
    words = "Weight each loss by the probability of its state, and add."
    yield Step((words,), tuple(chains), detail="brief")


def cell(value: Kernel) -> Node:
    """A formula, a whole number or a decimal, held to its value."""
    last = both_forms(value)[-1]
    assert isinstance(last, Node)
    return last if isinstance(last, Quantity) else quoted(value, last)


def comparison(actions: Sequence[Action]) -> Table:
    cells = ((cell(a.value),) for a in actions)
    rows = (((a.name,), shown) for a, shown in zip(actions, cells, strict=True))
    return Table((("action",), ("expected loss",)), tuple(rows))


def verdict(best: Sequence[str], proved: bool) -> Prose:
    if not best:
        return ("Which action is best depends on the letters.",)
    if len(best) == 1:
        return (f"The best action is {_named(best[0])}: its expected loss is the least.",)
    doubt = "" if proved else ", as far as certified digits can tell"
    names = listed(map(_named, best))
    return ("The actions ", *names, f" tie for the least expected loss{doubt}.")


def decision(
    origin: Explanation, table: LossTable | None, actions: Sequence[Action], words: Prose
) -> Iterator[Step]:
    yield from introduced_once(expected_losses(origin, table, actions))
    yield Step(("Compare them. ", *words), table=comparison(actions), detail="brief")


class Aim(NamedTuple):
    """The loss of an estimate d, and what d must satisfy."""

    loss: Expr
    d: Symbol
    limits: tuple[Condition, ...] = ()

    def words(self) -> Prose:
        # SymPy would reduce d > 0 to True, for a symbol that is declared positive.
        plain = {self.d: variable(sympy.Symbol(self.d.name))}
        limits = [(Leaf(c.subs(plain).expression()),) for c in self.limits]
        where = clauses(limits) if limits else ()
        return (
            *("The Bayes estimate is the ", Leaf(self.d)),
            *((", with ", *where, ",") if where else ()),
            *(" that minimises the expectation of the loss ", quoted_expression(self.loss), ". "),
        )


class Risk(NamedTuple):
    """An expected loss as a formula in d and in letters for some expectations."""

    formula: Expr
    moments: Mapping[Symbol, tuple[Expr, Worked]]
    constant: bool
    """Whether terms that are free of d were left out."""


def _risk(aim: Aim, risk: Risk) -> Step:
    names = ((Leaf(m), " = ", result.label or Leaf(g)) for m, (g, result) in risk.moments.items())
    words = (
        *(*aim.words(), "Expand it, and take the expectation of each term. "),
        *(("With ", *clauses(names), ", that gives ") if risk.moments else ("That gives ",)),
        quoted_expression(risk.formula),
        ", plus terms that do not depend on " if risk.constant else ".",
        *((Leaf(aim.d), ".") if risk.constant else ()),
    )
    return Step(words, detail="brief")


def by_moments(
    origin: Explanation,
    aim: Aim,
    risk: Risk,
    known: Sequence[Condition],
    slope: Expr,
    best: Expr,
    value: Kernel,
) -> Iterator[Step]:
    """The slope of the expected loss is zero at one d, which has a formula."""
    ledger = _Ledger(origin, (result for _, result in risk.moments.values()))
    yield from ledger.opening
    yield _risk(aim, risk)
    shown = min(arranged(from_sympy(slope)), show_expression(slope), key=length)
    formula = show_expression(best)
    claimed = as_derivative(shown, show_expression(risk.formula), aim.d, (*aim.limits, *known))
    # An estimate of 0 has no digits to compare, so 1 is added to both sides.
    sides = Sum((put_in(shown, {aim.d: Leaf(IT)}), number(1))), number(1)
    words: Prose = (
        *("Differentiate in ", Leaf(aim.d), ". The slope is negative below ", Leaf(aim.d), " = "),
        *(Claimed(formula, Equation(sides, assuming=tuple(known))), " and positive above it, so "),
        "that is the one minimum.",
    )
    if best in risk.moments:
        words += (
            " The Bayes estimate is the mean of ",
            quoted_expression(risk.moments[best][0]),
            ".",
        )
    yield Step(words, (Equation((Label("slope"), claimed)),), detail="brief")
    for _, result in risk.moments.values():
        yield from ledger.steps(result)
    if best in risk.moments:
        yield closing(_CONCLUSION, ESTIMATE, risk.moments[best][1].label or formula, value=value)
        return
    reason = f"Put {'those' if len(risk.moments) > 1 else 'that'} into the formula for the minimum."
    if chain := _in_letters(formula, {m: ledger.last(r) for m, (_, r) in risk.moments.items()}):
        lettered = replace(equation(*chain.sides, *ending(value)), value=value, where=chain.where)
        yield Step((reason,), (lettered,), detail="brief")
        return
    numbers = {m: figure(result.kernel) for m, (_, result) in risk.moments.items()}
    yield closing(reason, ESTIMATE, put_in(formula, numbers), value=value)


def _in_letters(formula: Node, moments: Mapping[Symbol, Equation | None]) -> Equation | None:
    """The estimate in the letters in which its moments were found, and then with their numbers."""
    forms, numbers = {}, dict[Symbol, Node]()
    for m, chain in moments.items():
        if chain is None:
            return None
        own = dict(chain.where)
        plain = (
            s for s in chain.sides if all(isinstance(n, (Call, *_ARITHMETIC)) for n in walk(s))
        )
        form = next((s for s in plain if own.keys() & letters_of((s,))), None)
        if form is None or any(numbers.setdefault(x, v) != v for x, v in own.items()):
            return None
        forms[m] = form
    if not forms:
        return None
    whole = _log_of_power(formula, forms) or put_in(formula, forms)
    if {"log", "exp"} <= functions_in(whole):  # under LINEX, the one may undo the other
        opened = sympy.expand_log(to_sympy(scalar_of(whole)), force=True)
        whole = min(whole, arranged(cancel(from_sympy(opened))), key=length)
    if all(isinstance(n, _ARITHMETIC) for n in walk(whole)):
        whole = min(whole, arranged(cancel(scalar_of(whole))), key=length)
    return Equation((ESTIMATE, whole, put_in(whole, numbers)), where=tuple(numbers.items()))


def _log_of_power(formula: Node, forms: Mapping[Symbol, Node]) -> Node | None:
    """c log M as ck log b, where M = bᵏ: LINEX under a gamma distribution."""
    (m, form), *others = forms.items()
    if others or not isinstance(form, Power) or "log" not in functions_in(formula):
        return None
    c = to_sympy(scalar_of(formula)) / sympy.log(m)
    if not c.is_Rational:
        return None
    base = form.base
    if c < 0 and isinstance(base, Fraction):
        c, base = -c, Fraction(base.denominator, base.numerator)
    return scaled(fmpq(c.p, c.q), [form.exponent, Call("log", (base,))])


def by_search(origin: Explanation, aim: Aim, risk: Risk | Worked, value: Kernel) -> Iterator[Step]:
    """The expected loss has a formula, whose turns were all found."""
    if isinstance(risk, Risk):
        ledger = _Ledger(origin, (result for _, result in risk.moments.values()))
        yield from (*ledger.opening, _risk(aim, risk))
        for _, result in risk.moments.values():
            yield from ledger.steps(result)
    else:
        ledger = _Ledger(origin, [risk])
        yield from (*ledger.opening, step((*aim.words(), "Find that for every ", Leaf(aim.d), ".")))
        yield from ledger.steps(risk)
    words = (
        "The expected loss can turn only where its slope is zero or its formula changes. Of all "
        "those points, it is least at this one."
    )
    yield closing(words, ESTIMATE, value=value)


def by_quantile(
    origin: Explanation,
    aim: Aim,
    g: Expr,
    costs: tuple[Scalar, Scalar],
    share: fmpq,
    quantile: Worked,
    scale: Expr,
) -> Iterator[Step]:
    """`costs` are those of a unit too low and of a unit too high, in `scale`: d or log d."""
    ledger, (under, over) = _Ledger(origin, [quantile]), map(quoted, costs)
    yield from ledger.opening
    d, target = Leaf(aim.d), quoted_expression(g)
    below = Label("P", arguments=(target, " ≤ ", d))
    words: Prose = (
        *(
            *aim.words(),
            "Raising ",
            Leaf(scale),
            " costs ",
            over,
            " a unit where ",
            target,
            " ≤ ",
            d,
        ),
        *(", and saves ", under, " a unit elsewhere. So the slope of the expected loss is "),
        *((over, " · ") * (costs[1] != 1)),
        *(below, " − ", *((under, " · ") * (costs[0] != 1))),
        Label("P", arguments=(target, " > ", d)),
        *(". It rises with ", d, ", and turns positive where ", below, " passes "),
    )
    ratio = Fraction(figure(costs[0]), Sum(tuple(map(figure, costs))))
    name = "median" if 2 * share == 1 else "quantile at that probability"
    words += (quoted(share, ratio), " = ") * (costs[0] != costs[1])
    words += (quoted(share), f". That is the {name}.")
    yield Step(words, detail="brief")
    yield from ledger.steps(quantile)
    yield closing(_CONCLUSION, ESTIMATE, *filter(None, [quantile.label]), value=quantile.kernel)


def by_mode(origin: Explanation, aim: Aim, g: Expr, mode: Worked) -> Iterator[Step]:
    ledger = _Ledger(origin, [mode])
    yield from ledger.opening
    right = Label("P", arguments=(quoted_expression(g), " = ", Leaf(aim.d)))
    words = (
        *(*aim.words(), "Every wrong answer costs the same, so the expected loss falls as "),
        *(right, " rises. It is least at the most probable value, the mode."),
    )
    yield Step(words, detail="brief")
    yield from ledger.steps(mode)
    yield closing(_CONCLUSION, ESTIMATE, value=mode.kernel)


def by_convexity(origin: Explanation, aim: Aim, slope: Expr, value: Kernel) -> Iterator[Step]:
    yield from origin()
    words = (
        *(*aim.words(), "The loss is convex in ", Leaf(aim.d), ", and so is its expectation. "),
        *(
            "That is least where its slope changes sign, and its slope is the expectation of ",
            quoted_expression(slope),
            ".",
        ),
    )
    yield Step(words, detail="brief")
    how = "Solve that." if value.closed else "Close in on that point, to certified digits."
    yield closing(how, ESTIMATE, value=value)


def by_comparison(
    origin: Explanation, aim: Aim, why: Prose, steps: Explanation, value: Kernel
) -> Iterator[Step]:
    """Among a few values of d, as a decision."""
    found, shared = list(steps()), list(origin())
    start = sum(
        1
        for _ in takewhile(
            bool, (a.reason == b.reason for a, b in zip(found, shared, strict=False))
        )
    )
    yield from (*found[:start], step((*aim.words(), *why)), *found[start:])
    yield closing(_CONCLUSION, ESTIMATE, value=value)


def by_window(
    origin: Explanation, aim: Aim, ends: tuple[Expr, Expr], value: Kernel
) -> Iterator[Step]:
    yield from origin()
    lower, upper = map(quoted_expression, ends)
    words = (
        *(*aim.words(), "So the interval from ", lower, " to ", upper, " must be as probable as "),
        "it can be. The density rises and then falls, so that is where it is equally high at "
        "both ends.",
    )
    yield closing(words, ESTIMATE, value=value)
