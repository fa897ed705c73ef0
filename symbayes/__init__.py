"""An exact symbolic Bayesian engine."""
