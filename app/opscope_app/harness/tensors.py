"""Tensor files that the user brings, read as the tensors that they stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from opscope_converters import Entry
from opscope_converters.io.files import File
from opscope_converters.io.tensor_files import read_declared
from opscope_engine import Case, Report, run
from opscope_engine.ir.case import Outcome, Tensor
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.edits import Edit
from opscope_engine.ir.errors import Unreadable, Unsupported


def scales_beside(file: File) -> File | None:
    """The scales of a block-scaled tensor, which Arm's tools keep in a second file."""
    name = PurePosixPath(file.name)
    return file.beside(f"{name.stem}_scale{name.suffix}")


def read_inputs(case: Case, files: Mapping[str, File]) -> dict[str, Array]:
    block = case.graph.entry
    named = {block.name_for(alias): file for alias, file in files.items()}
    for name, file in list(named.items()):
        if name in block.tensors and (scale := block.tensors[name].scale) and (beside := scales_beside(file)):
            named.setdefault(scale, beside)
    return {name: read_declared(file, block.tensors.get(name, Tensor(name))) for name, file in named.items()}


def run_with_files(
    entry: Entry,
    inputs: Mapping[str, File],
    *,
    engine: str = "both",
    seed: int = 0,
    edits: Sequence[Edit] = (),
    lean: bool = False,
) -> Report:
    case = entry.open(inputs)
    if isinstance(case, Report):
        return case
    try:
        own = read_inputs(case, inputs)
        if edits:
            from opscope_engine.transform.editing import apply_edits  # a plain run need not load it

            case, own = apply_edits(replace(case, inputs={**case.inputs, **own}), edits, seed=seed), {}
        return run(case, engine=engine, seed=seed, inputs=own, lean=lean)
    except Unreadable as error:
        return Report(case, Outcome.UNREADABLE, message=str(error))
    except Unsupported as error:
        return Report(case, Outcome.UNSUPPORTED, message=str(error))
