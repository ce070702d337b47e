"""A kubeconfig that works with kubectl works here, for requests and for streams."""

import asyncio
import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from kubernetes.client import Configuration

from cluster import streams
from cluster.errors import ClusterError
from cluster.gateway import Kubernetes
from cluster.transport import proxy_for
from tests.support.exporter import serving

PEM = serialization.Encoding.PEM


def saying(word):
    return lambda _: (200, "text/plain", word)


@pytest.fixture
def ask(tmp_path, monkeypatch):
    """What a request and a stream get from the cluster that is described."""

    async def stream():
        async with (
            aiohttp.ClientSession() as session,
            streams.get(session, "/version", {}, patience=30) as response,
        ):
            return await response.read()

    def both(described, user=None):
        config = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": described}],
            "users": [{"name": "a", "user": user or {"token": "a"}}],
        }
        (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
        cluster = Kubernetes.from_kubeconfig(str(path))
        monkeypatch.setattr(streams, "kubernetes", lambda: cluster)
        with ThreadPoolExecutor(1) as thread:  # this one may have a loop running
            return {cluster.read("GET", "/version"), thread.submit(asyncio.run, stream()).result()}

    return both


def test_the_environments_proxy_is_not_for_loopback_and_the_kubeconfigs_is(ask, monkeypatch):
    with serving(saying(b"direct")) as server, serving(saying(b"proxied")) as proxy:
        monkeypatch.setenv("http_proxy", f"http://{proxy}")
        monkeypatch.setenv("no_proxy", "")
        assert ask({"server": f"http://{server}"}) == {b"direct"}

        monkeypatch.setenv("no_proxy", "*")
        assert ask({"server": f"http://{server}", "proxy-url": f"http://{proxy}"}) == {b"proxied"}


@pytest.mark.parametrize(("exempt", "is_proxied"), [("", True), ("a.test,192.0.2.0/24", False)])
def test_no_proxy_is_heeded(monkeypatch, exempt, is_proxied):
    monkeypatch.setenv("https_proxy", "http://proxy.test")
    monkeypatch.setenv("no_proxy", exempt)

    assert bool(proxy_for(Configuration("https://192.0.2.1", proxy=""))) == is_proxied


def issue(folder, name, issuer=None):
    """A file with its certificate and key, then its key and name. It has few extensions."""
    key, subject = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string(f"CN={name}"),
    )
    signer, above = issuer[1:] if issuer else (key, subject)
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(above, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(name != "leaf", None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(signer, hashes.SHA256())
    )
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / name).write_bytes(certificate.public_bytes(PEM) + key.private_bytes(PEM, *plain))
    return str(folder / name), key, subject


def test_only_the_named_authority_is_trusted_even_a_plain_intermediate_one(ask, tmp_path):
    root = issue(tmp_path, "root")
    middle = issue(tmp_path, "middle", root)
    leaf, stranger = issue(tmp_path, "leaf", middle)[0], issue(tmp_path, "stranger")[0]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(leaf)
    tls.load_verify_locations(stranger)
    tls.verify_mode = ssl.CERT_REQUIRED
    user = {"client-certificate": stranger, "client-key": stranger}

    with serving(saying(b"hello"), tls) as server:
        right = {
            "server": f"https://{server}",
            "certificate-authority": middle[0],
            "tls-server-name": "leaf",
        }
        assert ask(right, user) == {b"hello"}
        for wrong in ({"certificate-authority": stranger}, {"tls-server-name": "another"}):
            with pytest.raises(ClusterError, match="certificate verify failed"):
                ask(right | wrong, user)
