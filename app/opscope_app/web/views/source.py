"""The lines of the file behind the selected operator or tensor."""

import htpy as h

from opscope_app.web import browser
from opscope_app.web.study import Study

_MOST_LINES, _LONGEST_LINE = 120, 600


def show(study: Study) -> None:
    tensor, operator = study.chosen_tensor, study.operator
    if tensor:
        name, source = tensor.title, tensor.tensor.source
    else:
        name, source = (operator.node.op, operator.node.source) if operator else ("This block", None)
    if source is None:
        browser.remark(f"{name} has no lines of its own in the file.")
        return
    excerpt = study.memoize(("source", id(source)), source, lambda excerpt: len(excerpt.text))
    lines = [(str(number), text) for number, text in enumerate(excerpt.text.split("\n"), excerpt.first_line)]
    heading = f"{name}, lines {lines[0][0]} to {lines[-1][0]}. Click the graph for another operator or tensor."
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 20 : -20] = [("", f"\u22ee {len(lines) - _MOST_LINES:,} lines more")]
    indent = min((len(text) - len(text.lstrip()) for number, text in lines if number and text.strip()), default=0)
    shown = [
        h.div[
            h.small[number],
            h.span[text[indent if number else 0 :][:_LONGEST_LINE], len(text) > _LONGEST_LINE + indent and "\u2026"],
        ]
        for number, text in lines
    ]
    browser.show(h.p(".muted")[heading], h.div(".source")[shown])
