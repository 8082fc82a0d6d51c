"""What several commands take, and how they find the one case that they work on."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from opscope_app.actuals import Actual
from opscope_app.tensors import run_with_files
from opscope_app.terminal import stop
from opscope_converters import Entry, load
from opscope_converters.files import File, on_disk
from opscope_converters.tosa.descriptor import descriptor_beside
from opscope_engine import Report
from opscope_engine.case import Outcome
from opscope_engine.sentence import verdict_sentence

Paths = Annotated[list[str], Argument(metavar="PATH...", help="Test files, folders or archives.", show_default=False)]
TestFile = Annotated[str, Argument(metavar="FILE", help="A test file, or a TOSA test's folder.", show_default=False)]
Json = Annotated[bool, Option("--json", help="Print JSON Lines.")]
CaseName = Annotated[str | None, Option("--case", metavar="NAME", help="Only the case of this name.")]
Inputs = Annotated[list[str] | None, Option("--input", metavar="NAME=PATH", help="Supply or replace an input tensor.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds the inputs that a file lacks.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Worker processes. By default, as the work warrants.")]
Timeout = Annotated[
    float | None, Option(min=0.1, max=1e6, metavar="SECONDS", help="How long a worker may take over one case [120].")
]


def input_files(pairs: Sequence[str] | None) -> dict[str, File]:
    files = {}
    for pair in pairs or ():
        name, _, path = pair.partition("=")
        if not name or not path:
            raise BadParameter(f"{pair!r} is not NAME=PATH", param_hint="--input")
        if name in files:
            raise BadParameter(f"{name!r} is given twice", param_hint="--input")
        files[name] = on_disk(path)
    return files


def actual_files(texts: Sequence[str] | None) -> list[Actual]:
    files: list[Actual] = []
    for text in texts or ():
        address, separator, path = text.partition("=")
        if not separator or os.path.exists(text):  # noqa: PTH110 - Path.exists raises for a name that is too long
            files.append((None, on_disk(text)))
        elif address and path:
            files.append((address, on_disk(path)))
        else:
            raise BadParameter(f"{text!r} is neither PATH nor TENSOR=PATH", param_hint="--actual")
    return files


def files_of_test(graph: Path) -> list[Path]:
    """The graph, and where it has a desc.json, that and whatever it names."""
    descriptor = descriptor_beside(on_disk(str(graph))) if graph.is_file() else None
    if descriptor is None:
        return [graph]
    named = [descriptor.tosa_file, *descriptor.ifm_file, *descriptor.ofm_file, *descriptor.expected_result_file]
    names = ["desc.json", *named, *(f"{name.removesuffix('.npy')}.json" for name in named)]
    return [graph, *(graph.parent / name for name in names if name)]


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


def one_report(path: str, case: str | None, inputs: Sequence[str] | None = None, seed: int = 0) -> tuple[Entry, Report]:
    entry = one_entry(path, case)
    report = run_with_files(entry, input_files(inputs), seed=seed)
    if report.outcome is Outcome.UNREADABLE:
        stop(f"{entry.file}: {verdict_sentence(report)}")
    return entry, report
