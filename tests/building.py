"""Small cases for tests, which may be as wrong as a file can be. `make_case` builds right ones in fewer words."""

from dataclasses import replace

import numpy as np

from opscope_engine import run
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Case, Graph, Node, Quantization, Tensor
from opscope_engine.ir.versions import Version
from opscope_engine.opdef.rerun import precise_results
from opscope_engine.transform.building.blocks import make_block


def given(type_name, values, *, scale=None, zero_point=0, axis=None):
    """An operand with its values."""
    values = np.asarray(values)
    return replace(declared(type_name, values.shape, scale=scale, zero_point=zero_point, axis=axis), data=values)


def declared(type_name=None, shape=None, *, scale=None, zero_point=0, axis=None):
    """A result, or an input without values."""
    quantization = None if scale is None else Quantization(tuple(np.atleast_1d(scale).tolist()), zero_point, axis)
    return Tensor("", type_name, shape=None if shape is None else tuple(shape), quantization=quantization)


def single(dialect, version, op, inputs, outputs, /, **attributes):
    """A case of one operator, with tensors in0, in1... and out0, out1... An attribute may be a tensor, by its name."""
    named = {key: value for key, value in attributes.items() if isinstance(value, Tensor)}
    operands = {f"in{number}": tensor for number, tensor in enumerate(inputs)}
    results = {f"out{number}": tensor for number, tensor in enumerate(outputs)}
    tensors = [replace(tensor, name=name, data=None) for name, tensor in (operands | named | results).items()]
    plain = {key: value for key, value in attributes.items() if key not in named}
    node = Node(op, tuple(operands), tuple(results), plain, {name: name for name in named})
    fed = {name: tensor for name, tensor in (operands | named).items() if not tensor.is_omitted}
    block = make_block(dialect_named(dialect), Version(version), "main", tensors, [node], list(fed))
    graph = Graph(dialect, Version(version), {"main": block})
    return Case(op, graph, {name: tensor.data for name, tensor in fed.items() if tensor.data is not None})


def computed(case):
    """The one output of a valid case, or the list of them, on which both engines agree."""
    report = run(case)
    assert report.outcome == "valid", report.message or report.findings
    assert not report.disagreements
    outputs = list(report.outputs.values())
    return outputs[0] if len(outputs) == 1 else outputs


def precisely(case):
    """The first result of a case's one operator, in float64."""
    return precise_results(run(case).lowering.operators[-1])[0]


def rules(case):
    """The rules that a case breaks, root cause first."""
    report = run(case)
    assert report.outcome in ("valid", "error", "unpredictable"), report.message
    return [finding.rule for finding in report.findings]
