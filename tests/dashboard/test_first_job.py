"""The main job, end to end, as a person does it."""

import re
import signal

from playwright.sync_api import expect

from tests.support.processes import send, started_by

# Rank 0 waits for rank 1 at the rendezvous address, and both hold on until the test has looked.
TRAIN = """python -u - first-job <<'END'
import os, signal, socket, time
signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))
rank, address = os.environ["RANK"], (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
if rank == "0":
    peer = socket.create_server(("", address[1])).accept()[0]
    print("rank 0 heard", peer.recv(99).decode())
else:
    while (peer := socket.socket()).connect_ex(address):
        time.sleep(0.1)
    peer.send(b"hello")
    print("rank 1 of", os.environ["WORLD_SIZE"], "spoke")
signal.pause()
END"""


def test_a_two_worker_job_runs_prints_and_frees_its_gpus_with_no_reload(team, browse, stack):
    user = team.member.user
    user.set_password("a long example password")
    user.save()

    page = browse()
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill("a long example password")
    page.get_by_role("button", name="Sign in").click()
    overview = page.context.new_page()
    overview.goto("/")
    allocated = overview.locator(".tiles > div", has_text="Allocated").locator("strong")
    expect(allocated).to_have_text("0")

    page.get_by_role("link", name="New job").click()
    page.get_by_label("Name", exact=True).first.fill("first")
    page.get_by_label("Image", exact=True).fill("python:3")
    page.get_by_label("Command", exact=True).fill(TRAIN)
    page.get_by_label("GPUs per worker").fill("2")
    page.get_by_label("Workers", exact=True).fill("2")
    expect(page.locator("#total-gpus")).to_have_text("4")
    page.get_by_role("button", name="Submit").click()
    expect(page).to_have_url(re.compile(r"/jobs/[-\w]{36}/"))
    page.evaluate("window.neverReloaded = true")

    expect(page.locator(".verdict")).to_contain_text("Running")
    expect(page.locator("#allocated-gpus")).to_have_text("4")
    expect(allocated).to_have_text("4")
    expect(page.locator(".log-text")).to_have_count(2)
    assert sorted(page.locator(".log-text").all_inner_texts()) == [
        "rank 0 heard hello",
        "rank 1 of 2 spoke",
    ]
    send(signal.SIGUSR1, started_by(stack.process.pid, r"^\S+ -u - first-job$", recursive=True))
    expect(page.locator(".verdict")).to_contain_text("Succeeded")
    expect(page.locator("#allocated-gpus")).to_have_text("0")
    expect(allocated).to_have_text("0")
    assert page.evaluate("window.neverReloaded")
