"""The `opscope` command."""

import io
import os
import sys
from importlib import import_module

import click

from opscope_app.present.visible import visible

_COMMANDS = ("view", "run", "compare", "triage", "trace", "repair", "export")


class _Commands(click.Group):
    """Imports only the command that is called, since start-up is most of a short run."""

    def list_commands(self, context: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return getattr(import_module(f"opscope_app.cli.commands.{name}"), name) if name in _COMMANDS else None


@click.group(cls=_Commands, invoke_without_command=True)
@click.version_option(package_name="opscope")
@click.pass_context
def opscope(context: click.Context) -> None:
    """Opens, runs and explains TOSA, NNAPI and WebNN operator tests. Without a command, starts the app."""
    if context.invoked_subcommand is None:
        opscope(["view"])


def main() -> None:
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
