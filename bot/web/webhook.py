"""Verifies a delivery, stores it, and answers. All else happens later."""

import hashlib
import hmac
import json
from urllib.parse import parse_qs

from flask import Request

from bot.store.deliveries import Deliveries, is_wanted

MAX_BODY_BYTES = 25 * 1024**2  # GitHub's own limit


def receive(request: Request, secret: bytes, deliveries: Deliveries) -> tuple[str, int]:
    body = request.get_data()
    expected = b"sha256=" + hmac.new(secret, body, hashlib.sha256).hexdigest().encode()
    if not hmac.compare_digest(expected, request.headers.get("X-Hub-Signature-256", "").encode()):
        return "The signature is wrong or missing.\n", 401
    event, delivery_id = request.headers.get("X-GitHub-Event", ""), request.headers.get("X-GitHub-Delivery")
    try:
        if body.startswith(b"payload="):
            body = parse_qs(body.decode())["payload"][0].encode()
        payload = json.loads(body)
        wanted = is_wanted(event, payload)
        scope = str((payload.get("repository") or {}).get("full_name", ""))
    except (ValueError, KeyError, AttributeError, TypeError, RecursionError):
        return "The body is not the JSON of this event.\n", 400
    if not delivery_id:
        return "X-GitHub-Delivery is missing.\n", 400
    if not wanted:
        return "Nothing to do.\n", 200
    return ("Stored.\n", 202) if deliveries.add(delivery_id, event, body, scope) else ("Stored already.\n", 200)
