"""Quantiles: the least x at which the distribution function reaches q."""

from bisect import bisect_left
from contextlib import suppress
from functools import cache, partial

from flint import arb, fmpq

from symbayes.algebra.cuts import in_order, slices
from symbayes.algebra.evaluation import compare, enclosure, short_value, sign
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import ONE, ZERO, Kernel, as_kernel, base_symbols, exponential, total
from symbayes.algebra.regions import Interval, Points, Region
from symbayes.algebra.sorting import position
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Explanation
from symbayes.distributions.queries.answers import answer, as_certified
from symbayes.distributions.queries.incremental_cdf import IncrementalCdf
from symbayes.errors import InputError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import coefficients, derivative
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, as_integer, symbols_of, variable
from symbayes.explanation.in_numbers import quantile_steps
from symbayes.integration import atoms, mixed_counts
from symbayes.integration.engine import integrate
from symbayes.integration.inverse_cdf import invert
from symbayes.integration.marginals import UnevaluatedMarginal
from symbayes.integration.mesh_areas import MeshCdf
from symbayes.integration.rule import Integrand
from symbayes.integration.univariate import Piece, Univariate
from symbayes.numerics.curves import centre
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import (
    COSTLY_BITS,
    ROOT_BITS,
    Bracket,
    CostlyRoot,
    IsolatedRoot,
    Residuals,
    algebraic_guess,
    least_integer,
    nearby,
    side_of,
    solve,
)
from symbayes.results.result import Result
from symbayes.runtime.records import compared

_SMALL = fmpq(1, 2**10)  # of a variable that is sought in units of its own
_FEW_COMPONENTS = 12  # of a mixture, whose integrals cost less than the import of NumPy
_USUAL_DEPTH = 3  # bits below 1 of a tail that a mesh's error bound has room for
_LEAST_ON_LINE = fmpq(1, 10**6)  # a smaller tail is quicker to integrate by itself
_CONFIRMING_BITS = 14
_MASS_DIGITS = 60  # digits of a probability that may stand in a closed form


def quantile(dist: Univariate, q: fmpq) -> Result:
    """The least x with P(X ≤ x) ≥ q. For q = 0 or 1 it is that end of the support."""
    if dist.symbols and (found := _symbolic(dist, q)) is not None:
        return found
    dist.require_numbers("this quantile")
    if q in (0, 1):
        return _end(dist, q)
    before, after = _atoms_around(dist, q) if dist.discrete else (None, None)
    if after is not None and (not dist.continuous or _compared(dist, after, q) < 0):
        value = answer(dist, after, partial(_jump, dist, after))
        return Result(value, quantile_steps.label(q), partial(quantile_steps.jump, dist, q, after))
    found = _by_symmetry(dist) if q == HALF else None
    return _within(dist, q, before, after) if found is None else found


def _by_symmetry(dist: Univariate) -> Result | None:
    """The centre of a symmetric density; or, if that lies in a gap, where the gap begins."""
    middle = None if dist.discrete else centre(dist.pieces, dist.x)
    if middle is None:
        return None
    if dist.symbols or any(_reaches(p, middle) for p in dist.pieces):
        return _exactly(dist, HALF, middle, partial(quantile_steps.symmetry, middle))
    ends = [p.upper for p in dist.pieces if p.upper is not None]
    start = [end for end in ends if balls.sign(middle - end) > 0][-1]
    return _exactly(dist, HALF, start, partial(quantile_steps.symmetric_gap, middle, start))


def _reaches(piece: Piece, value: Scalar) -> bool:
    """Whether the piece holds the points just to the left of a value."""
    above = piece.lower is None or balls.sign(value - piece.lower) > 0
    return above and (piece.upper is None or balls.sign(piece.upper - value) >= 0)


def _exactly(dist: Univariate, q: fmpq, value: Scalar, steps: Explanation) -> Result:
    kernel = answer(dist, value, partial(_residuals, dist, q, value))
    return Result(kernel, quantile_steps.label(q), steps)


def _jump(dist: Univariate, value: Scalar) -> Residuals:
    return as_certified(dist.between(None, value, short=True), dist.between(None, value))


