"""Runs steps under onnxruntime."""

import os
from collections.abc import Mapping, Sequence

# Read when the library loads. Without it the Linux wheel uploads usage data.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime as ort

from opscope_engine.dtypes import Array
from opscope_engine.primitives.wires import Circuit, Wire
from opscope_engine.runtimes.onnx_model import emit, model_of
from opscope_engine.tape import Tape

_FATAL_ONLY = 4


class Refused(Exception):
    """onnxruntime could not load or run a model."""


def session_for(model: bytes) -> ort.InferenceSession:
    options = ort.SessionOptions()
    # The optimiser rewrites arithmetic, and changes results.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = _FATAL_ONLY
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_steps(tape: Tape, indices: Sequence[int], given: Mapping[int, Array], wanted: Sequence[int]) -> list[Array]:
    g = Circuit()
    wires = {index: Wire(f"in{index}", tape.steps[index].types.result.dtype.carrier) for index in given}
    inputs = {wires[index]: array.shape for index, array in given.items()}
    emit(g, tape, indices, wires)
    outputs = {g("Identity", wires[index]): tape.steps[index].types.result.shape for index in wanted}
    model = model_of(g, inputs, outputs).SerializeToString()
    feeds = {wires[index].name: np.asarray(array, order="C") for index, array in given.items()}
    try:
        return list(session_for(model).run(None, feeds))
    except Exception as error:  # onnxruntime's exceptions share no narrower base
        raise Refused(str(error)) from error
