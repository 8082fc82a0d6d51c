"""What the pages say of a visitor's links and files, with no browser."""

import json
import re
import shutil

import numpy as np
import pytest
import streamlit as st
from cachetools import LRUCache

from opscope_app.harness.exporting import save_test
from opscope_app.harness.writing import npy_bytes
from opscope_app.present.figures.graph_boxes import contrast
from opscope_app.present.inspection import Inspection
from opscope_app.present.reports.html import html_report
from opscope_app.teaching import rulebook
from opscope_app.teaching.examples import example_files, example_for_files, operators_with_examples
from opscope_app.web import memory, shelf
from opscope_converters import load
from opscope_converters.io.files import holding
from opscope_engine import assess, run
from opscope_engine.dialects import dialect_names
from tests.app.paging import page_text, upload
from tests.engine.diagnosis.planted import ask, casts
from tests.shared import SAMPLES

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    """AppTest does not read the app's settings."""
    monkeypatch.setattr(st, "get_option", {"server.address": "127.0.0.1"}.get)


def test_under_a_full_cache_the_visitor_who_fills_it_loses_files_and_the_other_does_not(monkeypatch):
    monkeypatch.setattr(shelf, "_shelf", shelf.Shelf(400_000))
    monkeypatch.setattr(memory, "_kept", LRUCache(3 << 20, getsizeof=lambda entry: entry[1]))
    test = (SAMPLES / "webnn/casts.json").read_bytes()
    modest = upload("ann", "modest.json", test)
    first, *_, last = [upload("bob", f"large-{number}.json", test + b" " * 150_000) for number in range(3)]
    assert "modest.json" in page_text(modest, browser="ann")
    assert "large-2.json" in page_text(last, browser="bob")
    assert "this upload has expired" in page_text(first, browser="bob")
    assert "this upload has expired" in page_text(modest, browser="bob")


def test_a_link_to_what_does_not_exist_says_so():
    assert "There is no case \u201cgone\u201d" in page_text({"path": str(SAMPLES / "webnn/casts.json"), "case": "gone"})
    assert "There is no file \u201cgone\u201d" in page_text({"path": str(SAMPLES / "tosa"), "file": "gone"})
    assert "there is no such example" in page_text({"example": "tosa/GONE"})


@pytest.mark.parametrize(("sample", "claim"), [("edge-filter", "error"), ("wrong-rank", "valid")])
def test_a_triage_example_has_the_backends_verdict_on_the_graph(tmp_path, sample, claim):
    (tmp_path / sample).mkdir()
    (tmp_path / sample / "outcome.txt").write_text(claim)
    link = {"file": f"{sample}/test.json", "view": "compare", "actual": "suite", "outputs": str(tmp_path)}
    text = page_text({"path": str(SAMPLES / "tosa"), **link})
    assert re.search(r'class="banner fail".*?<small>your backend<', text)
    assert "chip pass" not in text


def test_a_triage_example_says_if_the_backend_left_nothing(tmp_path):
    (tmp_path / "log.txt").write_text("done")
    link = {"file": "edge-filter/test.json", "actual": "suite", "outputs": str(tmp_path)}
    assert "Your backend left nothing for this case" in page_text({"path": str(SAMPLES / "tosa"), **link})


def test_a_triage_example_runs_on_the_inputs_beside_its_outputs(tmp_path):
    lesson = SAMPLES / "lessons/backend-bug"
    for folder in ("suite/case", "outputs/case"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(lesson / "test.json", tmp_path / "suite/case")
    shutil.copy(lesson / "image.json", tmp_path / "outputs/case")
    shutil.copy(lesson / "backend.json", tmp_path / "outputs/case/blurred.json")
    link = {"view": "compare", "actual": "suite", "outputs": str(tmp_path / "outputs")}
    assert "padding is filled with 0" in page_text({"path": str(tmp_path / "suite"), **link})


def test_the_report_has_the_diagnosis_even_if_the_page_has_not_found_it_yet():
    lesson = SAMPLES / "lessons/backend-bug"
    report, values = next(load(lesson)).run(), np.array(json.loads((lesson / "backend.json").read_text())["data"])
    page = html_report(Inspection(report), "test.json", assess(report, {"blurred": values}, diagnose=False))
    assert b"padding is filled with 0" in page


def test_the_rules_are_searched_by_their_lines():
    text = page_text({"page": "rules", "find": "pad smaller"})
    assert rulebook.rules()["PadSmallerZero"].why[:20] in text
    assert "WrongRank" not in text


def test_every_broken_example_reads_otherwise_than_its_repair():
    for name in rulebook.rules():
        example = rulebook.example(name)
        pair = Inspection(example.broken), Inspection(example.fixed)
        blocks = example.broken.case.graph.blocks
        assert any(contrast(*order, block)[1] for block in blocks for order in (pair, pair[::-1])), name


@pytest.mark.parametrize("dialect", dialect_names())
def test_every_operator_of_the_playground_is_a_test_that_runs(dialect, tmp_path):
    for operator in set(operators_with_examples(dialect)) - {"CUSTOM"}:
        (tmp_path / operator).mkdir()
        for name, data in example_files(f"{dialect}/{operator}").items():
            (tmp_path / operator / name).write_bytes(data)
        (report,) = [entry.run(engine="numpy") for entry in load(tmp_path / operator)]
        assert (report.outcome, list(report.synthetic)) == ("valid", []), operator


@pytest.mark.parametrize(
    ("example", "values", "shape", "type_name"),
    [
        ("tosa/CONV2D", np.ones((1, 6, 7, 1), np.int8), (1, 4, 5, 1), "INT32"),
        ("tosa/CONV2D", np.ones((1, 6, 7, 1), np.float32), (1, 4, 5, 1), "FP32"),
        ("webnn/relu", np.ones((3, 5), np.float16), (3, 5), "float16"),
    ],
)
def test_the_playground_makes_its_case_anew_for_other_arrays(example, values, shape, type_name):
    case = example_for_files(example, {"input": holding("mine.npy", npy_bytes(values))})
    assert (run(case).outcome, case.inputs["input"].shape) == ("valid", values.shape)
    output = case.graph.entry.tensors[case.graph.entry.outputs[0]]
    assert (output.shape, output.type_name) == (shape, type_name)


def test_causes_that_a_test_cannot_tell_apart_get_a_download(tmp_path):
    case, _, backend = list(casts(np.random.default_rng(0)))[1]
    path, *_ = save_test(case, tmp_path / "bland")
    np.save(tmp_path / "actual.npy", *ask(backend, run(case)).values())
    text = page_text({"path": str(path), "dumps": str(tmp_path / "actual.npy")}, separate=True)
    assert "They give different results with ties" in text
