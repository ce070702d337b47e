"""Each long-lived process says every few seconds that it lives, and what it has counted.

The figures go to Redis, so that any web process can speak for all. The file is for a probe.
"""

import logging
import os
import socket
import threading
import time
from contextlib import suppress
from typing import NoReturn

import msgspec
import redis
from django.conf import settings

PREFIX = "pulse/"
EVERY_SECONDS = 3
GONE_AFTER_SECONDS = 20


class Pulse(msgspec.Struct):
    process: str
    role: str = ""
    is_active: bool = True  # a standby is not
    sockets: int = 0
    errors: int = 0


own = Pulse(f"{socket.gethostname()}/{os.getpid()}")


class ErrorCounter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        own.errors += 1


def start(role: str) -> None:
    own.role = role
    logging.root.addHandler(ErrorCounter(logging.ERROR))
    threading.Thread(target=_repeat, name="pulse", daemon=True).start()


def of_all() -> list[Pulse]:
    with connect() as store:
        found = store.mget(list(store.scan_iter(f"{PREFIX}*", count=5000)) or [PREFIX])
    return [msgspec.json.decode(each, type=Pulse) for each in found if each]


def connect() -> redis.Redis:
    return redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)


def _repeat() -> NoReturn:
    store = connect()
    while True:
        with suppress(OSError):
            (settings.DATA_DIR / "pulse").touch()
        with suppress(redis.RedisError):
            store.set(PREFIX + own.process, msgspec.json.encode(own), ex=GONE_AFTER_SECONDS)
        time.sleep(EVERY_SECONDS)
