"""Checks of the cluster, and of what GPUDeck may do there."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef
from django.utils import timezone

from cluster.gateway import Kubernetes, kubernetes
from cluster.mirrors import registry
from cluster.models import Pod, Source
from cluster.resources import Resource
from dashboard import permissions as needed
from dashboard.doctor.findings import Finding, Grade, some_of
from jobs import kinds
from jobs.models import Job
from jobs.status import Status
from teams.models import Team

REVIEWS = Resource(
    "authorization.k8s.io", "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview"
)
OPERATOR_PATIENCE = timedelta(minutes=5)


def cluster() -> Iterator[Finding]:
    version = kubernetes().json("GET", "/version")["gitVersion"]
    yield Finding(Grade.OK, f"Kubernetes {version} at {kubernetes().address}.")


def permissions() -> Iterator[Finding]:
    # A review is a POST that changes nothing, so read-only mode need not stop it.
    asker = Kubernetes.from_kubeconfig(settings.KUBECONFIG, settings.KUBE_CONTEXT)
    absent = set(Source.objects.filter(version="").values_list("name", flat=True))
    wanted = [each for each in set(needed.permissions()) if each.resource.name not in absent]
    for purpose in needed.Purpose:
        for namespace in purpose.namespaces():
            ours = (each for each in wanted if each.purpose == purpose)
            where = f"{purpose} in {namespace or 'the whole cluster'}"
            if lacking := [_words(each) for each in ours if not _may(asker, each, namespace)]:
                fix = f"Grant the rules that `gpudeck permissions` lists under {purpose}."
                yield Finding(Grade.FAIL, f"To {where}, it may not {some_of(lacking)}.", fix)
            else:
                yield Finding(Grade.OK, f"{where}.")
    if settings.WRITABLE_NAMESPACES and not settings.READ_ONLY:
        outside = Team.objects.exclude(namespace__in=settings.WRITABLE_NAMESPACES)
        if names := list(outside.values_list("namespace", flat=True)):
            fix = "Add them to the chart's rbac.namespaces."
            yield Finding(Grade.NOTE, f"Teams cannot run jobs in {some_of(names)}.", fix)


def _may(asker: Kubernetes, permission: needed.Permission, namespace: str) -> bool:
    attributes = {
        "namespace": namespace,
        "verb": permission.verb,
        "group": permission.resource.group,
        "resource": permission.resource.plural,
        "subresource": permission.subresource,
    }
    review = REVIEWS.manifest({}, spec={"resourceAttributes": attributes})
    return asker.create(REVIEWS, review)["status"]["allowed"]


def _words(permission: needed.Permission) -> str:
    return f"{permission.verb} {permission.resource.name}/{permission.subresource}".rstrip("/")


def mirror() -> Iterator[Finding]:
    sources = Source.objects.filter(name__in=registry).exclude(state=Source.State.ABSENT)
    behind = defaultdict(list)
    for source in sources:
        if not source.is_current:
            behind["stale" if source.is_stale else source.state].append(source)
        if source.unreadable:
            text = f"It skips {some_of(source.unreadable.values())}."
            yield Finding(Grade.NOTE, text, "Repair or delete those objects.")
    for state, each in behind.items():
        text = f"{state.capitalize()}: {some_of([s.name for s in each])}. {each[0].message}"
        grade = Grade.NOTE if state == Source.State.LISTING else Grade.FAIL
        yield Finding(grade, text.strip(), "See the permissions above, and the watcher's log.")
    if not sources:
        yield Finding(Grade.FAIL, "Nothing is mirrored yet.", "Read the watcher's log.")
    elif not behind:
        yield Finding(Grade.OK, f"All {len(sources)} resources are current.")


def operators() -> Iterator[Finding]:
    served = dict(Source.objects.exclude(version="").values_list("name", "version"))
    untouched = Job.objects.filter(
        ~Exists(Pod.objects.filter(job_id=OuterRef("pk"))),
        status=Status.PENDING,
        created_at__lt=timezone.now() - OPERATOR_PATIENCE,
    )
    idle = set(untouched.values_list("resource", flat=True))
    absent = set()
    for name, kind in sorted(kinds.BY_RESOURCE.items()):
        if name not in served:
            absent.add(kind.operator)
        elif name in settings.IGNORED_OPERATORS:
            yield Finding(Grade.OK, f"{name} is ignored.")
        elif name in idle and "." in kind.resources[0].group:
            yield Finding(
                Grade.NOTE,
                f"{name} is served, but a job of it has had no pods for minutes.",
                f"Check that {kind.operator} runs, or name it in GPUDECK_IGNORED_OPERATORS.",
            )
        else:
            yield Finding(Grade.OK, f"{name} {served[name]}.")
    if absent:
        fix = "Install those whose kinds you want. PyTorch and Paddle jobs need none."
        yield Finding(Grade.NOTE, f"Not installed: {'; '.join(sorted(absent))}.", fix)
