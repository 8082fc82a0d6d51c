"""What a block's drawing holds: a box for each operator and tensor, with constants folded into their operators."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from opscope_app.present.figures.links import link_attributes
from opscope_app.present.inspection import Inspection, OperatorView, Scope, TensorView

_MOST_SETTINGS, _MOST_FOLDED, _MOST_VALUES = 7, 40, 6
# An operator with more inputs of its own than this, such as an LSTM, has them folded like constants.
_MOST_SOURCE_BOXES = 4
# Beyond so many operators, one that is not at fault shows its weights and no settings.
_MOST_IN_FULL = 30


class Row(NamedTuple):
    """A line of a box. A folded tensor's has that tensor's `id`, and its `name` before the text.

    The `hint` is what appears under the pointer.
    """

    text: str
    link: dict[str, str] | None = None
    id: str = ""
    name: str = ""
    hint: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.text}" if self.name else self.text


@dataclass
class Box:
    """An operator or a tensor. The first row is its title, and `style` has its CSS classes."""

    id: str
    style: list[str]
    link: dict[str, str]
    rows: list[Row] = field(default_factory=list)
    tensor: TensorView | None = None


class Drawing(NamedTuple):
    """Boxes, and the edges between them by their ids."""

    boxes: list[Box]
    edges: list[tuple[str, str]]

    @property
    def texts(self) -> set[tuple[str, str]]:
        """Each row, with the title of its box."""
        return {(box.rows[0].text, str(row)) for box in self.boxes for row in box.rows}


def tensor_ids(inspection: Inspection, scope: Scope) -> dict[str, str]:
    """Names from a file never become ids."""
    return {address: f"t{number}" for number, address in enumerate(inspection.tensors(scope))}


def contrast(inspection: Inspection, other: Inspection, block: str) -> tuple[Drawing, set[tuple[str, str]]]:
    """A block's drawing, and the texts that it alone has. Where the two would read the same, both say more."""
    for is_detailed in (False, True):
        own, others = (drawing_of(x, x.first_run(block) or x.entry, is_detailed) for x in (inspection, other))
        if own.texts != others.texts:
            return own, own.texts - others.texts
    return drawing_of(inspection, inspection.first_run(block) or inspection.entry), set()


def drawing_of(inspection: Inspection, scope: Scope, is_detailed: bool = False) -> Drawing:
    """A detailed one lists each operator's operands, and the first values of long constants."""
    report, block, ids = inspection.report, inspection.block(scope), tensor_ids(inspection, scope)
    views = {view.tensor.name: view for view in inspection.tensors(scope).values()}
    findings = [f for f in report.findings if (f.site.block if f.site else inspection.entry.block) == scope.block]
    faulty_positions = {finding.site.position for finding in findings if finding.site}
    at_fault = {scope.prefix + name for finding in findings for name in finding.tensors}
    at_fault |= {name for name, comparison in report.comparisons.items() if not comparison.passed}
    operators = [inspection.operator(scope, position) for position in range(len(block.nodes))]
    operators = [view for view in operators if view.site.position in faulty_positions or not _only_declares(view)]
    produced = {name for view in operators for name in view.node.outputs}
    uses = Counter(name for view in operators for name in set(view.node.operands))
    boxes, edges, folded = [], [], set[str]()
    for view in operators:
        is_faulty = view.site.position in faulty_positions
        is_brief = len(operators) > _MOST_IN_FULL and not is_faulty
        boxes.append(box := _operator_box(inspection, scope, view, is_faulty, is_brief))
        scalars = {setting.tensor for setting in view.settings if setting.tensor}
        operands = [views[name] for name in dict.fromkeys(view.node.operands) if name not in scalars]
        plain = [x for x in operands if x.tensor.name not in produced and x.address not in at_fault]
        rows = _foldable([x for x in plain if x.tensor.name not in block.outputs and not x.tensor.is_omitted], uses)
        if is_detailed:
            box.rows.append(Row(f"inputs [{','.join(view.node.operands)}]"))
        slots = {name: slot for slot, name in view.ports}
        for x in (x for x in rows if not is_brief or len(x.shape or ()) > 1):
            values = _values_text(inspection, x, is_detailed)
            box.rows.append(_folded_row(ids[x.address], x, slots.get(x.tensor.name, ""), values))
        own = {x.address for x in rows}
        folded |= {ids[address] for address in own} | {ids[scope.prefix + name] for name in scalars}
        edges += [(ids[x.address], box.id) for x in operands if x.address not in own]
        edges += [(box.id, ids[views[name].address]) for name in view.node.outputs if name in views]
    if boxes:
        boxes[max(range(len(boxes)), key=lambda at: len(operators[at].node.operands))].style.append("main")
    folded -= {end for edge in edges for end in edge} | {ids[address] for address in at_fault if address in ids}
    tensors = [
        _tensor_box(ids[view.address], view, _values_text(inspection, view, is_detailed), view.address in at_fault)
        for view in views.values()
        if ids[view.address] not in folded and not (view.tensor.is_omitted and view.address not in at_fault)
    ]
    drawn = {box.id for box in (*tensors, *boxes)}
    return Drawing([*tensors, *boxes], [edge for edge in edges if drawn.issuperset(edge)])


