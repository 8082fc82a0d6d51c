"""From a printout to a tensor."""

import re
from math import prod

from opscope_converters.io.printouts.hexadecimal import bare_hex_words, dumped_bytes
from opscope_converters.io.printouts.lists import Listing, find_listing
from opscope_converters.io.printouts.numerals import parse_numerals, printing_uncertainty
from opscope_converters.io.printouts.syntax import Printout
from opscope_converters.io.raw_bytes import byte_width, raw_values
from opscope_converters.io.text import Text
from opscope_engine.ir import limits
from opscope_engine.ir.data import Printed
from opscope_engine.ir.dtypes import Array, DType, Shape
from opscope_engine.ir.errors import Unreadable
from opscope_engine.ir.wording import bracketed, counted

_BYTE = re.compile(r"0[xX][\da-fA-F]{1,2}")
_HINTS = {
    r"(?m)(?:^|[;\t ])\"?[-+]?\d++(?:\.\d{3})*+,\d++(?:\.\d++|[eE][-+]?\d++)?\"?(?:$|[;\t ]|,\")": (
        "a comma separates two numbers, and is never a decimal point or a thousands mark; "
        "write the numbers with a point and without such marks"
    ),
    r"\d,,": "an empty cell is no value, so write NaN as a word",
}


def read_printout(
    text: Text, file_name: str, dtype: DType | None, name: str, expected: Shape | None
) -> Array | Printed:
    if dtype and (data := dumped_bytes(text.body)) is not None:
        stated = next(iter(Printout(text).shapes.values()), None)
        values = raw_values(data, dtype, prod(stated or expected or ()))
        return values.reshape(_shape_for(values.size, stated, expected, text))
    bare = bare_hex_words(text.body, file_name)
    words, stated = Listing(bare, None) if bare else find_listing(text, name, expected)
    count = prod(expected or ())
    are_bytes = expected is not None and stated is None and len(words) > count and all(map(_BYTE.fullmatch, words))
    if dtype and are_bytes and len(words) == byte_width(dtype) * count:
        return raw_values(bytes(int(word, 16) for word in words), dtype, count).reshape(expected)
    values = parse_numerals(words, dtype)
    shape = _shape_for(values.size, stated, expected, text)
    if dtype and dtype.is_float and (uncertainty := printing_uncertainty(words, values, dtype)).any():
        return Printed(values.reshape(shape), uncertainty.reshape(shape))
    return values.reshape(shape)


def _shape_for(count: int, stated: Shape | None, expected: Shape | None, text: Text) -> Shape:
    shape = next(shape for shape in (stated, expected, (count,)) if shape is not None)
    limits.NESTING.enforce(len(shape), "its shape")
    if prod(shape) == count:
        return shape
    cause = f"it holds {counted(count, 'number')}, but the tensor is {bracketed(shape)} and has {prod(shape):,}"
    hints = [hint for pattern, hint in _HINTS.items() if re.search(pattern, text.body)]
    raise Unreadable("; ".join([cause, *hints[:1]]))
