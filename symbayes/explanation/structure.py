"""A model as it was stated, which a lesson works from: rows of data, and a prior for each part."""

from collections.abc import Callable, Mapping

from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Axis
from symbayes.algebra.rows import Entry, Frame
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Explanation, Prose, Step
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.integration.engine import Worked
from symbayes.integration.rule import Named
from symbayes.integration.univariate import Univariate
from symbayes.runtime.records import record


@record
class Rows:
    """Observations of one form: a family, whose arguments may hold entries, and their values.

    The `frame` has a column for the `datum` and for each entry of the arguments; a column may hold
    parameters, one for each group. Without a frame the data are letters, or are known by their
    `mean` and perhaps their sample `variance`.
    """

    named: Named
    datum: Entry
    size: Scalar
    frame: Frame | None = None
    mean: Scalar | None = None
    variance: Scalar | None = None


@record
class Sampled:
    """Observations of a distribution that is no family: its `term`, in the frame's one column."""

    description: Prose
    term: Term
    frame: Frame


@record
class Weighted:
    """Blocks of rows, each with the power to which its likelihood is raised."""

    blocks: tuple[tuple[Rows, Scalar], ...]


@record
class Raised:
    """The likelihood of some data, and the power to which it is raised."""

    base: Kernel
    weight: Scalar


@record
class Vectors:
    """Observations of a normal vector or of a multinomial, each with its count."""

    named: Named
    rows: tuple[tuple[Scalar, ...], ...]
    counts: tuple[Scalar, ...]


@record
class Counts:
    """How often each of a few categories was seen, and its probability. Those of a multinomial
    have no `values`."""

    chances: tuple[Scalar, ...]
    counts: tuple[Scalar, ...]
    values: tuple[Scalar, ...] = ()


@record
class Data:
    """What a likelihood is of: `rows` of families, or a sample of another distribution; and the
    `rest` of its factors, which may be the probability of some `counts`."""

    rows: tuple[Rows, ...] | Sampled
    rest: tuple[Term, ...] = ()
    counts: Counts | None = None


@record
class Observed:
    """Observations of any distribution that is no family, in the frame's one column."""

    description: Prose
    law: Univariate
    frame: Frame
    cases: Mapping[tuple[Symbol, Scalar], Callable[[], Prose]]
    """Where one variable chooses the distribution, what describes it at each value."""


@record
class StatedPart:
    """The prior of some parameters. A family is `named`, and may be `cut` to a range."""

    variables: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    description: Prose
    named: Named | None = None
    cut: Axis | None = None
    proper: bool = True
    components: tuple[tuple[Scalar, "StatedPart"], ...] = ()
    """Of a mixture, each with its weight."""
    provenance: Explanation = tuple
    """The steps that say where it comes from, if a rule has made it."""


@record
class Structure:
    """`rows` are the observations of named families, and `rest` the other factors of the
    `likelihood`, if it has any. The `evidence` holds the numbers that a lesson must arrive at."""

    rows: tuple[Rows, ...]
    rest: tuple[Term, ...] | None
    likelihood: tuple[Term, ...]
    priors: tuple[StatedPart, ...]
    description: Prose
    """The whole prior, in numbers."""
    terms: tuple[Term, ...]
    """The same as a formula."""
    event: Boolean | None
    evidence: Worked
    symbols: frozenset[Symbol]
    """All the user's own, which no letter of a lesson may be."""
    sampled: Sampled | Weighted | Vectors | None = None
    """What the `rest` is the likelihood of, if its data are all of one of these kinds."""
    observed: tuple[Observed | None, ...] = ()
    """The sources of the `rest`, with None for each that is no sample."""
    raised: tuple[Raised, ...] = ()
    counts: Counts | None = None
    """If the whole likelihood is theirs."""

    @property
    def improper(self) -> bool:
        return not all(part.proper for part in self.priors)

    def provenance(self) -> list[Step]:
        """Where the priors come from, which a lesson says before it states them."""
        return [step for part in self.priors for step in part.provenance()]

    @property
    def variables(self) -> tuple[Symbol, ...]:
        return tuple(x for part in self.priors for x in part.variables)
