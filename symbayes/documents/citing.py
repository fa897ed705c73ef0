"""What a document has derived, so that later working builds on it and does not repeat it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from typing import NamedTuple, TypeAlias

from symbayes.algebra.rows import Squared
from symbayes.derivation.formulas import clauses, number
from symbayes.derivation.parts import walk
from symbayes.derivation.tree import (
    Annotated,
    Decimal,
    Detail,
    Equation,
    Fraction,
    Label,
    Leaf,
    Minor,
    Node,
    Number,
    Prose,
    Step,
    is_rounded,
)
from symbayes.documents.blocks import Block, Paragraph, styled, worked
from symbayes.exact.scalars import Symbol
from symbayes.printing import layout, text
from symbayes.printing.constants import bare, has_letters
from symbayes.printing.local_names import named_apart
from symbayes.printing.number_style import NumberStyle
from symbayes.printing.printed import Printed
from symbayes.results.derivation import Derivation
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_Run: TypeAlias = list[tuple[Step, Printed]]
_Known: TypeAlias = "dict[Printed, Place | None]"


class Ledger:
    """The words, chains and tables that a handout has printed."""

    def __init__(self, printed: Iterable[str] = (), after_data: bool = True) -> None:
        self.printed, self.after_data = set(printed), after_data
        self.steps: list[Step] = []
        """Those that have been entered here."""
        self.told: list[Prose] = []
        """Sentences that have been said ahead of the steps that end on them."""

    def copy(self) -> "Ledger":
        return Ledger(self.printed, self.after_data)

    def mentions(self, words: Prose) -> bool:
        said = text.prose(words)
        return any(said in printed for printed in self.printed)

    def enter(self, steps: Iterable[Step]) -> list[Step]:
        """The steps of a derivation that are new, which count from then on as printed."""
        found, before = [], frozenset(self.printed)
        heading: Prose = ()
        for step in steps:
            reason, chains, table = Printed.of(step)
            if step.identity:  # it says the same in whatever variable
                reason, chains = "".join(w for w in step.reason if isinstance(w, str)), ()
            self.printed.update((reason, *chains, *table))
            heading = step.heading or heading
            repeated = step.abridged and chains and before.issuperset(chains)
            if step.cites and not (chains or step.claims):  # it only states a table
                repeated = bool(table) and before.issuperset(table)
            if repeated or before.issuperset((reason, *chains, *table)):
                continue
            if self.after_data and step.abridged is not None:
                step = replace(step, reason=step.abridged, table=None)
            if told := next((t for t in self.told if step.reason[-len(t) :] == t), None):
                rest = step.reason[: -len(told)]
                rest = rest[:-1] if rest[-1:] == (" ",) else rest
                step = replace(step, reason=rest or ("Put in the numbers.",))
            if step.abridged and chains and before.issuperset(chains):
                continue  # these letters have had their numbers
            if step.abridged and step.equations and reason in before:  # a second substitution
                new = (c for c, s in zip(step.equations, chains, strict=True) if s not in before)
                step = replace(step, reason=("With the same numbers,",), equations=tuple(new))
            self.steps.append(step)
            if not (self.after_data and step.abridged == ()):
                found.append(replace(step, heading=heading))
                heading = ()
        return found


@record
class Working:
    """Derivations that are printed as one, once it is known what has been printed before them.
    `derived` is what a handout has. One that `follows` is on the model of all the earlier ones, as
    on an exercise sheet."""

    derivations: tuple[Derivation, ...]
    detail: Detail
    style: NumberStyle
    derived: frozenset[str] = frozenset()
    follows: bool = False
    source: str = ""
    """The title of that handout, where a reader must be told it."""

    def in_full(self) -> "Working":
        """For a reader who has no handout."""
        return replace(self, derived=frozenset(), source="") if self.derived else self

    @cached_property
    def steps(self) -> list[Step]:
        return [step for derivation in self.derivations for step in derivation.steps]

    @cached_property
    def runs(self) -> list[_Run]:
        """The steps of each derivation that are printed, and how. No others may be cited."""
        runs = [[*derivation.steps] for derivation in self.derivations]
        runs = [Ledger(self.derived).enter(run) for run in runs] if self.derived else runs
        return [[(step, Printed.of(step)) for step in _shown(run, self.detail)] for run in runs]


def _shown(steps: Iterable[Step], detail: Detail) -> Iterator[Step]:
    """Those at a level of detail. The heading of any other passes to the next."""
    heading: Prose = ()
    for step in steps:
        heading = step.heading or heading
        if layout.parts((step,), detail):
            yield step if step.heading == heading else replace(step, heading=heading)
            heading = ()


class Place(NamedTuple):
    """A question's number, and the letter of a part."""

    question: int
    part: str = ""

    def __str__(self) -> str:
        return f"{self.question}{f'({self.part})' * bool(self.part)}"

    def seen_from(self, other: "Place | None") -> str:
        near = other and other.question == self.question
        return f"part ({self.part})" if near and self.part else f"Question {self}"


