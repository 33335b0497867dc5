"""The words for each reason and override."""

import string
from typing import Any

from bot.builds.model import short
from bot.model.finding import Finding, Verdict
from bot.model.target import TODAY, Override, Versions
from bot.reasons import Code, Reason, reason

MAX_NAMED = 4
RATE = "the symptom shows in {failures} of {runs} runs ({share:.0%})"
SPREAD = "from {low:g} on {low_build:build} to {high:g} on {high_build:build}"
# A fact is shown as `format` would, or by one of the names in `_Facts.format_field`.
SENTENCES: dict[Code, str] = {
    "quoted": "{text}",
    # Why a probe runs. Each follows the build's name.
    "splits": "splits the {figure} candidates",
    "confirms": "confirms the boundary",
    "reported": "is said to fail; the symptom may not show on every run",
    "own_level": "may stand at a level of its own",
    "ends_differ": "tests whether the two ends differ",
    "new_build": "is {figure:.0%} likely past the step",
    "rerun": "is {figure:.0%} likely past the step; a rerun tells more than a new build",
    "sharpens": "sharpens the level that its neighbour is compared with",
    "asked_for": "was asked for",
    "end_of_range": "is an end of the range",
    "small_range": "is one of so few builds that all are run",
    "idle_runner": "uses a runner that the ends leave idle",
    "confirms_failure": "confirms that it fails",
    "further_back": "looks further back",
    "between_ends": "looks between ends that agree",
    "first_repeats": "shows how much two runs differ",
    "any_evidence": "looks for a build that gives evidence",
    "oldest_evidence": "looks for the oldest build that gives evidence",
    "newest_evidence": "looks for the newest build that gives evidence",
    "locates": "looks for the compiler's stage that goes wrong",
    "saves": "saves the files that other builds load",
    "fills_grid": "fills the grid of builds that save and load",
    "measures": "measures `{model}`",
    "holds_versions": "finds the versions of the models' libraries that all builds get",
    "traces_layers": "looks for the first layer of `{model}` that departs",
    "with_optional": "tries optional packages that the reporter may have",
    "other_day": "may behave differently with other dependencies",
    "peer": "is compared with its peer",
    "same_seed": "checks that the script's tensors follow from its seed",
    "swap": "swaps dependencies between the good and the bad side",
    "dependency_end": "is an end of the search through {package}",
    "saves_reference": "saves weights and inputs",
    "on_reference": "runs on the reference's weights",
    "replayed": "was in the original run",
    "reading": "tries a reading of the report",
    "screens": "tries smaller scripts",
    "confirms_smaller": "runs the smaller script in a fresh process",
    "confirms_test": "runs its test under pytest",
    "other_binaries": "confirms the culprit on the other wheel's binaries",
    "other_flavour": "tests whether the flavour of CUDA is the cause",
    "own_wheel": "gets a wheel of its own, since it is on the boundary",
    "may_undo": "may have undone the change",
    "shape": "tests whether one step fits the metric",
    "outlier": "gave two values far apart; a third tells which is the outlier",
    # Why a build or a result is no evidence.
    "unavailable": "unavailable",
    "asked_to_skip": "skipped (exit status {status})",
    "no_main_guard": 'it starts processes outside `if __name__ == "__main__":`',
    "out_of_memory": "it ran out of memory",
    "killed": "it ran out of memory, or was killed",
    "disk_full": "the runner's disk was full",
    "read_only": "it tried to write outside its own folder",
    "needs_arguments": "it needs command-line arguments",
    "needs_gpu": "it needs a GPU: add `cuda` to `devices`",
    "needs_more_gpus": "it needs more GPUs than it was given: set `gpus`",
    "needs_older_python": "this build's compiler does not run on this Python: set `python` to an older one",
    "needs_older_glibc": "it needs an executable stack, which the runner's C library refuses",
    "needs_network": "it tried to download, and the sandbox has no network: the repository's settings can declare the files under `data`",
    "needs_compiler": "it needs a C++ compiler, and the runner has none",
    "needs_display": "it needs a screen",
    "no_wheel": "it has no wheel for this platform",
    "no_wheel_for_python": "it has no wheel for Python {python}",
    "no_wheel_for_gpu": "it has no wheel for Python {python} and this GPU",
    "no_value": "it gave no value",
    "no_metric": "it printed no value for {metric}",
    "unsteady": "the model does not repeat itself: two runs in eager give different answers",
    "no_reference": "the model does not run in float64, so there is nothing to measure it against",
    "too_coarse": "{dtype} is too coarse for this model: rounding alone spoils its answers",
    "did_not_repeat": "it failed once, and not when it was run again",
    "model_absent": "the model was not fetched: {problem}",
    "of_cell": "for `{model}`, {mode}, {why:clause}",
    # Symptoms.
    "stops_running": "it raises {error:span}",
    "other_answers": "its {what} lies {error:.2g} from that {beside}, in float64 too",
    "lost_precision": "its {what} lies {error:.2g} from float64, up from {usual:.2g} {beside}",
    "lost_bit": "its {what} lies {error:.2g} from float64, up from {usual:.2g} {beside}",
    "less_exact": "its {what} lies {error:.2g} from float64, against {usual:.2g} {beside}",
    "beyond_dtype": "its {what} lies {error:.2g} from float64, where rounding explains {usual:.2g}",
    "beside_build": "on {build}",
    "beside_eager": "in eager",
    "beside_cpu": "on the CPU",
    "raised": "{type}: {message}",
    "raised_at": "{type} at line {line}",
    "signal": "killed by {name}",
    "exit_status": "exit status {status}",
    "hangs": "it does not finish",
    "counted": "{name}: {count}",
    "keeps_memory": "each further run of its loop keeps {megabytes:.0f} MB",
    "not_compared": "the call could not be compared with its reference",
    "as_reference": "it agrees with {reference}",
    "eager": "eager",
    "the_cpu": "the CPU",
    "by_device": "the module on the device",
    "by_compile": "the compiled function",
    "by_export": "the export",
    "by_trace": "the traced function",
    "by_jit": "the jitted function",
    "only_compiled_raises": "{by} raises {error:span} where {reference} works",
    "only_eager_raises": "{by} raises nothing, where {reference} raises {error:span}",
    "far_from_eager": "{by} differs from {reference} by up to {gap:.3g}, which is more than rounding",
    "not_finite_alone": "{by} and {reference} have NaN or infinity in different places",
    "other_values": "{by} returns {got:span} where {reference} returns {expected:span}",
    "other_dtype": "{by} gives {got:span} where {reference} gives {expected:span}",
    "other_shape": "{by} gives the shape {got:span} where {reference} gives {expected:span}",
    "other_fake_shape": "{by} records the shape {got:span} where real tensors have {expected:span}",
    "other_strides": "{by} gives the strides {got:span} where {reference} gives {expected:span}",
    "other_mutation": "{by} leaves an input or a buffer different from how {reference} leaves it, by up to {gap:.3g}",
    "other_gradients": "{by} has gradients that differ from {reference}'s by up to {gap:.3g}, which is more than rounding",
    "sentences": "{each:spaced}",
    "on_build": "On {build:build} {what}.",
    "no_warning": "no warning",
    "not_finite": "{metric} is {value}",
    "below": "{metric} is below {bound:g}",
    "above": "{metric} is above {bound:g}",
    # What a verdict rests on, or why there is none.
    "no_runner": "no runner offers {device}",
    "too_few_gpus": "it needs {needed} GPUs in one machine, and no runner has more than {most}",
    "no_release": "no release of {package} matches `versions`",
    "no_release_between": "no release of {package} matches `versions`; its releases run from {oldest} to {newest}",
    "not_listed": "the index does not list {package} {version}",
    "same_build": "`good` and `bad` are the same build",
    "same_commit": "`good` and `bad` are the same commit",
    "no_repository": "`{good}` and `{bad}` are not both versions, and no `repo` is given to look them up in",
    "no_new_commit": "the head has no commit that the base lacks",
    "conflicting_failures": "the builds fail in different ways, {failures:code}; say which is the bug with `fails_with`",
    "unfinished": "the search did not finish",
    "nothing_run": "no build was run",
    "no_build_gave_evidence": "no build gave evidence; on {build:build}, {why:clause}",
    "unconfirmed": "{builds:and} differ, but that could not be confirmed by repeats",
    "repeats_disagree": f"repeats disagree, and no build differs clearly from another: {RATE}",
    "within_noise": "the builds may differ, but the runs made do not show it beyond the noise",
    "flaky": f"flaky: {RATE}",
    "unseeded_tensors": "the recorded tensors differ between two runs with the same REPRO_SEED; seed the script with it",
    "worse_than_device": "{metric} is worse than on {device}, beyond the noise",
    "worse_than_variant": "{metric} is worse than in the variant `{variant}`, beyond the noise",
    "passes_another_day": "{build} passes {day:day}, and fails with those of its own day",
    "fails_another_day": "{build} fails {day:day}, and passes with those of its own day",
    "one_environment": "fewer than two environments gave evidence",
    "absent_environments": "the others agree, but {builds:and} gave no evidence",
    "end_without_evidence": "{build:build} gave no evidence: {why:clause}",
    "both_fail": "there is nothing to bisect: the two ends both fail",
    "both_pass": "there is nothing to bisect: the two ends both pass, and nothing differs beyond the noise",
    "ends_swapped": "the end named `good` is the worse one; swap `good` and `bad`",
    "checks_nothing": "the script checks nothing, and no build behaves differently from another",
    "passes_on_cpu": "it passes on the CPU, but it was written for a GPU and no runner offers one",
    "passes_without_display": "it passes here, but the report needs a screen or a mouse, and the sandbox has neither",
    "reported_not_run": "it does not fail on {build:build}, but the report is about {version}, which was not run",
    "neither": "no build shows what the report describes, and not all show what it expects",
    "reported_ends": "the reported behaviour ends here, but the report does not say that the new one is right",
    "reported_starts": "the reported behaviour starts here, but the report does not say that the old one was right",
    "after_the_report": "this is later than any version that the report names, so it is not what the reporter saw",
    "before_the_report": "the reporter has {version}, where the script no longer fails, so this change may be the bug and not its fix",
    "may_be_reversed": "the report suggests that passing is what is wrong; write a script that fails on the bug",
    "checks_nothing_alone": "the script does not check what the report describes, and only one build gave evidence",
    "set_up_missing": "it fails, but {build:build} lacks what this earlier line calls, which may be why: `{line}`",
    "raises_as_eager": "the compiled call raises only where eager does too, so the error may be the right answer",
    "unsound_reference": "eager's own result is far from float64 in some runs, so it cannot show that the compiled one is wrong",
    "not_exercised": "it passes, but this line may never have run: `{line}`",
    "never_seen_failing": "the pasted test passes, and the report does not show that it ever failed",
    "no_script": "{message}",
    "draft_shows_nothing": "the drafted script shows nothing that the report quotes, on the build that it is about",
    "expected_by_model": "only the language model says which behaviour is right",
    "nothing_saved": "the half of the report that saves left no files on {build:build}",
    "other_random_numbers": "this is no bug: the compiled call and the eager one draw different random numbers. Given the same ones, they agree",
    "only_rounding": "this is rounding, and no bug: the compiled call and the eager one differ by at most {gap:.2g}, which their dtype allows",
    "as_near_to_float64": "this is rounding, and no bug: the two calls differ by at most {gap:.2g}, and the compiled one lies {error:.2g} from float64 where eager lies {reference_error:.2g}",
    "needs_optional": "{build:build} fails only with {packages:and} installed; name what it needs in `requires`",
    "touches_native": "the change touches native or generated code ({files:paths}), and the repository's settings have no `build` line",
    "may_be_native": "the two ends behave alike on one set of binaries, so the cause may be in native code ({files:paths}); to have the commits built, give a `build` line",
    "search_error": "the search hit an error in reprobot; its log has the details",
    "lookup_error": "a look-up hit an error in reprobot; its log has the details",
    "lookup_timeout": "the index or the repository gave no answer in {seconds:g} s",
    "unreadable_run": "the stored run cannot be read; reprobot's log has the details",
    "unread": "{problem}",
    "unfetched": "{problem}",
    "varies": f"`{{metric}}` varies from build to build, {SPREAD}, and no step stands out",
    "few_builds": f"`{{metric}}` differs beyond the noise of its repeats, {SPREAD}, but these are too few builds to "
    "tell a step from ordinary variation between builds; add versions, or give the metric a bound",
    "one_draw": f"`{{metric}}` varies from build to build, {SPREAD}, but repeats agree exactly, so each value may be "
    "the luck of a fixed seed; seed the script with REPRO_SEED, or give the metric a bound",
    "gradual": "the change in `{metric}` is gradual, between {builds:and}: no one build causes it",
    "blurred": "`{metric}` changes between {builds:and}; the builds in between do not fall clearly on either side",
    "rests_on_few_builds": "{count} builds are too few to rule out that `{metric}` merely varies between builds",
    # What a verdict does not cover.
    "no_evidence": "No evidence from {builds:last}: {why:clause}.",
    "no_evidence_at_boundary": "No evidence from {builds:last}, at the boundary: {why:clause}.",
    "name_the_error": "If that error is the bug, name it in `fails_with`.",
    "releases_only": "This covers releases only; the nightly gave no evidence: {why:clause}.",
    "range_reached": "The search ran out of budget between {builds:and}; this is the range that it reached.",
    "not_run": "{count} builds in between were not run.",
    "probe_limit": "The search reached its limit of {probes} runs.",
    "time_limit": "The run reached its limit of {hours:g} hours.",
    "saved_by": "Each build loaded what {build:build} had saved.",
    "nearest_binaries": "No wheel has exactly these native sources: those of {build}, the nearest, differ in {count:files}.",
    "patch_misfit": "On {build} {why:clause}, so the nightly nearest to it was used.",
    "main_is_behind": "Main was not run: this copy of the repository is older than {version}.",
    "cut_short": "The search for the cause was cut short: {why:clause}.",
    # What was found short of a culprit.
    "name_the_repository": "To go on to the commit, name the repository with `repo`.",
    "no_history": "The commits cannot be searched: {problem}.",
    "no_commits": "The commits cannot be searched: none lies between the two.",
    "needs_build_line": "To search these commits, give the repository's settings a `build` line.",
    "suspects_skipped": "The other suspects gave no evidence: {why:clause}.",
    "merge_unbuildable": "A merge brought the change in, and the branch that it merged cannot be built.",
    "commits_unbuildable": "The commits cannot be built or run: {why:clause}.",
    "merge_base_differs": "The merge base, {build:build}, behaves like the newer build: the older one's branch differs.",
    "wheels_differ": "Built from source, the two ends do not differ: the cause may be how the wheels were made.",
    "among_commits": "Among the commits, {why:clause}.",
    "same_versions": "No package's version differs: the cause is how they were built or installed.",
    "build_itself": "Swapping versions does not move the symptom: the cause is the build itself.",
    "dependencies_unexplained": "The dependencies matter, but {packages:and} alone do not explain it.",
    "unrelated": "The report is not about this, but on {build:build} {what}.",
    "releases_skipped": "{package} {versions:list} in between gave no evidence.",
    "overlaid": "{count:commits} laid over the build of {builds:and}, only to guide the search.",
    "laid": "Each commit's Python was laid over the binaries of {builds:and}, and nothing was compiled.",
    "laid_and_built": "Commits were first laid over the binaries of {builds:and}, and then built.",
    "patch_laid": "The patch changes {count:files} of the package, and nothing was compiled.",
    "patch_built": "The patch changes {count:files}, native code among them, so it was built from source.",
    "follows_binaries": "The same Python behaves differently on the two wheels' binaries, so the cause is in native code.",
    "no_native_commit": "No commit between them touches that: the cause may be how the wheels were made.",
    "likeliest": "The likeliest first: {commits:list}.",
    "suspect": "{commit:build} {subject:span}",
    "binaries_disagree": "The two sets of binaries disagree: on those of {build}, this commit does not make that change, so native code has a part in it.",
    "unfit_binaries": "It could not be confirmed on the binaries of {build} too, which gave no evidence.",
    "flavour_moved": "CUDA moves from {good} to {bad} with them, and neither build could be run with the other's, so that may be the cause.",
    "withheld": "Both ends pass with {packages:and} installed, which only one of them requires.",
    "only_overlaid": "No commit is named: those at the boundary have not run from wheels of their own.",
    "may_not_last": "No commit is named: the change first shows in {commit:build}, but later commits that may undo it have not run.",
    "undone": "No commit is named: the change shows in {commit:build}, but is undone later.",
    "outlasts_revert": "The change first shows in {commit:build}, but stays after {revert:build} reverts that, so another commit causes it too.",
    "first_landing": "This is its second landing: it first came in {commit:build}, which {revert:build} reverted.",
    "no_symptom_to_keep": "The script was not shrunk: no build shows a symptom to keep.",
    "not_shrinkable": "The script was not shrunk: only Python of up to {most} statements, with no long literals, can be.",
    "too_flaky_to_shrink": "The script was not shrunk: it fails only on some runs, so a cut cannot be told from luck. Loop inside it until it always does.",
    "no_check_fits": "The script was not shrunk: no check was found that shows its symptom without reprobot. Add an assertion.",
    "check_unsteady": "The script was not shrunk: with a check added, it does not behave alike on every run.",
    # What was taken from the report, assumed or relaxed.
    "taken": "Taken from the report: {items:list}.",
    "symptom": "the symptom {type}",
    "on_builds": "On {builds:list}: {note}.",
    "pin_relaxed": "the report's {package} {version} was relaxed to suit the build",
    "other_python": "Python {python} was used, not the report's",
    "unjudged_metric": "{metric} is shown but not judged: set its `higher_is_better`.",
    "identical_repeats": "Repeats gave identical values. If the script fixes its seed, use REPRO_SEED to rule out luck.",
    "joined_blocks": "The script was joined from {count} blocks.",
    "assumed_import": "Assumed `{statement}`.",
    "assumed_call": "Assumed `{call}` at the script's end.",
    "set_aside": "Set aside `{line}`, which only checks the version.",
    "assumed_device": "Started on {device}, which the script's imports ask for.",
    "ran_on": "it ran on {device}",
    "asks_model": "A language model is being asked for a script.",
    "no_draft": "No language model could be asked for a script: {problem}.",
    "drafts_failed": "A language model was asked for a script, and wrote none that shows what the report quotes.",
    "launched": "Ran it as `{command}`.",
    "rejoined": "Joined a wrapped line into `{line}`.",
    "corrected": "The script is from the reporter's later comment.",
    "inline_code": "Code in the report's sentences was run too.",
    "block_alone": "The script is block {number} of the report, alone.",
    "on_cpu": "No runner offers a GPU, so the script's `cuda` was read as `cpu`.",
    "stepwise": "It ran as at a prompt: each value is shown, and an error ends only its own statement.",
    "later_not_run": "{count:commits} not run, of the later ones that could have undone the change for a while.",
    "main_is": "Main is commit {commit:build}, of {day}.",
    "assumed_tag": "{version} was taken to be the tag `{tag}`.",
    "assumed_package": "Assumed that the package under test is {package}.",
}


