"""Changes of variable in a multiple integral: their base, and those that are linear."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from flint import fmpq

from symbayes.algebra.curved_cuts import curved_slices
from symbayes.algebra.cuts import slices
from symbayes.algebra.kernel import ONE, Kernel, Values, as_kernel
from symbayes.algebra.regions import HALF_LINE, UNIT_INTERVAL, Axis, Interval, Region
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.algebra.terms import Term, times
from symbayes.derivation.display import quoted, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Node, Prose, Step, step
from symbayes.exact.polynomials import coefficients, linear
from symbayes.exact.scalars import UNIT, Poly, Scalar, Symbol, add, symbols_of, terms_of, variable
from symbayes.integration.rule import ChangeOfVariables, Factored, MultivariateRule, fresh
from symbayes.integration.rules.multivariate.normal_contrast import normal_contrast
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0, _1 = fmpq(0), fmpq(1)
_LINE, _NEGATIVE = Interval(), Interval(None, _0)


class JointChange(ChangeOfVariables, MultivariateRule):
    """A rule gives the integral `before`, what it is `changed` to, and its `reason`."""

    @property
    def before(self) -> Term:
        """The integral over the variables that change."""
        raise NotImplementedError

    @property
    def outside(self) -> Term:
        """The rest of the term, which `before` is to be multiplied by."""
        return Term(ONE)

    def changed(self) -> Iterable[Term | None]:
        """The integrals over the new variables, with None for one whose region is empty."""
        raise NotImplementedError

    @cached_property
    def after(self) -> tuple[Term, ...]:
        return tuple(filter(None, self.changed()))

    @property
    def remainder(self) -> tuple[Term, ...]:
        return times(self.after, [self.outside])

    def sides(self) -> tuple[Node, Node]:
        return show_integral([self.before]), show_integral(self.after)


def substituted(
    term: Term, images: Values, jacobian: Kernel | Scalar, region: Region
) -> Term | None:
    """The term with images put for old variables, times the Jacobian, on the new ones' region."""
    changed = term.subs(images)
    return changed and changed * Term(as_kernel(jacobian), region)


@record
class _InPlace(JointChange):
    """One variable x gives way to a new one, and the others stay."""

    term: Term
    x: Symbol

    @property
    def before(self) -> Term:
        return self.term


@record
class Contrast(_InPlace):
    """∫∫ f(x, y) over x − cy > k is ∫∫ f(δ + cy, y) over δ > k and the whole line of y.

    So a linear inequality in jointly Gaussian variables becomes a range of one new variable.
    `contrast` is x plus multiples of the other variables.
    """

    only_for = "conditions"

    contrast: Scalar

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        conditions = term.region.conditions
        gaussian = [
            x
            for x, axis in term.region.axes.items()
            if conditions
            and axis == _LINE
            and x not in keep
            and 2 in (coefficients(term.kernel.exponent, x) or ())
        ]
        for x in gaussian:
            forms = {_form(c.scalar, x, gaussian) for c in conditions if x in c.symbols}
            if len(forms) == 1 and (form := forms.pop()) is not None and form != variable(x):
                return cls(term, x, form)
        return None

    def factored(self) -> Factored | None:
        return normal_contrast(self.term, self.contrast)

    @cached_property
    def _delta(self) -> Poly:
        return variable(fresh(self.term, "delta")[0])

    def changed(self) -> Iterator[Term | None]:
        image = self._delta + variable(self.x) - self.contrast
        line = Region({self._delta.lone_generator: _LINE})
        yield substituted(self.term, {self.x: image}, _1, line)

    @property
    def reason(self) -> Prose:
        delta = show(self._delta)
        return (
            *("The condition concerns ", delta, " = ", quoted(self.contrast), " alone. Use "),
            *(delta, " in place of ", show(variable(self.x))),
            ": the exponent stays quadratic, and the other variables run over the whole line.",
        )


def _form(s: Scalar, x: Symbol, gaussian: list[Symbol]) -> Scalar | None:
    """The part of a scalar that is linear in the Gaussian variables, scaled so that x has 1."""
    slopes: dict[Symbol, Scalar] = {}
    for y in gaussian:
        line = linear(s, y)
        if line is None or not symbols_of(line[1]).isdisjoint(gaussian):
            return None
        slopes[y] = line[1]
    if symbols_of(slopes[x]) or slopes[x] == _0:
        return None
    return add(variable(y) * slope / slopes[x] for y, slope in slopes.items())


