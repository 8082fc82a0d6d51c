"""Writes a Case as a TestModel, in the form of 2022, which Android's test harness compiles."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from textwrap import indent

import numpy as np

from opscope_converters.nnapi.functions import FUNCTION_PREFIX
from opscope_converters.nnapi.marks import marked_comment
from opscope_converters.nnapi.model import operand_name
from opscope_engine.dialects.nnapi.base import nnapi
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.case import Block, Case, Node, Outcome, Quantization, Tensor
from opscope_engine.ir.dtypes import Array

_C_TYPES = {dt.BOOL: "bool8", dt.FLOAT16: "_Float16", dt.FLOAT32: "float"}
_FILE = """\
// Written by opscope.{remark}
// clang-format off
#include <limits>
#include "TestHarness.h"
using namespace test_helper;

namespace generated_tests::{namespace} {{

const TestModel& {function}() {{
    static TestModel model = {model};
    return model;
}}

const auto registered = TestModelManager::get().add("{namespace}", {function}());

}}  // namespace generated_tests::{namespace}
"""


def source_of(case: Case, stem: str) -> str:
    """`stem` tells this test from others that are linked with it."""
    function = _identifier(case.name)
    if not function.startswith(FUNCTION_PREFIX):
        function = f"{FUNCTION_PREFIX}_{function}"
    return _FILE.format(
        remark=" It computed the expected values too." if case.expected.is_computed else "",
        namespace=f"opscope_{_identifier(stem)}{function.removeprefix(FUNCTION_PREFIX)}",
        function=function,
        model=indent(_model(case), "    ").lstrip(),
    )


def _model(case: Case) -> str:
    main, *referenced = (_SubgraphWriter(case, block).source() for block in case.graph.blocks.values())
    marks = {}
    if case.graph.version:
        marks["version"] = str(case.graph.version)
    if case.expected.outcome is None:
        marks["outcome"] = "none"
    if case.expected.is_computed:
        marks["expected"] = "computed"
    fields = {
        "main": main,
        "referenced": _braced(referenced),
        "isRelaxed": _literal(bool(case.judging.get("relaxed"))),
        "expectedMultinomialDistributionTolerance": _literal(float(case.judging.get("multinomial", 0))),
        "expectFailure": _literal(case.expected.outcome is Outcome.ERROR),
        "minSupportedVersion": "TestHalVersion::UNKNOWN",
    }
    return _record(fields, marked_comment("", marks))


class _SubgraphWriter:
    """The writer of one block. An operand whose name is not that of its new place keeps the name in a mark."""

    def __init__(self, case: Case, block: Block) -> None:
        self.block, self.is_main = block, block is case.graph.entry
        self.callees = list(case.graph.blocks)[1:]
        self.values = {**case.expected.outputs, **case.inputs} if self.is_main else {}
        self.ignored = case.expected.ignored if self.is_main else frozenset()
        self.computed = case.expected.outputs if case.expected.is_computed else {}
        self.consumers = Counter(name for node in block.nodes for name in node.inputs)
        used = (name for node in block.nodes for name in (*node.inputs, *node.outputs))
        # A name that is used and not declared gets an index past the last operand, and so stays a fault.
        names = dict.fromkeys((*block.tensors, *used, *block.inputs, *block.outputs))
        self.indexes = {name: index for index, name in enumerate(names)}

    def source(self) -> str:
        fields = {
            "operands": _braced(map(self._operand, self.block.tensors.values())),
            "operations": _braced(map(self._operation, self.block.nodes)),
            "inputIndexes": self._index_list(self.block.inputs),
            "outputIndexes": self._index_list(self.block.outputs),
        }
        return _record(fields, "" if self.is_main else marked_comment(self.block.name, {}))

    def _operation(self, node: Node) -> str:
        inputs, outputs = self._index_list(node.inputs), self._index_list(node.outputs)
        return _record({"type": f"TestOperationType::{_identifier(node.op)}", "inputs": inputs, "outputs": outputs})

    def _operand(self, tensor: Tensor) -> str:
        lifetime, data = self._lifetime(tensor), self._data(tensor)
        quantization = tensor.quantization or Quantization((0.0,))
        is_per_channel = quantization.axis is not None
        channels = f".scales = {_literals(map(float, quantization.scales))}, .channelDim = {quantization.axis}"
        fields = {
            "type": f"TestOperandType::{nnapi.type_name(tensor, tensor.dtype)}",
            "dimensions": _literals(self._dimensions(tensor, data)),
            "numberOfConsumers": str(self.consumers[tensor.name]),
            "scale": _literal(0.0 if is_per_channel else float(quantization.scales[0])),
            "zeroPoint": str(quantization.zero_point),
            "lifetime": f"TestOperandLifeTime::{lifetime}",
            "channelQuant": _braced([channels] if is_per_channel else []),
            "isIgnored": _literal(tensor.name in self.ignored),
        }
        if data is not None:
            fields["data"] = _buffer(data, tensor.dtype or dt.FLOAT32)
        marks = {}
        if tensor.name != operand_name(self.indexes[tensor.name]):
            marks["name"] = tensor.name
        if data is not None and data.size == 0 and lifetime != "SUBGRAPH_OUTPUT":
            marks["data"] = "empty"  # Android has no empty input or constant, and takes it for an omitted one
        return _record(fields, marked_comment(tensor.label, marks))

    def _lifetime(self, tensor: Tensor) -> str:
        if tensor.is_omitted:
            return "NO_VALUE"
        if tensor.subgraph is not None:
            return "SUBGRAPH"
        if tensor.name in self.block.inputs:
            return "SUBGRAPH_INPUT"
        if tensor.data is not None:
            return "CONSTANT_COPY"
        return "SUBGRAPH_OUTPUT" if tensor.name in self.block.outputs else "TEMPORARY_VARIABLE"

    def _data(self, tensor: Tensor) -> Array | None:
        if tensor.subgraph in self.callees:
            return np.array(self.callees.index(tensor.subgraph))
        return self.values.get(tensor.name) if tensor.data is None else tensor.data

    def _dimensions(self, tensor: Tensor, data: Array | None) -> Iterable[int]:
        """The harness counts values by the dimensions, so the data's shape fills in what is open, if it is known."""
        is_open = tensor.shape is None or None in tensor.shape
        if is_open and data is not None and (data.ndim > 1 or tensor.name in self.computed):
            return data.shape
        return (size or 0 for size in tensor.shape or ())

    def _index_list(self, names: Iterable[str]) -> str:
        return _literals(self.indexes[name] for name in names)


def _buffer(data: Array, dtype: dt.DType) -> str:
    values = data.astype(np.float64) if dtype.is_float else data
    c_type = _C_TYPES.get(dtype, f"{dtype.name}_t")
    return f"TestBuffer::createFromVector<{c_type}>({_literals(values.ravel().tolist())})"


def _literal(value: float) -> str:
    if not isinstance(value, float):
        return str(value).lower()
    if math.isfinite(value):
        return f"{value!r}f"
    sign, name = "-" if value < 0 else "", "quiet_NaN" if math.isnan(value) else "infinity"
    return f"{sign}std::numeric_limits<float>::{name}()"


def _literals(values: Iterable[float]) -> str:
    return _braced(map(_literal, values))


def _braced(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _record(fields: Mapping[str, str], comment: str = "") -> str:
    lines = ",\n".join(f".{name} = {value}" for name, value in fields.items())
    return f"{{{comment}\n{indent(lines, '    ')}\n}}"


def _identifier(text: str) -> str:
    return re.sub(r"\W", "_", text, flags=re.ASCII)
