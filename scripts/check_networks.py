"""Holds opscope's verdicts on generated networks against backends whose faults are known.

Run it from the project's root: python -m scripts.check_networks
"""

import argparse
import sys
from collections import Counter
from itertools import product

import numpy as np

from opscope_engine import assess, run
from tests.networks import DIALECTS, MISTAKES, ORDERS, TYPES, Mistake, network

# A mistake that moves the output by this many times the honest error has to fail.
_NOTICEABLE = {"fp32": 100, "fp16": 10, "int8": 100}
# Where a suite lets each layer be off by one, no int8 moves by 100 steps of honest error.
_NOTICEABLE_STEPS = 16


def check_right_backends(net, report, tally):
    """Gives the largest error that one of them made in the output."""
    honest = 0.0
    for order in ORDERS:
        tensors = net.backend(order)
        honest = max(honest, _distance(report, net, tensors))
        tally[f"right, outputs only: {assess(report, tensors[net.output], diagnose=False).verdict}"] += 1
        if order in ("forward", "pairwise"):
            tally[f"right, with intermediates: {assess(report, tensors, diagnose=False).verdict}"] += 1
    return honest


def check_planted_layers(net, report, random, tally):
    layers = random.choice(net.convolutions, random.integers(1, 3), replace=False).tolist()
    mistakes = {layer: Mistake(random.choice(MISTAKES), 0.5) for layer in layers}
    assessment = assess(report, net.backend(random.choice(ORDERS), mistakes), diagnose=False)
    is_exact = {layer.tensor for layer in assessment.layers if layer.verdict != "pass"} == set(layers)
    tally["planted, with intermediates: " + ("exactly those named" if is_exact else "others named")] += 1


def check_outputs_only(net, report, random, least, tally):
    """Sizes run down to the threshold, so that not every mistake is a gross one."""
    mistake = Mistake(random.choice(MISTAKES), 10 ** random.uniform(-4.5 if least < 1e-2 else -2, 0))
    tensors = net.backend(random.choice(ORDERS), {random.choice(net.convolutions): mistake})
    if _distance(report, net, tensors) > least:
        tally[f"planted, outputs only: {assess(report, tensors[net.output], diagnose=False).verdict}"] += 1


def _distance(report, net, tensors):
    return np.abs(tensors[net.output].astype(float) - report.outputs[net.output]).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--layers", type=int, nargs="+", default=[5, 12, 30, 80, 200])
    parser.add_argument("--trials", type=int, default=3, help="with intermediates; ten times as many without")
    arguments = parser.parse_args()
    random, total = np.random.default_rng(arguments.seed), Counter()
    for dialect, type in product(DIALECTS, TYPES):
        tally = Counter()
        for layers in arguments.layers:
            net = network(dialect, type, layers, arguments.seed)
            report = run(net.case, engine="numpy")
            honest = check_right_backends(net, report, tally)
            least = _NOTICEABLE_STEPS if type == "int8" and dialect != "tosa" else _NOTICEABLE[type] * honest
            for _ in range(arguments.trials):
                check_planted_layers(net, report, random, tally)
            for _ in range(10 * arguments.trials * 5 // max(layers // 6, 5)):
                check_outputs_only(net, report, random, least, tally)
        print(dialect, type, *(f"\n  {count:4} {key}" for key, count in sorted(tally.items())), flush=True)
        total += tally
    print("all", *(f"\n  {count:4} {key}" for key, count in sorted(total.items())))
    sys.exit(any(key.startswith("right") and key.endswith("fail") for key in total))


if __name__ == "__main__":
    main()
