import sys

import pytest
from playwright.sync_api import expect

from tests.browser.visitor import Visitor
from tests.serving import CHROMIUM, chromium, free_port, served
from tests.shared import PROJECT, absent

# Long enough for a loaded machine. No test measures time.
PATIENCE = 60_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM is None:
        absent("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def address(browser):
    port = free_port()
    command = [sys.executable, "-m", "streamlit", "run", "app", f"--server.port={port}", "--server.headless=true"]
    with served(command, port, cwd=PROJECT) as address:
        yield address


@pytest.fixture
def visitor(browser, address):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(PATIENCE)
        visitor = Visitor(context.new_page(), address)
        yield visitor
        assert "opscope itself failed" not in visitor.page.inner_text("body")
        assert [url for url in visitor.requests if not url.startswith((address, "blob:", "data:"))] == []
