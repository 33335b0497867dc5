"""A finding's first sentence."""

from collections.abc import Sequence

from bot.builds.model import short
from bot.model.finding import Culprit, Finding, Verdict, check_outcome
from bot.present import accuracy

CHECK_TITLES = {
    "regression": "Breaks it",
    "fixed": "Fixes it",
    "changed": "Changes its output",
    "always_fails": "No change: it still fails",
    "not_reproduced": "No change beyond noise",
    "inconclusive": "Could not run",
}
WITHOUT_EVIDENCE = ("other_failure", "unavailable")
PATCH_TITLES = {
    "fixed": "The patch cures it",
    "always_fails": "The patch does not cure it",
    "regression": "The patch breaks it",
    "changed": "The patch changes what it does",
}


def check_title(outcome: str, findings: Sequence[Finding]) -> str:
    rows = [[row.outcome in ("pass", "fail", "differs") for row in finding.rows] for finding in findings]
    all_ran = all(each and all(each) for each in rows)
    return "Could not tell" if outcome == "inconclusive" and all_ran else CHECK_TITLES[outcome]


def title(finding: Finding) -> str:
    verdict, culprit = finding.verdict, finding.culprit
    if finding.mode == "check":
        return check_title(check_outcome(finding), [finding])
    where = f" on {verdict.device}" if len({each.device for each in finding.verdicts}) > 1 else ""
    if culprit and culprit.kind == "dependency" and (verdict.kind != "fixed" or culprit.fixes):
        return f"{_dependency_title(culprit, verdict)}{where}"
    if verdict.kind == "inconclusive":
        return "Inconclusive"
    if finding.accuracy:
        return _accuracy_title(finding)
    if verdict.kind == "not_reproduced":
        return "Not reproduced"
    about = {"fixed": verdict.first_fixed, "always_fails": verdict.newest}.get(verdict.kind, verdict.after)
    if kind_of(finding, about) == "patch":
        return f"{PATCH_TITLES[verdict.kind]}{where}"
    titles = {"regression": _regression, "fixed": _fixed, "changed": _changed, "always_fails": _always_fails}
    return titles[verdict.kind](finding, where)


def is_range(verdict: Verdict) -> bool:
    return bool(verdict.reason and verdict.reason.code in ("gradual", "blurred"))


def kind_of(finding: Finding, label: str | None) -> str | None:
    return next((row.kind for row in finding.rows if row.build == label), None)


def _regression(finding: Finding, where: str) -> str:
    verdict = finding.verdict
    if kind_of(finding, verdict.first_bad) == "main" and not verdict.first_fixed:
        return f"Broken on main only{where}"
    if is_range(verdict) and not verdict.first_fixed:
        return f"Regression between {_build(finding, verdict.last_good)} and {short(verdict.first_bad or '')}{where}"
    if _only_rounding(finding):
        return f"Rounding exceeds the tolerance from {_bad_build(finding)} on{where}"
    return f"Regression in {_bad_build(finding)}{where}"


def _fixed(finding: Finding, where: str) -> str:
    fixed = finding.verdict.first_fixed
    if kind_of(finding, fixed) == "main":
        return f"Fixed on main{where}, not yet released"
    upgrade = ": upgrade" if kind_of(finding, fixed) == "release" else ""
    return f"Fixed in {_build(finding, fixed)}{where}{upgrade}"


def _changed(finding: Finding, where: str) -> str:
    subject = "Behaviour" if finding.shown or finding.against_eager else "Output"
    if kind_of(finding, finding.verdict.after) == "main":
        return f"{subject} changed on main{where}, not yet released"
    return f"{subject} changed in {_build(finding, finding.verdict.after)}{where}"


def _always_fails(finding: Finding, where: str) -> str:
    verdict = finding.verdict
    if _other_devices(finding, "not_reproduced"):
        return f"Fails only on {' and '.join([verdict.device, *_other_devices(finding, 'always_fails')])}"
    own = [
        row for row in finding.rows if (row.device, row.variant, row.twist) == (verdict.device, verdict.variant, None)
    ]
    if any(row.outcome in WITHOUT_EVIDENCE for row in own):
        return f"Fails on every build that could run it{where}"
    return f"Fails on every build tried{where}"


def _dependency_title(culprit: Culprit, verdict: Verdict) -> str:
    what = "Fixed by" if culprit.fixes else "Changed by" if verdict.kind == "changed" else "Regression caused by"
    old, new = (culprit.bad, culprit.good) if culprit.fixes else (culprit.good, culprit.bad)
    return f"{what} a dependency: {culprit.package} {old} -> {new}"


def _accuracy_title(finding: Finding) -> str:
    amount = len(accuracy.failing_rows(finding))
    cells, one = accuracy.count_of_cells(amount), amount == 1
    match finding.verdict.kind:
        case "regression":
            return f"{cells} got worse in {_bad_build(finding)}"
        case "fixed":
            return f"{cells} {'is' if one else 'are'} fixed in {_build(finding, finding.verdict.first_fixed)}"
        case "always_fails":
            return f"{cells} {'fails' if one else 'fail'} on every build tried"
    return "No new failure" if any(cell.outcome == "fail" for cell in finding.accuracy) else "No cell fails"


def _only_rounding(finding: Finding) -> bool:
    differences = [comparison.difference for comparison in finding.comparisons]
    missed = any(each.mismatched_share for each in differences) and not finding.symptom
    return missed and not any(each.beyond_rounding for each in differences)


def _bad_build(finding: Finding) -> str:
    return _build(finding, finding.verdict.first_bad or finding.verdict.newest)


def _build(finding: Finding, label: str | None) -> str:
    lead = {"commit": "commit", "environment": "the environment", "nightly": f"{finding.package} nightly"}
    return f"{lead.get(kind_of(finding, label) or '', finding.package)} {short(label or '')}"


def _other_devices(finding: Finding, kind: str) -> list[str]:
    lead = finding.verdict
    others = [each for each in finding.verdicts if each.variant == lead.variant and each.device != lead.device]
    return [each.device for each in others if each.kind == kind]
