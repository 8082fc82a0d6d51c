"""What the numbers in a binary graph stand for: operators, types, and the order of each attribute's fields.

A field is written name:kind. The kinds are i (int32), f (float32), b (bool), s (string), I (int32 list),
H (int16 list), B (bytes) and the name of an enumeration. A dash stands for a field that is not read.
A block's size is an enumeration whose numbers are the sizes, and is read as an int32.
"""

from typing import NamedTuple


class Numbering(NamedTuple):
    enums: dict[str, list[str]]
    attributes: dict[str, str]
    tensor: str


_ELEMENTWISE = """ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR BITWISE_XOR INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT
LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR MAXIMUM MINIMUM MUL POW SUB TABLE ABS BITWISE_NOT CEIL CLZ"""
_LATER = """REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM CONCAT PAD RESHAPE REVERSE SLICE TILE TRANSPOSE GATHER
SCATTER RESIZE CAST RESCALE CONST IDENTITY CUSTOM COND_IF WHILE_LOOP"""

_OPERATORS_0 = f"""UNKNOWN ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FULLY_CONNECTED MATMUL MAX_POOL2D
TRANSPOSE_CONV2D CLAMP RESERVED SIGMOID TANH {_ELEMENTWISE} EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT SELECT
EQUAL GREATER GREATER_EQUAL REDUCE_ANY REDUCE_ALL {_LATER} FFT2D RFFT2D ERF DIM"""
_OPERATORS_1 = f"""UNKNOWN ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FFT2D MATMUL MAX_POOL2D RFFT2D
TRANSPOSE_CONV2D CLAMP ERF SIGMOID TANH {_ELEMENTWISE} COS EXP FLOOR LOG LOGICAL_NOT NEGATE RECIPROCAL RSQRT SIN SELECT
EQUAL GREATER GREATER_EQUAL REDUCE_ALL REDUCE_ANY {_LATER} VARIABLE VARIABLE_WRITE VARIABLE_READ CONST_SHAPE"""
_OPERATORS_1_1 = """MATMUL_T_BLOCK_SCALED CAST_FROM_BLOCK_SCALED CAST_TO_BLOCK_SCALED DIM CONCAT_SHAPE ADD_SHAPE
SUB_SHAPE MUL_SHAPE SLICE_SHAPE EXP2_SHAPE LOG2_CEIL_SHAPE LOG2_FLOOR_SHAPE MAX_SHAPE MIN_SHAPE MOD_SHAPE
DIV_CEIL_SHAPE DIV_FLOOR_SHAPE ASSERT_EQUAL_SHAPE CONV2D_BLOCK_SCALED MAX_POOL2D_ADAPTIVE AVG_POOL2D_ADAPTIVE
RESHAPE_BLOCK_SCALED ROW_GATHER_BLOCK_SCALED ROW_GATHER MATMUL_T ARGMIN"""
TYPES_1_1 = "FP6E2M3 FP6E3M2 FP4E2M1 FP8UE8M0 INT64 MXINT8"


def _each(operators: str, fields: str) -> dict[str, str]:
    return dict.fromkeys(operators.split(), fields)


def _attributes_0(version: str) -> dict[str, str]:
    real = "f" if version == "0.40" else "B"
    bound = " local_bound:b" if version == "0.80" else ""
    accumulator = "" if version == "0.40" else " accum_dtype:type"
    unsigned = " input_unsigned:b output_unsigned:b" if version == "0.80" else ""
    custom = "operator_name:s domain_name:s" if version == "0.80" else "identifier:s config:s"
    return {
        **_each("AVG_POOL2D MAX_POOL2D", f"pad:I kernel:I stride:I input_zp:i output_zp:i{accumulator}"),
        **_each("CONV2D CONV3D DEPTHWISE_CONV2D", f"pad:I stride:I dilation:I input_zp:i weight_zp:i{bound}"),
        **_each("ARGMAX CONCAT DIM REVERSE REDUCE_ALL REDUCE_ANY", "axis:i"),
        **_each("REDUCE_MAX REDUCE_MIN REDUCE_PRODUCT REDUCE_SUM", "axis:i"),
        "TRANSPOSE_CONV2D": f"out_pad:I stride:I output_shape:I input_zp:i weight_zp:i{bound}",
        "FULLY_CONNECTED": "input_zp:i weight_zp:i",
        "MATMUL": "a_zp:i b_zp:i",
        "FFT2D": f"inverse:b{bound}",
        "RFFT2D": bound,
        "CLAMP": f"min_int:i max_int:i min_fp:{real} max_fp:{real}",
        "ARITHMETIC_RIGHT_SHIFT": "round:b",
        "MUL": "shift:i",
        "TABLE": "table:H",
        "NEGATE": "input1_zp:i output_zp:i",
        "PAD": f"padding:I pad_const_int:i pad_const_fp:{real}",
        "RESHAPE": "new_shape:I",
        "SLICE": "start:I size:I",
        "TILE": "multiples:I",
        "TRANSPOSE": "perms:I",
        "RESIZE": "scale:H offset:H border:H mode:resize",
        "RESCALE": f"input_zp:i output_zp:i multiplier:I shift:I scale32:b double_round:b per_channel:b{unsigned}",
        "CUSTOM": f"{custom} implementation_attrs:B",
        "COND_IF": "then_branch:s else_branch:s",
        "WHILE_LOOP": "cond_branch:s body_branch:s",
    }


