"""How many GPUs pods have, whether they ask by resource, by annotation or by claim."""

from collections import Counter
from collections.abc import Collection

from cluster.models import Pod
from nodes.models import Attachment
from nodes.resources import gpu_units
from nodes.stacks import dra, kai

CLAIMS = "resourceclaims.resource.k8s.io"


def gpus_by_pod(pods: Collection[Pod]) -> dict[str, int]:
    """By UID. A share counts as one, and a claim counts only while it is reserved for the pod."""
    claimed = _claimed({pod.node_name for pod in pods if pod.facts.has_claims and pod.is_active})
    return {
        pod.uid: gpu_units(pod.facts.requests) or _fractions(pod) or claimed[pod.uid]
        for pod in pods
    }


def asks_indirectly(pod: Pod) -> bool:
    return pod.facts.has_claims or bool(_fractions(pod))


def _fractions(pod: Pod) -> int:
    return kai.fractions_asked(pod.facts.scheduler, pod.facts.annotations)


def _claimed(node_names: set[str]) -> Counter[str]:
    claims = Attachment.objects.filter(source=CLAIMS, node_name__in=node_names - {""})
    return Counter(
        user["uid"]
        for claim in claims.values_list("body", flat=True)
        for user in claim["status"].get("reservedFor", [])
        for _ in dra.gpus_given(claim)
    )
