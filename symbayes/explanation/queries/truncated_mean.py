"""The mean of a family that is cut to a range, in the shares that the cut keeps."""

from __future__ import annotations

from dataclasses import replace

from symbayes.algebra.regions import Axis
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.tree import (
    Fraction,
    Label,
    Leaf,
    Negative,
    Product,
    Quantity,
    Step,
)
from symbayes.exact.scalars import variable
from symbayes.explanation import naming
from symbayes.explanation.letters.formulas import Formula
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.shares import Shares
from symbayes.explanation.queries.standard_form import StandardForm


def truncated_mean(d: LetteredDensity, answer: Answer) -> list[Step] | None:
    shares, cut = Shares.of(d), d.lettered.cut
    if shares is None or cut is None or answer.kernel.flat.symbols:
        return None
    if shares.standard:
        last = _by_standard_form(answer, cut, shares, shares.standard)
    else:
        last = _by_shifted_family(answer, cut, shares)
    return [*shares.definitions(), last] if last else None


def size_biased(d: LetteredDensity) -> tuple[Formula, Shares] | None:
    """The mean, and the member of the family whose density is x p(x) over it, if there is one."""
    named, weighted = d.lettered.named, [term * variable(d.x) for term in d.terms]
    whole = d.solved(weighted)
    form = naming.recognise([d.x], weighted) if whole else None
    if not whole or not form or form.cut or not named:
        return None
    if form.named.family != named.family:
        return None
    other = Shares.of(LetteredDensity(replace(d.lettered, named=form.named)))
    return None if other is None else (whole, other)


def _by_shifted_family(answer: Answer, cut: Axis, shares: Shares) -> Step | None:
    """Where x p(x) is a multiple of another member of the family, as for a beta or a gamma."""
    if (biased := size_biased(shares.d)) is None:
        return None
    d, (whole, other) = shares.d, biased
    shifted = other.d
    ends = [shares.ends(cut)]
    sides = [
        Product((mean, Fraction(other.within(ends, worked), shares.within(ends, worked))), True)
        for worked, mean in ((False, whole.node), (True, d.legend.with_numbers(whole.node)))
    ]
    words = (
        *("Before the cut the mean is ", quoted(whole.kernel, whole.node), ", and ", Leaf(d.x)),
        *(" times the density is that mean times the density of ", *shifted.name),
        ". So multiply it by the ratio of the shares that the cut keeps of the two.",
    )
    claim = d.identity(
        Product((Leaf(d.x), d.formula)),
        Product((whole.node, shifted.formula)),
        (*whole.conditions, *shares.inside(d.x)),
    )
    return d.closing(words, answer, *sides, claims=[claim])


def _by_standard_form(
    answer: Answer, cut: Axis, shares: Shares, standard: StandardForm
) -> Step | None:
    """Where z f(z) has a short antiderivative in the standard score z, as for a normal."""
    if (tail := standard.moment_above()) is None:
        return None
    d, z, ends = shares.d, Leaf(standard.z), shares.ends(cut)
    head, sides = d.spare("g", "h").name, []
    for worked in (False, True):
        lower, upper = (
            None
            if end is None
            else Quantity(
                Label(head, arguments=(standard.quoted_score(end, worked),)),
                tail.kernel.subs({standard.z: standard.score(end)}),
            )
            for end in ends
        )
        inside = sum_of([*filter(None, [lower, upper and Negative(upper)])])
        sides.append(standard.undone(Fraction(inside, shares.within([ends], worked)), worked))
    words = (
        *("Above any ", z, ", the score times its density integrates to "),
        *(Label(head, arguments=(z,)), " = ", quoted(tail.kernel, tail.node)),
        ". That gives the mean score within the cut. Then undo the standardisation.",
    )
    return d.closing(words, answer, *sides)
