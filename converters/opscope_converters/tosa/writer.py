"""Writes what lies beside a TOSA graph file, as Arm's tools take it: a desc.json, and tensors as .npy."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opscope_converters.io.bit_packing import to_npy_elements
from opscope_converters.tosa.graph_writer import json_bytes
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.execute.lowering import lower
from opscope_engine.execute.open_sizes import lower_with_chosen_sizes
from opscope_engine.execute.synthetic import synthesize
from opscope_engine.ir.block_scaling import without_scale_names
from opscope_engine.ir.case import Block, Case, Graph, Outcome, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.versions import Version

_RETURN_CODES = {Outcome.UNPREDICTABLE: 1, Outcome.ERROR: 2}


def with_all_inputs(case: Case) -> Case:
    """Those that the case lacks are made up, as by a run with seed 0."""
    if all(name in case.inputs for name in case.graph.entry.inputs):
        return case
    lowering, _ = lower_with_chosen_sizes(case.graph, case.inputs)
    return replace(case, inputs={**synthesize(lowering, 0, case.input_ranges), **case.inputs})


def with_settled_sizes(case: Case) -> Graph:
    """The graph with the sizes that its open ones have on the case's inputs, since Arm's model needs every one."""
    graph = case.graph
    open_names = {name: _open_tensors(block, graph.version) for name, block in graph.blocks.items()}
    if not any(open_names.values()):
        return graph
    shapes = {(x.block, x.tensor.name): x.value.shape for x in lower(graph, case.inputs).tensors.values()}
    blocks = {}
    for block in graph.blocks.values():
        tensors = dict(block.tensors)
        for name in open_names[block.name]:
            if (block.name, name) in shapes:
                tensors[name] = replace(tensors[name], shape=shapes[block.name, name])
            elif graph.version < "1.1" and tensors[name].shape is not None:
                raise Unsupported(f"a size of {name} is open and this run does not settle it; only MLIR can state that")
        blocks[block.name] = replace(block, tensors=tensors)
    return replace(graph, blocks=blocks)


def _open_tensors(block: Block, version: Version) -> list[str]:
    """In 0.80, Arm's own files leave a size of RESHAPE's result open."""
    inferred = {name for node in block.nodes if node.op == "RESHAPE" and version == "0.80" for name in node.outputs}
    return [name for name, x in block.tensors.items() if x.shape is None or (None in x.shape and name not in inferred)]


def companion_files(case: Case, graph_name: str, prefix: str = "") -> dict[str, bytes]:
    """The files by their names, which start with `prefix`. Expected outputs are written where the case has them."""
    graph, expected, entry = case.graph, case.expected, case.graph.entry
    input_names, output_names = without_scale_names(entry, entry.inputs), without_scale_names(entry, entry.outputs)
    input_files = _file_names(entry, input_names, f"{prefix}input")
    expected_files = _file_names(entry, output_names, f"{prefix}expected")
    descriptor: dict[str, Any] = {
        "tosa_file": graph_name,
        "ifm_name": input_names,
        "ifm_file": [input_files[name] for name in input_names],
        "ofm_name": output_names,
        "ofm_file": [f"{prefix}result-{number}.npy" for number in range(len(output_names))],
        "expected_failure": expected.outcome in _RETURN_CODES,
    }
    if expected.outcome in _RETURN_CODES:
        descriptor["expected_return_code"] = _RETURN_CODES[expected.outcome]
    if expected.rule:
        descriptor["test_details"] = {"ERRORIF": expected.rule}
    if expected.is_computed:
        descriptor["expected_computed_by"] = "opscope"
    if expected.outputs:
        descriptor["expected_result_file"] = [expected_files[name] for name in output_names]
        if case.as_filed and (tolerances := case.judging.get("tolerances")):
            descriptor["expected_tolerances"] = tolerances
        if case.as_filed and (compliance := case.judging.get("compliance")):
            descriptor["meta"] = {"compliance": compliance}
    tensors = {
        files[name]: _npy(given[name], entry.tensors.get(name, Tensor(name)), graph.version)
        for files, given in ((input_files, case.inputs), (expected_files, expected.outputs))
        for name in files
        if name in given
    }
    return {f"{prefix}desc.json": json_bytes(descriptor), **tensors}


def _file_names(block: Block, names: Sequence[str], stem: str) -> dict[str, str]:
    """The scales of a block-scaled tensor lie in a second file, which desc.json does not list."""
    files = {}
    for number, name in enumerate(names):
        files[name] = f"{stem}-{number}.npy"
        if name in block.tensors and (scale := block.tensors[name].scale):
            files[scale] = f"{stem}-{number}_scale.npy"
    return files


def _npy(values: Array, tensor: Tensor, version: Version) -> bytes:
    """Each version has its own ways with the types that NumPy lacks, and the early ones with narrow integers."""
    dtype = tensor.dtype
    # Some of Arm's early results are finer than their declared type, or lie outside it, and stay as they are.
    if dtype and dtype.is_float and version < "1.0":
        values = values.astype(dtype.storage)
    elif dtype and (dtype.is_float or np.all((values >= dtype.min) & (values <= dtype.max))):
        values = values.astype(dtype.storage) if np.shape(values) != tensor.shape else fit_data(values, tensor)
        if dtype.is_float:
            values = to_npy_elements(values, dtype)
        elif version >= "1.0" and (
            declared := tosa.dtype_named(str(tensor.type_name))
        ):  # unsigned values are stored as signed ones
            values = values.astype(declared.storage)
        elif version <= "0.60" and dtype.is_integer and dtype.bits < 32:
            values = values.astype(np.int32)
    stream = io.BytesIO()
    np.save(stream, np.asarray(values, order="C"), allow_pickle=False)
    return stream.getvalue()
