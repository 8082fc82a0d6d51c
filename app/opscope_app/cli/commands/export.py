"""opscope export"""

import os
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path

import click

from opscope_app.cli import options
from opscope_app.cli.options import actual_files, input_files, one_report
from opscope_app.cli.terminal import say, stop
from opscope_app.harness.actuals import read_actuals
from opscope_app.harness.exporting import case_as_run, save_test
from opscope_app.harness.writing import files_of_test, refuse_overwrite, write_whole
from opscope_engine import Report, assess
from opscope_engine.ir.wording import listed
from opscope_engine.judge.sentence import verdict_sentence


@click.command()
@options.file
@click.option("--onnx", type=options.PATH, metavar="OUT", help="The lowered model, with its test data beside it.")
@click.option("--opset", type=click.IntRange(17), metavar="N", help="By default, the oldest that holds the model.")
@click.option("--html", type=options.PATH, metavar="OUT", help="One page with the graph, findings and heatmaps.")
@click.option("--test", type=options.PATH, metavar="OUT", help="The case as a test, in the form that the ending names.")
@options.actual()
@options.case
@options.inputs
@options.seed
def export(
    file: str,
    onnx: Path | None,
    opset: int | None,
    html: Path | None,
    test: Path | None,
    actual: Sequence[str],
    case: str | None,
    inputs: Sequence[str],
    seed: int,
) -> None:
    """Write a case as an ONNX model, as an HTML report that works offline, or as a test in its own dialect."""
    targets = {flag: path for flag, path in (("--onnx", onnx), ("--html", html), ("--test", test)) if path}
    if not targets:
        raise click.UsageError("give --onnx OUT, --html OUT or --test OUT")
    for (flag, path), (other_flag, other_path) in combinations(targets.items(), 2):
        if path == other_path:
            raise click.UsageError(f"{flag} and {other_flag} name the same file")
    actuals = actual_files(actual)
    entry, report = one_report(file, case, inputs, seed)
    given = [file, *(each.path for each in input_files(inputs).values()), *(each.path for _, each in actuals)]
    dumps = [path for _, each in actuals if os.path.isdir(each.path) for path in Path(each.path).rglob("*")]  # noqa: PTH112
    dumps = [path for path in dumps if path.suffix not in (".html", ".onnx")]  # an earlier export may be replaced
    for target in targets.values():
        refuse_overwrite(target, [*given, *dumps, *files_of_test(Path(entry.file))])
    if test:
        _export_test(report, test, entry.file, given, has_other_inputs=bool(inputs))
    # onnx is slow to import, and no other command needs it this early.
    if html:
        from opscope_app.present.inspection import Inspection
        from opscope_app.present.reports.html import html_report

        assessment = assess(report, read_actuals(report, actuals)) if actuals else None
        write_whole(html, html_report(Inspection(report), Path(entry.file).name, assessment, seed=seed))
        say(f"Wrote {html}.")
    if onnx:
        _export_onnx(report, onnx, opset)


def _export_onnx(report: Report, out: Path, opset: int | None) -> None:
    from opscope_engine.transform.onnx_export import data_set, export_model

    model, notes = export_model(report, opset)
    files = {out.parent / name: data for name, data in data_set(report, model).items()}
    folder = next(iter(files)).parent
    write_whole(out, model)
    if folder.exists() and not (folder.is_dir() and _holds_just(folder, files)):
        say(" ".join((f"Wrote {out}. Its data is not written, since {folder} holds other data.", *notes)))
        return
    for path, data in files.items():
        write_whole(path, data)
    say(" ".join((f"Wrote {out}, and its inputs and opscope's outputs in {folder}.", *notes)))


def _holds_just(folder: Path, files: Mapping[Path, bytes]) -> bool:
    return all(path.is_file() and files.get(path) == path.read_bytes() for path in folder.iterdir())


def _export_test(report: Report, out: Path, source: str, given: Sequence[str], *, has_other_inputs: bool) -> None:
    if report.lowering is None:
        stop(f"{source}: {verdict_sentence(report)}", 1)
    case = case_as_run(report, has_other_inputs=has_other_inputs)
    graph, *others = save_test(case, out, source=source, inputs=given)
    say(f"Wrote {graph}, and beside it {listed(path.name for path in others)}." if others else f"Wrote {graph}.")
    if report.synthetic:
        say(f"The values of {listed(report.synthetic)} are synthetic.")
    if case.expected.is_computed and case.expected.outcome:
        say("What it expects was computed by opscope, and is marked so.")
