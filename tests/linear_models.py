"""An analysis of variance from its definition, in dense matrices and floats.

Each g is scale²/z² for a half-normal z, and the integral over the z is a tensor Gauss rule.
"""

import functools
import itertools

import numpy as np
from scipy import linalg, special


def contrasts(labels, *, random=False):
    """For each row, and for each level."""
    levels = list(dict.fromkeys(labels))
    basis = np.eye(len(levels)) if random else linalg.null_space(np.ones((1, len(levels))))
    return basis[[levels.index(label) for label in labels]]


class Definition:
    def __init__(self, y, columns, terms, random=(), scale=0.5, nodes=40):
        self.blocks = {}
        for term in terms:
            parts = (contrasts(list(columns[f]), random=f in random) for f in term.split(":"))
            self.blocks[term] = functools.reduce(lambda a, b: linalg.khatri_rao(a.T, b.T).T, parts)
        x = np.hstack(list(self.blocks.values()))
        x, y = x - x.mean(axis=0), np.asarray(y, float) - np.mean(y)
        t, w = np.polynomial.legendre.leggauss(nodes)
        z = 7 * ((t + 1) / 2) ** 2
        masses = 7 * w * (t + 1) / 2 * np.sqrt(2 / np.pi) * np.exp(-z * z / 2)
        places = np.array(list(itertools.product(range(nodes), repeat=len(terms))))
        scales = np.array([1 if term in random else scale for term in terms])
        widths = [block.shape[1] for block in self.blocks.values()]
        precisions = np.repeat((z[places] / scales) ** 2, widths, axis=1)
        self.inner = x.T @ x + precisions[:, :, None] * np.eye(x.shape[1])
        self.means = np.linalg.solve(self.inner, (x.T @ y)[:, None])[:, :, 0]
        self.squares, self.df = y @ y - self.means @ x.T @ y, len(y) - 1
        logs = np.log(precisions).sum(axis=1) - np.linalg.slogdet(self.inner)[1]
        ratios = np.exp(logs / 2) * (self.squares / (y @ y)) ** (-self.df / 2)
        self.weights = masses[places].prod(axis=1) * ratios
        self.factor = self.weights.sum()

    def _students(self, term, row):
        """The centres and squared scales of the term's effect in the cell of this row."""
        c = np.concatenate([block[row] * (name == term) for name, block in self.blocks.items()])
        spread = np.linalg.solve(self.inner, c[:, None])[:, :, 0] @ c * self.squares / self.df
        return self.means @ c, spread

    def effect_cdf(self, term, row, t):
        centres, spread = self._students(term, row)
        return self.weights @ special.stdtr(self.df, (t - centres) / np.sqrt(spread)) / self.factor

    def effect_moments(self, term, row):
        """Its mean and its variance."""
        centres, spread = self._students(term, row)
        mean = self.weights @ centres / self.factor
        squares = (centres - mean) ** 2 + spread * self.df / (self.df - 2)
        return mean, self.weights @ squares / self.factor
