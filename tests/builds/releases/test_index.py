import platform
import socket
import threading
from contextlib import suppress

import pytest

from bot.builds.pythons import choose_pythons
from bot.builds.releases.index import list_builds
from bot.builds.releases.listing import Listing
from runners.activity import Activity
from runners.errors import Cancelled
from tests.support.index import Index

PLATFORM = f"manylinux2014_{platform.machine()}"


@pytest.fixture
def dripping():
    """An index that never falls silent, and never ends its answer."""
    over = threading.Event()

    def serve():
        with suppress(OSError), server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while not over.wait(0.05):
                connection.sendall(b"x")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield Listing(package="lib", index=f"http://127.0.0.1:{server.getsockname()[1]}/simple")
        over.set()


def test_a_request_has_a_deadline(dripping, monkeypatch):
    monkeypatch.setattr("runners.fetch.pages.DEADLINE_SECONDS", 0.3)
    assert "cannot be reached" in list_builds(dripping).problem


def test_a_request_can_be_cancelled(dripping):
    activity = Activity()
    threading.Timer(0.2, activity.cancelled.set).start()
    with pytest.raises(Cancelled):
        list_builds(dripping, activity)


def test_retry_after_is_capped(index, monkeypatch):
    monkeypatch.setattr("runners.fetch.pages.MAX_PAUSE_SECONDS", 0.01)
    index.add("lib", "1.0")
    refusals = [(429, {"Retry-After": 3600}, b"")] * 2
    index.respond = lambda *request: refusals.pop() if refusals else Index.respond(index, *request)
    assert [build.label for build in list_builds(Listing(package="lib", index=index.url)).releases] == ["1.0"]


def test_flavours_that_no_profile_knows_are_found_however_old(index, undated_index):
    index.add("lib", "1.0")
    usable = [f"cu{number}" for number in (113, 116, 117, 118, 121, 124, 126, 128, 129, 130, 132, 134)]
    for flavour in (*usable, "cu140"):
        undated_index.add("lib", f"1.0+{flavour}")

    def respond(method, path, *rest):
        flavour = path.split("/")[2]
        wheels = [file for name, file in undated_index.projects["lib"].items() if flavour in name]
        links = (
            [file["url"] for file in wheels] if flavour else [f"{each}/" for each in ("cpu", *usable, "cu140", "rocm7")]
        )
        return (
            200,
            {"Content-Type": "text/html"},
            "".join(f'<a href="{url}">{url.split("/")[-1]}</a>' for url in links).encode(),
        )

    undated_index.respond = respond
    known = (f"{undated_index.address}/whl/cu126",)
    listing = Listing(package="lib", index=index.url, flavour_indexes=known, finds_flavours=True, cuda_driver="13.0")
    assert {wheel.flavour for wheel in list_builds(listing).releases[0].wheels} == {None, *usable}


@pytest.mark.parametrize(
    ("tag", "pure"), [("py3-none-any", True), (f"cp37-abi3-{PLATFORM}", False), (f"py3-none-{PLATFORM}", False)]
)
def test_a_wheel_for_one_platform_is_compiled_whatever_its_abi(index, tag, pure):
    index.add("lib", "1.0", tag=tag)
    (build,) = list_builds(Listing(package="lib", index=index.url)).releases
    assert [wheel.pure for wheel in build.wheels] == [pure]
    assert choose_pythons([build.model_copy(update={"date": "2019-06-01"})], None, None)[0] <= 7  # of its own day
