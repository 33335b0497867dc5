"""Rewrites the JSON of format 1 as format 2, for stores and bundles alike.

Format 1 used class names as keys and sentences as values. A sentence that was only ever shown is kept as a quotation.
"""

import re
from typing import Any

Json = dict[str, Any]
LOOKUP_KINDS = {
    "Builds": "builds",
    "Commits": "commits",
    "PrivateTree": "tree",
    "Runners": "runners",
    "Recorded": "tensors",
    "Traced": "layers",
}


def answer_key(key: str) -> str:
    kind, _, digest = key.partition(":")
    return f"{LOOKUP_KINDS[kind]}:{digest}"


def task(old: Json) -> Json:
    hints = old["recipe"].get("hints", {})
    recipe = old["recipe"] | {"hints": hints | {"notes": [*map(_reason, hints.get("notes", []))]}}
    replays = [[_target(*trial), environment] for trial, environment in old.get("replays", [])]
    return _without(old, "proposal") | {"recipe": recipe, "pull_request": old.get("proposal"), "replays": replays}


def watch(old: Json) -> Json:
    return old | {"task": task(old["task"])}


def record(old: Json) -> Json:
    return _without(old, "trial", "reason") | {"target": _target(*old["trial"]), "purpose": _reason(old["reason"])}


def finding(old: Json) -> Json:
    def verdict(old: Json) -> Json:
        return old | {"reason": _reason(old["reason"]), "limits": [*map(_reason, old["limits"])]}

    def with_override(old: Json, sentence: str) -> Json:
        return old | {"twist": _override(old["twist"]), sentence: _reason(old[sentence])}

    return old | {
        "verdict": verdict(old["verdict"]),
        "verdicts": [*map(verdict, old["verdicts"])],
        "rows": [with_override(row, "detail") for row in old["rows"]],
        "trace": [with_override(decision, "reason") for decision in old["trace"]],
        "symptom": _reason(old["symptom"]),
        "remarks": [*map(_reason, old["remarks"])],
        "notes": [*map(_reason, old["notes"])],
    }


def bundle(old: Json) -> Json:
    return {
        "task": task(old["task"]),
        "answers": {answer_key(key): answer for key, answer in old["answers"].items()},
        "records": [*map(record, old["records"])],
        "finding": finding(old["finding"]),
    }


def _without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _reason(sentence: str | None) -> Json | None:
    if flaky := re.fullmatch(r"flaky: the symptom shows in (\d+) of ([1-9]\d*) runs \(\d+%\)", sentence or ""):
        failures, runs = map(int, flaky.groups())
        return {"code": "flaky", "facts": {"failures": failures, "runs": runs, "share": failures / runs}}
    return None if sentence is None else {"code": "quoted", "facts": {"text": sentence}}


def _target(build: str, device: str, variant: str | None, twist: str = "") -> Json:
    return {"build": build, "device": device, "variant": variant, "override": _override(twist)}


def _override(twist: str | None) -> Json | None:
    if not twist:
        return None
    text = twist.removesuffix("layer by layer").strip()
    override: Json = {"traced": text != twist, "same_seed": text == "the same seed again"}
    if day := re.fullmatch(r"with (today)'s dependencies|with the dependencies of (\S+)", text):
        return override | {"day": day[1] or day[2]}
    if listed := re.fullmatch(r"with (?:its own dependencies|(.+?))( swapped in)?", text):
        versions = [pair.split(" ", 1) for pair in listed[1].split(", ")] if listed[1] else []
        return override | {"swapped" if listed[2] else "pinned": versions}
    return override
