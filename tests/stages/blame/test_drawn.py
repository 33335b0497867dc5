"""A quick run of what benchmarks/drawn_histories.py does at length."""

from tests.support.drawn import trials


def test_no_drawn_history_gets_a_wrong_commit(tmp_path):
    outcomes = trials(range(16), tmp_path)
    assert (outcomes["wrong"], outcomes["none"]) == ([], [])
    assert len(outcomes["right"]) >= 14
