"""The patch that a command gives: a pull request's, or a diff in its own comment."""

import re
from itertools import islice

from bot.github import texts
from bot.github.bounded import bounded
from bot.github.client import unless_missing
from bot.github.context import GitHubContext
from bot.reading.diffs import read_patch
from bot.recipe.errors import BadInput
from bot.recipe.patch import Patch
from bot.store.posts import Post

MAX_FILES = 300
EXAMPLE = "/repro patch=#1234"


def patch_of(context: GitHubContext, post: Post, named: str | None, comment: str) -> Patch | None:
    """`named` is what follows `patch=`."""
    own = bounded(texts.diff_in, comment)
    if named is None:
        return bounded(read_patch, own) if own else None
    here = re.escape(post.repository.name)
    number = re.fullmatch(
        rf"(?:(?:{here})?#|https?://[^/]+/{here}/pull/)?(\d{{1,9}})(?:/\w*|\.diff|\.patch)?[.,]?", named, re.I
    )
    if own or not number:
        raise BadInput("`patch` names one pull request of this repository. Or give a fenced `diff` block.", EXAMPLE)
    return _of_pull_request(context, post, int(number[1]))


def _of_pull_request(context: GitHubContext, post: Post, number: int) -> Patch:
    files = None
    with unless_missing(), context.client.repo(post.repository) as repo:
        listed = islice(repo.get_pull(number).get_files(), MAX_FILES + 1)
        files = [(each.status, each.previous_filename, each.filename, each.patch, each.changes) for each in listed]
    if files is None:
        raise BadInput(f"There is no pull request {number} here.", EXAMPLE)
    if len(files) > MAX_FILES:
        raise BadInput(f"Pull request {number} changes more than {MAX_FILES} files. Give it the check's label instead.")
    pull = context.pull(post.repository, number)  # after its files, so that a push between the two is seen
    context.require_unchanged(post, pull)
    return bounded(
        read_patch, "\n".join(_as_diff(*each) for each in files), (pull.get("created_at") or "")[:10] or None
    )


def _as_diff(status: str, previous: str | None, name: str, hunks: str | None, changes: int) -> str:
    """GitHub leaves out the hunks of a binary file, and of one that changes a great deal."""
    lines = [f"diff --git a/{previous or name} b/{name}"]
    verb = "copy" if status == "copied" else "rename"
    lines += [f"{verb} from {previous}", f"{verb} to {name}"] if previous else []
    lines += {"added": ["new file mode 100644"], "removed": ["deleted file mode 100644"]}.get(status, [])
    is_withheld = not hunks and status != "removed" and (changes or status == "modified")
    return "\n".join([*lines, *(["Binary files differ"] if is_withheld else []), *filter(None, [hunks])])
