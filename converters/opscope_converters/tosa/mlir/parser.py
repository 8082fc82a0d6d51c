"""Parses functions and operations: the generic form, both custom forms of TOSA, and enough of others to pass them."""

import re
from itertools import zip_longest
from typing import Any

from opscope_converters.tosa.mlir.attributes import SYMBOL, WORD, AttributeParser, symbol_name
from opscope_converters.tosa.mlir.cursor import LOOSE_STRING
from opscope_converters.tosa.mlir.idioms import CALLS, CONSTANTS, TERMINATORS
from opscope_converters.tosa.mlir.syntax import Function, Malformed, Operation, Region, Type, Value

VALUE_NAME = r"%[\w$.-]++"
RESULTS = rf"(?<!,)(?<!, ){VALUE_NAME}(?::\d{{1,3}})?(?:\s*,\s*{VALUE_NAME}(?::\d{{1,3}})?){{0,255}}+\s*="
_RESULTS = re.compile(RESULTS)
_RESULT = re.compile(rf"({VALUE_NAME})(?::(\d+))?")
_VALUE = re.compile(rf"{VALUE_NAME}(?:#\d+)?")
_OPERATION_NAME = re.compile(r'"[\w$.]+"|[A-Za-z_][\w$.]*')
_KEYWORD_ATTRIBUTE = re.compile(r"(?!loc\b)([a-z_]\w*)\s*([(<])")
_CONSTANT_VALUE = re.compile(r"dense|opaque|true|false|-?\d")
_LABEL = re.compile(r"\^[\w$.-]+")
_LOCATION = re.compile(r"loc\s*(?=\()")
_ELLIPSIS = re.compile(r"\[?(?:\.{3,}|\N{HORIZONTAL ELLIPSIS})[^\n]*")
_VISIBILITY = re.compile(r"(?:private|public|nested)\b")
# The custom form of another dialect ends where, outside all brackets, the next operation starts.
_NEXT_OPERATION = (
    rf'(?<=\s){RESULTS}\s*"?[a-z_]\w*\.|\n[ \t]*(?:{RESULTS}|\^|"?[a-z_]\w*\.\w|return\b|call\b|\.\.\.|```)'
)
_FOREIGN_TOKEN = re.compile(
    rf"(?P<next>{_NEXT_OPERATION})|(?P<value>{_VALUE.pattern})|(?P<opens>[(\[{{])|(?P<closes>[)\]}}])"
    rf"|{LOOSE_STRING}|//[^\n]*"
)


