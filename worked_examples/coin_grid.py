"""A coin's bias on a grid of ten values, updated on two flips and then on eight more."""

from sympy import Symbol

from symbayes import Bernoulli, Discrete, Model, exercise_sheet, grid

theta = Symbol("theta")
prior = Discrete(grid(0.05, 0.95, 0.1))
batches = [[0, 1], [1, 1, 0, 1, 1, 1, 0, 1]]
fair = (theta >= 0.45) & (theta <= 0.55)

belief = prior
for flips in batches:
    model = Model(Bernoulli(theta).likelihood(flips), belief)
    belief = model.posterior()
    print(f"After the flips {flips}:", model.marginal_likelihood(), belief, "", sep="\n")
print(belief.mean(), belief.median(), belief.std(), belief.probability(fair), sep="\n")

sheet = exercise_sheet(prior, batches, event=fair, seed=1)
print("\nWrote", sheet.save("coin_grid.tex"))
print("Wrote", sheet.save("coin_grid_solutions.tex", solutions=True))
