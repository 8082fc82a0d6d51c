"""What a process costs."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

OPSCOPE = [sys.executable, "-c", "from opscope_app.cli import main; main()"]

# Linux starts a child's peak memory at its parent's, so a small process stands between.
_METER = """
import os, sys, time
start = time.perf_counter()
_, _, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss)
"""
_MAXRSS_IN_A_MEGABYTE = 1 << 20 if sys.platform == "darwin" else 1 << 10


class Cost(NamedTuple):
    """Seconds, with those of its workers in `cpu`; the peak of the largest process; and what it printed."""

    cpu: float
    wall: float
    megabytes: float
    lines: list[str]


def cost_of(*command: str | Path) -> Cost:
    output = subprocess.run([sys.executable, "-S", "-c", _METER, *command], stdout=subprocess.PIPE, check=True).stdout
    *lines, figures = output.decode().splitlines()
    cpu, wall, peak = map(float, figures.split())
    return Cost(cpu, wall, peak / _MAXRSS_IN_A_MEGABYTE, lines)


def cost_of_run(*arguments: str | Path, cases: int, repeats: int = 3) -> Cost:
    """The quickest `opscope run` of several, of which the first compiles the bytecode. Every case has to pass."""
    cost = min(cost_of(*OPSCOPE, "run", "--json", *arguments) for _ in range(repeats))
    if (passed := passes(cost)) != cases:
        raise RuntimeError(f"{passed} of {cases} cases pass in {arguments[0]}")
    return cost


def passes(cost: Cost) -> int:
    return sum(json.loads(line)["verdict"] == "pass" for line in cost.lines)


def cpu_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
