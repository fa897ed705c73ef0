"""Families on the whole numbers."""

from typing import Any

from flint import fmpq

from symbayes.algebra.factors import BetaFunction, Choose, Factorial
from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.rows import Reduction
from symbayes.data.reading import shown
from symbayes.data.samples import Tally
from symbayes.distributions.families.family import Family
from symbayes.distributions.families.summaries import KnownByTotal
from symbayes.distributions.requirements import Requirement, whole_numbers
from symbayes.errors import InputError
from symbayes.exact.scalars import Scalar, as_integer, symbols_of
from symbayes.integration.rule import Named


class Bernoulli(KnownByTotal):
    """One trial: P(x) = p^x (1 − p)^(1 − x), for x = 0 or 1."""

    discrete = True
    advice = "Code a success as 1 and a failure as 0, or give a count of successes to Binomial."

    def __init__(self, p: Any) -> None:
        self.p = self.read_probability("p", p)

    def support(self) -> tuple[Scalar, Scalar]:
        return fmpq(0), fmpq(1)

    def kernel(self, data: Tally) -> Kernel:
        return power(self.p, data.total) * power(1 - self.p, data.size - data.total)


class Binomial(Family):
    """Successes in n trials: P(x) = C(n, x) p^x (1 − p)^(n − x)."""

    discrete = True

    def __init__(self, n: Any, p: Any) -> None:
        self.n = self.read_count("n", n)
        self.p = self.read_probability("p", p)

    def support(self) -> tuple[Scalar, Scalar]:
        return fmpq(0), self.n

    def kernel(self, data: Tally) -> Kernel:
        ways = product(power(Choose(self.n, x), count) for x, count in data.items)
        failures = self.n * data.size - data.total
        return ways * power(self.p, data.total) * power(1 - self.p, failures)


class Poisson(KnownByTotal):
    """P(x) = rate^x e^(−rate) / x!. With an exposure t, write Poisson(t * rate)."""

    discrete = True
    _reduced = True

    def __init__(self, rate: Any) -> None:
        self.rate = self.read_argument("rate", rate)
        self.require(self.rate, ">=", "rate", "be 0 or more")

    def support(self) -> tuple[Scalar, None]:
        return fmpq(0), None

    def summary_model(self, size: Scalar) -> tuple[Reduction, Named]:
        return "sum", Named("Poisson", {"rate": size * self.rate})

    def kernel(self, data: Tally) -> Kernel:
        orders = product(power(Factorial(x), -count) for x, count in data.items if x not in (0, 1))
        return orders * power(self.rate, data.total) * exponential(-self.rate * data.size)

    def _kernel_of_total(self, size: Scalar, total: Scalar) -> Kernel:
        """The total leaves Πyᵢ! open, so this is its own probability: it is Poisson(n · rate)."""
        return power(size, total) * super()._kernel_of_total(size, total)


class _Waiting(Family):
    """The wait for a number of successes, counted in trials or in failures."""

    discrete = True
    advice = 'Check whether the data count of="trials" or of="failures".'
    successes: Scalar

    def _wait(self, p: Any, unnamed: tuple[Any, ...], of: Any) -> None:
        usage = 'Write of="trials" to count every trial, or of="failures" to count only those.'
        self._by_name(unnamed, usage, of=of)
        if not isinstance(of, str) or of not in ("trials", "failures"):
            raise InputError(f"{type(self).__name__} cannot count {shown(of)}. {usage}")
        self.p = self.read_probability("p", p)
        self.require(self.p, ">", "p", "be above 0")
        self.named.arguments["of"] = of
        self.least = self.successes if of == "trials" else fmpq(0)

    def support(self) -> tuple[Scalar, None]:
        return self.least, None

    def kernel(self, data: Tally) -> Kernel:
        failures = data.total - self.least * data.size
        return power(self.p, self.successes * data.size) * power(1 - self.p, failures)

    @property
    def sampling_requirements(self) -> tuple[Requirement, ...]:
        """A likelihood is 0 at p = 0, where the wait never ends."""
        return tuple(r for r in self.requirements if not r.demand.endswith("'s p must be above 0"))


class Geometric(_Waiting, KnownByTotal):
    """The wait for the first success. With of="trials", P(x) = p (1 − p)^(x − 1) from x = 1;
    with of="failures", P(x) = p (1 − p)^x from x = 0."""

    successes = fmpq(1)

    def __init__(self, p: Any, *unnamed: Any, of: str | None = None) -> None:
        self._wait(p, unnamed, of)


