"""The steps for the parameters that groups share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul

from symbayes.algebra import rows
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.rows import Statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show, show_arranged
from symbayes.derivation.formulas import product_of
from symbayes.derivation.indexed import Spelt
from symbayes.derivation.tree import (
    Call,
    Equation,
    Indexed,
    Label,
    Leaf,
    Node,
    Over,
    Product,
    Prose,
    Quantity,
    Step,
    equation,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import PI, Symbol, symbols_of, terms_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.general.update_steps import integral_over
from symbayes.explanation.lessons.groups.group_steps import (
    definition,
    density,
    follows,
    letters,
    stated,
)
from symbayes.explanation.lessons.groups.hyperparameters import Integrated, Shared
from symbayes.explanation.lessons.groups.update import GroupUpdate
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import shape
from symbayes.explanation.letters.recognition import Updated
from symbayes.explanation.naming import family_words
from symbayes.explanation.queries.density import written
from symbayes.explanation.structure import Structure
from symbayes.explanation.tabulating import mass_table
from symbayes.integration.engine import Worked, marginalise
from symbayes.integration.univariate import Univariate


def region_of(shared: Shared) -> Term:
    return reduce(mul, (part.terms[0] for part in shared.priors), Term(ONE))


def formula(update: GroupUpdate, shared: Shared, *, constants: bool) -> Node:
    """p(τ) √V Πⱼ …, perhaps without the factors that no parameter changes."""
    legend, parts = update.legend, list[Node]()
    for part in shared.priors:
        (x,), kernel = part.variables, part.terms[0].kernel
        above = [y for y in update.given(kernel.symbols) if y != x]
        if kernel != ONE and (constants or update.given(kernel.symbols)):
            parts.append(Quantity(density([x], above), kernel))
    outside, each = (
        k if constants else shape(k, legend.varying(k, shared.variables))
        for k in (shared.outside, shared.each)
    )
    parts += [show_arranged(outside)] * (outside != ONE)
    parts += [Indexed("product", show_arranged(each), legend.frame)] * (each != ONE)
    return product_of(parts)


def _checked(update: GroupUpdate, chain: Equation) -> Equation:
    return update.legend.over_groups(chain)


def _posterior(update: GroupUpdate, shared: Shared, whole: Node) -> Equation:
    label = density(shared.variables, (), data=True)
    chain = proportional(label, [formula(update, shared, constants=False)], shared.variables)
    return _checked(update, replace(chain, posed=whole))


def joint_step(update: GroupUpdate) -> Step:
    """Bayes' theorem for the shared parameters."""
    joint = update.joint
    whole = formula(update, Shared(joint.priors, joint.outside, update.integral), constants=True)
    shared = letters(joint.variables)
    words: Prose = (
        *("The groups are independent given ", *shared, ". So by Bayes' theorem, the posterior "),
        *("of ", *shared, " is proportional to the prior times one such factor for each group."),
    )
    weights, chains = _weights(update)
    return Step((*words, *weights), (*chains, _posterior(update, joint, whole)), detail="brief")


def _weights(update: GroupUpdate) -> tuple[Prose, tuple[Equation, ...]]:
    if update.weight is None:
        return (), ()
    (w,) = update.weight.free_symbols
    return (" Write ", Leaf(w), " for the weight of a group."), (definition(update.legend, w),)


def _arguments(update: GroupUpdate, f: Updated) -> tuple[Equation, ...]:
    """The definitions of a family's letters. Precisions that add are shown to."""
    legend = update.legend
    own = [x for x in f.letters if x in f.named.symbols]
    if f.named.family == "Normal":
        variance, mean = own
        precision = cancel(1 / legend.formulas[variance])
        if len(terms_of(precision)) > 1:
            total = show(cancel(legend.formulas[mean] * precision))
            chains = (
                equation(show(1 / variable(variance)), show(precision)),
                equation(Leaf(mean), Product((Leaf(variance), total))),
            )
            return tuple(map(legend.in_letters, chains))
    return tuple(definition(legend, x) for x in own)


