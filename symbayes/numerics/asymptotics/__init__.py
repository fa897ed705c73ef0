"""One-sided limits, proved by asymptotic expansion."""
