"""IREE, on the CPU: compiles the case's TOSA MLIR and runs it. Tensors go in and out as raw bytes."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ml_dtypes
import numpy as np

if TYPE_CHECKING:
    from opscope_app.harness.backends.host import Job

_COMPILER_FLAGS = (
    "--iree-input-type=tosa",
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
    "--mlir-disable-threading",
    "--mlir-print-op-on-diagnostic=false",
)
# IREE's name for each element type that it can take at a function's boundary, and that type's layout in memory.
_TYPES: dict[str, tuple[str, Any]] = {
    "bool": ("i1", np.bool_),
    "int8": ("i8", np.int8),
    "int16": ("i16", np.int16),
    "int32": ("i32", np.int32),
    "int64": ("i64", np.int64),
    "float16": ("f16", np.float16),
    "float32": ("f32", np.float32),
    "bfloat16": ("bf16", ml_dtypes.bfloat16),
    "fp8e4m3": ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
    "fp8e5m2": ("f8E5M2", ml_dtypes.float8_e5m2),
}
# Without the operation that a diagnostic may quote at its end.
_DIAGNOSTIC = re.compile(r"error: (.*?)(?:: %.*)?$", re.MULTILINE)
_CRASH_CAUSE = re.compile(r"Assertion .*|LLVM ERROR: .*|UNREACHABLE .*")


def _find(program: str) -> str:
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    found = shutil.which(program, path=os.pathsep.join(folders)) or sys.exit(
        f"{program} is not on PATH. Install iree-base-compiler and iree-base-runtime, "
        "and put that environment's bin folder on PATH, or name its interpreter with --python"
    )
    # The wheel's command is a script round the real one. It takes longer than most cases do, and hides signals.
    path = Path(found).resolve()
    return str(next(path.parent.parent.glob(f"lib/python*/site-packages/iree/**/_*_libs/{program}"), path))


_COMPILER, _RUNNER = _find("iree-compile"), _find("iree-run-module")


def run(job: Job) -> dict[str, Any] | None:
    if job.format != "tosa" or not job.version or job.version.startswith("0."):
        raise NotImplementedError("IREE compiles TOSA 1.0 and later")
    if not _compile(job):
        return None
    words = [_RUNNER, "--device=local-sync", "--module=module.vmfb"]
    for number, tensor in enumerate(job["inputs"]):
        name, layout = _type_of(tensor)
        job.inputs[tensor["name"]].astype(layout).tofile(job.folder / f"in-{number}.bin")
        words.append(f"--input={'x'.join([*map(str, tensor['shape']), name])}=@in-{number}.bin")
    words += [f"--output=@out-{number}.bin" for number in range(len(job.outputs))]
    finished = subprocess.run(words, cwd=job.folder, capture_output=True, text=True, errors="replace")
    if finished.returncode:
        job.crash(finished.returncode, finished.stderr)
    return {
        name: np.fromfile(job.folder / f"out-{number}.bin", _type_of(tensor)[1])
        for number, (name, tensor) in enumerate(job.outputs.items())
    }


def _compile(job: Job) -> bool:
    words = [_COMPILER, job.file("mlir").name, *_COMPILER_FLAGS, "-o", "module.vmfb"]
    finished = subprocess.run(words, cwd=job.folder, capture_output=True, text=True, errors="replace")
    if finished.returncode == 1:
        job.refuse("error", "\n".join(_DIAGNOSTIC.findall(finished.stderr)) or finished.stderr)
    elif finished.returncode:
        job.crash(finished.returncode, "\n".join([finished.stderr, *_CRASH_CAUSE.findall(finished.stderr)[:1]]))
    return finished.returncode == 0


def _type_of(tensor: dict[str, Any]) -> tuple[str, Any]:
    if tensor["element_type"] not in _TYPES:
        raise NotImplementedError(f"the adapter cannot pass {tensor['element_type']} tensors")
    return _TYPES[tensor["element_type"]]
