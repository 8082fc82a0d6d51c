"""The case that the URL names, run as the visitor has set it up, and what is selected in it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

from opscope_app.harness.actuals import Actual
from opscope_app.harness.outputs import Found
from opscope_app.harness.tensors import run_with_files
from opscope_app.present.inspection import Inspection, OperatorView, Scope, TensorView
from opscope_app.teaching.examples import example_for_files
from opscope_app.web import memory, shelf, url
from opscope_app.web.opening import OpenTests, live_backend
from opscope_app.web.suite_outputs import found_for
from opscope_converters import Entry
from opscope_converters.io.files import File
from opscope_engine import Report
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.edits import Edit
from opscope_engine.transform.editing import decode_edits, encode_edits

T = TypeVar("T")


@dataclass(frozen=True)
class Study:
    """One case with the visitor's seed, inputs and edits."""

    open_tests: OpenTests
    inner_path: str
    entry: Entry
    seed: int
    edits: tuple[Edit, ...]

    @staticmethod
    def of(open_tests: OpenTests) -> "Study":
        inner_path = url.get("file") if url.get("file") in open_tests.files else next(iter(open_tests.first_files), "")
        entries = open_tests.entries(inner_path)
        entry = next((entry for entry in entries if url.get("case") in (entry.name, entry.alias)), entries[0])
        study = Study(open_tests, inner_path, entry, url.number("seed") or 0, decode_edits(url.get("edits") or "[]"))
        if (example := url.get("example")) and (files := study.brought_inputs):
            remake = partial(example_for_files, example, files)
            return replace(study, entry=replace(entry, read=lambda: remake() or entry.read()))
        return study

    @cached_property
    def case_key(self) -> Hashable:
        """Names the case as its file has it."""
        return self.open_tests.file_key(self.inner_path), self.entry.name

    @cached_property
    def key(self) -> Hashable:
        """Names this run of the case."""
        return self.case_key, self.seed, tuple(self.own_inputs.items()), encode_edits(self.edits)

    @cached_property
    def inspection(self) -> Inspection:
        run = partial(run_with_files, self.entry, self.own_inputs, seed=self.seed, edits=self.edits)
        return memory.memoize(self.key, lambda: Inspection(run()), _size_in_bytes)

    @property
    def report(self) -> Report:
        return self.inspection.report

    @property
    def file_title(self) -> str:
        return f"{self.open_tests.title}: {self.inner_path}" if self.open_tests.is_suite else self.open_tests.title

    @cached_property
    def found_in_suite(self) -> Found | None:
        return found_for(self.open_tests, self.inner_path, self.entry)

    @cached_property
    def own_inputs(self) -> Mapping[str, File]:
        """Files that replace the test's inputs, by name: those beside a backend's outputs, and the visitor's."""
        return {**(self.found_in_suite.inputs if self.found_in_suite else {}), **self.brought_inputs}

    @property
    def brought_inputs(self) -> Mapping[str, File]:
        return shelf.get(self.shelf_key("own_inputs")) or {}

    @property
    def actuals(self) -> Sequence[Actual]:
        """The visitor's files of a backend's tensors."""
        return shelf.get(self.shelf_key("own_actuals")) or ()

    def keep_inputs(self, files: Mapping[str, File]) -> None:
        self._keep("own_inputs", files, list(files.values()))

    def keep_actuals(self, actuals: Sequence[Actual]) -> None:
        self._keep("own_actuals", actuals, [file for _, file in actuals])

    def shelf_key(self, parameter: str) -> Hashable:
        return parameter, self.open_tests.key, self.inner_path, self.entry.name

    def _keep(self, parameter: str, value: object, files: Sequence[File]) -> None:
        """The URL notes that there are some, so that the page can say when they have expired."""
        shelf.keep(self.shelf_key(parameter), value, sum(len(file.read()) for file in files))
        url.go(**{parameter: 1 if files else None})

    @property
    def size_in_bytes(self) -> int:
        return _size_in_bytes(self.inspection)

    def is_about_backend(self, view: str) -> bool:
        """Whether a view gives a backend's verdict, where there is one, in place of that on opscope's own run."""
        if live_backend() and not (self.actuals or url.get("actual") or url.get("dumps")):  # it runs the edits too
            return view != "engines"
        return view in ("compare", "layers") or not (self.edits or view in ("why", "what-if", "engines"))

    def original_report(self) -> Report:
        return replace(self, edits=()).report

    def values(self, view: TensorView) -> Array | None:
        return self.memoize(("values", view.address), partial(self.inspection.values, view))

    def memoize(self, key: Hashable, compute: Callable[[], T], size: Callable[[T], int] = lambda value: 0) -> T:
        return memory.memoize((self.key, key), compute, size)

    @property
    def scope(self) -> Scope:
        inspection = self.inspection
        chosen = inspection.scope_of(url.get("tensor")) or inspection.nearest_scope(url.get("block"))
        if chosen is None and not (url.get("tensor") or url.get("op")) and self.report.findings:
            site = self.report.findings[0].site
            chosen = site and inspection.first_run(site.block)
        return chosen or inspection.entry

    @property
    def chosen_tensor(self) -> TensorView | None:
        """It stays chosen where an edit keeps the run of its block from happening."""
        scope, address, block = self.scope, url.get("tensor"), url.get("block")
        views = self.inspection.tensors(scope)
        return views.get(address) or (views.get(scope.prefix + address.removeprefix(f"{block}/")) if block else None)

    @property
    def tensor(self) -> TensorView | None:
        """The chosen tensor, or else the most telling one: a wrong output, an output, or any that has values."""
        if chosen := self.chosen_tensor:
            return chosen
        views, comparisons = self.inspection.tensors(self.scope), self.report.comparisons
        position, block = url.number("op"), self.inspection.block(self.scope)
        results = block.nodes[position].outputs if position is not None and position < len(block.nodes) else ()
        wrong = [name for name, comparison in comparisons.items() if not comparison.passed]
        likely = [self.scope.prefix + name for name in (*results, *wrong, *comparisons, *block.outputs)]
        candidates = [views[address] for address in (*likely, *views) if address in views]
        return next((view for view in candidates if self.inspection.has_values(view)), next(iter(candidates), None))

    @property
    def operator(self) -> OperatorView | None:
        """The chosen operator, or else the chosen tensor's producer, the one at fault, or the last."""
        scope, position = self.scope, url.number("op")
        nodes = self.inspection.block(scope).nodes
        if position is None or position >= len(nodes):
            tensor = self.chosen_tensor
            producers = [at for at, node in enumerate(nodes) if tensor and tensor.tensor.name in node.outputs]
            faulty = [f.site.position for f in self.report.findings if f.site and f.site.block == scope.block]
            working = [at for at, node in enumerate(nodes) if node.operands]
            position = next(iter([*producers, *faulty, *working[-1:], *range(len(nodes))]), None)
        return None if position is None else self.inspection.operator(scope, position)


def _size_in_bytes(inspection: Inspection) -> int:
    report = inspection.report
    computed = report.execution.values.values() if report.execution else ()
    steps = len(report.lowering.tape.steps) if report.lowering else 0
    return 3 * sum(array.nbytes for array in (*computed, *report.inputs.values())) + 2000 * steps
