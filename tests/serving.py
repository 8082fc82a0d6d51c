"""The app on a free port of this machine, and Chromium to drive it."""

import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def served(command, port, host="127.0.0.1", **options):
    """Gives the address of the server that a command starts."""
    address, direct = f"http://{host}:{port}/", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    server = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL, **options)
    try:
        while server.poll() is None:
            with suppress(OSError), direct.open(f"{address}_stcore/health"):
                break
            time.sleep(0.1)
        assert server.poll() is None, "the server did not start"
        yield address
    finally:
        server.terminate()
        server.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)
