"""The lesson of a t-test: once the nuisance parameters are integrated out, only t is left."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import HALF_LINE, Condition, Interval
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show, show_arranged, show_named
from symbayes.derivation.formulas import clauses, less, number, raised, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Abbreviation,
    Equation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
)
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Poly, Scalar, add, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.standard_tests.effect_lesson import EffectLesson
from symbayes.explanation.lessons.standard_tests.effect_priors import EffectPrior
from symbayes.explanation.lessons.standard_tests.likelihood_ratio import (
    RATIO,
    Study,
    ratio_of,
    root,
)
from symbayes.explanation.lessons.standard_tests.t_summary import (
    EFFECT,
    MEAN,
    VARIANCE,
    G,
    TSummary,
)
from symbayes.explanation.lessons.standard_tests.wording import H0, H1, Wording
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import one_term
from symbayes.explanation.structure import Structure
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import cached_property

_G = variable(G)


class EffectSizeLesson(EffectLesson):
    """The default test keeps its classical formula, which is elementary."""

    ratio = RATIO

    def __init__(self, structure: Structure, data: TSummary, prior: EffectPrior) -> None:
        self.structure, self.data, self.prior = structure, data, prior
        self.legend = legend = Legend(structure.symbols | {MEAN})
        tags = ["_1", "_2"] if data.sizes[1:] else [""]
        self.sizes = [
            legend.given(fmpq(n), f"n{k}", f"k{k}") for n, k in zip(data.sizes, tags, strict=True)
        ]
        self.means = [
            legend.given(y, f"ybar{k}", f"xbar{k}") for y, k in zip(data.means, tags, strict=True)
        ]
        self.null = [legend.given(data.null, "mu_0")] * (data.null != 0)
        self.n = legend.given(data.effective_size, "N") if tags[1:] else self.sizes[0]
        self.s = legend.given(real_power(data.variance, HALF), "s", "d")
        self.t, self.df = legend.given(data.t, "t", "T"), legend.given(data.df, "nu", "k")
        self.classical = prior.scale is not None and not prior.ranges
        if prior.scale is not None and self.classical:
            self.r = legend.given(prior.scale, "r", "c")
        self.sd = legend.letter("sigma", "omega")
        legend.assume(*(Condition(variable(x), ">") for x in (self.sd, G)))
        self.study = Study(self.n, self.df, self.t, self.s, self.sd)

    def on(self, structure: Structure) -> Self:
        return type(self)(structure, self.data, self.prior)

    def wording(self) -> Wording:
        kind = "two-sample" if self.sizes[1:] else "paired" if self.data.paired else "one-sample"
        summary = self._values(*self.sizes, self.t)
        return self.prior.wording(f"{kind} t-test", summary, "Is there an effect?")

    @cached_property
    def meaning(self) -> Kernel:
        return ratio_of(self.data)

    @cached_property
    def ratio_steps(self) -> list[Step]:
        *steps, last = self.study.ratio_steps(self.legend)
        claim = Equation((self.study.ratio, Quantity(RATIO, self.meaning)))
        return [*self._opening, *steps, replace(last, claims=(self.legend.in_numbers(claim),))]

    # What both begin with

    @cached_property
    def _opening(self) -> list[Step]:
        return [self._statistic_step(), self._model_step(), self._prior_step(), *self._likelihood()]

    def _values(self, *letters: Scalar) -> Prose:
        return self.legend.listing([min(s.free_symbols) for s in letters if isinstance(s, Poly)])

    def _worked(self, letter: Scalar, formula: Node) -> Equation:
        value = show(self.legend.value(letter))
        numbers = self.legend.with_numbers(formula)
        return self.legend.in_numbers(equation(show(letter), formula, numbers, value))

    @property
    def _gap(self) -> list[Node]:
        """The terms of the numerator of t, of which all but the first are subtracted."""
        return [*map(show, (*self.means, *self.null))]

    def _statistic_step(self) -> Step:
        data, two = self.data, len(self.sizes) == 2
        chains = [self._worked(self.df, show(add(self.sizes) - len(self.sizes)))]
        words: Prose = ("There are ", *self._values(*self.sizes))
        words += (" differences within pairs" if data.paired else " observations",)
        words += (" (first minus second)",) * data.paired
        words += (" in the two samples",) * two
        if two:
            first, second = self.sizes
            chains.append(self._worked(self.n, arranged(first * second / (first + second))))
        if data.observed:
            words += (", with means " if two else ", with mean ", *self._values(*self.means))
            words += (
                f"{',' * two} and {'pooled ' * two}standard deviation ",
                *self._values(self.s),
            )
            words += (". The null value is ", *self._values(*self.null)) if self.null else ()
            error = Fraction(show(self.s), root(show(self.n)))
            chains.append(self._worked(self.t, Fraction(less(*self._gap), error)))
        else:
            words += (", and their statistic is ", *self._values(self.t))
        names = [(show(self.df), " for the degrees of freedom")]
        names += [(show(self.n), " for the effective sample size")] * two
        names += [(show(self.t), " for the test statistic")] * data.observed
        words += (". Write ", *clauses(names))
        return Step((*words, "."), tuple(chains), detail="brief", from_decimals=True)

    def _model_step(self) -> Step:
        sd, null = Leaf(self.sd), [*map(show, self.null)]
        shift = Product((Leaf(EFFECT), sd))
        if len(self.sizes) == 2:
            means: Prose = ("means ", sum_of([Leaf(MEAN), *null, shift]), " and ", Leaf(MEAN))
        else:
            means = ("mean ", sum_of([*null, shift]))
        words = (
            *(f"The {'differences' if self.data.paired else 'observations'} are independent and ",),
            *("normal, with standard deviation ", sd, " and with ", *means, ". So ", Leaf(EFFECT)),
            " is the effect size: the effect in standard deviations.",
        )
        return Step(words, detail="brief")

    @cached_property
    def _mixing(self) -> Named:
        return Named("InverseGamma", {"shape": HALF, "scale": self.r * self.r / 2})

    @property
    def _normal(self) -> Kernel:
        return one_term(Named("Normal", {"mean": fmpq(), "variance": _G}), EFFECT).kernel

    def _prior_step(self) -> Step:
        shared: Prose = (
            *(" Both hypotheses give ", Leaf(self.sd), " the improper prior "),
            quoted(1 / variable(self.sd)),
            *((", and ", Leaf(MEAN), " a flat one") if self.sizes[1:] else ()),
            ".",
        )
        if not self.classical:
            return Step((*self.prior.hypotheses(), *shared), detail="brief")
        cauchy = one_term(Named("Cauchy", {"location": fmpq(), "scale": self.r}), EFFECT).kernel
        mixture = show_arranged(self._normal * one_term(self._mixing, G).kernel)
        claim = Equation((show_over(mixture, G, HALF_LINE), show_arranged(cauchy)))
        words = (
            *(H0, " says that ", Leaf(sympy.Eq(EFFECT, 0)), ". ", H1, " gives ", Leaf(EFFECT)),
            *(" a Cauchy prior about zero, of scale ", *self._values(self.r), ". That is a "),
            *("normal prior of variance ", Leaf(G), ", where ", Leaf(G), " ~ "),
            *(show_named(*self._mixing), "."),
            *shared,
        )
        return Step(words, detail="brief", claims=(self.legend.in_letters(claim),))

    def _likelihood(self) -> Iterator[Step]:
        legend, free, two = self.legend, (EFFECT, self.sd), len(self.sizes) == 2
        shift = Product((Leaf(EFFECT), Leaf(self.sd)))
        actual = self.structure.likelihood[0].kernel.subs({VARIANCE: variable(self.sd) ** 2})
        posed: Node = Quantity(Label("L"), actual)
        sides = []
        if two and self.data.observed:
            first, second, *null = self._gap
            gaps = less(first, Leaf(MEAN), *null, shift), less(second, Leaf(MEAN))
            squares = (
                Product((show(n), raised(gap, 2))) for n, gap in zip(self.sizes, gaps, strict=True)
            )
            whole = self.study.in_sd(add(self.sizes), *squares)
            chain = proportional(
                Label("L", arguments=naming.names([MEAN, *free])), [whole], [MEAN, *free]
            )
            words = "The likelihood depends on the data through these summaries alone."
            yield Step((words,), (legend.in_numbers(replace(chain, posed=posed)),), detail="brief")
        if self.data.observed:
            square = Product((show(self.n), raised(less(*self._gap, shift), 2)))
            sides.append(self.study.in_sd(self.df + 1 if two else self.n, square))
        posed = show_over(posed, MEAN, Interval()) if two else posed
        label = Label("L", arguments=naming.names(free))
        chain = replace(proportional(label, [*sides, self.study.likelihood], free), posed=posed)
        reason: Prose = (
            *(
                ("Integrate ", Leaf(MEAN), " out, and write what is left")
                if two
                else ("Write the likelihood",)
            ),
            *(" in terms of ", show(self.t), "."),
        )
        if not self.data.observed:
            reason += (" Here ", show(self.s), f" is the {'pooled' if two else 'sample'} standard ")
            reason += ("deviation, whose value will not matter.",)
        yield Step(reason, (legend.in_numbers(chain),), detail="brief")

    # The classical formula

    @cached_property
    def _inflation(self) -> Node:
        """1 + ng, by which the prior multiplies the variance of the mean."""
        return Sum((number(1), Product((show(self.n), Leaf(G)))))

    def _student(self, scale: Node) -> Node:
        """(1 + t²/scale)^(−(ν + 1)/2)."""
        exponent = Negative(Fraction(show(self.df + 1), number(2)))
        return Power(Sum((number(1), Fraction(show(self.t**2), scale))), exponent)

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        if not self.classical:
            yield from super().factor_steps(label, value)
            return
        legend, sd, inflation = self.legend, self.sd, self._inflation
        yield from self._opening
        shrunk = Power(inflation, number(-HALF))
        square = Fraction(Product((show(self.t**2), show(self.s**2))), inflation)
        averaged = Product((shrunk, self.study.in_sd(self.df + 1, square)))
        prior = Quantity(Label("p", arguments=(Leaf(EFFECT), " | ", Leaf(G))), self._normal)
        likelihood = Abbreviation(
            Label("L", arguments=naming.names([EFFECT, sd])), self.study.likelihood
        )
        posed = show_over(Product((likelihood, prior)), EFFECT, Interval())
        words: Prose = (
            *("Given ", Leaf(G), ", the likelihood times the normal prior is a normal kernel in "),
            *(Leaf(EFFECT), ". Integrate ", Leaf(EFFECT), " out."),
        )
        chain = Equation((posed, averaged), (G, sd))
        yield Step(words, (legend.in_letters(chain),), detail="brief")
        given = Product((shrunk, self._student(Product((inflation, show(self.df))))))
        null = self._student(show(self.df))
        posed = show_over(Fraction(averaged, Leaf(sd)), sd, HALF_LINE)
        chain = proportional(
            Label("p", arguments=("data | ", Leaf(G))), [given], [G, *symbols_of(self.t)]
        )
        words = (
            *(
                "That is an inverse gamma kernel in ",
                quoted(variable(sd) ** 2),
                ". Multiply by the ",
            ),
            *("prior of ", Leaf(sd), ", and integrate. The data then enter only through "),
            *(show(self.t), ", apart from a factor that is the same for every ", Leaf(G), "."),
        )
        yield Step(words, (legend.in_letters(replace(chain, posed=posed)),), detail="brief")
        density = Quantity(Label("p", arguments=(Leaf(G),)), one_term(self._mixing, G).kernel)
        ratio = Fraction(show_over(Product((given, density)), G, HALF_LINE), null)
        words = (
            *(
                H0,
                " is the case ",
                Leaf(sympy.Eq(G, 0)),
                ", and ",
                H1,
                " averages over ",
                Leaf(G),
            ),
            *(". The Bayes factor ", label, " is the ratio of their marginal likelihoods, from "),
            "which the shared factor cancels. One integral remains, which is found numerically, "
            "to certified digits.",
        )
        last = replace(evaluation(label, ratio, value=value), posed=ratio)
        yield Step(words, (legend.in_numbers(last),), detail="brief")
