import math


def test_the_end_of_a_long_curve_counts(run_probe, monkeypatch):
    monkeypatch.setattr("runners.instruments.events.WHOLE_EVENT_BYTES", 5000)
    script = "import repro\nfor _ in range(20_000):\n    repro.metric('loss', 1)\nrepro.metric('loss', 'nan')\n1 / 0"
    result = run_probe(script)
    step, value = result.metrics["loss"][-1]
    assert (step, math.isnan(value), result.raised.type) == (20_000, True, "ZeroDivisionError")


def test_too_many_metrics_are_no_evidence(run_probe, monkeypatch):
    monkeypatch.setattr("runners.instruments.events.MAX_EVENT_BYTES", 100)
    assert run_probe("import repro\nfor _ in range(9):\n    repro.metric('loss', 1)").status == "unavailable"
