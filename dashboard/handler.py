from concurrent.futures import ThreadPoolExecutor

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections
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
        threads = ThreadPoolExecutor(THREADS, "requests")
        self._in_a_thread = sync_to_async(self._respond, thread_sensitive=False, executor=threads)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await self._in_a_thread(request)

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        try:
            return self.get_response(request)
        finally:
            close_old_connections()
