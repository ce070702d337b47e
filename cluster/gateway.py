"""The one way to call Kubernetes. Objects are dicts, and failures are `ClusterError`s."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from http import HTTPStatus
from typing import Any

import msgspec
import urllib3
import yaml
from django.conf import settings
from kubernetes import client, config

from cluster import transport
from cluster.errors import ClusterError, Conflict, Forbidden, NotFound, Unreachable, error_for
from cluster.resources import JsonObject, Resource
from core.postgresql import give_back_connection

CONNECT_SECONDS = 3
READ_SECONDS = 30
RELOAD_SECONDS = 1.0
TRIES = 4  # of a request that the API server is too busy for
LONGEST_PAUSE_SECONDS = 2
# A starting API server says this too, for the moment until it has read its roles.
LACKS_A_ROLE = re.compile(rb" cannot \w+ (resource|path) ")
STARTING_SECONDS = 1

Query = Mapping[str, str | int]


class Status(msgspec.Struct):
    code: int = 500
    message: str = ""


class Kubernetes:
    def __init__(
        self,
        configuration: client.Configuration,
        *,
        read_only: bool = False,
        reload: Callable[[], client.Configuration] | None = None,
    ) -> None:
        self.address: str = configuration.host
        self.read_only = read_only
        self._reload = reload
        self._reloading = threading.Lock()
        self._reloaded_at = -RELOAD_SECONDS
        self._api = _client_for(configuration)

    @classmethod
    def from_kubeconfig(
        cls, path: str, context: str = "", *, read_only: bool = False
    ) -> "Kubernetes":
        """With an empty path, uses the service account of the pod that we run in."""
        load = partial(_load, path, context)
        return cls(load(), read_only=read_only, reload=load)

    @property
    def configuration(self) -> client.Configuration:
        return self._api.configuration

    def get(self, resource: Resource, namespace: str, name: str) -> JsonObject:
        return self.json("GET", resource.path(namespace, name))

    def create(self, resource: Resource, manifest: JsonObject) -> JsonObject:
        path = resource.path(manifest["metadata"].get("namespace", ""))
        return self.json("POST", path, query={"fieldValidation": "Strict"}, body=manifest)

    def patch(
        self,
        resource: Resource,
        namespace: str,
        name: str,
        changes: JsonObject,
        part: str = "",
        *,
        dry_run: bool = False,
    ) -> JsonObject:
        """Merges `changes` into the object, or into a subresource such as its status."""
        path = resource.path(namespace, name, part)
        headers = {"Content-Type": "application/merge-patch+json"}
        query = {"dryRun": "All", "fieldValidation": "Strict"} if dry_run else {}
        return self.json("PATCH", path, query=query, body=changes, headers=headers)

    def delete(self, resource: Resource, namespace: str, name: str, *, uid: str) -> None:
        """Deletes this very object and what it owns, never a later one of the same name."""
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
        try:
            self.json("DELETE", resource.path(namespace, name), body=options)
        except (NotFound, Conflict):
            return

    def json(self, method: str, path: str, **options: Any) -> JsonObject:
        try:
            return msgspec.json.decode(self.read(method, path, **options))
        except msgspec.DecodeError as error:
            raise Unreachable(f"Kubernetes sent an unreadable reply: {error}.") from error

    def read(self, method: str, path: str, **options: Any) -> bytes:
        with self.open(method, path, **options) as response:
            return response.data

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: JsonObject | None = None,
        headers: Mapping[str, str] | None = None,
        patience: float = READ_SECONDS,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """Yields a successful response, unread. `patience` bounds each silence, not the whole."""
        if method != "GET":
            self.check_writable()
        request = {
            "query_params": list((query or {}).items()),
            "header_params": {"Content-Type": "application/json", **(headers or {})},
            "body": body,
        }
        try:
            with closing(self._send(method, path, request, patience)) as response:
                if response.status >= 300:
                    raise failure(response.status, response.data)
                yield response
        except (urllib3.exceptions.HTTPError, client.ApiException) as error:
            cause = root_cause(error)
            raise Unreachable(f"Cannot reach Kubernetes at {self.address}: {cause}.") from error

    def _send(
        self, method: str, path: str, request: JsonObject, patience: float
    ) -> urllib3.BaseHTTPResponse:
        """Repeats a request that was turned away unread, which is safe even for a write."""
        give_back_connection()
        refusals: Counter[int] = Counter()
        while True:
            call = self._api.param_serialize(method, path, auth_settings=["BearerToken"], **request)
            reply = self._api.call_api(*call, _request_timeout=(CONNECT_SECONDS, patience))
            response, pause = reply.response, reply.response.headers.get("Retry-After", "")
            refusals[response.status] += 1
            match response.status, refusals[response.status]:
                case HTTPStatus.UNAUTHORIZED, 1:
                    self.renew()
                case HTTPStatus.FORBIDDEN, 1 if LACKS_A_ROLE.search(response.data):
                    time.sleep(STARTING_SECONDS)
                case HTTPStatus.TOO_MANY_REQUESTS, tries if tries < TRIES and pause.isdecimal():
                    time.sleep(min(int(pause), LONGEST_PAUSE_SECONDS))
                case _:
                    return response
            response.drain_conn()

    def renew(self) -> None:
        """Reads the credentials again, since whatever rotates them may have written new ones."""
        with self._reloading, suppress(ClusterError):
            if self._reload and time.monotonic() - self._reloaded_at >= RELOAD_SECONDS:
                self._reloaded_at = time.monotonic()
                configuration = self._reload()
                if configuration.host == self.address:  # the current context may have changed
                    self._api = _client_for(configuration)

    def credentials(self) -> dict[str, str]:
        """Headers for a request by another client. Renewing a token may block."""
        return self._api.param_serialize("GET", "/", auth_settings=["BearerToken"])[2]

    def check_writable(self) -> None:
        if self.read_only:
            raise Forbidden("GPUDeck runs read-only, so it changes nothing in the cluster.")


def _load(path: str, context: str) -> client.Configuration:
    configuration = client.Configuration(proxy="", no_proxy="")
    try:
        if path:
            config.load_kube_config(path, context or None, configuration, persist_config=False)
        else:
            config.load_incluster_config(configuration)
        configuration.proxy = transport.proxy_for(configuration)
        transport.tls_for(configuration)  # to report a bad certificate now
    except (TypeError, AttributeError) as error:  # how the client meets YAML of another shape
        raise ClusterError(f"{path} is not a kubeconfig.") from error
    except (config.ConfigException, yaml.YAMLError, OSError, ValueError) as error:
        source = f"the kubeconfig {path}" if path else "in-cluster credentials"
        raise ClusterError(f"Cannot use {source}: {' '.join(str(error).split())}") from error
    return configuration


def _client_for(configuration: client.Configuration) -> client.ApiClient:
    # One more try for reads, since a pooled connection may have died unnoticed.
    configuration.retries = urllib3.Retry(
        total=1, allowed_methods=["GET"], redirect=False, respect_retry_after_header=False
    )
    configuration.keep_alive = True
    configuration.connection_pool_maxsize = 64
    api = client.ApiClient(configuration)
    api.rest_client.pool_manager.connection_pool_kw.update(
        ssl_context=transport.tls_for(configuration), ca_certs=None, cert_file=None, key_file=None
    )
    return api


def failure(code: int, body: bytes) -> ClusterError:
    return error_for(code, complaint(body))


def complaint(body: bytes) -> str:
    """What a failed reply says, whether Kubernetes wrote it, Prometheus, or a proxy between."""
    with suppress(msgspec.DecodeError):
        match msgspec.json.decode(body):
            case {"message": str(text)} | {"error": str(text)}:
                return text
    return body[:200].decode(errors="replace").strip()


def root_cause(error: BaseException) -> str:
    """The few words, such as "Connection refused", at the bottom of a chain of network errors."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


@cache
def kubernetes() -> Kubernetes:
    return Kubernetes.from_kubeconfig(
        settings.KUBECONFIG, settings.KUBE_CONTEXT, read_only=settings.READ_ONLY
    )
