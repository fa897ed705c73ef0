"""The case that a seed draws, and its trial."""

import pickle
import random

import sympy
from differential.cases import refusal
from differential.follow_ups import KINDS
from differential.oracle import Impossible
from differential.products import products
from differential.questions import one_parameter, two_parameters
from mpmath.libmp import NoConvergence

import symbayes
from symbayes.errors import UnsolvedError
from symbayes.printing import text

NAMES = vars(symbayes) | {"R": sympy.Rational, "Eq": sympy.Eq, "Ne": sympy.Ne}
NAMES |= {name: getattr(sympy, name) for name in ("Abs", "Max", "exp", "sqrt")}
NAMES |= {name: sympy.Symbol(name) for name in "tuxyz"}


def draw(seed):
    """A negative seed asks of functions, losses, arms, information or a network."""
    rng = random.Random(seed)
    try:
        if seed < 0:
            return KINDS[seed % len(KINDS)](rng)
        if seed % 10 in (3, 6, 7, 9):
            return products(rng)
        return two_parameters(rng) if seed % 10 == 0 else one_parameter(rng)
    except Impossible as error:
        return refusal(*error.args)


def assert_consistent(result, begin):
    """The exact value, the digits, the check, the working and a pickled copy tell one story."""
    begin()
    digits = result.evalf(25)
    assert abs(result.evalf(8) - digits) <= abs(digits) / 10**7
    begin()
    assert result.check().agrees is not False, "check() disagrees"
    begin()
    derivation = result.derivation
    derivation.verify()
    begin()
    for printout in (derivation.to_text(), derivation.to_markdown(), derivation.to_latex()):
        assert 0 < len(printout) < 100_000, "the printout's length"
    begin()
    copy = pickle.loads(pickle.dumps(result))
    stated = [r.statement().sides[1:] for r in (copy, result)]  # SymPy may tidy the label's event
    same = copy.evalf(25) == digits and list(map(text.inline, stated[0])) == list(
        map(text.inline, stated[1])
    )
    assert same, "the pickled copy differs"
    if not result.kernel.closed or result.kernel.digits > 2000:  # SymPy would take too long
        return
    value = result.value
    assert not value.has(sympy.Float), "a float in the exact value"
    # Its own digits come from the code under test.
    value = value.replace(sympy.erfcinv, lambda z: sympy.erfinv(1 - z))
    try:
        exact = value.evalf(30, maxn=5000)
    except NoConvergence:  # mpmath gives up on an incomplete gamma function of a vast shape
        return
    assert abs(exact - digits) <= abs(digits) / 10**22 + sympy.Float("1e-4000"), (
        f".value is {exact}"
    )


def trial(case, begin=lambda: None):
    """How the case ends: right, rightly refused, unsolved as documented, or beyond the oracle.

    `begin` is called before each thing that a user would wait for.
    """
    begin()
    try:
        answer = eval(case.source, dict(NAMES))
        results = answer if isinstance(answer, tuple) else (answer,)
        for result in results:
            if not isinstance(result, symbayes.Result):
                raise AssertionError("this conditions on the impossible, and was not refused")
            result.evalf()
        verdict = case.judge(*results)  # it asks for more digits, which may be refused too
    except symbayes.SymbayesError as error:
        if case.excuse(error):
            return "unsolved" if isinstance(error, UnsolvedError) else "refused"
        raise
    assert verdict is None or verdict, f"the oracle disagrees with {[x.evalf() for x in results]}"
    for result in results[:2]:
        assert_consistent(result, begin)
    return "right" if verdict else "beyond the oracle"
