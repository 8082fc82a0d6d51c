"""What every TOSA operator states beside its lowering: its accuracy, its profile and extensions, and its limits."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import ClassVar, NamedTuple

from opscope_engine.dialects.tosa.allowances import Bound
from opscope_engine.dialects.tosa.block_rules import TYPE_FORM_RULE, has_whole_blocks
from opscope_engine.dialects.tosa.compliance import Compliance
from opscope_engine.ir import dtypes as dt
from opscope_engine.ir.block_scaling import value_type_of
from opscope_engine.ir.dtypes import Array
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.requirements import fail, stand_in
from opscope_engine.opdef.signature import Meaning, Parameter, TensorSlot
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import Tape, Value

# The limits of level 8K.
MAX_KERNEL = MAX_STRIDE = 8192
MAX_TENSOR_LIST = 64
MAX_TENSOR_BYTES = 2**31 - 1

_EXTENSION_OF_TYPE = {
    "INT4": "EXT-INT4",
    "INT48": "EXT-INT16",
    "BF16": "EXT-BF16",
    "FP8E4M3": "EXT-FP8E4M3",
    "FP8E5M2": "EXT-FP8E5M2",
    "INT64": "EXT-INT64",
    "FP8UE8M0": "EXT-MX-COMMON",
}
_EXTENSION_OF_SCALED_TYPE = {
    "FP8E4M3": "EXT-MX-FP8E4M3",
    "FP8E5M2": "EXT-MX-FP8E5M2",
    "FP6E2M3": "EXT-MX-FP6E2M3",
    "FP6E3M2": "EXT-MX-FP6E3M2",
    "FP4E2M1": "EXT-MX-FP4E2M1",
    "MXINT8": "EXT-MX-INT8",
}


class LevelLimit(NamedTuple):
    """A quantity that a level limits: what it is, its amount here, and the most that level 8K allows."""

    subject: str
    amount: int
    most: int


class TosaOperator(Operator):
    """An operator of TOSA. Profiles, extensions and limits are also asked of a node that breaks its rules."""

    # Whether PRO-FP has the operator's integer types too.
    in_both_profiles: ClassVar[bool] = False
    # The extension that the operator belongs to whatever its types are.
    extension: ClassVar[str | None] = None
    int16_is_extension: ClassVar[bool] = False

    def compliance(self) -> Compliance:
        """What Arm's generator would write for a test of this node, as far as that does not depend on a data set."""
        return self.float_compliance() if self.outputs[0].dtype.is_float else Compliance("EXACT")

    def float_compliance(self) -> Compliance:
        return Compliance("EXACT")

    def error_growth(self, *operands: Array) -> Bound:
        """The part of the ABS_ERROR mode's factor that depends on the operands, which are given in float64."""
        return 0

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        """The tolerance of result number `position` under a mode that only this operator has."""
        return None

    def profile(self) -> str | None:
        """None where either profile will do."""
        if any(port.tensor.dtype and port.tensor.dtype.is_float for port in self.ports):
            return "PRO-FP"
        types = {port.tensor.type_name for port in self.ports} - {"SHAPE"}
        is_shared = self.in_both_profiles or types == {"BOOL"}
        return None if is_shared and not types & {"INT4", "INT48"} else "PRO-INT"

    def extensions(self) -> Iterator[str]:
        types = [port.tensor.type_name for port in self.ports]
        slots = {port.slot for port in self.ports}
        for port in self.ports:
            name = value_type_of(port.tensor.type_name or "")
            plain = None if f"{port.slot}_scale" in slots else _EXTENSION_OF_TYPE.get(name)
            if extension := plain or _EXTENSION_OF_SCALED_TYPE.get(name):
                yield extension
        if self.extension:
            yield self.extension
        if self.int16_is_extension and types[0] == "INT16":
            yield "EXT-INT16"
        if any(port.tensor.is_variable for port in self.ports):
            yield "EXT-VARIABLE"
        if self.since("1.0") and not all(map(self._is_constant, self.compile_time_constants())):
            yield "EXT-DYNAMIC"

    def compile_time_constants(self) -> Sequence[Argument]:
        """The operands that must be constants, unless a backend has EXT-DYNAMIC."""
        slots = self.slots(self.version)
        return [argument for argument in self.arguments if isinstance(slots[argument.slot], Parameter)]

    def _is_constant(self, argument: Argument) -> bool:
        block = self.context.graph.blocks[self.invocation.site.block]
        producers = [block.nodes[at].op for at in block.producers.get(argument.name, ())]
        # Every operator that gives a shape can be computed at compile time.
        return "CONST" in producers or (bool(producers) and argument.tensor.type_name == "SHAPE")

    def level_limits(self) -> Iterator[LevelLimit]:
        if self.since("0.80"):
            for port in self.ports:
                if port.tensor.dtype and port.sizes and None not in port.sizes:
                    size = prod(port.shape) * max(port.tensor.dtype.bits // 8, 1)
                    yield LevelLimit(f"the size of {port.name} in bytes", size, MAX_TENSOR_BYTES)
        if self.since("1.0"):
            for name, slot in self.slots(self.version).items():
                if isinstance(slot, TensorSlot) and slot.is_variadic:
                    yield LevelLimit("the length of a list", len(self.bound.get(name, ())), MAX_TENSOR_LIST)

    def notes(self) -> Iterator[str]:
        """Remarks on this node that are no faults."""
        yield from ()

    def is_zero_point(self, argument: Argument) -> bool:
        return self.slots(self.version)[argument.slot].means is Meaning.ZERO_POINT

    def widened(self, value: Value) -> Value:
        """A float in the type that arithmetic is done in. Before 1.0, TOSA lets every type be computed in float32."""
        return value.cast(dt.FLOAT64 if self.since("1.0") else dt.FLOAT32)

    def checked(self, value: Value, dtype: dt.DType, subject: str) -> Value:
        """Narrows an exact integer result, which must fit its type."""
        value.tape.require_within(value, dtype.min, dtype.max, "IntegerOverflow", subject)
        return value.cast(dtype)

    def unpredictable(self, t: Tape, rule: str, *, message: str, needs: str, here: str) -> list[Value]:
        """Stands in for the results of an operator that fails a REQUIRE whatever its elements are."""
        fail(t, rule, message=message, needs=needs, here=here)
        return [stand_in(t, dt.TensorType(output.dtype, output.shape)) for output in self.outputs]

    def closing_findings(self) -> Iterator[Finding]:
        for port in self.ports:
            if port.tensor.scale:
                yield from has_whole_blocks(port, rule=TYPE_FORM_RULE)
            sizes = port.sizes or ()
            wrong = tuple(axis for axis, size in enumerate(sizes) if size is not None and size < 1)
            if wrong and port.tensor.type_name != "SHAPE":
                yield Finding(
                    "DimensionSmallerOne",
                    f"{called(port)} is declared {bracketed(sizes)} but every size must be at least 1",
                    needs=f"every size of {port.slot} >= 1",
                    here=f"shape({port.slot}) = {bracketed(sizes)}",
                    tensors=(port.name,),
                    picture=LineupPicture((LineupRow(called(port), sizes, wrong),)),
                )
