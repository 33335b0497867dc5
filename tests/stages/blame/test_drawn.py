"""A quick run of what benchmarks/drawn_histories.py does at length."""

from tests.support.drawn import trials
from tests.support.samples import sample


def test_no_drawn_history_gets_a_wrong_commit(tmp_path):
    outcomes = trials(range(sample(16)), tmp_path)
    assert (outcomes["wrong"], outcomes["none"]) == ([], [])
    assert len(outcomes["right"]) >= sample(14)
