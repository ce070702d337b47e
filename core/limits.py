"""What one user may take of one web process. Counting in memory costs no round trip."""

import threading
import time
from collections import Counter
from http import HTTPStatus
from math import ceil

from django.conf import settings

from core.errors import Refusal


class TooMany(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.headers = {"Retry-After": str(ceil(retry_after))}


class RequestRate:
    """A minute's worth may come at once. From then on, requests pass as it refills."""

    def __init__(self) -> None:
        self._refilled_at: dict[int, float] = {}
        self._lock = threading.Lock()

    def spend(self, user_id: int) -> None:
        most, now = settings.REQUESTS_PER_MINUTE, time.monotonic()
        with self._lock:
            debt = max(self._refilled_at.get(user_id, now) - now, 0) + 60 / most
            if debt > 60:
                message = f"You have made over {most:,} requests in a minute. Slow down."
                raise TooMany(message, retry_after=debt - 60)
            self._refilled_at[user_id] = now + debt


class OpenSockets:
    """Only the event loop uses it."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, user_id: int) -> None:
        if self._counts[user_id] >= (most := settings.SOCKETS_PER_USER):
            raise TooMany(f"You have {most:,} sockets open. Close some tabs.", retry_after=5)
        self._counts[user_id] += 1

    def remove(self, user_id: int) -> None:
        self._counts[user_id] -= 1


request_rate = RequestRate()
open_sockets = OpenSockets()
