"""Values for the constant operands of a TRANSPOSE or a PAD from before 1.0, where a snippet has the operator alone."""

from math import prod

from opscope_converters.tosa.mlir.syntax import Dense, Operation, Value
from opscope_engine.ir import limits
from opscope_engine.ir.case import DeclaredShape


def fitting_constants(operation: Operation) -> list[tuple[Value, Dense]]:
    """Operands, with values that give the declared result if any do."""
    values = [*operation.operands, *operation.results]
    shapes = [value.type.shape for value in values if value.type and value.type.shape is not None]
    if operation.name not in _LISTS or len(operation.operands) < 2 or len(operation.results) != 1:
        return []
    if len(shapes) < len(values) or None in shapes[1]:
        return []
    limits.NESTING.enforce(max(map(len, shapes)), f"a rank in {operation.name}")
    listed, *fill = operation.operands[1:]
    numbers = _LISTS[operation.name](shapes[0], shapes[-1])
    is_former = listed.type is not None and listed.type.element in ("i32", "i64")
    if not is_former or prod(size or 0 for size in shapes[1]) != len(numbers):
        return []
    texts = [(listed, ", ".join(map(str, numbers))), *((value, "0") for value in fill)]
    return [(value, Dense(operation.start, value.type, text)) for value, text in texts if value.type]


def _permutation(before: DeclaredShape, after: DeclaredShape) -> list[int]:
    """Stated sizes are paired first, and then the other axes, in order."""
    free, sources = list(range(len(before))), dict[int, int]()
    for may_be_open in (False, True):
        for axis, size in enumerate(after[: len(before)]):
            if may_be_open:
                fitting = [x for x in free if (size is None) != (before[x] is None)]
            else:
                fitting = [x for x in free if size is not None and before[x] == size]
            if fitting and axis not in sources:
                sources[axis] = fitting[0]
                free.remove(fitting[0])
    return [sources[axis] if axis in sources else free.pop(0) for axis in range(len(before))]


def _padding(before: DeclaredShape, after: DeclaredShape) -> list[int]:
    growths = [max(new - old, 0) if old and new else 0 for old, new in zip(before, after, strict=False)]
    return [side for growth in growths for side in (growth // 2, growth - growth // 2)]


_LISTS = {"tosa.transpose": _permutation, "tosa.pad": _padding}
