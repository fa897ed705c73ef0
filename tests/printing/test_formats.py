"""Steps and tables in each format: what is printed, and that it compiles and fits."""

import random
import re

import pytest
import sympy
from flint import fmpq, fmpz

from symbayes.derivation import tree
from symbayes.derivation.tree import Equation, Label, Leaf, Minor, Number, Step, Table, step
from symbayes.errors import InputError
from symbayes.exact.rounding import Digits
from symbayes.printing import latex, markdown, text

x = sympy.Symbol("x")
SYMBOLS = [Leaf(s) for s in sympy.symbols("x theta M sigma_w alpha12 rate")]


def n(p, q=1):
    return Number(fmpq(p, q))


@pytest.fixture(autouse=True)
def _unicode():
    before = sympy.pprint_use_unicode(True)
    yield
    sympy.pprint_use_unicode(before)


def random_node(rng, depth):
    def small():
        return random_node(rng, min(depth - 1, 1))

    def some(most):
        return tuple(random_node(rng, depth - 1) for _ in range(rng.randint(2, most)))

    match rng.randrange(14 if depth > 0 else 4):
        case 0 | 1:
            return rng.choice(SYMBOLS)
        case 2:
            p, q = (rng.randrange(1, 10 ** rng.choice([1, 1, 2, 2, 5, 18, 40, 90])) for _ in "pq")
            return n(rng.choice([p, -p]), q)
        case 3:
            return tree.Decimal(Digits(fmpz(1234567), rng.randint(-200, 5), False))
        case 4 | 5:
            return tree.Sum(some(6))
        case 6 | 7:
            return tree.Product(some(4))
        case 8:
            return tree.Fraction(*some(2))
        case 9:
            return tree.Power(some(2)[0], rng.choice([n(12), n(1, 3), small()]))
        case 10:
            return tree.Call(rng.choice(["exp", "sqrt", "gamma", "factorial", "Abs"]), some(2)[:1])
        case 11:
            name = rng.choice(["beta", "binomial", "beta_cdf"])
            return tree.Call(name, (n(1, 2), *some(2)) if name == "beta_cdf" else some(2))
        case 12:
            sign = rng.choice([tree.Integral, tree.Summation, tree.Evaluated])
            return sign(some(2)[0], x, random_node(rng, 0), Leaf(sympy.oo))
    return Label("P", "fair_coin", (small(), " | all the data"))


def random_steps(seed, count):
    rng = random.Random(seed)
    return [
        step(("Because ", random_node(rng, 1), " is."), *(random_node(rng, d) for d in (1, 3, 2)))
        for _ in range(count)
    ]


WIDE = Table(
    header=tuple((f"a long heading, number {i}",) for i in range(7)),
    rows=(tuple((n(3**i, 2 ** (17 * i)),) for i in range(7)), None, (("some words " * 15,),) * 7),
    footer=(("[total]",),),
)
LONG = Table((("k",),), tuple(((n(k),),) for k in range(100)))
TABLES = [Step(("Wide.",), table=WIDE), Step(("Long.",), table=LONG, heading=("Part ", n(2)))]


def test_text_fits_a_terminal():
    lines = text.steps(random_steps(1, 60) + TABLES).splitlines()
    assert [line for line in lines if len(line) > 80] == []


def test_breaking_lines_loses_nothing():
    chain = Equation((Label("m"), tree.Sum(tuple(n((-1) ** i, 1000 + i) for i in range(40))), n(1)))
    broken = text.display(chain)
    assert broken.split() == text.inline(chain).split()
    assert all(line.split()[0] in "+−=" for line in broken.splitlines()[1:])


@pytest.mark.parametrize("size", ["10pt", "12pt"])
def test_latex_stays_inside_the_margins(typeset, size):
    assert "99" in typeset(latex.steps(random_steps(2, 60) + TABLES), f"[{size}]{{article}}")


def test_latex_stays_inside_a_slide(typeset):
    steps = [*random_steps(3, 30), TABLES[0]]
    frames = (latex.steps([one], width=latex.SLIDE) for one in steps)
    source = "\n".join(f"\\begin{{frame}}\n{frame}\n\\end{{frame}}" for frame in frames)
    assert "Because" in typeset(source, "{beamer}")


def test_markdown_is_read_everywhere(read_everywhere):
    pieces = Leaf(sympy.Piecewise((x, x < 1), (0, True)))
    steps = [*random_steps(4, 40), *TABLES, step("Cases.", pieces)]
    read_everywhere(markdown.steps(steps), markdown.steps(steps, github=True))


STEPS = [
    step("Add.", tree.Sum((n(1, 2), n(1, 2))), Minor(tree.Fraction(n(2), n(2))), n(1)),
    step("Aside.", detail="full"),
    Step(("Done.",), detail="brief", heading=("The end",), assuming=(x > 0,)),
]


def test_detail_filters_steps_and_sides():
    end = "The end\n───────\n\n1. Done."
    assert text.steps(STEPS, "brief") == end
    assert text.steps(STEPS) == f"1. Add.\n     1/2 + 1/2 = 1\n\n{end}"
    assert text.steps(STEPS, "full") == f"1. Add.\n     1/2 + 1/2 = 2/2 = 1\n\n2. Aside.\n\n{end}"


def test_a_side_that_only_adds_a_dot_is_dropped():
    factors = (n(2), Leaf(x))
    chain = Equation((Label("m"), tree.Product(factors), tree.Product(factors, dotted=True)))
    assert text.inline(chain) == latex.maths(chain) == "m = 2x"


def test_a_relation_between_two_nodes_is_one_formula():
    words = ("Here ", Leaf(x), " = ", n(1, 2), " and ", n(3), ".")
    assert latex.prose(words) == markdown.prose(words) == "Here $x = 1/2$ and $3$."


def test_a_side_is_not_written_twice():
    assert text.inline(Equation((Leaf(x), n(1), Leaf(x)))) == "x = 1"


def test_a_heading_outlives_the_step_that_opens_it():
    steps = [Step(("Aside.",), detail="full", heading=("Part",)), step("Main.")]
    assert markdown.steps(steps) == "#### Part\n\n**1.** Main."


@pytest.mark.parametrize("detail", ["long", None, 2])
def test_a_bad_detail_is_refused(detail):
    with pytest.raises(InputError, match=r'"brief", "normal" or "full"'):
        latex.steps(STEPS, detail)


def test_a_table_in_each_format():
    table = Table((("model",), (Leaf(x),)), ((("a|b",), (n(1, 2),)), None), (("total",), (n(1),)))
    assert text.table(table).splitlines() == [
        "model    x",
        "─────  ───",
        "a|b    1/2",
        "⋮        ⋮",
        "─────  ───",
        "total    1",
    ]
    assert markdown.table(table).splitlines() == [
        "| model | $x$ |",
        "| :-- | --: |",
        r"| a\|b | $1/2$ |",
        r"| $\vdots$ | $\vdots$ |",
        "| total | $1$ |",
    ]
    assert re.findall(r"\\\w+rule", latex.table(table)) == [
        r"\toprule",
        r"\midrule",
        r"\midrule",
        r"\bottomrule",
    ]


def test_a_wide_table_keeps_every_column():
    for shown in (text.table(WIDE), latex.table(WIDE)):
        assert all(str(3**i) in shown for i in range(1, 7))
