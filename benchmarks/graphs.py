"""Test files of any size."""

import json
from itertools import pairwise

import numpy as np


def chain(folder, length, shape):
    """A TOSA test of so many ABS operators in a row, with its input in a file."""
    names = [f"t{number}" for number in range(length + 1)]
    block = {
        "name": "main",
        "operators": [{"op": "ABS", "inputs": [a], "outputs": [b]} for a, b in pairwise(names)],
        "tensors": [{"name": name, "shape": shape, "type": "FP32"} for name in names],
        "inputs": names[:1],
        "outputs": names[-1:],
    }
    graph = {"version": {"_major": 1, "_minor": 0, "_patch": 0}, "regions": [{"name": "main", "blocks": [block]}]}
    folder.mkdir(parents=True)
    (folder / "test.json").write_text(json.dumps(graph))
    (folder / "desc.json").write_text(
        json.dumps({"tosa_file": "test.json", "ifm_name": ["t0"], "ifm_file": ["t0.npy"]})
    )
    np.save(folder / "t0.npy", np.random.default_rng(0).standard_normal(shape, np.float32))
    return folder
