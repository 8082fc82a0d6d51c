"""Operations that run other subgraphs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from opscope_engine import limits
from opscope_engine import primitives as p
from opscope_engine.case import Block, Tensor
from opscope_engine.dialects.nnapi.base import NnapiOperator, nnapi
from opscope_engine.findings import Broken, Finding, LineupPicture, LineupRow
from opscope_engine.ports import Argument
from opscope_engine.primitives import Combine
from opscope_engine.signature import Operand, Operands, Results
from opscope_engine.tape import NotKnown, Tape, Value
from opscope_engine.wording import bracketed, counted

_BOOL = "TENSOR_BOOL8"


class Tensors(NamedTuple):
    label: str
    tensors: Sequence[Tensor]

    def first(self, count: int) -> "Tensors":
        return Tensors(self.label, self.tensors[:count])


class Calling(NnapiOperator):
    def block(self, operand: Argument) -> Block:
        if operand.tensor.subgraph not in self.context.graph.blocks:
            raise NotKnown
        return self.context.graph.blocks[operand.tensor.subgraph]

    def passed(self) -> Tensors:
        operands = self.bound["input"]
        return Tensors(f"the inputs of {self.name}", [replace(x.tensor, shape=x.shape) for x in operands])

    def returned(self) -> Tensors:
        return Tensors(f"the outputs of {self.name}", [output.tensor for output in self.outputs])

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        if not self.outputs:
            message = f"{self.name} has no output but needs at least one"
            yield Finding("WrongOutputList", message, "at least one output", "outputs = []")


@nnapi.operator("IF", "Runs one of two subgraphs, as a condition says.")
class If(Calling):
    condition = Operand("1", _BOOL)
    then_subgraph = Operand(type="SUBGRAPH", rank=0)
    else_subgraph = Operand(type="SUBGRAPH", rank=0)
    input = Operands(type=None)
    output = Results(type=None)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        for branch in dict.fromkeys(map(self.block, (self.then_subgraph, self.else_subgraph))):
            yield from _compatible(self.passed(), _inputs(branch), "SubgraphInputMismatch")
            yield from _compatible(self.returned(), _outputs(branch), "SubgraphOutputMismatch")

    def lower(self, t: Tape) -> Sequence[Value]:
        branch = self.then_subgraph if self.condition.read().item() else self.else_subgraph
        return _decided_by([self.condition], self.context.call(self.block(branch), self.input))


@nnapi.operator("WHILE", "Runs a subgraph on its own results for as long as another says so.")
class While(Calling):
    """The body renews the first of its inputs and leaves the rest. The first of those that it renews are outputs."""

    condition_subgraph = Operand(type="SUBGRAPH", rank=0)
    body_subgraph = Operand(type="SUBGRAPH", rank=0)
    input = Operands(type=None)
    output = Results(type=None)

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        condition, body = self.block(self.condition_subgraph), self.block(self.body_subgraph)
        for block in (condition, body):
            yield from _compatible(self.passed(), _inputs(block), "SubgraphInputMismatch")
        one_bool = Tensors("a condition", [Tensor("", _BOOL, shape=(1,))])
        yield from _compatible(one_bool, _outputs(condition), "ConditionNotOneBool")
        yield from _compatible(_inputs(body).first(len(body.outputs)), _outputs(body), "SubgraphOutputMismatch")
        yield from _compatible(self.returned(), _outputs(body).first(len(self.outputs)), "SubgraphOutputMismatch")

    def lower(self, t: Tape) -> Sequence[Value]:
        values, decisions = list[Value](self.input), list[Value]()
        for iteration in self.context.iterations():
            decisions += self.context.call(self.block(self.condition_subgraph), values, iteration)
            if not t.read(decisions[-1]).any():
                return _decided_by(decisions, values[: len(self.outputs)])
            renewed = self.context.call(self.block(self.body_subgraph), values, iteration)
            values[: len(renewed)] = renewed
        raise Broken(
            Finding(
                "LoopTimeout",
                f"the loop has not ended within {limits.LOOP_ITERATIONS}",
                needs="the condition turns false before the loop times out",
                here=f"the condition is still true after {counted(max(len(decisions) - 1, 0), 'iteration')}",
                tensors=(self.condition_subgraph.name,),
            )
        )


def _decided_by(decisions: Sequence[Value], results: Sequence[Value]) -> list[Value]:
    """The results unchanged, but with the conditions that led to them among their sources."""
    any_taken = p.Reduce(Combine.MAX)(p.Concat(0)(*(decision.reshape([decision.size]) for decision in decisions)))
    return [p.where(any_taken, result, result) for result in results]


def _inputs(block: Block) -> Tensors:
    return Tensors(f"the inputs of {block.name}", [block.tensors.get(name, Tensor(name)) for name in block.inputs])


def _outputs(block: Block) -> Tensors:
    return Tensors(f"the outputs of {block.name}", [block.tensors.get(name, Tensor(name)) for name in block.outputs])


def _described(tensor: Tensor) -> str:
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


def _compatible(first: Tensors, second: Tensors, rule: str) -> Iterator[Finding]:
    types, others = (tuple(map(_described, side.tensors)) for side in (first, second))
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
