"""A classroom's server and two students. test_classroom.py runs this in a network namespace that leads nowhere."""

import sys

from playwright.sync_api import expect
from streamlit.web.cli import main

from opscope_app.harness.backends.offered import offer_backend
from opscope_app.harness.backends.specs import open_backend
from opscope_app.installation import APP_SCRIPT
from tests.browser.conftest import PATIENCE
from tests.browser.visitor import Visitor
from tests.serving import chromium, served
from tests.shared import SAMPLES

# An address that is set aside for examples.
HOST, PORT = "192.0.2.7", 8501


def serve():
    """With a backend, which no command offers on such an address, to see that the pages would not either."""
    offer_backend(open_backend(f"{SAMPLES}/backends/toy_npu.py:run"))
    main(["run", str(APP_SCRIPT), f"--server.address={HOST}", f"--server.port={PORT}", "--server.headless=true"])


def attend():
    with served([sys.executable, "-m", __spec__.name, "serve"], PORT, HOST) as address, chromium() as browser:
        first, second = (Visitor(browser.new_context().new_page(), address) for _ in range(2))
        first.page.set_default_timeout(PATIENCE)
        second.page.set_default_timeout(PATIENCE)
        first.visit(path=SAMPLES / "tosa/edge-filter")
        expect(first.verdict).to_contain_text("local paths are off")
        first.upload(SAMPLES / "webnn/casts.json")
        first.page.reload()
        expect(first.verdict).to_contain_text("opscope's run")
        expect(first.verdict).to_contain_text("casts.json")
        first.press("Open")
        expect(first.page.get_by_role("tab")).to_have_text(["Samples", "Upload", "Paste"])

        second.page.goto(first.page.url)
        expect(second.verdict).to_contain_text("was made in another browser")
        second.visit(page="suite", part="triage", live=1, outputs=SAMPLES)
        expect(second.body).to_contain_text("local paths are off")
        expect(second.body).to_contain_text("groups its failures by cause")
        assert "on your backend" not in second.body.inner_text()
        requests = first.requests + second.requests
        assert [url for url in requests if not url.startswith((address, "blob:", "data:"))] == []


if __name__ == "__main__":
    serve() if sys.argv[1:] else attend()
