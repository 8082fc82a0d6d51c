"""Android's generated tests as a Format. Its modules load on first use, which other formats' runs are spared."""

import re
from collections.abc import Iterable
from pathlib import PurePath

from opscope_converters.entry import Entry
from opscope_converters.format import Format, Variant
from opscope_converters.io.files import File
from opscope_converters.io.text import Content
from opscope_converters.nnapi.functions import FUNCTION, FUNCTION_PREFIX
from opscope_engine.ir.case import Case

# The generator turns each example into many variants, and tells them apart only by these words in their names.
_VARIANT = re.compile(
    r"_(?:nhwc|nchw|relaxed|relu[16]?|none|float16|float32|int32|quant8_signed|quant8|quant16|channelQuant8(?:_signed)?"
    r"|dim\d|axis\d|neg|all_inputs_as_internal|all_tensors_as_inputs|dynamic_output_shape|weight_as_input)(?=_|$)"
)


class NnapiSource(Format):
    dialect = "nnapi"
    title = "NNAPI C++"
    file_name = "test.example.cpp"

    def recognises(self, content: Content) -> bool:
        return FUNCTION.search(content.text.body) is not None

    def entries(self, file: File, content: Content) -> Iterable[Entry]:
        from opscope_converters.nnapi import reader

        return reader.entries(file, content.text)

    def write(self, case: Case, name: str, prefix: str = "") -> dict[str, bytes]:
        from opscope_converters.nnapi import writer

        return {name: writer.source_of(case, _stem(name)).encode()}

    def variant(self, case: str) -> Variant | None:
        if not case.startswith(FUNCTION_PREFIX):
            return None
        name = case.removeprefix(FUNCTION_PREFIX)
        words = (word.strip("_") for word in _VARIANT.findall(name))
        return Variant(_VARIANT.sub("", name).strip("_") or "first", ", ".join(words) or "plain")

    def case_title(self, file: str, case: str) -> str:
        """Every file has the same names for its cases, so they go by the file's name."""
        return _stem(file) + case.removeprefix(FUNCTION_PREFIX) if case.startswith(FUNCTION_PREFIX) else case


def _stem(file: str) -> str:
    return PurePath(file).name.partition(".")[0]
