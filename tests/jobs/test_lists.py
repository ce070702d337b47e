import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from jobs import panels
from jobs.kinds.batch import JOBS
from jobs.models import Job
from nodes.models import Node
from tests.support.html import text_of, texts_of
from tests.support.objects import batch_job
from tests.support.waiting import eventually


def make_suspended(kube, team, count):
    before = len(team.member.jobs())
    for number in range(before, before + count):
        kube.create(JOBS, batch_job(team.namespace, f"job-{number:03}", suspend=True))
    eventually(lambda: len(team.member.jobs()) == before + count)


def on_page(who, **query):
    return texts_of(who.web.get("/jobs/", params=query), "td.subject > a")


def test_the_page_and_the_api_filter_alike(team, kube):
    team.submit(name="resnet-big", type="pytorchjob", gpuCount=100)
    team.teammate.submit(team.namespace, name="resnet", gpuCount=99)
    kube.create(JOBS, batch_job(team.namespace, "bert", suspend=True))
    team.member.wait_for(team.member.find(team.namespace, "bert"), status="SUSPENDED")

    for query, names in [
        ({}, {"resnet-big", "resnet", "bert"}),
        ({"name": "ResNet "}, {"resnet"}),
        ({"q": " BIG res"}, {"resnet-big"}),
        ({"q": "%"}, set()),
        ({"type": "PyTorchJob"}, {"resnet-big"}),
        ({"status": "suspended"}, {"bert"}),
        ({"owner": team.teammate.user.username}, {"resnet"}),
        ({"namespace": "default"}, set()),
    ]:
        assert {job["name"] for job in team.viewer.jobs(**query)} == names, query
        assert set(on_page(team.viewer, **query)) == names, query
    assert on_page(team.viewer, sort="-gpus") == ["resnet-big", "resnet", "bert"]
    tabs = texts_of(team.viewer.web.get("/jobs/?q=resnet&status=FAILED"), ".tabs a")
    assert tabs[:3] == ["All 2", "Pending 2", "Running 0"]


@pytest.mark.parametrize("query", ["status=done", "type=torch", "deleted=maybe"])
def test_an_unknown_filter_value_is_named(team, query):
    by_api = team.member.api.get(f"jobs/?{query}")
    page = team.member.web.get(f"/jobs/?{query}")

    assert (by_api.status_code, page.status_code) == (400, 400)
    assert list(by_api.json()["errors"]) == [query.partition("=")[0]]
    assert by_api.json()["detail"] in text_of(page, "main")


def test_paging_gives_each_job_once_although_many_share_a_second(team, kube):
    make_suspended(kube, team, 55)
    expected = [f"job-{number:03}" for number in range(55)]

    names, link = [], "jobs/?page_size=7"
    while link:
        page = team.member.api.get(link).json()
        names += [job["name"] for job in page["results"]]
        link = page["next"]

    assert sorted(names) == expected
    assert sorted(on_page(team.member) + on_page(team.member, page=2)) == expected
    assert on_page(team.member, sort="name", page=99) == expected[50:]
    assert team.member.api.get("jobs/?cursor=cD1ub3Bl").status_code == 400


def test_a_long_history_is_not_counted_to_its_end_but_can_be_paged_to_it(team, monkeypatch):
    facts = {"type": "job", "namespace": team.namespace, "status": "SUCCEEDED"}
    Job.objects.bulk_create(Job(name=f"old-{number:03}", **facts) for number in range(160))
    monkeypatch.setattr(panels, "MOST_COUNTED", 100)
    client = Client()
    client.force_login(team.member.user)

    first, second, last = (client.get("/jobs/", {"sort": "name", "page": n}) for n in (1, 2, 4))

    assert {"All 100+", "Succeeded 100+", "Failed 0"} <= set(texts_of(first, ".tabs a"))
    assert "100 of 150+" in text_of(second, ".card-footer")
    assert texts_of(second, ".card-footer a") == ["Previous", "Next"]
    assert "160 of 160\n" in text_of(last, ".card-footer")
    assert texts_of(last, "td.subject > a")[-1] == "old-159"


def test_lists_cost_the_same_queries_however_many_jobs_there_are(team, kube):
    client = Client()
    client.force_login(team.member.user)

    def queries():
        with CaptureQueriesContext(connection) as captured:
            for path in ("/", "/jobs/", "/api/v1/jobs/"):
                assert client.get(path).status_code == 200
        # The fleet is read again whenever a node has changed, which is not up to this test.
        return sum(Node._meta.db_table not in query["sql"] for query in captured)

    make_suspended(kube, team, 1)
    with_one = queries()
    make_suspended(kube, team, 10)

    assert queries() <= with_one


def test_outsiders_find_nothing(team):
    job = team.submit(name="secret-plan", gpuCount=100)

    for path in (
        f"/jobs/{job['id']}/",
        f"/jobs/{job['id']}/manifest/",
        f"/api/v1/jobs/{job['id']}/",
    ):
        assert team.viewer.web.get(path).status_code == 200
        assert team.outsider.web.get(path).status_code == 404
    assert team.outsider.jobs(namespace=team.namespace) == []
    for path in ("/", "/jobs/", f"/jobs/?namespace={team.namespace}"):
        assert "secret-plan" not in team.outsider.web.get(path).text
