"""Single steps of every primitive, on values that sit at the edges of their types."""

from functools import cache
from typing import NamedTuple

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from opscope_engine.dialects.tosa.quirks.narrowing import Unrounded
from opscope_engine.execute.runtimes import numpy_engine, ort_engine
from opscope_engine.ir import dtypes
from opscope_engine.ir.dtypes import BOOL, INT8, INT16, INT32, INT48, INT64, UINT64, DType, TensorType
from opscope_engine.ir.window import WindowAxis
from opscope_engine.tape import Tape
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.ranking import Largest

EVERY_TYPE = [dtype for dtype in vars(dtypes).values() if isinstance(dtype, DType)]
# The formats of block scaling are only cast and moved, and most of them have no NaN or no zero to compute with.
MX_FORMATS = [dtype for dtype in EVERY_TYPE if dtype.is_float and not (dtype.has_nan and dtype.has_sign)]
ALL = [dtype for dtype in EVERY_TYPE if dtype not in MX_FORMATS]
FLOATS = [dtype for dtype in ALL if dtype.is_float]
INTEGERS = [dtype for dtype in ALL if dtype.is_integer]
NUMBERS, BITS = FLOATS + INTEGERS, [*INTEGERS, BOOL]

# Each function of single elements, with its number of operands and the types that it takes.
ELEMENTWISE = {
    name: (count, types)
    for names, count, types in [
        ("add subtract multiply divide maximum minimum greater greater_equal", 2, NUMBERS),
        ("negate absolute", 1, NUMBERS),
        ("floor ceil round_even binade sqrt exp log sin cos tanh erf is_nan", 1, FLOATS),
        ("power", 2, FLOATS),
        ("equal", 2, ALL),
        ("bitwise_and bitwise_or bitwise_xor", 2, BITS),
        ("bitwise_not", 1, BITS),
        ("shift_left shift_right", 2, INTEGERS),
    ]
    for name in names.split()
}


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        phases=[Phase.generate],
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@cache
def edges(dtype):
    if dtype is BOOL:
        return np.array([False, True])
    if dtype.is_integer:
        near = [
            sign * (1 << bits) + step for bits in (7, 8, 15, 24, 31, 32, 53) for sign in (1, -1) for step in (-1, 1)
        ]
        values = [dtype.min, dtype.min + 1, dtype.max - 1, dtype.max, *range(-3, 4), 31, 32, 63, 64, 128, *near]
        return np.array(sorted({x for x in values if dtype.min <= x <= dtype.max}), dtype.carrier)
    step, tiny = 2.0**-dtype.fraction_bits, dtype.smallest_normal
    sizes = [0, tiny * step, tiny, 0.1, 0.5 - step / 4, 0.5, 1, 1 + step, 1.5, 2.5, 3, 6, 20, 127.5, 255.5, 464, 480]
    sizes += [61440, 65520, 2.0**23 + 1, 2.0**31, 2.0**47, 2.0**52 + 1, 2.0**63, 2.0**64, dtype.max, np.inf]
    sizes = np.unique(p.round_float(np.array(sizes), dtype))
    return p.round_float(np.concatenate([sizes, -sizes, [np.nan]]), dtype)


@cache
def orderless(dtype):
    """Values whose float64 sums and products are the same in any order."""
    if not dtype.is_float:
        return edges(dtype)
    return p.round_float(np.array([np.nan, np.inf, -np.inf, *[0.0, -0.0, 0.125, -0.5, 1, -1, 2, -4, 16] * 4]), dtype)


