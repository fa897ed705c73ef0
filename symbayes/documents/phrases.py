"""A distribution or a model in a sentence, fully enough to set a question on it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product

from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.evaluation import short_fraction
from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.rows import Entry
from symbayes.derivation.display import decimal, show, show_named, show_value
from symbayes.derivation.formulas import between, clauses, elided, joined, listed, symbol_order
from symbayes.derivation.parts import walk
from symbayes.derivation.tree import Group, Label, Leaf, Node, Power, Prose, is_rounded, rebuilt
from symbayes.distributions.distribution import Distribution, Truncated
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.densities import Density, Improper
from symbayes.distributions.families.family import Family
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.families.mixtures import Mixture, read_distribution
from symbayes.distributions.families.piecewise import Histogram
from symbayes.distributions.likelihood import Likelihood, Tempered
from symbayes.distributions.row_blocks import is_rows, rows_of
from symbayes.distributions.rows import rows_and_rest
from symbayes.distributions.sources import Source
from symbayes.documents.given_data import require_listable
from symbayes.documents.wording import figure_of
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming, tabulating
from symbayes.inference.joint import Joint
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.limits import LISTED_VALUES
from symbayes.printing import text
from symbayes.printing.constants import fractions_in
from symbayes.printing.decimals import DIGITS
from symbayes.printing.leaves import opened, phrase
from symbayes.printing.number_style import NumberStyle

_PAIRED = 4  # values that each have their probability beside them
_MOST_SAMPLES = 4  # that each have their own sampling model stated
_MOST_DERIVED = 24  # values of a posterior, whose probabilities set no question
_UNELIDED = 5  # values in even steps that are all written out
_LONGEST_DECIMAL = 10**6  # the denominator of a decimal that someone would type
_LONGEST_FRACTION = 10**4  # the denominator of a fraction that says more than its decimal
_POINT = "a point mass at "
_AUTOMATIC = NumberStyle()


def distribution(law: Distribution, style: NumberStyle = _AUTOMATIC) -> Prose:
    """What follows "The prior is"."""
    match law:
        case Conditional():
            rows = (
                (
                    *(w for w in distribution(row, style) if w != _POINT),
                    " if ",
                    *_case(law.parents, key),
                )
                for key, row in law.rows.items()
            )
            return joined(rows, "; ")
        case Mixture():
            parts = [distribution(part, style) for part in law.components]
            parts = [p if isinstance(p[0], Node) and not p[1:] else _apart(p) for p in parts]
            return naming.mixture(parts, _figures([*map(as_kernel, law.weights)], style))
        case Histogram():
            edges = between(", ", _figures([*map(as_kernel, law.edges)], style))
            chances = listed(_figures([*map(as_kernel, law.weights)], style))
            return ("a histogram with the edges ", *edges, " and the probabilities ", *chances)
        case Joint(stated=Prior() as stated) if stated.parts[1:] and not law._is_table:
            return ("such that ", *prior(stated))
        case Family():
            return _as_typed(law.description(), law._fractions)
        case Truncated(whole=Family() as whole):
            discrete, ends = whole.discrete, (law.lower, law.upper)
            cut = (
                naming.truncation(*ends)
                if discrete
                else (" truncated to ", naming.show_range(*ends))
            )
            return (*distribution(whole), *_as_typed(cut))
        case Density() | Improper():
            return _density(law)
    finite = (isinstance(law, Discrete) or not law.form) and law.proper and _finite(law, style)
    return finite or naming.in_words(style.written([law.description()])[0])


def is_stated(law: Distribution) -> bool:
    """Whether a user gave its values one by one, and they are few enough to be written out."""
    match law:
        case Discrete():
            return len(law.points.values) <= LISTED_VALUES
        case Histogram():
            return len(law.edges) <= LISTED_VALUES
    return isinstance(law, Conditional) and len(law.rows) <= LISTED_VALUES


def frozen(law: object) -> Prose:
    """One of SciPy's, whose arguments were decimals."""
    return _as_typed(distribution(read_distribution(law)))


def _density(law: Density | Improper) -> Prose:
    """Its formula; without the constant, if that could only be rounded."""
    words = law.description()
    if not any(_about(node)[1:] for node in walk(words)) or law._shape[1:]:
        return words
    (term,) = law._shape
    return ("proportional to ", naming.show_density(term), *naming.where(term))


def _apart(words: Prose) -> Prose:
    """A component of a mixture, in brackets if it has probabilities of its own."""
    return ("(", *words, ")") if "probabilit" in text.prose(words) else words


def predicate(words: Prose) -> Prose:
    """What follows a subject: "is Beta(2, 2)", or "has the density 2θ"."""
    first = next(filter(None, words), None)
    formulas = isinstance(first, str) and first.startswith(("the density", "the weight"))
    return (" has " if formulas else " is ", *words)


