import io
import json
import re
import zipfile

import numpy as np
from playwright.sync_api import expect

from tests.shared import SAMPLES, seed

EDGES = SAMPLES / "tosa/edge-filter"


def test_it_opens_on_a_sample_and_a_click_on_a_node_shows_its_heatmap(visitor):
    visitor.visit()
    expect(visitor.verdict).to_contain_text("Passes: all 392 computed values match")
    visitor.node("image").click()
    expect(visitor.page).to_have_url(re.compile("tensor=image"))
    image = np.array(json.loads((EDGES / "image.json").read_text())["data"])
    visitor.settle()
    assert visitor.point_at([0, 3, 5, 0]) == f"[0, 3, 5, 0] = {image[0, 3, 5, 0]}"


def test_a_click_on_an_operator_shows_it_and_its_lines_and_the_url_reopens_that(visitor):
    visitor.visit()
    visitor.node("RESCALE").click()
    expect(visitor.page.locator(".card")).to_contain_text("1288490189")
    visitor.press("Source")
    visitor.page.reload()
    expect(visitor.page.locator(".source")).to_contain_text('op: "RESCALE"')


def test_the_graph_pans_and_zooms_and_keeps_its_view(visitor):
    visitor.visit()
    before = visitor.node("sums").bounding_box()
    visitor.page.mouse.move(60, 400)
    visitor.page.mouse.down()
    visitor.page.mouse.move(110, 400, steps=5)
    visitor.page.mouse.up()
    assert visitor.node("sums").bounding_box()["x"] > before["x"] + 30
    visitor.page.mouse.wheel(0, -150)
    visitor.settle()
    zoomed = visitor.node("sums").bounding_box()
    assert zoomed["width"] > 1.2 * before["width"]
    visitor.node("sums").click()
    visitor.settle()
    assert abs(visitor.node("sums").bounding_box()["x"] - zoomed["x"]) < 3


def test_a_pasted_errorif_seed_is_explained_with_its_picture(visitor):
    visitor.visit()
    visitor.open_menu("Paste")
    visitor.page.get_by_role("textbox", name="A test's text").fill(seed(2).read_text(encoding="utf-8"))
    visitor.press("Open the text")
    expect(visitor.verdict).to_contain_text(
        "Rejected, as this test expects: the output is declared 22 x 22 but the convolution gives 21 x 21"
    )
    expect(visitor.page.locator(".finding")).to_contain_text("the rule that this test names")
    expect(visitor.page.locator(".window")).to_contain_text("does not fit")
    expect(visitor.page.locator(".graph .faulty")).to_contain_text(["result-0", "CONV2D"])


def test_the_picker_shows_each_verdict_and_int64_hovers_are_exact(visitor, tmp_path):
    (tmp_path / "casts.txt").write_text((SAMPLES / "webnn/casts.json").read_text().replace("[1, -3]", "[1, -4]"))
    visitor.visit()
    visitor.upload(tmp_path / "casts.txt")
    visitor.choose("Case", "fail · cast int64")
    expect(visitor.verdict).to_contain_text("output[0, 1] is -3 where -4 is expected")
    visitor.node("input").click()
    visitor.settle()
    assert visitor.point_at([0, 0]) == "[0, 0] = 9007199254740993"


def test_a_loops_body_is_reached_from_the_graph(visitor):
    visitor.visit(sample="doubling-loop")
    visitor.page.locator(".graph").get_by_text("open body").click()
    expect(visitor.node("SUB")).to_be_visible()
    visitor.choose("Block", "body/2")
    visitor.node("twice").click()
    visitor.settle()
    assert visitor.point_at([0, 3]) == "[0, 3] = 32"


def test_synthetic_inputs_are_reseeded_downloaded_and_replaced(visitor, tmp_path):
    def downloaded():
        with visitor.page.expect_download() as download:
            visitor.press("Download the inputs")
        return np.load(io.BytesIO(zipfile.ZipFile(download.value.path()).read("image.npy")))

    visitor.visit()
    visitor.upload(EDGES / "test.json")
    expect(visitor.verdict).to_contain_text("synthetic values for image")
    visitor.press("Inputs")
    first = downloaded()
    visitor.page.get_by_role("spinbutton", name="Seed").fill("5")
    visitor.page.keyboard.press("Enter")
    visitor.settle()
    assert (downloaded() != first).any()
    visitor.page.locator("input[type=file]").last.set_input_files(EDGES / "image.json")
    expect(visitor.verdict).not_to_contain_text("synthetic")


def test_bad_input_gets_its_cause_and_place(visitor, tmp_path):
    (tmp_path / "cut.json").write_text((EDGES / "test.json").read_text()[:700])
    visitor.visit(path=tmp_path / "cut.json")
    expect(visitor.verdict).to_contain_text(re.compile(r"Cannot be read: the file is cut short.*line \d+, column \d+"))
