"""Letters for the numbers of a prior, of a sampling model and of a bare likelihood."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import sympy
from flint import fmpq

from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import (
    Base,
    Kernel,
    base_symbols,
    exponential,
    power,
    product,
    total,
)
from symbayes.algebra.regions import Axis, Interval, Points, Region, bounds
from symbayes.algebra.rows import (
    Entry,
    Frame,
    Statistic,
)
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.polynomials import collect_by, split
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    as_integer,
    content,
    from_sympy,
    from_terms,
    is_radical,
    lowest_monomial,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.structure import Rows, StatedPart
from symbayes.integration.rule import Named
from symbayes.integration.rules.wording import MOST_ROWS
from symbayes.integration.univariate import Univariate
from symbayes.printing.letters import GREEK, parts
from symbayes.runtime.records import record
from symbayes.special.incomplete_gamma import NormalCdf

# The field's letters for a sampling model's known arguments, and for a prior's.
_KNOWN = {
    "n": ("n", "N", "M"),
    "mean": ("mu", "xi"),
    "location": ("mu", "xi"),
    "sd": ("sigma", "omega"),
    "variance": ("sigma", "omega"),
    "scale": ("sigma", "gamma", "omega"),
    "shape": ("alpha", "k"),
    "rate": ("lambda", "beta", "r"),
    "df": ("nu", "d"),
    "successes": ("r", "K"),
    "minimum": ("c", "d"),
    "population": ("N", "M"),
    "draws": ("d", "k"),
}
_PRIOR = {
    "a": ("a", "alpha", "r"),
    "b": ("b", "beta", "t"),
    "shape": ("a", "alpha", "r"),
    "rate": ("b", "beta", "t"),
    "scale": ("b", "beta", "t"),
    "minimum": ("c", "d"),
    "sd": ("tau", "sigma", "omega"),
    "variance": ("tau", "sigma", "omega"),
    "df": ("nu", "d"),
    "successes": ("r", "k"),
    "n": ("N", "M"),
    "p": ("phi", "rho"),
}
_MOST_CASES = 6  # of a prior that is written as one formula
_CENTRES = ("mean", "location")
ENDS = ("lower", "upper")
"""Arguments that stay as numbers, since they are where the integrals run."""


@record
class LetteredPrior:
    """A prior as `stated`, and with `letters` for its numbers. `term` totals 1 unless it is cut."""

    stated: StatedPart
    named: Named | None
    term: Term
    letters: tuple[Symbol, ...]
    tag: str

    @property
    def x(self) -> Symbol:
        return self.stated.variables[0]


def shape(kernel: Kernel, variables: frozenset[Symbol]) -> Kernel:
    """The factors that hold the variables, with whatever constant makes the exponent shortest."""
    varying = kernel.split(variables)[0]
    exponents = [varying.exponent, kernel.exponent]
    for x in sorted(variables & symbols_of(varying.exponent), key=str):
        if square := completed_square(varying.exponent, x):
            exponents.append(varying.exponent - split(square[2], variables)[1])
    best = min(reversed(exponents), key=lambda s: length(arranged(s)))
    powers = {_as_normal_cdf(base): e for base, e in varying.powers.items()}
    return Kernel(fmpq(1), powers if len(powers) == len(varying.powers) else varying.powers, best)


def _as_normal_cdf(base: Base) -> Base:
    """erfc z is a multiple of Φ(−z√2), and 2 − erfc z of Φ(z√2): a censored normal's factors."""
    if isinstance(base, Poly) and len(base.generators) == 1:
        (g,) = base.generators
        if isinstance(g, sympy.erfc) and (side := {g: -1, 2 - g: 1}.get(to_sympy(base))):
            return NormalCdf(from_sympy(sympy.expand(side * sympy.sqrt(2) * g.args[0])))
    return base


def subscripted(stem: str, *below: str) -> str:
    joined = "".join(below)
    return f"{stem}_{joined}" if joined else stem


def tags(owners: Sequence[frozenset[Symbol]], by_name: bool = False) -> list[str]:
    """What tells like things apart: their parameters' subscripts or names, or else numbers."""
    own = [{parts(x.name).subscript for x in symbols} - {""} for symbols in owners]
    if len(owners) < 2:
        return [""] * len(owners)
    stems = [{x.name for x in symbols if len(parts(x.name).stem) == 1} for symbols in owners]
    for marks in (own, stems)[: 1 + by_name]:
        if all(len(found) == 1 for found in marks) and len(set().union(*marks)) == len(marks):
            return [min(found) for found in marks]
    return [str(number) for number in range(1, len(owners) + 1)]


