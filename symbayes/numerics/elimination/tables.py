"""The arithmetic of a plan, on NumPy arrays of whole numbers, of balls or of scalars."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_poly, fmpq, fmpz_poly

from symbayes.exact.scalars import Scalar
from symbayes.numerics.elimination.planning import Bucket, Scope
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

Array: TypeAlias = np.ndarray[Any, Any]
Domain: TypeAlias = Sequence[int] | Sequence[Scalar]
"""A variable's values: Python's integers in increasing order, if all are whole."""


@record
class Link:
    """The last variable of `scope` is a function of the others: `slopes` times each, if it has
    slopes. `find` gives the place of its value, at the places of theirs."""

    scope: Scope
    find: Callable[[], Array]
    slopes: tuple[int, int] | None = None

    @cached_property
    def places(self) -> Array:
        return self.find()


@record
class Ring:
    """A kind of number. FLINT multiplies its `polynomial`s, if it has any."""

    zero: Any
    one: Any
    polynomial: Any = None


WHOLE, BALLS = Ring(0, 1, fmpz_poly), Ring(arb(0), arb(1), arb_poly)
SCALARS = Ring(fmpq(0), fmpq(1))


def objects(items: Sequence[Any], shape: Sequence[int] | int = -1) -> Array:
    return np.fromiter(items, object, len(items)).reshape(shape)


def eliminate(
    buckets: Sequence[Bucket],
    factors: Sequence[Link | tuple[Scope, Array]],
    domains: Sequence[Domain],
    ring: Ring,
) -> Array:
    """The table that the last bucket leaves."""
    held = dict(enumerate(factors))
    found = np.array(ring.one, object)
    for number, bucket in enumerate(progress(buckets, "variables"), len(factors)):
        members = [held.pop(i) for i in bucket.members]
        links = [member for member in members if isinstance(member, Link)]
        tables = [member for member in members if not isinstance(member, Link)]
        if bucket.convolved and ring.polynomial:
            found = _convolved(bucket, links[0], tables, domains, ring)
        else:
            found = _summed(bucket, links, tables, domains, ring)
        held[number] = bucket.scope, found
    return found


def _summed(
    bucket: Bucket,
    links: list[Link],
    tables: list[tuple[Scope, Array]],
    domains: Sequence[Domain],
    ring: Ring,
) -> Array:
    determined = {link.scope[-1] for link in links}
    free = [x for x in bucket.scope + bucket.summed if x not in determined]
    shape = [len(domains[x]) for x in free]
    places = dict(zip(free, np.indices(shape, sparse=True), strict=True))
    for link in links:  # each comes after those that it depends on
        places[link.scope[-1]] = link.places[tuple(places[x] for x in link.scope[:-1])]
    product: Any = None
    for scope, table in sorted(tables, key=lambda pair: pair[1].size):
        spread = table[tuple(places[x] for x in scope)] if scope else table.reshape([1] * len(free))
        product = spread if product is None else product * spread
    product = np.asarray(ring.one if product is None else product, object)
    if list(product.shape) != shape:
        product = np.broadcast_to(product, shape)
    kept = [len(domains[x]) for x in bucket.scope]
    if determined.isdisjoint(bucket.scope):
        rows: Array = product.reshape(math.prod(kept), -1).sum(axis=1)
        return rows.reshape(kept)
    found = np.full(kept, ring.zero, object)
    np.add.at(found, tuple(np.broadcast_to(places[x], shape) for x in bucket.scope), product)
    return found


def _convolved(
    bucket: Bucket,
    link: Link,
    tables: list[tuple[Scope, Array]],
    domains: Sequence[Domain],
    ring: Ring,
) -> Array:
    """The link says that Σ slope × value is 0, so two generating functions give the third."""
    assert link.slopes is not None
    slopes = dict(zip(link.scope, (*link.slopes, -1), strict=True))
    product, shift = ring.polynomial([1]), 0
    for x in bucket.summed:
        own = [table for scope, table in tables if scope == (x,)]
        weights = math.prod(own[1:], start=own[0]).tolist() if own else None
        polynomial, least = generating_function(domains[x], slopes[x], weights, ring)
        product, shift = product * polynomial, shift + least
    (z,), coefficients = bucket.scope, product.coeffs()
    slope, count = -slopes[z], len(coefficients)
    values: Any = domains[z]
    powers = [slope * value - shift for value in values]
    return objects([coefficients[k] if 0 <= k < count else ring.zero for k in powers])


def generating_function(
    values: Any, slope: int, weights: list[Any] | None = None, ring: Ring = WHOLE
) -> tuple[Any, int]:
    """Σ weight × t^(slope × value) over t to its least power, and that power."""
    least, most = sorted((slope * values[0], slope * values[-1]))
    coefficients = weights or [ring.one] * len(values)
    if most - least >= len(values):
        sparse = dict(zip((slope * value for value in values), coefficients, strict=True))
        coefficients = [sparse.get(k, ring.zero) for k in range(least, most + 1)]
    elif slope < 0:
        coefficients = coefficients[::-1]
    return ring.polynomial(coefficients), least
