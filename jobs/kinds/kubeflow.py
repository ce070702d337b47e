"""What the kinds of Kubeflow's training operator and MPI operator have in common."""

from collections.abc import Mapping
from typing import ClassVar

from msgspec.structs import replace

from cluster.resources import JsonObject, Resource
from jobs.kinds.base import Kind, Manifest, PodSet, Site, compact
from jobs.kinds.conditions import by_conditions
from jobs.kinds.options import CommandSpec
from jobs.status import Report, Status

RUN_POLICY = "spec.runPolicy"  # Arena's forks keep its fields directly under `spec`
SUSPEND = f"{RUN_POLICY}.suspend"

STATUS_BY_CONDITION = {
    "Failed": Status.FAILED,
    "Succeeded": Status.SUCCEEDED,
    "Suspended": Status.SUSPENDED,
    "Restarting": Status.RESTARTING,
    "Running": Status.RUNNING,
    "Queuing": Status.QUEUING,
}


class KubeflowKind(Kind):
    replica_specs: ClassVar[str]  # the key of the role map under `spec`

    operator = "Kubeflow's training operator"
    optional_fields = [RUN_POLICY, SUSPEND]
    suspend_field = SUSPEND
    versions_with_no_suspend = ["v1alpha1"]
    roles = ["master", "worker"]
    role_labels = ["training.kubeflow.org/replica-type", "replica-type"]
    index_labels = ["training.kubeflow.org/replica-index", "replica-index"]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [
            PodSet(name.lower(), role.get("replicas", 1), role["template"])
            for name, role in body["spec"][self.replica_specs].items()
        ]

    def progress(self, body: JsonObject) -> Report:
        fewest = body["spec"].get("elasticPolicy", {}).get("minReplicas")
        return replace(by_conditions(body.get("status"), STATUS_BY_CONDITION), fewest_pods=fewest)

    def unsuspended(self, body: JsonObject) -> JsonObject:
        return super().unsuspended(body) if "runPolicy" in body["spec"] else body

    def assemble(
        self,
        spec: CommandSpec,
        site: Site,
        roles: Mapping[str, tuple[int, JsonObject]],
        **fields: object,
    ) -> list[Manifest]:
        resource = site.version_of(self.resources)
        policy = compact(
            {
                # A job fails as its restarts reach this, and at 0 in some releases as it starts.
                "backoffLimit": spec.retry + 1 if spec.retry else None,
                "activeDeadlineSeconds": spec.active_deadline_seconds,
                "ttlSecondsAfterFinished": spec.ttl_seconds_after_finished,
                # Or idle workers, and the peers of one that failed, would hold their GPUs for ever.
                "cleanPodPolicy": spec.clean_pod_policy or "Running",
            }
        )
        if spec.active_deadline_seconds and resource.version == "v1":
            # This operator sets no timer. It sees that time is up only when a pod changes.
            for _, template in roles.values():
                template["spec"]["activeDeadlineSeconds"] = spec.active_deadline_seconds
        restart = "OnFailure" if spec.retry else "Never"
        replicas = {
            name: {
                "replicas": count,
                "restartPolicy": restart,
                "template": _unset_restart(template),
            }
            for name, (count, template) in roles.items()
            if count
        }
        run_policy = policy if site.lacks(resource, RUN_POLICY) else {"runPolicy": policy}
        return [site.object(resource, spec, {**fields, **run_policy, self.replica_specs: replicas})]


def _unset_restart(template: JsonObject) -> JsonObject:
    del template["spec"]["restartPolicy"]  # the operator warns about it, and uses the role's
    return template


class XGBoost(KubeflowKind):
    type = "xgboostjob"
    title = "XGBoost"
    resources = [Resource("kubeflow.org", "v1", "xgboostjobs", "XGBoostJob")]
    replica_specs = "xgbReplicaSpecs"


class Jax(KubeflowKind):
    type = "jaxjob"
    title = "JAX"
    resources = [Resource("kubeflow.org", "v1", "jaxjobs", "JAXJob")]
    replica_specs = "jaxReplicaSpecs"
