"""Takes a backend's tensors for those of a run: by address, in the tensor's type and shape."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
from numpy.typing import ArrayLike

from opscope_engine.execute.lowering import Lowering
from opscope_engine.ir.block_scaling import without_scale_names
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.data import as_numbers
from opscope_engine.ir.dtypes import Array, DType
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.ir.rounding import round_float
from opscope_engine.ir.wording import bracketed, counted, listed
from opscope_engine.judge.report import Report
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.opdef.dialect import BoundValue
from opscope_engine.opdef.signature import Meaning


def judgeable(report: Report) -> Lowering:
    """Raises unless the case ran on inputs that a backend can have had too."""
    if report.outcome is not Outcome.VALID or report.lowering is None:
        error = Unsupported if report.outcome is Outcome.UNSUPPORTED else Unreadable
        raise error(f"this case has no right result to compare with. {verdict_sentence(report)}")
    if report.synthetic:
        raise Unreadable(
            f"the file has no values for {listed(report.synthetic)}, so opscope's result comes from synthetic inputs, "
            "which your backend did not see. Supply the inputs that it ran on (--input NAME=PATH)"
        )
    return report.lowering


def only_output(report: Report) -> str:
    entry = report.case.graph.entry
    outputs = list(dict.fromkeys(without_scale_names(entry, entry.outputs)))
    if len(outputs) != 1:
        raise Unreadable(
            f"the graph has {counted(len(outputs), 'output')}, so say which is meant: {listed(outputs, 'or')}"
        )
    return outputs[0]


def tensor_at(report: Report, address: str) -> BoundValue:
    tensors = judgeable(report).tensors
    if (found := tensors.get(report.case.graph.entry.name_for(address))) and found.value.is_known:
        return found
    known = [name for name, bound_value in tensors.items() if bound_value.value.is_known]
    some = get_close_matches(str(address), known, 5) or report.case.graph.entry.outputs[:5]
    raise Unreadable(f"the graph has no tensor called {address!r}; try {listed(some, 'or')}")


def take(given: ArrayLike, bound_value: BoundValue) -> Array:
    """Integers are taken by value. A float64 is taken for a decimal that stands for the nearest value of the type.

    Flat values get the tensor's shape. Any other shape stays, to be judged.
    """
    (dtype, shape), address = bound_value.value.type, bound_value.scope + bound_value.tensor.name
    values = as_numbers(given, address)
    if isinstance(given, Sequence) and values.ndim == 1 and values.size != bound_value.value.size:
        declared, count = counted(bound_value.value.size, "value"), counted(values.size, "value")
        raise Unreadable(f"{address} is {bracketed(shape)} and has {declared}, but the list has {count}")
    if (isinstance(given, Sequence) and values.ndim == 1) or _is_flattened(values, bound_value):
        values = values.reshape(shape)
    if dtype.is_float and (values.dtype.kind != "f" or values.itemsize > 4):
        return round_float(values, dtype).astype(dtype.storage)
    if dtype.bits == 64 and values.dtype.kind == "f" and dtype.is_integer and _are_whole(values, dtype):
        return values.astype(dtype.storage)  # beyond 2^53, NumPy would round the right values to compare them
    is_unsigned = _is_set(bound_value, Meaning.UNSIGNED_RESULT)
    if is_unsigned and dtype.is_signed and values.dtype.kind in "iu":
        wide = values.astype(np.int64)  # the tensor holds the same bits under a signed type
        return np.where((dtype.max < wide) & (wide < 1 << dtype.bits), wide - (1 << dtype.bits), wide)
    return values


def _are_whole(values: Array, dtype: DType) -> bool:
    return bool(((values >= float(dtype.min)) & (values < float(dtype.max)) & (np.floor(values) == values)).all())


def _is_flattened(actual: Array, bound_value: BoundValue) -> bool:
    """A reduction that has lost the axes that it should keep only looks flattened."""
    keeps = _is_set(bound_value, Meaning.KEEPS_AXES)
    is_squeezed = actual.shape == tuple(size for size in bound_value.value.shape if size != 1)
    return actual.ndim <= 1 and actual.size == bound_value.value.size and not (keeps and is_squeezed)


def _is_set(bound_value: BoundValue, meaning: Meaning) -> bool:
    """Whether the tensor's producer has a true attribute of that meaning."""
    if (producer := bound_value.producer) is None:
        return False
    return any(
        slot.means is meaning and producer.bound.get(slot.name) for slot in producer.slots(producer.version).values()
    )