class Citations:
    """Prints workings in turn. What an earlier one has derived is recalled in a sentence."""

    def __init__(self) -> None:
        self._earlier: list[tuple[Place | None, set[Printed]]] = []

    def _entered(self, working: Working, place: Place | None) -> Iterator[tuple[_Run, _Known]]:
        """Each derivation, and where its steps were first printed: in this question, or else for
        these same data."""
        for run in filter(None, working.runs):
            data = [printed.only() for step, printed in run if step.abridged is not None]
            pieces = {*_in_pieces(run)}
            known: _Known = {}
            for where, steps in reversed(self._earlier):
                near = working.follows or (place and where and place.question == where.question)
                if near or all(printed in steps for printed in (run[0][1], *data[:1])):
                    known |= dict.fromkeys(pieces & steps, where)
            self._earlier.append((place, pieces))
            yield [own for pair in run for own in _divided(*pair, known, place)], known

    def sources(self, items: Iterable[object], place: Place) -> set[Place]:
        """Enters some workings, and gives the parts of other questions that they go on from."""
        workings = (item for item in items if isinstance(item, Working))
        found = (
            at for w in workings for _, known in self._entered(w, place) for at in known.values()
        )
        return {where for where in found if where and where.question != place.question}

    def blocks(self, working: Working, place: Place | None) -> list[Block]:
        steps: list[Step] = []
        own: set[Printed] = set()
        for run, known in self._entered(working, place):
            new = [pair for pair in run if pair[1] not in own]
            steps += _citing(new, known, place, opens=not steps)
            own.update(printed for _, printed in run)
        if steps != working.steps:  # the new steps keep clear of the letters of the old
            steps = named_apart([*working.steps, *steps])[len(working.steps) :]
        blocks = [*worked(steps, working.detail)]
        source = [Paragraph((f"This goes on from “{working.source}”.",))] * bool(working.source)
        return [*source, *styled(blocks, working.style.following(working.steps))]


def _in_pieces(run: _Run) -> Iterator[Printed]:
    """Each step; and of one that puts the data in, its words alone and with each of its chains."""
    for step, printed in run:
        yield printed
        if step.abridged is not None:
            yield from (printed.only(), *map(printed.only, printed.chains))


def _divided(step: Step, printed: Printed, known: _Known, place: Place | None) -> _Run:
    """Where the same data are put in again, the chains that are known and then the others."""
    if step.abridged is None or printed in known or printed.only() not in known:
        return [(step, printed)]
    if not step.table and all(isinstance(w, str) for w in step.reason):  # words that fit any data
        return [(step, printed)]
    chains = [*zip(step.equations, printed.chains, strict=True)]
    old = tuple(chain for chain, source in chains if printed.only(source) in known)
    new = tuple(chain for chain, source in chains if printed.only(source) not in known)
    where = known[printed.only()]
    numbers = f"numbers of {where.seen_from(place)}" if where and where != place else "same numbers"
    rest = replace(step, reason=(f"With the {numbers},",), equations=new, table=None, heading=())
    return [(replace(step, equations=old), printed.only()), *[(rest, printed)] * bool(new)]


def _source(stretch: _Run, known: _Known) -> Place | None:
    """Where the last of some steps was new."""
    places = [known.get(printed) for _, printed in stretch]
    return places[-1] and max(filter(None, places))


def _stretches(run: _Run, known: _Known) -> Iterator[_Run]:
    """Steps that are all new or all old. Old ones end at a distribution, if a later part has
    taken them further: that part did not find it."""
    for old, group in groupby(run, lambda pair: pair[1] in known):
        stretch = [*group]
        ends = [i for i, (step, _) in enumerate(stretch, 1) if old and _distribution(step)]
        if ends and _source(stretch[: ends[-1]], known) != _source(stretch, known):
            yield stretch[: ends[-1]]
            del stretch[: ends[-1]]
        yield stretch


