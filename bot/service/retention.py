"""Removes old logs and tensors. Runs, results and findings are kept."""

import time
from contextlib import suppress

from bot.store.deliveries import Deliveries
from runners.cache.blobs import Blobs

DAY = 24 * 3600
DELIVERY_DAYS = 7  # longer than the three in which GitHub can deliver one again


def remove_expired(blobs: Blobs, deliveries: Deliveries, log_days: float) -> None:
    for blob in blobs.folder.iterdir():
        with suppress(FileNotFoundError):
            if blob.stat().st_mtime < time.time() - log_days * DAY:
                blob.unlink()
    deliveries.forget_before(time.time() - DELIVERY_DAYS * DAY)
