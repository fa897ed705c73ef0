"""The search for a first count."""

from symbayes.numerics.roots import least_integer as first

__all__ = ["first"]
