import pytest

from opscope_converters import load
from tests.commanding import opscope
from tests.shared import shared

CASES = {
    "tosa-0.40": 1633,
    "tosa-0.60": 1618,
    "tosa-0.80": 1691,
    "tosa-1.0": 1594,
    "tosa-1.0-large": 6,
    "nnapi-2019": 5689,
    "nnapi-2022": 7644,
    "webnn-json": 810,
    "webnn-js": 1466,
    "faults": 20,
}


@pytest.mark.parametrize("name", CASES)
def test_a_packed_set_has_all_its_cases(name):
    assert sum(1 for _ in load(shared(f"corpus/{name}.tar.xz"))) == CASES[name]


def test_a_packed_set_gives_the_same_lines_with_workers():
    one, two = (opscope("run", shared("corpus/webnn-json.tar.xz"), "--json", "--jobs", jobs) for jobs in (1, 2))
    assert (len(one.lines), one.out) == (CASES["webnn-json"], two.out)
