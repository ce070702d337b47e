"""Serves jobs' own host names. What a pod sends is its author's code, so it gets nothing of ours.

Headers pass by name in both directions, which leaves out cookies and credentials.
"""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit
from uuid import UUID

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
from django.template.loader import render_to_string

from cluster.errors import ClusterError, Unreachable
from cluster.models import Pod
from cluster.tunnels import Exchange, NotListening, Port, tunnel
from core.errors import NotAllowed, Refusal
from jobs.kinds.tensorboard import PORT
from jobs.models import Job
from jobs.tensorboard import passes
from jobs.tensorboard.finding import board_of
from teams.sockets import user_of_session

QUIET_SECONDS = 60
LONGEST_SECONDS = 300
MOST_BYTES = 2**30
ADDRESS = f"localhost:{PORT}"

TO_THE_POD = ("Accept", "Accept-Encoding", "Content-Type", "Range", "X-XSRF-Protected")
FROM_THE_POD = (
    "Content-Type",
    "Content-Encoding",
    "Content-Disposition",
    "Content-Range",
    "Location",
)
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

    async def get_response_async(self, request: Any) -> HttpResponseBase:
        job_id = request.scope["job_id"]
        try:
            if request.path == passes.ENTRANCE:
                response: HttpResponseBase = await sync_to_async(_enter)(request, job_id)
            else:
                response = await self._forward(
                    request, await sync_to_async(_admit)(request, job_id)
                )
        except NotListening as refusal:
            response = _notice(str(refusal), refusal.status, is_starting=True)
            response["Refresh"] = "2"
        except Refusal as refusal:
            response = _notice(str(refusal), refusal.status)
        except TimeoutError:
            response = _notice("TensorBoard did not answer in time.", HTTPStatus.GATEWAY_TIMEOUT)
        except RequestDataTooBig:
            response = _notice("The request is too large.", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        for name, value in GUARDS.items():
            response[name] = value
        return response

    async def _forward(self, request: HttpRequest, pod: Pod) -> HttpResponseBase:
        query = quote(request.META["QUERY_STRING"], safe="%&=+/:,")
        target = quote(request.path) + (query and f"?{query}")
        sent = {"Host": ADDRESS} | {
            n: request.headers[n] for n in TO_THE_POD if n in request.headers
        }
        async with AsyncExitStack() as opened:
            port = Port(pod.namespace, pod.name, PORT)
            opening = tunnel(port, patience=QUIET_SECONDS, limit=LONGEST_SECONDS)
            exchange = await opened.enter_async_context(opening)
            reply = await exchange.ask(request.method or "", target, sent, request.body)
            got = {name.decode().title(): value.decode("latin-1") for name, value in reply.headers}
            headers = {name: got[name] for name in FROM_THE_POD if name in got}
            if "Location" in headers:
                headers["Location"] = headers["Location"].removeprefix(f"http://{ADDRESS}")
            status = reply.status_code if reply.status_code < 600 else HTTPStatus.BAD_GATEWAY
            body = _chunks(exchange, opened.pop_all())
            return StreamingHttpResponse(body, status=status, headers=headers)


async def _chunks(exchange: Exchange, opened: AsyncExitStack) -> AsyncIterator[bytes]:
    async with opened:
        size = 0
        async for chunk in exchange.body():
            size += len(chunk)
            if size > MOST_BYTES:  # raising breaks it off for all to see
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


def _notice(message: str, status: int, *, is_starting: bool = False) -> HttpResponse:
    context = {"message": message, "is_starting": is_starting}
    return HttpResponse(render_to_string("jobs/tensorboard_notice.html", context), status=status)
