"""The lessons: a grid of them, and the strip that guides one through the inspector."""

import re

import htpy as h
from streamlit.delta_generator import DeltaGenerator

from opscope_app.present.figures.links import link_attributes
from opscope_app.teaching.gallery import Sample, lessons, samples
from opscope_app.web import browser, url
from opscope_app.web.opening import OpenTests

_MARKED = re.compile(r"(`[^`]+`|\[[^\]]+\])")
# A link within a lesson selects afresh. It keeps the edits, unless it sets them to nothing.
_FRESH_SELECTION = dict.fromkeys(("block", "op", "tensor", "cell", "axes", "at")) | {"view": "values"}


def show(open_tests: OpenTests, toolbar: DeltaGenerator) -> None:
    cards = (
        h.div(".lesson-card", _first_view(lesson))[h.h4[h.span[number], lesson.title], h.p[lesson.question]]
        for number, lesson in enumerate(lessons(), 1)
    )
    browser.show(
        h.p(".lessons-lead")["Each lesson is a small, real test file, with a few sentences and one thing to try."],
        h.div(".lesson-grid")[cards],
    )


def lesson_strip() -> None:
    lesson = samples().get(url.get("sample"))
    if lesson is None or not lesson.is_lesson:
        return
    course = lessons()
    at = course.index(lesson)

    def step(to: int, label: str) -> h.Element:
        return h.span(".link", _first_view(course[to]))[label] if 0 <= to < len(course) else h.span(".idle")[label]

    place = h.span(".link", link_attributes(page="lessons"), title="All lessons")[f"{at + 1} of {len(course)}"]
    browser.show(
        h.section(".lesson", aria_label="The lesson")[
            h.div[
                h.h4(_first_view(lesson), title="Start this lesson again")[lesson.title],
                h.nav[step(at - 1, "\u2039 Previous"), place, step(at + 1, "Next \u203a")],
            ],
            h.p[_words(lesson, lesson.text)],
            h.p(".exercise")[h.b["Try: "], _words(lesson, lesson.exercise)],
        ]
    )


def _first_view(lesson: Sample) -> dict[str, str]:
    return link_attributes(sample=lesson.name, **lesson.opens)


def _words(lesson: Sample, text: str) -> list[h.Node]:
    def markup(part: str) -> h.Node:
        if part.startswith("`"):
            return h.code[part[1:-1]]
        if part.startswith("[") and (view := lesson.links.get(part[1:-1])):
            changes = _FRESH_SELECTION | {name: value or None for name, value in view.items()}
            return h.span(".link", link_attributes(**changes))[part[1:-1]]
        return part

    return [markup(part) for part in _MARKED.split(text)]
