"""A tensor as programs print and save it is read as it is, or refused with its true cause."""

import io
import pickle
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
import safetensors.numpy

from opscope_converters.io.files import holding
from opscope_converters.io.tensor_files import read_printed, read_tensor
from opscope_engine.ir.data import Printed
from opscope_engine.ir.dtypes import BFLOAT16, BOOL, FLOAT16, FLOAT32, INT8, INT32, INT64, UINT64
from opscope_engine.ir.errors import Unreadable

Y = np.array([[1, -2], [3, 4]])


def file_of(data, name="pasted.txt"):
    return holding(name, data.encode() if isinstance(data, str) else data)


def read(data, dtype=FLOAT32, name="pasted.txt", shape=(2, 2)):
    return read_tensor(file_of(data, name), dtype, "y", shape).tolist()


PRINTOUTS = [
    "1, -2, 3, 4",
    "1 -2\t3\N{NO-BREAK SPACE}4",
    "1;-2\r\n3;4\r\n",
    "\ufeff1\n\n-2\n\n3\n\n4",
    "1 -2 3 4".encode("utf-16"),
    "1 -2 3 4".encode("utf-16-le"),
    b"Ren\xe9 sent these results\n1 -2 3 4",
    "[[1, -2],\n [3, 4]]",
    "((1, -2), (3, 4))",
    "[1 -2]\n[3 4]",
    "[1; -2; 3; 4]",
    '"1","\N{MINUS SIGN}2","3","4"',
    "value\n1\n-2\n3\n4",
    "# output 0, shape: [2, 2]\n1 -2\n3 4",
    "Output 0\n1 -2\n3 4\n4 values written",
    "(2, 2)\n[[ 1. -2.]\n [ 3.  4.]]",
    "2 2\n1 -2\n3 4",
    "result = [1, -2,\n  3, 4];",
    "out: 1 -2 3 4",
    "x = [5, 6, 7, 8]\ny = [1, -2, 3, 4]",
    "scale: 0.5\nzero_point: 3\n1 -2 3 4\nmax error: 0.25",
    "Inference took 3.2 ms\n1 -2 3 4\nDone.",
    "channel 0:\n1 -2\nchannel 1:\n3 4",
    "row 0: 1 -2\nrow 1: 3 4",
    "```text\n1 -2 3 4\n```",
    "\x1b[33m1\x1b[39m, \x1b[33m-2\x1b[39m, 3, 4",
    # Python
    "array([[ 1., -2.],\n       [ 3.,  4.]], dtype=float32)",
    "[array([[ 1., -2.],\n       [ 3.,  4.]], dtype=float32)]",
    ">>> y[0]\narray([[ 1, -2],\n       [ 3,  4]])",
    "Out[12]: \narray([[ 1, -2],\n       [ 3,  4]], shape=(2, 2))",
    "[np.float32(1.0), np.float32(-2.0), np.float32(3.0), np.float32(4.0)]",
    "tensor([[1, -2], [3, 4]], dtype=torch.int8)",
    "tensor([[ 1., -2.],\n        [ 3.,  4.]], device='cuda:0', grad_fn=<AddBackward0>)",
    "Parameter containing:\ntensor([[ 1., -2.],\n        [ 3.,  4.]], requires_grad=True)",
    "Array([[ 1., -2.],\n       [ 3.,  4.]], dtype=float32, weak_type=True)",
    "tf.Tensor(\n[[ 1. -2.]\n [ 3.  4.]], shape=(2, 2), dtype=float32)",
    "<tf.Tensor: shape=(2, 2), dtype=float32, numpy=\narray([[ 1., -2.],\n       [ 3.,  4.]], dtype=float32)>",
    "(0, 0) 1\n(0, 1) -2\n(1, 0) 3\n(1, 1) 4",
    "[(0, 1), (1, -2), (2, 3), (3, 4)]",
    "{'y': array([[ 1, -2],\n       [ 3,  4]]), 'z': array([7, 8])}",
    # JavaScript and JSON
    "Float32Array(4) [ 1, -2, 3, 4 ]",
    "BigInt64Array(4) [ 1n, -2n, 3n, 4n ]",
    "(4) [1, -2, 3, 4]",
    "Float32Array(4) [1, -2, 3, 4, buffer: ArrayBuffer(16), byteLength: 16, byteOffset: 0, length: 4]",
    "│ (index) │ 0 │ 1  │\n├─────────┼───┼────┤\n│ 0       │ 1 │ -2 │\n│ 1       │ 3 │ 4  │",
    "new Float32Array([1, -2, 3, 4])",
    '{"0":1,"1":-2,"2":3,"3":4}',
    '{"type": "int8", "data": [1, -2, 3, 4]}',
    '{"shape": [2, 2], "dtype": "float32", "values": [1, -2, 3, 4]}',
    '{"dims":[2,2],"type":"float32","data":{"0":1,"1":-2,"2":3,"3":4},"size":4}',
    "Tensor {\n  cpuData: Float32Array(4) [ 1, -2, 3, 4 ],\n  type: 'float32',\n  dims: [ 2, 2 ],\n  size: 4\n}",
    # C and C++
    "{1.0f, -2.f, 3e0, +4}",
    "static const int32_t y[2][2] = {{1L, -2L}, /* row 1 */ {3u, 4ULL}};",
    "#include <stdint.h>\n#define N 4\nfloat y[4] = {\n 1, -2, // row 0\n 3, 4 // row 1\n};\nint y_len = 4;",
    "std::array<float, 4> y = {{1, -2, 3, 4}};",
    "std::vector<float> y = {1, -2, 3, 4};",
    "idx=0 val=1\nidx=1 val=-2\nidx=2 val=3\nidx=3 val=4",
    "0000: 1 -2\n000a: 3 4",
    "$1 = {1, -2, 3, 4}",
    " 1 -2\n 3  4\n[ CPUFloatType{2,2} ]",
    "y[0] = 1\ny[1] = -2\ny[2] = 3\ny[3] = 4",
    "y[1][1]=4 y[0][0]=1 y[0][1]=-2 y[1][0]=3",
    "(0, 0): 1\n(0, 1): -2\n(1, 0): 3\n(1, 1): 4",
    "0: 1\n1: -2\n2: 3\n3: 4",
    "[0] 1\n[1] -2\n[2] 3\n[3] 4",
    # Logs
    "[ RUN      ] Conv.basic\n1 -2\n3 4\n[       OK ] Conv.basic (3 ms)\n[  PASSED  ] 1 test.",
    "12-26 08:33:01.123  1234  1234 I nnapi   : out: 1 -2\n12-26 08:33:01.124  1234  1234 I nnapi   : 3 4",
    "I1226 08:33:01.123456 1234 main.cc:42] 1 -2\nI1226 08:33:01.123457 1234 main.cc:42] 3 4",
    "2026-12-26 08:33:01,123 - INFO - [[ 1 -2]\n [ 3  4]]",
    "[   12.345678] npu: 1 -2\n[   12.345699] npu: 3 4",
    # MLIR
    "dense<[[1.0, -2.0], [3.0, 4.0]]> : tensor<2x2xf32>",
    "%0 = arith.constant dense<[[1, -2], [3, 4]]> : tensor<2x2xi32>",
    "EXEC @main\nresult[0]: hal.buffer_view\n2x2xf32=[1 -2][3 4]",
    "Unranked Memref base@ = 0x55d0 rank = 2 offset = 0 sizes = [2, 2] strides = [2, 1] data =\n[[1, -2],\n [3, 4]]",
    # Tables
    "| a | b |\n|---|---|\n| 1 | -2 |\n| 3 | 4 |",
    ",0,1\n0,1,-2\n1,3,4",
    "0,1\n1,-2\n3,4",
    ",a,b\nrow0,1,-2\nrow1,3,4",
    "index,value\n0,1\n1,-2\n2,3\n3,4",
    "i,j,value\n0,0,1\n0,1,-2\n1,0,3\n1,1,4",
    "0    1.0\n1   -2.0\n2    3.0\n3    4.0\ndtype: float32",
]


