"""The kinds of edit. Links hold them as JSON arrays that start with the tag, so tags and field order stay.

A rule does not know where its operator stands. It proposes an edit with `here`, and the checker places that.
"""

from math import isfinite
from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import force_setattr, replace

from opscope_engine.ir.case import DeclaredShape, Site
from opscope_engine.ir.wording import bracketed


class _InBlock(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    block: str

    def at(self, site: Site) -> Self:
        return replace(self, block=site.block)


class OperatorEdit(_InBlock, frozen=True):
    position: int

    @property
    def site(self) -> Site:
        return Site(self.block, self.position)

    def at(self, site: Site) -> Self:
        return replace(self, block=site.block, position=site.position)


class TensorEdit(_InBlock, frozen=True):
    tensor: str

    @property
    def subject(self) -> str:
        return self.tensor if self.block == "main" else f"{self.tensor} in {self.block}"


class SetAttribute(OperatorEdit, frozen=True, tag="a"):
    """Changes an attribute, or the values of the operand that stands for it. None removes an attribute."""

    name: str
    value: Any

    @classmethod
    def here(cls, name: str, value: Any) -> Self:
        return cls("", 0, name, value)

    def __post_init__(self) -> None:
        force_setattr(self, "value", _plain(self.value))

    def __str__(self) -> str:
        return f"remove {self.name}" if self.value is None else f"set {self.name} to {_written(self.value)}"


class SetInputs(OperatorEdit, frozen=True, tag="i"):
    tensors: tuple[str, ...]

    def __str__(self) -> str:
        return f"give the operator the inputs {bracketed(self.tensors)}"


class SetOutputs(OperatorEdit, frozen=True, tag="o"):
    tensors: tuple[str, ...]

    def __str__(self) -> str:
        return f"give the operator the outputs {bracketed(self.tensors)}"


class SetShape(TensorEdit, frozen=True, tag="s"):
    shape: DeclaredShape

    @classmethod
    def here(cls, tensor: str, shape: DeclaredShape) -> Self:
        return cls("", tensor, tuple(None if size is None else int(size) for size in shape))

    def __str__(self) -> str:
        return f"declare {self.subject} as {bracketed(self.shape)}"


class SetType(TensorEdit, frozen=True, tag="t"):
    type_name: str

    @classmethod
    def here(cls, tensor: str, type_name: str) -> Self:
        return cls("", tensor, type_name)

    def __str__(self) -> str:
        return f"declare {self.subject} as {self.type_name}"


class SetValue(TensorEdit, frozen=True, tag="v"):
    """Changes one element of an input or a constant. A text is read as a number."""

    index: tuple[int, ...]
    value: bool | int | float | str

    def __post_init__(self) -> None:
        force_setattr(self, "index", _plain(self.index))
        force_setattr(self, "value", _plain(self.value))

    def __str__(self) -> str:
        return f"set {self.tensor}{bracketed(self.index) if self.index else ''} to {_written(self.value)}"


class Redraw(TensorEdit, frozen=True, tag="r"):
    """Gives an input or a constant synthetic values, which keep to its operators' requirements."""

    def __str__(self) -> str:
        return f"give {self.subject} synthetic values"


Edit = SetAttribute | SetInputs | SetOutputs | SetShape | SetType | SetValue | Redraw


def _plain(value: Any) -> Any:
    """The value as it comes back from JSON, which has no NaN and no infinity, with tuples for lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return str(value) if isinstance(value, float) and not isfinite(value) else value


def _written(value: Any) -> str:
    if isinstance(value, tuple):
        return bracketed(map(_written, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
