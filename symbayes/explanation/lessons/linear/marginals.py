"""What a linear model says of one number: a coefficient, a sum of them, or a new observation."""

from __future__ import annotations

from dataclasses import replace

from flint import fmpq

from symbayes.algebra.kernel import exponential, power
from symbayes.algebra.regions import Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.matrices import determinant, entry, transpose, vector
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Call,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Prose,
    Quantity,
    Step,
    equation,
)
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import HALF, Scalar, Symbol, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.groups.reading import is_letter
from symbayes.explanation.lessons.linear.letters import LinearLetters, quadratic, times
from symbayes.explanation.lessons.linear.model import LinearModel, moments
from symbayes.explanation.letters.formulas import figure
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered, Sequel
from symbayes.explanation.letters.lettering import one_term, shape, with_values
from symbayes.explanation.queries.density import written
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.runtime.records import record

_0 = fmpq(0)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


@record
class _Normal:
    """x, which given σ² is normal with a `centre`, and a variance of `noise` + `spread` in the
    units of Vₙ. The `mark` ends each of its letters, and its formulas hold the `vectors`."""

    x: Symbol
    centre: Node
    spread: Node
    mark: str
    opening: Prose
    noise: Scalar = _0
    vectors: tuple[tuple[Symbol, Node], ...] = ()


def of_scale(z: LinearLetters) -> Sequel:
    """The marginal of the variance, the sd or the precision."""
    assert z.scale is not None
    x, kernel = z.scale.x, z.scale_kernel
    if not z.settled:
        volume, rest = (z.worth(node) for node in (determinant(z.Vn), Leaf(z.S)))
        half = Negative(Fraction(Leaf(z.S), quoted(2)))
        shown = times(Call("sqrt", (determinant(z.Vn),)), Call("exp", (half,)))
        value = power(volume, HALF) * exponential(-rest / 2)
        kernel *= written(Quantity(Label("", arguments=(shown,)), value), value)
    term = Term(kernel, replace(z.scale.term.region, given=()))
    if z.updated is None:
        return Sequel((), Lettered((x,), term, z.legend))
    subject, named = z.scale_family()
    step = Step(("So ", *z.scale_follows(numbers=True), "."), detail="brief")
    return Sequel(
        (step,), Lettered((x,), term, z.legend, named if subject == variable(x) else None)
    )


def of_coefficient(z: LinearLetters, x: Symbol) -> Sequel:
    coefficients = z.model.coefficients
    j, below = coefficients.index(x), [parts(y.name).subscript for y in coefficients]
    numbered = all(below) and len(set(below)) == len(below)
    place: Prose = (
        (f"the {_ORDINALS[j]} entry",) if j < len(_ORDINALS) else ("entry ", quoted(j + 1))
    )
    role = "parameter" if 0 in z.model.design else _role(z.model, j)
    opening = (f"The {role} ", Leaf(x), " is ", *place, " of ", z.beta, ".")
    mark = "_" + (below[j] if numbered else x.name.replace("_", ""))
    normal = _Normal(x, entry(z.mn, j), entry(z.Vn, j, j), mark, opening)
    return _sequel(z, z.legend.copy(), normal)


def _role(model: LinearModel, j: int) -> str:
    """What a coefficient is called."""
    if sum(s == 1 for s in model.design) != 1 or len(model.design) == 1:
        return "coefficient"
    if model.design[j] == 1:
        return "intercept"
    return "slope" if len(model.design) == 2 and is_letter(model.design[j]) else "coefficient"


def of_combination(z: LinearLetters, s: Scalar) -> Sequel | None:
    """A sum of multiples of the coefficients, under a letter of its own."""
    legend = z.legend.copy()
    x = legend.letter(legend.stem("eta", "delta", "psi"))
    normal = _combination(z, legend, x, s, legend.stem("c", "u", "w"), "_" + x.name)
    if normal is None:
        return None
    opening = ("Write ", Leaf(x), " for ", quoted(s), ", which is ", *normal.opening)
    return _sequel(z, legend, replace(normal, opening=opening))


def of_observation(z: LinearLetters, sampling: Named, new: Symbol) -> Sequel | None:
    """A new normal observation whose variance is known, or is a multiple of the model's."""
    if sampling.family != "Normal":
        return None
    (mean, variance), legend = moments(sampling), z.legend.copy()
    legend.reserve(new.name)
    noise = cancel(variance / z.model.unit) if z.scale is not None else variance
    normal = _combination(z, legend, new, mean, "xtilde", "tilde")
    if normal is None or not symbols_of(noise).isdisjoint(z.variables):
        return None
    opening = (
        *("A new observation is ", Leaf(new), " ~ ", show_named(*sampling), ". Its mean is "),
        *normal.opening,
        " Its own variance adds to that of its mean.",
    )
    return _sequel(z, legend, replace(normal, opening=opening, noise=noise))


