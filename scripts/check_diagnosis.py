"""Counts the causes that are invented for noisy, shuffled or one-bit-off outputs of corpus cases.

python -m scripts.check_diagnosis [COUNT [SEED]]
"""

import sys
from itertools import islice
from time import process_time

import numpy as np

from tests.corpus.chance import spoiled_outputs


def main(count: int = 1000, seed: int = 1) -> int:
    invented, slowest, start = 0, (0.0, ""), process_time()
    with np.errstate(all="ignore"):
        for name, assessment in islice(spoiled_outputs(seed), count):
            slowest, start = max(slowest, (process_time() - start, name)), process_time()
            if assessment.diagnoses:
                invented += 1
                print(f"{name}: {assessment.diagnoses[0].message}", flush=True)
    print(f"{invented} of {count:,} got a cause. The slowest took {slowest[0]:.1f} s of CPU: {slowest[1]}")
    return int(invented > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
