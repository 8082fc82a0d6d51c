"""Writes a Case in the JavaScript form, as a file for the conformance tests' folder of the web-platform-tests."""

import json
import math
import re
from collections.abc import Mapping
from textwrap import indent
from typing import Any

import numpy as np

from opscope_converters.webnn.arithmetic import BigInt
from opscope_converters.webnn.operands import PARAMETERS, operators
from opscope_converters.webnn.script_form import VERSION
from opscope_engine.dialects.webnn.tolerance import SHARED_FUNCTION, budgets_of, file_budget, total
from opscope_engine.execute.lowering import Lowering, lower
from opscope_engine.ir.case import Case, Node, Outcome, Tensor
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.opdef.signature import InputSlot, OutputSlot, Slot

# The reader finds cases by these keys, so an operand of such a name is spelled with an escape.
_KEYS_OF_A_CASE = ("name", "graph", "expectedOutputs")
_LONGEST_LINE = 100
_FILE = """\
// META: title=test WebNN API, written by opscope
// META: global=window
// META: variant=?cpu
// META: variant=?gpu
// META: variant=?npu
// META: script=../resources/utils.js
// META: timeout=long

'use strict';

{remarks}const tests = [{test}];

{definition}webnn_conformance_test(tests, buildAndExecuteGraph, {function});
"""


class Code(str):
    """JavaScript that is written as it stands."""


def source_of(case: Case) -> str:
    block, lowering = case.graph.entry, lower(case.graph, case.inputs)
    given = [tensor for name, tensor in block.tensors.items() if name in block.inputs or tensor.data is not None]
    graph = {
        "inputs": {_operand_key(tensor.name): _input(case, tensor) for tensor in given},
        "operators": [_operator(node, case.graph.version) for node in block.nodes],
        "expectedOutputs": {_operand_key(name): _output(case, lowering, name) for name in block.outputs},
    }
    marks, remarks = dict[str, str](), ""
    if case.graph.version != VERSION:
        marks["version"] = case.graph.version
        remarks += f"// The operators have the signatures of {case.graph.version}, of which browsers dropped a few.\n"
    if case.expected.outcome is not Outcome.VALID:
        marks["outcome"] = case.expected.outcome or "none"
    if case.expected.is_computed:
        marks["expected"] = "computed"
        remarks += "// opscope computed the expected values.\n"
    test = {"name": case.name, "graph": graph, **({"opscope": marks} if marks else {})}
    budget = _budget(case, lowering)
    return _FILE.format(
        remarks=remarks,
        test=_javascript(test),
        definition=f"const getTolerance = () => ({_javascript(budget)});\n\n" if budget else "",
        function="getTolerance" if budget else SHARED_FUNCTION,
    )


def _input(case: Case, tensor: Tensor) -> dict[str, Any]:
    is_constant = tensor.name not in case.graph.entry.inputs
    values = tensor.data if is_constant else case.inputs.get(tensor.name)
    shape = tensor.shape
    if values is not None and (shape is None or None in shape):
        shape = values.shape
    resource = _resource(values, shape or (), tensor.dtype)
    return {**resource, "constant": True} if is_constant else resource


def _output(case: Case, lowering: Lowering, name: str) -> dict[str, Any]:
    """An output that the file does not describe has the shape and type that the graph gives it, if it is valid."""
    values, result = case.expected.outputs.get(name), lowering.tensors.get(name)
    dtype = case.expected.output_types.get(name, result.value.dtype if result else None)
    if values is not None:
        return _resource(values, values.shape, dtype)
    return _resource(None, result.value.shape, dtype) if result else {}


def _resource(values: Array | None, shape: tuple[int | None, ...], dtype: DType | None) -> dict[str, Any]:
    if dtype is None:
        return {}
    descriptor = {"descriptor": {"shape": shape, "dataType": dtype.name}}
    return descriptor if values is None else {"data": _data(values, shape, dtype), **descriptor}


def _data(values: Array, shape: tuple[int | None, ...], dtype: DType) -> Any:
    """A tensor that one number fills stays one number. The harness takes that for all but BigInts and packed types."""
    if values.size < 2 or any(values.strides):
        return _list_of(values.ravel().tolist())
    number = _number(values.item(0))
    if values.shape == shape and dtype.bits >= 8 and not number.endswith("n"):
        return Code(number)
    return Code(f"new Array({values.size}).fill({number})")


