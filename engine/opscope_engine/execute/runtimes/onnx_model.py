"""Turns steps of a Tape into ONNX nodes, and those into a model."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.tape import Tape
from opscope_engine.tape.primitives.wires import Carrier, Circuit, OnnxGraph, Wire


def _load_messages() -> ModuleType:
    """onnx's module of protocol messages alone. The whole package would add a tenth to a short run."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ImportError("onnx.onnx_ml_pb2 is not installed")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


if TYPE_CHECKING:
    import onnx
else:
    onnx = _load_messages()

# Every primitive has a form in this opset, which onnxruntime has loaded since 2024.
OPSET = 21
IR_VERSION = 10

_FLOAT_NAMES = {"float32": "FLOAT", "float64": "DOUBLE"}


def emit(g: Circuit, tape: Tape, indices: Iterable[int], wires: dict[int, Wire]) -> None:
    """Adds the steps' nodes to the circuit, and their results to `wires`, which must hold their operands."""
    for index in indices:
        step = tape.steps[index]
        dtype, shape = step.types.result
        if step.primitive is None or 0 in shape:
            wires[index] = g.constant(step.evaluate([]), dtype.carrier)
        else:
            wires[index] = step.primitive.onnx(g, step.types, *[wires[operand] for operand in step.operands])


def model_of(graph: OnnxGraph, shapes: Mapping[Wire, Shape], constants: Mapping[Wire, Array]) -> onnx.ModelProto:
    """An input or output that `shapes` leaves out may have any shape."""
    model = onnx.ModelProto(ir_version=IR_VERSION, producer_name="opscope")
    model.opset_import.add(version=OPSET)
    _fill(model.graph, graph, shapes)
    for wire, array in constants.items():
        data = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        model.graph.initializer.add(name=wire.name, data_type=_code(wire.carrier), dims=array.shape, raw_data=data)
    return model


def _fill(message: onnx.GraphProto, graph: OnnxGraph, shapes: Mapping[Wire, Shape]) -> None:
    message.name = "opscope"
    for wire in graph.inputs:
        _declare(message.input.add(), wire, shapes.get(wire))
    for wire in graph.outputs:
        _declare(message.output.add(), wire, shapes.get(wire))
    for op, inputs, outputs, attributes in graph.nodes:
        node = message.node.add(op_type=op, input=inputs, output=outputs)
        for name, value in attributes:
            _set(node.attribute.add(name=name), value)


def _declare(message: onnx.ValueInfoProto, wire: Wire, shape: Shape | None) -> None:
    message.name, message.type.tensor_type.elem_type = wire.name, _code(wire.carrier)
    if shape is not None:
        message.type.tensor_type.shape.SetInParent()
        for size in shape:
            message.type.tensor_type.shape.dim.add(dim_value=size)


def _set(attribute: onnx.AttributeProto, value: Any) -> None:
    match value:
        case OnnxGraph():
            attribute.type = onnx.AttributeProto.GRAPH
            _fill(attribute.g, value, dict.fromkeys(value.inputs[:2], ()))  # a loop's counter and condition
        case tuple():
            attribute.type = onnx.AttributeProto.INTS
            attribute.ints.extend(value)
        case str():
            attribute.type, attribute.s = onnx.AttributeProto.STRING, value.encode()
        case float():
            attribute.type, attribute.f = onnx.AttributeProto.FLOAT, value
        case _:
            attribute.type, attribute.i = onnx.AttributeProto.INT, _code(value) if isinstance(value, type) else value


@cache
def _code(carrier: Carrier) -> int:
    name = np.dtype(carrier).name
    return int(onnx.TensorProto.DataType.Value(_FLOAT_NAMES.get(name, name.upper())))
