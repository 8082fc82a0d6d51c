"""What the recurrent operations share: their activations, and running a cell along a sequence in either direction."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from opscope_engine.dialects.nnapi.base import NnapiOperator
from opscope_engine.dialects.nnapi.conditions import not_empty
from opscope_engine.dialects.nnapi.quantization import real, stored
from opscope_engine.ir import limits
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import bracketed, counted
from opscope_engine.opdef.dialect import OperatorClass
from opscope_engine.opdef.ports import Argument, Output, Port
from opscope_engine.opdef.signature import OptionalOperand, Results, Scalar, Slot
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.formulas.activations import clamp, sigmoid
from opscope_engine.tape.formulas.layout import stack
from opscope_engine.tape.formulas.recurrent import Activation

# The first state is also the cell's output.
States = tuple[Value, ...]
# Takes one time step's inputs by name, and the states.
Step = Callable[[Mapping[str, Value], States], States]

MAJOR_AXES = {False: "batch major", True: "time major"}
_ACTIVATIONS: tuple[tuple[str, Activation], ...] = (
    ("NONE", lambda x: x),
    ("RELU", lambda x: clamp(x, 0, None)),
    ("RELU1", lambda x: clamp(x, -1, 1)),
    ("RELU6", lambda x: clamp(x, 0, 6)),
    ("TANH", p.tanh),
    ("SIGN_BIT", lambda x: (x < 0).cast(x.dtype)),
    ("SIGMOID", sigmoid),
)


def declare_slots(slots: Mapping[str, Slot[Any]]) -> Callable[[OperatorClass], OperatorClass]:
    """Adds slots that come in families, one for each gate or direction. The class's `forms` gives their order."""

    def declare(cls: OperatorClass) -> OperatorClass:
        for name, slot in slots.items():
            setattr(cls, name, slot)
            slot.__set_name__(cls, name)
        return cls

    return declare


class Recurrent(NnapiOperator):
    """Computes in float64. A prefix such as "fw_" picks the operands of one direction."""

    activation = Scalar(int, "INT32", meanings={code: name for code, (name, _) in enumerate(_ACTIVATIONS)})
    state_names: ClassVar[tuple[str, ...]]

    def activate(self, x: Value) -> Value:
        return _ACTIVATIONS[self.activation][1](x)

    def real(self, name: str) -> Value:
        return real(self.bound[name])

    def real_if_given(self, name: str) -> Value | None:
        return self.real(name) if name in self.bound else None

    def shape_findings(self) -> Iterator[Finding]:
        yield from not_empty(*self.arguments)

    def stored(self, values: Sequence[Value]) -> list[Value]:
        """As many of the values as the operation has outputs."""
        return [stored(value, output) for value, output in zip(values, self.outputs, strict=False)]


class Sequential(Recurrent):
    """Sequences are declared as [time, batch, ...], and may be [batch, time, ...]."""

    time_major: Scalar[Any]

    def cell(self, prefix: str) -> Step:
        raise NotImplementedError

    def declared_axes(self, port: Port) -> tuple[str, ...]:
        return super().axes(port)

    def axes(self, port: Port) -> tuple[str, ...]:
        axes = self.declared_axes(port)
        return (axes[1], axes[0], *axes[2:]) if "time" in axes and not self.time_major else axes

    def scan(self, prefix: str, sequences: Mapping[str, Argument], *, backwards: bool = False) -> States:
        """The output at every time, and then the last states."""
        time_axis = 0 if self.time_major else 1
        by_time = {name: real(sequence).move_axis(time_axis, 0) for name, sequence in sequences.items()}
        times, order = range(by_time["input"].shape[0]), -1 if backwards else 1
        limits.LOOP_ITERATIONS.enforce(len(times), f"a sequence of {len(times):,} steps")
        step, states, outputs = self.cell(prefix), tuple(self.real(prefix + name) for name in self.state_names), []
        for time in times[::order]:
            states = step({name: sequence[time] for name, sequence in by_time.items()}, states)
            outputs.append(states[0])
        return stack(outputs[::order], time_axis), *states


class Bidirectional(Sequential):
    """With weights of its own, the auxiliary input feeds both directions. Without, it is the backward one's input."""

    aux_input = OptionalOperand("time batch aux_feature")
    time_major = Scalar(bool, "BOOL", meanings=MAJOR_AXES)
    merge_outputs = Scalar(bool, "BOOL")
    output = Results(rank=(2, 3))
    aux_weights_name: ClassVar[str]

    @property
    def backward_input(self) -> Argument:
        is_parallel = self.aux_input is not None and self.aux_weights_name not in self.bound
        input: Argument = self.bound["aux_input" if is_parallel else "input"]
        return input

    @property
    def result_axes(self) -> list[tuple[str, ...]]:
        states = [[self.axes(self.bound[prefix + name]) for name in self.state_names] for prefix in ("fw_", "bw_")]
        features = ["merged"] if self.merge_outputs else [first[-1] for first, *_ in states]
        return [*(("time", "batch", feature) for feature in features), *states[0], *states[1]]

    def declared_axes(self, port: Port) -> tuple[str, ...]:
        if isinstance(port, Output):
            axes = dict(zip(self.outputs, self.result_axes, strict=False)).get(port, ())
            return axes if len(axes) == len(port.sizes or axes) else ()
        backward_feature = "aux_feature" if self.backward_input is self.aux_input else "feature"
        renamed = {"fw_feature": "feature", "bw_feature": backward_feature}
        return tuple(renamed.get(axis, axis) for axis in super().declared_axes(port))

    def shape_findings(self) -> Iterator[Finding]:
        yield from super().shape_findings()
        fewest, most = 1 if self.merge_outputs else 2, len(self.result_axes)
        if len(self.outputs) not in (fewest, most):
            names = tuple(output.name for output in self.outputs)
            yield Finding(
                "WrongOutputList",
                f"{self.name} has {counted(len(names), 'output')} but needs {fewest} or {most}",
                needs="one output if merge_outputs, else two; then every last state or none",
                here=f"merge_outputs = {self.merge_outputs}, outputs = {bracketed(names)}",
                tensors=names,
            )

    def lower(self, t: Tape) -> Sequence[Value]:
        shared = {"aux_input": self.bound["aux_input"]} if self.aux_weights_name in self.bound else {}
        forward, *forward_states = self.scan("fw_", {"input": self.bound["input"], **shared})
        backward, *backward_states = self.scan("bw_", {"input": self.backward_input, **shared}, backwards=True)
        sequences = [p.Concat(2)(forward, backward)] if self.merge_outputs else [forward, backward]
        return self.stored([*sequences, *forward_states, *backward_states])
