from functools import partial

import numpy as np
import pytest

from opscope_app.harness.exporting import save_test
from opscope_converters import load
from opscope_engine import assess, run
from opscope_engine.transform.probes import probe_backend
from tests.commanding import opscope
from tests.engine.diagnosis.planted import ask, casts, convolutions, webnn
from tests.shared import SAMPLES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def before_and_after(case, backend):
    report = run(case, engine="numpy")
    alone = assess(report, ask(backend, report))
    return alone, probe_backend(alone, partial(ask, backend))


@pytest.mark.parametrize(("case", "truth", "backend"), list(casts(np.random.default_rng(0))))
def test_other_values_tell_roundings_apart(case, truth, backend):
    alone, probed = before_and_after(case, backend)
    assert len(alone.diagnoses) > 1
    assert any("cannot tell" in sentence for sentence in alone.pattern)
    (left,) = probed.diagnoses
    assert truth in left.message
    assert left.confirmed


@pytest.mark.slow
def test_other_settings_tell_zero_points_apart():
    *_, (case, truth, backend) = convolutions(np.random.default_rng(0))
    alone, probed = before_and_after(case, backend)
    assert truth not in alone.diagnoses[0].message
    assert [truth in each.message for each in probed.diagnoses] == [True]


def test_a_backend_that_errs_at_random_gets_no_cause_from_probes():
    random = np.random.default_rng(0)
    _, probed = before_and_after(webnn("abs", np.arange(12)), lambda x: np.abs(x) + random.normal(size=x.shape))
    assert probed.diagnoses == ()
    assert "It is wrong with a ramp" in str(probed) or "It is wrong with impulses" in str(probed)


@pytest.mark.slow
def test_compare_confirms_the_cause_of_a_live_backend():
    arguments = (
        "compare",
        SAMPLES / "lessons/backend-bug",
        "--backend",
        f"{SAMPLES}/backends/toy_npu.py:run",
        "--json",
    )
    (line,) = opscope(*arguments).lines
    assert [(each["kind"], each["confirmed"]) for each in line["diagnoses"]] == [("padding", True)]


@pytest.mark.slow
def test_the_separating_test_leaves_one_cause(tmp_path):
    case, truth, backend = list(casts(np.random.default_rng(0)))[1]
    (path, *_), report = save_test(case, tmp_path / "bland"), run(case)
    np.save(tmp_path / "actual.npy", *ask(backend, report).values())
    opscope("compare", path, "--actual", tmp_path / "actual.npy", "--separating-test", tmp_path / "sharp")
    sharp = next(load(tmp_path / "sharp")).run()
    assert [truth in each.message for each in assess(sharp, ask(backend, sharp)).diagnoses] == [True]
