"""An element of every operator can be traced, and nothing outside its sources matters to it."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opscope_engine import run
from opscope_engine.explain.trace import trace
from tests.corpus.every_operator import OPERATORS, WITHOUT_RESULT, reports_of, results_of


def all_sources(report, address, index):
    """Follows the sources back to the graph's inputs."""
    masks = {name: np.zeros(report.values(name).shape, bool) for name in report.lowering.tensors}
    pending = [(address, index)]
    while pending:
        for name, mask in trace(report, *pending.pop()).sources.items():
            if name not in report.inputs:
                pending += [(name, tuple(at)) for at in np.argwhere(mask & ~masks[name]).tolist()]
            masks[name] |= mask
    return masks


@pytest.mark.parametrize(("dialect", "op"), OPERATORS)
def test_changing_what_is_no_source_leaves_the_value(dialect, op):
    random = np.random.default_rng(0)
    # An assertion has no element to trace, so the RESHAPE that it guards is traced.
    traced_op = "RESHAPE" if op in WITHOUT_RESULT else op
    for report in reports_of(dialect, op):
        address = results_of(report, traced_op)[0]
        values = report.values(address)
        index = tuple(int(random.integers(size)) for size in values.shape)
        traced = trace(report, address, index)
        is_given = op in ("CONST", "CONST_SHAPE", "VARIABLE")
        assert (traced.op, bool(traced.formula), bool(traced.steps)) == (None if is_given else traced_op, True, True)
        assert_array_equal(traced.value, values[index])

        sources = all_sources(report, address, index)
        # Taking the new values from among the old ones keeps indices and shifts within their ranges.
        inputs = {
            name: np.where(sources[name], old, random.permutation(old.ravel()).reshape(old.shape))
            for name in report.inputs
            if (old := report.values(name)) is not None
        }
        changed = run(replace(report.case, inputs=inputs), engine="onnxruntime")
        if changed.outcome == "valid" and changed.values(address).shape == values.shape:
            assert_array_equal(changed.values(address)[index], values[index])