def conditional_step(update: GroupUpdate, stage: Integrated) -> Step:
    """One shared parameter, given those that come after it."""
    f = stage.posterior
    own = _arguments(update, f)
    sides = formula(update, stage.before, constants=True), show_arranged(f.term.kernel)
    words = (
        *(
            "As a function of ",
            Leaf(f.subject),
            f", that is the kernel of {family_words(f.named)} ",
        ),
        *("distribution. So ", *follows(update, f), ", where" if own else "."),
    )
    claim = _checked(update, Equation(sides, (f.x,)))
    return Step(words, own, detail="brief", claims=(claim,))


def _elimination(update: GroupUpdate, stage: Integrated) -> tuple[Prose, list[Equation], Equation]:
    """Its words, the letters that it brings, and the integral with its value."""
    f = stage.posterior
    words: Prose = ("Integrate ", Leaf(f.x), " out.")
    if f.named.family == "Normal":
        area = Kernel(f.term.kernel.coefficient, f.term.kernel.powers) ** -1
        shown = quoted(area, Call("sqrt", (Product((show(2 * PI), Leaf(f.letters[0]))),)))
        words += (" The area under a normal kernel is its peak times ", shown, ".")
    before = Shared((stage.prior.stated,), stage.before.outside, stage.before.each)
    posed = integral_over(formula(update, before, constants=True), stage.prior.term, [f.x])
    value = formula(update, Shared((), stage.after.outside, stage.after.each), constants=True)
    moved = [definition(update.legend, x) for x in f.letters if x not in f.named.symbols]
    return words, moved, _checked(update, Equation((posed, value)))


def elimination_step(update: GroupUpdate, stage: Integrated) -> Step:
    """The posterior of the parameters that are left when one has been integrated out."""
    words, moved, integral = _elimination(update, stage)
    chain = _posterior(update, stage.after, formula(update, stage.after, constants=True))
    return Step(words, (*moved, chain), detail="brief", claims=(integral,))


def _how(update: GroupUpdate, evidence: Worked) -> tuple[str, str]:
    """What kind of integral is left, and how it is found if that is by no formula."""
    axes = region_of(update.left).region.axes.values()
    if all(axis.discrete for axis in axes):
        return "sum", ""
    kind = "double integral" if len(axes) == 2 else "integral"
    return kind, "" if evidence.kernel.closed else " numerically, to certified digits"


def left_step(update: GroupUpdate, evidence: Worked) -> Step:
    """What no formula integrates."""
    kind, how = _how(update, evidence)
    region = region_of(update.left).region
    if len(region.axes) == 1 and isinstance(region.axes[x := min(region.axes)], Points):
        terms = marginalise(
            [term * evidence.kernel**-1 for term in evidence.terms], region.variables
        )
        table = mass_table(Univariate(x, terms[0]))
        return Step(
            ("Work that out at each value, and rescale to a total of 1.",),
            table=table,
            detail="brief",
        )
    place = naming.where(Term(ONE, region))
    words = (
        *(("This holds", *place, ". ") if place else ()),
        f"One {kind} over ",
        *(*letters(update.left.variables), " remains", f", which is found{how}." if how else "."),
    )
    return Step(words, detail="brief")


def margin_steps(update: GroupUpdate, x: Symbol) -> Iterator[Step]:
    """One of the parameters that no formula integrates, without the others."""
    left = update.left
    if others := [y for y in left.variables if y != x]:
        posed = Over(density(left.variables, (), data=True), tuple(others))
        whole = Label("", arguments=(density([x], (), data=True), " = ", posed))
        words = (
            *("For ", Leaf(x), " alone, integrate ", *letters(others), " out of the joint "),
            *("posterior of ", *letters(left.variables), "."),
        )
        yield Step(words, (Equation((whole,)),), detail="brief")


