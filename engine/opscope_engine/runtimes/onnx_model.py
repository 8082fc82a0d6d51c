"""Turns steps of a Tape into an ONNX model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from opscope_engine.dtypes import Shape
from opscope_engine.primitives.wires import Circuit, OnnxNode, Wire
from opscope_engine.tape import Tape

# The first opset with signed BitShift, and the last that onnxruntime 1.32 loads.
OPSET = 28
IR_VERSION = 13


def emit(g: Circuit, tape: Tape, indices: Sequence[int], wires: dict[int, Wire]) -> None:
    """Adds the steps' nodes to the circuit, and their results to `wires`, which must hold their operands."""
    for index in indices:
        step = tape.steps[index]
        dtype, shape = step.types.result
        if step.primitive is None or 0 in shape:
            wires[index] = g.constant(step.evaluate([]), dtype.carrier)
        else:
            wires[index] = step.primitive.onnx(g, step.types, *(wires[operand] for operand in step.operands))


def model_of(g: Circuit, inputs: Mapping[Wire, Shape], outputs: Mapping[Wire, Shape]) -> onnx.ModelProto:
    graph = helper.make_graph(
        [_node(node) for node in g.nodes],
        "opscope",
        [_declaration(wire, shape) for wire, shape in inputs.items()],
        [_declaration(wire, shape) for wire, shape in outputs.items()],
        [numpy_helper.from_array(array, name) for name, array in g.constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def _node(node: OnnxNode) -> onnx.NodeProto:
    attributes: dict[str, Any] = {
        name: _element_type(value) if name == "to" else value for name, value in node.attributes.items()
    }
    return helper.make_node(node.op, node.inputs, node.outputs, **attributes)


def _declaration(wire: Wire, shape: Shape) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(wire.name, _element_type(wire.carrier), shape)


def _element_type(carrier: type[np.generic]) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(carrier))
