import pickle
import re

import pytest
from matplotlib.figure import Figure
from scipy import stats
from sympy import oo, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Improper,
    InverseGamma,
    Laplace,
    Mixture,
    Model,
    Multinomial,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    SymbayesError,
    Triangular,
    Uniform,
    bayes_factor,
    grid,
    handout,
    t_test,
)
from symbayes.derivation.tree import Equation, Step
from symbayes.documents.blocks import Heading, Picture
from symbayes.documents.handout_writers import SECTIONS, Handout
from symbayes.printing.number_style import NumberStyle
from symbayes.verification.verifier import verify

theta, mu, rate, v, t1, t2 = symbols("theta mu lambda v theta1 theta2")
a, b, n, k = symbols("a b n k", positive=True)
p = symbols("p1:4")


def flips(heads, trials):
    return Bernoulli(theta).likelihood([1, 0], counts=[heads, trials - heads])


def under(data, *priors):
    return [Model(data, prior, name=f"H{i}") for i, prior in enumerate(priors)]


def words(document):
    return " ".join(str(document).split())


def headings(document):
    return [b.words[0] for b in document.content if isinstance(b, Heading) and not b.minor]


def arms(first, second):
    return Binomial(70, first).likelihood(42) * Binomial(90, second).likelihood(61)


COUNTS = [24, 25, 31, 31, 22, 21]
PROBLEMS = {
    "taste test": lambda: under(flips(5, 6), PointMass(0.5), Uniform(0.5, 1)),
    "a million": lambda: under(flips(520_000, 10**6), PointMass(0.5), Uniform(0.5, 1)),
    "a million, estimated": lambda: under(flips(520_000, 10**6), Discrete(grid(0, 1, 0.01))),
    "bare": lambda: under(theta**5 * (1 - theta), PointMass(0.5), Beta(0.5, 0.5)),
    "many": lambda: under(
        flips(55, 60),
        *(PointMass(0.5), Triangular(0, 0.5, 1), Discrete(grid(0.05, 0.95, 0.1))),
        *(Beta(i, 2) for i in range(1, 25)),
    ),
    "spike and slab": lambda: under(flips(20, 60), Mixture([PointMass(0.5), Beta(1, 1)], [1, 1])),
    "two families": lambda: [
        Model(Poisson(rate).likelihood(COUNTS), Gamma(2, rate=0.1), name="50% & more"),
        Model(Geometric(theta, of="failures").likelihood(COUNTS), Beta(1, 1)),
    ],
    "improper": lambda: under(
        Exponential(rate=rate).likelihood([1, 2.5]), Improper(1 / rate, (rate, 0, oo))
    ),
    "not conjugate": lambda: under(
        Normal(mu, sd=1).likelihood_from_summary(n=10**6, mean=0.004), PointMass(0), Cauchy(0, 1)
    ),
    "mean and variance": lambda: under(
        Normal(mu, variance=v).likelihood([1.64, 1.7, 1.72, 1.82, 2.08]),
        {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)},
    ),
    "order": lambda: [
        Model(arms(theta, theta), Uniform(0, 1)),
        Model(arms(t1, t2), {t1: Uniform(0, 1), t2: Uniform(0, 1)}).restrict(t1 < t2),
    ],
    "shares": lambda: under(Multinomial(6, p).likelihood([3, 2, 1]), {p: Dirichlet([1, 1, 1])}),
    "tanks": lambda: under(DiscreteUniform(1, v).likelihood(60), DiscreteUniform(1, 1000)),
    "endpoint": lambda: under(Uniform(0, theta).likelihood([3, 10]), Pareto(3, minimum=5)),
    "long names": lambda: [
        Model(flips(5, 6), prior, name=f"{name}, as those who were there at the time would have it")
        for prior, name in [(PointMass(0.5), "Mere guessing"), (Beta(2, 1), "Real skill")]
    ],
    "symbolic": lambda: under(
        Binomial(n, theta).likelihood(k), {theta: PointMass(0.5)}, {theta: Beta(a, b)}
    ),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", PROBLEMS)
def test_a_handout_fits_its_pages(name, compiled, tmp_path):
    notes = handout(*PROBLEMS[name]())
    pages = compiled(notes.save(tmp_path / "notes.tex"))
    assert len(pages) < 8
    assert compiled(notes.save(tmp_path / "part.tex", layout="fragment"))
    _, *slides = compiled(notes.save(tmp_path / "slides.tex", layout="slides"))
    assert len(slides) > 3
    for page in (*pages, *slides):
        assert len([line for line in page.splitlines() if line.strip()]) > 4, page


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_handouts_own_equations_are_true(name):
    models = PROBLEMS[name]()
    sections = [s for s in SECTIONS if s != "bayes_factor" or len(models) > 1]
    writer = Handout(models, sections, None, None, NumberStyle())
    chains = [block for block in writer.working() if isinstance(block, Equation)]
    derived = [chain.sides for step in writer.ledger.steps for chain in step.equations]
    for chain in chains:
        if chain.sides not in derived and name != "symbolic":
            verify([Step((), (chain,))])


