"""The two forms of WebNN's test vectors. Their modules load on first use, which other formats' runs are spared."""

import re
from collections.abc import Iterable
from dataclasses import replace

from opscope_converters.entry import Entry
from opscope_converters.format import Format
from opscope_converters.io.files import File
from opscope_converters.io.relaxed_json import has_key
from opscope_converters.io.text import Content, Text
from opscope_engine.ir.case import Case

_GRAPH = re.compile(r"""graph["']?\s*+:\s*+\{\s*+["']?(?:inputs|operators)\b|expectedOutputs["']?\s*+:\s*+\{""")


class WebnnScript(Format):
    dialect = "webnn"
    title = "WebNN JavaScript"
    file_name = "test.https.any.js"

    def recognises(self, content: Content) -> bool:
        return _GRAPH.search(content.text.body) is not None

    def entries(self, file: File, content: Content) -> Iterable[Entry]:
        from opscope_converters.webnn import script_form

        return script_form.entries(file, _with_plain_spaces(content.text))

    def write(self, case: Case, name: str, prefix: str = "") -> dict[str, bytes]:
        from opscope_converters.webnn import writer

        return {name: writer.source_of(case).encode()}


class WebnnJson(Format):
    dialect = "webnn"
    title = "WebNN JSON"

    def recognises(self, content: Content) -> bool:
        return has_key(content.text, "tests") and has_key(content.text, "inputs", opening="")

    def entries(self, file: File, content: Content) -> Iterable[Entry]:
        from opscope_converters.webnn import json_form

        return json_form.entries(file, _with_plain_spaces(content.text))


def _with_plain_spaces(text: Text) -> Text:
    """Text copied from a web page has no-break spaces, inside the cases' names too."""
    return replace(text, body=text.body.replace("\N{NO-BREAK SPACE}", " "))
