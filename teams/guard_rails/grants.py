from typing import Annotated

from pydantic import Field

from cluster.gateway import kubernetes
from cluster.resources import NAMESPACES
from teams import audit, namespaces
from teams.inputs import Input, ObjectName
from teams.models import Grants, Team, User

Names = Annotated[list[ObjectName], Field(max_length=100)]


class GrantsInput(Input):
    """All of a team's grants: what is left out is taken away."""

    rdma: bool = Field(
        False, title="RDMA", description="RDMA devices, and the IPC_LOCK capability."
    )
    host_paths: bool = Field(
        False,
        title="Host folders",
        description="Folders of the node, and NFS and other storage mounted without a claim.",
    )
    host_namespaces: bool = Field(
        False,
        title="Host network, processes and IPC",
        description="Also ports on the node, and Services that are open outside the cluster.",
    )
    privileged: bool = Field(
        False,
        title="Privileged containers",
        description="Any capability, and cards beyond those allocated. This is root on the node.",
    )
    any_node: bool = Field(
        False,
        title="Any node",
        description="Naming a node to bypass the scheduler, and tolerating all or system taints.",
    )
    priority_classes: Names = Field([], title="Priority classes")
    service_accounts: Names = Field(
        [],
        title="Service accounts",
        description="Spark needs its driver's, and DLRover needs default.",
    )

    @classmethod
    def of(cls, team: Team) -> "GrantsInput":
        grants = Grants.of(team.namespace)
        return cls.model_construct(**{name: getattr(grants, name) for name in cls.model_fields})


def set_grants(actor: User, team: Team, given: GrantsInput) -> GrantsInput:
    with audit.recording(actor, "team.grants", team.name, namespace=team.namespace) as details:
        actor.access.check_site_admin("change a team's guard rails")
        grants = Grants(team=team, **given.model_dump(by_alias=False))
        namespace = kubernetes().get(NAMESPACES, "", team.namespace)
        namespaces.set_pod_security(namespace, grants.pod_security_level)
        grants.save()
        granted = given.model_dump(by_alias=True, exclude_defaults=True)
        details += [name if v is True else f"{name}: {', '.join(v)}" for name, v in granted.items()]
    return given


def enforced_level(team: Team) -> str:
    stored = namespaces.mirrored().filter(name=team.namespace).first()
    labels = stored.body["metadata"].get("labels", {}) if stored else {}
    return labels.get(namespaces.POD_SECURITY_LABEL, "")
