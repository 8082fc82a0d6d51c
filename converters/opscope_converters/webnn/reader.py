"""Tells the two forms of the vectors apart."""

from collections.abc import Iterator
from dataclasses import replace

from opscope_converters.entry import Entry
from opscope_converters.io.files import File
from opscope_converters.io.text import Text
from opscope_converters.webnn import json_form, script_form


def recognises(text: Text) -> bool:
    return script_form.recognises(text) or json_form.recognises(text)


def entries(file: File, text: Text) -> Iterator[Entry]:
    # Text copied from a web page has no-break spaces, inside the cases' names too.
    text = replace(text, body=text.body.replace("\N{NO-BREAK SPACE}", " "))
    read = script_form.entries if script_form.recognises(text) else json_form.entries
    return read(file, text)
