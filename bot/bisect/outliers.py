"""One diverged run would pass for a huge spread and hide a step."""

import itertools
import statistics

from bot.bisect.noise import Tally, Values

CLIP_SPREADS = 3  # an outlier counts as this many standard deviations from its build's median
TORN_SPREADS = 6
MIN_GAPS = 4
MEDIAN_GAP = 0.954  # between two Gaussian draws, in standard deviations


def tame(values: Values) -> tuple[dict[int, Tally], list[int]]:
    """Each build's tally with its outliers clipped, and the builds whose two runs lie too far apart to say which is."""
    gaps = {position: [abs(b - a) for a, b in itertools.pairwise(runs)] for position, runs in values.items()}
    every = [gap for each in gaps.values() for gap in each]
    spread = statistics.median(every) / MEDIAN_GAP if len(every) >= MIN_GAPS else 0
    origin = statistics.median(runs[0] for runs in values.values())  # or the squares of large levels lose the noise
    tallies = {}
    for position, runs in values.items():
        if spread and len(runs) > 2:
            middle = statistics.median(runs)
            # A build may be noisier than the rest.
            margin = CLIP_SPREADS * max(spread, 1.48 * statistics.median([abs(run - middle) for run in runs]))
            runs = [min(middle + margin, max(middle - margin, run)) for run in runs]
        tallies[position] = Tally.of([run - origin for run in runs])
    return tallies, [
        position for position, each in gaps.items() if len(each) == 1 and each[0] > TORN_SPREADS * spread > 0
    ]
