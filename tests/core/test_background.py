import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from core import background


def test_a_timers_task_that_hangs_takes_one_thread_and_runs_again_after_failing(stack):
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


def test_a_second_worker_skips_a_task_for_as_long_as_the_first_is_at_it(stack, monkeypatch):
    monkeypatch.setattr(background, "LEASE_SECONDS", 3)
    runs = []

    def count():
        runs.append("run")
        if len(runs) == 1:
            time.sleep(4)  # to outlast the first lease
            on_another_worker()

    on_another_worker = background.alone(count)
    background.alone(count)()
    assert len(runs) == 1

    on_another_worker()
    assert len(runs) == 2
