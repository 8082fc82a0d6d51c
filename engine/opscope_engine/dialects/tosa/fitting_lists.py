"""Values for a shape operand that a file lacks, as a lone operator in MLIR does: ones that give the declared result."""

from collections.abc import Iterable
from math import gcd, prod

import numpy as np

from opscope_engine.ir.dtypes import Array
from opscope_engine.opdef.ports import Argument, Output
from opscope_engine.tape import NotKnown


def as_values_of(argument: Argument, sizes: Iterable[int]) -> Array | None:
    values = np.array(list(sizes), np.int64)
    return values if values.shape == argument.shape else None


def size_pairs(given: Argument, output: Output) -> list[tuple[int, int]]:
    """Each axis's size before and after. One that the result leaves open stays as it is."""
    sizes = given.shape if output.sizes is None else output.sizes
    if len(sizes) != given.rank or min(given.shape, default=1) < 1:
        raise NotKnown
    return [(before, after or before) for before, after in zip(given.shape, sizes, strict=True)]


def fitting_shape(given: Argument, output: Output, rank: int) -> list[int]:
    """The first size that the result leaves open takes all the elements that the others leave."""
    sizes = (None,) * rank if output.sizes is None else output.sizes
    shape = [size or 1 for size in sizes]
    if None in sizes:
        shape[sizes.index(None)] = given.size // prod(shape)
    return shape


def fitting_resize(image: Argument, output: Output) -> dict[str, list[int]]:
    """The scale, offset and border."""
    ratios = [
        (after // gcd(after, before), before // gcd(after, before)) for before, after in size_pairs(image, output)
    ]
    return {
        "scale": [term for ratio in ratios[1:3] for term in ratio],
        "offset": [0, 0],
        "border": [numerator - denominator for numerator, denominator in ratios[1:3]],
    }