def _only_declares(view: OperatorView) -> bool:
    """As the producer of a constant does."""
    return not view.node.operands and len(view.node.outputs) == 1 and not view.settings and bool(view.summary)


def _foldable(sources: list[TensorView], uses: Counter[str]) -> list[TensorView]:
    inputs = [view for view in sources if view.kind != "constant" and uses[view.tensor.name] == 1]
    many = {view.address for view in inputs[1:]} if len(inputs) > _MOST_SOURCE_BOXES else set()
    return [view for view in sources if view.kind == "constant" or view.address in many][:_MOST_FOLDED]


def _operator_box(inspection: Inspection, scope: Scope, view: OperatorView, is_faulty: bool, is_brief: bool) -> Box:
    settings = [f"{name} = {_tight(text)}" for name, text, _ in view.settings if text not in view.node.subgraphs]
    if len(settings) > _MOST_SETTINGS and not is_faulty:
        settings[_MOST_SETTINGS - 1 :] = [f"and {len(settings) - _MOST_SETTINGS + 1} more"]
    link = link_attributes(block=None if scope == inspection.entry else str(scope), op=view.site.position)
    box = Box(f"o{view.site.position}", ["operator"], link)
    box.rows += [Row(view.node.op, hint="\n".join(settings))] if is_brief else map(Row, (view.node.op, *settings))
    for name in view.node.subgraphs:
        if called := inspection.first_run(name, scope.prefix):
            box.rows.append(Row(f"open {name} \u2192", link_attributes(block=str(called))))
    if is_faulty:
        box.style.append("faulty")
    if not view.summary:
        box.style.append("unknown")
    return box


def _folded_row(id: str, view: TensorView, slot: str, values: str) -> Row:
    """A numbered name, such as const-12, says less than the operand's own."""
    name = view.tensor.label or view.tensor.name
    if slot and any(map(str.isdigit, name)):
        name = slot
    text = f"{view.dtype} {values}" if values else _tight(view.type_text)
    hint = "\n".join(filter(None, (view.title, view.type_text, view.quantization_text, view.kind)))
    return Row(text, link_attributes(tensor=view.address), id, name, hint)


def _tensor_box(id: str, view: TensorView, values: str, is_faulty: bool) -> Box:
    name = view.tensor.label or view.tensor.name
    role = view.slots[0] if len(view.slots) == 1 and view.slots[0].rstrip("12") not in (name, "input") else ""
    about = ", ".join(filter(None, (view.kind if view.kind != "intermediate" else "", role)))
    lines = [name, *filter(None, (_tight(view.type_text), values, *view.quantization_text.split(", "), about))]
    style = ["tensor", *view.kind.split()]
    if is_faulty:
        style.append("faulty")
    return Box(id, style, link_attributes(tensor=view.address), [*map(Row, lines)], view)


def _values_text(inspection: Inspection, view: TensorView, is_detailed: bool) -> str:
    """Empty unless the file gives them, and they are few."""
    values = view.tensor.data
    if values is None and view.scope == inspection.entry and view.address not in inspection.report.synthetic:
        values = inspection.report.inputs.get(view.address)
    if values is None or view.is_computed or values.size == 0 or (values.size > _MOST_VALUES and not is_detailed):
        return ""
    rest = ",\u2026" if values.size > _MOST_VALUES else ""
    return f"= [{','.join(map(str, values.flat[:_MOST_VALUES]))}{rest}]"


def _tight(text: str) -> str:
    return text.replace(", ", ",")
