"""Requests to Kubernetes that hold no thread while they last. Failures are `ClusterError`s."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import aiohttp
from yarl import URL

from cluster.errors import Unreachable
from cluster.gateway import CONNECT_SECONDS, Kubernetes, kubernetes, root_cause


class Silent(Unreachable):
    """Nothing came for a long time."""


@asynccontextmanager
async def request(
    session: aiohttp.ClientSession,
    method: str,
    path: str,
    *,
    patience: float,
    limit: float | None = None,
    headers: Mapping[str, str] | None = None,
    **options: Any,
) -> AsyncIterator[aiohttp.ClientResponse]:
    """`path` is sent as it is. `patience` bounds each silence, and `limit` the whole."""
    cluster = kubernetes()
    try:
        async with session.request(
            method,
            URL(cluster.address + path, encoded=True),
            headers={**await asyncio.to_thread(cluster.credentials), **(headers or {})},
            timeout=aiohttp.ClientTimeout(limit, sock_connect=CONNECT_SECONDS, sock_read=patience),
            ssl=_tls(cluster),
            server_hostname=cluster.configuration.tls_server_name,
            proxy=cluster.configuration.proxy,
            allow_redirects=False,
            **options,
        ) as response:
            yield response
    except aiohttp.SocketTimeoutError as error:
        raise Silent(f"Kubernetes sent nothing for {patience} seconds.") from error
    except aiohttp.ClientPayloadError as error:
        raise Unreachable("The stream broke off.") from error
    except aiohttp.ClientError as error:
        cause = root_cause(error)
        raise Unreachable(f"Cannot reach Kubernetes at {cluster.address}: {cause}.") from error


@cache
def _tls(cluster: Kubernetes) -> ssl.SSLContext:
    given = cluster.configuration
    context = ssl.create_default_context(cafile=given.ssl_ca_cert)
    if given.cert_file:
        context.load_cert_chain(given.cert_file, given.key_file)
    if not given.verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
