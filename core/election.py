"""Lets one of several processes do a duty, while the others stand by.

The leader holds an advisory lock in its only PostgreSQL session, so it loses the lock and the
means to write at the same instant. A standby ends the session of a leader that has gone silent.
"""

import logging
import os
import sys
import threading
from contextlib import suppress
from enum import IntEnum
from typing import Any, NoReturn

from django.db import Error as DatabaseError
from django.db import connection
from django.db.backends.signals import connection_created

from core import pulse

LOCK_CLASS = 0x475055  # "GPU", to keep clear of other programs' advisory locks
SILENCE_SECONDS = 12
TRY_SECONDS = 1

END_SILENT_LEADER = """
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND classid = %s AND objid = %s AND datname = current_database()
    AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => %s)
"""

logger = logging.getLogger(__name__)


class Duty(IntEnum):
    WATCHER = 1
    BEAT = 2


def win(duty: Duty, stopped: threading.Event) -> bool:
    """Waits until this process leads, or is stopped.

    The leader must use the database every few seconds, and from this thread alone.
    """
    if connection.vendor != "postgresql":
        return True  # SQLite serves one `gpudeck up`, which starts one process for each duty
    connection.settings_dict["OPTIONS"].pop("pool", None)
    pulse.own.is_active = False
    logger.info("Standing by as the %s", duty.name.lower())
    while not _take_lock(duty):
        if stopped.wait(TRY_SECONDS):
            return False
    pulse.own.is_active = True
    logger.info("Leading as the %s", duty.name.lower())
    connection_created.connect(_start_over)
    return True


def still_leads() -> bool:
    """For a leader that has no other use for the database."""
    with suppress(DatabaseError), connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        return True
    connection.close()
    return False


def keep_out_leaders() -> bool:
    """Until the transaction ends. Returns False if one leads already."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT bool_and(pg_try_advisory_xact_lock(%s, duty)) FROM unnest(%s::int[]) duty",
            [LOCK_CLASS, [duty.value for duty in Duty]],
        )
        return cursor.fetchone()[0]


def _take_lock(duty: Duty) -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute(END_SILENT_LEADER, [LOCK_CLASS, duty.value, SILENCE_SECONDS])
            if cursor.rowcount:
                logger.warning("Taking over from a silent %s", duty.name.lower())
            cursor.execute("SELECT pg_try_advisory_lock(%s, %s)", [LOCK_CLASS, duty.value])
            return cursor.fetchone()[0]
    except DatabaseError as error:
        logger.warning("Will try again: %s", error)
        connection.close()
        return False


def _start_over(**_: Any) -> NoReturn:
    """A new session has no lock, and another leader may have outdated all that we hold."""
    logger.warning("Lost the lead with the database session; starting over")
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
