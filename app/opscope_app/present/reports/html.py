"""One page that shows a case without opscope, a server or a network."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import htpy as h
from markupsafe import Markup

from opscope_app.installation import asset
from opscope_app.present.figures.diagnosis import assessment_banner, assessment_card
from opscope_app.present.figures.errors import mismatch_sums, worst
from opscope_app.present.figures.graph import graph_frame, graph_svg
from opscope_app.present.figures.graph_boxes import tensor_ids
from opscope_app.present.figures.graph_marks import mark_styles, node_tones
from opscope_app.present.figures.heatmap import still_stage, still_stage_assets
from opscope_app.present.figures.panels import TensorDisplay
from opscope_app.present.figures.slicing import Slicing
from opscope_app.present.figures.statistics import statistics
from opscope_app.present.figures.verdict import banner, finding_card, judgement_card
from opscope_app.present.inspection import Inspection, Scope
from opscope_engine import Assessment, Report
from opscope_engine.explain.assess import assess_expected, explain
from opscope_engine.ir.case import Outcome
from opscope_engine.ir.edits import Edit
from opscope_engine.ir.wording import listed
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.transform.repair import can_repair, repair

_MOST_TENSORS, _MOST_BLOCKS, _MOST_FINDINGS = 24, 8, 100
_PANEL = (960, 420)
_SHOW_GRAPHS = """for (const frame of document.querySelectorAll(".canvas"))
  Object.assign(new GraphView(frame), { focus: frame.parentElement.dataset.focus }).load();"""
_NO_NETWORK = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"


def html_report(
    inspection: Inspection, file: str, assessment: Assessment | None = None, edits: Sequence[Edit] = (), seed: int = 0
) -> bytes:
    report = inspection.report
    if assessment and assessment.wrong_layers and not assessment.is_diagnosed:
        assessment = explain(assessment)
    scopes = [scope for name in report.case.graph.blocks if (scope := inspection.first_run(name))]
    shown = _displays(inspection, assessment)
    tensors = [_tensor_card(each) for each in islice(shown, _MOST_TENSORS)]
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(http_equiv="Content-Security-Policy", content=_NO_NETWORK),
        h.title[f"opscope: {report.case.name}"],
        h.style[Markup(asset("figures.css") + asset("graph.css") + asset("report.css"))],
        h.script(type="module")[Markup(asset("graph.js") + _SHOW_GRAPHS)],
        bool(tensors) and still_stage_assets(),
    ]
    body = h.body(".opscope.in-document")[
        h.h1[report.case.name],
        assessment_banner(assessment) if assessment else banner(report, file),
        h.p(".muted")[f"opscope's own run of {file}. {verdict_sentence(report)}."] if assessment else None,
        h.p(".muted")[" ".join(report.notes), bool(edits) and f" The file's graph is edited: {listed(edits)}."],
        bool(report.synthetic) and h.p(".muted")[f"The values of {listed(report.synthetic)} come from seed {seed}."],
        assessment_card(assessment, "The backend") if assessment else _expected_values_card(report),
        _repair_card(report),
        [finding_card(inspection, finding) for finding in report.findings[:_MOST_FINDINGS]],
        [judgement_card(name, comparison) for name, comparison in report.comparisons.items() if not assessment],
        [_graph_section(inspection, scope, assessment, n) for n, scope in enumerate(scopes[:_MOST_BLOCKS])],
        bool(tensors) and [h.h2["Tensors"], tensors],
        next(shown, None) is not None and h.p(".muted")[f"Only the first {_MOST_TENSORS} tensors are shown."],
    ]
    return str(h.html(lang="en")[head, body]).encode(errors="replace")


def _graph_section(inspection: Inspection, scope: Scope, assessment: Assessment | None, number: int) -> h.Element:
    """It opens on the backend's first wrong tensor."""
    tones = node_tones(inspection, scope, assessment) if assessment else {}
    first_wrong = tensor_ids(inspection, scope).get(assessment.first_wrong or "") if assessment else None
    return h.section(id=f"graph-{number}", data_focus=first_wrong)[
        h.h2[f"Graph: {scope.block}"],
        h.style[Markup(mark_styles(tones, within=f"#graph-{number}"))],
        graph_frame(graph_svg(inspection, scope, _PANEL)),
    ]


def _expected_values_card(report: Report) -> h.Node:
    if report.findings or report.synthetic or all(comparison.passed for comparison in report.comparisons.values()):
        return None
    return assessment_card(assess_expected(report), "The file's expected values, taken for a backend's")


def _repair_card(report: Report) -> h.Node:
    if report.outcome is not Outcome.ERROR or not can_repair(report.case):
        return None
    if (found := repair(report.case)) is None:
        return h.p(".muted")["opscope finds no small change that makes this graph valid."]
    return h.section(".card")[h.b["Repair: "], f"{listed(found.edits)}. Checked: the graph then runs."]


def _displays(inspection: Inspection, assessment: Assessment | None) -> Iterator[TensorDisplay]:
    """Those that are compared come first."""
    given, expected = assessment.comparisons if assessment else {}, inspection.report.comparisons
    for address in dict.fromkeys((*given, *expected, *inspection.tensors(inspection.entry))):
        view, comparison = inspection.tensor(address), given.get(address) or expected.get(address)
        values = inspection.values(view) if view else None
        if view and values is not None and values.size > (comparison is None):
            shown = TensorDisplay(view, values, title=" ").against(comparison)
            yield replace(shown, titles=("Reference", "The backend")) if address in given else shown


def _tensor_card(shown: TensorDisplay) -> h.Element:
    view, comparison = shown.view, shown.comparison
    slicing = Slicing.natural(shown.values.shape, view.axes)
    if comparison and comparison.mismatched:
        slicing = replace(slicing, at=worst(comparison))
    place = listed(f"{view.axes[axis]} = {slicing.at[axis]}" for axis in slicing.sliced_axes(shown.budget))
    return h.section(".card")[
        h.h4[view.title, h.span(".tag")[view.kind], h.span(".tag")[view.type_text]],
        h.p(".muted")[view.quantization_text, place and f" The slice at {place}."],
        still_stage(shown.scene(slicing)),
        mismatch_sums(comparison, view.axes) if comparison and comparison.mismatched else statistics(shown.values),
    ]
