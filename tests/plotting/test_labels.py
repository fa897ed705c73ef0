"""Bars over labels, and graphs of networks."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot
from sympy import symbols

from symbayes import Conditional, Discrete, Joint, Model, SymbayesError
from symbayes.plotting.diagrams import Vertex, network

status, result = symbols("status result")
BEFORE = Discrete({"well": 0.995, "ill": 0.005})
TEST = Conditional(status, {"well": {"+": 0.02, "-": 0.98}, "ill": {"+": 0.98, "-": 0.02}})
MODEL = Model(TEST.likelihood("+"), {status: BEFORE})


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


def heights(ax):
    return [[bar.get_height() for bar in bars] for bars in ax.containers]


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_bars_stand_in_the_stated_order():
    ax = MODEL.plot()
    prior, _, posterior = heights(ax)
    assert ticks(ax.xaxis) == ["well", "ill"]
    assert prior + posterior == pytest.approx([0.995, 0.005, 199 / 248, 49 / 248])


def test_an_event_and_a_null_value_are_picked_out():
    assert heights(MODEL.posterior().plot(event="ill"))[1] == pytest.approx([0, 49 / 248])
    assert heights(MODEL.likelihood.plot(null="well"))[1] == pytest.approx([0.02, 0])
    with pytest.raises(SymbayesError, match="'well'"):
        MODEL.likelihood.plot(null="wel")


@pytest.mark.filterwarnings("error")
def test_labels_stay_text():
    labels = ["$x$", r"$\bad{", "50% & #1", "a_b^c ~ <d>|*", "naïve Ångström", "日本語"]
    ax = Discrete(labels).plot()
    ax.figure.canvas.draw()
    assert ticks(ax.yaxis)[:-1] == labels[:-1]
    assert ticks(ax.yaxis)[-1] in ("日本語", "[U+65E5][U+672C][U+8A9E]")


def test_long_labels_keep_their_ends():
    labels = [f"a long way round to the answer number {i}" for i in range(3)]
    assert [tick[-1] for tick in ticks(Discrete(labels).plot().yaxis)] == ["0", "1", "2"]


def test_of_many_labels_the_most_probable_are_drawn():
    ax = Discrete({f"word{i}": i + 1 for i in range(500)}).plot()
    shown = ticks(ax.yaxis)
    assert shown == [f"word{i}" for i in range(500 - len(shown), 500)]
    assert f"top {len(shown)} of 500" in ax.get_ylabel()


def test_a_joint_is_drawn_as_its_graph():
    ax = Joint({status: BEFORE, result: TEST}).plot(event={result: "+"})
    assert [words.get_text() for words in ax.texts] == ["status", "result"]
    assert [box.get_fill() for box in ax.patches[1:]] == [False, True]


@given(st.sets(st.sampled_from([*itertools.combinations(range(7), 2)]), max_size=12))
def test_every_edge_is_drawn_and_no_boxes_overlap(edges):
    graph = {i: Vertex("word " * i, [a for a, b in edges if b == i]) for i in range(7)}
    diagram = network(graph)

    def gap(point, box, centre):
        return max(abs(p - c) - s / 2 for p, c, s in zip(point, centre, box.size, strict=True))

    def touched(point):
        return next(i for i, box in enumerate(diagram.boxes) if gap(point, *box) < 1e-6)

    assert {(touched(arrow[0]), touched(arrow[-1])) for arrow in diagram.arrows} == edges
    for (a, p), (b, q) in itertools.combinations(diagram.boxes, 2):
        assert any(abs(p[k] - q[k]) > (a.size[k] + b.size[k]) / 2 for k in (0, 1))
