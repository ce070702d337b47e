from pathlib import Path

from launcher import loopback, programs
from launcher.supervisor import Child, Supervisor
from sandbox.control_plane import ApiServer
from sandbox.prometheus import Prometheus


class Sandbox:
    """The whole local cluster: control plane, simulated nodes and Prometheus."""

    def __init__(self, supervisor: Supervisor, folder: Path) -> None:
        self.supervisor = supervisor
        self.api = ApiServer(supervisor, folder)
        self.nodes_port = loopback.free_port()
        credentials = self.api.credentials
        self.prometheus = Prometheus(
            supervisor,
            folder / "prometheus",
            f"{loopback.HOST}:{self.nodes_port}",
            scheme="https",
            tls_config={
                "ca_file": str(credentials.certificate),
                "cert_file": str(credentials.certificate),
                "key_file": str(credentials.key),
            },
        )
        try:
            bubblewrap = str(programs.find("bwrap"))
        except programs.MissingProgramError:
            bubblewrap = "bwrap"  # The nodes still work; each pod's log says what is missing.
        arguments = [self.api.url, str(self.nodes_port), bubblewrap]
        self.nodes = Child.python("nodes", "sandbox.simulator", *arguments, folder=self.api.folder)

    def start(self) -> None:
        self.launch()
        self.wait()

    def launch(self) -> None:
        self.api.launch()
        self.prometheus.launch()

    def wait(self) -> None:
        self.api.wait()
        self.supervisor.start(self.nodes, *self.api.controllers())
        self.supervisor.wait_until(
            lambda: loopback.is_listening(self.nodes_port), "the sandbox's nodes"
        )
        self.prometheus.wait()
