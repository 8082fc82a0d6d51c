"""Repairs every TOSA case under the given paths that breaks a rule, and has Arm's tools judge each repair.

usage: check_repairs.py --tools DIR [--schema VERSION=FBS]... PATH...

DIR is tosa_tools/bin of the tosa-tools package, with flatc, tosa.fbs and tosa_reference_model. Those take 1.0 and 1.1.
A repair of an earlier version is given to flatc where --schema names that version's tosa.fbs.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from opscope_converters import load
from opscope_converters.formats import write_test
from opscope_engine import Case
from opscope_engine.execute.lowering import lower
from opscope_engine.transform.repair import repair


def refusal(case: Case, tools: Path, schema: Path) -> str | None:
    commands = [[tools / "flatc", "--binary", schema, "test.json"]]
    if case.graph.version >= "1.0":
        model = [tools / "tosa_reference_model", "--tosa_level", "EIGHTK", "--operator_fbs", schema]
        commands.append([*model, "--test_desc", "./desc.json"])
    with tempfile.TemporaryDirectory() as folder:
        for name, data in write_test(case).items():
            Path(folder, name).write_bytes(data)
        for command in commands:
            # With gdb on the PATH, the model starts it at an error.
            done = subprocess.run(command, cwd=folder, env={"PATH": ""}, capture_output=True, text=True, timeout=120)
            if done.returncode:
                return f"{Path(command[0]).name}: {' '.join((done.stdout + done.stderr).split())[:400]}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tools", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--schema", action="append", default=[])
    parser.add_argument("paths", nargs="+")
    arguments = parser.parse_args()
    schemas = dict.fromkeys(("1.0", "1.1"), arguments.tools / "tosa.fbs")
    schemas |= {version: Path(path).resolve() for version, path in (pair.split("=", 1) for pair in arguments.schema)}

    counts, seconds = defaultdict(Counter), defaultdict(list)
    for entry in (entry for path in arguments.paths for entry in load(path)):
        case = entry.open()
        if not isinstance(case, Case) or entry.format != "tosa" or not lower(case.graph, case.inputs).findings:
            continue
        version, start = case.graph.version, time.process_time()
        found = repair(case)
        seconds[version].append(time.process_time() - start)
        counts[version].update(["broken", f"{len(found.edits)} edits" if found else "no repair"])
        if found is None:
            print(f"no repair: {entry.file}")
        elif version in schemas:
            problem = refusal(found.case, arguments.tools, schemas[version])
            counts[version]["refused" if problem else "accepted"] += 1
            if problem:
                print(f"refused: {entry.file}\n  {'; '.join(map(str, found.edits))}\n  {problem}")
    for version, counted in counts.items():
        times = f"CPU seconds: median {median(seconds[version]):.3f}, longest {max(seconds[version]):.2f}"
        print(f"TOSA {version}: {dict(sorted(counted.items()))}; {times}")
    return any(counted["refused"] for counted in counts.values())


if __name__ == "__main__":
    sys.exit(main())
