"""The working for the largest or the least of independent arms: a product of cdfs, one integral."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential, product, total
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.sorting import outermost
from symbayes.algebra.terms import Term, times
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.display import quoted, show, show_arranged, show_end
from symbayes.derivation.formulas import (
    between,
    clauses,
    elided,
    in_a_row,
    less,
    product_of,
    scaled,
    show_expression,
    sum_of,
)
from symbayes.derivation.formulas import symbol_order as order
from symbayes.derivation.integral_display import posed_as, show_over, throughout
from symbayes.derivation.parts import functions_in
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Equation,
    Fraction,
    Integral,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Table,
)
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import (
    HALF,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    to_sympy,
    unused_symbols,
    variable,
)
from symbayes.explanation import naming
from symbayes.explanation.letters.formulas import TABULATED, figure
from symbayes.explanation.letters.lettering import has_long_constant, shape
from symbayes.integration.arms import Arm, CdfProduct, Factors, Side
from symbayes.integration.extremes import (
    LINE,
    Contest,
    Extreme,
    ExtremeMean,
    LinearInExtremes,
    is_elementary,
    joint_law,
)
from symbayes.integration.rule import Named
from symbayes.printing.letters import GREEK, parts

_ONE = quoted(1)
_MOST_WRITTEN = 5  # factors or terms, before some are left out
_MOST_EXPONENTIALS = 7  # in a product multiplied out, as three arms give
_LONGEST_CELL = 30  # symbols in a formula that is worth showing


class _Notation:
    """Fⱼ and fⱼ for the cdf and the density of each arm's variable."""

    def __init__(self, arms: Sequence[Arm], given_data: bool) -> None:
        own = {u: arm for arm in arms if (u := arm.quantity.u) is not None}
        self.arms = {u: own[u] for u in sorted(own, key=order)}
        self.t, self.given = arms[0].t, (" | data",) * given_data
        names = {u: parts(u.name) for u in self.arms}
        numbered = all(p.subscript for p in names.values())
        numbered &= len({p.subscript for p in names.values()}) == len(names)
        self.marks = {
            u: p.subscript if numbered else GREEK.get(p.stem, p.stem) + p.subscript
            for u, p in names.items()
        }
        taken = {p.stem for p in names.values()}
        self.heads = next(pair for pair in ("Ff", "Gg", "Hh", "Kk") if taken.isdisjoint(pair))

    def function(self, arm: Arm, side: Side, at: Scalar) -> Node:
        line = arm.quantity
        if line.u is None:
            return show(arm.everywhere(side))
        name = Label(self.heads[side == 0], self.marks[line.u], (quoted(line.inverse(at)),))
        if side == 0:
            stretch = abs(line.slope)
            own = Quantity(name, _value(arm, 0, at) * stretch)
            return own if stretch == 1 else product_of([quoted(1 / stretch), own])
        rising: Side = -1 if line.slope > 0 else 1
        cdf = Quantity(name, _value(arm, rising, at))
        if side == rising:
            return cdf
        return Abbreviation(less(_ONE, cdf), Quantity(name, _value(arm, side, at)))

    def _product(self, factors: Factors, at: Scalar) -> Node:
        heads = [self.function(*pair, at) for pair in factors if pair[1] == 0]
        tails = [self.function(*pair, at) for pair in factors if pair[1]]
        alike = len({side for _, side in factors if side}) == 1
        if alike and _is_long_run([arm for arm, side in factors if side]):
            whole = product(_value(arm, side, at) for arm, side in factors if side)
            tails = [Quantity(product_of(elided(tails, lambda n: n, _MOST_WRITTEN)), whole)]
        return product_of([*heads, *tails])

    def written(self, curve: CdfProduct, at: Scalar | None = None) -> Node:
        at = variable(self.t) if at is None else at
        nodes = [self._product(curve.factors, at)] if curve.factors else []
        if len(curve.not_all) == 1:
            ((arm, side),) = curve.not_all
            nodes.append(self.function(arm, -1 if side > 0 else 1, at))
        elif curve.not_all:
            shown = less(_ONE, self._product(curve.not_all, at))
            nodes.append(Abbreviation(shown, _complement(curve.not_all, at)))
        return product_of(nodes)

    def integral(self, curve: CdfProduct, over: Interval) -> Node:
        terms = curve.terms(over)
        if not terms:
            return show(0)
        axes = [term.region.axes[self.t] for term in terms]
        lower, upper = outermost((a.lower for a in axes), -1), outermost((a.upper for a in axes), 1)
        body = self.written(curve)
        if curve.power > 1:
            body = product_of([show(curve.power * variable(self.t) ** (curve.power - 1)), body])
        return Integral(body, self.t, show_end(lower, -1), show_end(upper, 1))

    def opening(self, *, density: bool) -> Step:
        """Who is compared, and the name of each one's cdf."""
        rows, claims, formulas = list[tuple[Prose, Prose]](), list[Equation](), list[Prose]()
        for u, arm in self.arms.items():
            forms = [naming.recognise([u], own.law) for _, own in arm.components or [(ONE, arm)]]
            claims += (claim for form in forms if form for claim in form.claims())
            plain = Arm(arm.quantity._replace(slope=fmpq(1), shift=fmpq()), arm.law, self.t)
            name = self.function(plain, -1, variable(self.t))
            law = _described(forms[0]) if forms[0] else naming.formula([u], arm.law)
            rows.append(((Leaf(u),), (f"a mixture of {len(forms)}",) if forms[1:] else law))
            if (cdf := _cdf(plain)) is not None:
                sides = posed_as(plain.beyond(-1, variable(self.t))), cdf
                claims.append(Equation(sides, assuming=throughout(Region({self.t: plain.support}))))
                formulas.append((name, " = ", Quantity(cdf, plain.inside(-1))))
            else:
                formulas.append((name,))
        big, small = self.heads[0], self.heads[1]
        words: Prose = (
            "Given the data, these parameters are independent. Write " if self.given else "Write ",
            Label(big),
            " for the distribution function of each",
            *(() if self.given else (" of these independent variables",)),
            *((", and ", Label(small), " for its density") if density else ()),
            ".",
        )
        called = functions_in(tuple(formulas))
        if used := [(text,) for name, text in TABULATED.items() if name in called]:
            words += (" The table uses ", *clauses(used, ", and "), ".")
        header = ("parameter",), ("distribution",), ("distribution function, on its range",)
        lines: list[tuple[Prose, ...]] = [
            header,
            *((*r, f) for r, f in zip(rows, formulas, strict=True)),
        ]
        if any(arm.components for arm in self.arms.values()) and all(f[1:] for f in formulas):
            lines = [line[::2] for line in lines]  # a mixture's formula says all, and is wide
        table = Table(lines[0], tuple(lines[1:]))
        return Step(words, table=table, claims=tuple(claims))

    def product_rule(self, factors: Factors, *why: str | Node) -> Step:
        """The chance that each arm is on its side of t."""
        t = variable(self.t)
        arms = [arm for arm, _ in factors]
        if len(sides := {side for _, side in factors}) == 1 and len(factors) > 1:
            below = sides.pop() < 0
            event: Prose = (_extreme(arms, below), " ≤ " if below else " > ", Leaf(self.t))
        else:
            event = between(", ", (_solved(arm, side, t) for arm, side in factors))
        cuts = tuple(Condition((arm.quantity.value - t) * side) for arm, side in factors)
        posed = times(joint_law(arms), [Term(ONE, Region(conditions=cuts))])
        label = Label("P", arguments=(*event, *self.given))
        chain = Equation((label, self.written(CdfProduct(factors))), posed=posed_as(posed))
        whole = Equation((sum_of([chain.sides[1], _complement(factors, t)]), show(1)))
        return Step(why, (chain,), detail="brief", claims=(whole,))

    def extreme_rule(self, factors: Factors) -> Step:
        sides = {side for _, side in factors}
        if len(factors) == 1:
            why = "Against a fixed value, the other side's distribution function gives the chance."
            return self.product_rule(factors, why)
        if len(sides) > 1:
            return self.product_rule(factors, "The probabilities of independent events multiply.")
        which, how = ("largest", "at most") if sides == {-1} else ("least", "above")
        why = f"The {which} is {how} a value only if every one is, so the probabilities multiply."
        return self.product_rule(factors, why)


