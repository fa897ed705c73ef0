"""A family with a letter for each of its numbers, and the steps that introduce it so."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.regions import bounds
from symbayes.algebra.terms import Term
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.parts import letters_of
from symbayes.derivation.tree import Equation, Prose, Quantity, Step
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import shape
from symbayes.explanation.queries.density import LetteredDensity, like
from symbayes.integration.rule import Named

_LETTERS = {
    "a": ("a", "alpha", "r"),
    "b": ("b", "beta", "s"),
    "shape": ("a", "alpha", "r"),
    "rate": ("b", "beta", "c"),
    "scale": ("b", "beta", "c"),
    "lower": ("a", "alpha"),
    "upper": ("b", "beta"),
    "mode": ("c", "gamma"),
    "minimum": ("c", "d"),
    "mean": ("mu", "xi"),
    "location": ("mu", "xi"),
    "sd": ("sigma", "tau"),
    "variance": ("sigma", "tau"),
    "df": ("nu", "d"),
    "n": ("n", "N"),
    "p": ("theta", "rho"),
    "successes": ("r", "K"),
    "population": ("N", "M"),
    "draws": ("n", "d"),
}


def wishes(name: str, named: Named) -> tuple[str, ...]:
    """The letters that books give to an argument of a family."""
    if name == "scale" and "location" in named.arguments:
        return _LETTERS["sd"]
    if name == "rate" and len(named.arguments) == 1:
        return "lambda", "b"
    return _LETTERS.get(name, (name[0], "c"))


def lettered_family(x: Symbol, form: naming.Form, taken: Iterable[Symbol]) -> Lettered | None:
    """None if its arguments are lists, or it has no formula in letters."""
    family, arguments = form.named.family, dict(form.named.arguments)
    legend = Legend([x, *taken, *form.named.symbols])
    if family == "PointMass" or any(isinstance(value, tuple) for value in arguments.values()):
        return None
    for name, value in arguments.items():
        if not isinstance(value, str | tuple):
            squared = name == "variance"
            arguments[name] = legend.given(value, *wishes(name, form.named), squared=squared)
    named = Named(family, arguments)
    try:
        term, *_ = Catalogued.of(named).terms_for((x,))
    except SymbayesError:
        return None
    legend.assume(*term.region.given)
    whole = Lettered((x,), Term(shape(term.kernel, frozenset({x})), term.region), legend, named)
    return whole if form.cut is None else truncated(whole, form.cut.lower, form.cut.upper)


def truncated(whole: Lettered, lower: Scalar | None, upper: Scalar | None) -> Lettered | None:
    """The same letters, within a narrower range."""
    (x,), d = whole.variables, LetteredDensity(whole)
    if d.axis is None or len(d.terms) > 1 or symbols_of(lower) or symbols_of(upper):
        return None
    ends = []
    for own, new, side in ((d.axis.lower, lower, 1), (d.axis.upper, upper, -1)):
        if new is not None and d.axis.discrete:
            new = fmpq(side * -balls.floor(-side * new))
        if own is not None and new is not None and symbols_of(whole.legend.value(own)):
            return None
        inside = new is not None and (
            own is None or balls.sign(new - whole.legend.value(own)) == side
        )
        ends.append(new if inside else own)
    cut = like(d.axis, *ends)
    if cut == d.axis:
        return whole
    term = Term(whole.term.kernel, whole.term.region.where(bounds(x, *ends)))
    return replace(whole, term=term, cut=cut if whole.named else None, prior=None, written=None)


def arguments_of(lettered: Lettered) -> Prose:
    """ ", with a = 2 and b = 3", if it has such letters."""
    letters = list(lettered.legend.values)
    return (", with ", *lettered.legend.listing(letters)) if letters else ()


def introduction(lettered: Lettered, actual: Sequence[Term]) -> Iterator[Step]:
    """What a family is, with its formula in letters."""
    d, legend = LetteredDensity(lettered), lettered.legend
    words = (*naming.stated(("The",), lettered.variables, d.name), *arguments_of(lettered), ".")
    chains = []
    if len(d.terms) == len(actual) == 1:
        place = naming.where(d.terms[0])
        words += (" Its formula" + ("," if place else ""), *place, ", is" if place else " is")
        posed, known = Quantity(d.label, actual[0].kernel), throughout(actual[0].region)
        chain = Equation((d.label, d.formula), posed=posed, assuming=known)
        chains.append(legend.in_numbers(chain))
    yield Step(words, tuple(chains), detail="brief", from_decimals=legend.from_decimals)


def renaming(lettered: Lettered) -> list[Step]:
    """For a family that earlier steps have named in numbers."""
    assert lettered.named is not None
    name = naming.Form(lettered.named, lettered.cut).description()
    words = ("Write the distribution as ", *name, *arguments_of(lettered), ".")
    return [Step(words, detail="brief")] if lettered.legend.values else []


def letters_in(steps: Iterable[Step]) -> frozenset[Symbol]:
    """The symbols that some steps print in their sentences and equations."""
    return letters_of(tuple((step.reason, step.equations) for step in steps))


def truncation(x: Symbol, lower: Scalar | None, upper: Scalar | None) -> Step:
    words = (
        *(
            "Truncation keeps only ",
            naming.kept(x, lower, upper),
            ". There the distribution keeps ",
        ),
        "its shape, and is rescaled to total 1.",
    )
    return Step(words, detail="brief")
