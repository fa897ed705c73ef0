"""A joint table of weights, read by the chain rule: P(a), P(b | a), P(c | a, b) and so on."""

from collections.abc import Mapping, Sequence
from typing import Any

from symbayes.data.categorical import amounts_by_label
from symbayes.data.columns import is_frame
from symbayes.data.labels import listed
from symbayes.data.reading import read_scalar
from symbayes.data.tables import require_no_margins
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.finite import Discrete, read_weights
from symbayes.distributions.table_rows import Key, read_table, written_key
from symbayes.errors import InputTypeError
from symbayes.exact.scalars import Scalar, Symbol, add


def is_joint_table(table: Any) -> bool:
    return isinstance(table, Mapping) or (hasattr(table, "shape") and hasattr(table, "to_dict"))


def chain_rule(variables: Sequence[Symbol], table: Any) -> dict[Symbol, Distribution]:
    """Each variable given those before it. A combination that the table lacks has probability 0."""
    what = f"The table of {listed(variables)}"
    if is_frame(table) and not amounts_by_label(table, what):
        if not hasattr(table, "stack") or any(kind.kind not in "iuf" for kind in table.dtypes):
            raise InputTypeError(f"{what} is a frame with no counts. Give its value_counts().")
        require_no_margins(table.to_dict("index"), what)
        table = table.stack()  # a two-way table, as crosstab() gives
    weights: dict[Key, Scalar] = {}
    for key, given in read_table(variables, table, what, absent=0)[1].items():
        weights[key] = read_scalar(given, f"the weight of {written_key(variables, key)}")
    read_weights([*weights.values()], len(weights), "values")
    found: dict[Symbol, Distribution] = {}
    for i in reversed(range(len(variables))):
        rows: dict[Key, dict[Scalar, Scalar]] = {}
        for key, weight in weights.items():
            rows.setdefault(key[:i], {})[key[i]] = weight
        weights = {key: add(row.values()) for key, row in rows.items()}
        # After a combination that never occurs, any distribution serves.
        laws = {k: Discrete(row if weights[k] != 0 else [*row]) for k, row in rows.items()}
        found[variables[i]] = Conditional(tuple(variables[:i]), laws) if i else laws[()]
    return dict(reversed(found.items()))
