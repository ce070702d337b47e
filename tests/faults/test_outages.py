"""Each part fails in turn, while jobs come and go, a schedule runs and pages are open."""

import json
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest

from cluster.gateway import READ_SECONDS
from cluster.resources import PODS
from dashboard.handler import THREADS
from jobs.kinds.batch import JOBS
from tests.faults.installation import Installation
from tests.faults.patience import PATIENCE, calmly
from tests.faults.workload import SPEC, Workload
from tests.support.waiting import eventually

pytestmark = [pytest.mark.tier("faults"), pytest.mark.timeout(400)]

RECOVERY_SECONDS = int(os.getenv("RECOVERY_SECONDS", "30"))
EXPIRED = json.dumps({"type": "ERROR", "object": {"code": 410, "message": "too old"}}).encode()
COUNTING = 'n=0; while n=$((n+1)); do echo "line $n."; sleep 0.5; done'
IMPATIENT = "UPDATE cluster_source SET stale_after = '5s' WHERE name = %s"
SOURCES = {"prometheus": "prometheus", "redis": "celery", "worker": "celery"}

CLUSTER_IS_STALE = "out of date: last confirmed .* Running jobs do not depend"
WARNINGS = {
    "api-server": CLUSTER_IS_STALE,
    "watcher": CLUSTER_IS_STALE,
    "prometheus": "GPU readings are out of date",
    "redis": "Background work has stopped",
    "worker": "Background work has stopped",
    "postgres": "Out of date|Reconnecting",
    "web": "Reconnecting",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as cleanup:
        yield Installation(tmp_path_factory.mktemp("site"), cleanup)


@pytest.fixture(scope="module")
def window(site, browser):
    context = browser.new_context(base_url=site.url)
    context.add_cookies(
        [{"name": n, "value": v, "url": site.url} for n, v in site.client.cookies.items()]
    )
    return context


def start_counting(site, namespace):
    spec = {**SPEC, "namespace": namespace, "name": "counting", "gpuCount": 1, "command": COUNTING}
    job = site.client.post("/api/v1/jobs/", json=spec).raise_for_status().json()
    calmly(lambda: "line 1." in site.client.get(f"/api/v1/jobs/{job['id']}/logs/").text, PATIENCE)
    return job


@pytest.fixture(scope="module")
def log_page(site, window):
    """It stays open through all the faults."""
    page = window.new_page()
    page.goto(f"/jobs/{start_counting(site, site.make_namespace())['id']}/")
    calmly(lambda: numbers_on(page))
    return page


def numbers_on(page):
    return [int(n) for n in re.findall(r"line (\d+)\.", page.locator("main").inner_text())]


def warnings_on(page):
    shown = page.locator("#notices, #offline:not([hidden])").all_inner_texts()
    return " ".join(" ".join(shown).split())


class Trial:
    def __init__(self, site, page, log_page):
        self.site, self.page, self.log_page = site, page, log_page
        self.work = Workload(site)
        page.goto(f"/jobs/?namespace={self.work.namespace}")
        page.evaluate("window.wasNotReloaded = true")

    @contextmanager
    def through(self, fault, striking=b'"by-hand-'):
        """The fault comes between the two objects of a job. The block runs while it lasts."""
        work, is_due, has_struck = self.work, threading.Event(), threading.Event()

        def hold(method, path, body):
            if (
                path.startswith(f"/api/v1/namespaces/{work.namespace}/services")
                and striking in body
            ):
                is_due.set()
                has_struck.wait(PATIENCE)

        calmly(lambda: warnings_on(self.page) == "")
        with work.running():
            calmly(lambda: work.accepted and work.runs())
            with self.site.proxy.fault(on_request=hold):
                assert is_due.wait(PATIENCE)
                with fault:
                    has_struck.set()
                    yield
            deadline = time.monotonic() + RECOVERY_SECONDS
        self.check_all(deadline)

    def check_all(self, deadline):
        work, last_line = self.work, max(numbers_on(self.log_page))

        def all_is_well():
            work.check_jobs()
            work.check_schedule()
            work.check_mirror()
            work.check_list(self.page)
            assert warnings_on(self.page) == warnings_on(self.log_page) == ""
            numbers = numbers_on(self.log_page)
            assert numbers == list(range(numbers[0], numbers[-1] + 1))
            return numbers[-1] > last_line

        calmly(all_is_well, deadline - time.monotonic())
        print(f"Recovered in {time.monotonic() - deadline + RECOVERY_SECONDS:.1f} s")
        # All of it still works, not only what was left over.
        assert work.submit()
        work.tick()
        calmly(all_is_well, RECOVERY_SECONDS)
        assert self.page.evaluate("window.wasNotReloaded")

    def wait_for_warning(self, pattern, hasten=None):
        def is_shown():
            if hasten:  # spares half a minute
                self.site.sql(IMPATIENT, hasten)
            assert re.search(pattern, warnings_on(self.page))
            return True

        calmly(is_shown)


@pytest.fixture
def trial(site, window, log_page):
    already_logged = len(site.log.read_text())
    with window.new_page() as page:
        trial = Trial(site, page, log_page)
        yield trial
    print(site.log.read_text()[already_logged:])  # shown with a failure
    trial.work.clear_away()


@pytest.mark.parametrize("how", ["killed", "frozen"])
@pytest.mark.parametrize("part", WARNINGS)
def test_a_part_fails(site, trial, part, how):
    striking = b'"nightly-' if part == "worker" else b'"by-hand-'
    with trial.through(getattr(site, how)(part), striking):
        if part != "api-server":
            trial.work.use_kubectl()
        trial.wait_for_warning(WARNINGS[part], hasten=SOURCES.get(part))
        if part not in ("postgres", "web"):
            assert site.client.get("/jobs/").status_code == 200
        if part in ("prometheus", "redis", "watcher", "worker"):
            assert trial.work.submit()
        if part in SOURCES:
            calmly(
                lambda: site.read("jobs/", name="outside", namespace=trial.work.namespace)[
                    "results"
                ]
            )


def test_the_watches_expire(site, trial):
    def listings():
        return sum(
            path.startswith(f"{JOBS.path()}?") and "limit=" in path
            for _, path in site.proxy.requests
        )

    with trial.through(site.proxy.fault(rewrite_event=lambda line: EXPIRED + b"\n")):
        before = listings()
        trial.work.use_kubectl()
        calmly(lambda: listings() >= before + 2)


def test_the_credentials_expire_and_new_ones_are_written(site, trial):
    @contextmanager
    def expired():
        site.revoke_credentials()
        try:
            yield
        finally:
            site.issue_credentials()

    with trial.through(expired()):
        trial.wait_for_warning("did not accept GPUDeck's credentials")
        trial.work.use_kubectl()
        calmly(lambda: trial.work.refused)


@pytest.mark.parametrize("status", [429, 500])
def test_kubernetes_refuses_in_the_middle_of_submits_and_deletes(site, trial, status):
    """A job's Job is made and removed, and its Service is not."""
    work = trial.work

    def refuse(method, path):
        return method != "GET" and f"{work.namespace}/services" in path and status

    with trial.through(site.proxy.fault(refuse=refuse)):
        work.use_kubectl()
        calmly(lambda: work.refused)
        with site.proxy.fault(refuse=lambda *_: None):
            calmly(work.submit)
            name = [*work.accepted][-1]
            work.maybe_deleted.add(name)
        reply = site.client.delete(f"/api/v1/jobs/{work.accepted[name]['id']}/")
        # The garbage collector may have removed the Service first.
        assert reply.status_code == 204 or "Delete the job again" in reply.text


def test_the_archives_disk_fills_up(site, trial):
    def files():
        return {str(path.relative_to(site.archive)) for path in site.archive.rglob("*.gz")}

    namespace = site.make_namespace()
    path = f"/api/v1/jobs/{start_counting(site, namespace)['id']}/"

    with trial.through(site.disk_full()):
        trial.work.use_kubectl()
        seen = len(site.client.get(f"{path}logs/").text)
        calmly(lambda: len(site.client.get(f"{path}logs/").text) > seen)  # which is unsaved
        refused = site.client.post(f"{path}stop/")
        assert (refused.status_code, "No space left" in refused.text) == (507, True)
        assert site.kube.json("GET", PODS.path(namespace))["items"]

    assert site.client.post(f"{path}stop/").json()["status"] == "STOPPED"
    numbers = [int(n) for n in re.findall(r"line (\d+)\.", site.client.get(f"{path}logs/").text)]
    assert numbers == list(range(1, max(numbers) + 1))
    calmly(lambda: files() == {name for [name] in site.sql("SELECT file FROM jobs_logpart")})


def test_a_frozen_process_does_not_keep_its_locks(site, trial):
    work = trial.work
    assert work.submit()
    [(name, job)] = work.accepted.items()
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'"
    calmly(lambda: work.check_mirror() is None)

    with psycopg.connect(site.postgres.url) as rival:
        rival.execute("SELECT 1 FROM jobs_job WHERE id = %s FOR UPDATE", [job["id"]])
        site.kube.patch(JOBS, work.namespace, name, {"metadata": {"labels": {"a": "b"}}})
        calmly(lambda: site.sql(waiting))
        with site.frozen("watcher"):
            rival.rollback()  # so the lock goes to the watcher
            work.maybe_deleted.add(name)
            assert site.client.delete(f"/api/v1/jobs/{job['id']}/").status_code == 204

    trial.check_all(time.monotonic() + RECOVERY_SECONDS)


def test_pages_are_served_while_as_many_submits_hang_as_there_are_threads(site, trial):
    def creations():
        return site.proxy.requests.count(
            ("POST", f"{JOBS.path(trial.work.namespace)}?fieldValidation=Strict")
        )

    with ThreadPoolExecutor(THREADS) as people, site.frozen("api-server"):
        for sent in range(THREADS):
            people.submit(trial.work.submit)
            eventually(lambda sent=sent: creations() > sent)

        assert site.client.get("/jobs/", timeout=READ_SECONDS / 2).status_code == 200

    trial.check_all(time.monotonic() + RECOVERY_SECONDS)
