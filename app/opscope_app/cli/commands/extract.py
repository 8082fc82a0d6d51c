"""opscope extract"""

from collections.abc import Sequence
from pathlib import Path

import click

from opscope_app.cli import options
from opscope_app.cli.options import actual_files, input_files, one_report
from opscope_app.cli.terminal import emit, say
from opscope_app.harness.actuals import match_actuals, tensor_aliases
from opscope_app.harness.exporting import save_test
from opscope_app.harness.writing import Unwritable, file_name, npy_bytes, write_whole
from opscope_converters.formats import writers_of
from opscope_engine import Case
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.given import take, tensor_at
from opscope_engine.transform.extract import extract as extract_case
from opscope_engine.transform.extract import without_backend


@click.command()
@options.file
@click.option("--tensor", required=True, metavar="NAME", help="The tensor whose operator becomes the test.")
@click.option("--from", "starts", metavar="NAME", multiple=True, help="Take in everything after this tensor too.")
@click.option("-o", "--out", type=options.PATH, required=True, metavar="DIR", help="A folder, or the new graph file.")
@options.actual()
@options.by_position
@options.case
@options.inputs
@options.seed
@options.json
def extract(
    file: str,
    tensor: str,
    starts: Sequence[str],
    out: Path,
    actual: Sequence[str],
    by_position: bool,
    case: str | None,
    inputs: Sequence[str],
    seed: int,
    json: bool,
) -> None:
    """Cut a layer, or a stretch of layers, out of a graph as a test with its real operands."""
    files = actual_files(actual)
    entry, report = one_report(file, case, inputs, seed, json=json)
    report = report if files else without_backend(report)
    matching, addresses = match_actuals(report, files, entry, by_position=by_position), tensor_aliases(report, entry)
    address = addresses.get(tensor, tensor)
    small = extract_case(report, address, [addresses.get(name, name) for name in starts], matching.tensors)

    end = tensor_at(report, address)
    target = _graph_file(small, out)
    keeps_addresses = address in small.graph.entry.outputs  # as a graph that was unrolled does
    scope, result_name = ("", address) if keeps_addresses else (end.scope, end.tensor.name)
    result_file = target.parent / "backend" / f"{file_name(result_name)}.npy"
    result = npy_bytes(take(matching.tensors[address], end)) if address in matching.tensors else None
    if result and result_file.exists() and result_file.read_bytes() != result:
        raise Unwritable(f"{result_file} holds other values, and is not overwritten; choose another folder")
    given = [file, *(each.path for each in input_files(inputs).values()), *(each.path for _, each in files)]
    written = save_test(small, target, source=entry.file, inputs=given)
    if result:
        write_whole(result_file, result)

    block = small.graph.entry
    operators = [node.op for node in block.nodes if node.operands]
    from_backend = [name for name in block.inputs if scope + name in matching.tensors]
    if json:
        paths = {
            "path": str(written[0]),
            "written": list(map(str, written)),
            "actual": str(result_file) if result else None,
        }
        tensors = {"inputs": block.inputs, "outputs": block.outputs, "from_backend": from_backend}
        emit(
            {
                "file": entry.file,
                "case": entry.name,
                **paths,
                "operators": operators,
                **tensors,
                "unmatched": matching.unmatched,
            }
        )
        return
    subject = listed(operators) if len(operators) < 5 else counted(len(operators), "operator")
    say(f"Wrote {written[0]}: a test of {subject}.")
    if from_backend:
        say(f"The values of {listed(from_backend)} are your backend's.")
    if others := [name for name in block.inputs if name not in from_backend]:
        say(f"The values of {listed(others)} are from opscope's run.")
    if matching.unmatched:
        say(f"{counted(len(matching.unmatched), 'file')} matched no tensor, such as {matching.unmatched[0]}.")
    say("What it expects was computed by opscope, and is marked so.")
    if result:
        say(f"Your backend's result is beside it: opscope compare {written[0]} --actual {result_file.parent}")


def _graph_file(case: Case, out: Path) -> Path:
    """`out` is a folder unless it ends as a test does, since a folder may be named after a layer such as conv.3."""
    names = [Path(format.file_name) for format in writers_of(case)]
    is_file = not out.is_dir() and any(out.suffix == name.suffix for name in names)
    return out if is_file else out / names[0]
