"""Printing. Text from a file is never markup, and none of its control characters reaches the terminal."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

import click

from opscope_app.present.visible import visible
from opscope_engine.ir.wording import counted

_COLOURS = {"pass": "green", "fail": "red", "unreadable": "red", "unsupported": "yellow", "missing": "yellow"}


def say(text: str = "", *, status: str = "") -> None:
    """`status` goes in a coloured column before the text."""
    lead = status and click.style(f"{status:<12}", fg=_COLOURS.get(status), dim=status not in _COLOURS)
    click.echo(lead + visible(text), sys.stdout)


def say_totals(statuses: Counter[str]) -> None:
    counts = ", ".join(f"{n:,} {status}" for status, n in statuses.most_common())
    say(f"{counted(statuses.total(), 'case')}: {counts}" if counts else "No cases")


def emit(record: Mapping[str, Any]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def warn(message: str) -> None:
    print(f"opscope: {visible(message)}", file=sys.stderr)


def stop(message: str, status: int = 2) -> NoReturn:
    warn(message)
    sys.exit(status)


@contextmanager
def progress_bar(is_wanted: bool) -> Iterator[Callable[[float, int], None]]:
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Running")
        yield lambda done, total: bar.update(task, completed=done, total=total)
