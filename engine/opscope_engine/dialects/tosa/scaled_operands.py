"""The six *_BLOCK_SCALED operators, which take and give values and their scales as separate tensors."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from opscope_engine.dialects.tosa.base import ANY_RANK, MX_VALUES, PLAIN_1_1, tosa
from opscope_engine.dialects.tosa.block_accuracy import (
    FROM_BLOCKS,
    to_blocks,
    tolerance_from_blocks,
    tolerance_to_blocks,
)
from opscope_engine.dialects.tosa.block_rules import (
    OPERAND_FORM_RULE,
    has_block_size,
    has_scale_for_each_block,
    has_whole_blocks,
)
from opscope_engine.dialects.tosa.blocks import MovesValues, quantize_blocks, real_values
from opscope_engine.dialects.tosa.compliance import Compliance
from opscope_engine.dialects.tosa.convolution import Convolution
from opscope_engine.dialects.tosa.layout import HAS_AXES, same_size
from opscope_engine.dialects.tosa.matrices import MatmulT
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.dialects.tosa.scatter_gather import RowGather
from opscope_engine.dialects.tosa.shaping import Reshape
from opscope_engine.dialects.tosa.size_lists import SizeList
from opscope_engine.ir.block_scaling import SCALE_TYPE
from opscope_engine.ir.edits import SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed
from opscope_engine.opdef.ports import Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.signature import (
    Attribute,
    Meaning,
    Operand,
    OptionalOperand,
    OptionalResult,
    Result,
    TypeTable,
)
from opscope_engine.opdef.tolerance import Tolerance
from opscope_engine.tape import Tape, Value


class TakesScales(TosaOperator):
    block_size = Attribute(int, 0)
    # The slots of values whose scales are an operand: the one in the slot of the same name with "_scale".
    scaled: ClassVar[tuple[str, ...]] = ()

    def findings(self) -> Iterator[Finding]:
        yield from has_block_size(self.block_size, is_scaled=self.has_scales)
        for slot in self.scaled if self.has_scales else ():
            yield from has_scale_for_each_block(self.bound[slot], self.bound[f"{slot}_scale"])
        yield from super().findings()

    @property
    def has_scales(self) -> bool:
        return all(self.bound.get(f"{slot}_scale") is not None for slot in self.scaled)


@tosa.operator("CAST_FROM_BLOCK_SCALED", "Multiplies each value by the scale of its block.", since="1.1")
class CastFromBlockScaled(TakesScales):
    input = Operand(type=MX_VALUES, rank=HAS_AXES)
    input_scale = Operand(type=SCALE_TYPE, rank=HAS_AXES)
    output = Result(type="BF16|FP32", rank=HAS_AXES)
    scaled = ("input",)

    def float_compliance(self) -> Compliance:
        return FROM_BLOCKS

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        return tolerance_from_blocks(self, self.input_scale) if compliance.mode == FROM_BLOCKS.mode else None

    def lower(self, t: Tape) -> Value:
        return real_values(self.input, self.input_scale).cast(self.output.dtype)


@tosa.operator("CAST_TO_BLOCK_SCALED", "Gives each block a scale, and its values in a narrow type.", since="1.1")
class CastToBlockScaled(TakesScales):
    input = Operand(type="BF16|FP32", rank=HAS_AXES)
    output = Result(type=MX_VALUES, rank=HAS_AXES)
    output_scale = Result(type=SCALE_TYPE, rank=HAS_AXES)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from has_whole_blocks(self.input, rule=OPERAND_FORM_RULE)

    def float_compliance(self) -> Compliance:
        return to_blocks(self.output.dtype)

    def own_tolerance(self, compliance: Compliance, position: int) -> Tolerance | None:
        return tolerance_to_blocks(self, compliance, position) if compliance.mode == "ULP" else None

    def lower(self, t: Tape) -> Sequence[Value]:
        return quantize_blocks(self.input, self.output.dtype)


@tosa.operator("MATMUL_T_BLOCK_SCALED", "Multiplies block-scaled matrices by transposed ones.", since="1.1")
class MatmulTBlockScaled(TakesScales, MatmulT):
    a = Operand("N H C", "in")
    a_scale = Operand(type=SCALE_TYPE, rank=3)
    b = Operand("D W C", "in")
    b_scale = Operand(type=SCALE_TYPE, rank=3)
    a_zp = b_zp = None  # type: ignore[assignment]
    output = Result("N H W", "acc")
    forms = ("a a_scale b b_scale",)
    types = TypeTable("in acc", f"{MX_VALUES} FP32")
    scaled = ("a", "b")

    @property
    def broadcasts(self) -> bool:
        return False

    def shape_findings(self) -> Iterator[Finding]:
        batches, others = self.a.shape[0], self.b.shape[0]
        if others not in (1, batches):
            rows = (LineupRow(called(x), x.shape, (0,), self.axes(x)) for x in (self.a, self.b))
            yield Finding(
                "MatmulTBlockScaledBroadcastShapeMismatch",
                f"{called(self.b)} has a batch of {others} but {called(self.a)} one of {batches}",
                needs="D = N or D = 1",
                here=f"D = {others}, N = {batches}",
                tensors=(self.b.name, self.a.name),
                fix=tuple(SetShape.here(x.name, (batches, *x.shape[1:])) for x in (self.b, self.b_scale)),
                picture=LineupPicture(tuple(rows)),
            )


@tosa.operator("CONV2D_BLOCK_SCALED", "Slides block-scaled filters over a block-scaled NHWC image.", since="1.1")
class Conv2dBlockScaled(TakesScales, Convolution):
    input_scale = Operand(type=SCALE_TYPE, rank=4)
    weight_scale = Operand(type=SCALE_TYPE, rank=4)
    pad = SizeList(4, means=Meaning.PADDING)
    stride = SizeList(2)
    dilation = SizeList(2)
    input_zp = weight_zp = acc_type = local_bound = None  # type: ignore[assignment]
    forms = ("input input_scale weight weight_scale bias pad stride dilation",)
    types = TypeTable("in weight out acc", *(f"{x} {x} FP32 FP32" for x in MX_VALUES.split("|") if x != "MXINT8"))
    scaled = ("input", "weight")
    extension = "EXT-MXFP-CONV"

    @property
    def bounded_globally(self) -> tuple[str, ...]:
        return ()


class MovesScaledOperands(TakesScales, MovesValues):
    """It moves one plain tensor, or values and their scales."""

    output_scale = OptionalResult(type=SCALE_TYPE, rank=ANY_RANK)

    def type_column(self, port: Port) -> str | None:
        column = super().type_column(port)
        return "scaled" if column == "T" and self.output_scale is not None else column

    def findings(self) -> Iterator[Finding]:
        if self.has_scales == (self.output_scale is not None):
            return super().findings()
        rule, lacking = ("WrongOutputList", "outputs") if self.has_scales else ("WrongInputList", "inputs")
        message = f"{self.name} has no scales among its {lacking}"
        here = f"inputs = {bracketed(self.node.inputs)}, outputs = {bracketed(self.node.outputs)}"
        return iter([Finding(rule, message, "both the inputs and the outputs have scales, or neither", here)])


@tosa.operator("RESHAPE_BLOCK_SCALED", "Gives values, and their scales if they have any, another shape.", since="1.1")
class ReshapeBlockScaled(MovesScaledOperands, Reshape):
    input1_scale = OptionalOperand(type=SCALE_TYPE, rank=ANY_RANK)
    forms = ("input1 shape", "input1 input1_scale shape")
    types = TypeTable("T scaled", f"{PLAIN_1_1} {MX_VALUES}")
    scaled = ("input1",)

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        if self.has_scales:
            yield from has_whole_blocks(self.output, rule=OPERAND_FORM_RULE)
        if self.input1_scale is not None and self.output_scale is not None:
            yield from same_size(self.input1_scale, self.output_scale, None)


@tosa.operator("ROW_GATHER_BLOCK_SCALED", "Picks runs of rows, with their scales if they have any.", since="1.1")
class RowGatherBlockScaled(MovesScaledOperands, RowGather):
    values_scale = OptionalOperand(type=SCALE_TYPE, rank=3)
    forms = ("values indices row_count", "values values_scale indices row_count")
    types = TypeTable("T scaled index", f"{PLAIN_1_1} {MX_VALUES} INT32|INT64")
    scaled = ("values",)
