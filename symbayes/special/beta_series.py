"""The series of the incomplete beta function."""

from symbayes.special.incomplete_beta import LowerTail

__all__ = ["LowerTail"]
