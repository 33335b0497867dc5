"""Narrows a boundary through nightlies and then commits, as far as the builds on offer allow."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.bisect.samples import ChangePoint
from bot.builds.model import Build, Catalog, History, Revision
from bot.builds.selection import version_of
from bot.search import verdicts
from bot.search.candidates import Candidates
from bot.search.finding import Boundary, Culprit
from bot.search.inquiry import Candidate
from bot.search.questions import Commits
from bot.search.signals import Signal
from bot.search.walk import Walk

PULL_REQUEST = re.compile(r"\(#(\d+)\)\s*$|^Merge pull request #(\d+)")


@dataclass
class Bisect:
    """`rising` is the direction of the step that is looked for; None takes any."""

    candidates: Candidates
    signal: Signal
    rising: bool | None
    settled: bool = True
    culprit: Culprit | None = None
    compare_url: str | None = None
    walks: list[Walk] = field(default_factory=list)
    boundaries: list[Boundary] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    sides: tuple[Candidate, Candidate] | None = None  # the neighbouring commits, the older first

    def through_nightlies(self, catalog: Catalog, old: Candidate, new: Candidate) -> tuple[Candidate, Candidate]:
        low, high = version_of(old.trial.build), version_of(new.trial.build)
        between = [
            build for build in catalog.nightlies if low and high and low < (version_of(build.label) or low) < high
        ]
        if not between:
            return old, new
        line = [old, *self.candidates.wheels(between, python=self._python(new)), new]
        _, step = self._search(line)
        return (line[step.before], line[step.after]) if step else (old, new)

    def through_commits(self, old: Candidate, new: Candidate) -> None:
        task, recipe = self.candidates.task, self.candidates.recipe
        revisions = self._revision(old), self._revision(new)
        if not recipe.repo:
            names = [revision.commit or f"v{revision.name}" for revision in revisions]
            if task.profile.source and (
                all(revision.commit for revision in revisions) or old.build.kind == new.build.kind == "release"
            ):
                self.compare_url = f"{task.profile.source}/compare/{names[0]}...{names[1]}"
            self.remarks.append("To go on to the commit, name the repository with `repo`.")
            return
        history = self.history(*revisions)
        if len(history.commits) < 2:
            self.remarks.append(f"The commits cannot be searched: {history.problem or 'none lies between the two'}.")
        elif task.profile.needs_build_line and not recipe.build:
            self._name_range(history.commits, None)
            self.remarks.append("To search these commits, give the repository's settings a `build` line.")
        else:
            line = self.candidates.commits(history.commits, self._python(new))
            walk, step = self._search(line)
            if step:
                self.name_culprit(walk, step)
            elif self.settled:
                self._explain_no_step(walk, history)

    def history(self, old: Revision, new: Revision) -> History:
        task = self.candidates.task
        question = Commits(repo=str(task.recipe.repo), old=old, new=new, nightly_subject=task.profile.nightly_subject)
        return self.candidates.inquiry.ask(question)

    def name_culprit(self, walk: Walk, step: ChangePoint) -> None:
        suspects = [candidate.build for candidate in walk.candidates[step.before : step.after + 1]]
        if len(suspects) > 2 or not step.settled:
            self._name_range(suspects, step.confidence)
            if step.settled:
                self.remarks.append(
                    f"The other suspects gave no evidence: {verdicts.explain_absence(walk, step.before + 1)}."
                )
            return
        before, commit = suspects
        self.sides = walk.candidates[step.before], walk.candidates[step.after]
        number = PULL_REQUEST.search(commit.subject or "")
        self.compare_url = None
        self.culprit = Culprit(
            kind="commit",
            commit=commit.label,
            subject=commit.subject,
            pull_request=int(number[1] or number[2]) if number else None,
            confidence=step.confidence * ((self.culprit.confidence or 1) if self.culprit else 1),
            fixes=self.rising is False,
        )
        self._enter_merge(before, commit, self._python(walk.candidates[step.after]))

    def _enter_merge(self, before: Build, merge: Build, python: str | None) -> None:
        """Where no merged branch shows the step, the merge itself stays the culprit."""
        outer = self.culprit
        for parent in (parent for parent in merge.parents if parent != before.label):
            history = self.history(Revision(commit=before.label), Revision(commit=parent))
            if len(history.commits) > 1:
                walk, step = self._search(self.candidates.commits(history.commits, python), patient=False)
                if step:
                    self.name_culprit(walk, step)
                    if outer and self.culprit and not self.culprit.pull_request:
                        self.culprit = self.culprit.model_copy(update={"pull_request": outer.pull_request})
                    return
                if len(history.commits) - 1 in walk.broken or 0 in walk.broken:
                    self._name_range([*history.commits, merge], None)
                    self.remarks.append("A merge brought the change in, and the branch that it merged cannot be built.")
                    return

    def _search(self, line: Sequence[Candidate], *, patient: bool = True) -> tuple[Walk, ChangePoint | None]:
        last = len(line) - 1
        accused = (0 if self.rising is False else last) if patient else None
        walk = Walk(self.signal, line, reported=accused, patient=patient)
        self.walks.append(walk)
        done = (
            walk.require([0, last], "is an end of the range") and walk.reach(0) and walk.reach(last) and walk.search()
        )
        self.settled &= done
        self.boundaries += verdicts.boundaries(walk, changes_only=self.rising is None)
        wanted = [step for step in walk.steps if self.rising in (None, step.rising)]
        return walk, wanted[0] if wanted and (done or walk.inquiry.out_of_budget) else None

    def _explain_no_step(self, walk: Walk, history: History) -> None:
        last = len(history.commits) - 1
        if len(walk.samples) < 2 or 0 in walk.broken or last in walk.broken:
            # The change hides among the commits that cannot be built, at one end or throughout.
            self._name_range(history.commits, None)
            broken = max(walk.broken, default=0)
            self.remarks.append(f"The commits cannot be built or run: {verdicts.explain_absence(walk, broken)}.")
        elif history.commits[0].label != history.old:
            base = verdicts.short(history.commits[0].label)
            self.remarks.append(
                f"The merge base, {base}, behaves like the newer build: the older one's branch differs."
            )
        else:
            self.remarks.append(
                "Built from source, the two ends do not differ: the cause may be how the wheels were made."
            )

    def _name_range(self, commits: Sequence[Build], confidence: float | None) -> None:
        """`commits` starts with the last one that is known to be on the old side."""
        suspects = tuple(commit.label for commit in commits[1:])
        self.culprit = Culprit(kind="range", commits=suspects, confidence=confidence, fixes=self.rising is False)
        self.sides = None
        if web_url := self.candidates.task.web_url or self.candidates.task.profile.source:
            self.compare_url = f"{web_url}/compare/{commits[0].label}...{commits[-1].label}"

    def _python(self, candidate: Candidate) -> str | None:
        return self.candidates.inquiry.records_of(candidate.trial)[0].environment.python

    def _revision(self, candidate: Candidate) -> Revision:
        results = self.candidates.inquiry.results(candidate.trial)
        commit = next((result.commit for result in results if result.commit), None)
        date = candidate.build.date if candidate.build.kind == "nightly" else None
        return Revision(commit=commit, name=candidate.trial.build, date=date)
