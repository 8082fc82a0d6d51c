import os
import re
import subprocess
import sys

import pytest

from opscope_engine.explain.diagnosis.budget import WORK
from opscope_engine.ir import limits
from scripts.generate_docs import pages
from tests.shared import PROJECT

DOCS = PROJECT / "docs"


def test_the_generated_pages_are_current():
    assert {path: path.read_text(encoding="utf-8") for path in pages()} == pages()


@pytest.mark.slow
def test_the_python_example_fails_with_the_explanation_that_the_page_quotes(tmp_path):
    page = (DOCS / "python.md").read_text(encoding="utf-8")
    (tmp_path / "test_backend.py").write_text(re.search(r"(?s)```python\n(.*?)```", page)[1])
    suite, message = re.search(r"`SUITE=(.*?)`, this fails with:\s+(.*)", page).groups()
    environment = os.environ | {"SUITE": str(PROJECT / suite)}
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert "1 failed" in done.stdout
    assert message in done.stdout


def test_every_limit_is_stated_with_its_default():
    page = (DOCS / "files.md").read_text(encoding="utf-8")
    for limit in (WORK, *(thing for thing in vars(limits).values() if isinstance(thing, limits.Limit))):
        assert f"`{limit.variable}` | {limit.default:,}" in page


@pytest.mark.parametrize("page", [PROJECT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
