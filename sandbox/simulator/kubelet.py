"""Registers the nodes and follows the pods that are bound to them."""

import asyncio

from aiohttp import web

from launcher.loopback import HOST
from launcher.programs import KUBERNETES
from sandbox import fleet
from sandbox.fleet import Json
from sandbox.simulator.api import now
from sandbox.simulator.logs import Log
from sandbox.simulator.network import Network
from sandbox.simulator.pod import Machine, Pod
from sandbox.simulator.volumes import remove_tree

NODE_NAMES = {node.name for node in fleet.NODES}


class Kubelet:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.pods: dict[str, Pod] = {}
        self.tasks: set[asyncio.Task[None]] = set()

    async def register_nodes(self, port: int) -> None:
        api = self.machine.api
        for node in fleet.NODES:
            await api.apply(f"nodes/{node.name}", node.manifest())
            await api.patch(f"nodes/{node.name}/status", {"status": _node_status(node, port)})
        # A new API server answers a moment before it has made its namespaces.
        while not await api.get("namespaces/kube-system"):  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        config_map = fleet.topology_config_map()
        name = config_map["metadata"]["name"]
        await api.apply(f"namespaces/kube-system/configmaps/{name}", config_map)

    async def list_pods(self) -> str:
        """Catches up with the cluster, and returns the version to watch from."""
        listing = await self.machine.api.get("pods")
        assert listing
        listed = {pod["metadata"]["uid"]: pod for pod in listing["items"]}
        for uid in self.pods.keys() - listed.keys():
            self.pods.pop(uid).forget()
        if not self.tasks:
            self._remove_folders_except(set(listed))
        for manifest in sorted(listed.values(), key=lambda p: p["metadata"]["creationTimestamp"]):
            self._update(manifest)
        return listing["metadata"]["resourceVersion"]

    async def watch_pods(self, version: str) -> None:
        async for change in self.machine.api.watch("pods", version):
            if change["type"] != "DELETED":
                self._update(change["object"])
            elif pod := self.pods.pop(change["object"]["metadata"]["uid"], None):
                pod.forget()

    def find_log(self, namespace: str, name: str, container: str, previous: bool) -> Log:
        for pod in self.pods.values():
            if (pod.namespace, pod.name) == (namespace, name) and container in pod.containers:
                return pod.containers[container].find_log(previous)
        raise web.HTTPNotFound(text=f'pod "{name}" does not exist')

    def find_network(self, namespace: str, name: str) -> Network:
        for pod in self.pods.values():
            if (pod.namespace, pod.name) == (namespace, name):
                for network in self.machine.networks.values():
                    if pod.uid in network.members:
                        return network
        raise web.HTTPNotFound(text=f'pod "{name}" does not exist')

    def _update(self, manifest: Json) -> None:
        if manifest["spec"].get("nodeName") not in NODE_NAMES:
            return
        uid = manifest["metadata"]["uid"]
        if uid not in self.pods:
            self.pods[uid] = Pod(self.machine, manifest)
            task = asyncio.create_task(self.pods[uid].live())
            self.tasks.add(task)
            task.add_done_callback(self.tasks.discard)
        self.pods[uid].update(manifest)

    def _remove_folders_except(self, uids: set[str]) -> None:
        for folder in self.machine.folder.glob("pods/*"):
            if folder.name not in uids:
                remove_tree(folder)


def _node_status(node: fleet.Node, port: int) -> Json:
    times = {"lastHeartbeatTime": now(), "lastTransitionTime": now()}
    conditions = [
        ("MemoryPressure", "False", "KubeletHasSufficientMemory"),
        ("DiskPressure", "False", "KubeletHasNoDiskPressure"),
        ("PIDPressure", "False", "KubeletHasSufficientPID"),
        ("Ready", "True", "KubeletReady"),
    ]
    return {
        "capacity": node.quantities(healthy_only=False),
        "allocatable": node.quantities(healthy_only=True),
        "conditions": [
            {"type": kind, "status": status, "reason": reason, **times}
            for kind, status, reason in conditions
        ],
        "addresses": [
            {"type": "InternalIP", "address": HOST},
            {"type": "Hostname", "address": node.name},
        ],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        "nodeInfo": {
            "architecture": "amd64",
            "containerRuntimeVersion": "bubblewrap://sandbox",
            "kubeletVersion": f"v{KUBERNETES}",
            "operatingSystem": "linux",
            "osImage": "Simulated node",
        },
    }
