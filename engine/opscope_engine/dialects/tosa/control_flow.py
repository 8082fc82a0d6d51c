"""Operators that run other blocks."""

from collections.abc import Iterator, Sequence

from opscope_engine.dialects.tosa.base import ANY_RANK, tosa
from opscope_engine.dialects.tosa.operator import TosaOperator
from opscope_engine.ir import limits
from opscope_engine.ir.case import Block, Tensor
from opscope_engine.ir.dtypes import BOOL
from opscope_engine.ir.errors import Unsupported
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.calls import TensorList, inputs_of, outputs_of
from opscope_engine.opdef.rules.shapes import differing
from opscope_engine.opdef.signature import Attribute, Operand, Operands, Results
from opscope_engine.tape import NotKnown, Tape, Value


class Calling(TosaOperator):
    in_both_profiles = True
    extension = "EXT-CONTROLFLOW"

    def block(self, name: str) -> Block:
        if name not in self.context.graph.blocks:
            raise NotKnown
        return self.context.graph.blocks[name]

    def blocks_exist(self, *attributes: str) -> Iterator[Finding]:
        for attribute in attributes:
            if (name := self.bound[attribute]) not in self.context.graph.blocks:
                message = f"{attribute} names {name}, but the file has no such block"
                needs, here = f"{attribute} names a block", f"the blocks are {bracketed(self.context.graph.blocks)}"
                yield Finding("MissingBlock", message, needs, here, attributes=(attribute,))


@tosa.operator("COND_IF", "Runs one of two blocks, as a condition says.")
class CondIf(Calling):
    condition = Operand(type=None, rank=ANY_RANK)
    input_list = Operands(type=None, rank=ANY_RANK)
    output_list = Results(type=None, rank=ANY_RANK)
    then_graph = Attribute(str, aliases="then_branch")
    else_graph = Attribute(str, aliases="else_branch")

    def findings(self) -> Iterator[Finding]:
        condition = [self.condition.tensor]
        yield from one_bool("the condition", condition, "CondIfCondNotMatchingBool", "CondIfCondShapeNotSizeOne")
        yield from self.blocks_exist("then_graph", "else_graph")
        inputs = TensorList("the inputs of COND_IF", [argument.tensor for argument in self.input_list])
        outputs = TensorList("the outputs of COND_IF", [output.tensor for output in self.output_list])
        for side, name in (("Then", self.then_graph), ("Else", self.else_graph)):
            yield from same_types(inputs, inputs_of(self.block(name)), rule=f"CondIfInputList{side}GraphMismatch")
            yield from same_types(outputs, outputs_of(self.block(name)), rule=f"CondIfOutputList{side}GraphMismatch")

    def lower(self, t: Tape) -> Sequence[Value]:
        taken = self.then_graph if self.condition.read().item() else self.else_graph
        return self.context.call(self.block(taken), self.input_list)


@tosa.operator("WHILE_LOOP", "Runs a body on its own results for as long as a condition holds.")
class WhileLoop(Calling):
    input_list = Operands(type=None, rank=ANY_RANK)
    output_list = Results(type=None, rank=ANY_RANK)
    cond_graph = Attribute(str, aliases="cond_branch")
    body_graph = Attribute(str, aliases="body_branch")

    def findings(self) -> Iterator[Finding]:
        inputs = TensorList("the loop's inputs", [argument.tensor for argument in self.input_list])
        outputs = TensorList("the loop's outputs", [output.tensor for output in self.output_list])
        yield from same_types(inputs, outputs, rule="InputListOutputListMismatch")
        yield from self.blocks_exist("cond_graph", "body_graph")
        condition, body = self.block(self.cond_graph), self.block(self.body_graph)
        yield from same_types(inputs, inputs_of(condition), rule="InputListCondGraphMismatch")
        yield from same_types(inputs, inputs_of(body), rule="InputListBodyGraphInputMismatch")
        yield from same_types(inputs, outputs_of(body), rule="InputListBodyGraphOutputMismatch")
        _, results = outputs_of(condition)
        subject = f"the result of {condition.name}"
        yield from one_bool(subject, results, "CondGraphOutputNotMatchingBool", "CondGraphOutputShapeNotSizeOne")

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        """A lone integer is likely to count the iterations."""
        return (1, 4) if argument.size == 1 and argument.dtype.is_integer else None

    def lower(self, t: Tape) -> Sequence[Value]:
        values: Sequence[Value] = self.input_list
        for iteration in self.context.iterations():
            (goes_on,) = self.context.call(self.block(self.cond_graph), values, iteration)
            if not t.read(goes_on).item():
                return values
            values = self.context.call(self.block(self.body_graph), values, iteration)
        raise Unsupported(f"the loop goes past {limits.LOOP_ITERATIONS}")


def _described(tensor: Tensor) -> str:
    return f"{tosa.type_name(tensor)} {bracketed(tensor.shape or ())}"


def may_be_same(one: Tensor, other: Tensor) -> bool:
    """A size that the file leaves open fits any."""
    fits = (
        one.shape is None
        or other.shape is None
        or (
            len(one.shape) == len(other.shape)
            and all(None in sizes or sizes[0] == sizes[1] for sizes in zip(one.shape, other.shape, strict=True))
        )
    )
    return fits and tosa.type_name(one) == tosa.type_name(other)


def same_types(first: TensorList, second: TensorList, *, rule: str) -> Iterator[Finding]:
    (label, tensors), (other_label, others) = first, second
    types, other_types = tuple(map(_described, tensors)), tuple(map(_described, others))
    if len(tensors) == len(others) and all(map(may_be_same, tensors, others)):
        return
    wrong = differing(other_types, types)
    if len(types) == len(other_types):
        at = wrong[0]
        message = f"at position {at}, {label} have {types[at]} but {other_label} have {other_types[at]}"
    else:
        message = f"{label} are {counted(len(types), 'tensor')} but {other_label} are {len(other_types)}"
    yield Finding(
        rule,
        message,
        needs=f"{label} and {other_label} have the same types and shapes",
        here=f"{label}: {', '.join(types)}\n{other_label}: {', '.join(other_types)}",
        tensors=tuple(tensor.name for position in wrong for tensor in tensors[position : position + 1]),
        picture=LineupPicture((LineupRow(label, types), LineupRow(other_label, other_types, wrong))),
    )


def one_bool(subject: str, tensors: Sequence[Tensor], type_rule: str, size_rule: str) -> Iterator[Finding]:
    here = f"{subject} is {', '.join(map(_described, tensors)) or 'missing'}"
    if any(tensor.dtype is not BOOL for tensor in tensors):
        yield Finding(type_rule, f"{here} but must be a BOOL", f"{subject} is a BOOL", here)
    if len(tensors) != 1 or set(tensors[0].shape or ()) - {1, None}:
        rows = tuple(
            LineupRow(t.name, t.shape or (), differing(t.shape or (), (1,) * len(t.shape or ()))) for t in tensors
        )
        needs = f"{subject} has one element"
        yield Finding(size_rule, f"{here} but must be one element", needs, here, picture=LineupPicture(rows))
