"""Arm's native reference model, which takes one case a process."""

import subprocess
from pathlib import Path

import pytest

from benchmarks.parts import Bench
from benchmarks.processes import cpu_of_children
from tests.shared import corpus, index

_STATUSES = {"valid": 0, "unpredictable": 1, "error": 2}


def peer_seconds(bench: Bench, name: str, suite: Path | None = None) -> dict[str, float]:
    """The CPU time of each case of a corpus set, or of its copy in `suite`, by the case's path within it."""
    if bench.peer is None:
        pytest.skip("needs --peer")
    (results := bench.scratch / "results").mkdir(exist_ok=True)
    options = ["--tosa_level", "EIGHTK", "--operator_fbs", bench.peer.with_name("tosa.fbs"), "--output_dir", results]
    seconds = {}
    for case in index(name):
        command = [bench.peer, *options, "--test_desc", ((suite or corpus(name)) / case["path"]).with_name("desc.json")]
        start = cpu_of_children()
        # With no PATH, since the model starts a debugger on an error if it finds one.
        status = subprocess.run(command, capture_output=True, env={"PATH": "", "OMP_NUM_THREADS": "1"}).returncode
        seconds[case["path"]] = cpu_of_children() - start
        if status != _STATUSES[case["reference"]]:
            raise RuntimeError(f"the peer ends with status {status} on {case['path']}")
    return seconds
