"""The one list of formats, and the ways to pick one."""

from pathlib import PurePath

from opscope_converters.format import Format
from opscope_converters.nnapi.format import NnapiSource
from opscope_converters.tosa.format import TosaFlatbuffer, TosaJson, TosaMlir
from opscope_converters.webnn.format import WebnnJson, WebnnScript
from opscope_engine.ir.case import Case
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.wording import listed

# A file belongs to the first that recognises it.
FORMATS: list[Format] = [TosaFlatbuffer(), NnapiSource(), TosaJson(), TosaMlir(), WebnnScript(), WebnnJson()]


def format_of(dialect: str | None) -> Format | None:
    """Any of a dialect's formats, for what they have in common."""
    return next((format for format in FORMATS if format.dialect == dialect), None)


def writers_of(case: Case) -> list[Format]:
    """The formats in which a case can be written, JSON first."""
    writers = [format for format in FORMATS if format.dialect == case.graph.dialect and format.file_name]
    return sorted(writers, key=lambda format: not format.file_name.endswith(".json"))


def writer_for(case: Case, name: str = "") -> Format:
    """The format that the ending of a file's name stands for. With no name, the dialect's first."""
    writers = writers_of(case)
    for format in writers:
        if not name or PurePath(name).suffix == PurePath(format.file_name).suffix:
            return format
    endings = listed(("".join(PurePath(format.file_name).suffixes) for format in writers), "or")
    raise Unsupported(f"the name of this test must end in {endings}" if writers else "this test cannot be written")


def write_test(case: Case, name: str = "") -> dict[str, bytes]:
    """The files of a test by their names, in the format that the ending of `name` stands for."""
    format = writer_for(case, name)
    return format.write(case, name or format.file_name)
