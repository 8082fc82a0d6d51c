"""Findings as plain text."""

from collections.abc import Iterator

from opscope_app.harness.lines import Line
from opscope_engine.ir.findings import Finding


def finding_lines(finding: Finding) -> Iterator[str]:
    place = f" on line {finding.line}" if finding.line else ""
    yield f"{finding.op or 'The graph'}{place} breaks {finding.rule}: {finding.message}"
    fix = " and ".join(map(str, finding.fix))
    for label, text in (("needs", finding.needs), ("here", finding.here), ("mend", fix)):
        for number, row in enumerate(text.splitlines()):
            yield f"  {'' if number else label:<8}{row}"


def explanation(line: Line) -> Iterator[str]:
    """What there is to say beyond the summary."""
    for finding in line.findings:
        yield from finding_lines(finding)
    if line.engines_agree is False:
        yield "THE ENGINES DISAGREE, which is a fault of opscope. NumPy's values are used."
    for op, reason in line.fallbacks:
        yield f"{op} ran in NumPy: {reason}"
