import json
from importlib.metadata import version
from urllib.parse import parse_qs, urlsplit

from bot.recipe.errors import validate
from bot.recipe.settings import Settings
from bot.recipe.yaml_text import load_mapping
from bot.store.deliveries import WANTED_ACTIONS
from tests.support.processes import ROOT, app_settings, reprobot


def test_init_prints_the_link_and_writes_settings_once(tmp_path):
    arguments = "init", "--url", "https://bot.example.org/", "--org", "acme", "--package", "lib", "--folder", tmp_path
    link = urlsplit(next(word for word in reprobot(*arguments).stdout.split() if "apps/new" in word))
    query = parse_qs(link.query)
    assert link.path == "/organizations/acme/settings/apps/new"
    assert (query["webhook_url"], query["contents"]) == (["https://bot.example.org/webhook"], ["read"])
    assert set(query["events[]"]) <= set(WANTED_ACTIONS)
    assert validate(Settings, load_mapping((tmp_path / ".github/repro.yml").read_text())).package == "lib"
    secret = (tmp_path / "reprobot.env").read_text()
    assert (tmp_path / "reprobot.env").stat().st_mode & 0o077 == 0
    reprobot(*arguments)
    assert (tmp_path / "reprobot.env").read_text() == secret


def test_doctor_checks_each_part_and_gives_the_mend(github, tmp_path):
    settings = app_settings(github, tmp_path)
    report = reprobot("doctor", env=settings).stdout
    assert "ok    sandbox" in report and "the App reprobot" in report
    ill = reprobot(
        "doctor", env={**settings, "REPROBOT_GITHUB_APP_ID": "8", "REPROBOT_REDIS_URL": "redis://127.0.0.1:9"}
    )
    assert ill.returncode == 1
    assert "FAIL  redis" in ill.stdout and "FAIL  credentials" in ill.stdout and "mend:" in ill.stdout


def test_the_service_refuses_to_run_without_a_secret():
    done = reprobot("serve", env={"REPROBOT_GITHUB_TOKEN": "t"})
    assert (done.returncode, "REPROBOT_WEBHOOK_SECRET" in done.stderr) == (2, True)


def test_the_saved_schemas_are_current():
    for name in ("recipe", "settings"):
        assert json.loads((ROOT / "schemas" / f"{name}.json").read_text()) == json.loads(
            reprobot("schema", name).stdout
        )


def test_the_version_is_the_installed_one():
    assert reprobot("--version").stdout == f"reprobot {version('reprobot')}\n"