def _operator(node: Node, version: str) -> dict[str, Any]:
    definition = operators().get(node.op)
    slots: Mapping[str, Slot[Any]] = definition.slots(version) if definition else {}
    operand_slots = [slot for slot in slots.values() if isinstance(slot, InputSlot)]
    arguments: list[dict[str, Any]]
    if operand_slots and operand_slots[0].is_variadic:
        arguments = [{"inputs": node.inputs}]
    else:
        keys = iter(slot.name for slot in operand_slots)
        arguments = [{next(keys, "input"): name} for name in node.inputs]
    options = {name: _setting(value) for name, value in node.attributes.items()}
    for name in PARAMETERS.get(node.op, ()):
        # Where an edit has left no value that can be passed by position, this and the later ones stay options.
        if not isinstance(options.get(name), str if node.op == "cast" else int | float | list | tuple):
            break
        arguments.append({name: options.pop(name)})
    if options or node.named_inputs:
        arguments.append({"options": {**options, **node.named_inputs}})
    gives_list = any(isinstance(slot, OutputSlot) and slot.is_variadic for slot in slots.values())
    outputs = node.outputs if gives_list or len(node.outputs) != 1 else node.outputs[0]
    return {"name": node.op, "arguments": arguments, "outputs": outputs}


def _setting(value: Any) -> Any:
    """An edit holds an infinity or a NaN as text."""
    return float(value) if isinstance(value, str) and value in ("inf", "-inf", "nan") else value


def _budget(case: Case, lowering: Lowering) -> dict[str, Any] | None:
    """What the file's tolerance function returns, or None where the suite's shared function serves."""
    if own := file_budget(case.judging, case.graph):
        budget = own.budget
    elif results := [lowering.tensors[name] for name in case.graph.entry.outputs if name in lowering.tensors]:
        dtype = results[0].value.dtype
        budget = total(budgets_of(list(lowering.operator_at.values()), dtype))
        if budget.absolute and budget.ulps:  # the harness takes only one kind, so the ULPs are those of the largest
            largest = max(map(_largest_finite, case.expected.outputs.values()), default=0)
            ulp = float(np.spacing(dtype.storage(largest)))
            return {"metricType": "ATOL", "value": float(budget.absolute) + budget.ulps * ulp}
    else:
        budget = None
    if budget is None:
        return None
    if budget.absolute:
        return {"metricType": "ATOL", "value": float(budget.absolute)}
    return {"metricType": "ULP", "value": budget.ulps}


def _largest_finite(values: Array) -> float:
    return float(np.abs(values).max(where=np.isfinite(values), initial=0))


def _javascript(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Code):
        return value
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, Mapping):
        return _enclosed("{", [f"{_key(key)}: {_javascript(item)}" for key, item in value.items()], "}")
    if isinstance(value, list | tuple):
        return _enclosed("[", list(map(_javascript, value)), "]")
    return json.dumps(value) if value is None or isinstance(value, bool) else _number(value)


def _enclosed(opener: str, items: list[str], closer: str) -> str:
    line = opener + ", ".join(items) + closer
    if len(line) <= _LONGEST_LINE and "\n" not in line:
        return line
    return "\n".join([opener, indent(",\n".join(items), "  "), closer])


def _list_of(numbers: list[float]) -> Code:
    return Code("[" + ", ".join(map(_number, numbers)) + "]")


def _number(value: float) -> str:
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else json.dumps(value)
    is_big = isinstance(value, BigInt) or (abs(value) <= 2**64 and float(value) != value)
    return f"{int(value)}n" if is_big else str(int(value))


def _key(key: str) -> str:
    return key if isinstance(key, Code) or re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII) else _string(key)


def _operand_key(name: str) -> Code:
    return Code(f'"{_escape(name[0])}{name[1:]}"' if name in _KEYS_OF_A_CASE else _string(name))


def _string(text: str) -> str:
    """Besides what JSON escapes, the signs by which a page or another reader could take the text for its own."""
    return re.sub(r"[<&{:]", lambda sign: _escape(sign[0]), json.dumps(text))


def _escape(letter: str) -> str:
    return f"\\u{ord(letter):04x}"
