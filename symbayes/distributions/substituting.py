"""A distribution with values in the place of its letters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import EVERYWHERE
from symbayes.algebra.rows import entries_of
from symbayes.algebra.terms import Term
from symbayes.data.assignments import Assignment
from symbayes.distributions.requirements import Requirement
from symbayes.exact.polynomials import substitute
from symbayes.results.provisos import Provisos
from symbayes.results.substitution import substituted, term_at


def terms_at(terms: Iterable[Term], assignment: Assignment, provisos: Provisos) -> Iterator[Term]:
    for term in terms:
        varying, constant = term.kernel.split(term.region.variables)
        if found := term_at(Term(varying, term.region), assignment):
            found *= substituted(constant, assignment, provisos.known)
            yield from [found] * bool(found.kernel.coefficient)


def requirements_at(needs: Iterable[Requirement], assignment: Assignment) -> Iterator[Requirement]:
    """Those that still ask something of letters, once the values are known to meet them."""
    demand = "The data must have the statistics that were given for them"
    yield from (Requirement(c.scalar, "==", demand, implied=True) for c in assignment.summaries)
    for r in needs:
        entries = entries_of(r.symbols)
        if (r.implied and assignment.observes(r.symbols)) or assignment.summarises(entries):
            continue
        frame = assignment.frame(entries) if assignment.observes(entries) else None
        for row in [frame.row(rows[0]) for rows in frame.groups(entries)] if frame else [{}]:
            values = assignment.values(r.symbols) | row
            ranged = Term(ONE, r.throughout or EVERYWHERE).subs(values)
            if ranged is not None:
                region = None if r.throughout is None else ranged.region
                left = replace(r, scalar=substitute(r.scalar, values), throughout=region)
                yield from [left] * bool(left.symbols)
