"""Splits the requests to a service's name among its versions, through Istio.

The versions share a Service, a DestinationRule and a VirtualService of that name, as in Arena.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from django.dispatch import receiver
from pydantic import BeforeValidator, Field

from cluster.errors import NotFound
from cluster.gateway import kubernetes
from cluster.mirrors import ObjectMirror
from cluster.models import StoredObject
from cluster.resources import SERVICES, JsonObject, Resource
from core import live
from core.errors import Clash, NotAllowed, Refusal
from jobs.drafts import current_site
from jobs.kinds import values
from jobs.kinds.inference import Percent
from jobs.kinds.serving import istio
from jobs.kinds.serving.base import NAME, TYPE, VERSION
from jobs.kinds.serving.istio import DESTINATION_RULES, VIRTUAL_SERVICES
from jobs.kinds.spec import Options
from jobs.models import Job
from jobs.serving.versions import kind_of, serving_of, versions_of
from jobs.signals import about_to_remove, about_to_suspend
from jobs.status import Status
from teams import audit
from teams.access import topics_for
from teams.models import User

TOPIC = "routes"
ANSWERING = (Status.RUNNING, Status.RESTARTING)
WITHOUT_INSTANCES = (Status.SUSPENDED, Status.QUEUING)


def _without_sign(weight: Any) -> Any:
    return weight.strip().removesuffix("%").strip() or 0 if isinstance(weight, str) else weight


class Split(Options):
    weights: dict[values.Word, Annotated[Percent, BeforeValidator(_without_sign)]] = Field(
        description="Per cent by version, 100 in all. A version that is left out gets none."
    )


class RouteMirror(ObjectMirror):
    def changed(self, objects: list[StoredObject]) -> None:
        live.publish({topic for each in objects for topic in topics_for(TOPIC, each.namespace)})


class FrontMirror(RouteMirror):
    resources = [SERVICES]
    label_selector = NAME


class Shared(NamedTuple):
    """The objects of a service's name, in the order in which they can be made."""

    service: JsonObject | None
    rule: JsonObject | None
    routing: JsonObject | None


def last_seen(namespace: str, service: str) -> dict[str, int]:
    """The weights by version, if there is a split. It calls nothing."""
    found = StoredObject.objects.filter(
        source=VIRTUAL_SERVICES[0].name, namespace=namespace, name=service
    ).first()
    return istio.weights_in(found.body) if found else {}


def is_shared_front(service: JsonObject) -> bool:
    """Whether a Service leads to every version of the service that it is named for."""
    name, selector = service["metadata"]["name"], service["spec"].get("selector") or {}
    is_for_all = name in (selector.get(NAME), selector.get("serviceName"))
    is_labelled = service["metadata"].get("labels", {}).get(NAME) == name
    return is_labelled and is_for_all and not selector.keys() & {VERSION, "release"}


def why_no_split(versions: Sequence[Job]) -> str:
    """It calls nothing."""
    if routed := next((job for job in versions if not kind_of(job).takes_weights), None):
        return f"{routed.kind.title} routes its own traffic."
    if len({job.type for job in versions}) > 1:
        return "Its versions are of different types."
    if not _resources():
        return "Splitting traffic needs Istio, which this cluster does not have."
    return ""


def split(user: User, namespace: str, service: str, request: Split) -> None:
    with audit.recording(user, "service.split", service, namespace=namespace) as details:
        jobs = list(versions_of(namespace, service))
        if not all(user.access.may_control(namespace, job.owner_id) for job in jobs):
            raise NotAllowed("Only the owner of all its versions or a team admin may do that.")
        kubernetes().check_writable()
        if why := why_no_split(jobs):
            raise Clash(why)
        weights = _checked(request.weights, {serving_of(job).version: job for job in jobs})
        shared = _fetch(namespace, service)
        for found, is_ours in zip(shared, _are_ours(shared), strict=True):
            if found and not is_ours:
                raise Clash(f"The {found['kind']} “{service}” is for something else, so it stays.")
        _write(namespace, service, shared, weights, _front(jobs, weights, shared.service))
        details.append(", ".join(f"{version}: {share}%" for version, share in weights.items()))


def _checked(weights: Mapping[str, int], jobs: Mapping[str, Job]) -> dict[str, int]:
    for version, share in weights.items():
        if version not in jobs:
            known = ", ".join(jobs)
            raise Refusal(f"There is no version “{version}”. There are: {known}.", field="weights")
        if share and jobs[version].status in WITHOUT_INSTANCES:
            raise Clash(f"{version} has no instances to take {share}%.", field="weights")
    if (total := sum(weights.values())) != 100:
        raise Refusal(f"The weights add up to {total}, and have to make 100.", field="weights")
    return {version: share for version, share in weights.items() if share}


def _resources() -> tuple[Resource, Resource, Resource] | None:
    site = current_site()
    rules, routings = (site.version_of(each) for each in (DESTINATION_RULES, VIRTUAL_SERVICES))
    return (SERVICES, rules, routings) if site.serves(rules) and site.serves(routings) else None


