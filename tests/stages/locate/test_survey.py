from tests.support.simulation import answer, simulate


def test_a_slow_script_is_searched_with_fewer_probes_and_gets_the_same_boundary():
    quick, slow = (simulate("." * 30 + "x" * 10, seconds=seconds) for seconds in (0.1, 600))
    assert answer(quick) == answer(slow) == ("regression", "1.29", "1.30", None)
    assert len(slow.trace) < len(quick.trace)


def test_between_ends_that_agree_a_slow_script_gets_few_builds_and_the_rest_is_a_limit():
    finding = simulate("." * 40, seconds=600)
    assert len({decision.build for decision in finding.trace}) == 5
    assert finding.verdict.limits[-1].facts == {"count": 35}
