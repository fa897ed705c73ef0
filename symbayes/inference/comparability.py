"""What makes a Bayes factor meaningless: different data, or an arbitrary constant."""

from collections import Counter
from collections.abc import Hashable, Sequence

import sympy

from symbayes.distributions.distribution import Distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import InputError
from symbayes.exact.reading import shown
from symbayes.exact.scalars import Symbol, derivative, substitute, symbols_of, variable
from symbayes.inference.model import Model

_ANY = sympy.Dummy("x")


def require_comparable(models: Sequence[Model]) -> None:
    first, *others = models
    for other in others:
        _require_same_data(first.likelihood, other.likelihood)
        if not _same_improper_priors(first, other):
            improper = (p for model in (first, other) for p in model.joint_prior.improper)
            names = ", ".join(sorted({str(p.variables[0]) for p in improper}))
            raise InputError(
                f"The prior of {names} is improper, so its arbitrary constant would stay in the "
                "Bayes factor. Use a proper prior, or give both models the same improper prior on "
                "a parameter with the same role."
            )


def _require_same_data(a: Likelihood, b: Likelihood) -> None:
    if a.bare != b.bare or (a.bare and (a.sample is None) != (b.sample is None)):
        raise InputError(
            "One likelihood is a bare expression and the other remembers its data, so they may "
            "differ by a constant such as a binomial coefficient. Build both in the same way."
        )
    summaries = [Counter(s.summary for s in x.sources if s.summary is not None) for x in (a, b)]
    if a.sample != b.sample or summaries[0] != summaries[1]:
        raise InputError(
            f"The models are of different data: {_data(a)} against {_data(b)}. A sequence of "
            "trials and its count differ too. Give both models the same observations."
        )


def _data(likelihood: Likelihood) -> str:
    sample = likelihood.sample
    if sample is None:
        return "a summary" if any(s.summary for s in likelihood.sources) else "no observations"
    plural = "" if sample.size == 1 else "s"
    return f"{shown(sample.size)} observation{plural} with total {shown(sample.total)}"


def _same_improper_priors(a: Model, b: Model) -> bool:
    waiting = list(b.joint_prior.improper)
    for prior in a.joint_prior.improper:
        role = _role(a, prior)
        twin = next((p for p in waiting if p == prior and _role(b, p) == role), None)
        if twin is None:
            return False
        waiting.remove(twin)
    return not waiting


def _role(model: Model, prior: Distribution) -> frozenset[Hashable]:
    """Where and how a parameter enters the likelihood, whatever it is called."""
    x: Symbol = prior.variables[0]
    places: set[Hashable] = set()
    if (cut := model.joint_prior.unscaled_event) is not None and x in cut.free_symbols:
        places.add(cut.xreplace({x: _ANY}))
    for source in model.likelihood.sources:
        if x not in source.parameters:
            continue
        if source.named is None:
            places.add(None if source.bare is None else source.bare.xreplace({x: _ANY}))
            continue
        for name, value in source.named.arguments.items():
            if not isinstance(value, str | tuple) and x in symbols_of(value):
                slope = substitute(derivative(value, x), {x: variable(_ANY)})
                places.add((source.named.family, name, slope))
    return frozenset(places)
