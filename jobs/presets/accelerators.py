"""Accelerator profiles: folders and variables for each container that requests a resource."""

from copy import deepcopy
from typing import Annotated, Literal

from django.db.models import QuerySet
from pydantic import Field

from cluster.models import StoredObject
from cluster.resources import JsonObject
from core.errors import NotAllowed, Refusal
from jobs.importing.renaming import mappings_in
from jobs.kinds import BY_RESOURCE, values
from jobs.kinds.base import Manifest
from jobs.kinds.equipment import Equipment
from jobs.kinds.pods import environment
from jobs.kinds.spec import Options, option
from jobs.presets.models import AcceleratorProfile
from teams import audit, namespaces
from teams.models import User

VOLUME_PREFIX = "gpudeck-accelerator-"
LEVELS_WITHOUT_HOST_FOLDERS = ("baseline", "restricted")


class AcceleratorVolume(Options):
    host_path: Annotated[values.Folder, option("On the node")]
    mount_path: Annotated[values.Folder | None, option("Mounted at")] = None
    access: Annotated[Literal["ReadOnly", "ReadWrite"], option("Access")] = "ReadOnly"


class Profile(Options):
    resource: Annotated[values.LabelKey, option("Resource", example="nvidia.com/gpu", wide=True)]
    volumes: Annotated[
        list[AcceleratorVolume],
        Field(max_length=50),
        option("Host folders", about="By default at the same path, and read-only."),
    ] = []
    envs: Annotated[
        dict[values.VariableName, values.Text],
        option("Variables", about="Whoever sees a job sees these, so put no secret here."),
    ] = {}


def profiles_for(user: User) -> QuerySet[AcceleratorProfile]:
    user.access.check_site_admin("manage accelerator profiles")
    return AcceleratorProfile.objects.all()


def save(user: User, given: Profile) -> AcceleratorProfile:
    """Replaces the resource's profile, if it has one."""
    with audit.recording(user, "accelerator.save", given.resource) as details:
        profiles = profiles_for(user)
        if not (given.volumes or given.envs):
            raise Refusal("A profile needs a folder or a variable to add.")
        details += [volume.host_path for volume in given.volumes]
        return profiles.update_or_create({"terms": given.model_dump()}, resource=given.resource)[0]


def delete(user: User, profile: AcceleratorProfile) -> None:
    with audit.recording(user, "accelerator.delete", profile.resource):
        profiles_for(user).filter(pk=profile.pk).delete()


def refusing_host_folders() -> QuerySet[StoredObject]:
    level = f"body__metadata__labels__{namespaces.POD_SECURITY_LABEL}__in"
    return namespaces.mirrored().filter(**{level: LEVELS_WITHOUT_HOST_FOLDERS}).order_by("name")


def equip(main: Manifest) -> None:
    """Call it after the policy, since what an admin adds needs no grant."""
    if not (rows := list(AcceleratorProfile.objects.all())):
        return
    if _names_our_volumes(main.body):  # or a job could mount their folders on terms of its own
        raise NotAllowed(f"Volume names that start with {VOLUME_PREFIX} are reserved. Remove them.")
    namespace = main.body["metadata"]["namespace"]
    for row in rows:
        equipment = _equipment(row)
        is_added = BY_RESOURCE[main.resource.name].equip(main.body, equipment)
        if is_added and equipment.volumes and refusing_host_folders().filter(name=namespace):
            raise Refusal(
                f"The accelerator profile for {row.resource} adds host folders, which Pod Security "
                f"refuses in {namespace}. A site admin has to change one of the two."
            )


def unequipped(manifests: list[Manifest]) -> list[Manifest]:
    """Copies without what today's profiles add, for when the policy judges a job again."""
    copies = deepcopy(manifests)
    for equipment in map(_equipment, AcceleratorProfile.objects.all()):
        for mapping in list(mappings_in(copies[0].body)):
            equipment.take_from(mapping)
    return copies


def _names_our_volumes(body: JsonObject) -> bool:
    # An operator written in Go reads `Name` as `name`.
    return any(
        key.casefold() == "name" and str(value).startswith(VOLUME_PREFIX)
        for mapping in mappings_in(body)
        for key, value in mapping.items()
    )


def _equipment(row: AcceleratorProfile) -> Equipment:
    profile = Profile.model_validate(row.terms)
    named = {f"{VOLUME_PREFIX}{row.pk}-{n}": each for n, each in enumerate(profile.volumes)}
    mounts = [
        {
            "name": name,
            "mountPath": volume.mount_path or volume.host_path,
            "readOnly": volume.access == "ReadOnly",
        }
        for name, volume in named.items()
    ]
    volumes = [
        {"name": name, "hostPath": {"path": each.host_path, "type": ""}}  # as Kubernetes stores it
        for name, each in named.items()
    ]
    return Equipment(row.resource, environment(profile.envs, {}), mounts, volumes)
