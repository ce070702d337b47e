"""Announces what changed, as topics, to every web process. `core.feeds` renders it for pages."""

import asyncio
import logging
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from channels.layers import get_channel_layer
from django.db import transaction

GROUP = "changes"

logger = logging.getLogger(__name__)


def publish(topics: Iterable[str]) -> None:
    """Announces topics once the current transaction commits. Delivery is not guaranteed."""
    if unique := list(set(topics)):
        transaction.on_commit(partial(_send, unique))


def _send(topics: list[str]) -> None:
    layer = get_channel_layer()
    assert layer is not None
    sending = layer.group_send(GROUP, {"type": "changed", "topics": topics})
    try:
        asyncio.run_coroutine_threadsafe(asyncio.wait_for(sending, 1), _sending_loop()).result()
    except Exception as error:  # feeds refresh on a timer too, so a lost message only delays
        logger.warning("Could not announce a change: %r", error)


@cache
def _sending_loop() -> asyncio.AbstractEventLoop:
    # The layer connects once per loop, and `async_to_sync` would make a loop per message.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="live", daemon=True).start()
    return loop


class Hub:
    """A web process's one subscription, shared by all its sockets."""

    def __init__(self) -> None:
        self._listeners: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._receiving: asyncio.Task[None] | None = None

    @contextmanager
    def listen(self, topics: Collection[str]) -> Iterator[asyncio.Event]:
        """Yields an event that is set whenever one of the topics is published."""
        self._receiving = self._receiving or asyncio.create_task(self._receive())
        changed = asyncio.Event()
        for topic in topics:
            self._listeners[topic].add(changed)
        try:
            yield changed
        finally:
            for topic in topics:
                self._listeners[topic].discard(changed)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    async def _receive(self) -> None:
        layer = get_channel_layer()
        assert layer is not None
        while True:
            try:
                channel = await layer.new_channel()
                await layer.group_add(GROUP, channel)
                self._wake(self._listeners)  # whatever happened before we subscribed
                while True:
                    self._wake((await layer.receive(channel))["topics"])
            except Exception as error:
                logger.warning("Lost the channel layer: %r", error)
                await asyncio.sleep(1)

    def _wake(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for changed in self._listeners.get(topic, ()):
                changed.set()


hub = Hub()


async def next_change(changed: asyncio.Event, *, patience: float) -> None:
    """Waits for a change, but no longer than `patience`, since its message may have been lost."""
    try:
        # Not `wait_for`, which on Python 3.11 swallows a cancellation that comes with the change.
        async with asyncio.timeout(patience):
            await changed.wait()
    except TimeoutError:
        return
    finally:
        changed.clear()
