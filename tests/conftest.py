import importlib
import pkgutil

import matplotlib
from hypothesis import HealthCheck, settings

import symbayes

matplotlib.use("Agg")

# Hypothesis draws on the constants of whatever is imported, so all is imported before any test.
for module in pkgutil.walk_packages(symbayes.__path__, "symbayes."):
    importlib.import_module(module.name)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
