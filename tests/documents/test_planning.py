"""A handout shows all that it must, once, and draws what suits its model."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sympy import Symbol, exp, oo, prod, symbols

import symbayes as sb
from symbayes import Document, Model, handout
from symbayes.documents.blocks import Drawing, Heading
from symbayes.documents.formats import pagination
from symbayes.plotting.lettering import marked_up

a, b, v, x, mu, tau, rate = symbols("a b v x mu tau lambda")
AGES, GAINS = [1, 2, 3, 4, 5], [1.2, 1.9, 3.2, 3.8, 5.1]


def flat(symbol, lower=-oo):
    return sb.Improper(1, (symbol, lower, oo))


def words(document):
    return " ".join(re.sub("─+", "", str(document)).split())


def first_panel(notes, place=0):
    ax = Figure().subplots()
    next(block for block in notes.content if isinstance(block, Drawing)).panels[place](ax=ax)
    return ax


def band(ax, at):
    """The lower and the upper edge at an end of the shaded range."""
    corners = ax.collections[0].get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], at), 1]
    return heights.min(), heights.max()


@pytest.fixture(scope="module")
def schools():
    effects = symbols("theta1:9")
    errors, seen = [15, 10, 16, 11, 9, 11, 10, 18], [28, 8, -3, 7, -1, 1, 18, 12]
    prior = {mu: flat(mu), tau: flat(tau, 0)} | dict.fromkeys(effects, sb.Normal(mu, sd=tau))
    return handout(Model(sb.Normal(effects, sd=errors).likelihood(seen), prior))


def test_eight_schools_have_their_data_once_and_a_full_table(schools):
    said = words(schools)
    assert said.count("28 8 −3 7 −1 1 18 12") == said.count("15 10 16 11 9 11 10 18") == 1
    assert "μ 7.932" in said and re.search(r"τ \S+ \S+ 5.239", said)
    assert re.search(r"θ₁ 11.40 \S+ \S+ −2.105 to 31.62", said)
    assert len(re.findall(r"θ[₁-₈]( −?[\d.]+){4} to ", said)) == 8


def test_eight_schools_are_drawn_and_take_three_pages(schools, compiled, tmp_path):
    ax = first_panel(schools)
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx([-2.105, 31.62], abs=0.01)
    assert list(ax.lines[1].get_ydata()) == [28, 8, -3, 7, -1, 1, 18, 12]
    assert first_panel(schools, 1).get_xlabel() == "τ"
    assert len(compiled(schools.save(tmp_path / "schools.tex"))) <= 3


def test_many_groups_are_all_drawn_and_the_table_counts_those_it_lacks():
    rates, counts = symbols("lambda1:31"), [k % 7 for k in range(30)]
    model = Model(sb.Poisson(rates).likelihood(counts), dict.fromkeys(rates, sb.Gamma(2, rate=1)))
    notes = handout(model)
    assert "of 6 parameters. The other 24 are not shown." in words(notes)
    drawn = np.array(first_panel(notes).collections[0].get_segments())[:, :, 1]
    expected = stats.gamma(np.array(counts) + 2, scale=1 / 2).interval(0.95)
    assert np.allclose(drawn.T, expected, rtol=0.15)


def test_a_line_has_the_band_of_least_squares():
    data = sb.Normal(a + b * x, variance=v).likelihood(GAINS, given={x: AGES})
    notes = handout(Model(data, {a: flat(a), b: flat(b), v: sb.Improper(1 / v, (v, 0, oo))}))
    assert "xᵢ 1 2 3 4 5 yᵢ 1.2 1.9 3.2 3.8 5.1" in words(notes)
    fit = stats.linregress(AGES, GAINS)
    expected = stats.t(3, fit.intercept + 5 * fit.slope, fit.stderr * 6**0.5).interval(0.95)
    assert band(first_panel(notes), 5) == pytest.approx(expected, abs=0.05)
    assert words(notes).count("and integrating") == 1


def test_a_curve_with_a_link_is_drawn_by_importance_sampling(monkeypatch):
    """With two doses and flat priors, the mean at each is a gamma variable."""
    monkeypatch.setattr("symbayes.limits.EXTRA_OPERATIONS", 0)
    data = sb.Poisson(exp(a + b * x)).likelihood([9, 11, 40, 50], given={x: [0, 0, 1, 1]})
    ax = first_panel(handout(Model(data, {a: flat(a), b: flat(b)})))
    for dose, total in (0, 20), (1, 90):
        expected = stats.gamma(total, scale=1 / 2).interval(0.95)
        assert band(ax, dose) == pytest.approx(expected, rel=0.03)


def test_the_predictive_of_counts_is_negative_binomial():
    notes = handout(Model(sb.Poisson(rate).likelihood([3, 5, 2, 4, 6]), sb.Gamma(2, rate=1)))
    counts, heights = first_panel(notes, 1).lines[0].get_data()
    assert heights == pytest.approx(stats.nbinom(22, 6 / 7).pmf(counts), abs=0.003)
    assert words(notes).count("3 5 2 4 6") == 1 and "3, 5, 2" not in words(notes)


def test_the_data_stay_in_the_working_if_no_section_shows_them():
    model = Model(sb.Poisson(rate).likelihood([3, 5, 2, 4, 6]), sb.Gamma(2, rate=1))
    assert "3, 5, 2, 4 and 6" in words(handout(model, sections=["posterior"]))


def test_long_data_say_how_many_are_not_shown():
    model = Model(sb.Normal(mu, sd=1).likelihood(range(1000, 1500)), flat(mu))
    said = words(handout(model, sections=["problem"]))
    shown = len(re.findall(r"\b1\d{3}\b", said))
    assert f"the first {shown}, and {500 - shown} others are not shown" in said


def test_data_in_letters_are_data():
    model = Model(sb.Poisson(rate).likelihood(sb.Sample("y", x)), {rate: sb.Gamma(a, rate=b)})
    said = words(handout(model))
    assert "observations, written yᵢ" in said and "[figure]" not in said


def test_every_prior_is_stated_however_many():
    rates = symbols("lambda1:13")
    data = prod(sb.Poisson(own).likelihood(1) for own in rates)
    prior = {
        own: sb.Gamma(k, rate=1) if k % 2 else sb.Uniform(0, k) for k, own in enumerate(rates, 1)
    }
    said = words(handout(Model(data, prior), sections=["hypotheses"]))
    assert "λ₁₂ ~ Uniform(0, 12)" in said and "λ₁₁ ~ Gamma(11, rate 1)" in said


def test_each_hypothesis_keeps_its_own_letters():
    data = sb.Poisson(rate).likelihood([3, 5, 2, 4, 6])
    models = [Model(data, sb.Gamma(k, rate=1)) for k in (2, 7)]
    said = words(handout(models, sections=["hypotheses", "posterior"]))
    assert said.count("Before the data") == 2 and "a₁ = 2" in said and "a₂ = 7" in said
    assert "Gamma(22, rate 6)" in said and "Gamma(27, rate 6)" in said


def test_two_marginal_likelihoods_stay_in_letters_until_their_ratio():
    data = sb.Normal(mu, sd=1).likelihood_from_summary(n=100, mean=0.2)
    said = words(handout(Model(data, sb.PointMass(0)), Model(data, sb.Normal(0, sd=1))))
    factor = stats.norm.pdf(0.2, scale=0.1) / stats.norm.pdf(0.2, scale=1.01**0.5)
    assert "with mean 0.2" in said and said.count("n = 100") == 1 and f"≈ {factor:.3f}" in said


def test_numbers_and_digits():
    model = Model(sb.Binomial(10, x).likelihood(3), sb.Beta(1, 2))
    exact, rounded = (words(handout(model, numbers=n, digits=6)) for n in ("exact", "decimal"))
    assert "mean is 4/13." in exact and "mean is 0.307692." in rounded and "4/13 ≈" not in rounded
    mean = model.posterior().mean()
    assert words(Document(numbers="decimal", digits=2).add(mean, detail=None)).endswith("≈ 0.31")
    with pytest.raises(sb.SymbayesError, match="exact"):
        Document(numbers="rough")


@pytest.mark.parametrize(
    ("label", "source"),
    [
        ("θ₁₂", r"$\theta _{12}$"),
        ("β_age", r"$\beta_{\mathrm{age}}$"),
        ("maximum, p = 0.5", "maximum, $p$ = 0.5"),
        ("a fair coin", "a fair coin"),
        ("−2", "${-}$2"),
        ("Gödel", None),
        ("$5 or $6", None),
    ],
)
def test_a_label_is_set_as_the_page_would_set_it(label, source):
    assert marked_up(label) == source


def test_figures_are_in_the_type_of_their_page():
    drawing = Drawing((), (sb.Beta(2, 3).bound([Symbol("theta")]).plot,))
    page, slide = drawing.image("page").lower(), drawing.image("slide").lower()
    assert b"cmr10" in page and b"cmss10" in slide and b"cmmi10" in page
    assert b"dejavu" not in page + slide


def test_slides_of_a_long_section_are_even_and_a_users_section_starts_one():
    notes = (
        Document().section("One").text("\n\n".join(["A line."] * 14)).section("Two").text("End.")
    )
    slides = pagination.slides("", notes.content)
    assert [len(slide.blocks) for slide in slides] == [7, 7, 1]
    assert not any(isinstance(block, Heading) for slide in slides for block in slide.blocks)
