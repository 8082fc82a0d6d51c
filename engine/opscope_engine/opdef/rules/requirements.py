"""A REQUIRE that fails whatever the elements are."""

from opscope_engine.ir.dtypes import BOOL, TensorType
from opscope_engine.tape import Tape, Value


def fail(t: Tape, rule: str, *, message: str, needs: str, here: str) -> None:
    """The texts are plain, where those of `Tape.require` are templates."""
    message, here = (text.replace("{", "{{").replace("}", "}}") for text in (message, here))
    t.require(t.constant(False, BOOL), rule, message=message, needs=needs, here=here)


def stand_in(t: Tape, type: TensorType) -> Value:
    """Takes the place of an unpredictable value, so that the rest of the graph still runs."""
    return t.constant(0, type.dtype).broadcast_to(type.shape)
