"""A pod's life on a simulated node, from admission to deletion."""

import asyncio
import logging
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from launcher.loopback import HOST
from sandbox.fleet import Json
from sandbox.simulator.api import Api, now
from sandbox.simulator.configuration import MissingError
from sandbox.simulator.confinement import Cell
from sandbox.simulator.container import RETRY_SECONDS, Container
from sandbox.simulator.devices import AdmissionError, Devices, Holding, annotations
from sandbox.simulator.network import Network
from sandbox.simulator.reporter import Reporter
from sandbox.simulator.volumes import Volume, remove_tree

logger = logging.getLogger(__name__)

FINAL_PHASES = ("Succeeded", "Failed")


@dataclass
class Machine:
    """What all pods share."""

    api: Api
    folder: Path
    bubblewrap: str
    devices: Devices = field(default_factory=Devices)
    networks: dict[str, Network] = field(default_factory=dict)


class Pod:
    def __init__(self, machine: Machine, manifest: Json) -> None:
        self.machine, self.manifest = machine, manifest
        self.spec: Json = manifest["spec"]
        self.namespace, self.name, self.uid = (
            str(manifest["metadata"][key]) for key in ("namespace", "name", "uid")
        )
        self.folder = machine.folder / "pods" / self.uid
        self.folder.mkdir(parents=True, exist_ok=True)
        claims = machine.folder / "claims" / self.namespace
        containers = self.spec.get("initContainers", []) + self.spec["containers"]
        mounted = {mount["name"] for c in containers for mount in c.get("volumeMounts", [])}
        self.volumes = {
            v["name"]: Volume(v, self.folder, claims)
            for v in self.spec.get("volumes", [])
            if v["name"] in mounted
        }
        self.reporter = Reporter(machine.api, manifest, self._status)
        self.changed = self.reporter.status_changed

        self._init = [Container(self, c, init=True) for c in self.spec.get("initContainers", [])]
        self._main = [Container(self, c, init=False) for c in self.spec["containers"]]
        self.containers = {container.name: container for container in self._init + self._main}
        self._start_time: str = manifest["status"].get("startTime") or now()
        self._grace_seconds: int = self.spec["terminationGracePeriodSeconds"]
        self._holdings: list[Holding] = []
        self._ending: Json = {}  # the final phase, and any reason for it
        self._stopping, self._deleting, self._gone = (asyncio.Event() for _ in range(3))

    async def live(self) -> None:
        if self.manifest["status"]["phase"] not in FINAL_PHASES:
            ending = {}
            try:
                with ExitStack() as stack:
                    ending = await self._run(stack)
            except AdmissionError as error:
                ending = self._failure("UnexpectedAdmissionError", str(error))
            except Exception as error:
                logger.exception("Could not run %s/%s", self.namespace, self.name)
                self._stop(0)
                ending = self._failure("SandboxError", repr(error))
            succeeded = all(container.exit_code == 0 for container in self._main)
            self._ending = {"phase": "Succeeded" if succeeded else "Failed"} | ending
            self.changed()
            await self.reporter.flush()
        await self._deleting.wait()
        await self.machine.api.delete(self.reporter.path, self.uid)
        await self._gone.wait()
        await asyncio.to_thread(remove_tree, self.folder)

    def update(self, manifest: Json) -> None:
        self.manifest = manifest
        if "deletionTimestamp" in manifest["metadata"]:
            self._deleting.set()
            self._stop(manifest["metadata"]["deletionGracePeriodSeconds"])
        if manifest["status"]["phase"] in FINAL_PHASES:
            self._give_way()

    def forget(self) -> None:
        """The pod has left the cluster."""
        self._deleting.set()
        self._gone.set()
        self._give_way()

    def view(self) -> Json:
        """The pod as its containers' field references see it."""
        return self.manifest | {"status": self._addresses()}

    def _give_way(self) -> None:
        """The scheduler now counts the pod's cards as free."""
        self._stop(0)
        self.machine.devices.release(self._holdings)

    def _stop(self, grace_seconds: int) -> None:
        self._stopping.set()
        self._grace_seconds = grace_seconds
        for container in self.containers.values():
            # Sidecars outlive the other containers.
            if not container.sidecar or not grace_seconds:
                container.stop(grace_seconds)

    async def _run(self, stack: ExitStack) -> Json:
        await self._join_network(stack)
        if not self._stopping.is_set():
            await self._take_devices(stack)
        self.changed()
        work = asyncio.create_task(self._run_containers())
        seconds_left = self.spec.get("activeDeadlineSeconds")
        if seconds_left:
            seconds_left -= time.time() - datetime.fromisoformat(self._start_time).timestamp()
        ending = {}
        finished, _ = await asyncio.wait([work], timeout=seconds_left)
        if not finished:
            message = "Pod was active on the node longer than the specified deadline"
            ending = self._failure("DeadlineExceeded", message, "Normal")
            self._stop(self._grace_seconds)
        await work
        return ending

    async def _take_devices(self, stack: ExitStack) -> None:
        self._holdings = self.machine.devices.allocate(self.manifest)
        stack.callback(self.machine.devices.release, self._holdings)
        for holding in self._holdings:
            holding.load = self._main[holding.container_index].load
        if written := annotations(self._holdings):
            metadata = {"uid": self.uid, "annotations": written}
            await self.machine.api.patch(self.reporter.path, {"metadata": metadata})

    async def _join_network(self, stack: ExitStack) -> None:
        subdomain = self.spec.get("subdomain", "")
        host = self.spec.get("hostname") or self.name[:63].rstrip(".-")
        # The folder keeps the addresses of two sandboxes on one machine apart.
        key = f"{self.machine.folder}/{self.namespace}/{subdomain or self.uid}"
        network = self.machine.networks.setdefault(key, Network(key, self.namespace, subdomain))
        network.members.add(self.uid)
        stack.callback(self._leave_network, network)
        names = [host, f"{host}.{subdomain}.{self.namespace}.svc.cluster.local"]
        self.cell = Cell(
            self.machine.bubblewrap, network, names if subdomain else [host], self.folder / "etc"
        )
        self._address = network.address(host)
        self.cell.write_etc()
        for container in self.containers.values():
            for port in container.spec.get("ports", []):
                # Without the relay, as for a port that the host uses, the pod still runs.
                with suppress(OSError):
                    relay = await network.relay(self._address, port["containerPort"])
                    stack.enter_context(closing(relay))

    def _leave_network(self, network: Network) -> None:
        network.members.remove(self.uid)
        if not network.members:
            self.machine.networks.pop(network.name).close()

    async def _run_containers(self) -> None:
        await self._prepare_volumes()
        async with asyncio.TaskGroup() as sidecars:
            for container in self._init:
                running = sidecars.create_task(container.run())
                if container.sidecar:
                    await _first_of(container.started, self._stopping)
                    continue
                await running
                if container.exit_code != 0:
                    break
            else:
                await asyncio.gather(*(container.run() for container in self._main))
            for container in self._init:
                container.stop(self._grace_seconds)

    async def _prepare_volumes(self) -> None:
        for name, volume in self.volumes.items():
            while not self._stopping.is_set():
                try:
                    await volume.prepare(self.machine.api, self.namespace)
                    break
                except MissingError as error:
                    message = f'MountVolume.SetUp failed for volume "{name}" : {error}'
                    self.reporter.event("Warning", "FailedMount", message)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), RETRY_SECONDS)

    def _failure(self, reason: str, message: str, kind: str = "Warning") -> Json:
        self.reporter.event(kind, reason, message)
        return {"phase": "Failed", "reason": reason, "message": message}

    def _addresses(self) -> Json:
        return {"hostIP": HOST, "podIP": self._address}

    def _status(self) -> Json:
        phase = "Running" if all(container.has_run for container in self._main) else "Pending"
        status = self._addresses() | {"phase": phase, "startTime": self._start_time} | self._ending
        incomplete = [
            c.name for c in self._init if not (c.has_run if c.sidecar else c.exit_code == 0)
        ]
        unready = [
            c.name
            for c in self.containers.values()
            if (c.sidecar or not c.init) and not c.status()["ready"]
        ]
        why_unready = {"Succeeded": ("PodCompleted", None), "Failed": ("PodFailed", None)}.get(
            status["phase"], _blame("ContainersNotReady", "unready", unready)
        )
        problems = {
            "PodReadyToStartContainers": ("", None) if self._ending else None,
            "Initialized": _blame("ContainersNotInitialized", "incomplete", incomplete),
            "Ready": why_unready,
            "ContainersReady": why_unready,
        }
        return status | {
            "podIPs": [{"ip": self._address}],
            "hostIPs": [{"ip": HOST}],
            "conditions": [self._condition(kind, problem) for kind, problem in problems.items()],
            "initContainerStatuses": [container.status() for container in self._init],
            "containerStatuses": [container.status() for container in self._main],
        }

    def _condition(self, kind: str, problem: tuple[str, str | None] | None) -> Json:
        status = str(not problem)
        reason, message = problem or (None, None)
        since = next(
            (
                condition["lastTransitionTime"]
                for condition in self.manifest["status"].get("conditions", [])
                if (condition["type"], condition["status"]) == (kind, status)
            ),
            now(),
        )
        return {
            "type": kind,
            "status": status,
            "reason": reason,
            "message": message,
            "lastTransitionTime": since,
        }


def _blame(reason: str, state: str, names: list[str]) -> tuple[str, str] | None:
    return (reason, f"containers with {state} status: [{' '.join(names)}]") if names else None


async def _first_of(*events: asyncio.Event) -> None:
    waits = [asyncio.create_task(event.wait()) for event in events]
    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    for wait in waits:
        wait.cancel()