def _combination(
    z: LinearLetters, legend: Legend, x: Symbol, s: Scalar, name: str, mark: str
) -> _Normal | None:
    """s as cᵀβ plus a constant, if it is that."""
    coefficients = z.model.coefficients
    slopes = [line[1] for y in coefficients if (line := linear(s, y))]
    offset = substitute(s, dict.fromkeys(coefficients, _0))
    held = (symbols_of(part) for part in (*slopes, offset))
    if len(slopes) < len(coefficients) or any(own.intersection(z.variables) for own in held):
        return None
    c, entries = legend.letter(name), vector(quoted(slope) for slope in slopes)

    def at(point: Node) -> Node:
        return sum_of([times(transpose(Leaf(c)), point), *[quoted(offset)] * (offset != 0)])

    opening = (at(z.beta), ", with ", Label("", arguments=(Leaf(c), " = ", entries)), ".")
    return _Normal(x, at(z.mn), quadratic(Leaf(c), z.Vn), mark, opening, vectors=((c, entries),))


def _sequel(z: LinearLetters, legend: Legend, normal: _Normal) -> Sequel:
    x, mixed = normal.x, z.scale is not None and z.updated is None
    meanings: dict[Symbol, tuple[Node, Scalar]] = {}

    def define(formula: Node, *stems: str, squared: bool = False) -> Scalar:
        letter = legend.letter(*(stem + normal.mark for stem in stems), squared=squared)
        value = z.worth(formula, dict(normal.vectors))
        meanings[letter] = formula, value
        return variable(letter) if mixed else legend.set(letter, value)

    numbered = z.m0 is not None and normal.mark[1:].isdigit()  # as the prior mean μ₀ is
    centres = [stem for stem in ("mu", "xi", "zeta") if not (numbered and stem == z.centre)]
    location, chains = define(normal.centre, *centres), []
    if z.updated is None:
        own = normal.noise * (z.unit if z.scale is not None else 1)
        noise = z.unit if own == z.model.unit else own
        total = sum_of([*[quoted(noise)] * (noise != 0), z.covariance(normal.spread)])
        variance = define(total, "tau", "omega", squared=True)
        named = Named("Normal", {"mean": location, "variance": variance})
    else:
        a, b = z.updated
        df = legend.define(2 * a, "nu", "d")
        sides = legend.definition(*symbols_of(df)).sides
        chains.append(legend.in_numbers(equation(*sides, show(legend.value(df)))))
        total = sum_of([*[quoted(normal.noise)] * (normal.noise != 0), normal.spread])
        stems = ("s", "tau") if legend.stem("s", "tau", own=False) == "s" else ("tau", "omega")
        square = define(times(Fraction(show(b), show(a)), total), *stems, squared=True)
        arguments = {"df": df, "location": location, "scale": real_power(square, HALF)}
        named = Named("StudentT", {**arguments})
    for letter, (formula, value) in meanings.items():
        chain = z.checked(equation(Leaf(letter), formula, *[arranged(value)] * z.settled))
        own_letters = ((letter, show(value)), *normal.vectors)
        chains.append(replace(chain, where=(*own_letters, *chain.where)))
    if z.scale is None:
        words: Prose = (" It is linear in normal variables, so ", *_follows(x, named), ".")
    elif mixed:
        weight = naming.density_label([z.scale.x], given_data=True)
        words = (" Given ", Leaf(z.scale.x), " and the data, ", Leaf(x), " ~ ", show_named(*named))
        words += (". Its density is the average of that one over ", weight, ".")
    else:
        words = (" Given ", Leaf(z.scale.x), " it is normal, and integrating ", Leaf(z.scale.x))
        words += (" out leaves a Student t: ", *_follows(x, named), ".")
    steps = [Step((*normal.opening, *words), tuple(chains), detail="brief")]
    term = one_term(named, x)
    if mixed:
        source = replace(of_scale(z).lettered, legend=legend)
        kernel = term.kernel.subs({letter: value for letter, (_, value) in meanings.items()})
        joint = Term(kernel, Region(term.region.axes)) * source.term
        letters = dict(zip(named.arguments, meanings, strict=True))
        return Sequel(tuple(steps), Lettered((x,), joint, legend, source=source, moments=letters))
    steps.append(_conclusion(z, x, with_values(named, legend.values)))
    term = Term(shape(term.kernel, frozenset({x})), Region(term.region.axes))
    return Sequel(tuple(steps), Lettered((x,), term, legend, named))


def _follows(x: Symbol, named: Named) -> Prose:
    return naming.conditional(x, ("data",)), " ~ ", show_named(*named)


def _conclusion(z: LinearLetters, x: Symbol, named: Named) -> Step:
    words: Prose = ("So ", *_follows(x, named))
    if isinstance(variance := named.arguments.get("variance"), fmpq):
        words += (", whose standard deviation is ", figure(real_power(variance, HALF)))
    elif z.m0 is None and z.conjugate == (_0, _0) and x in z.model.coefficients:
        words += (". Its location is the least-squares estimate, and its scale the usual ",)
        words += ("standard error",)
    return Step((*words, "."), detail="brief")
