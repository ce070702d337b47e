import re

from playwright.sync_api import expect

from jobs.kinds.batch import JOBS
from tests.support.gpus import GPU, described
from tests.support.objects import batch_job
from tests.support.pauses import Pause
from tests.support.waiting import eventually


def hold(kube, team, name, limits, command="sleep 600"):
    body = batch_job(team.namespace, name, command)
    body["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = limits
    kube.create(JOBS, body)


def test_utilization_changes_with_no_reload(team, browse, stack):
    jobs, pause = browse(team.member, "/jobs/"), Pause(stack)
    flips = f"while :; do for n in 83 17; do echo $n > /tmp/gpu-utilization; {pause}; done; done"
    job = team.submit(gpuCount=1, command=flips)
    [instance] = eventually(
        lambda: [i for i in team.member.job(job)["instances"] if i["gpuMetrics"]]
    )
    [card] = instance["gpuMetrics"]
    node = browse(team.member, f"/nodes/{instance['node']}/")

    for load in ("83%", "17%"):
        expect(jobs.locator("td.utilization")).to_have_text(load)
        expect(node.locator(f"#card-{card} .utilization")).to_have_text(load)
        pause.end()
    expect(node.locator(f"#card-{card}")).to_contain_text(instance["name"])
    expect(node.locator("gpu-charts canvas")).to_have_count(4)


def test_a_share_node_draws_each_slice_to_scale(kube, team, browse):
    page = browse(team.member, "/nodes/v100-share-01/")

    hold(kube, team, "half", {"aliyun.com/gpu-mem": 8, "aliyun.com/gpu-core.percentage": 30})
    expect(page.locator("#share-0 .allocated rect")).to_have_count(1)
    hold(kube, team, "quarter", {"aliyun.com/gpu-mem": 4})

    slices = page.locator("#share-0 .allocated rect")
    expect(slices).to_have_count(2)
    bar = page.locator("#share-0 .allocated").bounding_box()
    boxes = [each.bounding_box() for each in slices.all()]
    drawn = [
        (round((b["x"] - bar["x"]) / bar["width"], 2), round(b["width"] / bar["width"], 2))
        for b in boxes
    ]
    assert drawn == [(0, 0.5), (0.5, 0.25)]
    expect(page.locator("#share-0")).to_contain_text("12 / 16 GiB")
    expect(page.locator("#share-0")).to_contain_text("8 GiB, 30% of cores")
    expect(page.locator("#share-0 .used rect:not(.whole)")).to_have_count(2)


def test_a_topology_node_marks_the_cards_of_a_job(kube, team, browse):
    page = browse(team.member, "/nodes/v100-topology-01/")

    hold(kube, team, "pair", {"aliyun.com/gpu": 2})

    expect(page.locator("#topology li")).to_contain_text("holds 0, 1")
    expect(page.locator(".diagram g.series-0 text")).to_have_text(["0", "1"])
    expect(page.locator(".diagram g.vacant")).to_have_count(6)
    expect(page.locator("figure > .diagram line.nvlink")).to_have_count(16)
    expect(page.locator(".diagram line.together")).to_have_text(["GPU 0 to GPU 1: NV1"])
    links = ["", "NV1", "NV1", "NV2", "NV2", "SYS", "SYS", "SYS"]
    expect(page.locator("#link-matrix tr").nth(1).locator("td")).to_have_text(links)
    expect(page.locator("#bandwidth-matrix tr").nth(1).locator("td").nth(3)).to_have_text("96.4")


def test_the_map_filters_names_a_holder_and_opens_its_node(team, browse):
    job = team.submit(gpuCount=1, command="sleep 600")
    [instance] = eventually(
        lambda: [i for i in team.member.job(job)["instances"] if i["gpuMetrics"]]
    )
    name, [card] = instance["node"], instance["gpuMetrics"]
    page = browse(team.member, "/nodes/")

    page.get_by_label("Search by name").fill(name)
    page.get_by_text("Team", exact=True).first.click()

    expect(page.locator(".map-key")).to_contain_text(team.namespace)
    expect(page.locator("#node-list tbody tr")).to_have_count(1)
    expect(page).to_have_url(re.compile("colour=team"))
    cell = page.locator("fleet-map").evaluate("(map, at) => map.centreOf(...at)", [name, int(card)])
    page.locator("fleet-map").hover(position=cell)
    expect(page.locator("#card-tip")).to_contain_text(instance["name"])
    page.locator("fleet-map").click(position=cell)
    expect(page.locator("h1")).to_have_text(name)


def test_an_admin_cordons_and_drains_after_seeing_whose_job_it_hits(kube, team, browse, add_node):
    name = add_node({GPU: 2}, labels=described(2))
    body = batch_job(team.namespace, "victim", gpus=1)
    body["spec"]["template"]["spec"]["nodeName"] = name
    kube.create(JOBS, body)
    page = browse(team.admin, f"/nodes/{name}/")

    page.get_by_role("button", name="Cordon").click()
    page.get_by_role("button", name="Uncordon").click()
    expect(page.locator(".title-row")).to_contain_text("Ready")
    expect(page.locator("#node-pods").get_by_role("link", name="victim")).to_be_visible()
    page.get_by_role("link", name="Drain").click()
    expect(page.get_by_role("link", name="victim", exact=True)).to_be_visible()
    page.get_by_role("button", name="Drain the node").click()

    expect(page.locator(".title-row")).to_contain_text("Cordoned")
    expect(page.locator("#node-pods")).to_contain_text("Terminating")


def test_a_chart_of_one_reading_spans_seconds(team, browse):
    chart = {"title": "Power", "unit": "W", "lines": [{"label": "GPU 0", "values": [70]}]}
    lone = {"times": [1_800_000_000], "charts": [chart], "note": "", "refreshSeconds": 60}
    page = browse(team.member, "/deactivated/")
    page.route("**/charts/?*", lambda route: route.fulfill(json=lone))
    page.add_init_script(
        "labels = []; CanvasRenderingContext2D.prototype.fillText = (text) => labels.push(text)"
    )

    page.goto("/nodes/l4-01/")

    eventually(lambda: re.search(r"\d\d:\d\d:\d\d", str(page.evaluate("labels"))))
