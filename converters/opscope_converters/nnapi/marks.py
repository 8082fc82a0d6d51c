"""What a test that opscope wrote says beyond a TestModel's fields. It stands in comments, which Android ignores.

A comment ends in `opscope:` and words such as `expected=computed`. Their values are percent-encoded.
"""

from collections.abc import Mapping
from urllib.parse import quote, unquote

_LEAD = "opscope:"


def marked_comment(label: str, marks: Mapping[str, str]) -> str:
    """The rest of a line that opens a brace. A label loses what C++ or a reader could take for code."""
    words = ["".join(letter if letter.isalnum() or letter in " _.,/+-" else "_" for letter in label).strip()]
    if marks:
        words += [_LEAD, *(f"{key}={quote(value, safe='')}" for key, value in marks.items())]
    text = " ".join(words).strip()
    return f" // {text}" if text else ""


def split_comment(comment: str) -> tuple[str, dict[str, str]]:
    """The label and the marks."""
    label, _, marks = comment.partition(_LEAD)
    pairs = (word.partition("=") for word in marks.split())
    return label.strip(), {key: unquote(value) for key, _, value in pairs}