@pytest.mark.parametrize("dtype", [FLOAT32, INT8])
@pytest.mark.parametrize("text", PRINTOUTS)
def test_a_printout_gives_its_values(text, dtype):
    assert read(text, dtype) == Y.tolist()


@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        ("0x01 0xfe 0x03 0x04", INT8),
        ("0x1, 0xfffffffe, 0x3, 0x4", INT8),
        ("01\nfe\n03\n04", INT8),
        ("3f800000 c0000000 40400000 40800000", FLOAT32),
        ("0000803f000000c00000404000008040", FLOAT32),
        ("0x3c00 0xc000 0x4200 0x4400", FLOAT16),
        ("0x3f80 0xc000 0x4040 0x4080", BFLOAT16),
        ("0x1p+0 -0x1p+1 0x1.8p+1 0x1p+2", FLOAT32),
        ("unsigned char y[] = {0x00, 0x3c, 0x00, 0xc0, 0x00, 0x42, 0x00, 0x44};\nunsigned int y_len = 8;", FLOAT16),
        ('dense<"0x01FE0304"> : tensor<2x2xi8>', INT8),
        ("00000000: 01fe 0304                                ....", INT8),
        ("00000000  01 fe 03 04                                       |....|\n00000004", INT8),
    ],
)
def test_hexadecimal_digits_are_bits(text, dtype):
    assert read(text, dtype) == Y.tolist()


