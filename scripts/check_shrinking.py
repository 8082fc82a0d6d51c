"""Plants bugs in backends, shrinks a case that each one fails, and says how small those get and in how many runs.

Run it from the project's root: python -m scripts.check_shrinking [--match TEXT]
Each bug starts from the largest failing case among the first of its operator in a corpus set, or from a network.
"""

import argparse
import statistics
import sys
import tempfile
import time
from functools import cache
from itertools import islice
from pathlib import Path

from opscope_app.harness.backends.specs import open_backend
from opscope_app.harness.shrinking import DoesNotFail, shrink
from opscope_app.harness.shrinking.saving import save_shrunk
from opscope_app.present.reports.bug_report import bug_report
from opscope_converters import load
from opscope_engine import run
from opscope_engine.transform.shrink import Specimen
from scripts import planted_bugs
from tests.networks import network
from tests.planted import Bug
from tests.shared import corpus, index

_MOST_FILES = 40
_MOST_CANDIDATES = 20
_MOST_ELEMENTS = 200_000


@cache
def files_by_operator(corpus_set):
    files = {}
    for line in index(corpus_set):
        for op in line.get("ops") or [line.get("op")]:
            files.setdefault(op, []).append(corpus(corpus_set) / line["path"])
    return files


def candidates(source, bug):
    """Reports of cases in which the bug's condition holds, the largest first."""
    corpus_set, op = (source, bug.op) if isinstance(source, str) else source
    if corpus_set not in planted_bugs.SETS:
        return [run(network(*source, layers=50).case, engine="numpy")]
    paths = files_by_operator(corpus_set).get(op, [])
    paths = sorted(paths, key=lambda path: bug.op.lower()[:3] not in path.name + path.parent.name)[:_MOST_FILES]
    reports = (entry.run(engine="numpy") for path in paths for entry in load(str(path)))
    fitting = islice((report for report in reports if meets(report, bug)), _MOST_CANDIDATES)
    sized = [(Specimen(report).size.elements, report) for report in fitting]
    return [report for size, report in sorted(sized, key=lambda pair: -pair[0]) if size <= _MOST_ELEMENTS]


def meets(report, bug):
    if not isinstance(bug, Bug):
        return [(finding.op, finding.rule) for finding in report.findings[:1]] == [(bug.op, bug.rule)]
    operators = report.lowering.operators if report.outcome == "valid" else ()
    return any(operator.name == bug.op and bug.when(operator) for operator in operators)


def shrink_one(name, source, bug):
    """The result, and whether its files, read back, are as valid as the original and still fail."""
    with open_backend(f"scripts.planted_bugs:{name}") as backend, tempfile.TemporaryDirectory() as folder:
        for report in candidates(source, bug):
            try:
                shrunk = shrink(report, backend)
            except DoesNotFail:
                continue
            (entry,) = load(str(save_shrunk(shrunk, Path(folder), "", bug_report).test))
            saved = entry.run()
            return shrunk, saved.outcome == report.outcome and backend.judge(saved, diagnose=False).verdict == "fail"
    return None, False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", nargs="*", default=[""], help="only the bugs whose names hold one of these")
    parser.add_argument("--steps", action="store_true", help="show each step")
    arguments, results = parser.parse_args(), []
    for name, (source, bug) in planted_bugs.PLANTED.items():
        if not any(text in name for text in arguments.match):
            continue
        began = time.process_time()
        shrunk, holds = shrink_one(name, source, bug)
        if shrunk is None:
            print(f"{name}: no case shows it", flush=True)
            continue
        is_small = shrunk.after.operators == 1 and shrunk.after.elements <= 64
        results.append((is_small, holds, shrunk.runs))
        remarks = ("" if is_small else " LARGE") + ("" if holds else " DOES NOT HOLD")
        remarks += f" STOPPED {shrunk.stopped}" if shrunk.stopped else ""
        sizes = f"{tuple(shrunk.before)} -> {tuple(shrunk.after)}"
        print(f"{name}: {sizes}, {shrunk.runs} runs, {time.process_time() - began:.1f} s{remarks}; {shrunk.condition}")
        for step in shrunk.steps if arguments.steps else ():
            print(f"    {step.runs:>4} {tuple(step.size)} {step.change}")
        sys.stdout.flush()
    small, hold, runs = zip(*results, strict=True)
    print(f"{sum(small)} of {len(results)} reach one operator and at most 64 elements")
    print(f"{sum(hold)} are valid and still fail; runs: median {statistics.median(runs)}, most {max(runs)}")
    return sum(small) < 0.9 * len(results) or not all(hold) or statistics.median(runs) > 100


if __name__ == "__main__":
    sys.exit(main())
