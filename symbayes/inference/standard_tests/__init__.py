"""The standard tests and linear models, each a thin builder of ordinary models."""
