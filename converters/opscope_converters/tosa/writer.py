"""Writes what lies beside a TOSA graph file, as Arm's tools take it: a desc.json, and tensors as .npy."""

import io
from typing import Any

import numpy as np

from opscope_converters.tosa.graph_writer import json_bytes
from opscope_engine.execute.lowering import lower
from opscope_engine.execute.synthetic import synthesize
from opscope_engine.ir.case import Case, Outcome, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import FLOAT8_E5M2, Array
from opscope_engine.ir.versions import Version

_RETURN_CODES = {Outcome.UNPREDICTABLE: 1, Outcome.ERROR: 2}


def companion_files(case: Case, graph_name: str, prefix: str = "") -> dict[str, bytes]:
    """The files by their names, which start with `prefix`.

    Inputs that the case lacks are made up as a run with seed 0 does. Expected outputs are written where it has them.
    """
    graph, expected, entry = case.graph, case.expected, case.graph.entry
    inputs = dict(case.inputs)
    if any(name not in inputs for name in entry.inputs):
        inputs = synthesize(lower(graph, inputs), 0, case.input_ranges) | inputs
    input_files = {name: f"{prefix}input-{number}.npy" for number, name in enumerate(entry.inputs)}
    expected_files = {name: f"{prefix}expected-{number}.npy" for number, name in enumerate(entry.outputs)}
    descriptor: dict[str, Any] = {
        "tosa_file": graph_name,
        "ifm_name": entry.inputs,
        "ifm_file": [input_files[name] for name in entry.inputs],
        "ofm_name": entry.outputs,
        "ofm_file": [f"{prefix}result-{number}.npy" for number in range(len(entry.outputs))],
        "expected_failure": expected.outcome in _RETURN_CODES,
    }
    if expected.outcome in _RETURN_CODES:
        descriptor["expected_return_code"] = _RETURN_CODES[expected.outcome]
    if expected.rule:
        descriptor["test_details"] = {"ERRORIF": expected.rule}
    if expected.is_computed:
        descriptor["expected_computed_by"] = "opscope"
    if expected.outputs:
        descriptor["expected_result_file"] = [expected_files[name] for name in entry.outputs]
        if compliance := case.judging.get("compliance"):
            descriptor["meta"] = {"compliance": compliance}
    tensors = {
        files[name]: _npy(given[name], entry.tensors.get(name, Tensor(name)), graph.version)
        for files, given in ((input_files, inputs), (expected_files, expected.outputs))
        for name in files
        if name in given
    }
    return {f"{prefix}desc.json": json_bytes(descriptor), **tensors}


def _npy(values: Array, tensor: Tensor, version: Version) -> bytes:
    """Each version has its own ways with the types that NumPy lacks, and the early ones with narrow integers."""
    if dtype := tensor.dtype:
        values = values.astype(dtype.storage) if np.shape(values) != tensor.shape else fit_data(values, tensor)
        if version >= "1.0" and dtype.is_float:
            values = values.astype(dtype.float_format)
            values = values.view(np.uint8) if dtype is FLOAT8_E5M2 else values
        elif version <= "0.60" and dtype.is_integer and dtype.bits < 32:
            values = values.astype(np.int32)
    stream = io.BytesIO()
    np.save(stream, np.asarray(values, order="C"), allow_pickle=False)
    return stream.getvalue()
