"""What the kinds of Kubeflow's training operator have in common."""

from datetime import datetime
from typing import ClassVar

import msgspec

from cluster.objects import Condition, Shape
from cluster.resources import JsonObject
from jobs.kinds.base import Kind, PodSet, S
from jobs.kinds.conditions import first_true
from jobs.status import Report, Status

STATUS_BY_CONDITION = {
    "Failed": Status.FAILED,
    "Succeeded": Status.SUCCEEDED,
    "Suspended": Status.SUSPENDED,
    "Restarting": Status.RESTARTING,
    "Running": Status.RUNNING,
    "Queuing": Status.QUEUING,
}


class _Status(Shape):
    conditions: list[Condition] | None = None
    start_time: datetime | None = None


def replicas(count: int, template: JsonObject) -> JsonObject:
    return {"replicas": count, "restartPolicy": "Never", "template": template}


class KubeflowKind(Kind[S]):
    replica_specs: ClassVar[str]  # the key of the role map under `spec`

    role_label = "training.kubeflow.org/replica-type"
    index_label = "training.kubeflow.org/replica-index"

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [
            PodSet(name.lower(), role.get("replicas", 1), role["template"])
            for name, role in body["spec"][self.replica_specs].items()
        ]

    def progress(self, body: JsonObject) -> Report:
        state = msgspec.convert(body.get("status") or {}, _Status)
        return msgspec.structs.replace(
            first_true(state.conditions or [], STATUS_BY_CONDITION) or Report(),
            fewest_pods=body["spec"].get("elasticPolicy", {}).get("minReplicas"),
            started_at=state.start_time,
        )
