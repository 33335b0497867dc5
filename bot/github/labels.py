"""Gives an issue the label of its newest verdict, no other verdict's, and that of the compiler's stage."""

from bot.github.context import GitHubContext
from bot.github.said import newest
from bot.github.thread import read_thread
from bot.store.posts import Post

MAX_ROUNDS = 3


def relabel(context: GitHubContext, post: Post) -> int:
    """Returns how many writes that took. It looks again after writing, since another host may be at the same work."""
    own = context.posts.on_issue(post.repository.name, post.number or 0)
    with_runs = [each for each in own if each.gives_verdict and context.runs.of_post(each.key)]
    by_kind = (with_runs or [post])[-1].labels  # as the settings were last
    given = {label for each in own if (label := context.posts.published(each.key).label)}
    known = given | {label for each in own for label in each.labels.values()}
    writes = 0
    for _ in range(MAX_ROUNDS if known else 0):
        thread = read_thread(context, post)
        verdict = newest(thread.said)
        wanted = by_kind.get(str(verdict.kind), "") if verdict else ""
        # With no verdict left, a label that we did not give is someone's own. GitHub ignores case.
        stale = {label.lower() for label in (known if verdict else given)} - {wanted.lower()}
        removed = [label for label in thread.labels if label.lower() in stale]
        missing = bool(wanted) and wanted.lower() not in map(str.lower, thread.labels)
        if not removed and not missing:
            break
        for label in removed:
            context.client.remove_label(post.repository, post.number, label)
        if missing:
            context.client.add_label(post.repository, post.number, wanted)
        writes += len(removed) + missing
    return writes


def label_stage(context: GitHubContext, post: Post) -> int:
    """Only ever added: which team a bug belongs to does not change when it is fixed."""
    runs = [run for run in context.runs.of_post(post.key) if run.state == "done"] if post.stage_labels else []
    finding = context.runs.finding(runs[0].id) if runs else None
    stage = finding.stage if finding else None
    label = stage and (post.stage_labels.get(stage.subsystem or "") or post.stage_labels.get(stage.backend))
    if label and post.number:
        context.client.add_label(post.repository, post.number, label)
    return bool(label)