def test_markdown_renders(katex, tmp_path):
    chosen = ["taste test", "a million", "two families", "mean and variance", "symbolic"]
    paths = [handout(*PROBLEMS[name]()).save(tmp_path / f"{name}.md") for name in chosen]
    katex("\n".join(path.read_text() for path in paths))


def test_the_taste_test_has_every_part_in_order(taste_test):
    notes = handout(*taste_test, title="A taste test")
    parts = [
        *("A taste test", "1, 1, 1, 1, 1, 0", "5 successes in n = 6 trials", "5/6 ≈ 0.833"),
        *("Πᵢ θ^yᵢ", "(1 − θ)^(n − Σyᵢ)", "θ · θ · θ · θ · θ · (1 − θ) = θ⁵(1 − θ)"),
        *("θ 0.3 0.5 0.7 0.9", "L(θ) 0.00170 0.0156 0.0504 0.0590"),
        *("P(θ = 1/2) = 1", "density 2", "2 dθ = 2 · (1 − 1/2) = 1", "[figure] The prior"),
        *("most probable at θ = 5/6", "At the null value θ = 1/2", "[figure] The likelihood"),
        *("nothing to integrate", "1/32 · 1/2 = 1/64 = 0.015625", "θ⁵ − θ⁶", "θ⁶/6 − θ⁷/7"),
        *("7/42 − 6/42", "1/384 − 1/896", "16/672 − 1/672", "10/224 = 5/112 ≈ 0.04464286"),
        *("0.0446428571429, with an error estimate", "difference from", "[figure] On the left"),
        *("above 1 favours H₀", "1/64 · 112/5 = 112/320 = 7/20 = 0.35", "20/7 ≈ 2.857"),
        "about 2.86 times as probable under H₁",
    ]
    rest = words(notes)
    for part in parts:
        assert part in rest
        rest = rest[rest.index(part) :]


def test_a_bare_expression_gets_the_same_table():
    notes = words(handout(*under(theta**5 * (1 - theta), PointMass(0.5), Uniform(0.5, 1))))
    assert "θ 0.3 0.5 0.7 0.9" in notes and "L(θ) 0.00170 0.0156 0.0504 0.0590" in notes


@pytest.mark.parametrize(
    ("data", "alternative", "expected"),
    [
        (flips(3, 6), Uniform(0, 1), "about 2.19 times as probable under H₀ as under H₁"),  # 140/64
        (flips(3, 6), Uniform(0, 1), "probability of H₀ is now 35/51"),
        (flips(1, 1), Uniform(0, 1), "favour neither"),
        (flips(5, 6), PointMass(1), "impossible under H₁"),
        # 2¹³⁴⁰/1341 = 1.79 × 10⁴⁰⁰
        (flips(1340, 1340), Uniform(0, 1), "1.79 × 10⁴⁰⁰ times as probable under H₁"),
        (flips(1340, 1340), Uniform(0, 1), "is now above 0.999"),
        (flips(0, 0), Uniform(0, 1), "no data yet"),
    ],
)
def test_the_prose_follows_the_result(data, alternative, expected):
    assert expected in words(handout(*under(data, PointMass(0.5), alternative)))


@pytest.mark.parametrize(
    ("data", "prior", "expected"),
    [
        (flips(1, 2), Discrete([0.25, 0.5]), "each of the values 0.25, 0.5 of θ has probability"),
        (flips(1, 2), Discrete([0.25, 0.5]), "value of θ is 0.5, with probability 4/7"),
        # What was not seen is Poisson with mean 20 × 0.7.
        (Binomial(v, 0.3).likelihood(7), Poisson(20), "between 14 and 29, inclusive, with"),
        # The posterior is all but Normal(1003⅓, variance 1/3).
        (
            Normal(mu, sd=1).likelihood([1003, 1003, 1004]),
            Normal(0, sd=1000),
            "1002.20 and 1004.46 with probability 0.95, and its posterior mean is 1003.33",
        ),
        # By mpmath's quadrature; the exact value would fill a page.
        (Laplace(mu, 1).likelihood([1, 3, 2.5]), Normal(0, sd=5), "μ 2.234 0.7244"),
    ],
)
def test_the_prose_follows_the_model(data, prior, expected):
    assert expected in words(handout(Model(data, prior)))


def test_many_models_are_ranked():
    # The marginal likelihoods are 1/64, 1/42 and 5/112, or 21, 32 and 60 parts of 113.
    notes = words(handout(*under(flips(5, 6), PointMass(0.5), Uniform(0, 1), Uniform(0.5, 1))))
    assert re.search(
        r"H₂ 1/3 0.04464\d* 1 0.531\d* H₁ 1/3 0.0238\d* 0.5333\d* 0.283\d* H₀ 1/3", notes
    )
    assert "probability of H₂ is now 60/113" in notes


