"""The handout of a standard test, which has a derivation of its own."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import sympy
from flint import fmpq

from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Detail, Label, Leaf, Prose, Table
from symbayes.distributions.families.continuous import Cauchy
from symbayes.documents import model_sections
from symbayes.documents.blocks import (
    CONCLUSION,
    Block,
    CaptionedPanel,
    Heading,
    figures,
    say,
    titled,
    worked,
)
from symbayes.documents.citing import Ledger
from symbayes.documents.estimates import Estimates
from symbayes.exact import balls
from symbayes.explanation.lessons.standard_tests.t_summary import EFFECT
from symbayes.inference.bayes_factor_plots import plot_sensitivity
from symbayes.inference.comparison import Comparison
from symbayes.inference.standard_tests.reports import StandardTest
from symbayes.inference.standard_tests.t_tests import TTest
from symbayes.integration.univariate import Univariate
from symbayes.printing.number_style import NumberStyle

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCALES, _WIDEST = 12, 1.5  # at which the factor is drawn: how many, and up to what at least


def sections(test: StandardTest) -> Sequence[str]:
    """Those that its handout has. For any other, the test is taken as its two models."""
    return ("problem", "bayes_factor", *["posterior"] * isinstance(test, TTest))


def working(
    test: StandardTest,
    chosen: Sequence[str],
    ledger: Ledger,
    detail: Detail,
    style: NumberStyle,
    comparison: Comparison | None,
) -> Iterator[Block]:
    said: list[Block] = []
    if "bayes_factor" in chosen:
        steps = test.derivation.steps[:-1]  # the last is the conclusion
        yield Heading(("Bayes factor",))
        yield from worked(ledger.enter(steps), detail)
        if comparison is None:
            said += model_sections.conclusion(test, test.models, _claim(test))
        else:
            yield from worked(comparison.odds_steps(with_factor=False), detail)
            said += [*model_sections.posterior_conclusion(comparison, style.numbers)][1:]
    if "posterior" in chosen and isinstance(test, TTest):
        effect = test.effect
        estimates = Estimates([effect], style, lone=False)
        yield Heading(("The size of the effect",))
        yield from worked(ledger.enter(effect.derivation.steps), detail)
        yield say("The table summarises that posterior.")
        yield Table(estimates.header, tuple(estimates.rows()))
        yield from figures([*_panels(test)])
        if reading := estimates.reading(0, ("the effect size ", Leaf(effect.variables[0]))):
            said.append(say("Under ", Label("H", "1"), " and given the data, ", *reading, "."))
    yield from [CONCLUSION, *said] * bool(said)


def _claim(test: StandardTest) -> Prose:
    """What the favoured hypothesis of a t-test says."""
    if not isinstance(test, TTest):
        return ()
    if test < 1:
        return ("there is no effect: ", Leaf(sympy.Eq(EFFECT, 0)))
    relation = (sympy.Ne, sympy.Gt, sympy.Lt)[test.side]
    return ("there is an effect: ", Leaf(relation(EFFECT, 0)))


def _panels(test: TTest) -> Iterator[CaptionedPanel]:
    posterior = test.effect.univariate
    whole = Cauchy(0, test.scale).bound([posterior.x])
    prior = whole.truncate(posterior.end(-1), posterior.end(1))
    # Savage and Dickey's identity: the factor is the ratio of the two densities at the null.
    before = prior.pdf(0).kernel
    heights = (decimal(before, 3), " and ", decimal(before / test.kernel, 3))
    words = (
        "The prior and the posterior of ",
        Leaf(posterior.x),
        ", whose heights at 0 are about ",
    )
    yield CaptionedPanel(
        partial(_heights, prior.univariate, posterior),
        (*words, *heights, ", in the ratio ", Label("B", "10")),
    )
    marked = "The Bayes factor against the scale of the prior, with the one that was used marked"
    yield CaptionedPanel(titled(partial(_against_scale, test)), (marked,))


def _heights(prior: Univariate, posterior: Univariate, ax: "Axes") -> None:
    from symbayes.plotting import model_plots

    model_plots.heights_at_zero(prior, posterior, ax)


def _against_scale(test: TTest, ax: "Axes") -> None:
    from symbayes.plotting import model_plots

    assert test.scale is not None
    own = float(balls.enclosure(test.scale, 53))
    widest = fmpq(math.ceil(max(_WIDEST, 2 * own) * 10), 10)
    # Closer together near 0, where the factor moves fastest.
    scales = [widest * fmpq(k, _SCALES) ** 2 for k in range(2, _SCALES + 1)]
    plot_sensitivity([*scales, test.scale], test.at_scale, ax, label="scale of the prior")
    model_plots.mark_place(ax, own)
