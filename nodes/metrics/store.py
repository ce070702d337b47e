"""The latest readings, in Redis. A lookup is one round trip; with Redis away it finds nothing."""

import logging
import time
from collections.abc import Collection, Mapping
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

import msgspec
import redis
from django.conf import settings

from nodes.metrics.readings import Reading, Use

TOPIC = "readings"
KEPT = timedelta(minutes=10)  # through an outage, during which pages say how old they are
LEFT_ALONE_SECONDS = 5

NODES, JOBS, PODS = "readings:nodes", "readings:jobs", "readings:pods"
TAKEN_AT = "@"  # a field that no node, job or pod can be named

logger = logging.getLogger(__name__)

_left_alone_until = 0.0


def connection() -> redis.Redis:
    return _connect(settings.REDIS_URL)


@cache
def _connect(url: str) -> redis.Redis:
    return redis.Redis.from_url(url, socket_connect_timeout=1, socket_timeout=2, retry=None)


def replace(
    taken_at: float,
    by_node: Mapping[str, list[Reading]],
    by_job: Mapping[str, float],
    by_pod: Mapping[str, dict[int, Use]],
) -> None:
    with connection().pipeline() as all_at_once:
        for key, entries in ((NODES, by_node), (JOBS, by_job), (PODS, by_pod)):
            fields = {**entries, TAKEN_AT: taken_at}
            all_at_once.delete(key)
            all_at_once.hset(key, mapping={k: msgspec.msgpack.encode(v) for k, v in fields.items()})
            all_at_once.expire(key, KEPT)
        all_at_once.execute()


def taken_at() -> float | None:
    return _fetch(NODES, [TAKEN_AT], float).get(TAKEN_AT)


def of_nodes(names: Collection[str]) -> dict[str, list[Reading]]:
    return _fetch(NODES, names, list[Reading])


def utilization_of_jobs(job_ids: Collection[UUID]) -> dict[UUID, float]:
    return {UUID(key): value for key, value in _fetch(JOBS, [*map(str, job_ids)], float).items()}


def of_pods(uids: Collection[str]) -> dict[str, dict[int, Use]]:
    """Each pod's own use, by card."""
    return _fetch(PODS, uids, dict[int, Use])


def _fetch(key: str, names: Collection[str], shape: Any) -> dict[str, Any]:
    global _left_alone_until
    if not names or time.monotonic() < _left_alone_until:
        return {}
    try:
        values: Any = connection().hmget(key, list(names))
    except redis.RedisError as error:
        if isinstance(error, redis.TimeoutError):  # or each page would wait, several times over
            _left_alone_until = time.monotonic() + LEFT_ALONE_SECONDS
        logger.warning("Could not read the GPU readings: %s", error)
        return {}
    decode = msgspec.msgpack.Decoder(shape).decode
    return {name: decode(value) for name, value in zip(names, values, strict=True) if value}
