"""The `opscope` command."""

import io
import sys

import typer

from opscope_app.commands import compare, export, repair, run, trace, triage, view
from opscope_app.terminal import visible
from opscope_app.writing import Unwritable
from opscope_engine.errors import Unreadable, Unsupported

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (view.view, run.run, compare.compare, triage.triage, trace.trace, repair.repair, export.export):
    app.command()(command)


@app.callback(invoke_without_command=True)
def opscope(context: typer.Context) -> None:
    """Opens, runs and explains TOSA, NNAPI and WebNN operator tests. Without a command, starts the app."""
    if context.invoked_subcommand is None:
        view.view()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="opscope")
    except (Unreadable, Unsupported, Unwritable) as error:
        print(f"opscope: {visible(str(error))}", file=sys.stderr)
        sys.exit(1 if isinstance(error, Unsupported) else 2)
