"""desc.json: a test's inputs, its expected results, and whether it should fail."""

import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from opscope_converters.entry import UnreadableInputs
from opscope_converters.io.files import File, OutOfReach
from opscope_converters.io.relaxed_json import Document
from opscope_converters.io.tensor_files import read_declared
from opscope_converters.io.text import unwrapped
from opscope_converters.tosa.lazy_data import LazyInputs, lazy_inputs
from opscope_engine.ir.case import Block, Case, Expectation, Outcome, Tensor
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable

_RETURN_CODES = {0: Outcome.VALID, 1: Outcome.UNPREDICTABLE, 2: Outcome.ERROR}
_NAMED_RULE = re.compile(r"ERRORIF_([A-Za-z0-9]+)")


class Descriptor(Struct):
    """The fields of desc.json that opscope reads."""

    tosa_file: str = ""
    ifm_name: list[str] = []
    ifm_file: list[str] = []
    ofm_name: list[str] = []
    ofm_file: list[str] = []
    expected_result_file: list[str] = []
    expected_computed_by: str = ""
    expected_tolerances: dict[str, tuple[float, float]] = {}
    expected_failure: bool = False
    expected_return_code: int = 0
    test_details: dict[str, Any] = {}
    meta: dict[str, Any] = {}


def named_expectation(test_name: str) -> Expectation:
    """What a test's name alone says."""
    named = _NAMED_RULE.search(test_name)
    return Expectation(Outcome.ERROR, named[1]) if named else Expectation()


def descriptor_file(graph: File) -> File | None:
    """A test that was written into another's folder has a descriptor under its own name."""
    return graph.beside(f"{PurePosixPath(graph.name).stem}-desc.json") or graph.beside("desc.json")


def descriptor_beside(graph: File) -> Descriptor | None:
    file = descriptor_file(graph)
    if file is None or file.name == graph.name:
        return None
    try:
        document = Document(unwrapped(file.read()))
        descriptor = document.typed(document.value, Descriptor)
    except Unreadable as error:
        raise Unreadable(f"desc.json: {error}") from error
    named = PurePosixPath(descriptor.tosa_file.replace("\\", "/"))
    is_for_another = named.stem not in ("", PurePosixPath(graph.name).stem) and graph.beside(named.name)
    return None if is_for_another else descriptor


def described(case: Case, descriptor: Descriptor, graph: File) -> Case:
    """The case with its data and expectations. The descriptor is trusted over the test's name."""
    block = case.graph.entry
    files = _files(block, descriptor.ifm_name, descriptor.ifm_file)
    inputs: dict[str, Array] = {}
    causes = {}
    for name, file_name in files.items():
        try:
            inputs |= _read(graph, block, name, file_name)
        except Unreadable as error:
            causes[name] = str(error)
    lacking = [block.tensors[name] for name in block.inputs if name in block.tensors and name not in inputs]
    lazy = lazy_inputs(descriptor.meta, lacking) if lacking else LazyInputs()
    absent = [
        f"desc.json names {file_name} for {name}, but that file is not there."
        for name, file_name in files.items()
        if name not in inputs and name not in lazy.names and name not in causes
    ]
    expected, notes = _expectation(case, descriptor, graph)
    case = replace(
        case,
        inputs={name: data for name, data in (inputs | lazy.values).items() if name in block.inputs},
        input_ranges=lazy.ranges,
        expected=replace(expected, is_computed=bool(descriptor.expected_computed_by)),
        judging={"compliance": descriptor.meta.get("compliance", {}), "tolerances": descriptor.expected_tolerances},
        notes=(*case.notes, *lazy.notes, *absent, *notes),
    )
    if causes:
        raise UnreadableInputs(case, causes)
    return case


def _expectation(case: Case, descriptor: Descriptor, graph: File) -> tuple[Expectation, list[str]]:
    """With a note for each expected result that is not there."""
    outcome = _RETURN_CODES.get(descriptor.expected_return_code, Outcome.ERROR)
    if descriptor.expected_failure and outcome is Outcome.VALID:
        outcome = Outcome.ERROR
    if outcome is not Outcome.VALID:
        rule = descriptor.test_details.get("ERRORIF") or case.expected.rule
        return Expectation(outcome, str(rule) if rule and outcome is Outcome.ERROR else None), []
    # A raw test keeps the reference's results under the names to which a run would write.
    block, is_stated, outputs = case.graph.entry, bool(descriptor.expected_result_file), dict[str, Array]()
    files = _files(block, descriptor.ofm_name, descriptor.expected_result_file or descriptor.ofm_file)
    for name, file_name in files.items():
        try:
            outputs |= _read(graph, block, name, file_name)
        except OutOfReach:
            if is_stated:
                raise
    notes = [
        f"desc.json names {file_name} as the expected {name}, but that file is not there."
        for name, file_name in files.items()
        if is_stated and name not in outputs
    ]
    is_whole = outputs.keys() == {*descriptor.ofm_name, *files}
    return Expectation(outcome, outputs=outputs if is_whole else {}), notes


def _files(block: Block, names: list[str], file_names: list[str]) -> dict[str, str]:
    """Each tensor's file. That of a block-scaled tensor's scales is not listed, and lies beside its values'."""
    files = dict(zip(names, file_names, strict=False))
    scales = {name: block.tensors[name].scale for name in files if name in block.tensors}
    return files | {scale: f"{files[name].removesuffix('.npy')}_scale.npy" for name, scale in scales.items() if scale}


def _read(graph: File, block: Block, name: str, file_name: str) -> dict[str, Array]:
    """Nothing if the file is not there. Converted suites keep the .npy names for files that are .json on disk."""
    file = graph.beside(file_name) or graph.beside(f"{file_name.removesuffix('.npy')}.json")
    if file is None:
        return {}
    tensor = block.tensors.get(name, Tensor(name))
    data = read_declared(file, tensor)
    shaped = try_reshape(data, tensor.shape)
    return {name: data if shaped is None else shaped}
