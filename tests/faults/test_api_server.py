"""A GPUDeck on SQLite, attached to an API server of its own through a proxy that misbehaves."""

import json

import pytest

from cluster.resources import NAMESPACES, SERVICES
from jobs.kinds.batch import JOBS
from tests.faults.deck import SPEC, attached
from tests.support.html import text_of
from tests.support.objects import batch_job, names_in
from tests.support.waiting import eventually

pytestmark = pytest.mark.tier("faults")

EXPIRED = json.dumps({"type": "ERROR", "object": {"code": 410, "message": "too old"}}).encode()


def create(cluster, name):
    return cluster.kube.create(JOBS, batch_job("default", name))["metadata"]["uid"]


class TestWithoutReconciling:
    @pytest.fixture(scope="class")
    @classmethod
    def deck(cls, cluster, tmp_path_factory):
        with attached(cluster, tmp_path_factory.mktemp("deck")) as deck:
            deck.wait_for_celery()
            yield deck

    def test_an_expired_watch_lists_again_and_finds_what_it_missed(self, cluster, deck):
        uid = create(cluster, "goes-in-the-gap")
        eventually(lambda: deck.status_of("goes-in-the-gap") == "PENDING")

        with cluster.proxy.fault(rewrite_event=lambda line: EXPIRED + b"\n"):
            cluster.kube.delete(JOBS, "default", "goes-in-the-gap", uid=uid)
            create(cluster, "comes-in-the-gap")

            eventually(lambda: deck.status_of("comes-in-the-gap") == "PENDING")
            eventually(lambda: deck.status_of("goes-in-the-gap") == "STOPPED")

    def test_a_job_that_came_and_went_unseen_does_not_stay_pending(self, cluster, deck):
        with cluster.proxy.fault(rewrite_event=lambda line: b"" if b"unseen" in line else line):
            job = deck.client.post("/api/v1/jobs/", json={**SPEC, "name": "unseen"}).json()
            cluster.kube.delete(JOBS, "default", "unseen", uid=job["uuid"])
            deck.age_submissions()

            eventually(lambda: deck.status_of("unseen") == "STOPPED")

    def test_a_silent_watch_is_replaced(self, cluster, deck):
        cluster.proxy.silence_open_watches()

        create(cluster, "made-in-silence")

        eventually(lambda: deck.status_of("made-in-silence") == "PENDING")

    def test_a_garbled_event_does_not_lose_its_object(self, cluster, deck):
        with cluster.proxy.fault(
            rewrite_event=lambda line: line[:50] + b"\n" if b"garbled" in line else line
        ):
            create(cluster, "garbled")

            eventually(lambda: deck.status_of("garbled") == "PENDING")

    def test_a_forbidden_resource_is_shown_as_forbidden_and_keeps_its_rows(self, cluster, deck):
        create(cluster, "out-of-sight")
        eventually(lambda: deck.status_of("out-of-sight"))

        with cluster.proxy.fault(refuse=lambda _, path: path.startswith(JOBS.path()) and 403):
            eventually(lambda: "forbidden to read jobs.batch" in deck.notices())
            assert deck.status_of("out-of-sight") == "PENDING"
        eventually(lambda: deck.notices() == "")

    @pytest.mark.parametrize("fault", ["lose_reply", "cut_reply"])
    def test_a_create_whose_reply_is_lost_leaves_nothing(self, cluster, deck, fault):
        name = fault.replace("_", "-")
        with cluster.proxy.fault(**{fault: lambda method, _: method == "POST"}):
            response = deck.client.post("/api/v1/jobs/", json={**SPEC, "name": name})

        assert response.status_code == 503
        assert name not in names_in(cluster.kube, JOBS, "default")
        create(cluster, f"after-{name}")
        eventually(lambda: deck.status_of(f"after-{name}"))
        assert deck.status_of(name) is None

    def test_what_cannot_be_cleared_away_at_once_is_cleared_later(self, cluster, deck):
        def refuse(method, path):
            return (method == "DELETE" or (method == "POST" and "/services" in path)) and 500

        with cluster.proxy.fault(refuse=refuse):
            response = deck.client.post("/api/v1/jobs/", json={**SPEC, "name": "half-made"})
        assert (response.status_code, deck.status_of("half-made")) == (503, None)

        deck.age_submissions()

        eventually(lambda: "half-made" not in names_in(cluster.kube, JOBS, "default"))
        assert "half-made" not in names_in(cluster.kube, SERVICES, "default")

    def test_a_job_that_cannot_be_created_holds_up_no_other_and_can_be_stopped(self, cluster, deck):
        cluster.kube.create(NAMESPACES, NAMESPACES.manifest({"name": "hooked"}))
        team = {"name": "hooked", "quota": {"gpus": 2}}
        deck.client.post("/api/v1/teams/", json=team).raise_for_status()

        def submit(name, gpus, **spec):
            spec = {**SPEC, "namespace": "hooked", "name": name, "gpuCount": gpus, **spec}
            return deck.client.post("/api/v1/jobs/", json=spec).raise_for_status().json()

        holder, stuck = submit("holder", 2), submit("stuck", 1)
        submit("behind", 1, type="job")  # which needs no Service

        with cluster.proxy.fault(
            refuse=lambda method, path: method == "POST" and "/services" in path and 500
        ):
            deck.client.delete(f"/api/v1/jobs/{holder['id']}/").raise_for_status()
            eventually(lambda: "behind" in names_in(cluster.kube, JOBS, "hooked"))
            deck.age_submissions()
            stopped = deck.client.post(f"/api/v1/jobs/{stuck['id']}/stop/")

            assert stopped.json()["status"] == "STOPPED"
            eventually(lambda: names_in(cluster.kube, JOBS, "hooked") == ["behind"])

    def test_a_busy_api_server_is_asked_again(self, cluster, deck):
        turned_away = set()

        def refuse_once(*request):
            if request[0] != "GET" and request not in turned_away:
                turned_away.add(request)
                return 429
            return None

        with cluster.proxy.fault(refuse=refuse_once):
            job = deck.client.post("/api/v1/jobs/", json={**SPEC, "name": "patient"})
            assert "patient" in names_in(cluster.kube, SERVICES, "default")
            deleted = deck.client.delete(f"/api/v1/jobs/{job.json()['id']}/")

        assert (job.status_code, deleted.status_code) == (201, 204)
        assert "patient" not in names_in(cluster.kube, SERVICES, "default")

    def test_an_object_that_is_made_after_its_submit_has_failed_is_removed(self, cluster, deck):
        sent = {}

        def is_creation(method, path):
            return method == "POST" and path.startswith(JOBS.path("default"))

        def keep(method, path, body):
            if is_creation(method, path):
                sent.update(json.loads(body))

        with cluster.proxy.fault(on_request=keep, refuse=lambda *call: is_creation(*call) and 504):
            response = deck.client.post("/api/v1/jobs/", json={**SPEC, "name": "belated"})
        assert response.status_code == 503
        looks = ("GET", JOBS.path("default", "belated"))
        eventually(lambda: cluster.proxy.requests.count(looks) > 2)  # Celery has cleared up, too

        cluster.kube.create(JOBS, sent)

        eventually(lambda: "belated" not in names_in(cluster.kube, JOBS, "default"))
        assert deck.status_of("belated") is None

    def test_pages_outlive_an_outage_and_catch_up_after_it(self, cluster, deck):
        job = deck.client.post("/api/v1/jobs/", json={**SPEC, "name": "survivor"}).json()

        cluster.api.stop()
        try:
            eventually(lambda: "Cluster data is out of date: last confirmed" in deck.notices())
            assert deck.client.get(f"/jobs/{job['id']}/").status_code == 200
            refused = deck.client.post(f"/jobs/{job['id']}/stop/")
            assert "Could not stop survivor. Cannot reach Kubernetes" in text_of(
                refused, ".alert-danger"
            )
        finally:
            cluster.api.start()

        create(cluster, "after-the-restart")
        eventually(lambda: deck.status_of("after-the-restart") == "PENDING")
        eventually(lambda: deck.notices() == "")
        assert deck.status_of("survivor") == "PENDING"


