"""Counts under a Dirichlet prior, against Gelman et al., section 3.4."""

import sympy

import symbayes as sb

SHARES = sympy.symbols("p1:4")


def poll():
    counts = sb.Multinomial(1447, SHARES).likelihood([727, 583, 137])
    return sb.Model(counts, sb.Dirichlet([1, 1, 1]))


def words(result):
    assert result.derivation.verify()
    return " ".join(result.derivation.to_text().split())


def test_the_counts_add_to_the_parameters():
    text = words(poll().posterior())
    assert "Πⱼ pⱼ^(αⱼ + yⱼ − 1)" in text and "Dirichlet(728, 584, 138)" in text
    assert "multinomial" in text and "total 3 1447 1450" in text


def test_one_share_is_beta():
    assert "p₂ | data ~ Beta(584, 866)" in words(poll().posterior(SHARES[1]).mean())


def test_a_flat_prior_makes_all_rows_of_counts_equally_probable():
    expected = 1e7 / (1449 * 1448 / 2)
    assert f"{expected:.4g} × 10⁻⁷" in words(poll().marginal_likelihood())


def test_single_draws_and_bare_powers_are_not_called_multinomial():
    prior = {SHARES: sb.Dirichlet([2, 1, 1])}
    draws = sb.Categorical(SHARES).likelihood([0, 1, 1, 2])
    texts = [words(sb.Model(own, prior).posterior()) for own in (draws, draws.expr)]
    assert all("Dirichlet(3, 3, 2)" in text and "multinomial" not in text for text in texts)
    assert ["independent observations" in text for text in texts] == [True, False]


def test_a_mean_is_shown_as_its_part_of_the_total():
    assert "728 728/1450" in words(poll().posterior())
    halves = sb.Model(poll().likelihood, sb.Dirichlet(["1/2"] * 3))
    assert ")/(" not in words(halves.posterior())