def _citing(run: _Run, known: _Known, place: Place | None, opens: bool) -> Iterator[Step]:
    """The steps that are new, with each stretch of old ones recalled if more rests on it."""
    done, cited = 0, set[str]()
    for stretch in _stretches(run, known):
        steps, first, done = [step for step, _ in stretch], opens and not done, done + len(stretch)
        later = [step for step, printed in run[done:] if printed not in known]
        where = _source(stretch, known)
        if stretch[0][1] not in known:
            yield from steps
        elif not (later and place and where == place):  # else it is just above, in this answer
            source = where.seen_from(place) if where and where != place else "the working above"
            yield from _recalled(steps, later, source, first, source in cited)
            cited.add(source)


def _recalled(
    old: Sequence[Step], later: Sequence[Step], source: str, first: bool, named: bool
) -> list[Step]:
    """What some steps have found that the `later` ones use; or with none, what they end on. Their
    `source` is passed over in silence only if it has been `named` already."""
    heading = next((step.heading for step in reversed(old) if step.heading), ())
    last = old[-1]
    ends = [Equation((c.sides[0], *_ending(c)), c.up_to_constant_in) for c in last.equations]
    if not later and (ends or last.table or not _distribution(last)):
        said = () if ends or last.table else (" ", *last.reason)
        return [Step((f"This was found in {source}.", *said), (*ends[-1:],), last.table, "brief")]
    used = {_plain(node) for node in walk(tuple(later)) if isinstance(node, Leaf | Label)}
    values: dict[Node, Prose] = {}
    for chain in (chain for step in old for chain in step.equations):
        name, ending = chain.sides[0], _ending(chain)
        if ending and not chain.up_to_constant_in and _is_used(name, ending[0], used):
            values[name] = (name, " ≈ " if is_rounded(bare(ending[0])) else " = ", ending[0])
    laws = filter(None, map(_distribution, reversed(old)))
    found = next((law for law in laws if not isinstance(law[0], Leaf) or law[0] in used), ())
    listed = clauses(values.values()) if values else ()
    if found or values:
        words = (f"From {source}, ", *found, *[", with "] * bool(found and values), *listed, ".")
    elif last.table:
        words = (f"Use the table in {source}.",)
    elif ends and not (first or named):
        return [Step((f"From {source},",), (ends[-1],), detail="brief", heading=heading)]
    elif not named:
        words = (f"{'Begin' if first else 'Go on'} as in {source}, with the same letters.",)
    else:
        words = ()
    return [Step(words, detail="brief", heading=heading)] * bool(words or heading)


def _plain(node: Node) -> Node:
    return node.shown if isinstance(node, Annotated) else node


def _is_used(name: Node, value: Node, used: Collection[Node]) -> bool:
    """Whether a letter, or a number's label, is printed again. 1/τ² counts as its letter does."""
    if isinstance(name := _plain(name), Label):
        return name in used and not has_letters(value)
    inner = name.denominator if isinstance(name, Fraction) and name.numerator == number(1) else name
    if not isinstance(inner, Leaf):
        return False
    root = Leaf(Symbol(inner.expr.root)) if isinstance(inner.expr, Squared) else inner
    return inner in used or root in used


def _ending(chain: Equation) -> tuple[Node, ...]:
    """Its last side, after the fraction that this is the decimal of."""
    last = tuple(side for side in chain.sides[1:] if not isinstance(side, Minor))[-2:]
    exact = last[1:] and isinstance(last[1], Decimal) and isinstance(bare(last[0]), Number)
    return last if exact else last[-1:]


def _distribution(step: Step) -> Prose:
    """The words "x ~ Beta(6, 2)", of a step that concludes so, and does not state a density."""
    words = step.reason
    places = [i for i, w in enumerate(words) if i and isinstance(w, str) and w.endswith(" ~ ")]
    if not places or any(isinstance(chain.sides[0], Label) for chain in step.equations):
        return ()
    first, last = places[0] - 1, places[-1]
    if any(isinstance(w, str) and "." in w for w in words[first:last]):  # not one sentence
        first = last - 1
    rest = takewhile(lambda w: isinstance(w, Node) or w[:1] not in ".,", words[last:])
    return (*words[first:last], *rest) if isinstance(words[first], Node) else ()
