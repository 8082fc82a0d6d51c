"""A program that loads a backend's Python function once, and calls it on each job that opscope sends.

It may run under the backend's own interpreter, so it needs only NumPy, and Python 3.9.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import socket
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote

import numpy as np


class Channel:
    """The line to opscope."""

    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._stream = socket.socket(fileno=descriptor).makefile("rwb")

    def ask(self, message: Mapping[str, Any]) -> dict[str, Any]:
        sys.stdout.flush()
        sys.stderr.flush()
        self._stream.write(json.dumps(message).encode() + b"\n")
        self._stream.flush()
        reply: dict[str, Any] = json.loads(self._stream.readline())
        return reply


class ProgramCrash(Exception):
    """The return code and the last words of a program that a function started."""


class Job:
    """One case for a backend to run. It is also the path of its folder, and `job[key]` reads its job.json."""

    def __init__(self, folder: str, channel: Channel) -> None:
        self.folder, self._channel = Path(folder), channel
        self._record = json.loads((self.folder / "job.json").read_bytes())
        self.case: str = self["case"]
        self.format: str = self["format"]
        self.version: str | None = self["version"]
        self.outputs: dict[str, Any] = {output["name"]: output for output in self["outputs"]}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __getitem__(self, key: str) -> Any:
        return str(self.folder) if key == "folder" else self._record[key]

    @cached_property
    def inputs(self) -> dict[str, Any]:
        return {each["name"]: np.load(self.folder / each["file"]) for each in self["inputs"]}

    @cached_property
    def graph(self) -> dict[str, Any]:
        """The operators and tensors as plain data. Each constant has its `values`."""
        graph: dict[str, Any] = json.loads(self.file("graph").read_bytes())
        for block in (graph, *graph["subgraphs"].values()):
            for tensor in block["tensors"].values():
                if "file" in tensor:
                    tensor["values"] = np.load(self.folder / tensor["file"])
        return graph

    def file(self, form: str) -> Path:
        """Has opscope write the case in the form that `{form}` stands for in a command."""
        reply = self._channel.ask({"write": form})
        if "path" not in reply:
            raise NotImplementedError(reply["refusal"])
        return Path(reply["path"])

    def refuse(self, outcome: str, message: str = "") -> None:
        """Answers `error`, `unpredictable` or `unsupported` in place of outputs."""
        (self.folder / "outcome.txt").write_text(f"{outcome} {message}", encoding="utf-8", errors="replace")

    def crash(self, status: int, message: str = "") -> NoReturn:
        """Answers that a program which the function started has ended with this return code."""
        raise ProgramCrash(status, message)


def main(descriptor: int, source: str, name: str) -> None:
    channel, home, process = Channel(descriptor), Path.cwd(), os.getpid()
    function = _load(source, name)
    report: dict[str, Any] = {"loaded": True}
    while True:
        job = Job(channel.ask(report)["folder"], channel)
        os.chdir(home)
        report = _call(function, job)
        if os.getpid() != process:  # the function forked, and this is the copy
            os._exit(0)


def _load(source: str, name: str) -> Callable[[Job], Any]:
    """A file imports its neighbours, as a script does, and a module is also looked for in the working folder."""
    if source.endswith(".py"):
        path = Path(source).resolve()
        sys.path[0] = str(path.parent)
        is_name_free = path.stem not in sys.modules
        spec = importlib.util.spec_from_file_location(path.stem if is_name_free else f"_{path.stem}", path)
        assert spec
        assert spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    else:
        sys.path[0] = str(Path.cwd())
        module = importlib.import_module(source)
    function: Callable[[Job], Any] | None = getattr(module, name, None)
    if not callable(function):
        sys.exit(f"{source} has no function called {name}")
    return function


def _call(function: Callable[[Job], Any], job: Job) -> dict[str, Any]:
    try:
        result = function(job)
    except NotImplementedError as error:
        job.refuse("unsupported", str(error))
        return {"returned": True}
    except ProgramCrash as crash:
        print(crash.args[1])
        return {"program_exit": crash.args[0]}
    except Exception as error:  # whatever the backend raises is its crash, on this case alone
        sys.stdout.flush()
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        return {"raised": type(error).__name__}
    try:
        if result is not None:
            _save(result, job)
    except (TypeError, ValueError, OSError) as error:
        return {"problem": str(error)[:500]}
    return {"returned": True}


def _save(result: Any, job: Job) -> None:
    if not isinstance(result, Mapping):
        if len(job.outputs) != 1:
            raise TypeError(f"the function returned a {type(result).__name__}, and not arrays by name")
        result = dict.fromkeys(job.outputs, result)
    if result and not result.keys() & job.outputs.keys():
        raise ValueError(f"the function returned {list(result)[:5]}, but the outputs are {list(job.outputs)[:5]}")
    for name in result.keys() & job.outputs.keys():
        np.save(job.folder / job.outputs[name]["file"], _real_numbers(name, result[name]))
    for name in result.keys() - job.outputs.keys():
        (folder := job.folder / "intermediates").mkdir(exist_ok=True)
        with suppress(TypeError, ValueError, OSError):  # what else a function returns need not be tensors
            np.save(folder / f"{quote(name, safe='')}.npy", _real_numbers(name, result[name]))


def _real_numbers(name: str, returned: Any) -> Any:
    values = np.asarray(returned)
    if values.dtype.type.__module__ == "ml_dtypes":  # an .npy file cannot name these types
        values = values.astype(np.float32)
    if values.dtype.kind not in "biufV":
        raise TypeError(f"for {name} the function returned {returned!r:.60}, and not real numbers")
    return values


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], sys.argv[3])
