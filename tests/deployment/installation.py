"""The chart, installed on the sandbox's API server and running on PostgreSQL behind nginx."""

import json
import subprocess
from contextlib import contextmanager

import environ
import psutil
import yaml
from django.conf import settings
from django.db import connections

from cluster.gateway import Kubernetes
from cluster.models import Source
from cluster.resources import NAMESPACES, PODS
from jobs.kinds.batch import JOBS
from launcher import loopback, programs
from launcher.redis import start_redis
from launcher.supervisor import Child, Supervisor
from sandbox.local_cluster import Sandbox
from teams.guard_rails.secrets import SECRETS
from tests.deployment.kubelet import CHECKOUT, Container
from tests.support.postgres import NOT_AS_ROOT, postgres
from tests.support.stack import QUICK, Stack
from tests.support.waiting import eventually

CHART = CHECKOUT / "deploy/chart"
METRICS_TOKEN = "for-the-scraper"
START_SECONDS = 600

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off; client_body_temp_path body; client_max_body_size 8m;
    proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    upstream web { %(servers)s }
    server {
        listen %(address)s;
        location / {
            proxy_pass http://web; proxy_http_version 1.1; proxy_buffering off;
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection $http_connection;
        }
    }
}
"""


class Installation(Stack):
    def __init__(self, data_dir, supervisor, database):
        self.data_dir, self.supervisor, self.database = data_dir, supervisor, database
        self.process = psutil.Process()  # all that runs descends from it
        self.sandbox = Sandbox(supervisor, data_dir / "sandbox")
        self.sandbox.start()
        self.api = self.sandbox.api
        self.kube = Kubernetes.from_kubeconfig(str(self.api.kubeconfig))
        self.ready_url = f"http://{loopback.HOST}:{loopback.free_port()}"
        self.secret = {
            "DATABASE_URL": database.url,
            "REDIS_URL": start_redis(supervisor, data_dir / "redis"),
            "GPUDECK_SECRET_KEY": settings.SECRET_KEY,
            "GPUDECK_METRICS_TOKEN": METRICS_TOKEN,
        }
        as_admin = {
            "GPUDECK_KUBECONFIG": str(self.api.kubeconfig),
            "GPUDECK_PROMETHEUS_URL": self.sandbox.prometheus.url,
        }
        (data_dir / "running.json").write_text(json.dumps(self.secret | as_admin))

    def helm(self, *arguments):
        command = [programs.find("helm"), "--kubeconfig", self.api.kubeconfig, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def install(self, namespace, variant, secrets=None, **values):
        """Kubernetes makes and admits the pods. No node takes them, since we run them."""
        strictest = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.kube.create(NAMESPACES, NAMESPACES.manifest({"name": namespace, "labels": strictest}))
        usual = {"gpudeck": self.secret, "postgres-app": {"uri": self.database.url}}
        for name, data in (usual | (secrets or {})).items():
            metadata = {"name": name, "namespace": namespace}
            self.kube.create(SECRETS, SECRETS.manifest(metadata, stringData=data))
        values["nodeSelector"] = {"takes": "none"}
        self.helm(
            *("install", "gpudeck", CHART, "--namespace", namespace, "--no-hooks"),
            *("--values", CHART / f"ci/{variant}-values.yaml", "--set-json", json.dumps(values)),
        )

    def containers(self, namespace, component, count):
        def pods():
            query = {"labelSelector": f"app.kubernetes.io/component={component}"}
            found = self.kube.json("GET", PODS.path(namespace), query=query)["items"]
            return found if len(found) == count else None

        folder, claim = self.data_dir / "pods" / namespace, self.data_dir / "files"
        return [Container(pod, self, folder, claim) for pod in eventually(pods, START_SECONDS)]

    def migrate(self, namespace):
        hook = yaml.safe_load(self.helm("get", "hooks", "gpudeck", "--namespace", namespace))
        self.kube.create(JOBS, hook)
        [container] = self.containers(namespace, "migrate", 1)
        migrated = container.exec("gpudeck", *container.spec["args"])
        assert migrated.returncode == 0, migrated.stderr

    def start(self, variables):
        self.install(
            "gpudeck",
            "default",
            publicUrl=self.url,
            ingress={"enabled": False},  # its host cannot be an address
            prometheus={"url": self.sandbox.prometheus.url},
            env=variables,
        )
        self.migrate("gpudeck")

        self.webs, self.watchers, self.workers, self.beats = (
            self.containers("gpudeck", each, 2) for each in ("web", "watcher", "worker", "beat")
        )
        self.ports = {web: loopback.free_port() for web in self.webs}
        for web, port in self.ports.items():
            web.start(f"--host={loopback.HOST}", f"--port={port}")
        for container in (*self.watchers, *self.workers, *self.beats):
            container.start()
        self._start_ingress()
        self.supervisor.wait_until(self._is_ready, "the pods", START_SECONDS)

    @property
    def everything(self):
        return [*self.webs, *self.watchers, *self.workers, *self.beats]

    @contextmanager
    def attached(self):
        connections["default"].close()
        del connections["default"]
        on_postgresql = environ.Env.db_url_config(self.database.url)
        connections.settings["default"].update(on_postgresql, OPTIONS={})
        with super().attached():
            yield

    def _is_ready(self):
        if not all(web.passes("readinessProbe", port) for web, port in self.ports.items()):
            return False
        states = {state for (state,) in self.database.query("SELECT state FROM cluster_source")}
        return bool(states) and Source.State.LISTING not in states

    def _start_ingress(self):
        """Each request goes to the next web process."""
        folder = self.data_dir / "nginx"
        folder.mkdir()
        servers = "".join(f"server {loopback.HOST}:{port};" for port in self.ports.values())
        address = self.url.removeprefix("http://")
        (folder / "nginx.conf").write_text(NGINX % {"servers": servers, "address": address})
        command = [programs.find("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
        self.supervisor.start(Child("nginx", [*NOT_AS_ROOT, *command], folder=folder))


@contextmanager
def installed(data_dir, **variables):
    """As `running`, for the `stack` fixture."""
    with postgres() as database, Supervisor() as supervisor:
        installation = Installation(data_dir, supervisor, database)
        try:
            installation.start(QUICK | variables)
            yield installation
        finally:
            for log in data_dir.glob("pods/*/*/*.log"):
                print(log.parent.name, log.read_text(), sep="\n")
