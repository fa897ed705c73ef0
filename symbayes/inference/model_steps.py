"""Moved."""

from symbayes.explanation.model_steps import subscript

__all__ = ["subscript"]
