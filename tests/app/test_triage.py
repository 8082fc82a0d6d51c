"""`opscope triage` as it is run every night."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from junitparser import JUnitXml

from opscope_converters import load
from tests.commanding import opscope, opscope_here
from tests.shared import SAMPLES

pytestmark = pytest.mark.slow

TOY = f"{SAMPLES}/backends/toy_npu.py:run"
LESSONS = SAMPLES / "lessons"
COMMANDS = ("compare", "triage")
FIRST_RELEASE = Path(__file__).with_name("first-release-triage.jsonl")


def suite_of(folder, **lessons):
    for name, lesson in lessons.items():
        shutil.copytree(LESSONS / lesson, folder / name)
    return folder


def outputs_of(lesson):
    return next(load(LESSONS / lesson)).run(engine="numpy").outputs


def save(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, values)


def column(finished, key):
    return {line["case"]: line.get(key) for line in finished.lines}


def test_a_live_backend_is_grouped_kept_and_reported(tmp_path):
    lessons = {"good": "matmul", "<b>pad": "zero-points", "bad": "errorif", "loop": "loop"}
    suite, junit, page = suite_of(tmp_path / "suite", **lessons), tmp_path / "junit.xml", tmp_path / "page.html"
    earlier = tmp_path / "jobs/good/notes.txt"
    earlier.parent.mkdir(parents=True)
    earlier.write_text("mine")
    reports = ("--junit", junit, "--html", page, "--keep", tmp_path / "jobs")
    finished = opscope("triage", suite, "--backend", TOY, "--jobs", 2, *reports)
    assert (finished.status, finished.out.splitlines()[0]) == (1, "2 failures, 2 causes")
    assert "there is no kernel for WHILE_LOOP (1 case)" in finished.out
    report = JUnitXml.fromfile(str(junit))
    assert (report.tests, report.failures, report.skipped) == (4, 2, 1)
    assert "Padding is filled with 0" in page.read_text(encoding="utf-8")
    assert "<b>" not in page.read_text(encoding="utf-8")
    assert np.array_equal(np.load(tmp_path / "jobs/good-2/out-0.npy"), outputs_of("matmul")["product"])
    assert list(earlier.parent.iterdir()) == [earlier]


def test_synthetic_inputs_are_judged_and_follow_the_seed(tmp_path):
    suite = suite_of(tmp_path / "suite", sum="broadcasting")
    for name in ("row.json", "expected-sum.json"):
        (suite / "sum" / name).unlink()
    for seed in (1, 2):
        assert opscope("triage", suite, "--backend", TOY, "--seed", seed, "--keep", tmp_path / str(seed)).status == 0
    assert not np.array_equal(np.load(tmp_path / "1/sum/in-1.npy"), np.load(tmp_path / "2/sum/in-1.npy"))


def test_what_is_not_supported_is_skipped_and_proves_nothing(tmp_path):
    suite = suite_of(tmp_path, sum="broadcasting", loop="loop", floats="float-formats")
    finished = opscope("triage", suite, "--backend", "false", "--supports", "pro_int,EXT-CONTROLFLOW", "--json")
    assert column(finished, "verdict") == {"sum": "fail", "loop": "fail", "floats": "skipped"}
    assert opscope("triage", suite / "floats", "--backend", "false", "--supports", "PRO-INT").status == 2


def test_compare_runs_a_backend():
    finished = opscope("compare", LESSONS / "zero-points", "--backend", TOY, "--json")
    assert (finished.status, finished.lines[0]["diagnoses"][0]["kind"]) == (1, "padding")
    crashed = opscope("compare", LESSONS / "matmul", "--backend", "sh -c 'echo out of tiles; exit 9'")
    assert (crashed.status, crashed.out.splitlines()[0]) == (1, "The backend crashes (exit status 9): out of tiles.")


def test_only_new_and_changed_failures_count_against_a_baseline(tmp_path):
    """The first release wrote its lines with the suite in another place, and `sums` as the outputs."""
    right = outputs_of("broadcasting")["sum"]
    one_off = right + (right == right.max())
    sums = {"same": one_off, "changed": one_off, "fixed": one_off, "new": right, "fine": right}
    suite = suite_of(tmp_path / "tonight", **dict.fromkeys(sums, "broadcasting"))
    for name, values in (sums | {"changed": 0 * right, "fixed": right, "new": one_off}).items():
        save(tmp_path / "out" / name / "sum.npy", values)
    triage = ("triage", suite, "--actual", tmp_path / "out", "--json", "--baseline")
    finished = opscope(*triage, FIRST_RELEASE)
    assert column(finished, "change") == {name: name for name in sums} | {"fine": "same"}
    assert finished.status == 1
    (tmp_path / "baseline").write_text(finished.out.replace("\n", "\r\n"), encoding="utf-8-sig")
    again = opscope(*triage, tmp_path / "baseline", "--junit", tmp_path / "junit.xml")
    assert (again.status, set(column(again, "change").values())) == (0, {"same"})
    assert JUnitXml.fromfile(str(tmp_path / "junit.xml")).failures == 0


def test_shards_share_the_cases_and_all_fail_on_a_bad_path(tmp_path):
    shards = [opscope("triage", SAMPLES / "webnn", "--backend", "false", "--json", "--shard", f"{n}/2") for n in (1, 2)]
    cases = [line["case"] for shard in shards for line in shard.lines]
    assert sorted(cases) == sorted(entry.name for entry in load(SAMPLES / "webnn"))
    (tmp_path / "junk").write_text("no test")
    for shard in ("1/2", "2/2"):
        finished = opscope("run", tmp_path / "absent", tmp_path / "junk", "--shard", shard, "--json")
        assert (finished.status, len(finished.lines)) == (2, 2)


def test_outputs_that_were_not_found_are_no_success(tmp_path):
    suite = suite_of(tmp_path / "suite", a="matmul", b="matmul")
    save(tmp_path / "out/build/a/product.npy", outputs_of("matmul")["product"])
    nothing = opscope("triage", suite, "--actual", tmp_path / "out")
    assert (nothing.status, nothing.out.splitlines()[0]) == (2, "Nothing was judged")
    for words in ("looked for a/product.*", "matched no case:\n  build/a/product.npy", "seem to start in build/"):
        assert words in nothing.out
    half = opscope("triage", suite, "--actual", tmp_path / "out/build")
    assert (half.status, "No failures" in half.out) == (0, False)
    complete = opscope("triage", suite, "--actual", tmp_path / "out/build", "--complete", "--json")
    assert (complete.status, column(complete, "missing_outputs")) == (1, {"a": [], "b": ["product"]})


def test_one_right_output_of_two_is_not_summed_up_as_a_pass(tmp_path):
    save(tmp_path / "out/a/average.npy", outputs_of("pooling")["average"])
    (line,) = opscope("triage", suite_of(tmp_path / "suite", a="pooling"), "--actual", tmp_path / "out", "--json").lines
    assert (line["verdict"], line["summary"].startswith("The backend left no ")) == ("missing", True)


def test_outputs_are_found_in_bundles_and_beside_litter_and_held_to_the_users_rule(tmp_path):
    suite, right = suite_of(tmp_path / "suite", a="pooling", b="pooling"), outputs_of("pooling")
    with zipfile.ZipFile(tmp_path / "out.zip", "w") as archive:
        archive.writestr("__MACOSX/build/a/._all.npz", "litter")
        for name, error in (("a/all.npz", 1), ("b.npz", 2)):
            np.savez(tmp_path / "bundle.npz", **right | {"average": right["average"] - error})
            archive.write(tmp_path / "bundle.npz", f"build/{name}")
    finished = opscope("triage", suite, "--actual", tmp_path / "out.zip", "--atol", 1, "--json")
    assert column(finished, "verdict") == {"a": "pass", "b": "fail"}


def test_a_file_that_fits_two_tests_is_judged_against_neither(tmp_path):
    suite = suite_of(tmp_path, suite="matmul") / "suite"
    graph = (suite / "test.json").read_text()
    (suite / "other.json").write_text(graph)
    save(tmp_path / "out/product.npy", outputs_of("matmul")["product"])
    finished = opscope("triage", suite, "--actual", tmp_path / "out", "--json")
    assert (finished.status, ["ambiguous" in line["message"] for line in finished.lines]) == (2, [True, True])


def test_saved_intermediates_are_judged_as_layers(tmp_path):
    test = SAMPLES / "tosa/edge-filter"
    (line,) = opscope("run", test, "--save", tmp_path, "--intermediates", "--json").lines
    assert (len(line["intermediates"]), list(line["outputs"])) == (1, ["edges"])
    (judged,) = opscope("triage", test, "--actual", tmp_path, "--json").lines
    assert [(layer["op"], layer["verdict"]) for layer in judged["layers"]] == [("CONV2D", "pass"), ("RESCALE", "pass")]


def test_the_pytest_helper_gives_a_test_for_each_case(tmp_path):
    suite = suite_of(tmp_path / "suite", good="matmul", pad="zero-points", bad="errorif", loop="loop")
    known = {"file": "bad/test.json", "case": "bad", "verdict": "fail", "backend_outcome": "valid"}
    group = {"kind": "accepted", "title": "A graph that breaks ConvOutputShapeMismatch is accepted"}
    (tmp_path / "known.jsonl").write_text(json.dumps(known | {"group": group}))
    (tmp_path / "test_npu.py").write_text(
        "from opscope_app.testing import suite_test\n"
        f"test_npu = suite_test({str(suite)!r}, {TOY!r}, baseline='known.jsonl')\n"
    )
    printed = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed, 1 skipped, 1 xfailed" in printed
    assert "padding is filled with 0" in printed


def test_a_misspelt_extension_gets_a_warning_and_compare_skips_too():
    arguments = (LESSONS / "loop", "--backend", "false", "--json", "--supports", "pro_int,controlfow,")
    for command in ("triage", "compare"):
        finished = opscope_here(command, *arguments)
        assert (finished.status, column(finished, "verdict")) == (2, {"loop": "skipped"})
        assert finished.err.count("--supports") == 1
        assert "'controlfow'. Did you mean EXT-CONTROLFLOW?" in finished.err


def test_every_extension_that_an_operator_can_need_is_known_to_supports():
    sources = "".join(path.read_text() for path in (SAMPLES.parent / "engine/opscope_engine/dialects").rglob("*.py"))
    names = ",".join(re.findall(r'"((?:EXT|PRO)-[A-Z0-9-]+)"', sources))
    assert "EXT-FFT" in names
    assert opscope_here("triage", LESSONS / "matmul", "--backend", "false", "--supports", names).err == ""


def test_cases_that_only_the_baseline_has_are_listed(tmp_path):
    triage = ("triage", suite_of(tmp_path / "suite", a="matmul", b="matmul"), "--backend", "false")
    (baseline := tmp_path / "baseline").write_text(opscope_here(*triage, "--json").out)
    assert "Not in this run" not in opscope_here(*triage, "--baseline", baseline, "--case", "a").out
    shutil.rmtree(tmp_path / "suite/b")
    finished = opscope_here(*triage, "--baseline", baseline)
    assert finished.status == 0
    assert f"Not in this run: 1 case of the baseline\n  {tmp_path}/suite/b/test.json, b\n" in finished.out


def test_inputs_beside_the_outputs_are_no_strays(tmp_path):
    save(tmp_path / "sum.npy", outputs_of("broadcasting")["sum"])
    for name in ("row", "stray"):
        save(tmp_path / f"{name}.npy", np.zeros(1))
    assert (
        "matched no case:\n  stray.npy\n" in opscope_here("triage", LESSONS / "broadcasting", "--actual", tmp_path).out
    )


@pytest.mark.parametrize("name", ["layers.npz", "intermediates/sums.npy", "image.npy"])
def test_a_wrong_tensor_beside_right_outputs_fails_as_in_compare(name, tmp_path):
    report = next(load(test := SAMPLES / "tosa/edge-filter")).run()
    save(tmp_path / "edges.npy", report.values("edges"))
    if name == "layers.npz":
        np.savez(tmp_path / name, sums=report.values("sums") + 1, unknown=np.zeros(1))
    else:
        save(tmp_path / name, report.values(Path(name).stem) // 2)
    verdicts = [opscope(command, test, "--actual", tmp_path, "--json").lines[0]["verdict"] for command in COMMANDS]
    assert verdicts == ["fail", "fail"]


def test_a_refusal_beside_right_outputs_fails_in_compare_too(tmp_path):
    save(tmp_path / "product.npy", outputs_of("matmul")["product"])
    (tmp_path / "outcome.txt").write_text("error: stale outputs")
    for command in COMMANDS:
        (line,) = opscope(command, LESSONS / "matmul", "--actual", tmp_path, "--json").lines
        assert (line["verdict"], line["backend_outcome"]) == ("fail", "error")
