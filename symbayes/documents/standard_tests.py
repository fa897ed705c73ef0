"""The handout of a standard test, which has a derivation of its own."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.derivation.display import decimal, quoted
from symbayes.derivation.tree import Detail, Label, Leaf, Prose, Table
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
from symbayes.documents.wording import valued
from symbayes.errors import LimitError, SymbayesError, UnsolvedError
from symbayes.exact.scalars import to_sympy
from symbayes.explanation.lessons.standard_tests import selection
from symbayes.explanation.lessons.standard_tests.wording import Wording
from symbayes.inference.comparison import Comparison
from symbayes.inference.standard_tests.reports import EffectTest, StandardTest
from symbayes.inference.standard_tests.submodels import Submodels
from symbayes.printing import text
from symbayes.printing.number_style import NumberStyle

_SUBMODELS_SHOWN = 10
_AGREEMENT = 6  # digits to which a ratio of heights must equal the factor, to be called that


def sections(test: StandardTest | Submodels) -> Sequence[str]:
    """Those that its handout has. For any other, the test is taken as its two models."""
    return ("problem", "bayes_factor", *["posterior"] * isinstance(test, EffectTest | Submodels))


def title(wording: Wording) -> str:
    return f"A Bayesian {text.prose(wording.test)}"


def working(
    test: StandardTest,
    analysis: Submodels | None,
    chosen: Sequence[str],
    ledger: Ledger,
    detail: Detail,
    style: NumberStyle,
    comparison: Comparison | None,
) -> Iterator[Block]:
    said: list[Block] = []
    wording, panels = test._wording(), []
    if "bayes_factor" in chosen:
        steps = test.derivation.steps[:-1]  # the last is the conclusion
        yield Heading(("Bayes factor",))
        yield from worked(ledger.enter(steps), detail)
        if comparison is None:
            said += model_sections.conclusion(test, test.models, ())
        else:
            yield from worked(comparison.odds_steps(with_factor=False), detail)
            said += [*model_sections.posterior_conclusion(comparison, style.numbers)][1:]
        panels += [_sensitivity_panel(test)] * (test.scale is not None)
        if analysis is not None and analysis._free[1:]:
            yield from _submodels(analysis)
            said.append(_best(analysis))
    if "posterior" in chosen and analysis is not None:
        yield Heading(("The size of the effects",))
        try:
            table, posterior = analysis._estimates()
        except (UnsolvedError, LimitError) as error:
            yield say(str(error))
        else:
            yield from worked(ledger.enter(posterior), detail)
            yield say("The table summarises the posterior under the model with every term.")
            yield table.table
            panels.insert(0, CaptionedPanel(titled(analysis.plot), (analysis._plot_caption(),)))
    if "posterior" in chosen and isinstance(test, EffectTest):
        effect = test.effect
        estimates = Estimates([effect], style, lone=False)
        yield Heading(("The size of the effect",))
        yield from worked(ledger.enter(effect.derivation.steps), detail)
        yield say("The table summarises that posterior.")
        yield Table(estimates.header, tuple(estimates.rows()))
        panels.insert(0, _effect_panel(test))
        subject = (f"{wording.parameter} ", Leaf(effect.variables[0]))
        if "bayes_factor" not in chosen and (reading := estimates.reading(0, subject)):
            said.append(say("Under ", Label("H", "1"), " and given the data, ", *reading, "."))
    yield from figures(panels)
    if "bayes_factor" in chosen:
        said.append(say("For a paper: “", *test.sentence().words, "”"))
    yield from [CONCLUSION, *said] * bool(said)


def _submodels(analysis: Submodels) -> Iterator[Block]:
    yield Heading(("The submodels",))
    yield say(selection.table_in_words(len(analysis._ranked), _SUBMODELS_SHOWN))
    yield selection.table(analysis._ranked, analysis._kept, analysis._total, _SUBMODELS_SHOWN)
    yield say(
        "The probability of a term is that of the submodels that have it. Its inclusion Bayes "
        "factor is its posterior odds over its prior odds."
    )
    yield analysis.inclusion_table().table


def _best(analysis: Submodels) -> Block:
    terms, factor = next(iter(analysis._ranked.items()))
    name = f"“{selection.name_of(terms)}”, with a posterior probability of "
    return say("The most probable submodel is ", name, *valued(factor / analysis._total), ".")


def _sensitivity_panel(test: StandardTest) -> CaptionedPanel:
    words = f"The Bayes factor against the {test._scale_name} of the prior"
    return CaptionedPanel(
        titled(test.plot_sensitivity), (f"{words}, with the one that was used marked",)
    )


def _effect_panel(test: EffectTest) -> CaptionedPanel:
    words: Prose = ("The prior and the posterior of ", Leaf(test.effect.variables[0]))
    if heights := _savage_dickey(test):
        words += (", whose heights at ", quoted(test.null), " are about ", decimal(heights[0], 3))
        words += (" and ", decimal(heights[1], 3), ", in the ratio ", Label("B", "10"))
    return CaptionedPanel(titled(test.plot), words)


def _savage_dickey(test: EffectTest) -> Sequence[Kernel]:
    """The two densities at the null, if the factor is their ratio. It is not where the prior
    leaves the null out, or where the hypotheses differ in their other parameters."""
    with suppress(SymbayesError):
        heights = [d.pdf(to_sympy(test.null)).kernel for d in (test.effect_prior, test.effect)]
        ratio = enclosure(heights[0] / heights[1] / test.kernel, 4 * _AGREEMENT)
        return heights if abs(ratio - 1) < 10.0**-_AGREEMENT else ()
    return ()
