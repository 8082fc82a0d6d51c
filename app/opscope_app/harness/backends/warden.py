"""A program that starts a backend's processes, and sees to it that none outlives its turn or opscope.

It reads one order a line from standard input, and writes each process's exit status to the socket whose descriptor
is its first argument. Standard input closes however opscope ends. It then kills what is left and removes the scratch
folder, its second argument.
"""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_START = 127

_starting = threading.Lock()
_running: set[int] = set()


def main(channel: int, scratch: str) -> None:
    if sys.platform == "linux":  # a daemon that a backend starts then becomes a child of this process, and not of init
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for line in sys.stdin:
        threading.Thread(target=_watch, args=(json.loads(line), channel), daemon=True).start()
    with _starting:
        for group in list(_running):
            _kill_group(group)
        _kill_descendants()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _watch(order: dict[str, Any], channel: int) -> None:
    shared = [channel] if order["shares_channel"] else []
    try:
        with _starting:
            child = subprocess.Popen(order["words"], stdin=subprocess.DEVNULL, pass_fds=shared, start_new_session=True)
            _running.add(child.pid)
    except OSError as error:
        print(error, file=sys.stderr, flush=True)
        status = _CANNOT_START
    else:
        status = child.wait()
        _kill_group(child.pid)
        _running.remove(child.pid)
        _kill_descendants()
    with suppress(OSError):  # opscope has stopped listening
        os.write(channel, json.dumps({"exit": status}).encode() + b"\n")


def _kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _kill_descendants() -> None:
    """Each death hands that process's children to this one, so it goes on until there are none."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            import psutil  # few backends leave anything behind

            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()
            os.waitpid(-1, 0)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
