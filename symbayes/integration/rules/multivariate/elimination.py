"""Products of polynomial powers over intervals and simplices, as in latent-class mixtures."""

import math
import operator
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Self

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz

from symbayes import limits
from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import ONE, Factor, Kernel, as_kernel, base_symbols, power
from symbayes.algebra.regions import UNIT_INTERVAL
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show, show_value
from symbayes.derivation.formulas import elided, listed, symbol_order
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_integral, show_over
from symbayes.derivation.tree import Prose, Step, Table, equation, step
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, from_flint, to_flint, variable
from symbayes.integration.rule import MultivariateRule
from symbayes.integration.rules.multivariate.buckets import Outcome
from symbayes.integration.rules.multivariate.mixtures import MixtureIntegrand
from symbayes.integration.rules.wording import above_zero, identity, table_rows
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import tick
from symbayes.runtime.records import record

_BOARD_TERMS = 16  # of a product that can be multiplied out on a board
_COMPOSED_AT_ONCE = 16  # terms, below which halving gains nothing
_MOST_NAMED_VARIABLES = 10
_MARGINAL_DIGITS = 5 * 10**7  # of a marginal's polynomial; a longer one is left as an integral
_REMEDY = "Use fewer observations, fewer components or finite priors for some of the parameters."


@record
class BucketElimination(MultivariateRule):
    """Each monomial integrates to beta functions. A variable is integrated out as soon as the
    factors that hold it have been multiplied, so the whole product is never formed."""

    mixture: MixtureIntegrand

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        joint = (b for b in term.kernel.powers if len(base_symbols(b)) > 1)
        tying = (b for b in joint if len(as_kernel(b).symbols & region.variables) > 1)
        whole = MixtureIntegrand.of(term, keep) if next(tying, None) is not None else None
        if whole is None or not _suits(whole):
            return None
        # A marginal keeps so long an integral unevaluated, and each question to it is one number.
        if keep & term.symbols and _result_size(whole)[1] > _MARGINAL_DIGITS:
            return None
        if _fits(whole):
            return cls(whole)
        # A range cut from (0, 1) makes the polynomials longer, so its variable can wait till last.
        cut = frozenset(x for x, axis in region.axes.items() if axis != UNIT_INTERVAL)
        part = MixtureIntegrand.of(term, keep | cut) if cut & whole.variables else None
        if part is not None and _suits(part) and _fits(part):
            return cls(part)
        if len(region.axes) - len(region.simplices) > 2 and not keep:  # too many for quadrature
            for size, limit, what in _sizes(whole):
                limits.require(size, limit, what, _REMEDY)
        return None

    @property
    def is_small(self) -> bool:
        return _is_small(self.mixture)

    @cached_property
    def _sum(self) -> "_WeightedCoefficients":
        return _WeightedCoefficients(self.mixture)

    @cached_property
    def _integral(self) -> Kernel:
        scale = self.mixture.scale
        if self.mixture.staying:
            return scale * self._sum.exact_once
        varying, constant = scale.split(scale.symbols)
        return varying * _Collapsed(constant * self._sum)

    @property
    def value(self) -> Kernel:
        return ONE if self.mixture.elsewhere.axes else self._integral

    @property
    def remainder(self) -> tuple[Term, ...] | None:
        region = self.mixture.elsewhere
        return (Term(self._integral, region),) if region.axes else None

    def steps(self) -> Iterator[Step]:
        yield self._identity()
        rounds = list(self._rounds())
        if len(rounds) > 1:
            header = ("integrated out", "factors multiplied", "terms in their product")
            rows = [(_listed(xs), (str(factors),), (f"{n:,}",)) for xs, factors, n in rounds]
            reason = (
                "The whole product is never needed. Multiply only the factors that hold the next "
                "variables, integrate those variables out, and treat the result as a new factor."
            )
            yield Step((reason,), table=Table(tuple((h,) for h in header), tuple(table_rows(rows))))
        variables, _, count = rounds[-1]
        which = "that last product" if len(rounds) > 1 else "the product"
        words = (
            f"Integrate the {count:,} terms of {which} over ",
            *_listed(variables),
            ", and add.",
        )
        posed = show_integral([self.mixture.written()])
        yield step(words, *(() if self.remainder else (posed, show_value(self.value))))

    def _identity(self) -> Step:
        mixture = self.mixture
        (t,), (a, b) = local("share", "t"), local("beta", "a", "b")
        kernel = power(t, a - 1) * power(1 - t, b - 1)
        ranges = {mixture.term.region.axes[x] for x in mixture.variables}
        reason = "The integrand multiplies out into terms that each integrate to beta functions."
        reason += " Each range is first moved to (0, 1)." * (ranges != {UNIT_INTERVAL})
        reason += " Shares of a simplex give the multivariate beta function." * bool(
            mixture.term.region.simplices
        )
        area = equation(
            show_over(show(kernel), t.lone_generator, UNIT_INTERVAL),
            show(power(BetaFunction(a, b), 1)),
        )
        return identity(reason, area, assuming=above_zero(a, b))

    def _rounds(self) -> Iterator[tuple[list[Symbol], int, int]]:
        """The variables that each bucket finishes, its factors, and the terms of their product."""
        mixture = self.mixture
        buckets = mixture.plan.buckets
        rounds = {x: i for i, b in enumerate(buckets) for weights, _ in b.passes for x in weights}
        leaving: list[list[Symbol]] = [[] for _ in buckets]
        for x in sorted(mixture.variables, key=symbol_order):
            letters = (mixture.numbers.get(g) for g in (x, mixture.other_side.get(x, x)))
            leaving[max((rounds[n] for n in letters if n in rounds), default=-1)].append(x)
        for variables, bucket, count in zip(
            leaving, buckets, self._sum.outcome.counts, strict=True
        ):
            if variables:
                yield variables, len(bucket.factors), count


