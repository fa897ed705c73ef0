"""The posterior of a regression: given g, a coefficient or a new observation is Student's t."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import as_kernel, power
from symbayes.algebra.regions import HALF_LINE, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import scalar_of
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import clauses, number, sum_of
from symbayes.derivation.matrices import inverse, transpose
from symbayes.derivation.tree import (
    Abbreviation,
    Equation,
    Fraction,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    equation,
)
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import HALF, Scalar, Symbol, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.linear.model import moments
from symbayes.explanation.lessons.standard_tests.design import (
    INTERCEPT,
    Design,
    fitted_mean,
    predictor,
    slope,
)
from symbayes.explanation.lessons.standard_tests.fit import FitLetters, Places, statistic
from symbayes.explanation.lessons.standard_tests.own_lesson import OwnLesson
from symbayes.explanation.lessons.standard_tests.t_summary import VARIANCE, G
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.formulas import Formula
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered, Sequel
from symbayes.explanation.letters.lettering import one_term, shape, with_values
from symbayes.explanation.structure import Structure
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import cached_property

_G, _X = variable(G), Label("X")
_INVERSE = inverse(Product((transpose(_X), _X)))


def _is(letter: Scalar, legend: Legend) -> Node:
    return Label("", arguments=(show(letter), " = ", statistic(legend.value(letter))))


class CoefficientLesson(OwnLesson):
    """The coefficients and predictions. The model's other questions have its `usual` lesson."""

    def __init__(self, structure: Structure, design: Design, places: Places) -> None:
        self.structure, self.design, self.places = structure, design, places
        self.z = FitLetters(design, places, structure.symbols)
        self._sequels: dict[Symbol, Sequel] = {}

    def on(self, structure: Structure) -> Self:
        return type(self)(structure, self.design, self.places)

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        if x == VARIANCE:
            return super().posterior_steps(x)
        if x is None or x == G:
            return iter(self._opening + self._joint_steps[: 1 if x == G else None])
        return iter((*self._opening, *self._joint_steps, *self._coefficient(x).own))

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        if x == VARIANCE:
            return super().posterior(x)
        if x == G:
            return Lettered((G,), self._weight, self.z.legend)
        return None if x is None else self._coefficient(x).lettered

    def prediction(self, sampling: Named, new: Symbol) -> Sequel | None:
        if sampling.family != "Normal":
            return None
        mean, variance = moments(sampling)
        row = {j: derivative(mean, slope(j)) for j in self.places}
        point = [x for x in row.values() if isinstance(x, fmpq)]
        if len(point) < len(row) or (mean, variance) != (fitted_mean(row), variable(VARIANCE)):
            return None
        values = [
            (Label("", arguments=(Leaf(predictor(j)), " = ", quoted(x))),) for j, x in row.items()
        ]
        opening = ("A new observation ", Leaf(new), " has ", *clauses(values), ".")
        return self._at_point(new, point, opening, noise=1)

    # The joint posterior

    @cached_property
    def _opening(self) -> list[Step]:
        z, places = self.z, self.places
        integrals = [*z.integral_steps([z.held_to(self.structure)])][: 1 if z.r is None else 2]
        fit = Step(("This model has ", *z.fit_words(), "."), detail="brief")
        return [z.data_step(places), z.model_step(places), z.prior_step(), *integrals, fit]

    @cached_property
    def _weight(self) -> Term:
        """The posterior of g."""
        z = self.z
        kernel = power(1 + _G, (z.n - z.p - 1) / 2) * power(1 + _G * (1 - z.share), (1 - z.n) / 2)
        return Term(kernel * shape(z.density, frozenset({G})), Region({G: HALF_LINE}))

    @cached_property
    def _joint_steps(self) -> list[Step]:
        z, v, steps = self.z, Leaf(self.z.v), []
        if z.r is not None:
            label = naming.density_label([G], given_data=True)
            posed = Product((z.given_g, Quantity(Label("p", arguments=(Leaf(G),)), z.density)))
            chain = replace(proportional(label, [posed], [G]), posed=show(self._weight.kernel))
            words: Prose = ("Multiply by the prior of ", Leaf(G), " for its posterior.")
            steps.append(Step(words, (z.legend.in_letters(chain),), detail="brief"))
        words = (
            *(
                "Given ",
                *(("", Leaf(G), " and ") if z.r is not None else ()),
                v,
                ", the slopes are ",
            ),
            *("normal. Their means are the least-squares slopes, shrunk by the factor "),
            *(
                quoted(_G / (1 + _G), self._shrinkage),
                ", and their covariance is that factor times ",
            ),
            *(
                Product((v, _INVERSE)),
                ". Independently of them, the mean of ",
                Label("y"),
                " at the ",
            ),
            *(
                "means of the predictors is normal about ",
                Leaf(sympy.Symbol("ybar")),
                ", with variance ",
            ),
            *(Fraction(v, show(z.n)), "."),
        )
        return [*steps, Step(words, detail="brief")]

    @property
    def _shrinkage(self) -> Node:
        return Fraction(Leaf(G), self.z.inflation)

    # One number

    def _coefficient(self, x: Symbol) -> Sequel:
        if x not in self._sequels:
            if x == INTERCEPT:
                opening = ("The intercept ", Leaf(x), " is the mean where every predictor is 0.")
                self._sequels[x] = self._at_point(x, [fmpq()] * len(self.places), opening, noise=0)
            else:
                self._sequels[x] = self._slope(x)
        return self._sequels[x]

    def _letters(self, x: Symbol, weights: Sequence[fmpq]) -> tuple[Legend, Scalar, Scalar]:
        """For a sum of multiples of the slopes: its estimate, and its variance in units of σ²."""
        legend = self.z.legend.copy()
        legend.reserve(x.name)
        estimate, spread = self.design.combination(self.places, weights)
        return legend, legend.given(estimate, "b", "e"), legend.given(spread, "c", "h")

    def _slope(self, x: Symbol) -> Sequel:
        legend, b, c = self._letters(x, [fmpq(slope(j) == x) for j in self.places])
        (name,) = (self.design.names[j] for j in self.places if slope(j) == x)
        words = (
            *("For ", Leaf(x), f", the slope of “{name}”, least squares gives ", _is(b, legend)),
            *(", and its entry on the diagonal of ", _INVERSE, " is ", _is(c, legend), "."),
        )
        centre, spread = (Product((self._shrinkage, show(s))) for s in (b, c))
        return self._student(x, legend, words, centre, spread)

    def _at_point(self, x: Symbol, point: Sequence[fmpq], opening: Prose, noise: int) -> Sequel:
        means = self.design.means
        gaps = [value - means[j] for j, value in zip(self.places, point, strict=True)]
        (legend, b, c), d = self._letters(x, gaps), Label("d")
        mean = legend.given(means[-1], "ybar", "m")
        words = (
            *(*opening, " Let ", d, " hold those values, less the predictors' means. Along ", d),
            *(" the least-squares fit changes by ", _is(b, legend), " from ", _is(mean, legend)),
            *(", and ", Product((transpose(d), _INVERSE, d)), " is ", _is(c, legend), "."),
            " The observation's own variance adds to that of its mean." * noise,
        )
        centre = sum_of([show(mean), Product((self._shrinkage, show(b)))])
        shares = [*[number(1)] * noise, Fraction(number(1), show(self.z.n))]
        spread = sum_of([*shares, Product((self._shrinkage, show(c)))])
        return self._student(x, legend, words, centre, spread)

    def _student(
        self, x: Symbol, legend: Legend, words: Prose, centre: Node, spread: Node
    ) -> Sequel:
        """x, which given σ² and g is normal, with this centre and the variance σ² × spread."""
        z, mixed = self.z, self.z.r is not None
        df = legend.define(z.n - 1, "nu", "k")
        squares = Fraction(
            Product((show(z.squares), z.unexplained)), Product((show(df), z.inflation))
        )
        formulas = {
            legend.letter("mu", "xi"): centre,
            legend.letter("s", "tau", squared=True): Product((spread, squares)),
        }
        location, square = map(variable, formulas)
        named = Named(
            "StudentT", {"df": df, "location": location, "scale": real_power(square, HALF)}
        )
        meanings = {letter: scalar_of(formula) for letter, formula in formulas.items()}
        chains = [legend.evaluation(*symbols_of(df))]
        for letter, formula in formulas.items():
            if mixed:
                chains.append(Equation((Leaf(letter), formula), where=((letter, formula),)))
            else:
                legend.set(letter, value := cancel(legend.value(meanings[letter])))
                chains.append(legend.in_numbers(equation(Leaf(letter), formula, statistic(value))))
        given = naming.conditional(x, (Leaf(G), ", data") if mixed else ("data",))
        words += (" Given ", Leaf(z.v), ", ", Leaf(x), " is normal, and integrating ", Leaf(z.v))
        words += (" out leaves a Student t: ", given, " ~ ", show_named(*named), ".")
        term = one_term(named, x)
        if not mixed:
            final = ("So ", given, " ~ ", show_named(*with_values(named, legend.values)), ".")
            steps = Step(words, tuple(chains), detail="brief"), Step(final, detail="brief")
            term = Term(shape(term.kernel, frozenset({x})), Region(term.region.axes))
            return Sequel(steps, Lettered((x,), term, legend, named))
        weight = naming.density_label([G], given_data=True)
        words += (" Its density is the average of that one over ", weight, ".")
        values = {letter: cancel(legend.value(s)) for letter, s in meanings.items()}
        joint = (
            Term(term.kernel.subs(values).subs(legend.values), Region(term.region.axes))
            * self._weight
        )
        source = Lettered((G,), self._weight, legend)
        mean, s2 = (Abbreviation(Leaf(letter), formula) for letter, formula in formulas.items())
        variance = Fraction(Product((show(df), s2)), show(df - 2))
        centred, squared = map(as_kernel, meanings.values())
        known = Formula(centred, mean), Formula(squared * df / (df - 2), variance)
        lettered = Lettered((x,), joint, legend, source=source, given=known)
        return Sequel((Step(words, tuple(chains), detail="brief"),), lettered)
