"""The lazy record of steps that every operator is lowered to, its primitives, and the formulas that dialects share."""

from opscope_engine.tape.tape import Invocation, NotKnown, Step, Tape, Value

__all__ = ["Invocation", "NotKnown", "Step", "Tape", "Value"]