def _as_typed(words: Prose, fractions: Collection[Scalar] = ()) -> Prose:
    """With short decimals as such, apart from those that are known to have been `fractions`."""

    def typed(node: Node) -> Node:
        if isinstance(node, Leaf) and isinstance(node.expr, Boolean) and node.expr.args:
            node = opened(node.expr)
        for value in fractions_in([node]):
            return node if _LONGEST_DECIMAL % value.q or value in fractions else figure_of(value)
        return node if isinstance(node, Power) else rebuilt(node, typed)

    return tuple(w if isinstance(w, str) else typed(w) for w in words)


def _figures(numbers: Sequence[Kernel], style: NumberStyle) -> list[Node]:
    """All as decimals if they are short ones, else as short fractions, or else rounded."""
    exact = [None if k.flat.symbols else short_fraction(k) for k in numbers]
    if all(v is not None and _LONGEST_DECIMAL % v.q == 0 for v in exact):
        return [figure_of(v) for v in exact if v is not None]
    if all(v is not None and v.q < _LONGEST_FRACTION for v in exact):
        return [show(v) for v in exact if v is not None]
    return [
        show_value(k) if k.flat.symbols else decimal(k, style.digits or DIGITS) for k in numbers
    ]


def _values(values: Sequence[Scalar], style: NumberStyle) -> list[Node]:
    numeric = all(isinstance(v, fmpq) and v.q < _LONGEST_FRACTION for v in values)
    return _figures([*map(as_kernel, values)], style) if numeric else [*map(figure_of, values)]


def _in_steps(values: Sequence[Scalar], style: NumberStyle) -> Prose:
    """0.1, 0.2, …, 0.9 where the steps are even, and otherwise every value."""
    rational = len(values) > _UNELIDED and all(isinstance(v, fmpq) for v in values)
    if rational and len({b - a for a, b in pairwise(values)}) == 1:
        first, second, last = _values((*values[:2], values[-1]), style)
        return (first, ", ", second, ", …, ", last)
    if len(values) > LISTED_VALUES:
        return (f"{len(values):,} values",)
    return listed(_values(values, style))


def _about(node: Node) -> Prose:
    return (*["about "] * is_rounded(node), node)


def _finite(law: Distribution, style: NumberStyle) -> Prose:
    """Its values and their probabilities, if it has only so many."""
    if law.dimension > 1:
        return _cells(law, style)
    points = law.points if isinstance(law, Discrete) else law.univariate.points()
    if points is None:
        return ()
    values = points.values
    if len(values) == 1:
        return (_POINT, *_values(values, style))
    if isinstance(law, Discrete) and all(w == points.weights[0] for w in points.weights):
        return ("uniform on ", *_in_steps(values, style))
    if len(values) > (LISTED_VALUES if isinstance(law, Discrete) else _MOST_DERIVED):
        return ()
    if isinstance(law, Discrete):
        masses = [*map(as_kernel, points.weights)]
    else:
        masses = [law.univariate.probability_of(points, i) for i in range(len(values))]
    chances = _figures(masses, style)
    if len(values) <= _PAIRED:
        pairs = zip(_values(values, style), chances, strict=True)
        return clauses((value, " with probability ", *_about(p)) for value, p in pairs)
    rounded = any(_about(p)[1:] for p in chances)
    each = f", with probabilities{' of about' * rounded} "
    return ("distributed over ", *_in_steps(values, style), each, *listed(chances))


def _cells(law: Distribution, style: NumberStyle) -> Prose:
    """A few finite variables, case by case."""
    axes = naming.tabulated_axes(law.variables, law.terms)
    if axes is None:
        return ()
    cases = [*product(*(points.values for points in axes))]
    masses = [tabulating.probability_of(law.variables, case, law.terms) for case in cases]
    said = (
        (Group(phrase(*between(", ", map(figure_of, case)))), " with probability ", *_about(p))
        for case, p in zip(cases, _figures(masses, style), strict=True)
    )
    return ("such that ", Group(phrase(*naming.names(law.variables))), " is ", *clauses(said))


def _case(variables: Sequence[Symbol], values: Sequence[Scalar]) -> Prose:
    return clauses((Leaf(x), " = ", figure_of(v)) for x, v in zip(variables, values, strict=True))


def _follows(subject: Prose, words: Prose) -> Prose:
    """θ ~ Beta(2, 2), or "θ is uniform on …"."""
    named = isinstance(first := words[0], Label) and len(first.head) > 1
    if words[0] == _POINT:
        return (*subject, " = ", *words[1:])
    if words[0] == "such that ":
        return words[1:]
    if isinstance(first, str) and first.startswith("a "):
        return (*subject, " follows ", *words)
    return (*subject, " ~ ", *words) if named else (*subject, *predicate(words))


