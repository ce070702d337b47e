import gzip
from contextlib import contextmanager

import yaml

from cluster.mirrors import registry
from cluster.models import Source
from cluster.resources import Resource
from tests.support.waiting import eventually

SETTLING_SECONDS = 120  # the API server works through large schemas one by one
CRDS = Resource(
    "apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition"
)


def minimal_crd(resource):
    """Takes any fields, and leaves the status to be written by the test."""
    version = {
        "name": resource.version,
        "served": True,
        "storage": True,
        "schema": {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        },
    }
    names = {"plural": resource.plural, "kind": resource.kind}
    spec = {"group": resource.group, "scope": "Namespaced", "names": names, "versions": [version]}
    return CRDS.manifest({"name": resource.name}, spec=spec)


def upstream_crd(folder, resource):
    return read_crd(folder / f"{resource.name}.yaml.gz")


def read_crd(file):
    return yaml.load(gzip.decompress(file.read_bytes()), yaml.CSafeLoader)


@contextmanager
def installed(kube, *crds):
    """Installs CRDs in the session's cluster until the block ends, and waits for the mirror."""
    uids = {}
    mirrored = [name for crd in crds if (name := crd["metadata"]["name"]) in registry]
    sources = Source.objects.filter(name__in=mirrored)
    with_fields = [name for name in mirrored if registry[name].optional_fields]
    try:
        for crd in crds:
            uids[crd["metadata"]["name"]] = kube.create(CRDS, crd)["metadata"]["uid"]
        eventually(
            lambda: sources.filter(state=Source.State.CURRENT).count() == len(mirrored),
            SETTLING_SECONDS,
        )
        eventually(
            lambda: not sources.filter(name__in=with_fields, schema_url="").exists(),
            SETTLING_SECONDS,
        )
        yield
    finally:
        for name, uid in uids.items():
            kube.delete(CRDS, "", name, uid=uid)
        eventually(
            lambda: sources.filter(state=Source.State.ABSENT).count() == len(mirrored),
            SETTLING_SECONDS,
        )
