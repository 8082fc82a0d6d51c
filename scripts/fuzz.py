"""Runs damaged copies of the samples, and lists those that end in neither a result nor a clear message.

python -m scripts.fuzz --count 100000
"""

import os
import resource
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from random import Random

import click
from pebble import ProcessPool

from tests.converters.mutating import faults_in, lines_of, mutant, originals

MOST_SECONDS, MOST_BYTES = 30, 8 << 30


def files_of(number: int) -> dict[str, bytes]:
    readers = list(originals())
    return mutant(readers[number % len(readers)], Random(number))


def tried(number: int) -> tuple[str, list[str]]:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    lines = lines_of(files_of(number))
    return max(lines, key=lambda line: line.outcome != "valid").outcome, faults_in(lines)


@click.command()
@click.option("--count", default=100_000)
@click.option("--start", default=0, help="An input's number is its seed.")
@click.option("--keep", type=click.Path(path_type=Path), help="Writes the inputs at fault into this folder.")
def main(count: int, start: int, keep: Path | None) -> None:
    tally, numbers = Counter[str](), iter(range(start, start + count))
    with ProcessPool(os.cpu_count() or 1) as pool:
        while batch := {n: pool.schedule(tried, (n,), timeout=MOST_SECONDS) for n in islice(numbers, 2000)}:
            for number, future in batch.items():
                try:
                    outcome, faults = future.result()
                except Exception as error:
                    faults = [f"{type(error).__name__}: {error}"]
                tally["at fault" if faults else outcome] += 1
                if faults:
                    print(f"{number}: {faults[0][:200]}", flush=True)
                for name, data in files_of(number).items() if faults and keep else ():
                    (keep / str(number)).mkdir(parents=True, exist_ok=True)
                    (keep / str(number) / name).write_bytes(data)
    print(f"{count:,} inputs: " + ", ".join(f"{n:,} {outcome}" for outcome, n in tally.most_common()))
    sys.exit(tally["at fault"] > 0)


if __name__ == "__main__":
    main()
