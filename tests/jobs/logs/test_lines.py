import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cluster.errors import ClusterError
from cluster.logs import LONGEST_LINE, RUNNING, LineCutter
from jobs.logs.lines import Cursor, Skipper, matching, merged, split_after, without_stamps
from jobs.logs.reader import Reader


def line(tick, text):
    return f"2027-01-02T07:00:00.{tick:09}Z {text}\n".encode()


def cut(items, places):
    return [items[a:b] for a, b in pairwise([0, *sorted(places), len(items)])]


TICKS = st.lists(st.integers(0, 5), max_size=20)  # in any order, with many ties
PLACES = st.lists(st.integers(0, 20), max_size=4)


@given(TICKS, st.integers(0, 20), PLACES, PLACES)
def test_a_log_read_again_carries_on_exactly_after_the_cursor(ticks, seen, first, second):
    log = [line(tick, "same words") for tick in ticks]
    cursor = Cursor()
    for chunk in cut(log[:seen], first):
        cursor = cursor.after(b"".join(chunk))

    skipper = Skipper(cursor)

    assert b"".join(skipper.feed(b"".join(c)) for c in cut(log, second)) == b"".join(log[seen:])


def test_a_log_that_no_longer_holds_the_cursor_says_so():
    resumed = Skipper(Cursor().after(line(1, "seen"))).feed(line(5, "later"))

    assert without_stamps(resumed).decode().splitlines() == [
        "[GPUDeck] Lines may be missing here: they were dropped before they could be read.",
        "later",
    ]


@given(TICKS, TICKS)
def test_merging_sorts_by_time_and_keeps_each_ranks_order(first, second):
    logs = {"a": first, "b": second}
    chunks = [(rank, b"".join(line(t, n) for n, t in enumerate(logs[rank]))) for rank in logs]

    rows = [row.split() for row in merged(chunks).decode().splitlines()]

    assert [stamp for stamp, _, _ in rows] == sorted(stamp for stamp, _, _ in rows)
    for rank, ticks in logs.items():
        assert [int(n) for _, label, n in rows if label == f"[{rank}]"] == list(range(len(ticks)))


@given(TICKS, st.integers(0, 5))
def test_splitting_by_time_cuts_between_lines(ticks, tick):
    before, after = split_after(b"".join(line(t, "x") for t in sorted(ticks)), line(tick, "")[:30])

    assert before.count(b"\n") == sum(t <= tick for t in ticks)
    assert after == b"".join(line(t, "x") for t in sorted(ticks) if t > tick)


def test_search_ignores_case_and_timestamps():
    chunk = line(1, "GRÖSSE 2027") + line(2, "other")

    assert matching(chunk, "grösse") == matching(chunk, "2027") == line(1, "GRÖSSE 2027")


@given(st.lists(st.integers(0, 110), max_size=6))
def test_pieces_may_end_anywhere(places):
    text = line(1, "a\rb é") + line(2, "") + line(3, "end")
    cutter = LineCutter()

    chunks = [cutter.feed(piece) for piece in cut(text[:-1], places)]

    assert all(chunk.endswith(b"\n") for chunk in chunks if chunk)
    assert b"".join(chunks) + cutter.unfinished_line() == text


def test_an_endless_line_is_cut_and_loses_nothing():
    text, cutter = line(1, "x" * 3 * LONGEST_LINE), LineCutter()

    lines = b"".join(cutter.feed(text[at : at + 99_999]) for at in range(0, len(text), 99_999))

    assert max(map(len, lines.splitlines())) == LONGEST_LINE
    assert without_stamps(lines).replace(b"\n", b"") == b"x" * 3 * LONGEST_LINE


def test_a_nodes_local_time_becomes_utc():
    assert LineCutter().feed(b"2027-01-02T15:00:00.000000001+08:00 x\n") == line(1, "x")


def test_a_node_whose_summer_time_ends_in_utc_has_both_times_read():
    text = b"2027-01-02T08:00:00.000000001+01:00 x\n" + line(2, "y")

    assert LineCutter().feed(text) == line(1, "x") + line(2, "y")


def test_a_kubelets_complaint_is_an_error_and_not_a_line():
    with pytest.raises(ClusterError, match="The node says: unable to retrieve container logs"):
        LineCutter().feed(b"unable to retrieve container logs for containerd://1\n")


def read_on(cursor, pieces):
    """What a reader takes from a node that answers with these pieces."""

    async def answer():
        for piece in pieces:
            yield piece

    node, chunks = SimpleNamespace(open=lambda *_, **__: nullcontext(answer())), []
    reading = Reader(None, cursor, chunks.append).from_node(node, RUNNING)
    with ThreadPoolExecutor(1) as pool:  # the browser's loop may have this thread
        pool.submit(asyncio.run, reading).result()
    return b"".join(chunks)


@given(st.lists(st.integers(0, 130), max_size=4))
def test_a_log_read_again_may_begin_in_the_middle_of_a_progress_bar(places):
    seen, new = line(1, "epoch 1 done"), line(2, "epoch 2 done")
    text = "it/s]\r100%|██| 9/9\n".encode() + seen + new

    assert read_on(Cursor().after(seen), cut(text, places)) == new


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_a_kubelets_complaint_is_an_error_in_a_log_read_again_too(end):
    with pytest.raises(ClusterError, match="The node says: unable to retrieve"):
        read_on(Cursor().after(line(1, "x")), [b"unable to retrieve container logs" + end])
