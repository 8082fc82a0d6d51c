"""The verdict and the findings behind it, as markup."""

import htpy as h

from opscope_app.harness.lines import status_of
from opscope_app.present.figures.links import link_attributes, tensor_link
from opscope_app.present.figures.pictures import picture_of
from opscope_app.present.inspection import Inspection
from opscope_engine import Report
from opscope_engine.ir.findings import Finding
from opscope_engine.ir.wording import counted, listed
from opscope_engine.judge.sentence import verdict_sentence
from opscope_engine.opdef.tolerance import Comparison


def chip(status: str) -> h.Element:
    return h.span(class_=["chip", status])[status]


def banner(report: Report, file: str) -> h.Element:
    status = status_of(report.outcome, report.verdict)
    known = report.lowering.dialect if report.lowering else None
    dialect = f"{known.title} {known.version_title(report.case.graph.version)}" if known else ""
    synthetic = f"synthetic values for {listed(report.synthetic[:4])}" if report.synthetic else ""
    facts = filter(None, (dialect.strip(), engine_sentence(report), synthetic, file))
    sentence = Inspection(report).with_labels(f"{verdict_sentence(report)}.")
    return headline(status, sentence, " \u00b7 ".join(facts), "opscope's run")


def headline(status: str, sentence: str, facts: str, whose: str = "") -> h.Element:
    """`whose` says what the verdict is on."""
    return h.div(class_=["banner", status], role="status")[
        h.div(".whose")[chip(status), h.small[whose]],
        h.div[h.p(".sentence")[sentence], h.p(".muted.facts", title=facts)[facts]],
    ]


def engine_sentence(report: Report) -> str:
    if report.engines_agree is False:
        return "THE ENGINES DISAGREE, so NumPy's values are shown"
    if report.engine == "mixed":
        return f"ran on onnxruntime, with {counted(len(report.fallbacks), 'operator')} in NumPy"
    if report.engines_agree:
        return f"ran on {report.engine}, and NumPy agrees"
    return f"ran on {report.engine}" if report.engine else ""


def finding_card(inspection: Inspection, finding: Finding, fix_link: h.Node = None) -> h.Element:
    report = inspection.report
    named = report.case.expected.rule
    scope = (finding.site and inspection.first_run(finding.site.block)) or inspection.entry
    link = link_attributes(view="operator", block=str(scope), op=finding.site.position) if finding.site else {}
    addresses = [address for name in finding.tensors if (address := scope.prefix + name) in inspection.tensors(scope)]
    rows: dict[str, h.Node] = {
        "needs": h.pre[finding.needs],
        "here": h.pre[finding.here],
        "mend": bool(finding.fix) and [" and ".join(map(str, finding.fix)), " ", fix_link],
        "tensors": [[tensor_link(address), " "] for address in addresses[:8]],
    }
    return h.section(".card.finding")[
        h.h4[
            h.span(link, class_={"link": bool(link)})[finding.op or "The graph"],
            " breaks ",
            h.span(".rule")[finding.rule],
            finding.line and h.span(".tag")[f"line {finding.line}"],
            finding.rule == named and h.span(".tag.good")["the rule that this test names"],
            named and finding.rule != named and h.span(".tag")["not the rule that this test names"],
        ],
        h.p(".message")[finding.message, "."],
        definitions(rows),
        picture_of(finding.picture) if finding.picture else None,
    ]


def judgement_card(address: str, comparison: Comparison, name: str | None = None) -> h.Element:
    outcome = (
        comparison.problem or f"{comparison.mismatched:,} of {counted(comparison.total, 'value')} out of tolerance"
    )
    return h.section(".card")[
        h.h4[tensor_link(address, name), " ", chip("pass" if comparison.passed else "fail")],
        definitions({"rule": comparison.rule, "result": outcome}),
    ]


def definitions(rows: dict[str, h.Node]) -> h.Element:
    return h.dl[[[h.dt[label], h.dd[body]] for label, body in rows.items() if body]]
