"""The base of every socket: it checks who is asking, when it opens and for as long as it lasts."""

import asyncio
import logging
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any, Generic, TypeVar

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib import auth
from django.http import Http404, HttpRequest, QueryDict
from django.urls import path

from core import feeds
from core.errors import DATABASE_AWAY, DatabaseAway, Refusal
from core.limits import TooMany, open_sockets
from core.live import hub, next_change
from core.panels import Panel
from teams.models import User
from teams.panels import common_panels

RECHECK_SECONDS = 60
TRY_AGAIN = 1012  # browsers reconnect after this close code
DENIED = 4403

T = TypeVar("T")

logger = logging.getLogger(__name__)


def user_of_session(key: str | None) -> User | None:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    user = auth.get_user(request)
    return user if isinstance(user, User) else None


class GuardedConsumer(AsyncWebsocketConsumer, ABC, Generic[T]):
    channel_layer_alias = "none"  # the hub subscribes once for the whole process

    _task: asyncio.Task[None] | None = None

    @classmethod
    def at(cls, route: str) -> Any:
        application: Any = cls.as_asgi()
        return path(route, application)

    @abstractmethod
    def authorize(self, user: User, query: QueryDict, **route: Any) -> T:
        """What this user gets to follow. Raises `Http404` or a `Refusal` if nothing.

        It is called again now and then, and the socket closes if the answer is no longer equal.
        """

    @abstractmethod
    async def stream(self, grant: T) -> None:
        """Sends until it is done or cancelled."""

    async def connect(self) -> None:
        try:
            if not (checked := await self._check()):
                return await self.close()
            open_sockets.add(user_id := checked[0].pk)
        except TooMany as refusal:
            return await self._turn_away(refusal)
        except DATABASE_AWAY:
            return await self._turn_away(DatabaseAway())
        self._task = asyncio.create_task(self._serve(*checked))
        self._task.add_done_callback(lambda _: open_sockets.remove(user_id))
        return None

    async def _turn_away(self, refusal: Refusal) -> None:
        send: Any = self.base_send
        await send({"type": "websocket.http.response.start", "status": refusal.status})
        await send({"type": "websocket.http.response.body", "body": str(refusal).encode()})

    async def disconnect(self, code: int) -> None:
        if self._task:
            self._task.cancel()

    async def _serve(self, user: User, grant: T) -> None:
        await self.accept()
        streaming = asyncio.create_task(self._stream(grant))
        guarding = asyncio.create_task(self._guard(user, grant))
        try:
            done, _ = await asyncio.wait([streaming, guarding], return_when=asyncio.FIRST_COMPLETED)
            code = done.pop().result()
        except Exception:
            logger.exception("The socket at %s failed", self.scope["path"])
            code = TRY_AGAIN
        finally:
            streaming.cancel()
            guarding.cancel()
        with suppress(OSError):
            await self.close(code)

    async def _stream(self, grant: T) -> int | None:
        try:
            await self.stream(grant)
        except OSError:  # most likely the viewer left in the middle of a message
            return TRY_AGAIN
        return None

    async def _guard(self, user: User, grant: T) -> int:
        with hub.listen([user.topic]) as changed:
            while True:
                await next_change(changed, patience=RECHECK_SECONDS)
                checked = await self._check()
                if checked != (user, grant):
                    return TRY_AGAIN if checked else DENIED

    @database_sync_to_async
    def _check(self) -> tuple[User, T] | None:
        user = user_of_session(self.scope["cookies"].get(settings.SESSION_COOKIE_NAME))
        if user is None:
            return None
        query = QueryDict(self.scope["query_string"])
        try:
            return user, self.authorize(user, query, **self.scope["url_route"]["kwargs"])
        except (Http404, Refusal):
            return None


class PanelConsumer(GuardedConsumer[list[Panel]]):
    """Keeps one page's panels current. A slow viewer skips states and delays no one."""

    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        """The page's own panels; every page also has the common ones."""
        return []

    def authorize(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        return [*self.panels(user, query, **route), *common_panels(user).values()]

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """A page asks now and then, since silence may also mean that nothing has changed."""
        await self.send("behind" if feeds.is_behind() else "current")

    async def stream(self, grant: list[Panel]) -> None:
        unsent: dict[Panel, str] = {}
        ready = asyncio.Event()

        def offer(panel: Panel, html: str) -> None:
            unsent[panel] = html
            ready.set()

        with ExitStack() as following:
            for panel in grant:
                following.enter_context(feeds.follow(panel, offer))
            while await ready.wait():
                ready.clear()
                while unsent:
                    await self.send(unsent.popitem()[1])
