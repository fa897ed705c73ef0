"""A family with a location and a scale, written through its standard score."""

from __future__ import annotations

from flint import fmpq

from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.regions import Condition, Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import less
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.shortest_forms import abbreviated, arranged
from symbayes.derivation.tree import Call, Fraction, Negative, Node, Product, Sum
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, Symbol, symbols_of, unused_symbols, variable
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.formulas import Formula, figure
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.queries.density import LetteredDensity
from symbayes.integration.rule import Named
from symbayes.integration.univariate import Piece
from symbayes.runtime.records import record

_LOCATIONS, _SCALES = ("mean", "location"), ("sd", "variance", "scale")


@record
class StandardForm:
    """x = location + scale × z, where the `density` of z has only the other `shapes`."""

    location: Scalar
    scale: Scalar
    written_scale: Node
    shapes: tuple[Scalar, ...]
    density: LetteredDensity

    @classmethod
    def of(cls, d: LetteredDensity) -> StandardForm | None:
        if d.lettered.named is None or d.support != Interval():
            return None
        family, arguments = d.lettered.named
        given = {name: v for name, v in arguments.items() if not isinstance(v, str | tuple)}
        place, spread = (
            next((n for n in names if n in given), None) for names in (_LOCATIONS, _SCALES)
        )
        if place is None or spread is None:
            return None
        location, scale, unit = given.pop(place), given.pop(spread), spread
        shown = arranged(scale)
        if spread == "variance":
            scale, shown, unit = real_power(scale, HALF), Call("sqrt", (shown,)), "sd"
        others = {name: v for name, v in arguments.items() if name != spread}
        named = Named(family, others | {place: fmpq(0), unit: fmpq(1)})
        if not _is_location_and_scale(named, place, unit):
            return None
        z, legend = d.spare("z", "u"), d.legend.copy()
        legend.reserve(z.name)
        (term,) = Catalogued.of(named).terms_for((z,))
        density = LetteredDensity(Lettered((z,), term, legend, named))
        return cls(location, scale, shown, tuple(given.values()), density)

    @property
    def z(self) -> Symbol:
        return self.density.x

    @property
    def is_symmetric(self) -> bool:
        from symbayes.numerics.curves import centre

        return centre([Piece(None, None, (self.density.kernel,))], self.z) == 0

    def score(self, point: Scalar) -> Scalar:
        return (point - self.location) / self.scale

    def written_score(self, point: Scalar, worked: bool = False) -> Node:
        """(point − location)/scale, or its value once it is `worked` out."""
        if worked:
            return figure(self.density.legend.kernel_value(as_kernel(self.score(point))))
        if point == 0 and self.location != 0:
            return Negative(self._scaled(arranged(self.location)))
        shown = show(point)
        return self._scaled(shown if self.location == 0 else less(shown, arranged(self.location)))

    def _scaled(self, gap: Node) -> Node:
        return gap if self.scale == 1 else Fraction(gap, self.written_scale)

    def with_numbers(self, node: Node) -> Node:
        """The numbers put into a formula, with the scale as one number."""
        legend = self.density.legend
        scale = {self.written_scale: figure(legend.value(self.scale))}
        return legend.with_numbers(abbreviated(node, scale) if symbols_of(self.scale) else node)

    def quoted_score(self, point: Scalar, worked: bool = False) -> Node:
        return quoted(self.score(point), self.written_score(point, worked))

    def undone(self, score: Node, worked: bool = False, side: int = 1) -> Node:
        """location ± score · scale."""
        location, scale = arranged(self.location), self.written_scale
        if worked:
            location, scale = (
                figure(self.density.legend.value(s)) for s in (self.location, self.scale)
            )
        reach = Product((score, scale), dotted=True)
        return Sum((location, reach)) if side > 0 else less(location, reach)

    def mass_below(self) -> Node:
        """∫ f(u) du up to z."""
        u = self.density.spare("u", "v")
        body = show(self.density.kernel.subs({self.z: variable(u)}))
        return show_over(body, u, Interval(None, variable(self.z)))

    def moment_above(self) -> Formula | None:
        """∫ u f(u) du from z up."""
        u = self.density.spare("u", "v")
        term = self.density.terms[0].renamed({self.z: u}) * variable(u)
        above = term.region.where([Condition(variable(u) - variable(self.z))])
        return self.density.solved([Term(term.kernel, above)])


def _is_location_and_scale(standard: Named, place: str, unit: str) -> bool:
    """Whether p(m + sz) is proportional to the standard density at z."""
    z, m, s = unused_symbols(["z", "m", "s"], {x.name for x in standard.symbols})
    moved = Named(standard.family, standard.arguments | {place: variable(m), unit: variable(s)})
    general, plain = (Catalogued.of(named).terms_for((z,)) for named in (moved, standard))
    if len(general) != 1 or len(plain) != 1:
        return False
    ratio = general[0].kernel.subs({z: variable(m) + variable(s) * variable(z)}) / plain[0].kernel
    return z not in ratio.symbols
