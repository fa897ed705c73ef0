"""The mode of a density, and the highest-density region around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq

from symbayes.algebra.evaluation import compare
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Region
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import as_derivative
from symbayes.derivation.display import show_arranged, show_value
from symbayes.derivation.formulas import listed, number
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Call,
    Equation,
    Label,
    Leaf,
    Node,
    Prose,
    Step,
    Sum,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.in_numbers.mode_steps import cleared_slope
from symbayes.explanation.letters.formulas import chance, figure, is_opaque, solving_words
from symbayes.explanation.letters.lettering import shape
from symbayes.explanation.queries.density import Answer, LetteredDensity, show_formula
from symbayes.explanation.queries.log_slopes import log_slope
from symbayes.explanation.queries.quantiles import share_between, solving, standard_score
from symbayes.explanation.queries.shares import Shares
from symbayes.explanation.queries.standard_form import StandardForm
from symbayes.integration.univariate import Univariate
from symbayes.numerics.derivatives import plain_log_slope


def mode(d: LetteredDensity, answer: Answer, dist: Univariate) -> Iterator[Step] | None:
    if dist.discrete or len(d.terms) > 1:
        return None
    alone = len(d.in_numbers.region.axes) == 1
    kernel = shape(d.kernel, frozenset({d.x}))
    end = _end_at(d, answer.kernel)
    smooth = alone and (dist.symbols or len(dist.pieces) == 1)
    slope = log_slope(kernel, d.x) if smooth else None
    if slope is None:
        return None if dist.symbols else _searched(d, answer, alone)
    return _by_slope(d, answer, kernel, slope, end)


def _equal(value: Kernel, other: Scalar) -> bool:
    if value.flat.symbols or symbols_of(other):
        return bool(cancel(value.exact - other) == 0)
    return value.closed and compare(value, as_kernel(other)) == 0


def _end_at(d: LetteredDensity, value: Kernel) -> tuple[str, Scalar] | None:
    """The end of the range that a value is, in words and letters."""
    ends = (("lower", d.axis.lower), ("upper", d.axis.upper)) if d.axis else ()
    found = ((w, e) for w, e in ends if e is not None and _equal(value, d.legend.value(e)))
    return next(found, None)


def _by_slope(
    d: LetteredDensity, answer: Answer, kernel: Kernel, slope: Node, end: tuple[str, Scalar] | None
) -> Iterator[Step]:
    yield from () if d.family else d.definitions()
    known = (*Region({d.x: d.axis}).facts(), *d.legend.facts) if d.axis else d.legend.facts
    claimed = as_derivative(slope, Call("log", (show_arranged(kernel),)), d.x, known)
    words: Prose = (
        *("The mode is where ", "the density" if d.family else d.label, " is highest. "),
        "Take the logarithm, which turns the product into a sum, and differentiate term by term.",
    )
    yield Step(words, (Equation((Label("slope"), claimed)),))
    if end is not None:
        words = (f"With these numbers it is highest at the {end[0]} end of its range.",)
        yield d.by_formula(words, answer, arranged(end[1]))
    elif (root := _root(d, kernel, answer.kernel)) is not None:
        level = d.identity(put_in(slope, {d.x: arranged(root)}), number(0))
        words = ("Set the slope to zero, and solve for ", Leaf(d.x), ". That is the highest point.")
        yield d.by_formula(words, answer, arranged(root), claims=[level])
    elif cleared := _cleared(d, kernel, answer.kernel):
        yield Step(("Set the slope to zero, and clear its denominators.",), cleared)
        yield d.closing(
            ("Solve that equation. This root is the highest point.",),
            answer,
            show_value(answer.kernel),
        )
    else:
        words = (f"At the highest point the slope is zero. {solving_words(answer.kernel)}",)
        # An estimate of 0 has no digits to compare, so 1 is added to both sides.
        level = solving(d, {d.x: answer.kernel}, Sum((slope, number(1))), number(1))
        yield d.closing(words, answer, claims=[level])


def _cleared(d: LetteredDensity, kernel: Kernel, value: Kernel) -> tuple[Equation, ...]:
    """The equation in numbers, where its root has a formula, as that of a quadratic does."""
    if not value.closed or value.flat.symbols or is_opaque(show_value(value)):
        return ()
    return cleared_slope(d.legend.kernel_value(kernel), d.x, value)


def _root(d: LetteredDensity, kernel: Kernel, value: Kernel) -> Scalar | None:
    """The formula for the mode, where the family or a linear factor of the slope gives it."""
    if (
        d.is_family
        and d.lettered.named
        and (peak := Catalogued.of(d.lettered.named).mode_formula())
    ):
        return peak[0]
    rate = plain_log_slope(kernel, d.x)
    for f, k in factor(rate)[1].items() if rate is not None else ():
        if k > 0 and d.x in f.free_symbols and (line := linear(f, d.x)):
            root = cancel(-line[0] / line[1])
            try:
                if _equal(value, d.legend.value(root)):
                    return root
            except SymbayesError:
                continue
    return None


def _height(d: LetteredDensity, at: Symbol) -> Node:
    """A multiple of the density at an unknown."""
    if d.family:
        return put_in(show_formula(shape(d.kernel, frozenset({d.x})), d.x), {d.x: Leaf(at)})
    return d.across(at)


def _searched(d: LetteredDensity, answer: Answer, alone: bool) -> Iterator[Step]:
    yield from d.definitions()
    curve: Prose = (d.label,) if alone else ("the integral of ", *d.factors(), " over the rest")
    how = "" if answer.kernel.closed else ", to certified digits"
    words = ("The mode is the ", Leaf(d.x), " at which ", *curve, " is highest.")
    method = f" It is found by following the sign of the slope{how}."
    yield d.closing((*words, method) if alone or how else words, answer)  # a pole needs no slope


def region_end(
    d: LetteredDensity, answer: Answer, dist: Univariate, mass: fmpq, ends: Sequence[Kernel]
) -> Iterator[Step] | None:
    """An end of a highest-density region that is one interval."""
    if dist.discrete or len(ends) != 2 or len(d.terms) > 1 or mass == 1:
        return None
    shares, upper = Shares.of(d), answer.label == Label("upper end")
    if shares and shares.standard and d.is_family and shares.standard.is_symmetric:
        return _central(answer, mass, ends[1], shares, shares.standard, 1 if upper else -1)
    fixed = [_end_at(d, end) for end in ends]
    if len(dist.pieces) > 1 or (d.axis is None and any(end.closed for end in ends)):
        return None
    return _level(d, answer, mass, ends, shares, fixed, upper)


def _central(
    answer: Answer, mass: fmpq, end: Kernel, shares: Shares, standard: StandardForm, side: int
) -> Iterator[Step]:
    z, steps = standard_score(shares, standard, (1 + mass) / 2, end)
    yield from steps
    words = (
        "The density falls alike on both sides of its centre, so the highest-density region of ",
        *("probability ", chance(mass), " is the central interval."),
    )
    sides = standard.undone(z, side=side), standard.undone(figure(z.meaning), True, side)
    yield shares.d.closing(words, answer, *sides)


def _level(
    d: LetteredDensity,
    answer: Answer,
    mass: fmpq,
    ends: Sequence[Kernel],
    shares: Shares | None,
    fixed: Sequence[tuple[str, Scalar] | None],
    upper: bool,
) -> Iterator[Step]:
    legend = d.legend.copy()
    letters = [legend.letter(legend.stem(*wishes), *wishes) for wishes in ("lr", "uv")]
    unknowns = [None if end else x for x, end in zip(letters, fixed, strict=True)]
    roots = {x: end for x, end in zip(unknowns, ends, strict=True) if x is not None}
    yield from shares.definitions() if shares else d.definitions()
    chains = [solving(d, roots, share_between(d, shares, unknowns[0], unknowns[1]), chance(mass))]
    words: Prose = ("The highest-density region is an interval with probability ", chance(mass))
    if side := next(filter(None, fixed), None):
        words += (f". It reaches the {side[0]} end of the range, so only its other ",)
        words += ("end, ", *map(Leaf, roots), ", is unknown.")
    else:
        chains.insert(0, solving(d, roots, *(_height(d, x) for x in roots)))
        words += (", and with the same density at its two ends, ", *listed(map(Leaf, roots)), ".")
    yield Step(words, tuple(chains), detail="brief")
    if own := fixed[upper]:
        yield d.by_formula((f"This is the {own[0]} end of the range.",), answer, arranged(own[1]))
        return
    yield d.closing((solving_words(answer.kernel, several=not side),), answer)
