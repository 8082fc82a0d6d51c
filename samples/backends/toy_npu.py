"""A small TOSA backend with faults to find. It knows six operators.

opscope triage samples/lessons samples/tosa --backend samples/backends/toy_npu.py:run
"""

import numpy as np

TYPES = {"INT8": np.int8, "INT16": np.int16, "INT32": np.int32, "FP16": np.float16, "FP32": np.float32}


def run(job):
    if job.format != "tosa":
        raise NotImplementedError("it runs only TOSA")
    tensors = job.graph["tensors"]
    values = {name: tensor["values"] for name, tensor in tensors.items() if "values" in tensor} | job.inputs
    for operator in job.graph["operators"]:
        if operator["op"] == "CONST":
            continue
        if operator["op"] not in KERNELS:
            raise NotImplementedError(f"there is no kernel for {operator['op']}")
        output = operator["outputs"][0]
        if tensors[output]["type"] not in TYPES:
            raise NotImplementedError(f"there is no type {tensors[output]['type']}")
        operands = [values[name] for name in operator["inputs"]]
        result = KERNELS[operator["op"]](*operands, **operator["attributes"])
        values[output] = result.astype(TYPES[tensors[output]["type"]])
    return {name: values[name] for name in job.outputs}


def conv2d(x, weight, bias, *zero_points, pad, stride, dilation, input_zp=0, weight_zp=0, **others):
    input_zp, weight_zp = zero_points or (input_zp, weight_zp)  # operands since TOSA 1.0, and attributes before
    x, weight = widen(np.pad(x, [(0, 0), pad[:2], pad[2:], (0, 0)])) - input_zp, widen(weight) - weight_zp
    reach = [(size - 1) * step + 1 for size, step in zip(weight.shape[1:3], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, axis=(1, 2))
    windows = windows[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]
    return np.einsum("nhwcyx,oyxc->nhwo", windows, weight) + bias


def matmul(a, b, *zero_points, a_zp=0, b_zp=0):
    a_zp, b_zp = zero_points or (a_zp, b_zp)
    return (widen(a) - a_zp) @ (widen(b) - b_zp)


def widen(x):
    return x.astype(np.float64 if x.dtype.kind == "f" else np.int64)


KERNELS = {
    "ADD": np.add,
    "CAST": lambda x, **others: x,
    "CONV2D": conv2d,
    "IDENTITY": lambda x: x,
    "MATMUL": matmul,
    "SUB": np.subtract,
}
