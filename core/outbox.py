import logging
import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)

logger = logging.getLogger(__name__)


class Outbox(Generic[T]):
    """Delivers from a thread of its own, so that a silent Redis holds up no request and no watch.

    What piles up meanwhile goes together, without repeats. What cannot be delivered is dropped.
    """

    def __init__(self, what: str, deliver: Callable[[set[T]], None]) -> None:
        self._what = what
        self._deliver = deliver
        self._waiting: set[T] = set()
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "outbox")  # a command that ends waits for it

    def put(self, items: Iterable[T]) -> None:
        with self._lock:
            if not self._waiting:
                self._thread.submit(self._empty)
            self._waiting.update(items)

    def _empty(self) -> None:
        with self._lock:
            items, self._waiting = self._waiting, set()
        try:
            self._deliver(items)
        except Exception as error:
            logger.warning("Could not send %s: %r", self._what, error)
