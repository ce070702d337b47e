"""A whole GPUDeck on PostgreSQL, each part of which a test may kill or freeze."""

import os
import re
import shutil
import signal
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg

from cluster.gateway import Kubernetes
from cluster.resources import NAMESPACES, Resource
from launcher.supervisor import Child, Supervisor
from sandbox.local_cluster import Sandbox
from tests.support.faulty_proxy import FaultyProxy
from tests.support.people import unique
from tests.support.postgres import postgres
from tests.support.processes import is_alive, send, started_by
from tests.support.stack import MANAGE, QUICK
from tests.support.waiting import eventually

SECRETS = Resource("", "v1", "secrets", "Secret")
ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")
BINDINGS = Resource("rbac.authorization.k8s.io", "v1", "clusterrolebindings", "ClusterRoleBinding")

# Set these in the environment to run at another pace, such as the default one.
PACE = QUICK | {
    f"GPUDECK_{name}_SECONDS": "3" for name in ("CLUSTER_POLL", "METRICS_POLL", "WATCH")
}
CHILDREN = {"web": " web ", "watcher": " watch$", "worker": " worker", "redis": "redis-server"}
ON_A_SMALL_DISK = [
    *("unshare", "--map-root-user", "--mount", "sh", "-c"),
    'mkdir -p "$0" && mount -t tmpfs -o size=4m archive "$0" && exec "$@"',
]


class Installation:
    def __init__(self, folder, cleanup):
        self.folder = folder
        self.postgres = cleanup.enter_context(postgres())
        self.supervisor = cleanup.enter_context(Supervisor())
        self.sandbox = Sandbox(self.supervisor, folder / "sandbox")
        self.sandbox.start()
        self.kube = Kubernetes.from_kubeconfig(str(self.sandbox.api.kubeconfig))
        self.proxy = cleanup.enter_context(FaultyProxy(self.sandbox.api).serving())
        self._make_account()
        self.issue_credentials()
        self._start(cleanup)

    def _make_account(self):
        self.kube.create(ACCOUNTS, ACCOUNTS.manifest({"name": "gpudeck", "namespace": "default"}))
        binding = BINDINGS.manifest(
            {"name": "gpudeck"},
            roleRef={"kind": "ClusterRole", "name": "cluster-admin"},
            subjects=[{"kind": "ServiceAccount", "name": "gpudeck", "namespace": "default"}],
        )
        self.kube.create(BINDINGS, binding)

    def issue_credentials(self):
        """The token is good for as long as the Secret that it is bound to exists."""
        self.kube.create(SECRETS, SECRETS.manifest({"name": "anchor", "namespace": "default"}))
        bound = {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "anchor"}}
        path = ACCOUNTS.path("default", "gpudeck", "token")
        token = self.kube.json("POST", path, body={"spec": bound})["status"]["token"]
        self.proxy.write_kubeconfig(self.folder / "kubeconfig", token)

    def revoke_credentials(self):
        self.kube.json("DELETE", SECRETS.path("default", "anchor"))

    def _start(self, cleanup):
        data = self.folder / "data"
        command = [
            *(*ON_A_SMALL_DISK, data / "files", *MANAGE, "up", "--port=0", f"--data-dir={data}"),
            f"--kubeconfig={self.folder / 'kubeconfig'}",
            f"--prometheus={self.sandbox.prometheus.url}",
        ]
        variables = {**PACE, **os.environ, "DATABASE_URL": self.postgres.url}
        up = Child("gpudeck", command, variables, self.folder, grace_seconds=15)
        self.supervisor.start(up)
        cleanup.callback(self.supervisor.stop, up)
        self.log, self.up = up.log, psutil.Process(self.supervisor.pid(up))
        self.archive = Path(f"/proc/{self.up.pid}/root{data}/files")
        self.supervisor.wait_until(self._ready_url, "GPUDeck")
        self.url = "/".join(self._ready_url().split("/")[:3])
        self.client = cleanup.enter_context(httpx.Client(base_url=self.url, timeout=120))
        self.client.get(self._ready_url(), follow_redirects=True)
        self.client.headers["X-CSRFToken"] = self.client.cookies["gpudeck_csrf"]
        self.sql("CREATE TABLE ticks (schedule uuid)")

    def _ready_url(self):
        found = re.search(r"^Ready: (\S+)\n", self.log.read_text(), re.MULTILINE)
        return found and found[1]

    def sql(self, statement, *values):
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def read(self, path, **query):
        """Fails as an assertion, which `eventually` tries again."""
        try:
            reply = self.client.get(f"/api/v1/{path}", params=query)
        except httpx.TransportError as error:
            raise AssertionError(repr(error)) from error
        assert reply.status_code == 200, reply.text
        return reply.json()

    def make_namespace(self):
        name = f"team-{unique()}"
        self.kube.create(NAMESPACES, NAMESPACES.manifest({"name": name}))
        eventually(lambda: self.kube.json("GET", ACCOUNTS.path(name))["items"], timeout=90)
        return name

    def processes(self, part):
        if part == "postgres":
            return self.postgres.processes()
        if owner := self._server(part):
            return [psutil.Process(self.supervisor.pid(owner.server))]
        found = started_by(self.up.pid, CHILDREN[part])
        assert len(found) == 1, f"{part} is {found}"
        return found

    @contextmanager
    def frozen(self, part):
        processes = self.processes(part)
        try:
            send(signal.SIGSTOP, processes)
            yield
        finally:
            send(signal.SIGCONT, processes)

    @contextmanager
    def killed(self, part):
        """When the block is over, it is running again."""
        with ExitStack() as afterwards:
            if part == "postgres":
                afterwards.callback(self.postgres.start)
                self.postgres.kill()
            elif owner := self._server(part):
                afterwards.callback(owner.wait)
                afterwards.callback(self.supervisor.start, owner.server)
                self._kill(part)
                self.supervisor.stop(owner.server)
            else:
                afterwards.callback(eventually, lambda: self.processes(part))
                afterwards.callback(self.up.resume)
                self.up.suspend()  # or it would restart its child at once
                self._kill(part)
            yield

    @contextmanager
    def disk_full(self):
        ballast = self.archive / "ballast"
        with suppress(OSError):  # as much as fits
            ballast.write_bytes(bytes(shutil.disk_usage(self.archive).total))
        try:
            yield
        finally:
            ballast.unlink()

    def _kill(self, part):
        processes = self.processes(part)
        send(signal.SIGKILL, processes)
        eventually(lambda: not any(map(is_alive, processes)))

    def _server(self, part):
        servers = {"api-server": self.sandbox.api, "prometheus": self.sandbox.prometheus}
        return servers.get(part)
