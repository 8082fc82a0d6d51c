"""A backend's tensor files, read as the tensors of a case."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

from opscope_converters.io.files import File, holding
from opscope_converters.io.tensor_files import npz_keys, read_tensor
from opscope_engine import Report
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable
from opscope_engine.judge.assessing import judgeable, only_output, tensor_at

Actual = tuple[str | None, File]


def read_actuals(report: Report, files: Sequence[Actual]) -> dict[str, Array]:
    """A file with no address stands for the tensors that its .npz keys or its stem name, or else the only output."""
    tensors: dict[str, Array] = {}
    for stated, file in files:
        data = file.read()
        keys = npz_keys(data)
        for address, key in [(stated, stated)] if stated else _addresses(report, file, keys):
            if address in tensors:
                raise Unreadable(f"values for {address} are given twice")
            value = tensor_at(report, address).value
            tensors[address] = read_tensor(holding(file.name, data), value.dtype, key, value.shape)
    return tensors


def _addresses(report: Report, file: File, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each with its key in the .npz. A name may be quoted, as in the files that opscope writes."""
    tensors = judgeable(report).tensors
    if len(keys) > 1:
        yield from ((key if key in tensors else unquote(key), key) for key in keys)
        return
    names = (spelt for name in (*keys, PurePosixPath(file.name).stem) for spelt in (name, unquote(name)))
    yield next((name for name in names if name in tensors and tensors[name].producer), None) or only_output(report), ""
