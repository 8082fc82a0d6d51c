"""Rules that the detection, lookup and recurrent operations share."""

from collections.abc import Iterator

from opscope_engine.dialects.nnapi.quantization import is_quantized, quantization_of
from opscope_engine.ir.dtypes import Mask
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, first_index, listed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.rules.declared import called
from opscope_engine.opdef.signature import Operands


class OmissibleOperands(Operands):
    """Any of them may be marked as omitted, and is then left out of the tuple."""

    default = None


def positive(operator: Operator, names: str, *, rule: str, or_zero: bool = False) -> Iterator[Finding]:
    """For real parameters, which `within` does not take."""
    for name in names.split():
        value = getattr(operator, name)
        if not (value > 0 or (or_zero and value == 0)):
            bound, needs = ("at least 0", f"{name} >= 0") if or_zero else ("positive", f"{name} > 0")
            message = f"{name} is {value:g} but must be {bound}"
            yield Finding(rule, message, needs, f"{name} = {value:g}", attributes=(name,))


def size_rule(operand: Argument, axis: int, holds: bool, needs: str) -> Iterator[Finding]:
    """A rule on one size that equal axis names cannot state. `needs` completes "its size must be"."""
    if not holds:
        yield Finding(
            "OperandShapeMismatch",
            f"axis {axis} of {called(operand)} has size {operand.shape[axis]} but must be {needs}",
            needs=f"axis {axis} of {operand.slot} is {needs}",
            here=f"{operand.slot} is {bracketed(operand.shape)}",
            tensors=(operand.name,),
            picture=LineupPicture((LineupRow(called(operand), operand.shape, (axis,)),)),
        )


def not_empty(*operands: Argument) -> Iterator[Finding]:
    for operand in operands:
        if operand.size == 0:
            yield from size_rule(operand, operand.shape.index(0), False, "at least 1")
            return


def quantized_as(port: Port, scale: float, zero_point: int = 0) -> Iterator[Finding]:
    given = quantization_of(port)
    if is_quantized(port) and (given.scales[0], given.zero_point) != (scale, zero_point):
        yield Finding(
            "WrongQuantization",
            f"{called(port)} must have the scale {scale:g} and the zero point {zero_point}",
            needs=f"scale = {scale:g}, zeroPoint = {zero_point}",
            here=f"scale = {given.scales[0]:g}, zeroPoint = {given.zero_point}",
            tensors=(port.name,),
        )


def every(operand: Argument, holds: Mask, problem: str, *, rule: str, needs: str) -> Iterator[Finding]:
    """A condition on each element, or each row, of an operand's values. NNAPI fails the execution where it breaks."""
    if not holds.all():
        index = first_index(~holds)
        here = f"{operand.slot}{bracketed(index)} = {operand.tape.evaluate(operand)[index].tolist()}"
        yield Finding(rule, f"{here} {problem}", needs, here, tensors=(operand.name,))


def indices_below(indices: Argument, count: int, counted: str) -> Iterator[Finding]:
    values = indices.tape.evaluate(indices)
    problem, needs = f"names none of the {count} {counted}", f"0 <= {indices.slot} < {count}"
    yield from every(indices, (values >= 0) & (values < count), problem, rule="IndexOutOfRange", needs=needs)


def together(operator: Operator, *names: str) -> Iterator[Finding]:
    """Optional operands that are all given or all omitted."""
    given = [name for name in names if name in operator.bound]
    if omitted := [name for name in names if given and name not in given]:
        yield _incomplete(operator, given, omitted, f"{listed(names)} are all given or all omitted")


def only_with(operator: Operator, name: str, premise: str) -> Iterator[Finding]:
    if name in operator.bound and premise not in operator.bound:
        yield _incomplete(operator, [name], [premise], f"{name} is given only with {premise}")


def _incomplete(operator: Operator, given: list[str], omitted: list[str], needs: str) -> Finding:
    message, here = f"{given[0]} is given without {listed(omitted)}", f"omitted: {listed(omitted)}"
    return Finding("OptionalOperandsMismatch", message, needs, here, tuple(operator.bound[n].name for n in given))