def test_words_for_values_and_all_64_bits_are_kept():
    assert read("[[ True False]\n [false  true]]", BOOL) == [[True, False], [False, True]]
    assert str(read("-inf Infinity -nan(ind) -0")) == "[[-inf, inf], [nan, -0.0]]"
    assert read(f"{2**63 - 1} {-(2**63)} 1 0", INT64) == [[2**63 - 1, -(2**63)], [1, 0]]
    assert read(f"{2**64 - 1}n 2n 1n 0n", UINT64) == [[2**64 - 1, 2], [1, 0]]
    assert read("dense<7> : tensor<2x2xi32>", INT32) == [[7, 7], [7, 7]]


@pytest.mark.parametrize("text", ["7", "[7]", "tensor(7.)", "array(7., dtype=float32)", "y[0] = 7", "result 7"])
def test_a_single_value(text):
    assert read(text, shape=(1,)) == [7]


@pytest.mark.parametrize(
    "text",
    [
        "[[1, 2], [3, 4], [5, 6]]",
        "[1 2]\n[3 4]\n[5 6]",
        '{"shape": [3, 2], "type": "int8", "data": [1, 2, 3, 4, 5, 6]}',
        "# shape (3, 2)\n1 2 3 4 5 6",
        "int y[3][2] = {1, 2, 3, 4, 5, 6};",
        "3x2xi8=[1 2][3 4][5 6]",
        "y[0][0]=1 y[0][1]=2 y[1][0]=3 y[1][1]=4 y[2][0]=5 y[2][1]=6",
    ],
)
def test_a_stated_shape_is_kept_though_it_is_wrong(text):
    assert read(text, shape=(2, 3)) == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2 3", r"holds 3 numbers, but the tensor is \[2, 2\] and has 4"),
        ("first: 9\n1\n2\n3\n4", "holds 5 numbers"),
        ("1,5;2,5;3,5;4,5", "never a decimal point"),
        ("1,000 2,000 3 4", "thousands mark"),
        ("1,,3,4", "empty cell"),
        ("[1, 2, ..., 3, 4]", "shortened with dots"),
        ("[ 1, 2, 3, 4,\n  ... 100 more items\n]", "shortened with dots"),
        ("1 2\n3 n/a", "'n/a' is no number"),
        ("1 2 oops 3 4", r"'oops' is no number \(line 1, column 5\)"),
        ("[1, null, 3, 4]", "which JSON writes for NaN"),
        ("1,(2000),3,4", "may be a negative one"),
        ("[[1, 2, 3], [4]]", "differ in length"),
        ("[[1, 2], [3, 4", "cut short"),
        ("got: 1 2 3 5\nexpected: 1 2 3 4", "2 sets of numbers"),
        ("y[0]=1 y[1]=2 y[1]=3 y[2]=4", r"gives \[1\] twice"),
        ("y[0]=1 y[1]=2 y[3]=3 y[4]=4", "some are left out"),
        ("shape: [2, 4]\n1 2 3 4", r"states the shape \[2, 4\] but holds 4"),
        ("", "no numbers"),
    ],
)
def test_what_is_ambiguous_or_miscounted_says_so(text, cause):
    with pytest.raises(Unreadable, match=cause):
        read(text)


