"""A case that has been found, and is read only when it is needed."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from opscope_engine.ir.case import Block, Case, Graph, Outcome
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.errors import Unreadable, Unsupported, internal_failure
from opscope_engine.ir.versions import Version
from opscope_engine.ir.wording import listed
from opscope_engine.judge.report import Report
from opscope_engine.judge.running import run


class UnreadableInputs(Unreadable):
    """A case is whole but for some inputs' files. It can run if the user supplies those."""

    def __init__(self, case: Case, causes: Mapping[str, str]) -> None:
        super().__init__(f"{next(iter(causes.values()))} (or supply {listed(causes)}: --input NAME=PATH)")
        self.case, self.names = case, set(causes)


@dataclass(frozen=True, eq=False)
class Entry:
    """A case that is not read yet. `name` is unique within `file`. `read` raises Unreadable or Unsupported.

    `output_files` gives the file names under which the suite's own tools write the outputs.
    """

    file: str
    name: str
    format: str | None
    read: Callable[[], Case]
    alias: str | None = None
    is_failure: bool = False
    output_files: Callable[[], Mapping[str, str]] = dict

    @staticmethod
    def failing(file: str, name: str, error: Unreadable | Unsupported, format: str | None = None) -> "Entry":
        def read() -> Case:
            raise error

        return Entry(file, name, format, read, is_failure=True)

    def answers_to(self, name: str | None) -> bool:
        """A file that could not be read may have held a case of any name."""
        return self.is_failure or name in (None, self.name, self.alias)

    def open(self, supplied: Collection[str] = ()) -> Case | Report:
        """The case, or the report on why there is none. The inputs named in `supplied` need no readable file."""
        try:
            case = self._read_without(supplied)
            return replace(case, name=self.name, inputs=_in_own_types(case))
        except (Unreadable, Unsupported) as error:
            outcome, message = Outcome.UNREADABLE if isinstance(error, Unreadable) else Outcome.UNSUPPORTED, str(error)
        except Exception as error:  # one file must not end a suite, or the app
            outcome, message = Outcome.UNREADABLE, f"opscope's reader failed on it ({internal_failure(error)})"
        nothing = Graph(self.format or "", Version(""), {"main": Block("main", {}, (), (), ())})
        return Report(Case(self.name, nothing), outcome, message=message)

    def run(
        self,
        *,
        engine: str = "both",
        seed: int = 0,
        inputs: Mapping[str, Array] | None = None,
        quirks: bool = True,
        lean: bool = False,
    ) -> Report:
        """Reads the case and runs it. Whatever goes wrong is in the report."""
        case = self.open(inputs or ())
        if isinstance(case, Report):
            return case
        return run(case, engine=engine, seed=seed, inputs=inputs, quirks=quirks, lean=lean)

    def _read_without(self, supplied: Collection[str]) -> Case:
        try:
            return self.read()
        except UnreadableInputs as error:
            if error.names <= {error.case.graph.entry.name_for(name) for name in supplied}:
                return error.case
            raise


def _in_own_types(case: Case) -> dict[str, Array]:
    """Data that does not fit its tensor stays as it is, for the run to judge."""
    inputs, tensors = dict(case.inputs), case.graph.entry.tensors
    for name, data in inputs.items():
        if (tensor := tensors.get(name)) and tensor.dtype and data.dtype != tensor.dtype.storage:
            with suppress(Unreadable):
                inputs[name] = fit_data(data, replace(tensor, shape=None))
    return inputs


def uniquely_named(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Numbers the later ones of cases that share a name."""
    uses: Counter[str] = Counter()
    for entry in entries:
        name = entry.name
        while uses[name]:
            uses[entry.name] += 1
            name = f"{entry.name} ({uses[entry.name]})"
        uses[name] += 1
        yield replace(entry, name=name)
