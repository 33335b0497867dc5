"""These tests reach PyPI, conda-forge and npm, and keep up to 25 GB of builds in one shared home."""

import os

import pytest

from runners.cache.entries import remove_tree

KEPT_HOME = os.environ.get("REPROBOT_HOME")  # the user's own cache, where one is named


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    yield KEPT_HOME or folder
    remove_tree(folder)


@pytest.fixture
def real_index(home, shared_home, monkeypatch):
    monkeypatch.setenv("REPROBOT_HOME", str(shared_home))
    monkeypatch.delenv("REPROBOT_DEFAULT_INDEX")
    monkeypatch.delenv("HF_ENDPOINT")
