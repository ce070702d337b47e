"""Starts child processes, restarts them, and sees to it that none outlives this process."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn, Self

from launcher.errors import LaunchError

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.05
MAX_DEATHS_A_MINUTE = 3


@dataclass(eq=False)
class Child:
    name: str
    command: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict)
    # The child runs in this folder and logs to a file there. Without one it logs where we do.
    folder: Path | None = None
    grace_seconds: float = 5

    @classmethod
    def python(cls, name: str, *arguments: str | Path, folder: Path | None = None) -> Self:
        """A module that finds our packages, and nothing in the working folder."""
        paths = [str(Path(__file__).resolve().parent.parent), os.getenv("PYTHONPATH")]
        env = {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
        return cls(name, [sys.executable, "-P", "-m", *arguments], env, folder)

    @property
    def log(self) -> Path | None:
        return self.folder / f"{self.name}.log" if self.folder else None

    def describe_exit(self, status: int) -> str:
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        if not self.log:
            return f"{self.name} {how}"
        last_line = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
        return f"{self.name} {how} ({self.log} ends: {last_line[-300:]})"


class Supervisor:
    """A context manager that owns child processes."""

    def __enter__(self) -> Self:
        self._processes: dict[Child, subprocess.Popen[bytes]] = {}
        self._deaths: dict[Child, list[float]] = {}
        # Children join this shell's process group, where Ctrl-C does not reach them. It kills
        # the group once its input closes, which happens however we end, even by SIGKILL.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP; read _; kill -s KILL 0"],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.stop(*self._processes)
        finally:
            self._guard.communicate()

    def start(self, *children: Child) -> None:
        for child in children:
            if child.log and child.log.exists():
                child.log.replace(child.log.with_suffix(".previous.log"))
            with child.log.open("wb") if child.log else nullcontext() as output:
                self._processes[child] = subprocess.Popen(
                    child.command,
                    cwd=child.folder,
                    env={**os.environ, **child.env},
                    stdin=subprocess.DEVNULL,
                    stdout=output or subprocess.DEVNULL,
                    stderr=output,
                    process_group=self._guard.pid,
                )

    def stop(self, *children: Child) -> None:
        stopping = {c: self._processes.pop(c) for c in children if c in self._processes}
        since = time.monotonic()
        for process in stopping.values():
            process.terminate()
        for child, process in stopping.items():
            with suppress(subprocess.TimeoutExpired):
                process.wait(since + child.grace_seconds - time.monotonic())
            process.kill()
            process.wait()

    def pid(self, child: Child) -> int:
        return self._processes[child].pid

    def wait_until(self, condition: Callable[[], object], what: str, seconds: float = 120) -> None:
        """Waits during start-up, when the death of any child is an error."""
        deadline = time.monotonic() + seconds
        while not condition():
            for child, status in self._dead():
                raise LaunchError(f"{child.describe_exit(status)}.")
            if time.monotonic() > deadline:
                raise LaunchError(f"Gave up waiting for {what} after {seconds:g} seconds.")
            time.sleep(POLL_SECONDS)

    def keep_running(self) -> NoReturn:
        """Restarts children that die, until one keeps dying."""
        while True:
            for child, status in self._dead():
                now = time.monotonic()
                deaths = [at for at in self._deaths.get(child, []) if at > now - 60]
                self._deaths[child] = [*deaths, now]
                if len(deaths) >= MAX_DEATHS_A_MINUTE:
                    raise LaunchError(f"{child.describe_exit(status)}, and keeps failing.")
                logger.warning("%s; restarting it.", child.describe_exit(status))
                self.start(child)
            time.sleep(10 * POLL_SECONDS)

    def _dead(self) -> list[tuple[Child, int]]:
        statuses = {child: process.poll() for child, process in self._processes.items()}
        return [(child, status) for child, status in statuses.items() if status is not None]
