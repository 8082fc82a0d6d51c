"""Which of a text's numbers are the tensor, in what order, and in what shape."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, product
from math import prod
from typing import NamedTuple

from opscope_converters.io.printouts.syntax import CLOSERS, NUMBER, WORD, Printout, Run
from opscope_converters.io.text import Text
from opscope_engine.ir import limits
from opscope_engine.ir.dtypes import Shape
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import bracketed, counted, listed

_AMBIGUITIES = {
    r"(?m)(?:^|[,\[\]]|\d\.?\s|\d)[ ]*+(\.\.\.|\N{HORIZONTAL ELLIPSIS}|<repeats)": (
        "the list is shortened with dots; print all of its values (NumPy: threshold=sys.maxsize, "
        'PyTorch: profile="full", Node: maxArrayLength: null), or save them as .npy'
    ),
    r"""(?m)(?:^|[,;\t|])[ "]*+(\([\d.]++\))[ "]*+(?:$|[,;\t|])""": (
        "a number in round brackets may be a negative one, as spreadsheets write it; use a minus sign, or no brackets"
    ),
}
_FOLDED = re.compile(r"(?m)^ *Columns \d+ (?:to|through) \d+")
_TRAILING_SUBSCRIPTS = re.compile(r"(?:[\[(][\d ,.:]*+[\])])++(?=[ :=]*+$)")
_BARE_INDEX = re.compile(r"""(?:^|[{,"'])[ ]*+\d[\da-fx]*+["' ]*+[:=]$""")
_INDEX_LABEL = re.compile(r"(?i)\W*+(?:i|idx|index|columns)\W*+")
_NEXT_LABEL_OR_ASIDE = re.compile(r"[:=]|^ *\(")
_SPOILT_NUMBER = re.compile(r"(?m)^[ ]*+[-+.]?\d[^\s:=]*+$")
_REFERENCE = re.compile(r"(?i)expect|golden|\bref|want")


class Listing(NamedTuple):
    """A tensor's numbers as they are written, and its shape if the text states one."""

    words: list[str]
    shape: Shape | None


def find_listing(text: Text, name: str, expected: Shape | None) -> Listing:
    """The `expected` shape tells a table's header and index from its values. It never overrules a stated one."""
    printout = Printout(text)
    for pattern, cause in _AMBIGUITIES.items():
        if found := re.search(pattern, printout.masked):
            raise text.error(found.start(1), cause)
    if found := _FOLDED.search(text.body):
        raise text.error(found.start(), "the rows are folded into groups of columns; print each row whole")
    runs = _chosen_list(printout, name, expected)
    _refuse_stray_words(printout, runs)
    runs, indexed = _in_index_order(text, runs)
    words = [word for run in runs for word in run.words]
    nested = _nested_shape(text, runs, expected)
    if expected is not None and not any(run.opener for run in runs) and (cells := _table_cells(runs, expected)):
        words = cells
    if len(words) == 2 * prod(expected or ()) > 4 and _has_several_brackets(runs) and _counts_up(words[::2]):
        words, nested = words[1::2], None  # pairs of an index and a value
    stated = _stated_shape(printout, runs[0].start, len(words))
    if stated is not None and len(words) == 1:  # MLIR writes a tensor of equal values as one
        limits.TENSOR_ELEMENTS.enforce(prod(stated), "the stated shape")
        words *= prod(stated)
    shapes = [shape for shape in (nested, indexed, stated) if shape is not None]
    return Listing(words, next((shape for shape in shapes if shape != expected), shapes[0] if shapes else None))


def _chosen_list(printout: Printout, name: str, expected: Shape | None) -> list[Run]:
    """The only list, or the one under the tensor's name. Single numbers under other labels are remarks."""
    lists = _lists(printout, name)
    if not lists:
        raise Unreadable("it holds no numbers")
    is_scalar = expected is not None and prod(expected) == 1
    if is_scalar and (phrase := next((each for each in printout.in_prose if each["number"] != "0"), None)):
        cause = f"{phrase['number']} could be the tensor's one value too; keep only the line that has it"
        raise printout.text.error(phrase.start("number"), cause)
    named = [runs for runs in lists if _names(runs[0].label, name) and not _REFERENCE.search(runs[0].label)]
    if len(named) == 1:
        return named[0]
    rivals = lists if is_scalar else [runs for runs in lists if not _is_remark(runs, expected)] or lists
    if len(rivals) > 1 or (len(lists) > 1 and _REFERENCE.search(rivals[0][0].label)):
        places = [f"{runs[0].label[:40]!r} " if runs[0].label else "" for runs in lists[:4]]
        lines = (
            f"{place}at line {printout.text.line_at(runs[0].start)}"
            for place, runs in zip(places, lists[:4], strict=True)
        )
        raise Unreadable(f"it holds {len(lists):,} sets of numbers ({listed(lines)}); keep only the tensor's")
    return rivals[0]


def _lists(printout: Printout, name: str) -> list[list[Run]]:
    """Runs belong together if their labels differ only in their numbers. One with no label carries on the last."""
    lists = defaultdict[tuple[str, bool, str], list[Run]](list)
    title, is_named = "", False
    for run in printout.runs():
        if run.is_assigned and not (lists and _BARE_INDEX.search(run.label)):
            title, is_named = re.sub(r"[\W\d]", "", run.label), _names(run.label, name)
        lists[title, is_named, run.opener].append(run)
    return list(lists.values())


def _names(label: str, name: str) -> bool:
    return bool(name) and name in label and name in re.split(r"""[\s"'\[\](){},=]+|:(?!\d)""", label)


def _is_remark(runs: Sequence[Run], expected: Shape | None) -> bool:
    """One number under a label of its own, the tensor's shape, or its indices."""
    first = runs[0]
    if _INDEX_LABEL.fullmatch(first.label):
        return _counts_up([word for run in runs for word in run.words])
    if len(runs) > 1:
        return False
    is_shape = bool(first.opener) and first.words == [str(size) for size in expected or ()]
    is_single = len(first.words) == 1 and bool(first.label) and not _TRAILING_SUBSCRIPTS.search(first.label[-200:])
    return is_shape or is_single


def _refuse_stray_words(printout: Printout, runs: Sequence[Run]) -> None:
    """A word among the values may stand for one."""
    starts = [*(run.start for run in runs[1:]), len(printout.masked)]
    for run, limit in zip(runs, starts, strict=True):
        gap = printout.masked[run.end : max(limit, run.end)]
        rest_of_line = gap.partition("\n")[0]
        is_closed = run.text.rstrip(" >\n\"'").endswith(tuple(CLOSERS.values()))
        stray = None if is_closed or _NEXT_LABEL_OR_ASIDE.search(rest_of_line) else WORD.search(rest_of_line)
        stray = stray or _SPOILT_NUMBER.search(gap)
        if stray and not NUMBER.fullmatch(word := stray[0].strip()):
            raise printout.text.error(run.end + stray.start(), f"{word[:40]!r} is no number")


def _in_index_order(text: Text, runs: list[Run]) -> tuple[list[Run], Shape | None]:
    """Follows labels such as y[1][2] or "row 3". Several subscripts on single values state a shape."""
    keys = [_index_in(run.label) for run in runs]
    if len(set(keys)) == 1 or len(set(map(len, keys))) > 1:
        return runs, None
    ordered = sorted(zip(keys, runs, strict=True), key=lambda pair: pair[0])
    for (key, _), (next_key, run) in pairwise(ordered):
        if key == next_key:
            raise text.error(run.start, f"it gives {bracketed(key)} twice; keep one printout of the tensor")
    shape = None
    if all(len(run.words) == 1 for run in runs):
        origin = 1 if set(ordered[0][0]) == {1} else 0
        axes = [range(origin, max(indices) + 1) for indices in zip(*keys, strict=True)]
        is_by_address = len(axes) == 1 and len({b[0] - a[0] for (a, _), (b, _) in pairwise(ordered)}) == 1
        shape = tuple(axis.stop - origin for axis in axes)
        if prod(shape) != len(runs) and not (is_by_address and not _TRAILING_SUBSCRIPTS.search(runs[0].label[-200:])):
            raise Unreadable(f"its indices reach {bracketed(axis[-1] for axis in axes)}, but some are left out")
    return [run for _, run in ordered], shape if shape and len(shape) > 1 else None


def _index_in(label: str) -> tuple[int, ...]:
    if subscripts := _TRAILING_SUBSCRIPTS.search(label[-200:]):
        return tuple(map(int, re.findall(r"\d+", subscripts[0])))
    last = re.search(r"""(?:\b0x([\da-fA-F]++)|(?<![\w.])(\d++))["' ]*+[:=]$""", label[-200:])
    return () if last is None else (int(last[1], 16) if last[1] else int(last[2]),)


def _nested_shape(text: Text, runs: Sequence[Run], expected: Shape | None) -> Shape | None:
    """What the brackets say. A flat list says nothing, and rows with no bracket round them only their own length."""
    if not (opener := runs[0].opener):
        return None
    source = " ".join(run.text for run in runs)
    opener = re.findall(r"[\[{(]", source[: next(WORD.finditer(source)).start()])[-1]
    counts, lengths = [0], defaultdict[int, set[int]](set)
    leaf_depths = set()
    for piece in re.split(f"([{re.escape(opener + CLOSERS[opener])}])", source):
        if piece == opener:
            counts[-1] += 1
            counts.append(0)
        elif piece == CLOSERS[opener] and len(counts) > 1:
            length = counts.pop()
            lengths[len(counts)].add(length)
        elif words := WORD.findall(piece):
            counts[-1] += len(words)
            leaf_depths.add(len(counts))
    if len(counts) > 1:
        raise text.error(runs[-1].end, "a bracket is never closed, so the text may be cut short")
    limits.NESTING.enforce(len(lengths), "the list")
    sizes = [lengths[depth] for depth in sorted(lengths)]
    if counts[0] > 1 and len(sizes) == 1 and len(sizes[0]) > 1:  # a long list, printed in pieces
        return None
    if len(leaf_depths) > 1 or any(len(each) > 1 for each in sizes):
        raise text.error(runs[0].start, "the list's rows differ in length")
    shape = tuple(each.pop() for each in sizes)
    if counts[0] > 1:
        fits = expected is None or any(prod(expected[axis:]) == prod(shape) for axis in range(len(expected)))
        return None if fits or len(expected or ()) < 2 else (counts[0], *shape)
    is_flat = len(shape) == 1 or (opener == "{" and shape[:-1] == (1,))  # C++ doubles the braces of a std::array
    return None if is_flat else shape


def _table_cells(runs: Sequence[Run], expected: Shape) -> list[str] | None:
    """A table's values without its numbered header and its index columns, if that leaves the right count."""
    size = prod(expected)
    if sum(len(run.words) for run in runs) <= size:
        return None
    rows = [words for run in runs for line in run.text.splitlines() if (words := WORD.findall(line))]
    is_shape = len(expected) > 1 and rows[0] == [str(size) for size in expected]
    has_header = is_shape or (_counts_up(rows[0]) and (len(rows[0]) > 1 or len(rows[-1]) > 1))
    for body in (rows, rows[1:]) if has_header else (rows,):
        for width in (0, *_index_widths(body, expected)):
            if len(cells := [word for row in body for word in row[width:]]) == size:
                return cells
    return None


def _index_widths(rows: Sequence[list[str]], expected: Shape) -> list[int]:
    if len(rows) < 2 or len(set(map(len, rows))) > 1:
        return []
    widths = [1] if _counts_up([row[0] for row in rows]) else []
    if len(rows) == prod(expected):
        indices = product(*(map(str, range(size)) for size in expected))
        if all(tuple(row[: len(expected)]) == index for row, index in zip(rows, indices, strict=True)):
            widths.append(len(expected))
    return widths


def _has_several_brackets(runs: Sequence[Run]) -> bool:
    return bool(runs[0].opener) and (len(runs) > 1 or len(re.findall(r"[\[({]", runs[0].text)) > 1)


def _counts_up(words: Sequence[str]) -> bool:
    return words[0] in ("0", "1") and all(word == str(n) for n, word in enumerate(words, int(words[0])))


def _stated_shape(printout: Printout, start: int, count: int) -> Shape | None:
    """Of the shapes that have room for the values, the nearest."""
    is_splat = count == 1 and printout.plain[:start].endswith("dense<")
    fitting = {offset: shape for offset, shape in printout.shapes.items() if prod(shape) == count or is_splat}
    if printout.shapes and not fitting:
        offset, shape = printout.shapes.popitem()
        raise printout.text.error(
            offset, f"it states the shape {bracketed(shape)} but holds {counted(count, 'number')}"
        )
    above = [offset for offset in fitting if offset < start]
    return fitting[max(above) if above else min(fitting)] if fitting else None
