"""Values at a peak, and the curvature there: exact where the peak is, and else certified."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

import sympy
from flint import arb, arb_mat, fmpq, fmpq_mat

from symbayes.algebra.kernel import Kernel, as_kernel, base_symbols, total
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import LongConstant, Scalar, Symbol, symbols_of, to_sympy, variable
from symbayes.numerics.derivatives import log_slope_terms, slope
from symbayes.numerics.jets import log_jet
from symbayes.numerics.roots import Bracket, CertifiedRoot, IsolatedRoot, Residuals, nearby
from symbayes.runtime.records import record

_GUARDS = (32, 128, 512, 2048)  # bits, against cancellation
_MOST_SURD_FACTORS = 12  # of a kernel that is multiplied out at an irrational point


@record
class _Enclosed:
    """A number that is known by its enclosures, as a root problem. `estimate` is its formula at
    rationals close to the peak."""

    name: str
    enclose: Callable[[], arb]
    estimate: Callable[[], Kernel]

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        for guard in _GUARDS:
            # Rounded up, so that the entries of one matrix share their work.
            with balls.working(-(-(bits + guard) // 128) * 128):
                if (ball := self.enclose()).rel_accuracy_bits() >= bits:
                    return Bracket(balls.midpoint(ball.lower()), balls.midpoint(ball.upper()))
        raise UnsolvedError(f"No digits of {self.name} could be certified: it may be exactly 0.")

    def residuals(self, near: fmpq) -> Residuals:
        return ((self.estimate(), as_kernel(near)),)

    def linearised(self, near: Scalar, box: arb) -> None:
        """It solves no equation of its own."""


class _AtRoot(IsolatedRoot):
    @property
    def remark(self) -> str:
        return "It has no short closed form, and its digits are certified."


def _number(name: str, enclose: Callable[[], arb], estimate: Callable[[], Kernel]) -> Kernel:
    return as_kernel(_AtRoot(_Enclosed(name, enclose, estimate), None))


class PeakPoint:
    """A point whose coordinates are formulas or certified roots."""

    def __init__(self, values: Mapping[Symbol, Scalar]) -> None:
        self.values = dict(values)
        self._plain = {x: s for x, s in values.items() if isinstance(s, fmpq) or symbols_of(s)}
        self._others = {x: s for x, s in values.items() if x not in self._plain}
        self._hessians: dict[tuple[int, int], arb_mat] = {}

    def value(self, kernel: Kernel, name: str) -> Kernel:
        """A kernel at the point."""
        kernel = kernel.subs(self._plain).flat
        varying, constant = kernel.split(frozenset(self._others))
        if not varying.symbols:
            return kernel
        surds = all(_is_surd(self._others[x]) for x in varying.symbols & self._others.keys())
        if varying.symbols - self._others.keys() or (surds and _is_short(varying)):
            return kernel.subs(self._others)
        return constant * _number(name, partial(self._ball, varying), partial(self._near, varying))

    def _ball(self, kernel: Kernel) -> arb:
        found: arb = kernel.ball({x: balls.ball(s) for x, s in self._others.items()})
        return found

    def _near(self, kernel: Kernel) -> Kernel:
        return kernel.subs({x: nearby(s) for x, s in self._others.items()})

    def curvature(self, kernel: Kernel, x: Symbol, y: Symbol) -> Kernel:
        """−∂² log(kernel) / ∂x ∂y at the point."""
        name = f"the curvature in {x} and {y}" if x != y else "the curvature"
        if self._suits_jets(kernel, x, y):
            enclose = partial(self._by_jet, kernel, x, y)
            return _number(name, enclose, partial(self._near_curvature, kernel, x, y))
        found = self.value(_curvature(kernel, x, y), name)
        return as_kernel(cancel(found.exact)) if found.closed and found.symbols else found

    def _suits_jets(self, kernel: Kernel, x: Symbol, y: Symbol) -> bool:
        """Whether many factors hold both, at a root. One jet then gives every entry."""
        if not kernel.symbols <= self._others.keys() or any(map(_is_surd, self._others.values())):
            return False
        if sum({x, y} <= base_symbols(base) for base in kernel.powers) <= _MOST_SURD_FACTORS:
            return False
        try:
            with balls.working(_GUARDS[1]):
                return bool(self._by_jet(kernel, x, y).is_finite())
        except UnsolvedError:
            return False

    def _by_jet(self, kernel: Kernel, x: Symbol, y: Symbol) -> arb:
        if (key := (id(kernel), balls.precision())) not in self._hessians:
            point = {z: balls.ball(s) for z, s in self._others.items()}
            self._hessians[key] = log_jet(kernel, point).hessian
        order = [*self._others]
        found: arb = -self._hessians[key][order.index(x), order.index(y)]
        return found

    def _near_curvature(self, kernel: Kernel, x: Symbol, y: Symbol) -> Kernel:
        return self._near(_curvature(kernel, x, y))

    def __reduce__(self) -> tuple[object, ...]:
        return PeakPoint, (self.values,)  # balls do not pickle


def _curvature(kernel: Kernel, x: Symbol, y: Symbol) -> Kernel:
    return -total(slope(term, y) for term in log_slope_terms(kernel, x) if y in term.symbols)


def as_number(value: Kernel) -> Scalar:
    """A value as an argument of a family. One with no short form prints as its digits."""
    s = value.exact
    if isinstance(s, fmpq) or symbols_of(s):
        return s
    if _is_surd(s) and not to_sympy(s).has(sympy.Add):
        return s
    return variable(LongConstant(to_sympy(s)))


def _is_surd(s: Scalar) -> bool:
    """Whether it is written with no root of an equation."""
    return not to_sympy(s).has(CertifiedRoot, sympy.CRootOf)


def _is_short(kernel: Kernel) -> bool:
    sizes = (len(getattr(base, "parts", ())) or 1 for base in kernel.powers)
    return sum(sizes) <= _MOST_SURD_FACTORS


class BallMatrix:
    """A matrix of constants with no closed forms, whose determinant and inverse Arb encloses."""

    def __init__(self, rows: list[list[Kernel]]) -> None:
        self.rows = rows

    def minor(self, size: int) -> Kernel:
        """The determinant of the first so many rows and columns."""
        return self._derived(f"the determinant of order {size}", size, None)

    def inverse(self, i: int, j: int) -> Kernel:
        return self._derived(f"the covariance {i + 1}, {j + 1}", len(self.rows), (i, j))

    def _derived(self, name: str, size: int, place: tuple[int, int] | None) -> Kernel:
        return _number(name, partial(self._ball, size, place), partial(self._near, size, place))

    def _ball(self, size: int, place: tuple[int, int] | None) -> arb:
        matrix = arb_mat([[entry.ball() for entry in row[:size]] for row in self.rows[:size]])
        found: arb = matrix.det() if place is None else matrix.inv(nonstop=True)[place]
        return found

    def _near(self, size: int, place: tuple[int, int] | None) -> Kernel:
        matrix = fmpq_mat([[nearby(entry) for entry in row[:size]] for row in self.rows[:size]])
        return as_kernel(matrix.det() if place is None else matrix.inv()[place])
