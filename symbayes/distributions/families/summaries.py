"""Data that are known only by their number and their total."""

from typing import Any, ClassVar

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition
from symbayes.algebra.terms import Term
from symbayes.data.reading import read_scalar, shown
from symbayes.data.samples import Tally
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement, counting, whole_numbers
from symbayes.distributions.sources import Source
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Scalar, as_integer, symbols_of
from symbayes.runtime.records import replaced


def read_size(n: Any) -> tuple[Scalar, tuple[Requirement, ...]]:
    """A summary's number of observations, and what it requires of a letter."""
    size = read_scalar(n, "the summary's n")
    if not symbols_of(size) and (as_integer(size) or 0) < 1:
        raise InputError(f"The summary's n is {shown(size)}. Give a whole number, 1 or more.")
    return size, counting("The summary's n", size, least=1)


class KnownByTotal(Family):
    """A family with a fixed support, for which the total of the observations is sufficient."""

    _reduced: ClassVar[bool] = False
    """Whether the total leaves a factor of the observations' own probability open."""

    def _kernel_of_total(self, size: Scalar, total: Scalar) -> Kernel:
        return self.kernel(replaced(Tally.of(total), size=size))

    def likelihood_from_summary(self, *, n: Any, total: Any = None, mean: Any = None) -> Likelihood:
        """The likelihood of n observations with this total, or with this mean.

        It is that of the observations themselves. For a Poisson it is that of their total.
        """
        self._require_one_row()
        if (total is None) == (mean is None):
            raise InputTypeError("A summary needs n=, and exactly one of total= or mean=.")
        size, needs = read_size(n)
        if mean is None:
            whole = read_scalar(total, "the summary's total")
            centre = whole / size
        else:
            centre = read_scalar(mean, "the summary's mean")
            whole = centre * size
        told = f"The summary's total{'' if mean is None else ', n × mean,'} is {shown(whole)}"
        if self.discrete and not symbols_of(whole) and as_integer(whole) is None:
            raise InputError(
                f"{told}, and {self.named.family} gives only whole numbers. Give the exact total, "
                "as total=, in place of a rounded mean."
            )
        ends = zip(self.support(), ((1, "least"), (-1, "most")), strict=True)
        support = []
        for end, (side, word) in ends:
            if end is not None and (margin := Condition((whole - size * end) * side)).symbols:
                support.append(margin)
            elif end is not None and not margin.holds():
                raise InputError(
                    f"{told}, and {shown(size)} observations of {self.named.family} total at "
                    f"{word} {shown(size * end)}. {self.advice or 'Check the summary.'}"
                )
        needs += whole_numbers("The summary's total", whole) if self.discrete else ()
        reduced = self._reduced and size != 1
        source = Source(self.parameters, self.named, summary=(size, centre, None), reduced=reduced)
        terms = (Term(self._kernel_of_total(size, whole)),)
        return Likelihood(terms, (source,), tuple(support), self.sampling_requirements + needs)
