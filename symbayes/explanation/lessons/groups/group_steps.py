"""The steps of a model in groups: its statement, θⱼ integrated out, and θⱼ given the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, product
from symbayes.algebra.regions import Region
from symbayes.algebra.rows import Frame, Statistic, entries_of
from symbayes.derivation.display import quoted, quoted_expression, show, show_arranged
from symbayes.derivation.formulas import (
    between,
    clauses,
    elided,
    listed,
    number,
    product_of,
    sum_of,
)
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.parts import functions_in
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Equation,
    Indexed,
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
    rebuilt,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.general.update_steps import integral_over
from symbayes.explanation.lessons.groups.legend import GroupLegend
from symbayes.explanation.lessons.groups.update import GroupUpdate, Shrinkage
from symbayes.explanation.lessons.statement_steps import prior_step
from symbayes.explanation.letters.lettering import LetteredPrior, shape
from symbayes.explanation.letters.recognition import Updated
from symbayes.explanation.naming import family_words
from symbayes.explanation.structure import Structure
from symbayes.printing.letters import parts


def density(subject: Sequence[Symbol], given: Sequence[Symbol], data: bool = False) -> Label:
    """p(θⱼ | μ, τ, data)."""
    words = _given(given, data)
    return Label("p", arguments=(*naming.names(subject), *[" | "] * bool(words), *words))


def _given(given: Sequence[Symbol], data: bool) -> Prose:
    return (*naming.names(given), *[", "] * bool(given and data), *["data"] * data)


def follows(update: GroupUpdate, f: Updated) -> Prose:
    """θⱼ | μ, τ, data ~ Normal(…)."""
    given = _given(update.given(f.named.symbols), data=True)
    return (naming.conditional(f.subject, given), " ~ ", *described(update, f))


def described(update: GroupUpdate, f: Updated) -> Prose:
    """A family's name, with a mean that holds the share written as a weighted average."""
    arguments = (s for s in f.named.arguments.values() if isinstance(s, Poly))
    forms = {s: weighted(update, s) for s in arguments}

    def rewritten(node: Node) -> Node:
        if isinstance(node, Quantity):
            found = (form for s, form in forms.items() if as_kernel(s) == node.meaning)
            return Quantity(next(found, node.shown), node.meaning)
        return rebuilt(node, rewritten)

    return tuple(w if isinstance(w, str) else rewritten(w) for w in f.form().description())


def weighted(update: GroupUpdate, s: Scalar) -> Node:
    """(1 − Bⱼ)·u + Bⱼ·v, if a formula is of that form."""
    moved = update.shrinkage
    line = moved and linear(s, min(moved.share.free_symbols))
    if not moved or not line or line[0] != moved.estimate:
        return arranged(s)
    share, other = show(moved.share), cancel(line[0] + line[1])
    own = Product((Sum((number(1), Negative(share))), arranged(line[0])))
    return sum_of([own, *[Product((share, arranged(other)))] * (other != 0)])


def letters(symbols: Sequence[Symbol]) -> Prose:
    return listed(map(Leaf, symbols))


def stated(label: Node, *sides: Node) -> Equation:
    """label = side = side, where the first side says what the label means."""
    return replace(equation(label, *sides), posed=sides[0])


def definition(legend: GroupLegend, letter: Symbol) -> Equation:
    chain = equation(Leaf(letter), legend.shown(legend.formulas[letter], letter))
    return legend.in_letters(chain)


def _common_values(legend: GroupLegend, symbols: frozenset[Symbol], lead: str) -> Prose:
    """The numbers of those letters that are the same in every group."""
    given = [x for x in legend.values if x in symbols and x not in legend.formulas]
    return (lead, *legend.listing(given)) if given else ()


def _in_every_group(update: GroupUpdate, kernel: Kernel, whole: Kernel, known: Region) -> Equation:
    """For the verifier: the product over the groups of a formula for one is the model's own."""
    groups, legend = update.groups, update.legend
    frame = Frame({**legend.columns, groups.own: [*map(variable, groups.parameters)]})
    sides = Indexed("product", show_arranged(kernel), frame), Quantity(Label("the model"), whole)
    return legend.over_groups(Equation(sides, assuming=throughout(known)))