class Call(NamedTuple):
    """`operands` are pairs of a type and values."""

    primitive: p.Primitive
    operands: list

    def recorded(self):
        tape = Tape()
        leaves = [tape.leaf(TensorType(dtype, values.shape), values) for dtype, values in self.operands]
        return self.primitive(*leaves)

    def on(self, engine):
        value = self.recorded()
        given = {index: value.tape.steps[index].evaluate([]) for index in range(value.index)}
        (result,) = engine.run_steps(value.tape, [value.index], given, [value.index])
        assert (result.dtype, result.shape) == (value.dtype.carrier, value.shape)
        return result

    def assert_forms_agree(self):
        from_numpy, from_onnx, dtype = self.on(numpy_engine), self.on(ort_engine), self.recorded().dtype
        np.testing.assert_array_equal(from_numpy, p.narrowing.narrow(from_numpy, dtype), "outside its type")
        if dtype.is_float and isinstance(self.primitive, p.elementwise.Elementwise) and not self.primitive.is_exact:
            # A maths library's last bits, and the one rounding that they may tip.
            error = max(2.0**-dtype.fraction_bits, 2.0**-48)
            floor = 2.0**-48 if self.primitive in (p.sin, p.cos) and dtype.bits == 64 else dtype.smallest_normal * error
            np.testing.assert_allclose(from_onnx, from_numpy, error, floor, err_msg=str(self))
        else:
            np.testing.assert_array_equal(from_onnx, from_numpy, str(self))
        if dtype.is_float and not self._may_pick_either_zero:
            zeros = (from_numpy == 0) & (from_onnx == 0)
            np.testing.assert_array_equal(np.signbit(from_onnx)[zeros], np.signbit(from_numpy)[zeros], str(self))

    @property
    def _may_pick_either_zero(self):
        combine = getattr(self.primitive, "combine", None)
        return self.primitive in (p.maximum, p.minimum) or combine in (p.Combine.MAX, p.Combine.MIN)


