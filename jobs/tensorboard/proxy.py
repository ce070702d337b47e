"""Serves jobs' own host names. What a pod sends is its author's code, so it gets nothing of ours.

Headers pass by name in both directions, which leaves out cookies and all that Kubernetes acts on.
"""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit
from uuid import UUID

import aiohttp
from asgiref.sync import sync_to_async
from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.core.handlers.asgi import ASGIHandler
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseRedirect,
    StreamingHttpResponse,
)

from cluster import streams
from cluster.errors import ClusterError, Unreachable
from cluster.gateway import failure
from cluster.models import Pod
from cluster.resources import PODS
from core.errors import NotAllowed, Refusal
from jobs.kinds.tensorboard import PORT
from jobs.models import Job
from jobs.tensorboard import passes
from jobs.tensorboard.finding import board_of
from teams.sockets import user_of_session

QUIET_SECONDS = 60
LONGEST_SECONDS = 300
MOST_BYTES = 2**30
CHUNK_BYTES = 2**16

TO_THE_POD = ("Accept", "Accept-Encoding", "Content-Type", "Range", "X-XSRF-Protected")
FROM_THE_POD = ("Content-Type", "Content-Encoding", "Content-Disposition", "Content-Range")
GUARDS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "form-action 'self'; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
COOKIE = "__Host-gpudeck_pass" if settings.TENSORBOARD_DOMAIN else "gpudeck_pass"
COME_FROM_THE_JOB = "Open TensorBoard from its job's page in GPUDeck."


class OwnHosts:
    """Takes all that is addressed to a job's host name, so that no dashboard route is served."""

    def __init__(self, dashboard: Any) -> None:
        self.dashboard = dashboard
        self.by_protocol: dict[str, Any] = {"http": Proxy(), "websocket": WebsocketDenier.as_asgi()}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        host = dict(scope.get("headers", ())).get(b"host", b"").decode("latin-1")
        if job_id := passes.job_at(host):
            await self.by_protocol[scope["type"]]({**scope, "job_id": job_id}, receive, send)
        else:
            await self.dashboard(scope, receive, send)


class Proxy(ASGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        """The dashboard's has no business here."""

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding", "Content-Type"],
        )

    async def get_response_async(self, request: Any) -> HttpResponseBase:
        job_id = request.scope["job_id"]
        try:
            if request.path == passes.ENTRANCE:
                response: HttpResponseBase = await sync_to_async(_enter)(request, job_id)
            else:
                response = await self._forward(
                    request, await sync_to_async(_admit)(request, job_id)
                )
        except Refusal as refusal:
            response = _text(str(refusal), refusal.status)
        except TimeoutError:
            response = _text("TensorBoard did not answer in time.", HTTPStatus.GATEWAY_TIMEOUT)
        except RequestDataTooBig:
            response = _text("The request is too large.", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        for name, value in GUARDS.items():
            response[name] = value
        return response

    async def _forward(self, request: HttpRequest, pod: Pod) -> HttpResponseBase:
        root = PODS.path(pod.namespace, f"{pod.name}:{PORT}", "proxy").replace("%3A", ":")
        path = request.path.removeprefix(root)  # Kubernetes adds it to the links in a page
        if ".." in path.split("/") or not path.startswith("/"):
            raise Refusal("This is not a path within TensorBoard.")
        query = quote(request.META["QUERY_STRING"], safe="%&=+/:,")
        async with AsyncExitStack() as opened:
            reply = await opened.enter_async_context(
                streams.request(
                    self.session,
                    request.method or "",
                    root + quote(path) + (query and f"?{query}"),
                    patience=QUIET_SECONDS,
                    limit=LONGEST_SECONDS,
                    headers={n: request.headers[n] for n in TO_THE_POD if n in request.headers},
                    data=request.body or None,
                )
            )
            if reply.status >= 400 and "Content-Encoding" not in reply.headers:
                cause = failure(reply.status, await reply.content.read(CHUNK_BYTES))
                return _text(f"TensorBoard could not serve this. {cause}", reply.status)
            headers = {name: reply.headers[name] for name in FROM_THE_POD if name in reply.headers}
            if target := reply.headers.get("Location"):
                headers["Location"] = target.removeprefix(root)
            body = _chunks(reply, opened.pop_all())
            return StreamingHttpResponse(body, status=reply.status, headers=headers)


async def _chunks(reply: aiohttp.ClientResponse, opened: AsyncExitStack) -> AsyncIterator[bytes]:
    async with opened:
        async for chunk in reply.content.iter_chunked(CHUNK_BYTES):
            if reply.content.total_bytes > MOST_BYTES:  # raising breaks it off for all to see
                raise ClusterError(f"A TensorBoard sent more than {MOST_BYTES:,} bytes.")
            yield chunk


def _enter(request: HttpRequest, job_id: UUID) -> HttpResponse:
    name = passes.exchange(job_id, request.GET.get("ticket", ""))
    if name is None:
        raise NotAllowed(f"This link has been used or is too old. {COME_FROM_THE_JOB}")
    response = HttpResponseRedirect("/")
    is_https = bool(settings.TENSORBOARD_DOMAIN)
    response.set_cookie(COOKIE, name, httponly=True, secure=is_https, samesite="Lax")
    return response


def _admit(request: HttpRequest, job_id: UUID) -> Pod:
    user = user_of_session(passes.session_of(job_id, request.COOKIES.get(COOKIE, "")))
    job = user and Job.objects.visible_to(user.access.scope).filter(pk=job_id).first()
    if not job:
        raise NotAllowed(COME_FROM_THE_JOB)
    host = request.headers["Host"]
    is_own = urlsplit(request.headers.get("Origin", f"//{host}")).netloc == host
    if request.method not in ("GET", "HEAD", "POST") or not is_own:
        raise NotAllowed("Only TensorBoard's own pages may ask for this.")
    if "Service-Worker" in request.headers:  # one would outlast the viewer's access
        raise NotAllowed("Service workers are not allowed here.")
    board = board_of(job)
    if not (board and board.is_running):
        raise Unreachable(f"The TensorBoard of {job.name} is not running.")
    return board.pod


def _text(message: str, status: int) -> HttpResponse:
    return HttpResponse(message, "text/plain; charset=utf-8", status)
