import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.converters.mutating import faults_in, lines_of, mutant, originals


@pytest.mark.parametrize("reader", originals())
def test_the_originals_are_read(reader):
    assert {line.outcome for files in originals()[reader] for line in lines_of(files)} <= {
        "valid",
        "error",
        "unpredictable",
    }
    assert originals()[reader]


@pytest.mark.slow
@pytest.mark.parametrize("reader", originals())
@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(random=st.randoms(use_true_random=True))
def test_a_damaged_file_ends_in_a_result_or_a_message(reader, random):
    lines = lines_of(mutant(reader, random))
    assert lines
    assert faults_in(lines) == []
    assert all(line.message for line in lines if line.outcome in ("unreadable", "unsupported"))
