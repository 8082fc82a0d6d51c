"""The rule on an `axis` attribute."""

from collections.abc import Iterator

from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.versions import Version
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called


def axis_findings(axis: int, tensor: Argument, version: Version) -> Iterator[Finding]:
    """Before 1.1, a tensor of rank 0 counts as having axis 0."""
    last = (tensor.rank if version >= "1.1" else max(tensor.rank, 1)) - 1
    if not 0 <= axis <= last:
        too_large = "AxisRankEqualsLength" if axis == tensor.rank and version >= "1.1" else "AxisLargerRank"
        axes = {-1: "no axis", 0: "only axis 0"}.get(last, f"axes 0 to {last}")
        yield Finding(
            "AxisSmallerZero" if axis < 0 else too_large,
            f"axis is {axis} but {called(tensor)} has {axes}",
            needs=f"0 <= axis < rank({tensor.slot})",
            here=f"axis = {axis}, rank({tensor.slot}) = {tensor.rank}",
            tensors=(tensor.name,),
            attributes=("axis",),
            fix=(SetAttribute.here("axis", max(axis + last + 1, 0) if axis < 0 else max(last, 0)),),
            picture=LineupPicture((LineupRow(called(tensor), tensor.shape, axes=tuple(map(str, range(tensor.rank)))),)),
        )
