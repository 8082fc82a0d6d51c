"""The rule on an `axis` attribute."""

from collections.abc import Iterator

from opscope_engine.ir.edits import SetAttribute
from opscope_engine.ir.findings import Finding, LineupPicture, LineupRow
from opscope_engine.ir.versions import Version
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.rules.declared import called


def axis_findings(axis: int, tensor: Argument, version: Version) -> Iterator[Finding]:
    """A tensor of rank 0 counts as having axis 0."""
    last = max(tensor.rank, 1) - 1
    if not 0 <= axis <= last:
        too_large = "AxisRankEqualsLength" if axis == tensor.rank and version >= "1.1" else "AxisLargerRank"
        yield Finding(
            "AxisSmallerZero" if axis < 0 else too_large,
            f"axis is {axis} but {called(tensor)} has " + (f"axes 0 to {last}" if last else "only axis 0"),
            needs=f"0 <= axis < rank({tensor.slot})",
            here=f"axis = {axis}, rank({tensor.slot}) = {tensor.rank}",
            tensors=(tensor.name,),
            attributes=("axis",),
            fix=(SetAttribute.here("axis", max(axis + last + 1, 0) if axis < 0 else last),),
            picture=LineupPicture((LineupRow(called(tensor), tensor.shape, axes=tuple(map(str, range(tensor.rank)))),)),
        )
