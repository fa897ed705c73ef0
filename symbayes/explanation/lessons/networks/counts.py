"""A network with counts that have no upper end, whose sums are cut off and bounded."""

from collections.abc import Iterator, Sequence

from symbayes.algebra.kernel import Kernel, Total
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted_expression
from symbayes.derivation.tree import Label, Leaf, Prose, Step
from symbayes.exact.scalars import Expr, Symbol
from symbayes.explanation.lessons.networks.network import Network
from symbayes.explanation.lessons.networks.statement import names
from symbayes.integration.engine import Worked
from symbayes.integration.rules.discrete.latent_counts import LatentCounts


def is_cut(value: Kernel) -> bool:
    """Whether some sum in it was found by cutting its counts off."""
    for base in value.powers:
        if isinstance(base, Total) and any(map(is_cut, base.parts)):
            return True
        for stage in (s for p in base.parts for s in p.stages) if isinstance(base, Worked) else ():
            rules = (s for s in stage.move.solutions if isinstance(s, LatentCounts))
            if any(not s.expansion for s in rules) or (stage.rest and is_cut(stage.rest.kernel)):
                return True
    return False


def _weight(network: Network) -> str:
    return "the prior times the likelihood" if network.data else "the joint distribution"


def _method(network: Network, sums: str) -> Prose:
    axes = {x: [t.region.axes[x] for t in part.terms] for x, part in network.parts.items()}
    endless = [x for x, own in axes.items() if any(a.discrete and a.upper is None for a in own)]
    return (
        *("There is no fixed upper end to ", *names(endless), f", so {sums} found numerically. "),
        "Cut each count off far out in its tail, which leaves finite tables, and sum out one "
        "variable at a time. What is cut off is bounded through the prior's tail, and that bound "
        "certifies the digits.",
    )


def posterior_step(network: Network, x: Symbol | None) -> Step:
    words: Prose = ("The posterior is the prior times the likelihood, over their total.",)
    if x is not None:
        words += (" For ", Leaf(x), " alone, sum it over the other variables.")
    return Step((*words, " ", *_method(network, "its sums are")), detail="brief")


def evidence_step(network: Network, label: Label, value: Kernel) -> Step:
    words = f"The marginal likelihood is the sum of {_weight(network)} over all the variables. "
    return closing((words, *_method(network, "it is")), label, value=value)


def answer_steps(
    network: Network, query: str, asked: Sequence[Expr], label: Label, value: Kernel
) -> Iterator[Step]:
    weight, given = _weight(network), " and the condition" * len(asked[1:])
    if query == "expectation":
        words: Prose = ("Weight ", quoted_expression(asked[0]), f" by {weight}, and sum over all ")
        words += ("the variables.",)
    else:
        words = (f"Sum {weight} over the values that meet the event{given}.",)
    if query == "odds":
        words += (f" Divide by its sum over those that meet the opposite event{given}.",)
    elif given:
        words += (" Divide by its sum over those that meet the condition.",)
    elif network.data:
        words += (f" Divide by the sum of {weight} over all values.",)
    yield Step(words, detail="brief")
    yield closing(_method(network, "the answer is"), label, value=value)
