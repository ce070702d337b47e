import asyncio
import threading
from contextlib import ExitStack
from functools import partial

from core import feeds, live
from core.panels import Panel
from tests.support.loops import in_the_loop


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
    with ExitStack() as following, live.hub.listen(["subscribed"]) as arrived:
        for inbox in inboxes:
            following.enter_context(
                feeds.follow(panel, partial(lambda to, _, html: to.put_nowait(html), inbox))
            )
        while not arrived.is_set():  # until the hub has subscribed
            live.publish(["subscribed"])
            await asyncio.sleep(0.01)
        ended = following.enter_context(live.hub.listen(["end"]))
        for topic in [*["counted"] * 100, "end"]:
            live.publish([topic])
        await ended.wait()
        panel.may_render.set()
        return [[await inbox.get(), await inbox.get()] for inbox in inboxes]


def test_a_burst_of_changes_costs_one_more_render_for_a_thousand_viewers(stack):
    panel = Counting()
    viewing = view_during_a_burst(panel, [asyncio.Queue() for _ in range(1000)])

    seen = in_the_loop(viewing)

    assert seen == [["render 1", "render 2"]] * 1000
    assert panel.renders == 2


def test_a_wait_that_is_cancelled_as_its_change_comes_still_ends():
    async def race():
        changed = asyncio.Event()
        waiting = asyncio.create_task(live.next_change(changed, patience=60))
        await asyncio.sleep(0.01)
        changed.set()
        waiting.cancel()
        await asyncio.wait([waiting])
        return waiting.cancelled()

    assert in_the_loop(race())
