"""Operations that run other subgraphs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from opscope_engine.dialects.nnapi.base import BOOL8, NnapiOperator, nnapi
from opscope_engine.dialects.nnapi.conditions import OmissibleOperands
from opscope_engine.ir import limits
from opscope_engine.ir.case import Block, Tensor
from opscope_engine.ir.dtypes import INT32
from opscope_engine.ir.findings import Broken, Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.calls import TensorList, inputs_of, outputs_of
from opscope_engine.opdef.signature import Operand, Results
from opscope_engine.tape import NotKnown, Tape, Value


class Calling(NnapiOperator):
    def block(self, operand: Argument) -> Block:
        """An input for which an omitted operand is passed is itself omitted."""
        if (block := self.context.graph.blocks.get(operand.tensor.subgraph or "")) is None:
            raise NotKnown
        names = self.passed_names
        if len(names) != len(block.inputs):
            return block
        given = {argument.name for argument in self.arguments}
        omitted = {inner for inner, outer in zip(block.inputs, names, strict=True) if outer not in given}
        tensors = {name: replace(x, is_omitted=True) if name in omitted else x for name, x in block.tensors.items()}
        inputs = tuple(name for name in block.inputs if name not in omitted)
        return replace(block, tensors=tensors, inputs=inputs) if omitted else block

    @property
    def passed_names(self) -> tuple[str, ...]:
        return self.node.inputs[sum(argument.slot != "input" for argument in self.arguments) :]

    def passed(self) -> TensorList:
        operands = self.bound["input"]
        return TensorList(f"the inputs of {self.name}", [replace(x.tensor, shape=x.shape) for x in operands])

    def returned(self) -> TensorList:
        return TensorList(f"the outputs of {self.name}", [output.tensor for output in self.outputs])

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        if not self.outputs:
            message = f"{self.name} has no output but needs at least one"
            yield Finding("WrongOutputList", message, "at least one output", "outputs = []")


@nnapi.operator("IF", "Runs one of two subgraphs, as a condition says.")
class If(Calling):
    condition = Operand("1", BOOL8)
    then_subgraph = Operand(type="SUBGRAPH", rank=0)
    else_subgraph = Operand(type="SUBGRAPH", rank=0)
    input = OmissibleOperands(type=None)
    output = Results(type=None)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        for branch in dict.fromkeys(map(self.block, (self.then_subgraph, self.else_subgraph))):
            yield from _compatible(self.passed(), inputs_of(branch), "SubgraphInputMismatch")
            yield from _compatible(self.returned(), outputs_of(branch), "SubgraphOutputMismatch")

    def lower(self, t: Tape) -> Sequence[Value]:
        branch = self.then_subgraph if self.condition.read().item() else self.else_subgraph
        return self.context.call(self.block(branch), self.input)


@nnapi.operator("WHILE", "Runs a subgraph on its own results for as long as another says so.")
class While(Calling):
    """The body renews the first of its inputs and leaves the rest. The first of those that it renews are outputs."""

    condition_subgraph = Operand(type="SUBGRAPH", rank=0)
    body_subgraph = Operand(type="SUBGRAPH", rank=0)
    input = OmissibleOperands(type=None)
    output = Results(type=None)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        condition, body = self.block(self.condition_subgraph), self.block(self.body_subgraph)
        for block in (condition, body):
            yield from _compatible(self.passed(), inputs_of(block), "SubgraphInputMismatch")
        one_bool = TensorList("a condition", [Tensor("", BOOL8, shape=(1,))])
        yield from _compatible(one_bool, outputs_of(condition), "ConditionNotOneBool")
        yield from _compatible(inputs_of(body).first(len(body.outputs)), outputs_of(body), "SubgraphOutputMismatch")
        yield from _compatible(self.returned(), outputs_of(body).first(len(self.outputs)), "SubgraphOutputMismatch")

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        """A lone integer is likely to count the iterations."""
        return (1, 4) if argument.size == 1 and argument.dtype is INT32 else None

    def lower(self, t: Tape) -> Sequence[Value]:
        values, iteration = list[Value](self.input), 0
        condition, body = self.block(self.condition_subgraph), self.block(self.body_subgraph)
        for iteration in self.context.iterations():
            (goes_on,) = self.context.call(condition, values, iteration)
            if not t.read(goes_on).any():
                return values[: len(self.outputs)]
            renewed = self.context.call(body, values, iteration)
            if all(map(_is_unchanged, values, renewed)):
                raise self.timeout("the loop never ends", f"iteration {iteration} changes no value")
            values[: len(renewed)] = renewed
        here = f"the condition is still true after {counted(iteration, 'iteration')}"
        raise self.timeout(f"the loop has not ended within {limits.LOOP_ITERATIONS}", here)

    def timeout(self, message: str, here: str) -> Broken:
        needs = "the condition turns false before the loop times out"
        return Broken(Finding("LoopTimeout", message, needs, here, (self.condition_subgraph.name,)))


def _is_unchanged(old: Value, new: Value) -> bool:
    is_comparable = old.is_known and new.is_known and old.type == new.type
    return is_comparable and old.tape.evaluate(old).tobytes() == new.tape.evaluate(new).tobytes()


def _describe(tensor: Tensor) -> str:
    words = f"{tensor.type_name} {'of any rank' if tensor.shape is None else bracketed(tensor.shape)}"
    if quantization := tensor.quantization:
        words += f" (scale {quantization.scales[0]:g}, zero point {quantization.zero_point})"
    return words


def _agree(a: Tensor, b: Tensor) -> bool:
    """A rank or a size that either leaves open agrees with any."""
    if (a.type_name, a.quantization) != (b.type_name, b.quantization):
        return False
    if a.shape is None or b.shape is None:
        return True
    return len(a.shape) == len(b.shape) and all(x == y or None in (x, y) for x, y in zip(a.shape, b.shape, strict=True))


def _compatible(first: TensorList, second: TensorList, rule: str) -> Iterator[Finding]:
    types, others = (tuple(map(_describe, side.tensors)) for side in (first, second))
    wrong = tuple(n for n, pair in enumerate(zip(first.tensors, second.tensors, strict=False)) if not _agree(*pair))
    if len(types) != len(others):
        message = f"{second.label} are {counted(len(others), 'tensor')}, against {len(types)} for {first.label}"
    elif wrong:
        message = (
            f"number {wrong[0]} of {second.label} is {others[wrong[0]]}, against {types[wrong[0]]} for {first.label}"
        )
    else:
        return
    yield Finding(
        rule,
        message,
        needs=f"{first.label} and {second.label} agree in type, shape, scale and zero point",
        here=f"{first.label}: {', '.join(types)}\n{second.label}: {', '.join(others)}",
        picture=LineupPicture((LineupRow(first.label, types), LineupRow(second.label, others, wrong))),
    )
