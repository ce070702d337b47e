import sqlite3
from contextlib import closing, contextmanager

import httpx

from tests.faults.patience import PATIENCE
from tests.support.html import text_of
from tests.support.stack import running
from tests.support.waiting import eventually

SPEC = {"type": "pytorchjob", "namespace": "default", "image": "python:3", "command": "true"}


class Deck:
    """GPUDeck as its admin sees it."""

    def __init__(self, stack, client):
        self.stack = stack
        self.client = client

    def status_of(self, name):
        jobs = self.client.get("/api/v1/jobs/", params={"name": name}).json()["results"]
        return jobs[0]["status"] if jobs else None

    def notices(self):
        return " ".join(text_of(self.client.get("/jobs/"), "#notices").split())

    def age_submissions(self):
        self._sql("UPDATE jobs_job SET intent_at = '2020-01-01' WHERE intent_at IS NOT NULL")

    def wait_for_celery(self):
        eventually(
            lambda: self._sql("SELECT 1 FROM cluster_source WHERE name = 'celery'"), PATIENCE
        )

    def _sql(self, statement):
        with closing(sqlite3.connect(self.stack.data_dir / "gpudeck.sqlite3", 20)) as db, db:
            return db.execute(statement).fetchall()


@contextmanager
def attached(cluster, folder, *options, **environment):
    options = ("--kubeconfig", cluster.kubeconfig, *options)
    environment = {"GPUDECK_WATCH_SECONDS": "2", **environment}
    with (
        running(folder, *options, **environment) as stack,
        httpx.Client(base_url=stack.url, timeout=60, follow_redirects=True) as client,
    ):
        client.get(stack.ready_url)
        client.headers["X-CSRFToken"] = client.cookies["gpudeck_csrf"]
        yield Deck(stack, client)
