"""Writing a TOSA case in each of its forms, and what must stay the same."""

import numpy as np

from opscope_converters import load
from opscope_converters.formats import write_test
from opscope_converters.tosa.graph_writer import graph_record
from opscope_engine.ir.dtypes import MXINT8
from opscope_engine.opdef.rules.wiring import restates_input

NAMES = ("test.json", "test.tosa", "test.mlir")


def write(case, folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, data in write_test(case, name).items():
        (folder / file_name).write_bytes(data)
    return folder / name


def rewritten(case, folder, name):
    (entry,) = load(write(case, folder, name))
    return entry.read()


def contents(case):
    """All that a case states, in a form that == compares, with defaults filled in and in no order.

    MLIR has no place for a tensor that nothing uses, nor for a constant whose values come from an input.
    """
    record, blocks = graph_record(case.graph), {}
    for stated in record.get("blocks") or [block for region in record["regions"] for block in region["blocks"]]:
        block = case.graph.blocks[stated["name"]]
        nodes = [x for x, node in zip(stated["operators"], block.nodes, strict=True) if not restates_input(block, node)]
        used = {*block.inputs, *block.outputs, *(name for x in nodes for name in (*x["inputs"], *x["outputs"]))}
        tensors = {x["name"]: x for x in (*stated["tensors"], *stated.get("shapes", ())) if x["name"] in used}
        for name, tensor in tensors.items():
            if name in block.inputs or not tensor.get("data"):
                tensor.pop("data", None)
        blocks[block.name] = (block.inputs, block.outputs, tensors, sorted(map(repr, nodes)))
    expected = case.expected
    stated = (expected.outcome, expected.rule, expected.is_computed, _values(expected.outputs, case))
    return case.graph.version, blocks, _values(case.inputs, case), stated


def _values(tensors, case):
    """A decimal in a JSON file stands for the nearest value of its type, and MXINT8 has only one zero."""
    declared = case.graph.entry.tensors
    tensors = {name: x + 0.0 if declared[name].dtype is MXINT8 else x for name, x in tensors.items()}
    return {name: repr(np.asarray(x, declared[name].dtype.storage).ravel().tolist()) for name, x in tensors.items()}
