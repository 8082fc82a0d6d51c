import json
import re

import pytest

from opscope_converters import load


def negation(letter):
    operand = {"shape": [1], "type": "float32"}
    inputs, expected = {"x": {"data": [1], **operand}}, {"name": "output", "data": [-1], **operand}
    return {"name": f"neg {letter}", "inputs": inputs, "expected": expected}


def reports(tmp_path, text):
    (tmp_path / "neg.json").write_text(text)
    return {entry.name: entry.run(engine="numpy") for entry in load(tmp_path / "neg.json")}


FILE = {"tests": [negation(letter) for letter in "abc"]}


def test_a_syntax_error_is_placed_in_the_whole_file(tmp_path):
    text = json.dumps(FILE, indent=2).replace('"neg b",', '"neg b"')
    found = reports(tmp_path, text)
    assert [str(report.verdict) for report in found.values()] == ["pass", "unchecked", "pass"]
    line = text[: text.index('"neg b"')].count("\n") + 2
    assert f"(line {line}, column 7)" in found["neg b"].message


@pytest.mark.slow
@pytest.mark.parametrize("layout", [{"indent": 2}, {"indent": 2, "sort_keys": True}, {}])
def test_no_lost_sign_goes_unreported_or_hides_a_later_case(tmp_path, layout):
    cases = [json.dumps(case, **layout) for case in FILE["tests"]]
    for sign in re.finditer(r'[][{}",:]', cases[1] + ","):
        damaged = (cases[1] + ",")[: sign.start()] + (cases[1] + ",")[sign.end() :]
        found = reports(tmp_path, f'{{"tests": [\n{cases[0]},\n{damaged}\n{cases[2]}\n]}}')
        assert found["neg a"].verdict == found["neg c"].verdict == "pass", damaged
        assert any(report.outcome == "unreadable" for report in found.values()), damaged


@pytest.mark.parametrize("end", ['"neg c"', '"neg c", "inputs": {', "]}}]"])
def test_a_file_that_is_cut_short_keeps_its_whole_cases(tmp_path, end):
    text = json.dumps(FILE).replace('"float32"}}]', '"float32", "x": []}}]')
    found = reports(tmp_path, text[: text.index(end) + len(end)])
    assert found["neg a"].verdict == found["neg b"].verdict == "pass"
    assert "cut short" in list(found.values())[-1].message
