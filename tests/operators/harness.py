"""Runs an operator's own program against the sandbox, with its webhooks."""

import shutil
from base64 import b64encode
from collections.abc import Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import yaml

from cluster.resources import Resource
from launcher import loopback, programs
from launcher.supervisor import Child, Supervisor
from sandbox.credentials import Credentials
from tests.support.crds import installed, minimal_crd, read_crd
from tests.support.waiting import eventually

CERTIFICATE_FOLDERS = ("/tmp/k8s-webhook-server/serving-certs", "/etc/kueue/metrics/certs")
PATIENCE = 120  # operators retry and poll at their own pace

patiently = partial(eventually, timeout=PATIENCE, pause=0.5)


def on_path(program):
    found = shutil.which(program)
    assert found, f"{program} is not on PATH: see docs/compatibility.md"
    return Path(found)


@dataclass
class Operator:
    program: str
    crds: Sequence[str]  # patterns in the shared folder
    arguments: Sequence[str] = ()
    config: dict = field(default_factory=dict)
    health: str = ""  # a URL that answers once it is ready
    webhook_port: int = 9443
    mutates: Sequence[Resource] = ()
    validates: Sequence[Resource] = ()
    also_watches: Sequence[Resource] = ()  # of no concern to GPUDeck, so any schema will do


def configured(program, crds, hooked, *, slot=0, arguments=(), also_watches=(), **config):
    """One that reads a Configuration file. Those that run together need different slots."""
    health, webhook_port = f"{loopback.HOST}:{8091 + slot}", 9451 + slot
    config |= {
        "kind": "Configuration",
        "health": {"healthProbeBindAddress": health},
        "metrics": {"bindAddress": "0"},
        "webhook": {"host": loopback.HOST, "port": webhook_port},
        "leaderElection": {"leaderElect": False},
    }
    ready = f"http://{health}/readyz"
    return Operator(
        program, [crds], arguments, config, ready, webhook_port, hooked, hooked, also_watches
    )


@dataclass
class Installer:
    kube: object
    kubeconfig: Path
    shared: Path
    logs: Path

    @property
    def credentials(self):
        return Credentials.of(self.kubeconfig.parent)

    @contextmanager
    def running(self, operator):
        files = [file for pattern in operator.crds for file in self.shared.glob(pattern)]
        child = Child(operator.program, self._command(operator), folder=self.logs, grace_seconds=0)
        with ExitStack() as stack:
            supervisor = stack.enter_context(Supervisor())
            crds = [*map(read_crd, files), *map(minimal_crd, operator.also_watches)]
            stack.enter_context(installed(self.kube, *crds))
            supervisor.start(child)
            if operator.health:
                supervisor.wait_until(lambda: loopback.answers(operator.health), operator.program)
            for verb, hooked in [("mutate", operator.mutates), ("validate", operator.validates)]:
                for each in hooked:
                    path = "-".join([verb, *each.group.split("."), each.version, each.kind.lower()])
                    stack.enter_context(self.webhook(each, operator.webhook_port, path))
            yield

    @contextmanager
    def webhook(self, resource, port, path):
        kind = "MutatingWebhookConfiguration"
        if path.startswith("validate"):
            kind = "ValidatingWebhookConfiguration"
        configurations = Resource("admissionregistration.k8s.io", "v1", f"{kind.lower()}s", kind)
        rule = {
            "apiGroups": [resource.group],
            "apiVersions": [resource.version],
            "resources": [resource.plural],
            "operations": ["CREATE", "UPDATE"] if path.startswith("validate") else ["CREATE"],
        }
        hook = {
            "name": "operators.tests.gpudeck.io",
            "clientConfig": {
                "url": f"https://{loopback.HOST}:{port}/{path}",
                "caBundle": b64encode(self.credentials.certificate.read_bytes()).decode(),
            },
            "rules": [rule],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "admissionReviewVersions": ["v1"],
        }
        manifest = configurations.manifest({"generateName": "hook-"}, webhooks=[hook])
        made = self.kube.create(configurations, manifest)["metadata"]
        try:
            yield
        finally:
            self.kube.delete(configurations, "", made["name"], uid=made["uid"])

    def _command(self, operator):
        """As in its pod, it sees only itself, and certificates at the paths that it expects."""
        files = {"/operator": on_path(operator.program), "/kubeconfig": self.kubeconfig}
        for folder in CERTIFICATE_FOLDERS:
            files[f"{folder}/tls.crt"] = self.credentials.certificate
            files[f"{folder}/tls.key"] = self.credentials.key
        arguments = list(operator.arguments)
        if operator.config:
            files["/config.yaml"] = self.logs / f"{operator.program}.yaml"
            files["/config.yaml"].write_text(yaml.safe_dump(operator.config))
            arguments.append("--config=/config.yaml")
        return [
            *(programs.find("bwrap"), "--die-with-parent", "--clearenv", "--dev", "/dev"),
            *("--setenv", "KUBECONFIG", "/kubeconfig", "--setenv", "HOME", "/"),
            *(word for inside, file in files.items() for word in ("--ro-bind", file, inside)),
            *("/operator", *arguments),
        ]
