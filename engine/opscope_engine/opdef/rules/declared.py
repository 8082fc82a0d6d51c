"""The rules that follow from a signature, and the order in which all of an operator's rules are asked."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from opscope_engine.ir.edits import SetAttribute, SetType
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.wording import bracketed, listed
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument, Port
from opscope_engine.opdef.signature import Attribute, TensorSlot
from opscope_engine.tape import NotKnown


def check(operator: Operator) -> list[Finding]:
    """Causes come before consequences. A rule that needs a value which is not known stays quiet."""
    wrong_ranks = list(_ranks(operator))
    findings = [*wrong_ranks, *_types(operator)]
    on_shapes = [] if wrong_ranks else [_axes(operator), operator.shape_findings()]
    for stage in (operator.findings(), *on_shapes, operator.closing_findings()):
        with suppress(NotKnown):
            for finding in stage:
                findings.append(finding)
    return findings


def called(port: Port) -> str:
    """A tensor by its slot and, where that says more, its name."""
    return port.slot if port.name == port.slot else f"{port.slot} ({port.name})"


def _slot(operator: Operator, port: Port) -> TensorSlot[object]:
    slot = operator.slots(operator.version)[port.slot]
    assert isinstance(slot, TensorSlot)
    return slot


def _ranks(operator: Operator) -> Iterator[Finding]:
    for port in operator.ports:
        slot, ranks = _slot(operator, port), operator.ranks(port)
        if port.sizes is None or ranks is None or ranks[0] <= port.rank <= ranks[1]:
            continue
        low, high = ranks
        allowed = str(low) if low == high else f"{low} to {high}"
        rows = (
            LineupRow(called(port), port.sizes, wrong=tuple(range(high, port.rank))),
            LineupRow(
                "needs", slot.axes or ("any",) * (high if port.rank > high else low), tuple(range(port.rank, low))
            ),
        )
        yield Finding(
            operator.rule_name(f"rank({port.slot})") or operator.rule_name("WrongRank") or "WrongRank",
            f"{called(port)} has rank {port.rank} but {operator.name} needs rank {allowed}",
            needs=f"rank({port.slot}) = {allowed}" + (f", as in {bracketed(slot.axes)}" if slot.axes else ""),
            here=f"rank({bracketed(port.sizes)}) = {port.rank}",
            tensors=(port.name,),
            picture=LineupPicture(rows),
        )


class _Typed(NamedTuple):
    """A tensor or an attribute that has a type."""

    label: str
    column: str
    type_name: str
    rule: str
    port: Port | None


def _typed(operator: Operator) -> Iterator[_Typed]:
    for port in operator.ports:
        is_input = isinstance(port, Argument)
        name = operator.dialect.type_name(port.tensor, port.dtype if is_input else None)
        if (column := operator.type_column(port)) and name:
            rule = operator.rule_name(f"type({port.slot})") or ("WrongInputType" if is_input else "WrongOutputType")
            yield _Typed(called(port), column, name, rule, port)
    for slot in operator.slots(operator.version).values():
        if isinstance(slot, Attribute) and slot.type and slot.name in operator.bound:
            rule = operator.rule_name(slot.name) or "WrongAttribute"
            yield _Typed(slot.name, slot.type, operator.bound[slot.name], rule, None)


def _types(operator: Operator) -> Iterator[Finding]:
    """Narrows the type table slot by slot, and blames each slot that no remaining row allows."""
    rows = operator.types.rows_in(operator.version)
    settled: dict[str, _Typed] = {}
    blamed = set()
    for typed in _typed(operator):
        if typed.column not in operator.types.columns:
            if typed.type_name not in (allowed := typed.column.split("|")):
                yield _wrong_type(operator, typed, allowed, [])
        elif fitting := [row for row in rows if typed.type_name in row[typed.column]]:
            rows = [{**row, typed.column: (typed.type_name,)} for row in fitting]
            settled.setdefault(typed.column, typed)
        elif (typed.column, typed.type_name) not in blamed:
            blamed.add((typed.column, typed.type_name))
            allowed = list(dict.fromkeys(name for row in rows for name in row[typed.column]))
            yield _wrong_type(operator, typed, allowed, list(settled.values()))
            if not settled:
                return
    operator.type_row = {column: names[0] for column, names in rows[0].items()}


def _wrong_type(operator: Operator, typed: _Typed, allowed: list[str], settled: list[_Typed]) -> Finding:
    premise = f" with {listed(f'{other.type_name} {other.label}' for other in settled)}" if settled else ""
    choices = listed(allowed, "or")
    tensors = () if typed.port is None else (typed.port.name,)
    fix = SetType.here(tensors[0], allowed[0]) if tensors else SetAttribute.here(typed.label, allowed[0])
    return Finding(
        typed.rule,
        f"{typed.label} is {typed.type_name} but {operator.name}{premise} needs {choices}",
        needs=f"type of {typed.label} = {choices}",
        here=f"type of {typed.label} = {typed.type_name}",
        tensors=tensors,
        attributes=() if tensors else (typed.label,),
        fix=(fix,) if len(allowed) == 1 else (),
    )


def _axes(operator: Operator) -> Iterator[Finding]:
    """Axes of the same name have the same size."""
    uses: dict[str, list[tuple[Port, int, int]]] = {}
    for port in operator.ports:
        for position, (axis, size) in enumerate(zip(operator.axes(port), port.sizes or (), strict=False)):
            if size is not None:
                uses.setdefault(axis, []).append((port, position, size))
    for axis, found in uses.items():
        first = found[0][0]
        wanted = int(axis) if axis.isdecimal() else found[0][2]
        for port, position, size in [use for use in found if use[2] != wanted][:1]:
            if axis.isdecimal():
                message = f"axis {position} of {called(port)} has size {size} but must have size {axis}"
            else:
                message = f"{axis} is {wanted} in {called(first)} but {size} in {called(port)}"
            rows = tuple(LineupRow(called(user), user.sizes or (), (at,), operator.axes(user)) for user, at, _ in found)
            yield Finding(
                operator.rule_name(axis) or "OperandShapeMismatch",
                message,
                needs=", ".join(f"{user.slot} is {bracketed(operator.axes(user))}" for user, _, _ in found),
                here=", ".join(f"{user.slot} is {bracketed(user.sizes or ())}" for user, _, _ in found),
                tensors=tuple(dict.fromkeys((first.name, port.name))),
                picture=LineupPicture(rows),
            )
