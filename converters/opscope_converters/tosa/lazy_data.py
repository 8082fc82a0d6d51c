"""The inputs of a test that ships with recipes in place of data. Each is made exactly or not at all."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from opscope_converters.tosa.constants import unpack
from opscope_converters.tosa.dot_product_data import dot_product_data
from opscope_converters.tosa.recipes import Recipe, recipes_in
from opscope_engine.ir.case import Tensor
from opscope_engine.ir.dtypes import BOOL, Array
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.versions import Version
from opscope_engine.ir.wording import listed

_HOW_TO_GET = "for the real ones, `pip install tosa-tools` and put its bin folder on PATH, or set OPSCOPE_TOSA_TOOLS"


class LazyInputs(Struct):
    """What the recipes for the tensors in `names` give: real `values`, and `ranges` for the rest's synthetic ones."""

    names: set[str] = set()
    values: dict[str, Array] = {}
    ranges: dict[str, tuple[float, float]] = {}
    notes: list[str] = []


def lazy_inputs(meta: Mapping[str, Any], lacking: Sequence[Tensor]) -> LazyInputs:
    recipes = recipes_in(meta)
    tensors = {tensor.name: tensor for tensor in lacking if tensor.name in recipes}
    lazy, specified, left = LazyInputs(set(tensors)), [], {}
    for name, tensor in tensors.items():
        if (values := recipes[name].values(tensor)) is not None:
            lazy.values[name] = values
        elif (values := dot_product_data(recipes[name], recipes.values())) is not None:
            lazy.values[name] = values
            specified.append(name)
        else:
            left[name] = recipes[name]
    if specified:
        lazy.notes.append(f"opscope made {listed(specified)} from the specification's data for dot products.")
    if left:
        named = listed(f"{name} ({recipe.generator})" for name, recipe in left.items())
        try:
            lazy.values |= _from_arms_library(meta["data_gen"], left)
            lazy.notes.append(f"Arm's data generator library made {named}.")
        except Unsupported as error:
            lazy.ranges = {name: ends for name, recipe in left.items() if (ends := recipe.range(name))}
            lazy.notes.append(f"desc.json has only a recipe for {named}, so any not supplied is synthetic; {error}.")
    return lazy


def _from_arms_library(data_gen: Mapping[str, Any], recipes: Mapping[str, Recipe]) -> dict[str, Array]:
    from opscope_converters.tosa.arm_generator import find_library, generate  # most tests have their data

    if (library := find_library()) is None:
        raise Unsupported(_HOW_TO_GET)
    types = {name: type for name, recipe in recipes.items() if (type := recipe.type)}
    if len(types) < len(recipes):
        raise Unsupported("Arm's library was not asked, since a recipe has no type and shape that opscope can run")
    sizes = {
        name: type.size if type.dtype is BOOL else -(-type.size * type.dtype.bits // 8) for name, type in types.items()
    }
    buffers = generate(library, data_gen, sizes)
    return {
        name: unpack(buffers[name], type.dtype, type.size, Version("1.1")).reshape(type.shape)
        for name, type in types.items()
    }
