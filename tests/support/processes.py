"""Looks at processes that may end at any moment, even between two questions."""

import re
from contextlib import suppress

import psutil


def started_by(pid, command="", recursive=False):
    """The living children of `pid` whose command line matches the pattern `command`."""
    found = []
    for process in psutil.Process(pid).children(recursive):
        with suppress(psutil.NoSuchProcess):
            if re.search(command, " ".join(process.cmdline())) and is_alive(process):
                found.append(process)
    return found


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def send(number, processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
