import numpy as np
import pytest

from opscope_engine.execute.runtimes import ort_engine
from opscope_engine.ir.dtypes import FLOAT32, INT32
from opscope_engine.tape import Tape
from opscope_engine.tape.primitives.ranking import Largest


@pytest.mark.parametrize("count", [1, 3, 40, 300])
@pytest.mark.parametrize(
    ("dtype", "values"), [(FLOAT32, [np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -2]), (INT32, [INT32.min, INT32.max, 0, 7])]
)
def test_both_forms_break_ties_alike(dtype, values, count):
    t = Tape()
    x = t.constant(np.random.default_rng(0).choice(values, (2, 3, 300)), dtype)
    ranked = Largest(count)(x)
    (from_onnxruntime,) = ort_engine.run_steps(t, [ranked.index], {x.index: t.evaluate(x)}, [ranked.index])
    assert np.array_equal(from_onnxruntime, t.evaluate(ranked))


def test_the_largest_come_first():
    t = Tape()
    assert t.evaluate(Largest(4)(t.constant([1, 5, np.nan, 5, 2], FLOAT32))).tolist() == [2, 1, 3, 4]
