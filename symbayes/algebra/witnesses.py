from symbayes.algebra.feasibility import witness

__all__ = ["witness"]
