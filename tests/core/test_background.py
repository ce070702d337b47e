import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from core import background


def test_a_timers_task_that_hangs_takes_one_thread_and_runs_again_after_failing():
    runs, started, may_end = [], threading.Event(), threading.Event()

    @background.alone
    def poll():
        runs.append("run")
        started.set()
        may_end.wait()
        raise TimeoutError

    with ThreadPoolExecutor(1) as worker:
        worker.submit(poll)
        started.wait()
        poll()
        may_end.set()
    assert len(runs) == 1

    with pytest.raises(TimeoutError):
        poll()
