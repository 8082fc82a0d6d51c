"""Arm's data generator library, where the user has installed tosa-tools. It runs in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from opscope_engine.ir.errors import Unsupported

_LIBRARY = "tosa_reference_model/libtosa_reference_generate_lib.*"
_CALLER = Path(__file__).with_name("arm_generator_process.py")
_TIMEOUT_SECONDS = 100


def find_library() -> Path | None:
    """In the package that OPSCOPE_TOSA_TOOLS names, or else in the one whose model is on PATH."""
    if package := os.environ.get("OPSCOPE_TOSA_TOOLS"):
        return next(Path(package).glob(_LIBRARY), None)
    if not (model := shutil.which("tosa_reference_model")):
        return None
    above = Path(model).resolve().parent.parent
    packages = (above, *above.glob("lib/python*/*-packages/tosa_tools"))
    return next((library for package in packages for library in package.glob(_LIBRARY)), None)


def generate(library: Path, data_gen: Mapping[str, Any], sizes: Mapping[str, int]) -> dict[str, bytes]:
    """The packed bytes of each named tensor, of which it has `sizes`. Raises Unsupported if the library fails."""
    request = json.dumps({"data_gen": data_gen, "sizes": sizes}).encode()
    command = [sys.executable, "-I", "-S", str(_CALLER), str(library.resolve())]
    try:
        done = subprocess.run(command, input=request, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise Unsupported(f"Arm's library took over {_TIMEOUT_SECONDS} s") from error
    if done.returncode or len(done.stdout) != sum(sizes.values()):
        said = done.stderr.decode(errors="replace").strip().splitlines()
        cause = said[-1][:200] if said else f"its process ended with status {done.returncode}"
        raise Unsupported(f"Arm's library failed: {cause}")
    buffers, start = {}, 0
    for name, size in sizes.items():
        buffers[name], start = done.stdout[start : start + size], start + size
    return buffers
