"""Counts how often probing a live backend leaves just the true cause, where the case alone leaves several.

usage: python -m scripts.check_probes [SEED]...
"""

import sys
from functools import partial

import numpy as np

from opscope_engine import assess, run
from opscope_engine.transform.probes import probe_backend
from tests.engine.diagnosis.planted import ask, planted


def main(seeds: list[int]) -> int:
    ambiguous = settled = 0
    for case, truth, backend in (bug for seed in seeds for bug in planted(seed)):
        report = run(case, engine="numpy")
        alone = assess(report, ask(backend, report))
        if len({each.cause for each in alone.possible_causes}) < 2:
            continue
        left = probe_backend(alone, partial(ask, backend)).diagnoses
        is_settled = (
            len(left) == 1 and left[0].confirmed and any(words in left[0].message for words in truth.split("|"))
        )
        ambiguous, settled = ambiguous + 1, settled + is_settled
        if not is_settled:
            print(f"{case.name}, {truth}: {[(each.message, each.confirmed) for each in left]}")
    print(f"{settled} of {ambiguous} ambiguous cases were left with the true cause alone.")
    return int(settled < 0.9 * ambiguous)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main([int(seed) for seed in sys.argv[1:]] or [0]))
