import pickle

import pytest
from scipy import stats

from symbayes import HiddenCoin, SymbayesError


def test_a_seed_fixes_the_flips_however_they_are_divided():
    coin = HiddenCoin("Zoë")
    assert coin.flip(2) + coin.flip(48) == HiddenCoin(coin.seed).flip(50)
    assert len({tuple(HiddenCoin(seed).flip(60)) for seed in range(-10, 10)}) == 20


def test_a_coin_without_a_seed_can_be_made_again():
    coin = HiddenCoin()
    assert HiddenCoin(coin.seed).flip(30) == coin.flip(30)


def test_a_pickled_coin_carries_on():
    coin = HiddenCoin(4)
    coin.flip(5)
    assert pickle.loads(pickle.dumps(coin)).flip(30) == coin.flip(30)


@pytest.mark.parametrize("seed", range(4))
def test_the_flips_have_the_bias_that_is_revealed(seed):
    coin = HiddenCoin(seed)
    assert stats.binomtest(sum(coin.flip(20_000)), 20_000, float(coin.reveal())).pvalue > 1e-3


def test_printing_shows_only_the_seed():
    assert repr(HiddenCoin(7)) == str(HiddenCoin(7)) == "HiddenCoin(7)"


@pytest.mark.parametrize("times", [-1, 2.5, "many", 10**12])
def test_a_bad_number_of_flips_is_refused(times):
    with pytest.raises(SymbayesError, match="flips"):
        HiddenCoin(1).flip(times)


def test_a_bad_seed_is_refused():
    with pytest.raises(SymbayesError, match="whole number, or text"):
        HiddenCoin(0.5)
    with pytest.raises(SymbayesError, match="digits in a seed"):
        HiddenCoin(10**5000)
