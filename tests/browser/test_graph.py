"""The graph of a network, the playground, and the frame round them in a narrow, dark window."""

import re

from playwright.sync_api import expect

from opscope_converters import load
from opscope_converters.formats import write_test
from tests.networks import network
from tests.shared import corpus

_TEXT_PIXELS = "(svg) => 12 * svg.clientWidth / svg.viewBox.baseVal.width"


def is_within(inner, outer):
    box, frame = inner.bounding_box(), outer.bounding_box()
    middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    return all(frame[at] < middle[at] < frame[at] + frame[size] for at, size in (("x", "width"), ("y", "height")))


def contrast_with_white(colour):
    linear = [((int(part) / 255 + 0.055) / 1.055) ** 2.4 for part in re.findall(r"\d+", colour)[:3]]
    return 1.05 / (0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05)


def test_a_network_is_legible_searched_mapped_and_follows_the_selection(visitor, tmp_path):
    for name, data in write_test(network("tosa", "fp32", 30, side=6).case).items():
        (tmp_path / name).write_bytes(data)
    visitor.visit(path=tmp_path)
    page, frame = visitor.page, visitor.page.locator(".canvas")
    expect(page.locator(".canvas.mapped .graph image").first).to_be_attached()
    assert page.locator(".graph").evaluate(_TEXT_PIXELS) > 10
    assert is_within(page.locator(".graph .main"), frame)
    assert page.locator(".graph .constant").count() == 0 < page.locator(".graph .folded").count()

    page.get_by_role("button", name="Whole window").click()
    assert frame.bounding_box() == {"x": 0, "y": 0, "width": 1280, "height": 720}
    page.keyboard.type("t40")
    expect(page.locator(".find")).to_contain_text("1 of 1")
    assert is_within(visitor.node("t40"), frame)
    page.locator(".overview").click(position={"x": 40, "y": 3})
    assert not is_within(visitor.node("t40"), frame)
    visitor.node("t1").click()
    expect(page).to_have_url(re.compile("tensor=t1$|tensor=t1&"))
    expect(page.locator(".canvas.whole")).to_have_count(0)
    visitor.settle()
    page.evaluate("document.dispatchEvent(new CustomEvent('opscope-go', { detail: { tensor: 't50' } }))")
    page.wait_for_function("document.querySelector('.canvas').view.y > 3000")
    assert is_within(visitor.node("t50"), frame)


def test_an_lstm_is_legible_and_the_controls_fit_a_narrow_dark_window(visitor):
    page = visitor.page
    page.set_viewport_size({"width": 900, "height": 720})
    page.emulate_media(color_scheme="dark")
    visitor.visit(path=corpus("nnapi-2022") / "spec_V1_0/lstm.example.cpp")
    expect(page.locator(".graph .folded")).to_contain_text(["input_to_forget_weights"])
    assert page.locator(".graph").evaluate(_TEXT_PIXELS) > 8
    assert is_within(visitor.node("LSTM"), page.locator(".canvas"))
    assert page.locator(".st-key-case").bounding_box()["width"] > 170
    expect(page.get_by_role("button", name="Export")).to_be_in_viewport(ratio=1)
    colour = page.get_by_role("button", name="Open").first.evaluate("(x) => getComputedStyle(x).backgroundColor")
    assert contrast_with_white(colour) > 4.5
    visitor.press("Export")
    with page.expect_download() as started:
        visitor.press("The outputs (.npy, zipped)")
    assert started.value.suggested_filename == "lstm-outputs.zip"


def test_an_operator_is_found_edited_compared_and_saved_in_the_playground(visitor, tmp_path):
    page = visitor.page
    visitor.visit(page="playground")
    page.get_by_role("textbox", name="Search").fill("leaky relu")
    page.keyboard.press("Enter")
    page.get_by_text("leakyRelu", exact=True).click()
    page.get_by_text("Edit it", exact=True).click()
    page.get_by_role("textbox", name="alpha").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".changes")).to_contain_text("alpha")
    visitor.press("Export")
    with page.expect_download() as started:
        page.get_by_role("button", name="The edited test").first.click()
    (report,) = [entry.run() for entry in load(started.value.path())]
    (given,), (result,) = report.inputs.values(), report.outputs.values()
    assert result.min() == 2 * given.min() < 0
    page.keyboard.press("Escape")
    page.get_by_text("compare your kernel's output").click()
    page.get_by_role("textbox", name="a list of numbers").fill(" ".join(map(str, result.flat)))
    visitor.press("Compare the numbers")
    expect(visitor.verdict).to_contain_text("Your backend passes")
