"""People who go on working through a fault, and what must be true once it is over."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psycopg

from cluster.resources import PODS, SERVICES
from jobs.kinds.batch import JOBS
from jobs.launch import JOB_ID_LABEL
from tests.support.objects import batch_job

# It has a Job and a Service. No node can take its pods, which keeps the machine calm.
SPEC = {"type": "pytorchjob", "image": "python:3", "command": "true", "gpuCount": 100}
PAUSE_SECONDS = 1

# Cron cannot say "every second", so the test makes the schedule due, and counts how often.
TICK = """
    WITH due AS (
        UPDATE jobs_schedule SET next_run_at = now() WHERE id = %s AND next_run_at > now()
        RETURNING id
    ) INSERT INTO ticks SELECT id FROM due
"""
ROWS_SHOWN = """rows => rows.map(row => [
    row.id.replace("job-", ""), row.querySelector(".state").innerText.trim().toUpperCase()
])"""


class Workload:
    def __init__(self, site):
        self.site = site
        self.namespace = site.make_namespace()
        self.accepted = {}  # the replies, by name
        self.refused, self.deleted, self.maybe_deleted = set(), set(), set()
        self.replies = {}  # the last text, by status
        self._numbers = itertools.count()
        job = {**SPEC, "namespace": self.namespace, "name": "nightly"}
        timing = {"schedule": "@yearly", "concurrencyPolicy": "Allow"}
        created = site.client.post("/api/v1/schedules/", json={**timing, "job": job})
        self.schedule = created.raise_for_status().json()["id"]

    @contextmanager
    def running(self):
        stopped = threading.Event()

        def repeat(step):
            while not stopped.wait(PAUSE_SECONDS):
                step()

        with ThreadPoolExecutor() as threads:
            loops = [threads.submit(repeat, step) for step in (self.submit, self.delete, self.tick)]
            try:
                yield
            finally:
                stopped.set()
        for loop in loops:
            loop.result()

    def submit(self):
        name = f"by-hand-{next(self._numbers)}"
        reply = self._ask("POST", "jobs/", json={**SPEC, "namespace": self.namespace, "name": name})
        if reply and reply.status_code == 201:
            self.accepted[name] = reply.json()
        elif reply and "its database" not in reply.text:  # which says that it cannot tell
            self.refused.add(name)
        return name in self.accepted

    def delete(self):
        """Keeps the first job, and about one in three of the others."""
        doomed = (name for name in [*self.accepted][1:] if int(name.rpartition("-")[2]) % 3)
        if name := next((name for name in doomed if name not in self.deleted), None):
            self.maybe_deleted.add(name)
            reply = self._ask("DELETE", f"jobs/{self.accepted[name]['id']}/")
            if reply and reply.status_code == 204:
                self.deleted.add(name)

    def tick(self):
        with suppress(psycopg.OperationalError):
            self.site.sql(TICK, self.schedule)

    def use_kubectl(self):
        """Makes one job and removes another, behind GPUDeck's back."""
        self.site.kube.create(JOBS, batch_job(self.namespace, "outside", gpus=100))
        name, job = next(iter(self.accepted.items()))
        self.maybe_deleted.add(name)
        self.site.kube.delete(JOBS, self.namespace, name, uid=job["uuid"])

    def _ask(self, method, path, **options):
        with suppress(httpx.TransportError):
            reply = self.site.client.request(method, f"/api/v1/{path}", **options)
            self.replies[reply.status_code] = reply.text
            return reply
        return None

    def runs(self):
        query = "SELECT job_name, outcome, note FROM jobs_run WHERE schedule_id = %s"
        return self.site.sql(query, self.schedule)

    def in_cluster(self, resource):
        items = self.site.kube.json("GET", resource.path(self.namespace))["items"]
        return {item["metadata"]["name"]: item["metadata"] for item in items}

    def check_jobs(self):
        """None is lost or doubled, and no object is orphaned."""
        assert self.replies.keys() <= {201, 204, 502, 503}, self.replies
        rows = self.site.read("jobs/", namespace=self.namespace, page_size=1000)["results"]
        assert len({row["name"] for row in rows}) == len(rows)
        live = {row["name"]: row for row in rows if row["status"] != "STOPPED"}
        objects = self.in_cluster(JOBS)
        assert {n: row["uuid"] for n, row in live.items()} == {
            n: objects[n]["uid"] for n in objects
        }
        ours = {name: row["id"] for name, row in live.items() if name != "outside"}
        for made in (objects, self.in_cluster(SERVICES)):
            assert {n: made[n]["labels"][JOB_ID_LABEL] for n in made if n != "outside"} == ours
        for name in self.accepted.keys() - self.maybe_deleted:
            assert live.get(name, {}).get("uuid") == self.accepted[name]["uuid"], name
        assert not (self.refused | self.deleted) & {row["name"] for row in rows}

    def check_schedule(self):
        """Each time that it was due, it made exactly one job."""
        [[ticks]] = self.site.sql("SELECT count(*) FROM ticks WHERE schedule = %s", self.schedule)
        runs = self.runs()
        assert [outcome for _, outcome, _ in runs] == ["SUBMITTED"] * ticks, f"{ticks} {runs}"
        made = [name for name in self.in_cluster(JOBS) if name.startswith("nightly-")]
        assert sorted(made) == sorted(name for name, _, _ in runs)

    def check_mirror(self):
        for resource, table, present in [
            (JOBS, "cluster_owner", "NOT is_gone"),
            (PODS, "cluster_pod", "deleted_at IS NULL"),
        ]:
            query = f"SELECT uid, resource_version FROM {table} WHERE namespace = %s AND {present}"
            real = {m["uid"]: m["resourceVersion"] for m in self.in_cluster(resource).values()}
            assert dict(self.site.sql(query, self.namespace)) == real

    def check_list(self, page):
        rows = self.site.read("jobs/", namespace=self.namespace, page_size=50)["results"]
        shown = page.locator("#job-list tbody tr").evaluate_all(ROWS_SHOWN)
        assert dict(shown) == {row["id"]: row["status"] for row in rows}

    def clear_away(self):
        self.site.client.delete(f"/api/v1/schedules/{self.schedule}/")
        self.site.kube.json(
            "DELETE", JOBS.path(self.namespace), body={"propagationPolicy": "Background"}
        )