def model_steps(
    update: GroupUpdate, structure: Structure, *, constant: bool = True
) -> Iterator[Step]:
    """The `constant` of a group's likelihood is for a working that goes on to use it."""
    groups, legend = update.groups, update.legend
    sampling, j = groups.sampling, Leaf(Symbol(legend.index))
    few = len(groups.parameters) <= 4
    names = letters(groups.parameters) if few else between(", ", elided(groups.parameters, Leaf, 4))
    natural = groups.own.column in {parts(x.name).stem for x in groups.parameters}
    seen = (Leaf(sampling.datum), " ~ ", *naming.Form(sampling.named).description())
    many = (quoted(sampling.size), " independent observations ")
    lead: Prose = many if sampling.size != 1 else ("the observation ",)
    if behind := sampling.behind:
        lead = (
            *(quoted(behind.size), " independent observations from "),
            *(*naming.Form(behind.named).description(), ", of which only the "),
            f"{'mean' if behind.reduction == 'mean' else 'total'} is given. It is ",
        )
    words = (
        *("There are ", *legend.listing([*symbols_of(legend.size)]), " independent groups, with "),
        *("the parameters ", *names, ". Group ", j, " has "),
        *(() if natural else ("the parameter ", Leaf(groups.own), " and ")),
        *(*lead, *seen),
        *(*_common_values(legend, sampling.named.symbols, ", where "), "."),
    )
    if sampling.named.family == "Binomial" and isinstance(n := sampling.named.arguments["n"], Poly):
        words += (" So ", Leaf(sampling.datum), " is a count out of ", quoted(n), " trials.")
    likelihood = sampling.likelihood.kernel
    idle = [x for x in sampling.statistics if x in legend.unlisted and not constant]
    used = {x: of for x, of in sampling.statistics.items() if x not in idle}
    meanings = [(Leaf(x), " for ", *_meaning(of)) for x, of in used.items()]
    words += (" Within the group, write ", *clauses(meanings), ".") if meanings else ()
    given = [groups.own, *update.given(likelihood.symbols)]
    chain = stated(density([update.observed], given), show_arranged(likelihood))
    if idle:
        kernel = show_arranged(likelihood.subs(dict.fromkeys(idle, fmpq(1))))
        chain = replace(chain, sides=(chain.sides[0], kernel), up_to_constant_in=(groups.own,))
    rest = update.joint.outside
    whole = structure.likelihood[0].kernel / rest
    claim = _in_every_group(update, likelihood, whole, Region(structure.terms[0].region.axes))
    yield Step(words, (chain,), detail="brief", claims=(claim,), from_decimals=legend.from_decimals)
    if rest != ONE:
        yield Step(("The likelihood has the further factor ", quoted(rest), "."), detail="brief")
    table, hidden = legend.table(
        [((Leaf(x),), legend.down(variable(x))) for x in legend.columns if x not in legend.unlisted]
    )
    words = ("The table gives the numbers of each group." + hidden,)
    yield Step(words, table=table, abridged=() if sampling.size == 1 else None)


def _meaning(of: Statistic) -> Prose:
    if of.reduction == "mean":
        return ("their mean",)
    if of.body.has(Statistic):
        return ("the sum of their squared distances from it",)
    body = quoted_expression(of.body)
    return (f"the {of.reduction} of ", body)


def _prior_formula(update: GroupUpdate) -> Equation:
    own, kernel = update.groups.own, update.groups.prior.kernel
    label = density([own], update.given(kernel.symbols))
    return update.legend.in_letters(stated(label, show_arranged(kernel)))


def _beta_function(chain: Equation) -> Prose:
    return (" Here ", Label("B"), " is the beta function.") * (
        "beta" in functions_in(chain.sides[-1])
    )


def _worth(update: GroupUpdate, moved: Shrinkage) -> Prose:
    """The prior's sample size k, if the share is k/(k + n) for a group of n."""
    legend, sampling = update.legend, update.groups.sampling
    trials = sampling.named.arguments.get("n", fmpq(1))
    size = sampling.behind.size if sampling.behind else sampling.size
    if not isinstance(trials, fmpq | Poly) or not symbols_of(size := size * trials):
        return ()
    share = legend.formulas[min(moved.share.free_symbols)]
    worth = cancel(size * share / (1 - share))
    plain = cancel(legend.written_out(worth))
    if entries_of(symbols_of(plain)):
        return ()
    forms = between(" = ", [quoted(s, arranged(s)) for s in dict.fromkeys((worth, plain))])
    unit = "trials" if trials != 1 else "observations"
    return (" The prior counts as ", Label("", arguments=forms), f" earlier {unit} in each group.")


def prior_steps(update: GroupUpdate, structure: Structure) -> Iterator[Step]:
    groups, legend = update.groups, update.legend
    above, prior = update.given(groups.prior.symbols), groups.prior
    defined = [x for x in legend.formulas if x in prior.symbols]
    if groups.named is None:
        flat = groups.own not in prior.kernel.symbols and not groups.stated.proper
        kind = "the prior below" if groups.stated.proper else "the improper prior below"
        each: Prose = (
            "each has ",
            "an improper flat prior" if flat else kind,
            *naming.where(prior),
        )
        if groups.stated.named:
            each = (Leaf(groups.own), " ~ ", *groups.stated.description)
    else:
        each = (Leaf(groups.own), " ~ ", *naming.Form(groups.named).description())
    words = (
        *(("Given ", *letters(above), ", the") if above else ("Under the prior, the",)),
        *(" parameters of the groups are independent, and ", *each),
        *(*_common_values(legend, prior.symbols, ", with "), "."),
    )
    own = [part.terms[0] for part in structure.priors if part.variables[0] in groups.parameters]
    known = Region(structure.terms[0].region.axes)
    claim = _in_every_group(update, prior.kernel, product(t.kernel for t in own), known)
    chain = _prior_formula(update)
    chains = (*(definition(legend, x) for x in defined), chain)
    yield Step((*words, *_beta_function(chain)), chains, detail="brief", claims=(claim,))
    if others := (*groups.shared, *groups.idle):
        lettered = {stage.prior.x: stage.prior for stage in update.stages}
        priors = [
            lettered.get(p.variables[0]) or LetteredPrior(p, p.named, p.terms[0], (), "")
            for p in others
        ]
        step = prior_step(priors, structure.variables, legend.facts)
        values = frozenset(x for prior in priors for x in prior.letters)
        numbers = _common_values(legend, values, " Here ")
        pairs = zip(step.equations, priors, strict=True)
        chains = tuple(
            e for e, p in pairs if p.letters or (p.named is None and p.term.kernel.symbols)
        )
        yield replace(
            step, reason=(*step.reason, *numbers, *["."] * bool(numbers)), equations=chains
        )


