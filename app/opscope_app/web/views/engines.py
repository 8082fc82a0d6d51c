"""What ran on onnxruntime, what fell back and why, and whether the two engines agree."""

from collections import Counter

import htpy as h

from opscope_app.present.figures.links import link_attributes
from opscope_app.web import browser
from opscope_app.web.study import Study
from opscope_engine.judge.sentence import mismatch_sentence

_EVIDENCE = (
    "onnxruntime gives the result, and NumPy computes each operator again from the same operands. Both follow one "
    "lowering, so their agreement tests opscope's arithmetic and not its reading of the specification. Only the "
    "file's expected values can make a pass."
)
_MOST_ROWS = 200


def show(study: Study) -> None:
    report = study.report
    if report.execution is None or report.lowering is None:
        browser.remark("Nothing ran: neither engine is given a graph that is rejected or unsupported.")
        return
    differing = {found.operator: found for found in report.disagreements}
    runs = Counter[tuple[str, str, int, str, str]]()
    for operator in report.lowering.operators:
        invocation, check = operator.invocation, "agrees"
        if invocation in report.fallbacks:
            check = f"none: {report.fallbacks[invocation]}"
        elif found := differing.get(invocation):
            check = f"DISAGREES: {mismatch_sentence(found.address, found.comparison, 'what NumPy gives')}"
        if operator.node.operands:
            runs[
                invocation.op, *invocation.site, "NumPy" if invocation in report.fallbacks else "onnxruntime", check
            ] += 1
    rows = [
        h.tr[
            h.td[h.span(".link", link_attributes(block=str(study.inspection.first_run(block)), op=position))[op]],
            h.td[block, f", {count} times" if count > 1 else ""],
            h.td[engine],
            h.td[check],
        ]
        for (op, block, position, engine, check), count in sorted(runs.items(), key=lambda run: run[0][-1] == "agrees")
    ]
    if report.disagreements:
        browser.remark("The engines disagree. That is a fault of opscope; NumPy's values are used.", "problem")
    heading = h.tr[[h.th[title] for title in ("Operator", "Block", "Ran on", "NumPy's cross-check")]]
    rest = len(rows) > _MOST_ROWS and h.p(".muted")[f"And {len(rows) - _MOST_ROWS:,} more."]
    browser.show(h.section(".card")[h.table(".rows")[heading, rows[:_MOST_ROWS]], rest], h.p(".muted")[_EVIDENCE])
