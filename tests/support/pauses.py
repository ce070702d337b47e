import random
import signal

from tests.support.processes import send, started_by
from tests.support.waiting import eventually


class Pause:
    """A shell command that lasts until the test ends it."""

    def __init__(self, stack):
        self._stack = stack
        self._command = f"sleep {random.randrange(10**4, 10**9)}"

    def __str__(self):
        return f"{self._command} || true"

    def end(self, pods=1):
        def waiting():
            found = started_by(self._stack.process.pid, f"^{self._command}$", recursive=True)
            return len(found) == pods and found

        send(signal.SIGKILL, eventually(waiting))
