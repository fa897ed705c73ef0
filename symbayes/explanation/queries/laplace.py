"""The working of Laplace's method after the mode: the curvature, and the Gaussian integral."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import short_fraction, sign
from symbayes.algebra.inequalities import Facts
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Condition
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import as_derivative
from symbayes.derivation.display import decimal, quoted, short_formula, show, show_arranged
from symbayes.derivation.formulas import number, sum_of
from symbayes.derivation.matrices import determinant
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
    Indexed,
    Integral,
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
    equation,
    subnodes,
)
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.scalars import Symbol, variable
from symbayes.explanation import naming
from symbayes.explanation.letters.formulas import ending, figure, is_opaque
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.queries.information import derivative_label, matrix, unprinted
from symbayes.explanation.queries.log_slopes import log_derivative, oriented
from symbayes.integration.information import Pair
from symbayes.printing.letters import parts
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

EVIDENCE, OCCAM = Label("m", "Laplace"), Label("O", "Laplace")

_LONGEST = 60  # of a second derivative that is printed, in letters' worth
_MOST_DERIVED = 3  # parameters, whose second derivatives are all printed


@record
class Expansion:
    """Likelihood × prior, the `term`, at its `mode`. The `curvature` is minus the second
    derivative of its logarithm there, and the `volume` that of the normal kernel."""

    term: Term
    mode: Mapping[Symbol, Kernel]
    curvature: Mapping[Pair, Kernel]
    determinant: Kernel
    volume: Kernel
    likelihood: Kernel
    prior: Kernel
    known: tuple[Condition, ...]
    facts: Facts

    @property
    def occam_factor(self) -> Kernel:
        return self.prior * self.volume

    @property
    def evidence(self) -> Kernel:
        return self.likelihood * self.occam_factor


class Working:
    """The steps, in the posterior's letters if it has any. No letter is among those `taken`."""

    def __init__(
        self, peak: Expansion, lettered: Lettered | None, taken: frozenset[Symbol]
    ) -> None:
        self.peak, self.own = peak, tuple(peak.mode)
        suits = lettered and lettered.term.region.variables == set(self.own) == {
            *lettered.variables
        }
        self.lettered = (
            lettered if suits and lettered and not lettered.term.region.simplices else None
        )
        names = Legend(taken | {*self.own, *peak.term.symbols})
        self.hats = {x: names.letter(_with_hat(x), f"{x}'") for x in self.own}
        self.log, self.h = names.name("g", "h"), names.letter("H", "A", "K")
        self.at = naming.names([*self.hats.values()])

    def opening(self) -> Step:
        words = (
            "Laplace's method replaces likelihood × prior by the normal curve that has the same ",
            "peak, and the same curvature there. First find the peak.",
        )
        return Step(words, detail="brief")

    @cached_property
    def _formulas(self) -> tuple[Legend, dict[Pair, Node], list[Equation], list[Equation]] | None:
        """The second derivatives, the chains that print them, and the first ones' claims."""
        sources = [(self.lettered.term, self.lettered.legend)] if self.lettered else []
        sources += [(self.peak.term, Legend(()))]
        for term, legend in sources if len(self.own) <= _MOST_DERIVED else ():
            known = (*term.region.facts(), *legend.facts, *self.peak.known)
            kernel = term.kernel.split(frozenset(self.own))[0]
            slope = partial(
                log_derivative, kernel, frozenset(self.own), oriented(kernel, legend, known)
            )
            with suppress(SymbayesError):
                first = {x: slope(x) for x in self.own}
                second = {p: slope(*p) for p in self.peak.curvature}
                if any(length(node) > _LONGEST or is_opaque(node) for node in second.values()):
                    continue
                whole = Call("log", (show_arranged(kernel),))
                claims = [unprinted(as_derivative(first[x], whole, x, known)) for x in self.own]
                chains = [
                    Equation((self._second(x, y), as_derivative(node, first[x], y, known)))
                    for (x, y), node in second.items()
                ]
                return legend, second, chains, claims
        return None

    def _second(self, x: Symbol, y: Symbol) -> Label:
        return derivative_label(self.log, (x, y), self.own)

    def _entry(self, pair: Pair) -> Label:
        places = [str(self.own.index(x) + 1) for x in pair] if self.own[1:] else []
        return Label(self.h.name, ("," * (len(self.own) > 9)).join(places))

    def _chain(self, label: Label, value: Kernel, *sides: Node) -> Equation:
        if value.flat.symbols:
            last: Sequence[Node] = [short_formula(value, self.peak.facts) or show(value)]
        else:
            last = ending(value) if sides or short_fraction(value) is not None else [decimal(value)]
        chain = equation(label, *sides, *last)
        where = tuple(
            (self.hats[x], show(v.exact) if v.closed else Quantity(Leaf(x), v))
            for x, v in self.peak.mode.items()
        )
        return replace(chain, value=value, assuming=self.peak.known, where=where)

    def curvature(self) -> Iterator[Step]:
        peak, several = self.peak, len(self.own) > 1
        opening = (
            *("Write ", *self.at, " for the mode, and ", Label(self.log), " for the logarithm of "),
            "likelihood × prior.",
        )
        words: Prose = (
            *("The curvature ", Leaf(self.h), " is minus the "),
            *("matrix of second derivatives" if several else "second derivative", " of "),
            *(Label(self.log), " at the mode."),
        )
        if self._formulas is None:
            cells = {pair: figure(value) for pair, value in peak.curvature.items()}
            if several:
                words += (" It is ", matrix(cells, self.own), ".")
            chains = [
                self._chain(self._entry(p), v) for p, v in peak.curvature.items() if not several
            ]
            yield Step((*opening, " ", *words), tuple(chains), detail="brief")
            return
        legend, second, derived, claims = self._formulas
        yield Step((*opening, " Differentiate twice."), tuple(derived), claims=tuple(claims))
        chains = []
        for pair, value in peak.curvature.items():
            formula = _negated(second[pair])
            sides = [put_in(formula, {x: Leaf(hat) for x, hat in self.hats.items()})]
            places = {x: None if v.symbols else short_fraction(v) for x, v in peak.mode.items()}
            short = {x: number(q) for x, q in places.items() if q is not None and q.q < 1000}
            if len(short) == len(places) and not _has_rows(formula):
                sides.append(put_in(legend.with_numbers(formula), short))
            chain = self._chain(self._entry(pair), value, *sides)
            chains.append(replace(chain, where=legend.in_numbers(Equation(())).where + chain.where))
        yield Step(words, tuple(chains), detail="brief")

    def normal(self, description: Prose) -> Step:
        inverse = (
            Power(Leaf(self.h), quoted(-1)) if self.own[1:] else Fraction(quoted(1), Leaf(self.h))
        )
        words = (
            *(
                "The slope is zero at the mode, so near it ",
                Label(self.log),
                " is a constant less ",
            ),
            "a square. That makes the posterior approximately normal, with mean ",
            *(*self.at, " and covariance matrix " if self.own[1:] else " and variance ", inverse),
            *(": it is close to ", *description, "."),
        )
        return Step(words, detail="brief")

    def occam_factor(self, improper: bool) -> Iterator[Step]:
        peak, d = self.peak, len(self.own)
        two_pi = Product((number(2), Leaf(sympy.pi)))
        size = Quantity(Label(self.h.name), peak.determinant)
        if d == 1:
            (x,), h = self.own, Leaf(self.h)
            square = Power(Sum((Leaf(x), Negative(Leaf(self.hats[x])))), number(2))
            body = Call("exp", (Negative(Fraction(Product((h, square)), number(2))),))
            sides: tuple[Node, ...] = (
                Integral(body, x, Leaf(-sympy.oo), Leaf(sympy.oo)),
                Call("sqrt", (Fraction(two_pi, h),)),
            )
            area = Equation(sides, assuming=(Condition(variable(self.h), ">"),))
            words: Prose = ("The area under the normal curve of height 1 is a Gaussian integral.",)
            yield Step(words, (area,), detail="brief")
            volume: Node = Call("sqrt", (Fraction(two_pi, size),))
        else:
            name = Label("", arguments=("det ", Leaf(self.h)))
            cells = {p: Quantity(self._entry(p), v) for p, v in peak.curvature.items()}
            sides = (determinant(matrix(cells, self.own)),) * (d == 2)
            power = two_pi if d == 2 else Power(two_pi, quoted(fmpq(d, 2)))
            volume = Fraction(power, Call("sqrt", (Quantity(name, peak.determinant),)))
            words = (
                "The volume under the normal surface of height 1 is a Gaussian integral, which is ",
                *(quoted(peak.volume, volume), "."),
            )
            yield Step(words, (self._chain(name, peak.determinant, *sides),), detail="brief")
        density = Label("p", arguments=self.at)
        words = (
            *(
                "The Occam factor ",
                OCCAM,
                " is the prior density at the mode times that integral. ",
            ),
            "The prior is improper, so the factor holds its arbitrary constant."
            if improper
            else "It is the price that the model pays for spreading its prior.",
        )
        factor = Product((Quantity(density, peak.prior), volume), dotted=True)
        chains = self._chain(density, peak.prior), self._chain(OCCAM, peak.occam_factor, factor)
        yield Step(words, chains, detail="brief")

    def evidence(self) -> Step:
        peak, best = self.peak, Label("L", arguments=self.at)
        parts = Quantity(best, peak.likelihood), Quantity(OCCAM, peak.occam_factor)
        chains = (
            self._chain(best, peak.likelihood),
            self._chain(EVIDENCE, peak.evidence, Product(parts, dotted=True)),
        )
        words = "The marginal likelihood is approximately the likelihood at the mode times that."
        return Step((words,), chains, detail="brief")


