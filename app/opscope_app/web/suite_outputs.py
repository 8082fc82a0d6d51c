"""What a backend left for a whole suite, and the part of it that belongs to one case."""

from pathlib import PurePosixPath

from opscope_app.harness.outputs import Found, Outputs
from opscope_app.harness.walk import Place
from opscope_app.web import memory, shelf, url
from opscope_app.web.opening import OpenTests, local_collection, uploaded_collection
from opscope_converters import Entry
from opscope_converters.discovery import Collection
from opscope_engine import Case

FROM_THE_SUITE = "suite"


def suite_outputs(open_tests: OpenTests) -> Collection | None:
    if path := url.get("outputs"):
        return memory.memoize(("outputs", path), lambda: local_collection(path), lambda c: len(c.files) << 9)
    uploaded: Collection | None = shelf.get(("own_outputs", open_tests.key))
    return uploaded or None


def keep_outputs(open_tests: OpenTests, files: dict[str, bytes]) -> None:
    """With no files, those that were kept are forgotten."""
    outputs = uploaded_collection(files) if files else ()
    shelf.keep(("own_outputs", open_tests.key), outputs, sum(map(len, files.values())))
    url.go(outputs=None, own_outputs=1 if files else None)


def found_for(open_tests: OpenTests, inner_path: str, entry: Entry) -> Found | None:
    """None unless the URL asks for the suite's outputs. It is empty where the backend left nothing for the case."""
    if url.get("actual") != FROM_THE_SUITE or not (outputs := suite_outputs(open_tests)):
        return None

    def find() -> Found:
        place, case = Place(PurePosixPath(inner_path), len(open_tests.entries(inner_path)) > 1), entry.open()
        found = Outputs(outputs, open_tests.collection).of(entry, place, case) if isinstance(case, Case) else None
        return found or Found((), [], {}, None, [])

    return memory.memoize(("found", open_tests.file_key(inner_path), entry.name, outputs), find)
