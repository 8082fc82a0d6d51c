"""A backend for lessons/broadcasting that does what the file $CONDUCT says. It is a function, and also a command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

calls = 0


def run(job):
    global calls
    calls += 1
    print(f"call {calls}")
    return behave(Path(job))


def behave(folder):
    job = json.loads((folder / "job.json").read_text())
    first, second = (np.load(folder / tensor["file"]) for tensor in job["inputs"])
    output = folder / job["outputs"][0]["file"]
    conduct = Path(os.environ["CONDUCT"]).read_text()
    if conduct in ("fork", "fork and hang"):
        sleepers = [subprocess.Popen(["sleep", "600"], start_new_session=is_daemon) for is_daemon in (False, True)]
        Path(os.environ["SLEEPERS"]).write_text(" ".join(str(sleeper.pid) for sleeper in sleepers))
    if conduct in ("hang", "fork and hang"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(600)
    elif conduct == "signal":
        print(f"tile 17 of {job['case']} is out of bounds", flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    elif conduct == "raise":
        raise RuntimeError("no such register")
    elif conduct == "flood":
        sys.stdout.write("noise\n" * 3_000_000 + "the end\n")
        sys.exit(3)
    elif conduct == "junk":
        output.write_bytes(b"\x93NUMPY\x01")
    elif conduct == "pipe":
        os.mkfifo(output)
    elif conduct.startswith("says "):
        (folder / "outcome.txt").write_text(conduct.removeprefix("says "))
    elif conduct != "nothing":
        np.save(output, first - second if conduct == "wrong" else first + second)


if __name__ == "__main__":
    behave(Path(sys.argv[1]))
