"""A table that is wider than its page."""

from symbayes.derivation.tree import Table
from symbayes.printing import latex, text


def table(columns, keys=2):
    header = (("first",), ("second",), *[("0" * 20,)] * columns)
    return Table(header, ((("yes",), ("no",), *[("1" * 20,)] * columns),), keys=keys)


def test_each_part_repeats_the_keys():
    parts = text.table(table(6)).split("\n\n")
    assert len(parts) == 2
    assert all(part.split()[:2] == ["first", "second"] for part in parts)
    source = latex.table(table(6))
    assert source.count("first & second") == source.count("toprule") > 1


def test_smaller_type_keeps_a_table_whole():
    roomy, tight = (latex.table(table(3), width) for width in (90, 77))
    assert roomy.count("toprule") == tight.count("toprule") == 1
    assert "footnotesize" in tight
    assert "footnotesize" not in roomy
