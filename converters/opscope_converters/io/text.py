"""Text as users save and paste it. Wrapping comes off in a way that keeps every line and column where it was."""

import json
import re
from dataclasses import dataclass
from functools import cached_property

from opscope_engine.ir.case import Excerpt
from opscope_engine.ir.errors import Unreadable

LFS_POINTER = b"version https://git-lfs"
_TABLE_ROW = re.compile(r"^([^\S\n]*)\|(?:[ :|-]*|(.*))\|[^\S\n]*$", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_FILLED_LINE = re.compile(r"^.*\S", re.MULTILINE)


@dataclass(frozen=True)
class Text:
    """A file's text without its wrapping. `removed` says what was taken off, for the user to see."""

    body: str
    removed: tuple[str, ...] = ()

    def line_at(self, offset: int) -> int:
        return self.body.count("\n", 0, offset) + 1

    def error(self, offset: int, cause: str) -> Unreadable:
        column = offset - self.body.rfind("\n", 0, offset)
        return Unreadable(f"{cause} (line {self.line_at(offset)}, column {column})")

    def excerpt(self, start: int, end: int, language: str) -> Excerpt:
        first, last = self.body.rfind("\n", 0, start) + 1, self.body.find("\n", end)
        return Excerpt(self.line_at(start), self.body[first : last if last >= 0 else None], language)


@dataclass(frozen=True)
class Content:
    """A file's bytes, which are only decoded if someone asks for the text."""

    data: bytes

    @cached_property
    def text(self) -> Text:
        return unwrapped(self.data)


def decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def is_text(data: bytes) -> bool:
    """Judges by the start. A stray byte in a comment or in prose does no harm."""
    start = decode(data[:4096])
    if _CONTROL.search(start) or 20 * start.count("\N{REPLACEMENT CHARACTER}") > len(start):
        return False
    return 3 * len(start.encode("ascii", "ignore")) >= len(start)


def unwrapped(data: bytes) -> Text:
    body = decode(data).replace("\r\n", "\n").replace("\r", "\n")
    if "|" in body:
        bare, rows = _TABLE_ROW.subn(r"\1 \2", body)
        if 2 * rows > len(_FILLED_LINE.findall(body)):
            return Text(bare, ("table bars around the lines",))
    return Text(body)


def refuse_lfs_pointer(data: bytes) -> None:
    if data.startswith(LFS_POINTER):
        raise Unreadable("this is a Git LFS pointer and not the file itself; run `git lfs pull`")


def removal_notes(removed: tuple[str, ...]) -> tuple[str, ...]:
    return (f"Taken off the file: {'; '.join(removed)}.",) if removed else ()
