"""The forms of a TOSA graph file, each with a desc.json beside it."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from itertools import count, takewhile
from pathlib import PurePosixPath

from opscope_converters.entry import Entry
from opscope_converters.format import Format
from opscope_converters.io.files import File
from opscope_converters.io.relaxed_json import Document
from opscope_converters.io.text import Content
from opscope_converters.tosa import reader
from opscope_converters.tosa.descriptor import descriptor_beside, descriptor_file
from opscope_engine.ir.case import Case, Graph
from opscope_engine.ir.errors import Unreadable

# The name of an operator, and then an operand, a symbol, an attribute or the bracket of the generic form.
_MLIR_OPERATOR = re.compile(r'tosa\.[a-z][\w.]{0,40}+(?:["\u201d]\s*+\(|\s++(?:[%@{]|<\{|\(%|values\()|\(%)')

_MLIR_FUNCTION = re.compile(r'func\.func(?:"\(| (?:private |public )?@)')


class TosaFormat(Format):
    """A form of TOSA's graph file. One that `has_open_sizes` need not state the sizes that its inputs decide."""

    dialect = "tosa"
    has_open_sizes = False

    @abstractmethod
    def graph_file(self, graph: Graph) -> bytes: ...

    def write(self, case: Case, name: str, prefix: str = "") -> dict[str, bytes]:
        from opscope_converters.tosa import writer  # a plain run need not load the writers

        if name == "desc.json":
            raise Unreadable("desc.json is no name for a graph, which has its own desc.json beside it")
        case = writer.with_all_inputs(case)
        graph = case.graph if self.has_open_sizes else writer.with_settled_sizes(case)
        return {name: self.graph_file(graph), **writer.companion_files(case, name, prefix)}

    def companions(self, file: File) -> list[str]:
        if (desc := descriptor_beside(file)) is None or (desc_file := descriptor_file(file)) is None:
            return []
        named = [name for name in (desc.tosa_file, *desc.ifm_file, *desc.ofm_file, *desc.expected_result_file) if name]
        return [desc_file.name, *named, *(f"{name.removesuffix('.npy')}.json" for name in named)]

    def output_files(self, file: File) -> Mapping[str, str]:
        desc = descriptor_beside(file)
        files = dict(zip(desc.ofm_name, desc.ofm_file, strict=False)) if desc else {}
        # The scales of a block-scaled output go to a second file, which desc.json does not list.
        return {f"{name}_scale": f"{PurePosixPath(file).stem}_scale.npy" for name, file in files.items()} | files

    def has_folder_to_itself(self, file_name: str) -> bool:
        return file_name in ("test.json", "test.tosa")

    def claims(self, file: File) -> bool:
        return self.has_folder_to_itself(file.name) and file.beside("desc.json") is not None

    def missing_test(self, file: File, content: Content) -> str | None:
        if file.name == "desc.json" and b"tosa_file" in content.data:
            return "this describes a TOSA test, but the graph file is not in its folder"
        return None

    def label(self, version: str) -> str:
        return f"{self.dialect} {version}".rstrip()


class TosaJson(TosaFormat):
    title = "TOSA JSON"
    file_name = "test.json"

    def recognises(self, content: Content) -> bool:
        return reader.recognises(content.text)

    def entries(self, file: File, content: Content) -> Iterable[Entry]:
        return reader.entries(file, content.text)

    def graph_file(self, graph: Graph) -> bytes:
        from opscope_converters.tosa.graph_writer import graph_json

        return graph_json(graph)

    def refusal(self, content: Content) -> str | None:
        if content.text.body.lstrip().startswith("{") and "tosa_file" in Document(content.text).value:
            return "this is a TOSA test's descriptor; open its folder, or the graph file beside it"
        return None


class TosaFlatbuffer(TosaFormat):
    title = "a TOSA flatbuffer"
    file_name = "test.tosa"

    def recognises(self, content: Content) -> bool:
        return reader.is_binary(content.data)

    def entries(self, file: File, content: Content) -> Iterable[Entry]:
        return [reader.binary_entry(file, content.data)]

    def graph_file(self, graph: Graph) -> bytes:
        from opscope_converters.tosa.binary_writer import graph_flatbuffer

        return graph_flatbuffer(graph)

    def is_twin(self, file: File) -> bool:
        twin = file.beside(f"{PurePosixPath(file.name).stem}.json")
        return twin is not None and twin.name != file.name and reader.recognises(Content(twin.read()).text)


class TosaMlir(TosaFormat):
    title = "TOSA as MLIR text"
    file_name = "test.mlir"
    has_open_sizes = True

    def recognises(self, content: Content) -> bool:
        return _MLIR_OPERATOR.search(content.text.body) is not None

    def entries(self, file: File, content: Content) -> Iterable[Entry]:
        from opscope_converters.tosa.mlir.reader import entries  # no other format needs the parser

        return entries(file, content.text)

    def companions(self, file: File) -> list[str]:
        numbered = (f"input-{number}.npy" for number in count()) if file.name == self.file_name else ()
        return [*super().companions(file), *takewhile(file.beside, numbered)]

    def refusal(self, content: Content) -> str | None:
        if _MLIR_FUNCTION.search(content.text.body):
            return "this is MLIR text without a TOSA operator; lower it to the TOSA dialect, and open that"
        return None

    def graph_file(self, graph: Graph) -> bytes:
        from opscope_converters.tosa.mlir.printer import module_text

        return module_text(graph).encode()
