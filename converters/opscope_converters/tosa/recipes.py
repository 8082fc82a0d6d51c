"""meta.data_gen: the recipes from which Arm's tools make the tensors of a test that ships without them."""

from collections.abc import Mapping
from math import isfinite, prod
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.ir import limits
from opscope_engine.ir.case import Tensor
from opscope_engine.ir.dtypes import INT32, Array, TensorType
from opscope_engine.ir.errors import Unreadable


class _FixedData(Struct):
    data: list[int | float | str] = []


class _PseudoRandom(Struct):
    range: list[float | str] = []


class _DotProduct(Struct):
    number: int = field(default=-1, name="s")
    length: int = field(default=0, name="ks")
    out_type: str = ""
    acc_type: str = ""
    other_data_type: str = ""
    kernel: list[int] = []
    axis: int = 0


class Recipe(Struct):
    """How one tensor is made."""

    generator: str = ""
    op: str = ""
    input_pos: int = 0
    data_type: str = ""
    shape: list[int] = []
    block_scaled_type: str = ""
    fixed_data_info: _FixedData = field(default_factory=_FixedData)
    pseudo_random_info: _PseudoRandom = field(default_factory=_PseudoRandom)
    dot_product_info: _DotProduct = field(default_factory=_DotProduct)

    def values(self, tensor: Tensor) -> Array | None:
        """What a FIXED_DATA recipe spells out. One value fills the whole tensor."""
        if not (data := self.fixed_data_info.data):
            return None
        values, shape = _numbers(data, tensor.name), tuple(size or 0 for size in tensor.shape or ())
        if shape == (0,):  # the recipe of an empty shape has a stray value
            return values[:0]
        if values.size == 1 and len(shape) <= 32 and min(shape, default=1) > 0 and prod(shape) < 1 << 48:
            return np.broadcast_to(values[0], shape)
        return values.reshape(shape) if values.size == prod(shape) and min(shape, default=1) > 0 else values

    def range(self, name: str) -> tuple[float, float] | None:
        ends = _numbers(self.pseudo_random_info.range, name).tolist()
        return (min(ends), max(ends)) if len(ends) == 2 and all(map(isfinite, ends)) else None

    @property
    def type(self) -> TensorType | None:
        """As Arm's library writes it. None if the recipe lacks one, or its tensor is too large to run."""
        dtype = INT32 if self.data_type == "SHAPE" else tosa.dtype_named(self.data_type)
        is_sound = len(self.shape) <= limits.NESTING.value and min(self.shape, default=1) > 0
        is_runnable = is_sound and prod(self.shape) <= limits.TENSOR_ELEMENTS.value
        return TensorType(dtype, tuple(self.shape)) if dtype and is_runnable else None


class _Recipes(Struct):
    tensors: dict[str, Recipe] = {}


def recipes_in(meta: Mapping[str, Any]) -> dict[str, Recipe]:
    try:
        return msgspec.convert(meta.get("data_gen", {}), _Recipes).tensors
    except msgspec.ValidationError as error:
        raise Unreadable(f"desc.json: meta.data_gen is malformed ({error})") from error


def _numbers(items: list[Any], name: str) -> Array:
    try:
        return np.array(items, np.float64)
    except (ValueError, OverflowError) as error:
        raise Unreadable(f"desc.json: the recipe for {name} holds something that is no number") from error
