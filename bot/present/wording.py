"""The answer, in words."""

import math

from bot.builds.model import PATCHED, short
from bot.model.finding import Boundary, Comparison, Culprit, Finding, Row, Verdict
from bot.model.lookups import Difference, Divergence
from bot.model.target import Override
from bot.present import accuracy
from bot.present.compiler import compiler_sentences
from bot.present.document import Link, Span, Strong, Verbatim
from bot.present.sentences import say
from bot.present.titles import is_range, kind_of, title


def number(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if math.isfinite(value) and 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def count(amount: int, noun: str) -> str:
    return f"{amount} {noun}{'s' * (amount != 1)}"


def name_of(build: str, override: Override | None, *details: str | None) -> str:
    return " ".join(filter(None, [short(build), say(override), *details]))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:].rstrip(".") + "."


def headline(finding: Finding) -> list[Span]:
    verdict = finding.verdict
    details = [] if finding.mode == "check" or finding.accuracy else _span(finding)
    details += [sentence(say(verdict.reason))] if verdict.reason else []
    details += accuracy.details(finding) if finding.accuracy else []
    details += compiler_sentences(finding)
    own = [each for each in finding.boundaries if _same_column(each, verdict) and each.metric]
    details += [_metric_step(finding, boundary) for boundary in own[:4]]
    others = [each for each in finding.verdicts if not _same_column(each, verdict)]
    details += [_other_verdict(finding, each) for each in others if not finding.accuracy or each.kind == "inconclusive"]
    if verdict.confidence and not finding.culprit and (own or (verdict.reason and verdict.reason.code == "flaky")):
        details.append(f"Confidence {percent(verdict.confidence)}.")
    return [Strong(f"{title(finding)}."), *(f" {detail}" for detail in (*details, *map(say, verdict.limits)))]


def range_reached(finding: Finding) -> str:
    """For a search that was stopped: the narrowest change that it had seen."""
    own = [each for each in finding.boundaries if _same_column(each, finding.verdict)]
    if not own:
        return ""
    before, after = short(own[-1].before), short(own[-1].after)
    good, bad = (after, before) if own[-1].kind in ("fixed", "better") else (before, after)
    return f" So far the change lies between {before} and {after}. To go on: `/repro bisect good={good} bad={bad}`."


def culprit_line(finding: Finding) -> list[Span]:
    spans = _culprit(finding, finding.culprit) if finding.culprit else []
    if finding.fix and finding.fix != finding.culprit:
        spans += [" " * bool(spans), *_culprit(finding, finding.fix)]
    spans += [f" {say(remark)}" for remark in finding.remarks]
    return [*spans, " ", Link("Compare the commits.", finding.compare_url)] if finding.compare_url else spans


def divergence_line(divergence: Divergence) -> list[Span]:
    if not divergence.module or not divergence.difference:
        return [f"Given the same weights and inputs, no layer departs ({divergence.compared} tensors compared)."]
    mode = "training" if divergence.mode == "train" else "evaluation"
    return [
        Strong(f"First layer to depart: `{divergence.module}` ({divergence.module_type})."),
        f" Given the same weights and inputs, its {divergence.what} in {mode} mode {_how(divergence.difference)}.",
    ]


def comparison_line(comparison: Comparison) -> list[Span]:
    found = comparison.difference
    sides = f"`{found.name}`, {comparison.second} against {comparison.first}"
    if found.kind == "rounding":
        return [
            Strong("Rounding, not a bug:"),
            f" {sides}, misses its tolerance in {percent(found.mismatched_share)} of elements.",
        ]
    wrong = {"first": comparison.first, "second": comparison.second}.get(found.culpable or "")
    return [Strong("More than rounding:"), f" {sides}, {_how(found)}.", f" The wrong one is {wrong}." if wrong else ""]


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def _culprit(finding: Finding, culprit: Culprit) -> list[Span]:
    spans: list[Span] = []
    if culprit.commit:
        spans += [Strong("Fixed by" if culprit.fixes else "Culprit:"), " ", _commit(finding, culprit.commit)]
        subject = (culprit.subject or "").removesuffix(f" (#{culprit.pull_request})")
        spans += [" ", Verbatim(subject)] if subject else []
        if pull := culprit.pull_request:
            name = f"pull request {pull}"
            spans += [", from ", Link(name, f"{finding.web_url}/pull/{pull}") if finding.web_url else name]
        spans.append(".")
    elif culprit.commits:
        spans += [
            Strong(f"{'Fixed by one' if culprit.fixes else 'One'} of {len(culprit.commits)} commits,"),
            " from ",
            _commit(finding, culprit.commits[0]),
        ]
        spans += [" to ", _commit(finding, culprit.commits[-1]), "."]
    else:
        company = f", together with {', '.join(culprit.together_with)}" if culprit.together_with else ""
        spans.append(
            f"With all else held equal, {culprit.package} {culprit.good} is good and {culprit.bad} is not{company}."
        )
    if culprit.confidence:
        spans.append(f" Confidence {percent(culprit.confidence)}.")
    return spans


