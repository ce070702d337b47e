"""From imported objects to the manifests of one particular job."""

import msgspec

from cluster.resources import SERVICES, JsonObject
from core.errors import Refusal
from jobs import kinds
from jobs.importing.renaming import mappings_in, rename
from jobs.importing.spec import ManifestSpec
from jobs.kinds.base import UNBOUNDED, Family, Manifest, Site
from jobs.kinds.options import MOST_GPUS, MOST_WORKERS
from jobs.status import Report
from nodes.resources import gpu_units

MOST_PODS = 4 * MOST_WORKERS  # no form has more roles that can be counted
ASSIGNED_TO_SERVICES = ("clusterIP", "clusterIPs")


def build(spec: ManifestSpec, site: Site) -> list[Manifest]:
    manifests = spec.objects()
    rename(manifests, spec.name)
    resource, main = manifests[0]
    kind = kinds.BY_RESOURCE[resource.name]
    kind.forget_generated(main)
    # Reading it back checks the types of what the kind has copied from the object.
    _check_size(msgspec.json.decode(msgspec.json.encode(kind.report(main)), type=Report))
    _check_growth(main)
    of_pods = kind.pod_metadata(main, site)
    for _, body in manifests:
        body["metadata"]["namespace"] = spec.namespace
    for metadata in [*(body["metadata"] for _, body in manifests), *of_pods]:
        for part, marks in site.marks(spec).items():
            metadata.setdefault(part, {}).update(marks)
        if kinds.BY_TYPE[spec.type].family == Family.TRAINING:  # it makes a version of its own
            metadata["labels"].pop("modelVersion", None)
    for mapping in mappings_in([body for _, body in manifests]):
        if "matchLabels" in mapping:  # a copy of one of our jobs selects the original's pods
            _replace_present(mapping["matchLabels"], site.labels)
    for resource, body in manifests:
        if resource == SERVICES:
            _confine(body["spec"], site.labels if of_pods else {})
    return manifests


def _replace_present(selector: JsonObject, labels: dict[str, str]) -> None:
    selector.update({key: value for key, value in labels.items() if key in selector})


def _confine(service: JsonObject, labels: dict[str, str]) -> None:
    """A job's Service leads to that job's pods, and to nobody else's."""
    if not labels:
        raise Refusal("This kind of job cannot come with a Service: its pods cannot be labelled.")
    service.setdefault("selector", {}).update(labels)
    if service.get("clusterIP") != "None":
        for field in ASSIGNED_TO_SERVICES:
            service.pop(field, None)


def _check_size(report: Report) -> None:
    for group in report.groups:
        if not 0 <= group.count <= MOST_WORKERS:
            allowed = f"A role may have 0 to {MOST_WORKERS:,}."
            raise Refusal(f"The role {group.role} has {group.count:,} pods. {allowed}")
        for name, amount in group.requests.items():
            if not 0 <= amount < 2**63:
                raise Refusal(f"No pod can have {amount:g} of {name}, as {group.role} asks.")
        if gpu_units(group.requests) > MOST_GPUS:
            raise Refusal(f"A pod may have {MOST_GPUS} GPUs, and {group.role} asks for more.")
    if sum(group.count for group in report.groups) > MOST_PODS:
        raise Refusal(f"A job may have at most {MOST_PODS:,} pods.")


def _check_growth(main: JsonObject) -> None:
    for mapping in mappings_in(main["spec"]):
        for key in ("maxReplicas", "maxReplicaCount"):
            most = mapping.get(key)
            if isinstance(most, int | float) and most > MOST_WORKERS and most != UNBOUNDED:
                raise Refusal(f"{key} is {most:,}. A role may have 0 to {MOST_WORKERS:,} pods.")
