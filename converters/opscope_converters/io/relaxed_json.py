"""JSON with bare keys, comments and trailing commas, found within other text."""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import msgspec
import pyjson5

from opscope_converters.io.text import Text
from opscope_engine.ir import limits
from opscope_engine.ir.case import Excerpt, Source
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import counted

T = TypeVar("T")
KeyPath = tuple[str | int, ...]

_COMMENT = r"//[^\n]*+|/\*(?s:.*?)\*/"
_KEY = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[A-Za-z_$][\w$]*+)\s*+:"""
_OPENING = rf"\{{(?:\s|{_COMMENT})*+{_KEY}"
_STARTS = (re.compile(rf"^[^\S\n]*+({_OPENING})", re.MULTILINE), re.compile(f"({_OPENING})"))
_TOKEN = re.compile(rf"""{_COMMENT}|(?P<key>{_KEY})|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?P<bracket>[][{{}}])""")
_PARSER_PLACE = re.compile(r"\s*\b(?:near|at) (\d+)")


def has_key(text: Text, *keys: str, opening: str = "[") -> bool:
    return re.search(rf"""(?:{"|".join(keys)})["']?\s*+:\s*+{re.escape(opening)}""", text.body) is not None


class Document:
    """One object. Text before and after it is set aside as `before` and `after`."""

    def __init__(self, text: Text) -> None:
        self.text = text
        match = next((found for pattern in _STARTS if (found := pattern.search(text.body))), None)
        self.start = match.start(1) if match else len(text.body) - len(text.body.lstrip())
        self.end = len(text.body)
        try:
            self.value: Any = pyjson5.decode(text.body[self.start :], maxdepth=limits.NESTING.value)
        except pyjson5.Json5Exception as error:
            self.value = self._recovered(error)
        self.before, self.after = text.body[: self.start], text.body[self.end :]

    @property
    def removed(self) -> tuple[str, ...]:
        sides = {"before": self.before, "after": self.after}
        counts = {side: sum(bool(line.strip()) for line in text.splitlines()) for side, text in sides.items()}
        around = (f"{counted(count, 'line')} of text {side} the test" for side, count in counts.items() if count)
        return (*self.text.removed, *around)

    def typed(self, value: Any, kind: type[T], path: KeyPath = ()) -> T:
        """Checks the part of the document at `path` against a type, and places what does not fit."""
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            cause, _, place = str(error).partition(" - at `$")
            keys = [int(index) if index else key for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", place)]
            raise self.error((*path, *keys), cause.replace("`", "")) from error

    def error(self, path: KeyPath, cause: str) -> Unreadable:
        return self.text.error(self._span(path)[0], f"{_dotted(path)}: {cause}" if path else cause)

    def source(self, path: KeyPath) -> Source:
        return partial(self._excerpt, path)

    def _excerpt(self, path: KeyPath) -> Excerpt:
        return self.text.excerpt(*self._span(path), "json5")

    def _span(self, path: KeyPath) -> tuple[int, int]:
        known = (self._spans[path[:length]] for length in range(len(path), -1, -1) if path[:length] in self._spans)
        return next(known, (self.start, self.start))

    @cached_property
    def _spans(self) -> dict[KeyPath, tuple[int, int]]:
        """Where each key, object and list lies. The parser keeps no positions, so this scans the brackets."""
        spans: dict[KeyPath, tuple[int, int]] = {}
        path: list[str | int] = []
        starts: list[int] = []
        for token in _TOKEN.finditer(self.text.body, self.start, self.end):
            if token["key"] and path:
                path[-1] = token["key"].rstrip(":").strip().strip("\"'")
                spans[tuple(path)] = token.span()
            elif token["bracket"] in ("{", "["):
                starts.append(token.start())
                path.append(0)
            elif token["bracket"] and path:
                path.pop()
                spans[tuple(path)] = (starts.pop(), token.start())
                if not path:
                    break
                if isinstance(path[-1], int):
                    path[-1] += 1
        return spans

    def _recovered(self, error: pyjson5.Json5Exception) -> Any:
        """Text after the object is no fault, unless it looks like more of the object or like a second one."""
        body, place = self.text.body, _PARSER_PLACE.search(error.message or "")
        offset = self.start + (max(int(place[1]) - 1, 0) if place else 0)
        if isinstance(error, pyjson5.Json5NestingTooDeep):
            raise self.text.error(offset, f"the file goes past {limits.NESTING}")
        if isinstance(error, pyjson5.Json5EOF):
            raise self.text.error(len(body.rstrip()), "the file is cut short: it ends inside a list, object or string")
        if not isinstance(error, pyjson5.Json5ExtraData):
            expected = re.sub(r",? found.*", "", _PARSER_PLACE.sub("", error.message or "")).replace("b'", "'")
            raise self.text.error(
                offset, f"unexpected {body[offset : offset + 1]!r}; {expected[:1].lower()}{expected[1:]}"
            )
        self.end = self._span(())[1] + 1  # the parser's own place is off by one where no space follows
        offset = len(body) - len(body[self.end :].lstrip())
        if body.startswith((",", "]", "}"), offset):
            raise self.text.error(offset, f"unexpected {body[offset]!r} after the closing brace: one closes too early")
        if second := _STARTS[0].search(body, offset):
            raise self.text.error(second.start(1), "a second object follows the first; give each a file of its own")
        try:
            return pyjson5.decode(body[self.start : self.end], maxdepth=limits.NESTING.value)
        except pyjson5.Json5Exception as error:
            raise self.text.error(self.start, "no JSON object starts here") from error


def _dotted(path: Sequence[str | int]) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