def prior(stated: Prior) -> Prose:
    """Each part, with like ones together."""
    alike: dict[tuple[Prose, int], list[Distribution]] = {}
    for part in stated.parts:
        words = distribution(part)
        alike.setdefault((words, part.dimension == 1 or id(part)), []).append(part)
    said: list[Prose] = []
    for (words, _), parts in alike.items():
        letters = [x for part in parts for x in part.variables]
        subject = between(", ", elided(letters, Leaf, naming.MOST_NAMED_FACTORS))
        subject = ("(", *subject, ")") if parts[0].dimension > 1 else subject
        if parts[1:] and isinstance(words[0], str):
            subject = ("each of ", *subject)
        independent = [" independently"] * (len(parts) > 1)
        said.append((*_follows(subject, words), *independent))
    tied = any(part.parameters & set(stated.variables) for part in stated.parts)
    rest: Prose = (", independently",) * (len(said) > 1 and not tied)
    rest = () if said[-1][-1] == " independently" else rest
    rest += () if stated.event is None else (", restricted to ", *_as_typed((Leaf(stated.event),)))
    return (*_clauses(said), *rest)


def _clauses(said: Sequence[Prose]) -> Prose:
    """Joined by "and", or as sentences where they have lists of their own."""
    nested = any(isinstance(w, str) and (" and " in w or ";" in w) for words in said for w in words)
    if not nested or len(said) == 1:
        return clauses(said)
    return (*joined(said[:-1], "; "), "; and ", *said[-1])


def likelihood(function: Likelihood) -> Prose:
    """Its formula, or its value in each case."""
    levels = function.levels
    if not levels or levels.keys() != function.parameters:
        return _AUTOMATIC.written([(function.statement().sides[-1],)])[0]
    cases = [*product(*levels.values())]
    require_listable(len(cases))
    heights = [function.kernel.subs(dict(zip(levels, case, strict=True))) for case in cases]
    said = zip(_figures(heights, _AUTOMATIC), cases, strict=True)
    return clauses((*_about(height), " if ", *_case([*levels], case)) for height, case in said)


def _sampling(function: Likelihood, own: frozenset[Symbol]) -> Iterator[Prose]:
    """What the data follow. Their likelihood is an answer, unless it is all that was given."""
    blocks, rest = rows_and_rest(function, own)
    samples: dict[str, list[Source]] = {}
    for sample in filter(is_rows, function.sources if blocks else ()):
        samples.setdefault(repr(sample.named), []).append(sample)
    if 1 < len(samples) <= _MOST_SAMPLES:
        blocks = tuple(rows for alike in samples.values() for rows in rows_of(alike, own))
    for number, rows in enumerate(blocks, 1):
        name = rows.datum.column + str(number) * (len(blocks) > 1)
        letter = Symbol(name) if rows.size == 1 else Entry(name, rows.datum.index)
        yield (Leaf(letter), " ~ ", *_as_typed((show_named(*rows.named),)))
    for factor in () if rest is None else rest.factors or (rest,):
        source = factor.sources[0] if factor.sources else None
        if source and isinstance(power := source.summary, Tempered):
            weight = (" for data whose likelihood has the power ", figure_of(power.weight))
            yield (*clauses(dict.fromkeys(_sampling(power.base, own))), *weight)
        elif source and source.named:
            yield _follows((Label("y"),), _as_typed((show_named(*source.named),)))
        elif source and isinstance(source.law, Distribution):
            yield _follows((Leaf(Entry("y")),), distribution(source.law))
        elif factor.kernel != ONE:
            letters = naming.names(sorted(factor.parameters, key=symbol_order))
            label = Label("L", arguments=letters)
            yield (label, " = ", *likelihood(factor))


def model(stated: Model) -> Prose:
    """yᵢ ~ Poisson(λ), with the prior λ ~ Gamma(2, rate 1)."""
    own = stated.likelihood.symbols.union(stated.parameters)
    forms = [*dict.fromkeys(_sampling(stated.likelihood, own))]
    require_listable(len(forms))
    sampling = _clauses(forms) if forms else ()
    if not stated.parameters:
        return sampling or ("certain to give the data",)
    words = prior(stated.joint_prior)
    if not forms:
        return words
    if any(isinstance(w, str) and w.strip() in ("is", "has", "follows") for w in words):
        return (*sampling, ", where before the data ", *words)
    return (*sampling, f", with the prior{'s' * (len(stated.joint_prior.parts) > 1)} ", *words)
