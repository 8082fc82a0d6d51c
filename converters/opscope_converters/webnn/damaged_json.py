"""Cuts a JSON file that has a syntax error into its cases, so that the error hides no other case."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from opscope_converters.io.text import Text
from opscope_converters.webnn.outline import Script
from opscope_engine.ir.case import Excerpt
from opscope_engine.ir.errors import Unreadable

_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
# An open string ends with its line, so that a lost quote does no harm further on.
_TOKEN = re.compile(
    rf"""{_COMMENT} | (?P<quote>["']?)\b(?P<key>tests|inputs)(?P=quote)\s*+:\s*+(?=[\[{{])
    | "(?:[^"\\\n]|\\.)*+"? | (?P<opener>\{{) | (?P<closer>\}})""",
    re.VERBOSE,
)
_SEPARATORS = re.compile(rf"(?:[\s,\[]++|{_COMMENT})*+")


@dataclass(frozen=True)
class Part(Text):
    """A stretch of a file that starts at `start`. Its errors and excerpts have their places in the `whole`."""

    whole: Script = field(kw_only=True)
    start: int = field(kw_only=True)

    def error(self, offset: int, cause: str) -> Unreadable:
        return Unreadable(self.whole.placed(self.start + offset, cause))

    def excerpt(self, start: int, end: int, language: str) -> Excerpt:
        return self.whole.excerpt(self.start + start, self.start + end, language)


def parts_of(text: Text) -> list[Part]:
    """Each object that has `inputs`, and whatever lies between two of them, which is a case too damaged to be found."""
    body, whole = text.body, Script(text.body, text.removed)
    list_start, starts, ends = _outline(body)
    spans = [(_skip_separators(body, list_start), starts[0])] if starts else []
    for start, following in pairwise([*starts, len(body)]):
        end = min(ends.get(start, following), following)
        rest = _skip_separators(body, end)
        if body.startswith("{", rest) or body.find('"inputs"', rest, following) >= 0:
            spans += [(start, end), (rest, following)]
        elif rest >= following or (following == len(body) and body.startswith("]", rest)):
            spans.append((start, end))
        else:  # a brace closed the case too early
            spans.append((start, following))
    return [Part(body[start:end], text.removed, whole=whole, start=start) for start, end in spans if start < end]


def _outline(body: str) -> tuple[int, list[int], dict[int, int]]:
    """Where the list of cases starts, where each case starts, and where the object that starts at an offset ends."""
    list_start, starts, ends = len(body), list[int](), dict[int, int]()
    open_braces: list[int] = []
    for token in _TOKEN.finditer(body):
        if token["opener"]:
            open_braces.append(token.start())
        elif token["closer"] and open_braces:
            ends[open_braces.pop()] = token.end()
        elif token["key"] == "tests":
            list_start = min(list_start, token.end())
        elif token["key"] and open_braces and open_braces[-1] > max([list_start, *starts[-1:]]):
            starts.append(open_braces[-1])
    return list_start, starts, ends


def _skip_separators(body: str, offset: int) -> int:
    separators = _SEPARATORS.match(body, offset)
    return separators.end() if separators else offset
