"""Numbers, offsets and sums as a trace writes them."""

import re
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from opscope_engine.explain.trace.index_maps import coordinates
from opscope_engine.ir.dtypes import Array, Shape
from opscope_engine.ir.wording import bracketed


def number(value: Any) -> str:
    """A float has the digits that tell it from its neighbours in float32, or ten if it is no float32."""
    value = np.asarray(value).item()
    if not isinstance(value, float):
        return str(value).lower()
    with np.errstate(over="ignore"):
        text = str(np.float32(value)) if float(np.float32(value)) == value else f"{value:.10g}"
    return text.removesuffix(".0").replace("nan", "NaN")


def element(name: str, offset: int, shape: Shape) -> str:
    return name + bracketed(np.unravel_index(offset, shape)) if shape else name


def region(name: str, offsets: Array, shape: Shape) -> str:
    """As in input[0, 2..4, 0..7] where the offsets fill such a block, and else as a count."""
    if offsets.size in (1, prod(shape)):
        return element(name, int(offsets[0]), shape) if offsets.size == 1 else f"all of {name}"
    axes = [np.flatnonzero(np.bincount(axis)) for axis in coordinates(offsets, shape)]
    if prod(map(len, axes)) == offsets.size:
        return name + bracketed(map(_span, axes))
    return f"{offsets.size:,} elements of {name}{bracketed(_span(np.arange(a[0], a[-1] + 1)) for a in axes)}"


def join_terms(texts: Sequence[str], count: int, separator: str) -> str:
    """Where there are fewer `texts` than the `count` of terms, those before the last are left out."""
    return separator.join(texts if count == len(texts) else [*texts[:-1], "...", texts[-1]])


def fill_template(template: str, texts: Sequence[str]) -> str:
    """Puts expressions into a template's fields, in brackets where they need them."""
    pieces = template.split("{}")
    result = pieces[0]
    for text, before, after in zip(texts, pieces, pieces[1:], strict=False):
        is_argument = (before.endswith(("(", ", ")) and after.startswith((")", ","))) or before == after == "|"
        signs = _outer_signs(text)
        if after in (" + ", " - ") and not before:
            is_plain = signs <= {"+", "-", "*", "/", "..."}
        else:
            is_plain = signs <= ({"*", "/"} if before in (" + ", " - ") else set()) and not text.startswith("-")
        result += (text if is_argument or is_plain or template == "{}" else f"({text})") + after
    return result


def as_later_term(text: str) -> str:
    """As a term of a sum that is not its first."""
    return fill_template(" + {}", [text]).removeprefix(" + ")


def _outer_signs(text: str) -> set[str]:
    count = 1
    while count:
        text, count = re.subn(r"\([^()]*\)|\[[^\[\]]*\]", "", text)
    return set(text.split(" ")[1::2])


def _span(indices: Array) -> str:
    if len(indices) == 1:
        return str(indices[0])
    gaps = set(np.diff(indices).tolist())
    stepping = "" if gaps == {1} else f" in steps of {min(gaps)}" if len(gaps) == 1 else f" ({len(indices)} of them)"
    return f"{indices[0]}..{indices[-1]}{stepping}"
