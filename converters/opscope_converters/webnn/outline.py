"""One pass over a JavaScript file that finds where its cases and constants start, without parsing either.

A case is known by its keys and not by the list around it. So damage to one case hides no other, and text around the
code does no harm.
"""

import re
from bisect import bisect_right
from functools import cached_property, partial
from typing import NamedTuple

from opscope_converters.io.text import Text
from opscope_engine.ir.case import Excerpt, Source

NAME = r"[A-Za-z_$][\w$]*+"
# An open string ends with its line, and a "/*" in a path starts no comment: prose has both.
_TOKEN = re.compile(
    rf"""\[[-+\d\s.,eE]*+\] | //[^\n]*+ | (?<![\w./])/\*(?s:.*?)(?:\*/|\Z) | `{{3,}}+
    | (?P<quote>["']?)(?P<key>name|graph|expectedOutputs)(?P=quote)\s*+:
    | (?P<shorthand>name\s*+,\s*+graph\s*+[,}}])
    | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'? | `(?:[^`\\\n]|\\.)*+`?
    | (?:const|let|var)\s++(?P<declared>{NAME})\s*+=
    | (?P<function>function\s++(?P<called>{NAME})) | (?P<driver>webnn_conformance_test)(?=\s*+\()
    | (?P<iterated>{NAME})(?=\s*+\.forEach\b) | of\s++(?P<looped>{NAME})(?=\s*+\))
    | (?P<grown>{NAME})\s*+\.(?:push|unshift)\s*+\(
    | (?P<changed>{NAME})(?=(?:\[[^][\n]*+\]|\.{NAME}(?!\()){{0,8}}+
        (?:\s*+(?:[-+*/]?=(?![=>])|\+\+|--) | \.(?:fill|splice|sort|reverse|pop|shift|set)\())
    | [\w$]++
    | (?P<code>\)\s*+\{{ | =>\s*+[([{{]) | (?P<arrow>=>) | (?P<opener>[([{{]) | (?P<closer>[])}}])""",
    re.VERBOSE,
)


class Script(Text):
    """A text that places each of many errors without counting its lines again."""

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.body))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def placed(self, offset: int, cause: str) -> str:
        line = self.line_at(offset)
        return f"{cause} (line {line}, column {offset - self._line_starts[line - 1] + 1})"

    def source(self, start: int, end: int) -> Source:
        return partial(self._lines, start, end)

    def _lines(self, start: int, end: int) -> Excerpt:
        return self.excerpt(start, end, "javascript")


class Opener(NamedTuple):
    """`code` is where the innermost loop or function around it starts.

    `holder` is the name of the constant that it is part of, or the offset of the push.
    """

    offset: int
    code: int | None
    holder: str | int | None


class Found(NamedTuple):
    """`name` is where the value of the case's name starts, if that comes before its graph."""

    start: int
    name: int | None = None
    code: int | None = None
    holder: str | int | None = None


class Outline:
    """`constants` gives where each one's value starts; `variables`, where code changes a name's value.

    `drivers` gives where the arguments of each call of the harness start, and the list of the last loop before it.
    """

    def __init__(self, body: str) -> None:
        self.body = body
        self.constants: dict[str, int] = {}
        self.variables: dict[str, int] = {}
        self.functions: dict[str, int] = {}
        self.drivers: list[tuple[int, str | None]] = []
        self._iterated: str | None = None
        self._found: list[Found] = []
        self._open: list[Opener] = []
        self._declaring: str | None = None
        self._holders: set[str | int | None] = set()
        self._pushes: list[tuple[str, Opener]] = []
        self._name: re.Match[str] | None = None
        self._awaits_outputs = False
        for token in _TOKEN.finditer(body):
            if token.lastgroup:
                self._take(token, token.lastgroup)
        if (
            self._name
            and not self._awaits_outputs
            and self._is_in_object
            and self._open[-1].offset < self._name.start()
        ):
            self._find(self._name, self._open[-1:], self._name)  # the file ends before this case's graph

    @property
    def _is_in_object(self) -> bool:
        return bool(self._open) and self.body[self._open[-1].offset] == "{"

    @property
    def cases(self) -> list[Found]:
        """A push onto a list of cases counts as one that code builds, unless it holds a case itself."""
        pushed = [
            Found(opener.offset, code=opener.code or opener.offset)
            for name, opener in self._pushes
            if name in self._holders and opener.holder not in self._holders
        ]
        return sorted([*self._found, *pushed], key=lambda found: found.start)

    def _take(self, token: re.Match[str], kind: str) -> None:
        code, holder = self._open[-1][1:] if self._open else (None, None)
        match kind:
            case "opener":
                self._open.append(Opener(token.start(), code, self._declaring or holder))
            case "code":
                if token[0].startswith(")"):
                    del self._open[-1:]
                self._open.append(Opener(token.end() - 1, token.start(), holder))
            case "arrow" if self._open:  # its body runs to the end of the brackets around it
                self._open[-1] = self._open[-1]._replace(code=token.start())
            case "closer":
                del self._open[-1:]
            case "grown":
                self.variables.setdefault(token[kind], token.start())
                self._open.append(opener := Opener(token.end() - 1, code, token.start()))
                self._pushes.append((token[kind], opener))
            case "function":
                self.functions[token["called"]] = token.start()
            case "iterated" | "looped":
                self._iterated = token[kind]
            case "driver":
                self.drivers.append((token.end(), self._iterated))
            case "changed":
                self.variables.setdefault(token[kind], token.start())
            case "declared" if code is None and token[kind] in self.constants:
                self.variables.setdefault(token[kind], token.start())
            case "declared" if code is None:
                self.constants[token[kind]] = token.end()
            case "key" if not (token["quote"] or self._is_in_object):
                pass  # prose, such as "here is the graph:"
            case "key" if token[kind] == "name":
                self._name = token
            case "key" if token[kind] == "expectedOutputs":
                if not self._awaits_outputs:
                    self._find(token, self._open[-2:][:1], None)
                self._awaits_outputs, self._name = False, None
            case "key" | "shorthand":
                self._find(token, self._open[-1:], self._name)
                self._awaits_outputs = kind == "key"
                if token[0].endswith("}"):
                    del self._open[-1:]
        self._declaring = token[kind] if kind == "declared" else None

    def _find(self, key: re.Match[str], around: list[Opener], name: re.Match[str] | None) -> None:
        start, code, holder = around[0] if around else Opener(-1, None, None)
        previous = self._found[-1].start if self._found else -1
        if start <= previous or self.body[start] != "{":  # the case's opening brace is lost
            start = name.start() if name else key.start()
        self._found.append(Found(start, name.end() if name and name.start() >= start else None, code, holder))
        self._holders.add(holder)
        self._name = None
