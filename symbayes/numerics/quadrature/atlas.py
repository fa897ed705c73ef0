"""One tree of cells for a weight w, shared by every integral of w times a smooth function h.

A posterior's normaliser, its moments and all its marginals have the same w. Its bounds and its
values are the costly part, and are found once. On a panel |wh| is at most the product of the two
bounds, so the error of the rule grows by a bound for |h| on the panel's ellipses.
"""

import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from operator import mul

from flint import arb, fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential
from symbayes.algebra.regions import Interval
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.numerics.quadrature import gauss_legendre
from symbayes.numerics.quadrature.cell_bounds import beside, in_time, is_power_series
from symbayes.numerics.quadrature.compiler import Compiler
from symbayes.numerics.quadrature.forms import ridge, with_rising_factorials
from symbayes.numerics.quadrature.gauss_legendre import Cell, CellTree, Margin, Mesh
from symbayes.numerics.quadrature.half_ranges import (
    COMPILED_BITS,
    budget,
    factoriser,
    half_range_integrands,
)
from symbayes.numerics.quadrature.nodes import ProductNode, sign
from symbayes.numerics.quadrature.points import GridEvaluator
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import bounded, progress

_MOST_DEGREE = 12  # the sum of the powers in an h that leaves the peak of w where it is
_IN_USE: "deque[weakref.ref[Atlas]]" = deque(maxlen=16)
"""The latest atlases. Each lasts only as long as some integral or marginal holds it."""


