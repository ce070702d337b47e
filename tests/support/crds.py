import gzip
from contextlib import contextmanager

import yaml

from cluster.mirrors import registry
from cluster.models import Source
from cluster.resources import Resource
from tests.support.waiting import eventually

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
    text = gzip.decompress((folder / f"{resource.name}.yaml.gz").read_bytes())
    return yaml.load(text, yaml.CSafeLoader)


@contextmanager
def installed(kube, crd):
    """Installs a CRD in the session's cluster until the block ends, and waits for the mirror."""
    name = crd["metadata"]["name"]
    uid = kube.create(CRDS, crd)["metadata"]["uid"]
    mirror = registry.get(name)
    try:
        if mirror:
            eventually(lambda: Source.objects.get(name=name).state == Source.State.CURRENT)
        if mirror and mirror.optional_fields:
            eventually(lambda: Source.objects.get(name=name).schema_url)
        yield
    finally:
        kube.delete(CRDS, "", name, uid=uid)
        if mirror:
            eventually(lambda: Source.objects.get(name=name).state == Source.State.ABSENT)
