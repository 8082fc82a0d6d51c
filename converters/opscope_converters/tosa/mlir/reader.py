"""Reads each function of an MLIR text into a Case."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from msgspec.structs import replace as replace_fields

from opscope_converters.entry import Entry
from opscope_converters.io.files import File
from opscope_converters.io.tensor_files import read_declared
from opscope_converters.io.text import Text, removal_notes
from opscope_converters.tosa.descriptor import described, descriptor_beside
from opscope_converters.tosa.mlir import signatures
from opscope_converters.tosa.mlir.boundary import close_boundary
from opscope_converters.tosa.mlir.builder import Builder
from opscope_converters.tosa.mlir.outline import Section, sections
from opscope_converters.tosa.mlir.syntax import Function, Malformed
from opscope_converters.tosa.numbering import TYPES_1_1
from opscope_converters.tosa.versions import DRAFT, version_of
from opscope_engine.dialects import dialect_named
from opscope_engine.execute.open_sizes import lower_with_chosen_sizes
from opscope_engine.ir.block_scaling import is_block_scaled, without_scale_names
from opscope_engine.ir.case import Case, Expectation, Graph, Outcome
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.versions import Version
from opscope_engine.ir.wording import listed

_FORMER, _PRESENT = Version("0.80"), Version("1.0")


def entries(file: File, text: Text) -> Iterator[Entry]:
    line_starts = [0, *(newline.end() for newline in re.finditer("\n", text.body))]
    found = list(sections(text.body))
    is_alone = sum(len(section.functions) + len(section.failures) for section in found) == 1

    def read(section: Section, function: Function) -> Case:
        try:
            case = _case(text, line_starts, section, function)
        except Malformed as error:
            raise text.error(error.offset, str(error)) from error
        return _with_files_beside(case, file) if is_alone else case

    def fail(error: Malformed) -> Case:
        raise text.error(error.offset, str(error)) from error

    for section in found:
        readers = [(x.start, x.name, partial(read, section, x)) for x in section.functions]
        readers += [(start, name, partial(fail, error)) for start, name, error in section.failures]
        for _, name, reader in sorted(readers, key=lambda item: item[0]):
            yield Entry(file.path, name, "tosa", reader)


def _case(text: Text, line_starts: Sequence[int], section: Section, function: Function) -> Case:
    builder = Builder(text, line_starts, section, function)
    builder.build()
    checks = close_boundary(builder)
    graph, notes = _graph(builder)
    if builder.elided:
        some = listed([*builder.elided[:3], "others"] if len(builder.elided) > 4 else builder.elided)
        notes.append(f"The text leaves out the values of the constants {some}, so they are inputs here.")
    return Case(
        function.name,
        graph,
        expected=Expectation(Outcome.VALID, outputs=checks.values) if checks.values else Expectation(),
        judging={"tolerances": checks.tolerances} if checks.tolerances else {},
        notes=(*removal_notes(text.removed), *section.notes, *builder.notes, *notes),
    )


def _graph(builder: Builder) -> tuple[Graph, list[str]]:
    stated = builder.section.stated_version
    version, remarks = version_of(*stated) if stated else _version_by_signatures(builder)
    for scope in builder.scopes.values():
        if version < _PRESENT:
            signatures.to_former(scope)
        else:
            if not stated:
                signatures.to_present(scope)
            signatures.make_signless(scope)
        scope.drop_unused_helpers()
    graph = Graph("tosa", version, {name: scope.block() for name, scope in builder.scopes.items()})
    if not stated and version == _PRESENT and (reason := _reason_for_draft(graph)):
        graph = replace(graph, version=DRAFT)
        remarks = (*remarks, f"The text states no version, and is read as the {DRAFT} draft: in 1.0, {reason}.")
    return graph, list(remarks)


def _version_by_signatures(builder: Builder) -> tuple[Version, tuple[str, ...]]:
    nodes = [(node, scope) for scope in builder.scopes.values() for node in scope.nodes]
    former = dict.fromkeys(node.op for node, scope in nodes if signatures.is_former(node, scope))
    if builder.has_former_constants and not former:
        former["CONST"] = None
    if not former:
        return _PRESENT, ()
    evidence = f"The signature of {listed(former)} is from before TOSA 1.0"
    if all(signatures.fits_former(node, scope) for node, scope in nodes if node.op != "CONST_SHAPE"):
        return _FORMER, (f"{evidence}, so the text is read as {_FORMER}.",)
    return _PRESENT, (f"{evidence}, and others are later. Its attributes are read as the constant operands of 1.0.",)


def _reason_for_draft(graph: Graph) -> str | None:
    """What is wrong with a graph in 1.0 that is less so in the draft."""
    for tensor in (tensor for block in graph.blocks.values() for tensor in block.tensors.values()):
        if tensor.type_name in TYPES_1_1.split() or is_block_scaled(tensor.type_name):
            return f"there is no type {tensor.type_name}"
    for node in (node for block in graph.blocks.values() for node in block.nodes):
        operator = dialect_named("tosa").operators.get(node.op)
        if operator and _PRESENT not in operator.versions and DRAFT in operator.versions:
            return f"there is no operator {node.op}"
        if node.op == "CAST" and node.attributes.get("input_unsigned"):
            return "CAST has no input_unsigned"
    problems = _problems(graph)
    if not problems or len(_problems(replace(graph, version=DRAFT))) >= len(problems):
        return None
    return problems[0]


def _problems(graph: Graph) -> list[str]:
    lowering, _ = lower_with_chosen_sizes(graph, {})
    return [*(finding.message for finding in lowering.findings), *lowering.unsupported]


def _with_files_beside(case: Case, file: File) -> Case:
    """A desc.json has the inputs. Without one, a test.mlir takes the input-N.npy that lie beside it."""
    entry = case.graph.entry
    if descriptor := descriptor_beside(file):
        inputs, outputs = list(map(entry.name_for, descriptor.ifm_name)), list(map(entry.name_for, descriptor.ofm_name))
        is_named = descriptor.tosa_file.endswith(file.name)
        if is_named or (set(inputs) <= set(entry.inputs) and set(outputs) == set(entry.outputs)):
            return described(case, replace_fields(descriptor, ifm_name=inputs, ofm_name=outputs), file)
    return _with_inputs_beside(case, file) if file.name == "test.mlir" else case


def _with_inputs_beside(case: Case, file: File) -> Case:
    entry, inputs, notes = case.graph.entry, {}, list(case.notes)
    for number, name in enumerate(without_scale_names(entry, entry.inputs)):
        for tensor_name, ending in ((name, ".npy"), (entry.tensors[name].scale, "_scale.npy")):
            if tensor_name and (tensor_file := file.beside(f"input-{number}{ending}")):
                tensor = entry.tensors[tensor_name]
                try:
                    inputs[tensor_name] = fit_data(read_declared(tensor_file, tensor), tensor)
                except Unreadable as error:
                    notes.append(f"{tensor_file.name} lies beside the text but is not used: {error}.")
    return replace(case, inputs=inputs, notes=tuple(notes))
