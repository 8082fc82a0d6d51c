"""Chooses the types of a new operator's tensors from its type table."""

from collections.abc import Sequence

import numpy as np

from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.operator import Operator


class TypeChooser:
    """The rows of an operator's type table that the choices so far leave open."""

    def __init__(self, definition: type[Operator], version: str) -> None:
        self.dialect, self.columns = definition.dialect, definition.types.columns
        self.rows = definition.types.rows_in(version)

    def allowed(self, column: str | None) -> list[str]:
        """`column` is a slot's `type`: a column of the table, a list of type names, or None for any type."""
        if column in self.columns:
            return list(dict.fromkeys(name for row in self.rows for name in row[column]))
        return column.split("|") if column else list(self.dialect.types)

    def choose(self, column: str | None, candidates: Sequence[str]) -> str:
        """The first candidate that is allowed. If none is, the first of all, so that the checker says why not."""
        allowed = self.allowed(column)
        chosen = next((name for name in candidates if name in allowed), candidates[0])
        if column in self.columns and chosen in allowed:
            self.rows = [{**row, column: (chosen,)} for row in self.rows if chosen in row[column]]
        return chosen

    def candidates(self, values: Array) -> list[str]:
        """The types that could hold the values, best first.

        An array keeps its own type. NumPy's 64-bit defaults stand for plain numbers, which may become any type.
        """
        types = self.dialect.types
        own = [
            name
            for name, dtype in types.items()
            if dtype.float_format or dtype.fills_storage
            if np.dtype(dtype.float_format or dtype.storage) == values.dtype
        ]
        if values.dtype not in (np.int64, np.float64) and own:
            return own
        is_float = values.size > 0 and values.dtype.kind not in "biu"

        def rank(name: str) -> tuple[bool, ...]:
            dtype = types[name]
            is_special = name in self.dialect.quantized_types | self.dialect.shape_types
            is_same_kind = dtype.is_float if is_float else dtype.is_integer
            is_too_narrow = dtype.is_integer and bool(((values < dtype.min) | (values > dtype.max)).any())
            return is_special, not is_same_kind, is_too_narrow, dtype.bits != 32, dtype.bits < 8

        return sorted((name for name, dtype in types.items() if dtype.is_float or not is_float), key=rank)
