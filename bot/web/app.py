"""The routes."""

import hmac
import json
import sqlite3
import time
from contextlib import suppress
from typing import Any

from flask import Flask, Response, abort, redirect, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from bot.bundle import Bundle
from bot.config import Config
from bot.present.accuracy import as_csv
from bot.present.document import printable
from bot.present.logs import probe_logs
from bot.store.database import Database, explain
from bot.store.deliveries import Deliveries
from bot.store.runs import Run, Runs
from bot.web import page as pages
from bot.web import webhook
from runners.cache.blobs import Blobs

METRICS_FILE = "metrics.prom"
HEALTH_FILE = "health.json"
STALE_SECONDS = 30
HEADERS = {
    "Content-Security-Policy": f"{pages.policy(served=True)}; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",  # the address is the key to the page
    "X-Robots-Tag": "noindex",
}


def create_app(config: Config | None = None) -> Flask:
    config = config or Config.from_environment()
    database = Database(config.home)
    runs, deliveries, blobs = Runs(database), Deliveries(database), Blobs(config.home / "blobs")
    secret = config.webhook_secret.encode()
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = webhook.MAX_BODY_BYTES

    @app.post("/webhook")
    def receive() -> ResponseReturnValue:
        if not secret:
            abort(503)
        return webhook.receive(request, secret, deliveries)

    @app.get("/healthz")
    def health() -> ResponseReturnValue:
        state: dict[str, Any] = {"coordinator": False}
        with suppress(OSError, ValueError):
            file = config.home / HEALTH_FILE
            if time.time() - file.stat().st_mtime < STALE_SECONDS:
                state = {"coordinator": True, **json.loads(file.read_text())}
        problems = [f"The {part} is stuck." for part in state.pop("stuck", ())]
        problems += [] if state["coordinator"] else ["The coordinator is stuck, or not running."]
        try:
            database.try_writing()
            state["inbox"] = deliveries.waiting()
        except sqlite3.DatabaseError as error:
            problems.append(explain(error))
        return {"status": "failing" if problems else "ok", "problems": problems, **state}, 503 if problems else 200

    @app.errorhandler(sqlite3.DatabaseError)
    def store_failed(error: sqlite3.DatabaseError) -> ResponseReturnValue:
        app.logger.error(explain(error))
        return Response(f"{explain(error)}\n", 503, mimetype="text/plain")

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        """Each 404 reads the same whether or not the run exists, so none confirms a private one."""
        if request.method not in ("GET", "HEAD") or error.code == 405:
            return error
        return pages.notice(error.code or 500, request.path), error.code or 500, HEADERS

    @app.get("/")
    def front() -> ResponseReturnValue:
        return pages.notice(200, request.path), HEADERS

    @app.get("/metrics")
    def metrics() -> ResponseReturnValue:
        file = config.home / METRICS_FILE
        return Response(file.read_bytes() if file.exists() else b"", content_type="text/plain; version=0.0.4")

    def visible(run_id: str) -> Run:
        run = runs.get(run_id)
        given = request.args.get("token") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not run or (run.token and not hmac.compare_digest(run.token.encode(), given.encode())):
            abort(404)
        return run

    @app.get("/runs/<run_id>")
    def page(run_id: str) -> ResponseReturnValue:
        return pages.served(runs, visible(run_id), blobs), HEADERS

    @app.get("/runs/<run_id>/")
    def page_with_slash(run_id: str) -> ResponseReturnValue:
        run = visible(run_id)
        return redirect(f"../{run.id}{pages.query_of(run)}")

    @app.get("/runs/<run_id>/logs/<probe_id>")
    def log(run_id: str, probe_id: str) -> ResponseReturnValue:
        """A page for a browser; text for any other client, and with `raw`."""
        run = visible(run_id)
        records = runs.records(run.id)
        record = records.get(probe_id)
        if not record or not record.result:
            abort(404)
        headers = {**HEADERS, "Vary": "Accept"}
        wants_a_page = request.accept_mimetypes.best_match(["text/plain", "text/html"]) == "text/html"
        if wants_a_page and "raw" not in request.args:
            return pages.log(runs, run, records, probe_id, blobs), headers
        text = "\n\n".join(next(probe_logs([record], blobs)))
        return Response(printable(text), mimetype="text/plain", headers=headers)

    @app.get("/runs/<run_id>/pictures/<blob>")
    def picture(run_id: str, blob: str) -> ResponseReturnValue:
        finding = runs.finding(visible(run_id).id)
        sides = finding.shown.observed if finding and finding.shown else ()
        content = blobs.get(blob) if any(blob in side.pictures for side in sides) else None
        return Response(content, mimetype="image/png", headers=HEADERS) if content else abort(404)

    @app.get("/runs/<run_id>/accuracy.csv")
    def cells(run_id: str) -> ResponseReturnValue:
        finding = runs.finding(visible(run_id).id)
        if not finding or not finding.accuracy:
            abort(404)
        return Response(as_csv(finding.accuracy), mimetype="text/csv", headers=HEADERS)

    @app.get("/runs/<run_id>/bundle")
    def bundle(run_id: str) -> ResponseReturnValue:
        if not runs.finding(visible(run_id).id):
            abort(404)
        headers = {**HEADERS, "Content-Disposition": f"attachment; filename={run_id}.zip"}
        return Response(Bundle.of(runs, run_id).pack(blobs), mimetype="application/zip", headers=headers)

    return app
