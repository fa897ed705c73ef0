"""The likelihood of a sample under any distribution, from its density at each value."""

from symbayes.algebra.kernel import Kernel, Total, as_kernel, product
from symbayes.algebra.terms import Term
from symbayes.distributions.likelihood import Likelihood, Source
from symbayes.distributions.line import Line
from symbayes.distributions.requirements import Requirement
from symbayes.errors import InputError
from symbayes.exact.reading import place
from symbayes.exact.samples import Sample
from symbayes.exact.scalars import Poly, Symbol, as_integer

_SHORT_DIGITS = 2000


def likelihood_of_terms(
    line: Line, parameters: frozenset[Symbol], requirements: tuple[Requirement, ...], sample: Sample
) -> Likelihood:
    """Π p(x)^count. A value on which a spike sits counts by its probability, not its density."""
    plain: list[Kernel] = []
    for value, count in sample.items:
        worked = line.at(value) if line.discrete else None
        if worked is None or (line.continuous and not worked.value.coefficient):
            worked = line.density(value)
        if not worked.value.flat.coefficient:
            index, _ = sample.first(value.__eq__) or (0, value)
            raise InputError(
                f"Observation {place(index)} is {value}, which this distribution cannot produce. "
                "Check the data, or choose a sampling model that allows that value."
            )
        plain.append(_merged(worked.value) ** count)
    terms = (Term(product(plain)),)
    return Likelihood(terms, (Source(parameters, sample=sample),), requirements=requirements)


def _merged(height: Kernel) -> Kernel:
    """A sum of polynomials as one polynomial, which the rules take whole."""
    flat = height.flat
    if len(flat.powers) == 1 and flat.closed and flat.digits < _SHORT_DIGITS:
        (base,) = flat.powers
        if isinstance(base, Total) and all(map(_is_polynomial, base.parts)):
            return as_kernel(flat.exact)
    return height


def _is_polynomial(kernel: Kernel) -> bool:
    varying = kernel.flat.split(kernel.symbols)[0]
    return varying.exponent == 0 and all(
        isinstance(base, Poly) and (as_integer(e) or 0) > 0 for base, e in varying.powers.items()
    )
