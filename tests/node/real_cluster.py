"""The sandbox's control plane, with a real kubelet, containerd and CoreDNS as its one node."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from cluster.errors import NotFound
from cluster.gateway import Kubernetes
from cluster.resources import NODES
from launcher import programs
from launcher.supervisor import Child, Supervisor
from sandbox.control_plane import ApiServer
from tests.node import isolation, software

NODE = "real-node"
BRIDGE, NODE_IP, PODS_RANGE = "pods", "10.244.0.1", "10.244.0.0/24"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

CONTAINERD = """version = 2
root = "/var/lib/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "{debian}/usr/lib/cni", conf_dir = "{folder}/cni" }}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "{folder}/runtime-spec.json"
"""
CNI = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "type": "bridge",
    "bridge": BRIDGE,
    "isDefaultGateway": True,
    "ipam": {"type": "host-local", "subnet": PODS_RANGE},
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "authorization": {"mode": "AlwaysAllow"},
    "clusterDNS": [NODE_IP],
    "clusterDomain": "cluster.local",
    "resolvConf": "",
    "containerLogMonitorInterval": "3s",
    "nodeStatusUpdateFrequency": "2s",
    "syncFrequency": "2s",
    # It is to manage nothing of the machine.
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "evictionHard": {"memory.available": "0%"},
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "localStorageCapacityIsolation": False,
    "makeIPTablesUtilChains": False,
    "oomScoreAdj": 0,
    "protectKernelDefaults": True,
    "volumePluginDir": "/var/lib/volume-plugins",
}
COREFILE = f""". {{
    bind {NODE_IP}
    kubernetes cluster.local in-addr.arpa {{
        kubeconfig ../api/kubeconfig sandbox
    }}
}}
"""


class ControlPlane(ApiServer):
    def _server_flags(self):
        return [*super()._server_flags(), "--kubelet-certificate-authority="]  # it signs its own


@contextmanager
def real_cluster(folder):
    """Yields its kubeconfig once the node is ready."""
    isolation.leave_the_network(BRIDGE, f"{NODE_IP}/24")
    with isolation.own_cgroups() as cgroups, Supervisor() as supervisor:
        api = ControlPlane(supervisor, folder / "api")
        api.launch()
        node = folder / "node"
        _configure(node, api)
        api.wait()
        dns = Child("coredns", [programs.find("coredns")], folder=node, grace_seconds=0)
        supervisor.start(_node(node, cgroups), dns, *api.controllers())
        kube = Kubernetes.from_kubeconfig(str(api.kubeconfig))
        supervisor.wait_until(lambda: _is_ready(kube), f"the node (its logs are in {node})")
        kube.patch(NODES, "", NODE, {"status": {"capacity": {"nvidia.com/gpu": "2"}}}, "status")
        yield api.kubeconfig


def _configure(folder, api):
    (folder / "cni").mkdir(parents=True)
    software.write_images(folder / "images")
    spec = json.loads(subprocess.check_output([software.DEBIAN / "usr/bin/ctr", "oci", "spec"]))
    del spec["process"]["rlimits"]
    spec["mounts"] += [
        {"destination": each, "source": each, "type": "bind", "options": ["rbind", "ro"]}
        for each in software.HOST_FOLDERS
    ]
    authentication = {
        "x509": {"clientCAFile": str(api.credentials.certificate)},
        "webhook": {"enabled": False},
    }
    for name, text in {
        "containerd.toml": CONTAINERD.format(debian=software.DEBIAN, folder=folder),
        "runtime-spec.json": json.dumps(spec),
        "cni/pods.conf": json.dumps(CNI),
        "kubelet.json": json.dumps(KUBELET | {"authentication": authentication}),
        "Corefile": COREFILE,
    }.items():
        (folder / name).write_text(text)


def _node(folder, cgroups):
    """Every container is in its PID namespace, and so ends with it."""
    join = "; ".join(f"echo $$ > '{group}/cgroup.procs'" for group in cgroups.values())
    own = [
        programs.find("kubelet").parent,
        software.DEBIAN / "usr/bin",
        software.DEBIAN / "usr/sbin",
    ]
    command = [
        *("sh", "-ec", f'{join}; exec "$@"', "sh"),
        *("env", "-i", f"PATH={':'.join(map(str, own))}:{SYSTEM_PATH}", f"NODE_IP={NODE_IP}"),
        *("unshare", "--cgroup", "--ipc", "--uts", "--pid", "--mount-proc", "--kill-child"),
        *("sh", Path(__file__).with_name("node.sh"), *cgroups),
    ]
    return Child("node", command, folder=folder, grace_seconds=0)


def _is_ready(kube):
    try:
        conditions = kube.get(NODES, "", NODE)["status"]["conditions"]
    except NotFound:
        return False
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)
