"""Runs the command line as a user does."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from opscope_app.cli import _run

COMMAND = [sys.executable, "-c", "from opscope_app.cli import main; main()"]


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def opscope(*arguments, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert "opscope itself failed" not in done.stderr, done.stderr
    return Finished(done.returncode, done.stdout, done.stderr)


def opscope_here(*arguments):
    """In this process, which saves the start-up where a test has many commands."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with patch("sys.argv", ["opscope", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            _run()
        except SystemExit as stop:
            status = stop.code
    assert "opscope itself failed" not in out.getvalue() + err.getvalue(), out.getvalue() + err.getvalue()
    return Finished(status, out.getvalue(), err.getvalue())
