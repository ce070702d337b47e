"""Turns away what is too large or comes too often, before it costs much."""

from http import HTTPStatus
from typing import Any

import msgspec
from django.conf import settings
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin

from core.limits import TooMany, request_rate
from core.replies import Problem
from dashboard.errors import refused


class BodyLimit:
    """Django copies a whole body to disk before it looks at its size, or at who sent it."""

    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        most, received = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, 0

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= most:
                return message
            await _refuse(send, f"The body is larger than {most:,} bytes.")
            return {"type": "http.disconnect"}

        await self.application(scope, receive_within_limit, send)


async def _refuse(send: Any, message: str) -> None:
    status, body = HTTPStatus.REQUEST_ENTITY_TOO_LARGE, msgspec.json.encode(Problem(message))
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class RateMiddleware(MiddlewareMixin):
    """For sessions. A token is counted where it is checked."""

    def process_view(self, request: HttpRequest, *_: Any) -> Any:
        try:
            if request.user.pk:
                request_rate.spend(request.user.pk)
        except TooMany as refusal:
            return refused(request, refusal)
        return None