@pytest.mark.parametrize("text", ["z[0] = 9\nexpected = 7", "got 9 and wanted: 7", "Output 9\n7", "a = 9, b = 7"])
def test_a_value_in_a_heading_is_not_dropped(text):
    with pytest.raises(Unreadable, match="keep only"):
        read(text, shape=(1,))


TRUE = np.array([1 / 3, 2 / 3, np.pi, 123.456789, 1 / 7000, 5.5], np.float32)


@pytest.mark.parametrize("form", ["%g", "%f", "%.2f", "%.4e", "%.4g"])
def test_a_short_printout_is_as_uncertain_as_its_last_digit(form):
    printed = read_printed(file_of(" ".join(form % value for value in TRUE)), FLOAT32)
    is_exact = printed.values.astype(np.float32) == TRUE
    assert (is_exact | (np.abs(printed.values - TRUE) <= printed.uncertainty)).all()
    assert float(form % (5.5 + 1.01 * printed.uncertainty[-1])) != 5.5


def test_all_digits_leave_nothing_uncertain_and_round_numbers_little():
    assert not isinstance(read_printed(file_of(" ".join(f"{value:.9g}" for value in TRUE)), FLOAT32), Printed)
    assert read_printed(file_of("1.0 2.5 0 100"), FLOAT32).uncertainty.tolist() == pytest.approx([5e-6, 5e-6, 0, 5e-4])


@pytest.mark.parametrize("name", ["out.bin", "out.dat", "out"])
@pytest.mark.parametrize(
    ("dtype", "stored"),
    [(INT8, "<i1"), (INT8, "<i4"), (INT8, "<f4"), (FLOAT32, "<f4"), (FLOAT32, "<f8"), (BFLOAT16, "<f4")],
)
def test_raw_bytes_may_have_any_name_and_a_wider_type(dtype, stored, name):
    assert read(Y.astype(stored).tobytes(), dtype, name) == Y.tolist()


def test_raw_bytes_are_not_taken_for_a_wider_type_or_for_text():
    assert read(bytes(range(16)), INT8, "out.bin") == list(range(16))
    assert read(np.array([49, 32, 50, 32], "<i4").tobytes(), INT32, "out") == [[49, 32], [50, 32]]


def saved(values):
    np.save(stream := io.BytesIO(), values)
    return stream.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        onnx.numpy_helper.from_array(Y.astype(ml_dtypes.bfloat16), "y").SerializeToString(),
        onnx.helper.make_tensor("y", onnx.TensorProto.FLOAT, [2, 2], Y.ravel()).SerializeToString(),
        safetensors.numpy.save({"x": np.zeros(3), "y": Y.astype(ml_dtypes.bfloat16)}),
        saved(Y.astype(ml_dtypes.bfloat16).view(np.uint16)),
        saved(Y).replace(b"(2, 2), }  ", b"(2L, 2L), }"),
    ],
    ids=["raw pb", "typed pb", "safetensors", "bits", "Python 2"],
)
@pytest.mark.filterwarnings("error")
def test_a_binary_format_is_told_from_its_content(data):
    assert read(data, BFLOAT16, "output_0") == Y.tolist()


def torch_file():
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("y/data.pkl", "x")
    return stream.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (torch_file(), "can run any code"),
        (pickle.dumps(Y), "can run any code"),
        (safetensors.numpy.save({"y": Y})[:-1], "cut short"),
        (bytes(15), r"15 bytes are not the 16 of float32 \[2, 2\]"),
    ],
    ids=["torch", "pickle", "safetensors", "raw"],
)
def test_a_binary_file_is_refused_for_its_true_cause(data, cause):
    with pytest.raises(Unreadable, match=cause):
        read(data, name="y.dat")
