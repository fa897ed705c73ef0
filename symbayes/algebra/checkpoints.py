"""Checkpoints, which cut a long chain of arithmetic or updates into parts that recursion takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import sympy

from symbayes import limits
from symbayes.algebra.evaluation import short_fraction
from symbayes.algebra.factors import Logarithm, Posed, SolvedIntegral
from symbayes.algebra.kernel import Factor, Kernel, Total, Values, as_kernel, power
from symbayes.algebra.lookups import Lookup
from symbayes.errors import LimitError
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Poly, Scalar, Symbol, digits_of
from symbayes.runtime.graphs import postorder
from symbayes.runtime.lazy import cached_property

_MOST_LOOSE = 20  # factors of a constant, to which each update may add some
_MEASURED_DIGITS = 10**5  # estimates compound along a chain, so a value this short is measured


class Checkpoint(Factor):
    """A kernel that whatever is built on it takes for one opaque number.

    It asks the checkpoints before it for their ball or exact value earliest first, so that each
    finds its own inputs cached. With symbols, it unfolds to its formula instead.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        inside = postorder(_root(kernel), lambda f: _factors(*_inputs(f)))
        self.earlier = tuple(f for f in inside if isinstance(f, Checkpoint))
        self.height: int = 1 + max((c.height for c in self.earlier), default=0)
        self._facts = kernel.flat.symbols, kernel.closed, kernel.flat.positive

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self._facts[0]

    @property
    def closed(self) -> bool:
        return self._facts[1]

    @property
    def positive(self) -> bool:
        return self._facts[2]

    def unsettled(self, settled: Callable[[Checkpoint], bool]) -> list[Checkpoint]:
        """The checkpoints before it that are not yet settled, earliest first."""
        return list(postorder(self, lambda c: (e for e in c.earlier if not settled(e))))[:-1]

    def __getstate__(self) -> dict[str, Any]:
        """Those before it go first, earliest first, so that pickling does not recurse far."""
        return {"_before": self.unsettled(lambda _: False), **super().__getstate__()}

    def unfold(self) -> Kernel | None:
        return as_kernel(self.exact_once) if self.symbols else None

    def subs(self, values: Values) -> Kernel:
        return as_kernel(self.exact_once).subs(values)

    def ball(self, at: Point) -> Ball:
        for checkpoint in self.unsettled(Factor.has_ball):
            checkpoint.ball_once()
        return self.kernel.ball(at)

    def exact(self) -> Scalar:
        for checkpoint in self.unsettled(lambda c: "exact_once" in vars(c)):
            checkpoint.exact_once  # noqa: B018
        value = self.kernel.exact
        limits.require(
            _nesting(value),
            limits.VALUE_DEPTH,
            "levels of nesting or more to write down exactly",
            "Give any symbols values, and ask for .evalf(), which works at any depth.",
        )
        return value

    def digits(self) -> float:
        for checkpoint in self.unsettled(lambda c: "_digits" in vars(c)):
            checkpoint._digits  # noqa: B018
        return self._digits

    @cached_property
    def _digits(self) -> float:
        if any(c._digits == _MEASURED_DIGITS for c in self.earlier):
            return _MEASURED_DIGITS
        if not self.closed or self.kernel.digits > _MEASURED_DIGITS:
            return min(self.kernel.digits, 1e30)
        try:
            return digits_of(self.exact_once)
        except LimitError:  # too long for any printer to ask for, and `exact` gives the reason
            return _MEASURED_DIGITS


def settled(kernel: Kernel) -> Kernel:
    """The kernel, with its constant and those in its tables as fractions where they are short, and
    behind checkpoints where they are sums or long products."""
    varying, constant = kernel.split(kernel.symbols)
    tables = (base for base in varying.powers if isinstance(base, Lookup))
    varying = varying.rewritten(
        (t, power(_with_settled_cells(t), varying.powers[t])) for t in tables
    )
    if len(constant.flat.powers) > _MOST_LOOSE or any(map(_inputs, _factors(constant.flat))):
        constant = as_kernel(Checkpoint(constant.flat))
    number = short_fraction(constant)
    return varying * (constant.flat if number is None else number)


def _with_settled_cells(table: Lookup) -> Lookup:
    cells = (settled(cell) if isinstance(cell, Kernel) else cell for cell in table.cells)
    return replace(table, cells=tuple(cells))


def open_factors(kernel: Kernel) -> Iterator[Factor]:
    """The factors with no closed form that arithmetic has joined into a kernel, each once."""

    def inside(factor: Factor) -> Iterator[Factor]:
        parts = (factor.kernel,) if isinstance(factor, Checkpoint) else _parts(factor)
        return (f for part in parts for f in _factors(part.flat) if not f.closed)

    found = () if kernel.closed else postorder(_root(kernel), inside)
    return (f for f in found if not isinstance(f, Total | Logarithm | Checkpoint))


def _root(kernel: Kernel) -> Factor:
    return Total((kernel,))


def _parts(factor: Factor) -> tuple[Kernel, ...]:
    if isinstance(factor, Total):
        return factor.parts
    return (factor.argument,) if isinstance(factor, Logarithm) else ()


def _inputs(factor: Factor) -> tuple[Kernel, ...]:
    """Its parts, the cells of a table, or what a sum or an integral is of."""
    if isinstance(factor, Lookup):
        return tuple(cell for cell in factor.cells if isinstance(cell, Kernel))
    if isinstance(factor, SolvedIntegral):
        return (factor.value,)
    if isinstance(factor, Posed):
        return tuple(term.kernel for term in factor.terms)
    return _parts(factor)


def _factors(*kernels: Kernel) -> Iterator[Factor]:
    return (base for kernel in kernels for base in kernel.powers if isinstance(base, Factor))


def _nesting(value: Scalar) -> int:
    """How deep denominators and functions stand inside one another."""

    def inside(x: Any) -> tuple[Any, ...]:
        return x.generators if isinstance(x, Poly) else x.args if isinstance(x, sympy.Basic) else ()

    depths: dict[Any, int] = {}
    for x in postorder(value, inside) if isinstance(value, Poly) else ():
        depths[x] = 1 + max(map(depths.__getitem__, inside(x)), default=0)
    return max(depths.values(), default=0)
