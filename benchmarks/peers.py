"""The command lines that GPUDeck is compared with."""

import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.timing import Peer, timed
from launcher import programs


class Peers:
    def __init__(self, kubeconfig: Path) -> None:
        self._kubeconfig = kubeconfig
        self._home = kubeconfig.with_name("peers")
        self._home.mkdir(exist_ok=True)
        self._arena = shutil.which("arena")
        self.kubectl("", "get", "namespaces", runs=1).time()  # fills its discovery cache

    def kubectl_command(self, *arguments: str) -> list[str]:
        options = f"--kubeconfig={self._kubeconfig}", f"--cache-dir={self._home / 'kubectl'}"
        return [str(programs.find("kubectl")), *options, *arguments]

    def kubectl(self, name: str, *arguments: str, runs: int, shows: str = "") -> Peer:
        return self._peer(name, self.kubectl_command(*arguments), runs, shows)

    def arena(self, name: str, *arguments: str, runs: int, shows: str) -> Peer | None:
        """None unless it is on PATH."""
        return self._peer(name, [self._arena, *arguments], runs, shows) if self._arena else None

    def _peer(self, name: str, command: list[str], runs: int, shows: str) -> Peer:
        """`shows` must be in its output: a peer that finds nothing would be quick."""
        variables = {
            "HOME": str(self._home),
            "KUBECONFIG": str(self._kubeconfig),
            "PATH": os.pathsep.join([str(programs.find("kubectl").parent), os.environ["PATH"]]),
        }

        def run() -> None:
            done = subprocess.run(command, env=variables, capture_output=True, check=False)
            if done.returncode or shows.encode() not in done.stdout:
                raise RuntimeError(f"{name} did not show {shows}: {done.stderr[-300:].decode()}")

        return Peer(name, lambda: timed(run), runs)