@record
class Rescaling(_InPlace):
    """∫₀^∞ f(x) dx = ∫₀^∞ f(su) s du, for a `scale` s > 0 that depends on another variable y.

    It puts a standardised Gaussian variable back in the units of its scale, where that leaves an
    exponent such as −(a − x√y)²/y with a single power of y.
    """

    y: Symbol
    image: Scalar
    rescaled: Term

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region, exponent = term.region, term.kernel.exponent
        if exponent == 0 or region.conditions or region.simplices:
            return None
        rays = {
            x: a for x, a in region.axes.items() if x not in keep and a in (HALF_LINE, _NEGATIVE)
        }
        for x, axis in rays.items():
            squared = (x, 2) in UNIT.union(*terms_of(exponent))
            powers = coefficients(exponent, x) if squared else None
            if not powers or powers.keys() != {0, 1, 2}:
                continue
            for y in (y for y in rays if y != x and not _has_one_power(exponent, y)):
                scale = as_kernel(powers[1]).flat.split(frozenset({y}))[0].exact
                if sign_on(scale, region) != 1 or may_vanish(scale, region):
                    continue
                (u,) = fresh(term, "u")
                image = variable(u) * scale
                rescaled = substituted(term, {x: image}, scale, Region({u: axis}))
                if rescaled and _has_one_power(rescaled.kernel.exponent, y):
                    return cls(term, x, y, image, rescaled)
        return None

    def changed(self) -> Iterator[Term]:
        yield self.rescaled

    @property
    def reason(self) -> Prose:
        return (
            *("Put ", quoted(self.image), " for ", show(variable(self.x)), ". The limits stay as "),
            *("they are, and the exponent is left with one power of ", show(variable(self.y)), "."),
        )


def _has_one_power(exponent: Scalar, y: Symbol) -> bool:
    powers = coefficients(exponent, y)
    return powers is not None and len(powers.keys() - {0}) <= 1


class _AffineMap(NamedTuple):
    """x = `image`, which takes an axis with constant ends onto a range of x."""

    image: Scalar
    jacobian: Scalar
    axis: Interval

    @classmethod
    def onto(cls, axis: Axis, u: Scalar) -> Self:
        if axis.lower is None:
            return cls(u, _1, _LINE) if axis.upper is None else cls(axis.upper - u, _1, HALF_LINE)
        if axis.upper is None:
            return cls(axis.lower + u, _1, HALF_LINE)
        width = axis.upper - axis.lower
        return cls(axis.lower + width * u, width, UNIT_INTERVAL)


@record
class Straightening(_InPlace):
    """∫ f(x) dx from a(y) to b(y) = (b − a) ∫₀¹ f(a + (b − a) u) du.

    So a region of two variables with a slanting edge becomes rectangles, for quadrature.
    """

    u: Symbol
    pieces: tuple[tuple[_AffineMap, Region], ...]
    """For each range of x, its map and the region of the other variable."""

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        smooth = all(isinstance(axis, Interval) for axis in region.axes.values())
        slanting = any(len(c.symbols) == 2 for c in region.conditions)
        if keep or region.simplices or term.symbols != region.variables:
            return None
        if not (smooth and slanting and len(region.axes) == 2):
            return None
        options = [(x, ranges) for x in region.axes if (ranges := slices(region, x))]
        options = options or [(x, r) for x in region.axes if (r := curved_slices(region, x))]
        if not options:
            return None
        x, ranges = min(options, key=lambda o: (len(o[1]), _sharpness(term, o[0])))
        (u,) = fresh(term, "u")
        pieces = tuple((_AffineMap.onto(axis, variable(u)), rest) for axis, rest in ranges)
        return cls(term, x, u, pieces)

    def changed(self) -> Iterator[Term | None]:
        for (image, jacobian, axis), rest in self.pieces:
            piece = Term(self.term.kernel, rest)
            yield substituted(piece, {self.x: image}, jacobian, Region({self.u: axis}))

    @property
    def reason(self) -> Prose:
        x = show(variable(self.x))
        if len(self.pieces) > 1:
            return (
                "Split the region where its limits change, and rescale ",
                x,
                " to constant limits.",
            )
        image = quoted(self.pieces[0][0].image)
        return ("Put ", image, " for ", x, ", so that the limits are constants.")

    def steps(self) -> Iterator[Step]:
        return super().steps() if len(self.pieces) == 1 else iter([step(self.reason)])


def _sharpness(term: Term, x: Symbol) -> fmpq:
    """The total of the powers that hold x. Rescaling a sharp peak makes it a slanting ridge."""
    powers = term.kernel.split(frozenset({x}))[0].powers.values()
    return sum((abs(e) for e in powers if isinstance(e, fmpq)), _0)
