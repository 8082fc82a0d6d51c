import pytest

from opscope_app.harness.scheduling import results_of
from opscope_app.harness.walk import Walk
from opscope_converters.discovery import Collection
from tests.app import mishaps
from tests.shared import SAMPLES


@pytest.mark.slow
def test_a_case_that_kills_or_hangs_its_worker_is_reported_and_the_run_goes_on():
    walk = Walk(Collection.at(str(SAMPLES / "webnn/casts.json")), mishaps.job)
    assert list(results_of(walk, jobs=2, timeout=8)) == [
        "pass",
        "this case crashed its worker",
        "this case took longer than 8 s (--timeout)",
        "pass",
    ]
