"""Runs the chart's pods as a kubelet would, with this checkout in place of the image."""

import json
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

import psutil

from cluster.resources import Resource
from launcher import loopback, programs
from launcher.supervisor import Child
from teams.guard_rails.secrets import SECRETS

CHECKOUT = Path(__file__).parents[2]
DOCKERFILE = (CHECKOUT / "deploy/Dockerfile").read_text()
ENTRYPOINT = json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.M)[1])
IMAGE_ENV = dict(
    pair.split("=") for line in re.findall(r"^ENV (.*)", DOCKERFILE, re.M) for pair in line.split()
)
IMAGE = ["/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, sys.prefix, CHECKOUT]

SERVICE_ACCOUNTS = Resource("", "v1", "serviceaccounts", "ServiceAccount")


class Container:
    """It has the pod's user, volumes, variables and token, a read-only root, and our network."""

    def __init__(self, pod, cluster, folder, claim):
        self.pod, self.cluster, self.claim = pod, cluster, claim
        self.name, self.namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        [self.spec] = pod["spec"]["containers"]
        self.folder = folder / self.name
        self.folder.mkdir(parents=True)
        self.variables = self._variables()
        self._confinement = self._confine()

    def start(self, *more_args):
        command = [*self._confinement, *ENTRYPOINT, *self.spec["args"], *more_args]
        self.child = Child("container", command, folder=self.folder)
        self.cluster.supervisor.start(self.child)

    def stop(self):
        self.cluster.supervisor.stop(self.child)

    @property
    def process(self):
        [inner] = psutil.Process(self.cluster.supervisor.pid(self.child)).children()
        return inner

    @property
    def log(self):
        return self.child.log.read_text()

    def exec(self, *command, **options):
        """As `kubectl exec`."""
        command = [*self._confinement, *command]
        return subprocess.run(command, capture_output=True, **{"text": True, **options})

    def passes(self, probe_name, port=None):
        probe = self.spec[probe_name]
        if "exec" in probe:
            return self.exec(*probe["exec"]["command"]).returncode == 0
        headers = {each["name"]: each["value"] for each in probe["httpGet"]["httpHeaders"]}
        url = f"http://{loopback.HOST}:{port}{probe['httpGet']['path']}"
        return loopback.answers(url, headers=headers)

    def _secret(self, name):
        data = self.cluster.kube.get(SECRETS, self.namespace, name)["data"]
        return {key: b64decode(value).decode() for key, value in data.items()}

    def _variables(self):
        variables = IMAGE_ENV | {
            "PATH": f"{sys.prefix}/bin:/usr/bin:/bin",
            "KUBERNETES_SERVICE_HOST": loopback.HOST,
            "KUBERNETES_SERVICE_PORT": str(self.cluster.api.port),
        }
        for source in self.spec["envFrom"]:
            variables |= self._secret(source["secretRef"]["name"])
        for each in self.spec["env"]:
            source = each.get("valueFrom", {}).get("secretKeyRef")
            value = self._secret(source["name"])[source["key"]] if source else each["value"]
            variables[each["name"]] = value
        return variables

    def _confine(self):
        user = self.pod["spec"]["securityContext"]
        command = [programs.find("bwrap"), "--die-with-parent", "--clearenv", "--chdir", "/"]
        command += ["--unshare-user", "--uid", str(user["runAsUser"]), "--cap-drop", "ALL"]
        command += ["--unshare-pid", "--as-pid-1", "--unshare-uts", "--hostname", self.name]
        command += ["--proc", "/proc", "--dev", "/dev"]
        volumes = {volume["name"]: volume for volume in self.pod["spec"]["volumes"]}
        for mount in self.spec["volumeMounts"]:
            command += ["--bind", self._folder_of(volumes[mount["name"]]), mount["mountPath"]]
        for path in IMAGE:
            command += ["--ro-bind-try", path, path]
        for name, value in self.variables.items():
            command += ["--setenv", name, value]
        assert self.spec["securityContext"]["readOnlyRootFilesystem"]
        return [*command, "--remount-ro", "/"]

    def _folder_of(self, volume):
        folder = self.claim if "persistentVolumeClaim" in volume else self.folder / volume["name"]
        folder.mkdir(exist_ok=True)
        if "secret" in volume:
            for name, text in self._secret(volume["secret"]["secretName"]).items():
                (folder / name).write_text(text)
        if "projected" in volume:
            account = self.pod["spec"]["serviceAccountName"]
            path = SERVICE_ACCOUNTS.path(self.namespace, account, "token")
            issued = self.cluster.kube.json("POST", path, body={"spec": {}})
            (folder / "token").write_text(issued["status"]["token"])
            (folder / "ca.crt").write_bytes(self.cluster.api.credentials.certificate.read_bytes())
        return folder