def integral_step(update: GroupUpdate) -> Step:
    """θⱼ integrated out, which leaves the distribution of a group's data."""
    groups, legend, term = update.groups, update.legend, update.term
    own, given = groups.own, update.given(update.integral.symbols)
    factors = (
        Quantity(
            density([update.observed], [own, *update.given(groups.sampling.likelihood.symbols)]),
            groups.sampling.likelihood.kernel,
        ),
        Quantity(density([own], update.given(groups.prior.symbols)), groups.prior.kernel),
    )
    posed = integral_over(Product(factors), term, [own])
    chain = stated(density([update.observed], given), posed, show_arranged(update.integral))
    words: Prose = (
        *("Integrate ", Leaf(own), " out, once for all the groups. Its likelihood times its "),
        f"prior is the kernel of {family_words(update.posterior.named)} distribution, "
        "whose integral is ",
        "known.",
    )
    words += _beta_function(chain) * (not _beta_function(_prior_formula(update)))
    claims: tuple[Equation, ...] = ()
    if update.data and (summary := groups.sampling.summary):
        named = Updated(summary, summary, update.data, None, ())
        subject = naming.conditional(summary, naming.names(update.given(update.data.symbols)))
        words += (" The result says that ", subject, " ~ ", *described(update, named), ".")
        sides = show_arranged(named.term.kernel), chain.sides[-1]
        claims = (legend.in_letters(Equation(sides, (summary,) * (summary != update.observed))),)
    return Step(words, (legend.in_letters(chain),), detail="brief", claims=claims)


def conditional_steps(update: GroupUpdate) -> Iterator[Step]:
    """The posterior of θⱼ given what the groups share."""
    legend, f, moved = update.legend, update.posterior, update.shrinkage
    own, above = f.x, update.given(update.term.symbols)
    free = frozenset({own})
    kernels = [shape(kernel, free) for kernel in (update.likelihood, update.groups.prior.kernel)]
    factors = tuple(show_arranged(kernel) for kernel in kernels if kernel != ONE)
    known = throughout(Region(update.term.region.axes))
    shown = product_of(factors, dotted=True)
    label = density([own], above, data=True)
    chain = Equation((label, shown), (own,), posed=show_arranged(f.term.kernel), assuming=known)
    words = (
        *(("Given ", *letters(above), ", only") if above else ("Only",)),
        *(" the data of group ", Leaf(Symbol(legend.index)), " bear on ", Leaf(own), "."),
        " Their likelihood times the prior is ",
        *(f"the kernel of {family_words(f.named)} distribution, so ", *follows(update, f)),
    )
    share = [min(moved.share.free_symbols)] if moved else []
    inside = [definition(legend, x) for x in share if x in f.named.symbols]
    if inside:
        opening = ("Write ", *letters(share), " for the weight that the prior mean has in group ")
        yield Step((*opening, Leaf(Symbol(legend.index)), "."), tuple(inside), detail="brief")
    yield Step((*words, "."), (legend.in_letters(chain),), detail="brief")


def shrinkage_steps(update: GroupUpdate) -> Iterator[Step]:
    """What that does to a group's estimate."""
    legend, f, moved = update.legend, update.posterior, update.shrinkage
    if moved is None:
        return
    own, share = f.x, [min(moved.share.free_symbols)]
    label, inside = (
        density([own], update.given(update.term.symbols), data=True),
        share[0] in f.named.symbols,
    )
    mean = Label("E", arguments=label.arguments, brackets="[]")
    posed = integral_over(show_arranged(f.term.kernel * variable(own)), f.term, [own])
    average = legend.in_letters(
        replace(equation(mean, weighted(update, moved.posterior)), posed=posed)
    )
    estimate, centre = (quoted(s, arranged(s)) for s in (moved.estimate, moved.mean))
    words = (
        *("This is shrinkage: the group's own estimate, ", estimate),
        *(
            ", is pulled towards the prior mean, ",
            centre,
            ", by the share ",
            show(moved.share),
            ".",
        ),
        *_worth(update, moved),
    )
    chains = () if inside else (*(definition(legend, x) for x in share), average)
    yield Step(words, chains, detail="brief", claims=(average,))
