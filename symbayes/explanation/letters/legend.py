"""The letters of one lesson: what each stands for, and the number that it has."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Squared, Statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import decimal, quoted, show
from symbayes.derivation.formulas import listed
from symbayes.derivation.parts import walk
from symbayes.derivation.shortest_forms import abbreviated, arranged, length
from symbayes.derivation.tree import Equation, Label, Leaf, Node, Product, Prose, Quantity, equation
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import has_sum_below, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of, variable
from symbayes.printing.letters import parts

_LABELS = ("L", "m", "p", "q")  # of the likelihood, the evidence and densities
_MOST_TERMS = 2  # of a constant that is put in as it stands
_TYPED_PLACES = 10**9  # of a number that was surely typed as a decimal, if it ends so soon


class Legend:
    """One letter has one meaning, and none is the user's.

    A *given* letter stands for a number of the model. A *defined* one stands for a formula in
    earlier letters. A lesson that goes on from another adds its letters to a `copy`.
    """

    def __init__(self, own: Iterable[Symbol]) -> None:
        self.own = {parts(y.name) for x in own for y in _with_columns(x)}
        self.taken = self.own | set(map(parts, _LABELS))
        self.values: dict[Symbol, Scalar] = {}
        self.formulas: dict[Symbol, Scalar] = {}
        self.roles: dict[tuple[Symbol, str], str] = {}
        """The letter of each argument of a parameter's prior, which its posterior keeps."""
        self.facts: tuple[Condition, ...] = ()
        """What the letters are known to satisfy."""

    def copy(self) -> Legend:
        other = Legend(())
        other.own, other.taken, other.facts = self.own, set(self.taken), self.facts
        other.values, other.formulas = dict(self.values), dict(self.formulas)
        other.roles = dict(self.roles)
        return other

    def is_free(self, name: str) -> bool:
        return parts(name) not in self.taken

    def reserve(self, name: str) -> None:
        self.taken.add(parts(name))

    def stem(self, *wishes: str, own: bool = True) -> str:
        """The first letter that none of the user's is built on, nor with `own` any of ours."""
        used = {name.stem for name in (self.taken if own else self.own)}
        return next((wish for wish in wishes if parts(wish).stem not in used), wishes[0])

    def behind(self, letters: Iterable[Symbol]) -> frozenset[Symbol]:
        """Some letters, and all those by which they are defined."""
        found = set(letters)
        for x, formula in reversed(self.formulas.items()):
            found |= symbols_of(formula) if x in found else set()
        inside = (x.body.free_symbols for x in found if isinstance(x, Statistic))
        return frozenset(found.union(*inside))

    def name(self, *wishes: str) -> str:
        """Takes the first of these names that is free, or else the first with primes."""
        primed = (wishes[0] + "'" * k for k in itertools.count(1))
        name = next(filter(self.is_free, itertools.chain(wishes, primed)))
        self.taken.add(parts(name))
        return name

    def letter(self, *wishes: str, squared: bool = False) -> Symbol:
        name = self.name(*wishes)
        return Squared(name) if squared else sympy.Symbol(name)

    def given(self, value: Scalar, *wishes: str, squared: bool = False) -> Scalar:
        """A new letter for a number. What is in the user's letters already stays as it is."""
        return (
            value if symbols_of(value) else self.set(self.letter(*wishes, squared=squared), value)
        )

    def set(self, letter: Symbol, value: Scalar) -> Poly:
        self.values[letter] = value
        if not symbols_of(value) and balls.sign(value) > 0:
            self.assume(Condition(variable(letter), ">"))
        return variable(letter)

    def define(self, formula: Scalar, *wishes: str, squared: bool = False) -> Poly:
        """A new letter for a formula in earlier ones."""
        letter = self.letter(*wishes, squared=squared)
        opened = cancel(self.written_out(formula))
        self.formulas[letter] = min(opened, formula, key=lambda s: length(arranged(s)))
        return self.set(letter, self.value(formula))

    def assume(self, *conditions: Condition) -> None:
        self.facts = tuple(dict.fromkeys(self.facts + conditions))

    def facts_without(self, variables: Iterable[Symbol]) -> tuple[Condition, ...]:
        free = frozenset(variables)
        return tuple(c for c in self.facts if c.symbols.isdisjoint(free))

    def informed(self, term: Term) -> Term:
        """The term, given what is known of the letters that are not its variables."""
        return Term(term.kernel, replace(term.region, given=self.facts_without(term.region.axes)))

    def value(self, s: Scalar) -> Scalar:
        """A formula with its numbers put in."""
        return cancel(substitute(s, self.values))

    def kernel_value(self, kernel: Kernel) -> Kernel:
        return kernel.subs(self.values)

    def has_numbers(self, s: Scalar | Kernel) -> bool:
        """Whether to put values into it would change it, other than by undoing definitions."""
        symbols = s.symbols if isinstance(s, Kernel) else symbols_of(s)
        return any(
            self.has_numbers(self.formulas[x]) if x in self.formulas else x in self.values
            for x in symbols
        )

    @property
    def from_decimals(self) -> bool:
        """Whether some given number was typed as a decimal."""
        return any(is_decimal(v) for x, v in self.values.items() if x not in self.formulas)

    def shown(self, formula: Scalar, before: Symbol | None = None) -> Node:
        """A formula at its shortest, using the letters that were defined `before` one."""
        forms = [arranged(formula)]
        forms.append(self.shortened(forms[-1], before))
        quotient = has_sum_below(formula)
        for x in itertools.takewhile(lambda x: x != before, self.formulas if quotient else ()):
            if isinstance(x, Squared):  # a weighted mean is its variance times a plain sum
                forms.append(Product((Leaf(x), arranged(cancel(formula / self.formulas[x])))))
        return min(forms, key=length)

    def shortened(self, node: Node, before: Symbol | None = None) -> Node:
        """A node with a defined letter wherever its formula stands."""
        earlier = itertools.takewhile(lambda x: x != before, self.formulas)
        names = {arranged(self.formulas[x]): Leaf(x) for x in earlier}
        return abbreviated(node, {long: x for long, x in names.items() if length(long) > 2})

    def with_numbers(self, node: Node) -> Node:
        """A node with numbers in the places of its letters, and nothing worked out."""
        return put_in(node, {x: _as_figure(v) for x, v in self.values.items()})

    def in_letters(self, chain: Equation) -> Equation:
        """A chain that is true by the definitions of its letters, whatever the numbers."""
        where = tuple((x, show(f)) for x, f in reversed(self.formulas.items()))
        known = dict.fromkeys(map(self.opened, (*self.facts, *chain.assuming)))
        return replace(chain, where=where, assuming=tuple(known))

    def written_out(self, s: Scalar) -> Scalar:
        """A formula with no defined letter, other than inside a statistic."""
        for x, formula in reversed(self.formulas.items()):
            s = substitute(s, {x: formula})
        return s

    def opened(self, condition: Condition) -> Condition:
        for x, formula in reversed(self.formulas.items()):
            condition = condition.subs({x: formula})
        return condition

    def in_numbers(self, chain: Equation) -> Equation:
        """A chain that is true of the numbers that its letters have."""
        known = (c.subs(self.values) for c in (*self.facts, *chain.assuming))
        return replace(
            chain,
            where=tuple((x, show(v)) for x, v in self.values.items()),
            assuming=tuple(c for c in known if c.symbols),
        )

    def definition(self, letter: Symbol) -> Equation:
        """letter = formula, or 1/letter = formula where that is plainer, as a precision is."""
        x, formula = variable(letter), self.formulas[letter]
        direct, inverse = self.shown(formula, letter), self.shown(cancel(1 / formula), letter)
        if isinstance(letter, Squared) and length(inverse) < length(direct):
            return self.in_letters(equation(show(1 / x), inverse))
        return self.in_letters(equation(show(x), direct))

    def evaluation(self, letter: Symbol) -> Equation:
        """letter = its formula in numbers = its value."""
        left, right = self.definition(letter).sides
        value = self.values[letter] if isinstance(left, Leaf) else cancel(1 / self.values[letter])
        last = arranged(value) if symbols_of(value) else _as_figure(value)
        filled = self.with_numbers(right)
        reordered = symbols_of(value) and Counter(walk(filled)) - Counter(walk(last)) == {filled: 1}
        return self.in_numbers(equation(left, *[filled] * (not reordered), last))

    def evaluations(self, letters: frozenset[Symbol]) -> list[Equation]:
        """That of each defined letter among these, if it has numbers to be put in."""
        defined = (x for x in self.formulas if x in letters)
        return [self.evaluation(x) for x in defined if self.has_numbers(variable(x))]

    def listing(self, letters: Sequence[Symbol]) -> Prose:
        """a = 2, b = 1 and n = 5."""
        pairs = ((Leaf(x), " = ", quoted(v := self.values[x], _as_figure(v))) for x in letters)
        return listed(Label("", arguments=pair) for pair in pairs)


def _as_figure(value: Scalar) -> Node:
    """A statistic with a term for each datum, such as Σ(log yᵢ)², is put in as its digits."""
    if isinstance(value, Poly) and not value.free_symbols and len(value.terms) > _MOST_TERMS:
        return Quantity(decimal(as_kernel(value)), as_kernel(value))
    return show(value)


def _with_columns(x: Symbol) -> tuple[Symbol, ...]:
    """The user of Σwᵢ has taken w too."""
    return (x, *x.body.free_symbols) if isinstance(x, Statistic) else (x,)


def is_decimal(value: Scalar) -> bool:
    """Whether people type a number with a decimal point, as 0.3 and 3.5, but not 1/2."""
    if not isinstance(value, fmpq) or value.q == 1 or _TYPED_PLACES % value.q:
        return False
    return bool(value.q % 5 == 0 or abs(value) > 1)
