"""The steps from likelihood × prior in letters to the posterior, and to one of its marginals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.cuts import slices
from symbayes.algebra.kernel import product
from symbayes.algebra.regions import Region
from symbayes.algebra.rows import Statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show, show_arranged
from symbayes.derivation.formulas import clauses, listed, product_of
from symbayes.derivation.integral_display import show_integral, show_over
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Leaf,
    Node,
    Prose,
    Quantity,
    Step,
    Sum,
)
from symbayes.exact.factoring import cancel, completed_square, real_power
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import HALF, NO_SYMBOLS, Poly, Symbol, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.general.update import Marginal, Update
from symbayes.explanation.lessons.statement_steps import proportional, values_step
from symbayes.explanation.letters.formulas import figure
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.recognition import Updated, joint_shape


def product_step(update: Update) -> Step:
    """Bayes' theorem. The factors are gathered only where that shortens them."""
    parts = [show_arranged(kernel) for kernel in update.shapes] or [show(1)]
    sides: list[Node] = [product_of(parts, dotted=True)]
    gathered = show_arranged(product(update.shapes))
    if length(gathered) < length(sides[0]) - (1 if update.joint.kernel.exponent else 0.5):
        sides.append(gathered)
    label = naming.density_label(update.variables, given_data=True)
    chain = proportional(label, sides, update.variables, update.known)
    limited = update.joint.region.conditions or any(f.cut for f in update.factors or ())
    place = naming.where(update.joint) if limited or not update.factors else ()
    words = (
        "By Bayes' theorem, the posterior is proportional to the likelihood times the prior",
        *((",", *place) if place else ()),
        ". Both must allow the value, which sets its range." if update.bounds else ".",
    )
    chains = (*map(update.legend.definition, update.bounds), chain)
    return Step(words, tuple(map(update.legend.in_letters, chains)), detail="brief")


def family_steps(update: Update) -> Iterator[Step]:
    """The families that the product is the kernel of, and their arguments."""
    legend, factors = update.legend, update.factors or ()
    letters = [x for f in factors for x in f.letters]
    definitions = tuple(map(legend.definition, letters))
    label = naming.density_label(update.variables, given_data=True)
    chain = proportional(
        label, [show_arranged(update.posterior.kernel)], update.variables, update.known
    )
    chain = legend.in_letters(replace(chain, posed=show_arranged(product(update.shapes))))
    idea = _idea(update, definitions)
    squared = [
        Leaf(f.x)
        for f in factors
        if f.x == f.subject
        and completed_square(update.joint.kernel.exponent, f.x)
        and sum(f.x in symbols_of(kernel.exponent) for kernel in update.shapes) > 1
    ]
    if not squared:
        where = ", where" if letters else "."
        words = (*_kernel_of(factors), *idea, " So ", *follows(factors), where)
        yield Step(words, definitions, detail="brief", claims=(chain,))
        return
    new = (", with the new letters below",) * bool(letters)
    words = ("Complete the square in ", *listed(squared), *new, ".")
    yield Step(words, (*definitions, chain), detail="brief")
    yield Step((*_kernel_of(factors), " So ", *follows(factors), ".", *idea), detail="brief")


def _kernel_of(factors: Sequence[Updated]) -> Prose:
    if len(factors) == 1 and factors[0].x == factors[0].subject:
        return (f"That is the kernel of {naming.family_words(factors[0].named)} distribution.",)
    parts = [(f"{naming.family_words(f.named)} kernel in ", Leaf(f.subject)) for f in factors]
    roots = (f for f in factors if f.x != f.subject)
    changes = [
        (
            " (the density of ",
            Leaf(f.subject),
            " is that of ",
            Leaf(f.x),
            " over ",
            quoted(2 * variable(f.x)),
            ")",
        )
        for f in roots
    ]
    opening = "That is the product of " if factors[1:] else "That gives "
    return (opening, *clauses(parts), *(w for change in changes for w in change), ".")


def follows(factors: Sequence[Updated], legend: Legend | None = None) -> Prose:
    """μ | σ², data ~ Normal(…) and σ² | data ~ InverseGamma(…), in letters or in numbers."""
    parts, tied = [], False
    for f in factors:
        above = [g.subject for g in factors if g is not f and g.x in f.term.symbols]
        given = (*naming.names(above), *[", "] * bool(above), "data")
        parts.append((naming.conditional(f.subject, given), " ~ ", *f.form(legend).description()))
        tied |= bool(above)
    return (*clauses(parts), *[", independently"] * (len(parts) > 1 and not tied))


