"""The size limits. FLINT aborts when memory runs out, so sizes are estimated before any work."""

from symbayes.errors import LimitError

EXACT_DIGITS = 10**7
"""Digits in an exact value."""

PRECISION_DIGITS = 10**4
"""Significant digits that may be asked for."""

POINTS = 10**6
"""Points in a grid, or terms in a finite sum."""

LISTED_VALUES = 2000
"""Values that a sentence or a table of data in a document writes out."""

SUBMODELS = 2**14
"""Submodels in the table of a regression or an analysis of variance."""

EFFECTS = 100
"""Effects in the table or the plot of an analysis of variance."""

UNBALANCED_CELLS = 50
"""Levels and cells of the terms of an unbalanced design, apart from its largest factor."""

EXPRESSION_DEPTH = 100
"""Levels of nesting in a SymPy expression."""

VALUE_DEPTH = 60
"""Levels of nesting in the exact value of a long chain of arithmetic."""

PIECES = 10**4
"""Pieces of a piecewise expression or cases of an event."""

CROSSED_PIECES = 150
"""Pieces of a likelihood whose rows each cut the space of several parameters."""

EXPANDED_TERMS = 10**4
"""Terms of a power that is multiplied out inside a sum; a longer one stays a power."""

PRODUCTS = 10**7
"""Pairs of terms in one product of symbolic polynomials."""

POLYNOMIAL_DIGITS = 3 * 10**8
"""Digits in all the coefficients of a polynomial that is multiplied out."""

FACTORED_DEGREE = 2000
"""The degree of a polynomial that is split into factors; a higher one stays whole."""

FACTORING_STEPS = 10**9
"""Degree times digits of a polynomial that is split into factors, which FLINT cannot interrupt."""

ROOT_DEGREE = 250
"""The degree of an irreducible polynomial whose roots are needed."""

DECIMAL_EXPONENT = 10**5
"""The power of ten in a number that is read."""

SIMULATED = 10**5
"""Observations in a simulated batch of an exercise sheet, which prints them."""

GENERATED = 10**7
"""Values taken from a generator or a range. A list or an array may be of any length."""

SERIES_TERMS = 2 * 10**6
"""Terms of a series that are added up for its digits."""

ELIMINATION_TERMS = 2 * 10**6
"""Terms of the longest polynomial on the way to an exact mixture integral."""

ELIMINATION_DIGITS = 10**9
"""Digits that are held at once on the way to it."""

QUADRATURE_OPERATIONS = 6 * 10**7
"""Multiplications of balls, or their equivalent, in one certified quadrature."""

EXTRA_OPERATIONS = 2 * 10**7
"""The same, in one summary of one of a handout's several parameters."""

STALLED_SECONDS = 10.0
"""Seconds of processor time that a call may spend outside work of known length."""

KNOWN_WORK_FACTOR = 360
"""Times the time limit that a loop of known length may promise to take: an hour by default."""

INTEGRATOR_SECONDS = 2.5
"""Seconds that SymPy's general integrator may spend on a closed form."""

SEEKING_SECONDS = 5
"""Seconds after which it is asked about no further integral of one result."""

GENERATIONS = 8
"""Distributions, each made from the last, after which the next starts from its own formula."""

DRAWS = 10**8
"""Numbers in one random sample."""

REGION_VALUES = 2 * 10**5
"""Values of a discrete distribution that are ranked for its highest-density region."""

PROPOSALS = 5 * 10**7
"""Draws that sampling by rejection may be expected to try."""

SEED_DIGITS = 1000
"""Digits in the seed of a hidden coin."""

STUDENTS = 10**4
"""Students in one exam."""

COMPILE_SECONDS = 120
"""Seconds after which pdflatex is stopped."""

COUNT_BITS = 256
"""Bits of a count that is sought as a quantile or a mode."""

RANKING_SPLITS = 10**6
"""Ranges of counts that are bisected to rank their probabilities."""

SLOPE_BOXES = 3000
"""Intervals on which the slope of a curve is bounded, in one search for its peaks."""

SERIES_INTEGRALS = 4000
"""Terms of a series that each take an integration, as where a count is tied to another variable."""

CASES = 10**5
"""Joint values of finite parameters that one event or factor ties, times those of the longest."""

TABLE_CELLS = 5 * 10**6
"""Cells of the largest table on the way to a sum over many finite variables."""

TABLE_OPERATIONS = 10**8
"""Cells of all the tables on the way to it."""


def require(size: float, limit: int, what: str, remedy: str) -> None:
    """Refuse a job of more than `limit` units of `what`."""
    if size > limit:
        amount = f"about {size:,.0f}" if size < 10**18 else "over 10^18"
        raise LimitError(f"This needs {amount} {what}, and the limit is {limit:,}. {remedy}")