def _how(difference: Difference) -> str:
    if difference.detail:
        return f"differs in {'NaN values' if difference.kind == 'nan' else difference.kind}: {difference.detail}"
    return f"differs by up to {number(difference.max_absolute)}"


def _commit(finding: Finding, commit: str) -> Span:
    return Link(short(commit), f"{finding.web_url}/commit/{commit}") if finding.web_url else f"`{short(commit)}`"


def _span(finding: Finding) -> list[str]:
    verdict = finding.verdict
    good, bad, fixed, oldest, newest = (
        short(label or "")
        for label in (verdict.before, verdict.after, verdict.first_fixed, verdict.oldest, verdict.newest)
    )
    covered = f"from {oldest} to {newest}" if oldest != newest else f"on {newest}"
    if newest == f"{oldest}{PATCHED}":
        covered = f"on {oldest}, with and without the patch"
    if verdict.kind == "regression" and fixed:
        return [f"{f'Passes on {good}; f' if good else 'F'}ixed in {fixed}, and fails again on {newest}."]
    if verdict.kind == "regression" and good:
        return [f"Passes on {good}{f'; still fails on {newest}' if newest != bad else ''}."]
    says_it_all = (verdict.kind == "fixed" and not good) or (verdict.kind == "always_fails" and oldest == newest)
    if finding.against_eager and says_it_all:
        return []  # the next sentence says where it fails, and how
    if verdict.kind == "fixed":
        return [f"It broke in {bad}; the last good build before that is {good}." if good else f"It fails on {oldest}."]
    if verdict.kind == "changed" and verdict.reason:
        return [f"The old behaviour is last seen on {good}."]
    if verdict.kind == "changed":
        return [f"The old output is last seen on {good}. The script asserts nothing, so either may be the right one."]
    if verdict.kind in ("always_fails", "not_reproduced") and newest:
        environments = kind_of(finding, verdict.newest) == "environment"
        return [
            f"It {'fails' if verdict.kind == 'always_fails' else 'passes'} {'in each' if environments else covered}."
        ]
    return []


def _metric_step(finding: Finding, boundary: Boundary) -> str:
    """With the table's own figures, unless they are too noisy to show the change."""
    old, new = boundary.levels or (0, 0)
    rows = [row for row in finding.rows if _same_column(row, boundary) and row.twist is None]
    means = {row.build: row.metrics[str(boundary.metric)].mean for row in rows if boundary.metric in row.metrics}
    before, after = means.get(boundary.before, old), means.get(boundary.after, new)
    old, new = (before, after) if (after - before) * (new - old) > 0 else (old, new)
    how = "worsens" if boundary.kind == "worse" else "improves"
    digits = next((digits for digits in range(3, 13) if f"{old:.{digits}g}" != f"{new:.{digits}g}"), 3)
    at = "by" if is_range(finding.verdict) else "at"
    return (
        f"`{boundary.metric}` {how} from {number(old, digits)} to {number(new, digits)} {at} {short(boundary.after)}."
    )


def _same_column(one: Verdict | Boundary | Row, other: Verdict | Boundary) -> bool:
    return (one.device, one.variant) == (other.device, other.variant)


def _other_verdict(finding: Finding, other: Verdict) -> str:
    lead = finding.verdict
    device = f"on {other.device}" if other.device != lead.device else ""
    subject = (
        f"The variant `{other.variant}` {device}".strip()
        if other.variant != lead.variant
        else f"{sentence(device)[:-1]} it"
    )
    outcome = {
        "regression": f"regresses in {short(other.first_bad or '')}" if other.first_bad else "regresses",
        "fixed": f"is fixed in {short(other.first_fixed or '')}",
        "changed": f"changes in {short(other.after or '')}",
        "always_fails": "always fails",
        "not_reproduced": "passes",
        "inconclusive": f"is inconclusive: {say(other.reason).rstrip('.')}",
    }[other.kind]
    return f"{subject} {outcome}."
