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
    return _Drafter(inspection, scope, is_detailed).draw()


class _Drafter:
    """The maker of one drawing. Tensors go by their names in the block."""

    def __init__(self, inspection: Inspection, scope: Scope, is_detailed: bool) -> None:
        self.inspection, self.scope, self.is_detailed = inspection, scope, is_detailed
        report, block, ids = inspection.report, inspection.block(scope), tensor_ids(inspection, scope)
        self.tensors = {view.tensor.name: view for view in inspection.tensors(scope).values()}
        self.ids = {name: ids[view.address] for name, view in self.tensors.items()}
        findings = [f for f in report.findings if (f.site.block if f.site else inspection.entry.block) == scope.block]
        self.faulty_sites = {finding.site for finding in findings}
        self.faulty_tensors = {name for finding in findings for name in finding.tensors}
        if scope == inspection.entry:
            self.faulty_tensors |= {name for name, comparison in report.comparisons.items() if not comparison.passed}
        operators = [inspection.operator(scope, position) for position in range(len(block.nodes))]
        self.operators = [view for view in operators if view.site in self.faulty_sites or not _only_declares(view)]
        self.uses = Counter(name for view in self.operators for name in set(view.node.operands))
        results = {name for view in self.operators for name in view.node.outputs}
        self.never_folded = {*results, *block.outputs, *self.faulty_tensors}

    def draw(self) -> Drawing:
        boxes, edges, folded = [], [], set[str]()
        for view in self.operators:
            scalars = {setting.tensor for setting in view.settings if setting.tensor}
            operands = [name for name in dict.fromkeys(view.node.operands) if name not in scalars]
            rows = self._foldable(operands)
            boxes.append(box := self._operator_with_rows(view, rows))
            folded |= {*scalars, *rows}
            edges += [(self.ids[name], box.id) for name in operands if name not in rows]
            edges += [(box.id, self.ids[name]) for name in view.node.outputs if name in self.ids]
        if boxes:  # the main operator is the first of those with the most operands
            boxes[max(range(len(boxes)), key=lambda at: len(self.operators[at].node.operands))].style.append("main")
        joined = {end for edge in edges for end in edge}
        tensors = [
            _tensor_box(self.ids[name], view, self._values(name), name in self.faulty_tensors)
            for name, view in self.tensors.items()
            if name in self.faulty_tensors
            or (not view.tensor.is_omitted and (name not in folded or self.ids[name] in joined))
        ]
        drawn = {box.id for box in (*tensors, *boxes)}
        return Drawing([*tensors, *boxes], [edge for edge in edges if drawn.issuperset(edge)])

    def _foldable(self, operands: list[str]) -> list[str]:
        sources = [x for x in operands if x not in self.never_folded and not self.tensors[x].tensor.is_omitted]
        inputs = [name for name in sources if self.tensors[name].kind != "constant" and self.uses[name] == 1]
        many = set(inputs[1:]) if len(inputs) > _MOST_SOURCE_BOXES else set()
        return [name for name in sources if self.tensors[name].kind == "constant" or name in many][:_MOST_FOLDED]

    def _operator_with_rows(self, view: OperatorView, folded: list[str]) -> Box:
        is_faulty = view.site in self.faulty_sites
        is_brief = len(self.operators) > _MOST_IN_FULL and not is_faulty
        box = _operator_box(self.inspection, self.scope, view, is_faulty, is_brief)
        if self.is_detailed:
            box.rows.append(Row(f"inputs [{','.join(view.node.operands)}]"))
        slots = {name: slot for slot, name in view.ports}
        box.rows += [
            _folded_row(self.ids[name], self.tensors[name], slots.get(name, ""), self._values(name))
            for name in folded
            if not is_brief or len(self.tensors[name].shape or ()) > 1
        ]
        return box

    def _values(self, name: str) -> str:
        return _values_text(self.inspection, self.tensors[name], self.is_detailed)


def _only_declares(view: OperatorView) -> bool:
    """As the producer of a constant does."""
    return not view.node.operands and len(view.node.outputs) == 1 and not view.settings and bool(view.summary)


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
