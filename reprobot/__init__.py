"""Finds the release, commit or dependency at which a script's behaviour changed.

    finding = reprobot.run("bug.md", package="torch", versions=["2.12.0", "2.14.0"])
    finding.verdict.kind

Each function waits for its run, which is kept in the store that the command line uses.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from bot import api
from bot.engine.tasks import make_task, with_patch
from bot.inputs.patches import load_patch
from bot.inputs.tasks import Loaded, load_task, recipe_from
from bot.model import finding
from bot.present import markdown
from bot.present.compose import compose
from bot.present.sentences import published
from bot.present.titles import title
from bot.reading.reader import Draft
from bot.recipe.errors import BadInput, validate
from bot.recipe.model import Fields

__all__ = ["BadInput", "Finding", "Options", "accuracy", "bisect", "minimize", "run"]

Place = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Each overrides the recipe's field of its name."""

    package: str
    versions: str | Sequence[str]
    python: str
    requires: Sequence[str]
    devices: str | Sequence[str]
    reported: str
    repo: Place
    index: str
    nightly_index: str
    nightly_package: str
    timeout: float


class Finding(finding.Finding):
    """It has the fields of `--json`. A notebook shows its table, and `str` gives that as Markdown."""

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it, with each reason in words."""
        return dict(json.loads(published(self)))

    def __str__(self) -> str:
        return markdown.render(compose(self))

    def __repr__(self) -> str:
        return f"<Finding {self.run_id[:8]}: {title(self)}>"

    _repr_markdown_ = __str__


def run(
    source: Place, *, patch: Place | None = None, worktree: Place | None = None, **options: Unpack[Options]
) -> Finding:
    """The verdict on a script, a recipe, a notebook, a report or an issue's address.

    `patch` is a diff, and `worktree` a checkout with uncommitted changes. Either is laid over the newest version.
    """
    return _carry_out(load_task(os.fspath(source), _fields(options)), patch, worktree)


def bisect(source: Place, *, good: str | None = None, bad: str | None = None, **options: Unpack[Options]) -> Finding:
    """The nightly, commit or dependency between the two. If `bad` is the older, it finds the fix."""
    return _carry_out(load_task(os.fspath(source), {**_fields(options), "good": good, "bad": bad}, "bisect"))


def minimize(
    source: Place, *, patch: Place | None = None, worktree: Place | None = None, **options: Unpack[Options]
) -> Finding:
    """The verdict, with the smallest script and its test in `minimal`."""
    loaded = load_task(os.fspath(source), _fields(options))
    return _carry_out(Loaded(loaded.task.model_copy(update={"minimize": "asked"}), loaded.credentials), patch, worktree)


def accuracy(
    models: str | Sequence[str],
    *,
    modes: str | Sequence[str] | None = None,
    patch: Place | None = None,
    worktree: Place | None = None,
    **options: Unpack[Options],
) -> Finding:
    """A table of hub ids, `torchvision:NAME` or `FILE.py:FUNCTION`, with its cells in `accuracy`."""
    recipe = recipe_from(Draft({"models": models, "modes": modes}), _fields(options), Path.cwd())
    return _carry_out(Loaded(make_task(recipe)), patch, worktree)


def _fields(options: Options) -> dict[str, Any]:
    fields = {name: os.fspath(each) if isinstance(each, os.PathLike) else each for name, each in options.items()}
    validate(Fields, fields)  # a misspelt name must not be passed over
    return fields


def _carry_out(loaded: Loaded, patch: Place | None = None, worktree: Place | None = None) -> Finding:
    """An interrupt cancels the run, and reaches the caller."""
    task = with_patch(loaded.task, load_patch(*(Path(each) if each else None for each in (patch, worktree))))
    with api.on_this_machine(credentials=loaded.credentials) as session:
        run_id = session.submit(task)
        while session.open_runs():
            session.step()
    finding = session.status(run_id).finding
    if finding.refusal:
        raise finding.refusal
    return Finding(**dict(finding))
