"""A file as people save or paste it gives the clean file's result."""

import json
import re

import pyjson5
import pytest

from opscope_converters import load
from tests.shared import SAMPLES, seed

JSON = ["tosa/edge-filter/test.json", "tosa/wrong-output-size/test.json", "webnn/casts.json"]
TEXTS = [*JSON, "nnapi/smoothing.example.cpp", "webnn/dense-layer.https.any.js"]


def indented_with(blank):
    return lambda text: re.sub(r"(?m)^ +", lambda spaces: blank * len(spaces[0]), text).encode()


FORMS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": lambda text: text.encode("utf-16-le"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": indented_with("\t"),
    "no-break spaces": indented_with("\N{NO-BREAK SPACE}"),
    "doubled lines": lambda text: text.replace("\n", "\n\n").encode(),
    "prose": lambda text: f"Hi, here's the test [1] that fails:\n\n{text}\nAny idea? It's {{really}} odd.\n".encode(),
    "fence": lambda text: f"```json\n{text.strip()}\n```".encode(),
    "table bars": lambda text: "".join(f"| {line} |\n" for line in ["", "---", *text.splitlines()]).encode(),
    "a stray byte in prose": lambda text: b"Ren\xe9 wrote:\n" + text.encode(),
    "a stray byte in a comment": lambda text: text.encode().replace(b"{\n", b"{\n// caf\xe9\n", 1),
    "all at once": lambda text: FORMS["PowerShell"](f"Log:\n```\n{FORMS['no-break spaces'](text).decode()}```\nBye"),
}


def results(path, data):
    path.write_bytes(data)
    reports = [entry.run() for entry in load(path)]
    assert all(report.outcome in ("valid", "error") for report in reports), reports[0].message
    return [(r.verdict, [f.message for f in r.findings], [x.tolist() for x in r.outputs.values()]) for r in reports]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("source", [*TEXTS, 0, 1, 2])
def test_a_form_gives_the_clean_result(tmp_path, source, form):
    text = (SAMPLES / source if source in TEXTS else seed(source)).read_text(encoding="utf-8")
    clean = results(tmp_path / "clean", text.encode())
    assert results(tmp_path / "Copie (2) de l'été.DOC", FORMS[form](text)) == clean


@pytest.mark.parametrize("options", [{}, {"indent": 1, "sort_keys": True}, {"separators": (",", ":")}])
@pytest.mark.parametrize("source", JSON)
def test_strict_json_in_any_order_gives_the_clean_result(tmp_path, source, options):
    text = (SAMPLES / source).read_text()
    strict = json.dumps(pyjson5.decode(text), **options)
    assert results(tmp_path / "strict", strict.encode()) == results(tmp_path / "clean", text.encode())


@pytest.mark.parametrize("form", ["BOM", "PowerShell", "fence"])
def test_a_descriptor_and_its_tensors_may_have_those_forms_too(tmp_path, form):
    for path in (SAMPLES / "tosa/edge-filter").iterdir():
        (tmp_path / path.name).write_bytes(FORMS[form](path.read_text()))
    assert [entry.run().verdict for entry in load(tmp_path)] == ["pass"]


@pytest.mark.parametrize("source", TEXTS)
def test_what_was_taken_off_is_said(tmp_path, source):
    (tmp_path / "pasted").write_bytes(FORMS["table bars"](f"A title\n{(SAMPLES / source).read_text()}"))
    assert "table bars" in next(load(tmp_path / "pasted")).run().notes[0]
