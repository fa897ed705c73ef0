"""Symbols that a student may not know, each explained where a derivation first prints it."""

from collections.abc import Iterable

import sympy

from symbayes.derivation.parts import walk
from symbayes.derivation.tree import Call, Label, Leaf, Node, Prose, Step
from symbayes.runtime.records import replaced

_MEANINGS: dict[str, Prose] = {
    "digamma": (Label("ψ"), " is the digamma function, the derivative of log ", Label("Γ")),
    "standard normal": (Label("Φ"), " is the standard normal distribution function"),
    "Euler's constant": (Leaf(sympy.EulerGamma), " is Euler's constant"),
}


def _name(node: Node) -> str | None:
    if isinstance(node, Leaf):
        return "Euler's constant" if node.expr is sympy.EulerGamma else None
    name = node.name if isinstance(node, Call) else None
    return "standard normal" if name == "normal_cdf" else name


def glossed(steps: Iterable[Step]) -> list[Step]:
    """The steps, with a sentence on each such symbol that their own words do not name."""
    found, left = [], dict(_MEANINGS)
    for step in steps:
        words = "".join(word for word in step.reason if isinstance(word, str))
        said = {_name(node) for node in walk(step.reason)} & {"standard normal"}
        left = {k: meaning for k, meaning in left.items() if k not in words and k not in said}
        printed = {_name(node) for chain in step.equations for node in walk(chain.sides)}
        reason = step.reason
        for name in [name for name in left if name in printed]:
            if words.endswith("."):
                reason = (*reason, " Here ", *left.pop(name), ".")
            else:  # the sentence runs on into the equation
                reason = ("Below, ", *left.pop(name), ". ", *reason)
        found.append(step if reason is step.reason else replaced(step, reason=reason))
    return found
