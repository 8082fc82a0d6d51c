"""What the selected operator computes, from what, and with which settings."""

import htpy as h

from opscope_app.present.figures.links import link_attributes, tensor_link
from opscope_app.present.figures.pictures import picture_of
from opscope_app.present.figures.verdict import definitions, finding_card
from opscope_app.present.inspection import OperatorView
from opscope_app.web import browser
from opscope_app.web.study import Study
from opscope_engine.ir.findings import WindowPicture
from opscope_engine.tape.roles import Role


def show(study: Study) -> None:
    view, inspection, scope = study.operator, study.inspection, study.scope
    if view is None:
        browser.remark("This block has no operators.")
        return
    tensors = inspection.tensors(scope)
    rows = [
        h.tr[
            h.th[slot or ("result" if name in view.node.outputs else "operand")],
            h.td[tensor_link(tensor.address, tensor.title)],
            h.td[h.code[tensor.type_text]],
            h.td[" ".join(axis for axis in tensor.axes if not axis.startswith("axis"))],
            h.td[tensor.quantization_text],
        ]
        for slot, name in view.ports[:60]
        if (tensor := tensors.get(scope.prefix + name))
    ]
    blocks = [called for name in view.node.subgraphs if (called := inspection.first_run(name, scope.prefix))]
    browser.show(
        h.section(".card")[
            h.h4[view.node.op],
            h.p[view.summary or "opscope does not know this operator."],
            h.table(".rows")[rows],
            definitions({name: h.code[text] for name, text, _ in view.settings}),
            [
                h.p[h.span(".link", link_attributes(block=str(called)))[f"Open the block {called.block}"]]
                for called in blocks
            ],
            _window(view),
        ],
        [finding_card(inspection, finding) for finding in study.report.findings if finding.site == view.site],
    )


def _window(view: OperatorView) -> h.Node:
    """A transposed convolution's window steps through its output, which this picture does not draw."""
    if view.operator is None or view.operator.steps_through_output:
        return None
    windows = [player for role, player in view.operator.invocation.roles if role is Role.WINDOW]
    return [picture_of(WindowPicture(window, (None,) * len(window))) for window in windows[:1]]
