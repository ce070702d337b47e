"""The few calls that the nodes make to the API server."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus

import aiohttp

from sandbox.fleet import Json

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.2


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Api:
    """Waits out an absent API server. A refusal, such as for a deleted object, gives None."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self.session = session

    async def get(self, path: str) -> Json | None:
        return await self._call("GET", path)

    async def patch(self, path: str, changes: Json) -> None:
        await self._call("PATCH", path, changes, "application/strategic-merge-patch+json")

    async def apply(self, path: str, manifest: Json) -> None:
        path += "?fieldManager=sandbox&force=true"
        await self._call("PATCH", path, manifest, "application/apply-patch+yaml")

    async def delete(self, path: str, uid: str) -> None:
        await self._call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})

    async def watch(self, path: str, version: str) -> AsyncIterator[Json]:
        """Yields changes until the watch ends for any reason."""
        query = {"watch": "true", "resourceVersion": version}
        with suppress(aiohttp.ClientError):
            async with self.session.get(
                f"/api/v1/{path}", params=query, raise_for_status=True
            ) as response:
                async for line in response.content:
                    change = json.loads(line)
                    if change["type"] == "ERROR":
                        break
                    yield change
        await asyncio.sleep(RETRY_SECONDS)

    async def _call(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        content_type: str = "application/json",
    ) -> Json | None:
        data = json.dumps(body, ensure_ascii=False) if body else None
        while True:
            with suppress(aiohttp.ClientError):
                async with self.session.request(
                    method, f"/api/v1/{path}", data=data, headers={"Content-Type": content_type}
                ) as response:
                    if response.ok:
                        return await response.json()
                    if response.status == HTTPStatus.NOT_FOUND:
                        return None
                    if response.status != HTTPStatus.TOO_MANY_REQUESTS and response.status < 500:
                        logger.warning("%s %s: %s", method, path, await response.text())
                        return None
            await asyncio.sleep(RETRY_SECONDS)
