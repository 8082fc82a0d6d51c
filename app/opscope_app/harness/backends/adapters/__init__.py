"""The backends that opscope knows by name.

Each is a function `run` in a file of its own, like a user's. It may run under another interpreter, so it imports
nothing of opscope's. One whose program is absent ends as it loads, and says what to install.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_HAS_PACKAGE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
_PYTHONS = ("python3", "python3.12")


class Adapter(NamedTuple):
    """`package` is the one that its interpreter needs, where it drives no program."""

    file: str
    package: str | None = None

    @property
    def source(self) -> str:
        return str(Path(__file__).with_name(self.file))

    def interpreter(self) -> str:
        """opscope's own, unless it lacks the package and one on PATH has it."""
        if self.package is None:
            return sys.executable
        on_path = (shutil.which(name, path=folder) for folder in os.get_exec_path() for name in _PYTHONS)
        for python in filter(None, (sys.executable, *on_path)):
            if subprocess.run([python, "-I", "-c", _HAS_PACKAGE, self.package], capture_output=True).returncode == 0:
                return python
        return sys.executable


ADAPTERS = {
    "arm": Adapter("arm_model.py"),
    "iree": Adapter("iree_cpu.py"),
    "webnn": Adapter("pywebnn.py", package="webnn"),
}
