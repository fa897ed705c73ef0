"""The letters of a linear model, and the formulas in matrices that they make."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential, power
from symbayes.algebra.regions import HALF_LINE
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_arranged, show_named
from symbayes.derivation.formulas import less, number, product_of, quotient, scaled
from symbayes.derivation.matrices import (
    MatrixAlgebra,
    diagonal,
    inverse,
    transpose,
    vector,
)
from symbayes.derivation.shortest_forms import abbreviated, arranged
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
    Label,
    Leaf,
    Matrix,
    Negative,
    Node,
    Prose,
    Sum,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of, variable
from symbayes.explanation.lessons.linear.model import LinearModel, degree_of
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import (
    LetteredPrior,
    lettered_prior,
    one_term,
    shape,
    subscripted,
    with_values,
)
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.runtime.lazy import cached_property

_0, _1 = fmpq(0), fmpq(1)
_PAIRS = (("a", "b"), ("alpha", "lambda"), ("g", "h"))  # for a shape and a scale


def times(*factors: Node | None) -> Node:
    return product_of([*filter(None, factors)])


def quadratic(z: Node, middle: Node | None) -> Node:
    """zᵀAz."""
    return times(transpose(z), middle, z)


class LinearLetters:
    """X, y, β, the prior's μ₀ and V₀, the posterior's μₙ and Vₙ, and the sum of squares S.

    With some flat priors and some normal ones, the prior is stated by its precision Λ₀.
    """

    def __init__(self, model: LinearModel, legend: Legend, suffix: str) -> None:
        self.model, self.legend, self.suffix = model, legend, suffix
        for column in model.frame.columns:
            legend.reserve(column.name)
        self.n = legend.given(model.rows.size, "n", "N")
        self.meanings: dict[Symbol, Node] = {}
        self.below = str(self.n) if len(str(self.n)) == 1 else "1"
        self._name_data()
        count, flat = len(model.coefficients), len(model.flat)
        self.k = legend.given(fmpq(count), *self._marked("k", "K", "d"))
        self.proper: Scalar = self.k if not flat else _0
        """The number of coefficients with a normal prior."""
        if 0 < flat < count:
            self.proper = legend.given(fmpq(count - flat), *self._marked("r", "l", "j"))
        self.unit = model.unit
        if not symbols_of(model.unit) and (model.unit != 1 or model.weight == 1):
            self.unit = legend.given(model.unit, "sigma", "omega", squared=True)
        self._name_prior()
        self._name_posterior()
        self.variables = (*model.coefficients, *(model.scale.variables if model.scale else ()))
        self.settled = model.scaled or model.scale is None
        """Whether Vₙ, mₙ and S are free of parameters."""
        self.freedom = self.n - self.k + self.proper if model.scaled else self.n
        """The power of 1/σ that is left when β is integrated out."""
        if self.settled:
            legend.set(self.S, self.worth(Leaf(self.S)))
        self.updated: tuple[Scalar, Scalar] | None = None
        """aₙ and bₙ, if the prior is `conjugate`."""
        if self.conjugate is not None:
            (a, b), names = self.conjugate, iter(self._marked(*self.stems, below=self.below))
            self.updated = (
                legend.define(a + self.freedom / 2, next(names)),
                legend.define(b + variable(self.S) / 2, next(names)),
            )

    def _marked(self, *stems: str, below: str = "") -> list[str]:
        """A hypothesis has the subscript to itself, so a prime then marks its posterior."""
        prime = "'" * bool(self.suffix and below == self.below)
        return [subscripted(stem, self.suffix or below) + prime for stem in stems]

    def _letter(self, meaning: Node, *wishes: str) -> Leaf:
        self.meanings[letter := self.legend.letter(*wishes)] = meaning
        return Leaf(letter)

    def _name_data(self) -> None:
        model = self.model

        def column(*entries: Scalar) -> Matrix:
            return Matrix(tuple(map(arranged, entries)), len(entries), model.frame)

        stems = (model.rows.datum.column,) * (model.offset == 0) + ("z", "u", "r")
        self.y = self._letter(column(model.response), *stems)
        self.X = self._letter(column(*model.design), *self._marked("X", "Z"))
        greek = [s for s in ("beta", "theta", "gamma") if self.legend.is_free(s)]
        self.beta = self._letter(vector(map(Leaf, model.coefficients)), *greek, "phi")
        self.W: Leaf | None = None
        if model.weight != 1:
            self.W = self._letter(Call("diag", (column(model.weight),)), "W", "Q")
        self.XtX, self.Xty = (times(transpose(self.X), self.W, z) for z in (self.X, self.y))
        self.yty = quadratic(self.y, self.W)

    def _name_prior(self) -> None:
        model = self.model
        self.centre = self.legend.stem("mu", "xi", own=False)
        self.spreads = ("V", "C") if self.legend.is_free("v") else ("C", "V")
        self.m0: Leaf | None = None
        self.V0: Leaf | None = None
        self.precision: Node | None = None
        if self.proper != 0:
            means = vector(map(show, model.means))
            self.m0 = self._letter(means, *self._marked(self.centre, "xi", below="0"))
        if not model.flat:
            spreads = diagonal(arranged(cancel(1 / p)) for p in model.precisions)
            if model.covariance:
                entries = tuple(arranged(s) for row in model.covariance for s in row)
                spreads = Matrix(entries, len(model.covariance))
            self.V0 = self._letter(spreads, *self._marked(*self.spreads, below="0"))
            self.precision = inverse(self.V0)
        elif self.proper != 0:
            precisions = diagonal(map(arranged, model.precisions))
            self.precision = self._letter(precisions, *self._marked("Lambda", "P", below="0"))
        self.scale = None if model.scale is None else self._scale_prior()

    def _scale_prior(self) -> LetteredPrior:
        part, legend = self.model.scale, self.legend
        assert part is not None
        (x,), named = part.variables, part.named
        free = (pair for pair in _PAIRS if all(legend.stem(s, "") == s for s in pair))
        self.stems = next(free, _PAIRS[0])
        conjugate = ("InverseGamma", 1), ("Gamma", -1)
        if named is None or part.cut or (named.family, degree_of(self.unit)) not in conjugate:
            return lettered_prior(part, frozenset({x}), legend, self.suffix)
        before, arguments = len(legend.values), dict(named.arguments)
        for (name, value), stem in zip(named.arguments.items(), self.stems, strict=True):
            assert isinstance(value, fmpq | Poly)
            arguments[name] = legend.given(value, *self._marked(stem))
        term = one_term(named := Named(named.family, arguments), x)
        legend.assume(*term.region.given)
        return LetteredPrior(part, named, term, tuple(legend.values)[before:], self.suffix)

    def _name_posterior(self) -> None:
        """The definitions that complete the square."""
        legend, flat, below = self.legend, self.m0 is None, self.below
        estimate = f"{parts(self.beta.expr.name).stem}hat"
        self.Vn = Leaf(legend.letter(*self._marked(*self.spreads, below="" if flat else below)))
        wishes = self._marked(estimate) if flat else self._marked(self.centre, "xi", below=below)
        self.mn = Leaf(legend.letter(*wishes))
        self.S = legend.letter(*self._marked("S", "R", "Q"))
        gram, moment, squares = (self.weighed(z) for z in (self.XtX, self.Xty, self.yty))
        spread, centre, rest = inverse(gram), times(self.Vn, moment), [squares]
        fitted = times(transpose(self.mn), moment)
        if self.m0 is not None and self.precision is not None:
            spread = inverse(Sum((self.precision, gram)))
            centre = times(self.Vn, Sum((times(self.precision, self.m0), moment)))
            rest.append(quadratic(self.m0, self.precision))
            fitted = quadratic(self.mn, inverse(self.Vn))
        self.definitions = {
            self.Vn.expr: spread,
            self.mn.expr: centre,
            self.S: Sum((*rest, Negative(fitted))),
        }

    def weighed(self, node: Node) -> Node:
        """A term of the data, beside one of the prior."""
        return node if self.model.scaled else self.per_unit(node)

    def per_unit(self, node: Node, factor: int = 1) -> Node:
        """node / (factor · σ²)."""
        if self.unit == 1:
            return node if factor == 1 else Fraction(node, number(factor))
        if (degree_of(self.unit) or 1) < 0:
            return quotient(fmpq(1, factor), [quoted(1 / self.unit), node], [])
        return Fraction(node, quoted(self.unit) if factor == 1 else show(self.unit * factor))

    def unit_power(self, e: Scalar) -> Kernel:
        """σ² to a power."""
        k = degree_of(self.unit)
        return power(self.unit, e) if k is None else power(variable(*symbols_of(self.unit)), e * k)

    def bell(self, front: Kernel, squares: Node, *, in_units: bool) -> Node:
        """front × exp(−squares/2), or with 2σ² for the 2."""
        half = self.per_unit(squares, 2) if in_units else Fraction(squares, number(2))
        return scaled(_1, [show_arranged(front), Call("exp", (Negative(half),))])

    @property
    def residual_squares(self) -> Node:
        return quadratic(less(self.y, times(self.X, self.beta)), self.W)

    @property
    def prior_squares(self) -> Node | None:
        return self.m0 and quadratic(less(self.beta, self.m0), self.precision)

    @property
    def posterior_squares(self) -> Node:
        return quadratic(less(self.beta, self.mn), inverse(self.Vn))

    def covariance(self, matrix: Node) -> Node:
        """V₀ or Vₙ, or a part of one, with the unit that it is in."""
        if not self.model.scaled or self.unit == 1:
            return matrix
        negative = (degree_of(self.unit) or 1) < 0
        return (
            Fraction(matrix, quoted(1 / self.unit))
            if negative
            else times(quoted(self.unit), matrix)
        )

    @cached_property
    def conjugate(self) -> tuple[Scalar, Scalar] | None:
        """(a, b), if the prior of σ² has the form (σ²)^(−a − 1) exp(−b/σ²), and that of β is in
        its units. In a parameter x with σ² = x^k, that form is x^(−ka − 1) exp(−b/σ²)."""
        if self.scale is None or not self.model.scaled:
            return None
        x, region, k = self.scale.x, self.scale.term.region, degree_of(self.unit)
        varying = self.scale.term.kernel.flat.split(frozenset({x}))[0]
        a, b = -(varying.powers.get(variable(x), _0) + 1) / (k or 1), -varying.exponent * self.unit
        whole = region.axes[x] == HALF_LINE and not region.conditions
        simple = varying.powers.keys() <= {variable(x)} and x not in symbols_of(a) | symbols_of(b)
        return (a, b) if whole and simple else None

    @property
    def scale_shape(self) -> Kernel:
        return (
            ONE if self.scale is None else shape(self.scale.term.kernel, frozenset({self.scale.x}))
        )

    @property
    def scale_kernel(self) -> Kernel:
        """The marginal of the scale, but for a factor √|Vₙ| exp(−S/2) unless that is `settled`."""
        if self.updated is not None:
            (a, b), x = self.updated, variable(*symbols_of(self.unit))
            return self.unit_power(-a) * power(x, -1) * exponential(-b / self.unit)
        rest = exponential(-variable(self.S) / self.unit / 2) if self.settled else ONE
        return self.scale_shape * self.unit_power(-self.freedom / 2) * rest

    def scale_family(self) -> tuple[Scalar, Named]:
        """The power of the scale parameter that follows a family, and that family."""
        assert self.updated is not None
        a, b = self.updated
        if (degree_of(self.unit) or 1) < 0:
            return 1 / self.unit, Named("Gamma", {"shape": a, "rate": b})
        return self.unit, Named("InverseGamma", {"shape": a, "scale": b})

    def scale_follows(self, *, numbers: bool) -> Prose:
        subject, named = self.scale_family()
        named = with_values(named, self.legend.values) if numbers else named
        return Label("", arguments=(quoted(subject), " | data")), " ~ ", show_named(*named)

    # Numbers

    @cached_property
    def sums(self) -> dict[Node, Node]:
        """XᵀX, Xᵀy and yᵀy in numbers."""
        gram, moment, squares = self.model.cross_products
        return {
            self.XtX: gram.reduced().node(),
            self.Xty: moment.reduced().node(),
            self.yty: show(squares),
        }

    def _filled(self, node: Node, values: dict[Symbol, Node]) -> Node:
        return self.legend.with_numbers(put_in(abbreviated(node, self.sums), values))

    @cached_property
    def values(self) -> dict[Symbol, Node]:
        """Every matrix and S, worked out. Unless the model is `scaled`, they hold the unit."""
        found, algebra = dict(self.meanings), MatrixAlgebra()
        for letter, formula in self.definitions.items():
            array = algebra.array(self._filled(formula, found)).reduced()
            found[letter] = show(array.at(0)) if letter == self.S else array.node()
        return found

    def worth(self, node: Node, vectors: Mapping[Symbol, Node] | None = None) -> Scalar:
        """A formula that is one number."""
        filled = self._filled(node, {**self.values, **(vectors or {})})
        return MatrixAlgebra().array(filled).reduced().at(0)

    def checked(self, chain: Equation) -> Equation:
        """A chain that is true of this model's matrices and numbers, for every value of β."""
        ranges = () if self.scale is None else self.scale.term.region.facts()
        chain = self.legend.in_numbers(replace(chain, assuming=ranges))
        return replace(chain, where=(*self.values.items(), *chain.where))
