"""The patch that `--patch` or `--worktree` names."""

import shutil
import tempfile
from pathlib import Path

from bot.reading.diffs import MAX_PATCH_CHARS, read_patch
from bot.reading.reader import text_of
from bot.recipe.errors import BadInput
from bot.recipe.patch import Patch
from runners.tools import run_tool

# Whatever the user's own configuration says.
PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/")


def load_patch(file: Path | None, worktree: Path | None) -> Patch | None:
    if file and worktree:
        raise BadInput("Give either `--patch` or `--worktree`, not both.")
    if worktree:
        return _uncommitted(worktree)
    return read_patch(text_of(file, MAX_PATCH_CHARS)) if file else None


def _uncommitted(folder: Path) -> Patch:
    """With the files that git does not track yet. They are added to a copy of the index."""
    with tempfile.TemporaryDirectory() as scratch:

        def git(*arguments: str, **env: str) -> str:
            done = run_tool(["git", "-C", folder, *arguments], env=env)
            if done.returncode:
                raise BadInput(f"`{folder}` is not a git checkout with a commit: {done.stderr.strip()[:200]}")
            return done.stdout

        day = git("log", "-1", "--format=%cs").strip()
        index = shutil.copy2(folder / git("rev-parse", "--git-path", "index").strip(), scratch)
        git("add", "--intent-to-add", "--", ":/", GIT_INDEX_FILE=index)
        diff = git("diff", *PLAIN_DIFF, "HEAD", GIT_INDEX_FILE=index)
    if not diff:
        raise BadInput(f"`{folder}` has no uncommitted change. To test its commits, use `reprobot check`.")
    return read_patch(diff, day)
