"""Two printed sides compared in floating point, where exact arithmetic cannot prove them equal."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import sympy

from symbayes.algebra.regions import whole_number
from symbayes.derivation import tree
from symbayes.exact.scalars import HALF, Expr, Symbol, variable
from symbayes.verification.estimating.arithmetic import NoEstimate
from symbayes.verification.estimating.estimates import SampledEquality, compare
from symbayes.verification.estimating.formulas import NOUGHT, Formula, Variable, times
from symbayes.verification.estimating.samples import samples
from symbayes.verification.estimating.translation import Translator, in_last_place
from symbayes.verification.report import residuals


def compare_sides(
    left: tree.Node,
    right: tree.Node,
    up_to_constant_in: Sequence[Symbol],
    assuming: Sequence[Expr],
    constants: dict[Hashable, Formula],
) -> tuple[bool | None, str]:
    """Whether two sides are equal, or None if that is not known; and where not, or why not known.

    They are compared at the first few values of their symbols at which both are defined.
    `constants` keeps what has been estimated from one equality to the next.
    """
    reader = Translator(constants=constants)
    try:
        a, b = reader.node(left), reader.node(right)
        allowance: Formula = NOUGHT
        if isinstance(right, tree.Decimal) and is_rounded(right):
            b, allowance = (in_last_place(q, right.digits) for q in (right.digits.mantissa, HALF))
        given = [reader.generator(r) for r in assuming if not _says_whole(r)]
        floors = (f for relation in assuming for f in relation.atoms(sympy.floor))
        reader.counted.update(*(f.free_symbols for f in floors))  # as in a = ⌊a⌋
        others = {x: Variable() for x in up_to_constant_in}
        if others:
            elsewhere = reader.within(others)
            a, b = times(a, elsewhere.node(right)), times(b, elsewhere.node(left))
            given += (elsewhere.generator(r) for r in assuming if not _says_whole(r))
    except NoEstimate as error:
        return None, str(error)
    symbols = {v: x for x, v in (*reader.free.items(), *others.items())}
    used = a.variables | b.variables
    moved = [(x, v) for x, v in others.items() if v in used]
    points = samples(symbols if used else {}, given + reader.given, reader.counted)
    equal, reason, claim, estimates = compare(
        SampledEquality(a, b, sample, allowance)
        for sample in points
        if not moved or any(sample.get(v) != sample.get(reader.free.get(x, v)) for x, v in moved)
    )
    if equal is False and claim and estimates:
        at = "".join(f"{symbols[v]} = {q}, " for v, q in claim.sample.items() if v in used)
        values = " against ".join(str(sympy.Float(x.value, 15)) for x in estimates)
        return False, f" ({at and 'at '}{at}{values})"
    if equal and (failed := next((c for c in residuals(reader) if not c.equal), None)):
        unsolved = " (the root does not solve its equation)"
        return failed.equal, failed.reason if failed.equal is None else unsolved
    return equal, reason


def _says_whole(relation: Expr) -> bool:
    """Whether it is a = ⌊a⌋, which the samples meet without a search for its steps."""
    return any(relation == whole_number(variable(x)).expression() for x in relation.free_symbols)


def is_rounded(node: tree.Node) -> bool:
    return isinstance(node, tree.Decimal) and not node.digits.exact