class Parser(AttributeParser):
    """A cursor that reads operations."""

    def custom_function(self) -> Function | None:
        """From its keyword on. A declaration without a body gives None."""
        start = self.offset
        self.require(WORD, "func.func")
        self.take(_VISIBILITY)
        name = symbol_name(self.require(SYMBOL, "the function's name")[0])
        self.expect("(")
        arguments, results = self.items(self._parameter, ")"), []
        if self.accept("->"):
            results = self.items(self._parameter, ")") if self.accept("(") else [(Value("", self.type()), "")]
        if self.accept("attributes"):
            self.dictionary()
        if not self.is_at("{"):
            if arguments and arguments[0][0].name and self.is_at(("%", "return")):
                raise self.missing("'{'")
            return None
        body = self._region([value for value, _ in arguments])
        argument_names, result_names = [name for _, name in arguments], [name for _, name in results]
        return Function(name, start, body, argument_names, result_names, [value.type for value, _ in results])

    def generic_function(self) -> Function | None:
        operation = self.operation()
        if not (operation.regions and operation.regions[0].operations):
            return None

        def tensor_names(key: str) -> list[str]:
            attributes = operation.attributes.get(key)
            return list(map(_tensor_name, attributes)) if isinstance(attributes, list) else []

        name = operation.attributes.get("sym_name")
        name = name.decode(errors="replace") if isinstance(name, bytes) else "main"
        result_types: list[Type | None] = []
        match operation.attributes.get("function_type", operation.attributes.get("type")):
            case [list(), list() as results]:
                result_types = [type if isinstance(type, Type) else None for type in results]
        body = operation.regions[0]
        return Function(name, operation.start, body, tensor_names("arg_attrs"), tensor_names("res_attrs"), result_types)

    def operation(self) -> Operation:
        start, results = self.offset, list[Value]()
        if listed := self.take(_RESULTS):
            for name, count in _RESULT.findall(listed[0]):
                results += [Value(f"{name}#{number}") for number in range(int(count))] if count else [Value(name)]
        name = self.require(_OPERATION_NAME, "an operation")[0]
        operation = Operation(name.strip('"'), start, results=results)
        if name.startswith('"') and self.is_at("("):
            self._generic(operation)
        elif operation.name in TERMINATORS:
            self._terminator(operation)
        elif operation.name.startswith("tosa.variable"):
            self._variable(operation)
        elif operation.is_tosa:
            self._tosa(operation)
        elif operation.name in CONSTANTS and self.peek(_CONSTANT_VALUE):
            operation.attributes["value"] = self.attribute()
            self._foreign(operation)
        elif operation.name.startswith("check."):
            self._check(operation)
        else:
            if operation.name in CALLS and (callee := self.take(SYMBOL)):
                operation.attributes["callee"] = symbol_name(callee[0])
            self._foreign(operation)
        operation.end = self.last_end
        self._skip_location()
        return operation

    def _generic(self, operation: Operation) -> None:
        self.expect("(")
        operation.operands = self.items(self._value, ")")
        if self.is_at("["):  # successors
            self.bracketed()
        self._properties(operation)
        if self.accept("("):
            operation.regions = self.items(lambda: self._region([]), ")")
        self._attributes(operation)
        self.expect(":")
        self._signature(operation)

    def _tosa(self, operation: Operation) -> None:
        if operation.name in ("tosa.cond_if", "tosa.while_loop"):
            self._control_flow(operation)
            return
        operation.operands = self.items(self._value, ")") if self.accept("(") else self._values()
        self._properties(operation)
        while keyword := self.take(_KEYWORD_ATTRIBUTE):
            operation.attributes[keyword[1]] = self.attribute()
            operation.properties.add(keyword[1])
            self.expect(")" if keyword[2] == "(" else ">")
        self._attributes(operation)
        self.expect(":")
        self._signature(operation)

    def _control_flow(self, operation: Operation) -> None:
        def binding() -> tuple[Value, Value]:
            argument = self._value()
            self.expect("=")
            return argument, self._value()

        condition = self._values()
        bindings = self.items(binding, ")") if self.accept("(") else []
        types = []
        if self.accept(":"):
            types = [self.type()] if condition and not self.is_at("(") else []
            types += self.types() if self.is_at("(") else []
        operation.operands = _with_types([*condition, *(operand for _, operand in bindings)], types)
        self._set_results(operation, self.types() if self.accept("->") else [])
        arguments = _with_types([argument for argument, _ in bindings], types[len(condition) :])
        operation.regions.append(self._region(arguments))
        if self.accept("else") or self.accept("do"):
            operation.regions.append(self._region(arguments))
        self.accept("attributes")
        self._attributes(operation)

    def _variable(self, operation: Operation) -> None:
        operation.attributes["name"] = symbol_name(self.require(SYMBOL, "the variable's name")[0])
        self.accept(",")
        operation.operands = self._values()
        self._attributes(operation)
        if self.accept("="):
            operation.attributes["initial_value"] = self.attribute()
            return
        self.expect(":")
        type = operation.attributes["type"] = self.type()
        operation.operands = _with_types(operation.operands, [type])
        operation.results = _with_types(operation.results, [type])

    def _terminator(self, operation: Operation) -> None:
        self._attributes(operation)
        if operands := self._values():
            self._attributes(operation)
            types: list[Type] = []
            while self.accept("," if types else ":"):
                types += self.types()
            operation.operands = _with_types(operands, types)

    def _check(self, operation: Operation) -> None:
        def argument() -> None:
            if self.is_at("%"):
                operation.operands.append(self._value())
            else:
                name = self.require(WORD, "a name")[0] if self.is_at(("atol", "rtol", "tolerance")) else "value"
                self.accept("=")
                operation.attributes[name] = self.attribute()

        if self.is_at("<"):  # the device
            self.bracketed()
        self.expect("(")
        self.items(argument, ")")
        self._attributes(operation)
        if self.accept(":"):
            type = self.type()
            operation.operands = [Value(operand.name, type) for operand in operation.operands]

    def _foreign(self, operation: Operation) -> None:
        """Its grammar is unknown. Any value that it names may be an operand, and later uses type its results."""
        depth, end = 0, self.end
        position = self.last_end
        while token := _FOREIGN_TOKEN.search(self.text, position, self.end):
            depth += bool(token["opens"]) - bool(token["closes"])
            if depth < 0 or (token["next"] and depth == 0):
                end = token.start()
                break
            if token["value"]:
                operation.operands.append(Value(token["value"]))
            position = token.start() + 1 if token["next"] else token.end()
        self.move_to(self.last_end + len(self.text[self.last_end : end].rstrip()))

    def _region(self, arguments: list[Value]) -> Region:
        region = Region(arguments)
        self.expect("{")
        if self.take(_LABEL):
            region.arguments = [value for value, _ in self.items(self._parameter, ")")] if self.accept("(") else []
            self.expect(":")
        with self.nested():
            while not self.accept("}"):
                is_complete = bool(region.operations) and region.operations[-1].name in TERMINATORS
                if self.take(_ELLIPSIS):
                    region.is_abridged = True
                elif self.take(_LABEL):  # a further block, which only another dialect's branch leads to
                    if self.is_at("("):
                        self.bracketed()
                    self.expect(":")
                elif is_complete and (self.is_at_end or self.is_at("```")):  # pasted without its last brace
                    break
                elif self.is_at_end:
                    raise self.missing("'}'")
                else:
                    region.operations.append(self.operation())
        return region

    def _parameter(self) -> tuple[Value, str]:
        """An argument or a result in a signature, and its `tosa.tensor_name`."""
        name = ""
        if self.is_at("%"):
            name = self._value().name
            self.expect(":")
        value = Value(name, self.type())
        tensor_name = _tensor_name(self.dictionary()) if self.is_at("{") else ""
        self._skip_location()
        return value, tensor_name

    def _signature(self, operation: Operation) -> None:
        is_list, types = self.is_at("("), self.types()
        if self.accept("->"):
            result_types = self.types()
        elif is_list:
            raise self.missing("'->'")
        else:  # one type for all
            types, result_types = [types[0] for _ in operation.operands], types
        if len(types) != len(operation.operands):
            cause = f"{operation.name} lists {len(types)} types for {len(operation.operands)} operands"
            raise Malformed(operation.start, cause)
        operation.operands = _with_types(operation.operands, types)
        self._set_results(operation, result_types)

    def _set_results(self, operation: Operation, types: list[Type]) -> None:
        """A result need not be given a name."""
        if not operation.results:
            operation.results = [Value(f"%result{operation.start}_{number}") for number in range(len(types))]
        if len(types) != len(operation.results):
            cause = f"{operation.name} lists {len(types)} types for {len(operation.results)} results"
            raise Malformed(operation.start, cause)
        operation.results = _with_types(operation.results, types)

    def _properties(self, operation: Operation) -> None:
        if self.accept("<"):
            operation.attributes |= self.dictionary()
            operation.properties |= set(operation.attributes)
            self.expect(">")

    def _attributes(self, operation: Operation) -> None:
        if self.is_at("{"):
            operation.attributes |= self.dictionary()

    def _value(self) -> Value:
        if self.accept("<<UNKNOWN SSA VALUE>>") or self.accept("<<NULL VALUE>>"):  # as a compiler's error prints one
            return Value(f"%unknown{self.last_end}")
        return Value(self.require(_VALUE, "a value such as %0")[0])

    def _values(self) -> list[Value]:
        values = [self._value()] if self.is_at("%") and not self.peek(_RESULTS) else []
        while values and self.accept(","):
            values.append(self._value())
        return values

    def _skip_location(self) -> None:
        if self.take(_LOCATION):
            self.bracketed()


def _with_types(values: list[Value], types: list[Type]) -> list[Value]:
    return [Value(value.name, type) for value, type in zip_longest(values, types[: len(values)])]


def _tensor_name(attributes: Any) -> str:
    name = attributes.get("tosa.tensor_name") if isinstance(attributes, dict) else None
    return name.decode(errors="replace") if isinstance(name, bytes) else ""
