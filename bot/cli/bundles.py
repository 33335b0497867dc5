"""Gets hold of an earlier run: from the store, a file, or the address of its comment or page."""

import json
import re
import sys
from pathlib import Path

import typer

from bot import api
from bot.bundle import MAX_MANIFEST_BYTES, Bundle
from bot.config import GitHubAccess
from bot.github.marker import read_marker
from bot.libraries.profile import load_profile
from bot.present.document import printable
from bot.recipe.errors import BadInput
from runners.fetch.web import Failed, fetch

COMMENT_ADDRESS = re.compile(r"https?://[^/]+/([\w.-]+/[\w.-]+)/(?:issues|pull)/\d+#issuecomment-(\d+)")


def obtain(name: str, *, trusted: bool) -> Bundle:
    """A run from this store is the user's own. Any other is a stranger's."""
    session = api.stored()
    if comment := COMMENT_ADDRESS.fullmatch(name):
        github = GitHubAccess.from_environment()
        address = f"{github.github_api_url}/repos/{comment[1]}/issues/comments/{comment[2]}"
        headers = {"Authorization": f"Bearer {github.github_token}"} if github.github_token else {}
        body = json.loads(_download(address, headers)).get("body", "")
        run_id, page = read_marker(body)
        if not run_id:
            raise BadInput("That comment is not one of reprobot's reports.")
        if session.runs.get(run_id):
            return Bundle.of(session.runs, run_id)
        if not page:
            raise BadInput(f"The bot has no public address. Ask its operator for `reprobot export {run_id}`.")
        _confirm([page.partition("/runs/")[0]], trusted)  # anyone can write a comment that looks like ours
        name = page
    if name.startswith(("http://", "https://")):
        address, _, query = name.partition("?")
        bundle = Bundle.read(_download(f"{address.removesuffix('/bundle')}/bundle?{query}", {}))
    elif Path(name).is_file():
        bundle = Bundle.read(Path(name))
    elif re.fullmatch(r"[0-9a-fA-F]+", name):
        return Bundle.of(session.runs, session.find(name).id)
    else:
        raise BadInput(f"`{name}` is not a file, a run's id or an address.")
    _confirm(bundle.reaches(), trusted)
    task = bundle.task.model_copy(update={"profile": load_profile(bundle.task.recipe.package)})
    return bundle.model_copy(update={"task": task})


def _download(address: str, headers: dict[str, str]) -> bytes:
    try:
        response, content = fetch(address, MAX_MANIFEST_BYTES, headers=headers)
        response.raise_for_status()
        return content
    except Failed as error:
        raise BadInput(f"{address.partition('?')[0]} cannot be fetched ({type(error).__name__}).") from None


def _confirm(places: list[str], trusted: bool) -> None:
    if trusted or not places:
        return
    listed = "".join(f"\n  {' '.join(printable(place).split())}" for place in places)
    if not sys.stdin.isatty():
        raise BadInput(f"This replay would fetch from or open:{listed}\nPass --yes to allow that.")
    if not typer.confirm(f"This replay would fetch from or open:{listed}\nAllow that?", err=True):
        raise BadInput("Nothing was run.")
