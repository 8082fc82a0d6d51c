"""What the URL asks for and the page cannot show, so that nothing else is taken for it."""

from collections.abc import Iterator

from opscope_app.web import browser, shelf, url
from opscope_app.web.study import Study

_BROUGHT = {
    "own_inputs": ("Your own inputs", "The test's are used. Add yours again under Inputs"),
    "own_actuals": ("Your backend's files", "Add them again under Compare"),
    "own_outputs": ("Your backend's outputs for the suite", "Add them again under Suite, Triage"),
}


def show(study: Study) -> None:
    for notice in _notices(study):
        browser.remark(notice, "warning")


def _notices(study: Study) -> Iterator[str]:
    file, case = url.get("file"), url.get("case")
    if not study.open_tests.files:
        return
    if file and file != study.inner_path:
        yield f"There is no file \u201c{file}\u201d in {study.open_tests.title}. This is {study.inner_path}."
    elif case and not study.entry.answers_to(case):
        yield f"There is no case \u201c{case}\u201d in {study.inner_path}. This is its first, {study.entry.name}."
    for name, (subject, remedy) in _BROUGHT.items():
        key = (name, study.open_tests.key) if name == "own_outputs" else study.shelf_key(name)
        if url.get(name) and shelf.get(key) is None:
            yield f"{subject} have expired: {shelf.EXPIRY}. {remedy}."
    if study.found_in_suite and not study.found_in_suite.results:
        yield "Your backend left nothing for this case. The verdict is on opscope's own run."
