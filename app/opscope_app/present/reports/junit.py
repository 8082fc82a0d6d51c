"""A run as JUnit XML, for a CI server."""

import io
from pathlib import Path

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from opscope_app.harness.lines import Line
from opscope_app.harness.writing import write_whole
from opscope_app.present.reports.plain import explanation
from opscope_app.present.visible import visible

_RESULTS = {"fail": Failure, "unreadable": Error, "unsupported": Error, "unchecked": Skipped}


class JunitReport:
    def __init__(self) -> None:
        self._cases: list[TestCase] = []

    def add(self, line: Line) -> None:
        case = TestCase(_legal(line.case), _legal(line.file))
        if line.status in _RESULTS:
            result = _RESULTS[line.status](_legal(line.summary), line.status)
            result.text = _legal("\n".join(explanation(line)))
            case.result = [result]
        self._cases.append(case)

    def write(self, target: Path) -> None:
        suite, document, stream = TestSuite("opscope"), JUnitXml(), io.BytesIO()
        suite.add_testcases(self._cases)
        document.add_testsuite(suite)
        document.update_statistics()
        document.write(stream)
        write_whole(target, stream.getvalue())


def _legal(text: str) -> str:
    """XML has no way to write control characters, or these two."""
    return visible(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
