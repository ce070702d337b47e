"""The options of jobs that can change their number of workers while they run."""

from typing import Annotated, Literal

from pydantic import Field

from cluster.resources import JsonObject
from jobs.kinds import values
from jobs.kinds.base import compact
from jobs.kinds.options import CommandSpec, PodCount
from jobs.kinds.spec import Options, option

ELASTIC = "Elastic"

Bound = Annotated[PodCount, Field(ge=1)]


class BoundedSpec(CommandSpec):
    min_workers: Annotated[Bound | None, option("Fewest workers", ELASTIC)] = None
    max_workers: Annotated[Bound | None, option("Most workers", ELASTIC)] = None

    @property
    def is_elastic(self) -> bool:
        return bool(self.min_workers or self.max_workers)

    def bounds(self) -> tuple[int, int]:
        fewest, most = self.min_workers or self.workers, self.max_workers or self.workers
        if fewest > self.workers:
            self.refuse("min_workers", f"This is more than the {self.workers} it starts with.")
        if most < self.workers:
            self.refuse("max_workers", f"This is fewer than the {self.workers} it starts with.")
        return fewest, most


class Metric(Options):
    type: Annotated[Literal["Resource", "Pods", "External"], option("Source")]
    name: Annotated[values.Word, option("Metric", example="cpu")]
    target: Annotated[values.Count, option("Target")]

    def for_autoscaler(self) -> JsonObject:
        if self.type == "Resource":
            target: JsonObject = {"type": "Utilization", "averageUtilization": self.target}
            return {"type": self.type, "resource": {"name": self.name, "target": target}}
        target = {"type": "AverageValue", "averageValue": str(self.target)}
        return {
            "type": self.type,
            self.type.lower(): {"metric": {"name": self.name}, "target": target},
        }


class ElasticPolicySpec(BoundedSpec):
    """For Kubeflow's `elasticPolicy`."""

    max_restarts: Annotated[
        values.Count | None, option("Most restarts", ELASTIC, "Of the workers' processes.")
    ] = None
    metrics: Annotated[
        list[Metric],
        option("Scale by", ELASTIC, "Average per pod; a resource's target is a percentage."),
    ] = []

    def elastic_policy(self, *own_fields: str) -> JsonObject:
        if not self.is_elastic:
            why = "This needs the fewest or the most workers to be set."
            self.forbid("max_restarts", "metrics", *own_fields, why=why)
            return {}
        fewest, most = self.bounds()
        return compact(
            {
                "minReplicas": fewest,
                "maxReplicas": most,
                "maxRestarts": self.max_restarts,
                "metrics": [metric.for_autoscaler() for metric in self.metrics],
            }
        )
