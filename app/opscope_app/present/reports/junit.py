"""A run as JUnit XML, for a CI server."""

import io
from pathlib import Path

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from opscope_app.harness.lines import Line
from opscope_app.harness.triage import TriageLine
from opscope_app.harness.writing import write_whole
from opscope_app.present.reports.plain import explanation
from opscope_app.present.visible import visible

_Result = type[Failure | Error | Skipped]
_RESULTS: dict[str, _Result] = {"fail": Failure, "unreadable": Error, "unsupported": Error, "unchecked": Skipped}


class JunitReport:
    """A report that grows a case at a time."""

    def __init__(self) -> None:
        self._cases: list[TestCase] = []

    def add(self, line: Line) -> None:
        self._add(line, _RESULTS.get(line.status), line.summary, "\n".join(explanation(line)))

    def add_triaged(self, line: TriageLine) -> None:
        """A case counts against the run here exactly where it does in the exit status."""
        if line.exit_status:
            self._add(line, Error if _RESULTS.get(line.status) is Error else Failure, line.summary, line.explanation)
        elif line.is_failure:
            self._add(line, Skipped, f"Known from the baseline: {line.summary}", line.explanation)
        else:
            self._add(line, None if line.status == "pass" else Skipped, line.summary, line.explanation)

    def _add(self, line: Line | TriageLine, kind: _Result | None, title: str, text: str) -> None:
        case = TestCase(_legal(line.case), _legal(line.file))
        if kind:
            result = kind(_legal(title), line.status)
            result.text = _legal(text)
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
