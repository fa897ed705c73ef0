"""The normal linear model, worked in matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential, gamma, power, product, total
from symbayes.derivation.arithmetic import scalar_of, without_ones
from symbayes.derivation.claims import evaluation
from symbayes.derivation.compact import reduced
from symbayes.derivation.display import quoted, show, show_arranged, show_named
from symbayes.derivation.formulas import listed, number, scaled, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.matrices import determinant
from symbayes.derivation.shortest_forms import abbreviated, arranged
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
    Label,
    Leaf,
    Matrix,
    Node,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
)
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import PI, Poly, Scalar, Symbol, as_constant, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.linear.letters import LinearLetters, times
from symbayes.explanation.lessons.linear.marginals import (
    of_coefficient,
    of_combination,
    of_observation,
    of_scale,
)
from symbayes.explanation.lessons.linear.model import LinearModel, degree_of, moments
from symbayes.explanation.lessons.statement_steps import (
    data_table,
    in_decimals,
    prior_step,
    proportional,
)
from symbayes.explanation.letters.legend import Legend, is_decimal
from symbayes.explanation.letters.lettered import Lettered, Sequel
from symbayes.explanation.structure import Structure
from symbayes.integration.engine import marginalise
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import cached_property

_1 = fmpq(1)
_MOST_SHOWN = 8  # rows of a square matrix that is set in numbers


class LinearLesson(Lesson):
    """It suits normal rows with a mean that is linear in parameters of normal or flat priors."""

    def __init__(self, structure: Structure, model: LinearModel, suffix: str) -> None:
        self.structure, self.model = structure, model
        self.legend = legend = Legend(structure.symbols)
        legend.assume(*structure.evidence.conditions, *structure.likelihood[0].region.given)
        self.letters = z = LinearLetters(model, legend, suffix)
        self.x = None if z.scale is None else z.scale.x
        self._marginals: dict[Symbol, Sequel] = {}

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        try:
            model = LinearModel.read(structure)
            return None if model is None else cls(structure, model, suffix)
        except SymbayesError:
            return None

    # The model

    def _label(self, head: str, *given: str) -> Label:
        others = () if self.x is None else (", ", Leaf(self.x))
        return Label(head, arguments=(self.letters.beta, *others, *given))

    def _chain(self, label: Label, *sides: Node, actual: Node | None = None) -> Equation:
        """Sides that are proportional in the parameters, and to what the model `actual`ly has."""
        chain = proportional(label, sides, self.letters.variables)
        return self.letters.checked(replace(chain, posed=actual or sides[0]))

    def model_steps(self) -> list[Step]:
        return self._model_steps

    @cached_property
    def _model_steps(self) -> list[Step]:
        z, model = self.letters, self.model
        named = model.rows.named
        if z.unit != model.unit:
            named = Named("Normal", {"mean": named.arguments["mean"], "variance": z.unit})
        row = Matrix(tuple(quoted(s, arranged(s)) for s in model.design), len(model.design))
        datum = Leaf(model.rows.datum)
        words: Prose = (
            *("There are ", quoted(z.n), " independent observations ", datum, " ~ "),
            _with_first(show_named(*named), self._mean),
            *((", where ", quoted(z.unit), " is known") if z.unit != model.unit else ()),
            *(". In matrices, the vector ", z.y, " of the ", quoted(model.response)),
            *(" has mean ", times(z.X, z.beta), ", where ", z.beta, " = ", z.meanings[z.beta.expr]),
            *(" and the design matrix ", z.X, " has the row ", row, " for each observation."),
        )
        if self.x is not None and model.scaled:
            words += (" There are ", quoted(z.k), " coefficients.")
        if z.W is not None:
            words += (
                " The diagonal matrix ",
                z.W,
                " holds the weights ",
                quoted(model.weight),
                ".",
            )
        front = z.unit_power(-z.n / 2) if self.x is not None else ONE
        actual = Quantity(
            Label("the likelihood"), total(t.kernel for t in self.structure.likelihood)
        )
        likelihood = z.bell(front, z.residual_squares, in_units=True)
        chain = self._chain(self._label("L"), likelihood, actual=actual)
        return [Step(words, (chain,), detail="brief")]

    @property
    def _mean(self) -> Node:
        """The mean of a row, with each coefficient in its turn and before its column."""
        model = self.model
        pairs = zip(model.coefficients, model.design, strict=True)
        terms = [scaled(_1, [Leaf(x), arranged(s)]) if s != 1 else Leaf(x) for x, s in pairs if s]
        terms += [arranged(model.offset)] * (model.offset != 0)
        plain = all(s in (0, 1) or (isinstance(s, Poly) and s.lone_generator) for s in model.design)
        mean = moments(model.rows.named)[0]
        return quoted(mean, sum_of(terms) if plain else None)

    def prior_steps(self) -> list[Step]:
        return [*self.structure.provenance(), *self._prior_steps]

    @cached_property
    def _prior_steps(self) -> list[Step]:
        z, model = self.letters, self.model
        tied = model.scaled and self.x is not None and z.m0 is not None
        subject = (z.beta, *((" | ", Leaf(self.x)) if tied else ()))
        if z.m0 is None:
            words: Prose = ("each coefficient has an improper flat prior",)
        elif z.V0 is not None:
            words = (Label("", arguments=subject), " ~ ", _normal(z.m0, z.covariance(z.V0)))
        else:
            assert z.precision is not None
            precision = z.per_unit(z.precision) if model.scaled else z.precision
            others = [x for x in model.coefficients if x not in model.flat]
            words = (
                *listed(map(Leaf, model.flat)),
                f" {'have' if model.flat[1:] else 'has'} an improper flat prior, and ",
                *listed(map(Leaf, others)),
                " independent normal ones" if others[1:] else " a normal one",
                *(". The vector ", z.m0, " holds the prior means and the diagonal matrix "),
                *(precision, " the prior precisions, with zeros where the prior is flat"),
            )
        kernel = self._coefficient_prior
        stated = product(part.terms[0].kernel for part in model.priors)
        chain = self._chain(Label("p", arguments=subject), kernel, actual=show(stated))
        if tied and z.V0 is None:
            words += (". The number of normal priors is ", quoted(z.proper))
        words = ("Before the data, ", *words)
        if z.scale is None:
            return [Step((*words, "."), (chain,), detail="brief")]
        own = prior_step([z.scale], [z.scale.x], self.legend.facts)
        words += (". Also " if tied else ". Independently, ", *own.reason[1:])
        return [Step(words, (chain, *own.equations), detail="brief", claims=own.claims)]

    @property
    def _prior_front(self) -> Kernel:
        tied = self.model.scaled and self.x is not None
        return self.letters.unit_power(-self.letters.proper / 2) if tied else ONE

    @property
    def _coefficient_prior(self) -> Node:
        z = self.letters
        squares = z.prior_squares
        return z.bell(self._prior_front, squares, in_units=z.model.scaled) if squares else number(1)

    # The joint posterior

    def _square_step(self, opening: str, *, whole: bool) -> Step:
        """The identity on which all rests. Unless it is `whole`, S is left out."""
        z = self.letters
        squares = sum_of([z.weighed(z.residual_squares), *filter(None, [z.prior_squares])])
        identity = z.checked(equation(squares, Sum((z.posterior_squares, Leaf(z.S)))))
        letters = [x for x in z.definitions if x != z.S or whole]
        definitions = (z.checked(equation(Leaf(x), z.definitions[x])) for x in letters)
        words: Prose = (opening, " Complete the square in ", z.beta, ", with the letters below.")
        if z.m0 is None:
            kind = "least-squares" if z.W is None else "weighted least-squares"
            words += (" Then ", z.mn, f" is the {kind} estimate, and ", Leaf(z.S), " is its ")
            words += (f"{'' if z.W is None else 'weighted '}residual sum of squares.",)
        else:
            words += (" Precisions add, and ", z.mn, " weights the prior mean and the data's own ")
            words += ("estimate by their precisions.",)
        if not z.settled and self.x is not None:
            words += (" All three depend on ", Leaf(self.x), ".")
        elif not whole:
            words += (" The remainder ", Leaf(z.S), " is free of ", z.beta, ".")
        return Step(words, (identity, *definitions), detail="brief")

    @cached_property
    def _joint_steps(self) -> list[Step]:
        z, model = self.letters, self.model
        opening = (
            "By Bayes' theorem, the posterior is proportional to the likelihood times the prior."
        )
        steps = [*self.model_steps(), *self.prior_steps()]
        steps.append(self._square_step(opening, whole=self.x is not None))
        (actual,) = (part.term.kernel for part in self.structure.evidence.parts)
        posed = Quantity(Label("the posterior"), actual)
        normal = _normal(z.mn, z.covariance(z.Vn))
        label = self._label("p", " | data")
        if self.x is None:
            kernel = z.bell(ONE, z.posterior_squares, in_units=model.scaled)
            words: Prose = (
                "That leaves the kernel of a normal distribution, so ",
                Label("", arguments=(z.beta, " | data")),
                " ~ ",
            )
            chains = [self._chain(label, kernel, actual=posed)]
            steps.append(Step((*words, normal, "."), tuple(chains), detail="brief"))
            return [*steps, *self._number_steps(whole=False)]
        front = z.unit_power(-z.n / 2) * self._prior_front * z.scale_shape
        terms = [z.posterior_squares, Leaf(z.S)]
        if z.conjugate is not None and z.conjugate[1] != 0:
            front /= exponential(front.exponent)
            terms.append(show(2 * z.conjugate[1]))
        joint = z.bell(front, sum_of(terms), in_units=model.scaled)
        chains = [self._chain(label, joint, actual=posed)]
        given = naming.conditional(z.beta.expr, (Leaf(self.x), ", data"))
        words = (
            *("In ", z.beta, " that is the kernel of a normal distribution, so ", given, " ~ "),
            *(normal, ". Integrating ", z.beta, " out leaves "),
        )
        own = naming.density_label([self.x], given_data=True)
        chain = proportional(own, [self._scale_posterior], [self.x])
        chains.append(z.checked(replace(chain, posed=self._actual(self.x))))
        if z.updated is None:
            words += ("a density of ", Leaf(self.x), " whose integrals are found numerically.")
            if self.structure.evidence.kernel.closed:
                words = (*words[:-1], " that is the second formula below.")
        else:
            words += (*z.scale_follows(numbers=False), ".")
            chains += map(self.legend.in_letters, self._updates)
        steps.append(Step(words, tuple(chains), detail="brief"))
        return [*steps, *self._number_steps(whole=True)]

    def _actual(self, x: Symbol) -> Node:
        """The model's own marginal, which the engine finds without matrices."""
        joint = [part.term for part in self.structure.evidence.parts]
        (term,) = marginalise(joint, frozenset({x}))[0]
        body: Node = Quantity(naming.density_label([x]), term.kernel)
        for y, axis in term.region.axes.items():
            body = body if y == x else show_over(body, y, axis)
        return body

    @property
    def _scale_posterior(self) -> Node:
        z, front = self.letters, show_arranged(self.letters.scale_kernel)
        if z.settled:
            return front
        bell = z.bell(ONE, Leaf(z.S), in_units=False)
        return scaled(_1, [front, Call("sqrt", (determinant(z.Vn),)), bell])

    @property
    def _updates(self) -> list[Equation]:
        """aₙ = a + n/2 and bₙ = b + S/2."""
        gains = (self.letters.freedom, variable(self.letters.S))
        triples = zip(self.letters.updated or (), self.letters.conjugate or (), gains, strict=False)
        return [
            equation(show(after), sum_of([*[show(before)] * (before != 0), half]))
            for after, before, gain in triples
            for half in [Fraction(show(gain), number(2))]
        ]

    def _number_steps(self, *, whole: bool, more: Sequence[Equation] = ()) -> Iterator[Step]:
        z, legend, model = self.letters, self.legend, self.model
        yield from data_table(model.frame)
        count = len(model.coefficients)
        priors = [x for x in (z.m0, z.V0 or z.precision) if isinstance(x, Leaf)]
        sums = [z.XtX, z.Xty, *[z.yty] * whole]
        pairs = [(s, z.sums[s]) for s in sums] + [(x, z.meanings[x.expr]) for x in priors]
        if z.settled:
            pairs += ((Leaf(x), z.values[x]) for x in z.definitions if x != z.S or whole)
        readable = (
            (left, right)
            for left, right in pairs
            if not (isinstance(right, Matrix) and right.width > _MOST_SHOWN)
            and not (count > 2 and left in (z.Vn, z.mn) and symbols_of(legend.values[z.S]))
        )
        chains = [z.checked(equation(*pair)) for pair in readable]
        for letter, formula in (chain.sides for chain in self._updates):
            value = show(as_constant(scalar_of(legend.with_numbers(letter))))
            sides = letter, legend.with_numbers(formula), value
            chains.append(legend.in_numbers(equation(*sides)))
        counts = (z.k, z.proper) if self.x is not None and model.scaled else ()
        given = [x for s in (z.n, *counts, z.unit) for x in symbols_of(s) if x in legend.values]
        words: Prose = ("Here ", *legend.listing([*dict.fromkeys(given)]), ".")
        if z.scale is not None and z.scale.letters:
            words += (" The prior has ", *legend.listing(z.scale.letters), ".")
        if count > _MOST_SHOWN:
            words += (f" The matrices of {count} rows and columns are not shown.",)
        numbers = (*model.means, *(1 / p for p in model.precisions if p), model.unit)
        typed = in_decimals(model.frame) or any(map(is_decimal, numbers))
        yield Step(words, (*chains, *more), detail="brief", from_decimals=typed)

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        yield from self._joint_steps
        yield from () if x is None else self._marginal(x).own

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        return None if x is None else self._marginal(x).lettered

    def _marginal(self, x: Symbol) -> Sequel:
        if x not in self._marginals:
            z = self.letters
            self._marginals[x] = of_scale(z) if x == self.x else of_coefficient(z, x)
        return self._marginals[x]

    def combination(self, s: Scalar) -> Sequel | None:
        return of_combination(self.letters, s)

    def prediction(self, sampling: Named, new: Symbol) -> Sequel | None:
        return of_observation(self.letters, sampling, new)

    # The marginal likelihood

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        constants = (p.terms[0].kernel for p in self.model.priors if not p.proper)
        return None if any(kernel != ONE for kernel in constants) else self._evidence_steps(label)

    def _evidence_steps(self, label: Label) -> Iterator[Step]:
        z, model, legend = self.letters, self.model, self.legend
        evidence = self.structure.evidence.kernel
        yield from self.model_steps()
        yield from self.prior_steps()
        opening = "The marginal likelihood is the integral of the likelihood times the prior."
        yield self._square_step(opening, whole=True)
        above: list[Node] = [*map(determinant, filter(None, [z.W])), determinant(z.Vn)]
        words: Prose = ("The integral over ", z.beta, " is that of a normal kernel, and here ")
        words += ("every constant counts.",)
        others = [p for p in model.precisions if p not in (0, 1)]
        if z.V0 is None and z.precision is not None and others:
            above += (quoted(p, arranged(p)) for p in others)
            words += (" Under the root stands the product of those diagonal entries of ",)
            words += (z.precision, " that are not zero.")
        ratio = times(*above) if z.V0 is None else Fraction(times(*above), determinant(z.V0))
        root = Call("sqrt", (ratio,))
        front = power(2 * PI, -(z.n - z.k + z.proper) / 2)
        spread = z.unit_power(-z.freedom / 2)
        if z.scale is None:
            formula = scaled(_1, [show_arranged(front * spread), root, self._remainder])
            chains = [equation(label, formula)]
        else:
            density, axis = z.scale.term.kernel, z.scale.term.region.axes[z.scale.x]
            if z.scale.stated.cut is not None:  # its letters leave out the rescaling
                density, axis = reduced(z.scale.stated.terms[0]).kernel, z.scale.stated.cut
            body = [show_arranged(density * spread), *[root] * (not z.settled)]
            integral = show_over(scaled(_1, [*body, self._remainder]), z.scale.x, axis)
            formula = scaled(_1, [show_arranged(front), *[root] * z.settled, integral])
            chains = [equation(label, formula)]
            if z.updated is not None:
                (a, b), k = z.updated, degree_of(z.unit) or 1
                constant = z.scale.term.kernel.flat.split(frozenset({z.scale.x}))[1]
                area = constant * gamma(a) * power(b, -a) / abs(k)
                closed = scaled(_1, [show_arranged(front), root, show_arranged(area)])
                chains = [equation(label, formula, closed)]
                chains += map(legend.in_letters, self._updates)
                family = "an inverse gamma" if k > 0 else "a gamma"
                words += (f" What is left is {family} integral.",)
        yield Step(words, (z.checked(chains[0]), *chains[1:]), detail="brief")
        volumes = [determinant(m) for m in (z.W, z.V0, *[z.Vn] * z.settled) if m is not None]
        more = [z.checked(equation(d, arranged(z.worth(d)))) for d in volumes]
        yield from self._number_steps(whole=True, more=more)
        words = ("The integral is found numerically, to certified digits.",)
        if z.scale is None or z.updated is not None:
            words = ("Put these into the formula.",)
            known = {chain.sides[0]: chain.sides[-1] for chain in more}
            sides = [without_ones(legend.with_numbers(abbreviated(chains[0].sides[-1], known)))]
        else:
            words, sides = ("The integral has this value.",) if evidence.closed else words, []
        last = legend.in_numbers(evaluation(label, *sides, value=evidence))
        yield Step(words, (last,), detail="brief")

    @property
    def _remainder(self) -> Node:
        return self.letters.bell(ONE, Leaf(self.letters.S), in_units=self.model.scaled)


def _with_first(name: Node, argument: Node) -> Node:
    assert isinstance(name, Label)
    return replace(name, arguments=(argument, *name.arguments[1:]))


def _normal(mean: Node, covariance: Node) -> Node:
    return Label("Normal", arguments=(mean, ", ", covariance))
