from bot.cli import options


def run(
    file: options.File,
    package: options.Package = None,
    versions: options.Versions = None,
    python: options.Python = None,
    requires: options.Requires = None,
    devices: options.Devices = None,
    reported: options.Reported = None,
    repo: options.Repo = None,
    index: options.Index = None,
    nightly_index: options.NightlyIndex = None,
    nightly_package: options.NightlyPackage = None,
    as_json: options.Json = False,
    no_sandbox: options.NoSandbox = False,
    runners: options.Runners = None,
) -> None:
    """Give a version verdict and a table."""
    arguments = dict(locals())
    from bot.cli import local, recipes
    from bot.engine.tasks import make_task

    task = make_task(recipes.load_recipe(file, arguments), name=file.name)
    local.conclude(local.carry_out([task], no_sandbox, runners)[0], as_json)