class TestReadOnlyAndReconciling:
    @pytest.fixture(scope="class")
    @classmethod
    def deck(cls, cluster, tmp_path_factory):
        cluster.proxy.requests.clear()
        folder = tmp_path_factory.mktemp("deck")
        with attached(cluster, folder, "--read-only", GPUDECK_RECONCILE_SECONDS="1") as deck:
            deck.wait_for_celery()
            yield deck

    def test_a_lost_event_is_repaired(self, cluster, deck):
        with cluster.proxy.fault(rewrite_event=lambda line: b"" if b"drifted" in line else line):
            create(cluster, "drifted")
            create(cluster, "moves-the-watch-on")

            eventually(lambda: deck.status_of("drifted") == "PENDING")

    def test_read_only_never_writes(self, cluster, deck):
        create(cluster, "untouchable")
        [job] = eventually(
            lambda: deck.client.get("/api/v1/jobs/?name=untouchable").json()["results"]
        )

        replies = [
            deck.client.post("/api/v1/jobs/", json={**SPEC, "name": "refused"}),
            deck.client.post(f"/api/v1/jobs/{job['id']}/stop/"),
            deck.client.delete(f"/api/v1/jobs/{job['id']}/"),
        ]

        assert all(reply.status_code == 403 and "read-only" in reply.text for reply in replies)
        assert {method for method, _ in cluster.proxy.requests} == {"GET"}
        assert "ask-stop" not in deck.client.get(f"/jobs/{job['id']}/").text
