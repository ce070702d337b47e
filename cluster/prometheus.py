"""The one way to call Prometheus: at its URL, or at its Service through the API server."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cache as once
from typing import Generic, TypeVar
from urllib.parse import unquote

import msgspec
import urllib3
from django.conf import settings
from django.core.cache import cache

from cluster.errors import ClusterError, Forbidden, Unreachable
from cluster.gateway import CONNECT_SECONDS, READ_SECONDS, complaint, kubernetes, root_cause
from cluster.resources import SERVICES
from core.postgresql import give_back_connection

SEARCH_SECONDS = 60

# Arena's labels, then those of kube-prometheus and its operator, each with the usual port.
KNOWN_SERVICES = {
    "kubernetes.io/service-name=prometheus-admin": 9335,
    "kubernetes.io/service-name=prometheus-server": 9090,
    "kubernetes.io/name=Prometheus": 9090,
    "app.kubernetes.io/name=prometheus,app.kubernetes.io/part-of=kube-prometheus": 9090,
    "app=kube-prometheus-stack-prometheus": 9090,
    "operated-prometheus=true": 9090,
}
NOT_OF_A_JOB = "!gpudeck.io/job-id"  # anyone may give a job those labels

L = TypeVar("L")
Point = tuple[float, float]  # Unix time, and a value that may be NaN or infinite


class Series(msgspec.Struct, Generic[L], gc=False):
    metric: L
    value: Point = (0, 0)  # from an instant query
    values: list[Point] = []  # from a range query


class Data(msgspec.Struct, Generic[L]):
    result: list[Series[L]] = []


class Answer(msgspec.Struct, Generic[L]):
    status: str
    data: Data[L] = msgspec.field(default_factory=Data)
    error: str = ""
    warnings: list[str] = []  # some of the data may be missing


class Prometheus(ABC):
    def query(self, promql: str, labels: type[L]) -> Answer[L]:
        """`labels` is a struct of the labels to keep."""
        return self._ask("query", {"query": promql}, labels)

    def query_range(self, promql: str, labels: type[L], times: range) -> Answer[L]:
        span = {"start": str(times.start), "end": str(times[-1]), "step": str(times.step)}
        return self._ask("query_range", {"query": promql, **span}, labels)

    def _ask(self, endpoint: str, fields: dict[str, str], labels: type[L]) -> Answer[L]:
        give_back_connection()
        body = self._fetch(f"/api/v1/{endpoint}", fields)
        body = body.replace(b'"+Inf"', b'"Inf"')  # msgspec reads no plus sign
        try:
            answer = msgspec.json.decode(body, type=Answer[labels], strict=False)  # type: ignore[valid-type]
        except msgspec.DecodeError as error:
            raise ClusterError(f"The answer is not that of a Prometheus: {error}.") from error
        if answer.status != "success":
            raise ClusterError(f"Prometheus says: {answer.error}")
        return answer

    @abstractmethod
    def _fetch(self, path: str, fields: dict[str, str]) -> bytes: ...


class Direct(Prometheus):
    def __init__(
        self, url: str, token: str = "", ca_file: str = "", headers: Mapping[str, str] = {}
    ) -> None:
        try:
            parts = urllib3.util.parse_url(url)
        except urllib3.exceptions.LocationParseError:  # its text would repeat the password
            raise ClusterError("The Prometheus URL is malformed.") from None
        self._url = parts._replace(auth=None, query=None, fragment=None).url.rstrip("/")
        basic = unquote(parts.auth) if parts.auth else None
        sent = urllib3.HTTPHeaderDict(urllib3.make_headers(basic_auth=basic))
        sent.update({"Authorization": f"Bearer {token}"} if token else {})
        sent.update(headers)
        self._pool = urllib3.PoolManager(
            headers=sent,
            maxsize=8,
            ca_certs=ca_file or None,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=READ_SECONDS),
            # For a pooled connection that has died. A busy server may ask to wait for hours.
            retries=urllib3.Retry(
                total=1, allowed_methods=None, redirect=False, respect_retry_after_header=False
            ),
        )

    def _fetch(self, path: str, fields: dict[str, str]) -> bytes:
        try:
            reply = self._pool.request_encode_body(
                "POST", self._url + path, fields, encode_multipart=False
            )
        except urllib3.exceptions.HTTPError as error:
            cause = root_cause(error)
            raise Unreachable(f"Cannot reach Prometheus at {self._url}: {cause}.") from error
        if reply.status != 200:
            said = complaint(reply.data) or reply.reason
            raise ClusterError(f"Prometheus at {self._url} answered {reply.status}: {said}")
        return reply.data


class Proxied(Prometheus):
    def __init__(self, root: str) -> None:
        self._root = root

    def _fetch(self, path: str, fields: dict[str, str]) -> bytes:
        # A POST would need the right to create, and would not pass in read-only mode.
        return kubernetes().read("GET", self._root + path, query=fields)


def prometheus() -> Prometheus | None:
    """None if no URL is set and none of the known Services is there."""
    if settings.PROMETHEUS_URL:
        return _configured(settings.PROMETHEUS_URL)
    root = cache.get_or_set("prometheus-service", find_service, SEARCH_SECONDS)
    return Proxied(root) if root else None


@once
def _configured(url: str) -> Prometheus:
    return Direct(
        url, settings.PROMETHEUS_TOKEN, settings.PROMETHEUS_CA_FILE, settings.PROMETHEUS_HEADERS
    )


def find_service() -> str:
    """The API server's proxy path to the first known Service, or "" if there is none."""
    for selector, usual in KNOWN_SERVICES.items():
        query = {"labelSelector": f"{selector},{NOT_OF_A_JOB}"}
        try:
            found = kubernetes().json("GET", SERVICES.path(), query=query)
        except Forbidden:
            break
        for service in found["items"]:
            ports = [port["port"] for port in service["spec"].get("ports", [])]
            port = ports[0] if ports and usual not in ports else usual
            metadata = service["metadata"]
            return f"{SERVICES.path(metadata['namespace'], metadata['name'])}:{port}/proxy"
    return ""


def equals(label: str, value: str) -> str:
    """A matcher in which `value` stays text."""
    return f"{label}={json.dumps(value, ensure_ascii=False)}"


def one_of(label: str, values: Iterable[str]) -> str:
    """A matcher in which `values` stay text."""
    escaped = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value) for value in sorted(values))
    return f"{label}=~{json.dumps('|'.join(escaped), ensure_ascii=False)}"
