"""Changes of the lists that a finding blames, beyond the one that it may propose itself."""

from collections.abc import Iterator

from opscope_engine.ir.edits import SetAttribute, SetShape
from opscope_engine.ir.findings import WindowPicture
from opscope_engine.ir.window import Window
from opscope_engine.opdef.operator import Operator
from opscope_engine.opdef.ports import Argument
from opscope_engine.opdef.signature import Meaning
from opscope_engine.transform.repair.fault import Change, Fault

Ints = tuple[int, ...]


def attribute_changes(fault: Fault, operator: Operator) -> Iterator[Change]:
    picture, blamed = fault.finding.picture, fault.finding.attributes
    if isinstance(picture, WindowPicture) and all(axis.can_step for axis in picture.axes):
        for name, slot in operator.slots(operator.version).items():
            if slot.means is Meaning.PADDING:
                yield from _window_changes(fault, operator, picture.axes, name)
    for name in blamed:
        given = operator.bound.get(name)
        if isinstance(given, Argument) and given.is_known and given.dtype.is_integer:
            given = given.ints()
        if isinstance(given, tuple):
            neutral = [(0,) * len(given), (1,) * len(given)]
            lists = neutral if fault.finding.fix else [*_lists(given, operator), *neutral]
            yield from ((SetAttribute(*fault.site, name, values),) for values in lists if values != given)


def _lists(given: Ints, operator: Operator) -> Iterator[Ints]:
    """A list has one or two values for each axis, and may well be a shape or an order of the axes."""
    rank = operator.arguments[0].rank
    for length in (rank, 2 * rank):
        if length != len(given):
            yield from ((*given, *(filler,) * length)[:length] for filler in (0, 1))
            yield given[-length:]
    yield tuple(axis for axis in dict.fromkeys((*given, *range(rank))) if 0 <= axis < rank)
    for sizes in (*(output.sizes for output in operator.outputs[:1]), operator.arguments[0].sizes):
        yield tuple(size or 1 for size in sizes or ())


def _window_changes(fault: Fault, operator: Operator, window: Window, padding: str) -> Iterator[Change]:
    """Ways to let the kernel's last position end where the padded input does, and to give it room."""
    surpluses = [axis.travel % axis.stride if axis.travel >= 0 else axis.travel for axis in window]
    if not any(surpluses):
        return
    pairs = list(zip(window, surpluses, strict=True))
    less = [(a.before - max(extra - a.after, 0), max(a.after - extra, 0)) for a, extra in pairs]
    more = [(a.before, a.after + -extra % a.stride) for a, extra in pairs]
    earlier = [(a.before + -extra % a.stride, a.after) for a, extra in pairs]
    either = [fewer if min(fewer) >= 0 else added for fewer, added in zip(less, more, strict=True)]
    for pads in (either, more, earlier):
        yield (SetAttribute(*fault.site, padding, tuple(pad for sides in pads for pad in sides)),)
    image = operator.arguments[0]
    sizes = (a.size - extra if a.size > extra else a.size - extra + a.stride for a, extra in pairs)
    yield (SetShape(fault.site.block, image.name, (image.shape[0], *sizes, image.shape[-1])),)
    yield (SetAttribute(*fault.site, "stride", tuple(1 if extra else a.stride for a, extra in pairs)),)
