"""A job's log over HTTP, and over a socket for the viewer."""

import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from channels.db import database_sync_to_async
from django.db import connection
from django.http import Http404, QueryDict, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.views import APIView

from core.live import hub
from core.replies import Problem, Reply
from jobs.actions import get_job
from jobs.logs.query import LogQuery
from jobs.logs.roster import Member, members_of
from jobs.logs.view import Bookmarks, LogView, as_text, parse_bookmarks
from jobs.models import Job
from teams.models import User
from teams.requests import ApiRequest
from teams.sockets import RECHECK_SECONDS, GuardedConsumer, user_of_session
from teams.tokens import BearerAuthentication


class AnyAccept(DefaultContentNegotiation):
    def select_renderer(self, request: Any, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class LogsView(APIView):
    content_negotiation_class = AnyAccept

    @extend_schema(
        parameters=LogQuery.parameters(), responses={(200, "text/plain"): str, "4XX": Problem}
    )
    def get(self, request: ApiRequest, id: UUID) -> StreamingHttpResponse:
        """The log as plain text: by default all of it, with all ranks merged by time.

        Lines that start with `[GPUDeck]` say what is missing, and why.
        """
        job, query = get_job(request.user, id), LogQuery.parse(request.query_params)
        members = members_of(job)
        query.check(members)
        headers = {
            "Cache-Control": "no-store",
            "Content-Disposition": content_disposition_header(False, f"{job.name}.log"),
            "Content-Security-Policy": "sandbox; default-src 'none'",
            "X-Accel-Buffering": "no",
        }
        connection.close()  # or it would be held for as long as the log is followed
        text = _while_allowed(request, job, as_text(job, members, query))
        return StreamingHttpResponse(text, "text/plain; charset=utf-8", headers=headers)


async def _while_allowed(
    request: ApiRequest, job: Job, text: AsyncGenerator[bytes, None]
) -> AsyncIterator[bytes]:
    checked_at = time.monotonic()
    with hub.listen([request.user.topic]) as changed:
        async with aclosing(text):
            async for chunk in text:
                if changed.is_set() or time.monotonic() - checked_at > RECHECK_SECONDS:
                    changed.clear()
                    checked_at = time.monotonic()
                    if not await _is_still_allowed(request, job):
                        yield b"[GPUDeck] You may no longer read this log.\n"
                        return
                yield chunk


@database_sync_to_async
def _is_still_allowed(request: ApiRequest, job: Job) -> bool:
    try:
        by_token = BearerAuthentication().authenticate(request)
        user = by_token[0] if by_token else user_of_session(request.session.session_key)
        return bool(user and get_job(user, job.pk))
    except (AuthenticationFailed, Http404):
        return False


class Choices(Reply):
    """What the viewer's menus offer, as labels by value."""

    pods: dict[str, str]
    containers: dict[str, str]

    @classmethod
    def of(cls, members: list[Member]) -> "Choices":
        return cls(
            {member.pod.uid: member.title for member in members},
            {
                each.name: f"{each.name} (init)" if each.is_init else each.name
                for member in members
                for each in member.pod.facts.containers
            },
        )


class Header(Reply):
    """The first line of each message. The rest is log lines, so the two arrive together."""

    resume: str
    is_labelled: bool
    notices: list[str]
    is_current: bool
    is_over: bool
    choices: Choices | None  # only when they change


class Grant(NamedTuple):
    job_id: UUID
    query: LogQuery
    bookmarks: Bookmarks | None


class LogConsumer(GuardedConsumer[Grant]):
    def authorize(self, user: User, query: QueryDict, **route: Any) -> Grant:
        job = get_job(user, route["job_id"])
        asked = {name: str(query[name]) for name in query} | {"follow": "true"}
        resume = asked.pop("resume", None)
        bookmarks = None if resume is None else parse_bookmarks(resume)
        return Grant(job.pk, LogQuery.parse(asked), bookmarks)

    async def stream(self, grant: Grant) -> None:
        view, members, sent = LogView(grant.query, grant.bookmarks), None, b""
        async with aclosing(view.follow(grant.job_id)) as batches:
            async for batch in batches:
                choices = None if view.members is members else Choices.of(view.members)
                members = view.members
                header = msgspec.json.encode(Header(view.bookmarks(), *batch[1:], choices))
                if batch.lines or header != sent:
                    await self.send(bytes_data=b"%b\n%b" % (header, batch.lines))
                    sent = header
