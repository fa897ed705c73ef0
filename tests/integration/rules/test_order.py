"""Every rule gives the right value on a problem that needs it."""

import pytest
from answers import assert_close
from rule_problems import PROBLEMS

from symbayes.errors import LimitError, UnsolvedError
from symbayes.explanation.lessons import order
from symbayes.integration.engine import ENGINE
from symbayes.integration.rule import JointProblem

TUPLES = ("multivariate", "univariate", "rewrites", "numerical")
each_rule = pytest.mark.parametrize("rule", PROBLEMS, ids=lambda rule: rule.__name__)


def words(result):
    return " ".join(result.derivation.to_text(detail="full").split())


def test_every_rule_has_a_problem():
    assert {rule for name in TUPLES for rule in getattr(ENGINE, name)} == PROBLEMS.keys()


@each_rule
def test_the_value(rule):
    build, expected, _ = PROBLEMS[rule]
    assert_close(build().evalf(22), expected.evalf(25), 18)


@each_rule
def test_the_answer_is_worse_without_the_rule(rule, monkeypatch):
    build, _, lesson = PROBLEMS[rule]
    monkeypatch.setattr(order, "LESSONS", ())  # so that the rules show their own working
    result = build()
    assert lesson is None or lesson in words(result)
    for name in TUPLES:
        others = tuple(r for r in getattr(ENGINE, name) if r is not rule)
        monkeypatch.setattr(ENGINE, name, others)
    if lesson is not None:
        assert lesson not in words(build())
    elif result.kernel.closed:
        try:
            closed = build().kernel.closed
        except (UnsolvedError, LimitError):
            closed = False
        assert not closed
    else:
        with pytest.raises(UnsolvedError):
            build()


def test_a_rule_is_passed_over_only_where_it_would_not_match(monkeypatch):
    offered, solution = {}, JointProblem.solution

    def noting(problem, rule):
        offered[id(problem)] = problem
        return solution(problem, rule)

    with monkeypatch.context() as patch:
        patch.setattr(JointProblem, "solution", noting)
        for problem in PROBLEMS.values():
            problem.build()
    passed_over = [
        (rule, problem)
        for problem in offered.values()
        for rule in ENGINE.multivariate
        if rule.only_for in problem.term.region.lacking
    ]
    assert len(passed_over) > 100
    assert [rule for rule, problem in passed_over if rule.match_using(problem)] == []
