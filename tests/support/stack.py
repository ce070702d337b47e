"""A real `gpudeck up`, and clients for it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.test import override_settings

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]

QUICK = {
    "GPUDECK_CLUSTER_POLL_SECONDS": "1",
    "GPUDECK_METRICS_POLL_SECONDS": "1",
    "GPUDECK_SANDBOX_EXAMPLES": "0",
}
# Kubernetes' programs share the cores with other sandboxes, and memory is to spare.
THRIFTY = {"GOMAXPROCS": "1", "GOGC": "300"}


@dataclass
class Stack:
    data_dir: Path
    ready_url: str
    process: subprocess.Popen

    @property
    def url(self):
        return "http://" + urlsplit(self.ready_url).netloc

    @property
    def environment(self):
        return json.loads((self.data_dir / "running.json").read_text())

    @property
    def kubeconfig(self):
        return self.environment["GPUDECK_KUBECONFIG"]

    def attached(self):
        """Points this process, which shares the data folder, at what `up` started."""
        redis = self.environment["REDIS_URL"]
        layer = {**settings.CHANNEL_LAYERS["default"], "CONFIG": {"hosts": [redis]}}
        return override_settings(
            KUBECONFIG=self.kubeconfig,
            PROMETHEUS_URL=self.environment.get("GPUDECK_PROMETHEUS_URL", ""),
            REDIS_URL=redis,
            CACHES={"default": {**settings.CACHES["default"], "LOCATION": redis}},
            CHANNEL_LAYERS={"default": layer},
        )

    def run(self, *arguments):
        command = [*MANAGE, *arguments, "--data-dir", self.data_dir]
        return subprocess.run(command, capture_output=True, text=True, check=False)


@contextmanager
def running(data_dir, *options, pace=QUICK, **environment):
    """Its children's output goes to our standard error, which pytest shows with a failure."""
    command = [*MANAGE, "up", "--port", "0", "--data-dir", data_dir, *options]
    variables = {**THRIFTY, **os.environ, **pace, **environment}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = []
            for line in process.stdout:
                if line.startswith("Ready: "):
                    break
                said.append(line)
            else:
                raise AssertionError(f"gpudeck up ended before it was ready: {''.join(said)}")
            yield Stack(Path(data_dir), line.split()[1], process)
        finally:
            process.terminate()
