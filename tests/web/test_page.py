import os
import shutil
import subprocess
import threading

import pytest
import requests
from werkzeug.serving import make_server

from bot.web.app import create_app
from tests.support.processes import finding_of, reprobot

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
SCRIPT = """\
import lib, repro
print('<script>document.title = "taken"</script>\\x1b[2J')
for step in range(10):
    repro.metric('<b>accuracy</b>', step * lib.double(1))
assert lib.double(2) == 4, '<img src=x> ' + 'a very long line ' * 40
"""


@pytest.fixture
def page(index, write):
    index.add_releases("lib", ".x")
    run_id = finding_of("run", write("bug.py", SCRIPT), "--package", "lib")["run_id"]
    server = make_server("127.0.0.1", 0, create_app(), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/runs/{run_id}"
    server.shutdown()


def test_the_page_has_the_verdict_curves_logs_and_bundle_and_text_stays_text(page):
    html = requests.get(page, timeout=10).text
    assert "<strong>Regression in lib 1.1.</strong>" in html and html.count("<polyline") == 2
    assert not any(tag in html for tag in ("<script", "<img", "<b>accuracy", "\x1b"))
    log = requests.get(f"{page}/logs/{html.split('/logs/')[1][:16]}", timeout=10)
    assert log.headers["Content-Type"].startswith("text/plain") and "<script>" in log.text
    assert requests.get(f"{page}/bundle", timeout=10).content.startswith(b"PK")


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_in_a_browser_nothing_is_wider_than_a_phone(page, tmp_path):
    measure = "<script>document.title = 'overflow ' + (document.body.scrollWidth - document.body.clientWidth)</script>"
    phone = "<style>body { width: 343px }</style>"
    (tmp_path / "page.html").write_text(
        requests.get(page, timeout=10).text.replace("<details >", "<details open>") + phone + measure
    )
    options = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    options += ["--disable-background-networking", "--disable-component-update"]
    options += ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium will not start as root with its sandbox
    argv = [
        BROWSER,
        *options,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "page.html").as_uri(),
    ]
    assert "<title>overflow 0</title>" in subprocess.run(argv, capture_output=True, text=True, timeout=120).stdout


def test_a_saved_page_holds_its_logs(page, tmp_path):
    assert reprobot("show", page.rpartition("/")[2], "--html", tmp_path / "run.html").returncode == 0
    html = (tmp_path / "run.html").read_text()
    assert "Regression in lib 1.1." in html and "&lt;script&gt;document.title" in html and "/logs/" not in html
