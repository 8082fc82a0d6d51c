"""Files that a backend's author holds and that are no tests: what each is, and the next step."""

import re
from typing import NamedTuple

from opscope_converters.io.text import Content


class _Kind(NamedTuple):
    """A kind of file, known by how its bytes start or by its name's ending."""

    start: bytes
    ending: str
    advice: str


_BINARY = (
    _Kind(
        rb"....TFL3",
        ".tflite",
        "this is a TensorFlow Lite (LiteRT) model. Convert it to TOSA with "
        "`tosa-converter-for-tflite MODEL.tflite --text -o MODEL.mlir`, and open that",
    ),
    _Kind(
        rb"ML\xefR",
        ".mlirbc",
        "this is MLIR bytecode. Print it as text with `tosa-opt FILE -o FILE.mlir`, and open that",
    ),
    _Kind(
        rb"....ET\d\d",
        ".pte",
        "this is an ExecuTorch program. Have its Arm backend dump the TOSA graph as it exports "
        "(dump_intermediate_artifacts_to), and open that .tosa file",
    ),
    _Kind(
        rb"VGF1",
        ".vgf",
        "this is a VGF file, compiled for Vulkan. Open the TOSA graph that the model converter made it from",
    ),
    _Kind(
        rb"\x08[\x03-\x1f](?:\x12.[ -~]{2}|\x3a)",
        ".onnx",
        "this is an ONNX model, which opscope writes but does not read. Lower it to TOSA, "
        "as torch-mlir or onnx-mlir can, and open the MLIR text",
    ),
)
_TEXT = {
    r"'tosa\.\w+' op |\bERROR_IF\(\) fails|\bREQUIRE\(\) fails": (
        "this is a TOSA verifier's message without its graph. Paste the operator too (MLIR prints it after "
        '"see current operation"), or open the graph file'
    ),
    r"\bMLGraphBuilder\b|\bbuilder\.(?:input|constant|build)\(": (
        "this is WebNN builder code, and opscope never runs a file. Write the graph as a case of a WPT conformance "
        "test, with its inputs, operators and expectedOutputs; the app's WebNN samples show the form"
    ),
}


def foreign_file_refusal(name: str, content: Content) -> str | None:
    by_start = (kind.advice for kind in _BINARY if re.match(kind.start, content.data, re.DOTALL))
    by_text = (advice for pattern, advice in _TEXT.items() if re.search(pattern, content.text.body))
    return next(by_start, None) or advice_for_ending(name) or next(by_text, None)


def advice_for_ending(name: str) -> str | None:
    return next((kind.advice for kind in _BINARY if name.lower().endswith(kind.ending)), None)
