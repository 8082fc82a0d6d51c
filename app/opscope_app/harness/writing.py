"""Output files: named safely, written whole or not at all, and never over an input."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

import numpy as np

from opscope_converters.formats import FORMATS
from opscope_converters.io.files import on_disk
from opscope_engine.ir.dtypes import Array

_LONGEST_NAME = 160


class Unwritable(Exception):
    """An output cannot, or must not, be written. The message is for the user."""


def file_name(text: str) -> str:
    """One path component for any text. Different texts get different names."""
    name = quote(text, safe=" ()+,=@[]", errors="surrogatepass")
    if not name.strip("."):
        return name.replace(".", "%2E") or "%"
    if len(name) > _LONGEST_NAME:
        import hashlib  # a plain run need not load it

        return f"{name[: _LONGEST_NAME - 17]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return name


def npy_bytes(values: Array) -> bytes:
    stream = io.BytesIO()
    np.save(stream, np.asarray(values, order="C"), allow_pickle=False)
    return stream.getvalue()


def zipped(files: Mapping[str, bytes]) -> bytes:
    import zipfile  # a plain run need not load it

    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def npy_archive(tensors: Mapping[str, Array]) -> bytes:
    return zipped({f"{file_name(name)}.npy": npy_bytes(values) for name, values in tensors.items()})


def files_of_test(graph: Path) -> list[Path]:
    """The graph, and the files that belong to it."""
    names = {name for format in FORMATS for name in format.companions(on_disk(str(graph)))} if graph.is_file() else ()
    return [graph, *(graph.parent / name for name in sorted(names))]


def refuse_overwrite(target: Path, inputs: Iterable[str | Path]) -> None:
    if target.exists() and any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise Unwritable(f"{target} is one of the inputs, and is not overwritten; choose another place")


def write_whole(target: Path, data: bytes) -> None:
    """A link stays a link, and a pipe or a device is written to."""
    try:
        if target.is_dir():
            raise Unwritable(f"{target} is a folder; give a file's name")
        if _is_stream(target):
            with target.open("ab") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(target)), data)
    except OSError as error:
        raise Unwritable(f"{target} cannot be written: {error.strerror}") from error


def _is_stream(target: Path) -> bool:
    """/dev/stdout is one even where the shell has sent it to a file."""
    return target.exists() and (not target.is_file() or target.parent in (Path("/dev"), Path("/dev/fd")))


def _replace(target: Path, data: bytes) -> None:
    unfinished = target.parent / f".opscope-{os.getpid()}.part"
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        unfinished.write_bytes(data)
        if target.exists():
            unfinished.chmod(target.stat().st_mode)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
