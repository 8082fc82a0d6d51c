"""The lessons and the rule browser's examples are real tests, and say what is so."""

import re
from pathlib import Path

import pytest

import opscope_engine
from opscope_app.teaching import rulebook
from opscope_app.teaching.gallery import lessons
from opscope_converters import load
from tests.shared import index


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_a_lesson_passes_and_its_links_lead_somewhere(lesson):
    reports = {Path(entry.file).relative_to(lesson.path).as_posix(): entry.run() for entry in load(lesson.path)}
    for report in reports.values():
        assert report.verdict == ("unchecked" if report.case.expected.is_computed else "pass")
    assert set(re.findall(r"\[(.*?)\]", lesson.text + lesson.exercise)) == set(lesson.links)
    for view in (lesson.opens, *lesson.links.values()):
        if "tensor" in view:
            values = reports[view.get("file", "test.json")].values(view["tensor"])
            assert values[tuple(map(int, re.findall(r"\d+", view.get("cell", ""))))].size


@pytest.mark.parametrize("name", rulebook.rules())
def test_an_example_breaks_its_rule_and_its_repair_runs(name):
    example = rulebook.example(name)
    assert name in [finding.rule for finding in example.broken.findings]
    assert (example.fixed.outcome, bool(example.steps)) == ("valid", True)


def test_every_rule_that_the_tosa_dialect_names_has_an_example():
    source = "".join(path.read_text() for path in Path(opscope_engine.__path__[0], "dialects/tosa").glob("*.py"))
    names = set(re.findall(r'"((?:[A-Z][a-z0-9]+){2,})"', source))
    assert len(names) > 60
    assert names - set(rulebook.rules()) == set()


@pytest.mark.parametrize("name", ["tosa-0.40", "tosa-0.60", "tosa-0.80", "tosa-1.0", "tosa-1.1"])
def test_every_rule_that_arms_suite_names_has_an_example(name):
    assert {line["errorif"] for line in index(name)} - set(rulebook.rules()) == {None}
