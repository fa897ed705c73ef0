"""Saved Markdown, through the programs that GitHub and Quarto read it with."""

import html
import re

import pytest
from sympy import Abs, Piecewise, exp, oo, pi, sin, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Density,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Document,
    Gamma,
    Geometric,
    Improper,
    InverseGamma,
    Laplace,
    Mixture,
    Model,
    Multinomial,
    Normal,
    PointMass,
    Poisson,
    StudentT,
    Triangular,
    Uniform,
    bayes_factor,
    compare,
    contingency_test,
    exercise_sheet,
    grid,
    handout,
    t_test,
)
from symbayes.documents.blocks import Drawing

x, y, mu, v, odd = symbols(["theta", "y", "mu", "v", "cost_in_$"])
a, b, n, k = symbols("a b n k", positive=True)
SPECIAL = "5% & #1 _a_ $3 $4 *b* <c> [d](e) `f` g|h \\i ~j~"
FLIPS = Bernoulli(x).likelihood([1, 1, 1, 1, 1, 0])
ARMS = Binomial(7, x).likelihood(4) * Binomial(9, y).likelihood(6)
NORMAL = Normal(mu, variance=v).likelihood([1.6, 1.7, 2.1])


def under(data, *priors):
    return [Model(data, prior) for prior in priors]


def results():
    yield from (Beta(0.5, 2.5).truncate(0.2, 1).mean(), Beta(a, b).variance(), Beta(3, 2).mode())
    yield from (Gamma(3, rate=2).cdf(1), Gamma(2.5, rate=1).median(), Beta(3, 5).hdi()[0])
    yield from (Normal(0, sd=2).probability(Abs(x) > 1), StudentT(3, 0, 1).cdf(2))
    yield from (Poisson(3).mean(), Geometric("1/3", of="trials").variance(), Poisson(2).cdf(30))
    yield from (Triangular(0, 1, 3).pdf(x), Laplace(0, 1).cdf(x), Uniform(0, 2).expectation(odd))
    yield Uniform(0, 2).expectation(Piecewise((x, x < 1), (2, True)))
    yield Density(sin(pi * x), (x, 0, 1)).mean()
    yield Density(exp(-(x**3)), (x, 0, oo)).mean().log()
    yield Beta(2, 3).predictive(Binomial(5, x)).pmf(2)
    yield bayes_factor(*under(Binomial(10**4, x).likelihood(5100), PointMass(0.5), Uniform(0.5, 1)))
    yield from (t_test([1, 3, 2, 5]), contingency_test([[3, 1], [2, 6]], fixed="rows"))


def named():
    models = [Model(FLIPS, Beta(i, 1), name=name) for i, name in enumerate(SPECIAL.split(), 1)]
    return handout(*models, title=SPECIAL, problem=SPECIAL).add(compare(models))


