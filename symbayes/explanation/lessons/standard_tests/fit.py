"""The Bayes factor of a regression: with its parameters integrated out, only R² is left."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import HALF_LINE, Condition
from symbayes.algebra.terms import times
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.display import decimal, quoted, show, show_named
from symbayes.derivation.formulas import clauses, elided, less, number, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.matrices import inverse, transpose
from symbayes.derivation.tree import (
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
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, variable
from symbayes.explanation.lessons.standard_tests.design import (
    INTERCEPT,
    Design,
    mixing,
    predictor,
    slope,
)
from symbayes.explanation.lessons.standard_tests.t_summary import VARIANCE, G
from symbayes.explanation.lessons.standard_tests.wording import H0, H1, Wording
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import one_term
from symbayes.explanation.structure import Structure
from symbayes.integration.engine import marginalise
from symbayes.printing.letters import parts

Places: TypeAlias = tuple[int, ...]

_MOST_TERMS = 4  # of a mean that are written out
_MOST_NAMED = 6  # predictors in a sentence for a paper


class Fit(NamedTuple):
    """A submodel, and its Bayes factor against the intercept alone."""

    places: Places
    structure: Structure
    factor: Kernel


def statistic(value: Scalar) -> Node:
    """A statistic of the data, whose fraction would say nothing."""
    kernel = as_kernel(value)
    return Quantity(decimal(kernel, 4), kernel)


class FitLetters:
    """The letters of one submodel, and the steps that its Bayes factor and its posterior share."""

    def __init__(self, design: Design, places: Places, taken: Iterable[Symbol] = ()) -> None:
        self.design, self.places = design, places
        self.legend = legend = Legend({*taken, INTERCEPT, G, *map(slope, places)})
        legend.taken.remove(parts("p"))  # the usual letter, which a density is named apart from
        self.n, self.p = (
            legend.given(fmpq(design.size), "n"),
            legend.given(fmpq(len(places)), "p", "k"),
        )
        self.share = legend.given(design.r_squared(places), "R", squared=True)
        self.squares = legend.given(design.products[-1][-1], "S", "T")
        self.r = None if design.scale is None else legend.given(design.scale, "r", "c")
        if design.g is not None:
            legend.set(G, design.g)
        self.v = legend.letter("sigma", "omega", squared=True)
        positive = variable(self.v), variable(G), 1 - self.share, self.n - 1
        legend.assume(*(Condition(s, ">") for s in positive))

    def values(self, *letters: Scalar) -> Prose:
        return self.legend.listing([min(symbols_of(s)) for s in letters])

    def with_numbers(self, node: Node) -> Node:
        values = {x: show(value) for x, value in self.legend.values.items()}
        return put_in(node, values | {min(symbols_of(self.share)): statistic(self.r_squared)})

    @property
    def r_squared(self) -> Scalar:
        return self.legend.value(self.share)

    def data_step(self, places: Places) -> Step:
        design = self.design
        words: Prose = ("There are ", *self.values(self.n), " observations of ")
        words += (f"“{design.response}”, called ",) * (design.response != "y")
        words += (Label("y"), ". Its sum of squares about its mean is ", *self.values(self.squares))
        if places:
            named = [(Leaf(predictor(j)), f" for “{design.names[j]}”") for j in places]
            words += (". Write ", *clauses(named))
        return Step((*words, "."), detail="brief", from_decimals=True)

    def model_step(self, places: Places) -> Step:
        def term(j: int) -> Node:
            return Product((Leaf(slope(j)), Leaf(predictor(j))))

        mean = sum_of([Leaf(INTERCEPT), *elided(places, term, _MOST_TERMS)])
        words = (
            *("The observations are independent and normal, with variance ", Leaf(self.v)),
            *(" and mean ", mean, ". The intercept ", Leaf(INTERCEPT), " has a flat prior, and "),
            *(Leaf(self.v), " has the improper prior ", quoted(1 / variable(self.v)), "."),
        )
        return Step(words, detail="brief")

    def prior_step(self) -> Step:
        x = Label("X")
        covariance = Product((Leaf(G), Leaf(self.v), inverse(Product((transpose(x), x)))))
        words: Prose = (
            *("Let ", x, " hold a model's ", show(self.p), " predictors, each less its mean. "),
            *("Its slopes have a normal prior about zero, with covariance ", covariance),
        )
        if self.r is None:
            words += (". This is Zellner's prior, with ", *self.values(variable(G)))
        else:
            words += (", where ", Leaf(G), " ~ ", show_named(*mixing(self.n, self.r)))
            words += (". This is the JZS prior, with the scale ", *self.values(self.r))
        return Step((*words, "."), detail="brief")

    @property
    def inflation(self) -> Node:
        return Sum((number(1), Leaf(G)))

    @property
    def unexplained(self) -> Node:
        """1 + g(1 − R²)."""
        return Sum((number(1), Product((Leaf(G), less(number(1), show(self.share))))))

    @property
    def given_g(self) -> Node:
        """The Bayes factor against the intercept alone, for one value of g."""
        n, p, one = show(self.n), show(self.p), number(1)
        above = Power(self.inflation, Fraction(less(n, p, one), number(2)))
        return Fraction(above, Power(self.unexplained, Fraction(less(n, one), number(2))))

    @property
    def density(self) -> Kernel:
        """The prior of g."""
        assert self.r is not None
        return one_term(mixing(self.n, self.r), G).kernel

    @property
    def in_variance(self) -> Node:
        """The likelihood of σ² and g."""
        v, two = Leaf(self.v), number(2)
        squares = Product((show(self.squares), self.unexplained))
        exponent = Negative(Fraction(squares, Product((two, v, self.inflation))))
        shrunk = Power(self.inflation, Negative(Fraction(show(self.p), two)))
        front = Power(v, Negative(Fraction(less(show(self.n), number(1)), two)))
        return Product((shrunk, front, Call("exp", (exponent,))))

    def held_to(self, structure: Structure) -> Equation:
        """That with its numbers, `in_variance` is what the engine finds in the model itself."""
        joint = times(structure.likelihood, structure.terms)
        (term,), _ = marginalise(joint, frozenset({VARIANCE, G}))
        actual = (term.kernel.flat * variable(VARIANCE)).subs({VARIANCE: variable(self.v)})
        if self.r is not None and self.places:
            actual /= self.density.subs(self.legend.values)
        free = (self.v, *[G] * (self.r is not None))
        return self.legend.in_numbers(
            Equation((self.in_variance, Quantity(Label("L"), actual)), free)
        )

    def integral_steps(self, claims: Iterable[Equation]) -> Iterator[Step]:
        """From the likelihood to the probability of the data given g."""
        v = Leaf(self.v)
        label = Label("p", arguments=("data | ", v, ", ", Leaf(G)))
        words: Prose = (
            "The likelihood times the prior is a normal kernel in the intercept and the slopes. ",
            *("Integrate them out. The predictors then enter only through their number ",),
            *(show(self.p), " and through ", show(self.share), ", the share of "),
            *(show(self.squares), " that their least-squares fit explains."),
        )
        chain = self.legend.in_letters(proportional(label, [self.in_variance], [self.v, G]))
        yield Step(words, (chain,), detail="brief", claims=tuple(claims))
        free = [G, *symbols_of(self.p), *symbols_of(self.share)]
        chain = proportional(Label("p", arguments=("data | ", Leaf(G))), [self.given_g], free)
        chain = replace(chain, posed=show_over(Fraction(self.in_variance, v), self.v, HALF_LINE))
        words = (
            *("That is an inverse gamma kernel in ", v, ". Multiply by its prior and integrate, "),
            "and leave out a factor that is the same for every model.",
        )
        yield Step(words, (self.legend.in_letters(chain),), detail="brief")

    def fit_words(self) -> Prose:
        """p = 2, and least squares gives R² = 0.7."""
        share = Label("", arguments=(show(self.share), " = ", statistic(self.r_squared)))
        return (*self.values(self.p), ", and least squares gives ", share)

    @property
    def factor(self) -> Node:
        if self.r is None:
            return self.given_g
        density = Quantity(Label("p", arguments=(Leaf(G),)), self.density)
        return show_over(Product((self.given_g, density)), G, HALF_LINE)

    def factor_chain(self, label: Label, value: Kernel) -> Equation:
        chain = evaluation(label, self.with_numbers(self.factor), value=value)
        return self.legend.in_numbers(replace(chain, posed=self.factor))


def _predictors(places: Places) -> Prose:
    if not places:
        return ("only the intercept",)
    return clauses([(Leaf(predictor(j)),) for j in places])


def factor_steps(
    design: Design,
    hypotheses: tuple[Places, Places],
    fits: Sequence[Fit],
    label: Label,
    value: Kernel,
) -> Iterator[Step]:
    """The whole derivation of one submodel's Bayes factor against another. `fits` has those of
    the two that have a predictor."""
    first, second = hypotheses
    letters = [FitLetters(design, own.places) for own in fits]
    z, places = letters[0], tuple(sorted({*first, *second}))
    yield z.data_step(places)
    yield z.model_step(places)
    words = (H1, " has ", *_predictors(first), ", and ", H0, " has ", *_predictors(second), ".")
    if first == second:
        yield closing((*words, " They are the same model."), label, value=value)
        return
    yield Step(words, detail="brief")
    yield z.prior_step()
    yield from z.integral_steps(
        y.held_to(own.structure) for y, own in zip(letters, fits, strict=True)
    )
    words = (
        *("With only the intercept, ", show(z.p), " and ", show(z.share)),
        " are both 0, and that formula is 1. ",
        "So it is a model's Bayes factor against the intercept alone",
    )
    if z.r is None:
        yield Step((*words, "."), detail="brief")
    else:
        words += (", once it is averaged over the prior ", Label("p", arguments=(Leaf(G),)), ".")
        general = replace(equation(Label("B"), z.factor), posed=z.factor)
        yield Step(words, (z.legend.in_numbers(general),), detail="brief")
    how = " The integral is found numerically, to certified digits." * (z.r is not None)
    names = {first: "1", second: "0"}
    for y, own in zip(letters, fits, strict=True):
        name = names[own.places]
        words = (Label("H", name), " has ", *y.fit_words(), f".{how}")
        own_label, factor = (Label("B", name), own.factor) if second else (label, value)
        yield Step(words, (y.factor_chain(own_label, factor),), detail="brief")
    if second:
        known = {own.places: Quantity(Label("B", names[own.places]), own.factor) for own in fits}
        ratio = Fraction(known.get(first, number(1)), known[second])
        words = ("The Bayes factor of ", H1, " against ", H0, " is the ratio of theirs.")
        yield closing(words, label, ratio, value=value)


def _phrase(terms: Sequence[str]) -> str:
    if len(terms) > _MOST_NAMED:
        return f"{len(terms)} predictors"
    return "".join(map(str, clauses([(term,) for term in terms])))


def wording(design: Design, terms: Sequence[str], against: Sequence[str]) -> Wording:
    z = FitLetters(design, design.places(terms or against))
    summary = z.values(z.n)
    if bool(terms) != bool(against):
        summary += (", ", Label("", arguments=(show(z.share), " = ", statistic(z.r_squared))))
    if design.scale is None:
        prior: Prose = ("Zellner's prior of ", *z.values(variable(G)), " on the slopes")
    else:
        prior = ("a JZS prior of scale ", quoted(design.scale), " on the slopes")
    if added := set(against) < set(terms) and [term for term in terms if term not in against]:
        effect = f"{'effects' if added[1:] else 'an effect'} of {_phrase(added)}"
        effect += f" beside {_phrase(against)}" if against else ""
        null, question = "no effect", f"Is there evidence for {effect}?"
    else:
        effect, null = (
            f"the model with {_phrase(own) if own else 'only an intercept'}"
            for own in (terms, against)
        )
        question = "Which model predicts the data better?"
    return Wording(("linear regression",), summary, prior, (effect,), (null,), question)
