"""meta.data_gen: the recipes from which Arm's tools make the tensors of a test that ships without them."""

from collections.abc import Mapping
from math import isfinite, prod
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from opscope_engine.ir.case import Tensor
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import listed


class _FixedData(Struct):
    data: list[int | float | str] = []


class _PseudoRandom(Struct):
    range: list[float | str] = []


class Recipe(Struct):
    generator: str = ""
    fixed_data_info: _FixedData = field(default_factory=_FixedData)
    pseudo_random_info: _PseudoRandom = field(default_factory=_PseudoRandom)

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
        limits = _numbers(self.pseudo_random_info.range, name).tolist()
        return (min(limits), max(limits)) if len(limits) == 2 and all(map(isfinite, limits)) else None


class _Recipes(Struct):
    tensors: dict[str, Recipe] = {}


def recipes_in(meta: Mapping[str, Any]) -> dict[str, Recipe]:
    try:
        return msgspec.convert(meta.get("data_gen", {}), _Recipes).tensors
    except msgspec.ValidationError as error:
        raise Unreadable(f"desc.json: meta.data_gen is malformed ({error})") from error


def lazy_note(recipes: Mapping[str, Recipe]) -> str:
    named = listed(f"{name} ({recipe.generator})" for name, recipe in recipes.items())
    return (
        f"This test's data is generated lazily: desc.json has only a recipe for {named}. "
        "Unless you supply them, the values are synthetic, within the recipe's range where it has one. "
        "Arm's tosa_verif_run_tests makes the real ones with its data generator library "
        "and writes them beside desc.json, where opscope finds them."
    )


def _numbers(items: list[Any], name: str) -> Array:
    try:
        return np.array(items, np.float64)
    except (ValueError, OverflowError) as error:
        raise Unreadable(f"desc.json: the recipe for {name} holds something that is no number") from error
