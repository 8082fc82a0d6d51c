"""How Arm's conformance suite judges a result."""

import msgspec

from opscope_engine.dialects.tosa.compliance import Compliance
from opscope_engine.dialects.tosa.error_bounds import ErrorBounds
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir.dtypes import BFLOAT16
from opscope_engine.ir.errors import Unreadable
from opscope_engine.opdef.dialect import BoundValue, JudgedTensor
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.tolerance import EXACT, Close, Tolerance

_FIXED_RULE = Close("|result - expected| <= 0.001 + 0.00001 * |expected|", absolute=1e-3, relative=1e-5)


class _Modes(msgspec.Struct):
    tensors: dict[str, Compliance] = {}


def tolerance(subject: JudgedTensor) -> Tolerance:
    """The error that TOSA allows the one operator that produced the tensor, on exact operands."""
    if stated := _stated_tolerance(subject):
        return stated
    fixed = _FIXED_RULE if subject.dtype.is_float else EXACT
    if subject.graph.version <= "0.60":
        return fixed
    named, source = _named_mode(subject), _origin_of(subject)
    operator = source.producer
    if not isinstance(operator, TosaOperator):
        return EXACT
    if not (named or operator.since("1.0") or _has_modes_in_0_80(subject, operator)):
        return fixed
    compliance = named if named and subject.has_own_inputs else operator.compliance()
    return ErrorBounds(operator, operator.node.outputs.index(source.tensor.name), compliance).tolerance()


def has_graph_rule(subject: JudgedTensor) -> bool:
    """The fixed rule of the early versions is for whole graphs, and so is a mode that a test names for its output."""
    if subject.graph.version <= "0.60" or _stated_tolerance(subject):
        return True
    if _named_mode(subject):
        return subject.has_own_inputs
    return subject.graph.version < "1.0" and "compliance" in subject.settings


def _stated_tolerance(subject: JudgedTensor) -> Tolerance | None:
    """That of a check in MLIR text, such as IREE's expect_almost_eq, which is for the file's own data."""
    stated = subject.settings.get("tolerances", {}).get(subject.address)
    if stated is None or not subject.has_own_inputs:
        return None
    absolute, relative = stated
    return Close(f"|result - expected| <= {absolute:g} + {relative:g} * |expected|", absolute, relative)


def _origin_of(subject: JudgedTensor) -> BoundValue:
    """The tensor itself, or else the one that branches and loops have handed on as it."""
    source = subject.tensors[subject.address]
    while source.producer and source.producer.node.subgraphs:
        (step,) = source.value.tape.steps[source.value.index].operands
        produced = (bound for bound in subject.tensors.values() if bound.producer and bound.value.index == step)
        source = next(produced, source._replace(producer=None))
    return source


def _named_mode(subject: JudgedTensor) -> Compliance | None:
    try:
        return msgspec.convert(subject.settings.get("compliance", {}), _Modes, strict=False).tensors.get(
            subject.address
        )
    except msgspec.ValidationError as error:
        raise Unreadable(f"desc.json: meta.compliance is malformed ({error})") from error


def _has_modes_in_0_80(subject: JudgedTensor, operator: Operator) -> bool:
    """A desc.json that names no mode means the older rule, to which bfloat16 is always left."""
    return "compliance" not in subject.settings and all(port.tensor.dtype is not BFLOAT16 for port in operator.ports)