def _end(dist: Univariate, q: fmpq) -> Result:
    side = 1 if q else -1
    if any(
        isinstance(b, UnevaluatedMarginal) and not b.tight
        for p in dist.parts
        for b in p.kernel.powers
    ):
        raise UnsolvedError(
            f"The ends of the support of {dist.x} could not be found. Give a q between 0 and 1."
        )
    end = dist.end(side)
    if end is None:
        raise InputError(
            f"The quantile at {q} is infinite, as the support has no {'upper' if q else 'lower'} "
            "end. Give a q strictly between 0 and 1."
        )
    # The data may have ruled out the outermost values of a finite prior.
    while not any(end in piece[:2] for piece in dist.pieces):
        if sign(atoms.probability(dist, end)):
            break
        inward = [*atoms.neighbours(dist, end, 1), *(e for p in dist.pieces for e in p[:2])]
        inward += [fmpq(balls.floor(end) - side)] * (atoms.counted(dist) is not None)
        inside = [v for v in inward if v is not None and balls.sign(end - v) == side]
        end = (max if q else min)(inside, key=in_order)
    value = answer(dist, end, partial(_jump, dist, end))
    return Result(value, quantile_steps.label(q), partial(quantile_steps.end, q, end))


def _atoms_around(dist: Univariate, q: fmpq) -> tuple[Scalar | None, Scalar | None]:
    """Of the values that may have probability, the last before the cdf reaches q, and the next."""
    mixed, share = mixed_counts.is_mixed(dist), float(arb(q))
    near = mixed_counts.near_quantile(dist, share) if mixed else dist.rough_quantiles([share])[0]
    with balls.working(64):
        guess = balls.midpoint(arb(near))

    def reached(value: Scalar) -> bool:
        return compare(dist.between(None, value), q) >= 0

    before: list[Scalar] = []
    after: list[Scalar] = []
    if values := atoms.listed(dist):
        start = position(values, guess - abs(guess) / 2**40)
        i = least_integer(lambda i: reached(values[i]), start, 0, len(values) - 1)
        before, after = values[max(i - 1, 0) : i], values[i : i + 1]
    if whole := atoms.counted(dist):
        least, most = as_integer(whole.lower), as_integer(whole.upper)
        cdf = mixed_counts.cumulative(dist) if mixed else None

        def holds(k: int) -> bool:
            return mixed_counts.reaches(dist, cdf, k, q) if cdf else reached(fmpq(k))

        k = least_integer(holds, int((guess + HALF).floor()), least, most)
        before += [fmpq(k - 1)] * (least is None or k > least)
        after += [fmpq(k)] * (most is None or k <= most)
    return max(before, key=in_order, default=None), min(after, key=in_order, default=None)


def _tail(dist: Univariate, value: Scalar, side: int) -> Kernel:
    """P(x < value) for side −1, and P(x ≥ value) for side 1."""
    return dist.between(value, None) if side > 0 else dist.between(None, value, short=True)


def _compared(dist: Univariate, value: Scalar, q: fmpq) -> int:
    """The sign of P(x < value) − q."""
    if q > HALF and not dist.discrete:
        return compare(1 - q, _tail(dist, value, 1))
    return compare(_tail(dist, value, -1), q)


