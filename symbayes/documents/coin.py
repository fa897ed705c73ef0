"""A simulated coin whose bias is hidden until it is asked for."""

import hashlib
import numbers
import random
import secrets

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.data.reading import read_count, shown
from symbayes.errors import InputTypeError
from symbayes.exact.scalars import Expr, digits_of
from symbayes.runtime.records import Immutable

_SEEDS = 10**9  # short enough for a student to type


class HiddenCoin(Immutable):
    """A coin whose probability of heads is one of 0.05, 0.06, …, 0.95, chosen by the seed.

    The seed is a whole number or text, such as a student's name. One seed gives the same bias and
    the same run of flips on every machine, however the flips are divided among calls.

    >>> coin, twin = HiddenCoin(1), HiddenCoin(1)
    >>> coin.flip(2) + coin.flip(8) == twin.flip(10)
    True
    >>> coin
    HiddenCoin(1)
    """

    def __init__(self, seed: int | str | None = None) -> None:
        self.seed = read_seed(seed)
        """A whole number that makes this coin again."""
        # Python keeps the stream of random() the same from one version to the next.
        self._stream = random.Random(f"coin {self.seed}")
        self._percent = 5 + int(91 * self._stream.random())

    def flip(self, times: int = 1) -> list[int]:
        """The next flips: 1 for heads and 0 for tails."""
        count = read_count(times, "the number of flips")
        limits.require(count, limits.GENERATED, "flips", "Flip fewer times.")
        draw, bias = self._stream.random, self._percent / 100
        return [int(draw() < bias) for _ in range(count)]

    def reveal(self) -> Expr:
        """The probability of heads, as a SymPy rational."""
        return sympy.Rational(self._percent, 100)

    def __repr__(self) -> str:
        return f"HiddenCoin({self.seed})"


def read_seed(seed: object) -> int:
    if seed is None:
        return secrets.randbelow(_SEEDS)
    if isinstance(seed, numbers.Integral):
        digits = digits_of(fmpq(int(seed)))
        limits.require(digits, limits.SEED_DIGITS, "digits in a seed", "Use fewer.")
        return int(seed)
    if isinstance(seed, str):
        return int.from_bytes(hashlib.sha256(seed.encode(errors="replace")).digest()) % _SEEDS
    raise InputTypeError(f"The seed is {shown(seed)}. Give a whole number, or text such as a name.")
