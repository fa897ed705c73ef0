"""The sections of a handout on the sampling model and its likelihood."""

from collections.abc import Iterator
from functools import cmp_to_key, partial

from flint import fmpq

from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.kernel import ONE, as_kernel
from symbayes.derivation.display import decimal, show, show_named
from symbayes.derivation.formulas import clauses
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import Label, Leaf, Product, Prose, Table, equation
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents.blocks import Block, Drawing, say, titled
from symbayes.documents.likelihood_table import (
    LikelihoodMaximum,
    PriorSupport,
    heights,
    round_values,
)
from symbayes.documents.wording import equal_to, figure_of, valued
from symbayes.exact.scalars import Scalar, variable
from symbayes.explanation import naming
from symbayes.inference.model import Model

_MOST_TABLED = 10  # values of a finite prior
_WRITTEN_FACTORS = 8  # of a likelihood, that fit a line
_MOST_FORMS = 4  # of sampling model, that a sentence names
_LONGEST_STATED = 150  # of a likelihood in numbers, in letters' worth


def sampling_model(model: Model) -> Iterator[Block]:
    """For a model that has no lesson in letters: what the data follow, and their likelihood."""
    likelihood = model.likelihood
    forms: list[Prose] = [
        (Leaf(r.datum), " ~ ", show_named(*r.named)) for r in model.structure.rows
    ]
    forms = [*dict.fromkeys(forms)] or [
        (show_named(*s.named),) for s in likelihood.sources if s.named
    ]
    if 0 < len(forms) <= _MOST_FORMS:
        yield say("The observations are independent, and follow ", *clauses(forms), ".")
    if not forms or length(likelihood.statement().sides[-1]) <= _LONGEST_STATED:
        yield from in_numbers(model, "The likelihood is")


def in_numbers(model: Model, opening: str) -> Iterator[Block]:
    """The likelihood of these very data, with a factor for each of a few observations."""
    likelihood, statement = model.likelihood, model.likelihood.statement()
    label = statement.sides[0] if likelihood.parameters else Label("L")
    (source, *others), factors = likelihood.sources, []
    seen = source.sample.observations if source.sample and not source.frame else None
    if seen and source.named and not others and 1 < len(seen) <= _WRITTEN_FACTORS:
        family = Family.of(source.named)
        factors = [show(family.likelihood([y]).kernel) for y in seen if family.discrete]
    yield say(opening)
    yield equation(label, *[Product(tuple(factors), True)] * bool(factors), statement.sides[-1])
    if any(term.region.conditions for term in likelihood.terms_given(likelihood.parameters)):
        yield say("A condition in square brackets counts as 1 where it holds, and 0 elsewhere.")


def some_values(
    likelihood: Likelihood, peak: LikelihoodMaximum | None, allowed: PriorSupport
) -> Iterator[Block]:
    """A table of the likelihood near its maximum."""
    values = allowed.values if 1 < len(allowed.values) <= _MOST_TABLED else ()
    if peak and len(values := values or round_values(likelihood, peak, allowed.points)) > 1:
        letter, label = naming.names([likelihood.parameter]), likelihood.statement().sides[0]
        cells = ((decimal(height, 3),) for height in heights(likelihood, values))
        yield say("The greater the likelihood at a value, the better the data support that value.")
        yield Table((letter, *((figure_of(v),) for v in values)), (((label,), *cells),))


def likelihood_curve(
    likelihood: Likelihood, peak: LikelihoodMaximum | None, allowed: PriorSupport
) -> Iterator[Block]:
    """The figure, and the sentences that read it."""
    if len(likelihood.symbols) != 1 or not likelihood.parameters or likelihood.kernel == ONE:
        return
    values = allowed.values
    null = (
        allowed.null if allowed.null is not None and heights(likelihood, [allowed.null]) else None
    )
    at = values if len(values) > 2 else None
    marks = ["its maximum"] * (peak is not None and not at) + ["the null value"] * (
        null is not None
    )
    caption = "The likelihood" + (f", with {' and '.join(marks)} marked." if marks else ".")
    yield from _reading(likelihood, peak, allowed, null)
    yield Drawing((caption,), (titled(partial(likelihood.plot, null=null, at=at)),))


def _reading(
    likelihood: Likelihood,
    peak: LikelihoodMaximum | None,
    allowed: PriorSupport,
    null: Scalar | None,
) -> Iterator[Block]:
    x, values = show(variable(likelihood.parameter)), allowed.values
    if len(values) > 1 and (found := heights(likelihood, values)):
        top = max(found, key=cmp_to_key(compare))
        best = [v for v, height in zip(values, found, strict=True) if compare(height, top) == 0]
        if len(best) == len(values):
            same = ("is ", *valued(top, exact=False), " at every value that ", allowed.verb, ".")
            yield say("The likelihood ", *same)
            return
        places = clauses((x, *equal_to(as_kernel(v), 4)) for v in best)
        words: Prose = (
            f"Of the values that {allowed.verb}, the data are most probable at ",
            *places,
        )
        words += (", where the likelihood is ", *valued(top, exact=False), ".")
    elif peak is None:
        yield say("The higher the curve, the better that value of ", x, " accounts for the data.")
        return
    else:
        top, best = peak.height, [v for v in allowed.points if compare(peak.place, v) == 0]
        place, size = (x, *equal_to(peak.place, 4)), valued(top, exact=False)
        scope = "In this range, the" if likelihood.ranged else "The"
        if allowed.holds(peak.place):
            words = (f"{scope} data are most probable at ", *place)
            words += (", where the likelihood is ", *size, ".")
        else:
            words = (f"{scope} likelihood has its maximum, ", *size, ", at ", *place)
            words += (f", which is not among the values that {allowed.verb}.",)
    if null is not None:
        (height,) = heights(likelihood, [null])
        words += (" At the null value ", x, " = ", show(null), " it is ")
        if sign(height) == 0:
            words += ("zero: that value cannot have given these data.",)
        elif compare(height, top) == 0 or compare(height / top, fmpq(999, 1000)) > 0:
            words += ("as high" + ("." if null in best else ", or very nearly."),)
        else:
            words += (*valued(height, exact=False), ", which is ")
            words += (*valued(height / top, exact=False), " of the maximum.")
    yield say(*words)
