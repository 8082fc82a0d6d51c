"""Reads the JSON form of 2024, in which each case is one operator that only the case's name tells."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import Struct

from opscope_converters.entry import Entry
from opscope_converters.io.files import File
from opscope_converters.io.relaxed_json import Document, KeyPath
from opscope_converters.io.text import Text, removal_notes
from opscope_converters.webnn.damaged_json import parts_of
from opscope_converters.webnn.operands import CaseBuilder, OperandRecord, operators
from opscope_engine.ir.case import Case, Node
from opscope_engine.ir.errors import Unreadable

_OPERAND_ORDER = """condition trueValue trueValues falseValue falseValues start step a b input x filter slope indices
mean variance weight recurrentWeight hiddenState cellState""".split()
_NAME = re.compile(r'"name"\s*+:\s*+"([^"\n]{1,1000}+)"')


class TestRecord(Struct):
    name: str
    inputs: dict[str, Any] | list[Any]
    expected: dict[str, Any] | list[Any] = []
    options: dict[str, Any] = {}


class FileRecord(Struct):
    tests: list[Any]


def entries(file: File, text: Text) -> Iterator[Entry]:
    try:
        document = Document(text)
    except Unreadable as error:
        yield from _surviving_entries(file, text, error)
        return
    notes = removal_notes(document.removed)
    for number, test in enumerate(document.typed(document.value, FileRecord).tests):
        name = test.get("name") if isinstance(test, dict) else None
        read = partial(_case, document, test, ("tests", number), notes)
        yield Entry(file.path, name if isinstance(name, str) else f"test {number + 1}", "webnn", read)


def _surviving_entries(file: File, text: Text, fault: Unreadable) -> Iterator[Entry]:
    """The cases of a file with a syntax error, each read alone. A fault that lies in none gets an entry of its own."""
    if not (parts := parts_of(text)):
        raise fault
    has_failure = False
    for number, part in enumerate(parts, 1):
        named = next(filter(_operator_in, _NAME.findall(part.body)), None)
        name = named or f"test {number}"
        try:
            document = Document(part)
            if document.before or document.after.strip():
                raise part.error(len(document.before) or document.end, "a bracket or a key of this case is damaged")
        except Unreadable as error:
            has_failure = True
            yield replace(Entry.failing(file.path, name, error, "webnn"), is_failure=not named)
            continue
        stated = document.value.get("name") if isinstance(document.value, dict) else None
        read = partial(_case, document, document.value, (), removal_notes(text.removed))
        yield Entry(file.path, stated if isinstance(stated, str) else name, "webnn", read)
    if not has_failure:
        yield Entry.failing(file.path, "the text between the cases", fault, "webnn")


def _case(document: Document, fields: Any, path: KeyPath, notes: tuple[str, ...]) -> Case:
    test, builder = document.typed(fields, TestRecord, path), CaseBuilder("2024")
    op = _operator_in(test.name)
    if op is None:
        raise document.error((*path, "name"), f"no word of {test.name!r} names a WebNN operator")

    def add_input(group: str, key: str | int, fields: Any) -> str:
        at = (*path, group, key)
        with _operand(document, fields, at) as record:
            name = key if isinstance(key, str) else record.name or f"input{key}"
            return builder.add_input(name, record, document.source(at))

    def add_output(default_name: str, fields: Any, at: KeyPath) -> str:
        with _operand(document, fields, at) as record:
            builder.expect(record.name or default_name, record)
            return builder.add_result(record.name or default_name, document.source(at))

    given = _in_call_order(test.inputs) if isinstance(test.inputs, dict) else enumerate(test.inputs)
    inputs = tuple(add_input("inputs", key, value) for key, value in given)
    attributes = {key: value for key, value in fields.items() if key not in TestRecord.__struct_fields__}
    named = {}
    for key, value in test.options.items():
        if not builder.takes_operand(op, key):
            attributes[key] = value
        elif isinstance(value, dict):
            named[key] = add_input("options", key, {"constant": True, **value})
        else:  # gemm's c was once a plain number
            named[key] = add_input("options", key, {"constant": True, "type": "float32", "data": value})
    if isinstance(test.expected, dict):
        outputs = [add_output("output", test.expected, (*path, "expected"))]
    else:
        outputs = [add_output(f"output{n}", item, (*path, "expected", n)) for n, item in enumerate(test.expected)]
    outputs = outputs or [builder.add_result("output", None)]
    node = Node(op, inputs, tuple(outputs), attributes, named, source=document.source(path))
    return builder.case(test.name, [node], outputs, notes)


def _operator_in(name: str) -> str | None:
    return next((word for word in re.findall(r"\w+", name) if word in operators()), None)


def _in_call_order(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
    """The suite goes by the order of the keys. The usual names say the same, even after a tool has sorted them."""
    are_usual = set(inputs) <= set(_OPERAND_ORDER)
    return [(name, inputs[name]) for name in (_OPERAND_ORDER if are_usual else inputs) if name in inputs]


@contextmanager
def _operand(document: Document, fields: Any, path: KeyPath) -> Iterator[OperandRecord]:
    record = document.typed(fields, OperandRecord, path)
    try:
        yield record
    except Unreadable as error:
        raise document.error(path, str(error)) from error
