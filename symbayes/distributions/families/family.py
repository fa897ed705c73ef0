"""`Family`: a distribution with a formula. Its density is the likelihood of one symbolic datum."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, ClassVar

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import EVERYWHERE, Condition, Integers, Interval, Region, Relation
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.data.assignments import Assignment
from symbayes.data.columns import is_collection
from symbayes.data.reading import place, read_scalar, require_distinct_names, shown
from symbayes.data.samples import Tally, read_sample
from symbayes.data.vectors import spread
from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Step
from symbayes.distributions.columns import Columns
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.equality import parameter_values
from symbayes.distributions.lettered_samples import entries_given, is_lettered, likelihood_of_sample
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement, covered, of_sample
from symbayes.distributions.rowwise import likelihood_of_rows
from symbayes.distributions.sources import Source
from symbayes.distributions.substituting import requirements_at
from symbayes.errors import (
    DivergenceError,
    DivisionError,
    InputError,
    InputTypeError,
    OutsideSupportError,
    UnsolvedError,
)
from symbayes.exact import balls
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    symbols_of,
    variable,
)
from symbayes.explanation.catalogue import Catalogued, family_name, is_built_in
from symbayes.explanation.naming import Form
from symbayes.integration.engine import integrate
from symbayes.integration.rule import Named
from symbayes.printing import text
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.explanation.letters.lettered import Lettered
    from symbayes.explanation.queries.elicitation import Elicited


class Family(Distribution, Catalogued):
    """A subclass reads its arguments with the `read_` methods, and gives `support` and `kernel`.

    One from outside the package is checked whenever it is built.
    """

    discrete: ClassVar[bool] = False
    advice: ClassVar[str] = ""
    """What to add to a message about data outside the support."""

    columns: Columns | None = None
    """The columns whose entries its arguments hold, if it differs from row to row."""

    elicited: Elicited | None = None
    """How its arguments were found."""

    _fractions: tuple[Scalar, ...] = ()
    """The arguments that were typed as fractions, which a sentence leaves so."""

    _inner_methods = (
        *("named", "support", "margins", "kernel", "pieces", "terms_for", "require"),
        *("read_argument", "read_positive", "read_probability", "read_count"),
    )

    def __init_subclass__(cls) -> None:
        if not is_built_in(cls):
            cls.__init__ = _checked(cls)  # type: ignore[method-assign]
        super().__init_subclass__()

    def margins(self, x: Scalar) -> list[Scalar]:
        """What is not negative exactly where x is in the support; each is linear in x."""
        ends = zip(self.support(), (1, -1), strict=True)
        return [(x - end) * side for end, side in ends if end is not None]

    def kernel(self, data: Tally) -> Kernel:
        """The product of the densities of data that lie in the support."""
        raise NotImplementedError

    def pieces(self, data: Tally) -> tuple[Term, ...]:
        """The same, for a family whose formula has cases."""
        return (Term(self.kernel(data)),)

    @cached_property
    def named(self) -> Named:
        """Its class name, and the arguments that have been read."""
        return Named(family_name(_defining_class(self)), {})

    def read_argument(self, name: str, value: Any) -> Scalar:
        """Any number or formula, or a column of them, which is read as one formula in entries.
        `name` must be the constructor's keyword for it."""
        what, value = f"{type(self).__name__}'s {name}", spread(value)
        if isinstance(value, (int, fmpq, Poly, sympy.Basic)) or not is_collection(value):
            scalar = read_scalar(value, what)
            if "/" in value if isinstance(value, str) else getattr(value, "denominator", 1) != 1:
                self._fractions += (scalar,)
        else:
            scalar, self.columns = (self.columns or Columns()).with_argument(value, what)
        self._record(name, scalar)
        return scalar

    def _record(self, name: str, value: Scalar | tuple[Scalar, ...]) -> None:
        family, arguments = self.named
        self.named = Named(family, arguments | {name: value})
        if isinstance(value, fmpq):
            return
        values = value if isinstance(value, tuple) else (value,)
        if symbols := NO_SYMBOLS.union(*map(symbols_of, values)):
            self.parameters |= symbols if self.columns is None else self.columns.inside(symbols)
            require_distinct_names(self.parameters)
            if needs := covered(values, symbols):
                self.requirements += needs

    def _by_name(self, unnamed: tuple[Any, ...], usage: str, **options: Any) -> tuple[str, Any]:
        """The one keyword that was given, of those on whose meaning books disagree."""
        given = [(name, value) for name, value in options.items() if value is not None]
        if unnamed or len(given) != 1:
            names = " or ".join(f"{name}=" for name in options)
            need = f"exactly one of {names}" if len(options) > 1 else names
            raise InputTypeError(
                f"{type(self).__name__} needs {need}, given by name, as books differ. {usage}"
            )
        return given[0]

    def require(
        self, s: Scalar, relation: Relation, name: str, demand: str, whole: bool = False
    ) -> None:
        """Check now that s is in `relation` to zero, or keep that for when a prior is known."""
        if isinstance(s, fmpq) and s.p > 0 and relation != "==" and not (whole and s.q != 1):
            return
        words = f"{type(self).__name__}'s {name} must {demand}"
        if self.columns is not None and self.columns.vary(s):
            needs = Requirement(s, relation, words, whole)
            self.requirements += self.columns.in_each_row(needs, self.named.arguments[name])
            return
        side = sign_on(s, EVERYWHERE)
        refuted = side is not None and not Condition(s, relation).accepts(side)
        if refuted or (whole and not symbols_of(s) and as_integer(s) is None):
            value = self.named.arguments[name]
            verb = "they are" if isinstance(value, tuple) else "it is"
            raise InputError(f"{words}, and {verb} {shown(value)}.")
        if symbols_of(s):
            self.requirements += (Requirement(s, relation, words, whole),)

    def read_positive(self, name: str, value: Any) -> Scalar:
        s = self.read_argument(name, value)
        self.require(s, ">", name, "be above 0")
        return s

    def read_probability(self, name: str, value: Any) -> Scalar:
        s = self.read_argument(name, value)
        for margin in (s, 1 - s):
            self.require(margin, ">=", name, "lie between 0 and 1")
        return s

    def read_count(self, name: str, value: Any) -> Scalar:
        s = self.read_argument(name, value)
        self.require(s, ">=", name, "be a whole number, zero or more", whole=True)
        return s

    @cached_property
    def form(self) -> Form:
        """Its own name, which needs no recognising."""
        return Form(self.named)

    @property
    def lettered(self) -> Lettered | None:
        """With a letter for each number among its arguments."""
        from symbayes.explanation.queries.families import lettered_family

        return lettered_family(self.variables[0], self.form, self.reserved)

    def provenance(self) -> Iterator[Step]:
        """What a model's working says of how it was chosen as a prior."""
        if self.elicited is not None:
            yield from self.elicited.summary(self.variables[0], self.description())

    def origin(self) -> Iterator[Step]:
        if self.elicited is not None:
            yield from self.elicited.steps((*self.variables, *self.reserved))
        yield from super().origin()

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        self._require_one_row()
        x = variable(variables[0])
        fixed = (None if symbols_of(end) else end for end in self.support())
        margins = self.margins(x) if self.parameters else ()
        moving = tuple(Condition(s) for s in margins if len(symbols_of(s)) > 1)
        axes = {variables[0]: (Integers if self.discrete else Interval)(*fixed)}
        region = Region(axes, moving, given=tuple(r.condition for r in self.requirements))
        return tuple([Term(t.kernel, t.region & region) for t in self.pieces(Tally.of(x))])

    def _require_one_row(self) -> None:
        if self.columns is not None:
            raise self.columns.not_one_distribution(self.named.family)

    @property
    def sampling_requirements(self) -> tuple[Requirement, ...]:
        """What the parameters must satisfy in a likelihood, which may be 0 outside their range."""
        return self.requirements

    def likelihood(self, data: Any, counts: Any = None, *, given: Any = None) -> Likelihood:
        """The likelihood of independent observations. `counts` gives each value's frequency, and
        `given` a column of values for some symbols, with one entry for each observation."""
        if is_lettered(data, given):
            entries = entries_given(data, counts, given, self.parameters, self.columns is not None)
            one = self.of(self.named.subs(entries)) if entries else self
            source = Source(self.parameters.difference(entries), one.named)
            terms = one.terms_for((data.entry,))
            return likelihood_of_sample(terms, data, source, one.sampling_requirements)
        if self.columns is not None or given is not None:
            return likelihood_of_rows(self, data, counts, given)
        sample = read_sample(data, counts)
        support = tuple(self._support_conditions(sample))
        source = Source(self.parameters, self.named, sample)
        terms = self.pieces(sample) if sample else (Term(ONE),)
        needs = self.sampling_requirements + of_sample(sample, whole=self.discrete)
        return Likelihood(terms, (source,), support, needs)

    def assigned(self, assignment: Assignment) -> Distribution:
        member = self.of(self.named.subs(assignment.values(self.parameters)))
        found = replaced(member, requirements=tuple(requirements_at(self.requirements, assignment)))
        return found if self.anonymous else found.bound(self.variables, self.role)

    def _support_conditions(self, sample: Tally) -> Iterator[Condition]:
        """What the data ask of symbols; data that are plainly impossible are refused."""
        if self.discrete and not sample.whole:
            self._refuse(sample, lambda x: not symbols_of(x) and as_integer(x) is None)
        for margins in zip(*map(self.margins, sample.extremes), strict=True):
            for margin in _tightest(margins):
                if symbols_of(margin):
                    yield Condition(margin)
                elif balls.sign(margin) < 0:
                    self._refuse(sample, self._is_outside)

    def _is_outside(self, x: Scalar) -> bool:
        return any(not symbols_of(s) and not Condition(s).holds() for s in self.margins(x))

    def _refuse(self, sample: Tally, test: Callable[[Scalar], bool]) -> None:
        index, value = sample.first(test) or (0, sample.minimum)
        lower, upper = self.support()
        values = "whole numbers" if self.discrete else "values"
        values += "" if lower is None else f" from {shown(lower)}"
        values += " up" if upper is None else f" to {shown(upper)}"
        advice = self.advice or "Recode the data, or choose a family that allows this value."
        raise OutsideSupportError(
            f"Observation {place(index)} is {shown(value)}, and {type(self).__name__} gives only "
            f"{values}. {advice}"
        )


