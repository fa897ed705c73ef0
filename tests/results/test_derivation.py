import pickle

import pytest
from flint import fmpq

from symbayes.derivation.arithmetic import add_fractions
from symbayes.derivation.display import show
from symbayes.derivation.tree import Table, step
from symbayes.errors import InputError, VerificationError
from symbayes.results.derivation import Derivation
from symbayes.results.tables import Summary

DERIVATION = Derivation([step("Subtract.", *add_fractions([fmpq(1, 6), fmpq(-1, 7)]))])


def test_every_format_takes_a_detail():
    for write in (DERIVATION.to_text, DERIVATION.to_markdown, DERIVATION.to_latex):
        assert (write().count("42"), write(detail="full").count("42")) == (1, 3)
        with pytest.raises(InputError, match="'all'"):
            write("all")


def test_a_false_step_fails_verification():
    DERIVATION.verify()
    with pytest.raises(VerificationError):
        Derivation([step("Wrong.", show(1), show(2))]).verify()


@pytest.mark.parametrize("shown", [DERIVATION, Summary(Table((("n",),), (((show(42),),),)))])
def test_it_shows_in_a_terminal_and_a_notebook_and_pickles(shown):
    assert "42" in str(shown)
    assert str(shown) == repr(shown) == pickle.loads(pickle.dumps(shown)).to_text()
    assert shown._repr_markdown_() == shown.to_markdown()
    assert "$" in shown.to_markdown()
