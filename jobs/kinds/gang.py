"""Starting all of a job's pods together, through whichever gang scheduler the cluster has."""

from cluster.resources import Resource
from jobs.kinds.base import Manifest, PodSet, Site
from jobs.kinds.options import CommandSpec

VOLCANO_GROUPS = Resource("scheduling.volcano.sh", "v1beta1", "podgroups", "PodGroup")
COSCHEDULING_GROUPS = Resource("scheduling.x-k8s.io", "v1alpha1", "podgroups", "PodGroup")
ALIBABA = "pod-group.scheduling.sigs.k8s.io"


def notes(site: Site) -> dict[str, str]:
    queue = {"enableQueue": "Only a cluster that runs kube-queue acts on this."}
    if site.serves(VOLCANO_GROUPS) or site.serves(COSCHEDULING_GROUPS):
        return queue
    why = "This cluster has no PodGroups, so only Alibaba Cloud's scheduler would act on this."
    return {**queue, "gang": why}


def join(spec: CommandSpec, site: Site, pod_sets: list[PodSet]) -> list[Manifest]:
    """Marks the templates as one gang, and returns the group's object if it needs one."""
    name = f"{spec.name}-gang"
    size = sum(pod_set.replicas for pod_set in pod_sets if not pod_set.comes_later)
    by_volcano = site.serves(VOLCANO_GROUPS) and spec.scheduler_name in (None, "volcano")
    resource = VOLCANO_GROUPS if by_volcano else COSCHEDULING_GROUPS
    for pod_set in pod_sets:
        metadata = pod_set.template.setdefault("metadata", {})
        labels = metadata.setdefault("labels", {})
        if by_volcano:
            metadata.setdefault("annotations", {})["scheduling.k8s.io/group-name"] = name
            pod_set.template["spec"]["schedulerName"] = "volcano"
        elif site.serves(resource):
            labels["scheduling.x-k8s.io/pod-group"] = name
        else:
            labels |= {f"{ALIBABA}/name": name, f"{ALIBABA}/min-available": str(size)}
    group = resource.manifest(site.metadata(spec, name), spec={"minMember": size})
    return [Manifest(resource, group)] if site.serves(resource) else []
