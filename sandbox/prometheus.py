import secrets
from pathlib import Path
from typing import Any

import bcrypt
import urllib3
import yaml

from launcher import loopback, programs
from launcher.private_files import private_folder, write_private
from launcher.supervisor import Child, Supervisor

USER = "gpudeck"


class Prometheus:
    """A real Prometheus that scrapes one `host:port`. `url` includes its credentials."""

    def __init__(
        self,
        supervisor: Supervisor,
        folder: Path,
        target: str,
        scrape_seconds: int = 2,
        **scrape_options: Any,
    ) -> None:
        self.supervisor = supervisor
        folder = private_folder(folder)
        self.address = f"{loopback.HOST}:{loopback.free_port()}"
        self.password = secrets.token_hex(16)
        self.url = f"http://{USER}:{self.password}@{self.address}"

        scrape = {
            "job_name": "dcgm-exporter",
            "scrape_interval": f"{scrape_seconds}s",
            # The target's port changes from start to start; its series should not.
            "static_configs": [{"targets": [target], "labels": {"instance": "dcgm-exporter"}}],
            **scrape_options,
        }
        # The password is random, so a slow hash would add nothing.
        hashed = bcrypt.hashpw(self.password.encode(), bcrypt.gensalt(rounds=4)).decode()
        write_private(folder / "prometheus.yml", yaml.safe_dump({"scrape_configs": [scrape]}))
        write_private(folder / "web.yml", yaml.safe_dump({"basic_auth_users": {USER: hashed}}))
        command: list[str | Path] = [
            programs.find("prometheus"),
            "--web.config.file=web.yml",
            f"--web.listen-address={self.address}",
            f"--query.lookback-delta={15 * scrape_seconds}s",
            "--storage.tsdb.retention.size=1GB",
        ]
        self.server = Child("prometheus", command, folder=folder)

    def start(self) -> None:
        self.launch()
        self.wait()

    def launch(self) -> None:
        self.supervisor.start(self.server)

    def wait(self) -> None:
        headers = urllib3.make_headers(basic_auth=f"{USER}:{self.password}")
        self.supervisor.wait_until(
            lambda: loopback.answers(f"http://{self.address}/-/ready", headers=headers),
            "the sandbox's Prometheus",
        )

    def stop(self) -> None:
        self.supervisor.stop(self.server)
