"""The mean of normal vectors whose covariance is known, worked in matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from flint import fmpq

from symbayes.algebra.kernel import product, total
from symbayes.algebra.quadratics import Square, dot, square
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import less, number
from symbayes.derivation.matrices import MatrixAlgebra, inverse, vector
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
    Label,
    Leaf,
    Matrix,
    Negative,
    Node,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.linear.letters import quadratic, times
from symbayes.explanation.lessons.linear.model import NormalPrior, moments, normal_prior
from symbayes.explanation.lessons.statement_steps import proportional, vectors_step
from symbayes.explanation.letters.legend import Legend, is_decimal
from symbayes.explanation.letters.lettering import apart, subscripted
from symbayes.explanation.structure import Structure, Vectors
from symbayes.integration.rule import Named

_DATA = "These are the data."


class _Sample(NamedTuple):
    """Normal observations whose mean is the parameter x, and the known variance of each."""

    x: Symbol
    size: Scalar
    mean: Scalar
    variance: Scalar


def _samples(structure: Structure) -> list[_Sample]:
    """One for each parameter, if that is all the data and the prior ties them; or else none."""
    if structure.rest is not None or not any(part.variables[1:] for part in structure.priors):
        return []
    free, found = frozenset(structure.variables), []
    for rows in (block for each in structure.rows for block in apart(each, free)):
        if rows.named.family != "Normal" or rows.variance is not None:
            return []
        centre, variance = moments(rows.named)
        if rows.frame:  # a known spread may be a column, with one value in this sample
            columns = rows.frame.columns.items()
            variance = substitute(variance, {x: c[0] for x, c in columns if len({*c}) == 1})
        mean = rows.frame.total(variable(rows.datum)) / rows.size if rows.frame else rows.mean
        own = [x for x in free if centre == variable(x)]
        if not own or mean is None or any(map(symbols_of, (mean, variance, rows.size))):
            return []
        found.append(_Sample(own[0], rows.size, mean, variance))
    found.sort(key=lambda sample: structure.variables.index(sample.x))
    return found if tuple(sample.x for sample in found) == structure.variables else []


def _table(samples: Sequence[_Sample]) -> Step:
    header = ("parameter",), ("observations",), ("their mean",), ("known variance",)
    rows = tuple(((Leaf(s.x),), *((quoted(v),) for v in s[1:])) for s in samples)
    return Step((_DATA,), table=Table(header, rows), detail="brief")


class VectorLesson(Lesson):
    """It suits rows yᵢ ~ Normal(μ, Σ), where μ is the parameters, with a normal or flat prior.
    Under a correlated prior it also suits a normal sample of each parameter, by their means."""

    def __init__(
        self,
        structure: Structure,
        data: Vectors,
        own: Sequence[Symbol],
        prior: NormalPrior,
        suffix: str,
        samples: Sequence[_Sample] = (),
    ) -> None:
        self.structure, self.data, self.own, self.samples = structure, data, own, samples
        self.legend = legend = Legend(structure.symbols)
        self.meanings: dict[Symbol, Node] = {}
        size, covariance = add(data.counts), data.named.arguments["covariance"]
        assert isinstance(covariance, tuple)
        centre = (
            cancel(dot(column, data.counts) / size) for column in zip(*data.rows, strict=True)
        )
        self.n = show(size if samples else legend.given(size, "n", "N"))
        self.mu = self._letter(vector(map(Leaf, own)), "mu", "theta", "xi")
        self.C = self._letter(_matrix(square(covariance)), "C", "K")
        self.ybar = self._letter(vector(map(show, centre)), "ybar", "xbar")
        self.numbers = [self.ybar, self.C]
        self.prior: tuple[Leaf, Leaf] | None = None
        if prior.covariance is not None:
            below, means = suffix or "0", vector(map(show, prior.means))
            self.prior = (
                self._letter(means, *(subscripted(s, below) for s in ("mu", "xi"))),
                self._letter(_matrix(prior.covariance), *(subscripted(s, below) for s in "VU")),
            )
            self.numbers += self.prior
        self.Vn, self.mn = (Leaf(legend.letter(*w)) for w in (("V_n", "U_n"), ("mu_n", "xi_n")))
        self.gained = inverse(self.C) if samples else times(self.n, inverse(self.C))
        self.definitions: dict[Leaf, Node] = {self.Vn: inverse(self.gained), self.mn: self.ybar}
        if self.prior:
            m0, precision = self.prior[0], inverse(self.prior[1])
            weighted = Sum((times(precision, m0), times(self.gained, self.ybar)))
            self.definitions[self.Vn] = inverse(Sum((precision, self.gained)))
            self.definitions[self.mn] = times(self.Vn, weighted)
        self.solved = {}
        for letter, formula in self.definitions.items():
            filled = legend.with_numbers(put_in(formula, self.meanings))
            self.solved[letter] = MatrixAlgebra().array(filled).reduced()
            self.meanings[letter.expr] = self.solved[letter].node()

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        data, free = structure.sampled, frozenset(structure.variables)
        if samples := _samples(structure):
            spreads = (s.variance / s.size * int(s is t) for s in samples for t in samples)
            arguments = {"mean": tuple(variable(s.x) for s in samples), "covariance": (*spreads,)}
            means = tuple(s.mean for s in samples)
            data = Vectors(Named("MultivariateNormal", {**arguments}), (means,), (fmpq(1),))
        elif structure.rows:
            return None
        if not isinstance(data, Vectors) or structure.event is not None:
            return None
        if data.named.family != "MultivariateNormal":
            return None
        mean, covariance = data.named.arguments.values()
        assert isinstance(mean, tuple) and isinstance(covariance, tuple)
        own = [x for s in mean for x in free if s == variable(x)]
        prior = normal_prior(structure.priors, own) if len(free) == len(own) == len(mean) else None
        if prior is None or (prior.covariance is None and any(prior.precisions)):
            return None
        known = (*covariance, *prior.means, *(s for row in prior.covariance or () for s in row))
        lettered = set(own) != free or any(map(symbols_of, known))
        return None if lettered else cls(structure, data, own, prior, suffix, samples)

    def _letter(self, meaning: Node, *wishes: str) -> Leaf:
        self.meanings[letter := self.legend.letter(*wishes)] = meaning
        return Leaf(letter)

    def _checked(self, chain: Equation) -> Equation:
        chain = self.legend.in_numbers(chain)
        return replace(chain, where=(*self.meanings.items(), *chain.where))

    def _bell(self, label: Label, centre: Node, precision: Node, actual: Node) -> Equation:
        half = Fraction(quadratic(less(self.mu, centre), precision), number(2))
        chain = proportional(label, [Call("exp", (Negative(half),))], self.own)
        return self._checked(replace(chain, posed=actual))

    def model_steps(self) -> list[Step]:
        actual = Quantity(Label("L"), total(t.kernel for t in self.structure.likelihood))
        words: Prose = (
            *("There are ", self.n, " independent vectors from ", _normal(self.mu, self.C)),
            *(", where ", self.mu, " = ", self.meanings[self.mu.expr], " and the covariance "),
            *(
                "matrix ",
                self.C,
                " is known. As a function of ",
                self.mu,
                ", the product of their ",
            ),
            *("densities depends on the data only through their mean ", self.ybar, "."),
        )
        if self.samples:
            words = (
                *("Each entry of ", self.mu, " = ", self.meanings[self.mu.expr], " has its own "),
                "independent normal observations, of known variance. The likelihood depends on ",
                *("them only through the vector of their means, ", self.ybar, " ~ "),
                *(_normal(self.mu, self.C), ". The diagonal matrix ", self.C, " holds each "),
                "variance over the number of observations.",
            )
        chain = self._bell(Label("L", arguments=(self.mu,)), self.ybar, self.gained, actual)
        return [Step(words, (chain,), detail="brief")]

    def prior_steps(self) -> list[Step]:
        if self.prior is None:
            words: Prose = ("Before the data, ", self.mu, " has an improper flat prior.")
            return [Step(words, detail="brief")]
        (m0, V0), label = self.prior, Label("p", arguments=(self.mu,))
        actual = Quantity(Label("p"), product(p.terms[0].kernel for p in self.structure.priors))
        words = ("Before the data, ", self.mu, " ~ ", _normal(m0, V0), ".")
        return [Step(words, (self._bell(label, m0, inverse(V0), actual),), detail="brief")]

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        yield from self.model_steps()
        yield from self.prior_steps()
        label = Label("p", arguments=(self.mu, " | data"))
        actual = Quantity(Label("p"), total(p.term.kernel for p in self.structure.evidence.parts))
        words: Prose = (
            "By Bayes' theorem, the posterior is proportional to the likelihood times the prior.",
            *((" Complete the square in ", self.mu, ".") if self.prior else ()),
            " Precisions add, and they weight the two means." * bool(self.prior),
            *(
                " So ",
                naming.conditional(self.mu.expr, ("data",)),
                " ~ ",
                _normal(self.mn, self.Vn),
                ", where",
            ),
        )
        chains = [self._checked(equation(*pair)) for pair in self.definitions.items()]
        claim = self._bell(label, self.mn, inverse(self.Vn), actual)
        yield Step(words, tuple(chains), detail="brief", claims=(claim,))
        yield _table(self.samples) if self.samples else vectors_step(self.data, (_DATA,))
        letters = (*self.numbers, *self.definitions)
        chains = [self._checked(equation(z, self.meanings[z.expr])) for z in letters]
        words = ("Here ", *self.legend.listing(list(self.legend.values)), ".")
        words = ("Put the numbers in.",) if self.samples else words
        typed = any(is_decimal(s) for row in self.data.rows for s in row)
        yield Step(words, tuple(chains), detail="brief", from_decimals=typed)
        if x is not None:
            j = self.own.index(x)
            arguments = {
                "mean": self.solved[self.mn].at(j),
                "variance": self.solved[self.Vn].at(j, j),
            }
            words = (
                "Each entry of a normal vector is normal, with its own mean and the variance on ",
                *("the diagonal. So ", naming.conditional(x, ("data",)), " ~ "),
                *(show_named(*Named("Normal", {**arguments})), "."),
            )
            yield Step(words, detail="brief")


def _matrix(rows: Square) -> Matrix:
    return Matrix(tuple(show(s) for row in rows for s in row), len(rows))


def _normal(mean: Node, covariance: Node) -> Node:
    return Label("Normal", arguments=(mean, ", ", covariance))
