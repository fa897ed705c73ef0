"""A group's posterior mean, as its own estimate moved towards the prior mean."""

from flint import fmpq

from symbayes.algebra.kernel import Kernel, base_symbols
from symbayes.algebra.regions import Region
from symbayes.algebra.signs import sign_on
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import derivative, linear, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, symbols_of, unused_symbols, variable
from symbayes.explanation.catalogue import Catalogued
from symbayes.integration.engine import integrate
from symbayes.integration.rule import Named


def estimate(likelihood: Kernel, x: Symbol) -> Scalar | None:
    """The one value of x at which the likelihood is level, if a linear equation gives it."""
    powers = likelihood.split(frozenset({x}))[0].powers
    if not all(isinstance(b, Poly) and x not in symbols_of(e) for b, e in powers.items()):
        return None
    slopes = (e * derivative(b, x) / b for b, e in powers.items() if isinstance(b, Poly))
    score = add((derivative(likelihood.exponent, x), *slopes))
    zeros = [f for f, k in factor(score)[1].items() if k > 0 and x in base_symbols(f)]
    line = linear(zeros[0], x) if len(zeros) == 1 else None
    return line and cancel(-line[0] / line[1])


def mean_of(named: Named, x: Symbol, known: Region) -> Scalar | None:
    """A family's mean, if that is a rational function and exists wherever its letters are known
    to lie."""
    given = {k: v for k, v in named.arguments.items() if not isinstance(v, str | tuple)}
    letters = dict(zip(given, unused_symbols([*given], {x.name}), strict=True))
    values = {letter: given[name] for name, letter in letters.items()}
    general = named.arguments | {name: variable(letter) for name, letter in letters.items()}
    family = Catalogued.of(Named(named.family, general))
    try:
        worked = integrate(term * variable(x) for term in family.terms_for((x,)))
        mean = cancel(worked.kernel.exact)
    except SymbayesError:
        return None
    needs = (c.subs(values) for c in worked.conditions)
    rational = all(g.is_Symbol for f in factor(mean)[1] for g in f.generators)  # type: ignore[union-attr]
    if not rational or any(sign_on(c.scalar, known) != 1 for c in needs):
        return None
    return cancel(substitute(mean, values))


def share(own: Scalar, prior: Scalar, posterior: Scalar, known: Region) -> Scalar | None:
    """The B for which the posterior mean is (1 − B)·own + B·prior, if it lies between 0 and 1."""
    found = cancel((own - posterior) / (own - prior)) if own != prior else fmpq(-1)
    inside = all(sign_on(cancel(s), known) == 1 for s in (found, 1 - found))
    return found if inside else None