def apart(rows: Rows, variables: frozenset[Symbol]) -> list[Rows]:
    """Rows with a column of parameters, as one block for each of its entries."""
    columns = rows.frame.columns if rows.frame else {}
    held = [x for x in columns if rows.frame and rows.frame.column(x).symbols & variables]
    if not held or rows.frame is None:
        return [rows]
    groups: dict[tuple[Scalar, ...], list[int]] = {}
    for i in range(len(rows.frame)):
        groups.setdefault(tuple(columns[x][i] for x in held), []).append(i)
    found = []
    for values, kept in groups.items():
        counts = rows.frame.counts and [rows.frame.counts[i] for i in kept]
        own = {x: [column[i] for i in kept] for x, column in columns.items() if x not in held}
        frame = Frame(own, counts)
        named = with_values(rows.named, dict(zip(held, values, strict=True)))
        found.append(Rows(named, rows.datum, frame.size, frame))
    return found


def with_values(named: Named, values: Mapping[Symbol, Scalar]) -> Named:
    """A family with values put in, and each argument in lowest terms."""
    return named.subs(values).mapped(cancel)


def one_term(named: Named, x: Symbol) -> Term:
    """A family's formula, which a lesson in letters needs in one piece."""
    term, *others = Catalogued.of(named).terms_for((x,))
    if len(others) == 1 and (whole := _with_absolute_value(term, others[0])):
        return whole
    if others or isinstance(term.region.axes[x], Points):
        raise UnsolvedError(f"{named.family} has no one formula.")
    return term


def unmixed(term: Term, legend: Legend) -> Term:
    """The term with (λθ)^y as λ^y θ^y where the signs are known, and with no fraction in a
    fraction: 1/(1 + y²/s²) is s²/(s² + y²)."""
    known = Region(given=legend.facts)
    changes = []
    for base, e in term.kernel.powers.items():
        if isinstance(base, Poly) and len(base.terms) == 1 and base.lone_generator is None:
            ((monomial, c),) = base.terms.items()
            if c > 0 and all(sign_on(variable(g), known) == 1 for g, _ in monomial):
                own = (power(g if isinstance(g, Poly) else variable(g), k * e) for g, k in monomial)
                changes.append((base, power(c, e) * product(own)))
        elif isinstance(base, Poly) and len(base.terms) > 1 and as_integer(e) is not None:
            below = from_terms({frozenset(p for p in lowest_monomial(base) if p[1] < 0): fmpq(1)})
            if below != 1:
                changes.append((base, power(below, e) * power(base / below, e)))
    return Term(term.kernel.rewritten(changes), term.region)


def _with_absolute_value(term: Term, other: Term) -> Term | None:
    """exp(k·u) where u ≥ 0 and exp(−k·u) elsewhere, as exp(k·|u|)."""
    first, second = term.kernel, other.kernel
    if len(term.region.conditions) != 1 or first / exponential(
        first.exponent
    ) != second / exponential(second.exponent):
        return None
    (side,) = term.region.conditions
    k = cancel((first.exponent - second.exponent) / (2 * side.scalar))
    if other.region.conditions != side.complement() or symbols_of(k) & side.symbols:
        return None
    exponent = (first.exponent + second.exponent) / 2 + k * apply(sympy.Abs, side.scalar)
    return Term(
        Kernel(first.coefficient, first.powers, exponent), replace(term.region, conditions=())
    )


def statistic_value(of: Statistic, rows: Rows, frame: Frame | None) -> Scalar | None:
    """Its value; None where a summary does not give it."""
    if frame is not None:
        return frame.value(of).exact
    if rows.mean is not None and isinstance(of.body, Entry) and of.reduction in ("mean", "sum"):
        return rows.mean * (rows.size if of.reduction == "sum" else 1)
    if rows.variance is not None and of.reduction == "sum" and of.body.has(Statistic):
        return (rows.size - 1) * rows.variance
    return None


def known_stems(name: str) -> tuple[str, ...]:
    """The letters that the field gives to a known argument of a sampling model."""
    return _KNOWN.get(name, (name[0], "c"))


def is_undoing_a_root(named: Named, name: str) -> bool:
    """Whether an argument is the 2 of Weibull(2, scale=θ^(−1/2)), which a letter would not undo."""
    scale = named.arguments.get("scale")
    rooted = isinstance(scale, Poly) and any(
        is_radical(g) and g.free_symbols for g in scale.generators
    )
    return (named.family, name) == ("Weibull", "shape") and rooted


