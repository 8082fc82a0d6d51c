"""Finds the MLIR in a text that may also hold prose, commands and a compiler's messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from opscope_converters.tosa.mlir.idioms import TERMINATORS
from opscope_converters.tosa.mlir.parser import RESULTS, Parser
from opscope_converters.tosa.mlir.syntax import Function, Malformed, Operation, Region

_SEPARATOR = re.compile(r"^[ \t]*// ?-----(?:// IR Dump.*)?[ \t]*$", re.MULTILINE)
_ALIAS = re.compile(r"^[ \t]*([#!][A-Za-z_][\w$]*)[ \t]*=[ \t]*(?:type\b)?", re.MULTILINE)
_RESOURCE = re.compile(r'((?<![\w$.-])[\w$.-]++|"[^"\n]{1,999}+")\s*+:\s*("0x\w*+")')
_STATED_VERSION = re.compile(r'(?:tosa\.fbs_version|specification_version)\s*=\s*"?(\d{1,4})\.(\d{1,4})')
_START = re.compile(
    r"(?<!:)//[^\n]*"
    r"|(?P<function>(?<![\w.])(?:\w{1,9}\.)?func\s+(?:(?:private|public|nested)\s+)?@(?P<name>[\w$.-]*+))"
    r'(?="|\s*+\((?!\.\.\.|\N{HORIZONTAL ELLIPSIS}))'  # prose names a function without its arguments
    r'|(?P<generic>"(?:\w{1,9}\.)?func"\s*\()'
    r"|(?P<current>see current operation:)"
    rf'|(?P<operation>{RESULTS}\s*"?[a-z_]\w*+\.\w|"tosa\.\w+"\s*\('
    r"|^[ \t]*+(?:tosa\.[\w.]++ +[%@]|check\.expect|(?:func\.)?return +%))",
    re.MULTILINE,
)
_QUOTE_MARKS = re.compile(r"^(?:> ?)++", re.MULTILINE)
_QUOTED_OPERATOR = re.compile(r"^>[^\n]{0,200}tosa\.", re.MULTILINE)
_CARET = re.compile(r"[^\n]{0,999}\n[ \t]*\^[ ~]*$", re.MULTILINE)


@dataclass
class Section:
    """What lies between two `// -----` lines: one module, as far as names and resources go."""

    text: str
    start: int
    end: int
    functions: list[Function] = field(default_factory=list)
    failures: list[tuple[int, str, Malformed]] = field(default_factory=list)
    variables: list[Operation] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def stated_version(self) -> tuple[int, int] | None:
        found = _STATED_VERSION.search(self.text, self.start, self.end)
        return (int(found[1]), int(found[2])) if found else None

    @cached_property
    def resources(self) -> dict[str, str]:
        start = self.text.find("{-#", self.start, self.end)
        found = _RESOURCE.findall(self.text, start, self.end) if start >= 0 else []
        return {name.strip('"'): digits for name, digits in found}

    @cached_property
    def functions_by_name(self) -> dict[str, Function]:
        return {function.name: function for function in self.functions}


def sections(text: str) -> Iterator[Section]:
    text, start = _as_typed(text), 0
    for end in (*(separator.start() for separator in _SEPARATOR.finditer(text)), len(text)):
        yield _Finder(Section(text, start, end)).section()
        start = end


def _as_typed(text: str) -> str:
    """Undoes what quoting in a reply and a word processor do. Every offset stays."""
    if (text.startswith(">") or "\n>" in text) and _QUOTED_OPERATOR.search(text):
        text = _QUOTE_MARKS.sub(lambda marks: marks[0].replace(">", " "), text)
    if "\N{RIGHT DOUBLE QUOTATION MARK}(" in text:  # the end of an operator's name in the generic form
        text = re.sub("[\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}]", '"', text)
    return text


class _Finder:
    """The state of the search through one section."""

    def __init__(self, found: Section) -> None:
        self.found, text = found, found.text
        aliases = {alias[1]: alias.end() for alias in _ALIAS.finditer(text, found.start, found.end)}
        self.parser = Parser(text, found.start, found.end, aliases)
        self.loose: list[Operation] = []
        self.quoted: list[Operation] = []
        self.current: dict[str, Operation] = {}
        self.loose_failures: list[tuple[int, str, Malformed]] = []

    def section(self) -> Section:
        """Whole functions come before an error's operation, and that before loose lines, which mostly repeat them."""
        found, position, current_at = self.found, self.found.start, -1
        while start := _START.search(found.text, position, found.end):
            self.parser.move_to(start.end() if start["current"] else start.start())
            if start["current"]:
                current_at = self.parser.offset
                if self.parser.is_at("tosa."):  # one without results, which nothing else marks
                    self.operation(is_current=True)
            elif start["function"] or start["generic"]:
                self.function(start)
            elif start["operation"]:
                self.operation(is_current=self.parser.offset == current_at)
            position = max(self.parser.last_end, start.end())
        current = [operation for operation in self.current.values() if operation.is_tosa]
        if (found.failures and not current) or any(_has_tosa(function.body) for function in found.functions):
            if current or any(operation.is_tosa for operation in self.loose):
                found.notes.append("The operations outside a function are not read; open them on their own.")
        elif current:
            found.functions, found.failures = [_snippet([operation]) for operation in current], []
        elif self.loose_failures:
            found.functions, found.failures = [], self.loose_failures[:1]
        elif snippets := [x for x in map(_snippet, _runs(self.loose or self.quoted)) if _has_tosa(x.body)]:
            found.functions = snippets
        return found

    def function(self, start: re.Match[str]) -> None:
        try:
            function = self.parser.generic_function() if start["generic"] else self.parser.custom_function()
        except Malformed as error:
            # A compiler's message quotes a function's first line, with a caret under it.
            if not _CARET.match(self.found.text, start.end(), self.found.end):
                self.found.failures.append((start.start(), start["name"] or "main", error))
            return
        if function:
            self.found.functions.append(function)

    def operation(self, *, is_current: bool) -> None:
        text, start = self.found.text, self.parser.offset
        try:
            operation = self.parser.operation()
        except Malformed as error:
            if not _CARET.match(text, start, self.found.end):
                self.loose_failures.append((start, "snippet", error))
            return
        if operation.name == "tosa.variable":
            self.found.variables.append(operation)
        elif is_current:
            self.current.setdefault(text[start : operation.end], operation)
        elif _CARET.match(text, operation.end, self.found.end):
            self.quoted.append(operation)
        else:
            self.loose.append(operation)


def _runs(operations: list[Operation]) -> Iterator[list[Operation]]:
    """Loose lines belong together until one returns, or a name is defined again."""
    run, defined = list[Operation](), set[str]()
    for operation in operations:
        names = {result.name for result in operation.results}
        if names & defined or (run and run[-1].name in TERMINATORS):
            yield run
            run, defined = [], set()
        run.append(operation)
        defined |= names
    if run:
        yield run


def _snippet(operations: list[Operation]) -> Function:
    """It is named after its last TOSA operator."""
    names = [operation.name for operation in operations if operation.is_tosa and operation.name not in TERMINATORS]
    return Function(names[-1] if names else "snippet", operations[0].start, Region([], operations), is_snippet=True)


def _has_tosa(region: Region) -> bool:
    return any(operation.is_tosa or any(map(_has_tosa, operation.regions)) for operation in region.operations)
