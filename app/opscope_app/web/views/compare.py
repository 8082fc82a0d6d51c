"""A backend's tensors against the right ones: the verdict, the cause, and where the errors lie."""

from functools import partial
from pathlib import PurePath

import streamlit as st

from opscope_app.harness.writing import file_name, npy_bytes, zipped
from opscope_app.present.figures.diagnosis import assessment_card
from opscope_app.present.figures.layers import layer_heading
from opscope_app.present.inspection import TensorView
from opscope_app.web import browser
from opscope_app.web.downloads import separating_test_menu
from opscope_app.web.judgement import Judgement, diagnosis_of, has_backend, judgement_of, layer_run
from opscope_app.web.study import Study
from opscope_app.web.views import intake
from opscope_app.web.views.values import show_backend_tensor
from opscope_converters.formats import write_test, writers_of
from opscope_engine import Assessment, Case
from opscope_engine.ir.errors import Unreadable, Unsupported
from opscope_engine.judge.given import judgeable
from opscope_engine.judge.layers import Layer
from opscope_engine.transform.extract import extract

_INVITATION = (
    "Add what your backend computed: its outputs, or a dump of every layer. opscope judges them by the suite's own "
    "rule, and looks for the mistake that would produce exactly these values."
)


def show(study: Study) -> None:
    judgement = judgement_of(study)
    if judgement and judgement.ruling and not judgement.assessment:
        browser.remark("Your backend gave no values to compare.")
        st.code(judgement.ruling.answer.message or "It printed nothing.", language=None, wrap_lines=True)
        return
    try:
        judgeable(judgement.report if judgement else study.report)
    except (Unreadable, Unsupported) as error:
        browser.remark(f"Nothing can be compared, as {str(error).replace('--input NAME=PATH', 'under Inputs')}.")
        return
    if not has_backend(study):
        browser.remark(_INVITATION, "")
    if judgement:
        intake.leftovers(study, judgement.matching)
        intake.own_tolerance(judgement)
    if judgement and judgement.assessment:
        _comparison(study, judgement, judgement.assessment)
    intake.show(study, judgement)


def compared_tensor(study: Study, assessment: Assessment) -> TensorView | None:
    """The chosen tensor, or else the first wrong one, or the last."""
    address = assessment.first_wrong or next(reversed(assessment.verdicts), "")
    return study.chosen_tensor or study.inspection.tensor(address)


def _comparison(study: Study, judgement: Judgement, whole: Assessment) -> None:
    view, named = compared_tensor(study, whole), study.inspection.with_labels
    layer = judgement.layer(view.address) if view else None
    is_network = len(whole.layers) > 1
    assessment = diagnosis_of(study, judgement, layer.tensor if layer and is_network else None) or whole
    if layer and (is_network or len(layer.stretch) > 1):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="layer"):
            browser.show(layer_heading(whole, layer, assessment, named))
            _extract_menu(study, judgement, layer)
    if view:
        if view.address not in whole.comparisons:
            browser.remark(f"Your backend gave no values for {view.title}. These are opscope's.")
        show_backend_tensor(study, judgement, view, always_compare=True)
    is_whole = assessment.comparisons is whole.comparisons
    subject = judgement.subject if is_whole or not layer else judgement.matching.sources.get(layer.tensor, "")
    browser.show(assessment_card(assessment, f"Your backend: {subject}", named, judgement.matching.notes))
    separating_test_menu(study, assessment)


def _extract_menu(study: Study, judgement: Judgement, layer: Layer) -> None:
    if not (menu := browser.menu("Cut out as a test", key="extract", size="small")):
        return
    with menu, st.container(width=340):
        browser.remark("Its inputs are your backend's own operands. What your backend made of them is in backend/.")
        try:
            case = study.memoize(("extract", judgement, layer.tensor), partial(_cut_out, study, judgement, layer))
        except (Unreadable, Unsupported) as error:
            browser.remark(f"This layer cannot be cut out: {error}.", "problem")
            return
        name = file_name(layer.tensor)
        for format in writers_of(case):
            ending = "".join(PurePath(format.file_name).suffixes)
            try:
                files = study.memoize(("cut", judgement, name, ending), partial(write_test, case, format.file_name))
            except Unsupported as error:
                browser.remark(f"Not as {ending}: {error}.")
                continue
            files = files | {f"backend/{name}.npy": npy_bytes(layer.comparison.actual)}
            archive = f"{file_name(study.entry.name)}-{name}.zip"
            st.download_button(f"As {ending}", partial(zipped, files), archive, on_click="ignore", width="stretch")


def _cut_out(study: Study, judgement: Judgement, layer: Layer) -> Case:
    starts = layer_run(study, judgement, layer).case.graph.entry.inputs if len(layer.stretch) > 1 else ()
    return extract(judgement.report, layer.tensor, starts, judgement.layer_values)
