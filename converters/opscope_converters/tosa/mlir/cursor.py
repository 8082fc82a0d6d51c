"""A position in MLIR text, and the steps from it that need no grammar."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from opscope_converters.tosa.mlir.syntax import Malformed
from opscope_engine.ir import limits

T = TypeVar("T")

# Possessive, so that megabytes of hex are passed in one step and never gone back over.
STRING = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"')
# In text that is only passed over, a string that is never closed ends with its line.
LOOSE_STRING = f"{STRING.pattern}?"
_BLANK = re.compile(r"\s*+(?://[^\n]*+\s*+)*+")
_BRACKET = re.compile(rf"{LOOSE_STRING}|//[^\n]*|->|>=|<=|(?P<opens>[(\[{{<])|(?P<closes>[)\]}}>])")
_NEXT_WORD = re.compile(r"\S{1,24}")


class Cursor:
    """A position in `text`, which ends at `end`. It always stands after any blanks and comments."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.text, self.end, self.depth = text, end, 0
        self.move_to(start)

    def move_to(self, offset: int) -> None:
        blank = _BLANK.match(self.text, offset, self.end)
        self.last_end, self.offset = offset, blank.end() if blank else offset

    @property
    def is_at_end(self) -> bool:
        return self.offset >= self.end

    def is_at(self, word: str | tuple[str, ...]) -> bool:
        return self.text.startswith(word, self.offset, self.end)

    def accept(self, word: str) -> bool:
        if found := self.is_at(word):
            self.move_to(self.offset + len(word))
        return found

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.missing(f"'{word}'")

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.offset, self.end)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self.move_to(found.end())
        return found

    def require(self, pattern: re.Pattern[str], subject: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.missing(subject)

    def items(self, read_item: Callable[[], T], closing: str) -> list[T]:
        """A list with commas, from after its opening bracket to after its closing one."""
        items = []
        with self.nested():
            while not self.accept(closing):
                items.append(read_item())
                if not self.accept(",") and not self.is_at(closing):
                    raise self.missing(f"',' or '{closing}'")
        return items

    def bracketed(self) -> str:
        """Passes the bracket here and all up to its partner, and gives what lies between them."""
        start, depth = self.offset, 0
        for token in _BRACKET.finditer(self.text, start, self.end):
            depth += bool(token["opens"]) - bool(token["closes"])
            if depth <= 0:
                self.move_to(token.end())
                return self.text[start + 1 : token.start()]
        self.move_to(self.end)
        raise Malformed(start, f"this '{self.text[start : start + 1]}' is never closed")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        try:
            limits.NESTING.enforce(self.depth, "the MLIR text")
            yield
        finally:
            self.depth -= 1

    def missing(self, subject: str) -> Malformed:
        if word := self.peek(_NEXT_WORD):
            return Malformed(self.offset, f"{subject} was expected, not {word[0]!r}")
        return Malformed(self.last_end, f"the text ends where {subject} was expected")