def plane_bits(bits: int) -> tuple[int, int]:
    """An accuracy of at least so many bits and its working precision. Each is one of a few, so
    that requests share their meshes and their values."""
    bits = -(-bits // 2) * 2
    return bits, -(-(bits + 36) // 32) * 32


class Atlas:
    """A kernel on one or two intervals, compiled for this working precision or a lower one.

    `images` has each variable in terms of the `axes`, if those are others that suit it better.
    """

    def __init__(
        self, kernel: Kernel, axes: Mapping[Symbol, Interval], *, turn: bool, tails: bool = False
    ) -> None:
        """With `tails`, even a half range that could do without its tail is in t."""
        self.kernel, self.posed = kernel.flat, dict(axes)
        self.precision = max(balls.precision(), COMPILED_BITS)
        self.images: dict[Symbol, Scalar] = {}
        self.axes, moved = self.posed, self.kernel
        if turn and (found := ridge(moved, axes)):
            self.images, self.axes, jacobian = found
            moved = moved.subs(self.images) * jacobian
        with balls.working(self.precision):
            self.parts = half_range_integrands(with_rising_factorials(moved), self.axes)
        if tails:
            self.parts = [part._replace(f=in_time(part), root=0) for part in self.parts]
        self.tree = CellTree(self.parts, len(axes))
        self._meshes: dict[int, Mesh] = {}
        self._integrals: dict[tuple[Kernel, int], arb] = {}
        self._finite: dict[Kernel, bool] = {}
        _IN_USE.appendleft(weakref.ref(self))

    def remade(self, *, tails: bool = False) -> "Atlas":
        """A new one in the same axes, for the working precision."""
        return Atlas(self.kernel, self.posed, turn=bool(self.images), tails=tails)

    @classmethod
    def of(
        cls, kernel: Kernel, axes: Mapping[Symbol, Interval], *, turn: bool = True
    ) -> tuple["Atlas", Kernel]:
        """An atlas, and the constant that its kernel must be multiplied by to give this one."""
        turn = turn and ridge(kernel.flat, axes) is not None
        for atlas, h in cls.near(kernel, axes):
            if not h.symbols and turn == bool(atlas.images):
                return atlas, h
        return cls(kernel, axes, turn=turn), ONE

    @staticmethod
    def near(kernel: Kernel, axes: Mapping[Symbol, Interval]) -> Iterator[tuple["Atlas", Kernel]]:
        """The atlases in use whose kernel, times some h of low degree, is this one."""
        for reference in list(_IN_USE)[::-1]:
            atlas = reference()
            if atlas is None or atlas.posed != axes or atlas.precision < balls.precision():
                continue
            ratio = (kernel.flat / atlas.kernel).flat
            if len(ratio.powers) > _MOST_DEGREE:
                continue
            h = with_rising_factorials(Kernel(ratio.coefficient, ratio.powers))
            powers = h.split(frozenset(axes))[0].powers.values()
            degree = sum(abs(e) if isinstance(e, fmpq) else _MOST_DEGREE + 1 for e in powers)
            if degree <= _MOST_DEGREE and not symbols_of(rest := cancel(ratio.exponent)):
                yield atlas, h * exponential(rest)

    @cached_property
    def compilers(self) -> dict[int, Compiler]:
        """For each half range, by the `id` of its integrand."""
        factored = factoriser(self.axes)
        return {id(part): Compiler(part.halves, factored) for part in self.parts}

    def mesh(self, bits: int, margin: Margin | None = None, share: float = 1) -> Mesh:
        """It is refused if it takes more than this share of what a quadrature is allowed."""
        if margin is not None:
            return self.tree.mesh(bits, budget(self.parts) * share, margin)
        if bits not in self._meshes:
            self._meshes[bits] = self.tree.mesh(bits, budget(self.parts))
        return self._meshes[bits]

    @cached_property
    def _bounded_cells(self) -> list[tuple[Cell, arb]] | None:
        return self.tree.bounded_cells(budget(self.parts) / 10)

    def is_finite(self, h: Kernel) -> bool:
        """Whether ∫ |wh| can be bounded."""
        if h not in self._finite:
            cells = self._bounded_cells
            self._finite[h] = cells is not None and (
                not h.symbols or _left_out(self._compiled(h), cells).is_finite()
            )
        return self._finite[h]

    def is_positive(self, h: Kernel) -> bool:
        """Whether the forms show that wh is never negative."""
        compiled = self._compiled(h)
        return all(sign(part.f) * sign(compiled[id(part)]) > 0 for part in self.parts)

    def _compiled(self, h: Kernel) -> dict[int, ProductNode]:
        moved = h.subs(self.images)
        return {key: compiler.kernel(moved) for key, compiler in self.compilers.items()}

    def integral(self, h: Kernel, bits: int) -> arb:
        """∫ wh on the mesh that gives ∫ w so many bits. It has fewer, or is NaN, if h is large
        where w is not."""
        varying, constant = h.split(frozenset(self.posed))
        bits, precision = plane_bits(bits)
        if (varying, bits) not in self._integrals:
            with balls.working(min(precision, self.precision)):
                self._integrals[varying, bits] = self._integral(varying, self.mesh(bits))
        found: arb = self._integrals[varying, bits] * constant.ball()
        return found

    def _integral(self, h: Kernel, mesh: Mesh) -> arb:
        if not h.symbols:
            return mesh.integral()
        compiled, at = self._compiled(h), {}
        for part in self.parts:
            if part.root and not is_power_series(compiled[id(part)], part.root):
                return arb.nan()
            at[id(part)] = GridEvaluator(part._replace(f=compiled[id(part)]), len(self.axes))
        found = PLUS_MINUS_ONE * _left_out(compiled, mesh.neglected)
        with bounded("quadrature"):
            for panel, degrees in progress(mesh.rules, "panels"):
                if not found.is_finite():
                    break
                cell, key = panel.cell, id(panel.cell.integrand)
                boxes = (cell.box(axis, max(e.rho, 3)) for axis, e in enumerate(panel.ellipses))
                most = sum(box.log_bound(compiled[key]).exp() for box in boxes)
                places, masses, error = gauss_legendre.masses(panel, degrees)
                found += sum(map(mul, masses, at[key](places)), PLUS_MINUS_ONE * error * most)
        return found


def _left_out(h: Mapping[int, ProductNode], cells: list[tuple[Cell, arb]]) -> arb:
    found = arb()
    for cell, mass in sorted(cells, key=lambda item: len(item[0].halves)):  # tails fail first
        if not (found := found + beside(h[id(cell.integrand)], cell, mass)).is_finite():
            break
    return found
