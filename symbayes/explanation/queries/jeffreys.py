"""From a Fisher information to its Jeffreys prior."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Frame
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show_arranged
from symbayes.derivation.matrices import determinant
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import Call, Equation, Indexed, Label, Prose, Quantity, Step, equation
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming
from symbayes.explanation.queries import information
from symbayes.integration.engine import Worked
from symbayes.integration.information import Pair
from symbayes.runtime.records import record


@record
class Rule:
    """The `entries` of an information, its `determinant`, and a multiple of that one's `root`."""

    parameters: tuple[Symbol, ...]
    entries: Mapping[Pair, Kernel]
    determinant: Scalar
    root: tuple[Term, ...]
    known: tuple[Condition, ...]

    @property
    def subject(self) -> str:
        return "the determinant of " * (len(self.parameters) > 1) + "the Fisher information"

    def chains(self, letters: Iterable[Symbol] = ()) -> Iterator[Equation]:
        """The `letters` are others that the working has used."""
        square = arranged(self.determinant)
        if self.parameters[1:]:
            cells = {pair: arranged(cancel(value.exact)) for pair, value in self.entries.items()}
            whole = determinant(information.matrix(cells, self.parameters))
            name = Label(
                "", arguments=("det ", Label("I", arguments=naming.names(self.parameters)))
            )
            yield Equation((name, whole, square), posed=whole, assuming=self.known)
        root = Call("sqrt", (square,))
        shapes = [show_arranged(term.kernel) for term in self.root if not self.root[1:]]
        sides = equation(Label("p", arguments=naming.names(self.parameters)), root, *shapes).sides
        yield Equation(sides, self.parameters, posed=root, assuming=self.known)


def steps(
    rule: Rule,
    variables: Sequence[Symbol],
    terms: Sequence[Term],
    total: Worked | None,
    letters: Iterable[Symbol],
) -> Iterator[Step]:
    words: Prose = (
        f"The Jeffreys prior is proportional to the square root of {rule.subject}. That gives the ",
        "same prior however the model is parametrised.",
    )
    yield Step(words, tuple(rule.chains(letters)), detail="brief")
    place = naming.where(terms[0]) if not terms[1:] else ()
    form = naming.recognise(variables, terms) if total else None
    words = ("Taken", *place, ", this") if place else ("This",)
    if total is None:
        yield Step((*words, " has an infinite integral, so the prior is improper."), detail="brief")
    elif form:
        words += (" is the kernel of ", *form.description(), ".")
        yield Step(words, detail="brief", claims=tuple(form.claims()))
    else:
        words += (" has a finite integral. Divided by it, the prior is ",)
        assuming = tuple(c.expression() for c in rule.known)
        yield Step(
            (*words, *naming.formula(variables, terms), "."), detail="brief", assuming=assuming
        )


def over_rows(rule: Rule, each: Mapping[Pair, Scalar], frame: Frame) -> Step:
    """From the information of one row to that of all."""
    chains = []
    for pair, s in each.items():
        whole = Indexed("sum", arranged(s), frame)
        name, value = information.label(pair, rule.parameters), rule.entries[pair].exact
        chains.append(Equation((name, whole, arranged(value)), posed=whole, assuming=rule.known))
    words = "That is for one row. From here on, take the information of all rows, which is the sum."
    return Step((words,), tuple(chains), detail="brief", particular=True)


def summary(rule: Rule, family: Prose, *, rows: bool) -> Step:
    """All that a model's working says of where its prior comes from."""
    shown, claims = list[Equation](), list[Equation]()
    for pair, value in rule.entries.items():
        name = information.label(pair, rule.parameters)
        sides = name, arranged(cancel(value.exact))
        chain = Equation(sides, posed=Quantity(name, value), assuming=rule.known)
        (claims if rule.parameters[1:] else shown).append(chain)
    words = (
        f"The prior is the Jeffreys prior. It is proportional to the square root of {rule.subject}",
        *(f" of {'all the rows of' if rows else 'one observation from'} ", *family, "."),
    )
    return Step(words, (*shown, *rule.chains()), detail="brief", claims=tuple(claims))
