"""The mode of a density, and the highest-density region around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq

from symbayes.algebra.evaluation import compare
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Region
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.arranging import arranged, length, show_arranged
from symbayes.derivation.claims import as_derivative
from symbayes.derivation.formulas import number, sum_of
from symbayes.derivation.indexed import RowProduct
from symbayes.derivation.tree import (
    Call,
    Equation,
    Indexed,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Step,
    Sum,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.explanation.lettering import shape
from symbayes.explanation.queries.density import (
    Answer,
    LetteredDensity,
    figure,
    how_solved,
    parts_of,
    share_of,
)
from symbayes.explanation.queries.quantiles import share_between, solving, standard_score
from symbayes.explanation.queries.shares import Shares
from symbayes.integration.univariate import Univariate
from symbayes.numerics.derivatives import log_slope_terms, plain_log_slope

_LONGEST_SLOPE = 30  # in letters' worth


def mode(d: LetteredDensity, answer: Answer, dist: Univariate) -> Iterator[Step] | None:
    if dist.discrete or len(d.terms) > 1:
        return None
    alone = len(d.in_numbers.region.axes) == 1
    kernel = shape(d.kernel, frozenset({d.x}))
    end = _end_at(d, answer.kernel)
    smooth = alone and (dist.symbols or len(dist.pieces) == 1)
    slope = _slope(kernel, d.x) if smooth else None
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


def _slope(kernel: Kernel, x: Symbol) -> Node | None:
    """The derivative of the logarithm, with a term for each factor."""
    rows = {b: e for b, e in kernel.powers.items() if isinstance(b, RowProduct)}
    plain = kernel / Kernel(fmpq(1), dict(rows))
    try:
        terms = [arranged(cancel(term.exact)) for term in log_slope_terms(plain, x)]
        for base, e in rows.items():
            inner = _slope(base.kernel**e, x)
            if inner is None:
                return None
            terms.append(Indexed("sum", inner, base.frame))
    except SymbayesError:
        return None
    terms.sort(key=lambda term: isinstance(term, Negative))
    found = sum_of(terms)
    opaque = any(isinstance(part, Leaf) and not part.expr.is_Atom for part in parts_of(found))
    return found if terms and length(found) <= _LONGEST_SLOPE and not opaque else None


def _by_slope(
    d: LetteredDensity, answer: Answer, kernel: Kernel, slope: Node, end: tuple[str, Scalar] | None
) -> Iterator[Step]:
    subject: Prose = ("The density",) if d.family else (d.label,)
    yield from () if d.family else d.definitions()
    known = (*Region({d.x: d.axis}).facts(), *d.legend.facts) if d.axis else d.legend.facts
    claimed = as_derivative(slope, Call("log", (show_arranged(kernel),)), d.x, known)
    words = (
        *("The mode is where ", *(("the density",) if d.family else subject), " is highest. "),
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
    else:
        how = how_solved(answer.kernel)
        words = (f"At the highest point the slope is zero. That equation is solved {how}.",)
        terms = slope.terms if isinstance(slope, Sum) else (slope, number(0))
        level = solving(d, {d.x: answer.kernel}, terms[0], Negative(sum_of(terms[1:])))
        yield d.closing(words, answer, claims=[level])


def _root(d: LetteredDensity, kernel: Kernel, value: Kernel) -> Scalar | None:
    """The formula for the mode, where a linear factor of the slope gives it."""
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
        return put_in(show_arranged(shape(d.kernel, frozenset({d.x}))), {d.x: Leaf(at)})
    return d.across(at)


def _searched(d: LetteredDensity, answer: Answer, alone: bool) -> Iterator[Step]:
    yield from d.definitions()
    curve = (d.label,) if alone else ("the integral of ", *d.factors(), " over the rest")
    how = "" if answer.kernel.closed else ", to certified digits"
    words = ("The mode is the ", Leaf(d.x), " at which ", *curve, " is highest. It is found by ")
    yield d.closing((*words, f"following the sign of the slope{how}."), answer)


def region_end(
    d: LetteredDensity, answer: Answer, dist: Univariate, mass: fmpq, ends: Sequence[Kernel]
) -> Iterator[Step] | None:
    """An end of a highest-density region that is one interval."""
    if dist.discrete or len(ends) != 2 or len(d.terms) > 1 or mass == 1:
        return None
    shares, upper = Shares.of(d), answer.label == Label("upper end")
    if shares and shares.standard and d.is_family and shares.standard.is_symmetric:
        return _central(d, answer, mass, ends[1], shares, upper)
    fixed = [_end_at(d, end) for end in ends]
    if len(dist.pieces) > 1 or (d.axis is None and any(end.closed for end in ends)):
        return None
    return _level(d, answer, mass, ends, shares, fixed, upper)


def _central(
    d: LetteredDensity, answer: Answer, mass: fmpq, end: Kernel, shares: Shares, upper: bool
) -> Iterator[Step]:
    standard = shares.standard
    assert standard is not None
    z, found = standard_score(d, (1 + mass) / 2, end, shares, standard)
    yield from shares.definitions()
    yield found
    sides = []
    for numbers in (False, True):
        centre, scale = standard.frame(d, numbers)
        reach = Product((figure(z.meaning) if numbers else z, scale), dotted=True)
        sides.append(Sum((centre, reach if upper else Negative(reach))))
    words = (
        "The density falls alike on both sides of its centre, so the highest-density region of ",
        *("probability ", share_of(mass), " is the central interval."),
    )
    yield d.closing(words, answer, *sides)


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
    chains = [solving(d, roots, share_between(d, shares, *unknowns), share_of(mass))]
    words: Prose = ("The highest-density region of probability ", share_of(mass))
    if side := next(filter(None, fixed), None):
        words += (f" reaches the {side[0]} end of the range. So that probability fixes its other ",)
        words += ("end, ", *map(Leaf, roots), ".")
    else:
        chains.insert(0, solving(d, roots, *(_height(d, x) for x in roots)))
        words += (" is an interval from ", Leaf(letters[0]), " to ", Leaf(letters[1]))
        words += (" that holds so much, and has the same density at both ends.",)
    yield Step(words, tuple(chains), detail="brief")
    if own := fixed[upper]:
        yield d.by_formula((f"This is the {own[0]} end of the range.",), answer, arranged(own[1]))
        return
    subject = "That equation is" if side else "The two equations are"
    how = how_solved(answer.kernel)
    yield d.closing((f"{subject} solved {how}.",), answer)
