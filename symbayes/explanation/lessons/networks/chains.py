"""A Markov chain, perhaps hidden: the forward and backward recursions, and a row for each time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import sympy

from symbayes.algebra.kernel import ONE, as_kernel
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import between, clauses, in_a_row, product_of
from symbayes.derivation.tree import Equation, Label, Leaf, Node, Over, Prose, Step, Table
from symbayes.exact.scalars import Symbol, variable
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.lessons.networks import tabulating
from symbayes.explanation.lessons.networks.network import Network
from symbayes.explanation.lessons.networks.potentials import (
    Case,
    Message,
    Potential,
    cases,
    named,
)
from symbayes.explanation.lessons.networks.statement import conditional_step, names
from symbayes.integration.rules.wording import not_shown, table_rows
from symbayes.runtime.records import replaced

_SHORTEST = 4  # states that a recursion says more of than a table for each
_MOST_COLUMNS, _MOST_PLAIN = 4, 6  # states across a table, with evidence and without


class Chain:
    """States in order, each with its `move` from the one before and the `evidence` on it alone.
    The first move is the distribution of the first state. The sums meet at the place `stop`."""

    def __init__(
        self,
        network: Network,
        moves: Sequence[Potential],
        evidence: Sequence[Sequence[Potential]],
        stop: int,
    ) -> None:
        self.network, self.moves, self.stop = network, moves, stop
        self.states: list[Symbol] = [move.child for move in moves]
        self.levels = [{x: move.levels[x]} for x, move in zip(self.states, moves, strict=True)]
        self.early, self.late = any(evidence[: stop + 1]), any(evidence[stop + 1 :])
        self.has_totals = False
        """Whether the table of the forward sums has a column of their totals."""
        self.evidence = [
            own[0] if len(own) == 1 else Message(Label(""), own, levels)
            for own, levels in zip(evidence, self.levels, strict=True)
        ]
        name = self.states[0].name
        self.start = int(name[len(name.rstrip("0123456789")) :]) if in_a_row(self.states) else 1
        self.t = network.letter("tkn")
        self.i, self.j = (sympy.Symbol(network.letter(c)) for c in ("iu", "jv"))

    @classmethod
    def of(
        cls, network: Network, factors: Sequence[Potential], targets: Sequence[Symbol]
    ) -> Chain | None:
        moves = [f for f in factors if f.child in f.levels]
        following = {y: f for f in moves for y in f.levels if y != f.child}
        path = [f for f in moves if len(f.levels) == 1]
        if len(path) != 1 or len(moves) < _SHORTEST or targets[1:]:
            return None
        while (move := following.get(path[-1].child)) and len(move.levels) == 2:
            path.append(move)
        evidence: dict[Symbol, list[Potential]] = {move.child: [] for move in path}
        others = [f for f in factors if f.child not in f.levels]
        if len(path) < len(moves) or any(len(f.levels) > 1 for f in others):
            return None
        for f in others:  # a constant goes with the first state
            evidence[next(iter(f.levels), path[0].child)].append(f)
        stop = [*evidence].index(targets[0]) if targets else len(path) - 1
        return cls(network, path, [*evidence.values()], stop)

    def worked(self) -> tuple[list[Step], list[Potential]]:
        """The steps, and the factors that they leave in the state at the `stop`."""
        alpha, beta = self.network.letter("αab"), self.network.letter("βbc")
        forward: list[Message] = []
        for t in range(self.stop + 1):
            factors = [*[self.evidence[t]] * self.early, *forward[-1:], self.moves[t]]
            forward.append(Message(self._label(alpha, t), factors, self.levels[t]))
        last = len(self.states) - 1
        backward = [Message(self._label(beta, last), [], self.levels[last])]
        for t in range(last, self.stop, -1):
            factors = [self.moves[t], *[self.evidence[t]] * self.late, backward[-1]]
            backward.append(Message(self._label(beta, t - 1), factors, self.levels[t - 1]))
        backward *= self.stop < last
        steps = [*self._statement()]
        steps += [self._forward_step(alpha, forward)] if self.stop else []
        steps += [self._backward_step(beta, backward)] if backward else []
        left = forward[-1:] if self.stop else [self.moves[0], self.evidence[0]]
        left = [f for f in left if not isinstance(f, Message) or f.factors]
        if not self.stop and left[1:]:
            left[1] = replaced(left[1], "node", label=self._label(self._letter, 0))
        return steps, [*left, *backward[-1:]]

    def _label(self, head: str, t: int) -> Label:
        return named(head, str(self.start + t), [self.states[t]])

    @property
    def _letter(self) -> str:
        return self.network.letter("eo")

    def _statement(self) -> Iterator[Step]:
        first, second, *later = self.moves
        words: Prose = (
            *("The states ", *names(self.states), " form a chain: each depends only on the one "),
            "before.",
        )
        if len(rows := [*cases(first.levels)]) <= _MOST_COLUMNS:
            cells = zip(rows, tabulating.values(first, rows), strict=True)
            said = [(Label("P", arguments=self._is(row)), " = ", *cell) for row, cell in cells]
            words += (" It starts with ", *clauses(said), ".")
        key = tuple(second.levels.values()), second.lookup.cells
        same = all((tuple(m.levels.values()), m.lookup.cells) == key for m in later)
        words += (" Every move has this table." if same else " This is its first move.",)
        yield conditional_step(words, second, "brief")

    def _is(self, row: Case) -> Prose:
        ((x, value),) = row.items()
        return Leaf(x), " = ", quoted(value)

    def _general(self, table: Potential, head: str, shift: str, *keys: Symbol) -> Node:
        """A table under its name in the recursion, with i and j for the states."""
        label = named(head, self.t + shift, keys)
        return replaced(table.node, shown=label, keys=tuple(map(variable, keys)))

    def _move(self, t: int) -> Node:
        move, i, j = self.moves[t], self.i, self.j
        keys = tuple(variable(j if x == move.child else i) for x in move.levels)
        return replaced(move.node, shown=Label("P", arguments=(Leaf(j), " | ", Leaf(i))), keys=keys)

    def _evidence_words(self) -> Prose:
        label = named(self._letter, self.t, [self.j])
        return (" Here ", label, " is the likelihood of what is observed of that state.")

    def _forward_step(self, alpha: str, forward: Sequence[Message]) -> Step:
        i, j, t = self.i, self.j, Leaf(sympy.Symbol(self.t))
        before = product_of([self._general(forward[0], alpha, "−1", i), self._move(1)])
        front = [self._general(self.evidence[1], self._letter, "", j)] * self.early
        formula = product_of([*front, Over(before, (i,), discrete=True)])
        recursion = Equation((self._general(forward[1], alpha, "", j), formula))
        words: Prose = ("Sum out the states in order. Let ", named(alpha, self.t, [j]))
        rescaled = self.has_totals = self.early or tabulating.total(forward[-1])[0] != ONE
        if not rescaled:
            words += (" be the probability of state ", Leaf(j), " at time ", t, ".")
        else:
            words += (" be the weight of state ", Leaf(j), " at time ", t)
            words += (" together with the evidence so far.",)
            words += self._evidence_words() * self.early
            words += (
                *(" A row gives the total of ", Label(alpha, self.t), ", and the share of each "),
                "state in it, which is its probability given the evidence so far.",
            )
        return self._rows_step(words, recursion, forward, range(len(forward)), rescaled)

    def _backward_step(self, beta: str, backward: Sequence[Message]) -> Step:
        i, j, last = self.i, self.j, len(self.states) - 1
        factors = [
            self._move(last),
            *[self._general(self.evidence[last], self._letter, "", j)] * self.late,
            self._general(backward[0], beta, "", j),
        ]
        formula = Over(product_of(factors), (j,), discrete=True)
        recursion = Equation((self._general(backward[1], beta, "−1", i), formula))
        words: Prose = (
            *("Sum out the states after ", Leaf(self.states[self.stop]), ", from the last. Let "),
            *(named(beta, self.t, [j]), " be the likelihood of the later evidence, given state "),
            *(Leaf(j), " at time ", Leaf(sympy.Symbol(self.t)), ". At the end it is 1."),
            *self._evidence_words() * (self.late and not (self.stop and self.early)),
        )
        return self._rows_step(words, recursion, backward, range(last, self.stop - 1, -1), False)

    def _rows_step(
        self,
        words: Prose,
        recursion: Equation,
        messages: Sequence[Message],
        times: Sequence[int],
        rescaled: bool,
    ) -> Step:
        shown = table_rows([*zip(times, messages, strict=True)])
        live = [*filter(None, shown)]
        states = [*dict.fromkeys(v for t, _ in live for v in self.levels[t][self.states[t]])]
        symbolic = any(as_kernel(c).flat.symbols for _, m in live for c in m.cells.flat)
        observed = self.early if times[0] == 0 else self.late
        with_evidence = observed and len(states) < _MOST_COLUMNS
        few = symbolic or len(states) <= (_MOST_COLUMNS if observed else _MOST_PLAIN)
        header: list[Prose] = [(Leaf(sympy.Symbol(self.t)),)]
        header += [(Label(self._letter, self.t),)] * with_evidence + [("total",)] * rescaled
        header += (
            [(quoted(v),) for v in states]
            if few
            else [("state",), ("share" if rescaled else "value",)]
        )

        def row(t: int, message: Message) -> tuple[Prose, ...]:
            own = [*cases(message.levels)]
            if not few:
                own = [max(own, key=lambda case: as_kernel(message.at(case)).ball().mid())]
            found = (tabulating.shares if rescaled else tabulating.values)(message, own)
            by_state = {case[self.states[t]]: cell for case, cell in zip(own, found, strict=True)}
            cells = [by_state.get(v, (quoted(0),)) for v in states]
            seen = between(", ", entries([*map(as_kernel, self.evidence[t].cells.flat)]))
            return (
                (quoted(self.start + t),),
                *[seen] * with_evidence,
                *([tabulating.total_cell(message)] if rescaled else []),
                *(cells if few else [(quoted(next(iter(by_state))),), found[0]]),
            )

        words += () if few else (" The states are many, so a row shows only the heaviest.",)
        table = Table(tuple(header), tuple(pair and row(*pair) for pair in shown))
        # Tables of other numbers are found only where they are shown.
        near = (b[1] for a, b in pairwise([shown[0], *shown]) if a and b)
        claimed = messages if messages[-1].is_rational else near
        claims = tuple(m.definition for m in claimed)
        return Step(
            (*words, not_shown(shown, len(messages))), (recursion,), table, "brief", claims=claims
        )
