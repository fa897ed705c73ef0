"""Kernels and scalars in letters, as a book prints them."""

from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential
from symbayes.derivation.display import show
from symbayes.derivation.formulas import scaled, show_scalar
from symbayes.derivation.shortest_forms import abbreviated, arranged, length
from symbayes.derivation.tree import Call, Node
from symbayes.exact.scalars import Poly

__all__ = ["abbreviated", "arranged", "length", "show_arranged"]


def show_arranged(kernel: Kernel) -> Node:
    """A kernel with its exponential and its polynomial bases arranged."""
    bases = (b for b in kernel.powers if isinstance(b, Poly) and b.slopes is None)
    shorter = {show_scalar(b): arranged(b) for b in bases}
    plain = abbreviated(show(kernel / exponential(kernel.exponent)), shorter)
    if kernel.exponent == 0:
        return plain
    return scaled(fmpq(1), [plain, Call("exp", (arranged(kernel.exponent),))])
