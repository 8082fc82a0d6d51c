"""Each layer's own and accumulated error, in graph order."""

from opscope_app.present.figures.layers import layers_plot, layers_table
from opscope_app.web import browser
from opscope_app.web.judgement import has_backend, judgement_of
from opscope_app.web.study import Study
from opscope_app.web.views import intake

_INVITATION = "Add a dump of your backend's intermediate tensors. Each layer is then judged on its own operands."


def show(study: Study) -> None:
    judgement = judgement_of(study)
    if judgement:
        intake.leftovers(study, judgement.matching)
    if judgement and (assessment := judgement.assessment) and assessment.layers:
        named = study.inspection.with_labels
        browser.show(
            study.memoize(
                ("layers", judgement), lambda: [layers_plot(assessment, named), layers_table(assessment, named)]
            )
        )
    elif judgement or not has_backend(study):
        browser.remark(_INVITATION, "")
        intake.show(study, judgement)
