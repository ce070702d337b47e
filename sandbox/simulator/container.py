"""A container's life: waiting, running, restarting, stopping, and the status that tells of it."""

import asyncio
import re
import signal
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from aiohttp import web
from kubernetes.utils.quantity import parse_quantity

from launcher.errors import LaunchError
from sandbox.fleet import Json
from sandbox.simulator import images
from sandbox.simulator.api import now
from sandbox.simulator.configuration import MissingError, environment, expand
from sandbox.simulator.confinement import Mount, Process, StartError
from sandbox.simulator.exporter import lively_load
from sandbox.simulator.logs import Log
from sandbox.simulator.network import ConfinementError
from sandbox.simulator.volumes import Volume

if TYPE_CHECKING:
    from sandbox.simulator.pod import Pod

IMAGE = re.compile(
    r"([a-zA-Z0-9.-]+[.:][a-zA-Z0-9-]+/)?[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*"
    r"(:\w[\w.-]{0,127})?(@\w+:[0-9a-f]{32,})?",
    re.ASCII,
)
ABSENT_REGISTRY = "missing.example"
RETRY_SECONDS = 5
MEMORY_CHECK_SECONDS = 1
MAX_BACK_OFF_SECONDS = 300
STABLE_SECONDS = 600  # A run this long resets the back-off.
WHY_NO_LOG = {
    "ErrImagePull": "image can't be pulled",
    "ImagePullBackOff": "trying and failing to pull image",
}


