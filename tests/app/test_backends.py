"""Live backends, through the public API."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from opscope_app.testing import open_backend
from opscope_converters import load
from opscope_engine import Answer, Unreadable, assess_answer
from tests.commanding import COMMAND
from tests.shared import SAMPLES

UNRULY = Path(__file__).with_name("unruly.py")
FUNCTION, PROGRAM = f"{UNRULY}:run", shlex.join([sys.executable, str(UNRULY), "{folder}"])
SUM = SAMPLES / "lessons/broadcasting"


def report_of(path):
    return next(load(path)).run(engine="numpy")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def conduct(tmp_path, monkeypatch):
    """The file that tells the backend what to do next."""
    monkeypatch.setenv("CONDUCT", str(tmp_path / "conduct"))
    monkeypatch.setenv("SLEEPERS", str(tmp_path / "sleepers"))
    return tmp_path / "conduct"


def living_sleepers(conduct):
    first, second = conduct.with_name("sleepers").read_text().split()
    return [pid for pid in (first, second) if psutil.pid_exists(int(pid))]


@pytest.mark.slow
@pytest.mark.parametrize("spec", [FUNCTION, PROGRAM], ids=["function", "command"])
def test_whatever_a_backend_does_costs_one_case(spec, conduct):
    expected = {
        "signal": ("fail", "crashed", "The backend crashes (SIGKILL): tile # of CASE is out of bounds"),
        "raise": ("fail", "crashed", "RuntimeError: no such register"),
        "flood": ("fail", "crashed", "The backend crashes (exit status 3): the end"),
        "junk": ("fail", "valid", "What the backend left cannot be read"),
        "pipe": ("fail", "valid", "What the backend left cannot be read"),
        "says perhaps": ("fail", "valid", "What the backend left cannot be read"),
        "says Error: rank 2\nis too low": ("fail", "error", "A valid graph is rejected: rank #"),
        "says unsupported int32": ("skipped", "unsupported", "The backend does not support it: int32"),
        "nothing": ("missing", "valid", "The backend left no output"),
        "wrong": ("fail", "valid", ""),
        "right": ("pass", "valid", "within tolerance"),
    }
    report = report_of(SUM)
    with open_backend(spec) as backend:
        for order, (verdict, outcome, words) in expected.items():
            conduct.write_text(order)
            ruling = backend.judge(report, diagnose=False)
            assert (ruling.verdict, ruling.answer.outcome) == (verdict, outcome), order
            assert (ruling.cause.title if ruling.cause else ruling.summary).endswith(words)
            assert len(ruling.answer.message) <= 4000


@pytest.mark.slow
@pytest.mark.parametrize("spec", [FUNCTION, PROGRAM], ids=["function", "command"])
def test_no_process_outlives_a_hang_or_the_run(spec, conduct):
    report = report_of(SUM)
    with open_backend(spec) as backend:
        conduct.write_text("fork")
        assert backend.judge(report).passed
    assert living_sleepers(conduct) == []
    conduct.with_name("sleepers").unlink()
    with open_backend(spec, timeout=3) as backend:
        conduct.write_text("fork and hang")
        assert backend.judge(report).answer.outcome == "timeout"
        assert living_sleepers(conduct) == []
        conduct.write_text("right")
        assert backend.judge(report).passed


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "jobs"), [(signal.SIGKILL, "1"), (signal.SIGINT, "2")])
def test_no_process_or_folder_outlives_opscope(ending, jobs, conduct, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    conduct.write_text("fork and hang")
    with subprocess.Popen([*COMMAND, "triage", SUM, "--backend", PROGRAM, "--jobs", jobs]) as triage:
        wait_for(lambda: (sleepers := conduct.with_name("sleepers")).exists() and sleepers.read_text())
        triage.send_signal(ending)
    wait_for(lambda: not living_sleepers(conduct) and not list(scratch.glob("opscope-*")))


@pytest.mark.slow
def test_a_function_stays_loaded_until_it_takes_its_process_down(conduct):
    report, calls = report_of(SUM), []
    with open_backend(FUNCTION) as backend:
        for order in ("right", "raise", "signal", "right"):
            conduct.write_text(order)
            calls.append(backend.run(report).message.splitlines()[0])
    assert calls == ["call 1", "call 2", "call 3", "call 1"]


@pytest.mark.slow
def test_what_a_function_returns_is_taken_by_name(tmp_path):
    (tmp_path / "my backend.py").write_text(
        "results = [{'sum': 'text'}, {'total': [1]}, None, {'sum': [[0] * 4] * 3}]\n"
        "def run(job):\n"
        "    return results.pop() if results else job.inputs['column'] + job.inputs['row']\n"
    )
    with open_backend(f"{tmp_path}/my backend.py:run") as backend:
        wrong, nothing, misnamed, text, bare = (backend.judge(report_of(SUM), diagnose=False) for _ in range(5))
    assert [each.verdict for each in (wrong, nothing, misnamed, text, bare)] == [
        "fail",
        "missing",
        "fail",
        "fail",
        "pass",
    ]
    assert "returned ['total'], but the outputs are ['sum']" in misnamed.summary
    assert "returned 'text'" in text.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "forms"),
    [
        ("lessons/matmul", "{json} {tosa} {mlir} {desc} {test} {onnx} {graph}"),
        ("lessons/errorif", "{desc}"),
        ("nnapi/smoothing.example.cpp", "{test}"),
        ("webnn/dense-layer.https.any.js", "{test}"),
    ],
)
def test_a_job_holds_the_inputs_and_nothing_that_the_test_expects(sample, forms, tmp_path):
    report = report_of(SAMPLES / sample)
    with open_backend(f"ls {forms}") as backend:
        assert backend.run(report, folder=tmp_path).outcome == "valid"
    job = json.loads((tmp_path / "job.json").read_text())
    assert (job["job_version"], job["case"]) == (1, report.case.name)
    for tensor in job["inputs"]:
        values = np.load(tmp_path / tensor["file"])
        assert (values.dtype.name, list(values.shape)) == (tensor["dtype"], tensor["shape"])
        assert np.array_equal(values, report.inputs[tensor["name"]])
    assert not any((tmp_path / tensor["file"]).exists() for tensor in job["outputs"])
    cases = [entry.read() for entry in load(tmp_path)]
    assert cases
    assert not any(case.expected.outputs or case.expected.outcome == "error" for case in cases)


@pytest.mark.slow
def test_only_the_forms_that_are_named_are_written_and_no_shell_reads_the_command(tmp_path):
    with open_backend("echo {folder} '{other} $HOME;' *") as backend:
        assert backend.run(report_of(SUM), folder=tmp_path).message == "{folder} {other} $HOME; *"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in-0.npy", "in-1.npy", "job.json"]


@pytest.mark.slow
def test_a_case_that_cannot_have_the_form_is_skipped():
    with open_backend("ls {mlir}") as backend:
        assert backend.judge(report_of(SAMPLES / "webnn/casts.json")).verdict == "skipped"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("no-such-program {folder}", "is no program"),
        ("", "is no program"),
        ("echo 'unclosed", "cannot be split"),
        (f"{UNRULY}:absent", "has no function called absent"),
        ("no_such_module:run", "No module named 'no_such_module'"),
        ("arm", "Install tosa-tools"),
    ],
)
def test_a_backend_that_is_absent_is_named(spec, cause, monkeypatch, tmp_path):
    monkeypatch.setenv("OPSCOPE_TOSA_TOOLS", str(tmp_path))
    with pytest.raises(Unreadable, match=cause):
        open_backend(spec).start()


@pytest.mark.parametrize(
    ("lesson", "verdicts"),
    [
        ("broadcasting", "missing fail fail skipped fail fail"),
        ("errorif", "fail pass fail skipped fail fail"),
        ("unpredictable", "pass pass pass skipped fail fail"),
    ],
)
def test_each_claimed_outcome_is_held_against_the_graph(lesson, verdicts):
    report, outcomes = report_of(SAMPLES / "lessons" / lesson), "valid error unpredictable unsupported crashed timeout"
    assert [assess_answer(report, Answer(outcome=each)).verdict for each in outcomes.split()] == verdicts.split()


def test_right_values_for_only_some_outputs_are_no_pass():
    report = report_of(SAMPLES / "lessons/pooling")
    assert assess_answer(report, Answer(report.outputs)).passed
    ruling = assess_answer(report, Answer({"largest": report.outputs["largest"]}))
    assert (ruling.verdict, ruling.summary) == ("missing", "The backend left no average; the rest is right")


@pytest.mark.slow
def test_drawn_inputs_are_not_held_to_the_values_that_the_file_expects(tmp_path):
    test = shutil.copytree(SUM, tmp_path / "sum")
    (test / "row.json").unlink()
    with open_backend(f"{SAMPLES}/backends/toy_npu.py:run") as backend:
        assert backend.judge(report_of(test)).passed


@pytest.mark.slow
def test_the_onnx_model_takes_every_input_of_the_job_and_names_no_broken_rule(tmp_path):
    (tmp_path / "runtime.py").write_text(
        "import os\n"
        "os.environ['ORT_DISABLE_TELEMETRY'] = '1'\n"
        "import onnxruntime\n"
        "def run(job):\n"
        "    return dict(zip(job.outputs, onnxruntime.InferenceSession(job.file('onnx')).run(None, job.inputs)))\n"
    )
    entries = [*load(SAMPLES / "lessons/loop"), *load(SAMPLES / "nnapi/smoothing.example.cpp")]
    with open_backend(f"{tmp_path}/runtime.py:run") as backend:
        assert {backend.judge(entry.run()).verdict for entry in entries} == {"pass"}
        assert backend.run(report_of(SAMPLES / "lessons/errorif")).message.endswith("it has no ONNX model")


@pytest.mark.slow
def test_intermediates_that_a_function_returns_are_judged_as_layers(tmp_path):
    report = report_of(SAMPLES / "tosa/edge-filter")
    (inner,) = next(node for node in report.case.graph.entry.nodes if node.op == "CONV2D").outputs
    np.savez(tmp_path / "all.npz", **report.outputs, **report.inputs, **{inner: report.values(inner) + 1})
    (tmp_path / "dumping.py").write_text(
        f"import numpy\ndef run(job):\n    return {{**numpy.load({str(tmp_path / 'all.npz')!r}), 'log': '', 3: 4}}\n"
    )
    with open_backend(f"{tmp_path}/dumping.py:run") as backend:
        ruling = backend.judge(report, diagnose=False)
    assert set(ruling.answer.tensors) == {inner, "edges"}
    assert (ruling.verdict, ruling.assessment.first_divergence) == ("fail", "CONV2D")


def test_an_interpreter_is_refused_for_a_command():
    with pytest.raises(Unreadable, match="is a command"):
        open_backend("ls {folder}", python=sys.executable)
