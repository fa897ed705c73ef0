"""Random draws from any distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from symbayes.algebra.terms import Term
from symbayes.errors import InputError, InputTypeError
from symbayes.exact import limits
from symbayes.exact.reading import shown
from symbayes.exact.scalars import NO_SYMBOLS, Symbol

if TYPE_CHECKING:
    import numpy


def sample(
    variables: Sequence[Symbol], terms: Sequence[Term], size: int, seed: Any
) -> numpy.ndarray[Any, Any]:
    """Independent draws, with a column for each variable if there are several.

    The array holds integers if every value is a whole number, and floats otherwise.
    """
    import numpy as np

    from symbayes.distributions.floating.draws import draw

    if free := NO_SYMBOLS.union(*(term.symbols - term.region.variables for term in terms)):
        names = ", ".join(sorted(map(str, free)))
        raise InputTypeError(
            f"This distribution depends on {names}, so it cannot be sampled. "
            f"Give {names} a value or a prior."
        )
    if not variables:
        raise InputError("This model has no parameter, so there is nothing to sample.")
    limits.require(size * len(variables), limits.DRAWS, "draws", "Sample in smaller batches.")
    try:
        rng = np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        refusal = InputTypeError if isinstance(error, TypeError) else InputError
        raise refusal(
            f"{shown(seed)} is not a seed. Give a whole number from 0, a NumPy Generator or None."
        ) from None
    columns = draw(terms, variables, size, rng)
    found = [columns[x] for x in variables]
    return np.column_stack(found) if len(found) > 1 else np.asarray(found[0])
