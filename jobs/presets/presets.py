"""Resource presets: named sizes of a worker, for the whole site or for one team."""

from typing import Annotated

from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from core.errors import Clash
from jobs.kinds import options, values
from jobs.kinds.spec import Options, option
from jobs.presets.models import Preset
from jobs.presets.templates import Title, of_teams_seen_by
from teams import audit
from teams.models import Team, User
from teams.teams import get_team

MOST = 24  # for the site, and for each team


class PresetInput(Options):
    name: Annotated[Title, option("Name", example="Half a node", wide=True)]
    namespace: values.Namespace | None = None
    gpu_count: options.Gpus = 0
    gpu_model: Annotated[
        values.LabelValue | None, option("GPU model", example="Any", suggest="gpu-models")
    ] = None
    cpu: options.Cpu = None
    memory: options.Memory = None


def visible_to(user: User) -> QuerySet[Preset]:
    return Preset.objects.filter(of_teams_seen_by(user) | Q(team=None)).select_related("team")


def offered_in(user: User, namespace: str) -> QuerySet[Preset]:
    return visible_to(user).filter(Q(team=None) | Q(team__namespace=namespace))


def get_preset(user: User, preset_id: int) -> Preset:
    return get_object_or_404(visible_to(user), pk=preset_id)


def save(user: User, given: PresetInput) -> Preset:
    """Replaces one of the same name."""
    team = get_team(user, given.namespace) if given.namespace else None
    with audit.recording(user, "preset.save", given.name, namespace=given.namespace or ""):
        _check_keeper(user, team)
        others = Preset.objects.filter(team=team)
        if others.exclude(name=given.name).count() >= MOST:
            raise Clash(f"There are {MOST} presets already. Delete one first.")
        preset = others.filter(name=given.name).first() or Preset(team=team, name=given.name)
        preset.resources = given.model_dump(exclude={"name", "namespace"})
        preset.save()
    return preset


def delete(user: User, preset: Preset) -> None:
    namespace = preset.team.namespace if preset.team else ""
    with audit.recording(user, "preset.delete", preset.name, namespace=namespace):
        _check_keeper(user, preset.team)
        preset.delete()


def _check_keeper(user: User, team: Team | None) -> None:
    if team:
        user.access.check_team_admin(team.namespace, "change its presets")
    else:
        user.access.check_site_admin("change the site's presets")
