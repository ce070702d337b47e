from playwright.sync_api import expect

from tests.support.waiting import eventually


def test_a_bad_value_is_marked_at_its_field_and_the_rest_is_kept(team, browse):
    page = browse(team.member, "/jobs/new/")
    page.get_by_label("Name").first.fill("train")
    page.get_by_label("Image", exact=True).fill("python:3")
    page.get_by_label("Command", exact=True).fill("\necho '</textarea>'\n")
    page.locator("summary", has_text="Environment").click()
    variables = page.get_by_role("group", name="Variables")
    for row, (name, value) in enumerate([("A", "\none\ntwo"), ("B", '"$x"')]):
        variables.get_by_label("Name").nth(row).fill(name)
        variables.get_by_label("Value").nth(row).fill(value)
    page.locator("summary", has_text="Resources").click()
    page.get_by_label("Memory per worker").fill("16")
    expect(page.locator("#preview")).to_contain_text("Did you mean 16Gi?")

    page.get_by_role("button", name="Submit").click()

    expect(page.locator("#id_memory_error")).to_contain_text("Did you mean 16Gi?")
    expect(page.get_by_label("Memory per worker")).to_be_focused()
    page.get_by_label("Memory per worker").fill("1gi")
    page.get_by_label("Type", exact=True).select_option("Command")
    expect(page.locator("#type-hint")).to_contain_text("Any command")
    page.get_by_role("button", name="Submit").dblclick()
    expect(page.get_by_role("heading", name="train")).to_be_visible()
    [job] = team.member.jobs()
    spec = team.member.job(job)["spec"]
    assert (spec["type"], spec["memory"]) == ("job", "1Gi")
    assert spec["command"] == "\necho '</textarea>'\n"
    assert spec["envs"] == {"A": "\none\ntwo", "B": '"$x"'}


def test_searching_keeps_the_focus_and_the_list_stays_live(team, browse):
    team.submit(name="apple", gpuCount=100)
    page = browse(team.member, "/jobs/")
    names = page.locator("td.subject > a")
    expect(names).to_have_text(["apple"])

    page.get_by_label("Search by name").press_sequentially("pe")
    expect(page.get_by_text("No jobs match")).to_be_visible()
    team.submit(name="plum", gpuCount=100)
    team.submit(name="pear", gpuCount=100)

    expect(names).to_have_text(["pear"])
    expect(page.get_by_label("Search by name")).to_be_focused()
    assert "q=pe" in page.url


def test_an_update_waits_for_a_selection_and_leaves_open_things_open(team, browse):
    job = team.submit(name="steady", gpuCount=100)
    page = browse(team.member, f"/jobs/{job['id']}/")
    expect(page.locator(".verdict")).to_contain_text("the largest node has 8")
    page.get_by_role("heading", name="Manifest").click()
    expect(page.locator(".manifest")).to_contain_text("kind: Job")
    page.get_by_role("heading", name="steady").select_text()

    team.member.api.post(f"jobs/{job['id']}/stop/")

    expect(page.locator("#job-pods")).to_contain_text("Deleted")
    assert page.evaluate("getSelection().toString()").strip() == "steady"
    expect(page.locator(".verdict")).to_contain_text("Pending")
    page.evaluate("getSelection().removeAllRanges()")
    expect(page.locator(".verdict")).to_contain_text("Stopped")
    expect(page).to_have_title("Stopped · steady · GPUDeck")
    expect(page.locator(".manifest")).to_be_visible()


def test_stop_and_delete_ask_first(team, browse):
    job = team.submit(name="doomed", gpuCount=100)
    page = browse(team.member, f"/jobs/{job['id']}/")

    page.get_by_role("button", name="More actions").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Stop", exact=True).click()
    assert team.member.job(job)["status"] == "PENDING"
    page.get_by_role("button", name="Stop the job").click()
    expect(page.locator(".verdict")).to_contain_text("Stopped by")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    page.get_by_role("button", name="Delete the job").click()

    expect(page.get_by_text("No jobs yet")).to_be_visible()
    eventually(lambda: team.member.jobs(deleted=True))


def test_a_page_stays_live_after_a_proxy_closes_its_socket(team, browse):
    page, sockets = browse(team.member), []

    def close_the_first(socket):
        sockets.append(socket)
        if len(sockets) == 1:
            socket.close(code=1001, reason="going away")
        else:
            socket.connect_to_server()

    page.route_web_socket("**/ws/jobs/*", close_the_first)
    page.goto("/jobs/")

    team.submit(name="after-the-break", gpuCount=100)

    expect(page.get_by_role("link", name="after-the-break")).to_be_visible()
    assert len(sockets) == 2
