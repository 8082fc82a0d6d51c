"""Prints the truth and the diagnoses of each wrong output in a set like the corpus's real-faults, to be judged by eye.

usage: python -m scripts.diagnose_set FOLDER [WORD]...

With words, only the cases whose paths hold one of them.
"""

import json
import sys
from pathlib import Path
from time import process_time

import numpy as np

from opscope_converters import load
from opscope_engine import assess


def main(folder: Path, words: list[str]) -> None:
    for key in map(json.loads, (folder / "index.jsonl").read_text().splitlines()):
        if words and not any(word in key["path"] for word in words):
            continue
        entry = next(entry for entry in load(folder / key["path"]) if key.get("case") in (None, entry.name))
        report, given = entry.run(engine="numpy"), (actual.rpartition("=") for actual in key["actual"])
        only = report.case.graph.entry.outputs[0] if len(key["actual"]) == 1 else None
        named = {name or Path(path).stem: np.load(folder / path) for name, _, path in given}
        tensors = {name if name in report.lowering.tensors else only: values for name, values in named.items()}
        start = process_time()
        assessment = assess(report, tensors)
        print(f"{key['path']}: {assessment.mismatched} of {assessment.total} wrong, {process_time() - start:.1f} s")
        print(f"  truth  {key['truth']}")
        for number, diagnosis in enumerate(assessment.diagnoses):
            print(f"  or     {diagnosis.cause}" if number else f"  cause  {diagnosis.message}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
