import asyncio
import contextvars
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any, Self

LINGER_SECONDS = 5  # so that a reload or another choice of lines starts nothing anew

_running: dict[Hashable, Any] = {}


class Shared(ABC):
    """Work that a web process does once, for as long as any viewer wants its results."""

    def __init__(self) -> None:
        self._viewers: list[asyncio.Event] = []
        self._expiry: asyncio.TimerHandle | None = None
        # Not in the context of the first viewer's request, whose thread ends with that request.
        self._task = asyncio.create_task(self.work(), context=contextvars.Context())
        self._task.add_done_callback(lambda _: self.announce())

    @abstractmethod
    async def work(self) -> None: ...

    def close(self) -> None:
        self._task.cancel()

    @property
    def is_done(self) -> bool:
        """Raises what the work raised, if anything."""
        return self._task.done() and self._task.result() is None

    def announce(self) -> None:
        for changed in self._viewers:
            changed.set()

    @classmethod
    @contextmanager
    def join(cls, subject: Hashable, changed: asyncio.Event, *, linger: bool) -> Iterator[Self]:
        """Yields the work on `subject`, which sets `changed` whenever it has news."""
        key = (cls, subject)
        if key not in _running:
            _running[key] = cls(subject)  # type: ignore[call-arg]
        shared = _running[key]
        if shared._expiry:
            shared._expiry.cancel()
        shared._viewers.append(changed)
        try:
            yield shared
        finally:
            shared._viewers.remove(changed)
            if not shared._viewers:
                if linger and not shared._task.done():
                    loop = asyncio.get_running_loop()
                    shared._expiry = loop.call_later(LINGER_SECONDS, _end, key)
                else:
                    _end(key)


def _end(key: Hashable) -> None:
    _running.pop(key).close()
