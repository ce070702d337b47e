import asyncio
import threading
from functools import cache


def in_the_loop(work, timeout=60):
    """Runs a coroutine in one lasting loop, as a web process does: the hub belongs to its first."""
    return asyncio.run_coroutine_threadsafe(work, _loop()).result(timeout)


@cache
def _loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def stop_the_loop():
    """Before Redis goes, which its subscription would complain about."""
    _loop().call_soon_threadsafe(_loop().stop)