def evidence_steps(update: GroupUpdate, label: Label, evidence: Worked) -> Iterator[Step]:
    """From the integral for one group to the marginal likelihood."""
    left = update.left
    words: Prose = ("The groups are independent, so the marginal likelihood is the product of ",)
    words += ("these factors.",)
    if update.shared:
        words = (
            *("The groups are independent given ", *letters(update.shared), ", so the marginal "),
            "likelihood is the product of these factors, averaged over the prior.",
        )
    weights, chains = _weights(update)
    if update.stages:
        yield Step((*words, *weights), chains, detail="brief")
        words, weights, chains = (), (), ()
    for stage in update.stages:
        f = stage.posterior
        own = _arguments(update, f)
        opening, moved, integral = _elimination(update, stage)
        family = (" The integrand is the kernel of ", *f.form().description(), ".")
        reason = (*opening[:3], *family, *opening[3:])
        yield Step(reason, (*own, *moved, integral), detail="brief")
    body, whole = formula(update, left, constants=True), region_of(left)
    if _is_listed(whole):
        given = _likelihood(left.variables)
        factor = formula(update, Shared((), left.outside, left.each), constants=True)
        chains += (_checked(update, stated(given, factor)),)
        summed = Over(Product((density(left.variables, ()), given)), left.variables, discrete=True)
        posed: Node = Quantity(summed, evidence.kernel)
    else:
        posed = integral_over(body, whole, left.variables)
    kind, how = _how(update, evidence)
    ending = f"One {kind} remains" + f", which is found{how}" * bool(how) + "."
    ending = ending if left.priors else "Put in the numbers."
    last = replace(evaluation(label, posed, value=evidence.kernel), posed=posed)
    reason = (*words, *weights, " " * bool(words) + ending)
    yield Step(reason, (*chains, _checked(update, last)), detail="brief")


def mixture(
    update: GroupUpdate, x: Symbol, f: Updated | None, row: int, structure: Structure
) -> Lettered | None:
    """A marginal with no name: the conditional f of x, times the posterior of what f is given."""
    legend, left = update.legend, update.left
    if f is None and _is_listed(region_of(left)):
        return None
    factors: list[Updated] = [f] if f else []
    for stage in update.stages:
        if any(stage.posterior.x in update.given(g.named.symbols) for g in factors):
            factors.append(stage.posterior)
    # In sums, a peak is worked out once, and not again in every group.
    exponent, rest = rows.summed(left.each.exponent, legend.size)
    summed = Shared(
        left.priors,
        left.outside * exponential(exponent),
        left.each * exponential(rest - left.each.exponent),
    )
    sums = [s for s in symbols_of(exponent) if isinstance(s, Statistic)]
    users = structure.symbols.difference(structure.variables)
    entries: dict[Symbol, Node] = {y: show(column[row]) for y, column in legend.columns.items()}

    def spelt(node: Node, term: Term) -> Kernel:
        for letter, meaning in legend.over_groups(Equation(()), *sums).where:
            node = put_in(node, {letter: meaning})
        node = put_in(node, entries | {update.groups.own: Leaf(x)})
        return as_kernel(Spelt(node, term.region.variables | users))

    shared, body = region_of(left), formula(update, summed, constants=True)
    area = SolvedIntegral((Term(spelt(body, shared), shared.region),), structure.evidence.kernel)
    axes = {x if g is f else g.x: g.cut or g.term.region.axes[g.x] for g in factors}
    whole = Term(ONE, Region(axes) & shared.region)
    body = product_of([*(show_arranged(g.term.kernel) for g in factors), body])
    above = [y for y in update.shared if y in whole.region.axes and (y != x or not f)]
    kernel, weighted = spelt(body, whole), _is_listed(shared)
    # The weights of listed values stay with their axis, so the rest is no whole density.
    shown: Node = _likelihood(above) if weighted else density(above, (), data=True)
    if f:
        shown = Product((density([x], update.given(f.named.symbols), data=True), shown))
    kernel /= ONE if weighted else area
    term = Term(written(Quantity(shown, kernel), kernel), whole.region)
    return Lettered((x,), term, legend.at(row, ()), written=None if weighted else shown)


def _is_listed(term: Term) -> bool:
    return any(isinstance(axis, Points) for axis in term.region.axes.values())


def _likelihood(variables: Sequence[Symbol]) -> Label:
    return Label("p", arguments=("data | ", *naming.names(variables)))


def average_step(update: GroupUpdate, before: Updated, over: Updated, after: Updated) -> Step:
    """A conditional posterior, averaged over the posterior of one thing that it is given."""
    both = Product(tuple(show_arranged(f.term.kernel) for f in (before, over)))
    sides = integral_over(both, over.term, [over.x]), show_arranged(after.term.kernel)
    words = (
        *("Average the distribution of ", Leaf(before.subject), " over the posterior of "),
        *(Leaf(over.subject), ", which leaves "),
    )
    claim = update.legend.in_letters(Equation(sides))
    return Step((*words, *follows(update, after), "."), detail="brief", claims=(claim,))
