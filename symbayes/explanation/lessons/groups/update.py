"""One group's parameter integrated out in letters, and its posterior given what groups share."""

from __future__ import annotations

import math
from collections.abc import Iterable

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.rows import entries_of
from symbayes.algebra.terms import Term
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.errors import DivisionError, UnsolvedError
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.lessons.groups import shrinkage
from symbayes.explanation.lessons.groups.hyperparameters import Shared, eliminations
from symbayes.explanation.lessons.groups.reading import read_groups
from symbayes.explanation.letters.lettering import one_term
from symbayes.explanation.letters.recognition import Updated, recognised
from symbayes.explanation.structure import Structure
from symbayes.integration.engine import ENGINE
from symbayes.integration.rule import Named
from symbayes.runtime.records import record

_READABLE_LENGTH = 16  # of a family's arguments, where an integral remains whatever they are


@record
class Shrinkage:
    """The posterior mean is the group's own `estimate`, moved to the prior `mean` by a `share`."""

    estimate: Scalar
    mean: Scalar
    share: Poly

    @property
    def posterior(self) -> Scalar:
        return self.estimate + self.share * (self.mean - self.estimate)


class GroupUpdate:
    """`integral` is that of a group's likelihood × prior, and `data` names it if it is a family.

    What the groups share has the posterior `joint`, of which the `stages` leave `left`.
    """

    def __init__(self, structure: Structure, suffix: str) -> None:
        if structure.event is not None or len(structure.rest or ()) > 1:
            raise UnsolvedError("The model has cases.")
        self.groups = groups = read_groups(structure, suffix)
        self.legend = legend = groups.legend
        self.shared = tuple(part.variables[0] for part in groups.shared)
        legend.assume(*(c for part in groups.shared for c in part.terms[0].region.facts()))
        self.observed = groups.sampling.observed
        legend.assume(*Region(groups.prior.region.axes).facts())
        self.likelihood = self.legend.tidied(groups.sampling.likelihood.kernel)
        self.term = groups.prior * self.likelihood
        integral, form = self._integrated(self.term), self._family(self.term)
        if integral is None or form is None or self.term.region.conditions:
            raise UnsolvedError("A group's parameter has no closed form.")
        self.integral, self.data = integral, self._data_family(integral)
        self.weight: Poly | None = None
        each = self._with_weights()
        rest = structure.rest[0] if structure.rest else Term(ONE)
        if rest.region.conditions:
            raise UnsolvedError("The likelihood has cases.")
        self.joint = Shared(groups.shared, rest.kernel, each)
        self.stages = tuple(eliminations(self.joint, legend, suffix))
        self.left = self.stages[-1].after if self.stages else self.joint
        self.estimate, self.estimates = self._estimates()
        self.shrinkage = None if form.cut else self._shrinkage(form.named)
        self.posterior = self._conditional(form)

    def _estimates(self) -> tuple[Scalar | None, list[Scalar] | None]:
        """The maximum of a group's likelihood, in letters and in numbers, if each has one."""
        legend, found = self.legend, shrinkage.estimate(self.likelihood, self.groups.own)
        if found is None or self.given(symbols_of(found)):
            return None, None
        try:
            return found, [legend.in_group(found, j) for j in range(len(legend.tags))]
        except DivisionError:  # as for a group with no trials
            return None, None

    def _integrated(self, term: Term) -> Kernel | None:
        """A term's integral over its one axis, if a rule gives that in one piece."""
        move = ENGINE.line_move(self.legend.informed(term), *term.region.axes)
        if move is None or len(move.solutions) != 1:
            return None
        return self.legend.tidied(move.remainder[0].kernel if move.remainder else move.factor)

    def _family(self, term: Term) -> naming.Form | None:
        (form,) = recognised(self.legend.informed(term), self.legend) or (None,)
        if form and isinstance(sd := form.named.arguments.get("sd"), fmpq | Poly):
            arguments = {"mean": form.named.arguments["mean"], "variance": cancel(sd * sd)}
            return naming.Form(Named(form.named.family, arguments), form.cut)
        return form

    def _data_family(self, integral: Kernel) -> Named | None:
        sampling = self.groups.sampling
        if sampling.summary is None or not self.groups.stated.proper:
            return None
        form = self._family(Term(integral, sampling.range))
        return form.named if form and not form.cut else None

    def _with_weights(self) -> Kernel:
        """The integral, in the precision of a normal summary if that differs between groups."""
        summary = self.groups.sampling.summary
        variance = self.data.arguments.get("variance") if self.data else None
        if self.data is None or summary is None or not isinstance(variance, Poly):
            return self.integral
        density = one_term(self.data, summary).kernel
        others = self.legend.tidied(self.integral / density)
        self.integral = density * others
        if not self.shared or not entries_of(variance.free_symbols):
            return self.integral
        common = (f**k for f, k in factor(variance)[1].items() if f.free_symbols <= {*self.shared})
        scale: Scalar = math.prod(common, start=fmpq(1))
        self.weight = self.legend.define_each(cancel(scale / variance), "w", "h", "u")
        self.legend.assume(Condition(self.weight, ">"))
        weighted = Named("Normal", self.data.arguments | {"variance": scale / self.weight})
        return self.legend.tidied(one_term(weighted, summary).kernel) * others

    def _shrinkage(self, posterior: Named) -> Shrinkage | None:
        groups, known = self.groups, Region(given=self.legend.facts)
        if groups.named is None or self.estimate is None:
            return None
        before, after = (shrinkage.mean_of(n, groups.own, known) for n in (groups.named, posterior))
        if before is None or after is None:
            return None
        if (share := shrinkage.share(self.estimate, before, after, known)) is None:
            return None
        wishes = ("c", "kappa") if posterior.family == "Beta" else ("B", "c", "kappa")
        letter = self.legend.define_each(share, *wishes)
        self.legend.assume(Condition(letter, ">"), Condition(1 - letter, ">"))
        return Shrinkage(self.estimate, before, letter)

    def _conditional(self, form: naming.Form) -> Updated:
        """The posterior of θⱼ, through the share where that is shorter."""
        arguments = dict(form.named.arguments)
        if (moved := self.shrinkage) and isinstance(v := arguments.get("variance"), Poly):
            share = self.legend.formulas[min(moved.share.free_symbols)]
            forms = cancel(v / share) * moved.share, cancel(v / (1 - share)) * (1 - moved.share)
            arguments["variance"] = min(forms, key=lambda s: length(arranged(s)))
            arguments["mean"] = moved.posterior
        own = self.groups.own
        return Updated(own, own, Named(form.named.family, arguments), form.cut, ())

    def given(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        """The shared parameters that some letters depend on."""
        held = self.legend.held(symbols)
        return [x for x in self.shared if x in held]

    def averages(self, posterior: Updated) -> list[tuple[Updated, Updated]]:
        """A conditional posterior averaged over one parameter after another, while it stays a
        family: each parameter's own posterior, with what the average is."""
        found = []
        for over in (stage.posterior for stage in self.stages):
            if over.x not in self.given(posterior.named.symbols):
                continue
            own = posterior.term
            kernel = self.legend.showing(over.x, own.kernel)
            if posterior.cut or over.x in self.legend.held(kernel.symbols - {over.x}):
                break
            mixed = self._integrated(over.term * kernel)
            form = mixed and self._family(Term(mixed, Region(own.region.axes)))
            if not form or form.cut:
                break
            sizes = (
                length(arranged(s)) for s in form.named.arguments.values() if isinstance(s, Poly)
            )
            if self.left.priors and sum(sizes) > _READABLE_LENGTH:
                break
            posterior = Updated(posterior.x, posterior.x, form.named, None, ())
            found.append((over, posterior))
        return found
