from bot.cli import options


def worker(devices: options.Devices = None) -> None:
    """Run probes from REPROBOT_REDIS_URL, on the devices given or on all that this machine has."""
    import os

    from bot.cli.sandboxed import runner_settings
    from bot.logs import configure_logging
    from bot.recipe.errors import validate
    from bot.recipe.model import Fields
    from runners.settings import SettingError
    from runners.worker import Worker

    if not (url := os.environ.get("REPROBOT_REDIS_URL")):
        raise SettingError("Set REPROBOT_REDIS_URL to the Redis that the server uses.")
    chosen = validate(Fields, {"devices": devices}).devices if devices else ()
    configure_logging()
    Worker(runner_settings(None), url, chosen).work()
