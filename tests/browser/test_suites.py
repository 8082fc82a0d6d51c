import shutil

from playwright.sync_api import expect

from opscope_app.teaching.gallery import lessons
from tests.shared import SAMPLES, corpus


def test_a_suite_leads_to_a_case_and_back_to_the_same_filters(visitor):
    visitor.visit(path=SAMPLES)
    expect(visitor.page.get_by_role("button", name="Run again")).to_be_visible()
    visitor.choose("Filter by outcome", "error")
    visitor.choose("Filter by format", "nnapi")
    rows = visitor.page.locator(".cases tr[data-go]")
    expect(rows).to_have_count(1)
    rows.click()
    expect(visitor.verdict).to_contain_text("do not broadcast")
    visitor.page.go_back()
    expect(rows).to_have_count(1)
    visitor.press("Clear")
    visitor.press("Map")
    visitor.page.locator(".map tr", has_text="WHILE_LOOP").locator("td[data-go]").click()
    expect(rows).to_contain_text(["loop", "doubling-loop"])


def test_a_run_is_stopped(visitor):
    visitor.visit(path=corpus("nnapi-2022"))
    visitor.press("Stop")
    expect(visitor.body).to_contain_text("Stopped before the end")


def test_triage_leads_from_a_cause_to_its_example(visitor, tmp_path):
    for name in ("first", "second"):
        shutil.copytree(SAMPLES / "lessons/backend-bug", tmp_path / "suite" / name)
        (tmp_path / "outputs" / name).mkdir(parents=True)
        shutil.copy(tmp_path / "suite" / name / "backend.json", tmp_path / "outputs" / name / "blurred.json")
    visitor.visit(path=tmp_path / "suite", part="triage")
    visitor.page.get_by_role("textbox", name="its path").fill(str(tmp_path / "outputs"))
    visitor.page.keyboard.press("Enter")
    expect(visitor.body).to_contain_text("2 failures, 1 cause")
    (tmp_path / "outputs/second/blurred.json").unlink()
    visitor.press("Run again")
    expect(visitor.body).to_contain_text("1 case: The backend left no output")
    visitor.page.locator(".group .link").first.click()
    expect(visitor.verdict).to_contain_text("padding is filled with 0")


def test_every_lesson_opens_and_so_does_each_of_its_links(visitor):
    visitor.visit(page="lessons")
    visitor.page.locator(".lesson-card").first.click()
    for lesson in lessons():
        expect(visitor.page.locator(".lesson h4")).to_have_text(lesson.title)
        for label in (None, *lesson.links):
            if label:
                visitor.page.locator(".lesson p").get_by_text(label, exact=True).click()
            visitor.settle()
            expect(visitor.page.locator(".heatmap, .card, .layers").first).to_be_visible()
            assert visitor.page.locator(".problem").all_inner_texts() == []
        visitor.page.locator(".lesson nav").get_by_text("Next").click()


def test_a_rule_is_shown_beside_its_repair_and_can_be_inspected(visitor):
    visitor.visit(page="rules")
    visitor.page.get_by_text("PadSmallerZero").click()
    expect(visitor.page.locator(".graph")).to_have_count(2)
    expect(visitor.page.locator(".finding")).to_contain_text("PadSmallerZero")
    visitor.page.locator(".st-key-inspect-Broken button").click()
    expect(visitor.verdict).to_contain_text("Rejected, as this test expects")


def test_an_edit_made_in_a_lesson_lasts_through_its_links(visitor):
    visitor.visit(sample="wrap-or-saturate")
    visitor.page.get_by_text("change a value").click()
    visitor.page.get_by_role("textbox", name="value at 0, 10").fill("300")
    visitor.page.keyboard.press("Enter")
    expect(visitor.verdict).to_contain_text("Runs with your changes")
    visitor.page.get_by_text("wraps", exact=True).click()
    expect(visitor.page.locator(".trace")).to_contain_text("wrapped[0, 10] = 44")
