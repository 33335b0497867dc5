import pytest

from tests.support.simulation import answer, simulate


def test_a_slow_script_is_searched_with_fewer_probes_and_gets_the_same_boundary():
    quick, slow = (simulate("." * 30 + "x" * 10, seconds=seconds) for seconds in (0.1, 600))
    assert answer(quick) == answer(slow) == ("regression", "1.29", "1.30", None)
    assert len(slow.trace) < len(quick.trace)


def test_between_ends_that_agree_a_slow_script_gets_few_builds_and_the_rest_is_a_limit():
    finding = simulate("." * 40, seconds=600)
    assert len({decision.build for decision in finding.trace}) == 5
    assert finding.verdict.limits[-1].facts == {"count": 35}


@pytest.mark.parametrize(
    ("cached", "seconds", "tried"), [(["1.3", "1.11"], 0.1, ["1.11"]), ([], 0.1, []), (["1.11"], 60, [])]
)
def test_while_one_costly_end_is_still_out_a_spare_runner_tries_a_cached_release(cached, seconds, tried):
    plans = []
    finding = simulate("." * 15 + "x" * 5, size=10**9, seconds=seconds, slots=2, at_once=1, cached=cached, plans=plans)
    with_one_end = [each for each in plans if each.probes][1]
    assert [each.record.target.build for each in with_one_end.probes[1:]] == tried
    assert answer(finding) == ("regression", "1.14", "1.15", None)
