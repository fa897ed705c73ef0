"""The floating-point check: mpmath estimates of sums and integrals, which no rule has a part in."""

from symbayes.checking.report import Check, check

__all__ = ["Check", "check"]