def _fetch(namespace: str, service: str) -> Shared:
    def find(resource: Resource) -> JsonObject | None:
        with suppress(NotFound):
            return kubernetes().get(resource, namespace, service)
        return None

    resources = _resources()
    return Shared(*map(find, resources)) if resources else Shared(None, None, None)


def _are_ours(shared: Shared) -> list[bool]:
    tests = (is_shared_front, istio.only_has_versions, istio.weights_in)
    return [bool(found and test(found)) for found, test in zip(shared, tests, strict=True)]


def _front(jobs: list[Job], weights: Mapping[str, int], shared: JsonObject | None) -> JsonObject:
    """The shared Service's spec. A version that gets requests has to listen on all its ports."""
    first = jobs[0]
    query = {"labelSelector": f"{NAME}={first.service},{TYPE}={first.type}"}
    fronts = kubernetes().json("GET", SERVICES.path(first.namespace), query=query)["items"]
    ports = {
        front["metadata"]["labels"].get(VERSION): front["spec"]["ports"]
        for front in fronts
        if not is_shared_front(front)
    }
    # A version that Arena made for Istio has no Service of its own.
    wanted = {v: ports.get(v) or (shared and shared["spec"]["ports"]) for v in weights}
    numbers = {v: sorted(port["port"] for port in found or []) for v, found in wanted.items()}
    one, *others = numbers
    for version in numbers:
        if not numbers[version]:
            raise Clash(f"{version} has no Service, so its ports are unknown.", field="weights")
    for other in others:
        if numbers[other] != numbers[one]:
            said = " but ".join(f"{v} on {', '.join(map(str, numbers[v]))}" for v in (one, other))
            raise Clash(f"The versions have to listen on the same ports: {said}.", field="weights")
    kept = ("name", "port", "protocol", "targetPort")
    return {
        "selector": {NAME: first.service, TYPE: first.type, **kind_of(first).front_labels},
        "ports": [{key: port[key] for key in kept if key in port} for port in wanted[one] or []],
    }


def _write(
    namespace: str, service: str, shared: Shared, weights: dict[str, int], front: JsonObject
) -> None:
    """A subset comes before a route to it and outlasts it, or Istio would fail those requests."""
    before = istio.weights_in(shared.routing) if shared.routing else {}
    [rule] = shared.routing["spec"]["http"] if shared.routing else [{}]
    known = {each["name"]: each for each in shared.rule["spec"]["subsets"]} if shared.rule else {}
    subsets = {each["name"]: each for each in istio.subsets([*before, *weights])} | known
    specs: tuple[JsonObject, ...] = (
        {"ports": front["ports"]} if shared.service and front else front,
        {"host": service, "subsets": list(subsets.values())},
        {"http": [{**rule, "route": istio.routes(service, weights)}]},
    )
    metadata = {"name": service, "namespace": namespace, "labels": {NAME: service}}
    for resource, found, spec in zip(_resources() or (), shared, specs, strict=True):
        if found:
            unchanged = {"resourceVersion": found["metadata"]["resourceVersion"]}
            kubernetes().patch(resource, namespace, service, {"metadata": unchanged, "spec": spec})
        elif spec:
            hosts = {"hosts": [service]} if "http" in spec else {}
            kubernetes().create(resource, resource.manifest(metadata, spec=hosts | spec))


def _shared_out(weights: Mapping[str, int]) -> dict[str, int]:
    """In the same proportions, as whole numbers that make 100."""
    shares = {version: 100 * w // sum(weights.values()) for version, w in weights.items()}
    shares[max(shares, key=shares.__getitem__)] += 100 - sum(shares.values())
    return shares


def _siblings(job: Job) -> dict[str, Job]:
    others = versions_of(job.namespace, job.service).exclude(pk=job.pk)
    return {serving_of(each).version: each for each in others if kind_of(each).takes_weights}


@receiver(about_to_remove)
def _hand_over(job: Job, **_: Any) -> None:
    """The others get a departing version's requests. The last one takes the routing with it."""
    if not (job.service and kind_of(job).takes_weights):
        return
    shared, others = _fetch(job.namespace, job.service), _siblings(job)
    if not others:
        for resource, found, is_ours in zip(
            _resources() or (), shared, _are_ours(shared), strict=False
        ):
            if found and is_ours:
                kubernetes().delete(
                    resource, job.namespace, job.service, uid=found["metadata"]["uid"]
                )
        return
    weights = istio.weights_in(shared.routing) if shared.routing else {}
    if serving_of(job).version in weights.keys() - others and all(_are_ours(shared)[1:]):
        running = [version for version, each in others.items() if each.status in ANSWERING]
        starting = [v for v, each in others.items() if each.status not in WITHOUT_INSTANCES]
        left = {version: share for version, share in weights.items() if share and version in others}
        heirs = left or dict.fromkeys(running or starting or others, 1)
        _write(job.namespace, job.service, shared, _shared_out(heirs), {})


@receiver(about_to_suspend)
def _check_is_idle(job: Job, **_: Any) -> None:
    share = job.service and last_seen(job.namespace, job.service).get(serving_of(job).version)
    if share and any(each.status in ANSWERING for each in _siblings(job).values()):
        raise Clash(f"It gets {share}% of the requests. Give them to another version first.")
