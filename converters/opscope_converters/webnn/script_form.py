"""Reads the JavaScript form, in which each case is an object with a name and a graph of operators."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar
from typing import Literal as OneOf

import msgspec
from msgspec import Struct

from opscope_converters.entry import Entry
from opscope_converters.io.files import File
from opscope_converters.io.text import Text, removal_notes
from opscope_converters.webnn.literals import Literal, Parser, Scope
from opscope_converters.webnn.operands import PARAMETERS, CaseBuilder, OperandRecord
from opscope_converters.webnn.outline import Found, Outline, Script
from opscope_converters.webnn.tolerance_function import budget_from, function_of
from opscope_engine.dialects.webnn.tolerance import FileBudget
from opscope_engine.ir.case import Case, Node, Outcome, Source
from opscope_engine.ir.errors import Unreadable, Unsupported

T = TypeVar("T")

VERSION = "2025"
_LONGEST_NAME = 1000


class Descriptor(Struct):
    dataType: str
    shape: tuple[int, ...] | None = None
    dimensions: tuple[int, ...] = ()


class ResourceRecord(Struct):
    descriptor: Descriptor
    data: Any = None
    constant: bool = False

    def as_operand(self) -> OperandRecord:
        shape = self.descriptor.dimensions if self.descriptor.shape is None else self.descriptor.shape
        return OperandRecord(self.descriptor.dataType, self.data, shape, constant=self.constant)


class OperatorRecord(Struct):
    name: str
    arguments: list[dict[str, Any] | None]
    outputs: str | list[str]


class GraphRecord(Struct):
    inputs: dict[str, Any]
    operators: list[Any]
    expectedOutputs: dict[str, Any]


class Marks(Struct, frozen=True):
    """What a test that opscope wrote says under the key `opscope`, which the suite's harness ignores."""

    version: OneOf["2024", "2025"] = "2025"
    outcome: OneOf["valid", "error", "unpredictable", "none"] = "valid"
    expected: OneOf["stated", "computed"] = "stated"


class TestRecord(Struct):
    graph: Any
    name: str = ""
    opscope: Marks = Marks()


def entries(file: File, text: Text) -> Iterator[Entry]:
    script, outline = Script(text.body, text.removed), Outline(text.body)
    scope, cases = Scope(script, outline), outline.cases
    if not cases:
        raise Unreadable("every WebNN case in this file is inside a comment or a string")
    for found, following in pairwise([*cases, Found(len(script.body))]):
        name = _name(scope, found, following.start)
        yield Entry(file.path, name, "webnn", partial(_read, scope, found, following.start, name))


def _name(scope: Scope, found: Found, end: int) -> str:
    try:
        parser = Parser(scope, found.name or found.start, end)
        name = parser.expression() if found.name else parser.object().get("name")
    except (Unreadable, Unsupported):
        name = None
    return (
        name[:_LONGEST_NAME] if isinstance(name, str) and name else f"case at line {scope.script.line_at(found.start)}"
    )


def _read(scope: Scope, found: Found, end: int, name: str) -> Case:
    if found.code is not None:
        cause = (
            f"the code at line {scope.script.line_at(found.code)} builds this case, and opscope never runs a test file"
        )
        raise Unsupported(scope.script.placed(found.start, cause))
    test = Parser(scope, found.start, end).object()
    return _with_file_budget(_CaseReader(scope.script).case(name, test), scope, found, test["graph"])


def _with_file_budget(case: Case, scope: Scope, found: Found, graph: Literal) -> Case:
    try:
        if (function := function_of(scope, found.holder)) is None:
            return case
        name, start = function
        return replace(case, judging=FileBudget.settings(name, budget_from(scope, name, start, graph), case.graph))
    except (Unreadable, Unsupported) as error:
        note = f"The file's tolerance function was not worked out: {error}. Each operator has its usual budget instead."
        return replace(case, notes=(*case.notes, note))


class _CaseReader:
    def __init__(self, script: Script) -> None:
        self.script, self.builder = script, CaseBuilder(VERSION)

    def case(self, name: str, test: Literal) -> Case:
        with self._typed("the case", test, TestRecord, test) as record:
            fields, marks = record.graph, record.opscope
        self.builder.version = marks.version
        with self._typed("graph", fields, GraphRecord, test) as graph:
            pass
        for key, resource in graph.inputs.items():
            with self._typed(f"the input {key}", resource, ResourceRecord, fields) as given:
                self.builder.add_input(key, given.as_operand(), self._source(resource))
        for key, resource in graph.expectedOutputs.items():
            if resource == {}:  # opscope writes this for an invalid graph, whose result has no shape or type
                continue
            with self._typed(f"the output {key}", resource, ResourceRecord, fields) as expected:
                self.builder.expect(key, expected.as_operand())
        nodes = []
        for number, call in enumerate(graph.operators, 1):
            with self._typed(f"operator {number}", call, OperatorRecord, fields) as operator:
                nodes.append(self._node(operator, call, graph.expectedOutputs))
        case = self.builder.case(name, nodes, list(graph.expectedOutputs), removal_notes(self.script.removed))
        outcome, is_computed = None if marks.outcome == "none" else Outcome(marks.outcome), marks.expected == "computed"
        return replace(case, expected=replace(case.expected, outcome=outcome, is_computed=is_computed))

    def _node(self, operator: OperatorRecord, call: Literal, expected: Mapping[str, Literal]) -> Node:
        op, parameters = operator.name, iter(PARAMETERS.get(operator.name, ()))
        inputs: list[str] = []
        attributes, named = {}, {}
        for key, value in (pair for argument in operator.arguments for pair in (argument or {}).items()):
            if isinstance(value, dict):
                for option, setting in value.items():
                    if setting is None or not self.builder.takes_operand(op, option):
                        attributes[option] = setting
                    elif isinstance(setting, str):
                        named[option] = setting
                    else:
                        raise Unreadable(f"the option {option} must name an operand")
            elif isinstance(value, str) and not (op == "cast" and inputs):
                inputs.append(value)
            elif isinstance(value, list) and op == "concat" and not inputs:
                inputs += msgspec.convert(value, list[str])
            else:
                attributes[next(parameters, key)] = value
        outputs = [operator.outputs] if isinstance(operator.outputs, str) else operator.outputs
        for name in outputs:
            if name not in self.builder.tensors:  # the checker reports one that is made twice
                self.builder.add_result(name, self._source(expected.get(name, call)))
        return Node(op, tuple(inputs), tuple(outputs), attributes, named, source=self._source(call))

    @contextmanager
    def _typed(self, subject: str, value: Any, kind: type[T], parent: Literal) -> Iterator[T]:
        """Places whatever is wrong with a part of the case, or with what the block makes of it."""
        try:
            yield msgspec.convert(value, kind)
        except (msgspec.ValidationError, Unreadable) as error:
            cause = str(error).replace("`", "").replace(" - at $.", " at ")
            at = value if isinstance(value, Literal) else parent
            raise Unreadable(self.script.placed(at.start, f"{subject}: {cause}")) from error

    def _source(self, literal: Literal) -> Source:
        return self.script.source(literal.start, literal.end)
