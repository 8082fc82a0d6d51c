"""Lists the `get_test_model` functions of a file. Each is one case, and is parsed only when it is opened."""

import re
from collections.abc import Iterator
from functools import partial

from opscope_converters.entry import Entry
from opscope_converters.io.files import File
from opscope_converters.io.text import Text
from opscope_converters.nnapi.functions import FUNCTION
from opscope_converters.nnapi.initializer import Fields, parse
from opscope_converters.nnapi.model import case_of
from opscope_engine.ir.case import Case
from opscope_engine.ir.wording import counted

_MODEL = re.compile(r"TestModel\s++\w++\s*+=?\s*+(?=\{)")
_REGISTRATION = re.compile(r'TestModelManager[\s:]++get[\s().]++add\s*+\(\s*+"([^"\n]*+)"')
_COMMENT = re.compile(r"//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_CPP_LINE = re.compile(r"|#\s*+(?:include|pragma|define|if|else|endif).*|.*[;{}]|(?:(?:static|const|inline)\s*+)++")


def entries(file: File, text: Text) -> Iterator[Entry]:
    functions = list(FUNCTION.finditer(text.body))
    text = Text(text.body, (*text.removed, *_surrounding_prose(text.body, functions[0].start(), functions[-1].end())))
    ends = [*(function.start() for function in functions[1:]), len(text.body)]
    for function, end in zip(functions, ends, strict=True):
        registration = _REGISTRATION.search(text.body, function.end(), end)
        read = partial(_case, text, function[1], function.end(), end)
        yield Entry(file.path, function[1], "nnapi", read, registration[1] if registration else None)


def _surrounding_prose(body: str, first_function: int, last_function: int) -> Iterator[str]:
    last_return = body.find("return model;", last_function)
    for place, part in (("before", body[:first_function]), ("after", body[last_return:] if last_return >= 0 else "")):
        if count := sum(not _CPP_LINE.fullmatch(line.strip()) for line in _COMMENT.sub("", part).splitlines()):
            yield f"{counted(count, 'line')} of text {place} the test"


def _case(text: Text, name: str, start: int, end: int) -> Case:
    opening = _MODEL.search(text.body, start, end)
    model = parse(text, opening.end(), end) if opening else None
    if not isinstance(model, Fields):
        raise text.error(start, f"{name} holds no TestModel initialiser")
    return case_of(text, name, model)