def with_known(named: Named, legend: Legend, tag: str) -> Named:
    """A letter for each number that is an argument, and for an exposure."""
    arguments = dict(named.arguments)
    for name, value in named.arguments.items():
        if isinstance(value, str | tuple) or name in ENDS:
            continue
        if not symbols_of(value):
            wishes = (subscripted(w, tag) for w in known_stems(name))
            arguments[name] = legend.given(value, *wishes, squared=name == "variance")
        elif (
            name == "rate"
            and isinstance(value, Poly)
            and len(value.terms) == 1
            and (c := content(value)) != 1
        ):
            exposure = legend.given(c, *(subscripted(w, tag) for w in ("t", "c")))
            arguments[name] = value / c * exposure
    return Named(named.family, arguments)


def lettered_expression(term: Term, variables: frozenset[Symbol], legend: Legend) -> Term:
    """A bare likelihood, with a letter for each power of a parameter and each rate. One that
    is in the user's own letters stays as it is."""
    if not term.symbols <= variables.union(legend.values):
        return term
    varying, constant = term.kernel.split(variables)
    powers = [
        power(base, legend.given(abs(e), "k", "r", "s", "l") * (1 if e > 0 else -1))
        if isinstance(e, fmpq) and isinstance(base, Poly) and base_symbols(base)
        else power(base, e)
        for base, e in varying.powers.items()
    ]
    exponent = varying.exponent
    square = completed_square(exponent, min(variables)) if len(variables) == 1 else None
    if square and isinstance(square[0], fmpq) and isinstance(square[1], fmpq):
        centre = legend.given(square[1], "y", "x", "z")
        spread = legend.given(-1 / (2 * square[0]), "sigma", "omega", squared=True)
        exponent = -((variable(min(variables)) - centre) ** 2) / (2 * spread)
        constant *= exponential(square[2])
    elif isinstance(exponent, Poly):
        rates = collect_by(exponent, lambda g: bool(g.free_symbols))
        exponent = add(
            from_terms({m: fmpq(side)}) * legend.given(c * side, "t", "c", "d")
            for m, c in rates.items()
            for side in [balls.sign(c)]
        )
    return Term(product((constant, *powers, exponential(exponent))), term.region)


def argument_stems(name: str, x: Symbol) -> tuple[str, ...]:
    """The letters that the field gives to an argument of the distribution of x."""
    if name in _CENTRES:
        stem, _, below = parts(x.name)
        return (stem, "mu", "xi") if stem in GREEK.values() and not below else ("mu", "xi", "eta")
    return _PRIOR.get(name, (name[0], "c"))


def own_stem(name: str, stems: Sequence[str], x: Symbol, legend: Legend) -> str:
    """The first that no other symbol is built on: μ₀ goes with μ, and τ₀ not with τ."""
    return (
        stems[0]
        if name in _CENTRES and stems[0] == parts(x.name).stem
        else legend.stem(*stems, own=False)
    )


def prior_stems(part: StatedPart) -> set[str]:
    """The letters that a prior would take for its numbers."""
    arguments = part.named.arguments.items() if part.named else ()
    numbers = (name for name, value in arguments if isinstance(value, fmpq) and name not in ENDS)
    return {argument_stems(name, part.variables[0])[0] for name in numbers}


