"""A new dialect and format need nothing but their own files, and a place in the list of formats."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from opscope_app.cli import opscope
from opscope_converters.formats import FORMATS
from opscope_engine import dialects
from tests.app.paging import page_text, upload
from tests.toy.format import ToyFormat

SIGNAL = np.arange(-39, 40, 2) / 8
TEST = f"toy amplify 2.5\n{' '.join(map(str, SIGNAL))}\n{' '.join(str(round(x * 2.5)) for x in SIGNAL)}\n".encode()


@pytest.fixture(autouse=True)
def toy(monkeypatch, tmp_path):
    monkeypatch.setattr(dialects, "__path__", [*dialects.__path__, str(Path(__file__).parent / "dialect")])
    monkeypatch.chdir(tmp_path)
    Path("gain.toy").write_bytes(TEST)
    FORMATS.append(format := ToyFormat())
    yield
    FORMATS.remove(format)


def command(*arguments):
    result = CliRunner().invoke(opscope, arguments, catch_exceptions=False)
    assert result.exit_code in (0, 1), result.output
    return result.stdout


def test_it_runs_on_both_engines():
    line = json.loads(command("run", "gain.toy", "--json"))
    assert (line["format"], line["verdict"], line["engines_agree"]) == ("toy", "pass", True)


def test_it_is_traced():
    assert "4.875 * 2.5" in command("trace", "gain.toy", "--tensor", "level", "--index", "39")


def test_a_backend_that_truncates_is_diagnosed():
    np.save("level.npy", np.trunc(SIGNAL * 2.5).astype(np.int8))
    line = json.loads(command("compare", "gain.toy", "--actual", "level.npy", "--json"))
    assert (line["verdict"], line["diagnoses"][0]["kind"]) == ("fail", "rounding")


def test_it_is_drawn_in_a_report():
    command("export", "gain.toy", "--html", "report.html")
    graph = Path("report.html").read_text(encoding="utf-8").partition('aria-label="The graph"')[2]
    assert all(f">{text}</text>" in graph for text in ("amplify", "gain = 2.5", "signal", "level"))


@pytest.mark.slow
@pytest.mark.parametrize(("view", "text"), [("values", "Passes"), ("operator", "Multiplies by a gain")])
def test_it_opens_in_the_app(view, text):
    link = upload("ann", "gain.toy", TEST)
    assert text in page_text({**link, "view": view}, browser="ann")
