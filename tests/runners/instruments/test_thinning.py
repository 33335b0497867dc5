import json
import math
import random

from hypothesis import given
from hypothesis import strategies as st

from runners.instruments import events, metrics
from runners.instruments.thinning import thin

STEPS = st.integers(0, 50) | st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(STEPS, st.floats()), min_size=15, max_size=40), st.booleans())
def test_any_curve_keeps_its_ends_its_extremes_and_its_first_loss_in_their_order(curve, rising):
    curve = sorted(curve, key=lambda point: point[0]) if rising else curve
    kept, remaining = thin(curve, 14), iter(curve)
    assert len(kept) <= 14 and all(point in remaining for point in kept)
    finite = sorted(value for _, value in curve if math.isfinite(value))
    lost = [point for point in curve if not math.isfinite(point[1])]
    assert {*finite[:1], *finite[-1:]} <= {value for _, value in kept}
    assert all(point in kept for point in (curve[0], curve[-1], *lost[:1]))


def test_noisy_runs_keep_steps_in_common_so_that_one_can_be_stopped_against_the_others():
    chance = random.Random(0)
    runs = [dict(thin([(step, chance.random()) for step in range(5000)])) for _ in range(3)]
    assert len(set.intersection(*map(set, runs))) > 100


def test_a_spike_survives_among_more_events_than_are_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(events, "WHOLE_EVENT_BYTES", 1000)
    monkeypatch.setattr(events, "MAX_LATE_POINTS", 200)
    values = [{777: 40, 1501: -3}.get(step, 1) for step in range(2000)]
    lines = [json.dumps({"event": "metric", "name": "loss", "value": value}) for value in values]
    (tmp_path / "events").write_text("\n".join(lines))
    curve = metrics.read_curves({}, [], events.read_events(tmp_path / "events"))["loss"]
    assert {(777, 40), (1501, -3), (1999, 1)} <= set(curve) and len(curve) < 300