def _within(dist: Univariate, q: fmpq, before: Scalar | None, after: Scalar | None) -> Result:
    """The quantile, which the density carries the cdf to, between two atoms."""
    pieces = [piece for p in dist.pieces if (piece := _clipped(p, before, after)) is not None]

    @cache
    def overshoot(i: int) -> int:
        upper = pieces[i].upper
        if upper is None or (i == len(pieces) - 1 and not dist.discrete):
            return 1
        return _compared(dist, upper, q)

    i = bisect_left(range(len(pieces)), 0, key=overshoot)
    lower, upper, kernels = pieces[i]
    if upper is not None and overshoot(i) == 0:
        return _exactly(dist, q, upper, partial(quantile_steps.proved, dist, q, upper))
    if (exponent := log_survival(dist)) is not None:
        axis, hazard = Interval(lower, upper), as_kernel(-derivative(exponent, dist.x))
        span = Integrand(hazard * exponential(exponent), dist.x, axis, Region({dist.x: axis}))
        if inverse := invert(span, q):
            steps = partial(quantile_steps.by_survival, dist, q, exponent, inverse.value)
            return _exactly(dist, q, inverse.value, steps)
    varying = {kernel.split(frozenset({dist.x}))[0] for kernel in kernels}
    if len(varying) == 1:
        span = Integrand(
            varying.pop(), dist.x, Interval(lower, upper), Region({dist.x: Interval(lower, upper)})
        )
        whole = len(dist.pieces) == 1 and not dist.discrete
        low = ZERO if lower is None or whole else dist.between(None, lower)
        high = ONE if upper is None or whole else _tail(dist, upper, -1)
        if (found := _inverted(dist, q, span, low, high)) is not None:
            return found
    problem = Quantile(dist, q, RangeMap(lower, upper))
    known, meshed = None, dist.mesh_cdf is not None
    # Over a constant from quadrature no root can be proved exact, so its digits can wait.
    if all(term.kernel.closed for term in dist.terms):
        known = problem.solved(COSTLY_BITS if meshed else ROOT_BITS)
        if (guess := algebraic_guess(known)) and meshed:
            # So few bits fit a short number by chance, and to refute it exactly can take minutes.
            with suppress(UnsolvedError):
                known = problem.solved(COSTLY_BITS + _CONFIRMING_BITS, known)
                guess = algebraic_guess(known)
        if guess is not None and _is_root(dist, q, guess):
            return _exactly(dist, q, guess, partial(quantile_steps.proved, dist, q, guess))
    value = as_kernel((CostlyRoot if meshed else IsolatedRoot)(problem, known))
    return Result(value, quantile_steps.label(q), partial(quantile_steps.search, dist, q, value))


def log_survival(dist: Univariate) -> Scalar | None:
    """The logarithm of P(X > x) if it is a quadratic, as for the first of some failures."""
    if dist.symbols or dist.discrete or len(dist.pieces) != 1:
        return None
    _, upper, kernels = dist.pieces[0]
    exponent = kernels[0].exponent
    degrees = {*(coefficients(exponent, dist.x) or ())}
    if upper is not None or len(kernels) < 2 or not {2} <= degrees <= {0, 1, 2}:
        return None
    if not all(k.exponent == exponent and _is_plain(k, dist.x) for k in kernels):
        return None
    hazard = total(k / exponential(exponent) for k in kernels).exact
    return exponent if cancel(hazard + derivative(exponent, dist.x)) == 0 else None


def _clipped(piece: Piece, lower: Scalar | None, upper: Scalar | None) -> Piece | None:
    a = max((e for e in (piece.lower, lower) if e is not None), key=in_order, default=None)
    b = min((e for e in (piece.upper, upper) if e is not None), key=in_order, default=None)
    return Piece(a, b, piece.kernels) if a is None or b is None or balls.sign(b - a) > 0 else None


def _is_root(dist: Univariate, q: fmpq, value: Scalar) -> bool:
    found = short_value(_tail(dist, value, -1))
    return found is not None and cancel(found - q) == 0


def _inverted(
    dist: Univariate, q: fmpq, span: Integrand, start: Kernel, stop: Kernel
) -> Result | None:
    """The closed form on a span, over which the cdf goes from `start` to `stop`."""
    low, high = short_value(start, _MASS_DIGITS), short_value(stop, _MASS_DIGITS)
    if low is None or high is None:
        return None
    share = cancel((q - low) / (high - low))
    found = invert(span, share)
    if found is None:
        return None
    steps = partial(quantile_steps.closed_form, q, span, (low, high), share, found)
    return _exactly(dist, q, found.value, steps)


