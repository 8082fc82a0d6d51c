"""opscope repair"""

from collections.abc import Iterable
from pathlib import Path

import click

from opscope_app.cli import options
from opscope_app.cli.options import one_report
from opscope_app.cli.terminal import emit, say, stop
from opscope_app.harness.writing import Unwritable, files_of_test, refuse_overwrite, write_whole
from opscope_converters.formats import write_test
from opscope_engine import Report
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.transform.repair import Repair, can_repair
from opscope_engine.transform.repair import repair as repaired


@click.command()
@options.file
@click.option(
    "-o", "--out", type=options.PATH, required=True, metavar="OUT", help="The new graph file, or a folder for it."
)
@options.case
@options.json
def repair(file: str, out: Path, case: str | None, json: bool) -> None:
    """Write the smallest change that makes a broken TOSA graph valid, as a test that Arm's tools can run."""
    entry, report = one_report(file, case, json=json)
    found = _found(report)
    target, graph_file = out / "test.json" if out.is_dir() or not out.suffix else out, Path(entry.file)
    originals = files_of_test(graph_file)
    refuse_overwrite(target, [file, *originals])
    if target.suffix in (".npy", ".tosa") or target.name == "desc.json":
        raise Unwritable(f"{target.name} is no name for the graph, which is JSON and has a desc.json beside it")
    files = write_test(found.case, target.name, _prefix(target, graph_file, has_descriptor=len(originals) > 1))
    paths = {target.with_name(name): data for name, data in files.items()}
    for path in paths:
        refuse_overwrite(path, [file, *originals])
    _refuse_another_test(target, paths)
    for path, data in paths.items():
        write_whole(path, data)

    synthetic = [name for name in found.case.graph.entry.inputs if name not in found.case.inputs]
    if json:
        edits, written = list(map(str, found.edits)), list(map(str, paths))
        emit({"file": entry.file, "case": entry.name, "edits": edits, "written": written, "synthetic": synthetic})
        return
    say(f"{verdict_sentence(report)}.")
    say(f"With {counted(len(found.edits), 'edit')} the graph is valid and runs:")
    for edit in found.edits:
        say(f"  {edit}")
    say(f"Wrote {target}, and beside it {listed(list(files)[1:])}.")
    if synthetic:
        say(f"The values of {listed(synthetic)} are synthetic.")


def _found(report: Report) -> Repair:
    dialect = report.case.graph.dialect
    if dialect and not can_repair(report.case):
        stop(f"only TOSA graphs can be repaired, and this one is {dialect_named(dialect).title}", 1)
    if report.outcome is Outcome.VALID:
        stop("the graph is already valid, so there is nothing to repair", 1)
    if report.outcome is Outcome.UNPREDICTABLE:
        stop(f"the graph is valid, and it is the values that are at fault. {verdict_sentence(report)}", 1)
    return repaired(report.case) or stop(f"no repair was found. {verdict_sentence(report)}", 1)


def _refuse_another_test(target: Path, paths: Iterable[Path]) -> None:
    """An earlier repair under the same name may be replaced."""
    own = files_of_test(target) if target.exists() else []
    if taken := [path for path in paths if path.exists() and path not in own]:
        raise Unwritable(f"{taken[0]} belongs to another test, and is not overwritten; choose another folder")


def _prefix(target: Path, original: Path, *, has_descriptor: bool) -> str:
    """In the original's folder, the new files must not be taken for its own."""
    if not (original.is_file() and target.parent.is_dir() and target.parent.samefile(original.parent)):
        return ""
    if target.stem == original.stem:
        raise Unwritable(f"{target} would be taken for the same test as {original.name}; choose another name")
    return f"{target.stem}-" if has_descriptor else ""
