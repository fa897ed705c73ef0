"""Whether a region has any weight."""

from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.regions import Region
from symbayes.exact.scalars import NO_SYMBOLS


def occupied(region: Region) -> bool | None:
    """Fourier–Motzkin elimination; None if a condition cannot be solved for a variable.

    A region that some values of its free symbols leave occupied counts as that.
    """
    cells = fold(region)
    tied = NO_SYMBOLS.union(*(c.symbols for cell in cells for c in cell.conditions))
    for x in (x for x in region.axes if x in tied):
        found = [slices(cell, x) for cell in cells]
        if None in found:
            return None
        cells = [rest for ranges in found for _, rest in ranges or ()]
    return bool(cells)
