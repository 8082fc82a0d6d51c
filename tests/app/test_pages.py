"""Each page and view opens, with no browser."""

import pytest

from opscope_app.teaching.gallery import lessons, samples
from tests.app.paging import page_text

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("parameters", "text"),
    [
        ({}, "Passes"),
        ({"view": "why", "sample": "wrong-rank"}, "RankMismatch"),
        ({"view": "values", "tensor": "edges", "cell": "0,1,1,0"}, "rounding"),
        ({"view": "compare"}, "backend"),
        ({"view": "what-if"}, "RESCALE"),
        ({"view": "operator"}, "multiplier"),
        ({"view": "engines"}, "NumPy"),
        ({"view": "source"}, "Click the graph"),
        ({"page": "suite"}, "sample edge-filter"),
        ({"page": "suite", "part": "map"}, "sample edge-filter"),
        ({"page": "suite", "part": "triage"}, "groups its failures by cause"),
        ({"page": "lessons"}, "Each lesson is a small, real test file"),
        ({"page": "rules"}, "WrongRank"),
        ({"page": "rules", "rule": "WrongRank"}, "Repaired"),
    ],
    ids=str,
)
def test_a_page_opens(parameters, text):
    assert text in page_text(parameters)


@pytest.mark.parametrize("name", [name for name, sample in samples().items() if not sample.is_lesson])
def test_a_sample_opens(name):
    assert f"sample {name}" in page_text({"sample": name})


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_a_lesson_opens(lesson):
    assert "Try: " in page_text({"sample": lesson.name, **lesson.opens})
