"""Why is it waiting? Reads pods and events. Pure."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cluster.models import Event, Pod
from jobs.diagnosis.answer import LINE_LIMIT, Diagnosis, one_line, sentence
from jobs.models import Job

NO_PODS = "no-pods"
UNSEEN = "unscheduled"
UNSCHEDULABLE = "unschedulable"
THEN_IT_STARTS = "It starts by itself once that exists."


class Hindrance(NamedTuple):
    cause: str
    pattern: str  # sought in a reason and its message
    summary: str  # `{0}` stands for the pattern's group
    advice: str


HINDRANCES = [
    Hindrance(
        "missing-claim",
        r'persistentvolumeclaim "([^"]+)" (?:not found|is being deleted)',
        "The volume claim “{0}” does not exist.",
        THEN_IT_STARTS,
    ),
    Hindrance(
        "unbound-claim",
        r"unbound immediate PersistentVolumeClaims",
        "One of its volume claims has no volume yet.",
        "Check that the claim's storage class exists and can make volumes.",
    ),
    Hindrance(
        "missing-secret",
        r'secret "([^"]+)" not found',
        "The Secret “{0}” does not exist.",
        THEN_IT_STARTS,
    ),
    Hindrance(
        "missing-configmap",
        r'configmap "([^"]+)" not found',
        "The ConfigMap “{0}” does not exist.",
        THEN_IT_STARTS,
    ),
    Hindrance(
        "missing-key",
        r"couldn't find key (\S+ in \w+ \S+)",
        "There is no key {0}.",
        THEN_IT_STARTS,
    ),
    Hindrance(
        "image-name",
        r"^InvalidImageName",
        "The image name “{image}” is malformed.",
        "Clone the job, and correct the name.",
    ),
    Hindrance(
        "image-pull",
        r"^(?:ErrImagePull|ImagePullBackOff|ErrImageNeverPull)",
        "The image “{image}” cannot be pulled.",
        "Check its name and tag. A private registry needs an image pull secret.",
    ),
    Hindrance(
        "volume",
        r"^Failed(?:Mount|AttachVolume)",
        "One of its volumes cannot be mounted.",
        "The node keeps trying. A volume that only one node can use may be in use elsewhere.",
    ),
    Hindrance(
        "gated",
        r"^SchedulingGated",
        "A scheduling gate holds its pods back.",
        "The controller that set the gate, such as Kueue, lifts it when it admits them.",
    ),
    Hindrance(
        "gang",
        r"(?i)tasks in gang unschedulable|pod ?group|sibling pods",
        "Its pods must start together, and the gang scheduler has not admitted them.",
        "It starts by itself when there is room for all of them.",
    ),
]
# Other pods' names are not everybody's business.
_OTHERS = re.compile(r"(?<=already used by pod\(s\)).*|(?<=Preempted by).*")
_PREEMPTION = re.compile(r"\.? (?:no new claims to deallocate|preemption:).*")


def hindrance_of(pods: list[Pod], warnings: Mapping[str, Event]) -> Diagnosis | None:
    """`pods` are a job's active ones, and `warnings` the latest about each, by UID."""
    pending = [pod for pod in pods if pod.phase == "Pending" and not pod.facts.terminating]
    for pod in pending:
        if found := _of_pod(pod, warnings.get(pod.uid)):
            return found
    homeless = [pod for pod in pending if not pod.node_name]
    return _by_the_scheduler(homeless) if homeless else None


def of_missing_pods(job: Job, pods: list[Pod], warning: Event | None) -> Diagnosis:
    if len(pods) >= max(job.report.pods_needed, 1):
        is_starting = any(pod.phase == "Pending" for pod in pods)
        return Diagnosis("starting", f"Its pods are {'starting' if is_starting else 'not ready'}.")
    if warning:
        return _of_object(warning)
    summary = "Waiting for its pods to be created."
    return Diagnosis(NO_PODS, summary, basis=f"{NO_PODS}/{len(pods)}" if job.uid else "")


