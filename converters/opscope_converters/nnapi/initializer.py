"""Parses a C++ designated initialiser into dicts and lists."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from types import MappingProxyType
from typing import Any

import msgspec

from opscope_converters.io.text import Text
from opscope_converters.nnapi.marks import split_comment
from opscope_engine.ir import limits
from opscope_engine.ir.errors import Unreadable

_GAP = r"\s*+(?:(?://[^\n]*+|/\*(?s:.*?)\*/)\s*+)*+"
# A test has thousands of items, so one match takes a whole one. It always matches, if only an empty string.
_ITEM = re.compile(
    rf"""
    {_GAP} (?P<comma>,?) {_GAP}
    (?:
        (?P<close>\}}) (?:{_GAP}\))?
    |
        (?:\.(?P<field>[A-Za-z_]\w*+) \s*+ = {_GAP})?
        (?:TestBuffer \s*+::\s*+ createFromVector \s*+<[\w\s:]++>\s*+\( {_GAP})?
        (?:
            \{{ (?P<flat>[^{{}}=/]*+) \}} (?:{_GAP}\))?
        |   (?P<open>\{{) (?:[^\S\n]*+//(?P<label>[^\n]*+))?
        |   (?P<word>[\w.+:<>()-]++)
        )?
    )
    """,
    re.VERBOSE,
)
_NAMED = {"true": True, "false": False, "INFINITY": float("inf"), "NAN": float("nan")}
_LIMITS = re.compile(r"std::numeric_limits<\w+>::(infinity|quiet_NaN)\(\)")
_decode_numbers = msgspec.json.Decoder(list[int | float | bool]).decode


class Fields(dict[str, Any]):
    """A braced list of `.name = value`, with where it lies and what the comment after its opening brace says."""

    start = end = 0
    label = ""
    marks: Mapping[str, str] = MappingProxyType({})


def parse(text: Text, start: int, end: int) -> Any:
    """The value at `start`. An enumerator such as `TestOperandType::INT32` comes back as its last part."""
    parser = _Parser(text, start, end)
    return parser.value(parser.item())


class _Parser:
    def __init__(self, text: Text, start: int, end: int) -> None:
        self.text, self.at, self.end = text, start, end
        self.depth_left = limits.NESTING.value

    def item(self) -> re.Match[str]:
        item = _ITEM.match(self.text.body, self.at, self.end)
        assert item
        self.at = item.end()
        return item

    def value(self, item: re.Match[str]) -> Any:
        if item.lastgroup == "word":
            return self._scalar(item["word"], item.start("word"))
        if item.lastgroup == "flat":
            return self._scalars(item["flat"].rstrip().removesuffix(","), item.start("flat"))
        if item["open"]:
            return self._braces(item)
        raise self._error(self.at, f"expected a value, not {self.text.body[self.at : self.at + 1]!r}")

    def _braces(self, opening: re.Match[str]) -> Fields | list[Any]:
        fields, items = Fields(), list[Any]()
        fields.start = opening.start("open")
        if opening["label"]:
            fields.label, fields.marks = split_comment(opening["label"])
        self.depth_left -= 1
        if self.depth_left < 0:
            raise self.text.error(fields.start, f"the file goes past {limits.NESTING}")
        while (item := self.item()).lastgroup != "close":
            if bool(item["comma"]) != bool(fields or items):
                raise self._error(item.start("comma"), "expected a value" if item["comma"] else "expected ',' or '}'")
            if field := item["field"]:
                fields[field] = self.value(item)
            else:
                items.append(self.value(item))
        if fields and items:
            raise self.text.error(fields.start, "these braces mix named fields with unnamed values")
        fields.end = item.end("close")
        self.depth_left += 1
        return fields or items

    def _scalars(self, words: str, start: int) -> list[Any]:
        # Without their suffixes, nearly all lists are JSON, which is read many times faster.
        with suppress(ValueError):
            return _decode_numbers(f"[{words.replace('f,', ',').removesuffix('f')}]")
        values = []
        for word in words.split(","):
            values.append(self._scalar(word.strip(), start + len(word) - len(word.lstrip())))
            start += len(word) + 1
        return values

    def _scalar(self, word: str, start: int) -> Any:
        try:
            return _literal(word)
        except ValueError:
            raise self._error(start, f"{word[:40]!r} is no number or name") from None

    def _error(self, offset: int, cause: str) -> Unreadable:
        is_last_line = "\n" not in self.text.body[self.at : self.end].rstrip()
        return self.text.error(offset, f"the model is cut short: {cause}" if is_last_line else cause)


@lru_cache(4096)
def _literal(word: str) -> Any:
    sign, unsigned = (-1, word[1:].lstrip()) if word.startswith("-") else (1, word.removeprefix("+"))
    if word in _NAMED:
        return _NAMED[word]
    if limit := _LIMITS.fullmatch(unsigned):
        unsigned = "INFINITY" if limit[1] == "infinity" else "NAN"
    if unsigned in ("INFINITY", "NAN"):
        return sign * _NAMED[unsigned]
    if "::" in word and (name := word.rpartition("::")[2]).isidentifier():
        return name
    if (digits := unsigned.rstrip("uUlL")).isdecimal():
        return sign * int(digits)
    return sign * float(re.sub(r"(?<=[\d.])[fF]$", "", unsigned))
