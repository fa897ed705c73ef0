"""An average under a mixture, as the weighted sum of those under its components."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import filled
from symbayes.derivation.tree import Explanation, Label, Step, Table
from symbayes.exact.scalars import Symbol
from symbayes.explanation import naming
from symbayes.integration.engine import integrate

_MOST_COMPONENTS = 6


def by_components(
    x: Symbol,
    terms: Sequence[Term],
    weighted: Callable[[Sequence[Term]], Iterable[Term]],
    label: Label,
    value: Kernel,
    otherwise: Explanation,
) -> Iterator[Step]:
    """`weighted` cuts some terms to an event, or multiplies them by a quantity."""
    found = [cell for term in terms for cell in cells(term)] if len(terms) > 1 else []
    few = 1 < len(found) <= _MOST_COMPONENTS and not any(t.symbols - {x} for t in terms)
    forms = [naming.recognise([x], [cell]) for cell in found] if few else [None]
    if not all(forms):
        yield from otherwise()
        return
    names, rows = [], []
    for cell, form in zip(found, forms, strict=True):
        weight, part = integrate([cell]).kernel, integrate(weighted([cell])).kernel
        if form and sign(weight):
            names.append(form.description())
            rows.append([weight, part / weight, part])
    *body, totals = filled([*rows, [ONE, value, value]])
    assert totals is not None
    what = "probability" if label.head == "P" else "expectation"
    header = (("component",), ("weight",), (f"its own {what}",), ("product",))
    table = Table(
        header,
        tuple((name, *(row or ())) for name, row in zip(names, body, strict=True)),
        (("total",), totals[0], (), totals[2]),
    )
    reason = f"Under a mixture, find the {what} under each component, and multiply by its weight."
    yield Step((reason,), table=table, detail="brief")
    yield closing("Add the products.", label, value=value)
