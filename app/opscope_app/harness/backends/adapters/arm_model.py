"""Arm's TOSA reference model, at the level 8K for which the suite is made."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opscope_app.harness.backends.host import Job

_REFUSALS = {1: "unpredictable", 2: "error"}
# Remarks on versions, and the places in the model's source that precede each message.
_CHATTER = re.compile(r"^(WARNING: .*|.* AT \S+:\d+ .*|)\n", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def _find_model() -> str:
    package = os.environ.get("OPSCOPE_TOSA_TOOLS")
    folders = [f"{package}/bin"] if package else [*os.get_exec_path(), str(Path(sys.executable).parent)]
    found = shutil.which("tosa_reference_model", path=os.pathsep.join(folders)) or sys.exit(
        f"tosa_reference_model is not in {folders[0] if package else 'PATH'}. Install tosa-tools in an environment "
        "of its own, and put its bin folder on PATH, or set OPSCOPE_TOSA_TOOLS to the folder of its tosa_tools package"
    )
    # The wheel's command is a script round the real one. It takes longer than most cases do, and hides signals.
    path = Path(found).resolve()
    return str(next(path.parent.parent.glob(f"lib/python*/site-packages/tosa_tools/bin/{path.name}"), path))


_MODEL = _find_model()


def run(job: Job) -> None:
    if job.format != "tosa" or not job.version or job.version.startswith("0."):
        raise NotImplementedError("Arm's model runs TOSA 1.0 and later")
    finished = subprocess.run(
        [_MODEL, "--test_desc", job.file("desc"), "--tosa_level", "EIGHTK"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PATH": _path_without_debugger(job.folder)},
    )
    printed = _COLOUR.sub("", finished.stdout.decode(errors="replace")).strip()
    if finished.returncode in _REFUSALS:
        is_past_the_level = _REFUSALS[finished.returncode] == "unpredictable" and "LEVEL_CHECK" in printed
        job.refuse("unsupported" if is_past_the_level else _REFUSALS[finished.returncode], _CHATTER.sub("", printed))
    elif finished.returncode:
        job.crash(finished.returncode, printed)


def _path_without_debugger(folder: Path) -> str:
    """On each error the model starts gdb, which takes seconds, so a gdb that does nothing comes first."""
    (folder / "gdb").symlink_to(shutil.which("true", path=os.defpath) or "true")
    return os.pathsep.join([str(folder), *os.get_exec_path()])
