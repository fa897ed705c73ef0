"""FLINT's precision is left as it was found."""

from flint import ctx

from symbayes.exact.balls import working


def test_a_block_that_an_interrupt_left_open_does_not_set_the_precision_later():
    before = ctx.prec
    with working(100):
        (inner := working(200)).__enter__()
    del inner
    assert ctx.prec == before
