import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from core import feeds, live
from core.panels import Panel


class Counting(Panel):
    def __init__(self):
        self.renders = 0
        self.may_render = threading.Event()

    def topics(self):
        return {"counted"}

    def context(self):
        return {}

    def __html__(self):
        self.may_render.wait()
        self.renders += 1
        return f"render {self.renders}"


async def view_during_a_burst(panel, inboxes):
    with ExitStack() as following, live.hub.listen(["end"]) as arrived:
        for inbox in inboxes:
            following.enter_context(
                feeds.follow(panel, partial(lambda to, _, html: to.put_nowait(html), inbox))
            )
        await arrived.wait()  # the hub has subscribed
        arrived.clear()
        for topic in [*["counted"] * 100, "end"]:
            live.publish([topic])
        await arrived.wait()
        panel.may_render.set()
        return [[await inbox.get(), await inbox.get()] for inbox in inboxes]


def test_a_burst_of_changes_costs_one_more_render_for_a_thousand_viewers(stack):
    panel = Counting()
    viewing = view_during_a_burst(panel, [asyncio.Queue() for _ in range(1000)])

    with ThreadPoolExecutor(1) as own_loop:  # Playwright may hold this thread's
        seen = own_loop.submit(asyncio.run, viewing).result()

    assert seen == [["render 1", "render 2"]] * 1000
    assert panel.renders == 2
