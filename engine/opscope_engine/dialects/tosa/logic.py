"""Comparisons, SELECT, and operators on truth values and bits."""

from collections.abc import Sequence

from opscope_engine.dialects.tosa.base import ANY_RANK, FLOATS, INTEGERS, UNSIGNED, WIDE_INTEGER, tosa
from opscope_engine.dialects.tosa.elementwise import Binary, Unary
from opscope_engine.dialects.tosa.int64 import bit_length
from opscope_engine.ir.dtypes import INT64, UINT64
from opscope_engine.opdef.operator import Random, Range
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Attribute, Operand, Result, TypeTable
from opscope_engine.tape import Tape, Value
from opscope_engine.tape import primitives as p
from opscope_engine.tape.primitives import Rounding
from opscope_engine.tape.roles import Role

_TRUTH_VALUES = TypeTable("T", "BOOL")
_BITS = TypeTable("T", INTEGERS, WIDE_INTEGER)


class Comparison(Binary):
    output = Result(type="BOOL", rank=ANY_RANK)
    types = TypeTable("T", f"INT32|{FLOATS}", WIDE_INTEGER)


@tosa.operator("EQUAL", "Is true where two tensors are equal.")
class Equal(Comparison):
    def lower(self, t: Tape) -> Value:
        return p.equal(self.input1, self.input2)


@tosa.operator("GREATER", "Is true where the first tensor is greater than the second.")
class Greater(Comparison):
    def lower(self, t: Tape) -> Value:
        return self.input1 > self.input2


@tosa.operator("GREATER_EQUAL", "Is true where the first tensor is at least as great as the second.")
class GreaterEqual(Comparison):
    def lower(self, t: Tape) -> Value:
        return self.input1 >= self.input2


@tosa.operator("SELECT", "Takes the second tensor's element where the first is true, and else the third's.")
class Select(Binary):
    input1 = Operand(type="BOOL", rank=ANY_RANK)
    input3 = Operand(rank=ANY_RANK)
    types = TypeTable("T", f"BOOL|{INTEGERS}|{FLOATS}", WIDE_INTEGER)

    @property
    def broadcast(self) -> Sequence[Argument]:
        return self.arguments

    def lower(self, t: Tape) -> Value:
        return p.where(self.input1, self.input2, self.input3)


@tosa.operator("BITWISE_AND", "Keeps the bits that are set in both tensors.")
class BitwiseAnd(Binary):
    types = _BITS

    def lower(self, t: Tape) -> Value:
        return self.input1 & self.input2


@tosa.operator("BITWISE_OR", "Sets the bits that are set in either tensor.")
class BitwiseOr(Binary):
    types = _BITS

    def lower(self, t: Tape) -> Value:
        return self.input1 | self.input2


@tosa.operator("BITWISE_XOR", "Sets the bits in which two tensors differ.")
class BitwiseXor(Binary):
    types = _BITS

    def lower(self, t: Tape) -> Value:
        return self.input1 ^ self.input2


@tosa.operator("BITWISE_NOT", "Flips every bit.")
class BitwiseNot(Unary):
    types = _BITS

    def lower(self, t: Tape) -> Value:
        return ~self.input1


@tosa.operator("LOGICAL_AND", "Is true where both tensors are.")
class LogicalAnd(BitwiseAnd):
    types = _TRUTH_VALUES


@tosa.operator("LOGICAL_OR", "Is true where either tensor is.")
class LogicalOr(BitwiseOr):
    types = _TRUTH_VALUES


@tosa.operator("LOGICAL_XOR", "Is true where exactly one of two tensors is.")
class LogicalXor(BitwiseXor):
    types = _TRUTH_VALUES


@tosa.operator("LOGICAL_NOT", "Is true where the tensor is false.")
class LogicalNot(BitwiseNot):
    types = _TRUTH_VALUES


@tosa.operator("CLZ", "Counts the zero bits above the highest set bit.")
class Clz(Unary):
    types = TypeTable("T", "INT32", WIDE_INTEGER)

    def lower(self, t: Tape) -> Value:
        x, dtype = self.input1, self.output.dtype
        return p.where(x < 0, 0, dtype.bits - bit_length(x.cast(INT64))).cast(dtype)


class Shift(Binary):
    types = _BITS

    def suggest(self, argument: Argument, random: Random) -> Range | None:
        return (0, argument.dtype.bits - 1) if argument is self.input2 else None

    def amount(self, most: int) -> Value:
        self.input2.tape.require_within(self.input2, 0, most, "ShiftOutOfRange", "the shift")
        return self.input2.cast(INT64)


@tosa.operator("ARITHMETIC_RIGHT_SHIFT", "Shifts bits to the right, keeping the sign and rounding if asked to.")
class ArithmeticRightShift(Shift):
    round = Attribute(bool, False)

    def lower(self, t: Tape) -> Value:
        dtype = self.output.dtype
        rounding = t.role(Role.ROUNDING, Rounding.NEAREST_UP if self.round else Rounding.DOWN)
        bits = self.input1.cast(INT64).broadcast_to(self.input2.shape)
        if dtype is INT64:  # too wide for Rescale's product, so the last bit that is shifted out is added
            amount = self.amount(63)
            half = p.where(amount > 0, (bits >> (amount - 1)) & 1, 0)
            return (bits >> amount) + half if rounding is Rounding.NEAREST_UP else bits >> amount
        # Rescale shifts by at least one bit, which the factor 2 makes up for.
        return p.Rescale(rounding)(bits, 2, self.amount(dtype.bits - 1) + 1).cast(dtype)


class LogicalShift(Shift):
    in_both_profiles = True

    def shift_bits(self, bits: Value, amount: Value) -> Value:
        raise NotImplementedError

    def lower(self, t: Tape) -> Value:
        dtype = self.output.dtype
        result = self.shift_bits(self.input1, self.amount(dtype.bits - 1 if self.since("1.0") else 31))
        return result.cast(dtype)


@tosa.operator("LOGICAL_LEFT_SHIFT", "Shifts bits to the left, dropping those that leave the type.")
class LogicalLeftShift(LogicalShift):
    def shift_bits(self, bits: Value, amount: Value) -> Value:
        return bits.cast(INT64) << amount


@tosa.operator("LOGICAL_RIGHT_SHIFT", "Shifts bits to the right, filling with zeros.")
class LogicalRightShift(LogicalShift):
    def shift_bits(self, bits: Value, amount: Value) -> Value:
        wide = UINT64 if bits.dtype is INT64 else INT64
        return bits.cast(UNSIGNED[bits.dtype]).cast(wide) >> amount.cast(wide)
