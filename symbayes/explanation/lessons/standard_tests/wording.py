"""What a paper calls a test, its prior and its two hypotheses."""

from collections.abc import Sequence

from symbayes.derivation.tree import Label, Prose
from symbayes.exact.scalars import Scalar
from symbayes.runtime.records import record

H0, H1 = Label("H", "0"), Label("H", "1")


@record
class Wording:
    """The parts of: A Bayesian `test` (`summary`), with `prior`, gave strong evidence for `effect`.

    Each is a phrase with no capital and no full stop, but the `question`, which opens a handout.
    """

    test: Prose
    """As in: paired t-test."""
    summary: Prose
    """As in: n = 10, t = 4.062."""
    prior: Prose
    """As in: a Cauchy prior of scale 0.7071 on δ."""
    effect: Prose
    """What H₁ says there is, as in: a positive correlation."""
    null: Prose
    """What H₀ says there is, as in: no correlation."""
    question: str
    parameter: str = ""
    """What the parameter of an `EffectTest` is, as in: the effect size."""
    columns: tuple[tuple[str, Sequence[Scalar]], ...] = ()
    """The data by name, for a handout, unless the working shows them."""