DOCUMENTS = {
    "results": lambda: Document().add(list(results()), detail="full"),
    "names": named,
    "taste test": lambda: handout(*under(FLIPS, PointMass(0.5), Uniform(0.5, 1)), detail="full"),
    "grid": lambda: handout(*under(FLIPS, Discrete(grid(0, 1, 0.01)))),
    "mixture": lambda: handout(*under(FLIPS, Mixture([PointMass(0.5), Beta(2, 2)]))),
    "symbolic": lambda: handout(*under(Binomial(n, x).likelihood(k), {x: Beta(a, b)})),
    "improper": lambda: handout(*under(Poisson(x).likelihood([2, 5]), Improper(1 / x, (x, 0, oo)))),
    "quadrature": lambda: handout(*under(Normal(mu, sd=1).likelihood(2), Cauchy(0, 1))),
    "two parameters": lambda: handout(
        Model(NORMAL, {mu: Normal(2, variance=v), v: InverseGamma(2, scale=1)})
    ),
    "order": lambda: handout(Model(ARMS, {x: Uniform(0, 1), y: Uniform(0, 1)}).restrict(x < y)),
    "shares": lambda: handout(
        *under(Multinomial(6, (x, y, v)).likelihood([3, 2, 1]), Dirichlet([1, 1, 1]))
    ),
    "tanks": lambda: handout(*under(DiscreteUniform(1, v).likelihood(60), DiscreteUniform(1, 999))),
    "sheet": lambda: exercise_sheet(Discrete(grid(0.05, 0.95, 0.1)), [2, 8], seed=1),
    "beta sheet": lambda: exercise_sheet(Beta(2, 2), [2, 80], seed=1, event=x > 0.5),
    "raw": lambda: Document().latex("\\[ \\mathrm{Var}(x) = 1 +\n\n2 \\]"),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_formula_reaches_every_reader(name, read_everywhere, tmp_path, monkeypatch):
    monkeypatch.setattr(Drawing, "image", lambda self, kind: b"")
    document = DOCUMENTS[name]()
    saved = (document.save(tmp_path / file, solutions=True) for file in ("a.qmd", "a.md"))
    read_everywhere(*(re.sub(r"!\[\]\(.*", "", path.read_text("utf-8")) for path in saved))


def test_results_and_derivations_have_both_forms(read_everywhere):
    factor = bayes_factor(*(Model(FLIPS, Beta(i, 1), name=f"{i}% & #_$") for i in (1, 2)))
    parts = factor, factor.derivation, Beta(2, 3).summary()
    read_everywhere(*("\n\n".join(p.to_markdown(github=g) for p in parts) for g in (False, True)))


def test_an_underscore_in_a_name_survives_between_dollars(github):
    factor = bayes_factor(*(Model(FLIPS, Beta(i, 1), name=f"no_bias_{i}") for i in (1, 2)))
    source = factor.derivation.to_markdown().replace("\\\\\\ ", "\\\\ ")
    page = html.unescape(github(factor.derivation.to_markdown()))
    formulas = [f.split() for f in re.findall(r"\$\$.*?\$\$", source, re.S)]
    assert formulas and formulas == [f.split() for f in re.findall(r"\$\$.*?\$\$", page, re.S)]


def words(page):
    return html.unescape(re.sub("<[^>]*>", "", page)).split()


TYPED = [
    *("% first", SPECIAL, "- a", "+ a", "1. a", "2) a", "a. b", "(a) b", "iv) c", "A) b", "> a"),
    *("# a #", "::: a", ": a", "Table: a", "--- a -- b", "===", "@a [@b] (@) [^1] ![a]"),
    *("&amp; &#35;", "https://example.org/a_b?c=1&d=2#e", "www.example.org/a_b", "a_b@example.org"),
    *("a^b^ {#c}", "{{< a >}}", "\\(a\\) \\[b\\] $$c$$ \\"),
]


def test_text_stays_as_typed(github, pandoc, tmp_path):
    document, expected = Document(), []
    for text in TYPED:
        document = document.text(text[:1], text[1:]).section(text)
        expected += text.split() * 2
    assert words(github(document.save(tmp_path / "a.md").read_text())) == expected
    assert words(pandoc(document.save(tmp_path / "a.qmd").read_text(), "--to=html")) == expected


def test_text_stays_as_typed_in_a_table(github, pandoc):
    names = SPECIAL.split()
    table = compare([Model(FLIPS, Beta(i, 1), name=name) for i, name in enumerate(names, 1)])
    for page in (github(table.to_markdown()), pandoc(table.to_markdown(), "--to=html", "--mathml")):
        cells = re.findall(r"<tr[^>]*>\s*<td[^>]*>(.*?)</td>", page, re.DOTALL)
        assert words(" ".join(cells)) == names


def test_quarto_gets_the_title_as_front_matter(pandoc, tmp_path):
    source = Document(f"{SPECIAL}: θ").text("Words.").save(tmp_path / "a.qmd").read_text("utf-8")
    (title,) = re.findall('<h1 class="title">(.*?)</h1>', pandoc(source, "-s", "--wrap=none"))
    assert words(title) == f"{SPECIAL}: θ".split()


def test_a_title_that_quarto_would_run_is_a_heading(tmp_path):
    assert Document("{{< env HOME >}}").save(tmp_path / "a.qmd").read_text().startswith("# ")


def test_raw_latex_loses_the_macro_that_github_bans(tmp_path):
    path = Document().latex(r"\[ \operatorname{Var}\, x \]").save(tmp_path / "a.md")
    assert path.read_text() == "```math\n\\mathrm{Var}\\, x\n```\n"
