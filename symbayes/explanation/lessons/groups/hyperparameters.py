"""The posterior of what groups share, from which each parameter that has a closed form is
integrated out in letters."""

from __future__ import annotations

from collections.abc import Iterator

from symbayes.algebra.kernel import ONE, Kernel, power
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.rows import Statistic, over_rows
from symbayes.algebra.signs import sign_on
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import HALF, PI, Scalar, Symbol, from_sympy, variable
from symbayes.explanation.lessons.groups.legend import GroupLegend
from symbayes.explanation.letters.lettering import LetteredPrior, lettered_prior, subscripted
from symbayes.explanation.letters.recognition import Updated, families
from symbayes.explanation.structure import StatedPart
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.runtime.records import record


@record
class Shared:
    """The product of some `priors`, of a factor `outside`, and over the groups of `each`."""

    priors: tuple[StatedPart, ...]
    outside: Kernel
    each: Kernel

    @property
    def variables(self) -> tuple[Symbol, ...]:
        return tuple(part.variables[0] for part in self.priors)


@record
class Integrated:
    """A parameter's `posterior`, given those that are left `after` it has been integrated out."""

    prior: LetteredPrior
    posterior: Updated
    before: Shared
    after: Shared


def eliminations(shared: Shared, legend: GroupLegend, suffix: str) -> Iterator[Integrated]:
    """As many parameters as are of a standard family given the others, the normal ones first."""
    variables = frozenset(shared.variables)
    for normal in (True, True, False):
        for part in shared.priors:
            sums = _in_sums(shared, part, legend)
            trial = legend.copy()
            term = sums and lettered_prior(part, variables, trial, suffix).term * sums
            forms = term and families(trial.informed(term), trial, "", {part.variables[0]: ""})
            if (
                not sums
                or not forms
                or forms[0].cut
                or (normal and forms[0].named.family != "Normal")
            ):
                continue
            prior = lettered_prior(part, variables, legend, suffix)
            found = (_normal if normal else _other)(shared, prior, sums, legend)
            yield found
            shared = found.after


def _in_sums(shared: Shared, part: StatedPart, legend: GroupLegend) -> Kernel | None:
    """The factors that hold a parameter, its prior apart, if sums that are free of it give them."""
    (x,), (term,) = part.variables, part.terms
    below = any(x in other.terms[0].symbols for other in shared.priors if other is not part)
    if below or part.cut or not isinstance(term.region.axes[x], Interval) or term.region.conditions:
        return None
    each, outside = (
        legend.showing(x, k).split(frozenset({x}))[0] for k in (shared.each, shared.outside)
    )
    whole, rest = over_rows(each, legend.size)
    sums = [s for s in whole.symbols | shared.outside.symbols if isinstance(s, Statistic)]
    if rest != ONE or x in legend.held(sums):
        return None
    known = Region(given=legend.facts)
    positive = (s for s in sums if sign_on(from_sympy(s.body), known) == 1)
    legend.assume(*(Condition(variable(s), ">") for s in positive))
    legend.sums += sums
    return whole * outside


def _normal(shared: Shared, prior: LetteredPrior, sums: Kernel, legend: GroupLegend) -> Integrated:
    """A normal kernel integrates to its peak times √(2πV), which leaves every square whole."""
    x, before = prior.x, len(legend.formulas)
    square = completed_square((sums * prior.term.kernel).exponent, x)
    assert square is not None
    stem, _, below = parts(x.name)
    variance = legend.define(cancel(-1 / (2 * square[0])), "V", subscripted("V", stem, below))
    mean = legend.define(square[1], subscripted(f"{stem}hat", below) if len(stem) == 1 else "M")
    legend.assume(Condition(variance, ">"))
    at: dict[Symbol, Scalar] = {x: mean}
    for letter in [y for y in legend.formulas if y in shared.each.symbols | shared.outside.symbols]:
        if x in legend.held([letter]):  # an earlier peak, which moves with this parameter
            formula = substitute(legend.formulas[letter], at)
            at[letter] = legend.define(formula, letter.name.replace("hat", "tilde"))
    named = Named("Normal", {"mean": mean, "variance": variance})
    posterior = Updated(x, x, named, None, tuple(legend.formulas)[before:])
    outside = (
        (shared.outside * prior.term.kernel).subs(at) * power(2 * PI, HALF) * power(variance, HALF)
    )
    return Integrated(prior, posterior, shared, _without(shared, x, outside, shared.each.subs(at)))


def _other(shared: Shared, prior: LetteredPrior, sums: Kernel, legend: GroupLegend) -> Integrated:
    """What is left is the joint kernel over the parameter's own density."""
    x = prior.x
    (posterior,) = families(legend.informed(prior.term * sums), legend, "", {x: prior.tag}) or ()
    each, outside, own, density = (
        legend.showing(x, kernel).split(frozenset({x}))[1]
        for kernel in (shared.each, shared.outside, prior.term.kernel, posterior.term.kernel)
    )
    return Integrated(prior, posterior, shared, _without(shared, x, outside * own / density, each))


def _without(shared: Shared, x: Symbol, outside: Kernel, each: Kernel) -> Shared:
    return Shared(tuple(part for part in shared.priors if x not in part.variables), outside, each)