def say(what: Reason | Override | None) -> str:
    if isinstance(what, Override):
        return _override(what)
    return _Facts().format(SENTENCES[what.code], **what.facts) if what else ""


def published(finding: Finding, indent: int | None = 2) -> str:
    """The JSON that `--json` prints. A search that did not finish has its evidence, and no verdict."""
    if not finding.done:
        verdict = Verdict(kind="inconclusive", reason=reason("unfinished"))
        finding = finding.model_copy(update={"verdict": verdict, "verdicts": (), "culprit": None, "fix": None})
    return finding.model_dump_json(indent=indent, context=say)


class _Facts(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        items = value if isinstance(value, tuple) else (value,)
        words = [say(item) if isinstance(item, Reason) else short(str(item)) for item in items]
        match format_spec:
            case "list" | "build":
                return ", ".join(words)
            case "spaced":
                return " ".join(words)
            case "and":
                return " and ".join(words)
            case "code":
                return " and ".join(f"`{word}`" for word in words)
            case "last":
                more = f" and {len(words) - MAX_NAMED} more" if len(words) > MAX_NAMED else ""
                return ", ".join(words[-MAX_NAMED:]) + more
            case "span":
                return "`{}`".format((say(value) if isinstance(value, Reason) else str(value)).replace("`", "'"))
            case "clause":
                return words[0].rstrip(".")
            case "commits":
                return "1 commit was" if value == 1 else f"{value} commits were"
            case "files":
                return "1 file" if value == 1 else f"{value} files"
            case "paths":
                more = f" and {len(words) - MAX_NAMED} more" if len(words) > MAX_NAMED else ""
                return ", ".join(f"`{word}`" for word in words[:MAX_NAMED]) + more
            case "day":
                return _override(Override(day=value))
        return say(value) if isinstance(value, Reason) else format(value, format_spec)


def _override(override: Override) -> str:
    def listed(versions: Versions) -> str:
        more = f" and {len(versions) - MAX_NAMED} more" if len(versions) > MAX_NAMED else ""
        return ", ".join(f"{name} {version}" for name, version in versions[:MAX_NAMED]) + more

    parts = [
        override.day == TODAY and "with today's dependencies",
        override.day not in (TODAY, None) and f"with the dependencies of {override.day}",
        override.swapped is not None and f"with {listed(override.swapped) or 'its own dependencies'} swapped in",
        override.pinned and f"with {listed(override.pinned)}",
        override.added and f"with {', '.join(override.added)} added",
        override.binaries and f"on the binaries of {override.binaries}",
        override.saves and "saving",
        override.saved_by and f"with the files of {short(override.saved_by)}",
        override.locates and "stage by stage",
        override.same_seed and "the same seed again",
        override.smaller and ("with smaller scripts" if override.batch else "with a smaller script"),
        override.traced and "layer by layer",
    ]
    return " ".join(part for part in parts if isinstance(part, str))
