"""What action.yml runs: `python -m bot.actions gate|run|post`."""

import os
import secrets
import sys
import traceback

from bot.actions import gate, post, run
from bot.actions.job import Job, default_settings
from bot.github.client import GitHubError
from bot.logs import configure_logging
from bot.recipe.errors import BadInput
from runners.settings import SettingError

STEPS = {"gate": gate.gate, "run": run.run, "post": post.post}


def main(step: str) -> int:
    """The runner obeys commands in a step's output, and an error's text may quote a stranger: so they are off."""
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # the runner keeps no order between two streams
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    configure_logging()
    try:
        if step not in STEPS:
            raise SettingError(f"`step` must be one of {', '.join(STEPS)}.")
        job = Job.from_environment()
        os.environ.update(default_settings(job) | os.environ)
        STEPS[step](job)
    except (BadInput, GitHubError, SettingError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        print(f"\n::{resume}::", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(" ".join(sys.argv[1:])))
