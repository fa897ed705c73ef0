from symbayes.distributions.requirements import require_assumptions, require_undecided

__all__ = ["require_assumptions", "require_undecided"]
