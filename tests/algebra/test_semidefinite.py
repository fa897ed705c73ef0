import random

import numpy as np
import sympy

from symbayes.algebra.quadratics import semidefinite
from symbayes.exact.scalars import from_sympy

xs = sympy.symbols("x1:7")


def test_signs_agree_with_eigenvalues():
    rng, seen = random.Random(1), set()
    for _ in range(200):
        rows = np.array([[rng.randint(-2, 2) for _ in range(7)] for _ in range(rng.randint(5, 8))])
        weights = np.array([rng.choice([1] * 9 + [-1]) for _ in rows]) * rng.choice([1, -1])
        matrix, v = (rows.T * weights) @ rows, sympy.Matrix([*xs, 1])
        found = semidefinite(from_sympy(sympy.expand((v.T * sympy.Matrix(matrix) * v)[0])))
        values = np.linalg.eigvalsh(matrix)
        side = 1 if values[0] > -1e-9 else -1 if values[-1] < 1e-9 else None
        assert (found and found[0]) == side
        if found:
            gain = np.linalg.matrix_rank(matrix) - np.linalg.matrix_rank(matrix[:-1, :-1])
            assert found[1] == (gain == 1)
        seen.add(found)
    assert len(seen) == 5