_ATTRIBUTES_1 = {
    **_each("ARGMAX REDUCE_MAX REDUCE_MIN", "axis:i nan_mode:nan"),
    **_each("CONCAT REVERSE REDUCE_ALL REDUCE_ANY REDUCE_PRODUCT REDUCE_SUM", "axis:i"),
    **_each("CONV2D CONV3D DEPTHWISE_CONV2D", "pad:I stride:I dilation:I local_bound:b acc_type:type"),
    **_each("MAXIMUM MINIMUM", "nan_mode:nan"),
    "AVG_POOL2D": "kernel:I stride:I pad:I acc_type:type",
    "MAX_POOL2D": "kernel:I stride:I pad:I nan_mode:nan",
    "TRANSPOSE_CONV2D": "out_pad:I stride:I local_bound:b acc_type:type",
    "FFT2D": "inverse:b local_bound:b",
    "RFFT2D": "local_bound:b",
    "CLAMP": "min_val:B max_val:B nan_mode:nan",
    "ARITHMETIC_RIGHT_SHIFT": "round:b",
    "TRANSPOSE": "perms:I",
    "RESIZE": "mode:resize",
    "CAST": "input_unsigned:b",
    "RESCALE": "scale32:b rounding_mode:rounding per_channel:b input_unsigned:b output_unsigned:b",
    "CUSTOM": "operator_name:s domain_name:s implementation_attrs:B",
    "COND_IF": "then_graph:s else_graph:s",
    "WHILE_LOOP": "cond_graph:s body_graph:s",
}
_ATTRIBUTES_1_1 = {
    **_each("CAST_FROM_BLOCK_SCALED CAST_TO_BLOCK_SCALED CONV2D_BLOCK_SCALED", "block_size:i"),
    **_each("MATMUL_T_BLOCK_SCALED RESHAPE_BLOCK_SCALED ROW_GATHER_BLOCK_SCALED", "block_size:i"),
    "ARGMIN": "axis:i nan_mode:nan",
    "ASSERT_EQUAL_SHAPE": "allow_broadcast:b",
    "AVG_POOL2D_ADAPTIVE": "acc_type:type",
    "MAX_POOL2D_ADAPTIVE": "nan_mode:nan",
    "DIM": "axis:i",
}


def numbering(version: str) -> Numbering:
    enums = {"resize": "UNKNOWN NEAREST BILINEAR"}
    if version >= "1.0":
        enums |= {
            "op": f"{_OPERATORS_1} {_OPERATORS_1_1}",
            "type": f"UNKNOWN BOOL INT4 INT8 INT16 INT32 INT48 FP32 FP16 BF16 SHAPE FP8E4M3 FP8E5M2 {TYPES_1_1}",
            "nan": "UNKNOWN PROPAGATE IGNORE",
            "rounding": "UNKNOWN SINGLE_ROUND INEXACT_ROUND DOUBLE_ROUND",
        }
    else:
        single = "FLOAT" if version == "0.40" else "FP32"
        enums |= {
            "op": _OPERATORS_0,
            "type": f"UNKNOWN BOOL UINT8 INT4 INT8 INT16 INT32 INT48 {single} UINT16 FP16 BF16 SHAPE",
        }
    attributes = _ATTRIBUTES_1 | _ATTRIBUTES_1_1 if version >= "1.0" else _attributes_0(version)
    tensor = "name:s shape:I type:type data:B"
    if version >= "0.80":
        tensor += " variable:b is_unranked:b"
    if version >= "1.0":
        tensor += " - - - scale_type:type scale_data:B block_shape:i"
    return Numbering({name: words.split() for name, words in enums.items()}, attributes, tensor)
