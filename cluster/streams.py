"""Requests to Kubernetes that hold no thread while they last. Failures are `ClusterError`s."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import Any

import aiohttp
from yarl import URL

from cluster.errors import Unreachable
from cluster.gateway import CONNECT_SECONDS, failure, kubernetes, root_cause
from cluster.transport import tls_for


class Silent(Unreachable):
    """Nothing came for a long time."""


@asynccontextmanager
async def get(
    session: aiohttp.ClientSession, path: str, query: dict[str, str], *, patience: float
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Yields a successful response, unread. `patience` bounds each silence, not the whole."""
    timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=patience)
    with _failures_explained(patience):
        async with session.get(
            **await _way_to(path), params=query, timeout=timeout, allow_redirects=False
        ) as response:
            await check(response)
            yield response


async def web_socket(
    session: aiohttp.ClientSession, path: str, protocol: str, *, patience: float
) -> aiohttp.ClientWebSocketResponse:
    with _failures_explained(patience):
        async with asyncio.timeout(patience):
            return await session.ws_connect(
                **await _way_to(path),
                protocols=[protocol],
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )


async def check(response: aiohttp.ClientResponse) -> None:
    if response.status == HTTPStatus.UNAUTHORIZED:
        await asyncio.to_thread(kubernetes().renew)
    if response.status >= 300:
        raise failure(response.status, await response.read())


async def _way_to(path: str) -> dict[str, Any]:
    cluster = kubernetes()
    return {
        "url": URL(cluster.address + path, encoded=True),
        "headers": await asyncio.to_thread(cluster.credentials),
        "ssl": tls_for(cluster.configuration),
        "server_hostname": cluster.configuration.tls_server_name,
        "proxy": cluster.configuration.proxy,
    }


@contextmanager
def _failures_explained(patience: float) -> Iterator[None]:
    try:
        yield
    except aiohttp.SocketTimeoutError as error:
        raise Silent(f"Kubernetes sent nothing for {patience} seconds.") from error
    except aiohttp.ClientPayloadError as error:
        raise Unreachable("The stream broke off.") from error
    except aiohttp.ClientError as error:
        address, cause = kubernetes().address, root_cause(error)
        raise Unreachable(f"Cannot reach Kubernetes at {address}: {cause}.") from error
