"""Times networks, dice, chains and a change point beside pgmpy and icepool, and checks that the
answers agree: python tests/benchmarks/networks.py [part of a row's name]
"""

import gzip
import math
import random
import sys
from fractions import Fraction
from functools import cache, partial
from importlib import import_module, resources
from itertools import pairwise, product

import peers
import programs
from sympy import Piecewise, Rational, Symbol, symbols

import symbayes as sb

choose = random.Random(3)
s, early, late = symbols("s lambda1 lambda2")

# British coal-mining disasters in each year from 1851 to 1961, from Jarrett (1979). The counts of
# 1890 and 1934 are left out, as in Genfer's benchmark (Zaiser, Murawski and Ong, 2023).
DISASTERS = {
    year: int(count)
    for year, count in enumerate(
        "454014340633402633545314415534252234213-2111130010110031"
        "032201110101000210001102331-211112420014000100000100101"
    )
    if count != "-"
}
WEATHER = {"rain": {"rain": 0.7, "dry": 0.3}, "dry": {"rain": 0.3, "dry": 0.7}}
UMBRELLA = {"rain": {"seen": 0.9, "unseen": 0.1}, "dry": {"seen": 0.2, "unseen": 0.8}}


def peer(name):
    try:
        return import_module(name)
    except ImportError:
        raise programs.MissingError from None


@cache
def alarm():
    """ALARM (Beinlich and others, 1989) from pgmpy's copy: each variable's parents and table."""
    packed = resources.files(peer("pgmpy")) / "utils/example_models/alarm.bif.gz"
    text = gzip.decompress(packed.read_bytes()).decode()
    tables = {}
    for cpd in peer("pgmpy.readwrite").BIFReader(string=text).get_model().get_cpds():
        name, *parents = cpd.variables
        keys = product(*(cpd.state_names[parent] for parent in parents))
        rows = (
            dict(zip(cpd.state_names[name], p, strict=True)) for p in cpd.get_values().T.tolist()
        )
        tables[name] = parents, dict(zip(keys, rows, strict=True))
    return tables


def states(name):
    return list(next(iter(alarm()[name][1].values())))


def network():
    def node(parents, rows):
        return (
            sb.Conditional(tuple(map(Symbol, parents)), rows) if parents else sb.Discrete(rows[()])
        )

    return sb.Joint({Symbol(name): node(*table) for name, table in alarm().items()})


def network_pgmpy():
    model = peer("pgmpy.models").DiscreteBayesianNetwork()
    for name, (parents, rows) in alarm().items():
        model.add_node(name)
        model.add_edges_from((parent, name) for parent in parents)
        values = [[row[state] for row in rows.values()] for state in states(name)]
        names = {x: states(x) for x in (name, *parents)}
        sizes = [len(names[parent]) for parent in parents]
        table = peer("pgmpy.factors.discrete").TabularCPD
        model.add_cpds(table(name, len(values), values, parents, sizes, names))
    return peer("pgmpy.inference").VariableElimination(model)


def query(built, name, state, evidence):
    given = {Symbol(x): value for x, value in evidence.items()}
    return built.probability({Symbol(name): state}, given=given).value


def query_pgmpy(built, name, state, evidence):
    return built.query([name], evidence, show_progress=False).get_value(**{name: state})


def questions(count):
    """Random ones, each with three findings."""
    for _ in range(count):
        name, *seen = choose.sample(sorted(alarm()), 4)
        yield name, choose.choice(states(name)), {x: choose.choice(states(x)) for x in seen}


def dice(count, least):
    rolls = symbols(f"d:{count}")
    joint = sb.Joint({die: sb.DiscreteUniform(1, 6) for die in rolls})
    return joint.probability(sum(rolls) >= least).value


def dice_icepool(count, least):
    die = peer("icepool").Die(range(1, 7))  # a new one, as a die keeps its sums
    return Rational((count @ die).probability(">=", least))


def filtered(seen):
    days = symbols(f"r:{len(seen) + 1}")
    prior = {days[0]: sb.Discrete(["rain", "dry"])}
    prior |= {today: sb.Conditional(before, WEATHER) for before, today in pairwise(days)}
    data = (
        sb.Conditional(day, UMBRELLA).likelihood([y]) for day, y in zip(days[1:], seen, strict=True)
    )
    return sb.Model(math.prod(data), prior).posterior(days[-1]).pmf("rain").value


def filtered_by_hand(seen):
    """The forward algorithm in fractions."""
    moves, signs = (
        {x: {y: Fraction(str(p)) for y, p in row.items()} for x, row in table.items()}
        for table in (WEATHER, UMBRELLA)
    )
    belief = dict.fromkeys(moves, 1)
    for y in seen:
        belief = {x: signs[x][y] * sum(p * moves[u][x] for u, p in belief.items()) for x in moves}
    return Rational(belief["rain"] / sum(belief.values()))


def change_point(counts):
    rates = {t: Piecewise((early, t < s), (late, True)) for t in counts}
    data = math.prod(sb.Poisson(rates[t]).likelihood(y) for t, y in counts.items())
    prior = {s: sb.DiscreteUniform(0, max(counts))}
    prior |= dict.fromkeys((early, late), sb.Exponential(rate=1))
    return sb.Model(data, prior).posterior(s).mean().value


def change_point_by_hand(counts):
    """Each rate integrates to (Σy)! / (n + 1)^(Σy + 1)."""

    def area(ys):
        return Fraction(math.factorial(sum(ys)), (len(ys) + 1) ** (sum(ys) + 1))

    weights = [
        area([y for t, y in counts.items() if t < k])
        * area([y for t, y in counts.items() if t >= k])
        for k in range(max(counts) + 1)
    ]
    return Rational(sum(k * w for k, w in enumerate(weights)) / sum(weights))


def alarm_rows():
    ours, theirs = network(), network_pgmpy()
    findings = {"BP": "LOW", "HRBP": "HIGH", "CVP": "HIGH"}
    for name, inputs in [
        ("heart failure, given three findings", [("LVFAILURE", "TRUE", findings)]),
        ("20 random queries", list(questions(20))),
    ]:
        run = partial(programs.python, partial(query_pgmpy, theirs), inputs)
        yield f"ALARM: {name}", partial(query, ours), inputs, {"pgmpy": run}
    inputs = [("LVFAILURE", "TRUE", findings)]
    run = partial(programs.python, lambda *asked: query_pgmpy(network_pgmpy(), *asked), inputs)
    yield (
        "ALARM: built, and one query",
        lambda *asked: query(network(), *asked),
        inputs,
        {"pgmpy": run},
    )


def rows():
    try:
        yield from alarm_rows()
    except programs.MissingError:
        print("| ALARM | | pgmpy | missing | |")
    for count in (10, 100, 300):
        inputs = [(count, 4 * count)]
        run = partial(programs.python, dice_icepool, inputs)
        yield f"P(total ≥ {4 * count:,}) for {count} dice", dice, inputs, {"icepool": run}
    for count in (100, 1000, 3000):
        inputs = [(choose.choices(["seen", "unseen"], k=count),)]
        run = partial(programs.python, filtered_by_hand, inputs)
        yield f"filtering {count:,} steps", filtered, inputs, {"fractions by hand": run}
    run = partial(programs.python, change_point_by_hand, [(DISASTERS,)])
    yield "the coal-mining change point", change_point, [(DISASTERS,)], {"fractions by hand": run}


if __name__ == "__main__":
    sys.exit(peers.compared(rows(), *sys.argv[1:]))
