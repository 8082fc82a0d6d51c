"""A whole case as one ONNX model, for use outside opscope."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np
import onnx

from opscope_engine.execute.lowering import Lowering
from opscope_engine.execute.runtimes.onnx_model import OPSET, emit, model_of
from opscope_engine.execute.runtimes.ort_engine import ort  # type: ignore[attr-defined]  # loaded there without telemetry
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.report import Report
from opscope_engine.tape import Tape
from opscope_engine.tape.primitives.wires import CautiousCircuit, OnnxGraph, OnnxNode, Wire

_OLDEST_OPSET = 17
# Protocol buffers hold less than 2 GiB, nodes included.
_MOST_CONSTANT_BYTES = (2 << 30) - (64 << 20)


def export_model(report: Report, opset: int | None = None, *, freezes: bool = True) -> tuple[bytes, tuple[str, ...]]:
    """The serialised model, and what its user should know about it. Raises Unsupported where there can be none.

    Without an `opset`, it has the oldest that holds it. An input that decided a shape or a branch becomes a constant,
    unless `freezes` is off: the model then takes every input, and is right only for this run's value of that one.
    """
    lowering = _lowering_to_export(report)
    deciding = _upstream(lowering.tape, lowering.tape.reads if freezes else ())
    frozen = [name for name in lowering.graph.entry.inputs if lowering.tensors[name].value.index in deciding]
    notes = list(_notes(report, lowering, frozen))
    model = _Assembly(lowering, frozen).model()
    model.graph.name, model.doc_string = report.case.name or "opscope", "\n".join(notes)
    given = {port.name: np.array(report.values(port.name), order="C") for port in model.graph.input}
    for older in () if opset else range(_OLDEST_OPSET, OPSET):
        with suppress(Unsupported):
            data, results = _try_model(model, older, given)
            break
    else:
        data, results = _try_model(model, opset or OPSET, given)
    return data, (*notes, *_differences(report, results))


def data_set(report: Report, model: bytes) -> dict[str, bytes]:
    """The model's inputs and opscope's outputs, under the names that ONNX's own tests give them."""
    graph = onnx.load_from_string(model).graph
    return {
        f"test_data_set_0/{side}_{number}.pb": onnx.numpy_helper.from_array(
            np.array(report.values(port.name), order="C"), port.name
        ).SerializeToString()
        for side, ports in (("input", graph.input), ("output", graph.output))
        for number, port in enumerate(ports)
    }


class _GuardedCircuit(CautiousCircuit):
    """A circuit for runtimes other than opscope's own sessions.

    By default onnxruntime fuses nodes. It would sum a transposed matrix times a vector
    wrongly, round a float64 scale beside a MatMul to float32, and turn 1 / x * y into y / x. A Sum of one term keeps
    them apart.
    """

    def __call__(self, op: str, *inputs: Any, gives: type[np.generic] | None = None, **attributes: Any) -> Wire:
        add = super().__call__
        if op not in ("MatMul", "Div") or not all(
            issubclass(x.carrier, np.floating) for x in inputs if type(x) is Wire
        ):
            return add(op, *inputs, gives=gives, **attributes)
        return add("Sum", add(op, *([add("Sum", x) for x in inputs] if op == "MatMul" else inputs)))

    def wrap(self, x: Wire, dtype: DType) -> Wire:
        """Some runtimes saturate a cast to a narrow integer."""
        return self.cast(x, dtype.carrier) if dtype.fills_carrier else self.mask(x, dtype)


