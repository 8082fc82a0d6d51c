"""The samples that ship with opscope, as samples/gallery.toml lists them."""

import tomllib
from functools import cache
from pathlib import Path

import msgspec

from opscope_app.installation import SAMPLES


class Sample(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A test that ships with opscope. A lesson also has a `question` for its card, a `text` and an `exercise`.

    `opens` holds the URL parameters of its first view, and `links` those that each [label] in its words leads to.
    """

    name: str
    title: str
    file: str
    question: str = ""
    text: str = ""
    exercise: str = ""
    opens: dict[str, str] = {}
    links: dict[str, dict[str, str]] = {}

    @property
    def path(self) -> Path:
        return SAMPLES / self.file

    @property
    def is_lesson(self) -> bool:
        return bool(self.text)


@cache
def samples() -> dict[str, Sample]:
    """The first is what the app opens with."""
    listed = tomllib.loads((SAMPLES / "gallery.toml").read_text(encoding="utf-8"))["sample"]
    return {sample.name: sample for sample in msgspec.convert(listed, list[Sample])}


def lessons() -> list[Sample]:
    return [sample for sample in samples().values() if sample.is_lesson]
