"""The queries to a function of a distribution's variables, and which go back to those."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import AccuracyError
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.terms import Term
from symbayes.data.reading import (
    read_formula,
    shown,
)
from symbayes.derivation.display import definition, quoted_expression
from symbayes.derivation.tree import Explanation, Label, Prose, Step
from symbayes.distributions.conditionable import Conditionable
from symbayes.distributions.from_terms import FromTerms
from symbayes.distributions.observing import tied_to
from symbayes.distributions.queryable import EXTREME_LETTER, read_share
from symbayes.errors import (
    InputError,
    SymbayesError,
    UnsolvedError,
)
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Symbol,
    to_sympy,
)
from symbayes.explanation import naming
from symbayes.explanation.brevity import is_long, short_parts
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.explanation.queries.continuation import Continuation, Narrowed
from symbayes.integration.engine import listing, marginalise
from symbayes.integration.univariate import Univariate
from symbayes.printing import text
from symbayes.results.result import Bounds, Result
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.distributions import images
    from symbayes.explanation.in_numbers import quantile_steps
    from symbayes.explanation.letters.lettered import Lettered
    from symbayes.explanation.queries import extremes as extreme_steps
    from symbayes.explanation.queries import functions
    from symbayes.explanation.queries.functions import Transformation
    from symbayes.integration.extremes import Extreme
else:
    extreme_steps = DeferredModule("symbayes.explanation.queries.extremes")
    images = DeferredModule("symbayes.distributions.images")
    quantile_steps = DeferredModule("symbayes.explanation.in_numbers.quantile_steps")
    functions = DeferredModule("symbayes.explanation.queries.functions")

_T = TypeVar("_T")
_LONGEST_AXIS_NAME = 50  # characters


def _shortened(result: Result, shorter: Callable[[], Continuation | None]) -> Result:
    """The same value, with the `shorter` working if there proves to be one."""
    steps = result.explanation
    if type(steps) is not Continuation:
        return result
    return replaced(result, explanation=Narrowed(**vars(steps), narrower=shorter))


class Image(FromTerms):
    """An expression in the variables of a source."""

    anonymous = True

    def __init__(self, source: Conditionable, expr: Expr, letter: Symbol) -> None:
        held = expr.free_symbols.intersection(source.variables)
        self._whole, self._expr = source, expr
        self._source = source._margin(*held) if len(held) == 1 else source.rebased()
        self._joint = self._source._question.terms
        if len(held) < self._source.dimension:
            self._joint = marginalise(self._joint, frozenset(held))[0]
        self._posed = images.posed(letter, expr, self._joint)
        super().__init__((letter,), self._pushed(letter), None, source.role, source.requirements)
        self._descend_from(source)
        tied = NO_SYMBOLS if source.anonymous else tied_to(held, source.variables, source.terms)
        self.averaged = source.averaged | tied

    def _pushed(self, letter: Symbol) -> tuple[Term, ...]:
        return images.binomial_sum(letter, self._expr, self._joint) or images.pushed(
            letter, self._posed
        )

    def _about_source(self, asked: Sequence[Any]) -> bool:
        """Whether a question is written in the variables that this is a function of."""
        items = (
            i for part in asked for i in (part if isinstance(part, Mapping | list) else [part])
        )
        parts = [part for part in items if isinstance(part, sympy.Basic)]
        held = NO_SYMBOLS.union(*(part.free_symbols for part in parts))
        if not self.anonymous or held.isdisjoint(self._whole.variables):
            return False
        if self._whole.role or self._whole.dimension > 1 or any(p.has(self._expr) for p in parts):
            return True
        raise InputError(
            f"{listing(held)} may be the variable in {shown(self._expr)}, or that function itself. "
            f"Write {shown(self._expr)} in the question, or call the function by another letter."
        )

    def probability(self, event: Any, given: Any = None) -> Result:
        """With no formula of its own, it hands the event on to its variables."""
        if self._about_source((event, given)):
            return self._whole.probability(event, given)
        if not self.anonymous and not self._is_implicit:
            return super().probability(event, given)
        subject, events = self._events(event, given)
        in_numbers = all(each.free_symbols <= {*subject.variables} for each in events)
        if not (self._is_implicit or self._is_unnamed_image or (in_numbers and self._is_ratio)):
            own = (each.xreplace({subject.variables[0]: self._own[0]}) for each in events)
            return super().probability(*own)
        names = {subject.variables[0]: images.plainest(self._expr, self._joint)}
        return self._source.probability(*(each.xreplace(names) for each in events))

    def cdf(self, x: Any) -> Result:
        if x in (math.inf, -math.inf) or not (point := to_sympy(self._point(x))).is_number:
            return super().cdf(x)
        if self._is_implicit and (self._is_of_a_pair or self._monotone):
            return self.probability(self.variables[0] <= point)
        event = sympy.Le(self.variables[0], point, evaluate=False)
        return self._narrowed(super().cdf(x), "probability", [event])

    def pdf(self, x: Any) -> Result:
        result = super().pdf(x)
        return _shortened(result, partial(self._as_integral, "density", result))

    def pmf(self, x: Any) -> Result:
        result = super().pmf(x)
        return _shortened(result, partial(self._as_integral, "mass", result))

    def _narrowed(self, result: Result, query: str, asked: Sequence[Expr]) -> Result:
        if query == "expectation":
            return result
        return _shortened(result, partial(self._as_event, query, asked, result))

    def _as_event(self, query: str, asked: Sequence[Expr], whole: Result) -> Continuation | None:
        """With no short formula, an event is worked in the variables themselves."""
        if self._has_short_formula or whole.symbolic:
            return None
        x, source = self.variables[0], self._given
        if self.univariate.discrete:
            return None
        if not self._is_of_a_pair and query == "probability" and not asked[1:]:
            return self._as_integral(query, whole)
        names = {x: images.plainest(self._expr, self._joint)}
        steps = getattr(source, query)(*(each.xreplace(names) for each in asked)).explanation
        if not isinstance(steps, Continuation):
            return None
        named = partial(functions.named_last, steps, x, self._expr)
        return replaced(steps, origin=tuple, in_letters=None, in_numbers=named)

    def _as_integral(self, query: str, whole: Result) -> Continuation | None:
        """One step after its own working, which has left the density as a formula or integral."""
        steps = whole.explanation
        if whole.symbolic or not isinstance(steps, Continuation):
            return None
        change = self._in_letters() if query == "density" and whole else None
        written = change is not None and change.ends_on_formula(self._terms)
        if self._has_short_formula and not written:
            return None
        assert whole.label is not None
        query = "formula" if query == "density" and (written or self._short_parts) else query
        last = partial(functions.from_integral, query, whole.label, whole.kernel)
        return replaced(steps, in_letters=None, in_numbers=last)

    @cached_property
    def _short_parts(self) -> Sequence[Term]:
        """Its density, if that is kept as an integral and yet has a short formula."""
        dist = self.univariate
        if not self._is_implicit or self._has_short_formula or dist.discrete:
            return ()
        return short_parts(dist.parts, dist.x)

    @cached_property
    def _has_short_formula(self) -> bool:
        """Or needs none, as a table or a function of one variable does not."""
        if self.form or self.parameters or self._source.dimension == 1 or self.univariate.points():
            return True
        if self.univariate.discrete:
            return self.univariate.continuous or not self._is_implicit
        own = self._own[0]
        return not self._is_implicit and not any(is_long(t.kernel, own) for t in self._terms)

    def _with_losses(
        self, losses: Sequence[Expr], estimate: frozenset[Symbol] = NO_SYMBOLS
    ) -> tuple[Conditionable, list[Expr]]:
        if self._about_source(losses):
            return self._whole._with_losses(losses, estimate)
        return super()._with_losses(losses, estimate)

    @property
    def _is_unnamed_image(self) -> bool:
        """Whether it is a monotone function of a family, and no family itself."""
        return self._source.dimension == 1 and bool(self._monotone and self._source.form)

    @property
    def _is_ratio(self) -> bool:
        """Whether it is a ratio of two continuous variables, on any scale, and no family."""
        if self.form or self.parameters or self._source.dimension != 2:
            return False
        ratio = self._expr.as_coeff_Add()[1].as_coeff_Mul()[1]
        smooth = all(not a.discrete for term in self._joint for a in term.region.axes.values())
        return smooth and all(side.is_Symbol for side in ratio.as_numer_denom())

    @property
    def _is_of_a_pair(self) -> bool:
        return all(len(term.region.axes) == 2 for term in self._joint)

    @property
    def _is_family(self) -> bool:
        """Whether its moments have formulas of their own, which a cut family's do not."""
        return self.form is not None and self.form.cut is None

    @property
    def _is_implicit(self) -> bool:
        return any(len(term.region.axes) > 1 for term in self._terms)

    def odds(self, event: Any, given: Any = None) -> Result:
        if self._about_source((event, given)):
            return self._whole.odds(event, given)
        return super().odds(event, given)

    def expectation(self, expression: Any, given: Any = None) -> Result:
        if self._about_source((expression, given)):
            return self._whole.expectation(expression, given)
        if given is not None:
            return super().expectation(expression, given)
        return (super().expectation if self.form else self._unsolved.expectation)(expression)

    @property
    def _unsolved(self) -> Conditionable:
        """Its moments need no density of its own: they are averages over its variables."""
        origin = partial(functions.after, self._given.origin, self._own[0], self._expr)
        found = self._derived(self._own, self._posed, origin)
        return replaced(found.bound(self.variables), anonymous=self.anonymous)

    def mean(self) -> Result:
        return super().mean() if self._is_family else self._source.expectation(self._expr)

    def variance(self) -> Result:
        return super().variance() if self._is_family else self._from_parts("variance")

    def std(self) -> Result:
        return super().std() if self._is_family else self._from_parts("std")

    def _from_parts(self, query: str) -> Result:
        if self._source.dimension == 1:
            found: Result = getattr(self._unsolved, query)()
            return found
        return self._source._second_moment(query, self._expr, quoted_expression(self._expr))

    @cached_property
    def _monotone(self) -> tuple[Conditionable, images.Monotone] | None:
        """A simpler distribution, whose quantiles carry over to this one."""
        return None if self.form else self._inner()

    def _inner(self) -> tuple[Conditionable, images.Monotone] | None:
        if self.parameters or self.univariate.points():
            return None
        if (found := images.inner_function(self._expr, self._joint)) is None:
            return None
        inner = self._source.avoiding(frozenset(self._own)).marginal(found[0])
        change = images.monotone(found[1], inner.univariate)
        return None if change is None else (inner, change)

    def quantile(self, q: Any) -> Result:
        share = read_share(q, "q")
        if share in (0, 1):
            return super().quantile(q)
        if self._monotone is None:
            result = super().quantile(q)
            return _shortened(result, partial(self._from_source_quantile, share, result))
        inner, change = self._monotone
        own = inner.quantile(share if change.direction > 0 else 1 - share)
        if change.direction < 0 and images.is_at_a_step(inner.univariate, own.kernel, 1 - share):
            raise UnsolvedError(
                f"The cdf of {change.u} is exactly {1 - share} at {own.value}, so that quantile "
                "does not carry over to a function that falls. Use .cdf on either side of it."
            )
        return self._carried(own, change, quantile_steps.label(share))

    def _from_source_quantile(self, q: fmpq, whole: Result) -> Continuation | None:
        """A monotone function needs no density for its quantiles, though it is a family. Nor does
        one whose cdf is an integral."""
        if self._source.dimension > 1 and isinstance(whole.explanation, Continuation):
            return replaced(whole.explanation, origin=partial(self._changed, density=False))
        steps, alone = (
            whole.explanation,
            self._source.dimension == 1 and self.variables == self._own,
        )
        if not alone or self.univariate.discrete or (found := self._inner()) is None:
            return None
        inner, change = found
        own = inner.quantile(q if change.direction > 0 else 1 - q)
        assert isinstance(steps, Continuation)
        carried = self._carrying(own, change, quantile_steps.label(q), whole.kernel)
        return replaced(steps, origin=tuple, in_letters=None, in_numbers=carried)

    def mode(self) -> Any:
        if self.univariate.continuous or self._monotone is None:
            return self._of_peak(FromTerms.mode)
        return self._carried(self._monotone[0].mode(), self._monotone[1], Label("mode"))

    def hdi(self, mass: Any = "0.95") -> tuple[Bounds, ...]:
        return self._of_peak(partial(FromTerms.hdi, mass=mass))

    def _of_peak(self, query: Callable[[Image], _T]) -> _T:
        """From its formula, or else from the integral that the formula came from."""
        try:
            return query(self)
        except UnsolvedError as error:
            dist = images.OnePeak(self._own[0], self._posed)
            if self.variables != self._own or not dist.parts:
                if isinstance(error, AccuracyError) and self._is_implicit:
                    raise UnsolvedError(
                        f"The density of {shown(self._expr)} has no formula, and its peak could "
                        "not be certified. It may be infinite, as that of a product of two normal "
                        "variables is at 0. Use .median() and .interval()."
                    ) from None
                raise
            return query(replaced(self, univariate=dist))

    def sample(self, size: Any, seed: Any = None) -> Any:
        """Draws of its variables, put into the function."""
        if self.form:
            return super().sample(size, seed)
        terms = images.posed(self._own[0], self._expr, self._source.terms)
        return self._derived(self._own, terms).sample(size, seed)

    def _carried(self, own: Result, change: images.Monotone, label: Label) -> Result:
        value = change.at(own.kernel)
        return Result(value, label, self._carrying(own, change, label, value), own.assumed)

    def _carrying(
        self, own: Result, change: images.Monotone, label: Label, value: Kernel
    ) -> Explanation:
        assert isinstance(own.label, Label)
        given = own.explanation, own.kernel, (own.label, label), self._own[0], change.u
        return partial(functions.carried_over, *given, change.value, change.direction, value)

    @property
    def _given(self) -> Conditionable:
        """The source, in letters that are none of this one's."""
        return self._source.avoiding(self.reserved.union(self.variables, self._own))

    def _in_letters(self) -> Transformation | None:
        source = self._given
        d = source._density() if source.dimension == 1 and self.variables == self._own else None
        if d is None or len(d.terms) > 1 or d.terms[0].region.variables != {d.x}:
            return None
        with suppress(SymbayesError):
            found = functions.Transformation(d, self._expr, self._own[0])
            return found if found.closed else None
        return None

    @property
    def lettered(self) -> Lettered | None:
        return found.lettered if (found := self._in_letters()) else None

    def origin(self) -> Iterator[Step]:
        return self._changed(density=True)

    def _changed(self, *, density: bool) -> Iterator[Step]:
        yield from self._given.origin()
        (x,), own = self._own, Univariate(self._own[0], self._terms)
        if found := self._in_letters():
            steps = found.steps(self._terms)
        else:
            moved = Univariate(x, self._posed).terms
            steps = functions.in_numbers(
                self._expr, self._joint, moved, own, self.role, density=density
            )
        yield from distribution_steps.held_to_joint(steps, self._posed, own.terms, x)
        if self.variables != self._own:
            yield functions.renaming(x, self.variables[0])

    def subject(self) -> Prose:
        if not self.anonymous:
            return super().subject()
        name = definition(self._own[0], self._expr)
        known = (word for given in self.givens for word in (" given ", given))
        return (f"{self.role or 'distribution'} of ", *name, *known)

    def _axis_name(self) -> str | None:
        name = text.prose(definition(self._own[0], self._expr))
        return name if self.anonymous and len(name) <= _LONGEST_AXIS_NAME else None

    def _caption(self) -> Prose:
        if self.anonymous and (under := self._under()):
            return (*self.subject(), ", under ", *under)
        return super()._caption()

    def description(self) -> Prose:
        if under := self._under():
            return ("the distribution of ", quoted_expression(self._expr), " under ", *under)
        if self._short_parts:
            return naming.formula(self.variables, self._short_parts)
        return super().description()

    def _under(self) -> Prose:
        """The distribution of its variables, if it has no name or formula of its own."""
        explicit = len(self.terms[0].region.axes) == 1
        if self.form or self.univariate.points() or (explicit and self._has_short_formula):
            return ()
        source = self._source
        if source.dimension > 1 and self._short_parts:
            return ()
        if source.dimension == 1:
            return (*naming.names(source.variables), *naming.distributed(source.description()))
        if self._joint != source.terms:
            return naming.formula(list(self._joint[0].region.axes), self._joint)
        return source.description()


