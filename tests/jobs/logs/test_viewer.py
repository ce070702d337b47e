import re

from playwright.sync_api import expect

from tests.support.waiting import eventually


def numbered(first, last):
    return b"".join(b"2027-01-02T07:00:00.%09dZ line %d\n" % (n, n) for n in range(first, last + 1))


def test_a_real_kubelets_awkward_output_displays_properly(team, scripted, browse, shared):
    scripted.log.write((shared / "samples/pods/progress.log").read_bytes())
    scripted.report("Succeeded", terminated={"exitCode": 0})

    page = browse(team.member, f"/jobs/{scripted.job['id']}/")

    lines = ["a=expanded $ 1", "30%", "blue", "\ufffd", "<b>x</b>", "x" * 40_000, "tail"]
    expect(page.locator(".log-text")).to_have_text(lines)
    expect(page.locator(".log-text span")).to_have_css("color", "rgb(24, 100, 171)")
    expect(page.locator(".log-text span")).to_have_css("font-weight", "700")


def test_the_viewer_follows_the_end_unless_the_reader_holds_it(team, scripted, browse):
    scripted.log.write(numbered(1, 100))
    page = browse(team.member, f"/jobs/{scripted.job['id']}/")
    lines = page.locator(".log-text")
    expect(lines.nth(99)).to_be_in_viewport()

    page.locator(".log-screen").evaluate("screen => screen.scrollTop = 0")
    expect(page.get_by_role("button", name="To the end")).to_be_visible()
    scripted.log.write(numbered(101, 110))
    expect(page.get_by_role("button", name="10 new")).to_be_visible()
    expect(lines.first).to_be_in_viewport()
    page.get_by_role("button", name="10 new").click()
    expect(lines.nth(109)).to_be_in_viewport()

    page.get_by_role("button", name="Pause").click()
    scripted.log.write(numbered(111, 20_000))
    expect(page.get_by_role("button", name="19,890 new")).to_be_visible()
    expect(lines).to_have_count(110)
    page.get_by_role("button", name="Pause").click()
    expect(lines.last).to_have_text("line 20000")
    expect(lines).to_have_count(5000)
    expect(page.locator(".log-dropped")).to_contain_text("15,000 earlier lines")
    assert not lines.nth(2500).evaluate("e => e.checkVisibility({contentVisibilityAuto: true})")
    page.locator(".log-screen").evaluate("screen => screen.style.height = '8rem'")
    expect(lines.last).to_be_in_viewport()

    page.get_by_label("Search the log").fill("LINE 1234")
    expect(lines).to_have_text([f"line 1234{digit}" for digit in ["", *range(10)]])


def test_the_viewer_carries_on_after_its_socket_breaks(team, scripted, browse):
    scripted.log.write(numbered(1, 2))
    page, sockets = browse(team.member), []
    page.route_web_socket(
        re.compile("/logs/"), lambda s: sockets.append((s, s.connect_to_server()))
    )
    page.goto(f"/jobs/{scripted.job['id']}/")
    expect(page.locator(".log-text")).to_have_count(2)

    for end in sockets[0]:
        end.close()
    scripted.log.write(numbered(3, 4))

    expect(page.locator(".log-text")).to_have_text([f"line {n}" for n in (1, 2, 3, 4)])
    assert len(sockets) == 2


def test_ranks_are_marked_and_one_can_be_chosen_and_downloaded(team, browse):
    job = team.submit(workers=2, command='echo "from $RANK"')
    page = browse(team.member, f"/jobs/{job['id']}/")
    expect(page.locator(".log-state")).to_have_text("Ended")
    eventually(
        lambda: sorted(page.locator(".log-rank").all_inner_texts()) == ["worker-0", "worker-1"]
    )

    page.get_by_label("Pod", exact=True).select_option(index=2)
    expect(page.locator(".log-text")).to_have_text(["from 1"])
    page.get_by_label("Times").check()
    expect(page.locator(".log-lines time")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()

    assert download.value.suggested_filename == f"{job['name']}.log"
    assert re.fullmatch(r"\S+Z from 1\n", download.value.path().read_text())
