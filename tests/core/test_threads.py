import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from core.threads import Threads


def on_a_loop(work):
    with ThreadPoolExecutor() as elsewhere:  # a browser test may have left a loop on this thread
        return elsewhere.submit(asyncio.run, work).result()


def test_after_a_burst_one_thread_does_all_that_comes_in_turn():
    async def threads_used():
        threads, all_there = Threads(4, "test"), threading.Barrier(4)
        await asyncio.gather(*(threads.run(all_there.wait, 30) for _ in range(4)))
        return {await threads.run(threading.get_ident) for _ in range(8)}

    assert len(on_a_loop(threads_used())) == 1


def test_cancelled_work_keeps_its_thread_until_it_ends_or_never_starts():
    done, may_end = [], threading.Event()

    async def cancel_both():
        threads = Threads(1, "test")
        begun = asyncio.create_task(threads.run(lambda: done.append(may_end.wait(30))))
        waiting = asyncio.create_task(threads.run(done.append, "waiting"))
        await asyncio.sleep(0)
        begun.cancel()
        waiting.cancel()
        may_end.set()
        await threads.run(done.append, "next")

    on_a_loop(cancel_both())

    assert done == [True, "next"]
