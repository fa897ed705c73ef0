"""The prior of a standardised effect δ under H₁, and the words for it."""

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted
from symbayes.derivation.integral_display import posed_as, show_over
from symbayes.derivation.tree import (
    Abbreviation,
    Equation,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
)
from symbayes.exact.scalars import Scalar
from symbayes.explanation import naming
from symbayes.explanation.lessons.standard_tests.t_summary import EFFECT
from symbayes.explanation.lessons.standard_tests.wording import H0, H1, Wording
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.integration.engine import integrate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record, replaced

_DENSITY = Label("p", arguments=(Leaf(EFFECT),))
_POSTERIOR = naming.density_label([EFFECT], given_data=True)


@record
class EffectPrior:
    """A Cauchy prior of this `scale`, or else the user's own with that `description`, kept only on
    some `ranges` if there are any. Its `terms` are cut and rescaled."""

    terms: tuple[Term, ...]
    scale: Scalar | None
    description: Prose
    ranges: tuple[Interval, ...]
    kept_ends: tuple[Scalar, ...] | None = None
    """The ends that belong to the ranges, if single values have probability, so that it matters."""

    def wording(self, test: str, summary: Prose, question: str) -> Wording:
        effect: Prose = ("an effect",)
        if self._sign:
            effect = (f"a {self._sign} effect",)
        elif self.ranges:
            effect += (" ", *self._where)
        return Wording(
            (test,), summary, self._name, effect, ("no effect",), question, "the effect size"
        )

    @property
    def _sign(self) -> str:
        halves = {"positive": Interval(fmpq(), None), "negative": Interval(None, fmpq())}
        found = next((word for word, half in halves.items() if self.ranges == (half,)), "")
        return "" if self.kept_ends else found

    @property
    def _where(self) -> Prose:
        words: Prose = ()
        for axis in self.ranges:
            words += (" or ",) * bool(words)
            sides = {"above ": axis.lower, "below ": axis.upper}
            ends = [(side, end) for side, end in sides.items() if end is not None]
            if ends[1:] and self.kept_ends is None:
                words += ("between ", quoted(ends[0][1]), " and ", quoted(ends[1][1]))
                continue
            for i, (side, end) in enumerate(ends):
                words += (
                    " and " * i + "at or " * (end in (self.kept_ends or ())) + side,
                    quoted(end),
                )
        return words

    @property
    def _name(self) -> Prose:
        if self.scale is not None:
            return "a Cauchy prior of scale ", quoted(self.scale), " on ", Leaf(EFFECT)
        return "a prior under which ", *self.description

    def hypotheses(self) -> Prose:
        """What each says of δ."""
        words: Prose = (H0, " says that ", Leaf(sympy.Eq(EFFECT, 0)), ". ")
        if self.scale is None:
            words += ("Under ", H1, ", ", *self.description, ".")
        else:
            words += (H1, " gives ", Leaf(EFFECT), " a Cauchy prior about zero, of scale ")
            words += (quoted(self.scale), ".")
        if self.ranges:
            words += (
                " That prior is cut to the values ",
                *self._where,
                ", and rescaled to total 1.",
            )
        return words + (" Write ", _DENSITY, " for its density.") * bool(self._range)

    @cached_property
    def _range(self) -> Interval | None:
        """That of δ, if the prior is one density in δ alone."""
        term, *others = (cell for term in self.terms for cell in cells(term))
        axis, *hidden = term.region.axes.values()
        plain = not (others or hidden or term.region.conditions)
        return axis if plain and isinstance(axis, Interval) else None

    @cached_property
    def _term(self) -> Term:
        return next(cell for term in self.terms for cell in cells(term))

    def factor(self, label: Label, ratio: Node, meaning: Kernel, value: Kernel) -> Equation:
        """The Bayes factor, as the prior mean of a likelihood `ratio` that has this `meaning`."""
        mean: Node = Abbreviation(
            Label("E", arguments=(ratio,), brackets="[]"),
            posed_as([term * meaning for term in self.terms]),
        )
        if axis := self._range:
            density = Quantity(_DENSITY, self._term.kernel)
            mean = show_over(Product((Quantity(ratio, meaning), density)), EFFECT, axis)
        return replaced(evaluation(label, mean, value=value), posed=mean)

    def posterior_step(self, ratio: Node, meaning: Kernel) -> Step:
        words = (
            *("Under ", H1, ", the posterior of ", Leaf(EFFECT), " is proportional to its prior "),
            "times that likelihood ratio. The constant that makes it total 1 is the reciprocal "
            "of the Bayes factor.",
        )
        if not self._range:
            return Step(words, detail="brief")
        shown = Product((Quantity(ratio, meaning), Quantity(_DENSITY, self._term.kernel)))
        chain = Equation((_POSTERIOR, shown), (EFFECT,), posed=shown)
        return Step(words, (chain,), detail="brief")

    def posterior(self, meaning: Kernel, legend: Legend) -> Lettered | None:
        if not self._range:
            return None
        term = self._term * meaning
        return Lettered(
            (EFFECT,), term * integrate([term]).kernel ** -1, legend, written=_POSTERIOR
        )
