"""Right outputs of corpus cases, spoiled at random. No mistake made them, so none may be named."""

from itertools import cycle

import numpy as np

from opscope_converters import load
from opscope_engine import assess
from tests.shared import corpus, index

SETS = ("tosa-0.60", "tosa-0.80", "tosa-1.0", "nnapi-2022", "webnn-js")


def with_noise(values, random):
    """Tiny, small or large, on a few of the elements or on all."""
    if values.dtype == bool:
        return values ^ (random.random(values.shape) < 0.3)
    size = np.abs(values[np.isfinite(values)].astype(float)).mean() + 1
    scale = size * random.choice([1e-4, 0.02, 0.5]) if values.dtype.kind == "f" else random.choice([1.5, size])
    noise = random.normal(0, scale, values.shape) * (random.random(values.shape) < random.choice([0.1, 0.5, 1]))
    if values.dtype.kind == "f":
        return (values + noise).astype(values.dtype)
    limits = np.iinfo(values.dtype)
    return (values + noise).round().clip(limits.min, min(limits.max, 2**62)).astype(values.dtype)


def shuffle(values, random):
    return random.permutation(values.ravel()).reshape(values.shape)


def flip_a_bit(values, random):
    flipped = np.array(values).reshape(-1)
    bit = 1 << int(random.integers(1 if values.dtype == bool else 8 * values.itemsize))
    flipped.view(f"u{values.itemsize}")[random.integers(values.size)] ^= bit
    return flipped.reshape(values.shape)


def spoiled_outputs(seed, most_values=5_000):
    """Without end: words for each spoiled output that fails, and its assessment."""
    random = np.random.default_rng(seed)
    valid = {name: [line for line in index(name) if line.get("reference", "valid") == "valid"] for name in SETS}
    for name, spoil in zip(cycle(SETS), cycle((with_noise, shuffle, flip_a_bit))):
        path = random.choice(valid[name])["path"]
        entries = list(load(corpus(name) / path))
        report = entries[random.integers(len(entries))].run(engine="numpy")
        judged = [output for output in report.comparisons if report.lowering.tensors[output].producer]
        for output in judged[:1] if report.verdict == "pass" else ():
            values = report.values(output)
            if values.size < most_values and np.isfinite(values).any():
                assessment = assess(report, {output: spoil(values, random)})
                if assessment.verdict == "fail":
                    yield f"{spoil.__name__} on {name}/{path} ({report.case.name})", assessment