class Drawing:
    """Each public method draws a call of one kind of primitive."""

    def __init__(self, draw):
        self._draw = draw
        self._random = np.random.default_rng(draw(st.integers(0, 1 << 32)))

    def elementwise(self):
        name = self._one(list(ELEMENTWISE))
        count, types = ELEMENTWISE[name]
        dtype = self._one(types)
        return Call(getattr(p, name), [self._tensor(dtype, shape) for shape in self._broadcasting(count)])

    def where(self):
        dtype = self._one(ALL)
        return Call(p.where, list(map(self._tensor, (BOOL, dtype, dtype), self._broadcasting(3))))

    def cast(self):
        return Call(p.Cast(self._one(ALL), self._one(p.Rounding), self._one(p.Overflow)), [self._any()])

    def unrounded(self):
        _, x = self._tensor(dtypes.BFLOAT16, self._shape())
        return Call(Unrounded(dtypes.BFLOAT16, p.Rounding.NEAREST_EVEN, p.Overflow.WRAP), [(dtypes.FLOAT32, x)])

    def rescale(self):
        types = self._one([INT32, INT48, INT64]), self._one([INT16, INT32, INT64]), self._one([INT8, INT64])
        return Call(p.Rescale(self._one(p.Rounding)), list(map(self._tensor, types, self._broadcasting(3))))

    def identity(self):
        return Call(p.identity, [self._any()])

    def reshape(self):
        shape = self._shape()
        return Call(p.Reshape(tuple(self._draw(st.permutations([*shape, 1])))), [self._any(shape)])

    def transpose(self):
        shape = self._shape()
        return Call(p.Transpose(tuple(self._draw(st.permutations(range(len(shape)))))), [self._any(shape)])

    def broadcast(self):
        shape, target = self._broadcasting(2)
        return Call(p.Broadcast(target), [self._any(shape)])

    def slice(self):
        shape = self._shape(1)
        return Call(p.Slice(tuple(range(size)[self._draw(st.slices(size))] for size in shape)), [self._any(shape)])

    def pad(self):
        dtype, shape = self._one(ALL), self._shape()
        widths = tuple((self._int(0, 2), self._int(0, 2)) for _ in shape)
        return Call(p.Pad(widths), [self._tensor(dtype, shape), self._tensor(dtype, ())])

    def concat(self):
        dtype, shape = self._one(ALL), self._shape(1)
        axis = self._int(0, len(shape) - 1)
        shapes = [(*shape[:axis], self._int(0, 3), *shape[axis + 1 :]) for _ in range(self._int(1, 3))]
        return Call(p.Concat(axis), [self._tensor(dtype, shape) for shape in shapes])

    def take(self):
        shape = self._shape(1)
        return Call(p.Take(self._int(0, len(shape) - 1)), [self._any(shape), self._indices(self._shape()[:2])])

    def last_writer(self):
        return Call(p.LastWriter(self._int(0, 5)), [self._indices((self._int(0, 9),))])

    def reduce(self):
        combine = self._one(p.Combine)
        dtype = self._one(ALL if combine.selects else NUMBERS)
        return Call(p.Reduce(combine), [self._rows(dtype, edges if combine.selects else orderless)])

    def sum_in_order(self):
        return Call(p.sum_in_order, [self._rows(self._one(NUMBERS), self._one([edges, orderless]))])

    def cumulative_sum(self):
        return Call(p.cumulative_sum, [self._rows(self._one(NUMBERS), orderless)])

    def largest(self):
        dtype, rows = self._rows(self._one(NUMBERS), edges)
        return Call(Largest(self._int(0, rows.shape[-1])), [(dtype, rows)])

    def pool(self):
        combine, window = self._one(p.Combine), self._window()
        dtype = self._one(ALL if combine.selects else NUMBERS)
        shape = (self._size(), *(axis.size for axis in window), self._size())
        return Call(p.Pool(combine, window), [self._tensor(dtype, shape, edges if combine.selects else orderless)])

    def conv(self):
        window, groups, depth = self._window(), self._int(1, 3), self._size()
        types = self._one([FLOATS, INTEGERS, [dtype for dtype in INTEGERS if dtype.bits <= 16]])
        x, weight = self._one(types), self._one(types)
        operands = [
            self._tensor(x, (self._size(), *(axis.size for axis in window), groups * depth), orderless),
            self._tensor(weight, (groups * self._size(), *(axis.kernel for axis in window), depth), orderless),
            *(self._tensor(dtype, (), orderless) for dtype in (x, weight)),
        ]
        return Call(p.Conv(window, groups, self._one(FLOATS if x.is_float else INTEGERS)), operands)

    def _one(self, options):
        return self._draw(st.sampled_from(options))

    def _int(self, low, high):
        return self._draw(st.integers(low, high))

    def _size(self):
        return self._one([2, 3, 1, 2, 3, 1, 5, 0])

    def _shape(self, lowest_rank=0):
        return tuple(self._size() for _ in range(self._int(lowest_rank, 4)))

    def _broadcasting(self, count):
        shape = self._shape()
        return [tuple(self._one([n, n, 1]) for n in shape[self._int(0, len(shape)) :]) for _ in range(count)]

    def _window(self):
        axes = []
        for number in range(self._int(1, 3)):
            kernel, stride, dilation = self._int(1, 3 if number else 9), self._one([1, 1, 2, 3]), self._one([1, 1, 2])
            axes.append(WindowAxis("", (kernel - 1) * dilation + self._int(1, 5), kernel, stride, dilation))
        return tuple(axes)

    def _tensor(self, dtype, shape, pool=edges):
        return dtype, np.asarray(self._random.choice(pool(dtype), shape))

    def _any(self, shape=None):
        return self._tensor(self._one(ALL), self._shape() if shape is None else shape)

    def _rows(self, dtype, pool):
        return self._tensor(dtype, (*self._shape()[:2], self._one([3, 0, 1, 2, 8, 19, 40])), pool)

    def _indices(self, shape):
        dtype = self._one([dtype for dtype in INTEGERS if dtype is not UINT64])
        return self._tensor(dtype, shape, self._one([edges, lambda dtype: np.arange(5, dtype=dtype.carrier)]))


KINDS = [name for name in vars(Drawing) if not name.startswith("_")]


@st.composite
def calls(draw, kind):
    return getattr(Drawing(draw), kind)()
