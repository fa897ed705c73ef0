"""One sum over a network: the evidence fixed, what drops out, and each variable summed out."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import as_kernel
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import clauses, listed, product_of
from symbayes.derivation.tree import Equation, Label, Leaf, Prose, Step, Table
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Symbol
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.lessons.networks import tabulating
from symbayes.explanation.lessons.networks.chains import Chain
from symbayes.explanation.lessons.networks.network import Network, said
from symbayes.explanation.lessons.networks.potentials import (
    Case,
    Levels,
    Message,
    Potential,
    cases,
    named,
    size,
)
from symbayes.explanation.lessons.networks.statement import MOST_WRITTEN, names
from symbayes.integration.rules.wording import MOST_ROWS, not_shown, table_rows
from symbayes.numerics.elimination.planning import plan
from symbayes.runtime.lazy import cached_property

FEW_CASES = 8
"""Joint values that one table shows better than elimination does."""

_MOST_SIFTED = 64  # joint values among which only a few may be possible
_MOST_LINES = 32  # of text, for the sums that each have a table
_LINES_ABOVE = 5  # the rows of such a table: a gap, the words, the formula and the heading
_SAMPLED = 4  # rows to which each is cut, where they would be too many
_MOST_OPERATIONS = 10**6


class Elimination:
    """The sum over all but the `targets`, where the `evidence` holds. If it is to be `rescaled`,
    factors that are not tied to the targets are left out. `numbers` go to its new tables."""

    def __init__(
        self,
        network: Network,
        targets: Iterable[Symbol],
        evidence: Boolean = sympy.true,
        *,
        rescaled: bool,
        numbers: Iterator[int] | None = None,
    ) -> None:
        # From Python 3.14, a count does not pickle.
        self.network, self.numbers = network, numbers or iter(range(1, sys.maxsize))
        targets = network.ordered(targets)
        tables = network.tables([*targets, *evidence.free_symbols, *network.observed])
        self.levels = {x: network.levels[x] for x in tables}
        tests = self._narrow(evidence)
        self.fixed = {x: own[0] for x, own in self.levels.items() if not own[1:]}
        self.observed = [x for x in tables if self.levels[x] != network.levels[x]]
        self.targets = [x for x in targets if x not in self.fixed]
        self.is_conditional = bool(network.data or self.observed or tests)
        priors = [self._cut(t, network.label(x, self.fixed)) for x, t in tables.items()]
        data = [self._cut(table, table.label) for table in network.likelihoods]
        self.tests = [self._cut(table, table.label) for table in tests]
        priors = [f for f in priors if f.levels or f.at({}) != 1 or f.child in self.observed]
        factors = [*priors, *data, *self.tests]
        tied = _tied_to(self.targets, factors) if rescaled and self.targets else None
        self.factors = [f for f in factors if tied is None or not tied.isdisjoint(f.levels)]
        self.cancelled = [f for f in factors if tied is not None and tied.isdisjoint(f.levels)]
        held = {x for f in self.factors for x in f.levels}
        self.free: Levels = {x: own for x, own in self.levels.items() if x in held}

    def _narrow(self, evidence: Boolean) -> list[Potential]:
        """Evidence on one variable takes some of its levels away. Any other is a factor."""
        tests = []
        parts = sympy.And.make_args(evidence) if evidence is not sympy.true else ()
        for test in map(self.network.indicator, parts):
            if len(test.levels) != 1:
                tests.append(test)
                continue
            (x,) = test.levels
            self.levels[x] = tuple(v for v in self.levels[x] if test.at({x: v}) != 0)
            if not self.levels[x]:
                raise UnsolvedError("The evidence is impossible.")
        return sorted(tests, key=lambda test: str(test.label))

    def _cut(self, table: Potential, label: Label) -> Potential:
        whole = all(own[1:] and self.levels[x] is own for x, own in table.levels.items())
        return table if whole else table.within(self.levels, label)

    def opening(self, lead: Prose = ()) -> Iterator[Step]:
        """What is fixed and what drops out, and then the product that is left."""
        words, network = lead, self.network
        fixed = [said(x, self.fixed) for x in self.observed if x in self.fixed]
        if len(fixed) > MOST_WRITTEN:
            fixed[3:] = [(f"{len(fixed) - 3:,} more observed values",)]
        words += (" Fix ", *clauses(fixed), ".") if fixed else ()
        if narrowed := [x for x in self.observed if x not in self.fixed]:
            words += (" Keep only ", *self._kept(narrowed), ".")
        if self.tests:
            words += (" A factor ", Label("𝟙"), " is 1 where its condition holds, and 0 elsewhere.")
        if barren := [x for x in network.parts if x not in self.levels]:
            s = "" if barren[1:] else "s"
            words += (" Nothing that is asked or observed depends on ", *names(barren, " or "))
            words += (
                f", so {'its factor' if s else 'their factors'} sum{s} to 1 and drop{s} out.",
            )
        if cancelled := [f for f in self.cancelled if f.levels or f.at({}) != 1]:
            s = "" if cancelled[1:] else "s"
            few = listed(f.label for f in cancelled) if len(cancelled) <= 3 else ()
            words += (" The factor" + "s" * (not s) + " ", *few) if few else ()
            words += () if few else (f" Of the other factors, {len(cancelled):,}",)
            words += (f" {'is' if s else 'are'} not tied to ", *names(self.targets))
            words += (f", and so cancel{s} on rescaling.",)
        chains: tuple[Equation, ...] = ()
        if (words or network.data) and 1 < len(self.factors) <= MOST_WRITTEN:
            words += (" That leaves" if words else " Multiply the prior by the likelihood.",)
            chains = (Equation((product_of([f.node for f in self.factors]),)),)
        if words:
            first = (words[0].lstrip(),) if isinstance(words[0], str) else words[:1]
            yield Step((*first, *words[1:]), chains, detail="brief")

    def _kept(self, variables: Sequence[Symbol]) -> Prose:
        if len(variables) > 2 or any(len(self.levels[x]) > MOST_WRITTEN for x in variables):
            return ("the values of ", *names(variables), " that meet the conditions")
        some = (listed(map(quoted, self.levels[x]), " or ") for x in variables)
        return clauses((Leaf(x), " = ", *own) for x, own in zip(variables, some, strict=True))

    @cached_property
    def is_small(self) -> bool:
        """Whether one table can show all the cases that are possible."""
        if size(self.free) > _MOST_SIFTED:
            return False
        whole = Message(Label(""), self.factors, self.free)
        return sum(cell != 0 for cell in whole.cells.flat) <= FEW_CASES

    @cached_property
    def chain(self) -> Chain | None:
        return None if self.is_small else Chain.of(self.network, self.factors, self.targets)

    def summed(self) -> tuple[list[Step], list[Potential]]:
        """The steps, and the factors that they leave. With no target, one variable is left."""
        if self.is_small:
            return [], self.factors
        if self.chain:
            return self.chain.worked()
        order, factors, messages = self._order(), self.factors, []
        letter = self.network.letter("fgh")
        for x in order if self.targets else order[:-1]:
            members = [f for f in factors if x in f.levels]
            scope = self.network.ordered(y for f in members for y in f.levels if y != x)
            label = named(letter, str(next(self.numbers)), scope)
            messages.append(Message(label, members, {y: self.free[y] for y in scope}))
            factors = [*(f for f in factors if x not in f.levels), messages[-1]]
        lines = (min(size(m.levels), MOST_ROWS) + _LINES_ABOVE for m in messages)
        if sum(lines) <= _MOST_LINES:
            return [_sum_step(m, table_rows([*cases(m.levels)])) for m in messages], factors
        if len(messages) * (_SAMPLED + _LINES_ABOVE) > _MOST_LINES + _SAMPLED:
            return [_summary(messages)], factors
        return [_sum_step(m, _sampled([*cases(m.levels)])) for m in messages], factors

    def _order(self) -> list[Symbol]:
        variables = [*self.free]
        number = {x: i for i, x in enumerate(variables)}
        scopes = [tuple(map(number.__getitem__, f.levels)) for f in self.factors]
        keep = tuple(map(number.__getitem__, self.targets))
        buckets = plan(scopes, [*map(len, self.free.values())], keep, {})
        if sum(bucket.size for bucket in buckets) > _MOST_OPERATIONS:
            raise UnsolvedError("The tables are too large to work twice.")
        return [variables[i] for bucket in buckets for i in bucket.summed]


def _tied_to(targets: Sequence[Symbol], factors: Sequence[Potential]) -> set[Symbol]:
    neighbours: dict[Symbol, set[Symbol]] = {}
    for f in factors:
        for x in f.levels:
            neighbours.setdefault(x, set()).update(f.levels)
    found, waiting = set(), [*targets]
    while waiting:
        if (x := waiting.pop()) not in found:
            found.add(x)
            waiting += neighbours[x]
    return found


def _sampled(rows: Sequence[Case]) -> Sequence[Case | None]:
    return rows if len(rows) <= _SAMPLED else [*rows[: _SAMPLED - 2], None, rows[-1]]


def _sum_step(message: Message, rows: Sequence[Case | None]) -> Step:
    words: Prose = ("Sum out ", *names([*message.summed]), ".")
    if not message.levels:
        work = tabulating.arithmetic(message, [{}])
        sides = (*message.definition.sides, *work, *entries([as_kernel(message.at({}))]))
        return Step(words, (Equation(sides),), detail="brief")
    shown = [*filter(None, rows)]
    columns = [((message.label,), tabulating.worked(message, shown))]
    words += (not_shown(rows, size(message.levels)),)
    table, cites = tabulating.table_of(rows, columns), tabulating.unwritten(message, columns[0][1])
    return Step(words, (message.definition,), table, "brief", cites=cites)


def _summary(messages: Sequence[Message]) -> Step:
    """The order alone. The verifier still works every table that holds only fractions."""
    shown = table_rows(messages)
    rows = tuple(
        None if m is None else (names([*m.summed]), (m.label,), (quoted(size(m.levels)),))
        for m in shown
    )
    words = (
        f"Sum out {len(messages):,} variables, one at a time, in an order that keeps the tables "
        "small. Each time, multiply the tables that hold the variable and add over its values. "
        "The new table takes their place." + not_shown(rows, len(messages)),
    )
    table = Table((("summed out",), ("new table",), ("entries",)), rows)
    claims = tuple(m.definition for m in messages if m.is_rational)
    cites = tuple(f.node for m in messages for f in m.factors if f.child)
    return Step(words, table=table, detail="brief", claims=claims, cites=cites)
