"""A short exam, with other numbers for each student: a paper and a key each, and a Moodle bank."""

from sympy import Piecewise, symbols

from symbayes import Discrete, Document, Gamma, Model, Normal, Poisson, exam, tex

lam, mu = symbols("lambda mu")


def screening(paper, rng):
    """A screening test: one in so many is ill."""
    prevalence = int(rng.integers(2, 10)) / 1000
    sensitivity, false_alarms = int(rng.integers(90, 100)) / 100, int(rng.integers(2, 8)) / 100
    positive = {"ill": sensitivity, "well": false_alarms}
    once = Model(positive, Discrete({"ill": prevalence, "well": round(1 - prevalence, 3)}))
    return (
        paper.question(
            f"A disease affects {prevalence:.1%} of those who are screened. The test is positive "
            f"for {sensitivity:.0%} of the ill, and for {false_alarms:.0%} of the well."
        )
        .part("Find the probability of a positive test.", once.marginal_likelihood(), marks=2)
        .part(
            "A test is positive. Find the probability that this person is ill.",
            once.posterior().probability("ill"),
            marks=2,
        )
        .part(
            "A second, independent test is positive too. Find that probability again.",
            Model(positive, once.posterior()).posterior().probability("ill"),
            marks=3,
        )
    )


def counts(paper, rng):
    """Poisson counts under a gamma prior."""
    calls, prior = rng.poisson(4, size=6), Gamma(int(rng.integers(2, 6)), rate=1)
    posterior = Model(Poisson(lam).likelihood(calls), prior).posterior()
    stem = [
        *("The numbers of calls to a help desk in six hours, ", tex(r"y_1, \dots, y_6"), ", are "),
        *(calls, ". They are independent and ", Poisson(lam), ", and the prior of ", lam),
        *(" is ", prior, "."),
    ]
    return (
        paper.question(stem)
        .part(["Find the posterior of ", lam, "."], posterior, marks=4)
        .part("Find its mean.", posterior.mean(), marks=1)
        .part("Find its equal-tailed 95% interval.", posterior.interval(), marks=2)
        .part(
            "Find the probability that the next hour has no call.",
            posterior.predictive(Poisson(lam)).pmf(0),
            marks=3,
        )
    )


def normal_mean(paper, rng):
    """A normal mean, and a decision that rests on it."""
    weights, prior = rng.normal(25.1, 0.5, size=5).round(1), Normal(25.2, sd=0.4)
    posterior = Model(Normal(mu, sd=0.5).likelihood(weights), prior).posterior()
    losses = {"ship": Piecewise((900, mu < 25), (0, True)), "refill": 200}
    stem = [
        *("Five sacks of a batch weigh ", weights, " kg. Their weights are normal, with mean "),
        *(mu, " and a standard deviation of 0.5 kg. The prior of ", mu, " is ", prior, "."),
    ]
    return (
        paper.question(stem)
        .part(["Find the posterior of ", mu, "."], posterior, marks=4)
        .part(["Find the probability that ", mu < 25, "."], posterior.probability(mu < 25), marks=2)
        .part(
            [
                *("To ship the batch costs $900 if ", mu < 25, ", and nothing otherwise. "),
                "To refill it costs $200. Should you ship or refill?",
            ],
            posterior.decide(losses),
            marks=2,
        )
    )


def build(rng):
    paper = Document("Class test in Bayesian methods", date="12 March")
    paper = paper.text("Answer all three questions. Give numbers to three significant digits.")
    for question in (screening, counts, normal_mean):
        paper = question(paper, rng)
    return paper


if __name__ == "__main__":
    students = ["Ada", "Bo", "Chloé"]
    for student, (paper, key) in exam(build, students, "exam/test.tex").items():
        print(f"{student}: {paper} and {key}")
    exam(build, students, "exam/bank.xml")
    print("All the answers are in exam/solutions/test-answers.csv, and a bank in exam/bank.xml.")