def _solved(arm: Arm, side: Side, level: Scalar) -> Node:
    """That an arm lies on one side of a level, as a bound on its parameter."""
    line = arm.quantity
    if line.u is None:
        return Leaf(sympy.Rel(to_sympy(line.value), to_sympy(level), "><"[side < 0]))
    bound = (level - line.shift) / line.slope
    relation = " < " if side * line.slope < 0 else " > "
    return Label("", arguments=(Leaf(line.u), relation, quoted(bound, arranged(bound))))


def _formula(kernel: Kernel) -> Node:
    short = kernel.digits < _LONGEST_CELL and length(show(kernel)) <= 3 * _LONGEST_CELL
    if not short or isinstance(other := arranged(kernel.exact), Leaf):  # that would hide a call
        return show(kernel)
    return min(other, show(kernel), key=length)


def _described(form: naming.Form) -> Prose:
    """A normal goes by the standard deviation that its Φ divides by, if that is a fraction."""
    own = dict(form.named.arguments)
    variance = own.pop("variance", None) if form.named.family == "Normal" else None
    if isinstance(variance, fmpq) and isinstance(sd := real_power(variance, HALF), fmpq):
        form = replace(form, named=Named("Normal", own | {"sd": sd}))
    return form.description()


def _cdf(arm: Arm) -> Node | None:
    """Its formula, if that is short; for a mixture, the weighted sum of its components'."""
    if arm.components:
        pairs = [(figure(w), cdf) for w, own in arm.components if (cdf := _cdf(own))]
        whole = len(pairs) == len(arm.components)
        return sum_of([product_of([*pair]) for pair in pairs]) if whole else None
    if len(arm.pieces[-1]) != 1:
        return None
    assert arm.quantity.u is not None
    form = naming.recognise([arm.quantity.u], arm.law)
    if form and form.named.family == "Normal" and not form.cut:
        return _normal_cdf(arm.t, **cast(dict[str, Scalar], form.named.arguments))
    cdf = _formula(arm.inside(-1))
    if "gamma_cdf" in functions_in(cdf):  # its letter P would mislead
        cdf = less(show(1), _formula(arm.inside(1)))
    return cdf if length(cdf) <= _LONGEST_CELL and "gamma_cdf" not in functions_in(cdf) else None