def test_one_model_is_estimated():
    notes = handout(Model(Binomial(100, theta).likelihood(14), Beta(4, 6)))
    assert headings(notes) == ["Problem", "Model", "Prior", "Posterior", "Results", "Conclusion"]
    assert not re.search("marginal likelihood|totals 1|floating point", words(notes))
    lower, upper = stats.beta(18, 92).interval(0.95)
    for part in ("Beta(18, 92)", "9/55", f"between {lower:.4f} and {upper:.4f}"):
        assert part in words(notes)


def test_the_marginal_likelihood_is_not_worked_twice():
    model = Model(flips(2, 3), Triangular(0, 0.5, 1))
    alone, both = (
        words(handout(model, sections=[*more, "posterior"])).count("Integrate each term")
        for more in ([], ["marginal_likelihood"])
    )
    assert both == alone > 0


def test_a_result_that_is_added_builds_on_the_notes():
    model = Model(Poisson(rate).likelihood(COUNTS), Gamma(2, rate=1))
    chance = model.posterior().probability(rate > 22)
    notes = words(handout(model).add(chance))
    assert notes.count("Bayes' theorem") == notes.count("Before the data") == 1
    assert f"{stats.gamma(156, scale=1 / 7).sf(22):.6f}"[:6] in notes


def test_the_options(taste_test):
    notes = handout(
        *taste_test,
        problem="Ada has 6 cups.",
        names=["Guess", "Skill"],
        symbols={theta: "p"},
        sections=["marginal likelihood", "problem"],
        detail="normal",
    )
    assert headings(notes) == ["Problem", "Marginal likelihoods"]
    text = words(notes)
    assert "Ada has 6 cups." in text and "under Skill" in text and "p⁵ − p⁶" in text
    assert not re.search("θ|H₁|16/672", text)
    assert (taste_test[1].name, taste_test[1].parameters) == ("H1", (theta,))


def test_symbols_are_renamed_inside_priors_and_may_trade_places():
    text = words(handout(*PROBLEMS["mean and variance"](), symbols={mu: v, "v": "mu"}))
    assert re.search(r"v \| μ ~ Normal\(\S+, variance μ", text)


def test_a_bayes_factor_stands_for_its_models(taste_test):
    assert str(handout(bayes_factor(*taste_test))) == str(handout(*taste_test))


def test_a_t_test_is_derived_through_t_and_draws_its_heights_at_zero():
    gains = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]
    notes = handout(t_test(gains))
    for part in ("4.062", "17.26", "1.084 0.2827 to 1.975"):
        assert part in words(notes)
    (drawing,) = (block for block in notes.content if isinstance(block, Picture))
    densities, factors = Figure().subplots(2)
    drawing.panels[0](ax=densities)
    drawing.panels[1](ax=factors)
    before, after = (line.get_ydata()[0] for line in densities.lines if line.get_marker() == "o")
    assert before == pytest.approx(stats.cauchy.pdf(0, scale=0.5**0.5))
    assert before / after == pytest.approx(17.26, rel=1e-3)
    scale, log = factors.lines[-1].get_xydata()[0]
    assert (scale, 10**log) == pytest.approx((0.5**0.5, 17.26), rel=1e-3)


def test_a_problem_is_stated_whichever_sections_are_chosen(taste_test):
    assert "Six cups." in str(handout(*taste_test, problem="Six cups.", sections=["model"]))


def test_a_handout_pickles_with_its_figures_undrawn(taste_test):
    notes = handout(*taste_test)
    copy = pickle.loads(pickle.dumps(notes))
    assert str(copy) == str(notes)
    assert [b.image("page")[:4] for b in copy.content if isinstance(b, Picture)] == [b"%PDF"] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sections": ["preface"]}, "Choose among problem"),
        ({"names": ["one"]}, "list of 2"),
        ({"names": {"H7": "x"}}, "No model is named"),
        ({"symbols": {mu: "m"}}, "no symbol mu"),
        ({"detail": "all", "sections": ["problem"]}, "brief"),
        ({"sections": 10**5000}, "Choose among problem"),
        ({"names": [10**5000, "b"]}, "name is text"),
        ({"title": 3}, "title is text"),
    ],
)
def test_bad_options_are_named(taste_test, options, message):
    with pytest.raises(SymbayesError, match=message):
        handout(*taste_test, **options)


def test_bad_models_are_refused(taste_test):
    with pytest.raises(SymbayesError, match="needs a model"):
        handout()
    with pytest.raises(SymbayesError, match="title="):
        handout(*taste_test, "A title")
    with pytest.raises(SymbayesError, match="different data"):
        handout(taste_test[0], Model(flips(4, 6), Uniform(0, 1)))
    with pytest.raises(SymbayesError, match="needs two models"):
        handout(taste_test[0], sections=["bayes_factor"])


def test_a_costly_summary_is_found_for_no_parameter(monkeypatch):
    monkeypatch.setattr("symbayes.limits.EXTRA_OPERATIONS", 0)
    data = Gamma(a, rate=b).likelihood([0.5, 1, 1.5, 2, 2.5, 3, 0.5, 1])
    notes = words(handout(Model(data, dict.fromkeys((a, b), Gamma(1, rate=1)))))
    assert "interval" not in notes and "computation" not in notes
    assert "left out" not in notes and "lies between" not in notes