def _idea(update: Update, definitions: Sequence[Equation]) -> Prose:
    """What the update means, where the posterior is of the prior's family."""
    (first, *others), prior = update.factors or (), update.priors[0].named
    if others and len(update.blocks) == 1:
        sizes = (update.legend.formulas[x] - update.blocks[0].size for x in first.letters)
        own = [variable(x) for p in update.priors if p.x == first.x for x in p.letters]
        worth = next((s for s in sizes if s in own), None)
        words = (" For ", Leaf(first.x), ", the prior counts as ")
        return () if worth is None else (*words, show(worth), " earlier observations.")
    if others or prior is None or prior.family != first.named.family or first.x != first.subject:
        return ()
    if any(isinstance(d.sides[0], Fraction) and isinstance(d.sides[1], Sum) for d in definitions):
        return (
            " A precision is one over a variance. Precisions add, and the mean weights the prior "
            "mean and the estimate from the data by their precisions." * (not first.cut),
        )
    pairs = [(prior.arguments.get(name), value) for name, value in first.named.arguments.items()]
    letters = [(a, b) for a, b in pairs if isinstance(a, Poly) and isinstance(b, Poly)]
    return _as_earlier_data(update, letters) if len(letters) == len(pairs) == 2 else ()


def _as_earlier_data(update: Update, arguments: Sequence[tuple[Poly, Poly]]) -> Prose:
    """The data that the prior is worth, where the update adds two totals to its two arguments."""
    gains = [update.legend.written_out(after - before) for before, after in arguments]
    held = NO_SYMBOLS.union(*map(symbols_of, gains))
    if len(update.blocks) != 1 or any(before.free_symbols & held for before, _ in arguments):
        return ()
    (rows,) = update.blocks
    totals = [x for x in sorted(held, key=str) if isinstance(x, Statistic) or x == rows.datum]
    totals += [x for x in (*symbols_of(rows.size), *sorted(held, key=str)) if x in held]
    if len(totals := list(dict.fromkeys(totals))[:2]) < 2:
        return ()
    (a, b), (c, d) = ([(linear(gain, x) or (0, fmpq()))[1] for x in totals] for gain in gains)
    u, v = map(variable, totals)
    if [a * u + b * v, c * u + d * v] != gains or (determinant := a * d - b * c) == 0:
        return ()
    (first, _), (second, _) = arguments
    extra = [cancel(s / determinant) for s in (d * first - b * second, a * second - c * first)]
    return (
        *(" The prior counts as earlier data: it adds ", quoted(extra[0], arranged(extra[0]))),
        *(" to ", show(u), ", and ", quoted(extra[1], arranged(extra[1])), " to ", show(v), "."),
    )


def integral_over(body: Node, term: Term, variables: Sequence[Symbol]) -> Node:
    """A body under a sign for each of some of a term's variables, the first innermost."""
    region = term.region
    for x in variables:
        ranges = slices(region, x)
        if ranges is None or len(ranges) != 1:
            axes = {y: term.region.axes[y] for y in variables}
            return show_integral([Term(term.kernel, replace(term.region, axes=axes))])
        axis, region = ranges[0]
        body = show_over(body, x, axis)
    return body


def marginal_steps(update: Update, x: Symbol, marginal: Marginal) -> Iterator[Step]:
    legend, term, family, whole = marginal.legend, marginal.term, marginal.family, update.posterior
    others = [y for y in update.variables if y != x]
    sides = [integral_over(show_arranged(whole.kernel), whole, others)]
    if term.region.variables < update.free:
        left = [y for y in others if y in term.region.axes]
        sides.append(integral_over(show_arranged(term.kernel), term, left))
    elif family is None:  # nothing comes of the integral, so its kernel is not written again
        joint = Quantity(naming.density_label(update.variables, given_data=True), whole.kernel)
        sides = [integral_over(joint, whole, others)]
    verb = "sum" if all(whole.region.axes[y].discrete for y in others) else "integrate"
    words: Prose = ("For ", Leaf(x), f" alone, {verb} out ", *listed(map(Leaf, others)), ".")
    known = (*Region({x: term.region.axes[x]}).facts(), *legend.facts)
    chain = proportional(naming.density_label([x], given_data=True), sides, [x], known)
    yield Step(words, (legend.in_numbers(chain) if family is None else chain,), detail="brief")
    if family is not None:
        words = (
            *_kernel_of([family]),
            " So ",
            *follows([family]),
            ", where" if family.letters else ".",
        )
        own = Equation(
            (sides[-1], show_arranged(joint_shape([family]).kernel)), (x,), assuming=known
        )
        chains = tuple(map(legend.definition, family.letters))
        yield Step(words, chains, detail="brief", claims=(legend.in_letters(own),))


def substitution_steps(
    update: Update, legend: Legend, needed: Iterable[Symbol], *last: Equation
) -> Iterator[Step]:
    """The one substitution: of some letters, and of those on which they rest."""
    letters = legend.behind(needed)
    priors = frozenset(x for prior in update.priors for x in prior.letters)
    chains = (*legend.evaluations(letters), *last)
    return values_step(update.blocks, letters, legend, *chains, priors=priors)


def conclusion(factors: Sequence[Updated], legend: Legend) -> Prose:
    """The families with their numbers."""
    words = ("So ", *follows(factors, legend))
    variance = factors[0].named.arguments.get("variance")
    whole = len(factors) == 1 and not factors[0].cut
    if whole and isinstance(variance, Poly) and not symbols_of(value := legend.value(variance)):
        words += (", whose standard deviation is ", figure(real_power(value, HALF)))
    return (*words, ".")
