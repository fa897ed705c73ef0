"""The likelihood of a sample under any distribution, from its density at each value."""

from collections.abc import Sequence, Set

from symbayes.algebra.cells import independent_groups
from symbayes.algebra.factors import Indicator
from symbayes.algebra.kernel import ONE, Kernel, Total, as_kernel, product
from symbayes.algebra.regions import Axis, Condition, Integers
from symbayes.algebra.terms import Term
from symbayes.data.grids import Grid, snapped_datum
from symbayes.data.reading import place
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement, of_sample
from symbayes.distributions.sources import Source
from symbayes.errors import OutsideSupportError
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Symbol, as_integer
from symbayes.integration.univariate import Univariate

_MERGED_DIGITS = 2000  # of a sum of polynomials that is quick to multiply out


def likelihood_of_terms(
    dist: Univariate,
    source: Source,
    requirements: tuple[Requirement, ...],
    grids: tuple[Grid, ...],
) -> Likelihood:
    """Π p(x)^count. A value on which a spike sits counts by its probability, not its density."""
    sample = source.sample
    assert sample is not None
    plain: list[Kernel] = []
    support: list[Condition] = []
    for value, count in sample.items:
        point = snapped_datum(value, grids)
        worked = dist.at(point) if dist.discrete else None
        if worked is None or (dist.continuous and not worked.value.coefficient):
            worked = dist.density(point)
        if not worked.value.flat.coefficient:
            index, _ = sample.first(value.__eq__) or (0, value)
            raise OutsideSupportError(
                f"Observation {place(index)} is {value}, which this distribution cannot produce. "
                "Check the data, or choose a sampling model that allows that value."
            )
        gates = [base for base in worked.value.powers if isinstance(base, Indicator)]
        support += (c for gate in gates for c in gate.conditions)
        plain.append(_merged(worked.value.rewritten((gate, ONE) for gate in gates)) ** count)
    terms = (Term(product(plain)),)
    needs = requirements + of_sample(
        sample, whole=all(isinstance(t.region.axes[dist.x], Integers) for t in dist.terms)
    )
    return Likelihood(terms, (source,), tuple(dict.fromkeys(support)), needs)


def _merged(height: Kernel) -> Kernel:
    """A sum of polynomials as one polynomial, which the rules take whole."""
    flat = height.flat
    if len(flat.powers) == 1 and flat.closed and flat.digits < _MERGED_DIGITS:
        (base,) = flat.powers
        if isinstance(base, Total) and all(map(_is_polynomial, base.parts)):
            return as_kernel(flat.exact)
    return height


def _is_polynomial(kernel: Kernel) -> bool:
    varying = kernel.flat.split(kernel.symbols)[0]
    return varying.exponent == 0 and all(
        isinstance(base, Poly) and (as_integer(e) or 0) > 0 for base, e in varying.powers.items()
    )


def tied_to(
    symbols: Set[Symbol], variables: Sequence[Symbol], terms: Sequence[Term]
) -> frozenset[Symbol]:
    """The uncertain ones of a distribution's variables that are among some symbols, or that may
    depend on one that is."""
    groups = [frozenset(variables)]
    if len(variables) > 1 and len(terms) == 1:
        groups = [group.region.variables for group in independent_groups(terms[0])[1]]
    tied = NO_SYMBOLS.union(*(group for group in groups if not group.isdisjoint(symbols)))
    return frozenset(
        x
        for x in tied.intersection(variables)
        if not _is_certain([t.region.axes[x] for t in terms])
    )


def _is_certain(axes: Sequence[Axis]) -> bool:
    value = axes[0].lower
    return value is not None and all(axis.lower == value == axis.upper for axis in axes)
