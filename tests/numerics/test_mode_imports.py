"""What a first mode costs in imports, in a fresh process."""

import subprocess
import sys

CODE = """
import sys
from symbayes import Beta, Mixture
print(float(Mixture([Beta(2, 8), Beta(8, 3)]).mode()), "sympy.tensor.tensor" in sys.modules)
"""


def test_a_root_of_a_polynomial_does_not_import_sympys_tensors():
    run = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True, check=True)
    assert run.stdout.split()[1] == "False"
