"""Why something was done or concluded, as a code and its facts. `present.sentences` has the words for each code.

Codes are stored, so none is ever renamed or removed.
"""

from typing import Any, Literal

from pydantic import Field, SerializationInfo, SerializerFunctionWrapHandler, model_serializer

from bot.bisect.samples import Purpose as SearchPurpose
from runners.contract import Model

# fmt: off
Purpose = Literal[  # why a probe runs
    SearchPurpose, "asked_for", "end_of_range", "small_range", "idle_runner", "confirms_failure", "further_back",
    "between_ends", "first_repeats", "any_evidence", "oldest_evidence", "newest_evidence", "other_day", "peer",
    "same_seed", "swap", "dependency_end", "saves_reference", "on_reference", "replayed", "reading",
    "screens", "confirms_smaller", "confirms_test", "own_wheel", "may_undo", "with_optional", "locates", "saves",
    "fills_grid", "measures", "holds_versions", "traces_layers", "other_binaries", "other_flavour",
]
Skip = Literal[  # why a build or a result is no evidence
    "unavailable", "asked_to_skip", "no_main_guard", "out_of_memory", "killed", "disk_full", "read_only",
    "needs_arguments", "needs_gpu", "needs_network", "no_wheel", "no_wheel_for_python", "no_wheel_for_gpu",
    "no_value", "no_metric", "needs_compiler", "needs_display", "not_compared", "unsteady", "no_reference",
    "needs_more_gpus", "needs_older_python", "needs_older_glibc",
    "too_coarse", "did_not_repeat", "model_absent", "of_cell",
]
Symptom = Literal[
    "raised", "raised_at", "signal", "exit_status", "not_finite", "below", "above", "hangs", "no_warning", "counted",
    "keeps_memory", "as_reference", "only_compiled_raises", "only_eager_raises", "far_from_eager", "other_values",
    "other_dtype", "other_shape", "other_fake_shape", "other_strides", "other_mutation", "other_gradients",
    "by_compile", "by_export", "by_trace", "by_jit", "on_build", "stops_running", "other_answers", "less_exact",
    "lost_precision", "lost_bit", "beyond_dtype", "beside_build", "beside_eager", "beside_cpu", "sentences",
    "by_device", "eager", "the_cpu",
]
Ground = Literal[  # what a verdict rests on, or why there is none
    "no_runner", "no_release", "no_release_between", "not_listed", "same_build", "same_commit", "no_repository",
    "no_new_commit", "conflicting_failures", "unfinished", "nothing_run", "no_build_gave_evidence", "unconfirmed",
    "repeats_disagree", "within_noise", "flaky", "unseeded_tensors", "worse_than_device", "worse_than_variant",
    "passes_another_day", "fails_another_day", "one_environment", "absent_environments", "end_without_evidence",
    "both_fail", "both_pass", "ends_swapped", "search_error", "lookup_error",
    "lookup_timeout", "unreadable_run", "unread", "unfetched",
    "checks_nothing", "passes_on_cpu", "passes_without_display", "reported_not_run", "neither", "reported_ends",
    "reported_starts", "after_the_report", "before_the_report", "may_be_reversed", "checks_nothing_alone",
    "raises_as_eager", "unsound_reference", "not_finite_alone",
    "not_exercised", "set_up_missing", "never_seen_failing", "needs_optional", "nothing_saved", "other_random_numbers",
    "only_rounding", "as_near_to_float64", "touches_native", "may_be_native",
    "too_few_gpus", "no_script", "draft_shows_nothing", "expected_by_model",
    "varies", "few_builds", "one_draw", "gradual", "blurred", "rests_on_few_builds",
]
Limit = Literal[  # what a verdict does not cover
    "no_evidence", "no_evidence_at_boundary", "name_the_error", "releases_only", "range_reached", "not_run",
    "probe_limit", "time_limit", "cut_short", "main_is_behind", "saved_by", "nearest_binaries", "patch_misfit",
]
Remark = Literal[  # what was found short of a culprit
    "name_the_repository", "no_history", "no_commits", "needs_build_line", "suspects_skipped", "merge_unbuildable",
    "commits_unbuildable", "merge_base_differs", "wheels_differ", "same_versions", "build_itself",
    "among_commits", "dependencies_unexplained", "releases_skipped", "unrelated",
    "overlaid", "only_overlaid", "may_not_last", "undone", "outlasts_revert", "first_landing", "withheld",
    "no_symptom_to_keep", "not_shrinkable", "too_flaky_to_shrink", "no_check_fits", "check_unsteady",
    "laid", "laid_and_built", "patch_laid", "patch_built", "follows_binaries", "no_native_commit", "likeliest",
    "suspect", "binaries_disagree", "unfit_binaries", "flavour_moved",
]
Note = Literal[  # what was taken from the report, assumed or relaxed
    "taken", "symptom", "on_builds", "pin_relaxed", "other_python", "unjudged_metric", "identical_repeats",
    "later_not_run",
    "joined_blocks", "assumed_import", "assumed_call", "assumed_package", "assumed_tag",
    "corrected", "inline_code", "block_alone", "on_cpu", "stepwise", "main_is", "set_aside", "rejoined",
    "assumed_device", "launched", "ran_on", "asks_model", "no_draft", "drafts_failed",
]
# fmt: on
Code = Literal["quoted", Purpose, Skip, Symptom, Ground, Limit, Remark, Note]


class Worded(Model):
    """Stored as it is. A dump that has a function as its context gets that function's words in its place."""

    @model_serializer(mode="wrap")
    def _dump(self, handler: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        return info.context(self) if callable(info.context) else handler(self)


class Reason(Worded):
    code: Code
    facts: dict[str, "str | int | float | Reason | tuple[str | Reason, ...]"] = Field(default_factory=dict)


def reason(code: Code, **facts: Any) -> Reason:
    return Reason(code=code, facts=facts)


def quoted(text: str | None) -> Reason | None:
    """What a script, a tool, an index or a runner said. It is shown, and never read."""
    return reason("quoted", text=text) if text else None