def _symbolic(dist: Univariate, q: fmpq) -> Result | None:
    """A closed form, where the pieces follow one another and their probabilities are numbers."""
    x, spans = dist.x, []
    for part in dist.parts:
        axis = part.region.axes[x]
        if len(dist.parts) == 1 and isinstance(axis, Points) and len(axis.values) == 1:
            (value,) = axis.values
            if not symbols_of(value) <= dist.symbols:  # a function of other variables
                return None
            return _exactly(dist, q, value, partial(quantile_steps.only, q, value))
        ranges = slices(part.region, x)
        if axis.discrete or ranges is None or len(ranges) != 1:
            return None
        axis, rest = ranges[0]
        kernel = part.kernel.split(frozenset({x}))[0]
        spans.append((Integrand(kernel, x, axis, rest.along(x, axis)), part))
    uppers = [span.axis.upper for span, _ in spans if span.axis.upper is not None]
    at = next((span.axis.lower for span, _ in spans if span.axis.lower not in uppers), None)
    start, chain = fmpq(), []
    for _ in spans:
        following = [pair for pair in spans if pair[0].axis.lower == at]
        if len(following) != 1:
            return None
        span, part = following[0]
        mass = cancel(integrate([part]).kernel.exact) if len(spans) > 1 else fmpq(1)
        if not isinstance(mass, fmpq):
            return None
        chain.append((span, start, start + mass))
        at, start = span.axis.upper, start + mass
    span, start, stop = next(link for link in chain if link[2] >= q)
    found: Result | None
    if q in (start, stop):
        end = span.axis.upper if q == stop else span.axis.lower
        steps = quantile_steps.end if q in (0, 1) else partial(quantile_steps.proved, dist)
        found = None if end is None else _exactly(dist, q, end, partial(steps, q, end))
    else:
        found = _inverted(dist, q, span, as_kernel(start), as_kernel(stop))
    if found is None and q == HALF and len(spans) == 1 and not dist.parts[0].region.conditions:
        found = _by_symmetry(dist)
    if found is None:
        return None
    given = tuple(c for t in dist.terms for c in t.region.given if c.symbols <= dist.symbols)
    return Result(found.kernel, found.label, found.explanation, given)


@compared
class Quantile:
    """The equation P(x < t) = q, for a t in a range over which the cdf rises."""

    univariate: Univariate
    q: fmpq
    domain: RangeMap

    @property
    def name(self) -> str:
        return f"{quantile_steps.label(self.q).head} of {self.univariate.x}"

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        if cdf := self.univariate.mesh_cdf:
            return self._on_mesh(cdf, bits, known)
        if (line := self.univariate.line_cdf) and min(self.q, 1 - self.q) > _LEAST_ON_LINE:
            with suppress(UnsolvedError):
                return self._on_mesh(line, bits, known)
        cdfs = {side: IncrementalCdf(self.univariate) for side in (-1, 1)}
        start = known.coordinates(self.domain) if known else self._guess()
        return solve(partial(self._excess, cdfs), self.domain, bits, start)

    def _on_mesh(self, cdf: MeshCdf, bits: int, known: Bracket | None) -> Bracket:
        """The mesh's error is absolute, so a far tail takes a finer one."""
        tail = min(self.q, 1 - self.q)
        depth = max(0, tail.q.bit_length() - tail.p.bit_length() - _USUAL_DEPTH)
        bits = bits if cdf.is_planar else max(bits, COSTLY_BITS + 2)  # one search serves a table
        mesh_bits = bits + depth
        domain = self._in_own_units(cdf)
        start = known.coordinates(domain) if known else self._on_hill(cdf, domain, mesh_bits)
        return solve(partial(self._mesh_excess, cdf, mesh_bits), domain, bits, start)

    def _in_own_units(self, cdf: MeshCdf) -> RangeMap:
        """A search takes what is far below its unit for 0, and would ask for ever finer meshes."""
        if not self.domain.is_whole_line or cdf is not self.univariate.mesh_cdf:
            return self.domain
        centre, width = cdf.marginals[0].hill
        size = abs(centre) + width
        return RangeMap(unit=size) if 0 < size < _SMALL else self.domain

    def _on_hill(self, cdf: MeshCdf, domain: RangeMap, bits: int) -> arb:
        first, *others = cdf.marginals
        near = None if others else first.near_quantile(self.q, domain, bits)
        with balls.working(64):
            if near is None or not near.is_finite():
                centre, width = first.hill
                score = _straightened(arb(self.q / (1 - self.q)).log())
                near = centre + width * (score + arb(0, 1 / 4))
            return domain.coordinate(near.lower()).union(domain.coordinate(near.upper()))

    def _mesh_excess(self, cdf: MeshCdf, bits: int, t: fmpq) -> arb:
        with balls.working(bits + 32):
            below = cdf.share([(None, t)], bits)
            if not all(p > 0 and p.rel_accuracy_bits() >= 2 for p in (below, 1 - below)):
                return arb(side_of(below - self.q)) * 2**40  # the odds have no digits so far out
            return self._against_target((below / (1 - below)).log())

    def _against_target(self, log_odds: arb) -> arb:
        return _straightened(log_odds) - _straightened(arb(self.q / (1 - self.q)).log())

    def _guess(self) -> arb | None:
        """A start from floating point, where each long step costs a quadrature, an expansion or
        the integrals of many components."""
        q, dist = float(self.q), self.univariate
        plain = all(len(t.region.axes) == 1 and _is_plain(t.kernel, dist.x) for t in dist.terms)
        if (plain and len(dist.terms) <= _FEW_COMPONENTS) or not 1e-9 < q < 1 - 1e-9:
            return None
        margin = min(q, 1 - q) / 1000
        floats = dist.rough_quantiles([q - margin, q + margin])
        with balls.working(64):
            low, high = (self.domain.coordinate(arb(value)) for value in floats)
            return low.union(high) if low < high else None

    def _excess(self, cdfs: dict[int, IncrementalCdf], t: fmpq) -> arb:
        bits, side = balls.precision() - 16, 1 if self.q > HALF else -1
        ranges = {-1: (None, t), 1: (t, None)}
        tail = cdfs[side].at([ranges[side]], bits)
        if not 1 - tail > arb(2) ** -20:  # the other tail holds the digits
            side = -side
            tail = cdfs[side].at([ranges[side]], bits)
        if tail.is_zero():
            return arb(side) * 2**40
        excess = self._against_target((tail / (1 - tail)).log() * -side)
        if excess.contains(0) and cdfs[side].is_in_a_valley(t, bits):
            with suppress(UnsolvedError):  # between far components, their tails decide
                return enclosure(_tail(self.univariate, t, -1) - self.q, 8)
        return excess

    def residuals(self, near: fmpq) -> Residuals:
        return _balance(self.univariate, self.q, near)

    def linearised(self, near: Scalar, box: arb) -> tuple[Kernel, arb] | None:
        dist, ends = self.univariate, (self.domain.lower, self.domain.upper)
        if any(end is not None and box.overlaps(balls.ball(end)) for end in ends):
            return None
        density = total(next(p for p in dist.pieces if _reaches(p, near)).kernels)
        return _tail(dist, near, -1) - self.q, density.ball({dist.x: box})


