"""Runs steps under onnxruntime.

Making a session costs as much as running twenty, so models hold no shapes and no constants: those are fed like any
input, and one session serves every operator that has the same nodes.
"""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

# Read when the library loads. Without it the Linux wheel uploads usage data.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

from opscope_engine.execute.runtimes.bands import in_bands, shape_to_cut
from opscope_engine.execute.runtimes.onnx_model import emit, model_of
from opscope_engine.ir.dtypes import Array
from opscope_engine.tape import Tape
from opscope_engine.tape.primitives.wires import CautiousCircuit, Circuit, OnnxGraph, Wire

_FATAL_ONLY = 4
# Together these bound the memory that sessions hold.
_SESSIONS_KEPT = 512
_STEPS_IN_A_SESSION = 96

CIRCUIT = Circuit if tuple(map(int, ort.__version__.split(".")[:2])) >= (1, 32) else CautiousCircuit

ort.set_default_logger_severity(_FATAL_ONLY)


class Refused(Exception):
    """onnxruntime could not load or run a model."""


def session_for(model: bytes) -> ort.InferenceSession:
    options = ort.SessionOptions()
    # The optimiser rewrites arithmetic, and changes results.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = _FATAL_ONLY
    # Falling back would print a banner, and then try the same provider again.
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)


def run_steps(tape: Tape, indices: Sequence[int], given: Mapping[int, Array], wanted: Sequence[int]) -> list[Array]:
    if len(indices) <= _STEPS_IN_A_SESSION:
        return _run_together(tape, indices, given, wanted)
    last_use = {operand: index for index in indices for operand in tape.steps[index].operands}
    values, kept = dict(given), set(wanted)
    for start in range(0, len(indices), _STEPS_IN_A_SESSION):
        part = indices[start : start + _STEPS_IN_A_SESSION]
        operands = {x: values[x] for index in part for x in tape.steps[index].operands if x in values}
        if results := [index for index in part if index in kept or last_use.get(index, 0) > part[-1]]:
            values.update(zip(results, _run_together(tape, part, operands, results), strict=True))
        for operand in operands.keys() - kept:
            if last_use[operand] <= part[-1]:
                del values[operand]
    return [values[index] for index in wanted]


def _run_together(tape: Tape, indices: Sequence[int], given: Mapping[int, Array], wanted: Sequence[int]) -> list[Array]:
    g = CIRCUIT()
    wires = {index: g.constant(array, tape.steps[index].types.result.dtype.carrier) for index, array in given.items()}
    emit(g, tape, indices, wires)
    outputs: list[Wire] = []
    for index in wanted:
        wire = wires[index]
        outputs.append(g("Identity", wire) if wire in g.constants or wire in outputs else wire)
    try:
        session = _session(OnnxGraph(tuple(g.nodes), tuple(g.constants), tuple(outputs)))
        inputs = {wire.name: array for wire, array in g.constants.items()}
        if shape := shape_to_cut(tape, indices):
            results = [tape.steps[index].types.result.shape for index in wanted]
            return in_bands(partial(session.run, None), inputs, shape, results)
        return list(session.run(None, inputs))
    except Exception as error:  # onnxruntime's exceptions share no narrower base
        raise Refused(str(error)) from error


@lru_cache(_SESSIONS_KEPT)
def _session(graph: OnnxGraph) -> ort.InferenceSession:
    return session_for(model_of(graph, {}, {}).SerializeToString())
