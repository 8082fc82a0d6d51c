"""The elements that a primitive names as sources are all that matter, and no more."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opscope_engine.execute.runtimes import numpy_engine
from opscope_engine.ir.dtypes import FLOAT64
from opscope_engine.tape import primitives as p
from tests.engine.primitives.steps import KINDS, calls, edges, seeded

CARRY_NAN = [
    kind for kind in KINDS if kind not in ("elementwise", "cast", "unrounded", "rescale", "last_writer", "largest")
]


def traced(call, random):
    value = call.recorded()
    wanted = np.asarray(random.random(value.shape) < 2 / max(value.size, 4))
    arrays = [np.asarray(x, dtype.carrier) for dtype, x in call.operands]
    if value.size == 0:
        return wanted, [np.zeros(x.shape, bool) for x in arrays]
    masks = call.primitive.sources(value.tape.steps[value.index].types, wanted, *arrays)
    assert [mask.shape for mask in masks] == [x.shape for x in arrays]
    return wanted, masks


@pytest.mark.parametrize("kind", KINDS)
@seeded(12)
@given(data=st.data())
def test_other_elements_do_not_matter(kind, data):
    call, random = data.draw(calls(kind)), np.random.default_rng(0)
    wanted, masks = traced(call, random)
    operands = [
        (dtype, np.where(mask, x, random.choice(edges(dtype), x.shape)))
        for (dtype, x), mask in zip(call.operands, masks, strict=True)
    ]
    changed = call._replace(operands=operands)
    np.testing.assert_array_equal(changed.on(numpy_engine)[wanted], call.on(numpy_engine)[wanted])


@pytest.mark.parametrize("kind", CARRY_NAN)
@seeded(12)
@given(data=st.data())
def test_a_nan_reaches_the_wanted_elements_from_just_their_sources(kind, data):
    primitive, operands = call = data.draw(calls(kind))
    selectors = {"where": [0], "take": [1]}.get(kind, [])
    call = call._replace(
        primitive=p.Conv(primitive.window, primitive.groups, FLOAT64) if kind == "conv" else primitive,
        operands=[x if n in selectors else (FLOAT64, np.ones(x[1].shape)) for n, x in enumerate(operands)],
    )
    random = np.random.default_rng(0)
    wanted, masks = traced(call, random)
    for number, ((_, x), mask) in enumerate(zip(call.operands, masks, strict=True)):
        for place in random.permutation(x.size)[: 0 if number in selectors else 8]:
            x.flat[place] = np.nan
            assert np.isnan(call.on(numpy_engine)[wanted]).any() == mask.flat[place]
            x.flat[place] = 1
