"""Quantiles of a density: by a standard score, by an inverse, or as the root of an equation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Region
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import decimal, quoted, show
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
)
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import HALF, Symbol, variable
from symbayes.explanation.queries.density import (
    Answer,
    Formula,
    LetteredDensity,
    figure,
    how_solved,
    share_of,
)
from symbayes.explanation.queries.shares import Shares, StandardForm
from symbayes.integration.inverse_cdf import invert
from symbayes.integration.rule import Integrand


def quantile(d: LetteredDensity, answer: Answer, q: fmpq) -> Iterator[Step] | None:
    if q in (0, 1) or d.in_numbers.region.axes[d.x].discrete or len(d.terms) > 1:
        return None
    shares = Shares.of(d)
    if shares and shares.standard and d.is_family:
        return _by_standard_score(d, answer, q, shares, shares.standard)
    if d.is_family and (found := _inverse(d, q)):
        return _by_inverse(d, answer, q, shares, found)
    return None if answer.kernel.flat.symbols else _as_root(d, answer, q, shares)


def _name(answer: Answer) -> str:
    assert isinstance(answer.label, Label)
    return answer.label.head


def standard_score(
    d: LetteredDensity, q: fmpq, value: Kernel, shares: Shares, standard: StandardForm
) -> tuple[Quantity, Step]:
    """The standard form's own quantile, from one of the family, and the step that gives it."""
    inverse = _inverse(standard.density, q)
    location, scale = (d.legend.value(s) for s in (standard.location, standard.scale))
    score = d.legend.kernel_value(inverse.kernel) if inverse else (value - location) / scale
    below = f"{float(q):g}" if (q * 10**6).q == 1 else ""
    z = Quantity(Label(standard.z.name, below), score)
    reached = equation(put_in(shares.below, {shares.t: z}), share_of(q))
    found = Equation((z, decimal(score)), value=score)
    words = ("Find the standard score ", z, " that has the share ", share_of(q), " below it.")
    chains = (d.legend.in_numbers(replace(reached, posed=show(q))), found)
    return z, Step(words, chains)


def _by_standard_score(
    d: LetteredDensity, answer: Answer, q: fmpq, shares: Shares, standard: StandardForm
) -> Iterator[Step]:
    centre, scale = standard.frame(d, numbers=False)
    if q == HALF and standard.is_symmetric:
        words: Prose = ("The density is symmetric about ", quoted(standard.location, centre))
        yield d.by_formula((*words, ", so half of it lies on either side."), answer, centre)
        return
    z, found = standard_score(d, q, answer.kernel, shares, standard)
    yield from shares.definitions()
    yield found
    sides = [Sum((centre, Product((z, scale), dotted=True)))]
    if not answer.kernel.flat.symbols:
        centre, scale = standard.frame(d, numbers=True)
        lower = sign(z.meaning) < 0
        reach = Product((figure(-z.meaning if lower else z.meaning), scale), dotted=True)
        sides.append(Sum((centre, Negative(reach) if lower else reach)))
    yield d.closing(("Undo the standardisation.",), answer, *sides)


def _inverse(d: LetteredDensity, q: fmpq) -> Formula | None:
    """A family's quantile in letters."""
    assert d.support is not None
    (term,) = d.terms
    region = Region({d.x: d.support}, given=(*term.region.given, *d.legend.facts))
    try:
        found = invert(Integrand(term.kernel.split(frozenset({d.x}))[0], d.x, d.support, region), q)
    except SymbayesError:
        return None
    value = found and as_kernel(found.value)
    return value and (d.formula(value, term.region.given) or Formula(value, show(value)))


def _by_inverse(
    d: LetteredDensity, answer: Answer, q: fmpq, shares: Shares | None, found: Formula
) -> Iterator[Step]:
    t = shares.t if shares else d.spare("t", "c", "u")
    yield from shares.definitions() if shares else ()
    share = shares.below if shares else _share_below(d, t)
    claim = d.identity(put_in(share, {t: found.node}), share_of(q))
    words = (f"At the {_name(answer)} the distribution function is ", share_of(q), ". Solve for ")
    yield d.by_formula((*words, Leaf(t), "."), answer, found.node, claims=[claim] * bool(shares))


def _share_below(d: LetteredDensity, t: Symbol) -> Node:
    """The distribution function at t, as a ratio of integrals."""
    return d.normalised(d.between(None, t))


def share_between(
    d: LetteredDensity, shares: Shares | None, lower: Symbol | None, upper: Symbol | None
) -> Node:
    """The probability between two unknowns, where None is an end of the distribution's range."""
    if shares is None or d.axis is None:
        return d.normalised(d.between(lower, upper))
    own = shares.ends(d.axis)
    ends = [end if x is None else variable(x) for x, end in zip((lower, upper), own, strict=True)]
    part = shares.within([(ends[0], ends[1])])
    return part if d.is_family else Fraction(part, shares.within([own]))


def solving(d: LetteredDensity, roots: dict[Symbol, Kernel], *sides: Node) -> Equation:
    """An equation in some unknowns, which is verified at its root."""
    chain = d.legend.in_numbers(Equation(sides, posed=sides[-1]))
    found = tuple((x, Quantity(Leaf(x), root)) for x, root in roots.items())
    return replace(chain, where=(*chain.where, *found))


def _as_root(d: LetteredDensity, answer: Answer, q: fmpq, shares: Shares | None) -> Iterator[Step]:
    t = d.spare("t", "c", "u")
    yield from shares.definitions() if shares else d.definitions()
    share = share_between(d, shares, None, t)
    sides = (
        [share, *[shares.within([(None, variable(t))], worked=True)] * d.is_family]
        if shares
        else [share]
    )
    words = (f"The {_name(answer)} is the ", Leaf(t), " that has the share ", share_of(q))
    ending = f" below it. That equation is solved {how_solved(answer.kernel)}."
    chains = solving(d, {t: answer.kernel}, *equation(*sides, share_of(q)).sides), d.chain(answer)
    yield Step((*words, ending), chains, detail="brief")
