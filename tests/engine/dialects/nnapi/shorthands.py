"""Shorthands for the tests of NNAPI's detection, lookup, recurrent and control-flow operations."""

from dataclasses import replace

import numpy as np

from opscope_engine import run
from opscope_engine.explain.trace import trace
from tests.building import computed, declared, given, single

F32, I32 = "TENSOR_FLOAT32", "TENSOR_INT32"
FLOATS, INTS = declared(F32), declared(I32)
OMITTED = replace(FLOATS, is_omitted=True)
_SCALAR_TYPES = {bool: "BOOL", int: "INT32", float: "FLOAT32"}


def floats(values):
    return given(F32, np.asarray(values, np.float32))


def ints(values):
    return given(I32, np.asarray(values, np.int32))


def operation(op, inputs, outputs):
    """A plain number becomes a scalar operand, and None an omitted one."""
    operands = [
        OMITTED if x is None else given(_SCALAR_TYPES[type(x)], x) if type(x) in _SCALAR_TYPES else x for x in inputs
    ]
    return single("nnapi", "", op, operands, outputs)


def on_onnxruntime(case):
    report = run(case)
    assert (report.engine, report.engines_agree) == ("onnxruntime", True), report.message or report.findings
    outputs = list(report.outputs.values())
    return outputs[0] if len(outputs) == 1 else outputs


def unaffected_outside_sources(case, index, **others):
    """Whether an element of the first output stays when every input element outside its sources takes other values."""
    report = run(case)
    masks = trace(report, "out0", index).sources
    inputs = {name: np.where(masks.get(name, False), case.inputs[name], other) for name, other in others.items()}
    assert any((inputs[name] != case.inputs[name]).any() for name in inputs)
    changed = computed(replace(case, inputs=case.inputs | inputs))
    return (changed[0] if isinstance(changed, list) else changed)[index] == report.outputs["out0"][index]