def _defining_class(family: Family) -> type[Family]:
    """The class that gives the formula. A subclass that only fixes arguments is the same family."""
    formula = {"kernel", "pieces", "support", "margins", "terms_for"}
    return next(
        kind for kind in type(family).__mro__ if is_built_in(kind) or formula & vars(kind).keys()
    )


def _checked(cls: type[Family]) -> Callable[..., None]:
    initialise = cls.__init__

    @wraps(initialise)
    def construct(self: Family, /, *arguments: Any, **keywords: Any) -> None:
        initialise(self, *arguments, **keywords)
        if type(self) is cls and not is_built_in(kind := _defining_class(self)):
            _require_keywords(kind, self.named)
            if self.columns is None:
                _require_total_of_one(self)
            else:
                self.of(self.columns.member(self.named, 0))  # checks its first row

    return construct


def _require_keywords(kind: type[Family], named: Named) -> None:
    """A derivation rebuilds the family in letters, from the names under which it read them."""
    signature = inspect.signature(kind)
    try:
        signature.bind(**named.arguments)
    except TypeError:
        read, taken = (", ".join(x) or "nothing" for x in (named.arguments, signature.parameters))
        raise InputTypeError(
            f"{named.family} reads {read}, but its constructor takes {taken}. Read each argument "
            "under the name of its keyword."
        ) from None


def _require_total_of_one(family: Family) -> None:
    """Refuse a total that is certainly not 1. Symbols are given values that they may take."""
    for values in parameter_values(family.terms):
        where = "".join(f" at {x} = {shown(value)}" for x, value in values.items())
        try:
            mass = integrate(filter(None, (term.subs(values) for term in family.terms))).kernel
            if enclosure(mass, 30).contains(1):
                return
            found = f"{text.inline(decimal(mass))}{where}"
        except DivergenceError:
            found = f"infinity{where}"
        except (UnsolvedError, DivisionError):
            continue
        raise InputError(
            f"The kernel of {family.named.family} totals {found} over its support, and not 1. "
            "Give it its normalising constant, once for each observation."
        )


def _tightest(margins: Sequence[Scalar]) -> Sequence[Scalar]:
    """One margin at each of a sample's extremes, without the slack one of its two rationals."""
    if len(margins) > 1 and isinstance(gap := margins[0] - margins[1], fmpq):
        return [margins[gap > 0], *margins[2:]]
    return margins
