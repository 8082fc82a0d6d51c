"""Works out JavaScript literals and the constant expressions in them. Nothing of the file is ever executed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyjson5

from opscope_converters.webnn import arithmetic
from opscope_converters.webnn.cursor import Cursor
from opscope_converters.webnn.outline import Outline, Script
from opscope_engine.ir import limits
from opscope_engine.ir.errors import Unreadable, Unsupported

_PLAIN_LIST = re.compile(r"\[[-+\d\s.,eE]*+\]")
_NEGATIVE_ZERO = re.compile(r"-0(?![\d.])")
_TYPED_ARRAY = re.compile(r"(?:Big)?(?:Int|Uint|Float)\d+Array")
_STARTS_CODE = ("+=", "?", "&", "|", "<", ">", "=", "!", "~", "^", "(")
_LONGEST_SPELLED_OUT = 64
_BYTES_PER_CHARACTER = 8


class Literal(dict[str, Any]):
    """An object that knows where it stands in the file."""

    start: int
    end: int


class Constant(NamedTuple):
    """`length` and `depth` are what it would take to write the value out."""

    value: Any
    length: int
    depth: int


class Scope:
    """A file's named constants, each worked out once."""

    def __init__(self, script: Script, outline: Outline) -> None:
        self.script, self.outline = script, outline
        self._known: dict[str, Constant | Unreadable | Unsupported] = {}

    def constant(self, name: str, depth: int) -> Constant:
        if name not in self._known:
            parser = Parser(self, self.outline.constants[name], len(self.script.body), depth)
            try:
                value = parser.expression()
                self._known[name] = Constant(value, parser.length, parser.deepest - depth)
            except (Unreadable, Unsupported) as error:
                self._known[name] = error
        if isinstance(known := self._known[name], Exception):
            raise type(known)(*known.args)
        return known

    def computed(self, at: int, function: Any, *operands: Any) -> Any:
        """A built-in function's result, or an error that names the place."""
        try:
            return function(*operands)
        except (TypeError, ValueError, LookupError, ArithmeticError, pyjson5.Json5Exception) as error:
            raise Unreadable(self.script.placed(at, f"this expression has no value: {error}")) from error