def _normal_cdf(t: Symbol, mean: Scalar, variance: Scalar) -> Node:
    """Φ of the standard score."""
    gap = sum_of([Leaf(t), *[figure(as_kernel(-mean))] * (mean != 0)])
    sd = figure(as_kernel(real_power(variance, HALF)))
    return Call("normal_cdf", (gap if variance == 1 else Fraction(gap, sd),))


def _complement(factors: Factors, at: Scalar) -> Node:
    """1 less a product of tails, in the form that floating point can estimate."""
    value = CdfProduct((), factors).fold(lambda arm, side: _value(arm, side, at), ONE)
    return Quantity(Label("the complement"), value)


def _value(arm: Arm, side: Side, at: Scalar) -> Kernel:
    return arm.everywhere(side) if symbols_of(at) else arm.at(side, at)


def _is_long_run(arms: Sequence[Arm]) -> bool:
    """Whether they are many, and an ellipsis leaves no doubt about those that it stands for."""
    lines = [arm.quantity for arm in arms]
    alike = len({(line.slope, line.shift) for line in lines}) == 1
    return len(lines) > _MOST_WRITTEN and alike and in_a_row([line.u for line in lines])


def _extreme(arms: Sequence[Arm], largest: bool) -> Label:
    values = [arm.quantity.value for arm in arms]
    shown = elided(values, quoted, _MOST_WRITTEN if _is_long_run(arms) else len(arms))
    return Label("max" if largest else "min", arguments=between(", ", shown))


def _method(value: Kernel, arms: Sequence[Arm]) -> str:
    if not value.closed:
        return "The integral is found numerically, to certified digits."
    if all(arm.degree < float("inf") for arm in arms if arm.law):
        return "Each factor is a polynomial on its range, so multiply out and integrate exactly."
    return "With the formulas put in, the integral has a closed form."


