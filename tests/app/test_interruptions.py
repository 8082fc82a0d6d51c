"""Signals, time limits, full disks, and outputs that are no plain files."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.commanding import COMMAND, opscope
from tests.shared import SAMPLES

GOOD = SAMPLES / "tosa/edge-filter"
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("thread", [0, -1], ids=["main thread", "other thread"])
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_gives_its_status_and_leaves_nothing_unpacked(tmp_path, number, status, thread):
    archive = shutil.make_archive(tmp_path / "suite", "zip", GOOD)
    (scratch := tmp_path / "scratch").mkdir()
    os.mkfifo(pipe := tmp_path / "x.npy")
    process = subprocess.Popen(
        [*COMMAND, "compare", archive, "--actual", pipe],
        env=os.environ | {"TMPDIR": str(scratch)},
    )
    with pipe.open("wb"):  # opens once the command waits for its tensor
        assert list(scratch.glob("opscope-*"))
        threads = [int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()]
        os.kill(threads[thread], number)  # Linux hands it to that thread, as it may any signal for the process
        assert process.wait(60) == status
    assert not list(scratch.glob("opscope-*"))


@pytest.mark.parametrize("seconds", [0.1, 0.8, 1.2, 1.6])
def test_compare_ends_cleanly_at_its_timeout_while_onnxruntime_is_at_work(tmp_path, seconds):
    type = "tensor<300x300xf32>"
    long_chain = "".join(f"%{n + 1} = tosa.erf %{n} : ({type}) -> {type}\n" for n in range(2000))
    test = tmp_path / "long.mlir"
    test.write_text(f"func.func @f(%0: {type}) -> {type} {{\n{long_chain}return %2000 : {type}}}")
    np.save(zeros := tmp_path / "zeros.npy", np.zeros((300, 300), np.float32))
    done = opscope("compare", test, "--input", f"input-0={zeros}", "--actual", zeros, "--timeout", seconds)
    assert (done.status, done.err) == (1, f"opscope: this case took longer than {seconds} s (--timeout)\n")


def test_no_room_to_unpack_is_not_blamed_on_the_archive(tmp_path):
    archive = shutil.make_archive(tmp_path / "suite", "zip", GOOD)
    # The limit would cut Python's bytecode files short too, and so break every later test.
    done = opscope(
        *("run", archive, "--json"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert "set TMPDIR" in done.lines[0]["message"]


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link.xml").symlink_to("report.xml")
    opscope("run", GOOD, "--junit", tmp_path / "link.xml")
    assert (tmp_path / "link.xml").is_symlink()
    assert "<testcase" in (tmp_path / "report.xml").read_text()


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        opscope("run", GOOD, "--junit", pipe)
        assert "<testcase" in reader.read()


def test_a_closed_standard_output_is_no_fault():
    done = opscope("run", GOOD, preexec_fn=lambda: os.close(1))
    assert (done.status, done.err) == (0, "")
