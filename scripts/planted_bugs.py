"""The bugs that check_shrinking plants, each with where to start.

That is a corpus set, a set and the operator whose tests to take, or the dialect and type of a network.
"""

import numpy as np

from tests.planted import (
    EVERY,
    Bug,
    MissingCheck,
    all_wrong,
    always,
    crash,
    first,
    last_wrong,
    values,
    wrong_at,
    wrong_where,
    zero_at,
)

SETS = TOSA, TOSA_1_1, TOSA_0_80, NNAPI, WEBNN = "tosa-1.0", "tosa-1.1", "tosa-0.80", "nnapi-2022", "webnn-js"


def is_type(operator, name):
    return operator.arguments[0].dtype.name == name


def shape(operator):
    return operator.arguments[0].shape


PLANTED = {
    "tosa_conv_top": (TOSA, Bug("CONV2D", lambda o: o.pad[0] > 0 and o.weight.shape[0] >= 3, zero_at(EVERY, 0))),
    "tosa_conv_dilated": (TOSA, Bug("CONV2D", lambda o: o.dilation[1] > 1 and o.weight.shape[2] > 1, all_wrong)),
    "tosa_depthwise": (TOSA, Bug("DEPTHWISE_CONV2D", lambda o: min(o.weight.shape[2:]) > 1, wrong_at(..., -1))),
    "tosa_transpose_conv": (TOSA, Bug("TRANSPOSE_CONV2D", lambda o: o.stride[0] > 1 and shape(o)[1] > 1, last_wrong)),
    "tosa_pool": (TOSA, Bug("AVG_POOL2D", lambda o: o.pad[3] > 0 and o.stride[1] > 1, wrong_at(..., -1, EVERY))),
    "tosa_matmul": (TOSA, Bug("MATMUL", lambda o: shape(o)[2] % 4 and shape(o)[2] > 4, all_wrong)),
    "tosa_rescale": (TOSA, Bug("RESCALE", lambda o: o.per_channel, wrong_where(lambda o, y: first(o) < 0))),
    "tosa_resize": (TOSA, Bug("RESIZE", lambda o: o.mode == "BILINEAR" and shape(o)[2] > 1, last_wrong)),
    "tosa_reshape": (TOSA, Bug("RESHAPE", lambda o: len(shape(o)) > 2, crash)),
    "tosa_gather": (TOSA, Bug("GATHER", lambda o: values(o.indices).max() > 1, all_wrong)),
    "tosa_slice": (TOSA, Bug("SLICE", lambda o: values(o.start)[-1] > 0, all_wrong)),
    "tosa_concat": (TOSA, Bug("CONCAT", lambda o: len(o.input1) > 2 and o.axis > 0, last_wrong)),
    "tosa_branch": ((TOSA, "COND_IF"), Bug("SUB", lambda o: o.input1.size > 2, all_wrong)),
    "tosa_accepts": (TOSA, MissingCheck("CONV2D", "ConvOutputShapeMismatch")),
    "tosa_old_pad": (TOSA_0_80, Bug("PAD", lambda o: values(o.padding).flat[-1] > 0, last_wrong)),
    "tosa_blocks": (TOSA_1_1, Bug("CAST_TO_BLOCK_SCALED", lambda o: o.input.rank > 1, crash)),
    "tosa_row_gather": (TOSA_1_1, Bug("ROW_GATHER", lambda o: shape(o)[2] > 1, last_wrong)),
    "nnapi_conv_nchw": (NNAPI, Bug("CONV_2D", lambda o: o.layout and o.filter.shape[0] > 1, last_wrong)),
    "nnapi_depthwise": (NNAPI, Bug("DEPTHWISE_CONV_2D", lambda o: o.depth_multiplier > 1, all_wrong)),
    "nnapi_pool": (NNAPI, Bug("MAX_POOL_2D", lambda o: o.stride_w > 1 and o.filter_h > 2, crash)),
    "nnapi_dense": (NNAPI, Bug("FULLY_CONNECTED", lambda o: o.weights.shape[1] > 3, wrong_at(..., -1))),
    "nnapi_mean": (NNAPI, Bug("MEAN", lambda o: o.dimensions.size > 1, all_wrong)),
    "nnapi_strided": (NNAPI, Bug("STRIDED_SLICE", lambda o: values(o.strides).min() < 0, all_wrong)),
    "nnapi_space": (NNAPI, Bug("SPACE_TO_DEPTH", lambda o: o.block_size > 1, last_wrong)),
    "nnapi_lstm": (NNAPI, Bug("UNIDIRECTIONAL_SEQUENCE_LSTM", lambda o: not o.time_major, all_wrong)),
    "webnn_groups": (WEBNN, Bug("conv2d", lambda o: o.groups > 1, last_wrong)),
    "webnn_gemm": (WEBNN, Bug("gemm", lambda o: o.aTranspose and o.c is not None, all_wrong)),
    "webnn_pad": (WEBNN, Bug("pad", lambda o: o.mode == "reflection" and max(o.endingPadding) > 1, last_wrong)),
    "webnn_pool": (WEBNN, Bug("averagePool2d", lambda o: o.layout == "nhwc", all_wrong)),
    "webnn_transpose": (WEBNN, Bug("transpose", lambda o: sum(size > 1 for size in shape(o)) > 2, last_wrong)),
    "webnn_sigmoid": (WEBNN, Bug("sigmoid", always, lambda o, y: np.where(first(o) < -0.5, np.nan, y))),
    "webnn_gru": (WEBNN, Bug("gru", lambda o: o.direction == "backward", all_wrong)),
    "network_tosa": (("tosa", "int8"), Bug("CONV2D", lambda o: o.pad[2] > 0 and shape(o)[3] > 2, zero_at(..., 0, 0))),
    "network_tosa_tanh": (("tosa", "fp32"), Bug("TANH", always, wrong_where(lambda o, y: first(o) > 2.5))),
    "network_nnapi": (("nnapi", "int8"), Bug("CONV_2D", lambda o: o.filter.shape[0] >= 8, wrong_at(..., 7))),
    "network_nnapi_add": (("nnapi", "fp16"), Bug("ADD", lambda o: (values(o.b) > 3).any(), crash)),
    "network_webnn": (("webnn", "fp32"), Bug("conv2d", lambda o: values(o.bias).max() > 0.5, last_wrong)),
    # Planted after the passes were written, in operators that they had not met.
    "fresh_tosa_conv3d": (TOSA, Bug("CONV3D", lambda o: o.stride[0] > 1 and shape(o)[4] > 1, last_wrong)),
    "fresh_tosa_max_pool": (TOSA, Bug("MAX_POOL2D", lambda o: o.pad[0] > 0, wrong_where(lambda o, y: y < 0))),
    "fresh_tosa_scatter": (TOSA, Bug("SCATTER", lambda o: o.indices.shape[1] > 2, last_wrong)),
    "fresh_tosa_tile": (TOSA, Bug("TILE", lambda o: values(o.multiples).max() > 2, crash)),
    "fresh_tosa_argmax": (TOSA, Bug("ARGMAX", lambda o: o.axis > 0, wrong_where(lambda o, y: y > 2))),
    "fresh_tosa_fft": (TOSA, Bug("FFT2D", lambda o: o.inverse and shape(o)[2] > 2, all_wrong)),
    "fresh_tosa_mul": (TOSA, Bug("MUL", lambda o: values(o.shift).max() > 15, all_wrong)),
    "fresh_tosa_accepts": (TOSA, MissingCheck("MAX_POOL2D", "PadLargerEqualKernel")),
    "fresh_tosa_old_reshape": (TOSA_0_80, Bug("RESHAPE", lambda o: o.output.rank > len(shape(o)) > 1, last_wrong)),
    "fresh_tosa_adaptive": (TOSA_1_1, Bug("MAX_POOL2D_ADAPTIVE", lambda o: o.kernel[1] > 2, last_wrong)),
    "fresh_tosa_matmul_t": (TOSA_1_1, Bug("MATMUL_T", lambda o: shape(o)[1] > 2, wrong_at(EVERY, -1))),
    "fresh_nnapi_grouped": (NNAPI, Bug("GROUPED_CONV_2D", lambda o: o.groups > 1 and o.activation, all_wrong)),
    "fresh_nnapi_transposed": (NNAPI, Bug("TRANSPOSE_CONV_2D", lambda o: o.stride_w > 1, last_wrong)),
    "fresh_nnapi_split": (NNAPI, Bug("SPLIT", lambda o: o.count > 2, all_wrong)),
    "fresh_nnapi_roi": (NNAPI, Bug("ROI_ALIGN", lambda o: o.boxes.shape[0] > 1, last_wrong)),
    "fresh_nnapi_shuffle": (NNAPI, Bug("CHANNEL_SHUFFLE", lambda o: o.groups > 2, crash)),
    "fresh_nnapi_svdf": (NNAPI, Bug("SVDF", lambda o: o.bound["rank"].read() > 1, all_wrong)),
    "fresh_webnn_slice": (WEBNN, Bug("slice", lambda o: max(o.starts, default=0) > 1, last_wrong)),
    "fresh_webnn_matmul": (WEBNN, Bug("matmul", lambda o: len(shape(o)) > 3, crash)),
    "fresh_webnn_gather": (WEBNN, Bug("gather", lambda o: o.axis > 0 and o.indices.rank > 1, last_wrong)),
    "fresh_webnn_resample": (WEBNN, Bug("resample2d", lambda o: o.mode == "linear", last_wrong)),
    "fresh_webnn_norm": (WEBNN, Bug("instanceNormalization", lambda o: o.scale is not None, all_wrong)),
    "fresh_webnn_lstm": (WEBNN, Bug("lstmCell", lambda o: o.peepholeWeight is not None, all_wrong)),
}
globals().update({name: bug for name, (_, bug) in PLANTED.items()})
