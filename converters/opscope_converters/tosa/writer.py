"""Writes what lies beside a TOSA graph file, as Arm's tools take it: a desc.json, and tensors as .npy."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from opscope_converters.io.bit_packing import to_npy_elements
from opscope_converters.tosa.graph_writer import json_bytes
from opscope_engine.dialects.tosa.base import tosa
from opscope_engine.execute.open_sizes import lower_with_chosen_sizes
from opscope_engine.execute.synthetic import synthesize
from opscope_engine.ir.block_scaling import without_scale_names
from opscope_engine.ir.case import Block, Case, Outcome, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.versions import Version

_RETURN_CODES = {Outcome.UNPREDICTABLE: 1, Outcome.ERROR: 2}


def companion_files(case: Case, graph_name: str, prefix: str = "") -> dict[str, bytes]:
    """The files by their names, which start with `prefix`.

    Inputs that the case lacks are made up as a run with seed 0 does. Expected outputs are written where it has them.
    """
    graph, expected, entry = case.graph, case.expected, case.graph.entry
    inputs = dict(case.inputs)
    if any(name not in inputs for name in entry.inputs):
        inputs = synthesize(lower_with_chosen_sizes(graph, inputs)[0], 0, case.input_ranges) | inputs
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
        for files, given in ((input_files, inputs), (expected_files, expected.outputs))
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
    if dtype := tensor.dtype:
        values = values.astype(dtype.storage) if np.shape(values) != tensor.shape else fit_data(values, tensor)
        if version >= "1.0" and dtype.is_float:
            values = to_npy_elements(values, dtype)
        elif version >= "1.0" and tensor.type_name in tosa.types:  # unsigned values are stored as signed ones
            values = values.astype(tosa.types[tensor.type_name].storage)
        elif version <= "0.60" and dtype.is_integer and dtype.bits < 32:
            values = values.astype(np.int32)
    stream = io.BytesIO()
    np.save(stream, np.asarray(values, order="C"), allow_pickle=False)
    return stream.getvalue()