def _recognised(said: str, source: str, image: str = "") -> Diagnosis | None:
    for cause, pattern, summary, advice in HINDRANCES:
        if found := re.search(pattern, said):
            text = summary.format(*found.groups(), image=image)
            return Diagnosis(cause, text, advice, [_quoted(said)], source)
    return None


def _quoted(said: str) -> str:
    """A chain of errors ends in its cause, so a long one loses its middle."""
    line, half = " ".join(_OTHERS.sub(" …", _PREEMPTION.sub("", said)).split()), LINE_LIMIT // 2
    return one_line(line if len(line) <= LINE_LIMIT else f"{line[: half - 1]}…{line[-half:]}")


def _of_pod(pod: Pod, warning: Event | None) -> Diagnosis | None:
    facts, source = pod.facts, f"Kubernetes, about {pod.name}"
    stuck = next((each for each in facts.containers if each.trouble), None)
    said = f"{facts.status.removeprefix('Init:')}: {facts.message}".rstrip(": ")
    if found := _recognised(said, source, stuck.image if stuck else ""):
        return found
    if not pod.node_name:
        return None
    if facts.message:
        summary = sentence(f"Its container cannot be started: {_quoted(facts.message)}")
        return Diagnosis("container", summary, evidence=[_quoted(said)], source=source)
    has_begun = any(each.state.running or each.state.terminated for each in facts.containers)
    if not warning or has_begun or warning.reason == "FailedScheduling":
        return None
    said = f"{warning.reason}: {warning.message}"
    summary = sentence(f"Its node cannot set it up: {_quoted(warning.message)}")
    unknown = Diagnosis("setup", summary, evidence=[_quoted(said)], source=source, is_certain=False)
    return _recognised(said, source) or unknown


def _of_object(warning: Event) -> Diagnosis:
    source = f"Kubernetes, about {warning.subject_kind} {warning.subject_name}"
    said = f"{warning.reason}: {warning.message}"
    if not warning.reason.startswith(("FailedCreate", "FailedToCreate")):
        summary = sentence(f"Its operator reports: {_quoted(warning.message)}")
        unknown = Diagnosis("operator", summary, evidence=[_quoted(said)], source=source)
        return _recognised(said, source) or unknown
    why = warning.message.partition("is forbidden: ")[2] or warning.message
    summary = sentence(f"Kubernetes refuses to create its pods: {_quoted(why)}")
    advice = "Its controller keeps trying, so it starts by itself once that is put right."
    return Diagnosis("pods-refused", summary, advice, [_quoted(said)], source)


def _by_the_scheduler(homeless: Sequence[Pod]) -> Diagnosis:
    judged = next((pod for pod in homeless if pod.facts.message), None)
    if judged is None:
        return Diagnosis(UNSEEN, "Waiting for the scheduler.", basis=f"{UNSEEN}/{homeless[0].uid}")
    said = _quoted(judged.facts.message)
    reasons = said.partition("nodes are available: ")[2] or said
    return Diagnosis(
        UNSCHEDULABLE,
        sentence(f"No node can take it yet: {reasons}"),
        "It starts by itself when one can.",
        [said],
        "The scheduler",
        basis=f"{UNSCHEDULABLE}/{judged.uid}",
    )


def out_of_patience(job: Job, seen: Diagnosis) -> Diagnosis:
    """For a wait that should have taken a moment, and has lasted."""
    if seen.cause == UNSEEN:
        summary = "No scheduler has looked at its pods."
        advice = "If it names a scheduler, check that the cluster runs one by that name."
        return replace(seen, cause="no-scheduler", summary=summary, advice=advice, is_certain=False)
    return replace(
        seen,
        cause="operator-silent",
        summary="Its operator has not created its pods, and has not said why.",
        advice=f"Ask a cluster admin whether {job.object_kind.operator} is running.",
        is_certain=False,
    )
