import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class Threads:
    """A pool that hands work to the thread that was last used.

    An executor goes round all that a burst has started, and finds each one's database connection
    with its caches cold.
    """

    def __init__(self, count: int, name: str) -> None:
        self._idle: asyncio.LifoQueue[ThreadPoolExecutor] = asyncio.LifoQueue()
        for _ in range(count):
            self._idle.put_nowait(ThreadPoolExecutor(1, name))

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Cancelling drops work that waits for a thread, and lets work that has one finish."""
        thread = await self._idle.get()
        running = asyncio.get_running_loop().run_in_executor(thread, work, *arguments)
        running.add_done_callback(lambda _: self._idle.put_nowait(thread))
        return await asyncio.shield(running)
