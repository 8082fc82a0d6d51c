"""Rules on block scaling, for a type that includes its scales and for scales that are operands of their own."""

from collections.abc import Iterator

from opscope_engine.ir.block_scaling import BLOCK_SIZE
from opscope_engine.ir.edits import SetAttribute, SetShape
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.rules.shapes import differing

TYPE_FORM_RULE = "WrongScaledBlockShapeDimension"
OPERAND_FORM_RULE = "WrongBlockSizeDimension"


def has_whole_blocks(port: Port, *, rule: str) -> Iterator[Finding]:
    if port.sizes is None:
        return
    needs = f"the last size of {port.slot} is a multiple of {BLOCK_SIZE}"
    if not port.sizes:
        yield Finding(rule, f"{called(port)} has no axis to divide into blocks", needs, "its rank is 0", (port.name,))
    elif (last := port.sizes[-1]) is not None and last % BLOCK_SIZE:
        whole = (*port.sizes[:-1], max(round(last / BLOCK_SIZE), 1) * BLOCK_SIZE)
        yield Finding(
            rule,
            f"the last axis of {called(port)} has {counted(last, 'value')}, which do not fill blocks of {BLOCK_SIZE}",
            needs=needs,
            here=f"{last} = {last // BLOCK_SIZE} * {BLOCK_SIZE} + {last % BLOCK_SIZE}",
            tensors=(port.name,),
            fix=(SetShape("", port.name, whole),),
            picture=LineupPicture((LineupRow(called(port), port.sizes, (port.rank - 1,)),)),
        )


def has_block_size(block_size: int, *, is_scaled: bool = True) -> Iterator[Finding]:
    wanted = BLOCK_SIZE if is_scaled else 1
    if block_size != wanted:
        data = "values with scales" if is_scaled else "values without scales"
        yield Finding(
            "UnknownBlockSizeEnum",
            f"block_size is {block_size} but {data} need {wanted}",
            needs=f"block_size = {wanted}, for {data}",
            here=f"block_size = {block_size}",
            attributes=("block_size",),
            fix=(SetAttribute.here("block_size", wanted),),
        )


def has_scale_for_each_block(values: Argument, scales: Argument) -> Iterator[Finding]:
    """For an operand and the operand with its scales."""
    if partial := list(has_whole_blocks(values, rule=OPERAND_FORM_RULE)):
        yield from partial
        return
    wanted = (*values.shape[:-1], values.shape[-1] // BLOCK_SIZE)
    if scales.shape != wanted:
        rows = (
            LineupRow(called(values), values.shape),
            LineupRow("blocks", wanted),
            LineupRow(called(scales), scales.shape, differing(scales.shape, wanted)),
        )
        yield Finding(
            "InputDimensionMismatch" if scales.rank == values.rank else "RankMismatch",
            f"{called(scales)} is {bracketed(scales.shape)} but {called(values)} has {bracketed(wanted)} blocks",
            needs=f"shape({scales.slot}) = shape({values.slot}), with its last size divided by {BLOCK_SIZE}",
            here=f"{bracketed(scales.shape)} is not {bracketed(wanted)}",
            tensors=(scales.name, values.name),
            fix=(SetShape.here(scales.name, wanted),),
            picture=LineupPicture(rows),
        )