class NegativeBinomial(_Waiting):
    """The wait for r successes, each of probability p.

    With of="failures", P(x) = C(x + r − 1, x) p^r (1 − p)^x from x = 0, and r need not be whole.
    With of="trials", P(x) = C(x − 1, r − 1) p^r (1 − p)^(x − r) from x = r.
    """

    def __init__(self, successes: Any, p: Any, *unnamed: Any, of: str | None = None) -> None:
        self.successes = self.read_positive("successes", successes)
        self._wait(p, unnamed, of)
        if of == "trials":
            demand = "be a whole number when trials are counted"
            self.require(self.successes, ">", "successes", demand, whole=True)

    def kernel(self, data: Tally) -> Kernel:
        r = self.successes
        ways = (
            power(Choose(x + r - 1, x) if self.least == 0 else Choose(x - 1, r - 1), count)
            for x, count in data.items
        )
        return product(ways) * super().kernel(data)


class Hypergeometric(Family):
    """Successes among n draws without replacement, from a population of N that holds K:
    P(x) = C(K, x) C(N − K, n − x) / C(N, n)."""

    discrete = True

    def __init__(self, population: Any, successes: Any, draws: Any) -> None:
        self.population = self.read_count("population", population)
        self.successes = self.read_count("successes", successes)
        self.draws = self.read_count("draws", draws)
        ranges = len(self.requirements)
        for name, part in (("successes", self.successes), ("draws", self.draws)):
            self.require(self.population - part, ">=", name, "not exceed its population")
        self._fits = self.requirements[ranges:]

    def support(self) -> tuple[Scalar, Scalar]:
        least, most = self.draws + self.successes - self.population, self.draws
        if isinstance(self.successes, fmpq):
            most = min(most, self.successes) if isinstance(most, fmpq) else self.successes
        return max(least, fmpq(0)) if isinstance(least, fmpq) else fmpq(0), most

    def margins(self, x: Scalar) -> list[Scalar]:
        failures = self.draws - x
        return [x, failures, self.successes - x, self.population - self.successes - failures]

    def kernel(self, data: Tally) -> Kernel:
        others = self.population - self.successes
        ways = (
            power(Choose(self.successes, x), count) * power(Choose(others, self.draws - x), count)
            for x, count in data.items
        )
        return product(ways) * power(Choose(self.population, self.draws), -data.size)

    @property
    def sampling_requirements(self) -> tuple[Requirement, ...]:
        """A likelihood is 0 for a population too small to give the data."""
        unknown = symbols_of(self.population) & self.parameters
        return tuple(r for r in self.requirements if not (unknown and r in self._fits))


class DiscreteUniform(Family):
    """P(x) = 1/(upper − lower + 1) on the whole numbers from lower to upper, both included."""

    discrete = True

    def __init__(self, lower: Any, upper: Any) -> None:
        self.lower, self.upper = (
            self.read_argument("lower", lower),
            self.read_argument("upper", upper),
        )
        for name, end in (("lower", self.lower), ("upper", self.upper)):
            if not symbols_of(end) and as_integer(end) is None:
                raise InputError(
                    f"DiscreteUniform's {name} must be a whole number, and it is {shown(end)}. "
                    "For other evenly spaced values, use Discrete(grid(start, stop, step))."
                )
        demand = "be a whole number, and not below its lower end"
        self.require(self.upper - self.lower, ">=", "upper", demand, whole=True)
        self.requirements += whole_numbers("DiscreteUniform's lower", self.lower)

    def support(self) -> tuple[Scalar, Scalar]:
        return self.lower, self.upper

    def kernel(self, data: Tally) -> Kernel:
        return power(self.upper - self.lower + 1, -data.size)


class BetaBinomial(Family):
    """Binomial(n, p) with p drawn from Beta(a, b): P(x) = C(n, x) B(a + x, b + n − x) / B(a, b)."""

    discrete = True

    def __init__(self, n: Any, a: Any, b: Any) -> None:
        self.n = self.read_count("n", n)
        self.a, self.b = self.read_positive("a", a), self.read_positive("b", b)

    def support(self) -> tuple[Scalar, Scalar]:
        return fmpq(0), self.n

    def kernel(self, data: Tally) -> Kernel:
        n, a, b = self.n, self.a, self.b
        heights = (
            power(Choose(n, x), count) * power(BetaFunction(a + x, b + n - x), count)
            for x, count in data.items
        )
        return product(heights) * power(BetaFunction(a, b), -data.size)
