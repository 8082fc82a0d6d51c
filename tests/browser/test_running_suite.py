"""The page stays in the visitor's hands while a suite runs, and what it counts is what it opens."""

import re

from playwright.sync_api import expect

from tests.shared import SAMPLES, corpus


def test_menus_fill_and_clicks_and_typing_hold_while_it_runs(visitor):
    page = visitor.page
    visitor.visit(path=corpus("nnapi-2022"))
    expect(page.locator(".cases")).to_be_visible()
    page.get_by_role("combobox", name="Filter by verdict").click()
    search, count = page.get_by_role("textbox", name="Search"), page.locator(".count").first
    expect(count).not_to_have_text(count.inner_text(), use_inner_text=True)
    page.get_by_role("option", name="pass").click()
    expect(page).to_have_url(re.compile("verdict=pass"))
    search.fill("half a wo")
    expect(count).not_to_have_text(count.inner_text(), use_inner_text=True)
    expect(search).to_have_value("half a wo")
    search.fill("")
    for part in ("Triage", "Map", "Triage", "Cases"):
        page.get_by_text(part, exact=True).click()
        expect(page).to_have_url(re.compile(f"part={part.lower()}"))
        page.wait_for_timeout(1200)  # longer than the page waits before it asks for news
        assert f"part={part.lower()}" in page.url
    visitor.press("Stop")
    expect(visitor.body).to_contain_text("Stopped before the end")


def test_a_map_cell_opens_as_many_cases_as_it_counts(visitor):
    visitor.visit(path=SAMPLES / "lessons", part="map")
    expect(visitor.page.get_by_role("button", name="Run again")).to_be_visible()
    row = visitor.page.locator(".map tr").filter(has=visitor.page.get_by_text("CONV2D", exact=True))
    cell = row.locator("td[data-go]").first
    total = int(cell.inner_text().partition("/")[2])
    cell.click()
    expect(visitor.body).to_contain_text("The map's cell for CONV2D")
    expect(visitor.page.locator(".cases tr[data-go]")).to_have_count(total)


def test_a_rules_branch_opens_and_its_inspection_outlasts_a_reload(visitor):
    visitor.visit(page="rules", rule="CondIfInputListElseGraphMismatch", block="main")
    visitor.page.locator(".graph").get_by_text("open else").first.click()
    expect(visitor.page.locator(".graph .changed").first).to_have_text("int8 [3]")
    visitor.page.locator(".st-key-inspect-Broken button").click()
    expect(visitor.verdict).to_contain_text("Rejected, as this test expects")
    visitor.page.context.clear_cookies()
    visitor.page.reload()
    expect(visitor.verdict).to_contain_text("Rejected, as this test expects")
