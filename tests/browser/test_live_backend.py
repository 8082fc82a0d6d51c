"""The app of `opscope view --backend`."""

import re
import zipfile

from playwright.sync_api import expect

from tests.browser.conftest import PATIENCE
from tests.browser.visitor import Visitor
from tests.commanding import COMMAND
from tests.serving import free_port, served
from tests.shared import SAMPLES

TOY = f"{SAMPLES}/backends/toy_npu.py:run"
SLOW = f"""
import runpy, time

def run(job):
    time.sleep(0.4)
    return runpy.run_path("{SAMPLES}/backends/toy_npu.py")["run"](job)
"""


def test_a_suite_is_run_on_it_and_a_failure_is_edited_and_shrunk(browser):
    port = free_port()
    command = [*COMMAND, "view", "--port", port, "--backend", TOY]
    with served(command, port) as address, browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE)
        visitor = Visitor(page := context.new_page(), address)
        visitor.visit(path=SAMPLES / "lessons/shrinking", page="suite", part="triage")
        visitor.press("Run the suite on your backend")
        expect(visitor.body).to_contain_text("2 failures")
        page.locator(".group .link").first.click()
        expect(visitor.verdict).to_contain_text(re.compile("fail.*your backend"))

        visitor.visit(path=SAMPLES / "lessons/backend-bug", view="what-if")
        expect(visitor.verdict).to_contain_text(re.compile("fail.*your backend"))
        page.get_by_role("textbox", name="input_zp").fill("0")  # padding with 0 is then right
        page.keyboard.press("Enter")
        expect(visitor.verdict).to_contain_text("Your backend passes")
        page.get_by_text("Back to the file").click()
        expect(visitor.verdict).to_contain_text(re.compile("fail.*your backend"))
        visitor.settle()
        visitor.press("Shrink")
        visitor.press("Shrink this case")
        expect(page.locator(".shrunk")).to_contain_text(re.compile("to 1 operator.*It fails only with", re.DOTALL))
        assert page.locator(".shrink-steps tr").count() > 2
        with page.expect_download() as started:
            visitor.press("Download it, with a bug report")
        assert {"test.json", "report.md"} <= set(zipfile.ZipFile(started.value.path()).namelist())
        visitor.press("Open the small test")
        expect(page).to_have_url(re.compile("upload="))
        expect(visitor.verdict).to_contain_text(re.compile("fail.*your backend"))


def test_stopping_gives_the_best_case_so_far(browser, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    port = free_port()
    command = [*COMMAND, "view", "--port", port, "--backend", tmp_path / "slow.py:run"]
    with served(command, port) as address, browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE)
        visitor = Visitor(page := context.new_page(), address)
        visitor.visit(path=SAMPLES / "lessons/backend-bug", view="shrink")
        page.get_by_role("button", name="Shrink this case").click()
        expect(page.locator(".shrink-steps")).to_be_visible()
        page.get_by_role("button", name="Stop").first.click()
        expect(page.locator(".shrunk")).to_contain_text("Stopped on request")
        expect(page.get_by_role("button", name="Open the small test")).to_be_visible()
