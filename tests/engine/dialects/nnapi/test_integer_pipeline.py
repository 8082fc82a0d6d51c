import numpy as np
import pytest

from tests.building import computed, declared, given
from tests.engine.dialects.nnapi.examples import Q8, SIGNED, ints, operation
from tests.oracles.nnapi_convolution import convolution


@pytest.mark.parametrize("nchw", [False, True])
@pytest.mark.parametrize(("type_name", "zero_point"), [(Q8, 120), (SIGNED, -8)])
@pytest.mark.parametrize(
    ("op", "depth", "extra", "dilations"),
    [("CONV_2D", 4, [], [2, 1]), ("DEPTHWISE_CONV_2D", 1, [2], [1, 2]), ("GROUPED_CONV_2D", 2, [2], [])],
)
def test_quantised_convolutions_match_a_driver_bit_for_bit(op, depth, extra, dilations, type_name, zero_point, nchw):
    random = np.random.default_rng(depth)
    x, weight = random.integers(-100, 100, (2, 5, 6, 4)), random.integers(-127, 128, (8, 2, 3, depth))
    bias, scales = random.integers(-999, 999, 8), random.uniform(0.001, 0.02, 8).astype(np.float32)
    order, axis = ((0, 3, 1, 2) if nchw else (0, 1, 2, 3)), (3 if op == "DEPTHWISE_CONV_2D" else 0)
    case = operation(
        op,
        given(type_name, x.transpose(order) + zero_point, scale=0.25, zero_point=zero_point),
        given("TENSOR_QUANT8_SYMM_PER_CHANNEL", weight.swapaxes(0, axis), scale=scales, axis=axis),
        ints(bias),
        *(2, 1, 0, 1),
        *(2, 1),
        *extra,
        0,
        nchw,
        *dilations,
        to=declared(type_name, scale=0.5, zero_point=zero_point + 8),
    )
    steps = convolution(x, weight, bias, scales.astype(float) / 2, [(0, 1), (2, 1)], (1, 2), dilations[::-1] or (1, 1))
    np.testing.assert_array_equal(computed(case), (steps.clip(-128, 127) + zero_point + 8).transpose(order))
