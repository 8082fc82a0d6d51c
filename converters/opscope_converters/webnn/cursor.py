"""A place among the tokens of a stretch of JavaScript, and the errors that can arise there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from opscope_converters.webnn.outline import NAME, Script
from opscope_engine.ir import limits
from opscope_engine.ir.errors import Unreadable, Unsupported

_TOKEN = re.compile(
    rf"""(?:\s++|//[^\n]*+|/\*(?s:.*?)\*/)*+ (?:
      (?P<number>0[xX][\da-fA-F_]++n?|0[bB][01_]++n?|(?:\d[\d_]*+\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?n?)
    | (?P<string>"(?:[^"\\\n]|\\(?s:.))*+"|'(?:[^'\\\n]|\\(?s:.))*+'|`(?:[^`\\\n]|\\.)*+`(?!`))
    | (?P<name>{NAME}) | (?P<sign>\.\.\.|\*\*|<<|>>|=>|[=!]==?|[<>+]=|&&|\|\||\?\?|/\*|(?s:.)) | (?P<end>\Z))""",
    re.VERBOSE,
)


class Cursor:
    """The present token is `_text`, of `_kind`, and starts at `_at`. The one before it ends at `_last`."""

    def __init__(self, script: Script, start: int, end: int, depth: int) -> None:
        self.script, self.body, self._end = script, script.body, end
        self.deepest = self._depth = depth
        self._most_depth = limits.NESTING.value
        self._move_to(start)

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        self._reach(self._depth)
        yield
        self._depth -= 1

    def _reach(self, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > self._most_depth:
            raise Unreadable(self.script.placed(self._at, f"the file goes past {limits.NESTING}"))

    def _move_to(self, offset: int) -> None:
        token = _TOKEN.match(self.body, offset, self._end)
        assert token  # the pattern takes any character, and the end
        self._kind, self._text = str(token.lastgroup), token[str(token.lastgroup)]
        self._last, self._at, self._next = offset - 1, token.start(self._kind), token.end()

    def _take(self) -> str:
        text = self._text
        self._move_to(self._next)
        return text

    def _accept(self, text: str) -> bool:
        return self._text == text and bool(self._take())

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise self._unexpected(repr(text))

    def _unexpected(self, wanted: str) -> Unreadable:
        if self._kind != "end":
            return Unreadable(self.script.placed(self._at, f"unexpected {self._text[:40]!r}; expected {wanted}"))
        cause = "the file is cut short" if self._end == len(self.body) else "the next case starts before this one ends"
        return Unreadable(self.script.placed(self._last + 1, f"{cause}; expected {wanted}"))

    def _needs_running(self, at: int, subject: str) -> Unsupported:
        return Unsupported(self.script.placed(at, f"{subject} needs the file to be run, which opscope never does"))
