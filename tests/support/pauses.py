import random

import psutil

from tests.support.waiting import eventually


class Pause:
    """A shell command that lasts until the test ends it."""

    def __init__(self, stack):
        self._stack = stack
        self._words = ["sleep", str(random.randrange(10**4, 10**9))]

    def __str__(self):
        return f"{' '.join(self._words)} || true"

    def end(self, pods=1):
        def waiting():
            ours = psutil.Process(self._stack.process.pid).children(recursive=True)
            found = [each for each in ours if each.as_dict(["cmdline"])["cmdline"] == self._words]
            return len(found) == pods and found

        for process in eventually(waiting):
            process.kill()
