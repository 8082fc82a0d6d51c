"""The table in docs/mlir.md: graphs that tosa-opt validates, and that break a rule of TOSA all the same."""

import re
import subprocess

import pytest

from opscope_converters import load
from tests.shared import PROJECT, arm_tools

TARGET = "--tosa-attach-target=specification_version=1.0 level=8k profiles=pro_int,pro_fp extensions=controlflow"


def function(argument, operator, result, *constants):
    """One operator on an argument and some constants: a list for a shape, or else values and their type."""
    lines, names, types = [], ["%x"], [f"tensor<{argument}>"]
    for number, constant in enumerate(constants):
        is_shape = isinstance(constant, list)
        values, stored = (constant, f"{len(constant)}xindex") if is_shape else constant
        names.append(f"%c{number}")
        types.append(f"!tosa.shape<{len(constant)}>" if is_shape else f"tensor<{stored}>")
        op = "tosa.const_shape" if is_shape else "tosa.const"
        lines.append(f"{names[-1]} = {op} values(dense<{values}> : tensor<{stored}>) : () -> {types[-1]}")
    name, _, attributes = operator.partition(" ")
    lines.append(f"%y = tosa.{name} {', '.join(names)} {attributes} : ({', '.join(types)}) -> tensor<{result}>")
    body = "\n".join(lines)
    return f"func.func @main(%x: {types[0]}) -> tensor<{result}> {{\n{body}\nreturn %y : tensor<{result}>\n}}\n"


RESIZE = "resize mode<NEAREST_NEIGHBOR>"
RESCALE = "rescale scale32(true) rounding_mode<SINGLE_ROUND> per_channel(false)"
SIGNED = "input_unsigned(false) output_unsigned(false)"
ZERO = (0, "1xi8")
EXAMPLES = [
    function("2x2xf32", "pad", "2x9xf32", [0, 0, 1, 1], (0.0, "1xf32")),
    function("2x2xf32", "tile", "2x9xf32", [1, 2]),
    function("1x2x2x1xf32", RESIZE, "3x2x2x1xf32", [1, 1, 1, 1], [0, 0], [0, 0]),
    function("1x2x2x1xf32", RESIZE, "1x2x2x3xf32", [1, 1, 1, 1], [0, 0], [0, 0]),
    function("1x1x1x1xf32", RESIZE, "1x3x3x1xf32", [1, 1, 1, 1], [0, 0], [2, 2]),
    function("1x1x1x1xf32", RESIZE, "1x3x3x1xf32", [1, 1, 1, 1], [-2, -2], [0, 0]),
    function("2xi32", "intdiv", "2xi32", (0, "2xi32")),
    function("1x2x1xi32", "gather", "1x1x1xi32", (5, "1x1xi32")),
    function("2xi8", "logical_left_shift", "2xi8", (9, "2xi8")),
    function("2xi8", f"{RESCALE} {SIGNED}", "2xi8", (1, "1xi32"), (0, "1xi8"), ZERO, ZERO),
]


def test_the_docs_list_the_rules_that_the_examples_break(tmp_path):
    (tmp_path / "a.mlir").write_text("// -----\n".join(EXAMPLES))
    rules = {entry.run(engine="numpy").findings[0].rule for entry in load(tmp_path / "a.mlir")}
    section = (PROJECT / "docs/mlir.md").read_text().partition("tosa-opt does not")[2].partition("\n## ")[0]
    assert rules == set(re.findall(r"`([A-Z][a-z]\w+)`", section))


@pytest.mark.slow
def test_tosa_opt_accepts_the_examples():
    command = [arm_tools() / "bin/tosa-opt", "--split-input-file", TARGET, "--tosa-validate"]
    done = subprocess.run(command, input="// -----\n".join(EXAMPLES), text=True, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
