"""Runs the command line as a user does, in a process of its own."""

import json
import subprocess
import sys
from typing import NamedTuple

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
