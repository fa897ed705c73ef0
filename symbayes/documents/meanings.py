"""What a parameter or a hypothesis means, as far as that can be read from the model."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy

from symbayes.algebra.rows import entries_of
from symbayes.derivation.display import show
from symbayes.derivation.formulas import clauses
from symbayes.derivation.tree import Leaf, Prose
from symbayes.exact.scalars import Expr, Poly, Symbol, to_sympy, variable
from symbayes.explanation import naming
from symbayes.explanation.structure import Rows
from symbayes.inference.model import Model
from symbayes.integration.rule import Named

_NOUNS = {"sd": "standard deviation", "location": "centre", "p": "probability"} | {
    name: name for name in ("mean", "variance", "precision", "rate", "scale", "shape")
}
_MOST_STATED = 2  # parameters of a hypothesis, in a sentence


class Meaning(NamedTuple):
    """The `noun` goes before the letter, and `gloss` after "is". A slope has a `trend`: what
    changes, and with what."""

    noun: str = ""
    gloss: Prose = ()
    trend: tuple[Prose, Prose] | None = None


def meanings(model: Model) -> dict[Symbol, Meaning]:
    """Of every parameter: slopes first, then intercepts, then the others."""
    rows, found = model.structure.rows, {}
    if len(rows) == 1 and not model.structure.rest:
        found = dict(_coefficients(rows[0], model.parameters))
    families = [own.named for own in rows]
    above = [part.named for part in model.structure.priors if part.named]
    for x in model.parameters:
        if x not in found:
            nouns, shared = _nouns(x, families), _nouns(x, above)
            if not nouns and len(shared) > 1:
                nouns = [f"population {noun}" for noun in shared]
            found[x] = Meaning(nouns[0] if len(set(nouns)) == 1 else "")
    return dict(sorted(found.items(), key=lambda item: item[1].trend is None))


def _nouns(x: Symbol, families: Sequence[Named]) -> list[str]:
    """What x is called wherever it is a whole argument."""
    own = variable(x)
    keys = (key for named in families for key, value in named.arguments.items() if value == own)
    return [_NOUNS[key] for key in keys if key in _NOUNS]


def _predictors(rows: Rows) -> Iterator[tuple[Expr, Prose]]:
    """What may be linear in the coefficients, under each usual link, and its name."""
    y, arguments = Leaf(Symbol(rows.datum.column)), rows.named.arguments
    if rows.named.family in ("Bernoulli", "Binomial"):
        if isinstance(p := arguments["p"], Poly):
            chance = to_sympy(p)
            yield chance, ("the probability",)
            odds = sympy.factor(chance / (1 - chance))
            yield sympy.expand_log(sympy.log(odds), force=True), ("the log odds",)
        return
    poisson = rows.named.family == "Poisson"
    for key, value in arguments.items():
        if (poisson or key in ("mean", "location")) and isinstance(value, Poly):
            name = (f"the {'centre' if key == 'location' else 'mean'} of ", y)
            yield to_sympy(value), name
            logarithm = sympy.expand_log(sympy.log(to_sympy(value)), force=True)
            yield logarithm, ("the logarithm of ", *name)


def _coefficients(rows: Rows, parameters: Sequence[Symbol]) -> Iterator[tuple[Symbol, Meaning]]:
    if not rows.frame or len(rows.frame.columns) == 1:
        return
    for predictor, name in _predictors(rows):
        columns = sorted(entries_of(predictor.free_symbols), key=str)
        letters = {x: Leaf(Symbol(x.column)) for x in columns}
        slopes = {b: x for x in columns if (b := predictor.diff(x)) in parameters}
        # A coefficient that also stands elsewhere is no plain slope.
        slopes = {b: x for b, x in slopes.items() if predictor.diff(b) == x}
        if not slopes:
            continue
        for b, x in slopes.items():
            if predictor == b * x:
                noun = "rate" if rows.named.family == "Poisson" else "slope"
                yield b, Meaning(noun, (*name, " per unit of ", letters[x]))
            else:
                fixed = ", with the other covariates fixed" * (len(columns) > 1)
                gloss = ("the change in ", *name, " for each unit of ", letters[x], fixed)
                yield b, Meaning("slope", gloss, (name, (letters[x],)))
        start = predictor.subs(dict.fromkeys(columns, 0))
        if start in parameters:
            zeros = clauses((letter, " = ", show(0)) for letter in letters.values())
            yield start, Meaning("intercept", (*name, " at ", *zeros))
        return


def claim(model: Model, rival: Model) -> Prose:
    """What a hypothesis states and its rival does not, after "says that"; or nothing."""
    own, other = meanings(model), meanings(rival)
    for has, lacks, verb in (own, other, " changes with "), (other, own, " does not change with "):
        extra = [meaning.trend for x, meaning in has.items() if x not in lacks]
        trends = [trend for trend in extra if trend]
        if trends and len(trends) == len(extra) and lacks.keys() <= has.keys():
            covariates = clauses((x for _, x in trends), " and " if has is own else " or ")
            return (*trends[0][0], verb, *covariates)
    families = [{rows.named.family for rows in m.structure.rows} for m in (model, rival)]
    if len(families[0]) == len(families[1]) == 1 and families[0] != families[1]:
        return (f"the data follow the {min(families[0])} model",)
    if not 0 < len(own) <= _MOST_STATED:
        return ()
    if model.likelihood.kernel != rival.likelihood.kernel:
        if len(own) == 1 < len(other) <= _MOST_STATED and own.keys().isdisjoint(other):
            return ("one ", *naming.names([*own]), " serves for all the data")
        return ()
    if len(own) == 1 and (value := _fixed(model)):
        return (*naming.names([*own]), " = ", *value)
    prior = model.joint_prior
    if prior.improper or (len(own) > 1 and prior.event is None):
        return ()
    if prior.event is not None:
        return (Leaf(prior.event),)
    if len(other) == 1 and (value := _fixed(rival)):
        return (*prior.description(), ", in place of ", *naming.names([*own]), " = ", *value)
    return prior.description()


def _fixed(model: Model) -> Prose:
    points = model.prior().univariate.points()
    return (show(points.values[0]),) if points and len(points.values) == 1 else ()
