"""Reading and setting a team's quota. The page and the API both call these."""

from collections import defaultdict
from collections.abc import Iterable

from django.dispatch import Signal

from cluster.gateway import kubernetes
from cluster.models import Source
from cluster.resources import JsonObject, Resource
from core.errors import Refusal
from teams import audit
from teams.models import Team, TeamQuota, User
from teams.quotas import objects
from teams.quotas.terms import Quota

WORKLOADS = [Resource("kueue.x-k8s.io", v, "workloads", "Workload") for v in ("v1beta2", "v1beta1")]

# Sent with the `namespace` once a new quota is in force.
quota_changed = Signal()
# Sent with the `namespace` when its team stops naming a Kueue queue.
left_kueue = Signal()


def quota_of(namespace: str) -> Quota:
    stored = TeamQuota.objects.filter(team__namespace=namespace).first()
    return Quota.model_validate(stored.terms) if stored else Quota()


def quotas_of(teams: Iterable[Team]) -> dict[int, JsonObject]:
    stored = dict(TeamQuota.objects.filter(team__in=teams).values_list("team", "terms"))
    return defaultdict(Quota().model_dump, stored)


def set_quota(actor: User, team: Team, quota: Quota) -> Quota:
    """What already runs keeps running, however low the new quota is."""
    with audit.recording(actor, "quota.set", team.name, namespace=team.namespace) as details:
        actor.access.check_site_admin("set quotas")
        kubernetes().check_writable()
        previous = quota_of(team.namespace)
        if quota.kueue_queue not in ("", previous.kueue_queue):
            _check_kueue()
        quota = quota.model_copy(update={"gpus_by_user": _as_known(quota.gpus_by_user)})
        # The row comes first: Celery brings the objects in line with it if we fail half way.
        _store(team, quota)
        try:
            objects.write(team.namespace, quota)
        except Refusal:
            _store(team, previous)
            raise
        details.append(quota.model_dump_json(exclude_defaults=True))
    if previous.kueue_queue and not quota.kueue_queue:
        left_kueue.send(Team, namespace=team.namespace)
    quota_changed.send(Team, namespace=team.namespace)
    return quota


def lift_quota(team: Team) -> None:
    """Before its deletion: nobody could change the objects here afterwards."""
    if quota_of(team.namespace).allowances:
        objects.write(team.namespace, Quota())


def _store(team: Team, quota: Quota) -> None:
    TeamQuota.objects.update_or_create(team=team, defaults={"terms": quota.model_dump()})


def _check_kueue() -> None:
    if not Source.objects.filter(name=WORKLOADS[0].name).exclude(version="").exists():
        raise Refusal("Kueue is not installed in this cluster.", field="kueueQueue")


def _as_known(by_user: dict[str, int]) -> dict[str, int]:
    known = {name.lower(): name for name in User.objects.values_list("username", flat=True)}
    for name in by_user:
        if name.lower() not in known:
            raise Refusal(f"There is no user named “{name}”.", field="gpusByUser")
    return {known[name.lower()]: gpus for name, gpus in by_user.items()}
