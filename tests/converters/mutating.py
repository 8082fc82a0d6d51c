"""Damages files at random, for the property tests and for scripts/fuzz.py."""

import io
import re
import tarfile
from functools import cache

import numpy as np

from opscope_app.harness.lines import Line
from opscope_app.harness.writing import npy_bytes, zipped
from opscope_converters.discovery import Collection, load
from opscope_converters.formats import write_test
from opscope_converters.io.files import in_memory
from tests.shared import PROJECT, SAMPLES

FIXTURES = PROJECT / "tests/converters/fixtures"
_NUMBER, _WORD = re.compile(rb"-?\d+(?:\.\d+)?"), re.compile(rb"[A-Za-z_]\w+")
_NUMBERS = (
    b"0 1 -1 2 3 7 255 -129 65536 2147483647 -2147483648 99999999999999999999 1e999 0.5 NaN null true [] {}".split()
)
_SIGNS = [*b"{ } [ ] ( ) , : ; \" ' ` /* // | \\ => \xff \x00".split(), b"\n", b" "]


@cache
def originals():
    """For each reader, sets of files. The first file of a set is the one to damage."""

    def beside(first):
        return {path.name: path.read_bytes() for path in (first, *sorted(first.parent.glob("*.json")))}

    def alone(*paths):
        return [{path.name: path.read_bytes()} for path in sorted(paths)]

    graphs = [beside(path) for path in sorted(SAMPLES.rglob("test.json"))]
    window, packed = beside(SAMPLES / "lessons/window/test.json"), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.add(SAMPLES / "lessons/window", "window")
    return {
        "tosa": graphs,
        "binary": alone(*FIXTURES.glob("*.tosa")),
        "mlir": [
            *alone(*FIXTURES.glob("*.mlir"), *SAMPLES.rglob("*.mlir")),
            *(write_test(next(load(path)).read(), "test.mlir") for path in sorted(FIXTURES.glob("*.tosa"))),
        ],
        "descriptor": [{"desc.json": files["desc.json"]} | files for files in graphs],
        "tensor": [
            {"image.json": window["image.json"]} | window,
            {"image.npy": npy_bytes(np.ones((1, 6, 10, 1), np.int8))}
            | window
            | {"desc.json": window["desc.json"].replace(b"image.json", b"image.npy")},
        ],
        "nnapi": alone(*SAMPLES.rglob("*.cpp")),
        "webnn-json": alone(*SAMPLES.glob("webnn/*.json"), *SAMPLES.rglob("webnn.json")),
        "webnn-js": alone(*SAMPLES.rglob("*.js")),
        "archive": [{"suite.zip": zipped(window)}, {"suite.tar": packed.getvalue()}],
    }


def mutant(reader, random):
    (name, data), *others = random.choice(originals()[reader]).items()
    for _ in range(random.choice([1, 1, 1, 2, 3, 6])):
        data = _changed(data, random, is_text=reader not in ("binary", "archive"))
    return {name: data, **dict(others)}


def _changed(data, random, is_text):
    """Most changes to text keep its syntax, so that they reach the rules and the engines."""
    start = random.randrange(len(data) + 1)
    end = min(start + random.choice([1, 2, 8, 60]), len(data))
    way = random.choice(
        ["number"] * 5 + ["word"] * 3 + ["sign", "cut", "repeat"] if is_text else ["byte"] * 9 + ["cut"]
    )
    if way in ("number", "word") and (found := list((_NUMBER if way == "number" else _WORD).finditer(data))):
        start, end = random.choice(found).span()
        new = random.choice(_NUMBERS) if way == "number" else random.choice(found)[0]
    elif way == "byte":
        end, new = start + 1, bytes([random.choice([0, 1, 2, 4, 127, 255, random.randrange(256)])])
    elif way == "cut":
        end, new = random.choice([end, len(data)]), b""
    else:
        new = random.choice(_SIGNS) if way == "sign" else data[start:end] * 2
    return data[:start] + new + data[end:]


def lines_of(files):
    """What `opscope run` would print."""
    held = tuple(in_memory({name: data.__bytes__ for name, data in files.items()}))
    return [Line.of(entry, entry.run()) for entry in (Collection("", held) if held[1:] else Collection.of(held[0]))]


def faults_in(lines):
    """opscope catches its own exceptions so that a suite goes on. Here each counts as a crash."""
    crashes = [line.message for line in lines if re.search(r"opscope('s reader| itself) failed", line.message or "")]
    return crashes + ["the engines disagree" for line in lines if line.engines_agree is False]