class Container:
    def __init__(self, pod: "Pod", spec: Json, *, init: bool) -> None:
        self.pod, self.spec, self.init = pod, spec, init
        self.name: str = spec["name"]
        self.sidecar = init and spec.get("restartPolicy") == "Always"
        self.runs_alone = init and not self.sidecar
        self.started = asyncio.Event()
        self._stopping = asyncio.Event()
        self._grace_seconds = 0
        self._process: Process | None = None
        self._image: Path | None = None
        self._pull_problem = ""
        self._logs: dict[str, Log] = {}

        key = "initContainerStatuses" if init else "containerStatuses"
        earlier = {status["name"]: status for status in pod.manifest["status"].get(key, [])}
        reason = "PodInitializing" if "initContainers" in pod.spec else "ContainerCreating"
        self._status: Json = earlier.get(self.name) or {
            "name": self.name,
            "image": spec["image"],
            "imageID": "",
            "restartCount": 0,
            "state": {"waiting": {"reason": reason}},
            "lastState": {},
        }
        if "running" in self._status["state"]:
            # As after a node's reboot.
            self._terminated(255, "Unknown", "The sandbox stopped while this container ran.")

    @property
    def exit_code(self) -> int | None:
        return self._status["state"].get("terminated", {}).get("exitCode")

    @property
    def has_run(self) -> bool:
        return "containerID" in self._status

    def status(self) -> Json:
        running = "running" in self._status["state"]
        ready = self.exit_code == 0 if self.runs_alone else running
        return self._status | {"started": running, "ready": ready}

    async def run(self) -> None:
        """Returns when the container will not run again."""
        back_off = 0
        while not self._stopping.is_set() and self._should_start():
            if self.exit_code is not None:
                await self._back_off(back_off)
                back_off = min(max(10, 2 * back_off), MAX_BACK_OFF_SECONDS)
            env = await self._prepare()
            if env is not None:
                since = time.monotonic()
                await self._run_once(env)
                if time.monotonic() - since > STABLE_SECONDS:
                    back_off = 0
        if "waiting" in self._status["state"] and self._status["lastState"]:
            self._status |= {"state": self._status["lastState"], "lastState": {}}

    def stop(self, grace_seconds: int) -> None:
        first = not self._stopping.is_set()
        self._stopping.set()
        self._grace_seconds = grace_seconds
        if self._process:
            self._terminate(self._process, politely=first)

    def load(self) -> float | None:
        if not self._process:
            return None
        chosen = self._process.read_number("gpu-utilization")
        return chosen if chosen is not None and 0 <= chosen <= 100 else lively_load(self.pod.uid)

    def find_log(self, previous: bool) -> Log:
        state, last = self._status["state"], self._status["lastState"].get("terminated")
        which = f'container "{self.name}" in pod "{self.pod.name}"'
        if previous and not last:
            raise web.HTTPBadRequest(text=f"previous terminated {which} not found")
        if not self.has_run:
            reason = state.get("waiting", {}).get("reason", "ContainerCreating")
            why = WHY_NO_LOG.get(reason, reason)
            raise web.HTTPBadRequest(text=f"{which} is waiting to start: {why}")
        return self._log((last if previous else self._status).get("containerID", ""))

    def _should_start(self) -> bool:
        policy = "Always" if self.sidecar else self.pod.spec["restartPolicy"]
        if self.exit_code is None or self.sidecar:
            return True
        if self.exit_code == 0:
            return policy == "Always" and not self.init
        return policy != "Never"

    async def _back_off(self, seconds: int) -> None:
        self._status["lastState"] = self._status["state"]
        pod = f"{self.pod.name}_{self.pod.namespace}({self.pod.uid})"
        if seconds:
            text = f"Back-off restarting failed container {self.name} in pod {pod}"
            self._event("Warning", "BackOff", text)
            message = f"back-off {seconds}s restarting failed container={self.name} pod={pod}"
            await self._wait("CrashLoopBackOff", message, seconds)

    async def _prepare(self) -> dict[str, str] | None:
        """Waits until the container can be created. Returns its variables, or None if stopped."""
        image = self.spec["image"]
        while not self._stopping.is_set():
            if not IMAGE.fullmatch(image):
                message = (
                    f'Failed to apply default image tag "{image}": '
                    f'couldn\'t parse image name "{image}": invalid reference format'
                )
                self._event("Warning", "InspectFailed", message)
                self._event("Warning", "Failed", "Error: InvalidImageName")
                await self._wait("InvalidImageName", message, 60)
            elif image.startswith(f"{ABSENT_REGISTRY}/"):
                await self._fail_to_pull(image)
            else:
                if images.is_tensorboard(self.spec) and not self._image:
                    await self._pull_tensorboard()
                self._event(
                    "Normal", "Pulled", f'Container image "{image}" already present on machine'
                )
                try:
                    return await environment(self.pod.machine.api, self.pod.view(), self.spec)
                except MissingError as error:
                    self._event("Warning", "Failed", f"Error: {error}")
                    await self._wait("CreateContainerConfigError", str(error), RETRY_SECONDS)
        return None

    async def _pull_tensorboard(self) -> None:
        """Without it the container still starts: as a sidecar it would hold up its whole pod."""
        self._event("Normal", "Pulling", "Fetching TensorBoard, if this is its first use")
        try:
            self._image, self._pull_problem = await images.pull_tensorboard(), ""
        except LaunchError as error:
            self._pull_problem = f"The sandbox could not fetch TensorBoard. {error}"
            self._event("Warning", "Failed", self._pull_problem)

    async def _fail_to_pull(self, image: str) -> None:
        cause = (
            f'failed to pull and unpack image "{image}": failed to resolve reference "{image}": '
            f"dial tcp: lookup {ABSENT_REGISTRY}: no such host"
        )
        self._event("Normal", "Pulling", f'Pulling image "{image}"')
        self._event("Warning", "Failed", f'Failed to pull image "{image}": {cause}')
        self._event("Warning", "Failed", "Error: ErrImagePull")
        await self._wait("ErrImagePull", cause, 1)
        back_off = f'Back-off pulling image "{image}"'
        self._event("Normal", "BackOff", back_off)
        self._event("Warning", "Failed", "Error: ImagePullBackOff")
        await self._wait(
            "ImagePullBackOff", f"{back_off}: ErrImagePull: {cause}", MAX_BACK_OFF_SECONDS
        )

    async def _run_once(self, env: dict[str, str]) -> None:
        container_id = f"sandbox://{uuid4().hex}"
        process = Process(self._log(container_id, growing=True))
        if self._pull_problem:
            process.log.note(self._pull_problem)
        self._event("Normal", "Created", f"Created container: {self.name}")
        try:
            await self._start(process, env)
        except (StartError, ConfinementError) as error:
            message = str(error)
            if isinstance(error, ConfinementError):
                message = f"The sandbox did not run the command, as it cannot confine it: {error}."
                process.log.note(message)
            self._event("Warning", "Failed", f"Error: {message}")
            self._running(container_id, "1970-01-01T00:00:00Z")
            self._terminated(128, "StartError", message)
        else:
            self._process = process
            self._running(container_id, now())
            self._event("Normal", "Started", f"Started container {self.name}")
            self.started.set()
            if self._stopping.is_set():
                self._terminate(process, politely=True)
            guard = asyncio.create_task(self._kill_past_memory_limit(process))
            code = await process.wait()
            was_killed = not guard.cancel() and guard.result() and code
            self._process = None
            self._terminated(code, "OOMKilled" if was_killed else "Error" if code else "Completed")
        process.log.close()
        self.pod.changed()

    async def _kill_past_memory_limit(self, process: Process) -> bool:
        limit = parse_quantity(self.spec.get("resources", {}).get("limits", {}).get("memory", 0))
        while limit:
            await asyncio.sleep(MEMORY_CHECK_SECONDS)
            if await asyncio.to_thread(process.memory) > limit:
                process.signal(signal.SIGKILL)
                return True
        return False

    async def _start(self, process: Process, env: dict[str, str]) -> None:
        if "command" not in self.spec:
            raise StartError("The sandbox pulls no image, so the container needs a command.")
        command = [expand(word, env) for word in self.spec["command"] + self.spec.get("args", [])]
        mounts = [
            Mount(
                self.pod.volumes[mount["name"]],
                mount["mountPath"],
                mount.get("subPath") or expand(mount.get("subPathExpr", ""), env),
                mount.get("readOnly", False),
                self._shares(self.pod.volumes[mount["name"]]),
            )
            for mount in self.spec.get("volumeMounts", [])
        ]
        cell = replace(self.pod.cell, image=self._image)
        await process.start(cell, mounts, command, env, self.spec.get("workingDir", "/"))

    def _shares(self, volume: Volume) -> bool:
        alongside = [
            other
            for other in self.pod.containers.values()
            if other is not self and (other.sidecar or not (other.init or self.runs_alone))
        ]
        names = {mount["name"] for c in alongside for mount in c.spec.get("volumeMounts", [])}
        is_claim = "persistentVolumeClaim" in volume.spec
        return is_claim or (volume.spec["name"] in names and not volume.read_only)

    def _terminate(self, process: Process, *, politely: bool) -> None:
        if politely:
            self._event("Normal", "Killing", f"Stopping container {self.name}")
            process.signal(signal.SIGTERM)
        asyncio.get_running_loop().call_later(self._grace_seconds, process.signal, signal.SIGKILL)

    async def _wait(self, reason: str, message: str, seconds: int) -> None:
        self._status["state"] = {"waiting": {"reason": reason, "message": message}}
        self.pod.changed()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), seconds)

    def _running(self, container_id: str, since: str) -> None:
        kept = (container_id, self._status.get("containerID"))
        for old in [known for known in self._logs if known not in kept]:
            self._logs.pop(old).path.unlink(missing_ok=True)
        self._status["restartCount"] += self.has_run
        self._status |= {"containerID": container_id, "state": {"running": {"startedAt": since}}}
        self.pod.changed()

    def _terminated(self, code: int, reason: str, message: str = "") -> None:
        self._status["state"] = {
            "terminated": {
                "containerID": self._status.get("containerID"),
                "exitCode": code,
                "reason": reason,
                "message": message,
                "startedAt": self._status["state"]["running"].get("startedAt"),
                "finishedAt": now(),
            }
        }

    def _log(self, container_id: str, *, growing: bool = False) -> Log:
        if container_id not in self._logs:
            path = self.pod.folder / f"{container_id.rpartition('/')[2]}.log"
            self._logs[container_id] = Log(path, growing=growing)
        return self._logs[container_id]

    def _event(self, kind: str, reason: str, message: str) -> None:
        field = f"spec.{'initContainers' if self.init else 'containers'}{{{self.name}}}"
        self.pod.reporter.event(kind, reason, message, field)
