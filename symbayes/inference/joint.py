"""`Joint`: the distribution of several variables, each given its parents."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from symbayes.data.reading import shown
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.errors import InputTypeError
from symbayes.exact.scalars import Symbol
from symbayes.inference.priors import Prior


class Joint(Derived):
    """The joint distribution of some symbols, each with a distribution that may depend on others.

    >>> from sympy import symbols
    >>> from symbayes import Conditional, Discrete
    >>> sky, road = symbols("sky road")
    >>> given_sky = Conditional(sky, {"rain": {"wet": 1}, "sun": {"wet": 1, "dry": 9}})
    >>> weather = Joint({sky: Discrete({"rain": 1, "sun": 4}), road: given_sky})
    >>> weather.probability({sky: "rain"}, given={road: "wet"}).value
    5/7
    """

    def __init__(self, parts: Any) -> None:
        if not isinstance(parts, Prior | Mapping) or not parts:
            raise InputTypeError(
                f"Joint needs a dict from each symbol to its distribution, not {shown(parts)}."
            )
        self._prior = prior = parts if isinstance(parts, Prior) else Prior.read(parts, None)
        role = "prior" if prior is parts else ""
        super().__init__(prior.variables, prior.terms, prior.steps, role, prior.requirements)
        self.proper, self.labels = not prior.improper, prior.labels
        self.grids, self.averaged = prior.grids, prior.averaged

    @property
    def stated(self) -> Prior | None:
        """Its parts, unless its variables have since been given other symbols."""
        return self._prior if self.variables == self._prior.variables else None

    def marginal(self, symbol: Symbol) -> Distribution:
        """The distribution of one of the variables."""
        if self.stated and symbol in self.variables:
            above = self._prior.ancestral(symbol)
            if len(above.parts) < len(self._prior.parts):
                found = distribution_of(above).marginal(symbol)
                return found if self.role else found.bound((symbol,), "")
        return super().marginal(symbol)


def distribution_of(prior: Prior) -> Distribution:
    """A model's prior as a distribution."""
    return prior.parts[0] if len(prior.parts) == 1 and prior.event is None else Joint(prior)
