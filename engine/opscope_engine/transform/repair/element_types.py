"""Changes that bring an operator's types to a row of its type table."""

from collections.abc import Iterator
from itertools import product

from opscope_engine.ir.dtypes import DType
from opscope_engine.ir.edits import Edit, SetAttribute, SetType
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.signature import Attribute
from opscope_engine.transform.repair.fault import Change, Fault

_MOST_ROWS = 5


def type_changes(fault: Fault, operator: Operator) -> Iterator[Change]:
    """The rows that need the fewest edits come first, and of those the ones whose types are most alike."""
    dialect, slots, table = operator.dialect, operator.slots(operator.version), operator.types
    ports = [(port, column) for port in operator.ports if (column := operator.type_column(port))]
    attributes = [(name, s.type) for name, s in slots.items() if isinstance(s, Attribute) and s.type]

    def conformed(chosen: dict[str, str]) -> tuple[int, float, Change]:
        edits, distance = list[Edit](), 0.0
        for port, column in ports:
            allowed = [chosen[column]] if column in chosen else column.split("|")
            if dialect.type_name(port.tensor) not in allowed:
                edits.append(SetType(fault.site.block, port.name, allowed[0]))
                distance += _distance(port.tensor.dtype, dialect.types[allowed[0]])
        for name, column in attributes:
            if operator.bound.get(name, chosen[column]) != chosen[column]:
                edits.append(SetAttribute(*fault.site, name, chosen[column]))
        return len(edits), distance, tuple(dict.fromkeys(edits))

    rows = [row.values() for row in table.rows_in(operator.version)] if table.columns else [{}.values()]
    choices = [conformed(dict(zip(table.columns, names, strict=True))) for row in rows for names in product(*row)]
    changes = list(dict.fromkeys(change for *_, change in sorted(choices, key=lambda choice: choice[:2])))
    if changes and changes[0]:
        yield from changes[:_MOST_ROWS]


def _distance(old: DType | None, new: DType) -> float:
    """Changing kind is worst, and losing bits is worse than gaining them."""
    if old is None:
        return 0
    return 100 * (old.is_float != new.is_float) + max(new.bits - old.bits, 2 * (old.bits - new.bits))
