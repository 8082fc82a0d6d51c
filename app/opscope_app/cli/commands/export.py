"""opscope export"""

from collections.abc import Sequence
from pathlib import Path

import click

from opscope_app.cli import options
from opscope_app.cli.options import actual_files, input_files, one_report
from opscope_app.cli.terminal import say
from opscope_app.harness.actuals import read_actuals
from opscope_app.harness.writing import files_of_test, refuse_overwrite, write_whole
from opscope_engine import assess


@click.command()
@options.file
@click.option("--onnx", type=options.PATH, metavar="OUT", help="The lowered model.")
@click.option("--html", type=options.PATH, metavar="OUT", help="One page with the graph, findings and heatmaps.")
@options.actual()
@options.case
@options.inputs
@options.seed
def export(
    file: str,
    onnx: Path | None,
    html: Path | None,
    actual: Sequence[str],
    case: str | None,
    inputs: Sequence[str],
    seed: int,
) -> None:
    """Write a case as an ONNX model, or as an HTML report that works offline."""
    if onnx == html:
        raise click.UsageError(
            "give --onnx OUT or --html OUT" if onnx is None else "--onnx and --html name the same file"
        )
    actuals = actual_files(actual)
    entry, report = one_report(file, case, inputs, seed)
    brought = (*input_files(inputs).values(), *(tensor_file for _, tensor_file in actuals))
    for target in filter(None, (onnx, html)):
        refuse_overwrite(target, [file, *files_of_test(Path(entry.file)), *(each.path for each in brought)])
    # onnx and plotly are slow to import, and no other command needs them this early.
    if html:
        from opscope_app.present.inspection import Inspection
        from opscope_app.present.reports.html import html_report

        assessment = assess(report, read_actuals(report, actuals)) if actuals else None
        write_whole(html, html_report(Inspection(report), Path(entry.file).name, assessment))
        say(f"Wrote {html}.")
    if onnx:
        from opscope_engine.transform.onnx_export import export_model

        model, notes = export_model(report)
        write_whole(onnx, model)
        say(" ".join((f"Wrote {onnx}.", *notes)))