class Parser(Cursor):
    """Raises Unreadable for what is no JavaScript, and Unsupported for what only running it would tell."""

    def __init__(self, scope: Scope, start: int, end: int, depth: int = 0) -> None:
        super().__init__(scope.script, start, end, depth)
        self.scope, self._start, self._borrowed = scope, start, 0

    @property
    def length(self) -> int:
        return self._at - self._start + self._borrowed

    def expression(self) -> Any:
        value = self._arithmetic()
        if self._text.startswith(_STARTS_CODE):
            raise self._needs_running(self._at, f"the expression with {self._text!r}")
        return value

    def _arithmetic(self, binding: int = 0) -> Any:
        value = self._operand()
        while self._text in arithmetic.BINARY and (tightness := arithmetic.BINARY[self._text][0]) > binding:
            at, sign = self._at, self._take()
            with self._nested():
                other = self._arithmetic(tightness - 1 if sign == "**" else tightness)
            value = self._computed(at, arithmetic.combine, sign, value, other)
        return value

    def object(self) -> Literal:
        literal = Literal()
        literal.start = self._at
        for _ in self._items("{", "}"):
            at, kind = self._at, self._kind
            if self._accept("..."):
                literal |= self._spread(at, dict)
            elif kind in ("name", "string", "number"):
                key = self._take() if kind == "name" else str(self._primary())
                is_shorthand = kind == "name" and self._text in (",", "}")
                literal[key] = self._named(key, at) if is_shorthand else self._after(":")
            else:
                raise self._needs_running(at, "a computed key") if self._text == "[" else self._unexpected("a key")
        literal.end = self._last
        return literal

    def _after(self, sign: str) -> Any:
        self._expect(sign)
        return self.expression()

    def _list(self, opener: str = "[", closer: str = "]") -> list[Any]:
        # Nearly all of a file is lists of plain numbers, which a compiled parser reads many times faster.
        if plain := _PLAIN_LIST.match(self.body, self._at, self._end):
            with suppress(pyjson5.Json5Exception):
                items: list[Any] = pyjson5.decode(_NEGATIVE_ZERO.sub("-0.0", plain[0]))
                self._move_to(plain.end())
                return items
        items = []
        for _ in self._items(opener, closer):
            at = self._at
            if self._accept("..."):
                items += self._spread(at, list)
            else:
                items.append(None if self._text == "," else self.expression())
        return items

    def _items(self, opener: str, closer: str) -> Iterator[None]:
        """Stops at the start of each item."""
        with self._nested():
            self._expect(opener)
            while not self._accept(closer):
                yield
                if self._text != closer and not self._accept(","):
                    raise self._unexpected(f"',' or {closer!r}")

    def _spread(self, at: int, kind: type) -> Any:
        if not isinstance(value := self.expression(), kind):
            raise self._needs_running(at, "what is spread")
        return value

    def _operand(self) -> Any:
        at = self._at
        if self._text in ("-", "+"):
            with self._nested():
                sign, value = self._take(), self._operand()
            return self._computed(at, arithmetic.negate, value) if sign == "-" else value
        value = self._primary()
        while self._text in (".", "["):
            if self._take() == "[":
                with self._nested():
                    key = self.expression()
                self._expect("]")
            elif self._kind == "name":
                key = self._take()
            else:
                raise self._unexpected("a name")
            if self._text == "(":
                raise self._needs_running(at, f"the call of {key}")
            is_length = key == "length" and isinstance(value, list | np.ndarray)
            value = len(value) if is_length else self._member(at, value, key)
        return value

    def _member(self, at: int, value: Any, key: Any) -> Any:
        return self._computed(at, _item, value, key)

    def _primary(self) -> Any:
        at = self._at
        if self._kind in ("number", "string"):
            return self._number(at, self._take()) if self._kind == "number" else self._string(at, self._take())
        if self._kind == "name":
            self._accept("new")
            return self._named(self._take(), at)
        if self._text in ("[", "{"):
            return self._list() if self._text == "[" else self.object()
        if self._text != "(":
            raise self._unexpected("a value")
        if len(inner := self._list("(", ")")) != 1:
            raise self._needs_running(at, "a function")
        return inner[0]

    def _named(self, name: str, at: int) -> Any:
        if name in ("Math", "Number") and self._accept("."):
            name += f".{self._take()}"
        if name in arithmetic.VALUES:
            return arithmetic.VALUES[name]
        if self._text == "(":
            return self._call(name, at)
        outline = self.scope.outline
        if name in outline.variables:
            line = self.script.line_at(outline.variables[name])
            raise self._needs_running(at, f"{name}, which line {line} changes,")
        if name not in outline.constants:
            raise self._needs_running(at, f"{name}, which is no constant of this file,")
        with self._nested():
            constant = self.scope.constant(name, self._depth)
            self._reach(self._depth + constant.depth)
        self._borrowed += constant.length
        if self.length * _BYTES_PER_CHARACTER > limits.FILE_BYTES.value:
            raise Unsupported(self.script.placed(at, f"written out, {name} goes past {limits.FILE_BYTES}"))
        return constant.value

    def _call(self, name: str, at: int) -> Any:
        if name in arithmetic.FUNCTIONS:
            return self._computed(at, arithmetic.FUNCTIONS[name], *self._list("(", ")"))
        if name == "Array" or _TYPED_ARRAY.fullmatch(name):
            match self._list("(", ")"):
                case [list(items)] if name != "Array":
                    return items
                case [int(count)] if self._accept(".") and self._accept("fill"):
                    return self._computed(at, _filled_list, count, *self._list("(", ")"))
        raise self._needs_running(at, f"the call of {name}")

    def _number(self, at: int, text: str) -> Any:
        if text.endswith("n"):
            return self._computed(at, arithmetic.FUNCTIONS["BigInt"], text[:-1])
        try:
            return int(text, 0) if len(text) <= 20 else float(text)
        except ValueError:
            return self._computed(at, float, text)

    def _string(self, at: int, text: str) -> Any:
        if text[0] != "`":
            return self._computed(at, _unescape, text)
        parts, position, end = [], at + 1, at + len(text) - 1
        while (gap := self.body.find("${", position, end)) >= 0:
            inner = Parser(self.scope, gap + 1, end, self._depth + 1)
            parts += [self.body[position:gap], self._computed(gap, arithmetic.as_text, inner._after("{"))]
            inner._expect("}")
            position, self._borrowed = inner._last + 1, self._borrowed + inner._borrowed
        return "".join([*parts, self.body[position:end]])

    def _computed(self, at: int, function: Any, *operands: Any) -> Any:
        return self.scope.computed(at, function, *operands)


def _item(value: Any, key: Any) -> Any:
    if not isinstance(value, list | dict):
        raise TypeError(f"it has no member {key}")
    return value[key]


def _unescape(text: str) -> Any:
    return pyjson5.decode(text) if "\\" in text else text[1:-1]


def _filled_list(count: int, value: float) -> Any:
    """A long list stays one number until it is run."""
    if count < 0 or not isinstance(value, int | float):
        raise ValueError("only a number can fill a list, whose length is 0 or more")
    return [value] * count if count <= _LONGEST_SPELLED_OUT else np.broadcast_to(np.array(value), (count,))
