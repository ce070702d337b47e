"""What the kinds of Kubeflow's training operator have in common."""

from datetime import datetime
from typing import ClassVar

import msgspec

from cluster.objects import Condition, Shape
from cluster.resources import JsonObject
from jobs.kinds.base import Kind, S
from jobs.kinds.conditions import first_true
from jobs.kinds.templates import Template
from jobs.status import Report, Status

STATUS_BY_CONDITION = {
    "Failed": Status.FAILED,
    "Succeeded": Status.SUCCEEDED,
    "Suspended": Status.SUSPENDED,
    "Restarting": Status.RESTARTING,
    "Running": Status.RUNNING,
    "Queuing": Status.QUEUING,
}


class _Replicas(Shape):
    template: Template
    replicas: int = 1


class _Status(Shape):
    conditions: list[Condition] | None = None
    start_time: datetime | None = None


def replicas(count: int, template: JsonObject) -> JsonObject:
    return {"replicas": count, "restartPolicy": "Never", "template": template}


class KubeflowKind(Kind[S]):
    replica_specs: ClassVar[str]  # the key of the role map under `spec`

    role_label = "training.kubeflow.org/replica-type"
    index_label = "training.kubeflow.org/replica-index"

    def report(self, body: JsonObject) -> Report:
        spec = body["spec"]
        roles = msgspec.convert(spec[self.replica_specs], dict[str, _Replicas]).values()
        state = msgspec.convert(body.get("status") or {}, _Status)
        pods = sum(role.replicas for role in roles)
        priorities = (role.template.spec.priority_class_name for role in roles)
        return msgspec.structs.replace(
            first_true(state.conditions or [], STATUS_BY_CONDITION) or Report(),
            pods_needed=min(pods, spec.get("elasticPolicy", {}).get("minReplicas", pods)),
            requested_gpus=sum(role.replicas * role.template.gpus for role in roles),
            priority=next(filter(None, priorities), ""),
            started_at=state.start_time,
        )
