"""Why the verdict is what it is: the broken rules, or how the outputs were judged."""

from opscope_app.figures.verdict import finding_card, judgement_card
from opscope_app.pages import browser
from opscope_app.pages.study import Study

_MOST_FINDINGS = 40


def show(study: Study) -> None:
    report = study.report
    browser.show(
        [finding_card(study.inspection, finding) for finding in report.findings[:_MOST_FINDINGS]],
        [judgement_card(name, comparison) for name, comparison in report.comparisons.items()],
    )
    if len(report.findings) > _MOST_FINDINGS:
        browser.remark(f"And {len(report.findings) - _MOST_FINDINGS:,} more, which `opscope run` lists.")
    if report.message:
        browser.remark(f"{report.message}.", "problem")
    elif not report.findings and not report.comparisons:
        browser.remark("No rule is broken, and there are no expected values to judge the result by.")
