"""The same case in other element types."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from opscope_engine.execute.lowering import lower
from opscope_engine.ir.block_scaling import is_block_scaled
from opscope_engine.ir.case import Case
from opscope_engine.ir.dtypes import FLOAT16, FLOAT32, INT16, INT32, DType
from opscope_engine.ir.edits import Edit, SetAttribute, SetType
from opscope_engine.ir.errors import Unreadable
from opscope_engine.transform.editing import apply_edits
from opscope_engine.transform.shrink.fitting import fit
from opscope_engine.transform.shrink.shrinker import Shrinker
from opscope_engine.transform.shrink.specimen import Specimen

_MOST_FIXES = 4


def drop_block_scaling(shrinker: Shrinker) -> None:
    """A block-scaled tensor cannot be smaller than a block."""
    scaled = {tensor.type_name for tensor in shrinker.best.block.tensors.values() if is_block_scaled(tensor.type_name)}
    if scaled:
        shrinker.consider(_retyped(shrinker.best, scaled, (FLOAT32, FLOAT16)), "use types without blocks")


def main_type(specimen: Specimen) -> str | None:
    """The type of the first operand that is no setting."""
    operands = (x for operator in specimen.operators.values() for x in operator.arguments if x.name in specimen.data)
    return next((specimen.lowering.dialect.type_name(x.tensor, x.dtype) for x in operands), None)


def with_other_type(specimen: Specimen) -> Specimen | None:
    """With a common type of the same kind in place of its main one, if one is allowed.

    A narrower float is not offered, since it may pass merely by its wider tolerance.
    """
    dialect, old = specimen.lowering.dialect, main_type(specimen)
    if old is None or old not in dialect.types or old in dialect.quantized_types:
        return None
    return _retyped(specimen, {old}, (FLOAT32,) if dialect.types[old].is_float else (INT32, INT16))


def _retyped(specimen: Specimen, old: Collection[str | None], dtypes: Sequence[DType]) -> Specimen | None:
    dialect, block = specimen.lowering.dialect, specimen.block
    names = [name for dtype in dtypes for name, known in dialect.types.items() if known is dtype and name not in old]
    for new in (name for name in names if name not in dialect.quantized_types and not specimen.is_invalid):
        tensors = [tensor.name for tensor in block.tensors.values() if dialect.type_name(tensor) in old]
        edits: list[Edit] = [SetType(block.name, name, new) for name in tensors]
        edits += [SetAttribute(*x.site, x.name, new) for x in specimen.settings if x.site and x.value in old]
        with suppress(Unreadable):
            case = _with_following_types(apply_edits(specimen.case, edits), tensors)
            keeps_its_values = case.inputs.keys() >= set(case.graph.entry.inputs)
            if keeps_its_values and (found := fit(specimen, case)) and found.oddities <= specimen.oddities:
                return found
    return None


def _with_following_types(case: Case, retyped: Collection[str]) -> Case:
    """Other tensors, such as zero points and results, get the types that the findings ask for."""
    for _ in range(_MOST_FIXES):
        fix = next((finding.fix for finding in lower(case.graph, case.inputs).findings), ())
        if not fix or not all(isinstance(edit, SetType) and edit.tensor not in retyped for edit in fix):
            break
        case = apply_edits(case, fix)
    return case
