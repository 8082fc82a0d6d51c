"""Printing. Text from a file is never markup, and none of its control characters reaches the terminal."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from opscope_app.suites.walk import Progress

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_STYLES = {"pass": "green", "fail": "bold red", "unreadable": "bold red", "unsupported": "yellow", "missing": "yellow"}


def visible(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "", *, status: str = "") -> None:
    """`status` goes in a coloured column before the text."""
    from rich.text import Text

    lead = (f"{status:<12}", _STYLES.get(status, "dim")) if status else ""
    _console().print(Text.assemble(lead, visible(text)), soft_wrap=True)


def emit(record: Mapping[str, Any]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def stop(message: str, status: int = 2) -> NoReturn:
    print(f"opscope: {visible(message)}", file=sys.stderr)
    raise typer.Exit(status)


@contextmanager
def progress_bar(is_wanted: bool) -> Iterator["Progress"]:
    if not (is_wanted and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Running")
        yield lambda done, total: bar.update(task, completed=done, total=total)


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(highlight=False)