def lettered_prior(
    part: StatedPart, variables: frozenset[Symbol], legend: Legend, tag: str = ""
) -> LetteredPrior:
    """Give letters to the numbers in a prior that is a family."""
    if len(part.variables) != 1:
        raise UnsolvedError("The prior has no one formula.")
    if isinstance(part.terms[0].region.axes[part.variables[0]], Points) or _is_short(part):
        raise UnsolvedError("The prior is a table.")
    if part.named is None or (part.terms[1:] and not _has_one_term(part.named, part.variables[0])):
        return LetteredPrior(part, None, _by_cases(part), (), tag)
    (x,), before, arguments = part.variables, len(legend.values), dict(part.named.arguments)
    located = not arguments.keys().isdisjoint(_CENTRES)
    # Beta(α, β) or Beta(a, b), but no mix of the two.
    greek = not located and any(legend.stem(s, "", own=False) != s for s in prior_stems(part))
    for name, value in part.named.arguments.items():
        if isinstance(value, str | tuple) or name in ENDS:
            continue
        if name in _CENTRES and part.cut and value in (part.cut.lower, part.cut.upper):
            continue  # half of a symmetric distribution
        stems = argument_stems("sd" if located and name == "scale" else name, x)
        if name == "mean" and part.named.family == "LogNormal":
            # λ₀ would read as a value of λ, and not of its logarithm.
            stems = tuple(s for s in ("mu", "xi", "eta") if GREEK[s] != parts(x.name).stem)
        if name == "scale" and "Inverse" not in part.named.family and not located:
            stems = ("c", *stems)  # b is left for a rate, which is its reciprocal
        stems, below = stems[greek:], tag or "0" * located
        if not symbols_of(value):
            stem = own_stem(name, stems, x, legend)
            wishes = (subscripted(s, below) for s in (stem, *stems))
            arguments[name] = legend.given(value, *wishes, squared=name == "variance")
        elif (scale := _multiple(value, variables)) and name in ("sd", "variance") and scale != 1:
            del arguments[name]
            k = 2 if name == "sd" else 1
            kappa = legend.given(scale**-k, *(subscripted(s, below) for s in ("kappa", "k")))
            arguments["variance"] = (value / scale) ** k / kappa
        elif name == "variance" and _multiple(value, variables):
            kappa = legend.given(fmpq(1), *(subscripted(s, below) for s in ("kappa", "k")))
            arguments[name] = value / kappa
        own = getattr(arguments.get(name), "lone_generator", None)
        if (
            own is not None
            and type(own) is sympy.Symbol
            and own not in variables
            and name != "variance"
        ):
            legend.roles[x, "variance" if name == "sd" else name] = parts(own.name).stem
    named = Named(part.named.family, arguments)
    term = one_term(named, x)
    legend.assume(*(c for c in term.region.given if c.symbols.isdisjoint(variables)))
    term = unmixed(term, legend)
    if part.cut is not None:
        term = cut_to(term, x, part.cut)
    return LetteredPrior(part, named, term, tuple(legend.values)[before:], tag)


def joint_prior(part: StatedPart, tag: str) -> LetteredPrior:
    """A density of several parameters, which keeps its numbers."""
    term, *others = part.terms
    if others or term.region.simplices or any(a.discrete for a in term.region.axes.values()):
        raise UnsolvedError("The prior has no one formula.")
    return LetteredPrior(part, None, term, (), tag)


def _has_one_term(named: Named, x: Symbol) -> bool:
    try:
        return bool(one_term(named, x))
    except UnsolvedError:
        return False


def _by_cases(part: StatedPart) -> Term:
    """A density of several terms as one formula: their sum, with a case for each range."""
    if len(part.terms) == 1:
        return part.terms[0]
    (x,) = part.variables
    terms = list(Univariate(x, part.terms).parts)
    terms.sort(
        key=lambda t: -sympy.oo if (end := t.region.axes[x].lower) is None else to_sympy(end)
    )
    axes = [term.region.axes[x] for term in terms]
    if (
        len(terms) > _MOST_CASES
        or any(a.discrete for a in axes)
        or any(t.symbols != {x} for t in terms)
    ):
        raise UnsolvedError("The prior has no one formula.")
    if all(axis == axes[0] for axis in axes):
        return Term(total(term.kernel for term in terms), terms[0].region)
    if any(a.upper is None or a.upper != b.lower for a, b in pairwise(axes)):
        raise UnsolvedError("The prior has gaps or overlaps.")
    tests = [sympy.Lt(x, to_sympy(a.upper)) for a in axes[:-1] if a.upper is not None]
    cases = zip((expression(term.kernel) for term in terms), (*tests, True), strict=True)
    whole = Interval(axes[0].lower, axes[-1].upper)
    return Term(power(from_sympy(sympy.Piecewise(*cases)), 1), Region({x: whole}))


def cut_to(term: Term, x: Symbol, cut: Axis) -> Term:
    """A family's term on a part of its range."""
    if symbols_of(cut.lower) or symbols_of(cut.upper):
        return Term(term.kernel, term.region.where(bounds(x, cut.lower, cut.upper)))
    return Term(term.kernel, term.region.along(x, cut))


def _is_short(part: StatedPart) -> bool:
    """Whether it has so few values that a table shows them all."""
    points = Univariate(part.variables[0], part.terms).points()
    return points is not None and len(points.values) <= MOST_ROWS


def _multiple(value: Scalar, variables: frozenset[Symbol]) -> fmpq | None:
    """The number that multiplies a product of parameters, if the value is no more than that."""
    if isinstance(value, Poly) and len(value.terms) == 1 and value.free_symbols <= variables:
        return min(value.terms.values())
    return None


def has_long_constant(term: Term) -> bool:
    """Whether a density in numbers is better known by its kernel alone."""
    constant = term.kernel.split(term.region.variables)[1]
    return not constant.symbols and bool(constant.powers)
