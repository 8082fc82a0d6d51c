import json
import re

import numpy as np
from playwright.sync_api import expect

from opscope_converters import load
from tests.shared import SAMPLES, seed

BUG = SAMPLES / "lessons/backend-bug"


def test_a_wrong_output_is_uploaded_and_its_cause_is_read(visitor, tmp_path):
    np.save(tmp_path / "npu.npy", np.array(json.loads((BUG / "backend.json").read_text())["data"]))
    visitor.visit(path=BUG)
    visitor.press("Compare")
    visitor.page.locator(".stColumn input[type=file]").first.set_input_files(tmp_path / "npu.npy")
    expect(visitor.verdict).to_contain_text("All 48 values match if padding is filled with 0 and not the zero point")
    visitor.press("Next mismatch")
    expect(visitor.page).to_have_url(re.compile("cell=0%2C0%2C1%2C0"))


def test_a_cell_is_clicked_and_its_trace_is_followed_back(visitor):
    visitor.visit(sample="double-rounding")
    visitor.click_cell([0, 5])
    expect(visitor.page.locator(".trace")).to_contain_text("twice[0, 5] - once[0, 5] = 2 - 1 = 1")
    visitor.click_cell([0, 5], operand=0)
    expect(visitor.page.locator(".trace")).to_contain_text("How RESCALE computes twice[0, 5] = 2")


def test_the_seed_with_negative_pads_is_repaired_run_and_downloaded(visitor, tmp_path):
    visitor.visit()
    visitor.upload(seed(0))
    expect(visitor.verdict).to_contain_text("Rejected, as this test expects")
    visitor.press("Download")
    with visitor.page.expect_download() as download:
        visitor.press("test.json")
    download.value.save_as(tmp_path / "test.json")
    assert next(load(tmp_path)).run().outcome == "valid"
    visitor.page.keyboard.press("Escape")
    visitor.press("Apply the repair")
    expect(visitor.verdict).to_contain_text("ran on onnxruntime, and NumPy agrees")
    expect(visitor.page.locator(".changes")).to_contain_text("set pad to [0, 0, 0, 0, 0, 0]")


def test_an_edit_is_listed_has_its_findings_and_is_undone(visitor):
    visitor.visit(sample="window", view="what-if")
    visitor.page.get_by_role("textbox", name="stride").fill("0, 1")
    visitor.page.keyboard.press("Enter")
    expect(visitor.page.locator(".finding").first).to_contain_text("StrideSmallerOne")
    visitor.page.get_by_text("Back to the file").click()
    expect(visitor.verdict).to_contain_text("Passes")


def test_the_exported_report_works_offline(visitor, tmp_path):
    visitor.visit(sample="backend-bug", view="compare", actual="backend.json")
    visitor.press("Export")
    with visitor.page.expect_download() as download:
        visitor.press("A report to share (HTML, works offline)")
    visitor.page.goto("about:blank")
    visitor.requests.clear()
    visitor.page.set_content(download.value.path().read_text(encoding="utf-8"))
    expect(visitor.verdict).to_contain_text("padding is filled with 0")
    assert "115" in visitor.point_at([0, 0, 0, 0], panel=1)
    assert [url for url in visitor.requests if not url.startswith(("data:", "blob:"))] == []
