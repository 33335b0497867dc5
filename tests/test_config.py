import pytest

from bot.config import Config
from runners.settings import RunnerSettings, SettingError
from tests.support.github import PEM


def test_values_are_read_as_people_save_them(monkeypatch, home):
    saved = {"GITHUB_TOKEN": "secret\r\n", "PUBLIC_URL": "http://bot/ ", "LOG_DAYS": " ", "RUNS_PER_PERSON": "1e3"}
    for name, value in saved.items():
        monkeypatch.setenv(f"REPROBOT_{name}", value)
    config = Config.from_environment()
    assert (config.github_token, config.public_url) == ("secret", "http://bot")
    assert (config.log_days, config.runs_per_person, config.data_root) == (30, 1000, home / "data")
    assert "secret" not in repr(config)


@pytest.mark.parametrize("text", ["ten", "0", "-1", "nan"])
@pytest.mark.parametrize(
    ("settings", "name"), [(Config, "REPROBOT_GITHUB_TIMEOUT"), (RunnerSettings, "REPROBOT_CACHE_GB")]
)
def test_a_wrong_number_is_named(monkeypatch, settings, name, text):
    monkeypatch.setenv(name, text)
    with pytest.raises(SettingError, match=f"^{name} must be a positive number"):
        settings.from_environment()


def test_a_key_given_in_place_of_its_path_is_not_shown(monkeypatch):
    monkeypatch.setenv("REPROBOT_GITHUB_APP_ID", "7")
    with pytest.raises(SettingError, match="Set both"):
        Config.from_environment()
    monkeypatch.setenv("REPROBOT_GITHUB_PRIVATE_KEY", PEM.decode())
    with pytest.raises(SettingError, match="must be the path of a file") as raised:
        Config.from_environment()
    assert "BEGIN" not in str(raised.value)


def test_no_variable_turns_the_sandbox_off(monkeypatch):
    monkeypatch.setenv("REPROBOT_SANDBOXED", "false")
    assert RunnerSettings.from_environment().sandboxed
    assert not RunnerSettings.from_environment(sandboxed=False).sandboxed
