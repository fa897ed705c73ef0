from symbayes.algebra.feasibility import occupied

__all__ = ["occupied"]
