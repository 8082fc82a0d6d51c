"""A TOSA operation's name and attributes, as opscope's operators spell them."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

from opscope_converters.tosa.mlir.elements import dense_values, element_type, number_value
from opscope_converters.tosa.mlir.spelling import ENUM_VALUES, FORMER_NAMES, QUANTIZATION_INFO
from opscope_converters.tosa.mlir.syntax import Dense, Number, Operation, Type
from opscope_converters.tosa.numbering import numbering
from opscope_engine.dialects import dialect_named
from opscope_engine.ir.errors import Unsupported

_FORMER_OPERATORS = {"DIV": "INTDIV", "INT_DIV": "INTDIV", "REDUCE_PROD": "REDUCE_PRODUCT"}
_ENUM_VALUES = {spelled: value for value, spelled in ENUM_VALUES.items()}
_FORMER_ATTRIBUTES = {"quantization_info", "config", "identifier", *FORMER_NAMES.values()}
_DYNAMIC = -(1 << 63)  # how MLIR holds a "?", which some converters let into a list of sizes
# A graph file may leave these out where they are 0 or false.
_REQUIRED_BY_MLIR = ("axis", "round", "scale32", "per_channel", "inverse")
_MOST_LISTED = 1 << 16


def operator_name(operation: Operation) -> str:
    """Another dialect's operator keeps its own name, by which it is unsupported."""
    if not operation.is_tosa:
        return operation.name
    name = operation.name.removeprefix("tosa.").replace(".", "_").upper()
    return _FORMER_OPERATORS.get(name, name)


def operator_attributes(operation: Operation) -> dict[str, Any]:
    """Those that mean something in some version. Tools hang others on an operation for their own use."""
    op = operator_name(operation)
    if op not in dialect_named("tosa").operators:
        return {}
    kinds = _attribute_kinds(op)
    if op == "RESIZE" and "output_size" in operation.attributes:
        raise Unsupported("this RESIZE has output_size and stride, as before TOSA 0.40, which opscope does not read")
    if op == "CONST" and "sparse" in operation.attributes.values():
        raise Unsupported("opscope does not read a sparse<...> constant; write it as dense<...>")
    if unknown := sorted(operation.properties - set(kinds) - _FORMER_ATTRIBUTES):
        raise Unsupported(f"opscope knows no attribute {unknown[0]} of {op}")
    given = {name: operation.attributes.get(FORMER_NAMES.get(name, name)) for name in kinds if name != "accum_dtype"}
    attributes = {
        name: _value(name, kinds[name], value, operation.start) for name, value in given.items() if value is not None
    }
    if "identifier" in operation.attributes:
        attributes["operator_name"] = _value("identifier", "s", operation.attributes["identifier"], operation.start)
    if isinstance(shape := attributes.get("output_shape"), list) and -1 in shape:  # left to the result's type
        del attributes["output_shape"]
    return _zero_points(op, operation) | attributes


def lacking_attributes(operation: Operation) -> list[str]:
    kinds = _attribute_kinds(operator_name(operation)) if operation.is_tosa else {}
    return [name for name in _REQUIRED_BY_MLIR if name in kinds and name not in operation.attributes]


def misspelt_attributes(operation: Operation) -> dict[str, str]:
    """Those that mean nothing to the operator, each with one that it nearly is and that is not given."""
    kinds = _attribute_kinds(operator_name(operation)) if operation.is_tosa else {}
    absent = [name for name in kinds if FORMER_NAMES.get(name, name) not in operation.attributes]
    strangers = [name for name in operation.attributes if name not in kinds and name not in _FORMER_ATTRIBUTES]
    return {name: meant for name in strangers for meant in get_close_matches(name, absent, 1, 0.8)}


@cache
def _attribute_kinds(op: str) -> Mapping[str, str]:
    fields = (field for version in ("0.80", "1.1") for field in numbering(version).attributes.get(op, "").split())
    return dict(field.split(":") for field in fields)


def _zero_points(op: str, operation: Operation) -> dict[str, Any]:
    info = operation.attributes.get("quantization_info")
    if not isinstance(info, dict):
        return {}
    names = QUANTIZATION_INFO[op][1] if op in QUANTIZATION_INFO else {}
    if op == "PAD":
        names = {"input_zp": "pad_const_int"}
    return {name: _plain(info[former], operation.start) for former, name in names.items() if former in info}


def _value(name: str, kind: str, given: Any, offset: int) -> Any:
    if kind == "B" and isinstance(given, bytes):
        return list(given)
    if kind == "B" and isinstance(given, Number) and given.element in ("i8", "i16"):
        # A signless limit may be written as either of the two numbers that its bits stand for.
        number, span = number_value(given, offset), 1 << int(given.element[1:])
        return number - span if span // 2 <= number < span else number
    value = _plain(given, offset)
    if isinstance(value, list) and name in ("new_shape", "size", "output_shape"):
        return [-1 if size == _DYNAMIC else size for size in value]
    if not isinstance(value, str):
        return value
    if kind == "type":
        return element_type(Type(value))[0]
    if name == "block_size" and (size := value.removeprefix("BLOCK_SIZE_")).isdecimal():
        return int(size[:9])
    return value if kind == "s" else _ENUM_VALUES.get(value, value)


def _plain(given: Any, offset: int) -> Any:
    match given:
        case Number():
            return number_value(given, offset)
        case bytes():
            return given.decode(errors="replace")
        case Type():
            return given.element
        case Dense():
            values = dense_values(given, {})
            return None if values is None or values.size > _MOST_LISTED else values.ravel().tolist()
        case list():
            return [_plain(item, offset) for item in given]
        case dict():
            return "{...}"
    return given
