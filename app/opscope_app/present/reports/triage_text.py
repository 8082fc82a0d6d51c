"""A triage as plain text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from opscope_app.harness.baseline import CHANGED, FIXED, NEW, SAME
from opscope_app.harness.causes import Group
from opscope_app.harness.outputs import unmatched_files
from opscope_app.harness.triage import TriageLine
from opscope_converters.discovery import Collection
from opscope_engine.ir.wording import counted

_MOST_LISTED = 10


def group_rows(group: Group) -> Iterator[str]:
    """The smallest case of a failure, or the first few cases that were not judged."""
    if group.is_failure:
        smallest = group.smallest
        if group.distinction:
            yield group.distinction
        yield f"smallest: {smallest.file}, {smallest.case}"
        yield f"  {smallest.summary}."
        if smallest.folder:
            yield f"  The job is kept in {smallest.folder}"
        return
    shown = group.members[: 1 if group.kind == "skipped" else _MOST_LISTED]
    for line in shown:
        yield f"{line.file}, {line.case}"
        if line.looked_for:
            yield f"  looked for {line.looked_for}"
        elif line.summary != group.title and group.kind != "skipped":
            yield f"  {line.summary}."
    yield from _more(len(group.members) - len(shown))


def search_rows(lines: Sequence[TriageLine], actual: Collection, *, is_whole: bool) -> Iterator[str]:
    """What lies among a backend's files and was taken for no case. Unless the run `is_whole`, much of it will."""
    sought = [PurePosixPath(line.looked_for) for line in lines if line.looked_for]
    unmatched = unmatched_files(actual, (path for line in lines for path in line.used))
    if sought:
        yield f"Looked in {actual.path} for paths such as {sought[0]}"
        if not actual.files:
            yield f"{actual.path} holds no files."
    if unmatched and (is_whole or any(line.status == "missing" for line in lines)):
        yield f"{counted(len(unmatched), 'file')} in {actual.path} matched no case:"
        yield from (f"  {path}" for path in unmatched[:_MOST_LISTED])
        if len(unmatched) > _MOST_LISTED:
            yield f"  and {len(unmatched) - _MOST_LISTED:,} more"
    if deeper := _deeper_folder(sought[:_MOST_LISTED], unmatched):
        yield f"The outputs seem to start in {deeper}/ there. Give that folder as --actual."


def change_rows(lines: Sequence[TriageLine]) -> Iterator[str]:
    """What differs from the baseline, if there is one."""
    changes = Counter(line.change for line in lines if line.change)
    if not changes:
        return
    yield "Since the baseline: " + ", ".join(f"{changes[change]:,} {change}" for change in (NEW, CHANGED, FIXED, SAME))
    for change in (NEW, CHANGED, FIXED):
        for line in [line for line in lines if line.change == change][:_MOST_LISTED]:
            yield f"{change:<12}{line.file}, {line.case}"
            if change != FIXED:
                yield f"{'':14}{line.summary}."
        yield from (f"{'':12}{row}" for row in _more(changes[change] - _MOST_LISTED))


def not_run_rows(cases: Sequence[str]) -> Iterator[str]:
    if cases:
        yield f"Not in this run: {counted(len(cases), 'case')} of the baseline"
        yield from (f"  {case}" for case in cases[:_MOST_LISTED])
    if len(cases) > _MOST_LISTED:
        yield f"  and {len(cases) - _MOST_LISTED:,} more"


def _deeper_folder(sought: Sequence[PurePosixPath], files: Sequence[PurePosixPath]) -> str | None:
    """The folder below which a path that was looked for does lie."""
    for path in sought:
        tail = (*path.parent.parts, path.stem)
        for file in files:
            if len(file.parts) > len(tail) and (*file.parent.parts, file.stem)[-len(tail) :] == tail:
                return "/".join(file.parts[: -len(tail)])
    return None


def _more(count: int) -> Iterator[str]:
    if count > 0:
        yield f"and {count:,} more, which --json lists"
