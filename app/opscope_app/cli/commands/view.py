"""opscope view"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from opscope_app.cli import options
from opscope_app.cli.terminal import stop
from opscope_app.harness.backends.offered import offer_backend
from opscope_app.harness.backends.specs import open_backend
from opscope_app.installation import APP_SCRIPT


@click.command()
@click.argument("paths", metavar="[PATH...]", nargs=-1)
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="By default, the first free from 8501.")
@options.backend()
@options.python
@options.timeout
def view(
    paths: Sequence[str], port: int | None, backend: str | None, python: str | None, timeout: float | None
) -> None:
    """Start the app on 127.0.0.1, with the first PATH open."""
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long
            stop(f"{path}: No such file or directory")
    if backend is None:
        _serve(paths, port)
        return
    with open_backend(backend, timeout=timeout, python=python).start() as live:
        offer_backend(live)
        _serve(paths, port)


def _serve(paths: Sequence[str], port: int | None) -> None:
    from streamlit.web.cli import main

    has_desktop = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    flags = {
        "server.address": "127.0.0.1",
        "server.port": port,
        "server.headless": not has_desktop,
        "browser.gatherUsageStats": False,
    }
    settings = [f"--{key}={value}" for key, value in flags.items() if value is not None]
    main(["run", str(APP_SCRIPT), *settings, "--", *(str(Path(path).absolute()) for path in paths)])
