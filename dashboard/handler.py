from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asgiref.sync import SyncToAsync, ThreadSensitiveContext, sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.core.signals import request_started
from django.db import close_old_connections, reset_queries
from django.http import HttpRequest, HttpResponseBase

THREADS = 64


class PooledHandler(ASGIHandler):
    """Runs a request's middleware and view in one pooled thread.

    Django's own handler changes threads twice for each middleware, and gives each request a new
    thread and so a new database connection. That took as long as a page itself. Streamed
    responses are still sent from the event loop, and hold no thread.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        # These would cost a change of threads, to tidy one that the last request left tidy.
        request_started.disconnect(close_old_connections)
        request_started.disconnect(reset_queries)
        # Changes wait for the cluster. When that hangs, they must leave threads for the pages.
        self._for_reading, self._for_changes = (
            sync_to_async(self._respond, thread_sensitive=False, executor=threads)
            for threads in (ThreadPoolExecutor(THREADS, name) for name in ("reading", "changes"))
        )
        self._idle_contexts: deque[ThreadSensitiveContext] = deque(maxlen=THREADS)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # Django sends its signals from a context's thread. Reusing contexts spares starting one.
        context = self._idle_contexts.pop() if self._idle_contexts else ThreadSensitiveContext()
        token = SyncToAsync.thread_sensitive_context.set(context)
        try:
            await self.handle(scope, receive, send)
        finally:
            SyncToAsync.thread_sensitive_context.reset(token)
        self._idle_contexts.append(context)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        is_reading = request.method in ("GET", "HEAD") or request.path.startswith("/sign-in/")
        return await (self._for_reading if is_reading else self._for_changes)(request)

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self.get_response(request)
        finally:
            close_old_connections()