def bernstein_form(term: Term, x: Symbol) -> tuple[Kernel, list[fmpz | int]] | None:
    """a and cₖ ≥ 0, if the integral over all variables but x is a Σ cₖ xᵏ (1 − x)^(n − k)."""
    mixture = MixtureIntegrand.of(term, frozenset({x}))
    if mixture is None or mixture.elsewhere.variables != {x} or not _suits(mixture):
        return None
    if any(size > limit for size, limit, _ in islice(_sizes(mixture), 2)):  # of the plan itself
        return None
    sides = variable(x), 1 - variable(x)
    letters = {image: number for number, image in mixture.staying.items()}
    varying, constant = mixture.scale.split(frozenset({x}))
    first, last = (as_integer(varying.powers.get(side, fmpq())) for side in sides)
    if letters.keys() != {*sides} or not varying.powers.keys() <= {*sides} or varying.exponent:
        return None
    if first is None or last is None or min(first, last) < 0:
        return None
    polynomial, denominator, _ = mixture.plan.run()
    found = dict(
        zip(polynomial.keys([letters[s] for s in sides]), polynomial.coefficients, strict=True)
    )
    degree, *others = {sum(key) for key in found}
    if others or min(found.values()) < 0:
        return None
    rows = (found.get((k, degree - k), 0) for k in range(-first, degree + last + 1))
    return constant / fmpq(denominator), [*rows]


def _listed(variables: list[Symbol]) -> Prose:
    return listed(elided(variables, lambda x: show(variable(x)), _MOST_NAMED_VARIABLES))


def _suits(mixture: MixtureIntegrand) -> bool:
    if not mixture.plan.powers or not mixture.converges:
        return False
    ties = (len(p.free_symbols) > 1 for p, _ in mixture.polynomials if isinstance(p, Poly))
    # A short formula in what stays is found as quickly one variable at a time, and stays factored.
    formula = mixture.term.symbols != mixture.variables
    return _has_shares(mixture) or (any(ties) and not (formula and _is_small(mixture)))


