"""desc.json: a test's inputs, its expected results, and whether it should fail."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct

from opscope_converters.io.files import File
from opscope_converters.io.relaxed_json import Document
from opscope_converters.io.tensor_files import read_tensor
from opscope_converters.io.text import unwrapped
from opscope_converters.tosa.recipes import lazy_note, recipes_in
from opscope_engine.ir.case import Case, Expectation, Outcome, Tensor
from opscope_engine.ir.data import try_reshape
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable

_RETURN_CODES = {0: Outcome.VALID, 1: Outcome.UNPREDICTABLE, 2: Outcome.ERROR}
_NAMED_RULE = re.compile(r"ERRORIF_([A-Za-z0-9]+)")


class Descriptor(Struct):
    tosa_file: str = ""
    ifm_name: list[str] = []
    ifm_file: list[str] = []
    ofm_name: list[str] = []
    ofm_file: list[str] = []
    expected_result_file: list[str] = []
    expected_computed_by: str = ""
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
    described = PurePosixPath(descriptor.tosa_file.replace("\\", "/"))
    is_for_another = described.stem not in ("", PurePosixPath(graph.name).stem) and graph.beside(described.name)
    return None if is_for_another else descriptor


def described(case: Case, descriptor: Descriptor, graph: File) -> Case:
    """The descriptor is trusted over the test's name."""
    tensors = case.graph.entry.tensors
    inputs = _tensors(graph, tensors, descriptor.ifm_name, descriptor.ifm_file)
    lacking = [name for name in case.graph.entry.inputs if name in tensors and name not in inputs]
    recipes = (
        {name: recipe for name, recipe in recipes_in(descriptor.meta).items() if name in lacking} if lacking else {}
    )
    inputs |= {name: data for name, recipe in recipes.items() if (data := recipe.values(tensors[name])) is not None}
    lazy = {name: recipe for name, recipe in recipes.items() if name not in inputs}
    notes = [lazy_note(lazy)] if lazy else []
    notes += [
        f"desc.json names {file} for {name}, but that file is not there."
        for name, file in zip(descriptor.ifm_name, descriptor.ifm_file, strict=False)
        if name not in inputs and name not in lazy
    ]
    outcome = _RETURN_CODES.get(descriptor.expected_return_code, Outcome.ERROR)
    if descriptor.expected_failure and outcome is Outcome.VALID:
        outcome = Outcome.ERROR
    if outcome is Outcome.VALID:
        # A raw test keeps the reference's results under the names to which a run would write.
        files = descriptor.expected_result_file or descriptor.ofm_file
        outputs = _tensors(graph, tensors, descriptor.ofm_name, files)
        notes += [
            f"desc.json names {file} as the expected {name}, but that file is not there."
            for name, file in zip(descriptor.ofm_name, descriptor.expected_result_file, strict=False)
            if name not in outputs
        ]
        is_whole = len(outputs) == len(descriptor.ofm_name)
        expected = Expectation(outcome, outputs=outputs if is_whole else {})
    else:
        rule = descriptor.test_details.get("ERRORIF") or case.expected.rule
        expected = Expectation(outcome, str(rule) if rule and outcome is Outcome.ERROR else None)
    return replace(
        case,
        inputs={name: data for name, data in inputs.items() if name in case.graph.entry.inputs},
        input_ranges={name: limits for name, recipe in lazy.items() if (limits := recipe.range(name))},
        expected=replace(expected, is_computed=bool(descriptor.expected_computed_by)),
        judging={"compliance": descriptor.meta.get("compliance", {})},
        notes=(*case.notes, *notes),
    )


def _tensors(graph: File, tensors: Mapping[str, Tensor], names: list[str], files: list[str]) -> dict[str, Array]:
    """Converted suites keep the .npy names in desc.json for files that are .json on disk."""
    found = {}
    for name, file_name in zip(names, files, strict=False):
        if file := graph.beside(file_name) or graph.beside(f"{file_name.removesuffix('.npy')}.json"):
            tensor = tensors.get(name, Tensor(name))
            data = read_tensor(file, tensor.dtype, name)
            shaped = try_reshape(data, tensor.shape)
            found[name] = data if shaped is None else shaped
    return found
