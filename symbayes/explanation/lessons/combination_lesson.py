"""The lesson for a question to a joint posterior that concerns one linear combination."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Self

import sympy
from sympy.core.relational import Relational

from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Step
from symbayes.exact.polynomials import linear, split
from symbayes.exact.scalars import (
    Expr,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.letters.lettered import Lettered, Sequel
from symbayes.integration.engine import marginalise
from symbayes.runtime.records import record


@record
class Combination(Lesson):
    """The lesson on a linear combination of a joint posterior's parameters, which has the `terms`.
    In a question, it takes the place of one of them by the `change`."""

    joint: Lesson
    sequel: Sequel
    terms: tuple[Term, ...]
    change: dict[Symbol, Expr]

    @classmethod
    def of(cls, lesson: Lesson, joint: Sequence[Term], question: Expr) -> Self | None:
        """The one that the first formula in a question is, less its constant."""
        sides = (r.lhs - r.rhs for r in sympy.ordered(question.atoms(Relational)))
        formula = next(sides, question)
        if not isinstance(formula, sympy.Expr) or len(joint) != 1:
            return None
        s = split(from_sympy(formula), joint[0].region.variables)[0]
        sequel = lesson.combination(s) if symbols_of(s) else None
        if sequel is None:
            return None
        (x,), pivot = sequel.lettered.variables, min(symbols_of(s), key=str)
        line = linear(s, pivot)
        if line is None or symbols_of(line[1]):
            return None
        image: Scalar = (variable(x) - line[0]) / line[1]
        moved = joint[0].subs({pivot: image})
        assert moved is not None
        scale = line[1] if to_sympy(line[1]) > 0 else -line[1]
        term = Term(moved.kernel / scale, moved.region.along(x, Interval()))
        return cls(lesson, sequel, marginalise([term], frozenset({x}))[0], {pivot: to_sympy(image)})

    def rewritten(self, question: Expr) -> Expr:
        changed = question.xreplace(self.change)
        return changed.replace(lambda part: part.is_Add, sympy.expand_mul)

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        return self

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        yield from self.joint.posterior_steps() or ()
        yield from self.sequel.steps(self.terms)

    def posterior(self, x: Symbol | None = None) -> Lettered:
        return self.sequel.lettered
