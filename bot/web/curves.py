"""A finding's curves are short enough for a comment. A page has room for all that the results hold."""

from collections.abc import Iterable

from bot.model.finding import Finding, Summary
from bot.model.target import Record
from runners.instruments.thinning import fingerprint


def in_detail(finding: Finding, records: Iterable[Record]) -> Finding:
    finer: dict[str | None, dict[str, object]] = {}
    for result in (record.result for record in records if record.result):
        for name, curve in result.metrics.items():
            whole = result.thinned_from.get(name)
            finer[whole or fingerprint(curve)] = {"curve": curve, "thinned_from": whole}

    def detailed(summaries: dict[str, Summary]) -> dict[str, Summary]:
        return {name: each.model_copy(update=finer.get(each.thinned_from)) for name, each in summaries.items()}

    rows = tuple(row.model_copy(update={"metrics": detailed(row.metrics)}) for row in finding.rows)
    return finding.model_copy(update={"rows": rows})