def compared(approximate: Kernel, exact: Kernel | None) -> Prose:
    """The exact value, and how far the approximation is from it."""
    if exact is None:
        return ("The exact value is not within quick reach, so the error is not known.",)
    if approximate.flat.symbols or exact.flat.symbols:
        return ()
    error = (approximate / exact - ONE) * 100
    try:
        if not (side := sign(error)):
            return ("Here the approximation equals the exact value.",)
        size = quoted(error * side, decimal(error * side, 2))
    except UnsolvedError:
        return ("The exact value, ", figure(exact), ", has the same digits.")
    return (
        *(
            "The exact value is about ",
            quoted(exact, decimal(exact, 4)),
            ", so the approximation is ",
        ),
        *(size, f" per cent too {'high' if side > 0 else 'low'}."),
    )


def _with_hat(x: Symbol) -> str:
    stem, _, below = parts(x.name)
    return f"{stem}hat" + f"_{below}" * bool(below)


def _negated(node: Node) -> Node:
    if isinstance(node, Number):
        return number(-node.value)
    terms: Sequence[Node] = node.terms if isinstance(node, Sum) else [node]
    flipped = [t.operand if isinstance(t, Negative) else Negative(t) for t in terms]
    return sum_of(sorted(flipped, key=lambda t: isinstance(t, Negative)))


def _has_rows(node: Node) -> bool:
    return isinstance(node, Indexed) or any(map(_has_rows, subnodes(node)))