def _put_in(curve: CdfProduct, over: Interval, value: Kernel) -> list[Node]:
    """The integral with its formulas, where they multiply out to one that is done at sight."""
    terms = curve.terms(over) if value.closed else ()
    if len(terms) != 1 or not is_elementary(terms[0].kernel):
        return []
    ((t, axis),), body = terms[0].region.axes.items(), _formula(terms[0].kernel)
    if length(body) <= _LONGEST_CELL:
        opened = sympy.expand(to_sympy(terms[0].kernel.exact))
        if opened.has(sympy.exp) and len(sympy.Add.make_args(opened)) <= _MOST_EXPONENTIALS:
            return [show_over(show_expression(opened), t, axis)]
    return [show_over(body, t, axis)] * (length(body) <= _LONGEST_CELL // 2)


def contest_steps(contest: Contest, label: Label, given_data: bool) -> Iterator[Step]:
    notation, leader, value = _Notation(contest.arms, given_data), contest.leader, contest.value
    yield notation.opening(density=isinstance(leader, Arm))
    if isinstance(leader, Arm) and len(contest.rivals) == 1:
        event = _solved(*contest.rivals[0], leader.quantity.value)
        yield notation.product_rule(
            contest.rivals,
            *("The event fails if " if contest.opposite else "The event is ", event, ". With "),
            *(Leaf(leader.quantity.u), " fixed, a distribution function gives the chance of that."),
        )
    else:
        yield notation.extreme_rule(contest.rivals)
    words: Prose
    if isinstance(leader, Arm):
        u, t = Leaf(leader.quantity.u), Leaf(notation.t)
        given = Label("", arguments=(u, " = ", t))
        chance = "1 less that is" if contest.opposite else "that is"
        words = (
            *("Given ", given, f", {chance} the probability of the event. Average it over the "),
            *("density of ", u, ". " + _method(value, contest.arms)),
        )
        posed = notation.integral(contest.integrand, LINE)
        yield closing(words, label, posed, *_put_in(contest.integrand, LINE, value), value=value)
        return
    sides = [notation.written(contest.integrand, leader)]
    if contest.opposite < len(contest.rivals) <= _MOST_WRITTEN:
        numbers = product_of([figure(arm.at(side, leader)) for arm, side in contest.rivals])
        if contest.opposite:
            numbers = Abbreviation(less(_ONE, numbers), _complement(contest.rivals, leader))
        sides.append(numbers)
    words = ("Put ", Label("", arguments=(Leaf(notation.t), " = ", quoted(leader))))
    words += (", and take the complement." if contest.opposite else ".",)
    yield closing(words, label, *sides, value=value)


def _subject(mean: ExtremeMean) -> Node:
    extreme = mean.extreme
    best = _extreme(extreme.arms, extreme.direction > 0)
    if mean.chosen is None:
        return best if mean.power == 1 else Power(best, quoted(mean.power))
    return less(*(best, quoted(mean.chosen.quantity.value))[:: extreme.direction])


def _normal_pair(mean: ExtremeMean) -> list[naming.Form]:
    """The distributions of its arms, if it is a plain mean of two normal ones."""
    arms = mean.extreme.arms
    if len(arms) != 2 or mean.power != 1:
        return []
    forms = (naming.recognise([u], arm.law) for arm in arms if (u := arm.quantity.u) is not None)
    normal = [form for form in forms if form and form.named.family == "Normal" and not form.cut]
    return normal if len(normal) == 2 else []


def _by_difference(
    mean: ExtremeMean, pair: Sequence[naming.Form], label: Label, value: Kernel
) -> Iterator[Step]:
    """The better of two normal arms is one of them, plus the positive part of a normal gap."""
    arms, way = mean.extreme.arms, mean.extreme.direction
    order = slice(None, None, -1 if mean.chosen is arms[1] else 1)
    (own, other), forms = (arm.quantity for arm in arms[order]), pair[order]
    laws = [(line, form.named.arguments) for line, form in zip((own, other), forms, strict=True)]
    centres = [line.slope * cast(Scalar, law["mean"]) + line.shift for line, law in laws]
    variances = [line.slope**2 * cast(Scalar, law["variance"]) for line, law in laws]
    gap, spread = (centres[1] - centres[0]) * way, real_power(variances[0] + variances[1], HALF)
    taken = {x.name for arm in arms for x in symbols_of(arm.quantity.value)}
    m, s = (Label(x.name) for x in unused_symbols(["m", "s"], taken))
    head = "g" if "phi" in taken else GREEK["phi"]
    height = exponential(-((gap / spread) ** 2) / 2) * as_kernel(from_sympy(2 * sympy.pi)) ** -HALF

    def formula(m: Node, s: Node, z: Node) -> Node:
        density = Quantity(Label(head, arguments=(z,)), height)
        pairs = (m, Call("normal_cdf", (z,))), (s, density)
        parts: list[Node] = [Product(pair, dotted=True) for pair in pairs]
        if mean.chosen:
            return sum_of(parts)
        return sum_of(
            [figure(as_kernel(centres[0])), *(parts if way > 0 else map(Negative, parts))]
        )

    low, high = (quoted(line.value) for line in (own, other)[::way])
    means = less(*(figure(as_kernel(c)) for c in centres[::-way]))
    root = Call("sqrt", (sum_of([figure(as_kernel(v)) for v in variances]),))
    yield Step(
        (
            *("By independence, ", less(high, low), " is normal, with mean ", m),
            *(" and standard deviation ", s, ". The means subtract, and the variances add."),
        ),
        (evaluation(m, means, value=as_kernel(gap)), evaluation(s, root, value=as_kernel(spread))),
        detail="brief",
        claims=tuple(claim for form in pair for claim in form.claims()),
    )
    words: Prose = ("The shortfall is the positive part of that difference",)
    if not mean.chosen:
        which, how = ("larger", " plus") if way > 0 else ("smaller", " less")
        words = (
            f"The {which} is ",
            quoted(own.value),
            f"{how} the positive part of that difference",
        )
    words += (f". Integrate it over the standard score, whose density is {head}.",)
    letters = Quantity(m, as_kernel(gap)), Quantity(s, as_kernel(spread))
    numbers = (figure(as_kernel(x)) for x in (gap, spread, gap / spread))
    yield closing(
        words, label, formula(*letters, Fraction(*letters)), formula(*numbers), value=value
    )


def _mean_steps(
    mean: ExtremeMean, notation: _Notation, label: Label, value: Kernel
) -> Iterator[Step]:
    if pair := _normal_pair(mean):
        yield from _by_difference(mean, pair, label, value)
        return
    extreme, t = mean.extreme, Leaf(notation.t)
    nodes = [quoted(mean.origin**mean.power)] * (mean.origin != 0)
    for sign, curve, over in mean.areas:
        area = notation.integral(curve, over)
        nodes.append(area if sign > 0 else Negative(area))
    words: Prose
    if mean.chosen:
        others, own = mean.areas[0][1].not_all, quoted(mean.chosen.quantity.value)
        yield from [notation.extreme_rule(others)] if others[1:] else ()
        rival: Prose = (quoted(others[0][0].quantity.value),)
        if others[1:]:
            rival = (f"the {'largest' if extreme.direction > 0 else 'least'} of the others",)
        low, high = ((own,), rival)[:: extreme.direction]
        words = (
            *("The shortfall is the length of the range of ", t, " that lies above ", *low),
            *(" and below ", *high, ". So its mean is the integral of the probability that ", t),
            " lies there, which is a product, by independence.",
        )
    else:
        yield notation.extreme_rule(extreme.inward)
        words = ("A mean is the area under the upper tail probability to the right of 0, less "
            "that under the lower one to the left.",)  # fmt: skip
        if mean.power > 1:
            words = ("Integrate by parts, so that a tail probability stands for the density.",)
        elif not mean.areas[1:]:
            start = "the least value plus " * (mean.origin != 0)
            words = (f"The mean is {start}the area under the upper tail probability.",)
    words += (" " + _method(mean.value, extreme.arms),)
    alone = _put_in(*mean.areas[0][1:], mean.value) if len(nodes) == 1 else []
    yield closing(words, label, sum_of(nodes), *alone, value=value)


def mean_steps(
    whole: LinearInExtremes, label: Label, labelled: Callable[[Node], Label], given_data: bool
) -> Iterator[Step]:
    notation = _Notation([arm for _, mean in whole.means for arm in mean.extreme.arms], given_data)
    (c, first), *others = whole.means
    if not all(_normal_pair(mean) for _, mean in whole.means):
        yield notation.opening(density=False)
    if c == 1 and not others and whole.rest == 0:
        yield from _mean_steps(first, notation, label, whole.value)
        return
    named, figures = [], []
    stated: list[Step] = []
    for c, mean in whole.means:
        own = labelled(_subject(mean))
        stated += (s for s in _mean_steps(mean, notation, own, mean.value) if s not in stated)
        named.append(scaled(c, [Quantity(own, mean.value)]))
        figures.append(scaled(c, [figure(mean.value)]))
    yield from stated
    if symbols_of(whole.rest):
        named.append(Quantity(labelled(quoted(whole.rest)), whole.rest_value))
        figures.append(figure(whole.rest_value))
    elif whole.rest != 0:
        named.append(show(whole.rest))
        figures.append(show(whole.rest))
    yield closing(
        "Expectation is linear.", label, sum_of(named), sum_of(figures), value=whole.value
    )


def variance_steps(
    moments: LinearInExtremes,
    label: Label,
    labelled: Callable[[Node], Label],
    given_data: bool,
    value: Kernel,
) -> Iterator[Step]:
    (_, first), (_, second) = moments.means
    notation = _Notation(first.extreme.arms, given_data)
    yield notation.opening(density=False)
    yield from _mean_steps(first, notation, labelled(_subject(first)), first.value)
    yield [*_mean_steps(second, notation, labelled(_subject(second)), second.value)][-1]
    reason = "The variance is the mean of the square less the square of the mean."
    written = less(figure(second.value), Power(figure(first.value), show(2)))
    yield closing(reason, label, written, value=value)


def _product_of_cdfs(extreme: Extreme, given_data: bool, *, density: bool) -> Iterator[Step]:
    (t,) = unused_symbols(["t"], {u.name for a in extreme.arms if (u := a.quantity.u) is not None})
    moved = tuple((Arm(arm.quantity, arm.law, t), side) for arm, side in extreme.inward)
    general = _Notation([arm for arm, _ in moved], given_data)
    yield general.opening(density=density)
    yield general.extreme_rule(moved)


def cdf_steps(extreme: Extreme, definition: Prose, given_data: bool) -> Iterator[Step]:
    opening, rule = _product_of_cdfs(extreme, given_data, density=False)
    yield from (opening, replace(rule, reason=("Put ", *definition, ". ", *rule.reason)))


def density_steps(extreme: Extreme, definition: Prose, given_data: bool) -> Iterator[Step]:
    notation, x = _Notation(extreme.arms, given_data), extreme.t
    yield from _product_of_cdfs(extreme, given_data, density=True)
    summands = [extreme.summand(i) for i in range(len(extreme.arms))]
    written = [notation.written(curve) for curve in summands]
    shown = sum_of(written if len(written) < 4 else elided(written, lambda node: node, 2))
    body = Quantity(shown, total(curve.fold(Arm.everywhere, ONE) for curve in summands))
    label = naming.density_label([x], given_data)
    sign = "" if extreme.direction > 0 else ", with its sign changed"
    words = (
        *("Put ", *definition, f". Its density is the derivative of that product{sign}: a term "),
        f"for each one that may be the {'largest' if extreme.direction > 0 else 'least'}.",
    )
    yield Step(words, (Equation((label, body), posed=body),), detail="brief")
    if form := naming.recognise([x], extreme.density):
        (term,) = form.usual([x]) or extreme.density
        chain = Equation((label, show(term.kernel)), posed=body, assuming=throughout(term.region))
        if has_long_constant(term):
            kernel = show_arranged(shape(term.kernel, frozenset({x})))
            chain = replace(chain, sides=(label, kernel), up_to_constant_in=(x,))
        follows = (*naming.follows(x, given_data), *form.description())
        words = ("With the formulas put in, ", *follows, ".")
        yield Step(words, (chain,), detail="brief", claims=tuple(form.claims()), particular=True)