def _is_plain(kernel: Kernel, x: Symbol) -> bool:
    """Whether it is closed, and x enters its bases only through polynomials."""
    bases = (base for base in kernel.flat.powers if x in base_symbols(base))
    return kernel.closed and all(isinstance(b, Poly) and coefficients(b, x) for b in bases)


def _straightened(odds: arb) -> arb:
    """A rising function of the log odds that is nearly linear in x where the density is normal."""
    return odds / (odds * odds + 25).root(4)


def _residuals(dist: Univariate, q: fmpq, value: Scalar) -> Residuals:
    # So many bits are close enough, even beside an end.
    return _balance(dist, q, nearby(value, 2 * ROOT_BITS + 2 * q.height_bits()))


def _balance(dist: Univariate, q: fmpq, t: fmpq) -> Residuals:
    side = 1 if q > HALF else -1
    tail, end = _tail(dist, t, side), dist.end(side)
    beside = isinstance(end, fmpq) and abs(end - t) * 2**20 < abs(t)
    plain = not dist.discrete and all(len(term.region.axes) == 1 for term in dist.terms)
    if beside and end is not None and plain and len(dist.pieces) == 1:
        tail = _measured_from(dist, end, t, side)
    if not plain and dist.mesh_cdf:
        tail = tail.flat  # the integrals that the rules leave, which floats can afford
    return ((tail, as_kernel(min(q, 1 - q))),)


def _measured_from(dist: Univariate, end: Scalar, t: fmpq, side: int) -> Kernel:
    """The tail in the distance from its end, which floating point could not tell from t."""
    x = dist.x
    moved = total(dist.pieces[0].kernels).subs({x: end - variable(x) * side})
    posed = Term(moved, Region({x: Interval(fmpq(), (end - t) * side)}))
    return as_kernel(SolvedIntegral((posed,), _tail(dist, t, side)))
