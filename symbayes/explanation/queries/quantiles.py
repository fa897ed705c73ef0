"""Quantiles: by a standard score, by an inverse, or as the root of an equation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Region
from symbayes.derivation.display import quoted
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Call,
    Equation,
    Explanation,
    Fraction,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
    rebuilt,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, variable
from symbayes.explanation.in_numbers import quantile_steps
from symbayes.explanation.letters.formulas import (
    TABULATED,
    Formula,
    chance,
    ending,
    figure,
    solving_words,
)
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.givens import with_labels
from symbayes.explanation.queries.shares import Shares
from symbayes.explanation.queries.standard_form import StandardForm
from symbayes.integration.antiderivative import inverse_erf
from symbayes.integration.inverse_cdf import invert
from symbayes.integration.rule import Integrand, Named
from symbayes.integration.univariate import Univariate


def given_data(steps: Explanation) -> Iterator[Step]:
    """The steps in numbers, with the data behind the bar of each probability."""

    def marked(node: Node) -> Node:
        if not isinstance(node, Label) or node.head != "P":
            return rebuilt(node, marked)
        done = "; " in node.arguments or " | data" in node.arguments
        return node if done else replace(node, arguments=(*node.arguments, " | data"))

    return (with_labels(s, marked) for s in steps())


def quantile(
    d: LetteredDensity, answer: Answer, dist: Univariate, q: fmpq
) -> Iterator[Step] | None:
    symbolic = bool(dist.symbols)
    if q in (0, 1) or len(d.terms) > 1 or (dist.discrete and (symbolic or dist.continuous)):
        return None
    if dist.discrete:
        return quantile_steps.jump(dist, q, answer.kernel.exact, Leaf(d.unknown), d.given_data)
    shares = Shares.of(d)
    if shares and shares.standard and d.is_family:
        return _by_standard_score(answer, q, shares, shares.standard)
    if shares and d.is_family and d.lettered.named and d.lettered.named.family == "LogNormal":
        return _by_log_score(answer, q, shares, d.lettered.named)
    value = _inverse(d, q) if shares and not d.lettered.cut else None
    if shares and value and (found := Formula.of(as_kernel(value), d.known)):
        return _by_inverse(answer, q, shares, found)
    return None if symbolic else _as_root(d, answer, q, shares)


def standard_score(
    shares: Shares, standard: StandardForm, q: fmpq, value: Kernel
) -> tuple[Quantity, list[Step]]:
    """The standard form's quantile, given the family's own, and the steps that find it."""
    legend, inverse = shares.d.legend, _inverse(standard.density, q)
    location, scale = (legend.value(s) for s in (standard.location, standard.scale))
    score = (value - location) / scale if inverse is None else as_kernel(legend.value(inverse))
    z = Quantity(Label(standard.z.name, f"{float(q):g}" if (q * 10**6).q == 1 else ""), score)
    words = ("Find the standard score ", z, " below which the probability is ", chance(q), ".")
    chains = (
        solving(shares.d, {}, shares.of_score(z), chance(q)),
        Equation((z, *ending(score)), value=score),
    )
    return z, [*shares.definitions(), Step(words, chains)]


def _by_standard_score(
    answer: Answer, q: fmpq, shares: Shares, standard: StandardForm
) -> Iterator[Step]:
    d = shares.d
    if q == HALF and standard.is_symmetric:
        centre = arranged(standard.location)
        words = ("The density is symmetric about ", quoted(standard.location, centre))
        yield d.by_formula((*words, ", so half of it lies on either side."), answer, centre)
        return
    z, steps = standard_score(shares, standard, q, answer.kernel)
    yield from steps
    sides = [standard.undone(z)]
    if not answer.kernel.flat.symbols:
        side = sign(z.meaning) or 1
        sides.append(standard.undone(figure(z.meaning * side), worked=True, side=side))
    yield d.closing(("Undo the standardisation.",), answer, *sides)


def _by_log_score(answer: Answer, q: fmpq, shares: Shares, named: Named) -> Iterator[Step]:
    """A log-normal's quantile is the exponential of a normal's."""
    d, given = shares.d, {k: v for k, v in named.arguments.items() if isinstance(v, fmpq | Poly)}
    centre = arranged(given["mean"])
    idea: Prose = ("The logarithm of ", Leaf(d.x), " is normal with mean ")
    idea += (quoted(given["mean"], centre),)
    if q == HALF:
        idea += (", which is also its median. The exponential rises, so the median carries over.",)
        yield d.by_formula(idea, answer, Call("exp", (centre,)))
        return
    spread = given["sd"] if "sd" in given else real_power(given["variance"], HALF)
    root = Formula.of(as_kernel(spread), d.known)
    sd = root.node if root else arranged(spread)
    score = as_kernel(real_power(fmpq(2), HALF) * inverse_erf(2 * q - 1))
    z = Quantity(Label(d.spare("z", "u").name, f"{float(q):g}" * ((q * 10**6).q == 1)), score)
    words = (
        *(*idea, " and standard deviation ", quoted(spread, sd), ". Find the standard score ", z),
        *(" below which the probability is ", chance(q), f", with {TABULATED['normal_cdf']}."),
    )
    found = Equation((z, *ending(score)), value=score)
    yield Step(words, (solving(d, {}, Call("normal_cdf", (z,)), chance(q)), found))
    letters, numbers = (
        Call("exp", (Sum((centre, Product((s, sd), dotted=True))),)) for s in (z, figure(score))
    )
    sides = [letters, d.legend.with_numbers(numbers)]
    yield d.closing(("Undo the standardisation, and then the logarithm.",), answer, *sides)


def _inverse(d: LetteredDensity, q: fmpq) -> Scalar | None:
    """The quantile before any cut, if the distribution function has an inverse."""
    assert d.support is not None
    kernel, region = d.kernel.split(frozenset({d.x}))[0], Region({d.x: d.support}, given=d.known)
    try:
        found = invert(Integrand(kernel, d.x, d.support, region), q)
    except SymbayesError:
        return None
    return None if found is None else found.value


def _asked(answer: Answer, t: Symbol, q: fmpq) -> Prose:
    assert isinstance(answer.label, Label)
    return (
        f"The {answer.label.head} is the ",
        Leaf(t),
        " below which the probability is ",
        chance(q),
        ".",
    )


def _by_inverse(answer: Answer, q: fmpq, shares: Shares, found: Formula) -> Iterator[Step]:
    d, t = shares.d, shares.t
    yield from shares.definitions()
    words = (*_asked(answer, t, q), " Solve for ", Leaf(t), ".")
    last = d.by_formula(words, answer, found.node)
    reached = replace(
        solving(d, {}, shares.below.node, chance(q)), where=((t, found.node),), assuming=d.known
    )
    yield replace(last, equations=(reached, *last.equations))


def share_between(
    d: LetteredDensity,
    shares: Shares | None,
    lower: Symbol | None,
    upper: Symbol | None,
    worked: bool = False,
) -> Node:
    """The probability between two unknowns, where None is an end of the distribution's range."""
    if shares is None or d.axis is None:
        return d.normalised(d.between(lower, upper))
    own = shares.ends(d.axis)
    start, stop = (
        end if x is None else variable(x) for x, end in zip((lower, upper), own, strict=True)
    )
    part = shares.within([(start, stop)], worked)
    return Fraction(part, shares.within([own], worked)) if d.lettered.cut else part


def solving(d: LetteredDensity, roots: Mapping[Symbol, Kernel], *sides: Node) -> Equation:
    """An equation in some unknowns, which is verified at its root."""
    chain = d.legend.in_numbers(Equation(equation(*sides).sides, posed=sides[-1]))
    found = tuple((x, Quantity(Leaf(x), root)) for x, root in roots.items())
    return replace(chain, where=(*chain.where, *found))


def _as_root(d: LetteredDensity, answer: Answer, q: fmpq, shares: Shares | None) -> Iterator[Step]:
    t = d.unknown
    yield from shares.definitions() if shares else d.definitions()
    letters = share_between(d, shares, None, t)
    numbers = (
        share_between(d, shares, None, t, worked=True)
        if shares and not shares.standard
        else d.legend.with_numbers(letters)
    )
    words = (*_asked(answer, t, q), " " + solving_words(answer.kernel))
    chains = solving(d, {t: answer.kernel}, letters, numbers, chance(q)), d.chain(answer)
    yield Step(words, chains, detail="brief")
