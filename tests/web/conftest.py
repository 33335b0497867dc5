import threading

import pytest
from werkzeug.serving import make_server

from bot.store.database import Database
from bot.store.runs import Runs
from bot.web.app import create_app
from runners.cache.blobs import Blobs
from tests.support.browser import Browser


@pytest.fixture
def runs(home):
    return Runs(Database(home))


@pytest.fixture
def blobs(home):
    return Blobs(home / "blobs")


@pytest.fixture
def web(runs):
    return create_app().test_client()


@pytest.fixture
def site(runs):
    server = make_server("127.0.0.1", 0, create_app(), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with Browser() as started:
        yield started
