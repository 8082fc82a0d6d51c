"""The `opscope` command."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from opscope_app.present.visible import visible

_COMMANDS = ("view", "run", "compare", "triage", "shrink", "extract", "trace", "repair", "export")


class _Commands(click.Group):
    """Imports only the command that is called, since start-up is most of a short run."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"opscope_app.cli.commands.{name}"), name) if name in _COMMANDS else None

    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except KeyboardInterrupt:  # click would exit with 1, which says that a test failed
            _exit_on(signal.SIGINT)


def _exit_on(number: int, frame: object = None) -> NoReturn:
    """Leaves with the status that a shell gives to a signal, but cleans up first."""
    sys.exit(128 + number)


@click.group(cls=_Commands, invoke_without_command=True)
@click.version_option(package_name="opscope")
@click.pass_context
def opscope(context: click.Context) -> None:
    """Opens, runs and explains TOSA, NNAPI and WebNN operator tests. Without a command, starts the app."""
    if context.invoked_subcommand is None:
        opscope(["view"])


def main() -> None:
    status = 1
    # Registered first, it runs last: after the handlers that remove unpacked files and stop workers.
    atexit.register(lambda: _leave(status))
    # Loading modules and lowering graphs make many objects and little garbage.
    gc.set_threshold(100_000)
    # Once glibc has freed a block this large, it reuses the memory of smaller ones and does not map it anew each time.
    bytes(30 << 20)
    signal.signal(signal.SIGTERM, _exit_on)
    try:
        _run()
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except SystemExit as ending:
        status = int(ending.code or 0)
    sys.exit(status)


def _leave(status: int) -> NoReturn:
    """Skips the interpreter's teardown, which aborts the process if a stopped piece of work is still in onnxruntime."""
    with suppress(OSError, AttributeError):  # a closed stream is None
        sys.stdout.flush()
    os._exit(status)


def _run() -> None:
    # NumPy reads this as it loads. Its threads spin on tensors this small, and --jobs uses the cores better.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from opscope_app.harness.writing import Unwritable
    from opscope_engine.ir.errors import Unreadable, Unsupported, internal_failure

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        opscope(prog_name="opscope", max_content_width=110)
    except (Unreadable, Unsupported, Unwritable) as error:
        print(f"opscope: {visible(str(error))}", file=sys.stderr)
        sys.exit(1 if isinstance(error, Unsupported) else 2)
    except Exception as error:  # the terminal never shows a traceback
        print(f"opscope itself failed ({visible(internal_failure(error))})", file=sys.stderr)
        sys.exit(2)
