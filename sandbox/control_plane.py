"""The real etcd, API server, scheduler and controller manager."""

from base64 import b64encode
from pathlib import Path

import yaml

from launcher import loopback, programs
from launcher.private_files import private_folder, write_private
from launcher.supervisor import Child, Supervisor
from sandbox.credentials import Credentials

# Sockets in the private folder. etcd wants them shaped like host:port, and relative names stay
# within the length that a socket's path may have.
ETCD_CLIENT_URL = "unix://etcd:2379"
ETCD_PEER_URL = "unix://etcd:2380"


class ApiServer:
    """etcd and the API server alone. It keeps its port and data across `stop` and `start`."""

    def __init__(self, supervisor: Supervisor, folder: Path) -> None:
        self.supervisor = supervisor
        self.folder = private_folder(folder)
        self.credentials = Credentials.of(self.folder)
        self.port = loopback.free_port()
        self.url = f"https://{loopback.HOST}:{self.port}"
        self.kubeconfig = write_private(self.folder / "kubeconfig", self._kubeconfig())
        self.etcd = Child("etcd", self._etcd_command(), folder=self.folder)
        self.server = self._stateless("kube-apiserver", *self._server_flags())

    def start(self) -> None:
        self.launch()
        self.wait()

    def launch(self) -> None:
        self.supervisor.start(self.etcd, self.server)

    def wait(self) -> None:
        self.supervisor.wait_until(
            lambda: loopback.answers(
                f"{self.url}/readyz",
                ca_certs=self.credentials.certificate,
                headers={"Authorization": f"Bearer {self.credentials.token}"},
            ),
            "the sandbox's API server",
        )

    def stop(self) -> None:
        self.supervisor.stop(self.server, self.etcd)

    def controllers(self) -> list[Child]:
        flags = [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]
        return [
            self._stateless("kube-scheduler", *flags),
            # Simulated nodes send no heartbeat.
            self._stateless(
                "kube-controller-manager",
                *flags,
                "--controllers=*,-node-lifecycle-controller",
                f"--flex-volume-plugin-dir={self.folder / 'volume-plugins'}",
            ),
        ]

    def _stateless(self, program: str, *flags: str) -> Child:
        return Child(program, [programs.find(program), *flags], folder=self.folder, grace_seconds=0)

    def _etcd_command(self) -> list[str | Path]:
        return [
            # An etcd that was killed leaves its sockets behind, and they would block the next.
            *("/bin/sh", "-c", 'rm -f etcd:*; exec "$0" "$@"', programs.find("etcd")),
            "--data-dir=etcd",
            f"--listen-client-urls={ETCD_CLIENT_URL}",
            f"--advertise-client-urls={ETCD_CLIENT_URL}",
            f"--listen-peer-urls={ETCD_PEER_URL}",
            f"--initial-advertise-peer-urls={ETCD_PEER_URL}",
            f"--initial-cluster=default={ETCD_PEER_URL}",
            # A lone member has nobody to wait for before it elects itself.
            "--heartbeat-interval=20",
            "--election-timeout=100",
        ]

    def _server_flags(self) -> list[str]:
        certificate, key = self.credentials.certificate, self.credentials.key
        return [
            f"--etcd-servers={ETCD_CLIENT_URL}",
            f"--bind-address={loopback.HOST}",
            f"--advertise-address={loopback.HOST}",
            f"--secure-port={self.port}",
            f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={self.credentials.token_file}",
            "--anonymous-auth=false",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=TaintNodesByCondition",
            "--kubelet-preferred-address-types=InternalIP",
            f"--kubelet-certificate-authority={certificate}",
            f"--kubelet-client-certificate={certificate}",
            f"--kubelet-client-key={key}",
        ]

    def _kubeconfig(self) -> str:
        authority = b64encode(self.credentials.certificate.read_bytes()).decode()
        cluster = {"server": self.url, "certificate-authority-data": authority}
        context = {"cluster": "sandbox", "user": "admin"}
        return yaml.safe_dump(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "sandbox", "cluster": cluster}],
                "users": [{"name": "admin", "user": {"token": self.credentials.token}}],
                "contexts": [{"name": "sandbox", "context": context}],
                "current-context": "sandbox",
            }
        )
