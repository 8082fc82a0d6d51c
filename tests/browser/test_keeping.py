"""What a visitor brings or changes is neither lost nor misstated."""

import json
import re
import zipfile

import numpy as np
from playwright.sync_api import expect

from opscope_converters import load
from tests.browser.visitor import Visitor
from tests.shared import SAMPLES

EDGES = SAMPLES / "tosa/edge-filter"


def download(visitor, label):
    with visitor.page.expect_download() as started:
        visitor.page.get_by_role("button", name=label).first.click()
    return started.value


def test_files_and_edits_outlast_a_reload_and_come_back_after_they_expire(visitor, tmp_path):
    np.save(tmp_path / "edges.npy", np.zeros((1, 14, 14, 2), np.int8))
    visitor.visit()
    visitor.upload(EDGES / "test.json")
    visitor.press("Inputs")
    visitor.page.locator("input[type=file]").last.set_input_files(EDGES / "image.json")
    expect(visitor.verdict).not_to_contain_text("synthetic")
    visitor.page.keyboard.press("Escape")
    visitor.press("What if")
    visitor.page.get_by_role("textbox", name="output_zp").fill("7")
    visitor.page.keyboard.press("Enter")
    expect(visitor.page.locator(".changes")).to_contain_text("7")
    visitor.press("Compare")
    visitor.page.locator("input[type=file]:not([webkitdirectory])").first.set_input_files(tmp_path / "edges.npy")
    expect(visitor.verdict).to_contain_text("edges.npy")

    tab = Visitor(visitor.page.context.new_page(), visitor.address)
    tab.page.goto(visitor.page.url)
    expect(tab.verdict).to_contain_text(re.compile("fail.*your backend.*edges.npy", re.DOTALL))
    expect(tab.page.locator(".changes")).to_contain_text("7")
    tab.page.close()

    visitor.page.context.clear_cookies()
    visitor.page.reload()
    expect(visitor.verdict).to_contain_text("Open the same file again")
    visitor.upload(EDGES / "test.json")
    expect(visitor.page.locator(".changes")).to_contain_text("7")
    expect(visitor.body).to_contain_text("Your own inputs have expired")
    expect(visitor.body).to_contain_text("Your backend's files have expired")


def test_exports_have_the_seed_and_the_report_has_the_repair_and_a_graph_that_zooms(visitor, tmp_path):
    (tmp_path / "alone").mkdir()
    (graph := tmp_path / "alone/test.json").write_bytes((SAMPLES / "tosa/wrong-output-size/test.json").read_bytes())
    (entry,) = load(graph)
    visitor.visit(path=graph, seed=7)
    visitor.press("Export")
    download(visitor, "A report to share").save_as(tmp_path / "report.html")
    visitor.page.keyboard.press("Escape")
    visitor.press("Apply the repair")
    visitor.press("Export")
    download(visitor, "The edited test").save_as(tmp_path / "edited.zip")
    (again,) = [each.run() for each in load(tmp_path / "edited.zip")]
    assert (again.outcome, list(again.synthetic)) == ("valid", [])
    for name, values in again.inputs.items():
        assert np.array_equal(values, entry.run(seed=7).inputs[name])
        assert not np.array_equal(values, entry.run(seed=0).inputs[name])
    assert json.loads(zipfile.ZipFile(tmp_path / "edited.zip").read("desc.json"))["tosa_file"] == "test.json"

    report = visitor.page.context.new_page()
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.locator("body")).to_contain_text(re.compile("from seed 7.*Checked: the graph then runs", re.DOTALL))
    box = report.locator(".graph .operator").first
    before = box.bounding_box()["width"]
    report.get_by_role("button", name="Zoom in").click()
    assert box.bounding_box()["width"] > 1.2 * before
