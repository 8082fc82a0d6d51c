"""The rule browser: every TOSA rule, and for one of them a graph that breaks it beside its repair."""


import htpy as h
from streamlit.delta_generator import DeltaGenerator

from opscope_app import rulebook
from opscope_app.figures.links import going
from opscope_app.pages import browser, opening, url


def show(opened: opening.Opened, toolbar: DeltaGenerator) -> None:
    name = url.get("rule")
    if name not in rulebook.rules():
        browser.show(_index())
        return
    browser.show(h.p[name])


def _index() -> h.Element:
    def family(title: str, rules: dict[str, rulebook.Rule]) -> h.Element:
        links = (h.div(".link", going(rule=name), title=rule.why)[name] for name, rule in rules.items())
        return h.section[h.h4[title], links]

    return h.div(".rule-index")[(family(title, rules) for title, rules in rulebook.families().items())]
