"""The sections of a handout that concern the data: the problem, the model and the likelihood."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cmp_to_key, partial

from flint import fmpq

from symbayes.algebra.evaluation import compare, sign, significant
from symbayes.algebra.formulas import same_formula
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, total
from symbayes.data.samples import Tally
from symbayes.derivation.display import decimal, show, show_named
from symbayes.derivation.formulas import between, elided
from symbayes.derivation.tree import (
    ELLIPSIS,
    Equation,
    Label,
    Node,
    Product,
    Prose,
    Table,
    equation,
)
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood, Source
from symbayes.documents.blocks import Block, Drawing, say
from symbayes.documents.likelihood_table import (
    LikelihoodMaximum,
    PriorSupport,
    heights,
    round_values,
)
from symbayes.documents.wording import (
    LISTED_DATA,
    counted,
    digits_for,
    equal_to,
    figure_of,
    joined,
    valued,
)
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import (
    Poly,
    Symbol,
    as_integer,
    symbols_of,
    to_sympy,
    unused_symbols,
    variable,
)
from symbayes.explanation import naming
from symbayes.inference.t_tests import TStatistic

_MOST_TALLIED = 10  # values that fit across a table
_WRITTEN_FACTORS = 8  # of a likelihood, that fit a line
_MOST_SOURCES = 4  # groups that get a paragraph each


def _merged_sources(likelihood: Likelihood) -> list[Source]:
    """The sources, with the batches of one sampling model joined."""
    found: list[Source] = []
    told = [s for s in likelihood.sources if s.sample or s.summary or s.row or s.bare is not None]
    for source in told or likelihood.sources:
        last = found[-1] if found else None
        alike = last and last.named and (last.named, last.paired) == (source.named, source.paired)
        if last and alike and last.sample and source.sample:
            found[-1] = replace(last, sample=last.sample + source.sample)
        else:
            found.append(source)
    return found


def data(likelihood: Likelihood) -> Iterator[Block]:
    """What was observed."""
    sources = _merged_sources(likelihood)
    groups = [source for source in sources if source.sample or source.summary or source.row]
    if groups and isinstance(known := groups[0].summary, TStatistic):
        sizes = " and ".join(f"{n:,}" for n in known.sizes)
        yield say(
            *(f"The data are {sizes} observations with the statistic ", Label("t"), " = "),
            *(figure_of(known.t), ". All such data give one Bayes factor, so the working takes "),
            "data whose estimate is ",
            Label("t"),
            " and whose standard error is 1.",
        )
        groups = [source for source in groups if source.summary != known]
        if not groups:
            return
    for i, source in enumerate(groups[:_MOST_SOURCES], 1):
        subject = "The data" if len(groups) == 1 else f"The data of group {i}"
        if source.paired:
            subject = f"{subject} come in pairs, whose differences"
        if source.sample:
            yield from _observations(subject, source.sample, source)
        else:
            yield say(f"{subject} are ", *_summarised(source), ".")
    if len(groups) > _MOST_SOURCES:
        yield say(f"There are {len(groups):,} groups in all.")
    if likelihood.bare:
        yield say(f"{'Further' if groups else 'The'} data are given by their likelihood.")
    elif not groups:
        yield say("There are no data yet.")


def _summarised(source: Source) -> Prose:
    if source.row:
        kind = "counts" if source.named and source.named.family == "Multinomial" else "shares"
        repeated = () if source.times == 1 else (", seen ", *counted(fmpq() + source.times, "time"))
        listed = between(", ", elided(source.row, figure_of, LISTED_DATA))
        return (f"the {kind} ", *listed, *repeated)
    match source.summary:
        case (fmpq() | Poly() as size, fmpq() | Poly() as mean, fmpq() | Poly() | None as sd):
            spread = () if sd is None else (" and standard deviation ", figure_of(sd))
            return (*counted(size, "observation"), " with mean ", figure_of(mean), *spread)
    return ("known by a summary",)


def _observations(subject: str, sample: Tally, source: Source) -> Iterator[Block]:
    size = as_integer(sample.size)
    family = source.named.family if source.named else ""
    totals = _totals(sample, source)
    if size == 1 and family == "Binomial":
        yield say(f"{subject} are ", *totals)
    elif size == 1:
        yield say(f"{subject} are the one observation ", figure_of(sample.total), ".")
    elif size is not None and size <= LISTED_DATA and sample.observations:
        listed = between(", ", map(figure_of, sample.observations))
        yield say(f"{subject} are ", *listed, ". That is ", *totals)
    else:
        yield say(f"{subject} are ", *totals)
        if sample.distinct <= _MOST_TALLIED and family != "Bernoulli":
            values, counts = zip(*sample.items, strict=True)
            rows: tuple[Prose, ...] = (("frequency",), *((figure_of(count),) for count in counts))
            yield Table((("value",), *((figure_of(x),) for x in values)), (rows,))


def _total(sample: Tally, exactly: str = "", roughly: str = "about ") -> Prose:
    if isinstance(sample.total, fmpq) and sample.total.q > 10**8:
        return (roughly, decimal(as_kernel(sample.total)))
    return (exactly, figure_of(sample.total))


def _totals(sample: Tally, source: Source) -> Prose:
    n = Label("n"), " = "
    if source.named is None or source.named.family not in ("Bernoulli", "Binomial"):
        size = counted(sample.size, "observation")
        if source.named and source.named.family in ("Categorical", "Multinomial"):
            return (*size, ".")
        average = as_kernel(sample.total) / sample.size
        mean = valued(average, digits_for(average))
        letter = () if symbols_of(sample.size) else n
        return (*letter, *size, ", with total ", *_total(sample), " and mean ", *mean, ".")
    each = source.named.arguments.get("n", fmpq(1))
    assert not isinstance(each, str | tuple)
    trials, successes = sample.size * each, counted(sample.total, "success", "successes")
    letter = n if each == 1 and not symbols_of(trials) else ()
    if trials == 0 or (symbols_of(each) and not symbols_of(sample.total)):
        return (*successes, " in all.")
    # The proportion's standard error is about 1/√n.
    digits = 0 if symbols_of(trials) else significant(as_kernel(trials), 15).magnitude + 1
    share = valued(as_kernel(sample.total) / trials, min(max(3, digits // 2 + 1), 15))
    words = (*successes, " in ", *letter, *counted(trials, "trial"))
    return (*words, ", an observed proportion of ", *share, ".")


def sampling_model(
    likelihood: Likelihood, peak: LikelihoodMaximum | None, allowed: PriorSupport
) -> Iterator[Block]:
    """From the probability of one observation to the likelihood, and a table of its values."""
    sources = _merged_sources(likelihood)
    statement = likelihood.statement()
    if not likelihood.parameters:
        statement = equation(Label("L"), statement.sides[-1])
    (source, *others), named = sources, [s.named for s in sources if s.named]
    if source.named and source.sample and not others:
        yield from _product_over_data(Family.of(source.named), source.sample, likelihood, statement)
    else:
        if len(named) == len(sources) > 1:
            families = between(", ", elided(named, lambda n: show_named(*n), _MOST_SOURCES))
            yield say("The groups are independent, and follow in turn ", *families, ".")
        elif len(named) == len(sources):
            yield say("The data follow ", show_named(*named[0]), ".")
        yield say("The likelihood says how probable the data are for given parameters:")
        yield statement
    if any(term.region.conditions for term in likelihood.terms_given(likelihood.parameters)):
        yield say("A condition in square brackets counts as 1 where it holds, and 0 elsewhere.")
    values = allowed.values if 1 < len(allowed.values) <= _MOST_TALLIED else ()
    if peak and len(values := values or round_values(likelihood, peak, allowed.points)) > 1:
        letter = naming.names([likelihood.parameter])
        cells = ((decimal(height, 3),) for height in heights(likelihood, values))
        rows = tuple(zip(((figure_of(v),) for v in values), cells, strict=True))
        yield Table((letter, (statement.sides[0],)), rows)
        yield say("The greater the likelihood at a value, the better the data support that value.")


def _product_over_data(
    family: Family, sample: Tally, likelihood: Likelihood, statement: Equation
) -> Iterator[Block]:
    label, actual = statement.sides[0], statement.sides[-1]
    kind, name = "probability" if family.discrete else "density", show_named(*family.named)
    taken = {x.name for x in likelihood.symbols}
    y, n, x = (_free(letters, taken) for letters in ("yzw", "nNm", "xkt"))
    given = (" | ", *naming.names(sorted(family.parameters, key=str))) * bool(family.parameters)

    def chance(index: str = "") -> Node:
        return Label("p", arguments=(Label(y.name, index), *given))

    size = as_integer(sample.size)
    opening = "The observation " if size == 1 else "Each observation "
    within = ", within its range," * any(map(symbols_of, family.support()))
    yield say(opening, Label(y.name), " follows ", name, f", and so{within} has the {kind}")
    yield equation(chance(), show(_kernel(family.likelihood([to_sympy(variable(y))]))))
    if size == 1:
        yield say("At the value that was seen, this is the likelihood:")
        yield statement
        return
    yield say("The observations are independent, so the likelihood is the product of these:")
    indices = ["1", "2", "", n.name] if size is None or size > 3 else "123"[:size]
    product = [Product(tuple(chance(index) if index else ELLIPSIS for index in indices))]
    if size is not None and size <= _WRITTEN_FACTORS and family.discrete and sample.observations:
        factors = (show(family.likelihood([v]).kernel) for v in sample.observations)
        product.append(Product(tuple(factors), dotted=True))
    general = None if sample.symbols else _by_total(family, n, x, taken)
    if general is None:
        yield equation(label, *product, actual)
        return
    yield equation(label, *product)
    values = {n: sample.size, x: sample.total}
    # A factor such as 1/y! is 1 for some data, but not for all that have their total.
    plain = _kernel(family.likelihood([to_sympy(variable(y))])).flat.split(family.parameters)[1]
    exact = y not in plain.symbols and same_formula(general.subs(values), likelihood.kernel)
    what = "number of successes" if family.named.family in ("Bernoulli", "Binomial") else "total"
    yield say(
        "It depends" if exact else "Apart from a constant factor, it depends",
        *(" on the data only through the number of observations, ", show(variable(n))),
        *(f", and the {what}, ", show(variable(x)), ":"),
    )
    yield Equation((label, show(general)), () if exact else tuple(family.parameters))
    yield say(
        *("With ", show(variable(n)), " = ", figure_of(sample.size), " and "),
        *(show(variable(x)), *_total(sample, " = ", " ≈ "), ","),
    )
    yield statement


def _free(letters: str, taken: set[str]) -> Symbol:
    letter = next((c for c in letters if c not in taken), letters[0])
    return unused_symbols([letter], taken)[0]


def _kernel(likelihood: Likelihood) -> Kernel:
    """The formula, without the condition that the data lie in the support."""
    plain = len(likelihood.terms) == 1
    return total(term.kernel for term in likelihood.terms) if plain else likelihood.kernel


def _by_total(family: Family, n: Symbol, x: Symbol, taken: set[str]) -> Kernel | None:
    """The likelihood of n observations with total x, if nothing else about them matters."""
    if not family.parameters or any(map(symbols_of, family.support())):
        return None
    u, v = map(variable, unused_symbols(["u", "v"], taken))
    try:
        apart, pooled, general = (
            _kernel(family.likelihood(values, counts)).flat.split(family.parameters)[0]
            for values, counts in (
                ([u, v], None),
                ([(u + v) / 2], [2]),
                ([variable(x) / variable(n)], [variable(n)]),
            )
        )
    except SymbayesError:
        return None
    return general if apart == pooled and general != ONE else None


def likelihood_curve(
    likelihood: Likelihood, peak: LikelihoodMaximum | None, allowed: PriorSupport
) -> Iterator[Block]:
    """The figure, and the sentences that read it."""
    if len(likelihood.symbols) != 1 or not likelihood.parameters or likelihood.kernel == ONE:
        return
    x, values = show(variable(likelihood.parameter)), allowed.values
    null = (
        allowed.null if allowed.null is not None and heights(likelihood, [allowed.null]) else None
    )
    at = values if len(values) > 2 else None
    marks = ["its maximum"] * (peak is not None and not at) + ["the null value"] * (
        null is not None
    )
    caption = "The likelihood" + (f", with {' and '.join(marks)} marked." if marks else ".")
    yield Drawing((caption,), (partial(likelihood.plot, null=null, at=at),))
    if len(values) > 1 and (found := heights(likelihood, values)):
        top = max(found, key=cmp_to_key(compare))
        best = [v for v, height in zip(values, found, strict=True) if compare(height, top) == 0]
        if len(best) == len(values):
            same = ("is ", *valued(top, exact=False), " at every value that ", allowed.verb, ".")
            yield say("The likelihood ", *same)
            return
        places = joined((x, *equal_to(as_kernel(v), 4)) for v in best)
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
