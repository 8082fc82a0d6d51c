"""Draws tests at random from all that Arm's generator can make. fresh_tosa.py runs it with tosa-tools' own Python.

The generator's command lists every combination of types and attributes before it selects any, which takes hours for
1.1, and it stops at the first test that it cannot build. So its classes are used here, for one draw at a time.
"""

import argparse
import random
import resource
import shutil
import sys
from collections import defaultdict
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any

# Large enough for the thousand results that a test of dot products needs, and small enough to be quick.
ELEMENTS = 20_000
# Arm's model takes minutes for a large batch of block-scaled matrices.
MOST_PRODUCTS = 1_000_000
LONGEST_AXIS = 64
# Some draws ask for tensors of gigabytes, which is to fail at once.
MOST_MEMORY = 1 << 30
DRAWS_FOR_A_TEST = 8
# Left to itself, the generator also uses the extensions of later versions.
EXTENSIONS_OF_1_0 = "bf16 controlflow doubleround dynamic fft fp8e4m3 fp8e5m2 inexactround int16 int4 variable".split()


def make_generator(version: str, library: str, folder: Path) -> Any:
    command = import_module("tosa_tools.generator.tosa_verif_build_tests")
    small = "--max-batch-size 2 --max-resize-output-dim 64 --num-rand-permutations 3".split()
    arguments = command.parseArgs([*small, "--generate-lib-path", library, "-o", str(folder)])
    generator = command.TosaTestGen(arguments, command._get_tosa_version({"1.1": "1.1.0-draft"}.get(version, version)))
    generator.all_tests_mode = False
    return generator


def list_some(generator: Any, entry: str, kind: str, choose: random.Random) -> list[Any]:
    """The tests of one entry in the generator's table, for one seed, rank, type and broken rule."""
    whole = generator.TOSA_OP_LIST[entry]
    rank, dtype = choose.randint(*whole["rank"]), choose.choice(whole["types"])
    longest = min(max(round(ELEMENTS ** (1 / max(rank, 1))), 3), LONGEST_AXIS)
    generator.random_seed = choose.getrandbits(31)
    generator.args.tensor_shape_range = [choose.choice([1, longest // 2]), longest + 1]
    # Its filter of types looks only at an operator's first operand.
    narrowed = {"types": [dtype]} if isinstance(dtype, list | tuple) else {}
    if kind == "negative":
        narrowed["error_if_validators"] = [choose.choice(whole["error_if_validators"])]
    generator.TOSA_OP_LIST[entry] = whole | narrowed
    try:
        return list(generator.genOpTestList(entry, [None], [rank], None if "types" in narrowed else [dtype], kind))
    finally:
        generator.TOSA_OP_LIST[entry] = whole


def is_wanted(test: Any, version: str) -> bool:
    if any(prod(map(int, shape)) > 100 * ELEMENTS for shape in test.shapeList):
        return False
    if int(test.argsDict.get("dot_products", 0)) * int(test.argsDict.get("ks", 0)) > MOST_PRODUCTS:
        return False
    needed = {str(name).removeprefix("tosa-ext-") for name in test.argsDict.get("extensions_required", ())}
    return version != "1.0" or needed <= set(EXTENSIONS_OF_1_0)


def write_tests(generator: Any, entries: list[str], kind: str, count: int, version: str, choose: random.Random) -> None:
    folder, written = Path(generator.basePath), set[str]()
    entries = [
        name for name in entries if kind == "positive" or generator.TOSA_OP_LIST[name].get("error_if_validators")
    ]
    for _ in range(count * DRAWS_FOR_A_TEST if entries else 0):
        test = None
        try:
            listed = list_some(generator, choose.choice(entries), kind, choose)
            if tests := [each for each in listed if each.name() not in written and is_wanted(each, version)]:
                test = choose.choice(tests)
                if not generator.serializeTest(test):
                    raise RuntimeError("it does not break its rule")
                written.add(test.name())
        except Exception as error:  # the generator raises whatever a combination that it did not foresee runs into
            print(f"Arm's generator cannot make {test.name() if test else entries[0]}: {error!r}", file=sys.stderr)
            if test:
                shutil.rmtree(folder / test.opName / test.name(), ignore_errors=True)
        if len(written) == count:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("version", "library", "folder", "seed", "valid", "invalid"):
        parser.add_argument(name)
    parser.add_argument("operators", nargs="+")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    generator, entries = make_generator(options.version, options.library, options.folder), defaultdict(list)
    for entry in generator.TOSA_OP_LIST:
        entries[generator.getOperatorNameStr(entry).upper()].append(entry)
    for op in options.operators:
        choose = random.Random(f"{options.seed} {op}")
        for kind, count in (("positive", options.valid), ("negative", options.invalid)):
            write_tests(generator, entries[op], kind, int(count), options.version, choose)


if __name__ == "__main__":
    main()
