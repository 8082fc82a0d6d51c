"""Finds the runs of numbers in a text, their labels, and the shapes that it states."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from opscope_converters.io.text import Text
from opscope_engine.ir.dtypes import Shape

CLOSERS = {"[": "]", "{": "}", "(": ")"}
_SEPARATOR = r"""\s,;|()\[\]{}<>"'"""
_NUMBER = rf"""(?<![^{_SEPARATOR}=:]) [+-]?+ (?>
      0x[\da-f.]++p[+-]?\d++f? | 0x[\da-f]++[ul]*+
    | (?:\d++\.?\d*+|\.\d++) (?:e[+-]?\d++)? (?:_?[fiu](?:8|16|32|64) | [fn] | [ul]*+)
    | inf(?:inity)? | nan | true | false | null | none | undefined | n/a
    ) (?![^{_SEPARATOR}])"""
_SUBSCRIPTS = r"(?:[\[(](?:[\d ,:]|(?<=,)\.){0,80}+[\])]){1,32}+"
# The middle of a long list. A pattern that starts with this passes over it in one step.
_CELLS = r"(?:[-+\d.e]++[\s,;\[\]]++){8}"
_BULK = rf"(?P<bulk> (?<![-+\w.]) (?:{_CELLS}(?={_CELLS}))++ ) |"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE | re.MULTILINE)


WORD = re.compile(rf"[^{_SEPARATOR}]+")
NUMBER = _pattern(_NUMBER)
_RUN = _pattern(rf"{_NUMBER} (?:[{_SEPARATOR}]++ {_NUMBER})*+ [{_SEPARATOR}]*+")
_SHAPE = _pattern(
    _BULK
    + r"""
      \b(?!\d)\w{0,40}?(?:shape|dims|dimensions|sizes?)["']? [ ]*+[=:]?[ ]*+ (?:torch\.Size\(|\()?
        (?: [\[(] (?P<listed>[\d, ]*+) [\])]\)? | (?P<crossed>\d++(?:[ ]?x[ ]?\d++)++) )
    | (?::[ ]*)? \b(?:tensor|memref|vector)< (?P<typed>(?:\d++x)*+) (?:(?:[su]?i|b?f)\d|index|!)[^\n<>]*+>
    | (?<![\w.]) (?P<prefixed>(?:\d++x)++) (?:[su]?i|b?f)\d\w*+ (?==)
    | \[[ ]\w+Type\{ (?P<braced>[\d,]*+) \}[ ]\]
    | \b(?:\w+_t|float|double|int|char|short|long|bool|half)[ ]++\w++ (?P<declared>(?:\[\d++\]){2,}+) (?=[ ]*=)
"""
)
_NOISE = _pattern(
    _BULK
    + r"""
      \x1b\[[\d;]*+m | ```\w*+ | [\u2500-\u257f]++                                        # colours, fences and rules
    | ^\(\d++\)(?=[ ]?\[) | \bbuffer:[ ]ArrayBuffer[^\]\n]*+ | \[\d++[ ]rows[ ]x[ ]\d++[ ]columns\]  # counts
    | /\*(?s:.*?)(?:\*/|\Z) | (?<!:)//.*+ | (?<!\S)\#(?!\d|N/A).*+                        # comments
    | ^(?:>>>|\$|In[ ]\[\d++\]:)[ ].*+                                                    # what was typed at a prompt
    | ^[\w\[ /-]{0,24}? \d\d:\d\d:\d\d (?:[.,]\d++)? Z?\]? (?:[ \d]++[VDIWEF][ ][^:\n]*+:  # a log's time and tag
        | [ ]++\d++(?=[ ]\w++\.\w++:) | :)?
    | ^\[[ ]*+\d++\.\d{6}\](?=[ ][a-z]) | \b[a-z_]\w*+\.[a-z]{1,3}:\d++[\]:]
    | \((?:\w++_t|float|double|half|_Float16|ind|snan)\)                                  # casts, and kinds of NaN
    | \b(?:strides?|quantization)["']?[ ]*+[=:][ ]*+[\[(][^\[\]()\n]*+[\])]
    | \b(?!\d)(?:\w*?(?:type|_len|length|time|count)|device|grad_fn|requires_grad|rank|offset|scale|zero_point|size|dims
        |name|base@|elapsed|latency) ["']?[ ]*+[=:][ ]*+ [^\s,;()\[\]{}]{1,200}+ (?![ ,]++[-+.]?\d)
"""
)
# np.float32(0.5) is a number, and Float32Array(6) [ is not.
_CONSTRUCTED = _pattern(
    rf"\b(?:\w++\.)?(?:u?int|b?float|half|bool|tensor|array)\w*+\( ({_NUMBER}) [ ,]*+\) (?![ ]*[\[{{])"
)
_KEY = _pattern(rf"""
    (?<=\w){_SUBSCRIPTS} | {_SUBSCRIPTS}(?=[ ]*+[:=]) | (?<![\w.])\d++["']?(?=[ ]*+[:=])
    | ^[ ]*+(?:\[[ ]*+\d++\]|\([\d, ]++\))(?=[ \t]++[-+.]?\d)
""")
_CALL = re.compile(r"(?<=\w)\(")
_WORD_AFTER = rf"[ ]++(?!{_NUMBER})[a-z]"
_IN_PROSE = _pattern(rf"""
    (?P<before> (?<![\w.])(?!{_NUMBER})[a-z][\w.]*+(?<!_)[ ]++\(?|\]\ (?=\d++\ [a-z])|^(?=\d++\ [a-z]{{2}}))
    (?P<number> {_NUMBER}(?={_WORD_AFTER}) | \d++(?=\)?[ ]*+(?:$|[(\[]|\.\.\.|[,;]{_WORD_AFTER})) )
""")


