"""Several discrete variables, each given its parents: networks, chains and totals."""
