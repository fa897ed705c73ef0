"""Nothing of a lesson is imported until a derivation is asked for, in a fresh process."""

import subprocess
import sys

CODE = """
import pickle, sys
from sympy import symbols
from symbayes import Beta, Binomial, Model, bayes_factor, contingency_test, t_test

p, q, a = symbols("p q a")
data = Binomial(9, p).likelihood(4) * Binomial(7, q).likelihood(2)
model = Model(data, {p: Beta(2, 3), q: Beta(1, 1)})
one = model.posterior(p)
results = [
    *(one.mean(), one.std(), one.median(), one.mode(), one.hdi()[0].lower),
    one.predictive(Binomial(3, p)).pmf(1),
    model.posterior().probability(p > q),
    Beta(a, 2).mean().subs({a: 3}),
    bayes_factor(model, model.restrict(p > 0.5)),
    t_test([1.2, 0.4, 2.2]),
    contingency_test([[3, 1], [2, 5]], fixed="total"),
]
results = pickle.loads(pickle.dumps(results))
str(one), [*map(str, results)]
print("symbayes.explanation.letters.legend" in sys.modules)
print(all(result.derivation.steps for result in results))
print("symbayes.explanation.letters.legend" in sys.modules)
"""


def test_values_load_no_letters_and_keep_their_derivations_through_a_pickle():
    run = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["False", "True", "True"]
