"""opscope repair"""

from pathlib import Path

import click

from opscope_app.cli import options
from opscope_app.cli.options import one_report
from opscope_app.cli.terminal import emit, say, stop
from opscope_app.harness.exporting import save_test
from opscope_engine import Report
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.transform.repair import Repair, can_repair
from opscope_engine.transform.repair import repair as find_repair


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
    found = _repair_or_stop(report)
    if out.is_dir() or not out.suffix:
        # MLIR is repaired as MLIR, and a flatbuffer as the JSON that one can read.
        out /= "test.mlir" if Path(entry.file).suffix == ".mlir" else "test.json"
    paths = save_test(found.case, out, source=entry.file, inputs=[file], may_replace=True, any_ending=True)

    synthetic = [name for name in found.case.graph.entry.inputs if name not in found.case.inputs]
    if json:
        edits, written = list(map(str, found.edits)), list(map(str, paths))
        emit({"file": entry.file, "case": entry.name, "edits": edits, "written": written, "synthetic": synthetic})
        return
    say(f"{verdict_sentence(report)}.")
    say(f"With {counted(len(found.edits), 'edit')} the graph is valid and runs:")
    for edit in found.edits:
        say(f"  {edit}")
    say(f"Wrote {paths[0]}, and beside it {listed(path.name for path in paths[1:])}.")
    if synthetic:
        say(f"The values of {listed(synthetic)} are synthetic.")


def _repair_or_stop(report: Report) -> Repair:
    dialect = report.case.graph.dialect
    if dialect and not can_repair(report.case):
        stop(f"only TOSA graphs can be repaired, and this one is {dialect_named(dialect).title}", 1)
    if report.outcome is Outcome.VALID:
        stop("the graph is already valid, so there is nothing to repair", 1)
    if report.outcome is Outcome.UNPREDICTABLE:
        stop(f"the graph is valid, and it is the values that are at fault. {verdict_sentence(report)}", 1)
    return find_repair(report.case) or stop(f"no repair was found. {verdict_sentence(report)}", 1)
