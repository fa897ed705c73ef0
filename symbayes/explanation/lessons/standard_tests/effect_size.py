"""The lesson of a t-test: once the nuisance parameters are integrated out, only t is left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential, power
from symbayes.algebra.regions import HALF_LINE, Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show, show_arranged, show_named
from symbayes.derivation.formulas import clauses, less, number, raised, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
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
from symbayes.exact import balls
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons import order
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.standard_tests.t_summary import (
    EFFECT,
    MEAN,
    VARIANCE,
    G,
    TSummary,
)
from symbayes.explanation.lessons.standard_tests.wording import Wording
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import one_term
from symbayes.explanation.structure import Structure
from symbayes.integration.engine import integrate
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

_DELTA, _G = variable(EFFECT), variable(G)
_H0, _H1 = Label("H", "0"), Label("H", "1")


def _root(node: Node) -> Node:
    return Call("sqrt", (node,))


def _bell(front: Node, squares: Sequence[Node], below: Node) -> Node:
    """front × exp(−(the sum of squares)/below)."""
    return Product((front, Call("exp", (Negative(Fraction(sum_of(squares), below)),))))


class EffectSizeLesson(Lesson):
    """The posterior of δ and the Bayes factor. The model's other questions have its `usual` lesson.

    δ is cut to positive values if `side` is 1, and to negative ones if it is −1.
    """

    def __init__(self, structure: Structure, data: TSummary, scale: Scalar, side: int) -> None:
        self.structure, self.data, self.scale, self.side = structure, data, scale, side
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
        self.r = legend.given(scale, "r", "c")
        self.sd, self.u = legend.letter("sigma", "omega"), legend.letter("u", "z")
        legend.assume(*(Condition(variable(x), ">") for x in (self.sd, self.u, G)))

    @cached_property
    def usual(self) -> Lesson | None:
        return order.plan(self.structure)

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        structure = replaced(self.structure, symbols=self.structure.symbols | symbols)
        return type(self)(structure, self.data, self.scale, self.side)

    def model_steps(self) -> list[Step]:
        return self.usual.model_steps() if self.usual else []

    def prior_steps(self) -> list[Step]:
        return self.usual.prior_steps() if self.usual else []

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        return self.usual.evidence_steps(label) if self.usual else None

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        if x != EFFECT:
            return self.usual.posterior_steps(x) if self.usual else None
        return iter([*self._opening, self._effect_step()])

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        if x != EFFECT:
            return self.usual.posterior(x) if self.usual else None
        term = self._joint.subs(self.legend.values)
        assert term is not None
        term *= integrate([term]).kernel ** -1
        return Lettered((EFFECT,), term, self.legend, written=self._joint_label)

    def wording(self) -> Wording:
        kind = "two-sample" if self.sizes[1:] else "paired" if self.data.paired else "one-sample"
        return Wording(
            (f"{kind} t-test",),
            self._values(*self.sizes, self.t),
            ("a Cauchy prior of scale ", quoted(self.scale), " on ", Leaf(EFFECT)),
            (("an effect", "a positive effect", "a negative effect")[self.side],),
            ("no effect",),
            "Is there an effect?",
            "the effect size",
        )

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
            error = Fraction(show(self.s), _root(show(self.n)))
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

    @property
    def _range(self) -> Interval:
        return Interval(*(fmpq() if self.side == end else None for end in (1, -1)))

    @property
    def _event(self) -> Node:
        return Leaf(EFFECT > 0 if self.side > 0 else EFFECT < 0)

    @cached_property
    def _mixing(self) -> Named:
        return Named("InverseGamma", {"shape": HALF, "scale": self.r * self.r / 2})

    @property
    def _normal(self) -> Kernel:
        return one_term(Named("Normal", {"mean": fmpq(), "variance": _G}), EFFECT).kernel

    def _prior_step(self) -> Step:
        cauchy = one_term(Named("Cauchy", {"location": fmpq(), "scale": self.r}), EFFECT).kernel
        mixture = show_arranged(self._normal * one_term(self._mixing, G).kernel)
        claim = Equation((show_over(mixture, G, HALF_LINE), show_arranged(cauchy)))
        words = (
            *(_H0, " says that ", Leaf(sympy.Eq(EFFECT, 0)), ". ", _H1, " gives ", Leaf(EFFECT)),
            *(" a Cauchy prior about zero, of scale ", *self._values(self.r), ". That is a "),
            *("normal prior of variance ", Leaf(G), ", where ", Leaf(G), " ~ "),
            *(show_named(*self._mixing), "."),
            *((" It is then cut to ", self._event, ", which doubles it.") if self.side else ()),
            *(" Both hypotheses give ", Leaf(self.sd), " the improper prior "),
            quoted(1 / variable(self.sd)),
            *((", and ", Leaf(MEAN), " a flat one") if self.sizes[1:] else ()),
            ".",
        )
        return Step(words, detail="brief", claims=(self.legend.in_letters(claim),))

    def _in_sd(self, count: Scalar, *squares: Node) -> Node:
        """σ^(−count) exp(−(νs² + squares)/(2σ²))."""
        sd = variable(self.sd)
        front = Power(Leaf(self.sd), Negative(show(count)))
        spread = Product((show(self.df), show(self.s**2)))
        return _bell(front, [spread, *squares], show(2 * sd**2))

    @cached_property
    def _in_t(self) -> Node:
        """The likelihood of δ and σ."""
        shift = Product((_root(show(self.n)), Leaf(EFFECT), Leaf(self.sd)))
        return self._in_sd(
            self.df + 1, raised(less(Product((show(self.t), show(self.s))), shift), 2)
        )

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
            whole = self._in_sd(add(self.sizes), *squares)
            chain = proportional(
                Label("L", arguments=naming.names([MEAN, *free])), [whole], [MEAN, *free]
            )
            words = "The likelihood depends on the data through these summaries alone."
            yield Step((words,), (legend.in_numbers(replace(chain, posed=posed)),), detail="brief")
        if self.data.observed:
            square = Product((show(self.n), raised(less(*self._gap, shift), 2)))
            sides.append(self._in_sd(self.df + 1 if two else self.n, square))
        posed = show_over(posed, MEAN, Interval()) if two else posed
        label = Label("L", arguments=naming.names(free))
        chain = replace(proportional(label, [*sides, self._in_t], free), posed=posed)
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

    # The Bayes factor

    @cached_property
    def _inflation(self) -> Node:
        """1 + ng, by which the prior multiplies the variance of the mean."""
        return Sum((number(1), Product((show(self.n), Leaf(G)))))

    def _student(self, scale: Node) -> Node:
        """(1 + t²/scale)^(−(ν + 1)/2)."""
        exponent = Negative(Fraction(show(self.df + 1), number(2)))
        return Power(Sum((number(1), Fraction(show(self.t**2), scale))), exponent)

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        """The whole derivation of the Bayes factor of H₁ against H₀, which has this value."""
        legend, sd, inflation = self.legend, self.sd, self._inflation
        yield from self._opening
        shrunk = Power(inflation, number(-HALF))
        square = Fraction(Product((show(self.t**2), show(self.s**2))), inflation)
        averaged = Product((shrunk, self._in_sd(self.df + 1, square)))
        prior = Quantity(Label("p", arguments=(Leaf(EFFECT), " | ", Leaf(G))), self._normal)
        likelihood = Abbreviation(Label("L", arguments=naming.names([EFFECT, sd])), self._in_t)
        posed = show_over(Product((likelihood, prior)), EFFECT, Interval())
        words: Prose = (
            *("Given ", Leaf(G), ", the likelihood times the normal prior is a normal kernel in "),
            *(Leaf(EFFECT), ". Integrate ", Leaf(EFFECT), " out"),
            ", over the whole line for now." if self.side else ".",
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
        factors: list[Node] = [given]
        if self.side:
            step, chance = self._side_step()
            yield step
            factors = [number(2), chance, given]
        density = Quantity(Label("p", arguments=(Leaf(G),)), one_term(self._mixing, G).kernel)
        ratio = Fraction(show_over(Product((*factors, density)), G, HALF_LINE), null)
        words = (
            *(
                _H0,
                " is the case ",
                Leaf(sympy.Eq(G, 0)),
                ", and ",
                _H1,
                " averages over ",
                Leaf(G),
            ),
            *(". The Bayes factor ", label, " is the ratio of their marginal likelihoods, from "),
            "which the shared factor cancels. One integral remains, which is found numerically, "
            "to certified digits.",
        )
        last = replace(evaluation(label, ratio, value=value), posed=ratio)
        yield Step(words, (legend.in_numbers(last),), detail="brief")

    def _side_step(self) -> tuple[Step, Node]:
        """The share of the posterior that the one side has, given g."""
        n, t, df, scale = self.n, self.t, self.df, self._inflation
        below = Sum((Product((scale, show(df))), show(t**2)))
        z: Node = Product(
            (show(t), _root(Fraction(Product((show(df + 1), show(n), Leaf(G))), below)))
        )
        z = z if self.side > 0 else Negative(z)
        # Student's cdf, as the share of a beta distribution that lies below z²/(z² + ν + 1).
        share = Fraction(raised(z, 2), Sum((raised(z, 2), show(df + 1))))
        tail = Call("beta_cdf", (share, number(HALF), show((df + 1) / 2)))
        way = self.side * balls.sign(self.data.t)
        cdf = Sum((number(HALF), Product((number(way * HALF), tail))))
        chance = Label("P", arguments=(self._event, " | ", Leaf(G), ", data"))
        shown = Abbreviation(Label("F", arguments=(Abbreviation(z, z),)), cdf)
        words = (
            *("The cut prior keeps only the part of that with ", self._event, ", and doubles it. "),
            *("The part is the posterior probability below, where ", Label("F"), " is Student's "),
            *("distribution function on ", quoted(df + 1), " degrees of freedom."),
        )
        chain = self.legend.in_numbers(Equation((chance, shown), posed=cdf))
        return Step(words, (chain,), detail="brief"), Abbreviation(chance, cdf)

    # The posterior of δ

    @property
    def _joint_label(self) -> Label:
        return naming.density_label([EFFECT, self.u], given_data=True)

    @cached_property
    def _joint(self) -> Term:
        u, r = variable(self.u), self.r
        squares = self.df * u**2 + (self.t * u - real_power(self.n, HALF) * _DELTA) ** 2
        kernel = power(u, self.df) * exponential(-squares / 2) / (r**2 + _DELTA**2)
        return Term(kernel, Region({EFFECT: self._range, self.u: HALF_LINE}))

    def _effect_step(self) -> Step:
        u, sd, free = variable(self.u), Leaf(self.sd), (EFFECT, self.u)
        gap = less(Product((show(self.t), show(u))), Product((_root(show(self.n)), Leaf(EFFECT))))
        squares = [Product((show(self.df), show(u**2))), raised(gap, 2)]
        prior = Sum((number(1), show(_DELTA**2 / self.r**2)))
        shown = _bell(Fraction(Power(show(u), show(self.df)), prior), squares, number(2))
        before = Fraction(self._in_t, Product((prior, show(u))))  # dσ/σ is du/u
        chain = replace(proportional(self._joint_label, [shown], free), posed=before)
        chain = self.legend.in_letters(chain)
        change = Fraction(show(self.s), show(u))
        words: Prose = (
            *("Under ", _H1, ", multiply the likelihood by the Cauchy prior of ", Leaf(EFFECT)),
            *(" and by the prior of ", sd, ", and put "),
            *(show(u), " = ", Fraction(show(self.s), sd), ". The data then enter only through "),
            *(show(self.t), "."),
            *((" This holds for ", self._event, ".") if self.side else ()),
            *(" The posterior of ", Leaf(EFFECT), " is the integral of the formula below over "),
            *("positive ", show(u), ", which is found numerically."),
        )
        claim = self.legend.in_letters(Equation((shown, show(self._joint.kernel)), free))
        chains = (replace(chain, where=((self.sd, change),)),)
        return Step(words, chains, detail="brief", claims=(claim,))
