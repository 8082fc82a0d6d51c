"""One page that shows a whole triage without opscope, a server, a script or a network."""

from collections import Counter
from collections.abc import Sequence

import htpy as h
from markupsafe import Markup

from opscope_app.harness.baseline import SAME
from opscope_app.harness.causes import Group, grouped, headline
from opscope_app.harness.triage import TriageLine
from opscope_app.installation import asset
from opscope_app.present.visible import visible
from opscope_engine.ir.wording import counted

_NO_NETWORK = "default-src 'none'; style-src 'unsafe-inline'"


def triage_page(lines: Sequence[TriageLine], subject: str, remarks: Sequence[str] = ()) -> bytes:
    groups, statuses = grouped(lines), Counter(line.status for line in lines)
    changed = [line for line in lines if line.change not in (None, SAME)]
    passed = [line for line in lines if line.status == "pass"]
    head = h.head[
        h.meta(charset="utf-8"),
        h.meta(http_equiv="Content-Security-Policy", content=_NO_NETWORK),
        h.title[f"opscope triage: {visible(subject)}"],
        h.style[Markup(asset("triage.css"))],
    ]
    body = h.body[
        h.h1[headline(lines)],
        h.p(".muted")[f"{visible(subject)}: {counted(len(lines), 'case')}"],
        h.div(".bar")[[h.span(class_=status, style=f"flex: {count}") for status, count in statuses.most_common()]],
        h.p[[h.span(".count")[_chip(status), f" {count:,}"] for status, count in statuses.most_common()]],
        bool(remarks) and h.pre[visible("\n".join(remarks))],
        any(line.change for line in lines)
        and [h.h2["Since the baseline"], [_case(line) for line in changed] or h.p["Nothing has changed."]],
        bool(groups) and [h.h2["Groups"], _contents(groups), [_group(group, n) for n, group in enumerate(groups)]],
        bool(passed) and h.details[h.summary[f"{len(passed):,} passed"], h.ul[[h.li[_name(line)] for line in passed]]],
    ]
    return str(h.html(lang="en")[head, body]).encode(errors="replace")


def _contents(groups: Sequence[Group]) -> h.Element:
    return h.table[
        [
            h.tr[
                h.td(".number")[f"{len(group.members):,}"],
                h.td[_chip(group.kind, group.is_failure)],
                h.td[h.a(href=f"#group-{number}")[visible(group.title)]],
            ]
            for number, group in enumerate(groups)
        ]
    ]


def _group(group: Group, number: int) -> h.Element:
    smallest, *others = sorted(group.members, key=lambda line: line.size)
    return h.section(id=f"group-{number}")[
        h.h3[_chip(group.kind, group.is_failure), f" {visible(group.title)} ({counted(len(group.members), 'case')})"],
        group.distinction and h.p[visible(group.distinction)],
        _case(smallest, is_open=group.is_failure),
        bool(others) and h.details[h.summary[f"{len(others):,} more"], [_case(line) for line in others]],
    ]


def _case(line: TriageLine, *, is_open: bool = False) -> h.Element:
    return h.details(".case", open=is_open)[
        h.summary[line.change not in (None, SAME) and [_chip(str(line.change), line.is_failure), " "], _name(line)],
        h.pre[visible(line.explanation or f"{line.summary}.")],
        line.folder and h.p(".muted")[f"The job is kept in {visible(line.folder)}"],
    ]


def _name(line: TriageLine) -> h.Node:
    return [visible(line.case), " ", h.span(".muted")[visible(line.file)]]


def _chip(text: str, is_failure: bool = False) -> h.Element:
    return h.span(class_=["chip", "fail" if is_failure else text])[text]
