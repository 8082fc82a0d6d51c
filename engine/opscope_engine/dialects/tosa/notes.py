"""What a graph asks of a backend: a profile, extensions, and perhaps more than level 8K."""

from collections.abc import Iterator, Sequence
from math import prod

from opscope_engine.ir.case import Graph
from opscope_engine.ir.wording import listed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument

_EXTENSION_OF = {
    "INT4": "EXT-INT4",
    "INT48": "EXT-INT16",
    "BF16": "EXT-BF16",
    "FP8E4M3": "EXT-FP8E4M3",
    "FP8E5M2": "EXT-FP8E5M2",
    "FFT2D": "EXT-FFT",
    "RFFT2D": "EXT-FFT",
    "COND_IF": "EXT-CONTROLFLOW",
    "WHILE_LOOP": "EXT-CONTROLFLOW",
    "DOUBLE_ROUND": "EXT-DOUBLEROUND",
    "INEXACT_ROUND": "EXT-INEXACTROUND",
}
_INT16_IS_EXTRA = "ARGMAX AVG_POOL2D MAX_POOL2D CLAMP TABLE CONCAT RESIZE".split()
_IN_BOTH_PROFILES = """ADD SUB INTDIV LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT CONST CONST_SHAPE IDENTITY CUSTOM COND_IF
WHILE_LOOP""".split()
_KNOWN_AT_COMPILE_TIME = """input_zp input1_zp weight_zp output_zp a_zp b_zp multiplier shift table padding pad_const
shape start size multiples scale offset border""".split()

_MAX_KERNEL = _MAX_STRIDE = 8192
_MAX_NESTING = 6
_MAX_TENSOR_LIST = 64
_MAX_TENSOR_BYTES = 2**31 - 1


def notes(graph: Graph, operators: Sequence[Operator]) -> list[str]:
    excesses = dict.fromkeys(beyond_level(graph, operators)) if graph.version >= "0.60" else {}
    needs = [_needs(graph, operators)] if operators else []
    departures = dict.fromkeys(f"{op.name} {op.departure}" for op in operators if op.departure)
    return [
        *needs,
        *(f"Goes past level 8K: {excess}." for excess in excesses),
        *(f"As in Arm's {graph.version} results, and against the specification, {each}." for each in departures),
    ]


def _needs(graph: Graph, operators: Sequence[Operator]) -> str:
    if graph.version < "1.0":
        return f"Needs the {'Main' if any(map(_has_floats, operators)) else 'Base'} Inference profile."
    profiles = sorted({profile for operator in operators if (profile := _profile(operator))})
    extensions = sorted({extension for operator in operators for extension in _extensions(operator)})
    named = f"profile{'s' * (len(profiles) > 1)} {listed(profiles) or 'PRO-INT or PRO-FP'}"
    extra = f", with the extension{'s' * (len(extensions) > 1)} {listed(extensions)}" if extensions else ""
    return f"Needs the {named}{extra}."


def _has_floats(operator: Operator) -> bool:
    return any(port.tensor.dtype and port.tensor.dtype.is_float for port in operator.ports)


def _profile(operator: Operator) -> str | None:
    """None where either profile will do."""
    if _has_floats(operator):
        return "PRO-FP"
    types = {port.tensor.type_name for port in operator.ports if port.slot != "shift"} - {"SHAPE"}
    is_shared = operator.name in _IN_BOTH_PROFILES or types == {"BOOL"} or (operator.name, types) == ("MUL", {"INT32"})
    return None if is_shared and not types & {"INT4", "INT48"} else "PRO-INT"


def _extensions(operator: Operator) -> Iterator[str]:
    types = [port.tensor.type_name for port in operator.ports]
    features = (operator.name, operator.bound.get("rounding_mode"), *types)
    yield from (_EXTENSION_OF[feature] for feature in features if feature in _EXTENSION_OF)
    if operator.name in _INT16_IS_EXTRA and types[0] == "INT16":
        yield "EXT-INT16"
    if any(port.tensor.is_variable for port in operator.ports):
        yield "EXT-VARIABLE"
    if fixed := {argument.name for argument in operator.arguments if argument.slot.lower() in _KNOWN_AT_COMPILE_TIME}:
        nodes = operator.context.graph.blocks[operator.invocation.site.block].nodes
        if fixed - {name for node in nodes if node.op in ("CONST", "CONST_SHAPE") for name in node.outputs}:
            yield "EXT-DYNAMIC"


def beyond_level(graph: Graph, operators: Sequence[Operator]) -> Iterator[str]:
    for operator in operators:
        for subject, amount, limit in _measures(operator):
            if amount > limit:
                yield f"in {operator.name}, {subject} is {amount:,}, above {limit:,}"
    if graph.version >= "0.80" and _nests_too_deep(graph):
        yield f"control flow is nested more than {_MAX_NESTING} deep"


def _measures(operator: Operator) -> Iterator[tuple[str, int, int]]:
    """What a level limits: each with its amount here and the limit."""
    bound = operator.bound
    for name in ("kernel", "pad", "out_pad", "stride"):
        yield f"a {name} value", max(bound.get(name, ()), default=0), _MAX_STRIDE if name == "stride" else _MAX_KERNEL
    if "weight" in bound and "stride" in bound:
        kernel = bound["weight"].shape[:2] if operator.name == "DEPTHWISE_CONV2D" else bound["weight"].shape[1:-1]
        reaches = map(prod, zip(kernel, bound.get("dilation", (1, 1)), strict=False))
        yield "the kernel's size times its dilation", max(reaches, default=0), _MAX_KERNEL
    if operator.name.endswith("FFT2D"):
        yield "the height or width", max(operator.arguments[0].shape[1:], default=0), _MAX_KERNEL
    if operator.name == "RESIZE":
        yield "the scale", _largest_scale(bound.get("scale", ())), 256 if operator.since("0.80") else 64
    if operator.since("0.80"):
        for port in operator.ports:
            if port.tensor.dtype and port.sizes and None not in port.sizes:
                size = prod(port.shape) * max(port.tensor.dtype.bits // 8, 1)
                yield f"the size of {port.name} in bytes", size, _MAX_TENSOR_BYTES
    if operator.since("1.0"):
        lists = [ports for name, ports in bound.items() if name in ("input1", "input_list", "output_list")]
        yield "the length of a list", max((len(x) for x in lists if isinstance(x, tuple)), default=0), _MAX_TENSOR_LIST


def _largest_scale(scale: Argument | Sequence[int]) -> int:
    if isinstance(scale, Argument):
        scale = [int(item) for item in scale.tape.evaluate(scale).flat] if scale.is_known and scale.size == 4 else ()
    return max((n // d for n, d in zip(scale[::2], scale[1::2], strict=False) if d > 0), default=0)


def _nests_too_deep(graph: Graph) -> bool:
    reached = {graph.entry.name}
    for _ in range(_MAX_NESTING + 1):
        called = {name for caller in reached for node in graph.blocks[caller].nodes for name in node.subgraphs}
        reached = called & set(graph.blocks)
    return bool(reached)
