"""The fixture `visitor` fails any test during which the page asks another host for something."""

import json

from playwright.sync_api import expect

from tests.browser.visitor import Visitor
from tests.shared import SAMPLES

# The image's address is one that cannot exist.
MARKUP = """<b id="bold">x</b> ![i](http://images.invalid/a.png) <img src=//images.invalid/b> *a* $m$ 'q' `c`"""


def hostile_suite(folder):
    def operand(*data):
        return {"data": data, "descriptor": {"shape": [2, 3], "dataType": "float32"}}

    graph = {
        "inputs": {f"in {MARKUP}": operand(-1, 2, 3, 4, 5, 6)},
        "operators": [
            {"name": "relu", "arguments": [{"input": f"in {MARKUP}"}, {"options": {MARKUP: 1}}], "outputs": MARKUP}
        ],
        "expectedOutputs": {MARKUP: operand(0, 3, 3, 4, 5, 6)},
    }
    unknown = graph | {"operators": [graph["operators"][0] | {"name": MARKUP}]}
    tests = [{"name": f"case {MARKUP}", "graph": graph}, {"name": f"unknown {MARKUP}", "graph": unknown}]
    for name in ("![a](b) <i>.js", "other.js"):
        (folder / name).write_text(f"const tests = {json.dumps(tests)};")
    return folder


def test_names_stay_text_on_a_tour_of_every_page(visitor, tmp_path):
    def look():
        visitor.settle()
        assert visitor.page.locator("#bold, img[src*=invalid], a[href*=invalid], .katex").count() == 0
        assert "opscope itself failed" not in visitor.body.inner_text()

    visitor.visit(path=hostile_suite(tmp_path))
    expect(visitor.page.locator(".cases")).to_contain_text(f"case {MARKUP}")
    for part in ("Map", "Triage", "Cases"):
        visitor.press(part)
        look()
    visitor.page.locator(".cases tr[data-go]").first.click()
    expect(visitor.verdict).to_contain_text(f"values of {MARKUP} is out of tolerance")
    expect(visitor.page.locator(".graph")).to_contain_text(MARKUP)
    expect(visitor.page.locator(".heatmap").first).to_be_visible()
    visitor.click_cell([0, 1])
    expect(visitor.page.locator(".trace")).to_contain_text(f"in {MARKUP}")
    expect(visitor.page.locator(".heatmap").first).to_contain_text(f"in {MARKUP}")
    look()
    for button in ("Why", "Compare", "What if", "Operator", "Engines", "Source", "Inputs", "Export"):
        visitor.press(button)
        look()
        visitor.page.keyboard.press("Escape")
    visitor.page.locator(".st-key-chevron_right button:visible").click()
    expect(visitor.verdict).to_contain_text(f"no operator {MARKUP}")
    for page in ("Lessons", "Rules"):
        visitor.press(page)
        look()


def test_one_visitor_cannot_open_anothers_upload(visitor, browser):
    visitor.visit()
    visitor.upload(SAMPLES / "webnn/casts.json")
    expect(visitor.verdict).to_contain_text("casts.json")
    with browser.new_context() as context:
        other = Visitor(context.new_page(), visitor.address)
        other.page.goto(visitor.page.url)
        expect(other.verdict).to_contain_text("this upload has expired, or was made in another browser")
