"""Which metrics matter most to a finding, and how many digits they need."""

import math
from collections.abc import Iterable, Iterator

from bot.model.finding import Finding
from bot.present.wording import number
from bot.reasons import Reason

FEWEST_DIGITS, ALL_DIGITS = 3, 17


def deciding(finding: Finding) -> list[str]:
    """Those that a verdict rests on, the run's own verdict first."""
    lead = finding.verdict.device, finding.verdict.variant
    names = [
        _named_in(finding.verdict.reason),
        _named_in(finding.symptom),
        *(search.metric for search in finding.searches if (search.device, search.variant) == lead),
        *(_named_in(row.detail) for row in finding.rows if row.outcome == "fail"),
        *(boundary.metric for boundary in finding.boundaries),
        *(_named_in(verdict.reason) for verdict in finding.verdicts),
    ]
    measured = {name for row in finding.rows for name in row.metrics}
    return [name for name in dict.fromkeys(names) if name and name in measured]


def in_order(finding: Finding) -> list[str]:
    """Those that decided, those with a bound, those that moved, and the rest as the script gave them."""
    summaries = [each for row in finding.rows for each in row.metrics.items()]
    measured = [name for name, _ in summaries]
    bounded = [bound.metric for bound in finding.bounds if bound.metric in measured]
    moved = [name for name, summary in summaries if summary.beyond_noise]
    return list(dict.fromkeys([*deciding(finding), *bounded, *moved, *measured]))


def bounds_on(finding: Finding, metric: str) -> dict[str, float]:
    """By `min` and `max`. A row's failure names one that the search chose itself, or that was not stored."""
    found = {
        "min" if row.detail.code == "below" else "max": float(str(row.detail.facts["bound"]))
        for row in finding.rows
        if row.detail and row.detail.code in ("below", "above") and _named_in(row.detail) == metric
    }
    stated = (
        pair for each in finding.bounds if each.metric == metric for pair in (("min", each.min), ("max", each.max))
    )
    return found | {side: value for side, value in stated if value is not None}


def digits_for(finding: Finding, metric: str) -> int:
    """So that no two values read the same where their difference matters."""
    pairs = [(one, other) for one, other in _contrasts(finding, metric) if math.isfinite(one - other) and one != other]
    enough = (n for n in range(FEWEST_DIGITS, ALL_DIGITS) if all(number(a, n) != number(b, n) for a, b in pairs))
    return next(enough, ALL_DIGITS)


def digits_apart(values: Iterable[float], fewest: int = FEWEST_DIGITS) -> int:
    """With which no two of these read the same, unless they are."""
    distinct = set(filter(math.isfinite, values))
    enough = (n for n in range(fewest, ALL_DIGITS) if len({number(each, n) for each in distinct}) == len(distinct))
    return next(enough, ALL_DIGITS)


def figure(value: float, digits: int = FEWEST_DIGITS) -> str:
    return "NaN" if math.isnan(value) else repr(value) if digits == ALL_DIGITS else number(value, digits)


def first_lost(curve: Iterable[tuple[float, float]]) -> str:
    """Where it is first seen not to be finite."""
    lost = ((step, value) for step, value in curve if not math.isfinite(value))
    return next((f"{figure(value)} at step {step:,.12g}" for step, value in lost), "")


def _named_in(why: Reason | None) -> str | None:
    return str(why.facts["metric"]) if why and why.facts.get("metric") else None


def _contrasts(finding: Finding, metric: str) -> Iterator[tuple[float, float]]:
    rows = [(row, row.metrics[metric]) for row in finding.rows if metric in row.metrics]
    bounds = bounds_on(finding, metric).values()
    for row, summary in rows:
        yield from ((summary.mean, bound) for bound in bounds)
        if summary.change and (summary.beyond_noise or (row.outcome == "fail" and metric in deciding(finding))):
            yield summary.mean, summary.mean - summary.change
    yield from (each.levels for each in finding.boundaries if each.metric == metric and each.levels)
