"""Can the subject tell two brands apart? Five right answers in six trials."""

from sympy import Symbol

from symbayes import Bernoulli, Model, PointMass, Uniform, bayes_factor, handout

theta = Symbol("theta")
data = Bernoulli(theta).likelihood([1, 1, 1, 1, 1, 0])
guess = Model(data, PointMass("1/2"), name="H0")
skill = Model(data, Uniform("1/2", 1), name="H1")

b01 = bayes_factor(guess, skill)
print(b01.derivation.to_text("full"), b01, sep="\n\n")

problem = "A subject tries to tell two brands apart. Is that going better than guessing would?"
notes = handout(guess, skill, title="A taste test", problem=problem)
print("\nWrote", notes.save("taste_test.tex"))
