"""Writing a case and reading it again."""

from dataclasses import fields

import numpy as np

from opscope_converters import load
from opscope_converters.formats import write_test


def rewritten(case, folder):
    ((name, data),) = write_test(case).items()
    (folder / name).write_bytes(data)
    (entry,) = load(folder / name)
    return entry.open()


def contents(case):
    """All that a case states but its tolerance, its notes and its places in the file, in a form that == compares."""
    blocks = {
        name: (_plain(block.inputs), _plain(block.outputs), _plain(block.tensors), _plain(block.nodes))
        for name, block in case.graph.blocks.items()
    }
    parts = {"name": case.name, "version": case.graph.version, "inputs": case.inputs, "expected": case.expected}
    return {"blocks": blocks, **_plain(parts)}


def _plain(value):
    if isinstance(value, np.ndarray):
        is_filled = value.size > 1 and not any(value.strides)
        return value.shape, repr(value.item(0) if is_filled else value.ravel().tolist())
    if hasattr(value, "__dataclass_fields__"):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value) if field.name != "source"}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return "NaN" if value != value else value
