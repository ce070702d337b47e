"""The one way to call Kubernetes. Objects are dicts, and failures are `ClusterError`s."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import msgspec
import urllib3
import yaml
from django.conf import settings
from kubernetes import client, config

from cluster.errors import ClusterError, Conflict, Forbidden, NotFound, Unreachable, error_for
from cluster.resources import JsonObject, Resource

CONNECT_SECONDS = 3
READ_SECONDS = 30

Query = Mapping[str, str | int]


class Status(msgspec.Struct):
    code: int = 500
    message: str = ""


class Kubernetes:
    def __init__(self, configuration: client.Configuration, *, read_only: bool = False) -> None:
        # One more try for reads, since a pooled connection may have died unnoticed.
        configuration.retries = urllib3.Retry(
            total=1, allowed_methods=["GET"], redirect=False, respect_retry_after_header=False
        )
        configuration.keep_alive = True
        configuration.connection_pool_maxsize = 64
        self.address: str = configuration.host
        self.read_only = read_only
        self.configuration = configuration
        self._api = client.ApiClient(configuration)

    @classmethod
    def from_kubeconfig(
        cls, path: str, context: str = "", *, read_only: bool = False
    ) -> "Kubernetes":
        """With an empty path, uses the service account of the pod that we run in."""
        configuration = client.Configuration()
        try:
            if path:
                config.load_kube_config(path, context or None, configuration, persist_config=False)
            else:
                config.load_incluster_config(configuration)
        except (TypeError, AttributeError) as error:  # how the client meets YAML of another shape
            raise ClusterError(f"{path} is not a kubeconfig.") from error
        except (config.ConfigException, yaml.YAMLError, OSError, ValueError) as error:
            source = f"the kubeconfig {path}" if path else "in-cluster credentials"
            raise ClusterError(f"Cannot use {source}: {' '.join(str(error).split())}") from error
        return cls(configuration, read_only=read_only)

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
        request = self._api.param_serialize(
            method,
            path,
            query_params=list((query or {}).items()),
            header_params={"Content-Type": "application/json", **(headers or {})},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            reply = self._api.call_api(*request, _request_timeout=(CONNECT_SECONDS, patience))
            with reply.response as response:
                if response.status >= 300:
                    raise failure(response.status, response.data)
                yield response
        except (urllib3.exceptions.HTTPError, client.ApiException) as error:
            cause = root_cause(error)
            raise Unreachable(f"Cannot reach Kubernetes at {self.address}: {cause}.") from error

    def credentials(self) -> dict[str, str]:
        """Headers for a request by another client. Renewing a token may block."""
        return self._api.param_serialize("GET", "/", auth_settings=["BearerToken"])[2]

    def check_writable(self) -> None:
        if self.read_only:
            raise Forbidden("GPUDeck runs read-only, so it changes nothing in the cluster.")


def failure(code: int, body: bytes) -> ClusterError:
    try:
        message = msgspec.json.decode(body, type=Status).message
    except msgspec.DecodeError:  # a proxy's page, or the plain text of an unknown path
        message = body[:200].decode(errors="replace").strip()
    return error_for(code, message)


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
