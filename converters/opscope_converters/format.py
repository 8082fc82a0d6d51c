"""What opscope needs to know of one kind of test file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from opscope_converters.entry import Entry
from opscope_converters.io.files import File
from opscope_converters.io.text import Content
from opscope_engine.ir.case import Case
from opscope_engine.ir.errors import Unsupported


class Variant(NamedTuple):
    """One of the cases that a generator made from the same example."""

    example: str
    title: str


class Format(ABC):
    """A kind of test file: it recognises, reads and writes them.

    `dialect` names the operator set of its graphs, and is the `format` that users see. `file_name` is what a written
    test is called by default, or empty where none can be written. Its ending chooses among a dialect's formats.
    """

    dialect: str
    title: str
    file_name = ""

    @abstractmethod
    def recognises(self, content: Content) -> bool: ...

    @abstractmethod
    def entries(self, file: File, content: Content) -> Iterable[Entry]:
        """The cases of a file that it recognises. They are only parsed when they are opened."""

    def write(self, case: Case, name: str, prefix: str = "") -> dict[str, bytes]:
        """The files of a test by their names: first `name`, then any that lie beside it, which start with `prefix`."""
        raise Unsupported(f"opscope cannot write {self.title}")

    def companions(self, file: File) -> list[str]:
        """The names of the files beside a test file that belong to it, whether or not they are there."""
        return []

    def output_files(self, file: File) -> Mapping[str, str]:
        """The file names under which the suite's own tools write a test's outputs."""
        return {}

    def is_twin(self, file: File) -> bool:
        """Whether a file that it recognises only repeats another in its folder."""
        return False

    def has_folder_to_itself(self, file_name: str) -> bool:
        """Whether the suite gives each test a folder, and its graph this name."""
        return False

    def claims(self, file: File) -> bool:
        """Whether a file's name and place say that it is a test, whatever it holds."""
        return False

    def refusal(self, content: Content) -> str | None:
        """For a file that is no test but comes with this format's tests: what it is, and what to open."""
        return None

    def missing_test(self, file: File, content: Content) -> str | None:
        """For a file that needs a test beside it: the message for when its folder has none."""
        return None

    def variant(self, case: str) -> Variant | None:
        return None

    def case_title(self, file: str, case: str) -> str:
        """What a case is called among those of many files."""
        return case

    def label(self, version: str) -> str:
        """What a suite's cases are filtered by."""
        return self.dialect
