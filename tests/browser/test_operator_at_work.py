"""Operands beside the result, and a backend's layers. Each test loads the page once."""

import io
import re
import zipfile
from urllib.parse import urlencode

import numpy as np
from playwright.sync_api import expect

from opscope_app.harness.exporting import case_as_run, save_test
from opscope_converters import load
from opscope_engine import assess, make_case, run
from tests.shared import SAMPLES

_LIT = """(element) => [...element.heatmap.lit].map((cell) => element.heatmap.grid.elements[cell])"""


def navigate(visitor, **parameters):
    """As Back and Forward do, without loading the page again."""
    script = "(query) => (history.pushState({}, '', query), dispatchEvent(new PopStateEvent('popstate')))"
    visitor.page.evaluate(script, f"?{urlencode(parameters)}")
    visitor.settle()


def lit(visitor, operand=0):
    return sorted(visitor.page.locator(".heatmap.operand").nth(operand).evaluate(_LIT))


def window(top, left):
    """Of the first lesson's image, which is 10 wide."""
    return [10 * row + column for row in range(top, top + 3) for column in range(left, left + 3)]


def test_pointing_the_keys_and_play_walk_the_window(visitor):
    page, sent, arithmetic = visitor.page, [], visitor.page.locator(".trace")
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    visitor.visit(sample="window")
    expect(arithmetic).to_contain_text("edges[0, 1, 1, 0] = 15")
    expect(arithmetic).not_to_contain_text("...")
    sent.clear()
    visitor.point_at([0, 2, 5, 0])
    assert (lit(visitor), sent) == (window(2, 5), [])

    visitor.point_at([0, 0, 0, 0], operand=0)
    expect(page.locator(".heatmap.result")).to_have_attribute("data-lit", "1")

    visitor.click_cell([0, 0, 3, 0])
    expect(arithmetic).to_contain_text("edges[0, 0, 3, 0]")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(arithmetic).to_contain_text("edges[0, 1, 4, 0]")
    expect(page).to_have_url(re.compile("cell=0%2C1%2C4%2C0"))
    assert lit(visitor) == window(1, 4)

    visitor.click_cell([0, 3, 4, 0])
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page).to_have_url(re.compile("cell=0%2C3%2C7%2C0"))
    expect(arithmetic).to_contain_text("edges[0, 3, 7, 0]")
    assert lit(visitor) == window(3, 7)

    for lesson in ("padding-stride-dilation", "zero-points"):
        navigate(visitor, sample=lesson)
        expect(visitor.verdict).to_contain_text(lesson)
        page.wait_for_function("document.querySelector('.trace').getBoundingClientRect().bottom <= 720")


def test_a_large_tensor_zooms_keeps_its_slice_and_pages_through_its_sources(visitor, tmp_path):
    image = np.random.default_rng(0).random((1, 50, 50, 40)).astype(np.float16)
    image[0, 20, 21, 0] = 100.875
    arrays = {"input": image, "filter": np.ones((3, 1, 1, 40), np.float16)}
    case = make_case("webnn", "conv2d", arrays, {"inputLayout": "nhwc", "filterLayout": "ohwi"})
    page, zoom_out = visitor.page, visitor.page.get_by_role("button", name="Zoom out to the whole slice")
    visitor.visit(path=save_test(case_as_run(run(case)), tmp_path)[0], tensor="output", at="0,0,0,2")
    visitor.click_cell([0, 20, 21, 2])
    expect(zoom_out).to_be_visible()
    assert visitor.point_at([0, 20, 21, 0], operand=0) == "[0, 20, 21, 0] = 100.875"
    page.get_by_text("Show every term").click()
    expect(page.locator(".trace")).not_to_contain_text("...")
    page.get_by_role("button", name="Previous slices of input").click()
    expect(page.locator(".heatmap.operand").first).to_contain_text("= 39")
    zoom_out.click()
    expect(zoom_out).to_be_hidden()
    assert visitor.point_at([0, 49, 49, 2])


def test_a_faulty_layer_is_found_in_a_folder_stepped_through_and_cut_out(visitor, tmp_path):
    page, lesson = visitor.page, SAMPLES / "lessons/faulty-layer"
    (tmp_path / "dumps").mkdir()
    for name, values in np.load(lesson / "dumps.npz").items():
        np.save(tmp_path / "dumps" / f"{name}.npy", values)
    visitor.visit(path=lesson, view="compare")
    page.locator(".stColumn input[webkitdirectory]").set_input_files(tmp_path / "dumps")
    expect(visitor.verdict).to_contain_text("goes wrong in 2 of 8 layers")
    visitor.press("Layers")
    page.locator(".column.fail").last.click()
    expect(page.locator(".st-key-layer")).to_contain_text("no rounding term is added")
    expect(page.locator(".trace")).to_contain_text("Mismatch 1 of 18. Your backend: 0. Reference: 1.")
    visitor.press("Next mismatch")
    expect(page.locator(".trace")).to_contain_text("Mismatch 2 of 18")
    assert page.locator(".heatmap.result path.wrong").last.get_attribute("d").count("z") == 18

    visitor.press("Cut out as a test")
    with page.expect_download() as download:
        visitor.press("As .json")
    zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())).extractall(tmp_path / "cut")
    report = next(load(tmp_path / "cut")).run()
    assert [node.op for node in report.case.graph.entry.nodes] == ["RESCALE"]
    assert assess(report, np.load(tmp_path / "cut/backend/features.npy"), diagnose=False).mismatched == 18