class _Assembly:
    """The file's inputs, constants and outputs keep their names and storage types. The rest is in carrier types."""

    def __init__(self, lowering: Lowering, frozen: Sequence[str]) -> None:
        self.steps, self.tape, entry = lowering.tape.steps, lowering.tape, lowering.graph.entry
        self.indices = {address: bound_value.value.index for address, bound_value in lowering.tensors.items()}
        self.inputs = [name for name in dict.fromkeys(entry.inputs) if name not in frozen]
        self.outputs = list(dict.fromkeys(entry.outputs))
        prefixes = ("t" + "_" * length for length in count())
        self.g = _GuardedCircuit(next(x for x in prefixes if not any(name.startswith(x) for name in self.indices)))
        self.wires: dict[int, Wire] = {}
        self.shapes: dict[Wire, Shape] = {}
        self.node_names: list[str] = []

    def model(self) -> onnx.ModelProto:
        names = {index: address for address, index in reversed(self.indices.items())}
        for index in sorted(_upstream(self.tape, [self.indices[name] for name in self.outputs])):
            if self.steps[index].primitive is None and index in names:
                self._take(names[index])
            else:
                emit(self.g, self.tape, [index], self.wires)
            self._name_nodes(index, names.get(index, ""))
        for name in self.outputs:
            if self.steps[self.indices[name]].primitive:
                self._give(name)
        if sum(array.nbytes for array in self.g.constants.values()) > _MOST_CONSTANT_BYTES:
            raise Unsupported("there is no ONNX model, since the constants need more than the 2 GiB that a file holds")
        inputs, outputs = (tuple(map(self._port, names)) for names in (self.inputs, self.outputs))
        model = model_of(OnnxGraph(tuple(self.g.nodes), inputs, outputs), self.shapes, self.g.constants)
        for node, name in zip(model.graph.node, self.node_names, strict=True):
            node.name = name
        return model

    def _take(self, name: str) -> None:
        port, step = self._port(name), self.steps[self.indices[name]]
        if name not in self.inputs:
            self.g.constants[port] = np.asarray(step.data, port.carrier)
        self.wires[self.indices[name]] = self.g.cast(port, step.types.result.dtype.carrier)

    def _give(self, name: str) -> None:
        stored = self.g.cast(self.wires[self.indices[name]], self._port(name).carrier)
        self.g.nodes.append(OnnxNode("Identity", (stored.name,), (name,), ()))
        self._name_nodes(self.indices[name], name)

    def _port(self, name: str) -> Wire:
        dtype, shape = self.steps[self.indices[name]].types.result
        self.shapes[port := Wire(name, dtype.storage)] = shape
        return port

    def _name_nodes(self, index: int, tensor: str) -> None:
        """Names the nodes that a step has just added, as in body/3/CONV2D_5/MatMul_17."""
        owner, first = self.steps[index].owner, len(self.node_names)
        title = f"{owner.scope}{owner.op}_{owner.site.position}" if owner else tensor
        self.node_names += [f"{title}/{node.op}_{number}" for number, node in enumerate(self.g.nodes[first:], first)]


def _lowering_to_export(report: Report) -> Lowering:
    lowering = report.lowering
    if lowering is None or report.execution is None or report.outcome is not Outcome.VALID:
        cause = report.findings[0].message if report.findings else report.message
        raise Unsupported(f"there is no ONNX model of a case that does not run: {cause}")
    reasons = {x.name: reason for x in lowering.operators if (reason := x.invocation.fallback)}
    for op, reason in (reasons | {owner.op: reason for owner, reason in report.fallbacks.items()}).items():
        raise Unsupported(f"there is no ONNX model, since {op} runs in NumPy alone: {reason}")
    if written := [name for name in lowering.graph.entry.inputs if lowering.tensors[name].producer]:
        raise Unsupported(f"there is no ONNX model, since the graph overwrites its input {listed(written)}")
    return lowering


def _notes(report: Report, lowering: Lowering, frozen: Sequence[str]) -> Iterator[str]:
    for name in frozen:
        source = "a synthetic value" if name in report.synthetic else "this run's value"
        yield f"{name} is frozen into the model at {source}, since it decided a shape, a setting or a branch."
    entry = lowering.graph.entry
    for name in dict.fromkeys([*entry.inputs, *entry.outputs]):
        dtype = lowering.tensors[name].value.dtype
        if not dtype.fills_storage and name not in frozen:
            yield f"{name} holds {dtype} values as {np.dtype(dtype.storage).name}."


def _try_model(model: onnx.ModelProto, opset: int, given: dict[str, Array]) -> tuple[bytes, list[Array]]:
    """Checks and runs the model as its user will."""
    if opset > onnx.defs.onnx_opset_version():
        raise Unsupported(f"there is no ONNX model, since onnx {onnx.__version__} has no opset {opset}")
    model.opset_import[0].version = opset
    model.ir_version = onnx.helper.find_min_ir_version_for(list(model.opset_import))
    data = model.SerializeToString()
    try:
        onnx.checker.check_model(data, full_check=True)
        return data, ort.InferenceSession(data, providers=["CPUExecutionProvider"], enable_fallback=False).run(
            None, given
        )
    except Exception as error:  # onnx's and onnxruntime's exceptions share no narrower base
        raise Unsupported(f"there is no ONNX model of opset {opset}, since it is refused: {error}") from error


def _differences(report: Report, results: Sequence[Array]) -> Iterator[str]:
    for (name, own), result in zip(report.outputs.items(), results, strict=True):
        if differing := int(np.count_nonzero((own != result) & ((own == own) | (result == result)))):
            yield f"With onnxruntime's default options, {name} differs from opscope's in {counted(differing, 'value')}."


def _upstream(tape: Tape, indices: Iterable[int]) -> set[int]:
    found = set(indices)
    for index in range(max(found, default=0), 0, -1):
        if index in found:
            found.update(tape.steps[index].operands)
    return found
