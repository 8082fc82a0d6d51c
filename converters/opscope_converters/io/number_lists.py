"""Numbers as a file's parser or a person writes them."""

import re
from typing import Any

import numpy as np

from opscope_converters.io.text import Text
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable

_WORD = re.compile(r"""[^\s,;|()\[\]{}"']+""")
# What NumPy, PyTorch and Markdown put around a list.
_WRAPPING = re.compile(r"\b(?:np\.)?(?:array|tensor|u?int\d+|float\d+)\(|\bdtype=[\w.]+|\bshape=\([\d, ]*\)|```\w*")
_LABEL = re.compile(r".*[:=]")


def number(word: str) -> float:
    """An integer stays one, so that 64 bits survive. Raises ValueError."""
    if word.lower() in ("true", "false"):
        return word.lower() == "true"
    return int(word) if word.lstrip("+-").isdecimal() else float(word)


def numbers(values: Any) -> Array:
    """A number, or lists of numbers nested evenly."""
    try:
        array = np.array(values)
    except ValueError as error:
        raise Unreadable("the data's rows differ in length") from error
    if array.dtype.kind not in "biuf":
        raise Unreadable("the data holds something that is no number, or a number beyond 64 bits")
    # NumPy makes floats of integers that only a uint64 holds, where smaller ones stand among them.
    if array.dtype.kind == "f" and array.size and array.min() >= 0 and array.max() >= 2**63:
        exact = np.array(values, object)
        if all(isinstance(item, int) and item < 2**64 for item in exact.flat):
            return exact.astype(np.uint64)
    return array


def listed_numbers(text: Text) -> Array:
    """Separated by commas, semicolons, spaces or lines, in any brackets, below any lines of heading."""
    body = _WRAPPING.sub(lambda wrapping: " " * len(wrapping[0]), text.body).replace("\N{MINUS SIGN}", "-")
    values = []
    for word in _WORD.finditer(body, _end_of_heading(body)):
        if word[0] in ("...", "\N{HORIZONTAL ELLIPSIS}"):
            raise text.error(word.start(), "the list is shortened with dots; print or save all of its values")
        if (value := _number_or_none(word[0])) is None:
            raise text.error(word.start(), f"{word[0][:40]!r} is no number")
        values.append(value)
    if not values:
        raise Unreadable("it holds no numbers; a file of raw bytes needs the extension .bin")
    return numbers(values)


def _end_of_heading(body: str) -> int:
    """A heading's line starts with a word. After a label such as "y =", the list may start on the same line."""
    end, last_label = 0, None
    for line in re.finditer(r".*\n?", body):
        first = _WORD.search(line[0])
        if first and _number_or_none(first[0]) is not None:
            return end
        if first and (label := _LABEL.match(line[0])):
            last_label, rest = line.start() + label.end(), line[0][label.end() :]
            if sum(map(rest.count, "[{(")) > sum(map(rest.count, "]})")):
                return last_label
        end = line.end()
    return end if last_label is None else last_label


def _number_or_none(word: str) -> float | None:
    try:
        return number(re.sub(r"(?<=[\d.])[fFn]$", "", word) if word[-1] in "fFn" else word)
    except ValueError:
        return None
