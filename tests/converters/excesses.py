"""For each limit, at its default, a file that goes past it."""

import io
import json
import struct
import tarfile
import zipfile

import numpy as np

from tests.shared import SAMPLES


def _graph(path, shape, length):
    names = [f"t{number}" for number in range(length + 1)]
    operators = [{"op": "ABS", "inputs": [names[n]], "outputs": [names[n + 1]]} for n in range(length)]
    tensors = [{"name": name, "shape": shape, "type": "INT32"} for name in names]
    block = {"operators": operators, "tensors": tensors, "inputs": names[:1], "outputs": names[-1:]}
    path.write_text(json.dumps({"blocks": [block]}))


def _large_file(path):
    with path.open("wb") as file:
        file.truncate(1 << 30)


def _edited(sample, old, new):
    return lambda path: path.write_text((SAMPLES / sample).read_text().replace(old, new, 1))


def _mlir_splat(path):
    path.write_text("%0 = tosa.const values(dense<1> : T) : () -> T".replace("T", "tensor<100000x100000xi32>"))


def _long_resize(path):
    image = {"data": 1, "descriptor": {"shape": [1, 1, 1, 2], "dataType": "float32"}}
    resample = {"name": "resample2d", "arguments": [{"input": "x"}, {"options": {"sizes": [1, 10**7]}}], "outputs": "y"}
    graph = {"inputs": {"x": image}, "operators": [resample], "expectedOutputs": {"y": image}}
    path.write_text(f"const tests = {json.dumps([{'name': 'long', 'graph': graph}])};")


def _endless_loop(path):
    path.write_text((SAMPLES / "lessons/loop/test.json").read_text().replace("REDUCE_MAX", "REDUCE_MIN"))
    path.with_name("desc.json").write_text(json.dumps({"ifm_name": ["start"], "ifm_file": ["start.npy"]}))
    np.save(path.with_name("start.npy"), np.zeros(6, np.int32))


def _zip_of_a_large_file(path):
    """Only its index says so, which is as far as a reader should get."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("test.json", "")
        archive.filelist[0].file_size = 3 << 30


def _tar_of_a_large_file(path):
    member = tarfile.TarInfo("test.json")
    member.size = 3 << 30
    path.write_bytes(member.tobuf() + bytes(4096))


def _zip_of_many_files(path):
    """One file, which the index lists again and again."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("a", "")
    data = stream.getvalue()
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    index = data[start:end] * 600_000
    path.write_bytes(data[:start] + index + data[end : end + 12] + struct.pack("<IIH", len(index), start, 0))


EXCESSES = {
    "a file of 1 GB": ("FILE_BYTES", _large_file),
    "nested JSON": ("NESTING", _edited("tosa/wrong-rank/test.json", "shape: [", "shape: " + "[" * 10**6)),
    "nested C++": (
        "NESTING",
        _edited("nnapi/mismatched-add.example.cpp", ".operands = {", ".operands = " + "{" * 10**6),
    ),
    "nested JavaScript": ("NESTING", _edited("webnn/dense-layer.https.any.js", "data: [", "data: " + "[" * 10**5)),
    "nested MLIR": ("NESTING", lambda path: path.write_text("%0 = tosa.abs %x {a = " + "[" * 10**6)),
    "an MLIR constant": ("TENSOR_ELEMENTS", _mlir_splat),
    "a declared tensor": ("TENSOR_ELEMENTS", lambda path: _graph(path, [10**6, 10**6], 1)),
    "a filled tensor": ("TENSOR_ELEMENTS", _edited("webnn/dense-layer.https.any.js", "[2, 4]", "[9000, 9000]")),
    "many large tensors": ("RUN_ELEMENTS", lambda path: _graph(path, [8000, 8000], 100)),
    "a long resize": ("RESIZED_SIDE", _long_resize),
    "an endless loop": ("LOOP_ITERATIONS", _endless_loop),
    "a zip that unpacks to 3 GB": ("ARCHIVE_BYTES", _zip_of_a_large_file),
    "a tar that unpacks to 3 GB": ("ARCHIVE_BYTES", _tar_of_a_large_file),
    "a zip of 600,000 files": ("ARCHIVE_ENTRIES", _zip_of_many_files),
}
