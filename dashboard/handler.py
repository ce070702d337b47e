import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponseBase

from core.threads import Threads

THREADS = 64

T = TypeVar("T")


class PooledHandler(ASGIHandler):
    """Runs a request's middleware and view in one pooled thread.

    Django's own handler changes threads twice for each middleware, and gives each request a new
    thread and so a new database connection. That took as long as a page itself. Streamed
    responses are still sent from the event loop, and hold no thread.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        # Changes wait for the cluster. When that hangs, they must leave threads for the pages.
        self._for_reading = Threads(THREADS, "reading")
        self._for_changes = Threads(THREADS, "changes")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        with suppress(RequestAborted), await self.read_body(receive) as body:
            request, refusal = self.create_request(scope, body)
            response: Any = await self._answer(request, receive) if request else refusal
            if response.streaming:
                await self._stream(response, receive, send)
            else:
                await self.send_response(response, send)

    async def _answer(self, request: HttpRequest, receive: Any) -> HttpResponseBase:
        if request.method in ("GET", "HEAD") or request.path.startswith("/sign-in/"):
            return await self._for_reading.run(self._respond, request)
        # One that still waits for a thread when its sender gives up must not be made later.
        return await self._while_connected(self._for_changes.run(self._respond, request), receive)

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if response.streaming:
            close_old_connections()
        else:
            response.close()
        return response

    async def _stream(self, response: HttpResponseBase, receive: Any, send: Any) -> None:
        async with ThreadSensitiveContext():
            try:
                await self._while_connected(self.send_response(response, send), receive)
            finally:
                await sync_to_async(response.close)()

    async def _while_connected(self, work: Awaitable[T], receive: Any) -> T:
        """Cancels the work and raises `RequestAborted` if the client leaves first."""
        working = asyncio.ensure_future(work)
        listening = asyncio.create_task(self.listen_for_disconnect(receive))
        try:
            await asyncio.wait([working, listening], return_when=asyncio.FIRST_COMPLETED)
        finally:
            working.cancel()
            listening.cancel()
            await asyncio.gather(working, listening, return_exceptions=True)
        if working.cancelled():
            raise RequestAborted
        return working.result()
