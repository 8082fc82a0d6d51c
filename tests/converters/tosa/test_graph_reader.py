import json

import numpy as np
import pytest

from opscope_converters import load
from opscope_engine import Report, run
from tests.shared import corpus, index

SCALED = {"type": "FP8E4M3", "shape": [32], "scale_type": "FP8UE8M0", "block_shape": "BLOCK_SHAPE_32"}


def report_on(tmp_path, version, op, attribute=None, source=None, target=None, x=None, **header):
    tensors = [
        {"name": name, "shape": [2], "type": "FP16"} | (changes or {})
        for name, changes in (("x", source), ("y", target or source))
    ]
    operator = {"op": op, "attribute": attribute or {}, "inputs": ["x"], "outputs": ["y"]}
    main = {"name": "main", "operators": [operator], "tensors": tensors, "inputs": ["x"], "outputs": ["y"]}
    graph = {"version": {"_major": version[0], "_minor": version[1]}, "regions": [{"name": "main", "blocks": [main]}]}
    (tmp_path / "test.json").write_text(json.dumps(graph | header))
    (entry,) = load(str(tmp_path / "test.json"))
    opened = entry.open()
    return opened if isinstance(opened, Report) else run(opened, inputs=x and {"x": np.array(x)})


def packed(value, dtype, length):
    return list(np.array(value, dtype).tobytes().ljust(length, b"\0"))


@pytest.mark.parametrize(
    ("version", "type_name", "attribute"),
    [
        ((0, 60), "FP16", {"min_fp": packed(-2, "<f4", 4), "max_fp": packed(3, "<f4", 4)}),
        ((1, 0), "FP16", {"min_val": packed(-2, "<f2", 8), "max_val": packed(3, "<f2", 8)}),
        ((1, 0), "INT8", {"min_val": packed(-2, "i1", 8), "max_val": packed(3, "i1", 1)}),
    ],
)
def test_packed_limits_are_read_as_numbers(tmp_path, version, type_name, attribute):
    report = report_on(tmp_path, version, "CLAMP", attribute, {"type": type_name}, x=[-9, 9])
    assert report.outputs["y"].tolist() == [-2, 3]


@pytest.mark.parametrize("limit", [[], [1], [300, 0], "low"])
def test_a_limit_that_is_no_number_is_a_finding(tmp_path, limit):
    report = report_on(tmp_path, (1, 0), "CLAMP", {"min_val": limit, "max_val": [0, 0]})
    assert [finding.rule for finding in report.findings] == ["WrongAttribute"]


def test_0_80_leaves_a_reshaped_size_open(tmp_path):
    report = report_on(tmp_path, (0, 80), "RESHAPE", {"new_shape": [1, -1]}, target={"shape": [1, -1]})
    assert report.outputs["y"].shape == (1, 2)


def test_a_1_1_file_may_leave_sizes_open(tmp_path):
    report = report_on(tmp_path, (1, 1), "ABS", source={"shape": [-1]}, x=[-1, 2, -3])
    assert report.outputs["y"].tolist() == [1, 2, 3]
    assert report.case.graph.version == "1.1"


@pytest.mark.parametrize(
    ("version", "op", "attribute", "source", "target", "cause"),
    [
        ((1, 0), "ARGMIN", None, None, None, "ARGMIN"),
        ((1, 0), "ABS", None, {"type": "INT64"}, None, "INT64"),
        ((1, 0), "CAST", {"input_unsigned": True}, {"type": "INT8"}, {"type": "FP32"}, "unsigned"),
        ((1, 0), "IDENTITY", None, SCALED, None, "blocks"),
        ((1, 1), "SOFTMAX", {"axis": 0}, None, None, "SOFTMAX"),
        ((1, 1), "ABS", None, {"type": "FP64"}, None, "FP64"),
        ((1, 1), "ABS", None, {"type": 19}, None, "type 19"),
        ((1, 1), "ABS", {"saturate": True}, None, None, "saturate"),
        ((1, 1), "REDUCE_MAX", {"nan_mode": "QUIET"}, None, None, "QUIET"),
        ((1, 1), "IDENTITY", None, SCALED | {"type": "INT4"}, None, "BS32_INT4"),
        ((1, 1), "IDENTITY", None, SCALED | {"scale_type": "FP8E4M3"}, None, "scales of the type FP8E4M3"),
        ((1, 1), "IDENTITY", None, SCALED | {"block_shape": "BLOCK_SHAPE_16"}, None, "BLOCK_SHAPE_16"),
        ((1, 2), "ABS", None, None, None, "1.2"),
        ((2, 0), "ABS", None, None, None, "2.0"),
    ],
)
def test_what_later_versions_add_is_unsupported(tmp_path, version, op, attribute, source, target, cause):
    report = report_on(tmp_path, version, op, attribute, source, target)
    assert report.outcome == "unsupported"
    assert cause in report.message


def test_a_feature_of_a_later_schema_is_unsupported(tmp_path):
    assert report_on(tmp_path, (1, 1), "ABS", compatibility={"features": 6}).outcome == "valid"
    report = report_on(tmp_path, (1, 1), "ABS", compatibility={"features": 8})
    assert (report.outcome, "feature 3" in report.message) == ("unsupported", True)


@pytest.mark.parametrize(("year", "outcome"), [(2026, "error"), (2027, "unsupported")])
def test_what_later_tools_wrote_may_be_valid_in_their_draft(tmp_path, year, outcome):
    writer = {"_major": year, "_minor": 2}
    assert report_on(tmp_path, (1, 1), "ABS", source={"type": "FP8E4M3"}, software_version=writer).outcome == outcome
    assert report_on(tmp_path, (1, 1), "ABS", software_version=writer).outcome == "valid"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0", "tosa-1.1"])
def test_a_binary_file_of_each_version_is_read_as_that_version(name):
    paths = [row["path"] for row in index(name) if row["path"].endswith(".tosa")]
    for path in paths[:: len(paths) // 8]:
        (entry,) = load(str(corpus(name) / path))
        case = entry.open()
        assert (f"tosa-{case.graph.version}", run(case).verdict) == (name, "pass"), path


def test_the_stray_value_that_arm_writes_into_an_empty_shape_is_left_out(tmp_path):
    block = {
        "operators": [
            {"op": "CONST_SHAPE", "outputs": ["none"]},
            {"op": "RESHAPE", "inputs": ["x", "none"], "outputs": ["y"]},
        ],
        "tensors": [{"name": "x", "shape": [1], "type": "INT8"}, {"name": "y", "type": "INT8"}],
        "shapes": [{"name": "none", "rank": 0, "data": [0] * 8}],
        "inputs": ["x"],
        "outputs": ["y"],
    }
    (tmp_path / "test.json").write_text(json.dumps({"version": {"_major": 1}, "regions": [{"blocks": [block]}]}))
    assert next(load(tmp_path)).run().outputs["y"].shape == ()
