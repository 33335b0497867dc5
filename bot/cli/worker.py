from bot.cli import options
from bot.engine.fleet.sandboxed import runner_settings
from bot.logs import configure_logging
from bot.recipe.errors import validate
from bot.recipe.model import Fields
from runners.settings import SettingError, Variables
from runners.worker import Worker


def worker(devices: options.Devices = None) -> None:
    if not (url := Variables.from_environment().redis_url):
        raise SettingError("Set REPROBOT_REDIS_URL to the Redis that the server uses.")
    chosen = validate(Fields, {"devices": devices}).devices if devices else ()
    configure_logging()
    Worker(runner_settings(None), url, chosen).work()
