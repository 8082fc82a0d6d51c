"""What several commands take, and how they find the one case that they work on."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from math import isnan
from pathlib import Path

import click
from click import BadParameter

from opscope_app.cli.terminal import emit, stop, warn
from opscope_app.harness.support import doubts_about
from opscope_app.harness.tensors import run_with_files
from opscope_converters import Entry, load
from opscope_converters.io.files import File, on_disk
from opscope_engine import Report
from opscope_engine.ir.case import Outcome
from opscope_engine.judge.sentence import verdict_sentence

PATH = click.Path(path_type=Path)

paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
file = click.argument("file")
json = click.option("--json", is_flag=True, help="Print JSON Lines.")
case = click.option("--case", metavar="NAME", help="Only the case of this name.")
inputs = click.option("--input", "inputs", metavar="NAME=PATH", multiple=True, help="Supply or replace an input.")
seed = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds the inputs that a file lacks."
)
jobs = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Worker processes. By default, as the work needs."
)


def _refuse_nan(context: click.Context, parameter: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and isnan(seconds):
        raise BadParameter("nan is no number of seconds")
    return seconds


timeout = click.option(
    "--timeout",
    callback=_refuse_nan,
    type=click.FloatRange(0.1, 1e6),
    metavar="SECONDS",
    help="How long a case may take [120].",
)
complete = click.option("--complete", is_flag=True, help="Give the verdict missing where an output is not given.")
atol = click.option("--atol", type=click.FloatRange(0), metavar="X", help="Allow this error, and not the suite's.")
rtol = click.option("--rtol", type=click.FloatRange(0), metavar="X", help="Allow this relative error.")
ulp = click.option("--ulp", type=click.FloatRange(0), metavar="N", help="Allow this many units in the last place.")
by_position = click.option("--by-position", is_flag=True, help="Match files that no name fits by shape and position.")
backend = partial(
    click.option,
    "--backend",
    metavar="SPEC",
    help="Run this backend: arm, iree, webnn, FILE.py:FUNCTION, MODULE:FUNCTION, or a command with {folder}.",
)
python = click.option(
    "--python", metavar="PATH", help="The interpreter for a backend that is a function or an adapter."
)
supports = click.option(
    "--supports",
    metavar="A,B,...",
    callback=lambda context, option, text: None if text is None else _supported_names(text),
    help="Skip cases that need other profiles or extensions than these.",
)
actual = partial(
    click.option,
    "--actual",
    metavar="[TENSOR=]PATH",
    multiple=True,
    help="A backend's tensor in a file, or a folder or an archive of them.",
)


def input_files(pairs: Sequence[str]) -> dict[str, File]:
    files = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not name or not path:
            raise BadParameter(f"{pair!r} is not NAME=PATH", param_hint="--input")
        if name in files:
            raise BadParameter(f"{name!r} is given twice", param_hint="--input")
        files[name] = on_disk(path)
    return files


def actual_files(texts: Sequence[str]) -> list[tuple[str | None, File]]:
    files: list[tuple[str | None, File]] = []
    for text in texts:
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        # A tensor's name may hold the sign too. Path.exists would raise for a name that is too long.
        address, path = max(splits, key=lambda split: os.path.exists(split[1]), default=("", ""))  # noqa: PTH110
        if not splits or os.path.exists(text):  # noqa: PTH110
            files.append((None, on_disk(text)))
        elif address and path:
            files.append((address, on_disk(path)))
        else:
            raise BadParameter(f"{text!r} is neither PATH nor TENSOR=PATH", param_hint="--actual")
    return files


def one_entry(path: str, case: str | None) -> Entry:
    entries = list(load(path))
    chosen = [entry for entry in entries if entry.answers_to(case)]
    chosen = [entry for entry in chosen if not entry.is_failure] or chosen
    if len(chosen) != 1:
        names = [entry.name for entry in chosen or entries]
        some = get_close_matches(case or "", names, 5) or names[:5]
        problem = f"holds {len(chosen):,} cases; choose one with --case" if chosen else f"has no case called {case!r}"
        stop(f"{path} {problem}. Among its cases:" + "".join(f"\n  {name}" for name in some))
    return chosen[0]


def one_report(
    path: str, case: str | None, inputs: Sequence[str] = (), seed: int = 0, *, json: bool = False
) -> tuple[Entry, Report]:
    entry = one_entry(path, case)
    report = run_with_files(entry, input_files(inputs), seed=seed)
    if report.outcome is Outcome.UNREADABLE:
        if json:
            emit({"file": entry.file, "case": entry.name, "outcome": report.outcome, "message": report.message})
        stop(f"{entry.file}: {verdict_sentence(report)}")
    return entry, report


def _supported_names(text: str) -> frozenset[str]:
    names = frozenset(text.split(","))
    for doubt in doubts_about(names):
        warn(f"--supports: {doubt}")
    return names