def _has_shares(mixture: MixtureIntegrand) -> bool:
    return any(map(mixture.variables.intersection, mixture.term.region.simplices))


def _is_small(mixture: MixtureIntegrand) -> bool:
    terms = (min(p.n, _BOARD_TERMS) * (len(p.monomials) - 1) + 1 for p in mixture.plan.powers)
    return math.prod(terms) <= _BOARD_TERMS and not _has_shares(mixture)


def _sizes(mixture: MixtureIntegrand) -> Iterator[tuple[float, int, str]]:
    plan = mixture.plan
    yield plan.terms, limits.ELIMINATION_TERMS, "terms in one polynomial"
    yield plan.digits, limits.ELIMINATION_DIGITS, "digits in memory"
    terms, digits = _result_size(mixture)
    yield terms, limits.EXPANDED_TERMS, "terms in its result"
    yield digits, limits.POLYNOMIAL_DIGITS, "digits in its result"


def _result_size(mixture: MixtureIntegrand) -> tuple[int, float]:
    """The terms and the digits of the polynomial in what stays, once it is multiplied out."""
    last = mixture.plan.buckets[-1].result
    degrees: dict[tuple[object, ...], int] = {}
    for x, image in mixture.staying.items():
        key = image.generators if isinstance(image, Poly) else ()
        degrees[key] = degrees.get(key, 0) + last.spans.get(x, 0)
    dense = math.prod(degree + 1 for degree in degrees.values())
    plain = all(isinstance(s, Poly) and len(s.terms) == 1 for s in mixture.staying.values())
    terms = min(dense, last.terms) if plain else dense
    return terms, min(terms, 10**18) * last.digits


def _fits(mixture: MixtureIntegrand) -> bool:
    return all(size <= limit for size, limit, _ in _sizes(mixture))


@record
class _Collapsed(Factor):
    """A constant that is shown as one number, as its factors mean nothing to a reader."""

    kernel: Kernel

    def unfold(self) -> Kernel:
        return self.kernel


@record
class _WeightedCoefficients(Factor):
    """The integral of a mixture, apart from its `scale`."""

    mixture: MixtureIntegrand

    @cached_property
    def outcome(self) -> Outcome:
        return self.mixture.plan.run()

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining integral, for the floating-point check."""
        return (self.mixture.term * self.mixture.scale**-1,)

    def ball(self, at: Point) -> Ball:
        return balls.ball(self.exact_once)

    def exact(self) -> Scalar:
        (polynomial, denominator, _), staying = self.outcome, self.mixture.staying
        if not staying:
            return fmpq(sum(polynomial.coefficients), denominator)
        images = [image for image in staying.values() if isinstance(image, Poly)]
        generators = tuple({g: None for image in images for g in image.generators})
        terms = sorted(zip(polynomial.keys(staying), polynomial.coefficients, strict=True))
        found = _composed(terms, [to_flint(image, generators) for image in images])
        return from_flint(found / denominator, generators)

    def digits(self) -> float:
        return self.mixture.plan.buckets[-1].result.digits


def _composed(
    terms: Sequence[tuple[tuple[int, ...], fmpz]], images: list[fmpq_mpoly]
) -> fmpq_mpoly:
    """Σ c Π image^k, by halves. FLINT's `compose` would multiply out each term's powers alone."""
    tick()
    lowest = [min(column) for column in zip(*(key for key, _ in terms), strict=True)]
    rest = [(tuple(map(operator.sub, key, lowest)), c) for key, c in terms]
    if len(rest) <= _COMPOSED_AT_ONCE:
        found = fmpq_mpoly_ctx.get(("x", len(images)), "lex").from_dict(dict(rest)).compose(*images)
    else:
        half = len(rest) // 2
        found = _composed(rest[:half], images) + _composed(rest[half:], images)
    return found * reduce(operator.mul, map(operator.pow, images, lowest)) if terms else found