class ExtremeImage(Image):
    """The largest or the least of independent parameters, whose cdf is a product of theirs."""

    def __init__(self, source: Conditionable, expr: Expr, extreme: Extreme) -> None:
        self._extreme = extreme
        super().__init__(source, expr, extreme.t)

    def _pushed(self, letter: Symbol) -> tuple[Term, ...]:
        return self._extreme.density

    @cached_property
    def univariate(self) -> Univariate:
        from symbayes.integration.extremes import ExtremeUnivariate

        named = self.form.named if self.form else None
        if named or self.variables != self._own:
            return Univariate(self.variables[0], self.terms, named)
        return ExtremeUnivariate(self.variables[0], self.terms, None, self._extreme)

    @property
    def _is_implicit(self) -> bool:
        return not self.form

    @property
    def _has_short_formula(self) -> bool:
        """A product of distribution functions."""
        return True

    def cdf(self, x: Any) -> Result:
        finite = not self.form and x not in (math.inf, -math.inf)
        if finite and (point := to_sympy(self._point(x))).is_number:
            return self.probability(self.variables[0] <= point)
        return super().cdf(x)

    def sample(self, size: Any, seed: Any = None) -> Any:
        if self.form:
            return super().sample(size, seed)
        draws = dict(zip(self._source.variables, self._source.sample(size, seed).T, strict=True))
        return self._extreme.of_draws(draws)

    def expectation(self, expression: Any, given: Any = None) -> Result:
        if given is not None or self._about_source([expression]):
            return super().expectation(expression, given)
        subject = self._about(expr := read_formula(expression, "the expression"))
        if self.form or not expr.is_polynomial():
            return FromTerms.expectation(self, expression)
        return self._source.expectation(expr.expand().xreplace({subject.variables[0]: self._expr}))

    def _spread(self, *, root: bool) -> Result | None:
        return (
            None if self.form else self._source._question.spread_of_extreme(self._expr, root=root)
        )

    def variance(self) -> Result:
        return FromTerms.variance(self) if (found := self._spread(root=False)) is None else found

    def std(self) -> Result:
        return FromTerms.std(self) if (found := self._spread(root=True)) is None else found

    def _from_source_quantile(self, q: fmpq, whole: Result) -> Continuation | None:
        """A search along the product of the cdfs needs no density."""
        from symbayes.distributions.queries.quantiles import log_survival

        if self.form or not isinstance(whole.explanation, Continuation):
            return None
        if whole.kernel.closed and log_survival(self.univariate) is None:
            return None
        return replaced(whole.explanation, origin=partial(self._steps, extreme_steps.cdf_steps))

    def origin(self) -> Iterator[Step]:
        return self._steps(extreme_steps.density_steps)

    def _steps(self, own: Callable[[Extreme, Prose, bool], Iterator[Step]]) -> Iterator[Step]:
        yield from self._given.avoiding(EXTREME_LETTER).origin()
        name = definition(self._own[0], self._expr)
        yield from own(self._extreme, name, self._question.given_data)
        if self.variables != self._own:
            yield functions.renaming(self._own[0], self.variables[0])

    def _under(self) -> Prose:
        plain = self.form or self.univariate.is_one_kernel
        return super()._under() if plain else self._source.description()
