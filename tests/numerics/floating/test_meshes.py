"""The adaptive mesh, and the heights and quantiles that come from it."""

import numpy as np
import pytest
from scipy import stats

import symbayes as sb
from symbayes.numerics.floating.meshes import refined


def test_several_nodes_go_into_one_cell():
    batches = iter([[0.25, 0.5, 2.5], [0.75], []])
    mesh = refined(np.square, np.array([0.0, 1, 2, 3]), lambda _: np.array(next(batches)))
    assert mesh.nodes.tolist() == [0, 0.25, 0.5, 0.75, 1, 2, 2.5, 3]
    assert mesh.logs.tolist() == [x**2 for x in mesh.nodes]
    # A chord of x² lies h²/4 above the middle of a cell of width h.
    assert mesh.errors[2:].tolist() == [1 / 32, 1 / 32, 1, 1 / 8, 1 / 8]


def test_curves_at_a_large_sample():
    ours, theirs = sb.Beta(3 * 10**7, 7 * 10**7).univariate, stats.beta(3e7, 7e7)
    points = np.array([-1, 0.1, 0.3, 0.3001])
    assert ours.floating.log(points) == pytest.approx(theirs.logpdf(points), rel=1e-6)
    assert ours.rough_quantiles([0.001, 0.999]) == pytest.approx(theirs.ppf([0.001, 0.999]))
