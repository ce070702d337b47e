"""Announces what changed, as topics, to every web process. `core.feeds` renders it for pages."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from channels.layers import get_channel_layer
from django.db import transaction

from core.outbox import Outbox

GROUP = "changes"
SENDING_SECONDS = 3

logger = logging.getLogger(__name__)


def publish(topics: Iterable[str]) -> None:
    """Announces topics once the current transaction commits. Delivery is not guaranteed."""
    if unique := set(topics):
        transaction.on_commit(partial(_outbox.put, unique))


def _send(topics: set[str]) -> None:
    layer = get_channel_layer()
    assert layer is not None
    sending = layer.group_send(GROUP, {"type": "changed", "topics": list(topics)})
    _sending_loop().run_until_complete(asyncio.wait_for(sending, SENDING_SECONDS))


# The layer connects once per loop, and `async_to_sync` would make a loop per message.
_sending_loop = cache(asyncio.new_event_loop)
_outbox = Outbox("news of a change", _send)  # feeds refresh on a timer too, so a loss only delays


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
