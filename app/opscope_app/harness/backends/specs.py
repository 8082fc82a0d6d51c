"""From what the user gives as --backend to a Backend."""

import os
import re
import shlex
import shutil
import sys

from opscope_app.harness.backends.adapters import ADAPTERS
from opscope_app.harness.backends.backend import Backend, Command, Function
from opscope_app.harness.scheduling import DEFAULT_TIMEOUT
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.wording import listed

_FUNCTION = re.compile(r"(?P<source>.+\.py|\w+(?:\.\w+)*):(?P<name>\w+)")


def open_backend(spec: str, *, timeout: float | None = None, python: str | None = None) -> Backend:
    """An adapter's name, `path.py:function`, `module:function`, or a command. Raises Unreadable for one that is absent.

    `python` is the interpreter for a function or an adapter.
    """
    if os.name != "posix":
        raise Unsupported("live backends need Linux or macOS; run the backend yourself, and give --actual")
    seconds = timeout or DEFAULT_TIMEOUT
    if python and not shutil.which(python):
        raise Unreadable(f"there is no interpreter at {python}")
    if adapter := ADAPTERS.get(spec):
        return Function(spec, seconds, python or adapter.interpreter(), adapter.source, "run")
    function = _FUNCTION.fullmatch(spec)
    if function and (" " not in spec or os.path.isfile(function["source"])):  # noqa: PTH113 - Path raises for a long name
        return Function(spec, seconds, python or sys.executable, function["source"], function["name"])
    if python:
        raise Unreadable(f"an interpreter goes with a function or an adapter, and {spec!r} is a command")
    return Command(spec, seconds, _words(spec))


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise Unreadable(f"the backend's command cannot be split into words: {error}") from error
    if not words or not shutil.which(words[0]):
        raise Unreadable(
            f"the backend {command!r} is no program that can be run. "
            f"Give a command, FILE.py:FUNCTION, MODULE:FUNCTION, {listed(ADAPTERS, 'or')}"
        )
    return words
