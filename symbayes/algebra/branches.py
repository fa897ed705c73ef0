from symbayes.algebra.cells import branching

__all__ = ["branching"]
