"""A job folder: what a backend is given for one case, and what it leaves there. It never holds expected values."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np

from opscope_app.harness.writing import Unwritable, npy_bytes
from opscope_converters.formats import format_of, write_test, writers_of
from opscope_converters.io.files import File, on_disk
from opscope_converters.io.tensor_files import read_tensor
from opscope_converters.io.text import decode
from opscope_engine import Report
from opscope_engine.ir.case import Block, Expectation, Outcome, Tensor
from opscope_engine.ir.data import fit_data
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.wording import listed
from opscope_engine.judge.outcomes import Answer, BackendOutcome

# What a command may name in braces. `desc` is last, since it describes the test that was written before it.
FORMS = ("folder", "graph", "onnx", "mlir", "test", "json", "tosa", "desc")
OUTCOME_FILE = "outcome.txt"

_DESCRIPTOR = "desc.json"
_INTERMEDIATES = "intermediates"
_LONGEST_MESSAGE = 4000
# In the order of Arm's return codes.
_CODED_OUTCOMES = (BackendOutcome.VALID, BackendOutcome.UNPREDICTABLE, BackendOutcome.ERROR)
_OUTCOMES = {str(outcome): outcome for outcome in (*_CODED_OUTCOMES, BackendOutcome.UNSUPPORTED)} | {
    str(code): outcome for code, outcome in enumerate(_CODED_OUTCOMES)
}


class JobFolder:
    """One case, laid out in an empty folder. `origin` is the file that it came from, whose form `{test}` keeps."""

    def __init__(self, folder: Path, report: Report, origin: str = "") -> None:
        self.folder, self._report, self._origin = folder, report, origin
        self._case = replace(report.case, inputs=report.inputs, expected=Expectation(), judging={}, notes=())
        self._tests: list[Path] = []
        graph = report.case.graph
        self._outputs = {name: f"out-{n}.npy" for n, name in enumerate(dict.fromkeys(graph.entry.outputs))}
        inputs = {name: f"in-{n}.npy" for n, name in enumerate(graph.entry.inputs) if name in report.inputs}
        record = {
            "job_version": 1,
            "format": graph.dialect,
            "version": str(graph.version) or None,
            "case": report.case.name,
            "inputs": [self._describe(name, file) for name, file in inputs.items()],
            "outputs": [self._describe(name, file) for name, file in self._outputs.items()],
        }
        for name, file in inputs.items():
            self._write(file, npy_bytes(report.inputs[name]))
        self._write("job.json", json.dumps(record).encode())

    def files(self, forms: Collection[str]) -> dict[str, Path]:
        """Writes the case in each of the forms. Raises Unsupported for one that it cannot have."""
        if unknown := [form for form in forms if form not in FORMS]:
            raise Unsupported(f"{unknown[0]!r} is no form of a case; there are {listed(FORMS)}")
        try:
            return {form: self._file(form) for form in FORMS if form in forms}
        except (Unreadable, Unsupported) as error:
            raise Unsupported(f"opscope cannot write this case as the backend takes it: {error}") from error

    def claim(self) -> Answer | None:
        """What the backend's outcome.txt says, if it left one."""
        if not (path := self.folder / OUTCOME_FILE).is_file():
            return None
        try:
            return read_outcome(on_disk(str(path)))
        except Unreadable as error:
            return Answer(problem=str(error))

    def tensors(self) -> dict[str, Array]:
        """The outputs and intermediates that the backend left, of a graph that has right ones. Raises Unreadable."""
        tensors: dict[str, Array] = {}
        if self._report.outcome is not Outcome.VALID:
            return tensors
        places = self._intermediates() | {name: self._places(name) for name in self._outputs}
        for name, paths in places.items():
            if path := next((path for path in paths if os.path.lexists(path)), None):
                if not path.is_file():
                    raise Unreadable(f"{path.name} is no regular file")
                dtype, shape = self._type_of(name)
                tensors[name] = read_tensor(on_disk(str(path)), dtype, name, shape)
        return tensors

    def _intermediates(self) -> dict[str, Iterable[Path]]:
        if not (folder := self.folder / _INTERMEDIATES).is_dir():
            return {}
        computed = (name for node in self._case.graph.entry.nodes if node.operands for name in node.outputs)
        return {name: [folder / f"{quote(name, safe='', errors='surrogatepass')}.npy"] for name in computed}

    def _places(self, output: str) -> Iterator[Path]:
        """A suite's own tools write where the test tells them to."""
        yield self.folder / self._outputs[output]
        format = format_of(self._case.graph.dialect)
        if format and self._tests and (file := format.output_files(on_disk(str(self._tests[-1]))).get(output)):
            yield self.folder / PurePath(file).name

    def _type_of(self, name: str) -> tuple[DType | None, Any]:
        """As it turned out where the graph is sound, since a file may leave it open, and else as declared."""
        lowering = self._report.lowering
        if lowering and lowering.is_sound and name in lowering.tensors:
            return lowering.tensors[name].value.type
        tensor = self._case.graph.entry.tensors.get(name, Tensor(name))
        return tensor.dtype, tensor.shape

    def _describe(self, name: str, file: str) -> dict[str, Any]:
        dtype, shape = self._type_of(name)
        stored = dtype and np.dtype(dtype.storage).name
        if (given := self._report.inputs.get(name)) is not None:
            stored, shape = given.dtype.name, given.shape
        return {"name": name, "file": file, "dtype": stored, "shape": shape, "element_type": dtype and dtype.name}

    def _file(self, form: str) -> Path:
        if form == "folder":
            return self.folder
        if form == "graph":
            return self._write("graph.json", json.dumps(self._graph(), default=_plain).encode())
        if form == "onnx":
            return self._write("model.onnx", self._model())
        if form == "desc":
            if not (self.folder / _DESCRIPTOR).exists():
                self._write_test("test.tosa")
            return self.folder / _DESCRIPTOR
        return self._write_test(self._own_name() if form == "test" else f"test.{form}")

    def _model(self) -> bytes:
        from opscope_engine.transform.onnx_export import export_model  # onnx is slow to import

        if self._report.outcome is not Outcome.VALID:  # the exporter would tell the backend which rule is broken
            raise Unsupported("it has no ONNX model")
        return export_model(self._report, freezes=False)[0]

    def _own_name(self) -> str:
        names = (format.file_name for format in writers_of(self._case))
        return next((name for name in names if PurePath(name).suffix == PurePath(self._origin).suffix), "")

    def _write_test(self, name: str) -> Path:
        paths = [self._write(file, data) for file, data in write_test(self._case, name).items()]
        self._tests.append(paths[0])
        return paths[0]

    def _graph(self) -> dict[str, Any]:
        entry, *others = (self._block(block, n) for n, block in enumerate(self._case.graph.blocks.values()))
        return entry | {"subgraphs": {block["name"]: block for block in others}}

    def _block(self, block: Block, number: int) -> dict[str, Any]:
        tensors = {}
        for position, (name, tensor) in enumerate(block.tensors.items()):
            record: dict[str, Any] = {"type": tensor.type_name, "shape": tensor.shape}
            if tensor.quantization:
                record["quantization"] = vars(tensor.quantization)
            if tensor.data is not None:
                file = f"constant-{number}-{position}.npy"
                record["file"] = self._write(file, npy_bytes(_constant(tensor, tensor.data))).name
            tensors[name] = record
        fields = ("op", "inputs", "named_inputs", "attributes", "outputs", "subgraphs")
        return {
            "name": block.name,
            "inputs": block.inputs,
            "outputs": block.outputs,
            "operators": [{field: getattr(node, field) for field in fields} for node in block.nodes],
            "tensors": tensors,
        }

    def _write(self, name: str, data: bytes) -> Path:
        try:
            (path := self.folder / name).write_bytes(data)
        except OSError as error:
            raise Unwritable(f"{path} cannot be written: {error.strerror}") from error
        return path


def read_outcome(file: File) -> Answer:
    """An outcome.txt: one word, and then the backend's message."""
    word, *rest = decode(file.read())[:_LONGEST_MESSAGE].split(maxsplit=1) or [""]
    if outcome := _OUTCOMES.get(word.lower().rstrip(":.,;")):
        return Answer(outcome=outcome, message="".join(rest).strip())
    raise Unreadable(
        f"{file.name} says {word[:40]!r}, and not valid, unpredictable or error (or 0, 1 or 2), or unsupported"
    )


def _constant(tensor: Tensor, data: Array) -> Array:
    try:
        return fit_data(data, tensor)
    except Unreadable:  # an invalid graph goes to the backend as it is
        return data


def _plain(value: Any) -> Any:
    """For what `json` does not know."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, bytes) else dict(value)
