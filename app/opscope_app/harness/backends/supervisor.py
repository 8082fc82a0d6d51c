"""opscope's end of the warden: starts processes through it, listens to them, and keeps the end of what they print."""

import json
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_WARDEN = Path(__file__).with_name("warden.py")
_TAIL_BYTES = 4000
_CHUNK_BYTES = 1 << 20
_SECONDS_TO_CLEAN_UP = 10

Event = dict[str, Any]


class Supervisor:
    """A running warden. `scratch` is a folder that goes with it, and `channel` the socket as its children see it."""

    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="opscope-jobs-"))
        self._events, their_events = socket.socketpair()
        self.channel = their_events.fileno()
        with their_events:
            # A session of its own keeps Ctrl-C from ending the warden before it has cleaned up.
            self._warden = subprocess.Popen(
                [sys.executable, "-P", _WARDEN, str(self.channel), self.scratch],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[self.channel],
                start_new_session=True,
            )
        assert self._warden.stdin
        assert self._warden.stdout
        self._orders, self._output = self._warden.stdin, self._warden.stdout
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._events, selectors.EVENT_READ)
        self._selector.register(self._output, selectors.EVENT_READ)
        self._received = self._tail = b""

    @property
    def is_alive(self) -> bool:
        return self._warden.poll() is None

    def start(self, words: Sequence[str], *, shares_channel: bool = False) -> None:
        with suppress(ConnectionError):  # `next_event` tells of a warden that is gone
            self._orders.write(_line({"words": words, "shares_channel": shares_channel}))

    def send(self, message: Event) -> None:
        """To the process that shares the channel."""
        with suppress(ConnectionError):
            self._events.sendall(_line(message))

    def next_event(self, deadline: float) -> Event:
        """A message from the process, its `exit` status, or `timeout`."""
        while b"\n" not in self._received:
            if (seconds := deadline - time.monotonic()) <= 0:
                return {"timeout": True}
            for ready, _ in self._selector.select(seconds):
                if ready.fileobj is self._output:
                    self._read_output()
                elif data := self._receive():
                    self._received += data
                else:
                    return {"exit": self._warden.wait()}
        line, _, self._received = self._received.partition(b"\n")
        event: Event = json.loads(line)
        return event

    def take_output(self) -> str:
        """The end of what was printed since this was last asked."""
        if any(ready.fileobj is self._output for ready, _ in self._selector.select(0)):
            self._read_output()
        tail, self._tail = self._tail, b""
        return tail.decode(errors="replace").strip()

    def close(self) -> None:
        """Returns when all of the backend's processes are gone."""
        self._orders.close()
        try:
            self._warden.wait(_SECONDS_TO_CLEAN_UP)
        except subprocess.TimeoutExpired:  # a process is stuck in a driver, where no signal reaches it
            self._warden.kill()
            self._warden.wait()
        self._selector.close()
        self._events.close()
        self._output.close()

    def _receive(self) -> bytes:
        with suppress(ConnectionError):
            return self._events.recv(_CHUNK_BYTES)
        return b""

    def _read_output(self) -> None:
        self._tail = (self._tail + self._output.read(_CHUNK_BYTES))[-_TAIL_BYTES:]


def _line(message: Event) -> bytes:
    return json.dumps(message).encode() + b"\n"