@dataclass(frozen=True)
class Run:
    """Numbers with nothing but separators and brackets between them. `label` is what introduces them."""

    text: str
    start: int
    label: str = ""
    is_assigned: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def opener(self) -> str:
        return self.text[0] if self.text[0] in CLOSERS else ""

    @cached_property
    def words(self) -> list[str]:
        return WORD.findall(self.text)


class Printout:
    """A text in three forms, all with each character in its place.

    `plain` lacks comments and annotations. In `masked`, subscripts and numbers in prose are written over.
    """

    def __init__(self, text: Text) -> None:
        self.text = text
        body = text.body.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")
        self.shapes: dict[int, Shape] = {}
        body = _NOISE.sub(_blank, _SHAPE.sub(self._take_shape, body))
        self.plain = _CONSTRUCTED.sub(lambda call: f"{call[1]} ".rjust(len(call[0])), body)
        keyed = _CALL.sub(":", _KEY.sub(lambda key: "_" * len(key[0]), self.plain))
        self.in_prose: list[re.Match[str]] = []
        self.masked = _IN_PROSE.sub(self._take_prose, keyed)
        if not NUMBER.search(self.masked):  # as in "result 5"
            self.masked, self.in_prose = keyed, []

    def _take_shape(self, statement: re.Match[str]) -> str:
        if not statement["bulk"]:
            self.shapes[statement.start()] = tuple(
                map(int, re.findall(r"\d{1,18}", statement[statement.lastindex or 0]))
            )
        return _blank(statement)

    def _take_prose(self, phrase: re.Match[str]) -> str:
        self.in_prose.append(phrase)
        return phrase["before"] + "x" * len(phrase["number"])

    def runs(self) -> Iterator[Run]:
        end = 0
        for found in _RUN.finditer(self.masked):
            gap = self.masked[end : found.start()]
            words_end = end + len(gap.rstrip(" \t\n[{(\"'"))
            start = found.start() - len(self.masked[words_end : found.start()].lstrip(" \t\n\"'"))
            is_assigned = self.masked[end:words_end].endswith((":", "="))
            line_start = self.masked.rfind("\n", end, words_end if is_assigned else start) + 1
            label = self.plain[max(line_start, end) : words_end].strip()
            end = found.start() + len(found[0].rstrip(" \t\n[{(<\"',;"))
            yield from _split_at_brackets(Run(self.masked[start:end], start, label, is_assigned))


def _blank(match: re.Match[str]) -> str:
    return match["bulk"] or re.sub(r".", " ", match[0])


def _split_at_brackets(run: Run) -> Iterator[Run]:
    """A line in other brackets than the one above it, such as the values below their shape, is a run of its own."""
    if not any(opener in run.text for opener in CLOSERS):
        yield run
        return
    depth, piece = 0, run
    for line in re.finditer(r"\S.*", run.text):
        opener = line[0][0] if line[0][0] in CLOSERS else ""
        if depth == 0 and opener != piece.opener and WORD.search(line[0]) and line.start():
            start = run.start + line.start()
            yield Run(run.text[piece.start - run.start : line.start()], piece.start, piece.label, piece.is_assigned)
            piece = Run(line[0], start)
        depth += sum(line[0].count(opener) - line[0].count(closer) for opener, closer in CLOSERS.items())
    yield Run(run.text[piece.start - run.start :], piece.start, piece.label, piece.is_assigned)
