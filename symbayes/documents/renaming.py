"""Copies of models under other names, and in other letters."""

import io
import pickle
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import sympy

from symbayes.data.reading import shown
from symbayes.distributions.distribution import Distribution
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import NO_SYMBOLS, Symbol
from symbayes.inference.model import Model
from symbayes.runtime.records import replaced


def with_names(models: Sequence[Model], names: Any) -> list[Model]:
    """`names` lists a name for each model, or maps old names to new ones."""
    if isinstance(names, Mapping):
        if unknown := names.keys() - {model.name for model in models}:
            raise InputError(
                f"No model is named {shown(unknown.pop())}. List the names in order instead."
            )
        names = [names.get(model.name, model.name) for model in models]
    elif not isinstance(names, list | tuple) or len(names) != len(models):
        raise InputError(
            f"The names are {shown(names)}. Give a list of {len(models)}, one a model."
        )
    for name in names:
        if not isinstance(name, str | None):
            raise InputTypeError(f"A model's name is text, and this one is {shown(name)}.")
    return [replaced(model, name=name) for model, name in zip(models, names, strict=True)]


def with_symbols(models: Sequence[Model], symbols: object) -> list[Model]:
    """`symbols` maps symbols, or their names, to new symbols or names."""
    if not isinstance(symbols, Mapping):
        raise InputTypeError('Give the symbols as a dict, such as {theta: "p"}.')
    parts = [part for model in models for part in model.joint_prior.parts]
    held = NO_SYMBOLS.union(
        *(model.likelihood.symbols for model in models),
        *(part.parameters.union(part.variables) for part in parts),
    )
    names = {_name(old): _name(new) for old, new in symbols.items()}
    present = {x.name for x in held}
    if unknown := names.keys() - present:
        known = ", ".join(sorted(present)) or "none"
        raise InputError(f"The models have no symbol {unknown.pop()}. They have: {known}.")
    if len({names.get(name, name) for name in present}) < len(present):
        raise InputError("Two symbols would get the same name. Choose names that are not in use.")
    # Trading names keeps a new letter apart from the same one inside a prior's own formula.
    names |= dict(
        zip(
            sorted(set(names.values()) - names.keys()),
            sorted(names.keys() - set(names.values())),
            strict=True,
        )
    )
    stream = io.BytesIO()
    renamer = _RenamingPickler(stream, names)
    renamer.dump(list(models))
    renamed: list[Model] = _Unpickler(stream.getvalue(), renamer.classes).load()
    return renamed


def _name(symbol: object) -> str:
    name = symbol.name if isinstance(symbol, sympy.Symbol) else symbol
    if not isinstance(name, str) or not name.strip():
        raise InputTypeError(f"{shown(symbol)} is neither a SymPy symbol nor the name of one.")
    return name


class _RenamingPickler(pickle.Pickler):
    """Everything in a model pickles, so this reaches each symbol, however deep it lies."""

    def __init__(self, stream: io.BytesIO, names: Mapping[str, str]) -> None:
        super().__init__(stream)
        self.names = names
        self.classes: list[type] = []

    def persistent_id(self, obj: object) -> int | None:
        """A family goes by itself: its name may since have been given to another class."""
        if not (isinstance(obj, type) and issubclass(obj, Distribution)):
            return None
        self.classes.append(obj)
        return len(self.classes) - 1

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is not Symbol or obj.name not in self.names:
            return NotImplemented
        return partial(sympy.Symbol, self.names[obj.name], **obj.assumptions0), ()


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, classes: Sequence[type]) -> None:
        super().__init__(io.BytesIO(pickled))
        self.classes = classes

    def persistent_load(self, index: int) -> type:
        return self.classes[index]
