"""The general formula of a conjugate update, found by running the same model in letters."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.terms import times
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import Equation, Label, Prose, Step, equation
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood, Source
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, tidy
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, unused_symbols, variable
from symbayes.explanation import naming
from symbayes.integration.rule import Named


def general_update(
    likelihood: Likelihood, priors: Sequence[Distribution], posterior: naming.Form
) -> Iterator[Step]:
    """The update in letters and then in numbers, if there is such a formula for these data."""
    (source, *others), (prior, *more) = likelihood.sources, priors
    if others or more or not isinstance(prior, Family) or source.named is None or not source.sample:
        return
    x = prior.variables[0]
    if len(prior.variables) > 1 or likelihood.symbols != {x} or prior.parameters:
        return
    try:
        general_prior, values = prior.in_letters({x.name})
        data, meaning = _in_letters(source, x, values)
        joint = times(data.terms_given(frozenset({x})), general_prior.terms_for([x]))
        form = naming.recognise([x], joint)
    except SymbayesError:
        return
    if form is None or form.cut or form.named.arguments.keys() != posterior.named.arguments.keys():
        return
    chains = []
    for name, formula in form.named.arguments.items():
        actual = posterior.named.arguments[name]
        if isinstance(formula, str | tuple) or isinstance(actual, str | tuple):
            return
        if cancel(substitute(formula, values)) != actual:
            return  # the data enter by more than their number and their total
        written = show_expression(tidy(formula))
        numbers = put_in(written, {letter: show(value) for letter, value in values.items()})
        chains.append(
            equation(Label("", arguments=(quoted(formula, written),)), numbers, show(actual))
        )
        chains[-1] = replace(chains[-1], value=as_kernel(actual))
    reason = (
        *(
            "The prior is conjugate: in general, the prior ",
            show_named(*general_prior.named),
            " and ",
        ),
        *(*meaning, " give the posterior ", show_named(*form.named), ". Here its arguments are"),
    )
    (named,) = form.usual([x]) or ()
    shapes = (show(term.kernel.split(frozenset({x}))[0]) for term in (joint[0], named))
    facts = tuple(c.expression() for c in (joint[0].region & named.region).facts())
    yield Step(reason, tuple(chains), assuming=facts, claims=(Equation(tuple(shapes), (x,)),))


def _in_letters(
    source: Source, x: Symbol, values: dict[Symbol, Scalar]
) -> tuple[Likelihood, Prose]:
    """The likelihood with letters for its numbers, which are added to `values`."""
    assert source.named is not None and source.sample is not None

    def letter(name: str, value: Scalar) -> Scalar:
        (symbol,) = unused_symbols([name], {s.name for s in (x, *values)})
        values[symbol] = value
        return variable(symbol)

    arguments = {
        name: value
        if isinstance(value, str | tuple) or symbols_of(value)
        else letter(_LETTERS.get(name, name), value)
        for name, value in source.named.arguments.items()
    }
    family = Family.of(Named(source.named.family, arguments))
    model = show_named(*family.named)
    if source.sample.size == 1:
        datum = letter("k" if family.discrete else "y", source.sample.total)
        return family.likelihood([datum]), ("the observation ", show(datum), " from ", model)
    n, whole = (
        letter("n", source.sample.size),
        letter("k" if family.discrete else "t", source.sample.total),
    )
    words = (show(n), " observations from ", model, " with total ", show(whole))
    return family.likelihood([whole / n], counts=[n]), words


_LETTERS = {"sd": "sigma", "variance": "v", "shape": "c", "successes": "r", "mean": "m"}
