from typing import Annotated

from typer import Option

from bot.config import Config
from bot.engine.fleet.sandboxed import runner_settings
from bot.logs import configure_logging
from bot.service import serve as service
from runners.settings import RunnerSettings, SettingError


def serve(
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    runners: Annotated[int, Option(min=1, help="Local runners, where no Redis is configured.")] = 1,
) -> None:
    config = Config.from_environment()
    if not config.webhook_secret:
        raise SettingError(
            "Set REPROBOT_WEBHOOK_SECRET: without it anyone could start runs. `reprobot init` makes one."
        )
    if not config.github_app_id and not config.github_token:
        raise SettingError("Set REPROBOT_GITHUB_APP_ID and REPROBOT_GITHUB_PRIVATE_KEY, or REPROBOT_GITHUB_TOKEN.")
    # With a Redis of the operator's, scripts run only on workers, and each checks its own sandbox.
    settings = RunnerSettings.from_environment() if config.redis_url else runner_settings(None)
    configure_logging()
    service.serve(config, settings, host, port, runners)
