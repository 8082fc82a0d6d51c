"""Parses a C++ designated initialiser into dicts and lists."""

import re
from typing import Any

from opscope_converters.text import Text
from opscope_engine import limits
from opscope_engine.errors import Unreadable

_GAP = r"(?:\s++|//[^\n]*+|/\*(?s:.*?)\*/)*+"
_SKIP = re.compile(_GAP)
_FIELD = re.compile(rf"{_GAP}\.([A-Za-z_]\w*+)\s*+=")
_BUFFER = re.compile(r"TestBuffer\s*::\s*createFromVector\s*<[\w\s:]+>\s*\(")
_FLAT_LIST = re.compile(r"\{([^{}=/]*+)\}")
_WORD = re.compile(r"[\w.+:<>()-]++")
_AFTER_ITEM = re.compile(rf"{_GAP}(,?){_GAP}(\}}?)")
_LABEL = re.compile(r"[^\S\n]*//[^\S\n]*([^\n]*)")
_NAMED = {"true": True, "false": False, "INFINITY": float("inf"), "NAN": float("nan")}
_LIMITS = re.compile(r"std::numeric_limits<\w+>::(infinity|quiet_NaN)\(\)")


class Fields(dict[str, Any]):
    """A braced list of `.name = value`, with where it lies and the comment that follows its opening brace."""

    start = end = 0
    label = ""


class Parser:
    """An enumerator such as `TestOperandType::INT32` comes back as its last part."""

    def __init__(self, text: Text, start: int, end: int) -> None:
        self.text, self.body, self.at, self.end = text, text.body, start, end
        self.depth_left = limits.NESTING.value

    def value(self) -> Any:
        self._take(_SKIP)
        start = self.at
        if self._take(_BUFFER):
            values = self.value()
            self._take(_SKIP)
            if not self.body.startswith(")", self.at, self.end):
                raise self._unexpected("')'")
            self.at += 1
            return values
        if flat := self._take(_FLAT_LIST):
            words = flat[1].rstrip().removesuffix(",")
            return self._scalars(words, start + 1) if words else []
        if self.body.startswith("{", start, self.end):
            return self._braces()
        if word := self._take(_WORD):
            return self._scalars(word[0], start)[0]
        raise self._unexpected("a value")

    def _braces(self) -> Fields | list[Any]:
        fields, items = Fields(), list[Any]()
        fields.start = self.at
        self.at += 1
        self.depth_left -= 1
        if self.depth_left < 0:
            raise self.text.error(self.at, f"the file goes past {limits.NESTING}")
        if label := self._take(_LABEL):
            fields.label = label[1].strip()
        while (after := self._take(_AFTER_ITEM)) and not after[2]:
            if bool(after[1]) != bool(fields or items):
                raise self._unexpected("',' or '}'")
            if field := self._take(_FIELD):
                fields[field[1]] = self.value()
            else:
                items.append(self.value())
        if fields and items:
            raise self.text.error(fields.start, "these braces mix named fields with unnamed values")
        fields.end = self.at
        self.depth_left += 1
        return fields or items

    def _scalars(self, words: str, start: int) -> list[Any]:
        values = []
        for word in words.split(","):
            try:
                values.append(_scalar(word.strip()))
            except ValueError:
                offset = start + len(word) - len(word.lstrip())
                raise self.text.error(offset, f"{word.strip()[:40]!r} is no number or name") from None
            start += len(word) + 1
        return values

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.body, self.at, self.end):
            self.at = match.end()
        return match

    def _unexpected(self, wanted: str) -> Unreadable:
        if self.at >= self.end:
            return self.text.error(self.end, f"the model is cut short: expected {wanted}")
        return self.text.error(self.at, f"unexpected {self.body[self.at]!r}; expected {wanted}")


def _scalar(word: str) -> Any:
    if word[-1:].isdigit() and "::" not in word:
        return int(word) if word.lstrip("+-").isdecimal() else float(word)
    if word.endswith(("f", "F")) and word[-2:-1] in "0123456789." and "::" not in word:
        return float(word[:-1])
    if word.startswith("-"):
        return -float(_scalar(word[1:].strip()))
    if limit := _LIMITS.fullmatch(word):
        return _NAMED["INFINITY" if limit[1] == "infinity" else "NAN"]
    if word in _NAMED:
        return _NAMED[word]
    name = word.rpartition("::")[2]
    return name if "::" in word and name.isidentifier() else float(word)
