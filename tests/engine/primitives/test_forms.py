"""Each primitive's ONNX form against its NumPy form."""

import inspect
import pkgutil
from importlib import import_module
from itertools import product

import numpy as np
import pytest
from hypothesis import find, given
from hypothesis import strategies as st

import opscope_engine
from opscope_engine.execute.runtimes import ort_engine
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, FLOAT64, INT4, INT8, INT16, INT32, INT48, INT64, UINT8, UINT16
from opscope_engine.ir.window import window_of
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives.wires import CautiousCircuit
from tests.engine.primitives.steps import ALL, ELEMENTWISE, KINDS, Call, calls, edges, seeded


def test_every_primitive_is_drawn():
    found = pkgutil.walk_packages(opscope_engine.__path__, "opscope_engine.")
    # A diagnosis has primitives of its own, which only NumPy runs.
    found = [module for module in found if ".diagnosis." not in module.name]
    things = [thing for module in found for thing in vars(import_module(module.name)).values()]
    classes = {x for x in things if isinstance(x, type) and issubclass(x, p.Primitive) and not inspect.isabstract(x)}
    functions = {x for x in things if isinstance(x, p.elementwise.Elementwise)}
    assert classes == {type(find(calls(kind), bool, settings=seeded(1)).primitive) for kind in KINDS}
    assert functions == {getattr(p, name) for name in ELEMENTWISE}


@pytest.mark.parametrize("kind", KINDS)
@seeded(40)
@given(data=st.data())
def test_forms_agree_on_any_shape(kind, data):
    data.draw(calls(kind)).assert_forms_agree()


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_functions_agree_on_every_pair_of_edge_values(name):
    count, types = ELEMENTWISE[name]
    for dtype in types:
        Call(getattr(p, name), [(dtype, x) for x in np.meshgrid(*[edges(dtype)] * count)]).assert_forms_agree()


def test_the_forms_for_older_onnxruntimes_agree(monkeypatch):
    monkeypatch.setattr(ort_engine, "CIRCUIT", CautiousCircuit)
    pairs = [(INT64, x) for x in np.meshgrid(edges(INT64), edges(INT64))]
    for primitive in (p.minimum, p.maximum, p.shift_right):
        Call(primitive, pairs).assert_forms_agree()


@pytest.mark.parametrize("exponent", [0, 0.5, 1, 2, 3, -1])
def test_powers_agree_for_a_single_exponent(exponent):
    Call(p.power, [(FLOAT64, edges(FLOAT64)), (FLOAT64, np.array(exponent, float))]).assert_forms_agree()


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tanh", "erf", "sqrt"])
def test_functions_agree_between_the_edges(name):
    x = np.concatenate([np.linspace(-7, 7, 999), np.geomspace(1e-300, 1e300, 999), np.arange(-745.0, 711)])
    Call(getattr(p, name), [(FLOAT64, np.concatenate([x, np.arange(99) * np.pi / 2]))]).assert_forms_agree()


@pytest.mark.parametrize("source", ALL, ids=str)
def test_every_cast_agrees(source):
    for target, overflow in product(ALL, p.Overflow):
        for rounding in p.Rounding if source.is_float or target.is_float else [p.Rounding.NEAREST_EVEN]:
            Call(p.Cast(target, rounding, overflow), [(source, edges(source))]).assert_forms_agree()


@pytest.mark.parametrize("rounding", p.Rounding)
def test_every_rescale_agrees(rounding):
    operands = np.meshgrid(edges(INT64), edges(INT32).astype(np.int64), np.arange(-1, 66))
    Call(p.Rescale(rounding), [(INT64, x) for x in operands]).assert_forms_agree()


@pytest.mark.parametrize("dtype", [INT32, INT64], ids=str)
@pytest.mark.parametrize("shape", [(), (1,), (17,)])
def test_dividing_the_lowest_integer_by_minus_one_wraps_and_does_not_kill_the_process(dtype, shape):
    lowest = np.full(shape, dtype.min, dtype.carrier)
    for divisor in (np.array(-1), np.full(shape, -1), np.array(0)):
        assert (Call(p.divide, [(dtype, lowest), (dtype, divisor)]).on(ort_engine) == dtype.min).all()


@pytest.mark.parametrize("combine", [p.Combine.MAX, p.Combine.MIN])
@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_an_extreme_is_found_wherever_it_sits(combine, dtype):
    rows = np.array([np.where(np.eye(19, dtype=bool), a, b) for a, b in product(edges(dtype), repeat=2)])
    Call(p.Reduce(combine), [(dtype, rows)]).assert_forms_agree()


@pytest.mark.parametrize(("x", "weight"), [(INT8, INT8), (INT8, INT4), (UINT8, INT8), (INT16, INT8), (UINT16, UINT8)])
@pytest.mark.parametrize(
    ("depth", "filters", "kernel"), [(1, 1, 9), (2, 3, 7), (64, 20, 3), (33025, 1, 1), (40000, 1, 1)]
)
def test_byte_convolutions_do_not_saturate(x, weight, depth, filters, kernel):
    random, size = np.random.default_rng(0), 1 if kernel == 1 else 30
    conv = p.Conv(window_of((size, 3), (kernel, 1), (1, 2)), 2, INT48)
    for x_values in ([x.max], [x.min, x.max], range(x.min, x.max)):
        operands = [
            (x, random.choice(x_values, (2, size, 3, 2 * depth))),
            (weight, random.choice([weight.min, *[weight.max] * 9], (2 * filters, kernel, 1, depth))),
            (x, np.array(x.min)),
            (weight, np.array(weight.min)),
        ]
        Call(conv, operands).assert_forms_agree()


@pytest.mark.parametrize("dtype", [FLOAT16, FLOAT32], ids=str)
def test_a_long_sum_in_order_rounds_after_every_term(dtype):
    terms = np.random.default_rng(0).normal(size=(3, 3000)).astype(dtype.storage)
    call = Call(p.sum_in_order, [(dtype, terms)])
    call.assert_forms_agree()
    np.testing.assert_array_equal(call.on(ort_engine), np.add.accumulate(terms, axis=1)[:, -1])


def test_a_sum_held_in_float64_wraps_in_its_type():
    operands = [(UINT16, np.full(shape, UINT16.max)) for shape in [(1, 1, 3), (1, 1, 3)]] + [(UINT16, np.array(0))] * 2
    call = Call(p.Conv(window_of([1], [1], [1]), 1, INT32), operands)
    assert call.on(ort_engine).item() == 3 * UINT16.max**2 - (3 << 32)
