"""What `import symbayes` leaves for the queries that need it, in a fresh process."""

import subprocess
import sys
from importlib.util import find_spec

DEFERRED = [
    "matplotlib",
    "numpy",
    "symbayes.distributions.givens",
    "symbayes.distributions.images",
    "symbayes.distributions.queries.modes",
    "symbayes.documents",
    "symbayes.explanation.letters",
    "symbayes.integration.arms",
    "symbayes.integration.conditioning",
    "symbayes.integration.extremes",
    "symbayes.integration.implicit",
    "symbayes.numerics.quadrature.integral",
    "symbayes.numerics.roots",
    "symbayes.plotting",
    "symbayes.verification",
]


def test_the_import_loads_nothing_that_only_some_queries_need():
    code = "import sys, symbayes; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert all(map(find_spec, DEFERRED))
    assert set(DEFERRED).intersection(run.stdout.split()) == set()
