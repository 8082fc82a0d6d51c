"""Parses MLIR's types and attributes.

An attribute becomes a Number, a bool, bytes for a string, a str for a bare word, an enumeration's case or a symbol,
a list, a dict, a Type or a Dense. One that TOSA has no use for is passed over, and becomes its name.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from opscope_converters.tosa.mlir.cursor import STRING, Cursor
from opscope_converters.tosa.mlir.spelling import string_bytes
from opscope_converters.tosa.mlir.syntax import Dense, Malformed, Number, Type
from opscope_engine.ir.case import DeclaredShape, Quantization

WORD = re.compile(r"[A-Za-z_][\w$.]*")
SYMBOL = re.compile(rf"@(?:[\w$.-]+|{STRING.pattern})")
_NAME = re.compile(rf"{WORD.pattern}|{STRING.pattern}")
_TYPE_NAME = re.compile(r"!?[A-Za-z_][\w$.]*")
_ATTRIBUTE_NAME = re.compile(r"#[\w$.]+")
_NUMBER = re.compile(r"[-+]?(?:0x[0-9A-Fa-f]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)")
_SIZES = re.compile(r"(?:(?:\d{1,18}|[?*])\s*x\s*)*+")
_PLAIN_TENSOR = re.compile(r"tensor<[\w?*]*+>")
_SHAPE = re.compile(r"!tosa\.shape<\s*(\d{1,18})\s*>")
_ELEMENTS = re.compile(r"[^<>]*+")
_QUANTIZED = re.compile(r"\s*(\w+)\s*(?:<[^<>]*>)?\s*(?::\s*\w+\s*)?(?::\s*(\d{1,9})\s*)?(?:,(.*))?", re.DOTALL)
_BLOCK_SCALED = re.compile(r"\s*(\w+\s*:\s*\w+)\s*:\s*([\w.!]+)\s*(?:,\s*\{([^{}]*)\}\s*)?")
_TORCH_TENSOR = re.compile(r"\[((?:(?:\d{1,18}|\?)(?:, ?|(?=])))*+)], ?(\w+)")
_FIELD = re.compile(r"(\w+)\s*=\s*(-?\d{1,18})\b")


class AttributeParser(Cursor):
    """A cursor that reads types and attributes. `aliases` has the offset of each `#name` and `!name`'s meaning."""

    def __init__(self, text: str, start: int, end: int, aliases: Mapping[str, int]) -> None:
        super().__init__(text, start, end)
        self.aliases = aliases
        self._known: dict[str, Any] = {}
        self._is_in_alias = False

    def type(self) -> Type:
        if plain := self.peek(_PLAIN_TENSOR):  # a network repeats a few of these thousands of times
            if plain[0] in self._known:
                self.move_to(plain.end())
            else:
                self._known[plain[0]] = self._type()
            known: Type = self._known[plain[0]]
            return known
        return self._type()

    def types(self) -> list[Type]:
        """One type, or a list of them in brackets."""
        return self.items(self.type, ")") if self.accept("(") else [self.type()]

    def dictionary(self) -> dict[str, Any]:
        def entry() -> tuple[str, Any]:
            name = self.require(_NAME, "an attribute's name")[0].strip('"')
            return name, self.attribute() if self.accept("=") else True

        self.expect("{")
        return dict(self.items(entry, "}"))

    def attribute(self) -> Any:
        if number := self.take(_NUMBER):
            return Number(number[0], self.type().element if self.accept(":") else "")
        if string := self.take(STRING):
            if self.accept(":"):
                self.type()
            return string_bytes(string[0])
        if self.accept("["):
            return self.items(self.attribute, "]")
        if self.is_at("{"):
            return self.dictionary()
        if self.is_at("("):
            return [self.types(), self.types() if self.accept("->") else []]
        if self.is_at(("tensor<", "!")):
            return self.type()
        if symbol := self.take(SYMBOL):
            while self.accept("::"):
                self.require(SYMBOL, "a symbol")
            return symbol_name(symbol[0])
        if name := self.take(_ATTRIBUTE_NAME):
            return self._dialect_attribute(name[0])
        return self._builtin_attribute()

    def _builtin_attribute(self) -> Any:
        start, word = self.offset, self.require(WORD, "an attribute's value")[0]
        if word in ("true", "false"):
            return word == "true"
        if word == "array" and self.accept("<"):
            self.type()
            self.accept(":")
            return self.items(self.attribute, ">")
        if word == "dense" and self.accept("<"):
            return self._dense(start)
        if not self.is_at(("<", "(")):
            return word
        inside = self.bracketed()
        if word in ("dense_resource", "opaque") and self.accept(":"):
            return Dense(start, self.type(), resource=inside.strip().strip('"'))
        if self.accept(":"):
            self.type()
        return word

    def _dense(self, start: int) -> Dense:
        type = self.type() if self.is_at("tensor") else None
        if type:
            self.expect(":")
        elements = self.require(_ELEMENTS, "elements")[0]
        self.expect(">")
        if type is None:
            self.expect(":")
            type = self.type()
        return Dense(start, type, elements.strip())

    def _dialect_attribute(self, name: str) -> Any:
        if not self.is_at("<"):
            # An alias within an alias is left as its name, or a few lines could stand for an endless list.
            return self._alias(name) if name in self.aliases and not self._is_in_alias else name
        inside = self.bracketed()
        if not name.startswith("#tosa"):
            if self.accept(":"):
                self.type()
            return name
        if "=" in inside:
            return {field: Number(value) for field, value in _FIELD.findall(inside[:1000])}
        return "".join(inside.split()[-1:])

    def _type(self) -> Type:
        if shape := self.take(_SHAPE):
            return Type("index", (int(shape[1]),))
        name = self.require(_TYPE_NAME, "a type")[0]
        if not self.is_at("<"):
            aliased = self._alias(name) if name in self.aliases else Type(name, ())
            return aliased if isinstance(aliased, Type) else Type(name)
        if name == "tensor":
            return self._tensor_type()
        start, inside = self.offset, self.bracketed()
        if name in ("!quant.uniform", "!quant.any") and (quantized := _QUANTIZED.fullmatch(inside)):
            storage = re.sub(r"^u(?=\d)", "ui", quantized[1])
            return Type(storage, (), _quantization(quantized[3] or "", quantized[2]))
        if name == "!torch.vtensor" and (torch := _TORCH_TENSOR.fullmatch(inside)):
            return Type(torch[2], _shape(re.findall(r"\d+|\?", torch[1])))
        if name == "!tosa.block_scaled":
            if not (scaled := _BLOCK_SCALED.fullmatch(inside)):
                raise Malformed(start, "a block shape, a scale type and a value type were expected")
            return Type(scaled[2], (), block_format="".join(scaled[1].split()), scales=scaled[3] or "")
        return Type(f"{name}<{inside[:80]}>")

    def _tensor_type(self) -> Type:
        self.expect("<")
        sizes = [size.strip() for size in self.require(_SIZES, "sizes")[0].split("x")[:-1]]
        with self.nested():
            element = self._type()
            if self.accept(","):  # an encoding
                self.attribute()
        self.expect(">")
        return element._replace(shape=_shape(sizes))

    def _alias(self, name: str) -> Any:
        if name not in self._known:
            resume, was_in_alias, self._is_in_alias = self.last_end, self._is_in_alias, True
            self.move_to(self.aliases[name])
            try:
                with self.nested():
                    self._known[name] = self.type() if name.startswith("!") else self.attribute()
            finally:
                self._is_in_alias = was_in_alias
                self.move_to(resume)
        return self._known[name]


def symbol_name(symbol: str) -> str:
    return string_bytes(symbol[1:]).decode(errors="replace") if symbol[1] == '"' else symbol[1:]


def _shape(sizes: list[str]) -> DeclaredShape | None:
    return None if "*" in sizes else tuple(None if size == "?" else int(size) for size in sizes)


def _quantization(parameters: str, axis: str | None) -> Quantization | None:
    """It only serves to show real values, so one that cannot be read is no fault."""
    pairs = [pair.partition(":") for pair in parameters.strip().strip("{}").split(",")]
    with suppress(ValueError):
        scales = tuple(float(scale) for scale, _, _ in pairs)
        return Quantization(scales, int(pairs[0][2] or 0), int(axis) if axis else None)
    return None
