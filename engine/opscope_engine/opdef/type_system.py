"""The element types of a dialect, under its own names."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from opscope_engine.ir.case import Tensor
from opscope_engine.ir.dtypes import DType


@dataclass(eq=False, kw_only=True)
class TypeSystem:
    """A dialect's types. `synonyms` maps older names to present ones.

    Values of the `quantized_types` stand for real numbers through a scale. Those of the `shape_types` are sizes.
    """

    types: Mapping[str, DType]
    synonyms: Mapping[str, str] = field(default_factory=dict)
    quantized_types: frozenset[str] = frozenset()
    shape_types: frozenset[str] = frozenset()

    def dtype_named(self, type_name: str) -> DType | None:
        return self.types.get(self.synonyms.get(type_name, type_name))

    def type_name(self, tensor: Tensor, dtype: DType | None = None) -> str | None:
        """The present name of a tensor's declared type, or else of the type that it turned out to have."""
        if tensor.type_name is not None:
            return self.synonyms.get(tensor.type_name, tensor.type_name)
        return next((name for name, known in self.types.items() if known is dtype), None)
