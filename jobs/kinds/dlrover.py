from collections.abc import Iterable
from copy import deepcopy
from typing import Annotated, Literal

from msgspec.structs import replace

from cluster.resources import JsonObject, Resource
from core.errors import Clash
from jobs.kinds import values
from jobs.kinds.base import Change, FormKind, Manifest, PodSet, Site, compact
from jobs.kinds.conditions import STATUS_BY_PHASE, report_of
from jobs.kinds.dlrover_plans import ScalePlans
from jobs.kinds.equipment import BLINDFOLD
from jobs.kinds.options import CommandSpec, Counted, Role, check_roles_exist
from jobs.kinds.pods import Pod, environment
from jobs.kinds.spec import option
from jobs.status import Report, Status

ELASTIC_JOBS = Resource("elastic.iml.github.io", "v1alpha1", "elasticjobs", "ElasticJob")
DLROVER = "DLRover"
MASTER = "dlrover-master"

ELASTIC_SCHEDULING = "spec.enableElasticScheduling"
POD_LABELS = "spec.replicaSpecs.*.template.metadata.labels"


class DlroverRole(Role):
    restart_count: Annotated[values.Count | None, option("Relaunches", example="3")] = None
    restart_timeout: Annotated[
        values.Seconds | None, option("Wait for a hanging pod", example="10m")
    ] = None
    auto_scale: Annotated[bool, option("Scale automatically")] = True
    priority: Annotated[
        values.DlroverPriority | None,
        option("Priority", about="high, low, or the fraction of pods that get high."),
    ] = None


class CountedDlroverRole(DlroverRole, Counted):
    pass


class DlroverSpec(CommandSpec):
    """A DLRover ElasticJob, whose master pod creates, relaunches and scales the others."""

    type: Literal["elasticjob"]
    distribution_strategy: Annotated[
        Literal["AllreduceStrategy", "ParameterServerStrategy"], option("Strategy", wide=True)
    ] = "AllreduceStrategy"
    optimize_mode: Annotated[
        Literal["single-job", "cluster", "manual"], option("Optimize", DLROVER)
    ] = "single-job"
    brain_service: Annotated[
        values.Word | None, option("Brain service", DLROVER, "Its address, to optimize by cluster.")
    ] = None
    enable_elastic_scheduling: Annotated[bool, option("Elastic scheduling", DLROVER)] = False
    enable_dynamic_sharding: Annotated[bool, option("Dynamic sharding", DLROVER)] = False
    cpu_ceiling: Annotated[values.Cores | None, option("Most CPU cores in all", DLROVER)] = None
    memory_ceiling: Annotated[values.Bytes | None, option("Most memory in all", DLROVER)] = None
    job_envs: Annotated[
        dict[values.VariableName, values.Text],
        option("Variables of the ElasticJob itself", DLROVER),
    ] = {}
    worker: Annotated[DlroverRole, option("Workers")] = DlroverRole()
    ps: Annotated[CountedDlroverRole, option("Parameter servers")] = CountedDlroverRole()
    chief: Annotated[CountedDlroverRole, option("Chief")] = CountedDlroverRole()
    evaluator: Annotated[CountedDlroverRole, option("Evaluator")] = CountedDlroverRole()


class Dlrover(FormKind[DlroverSpec]):
    type = "elasticjob"
    title = "DLRover"
    summary = "Fault-tolerant training: start it with `dlrover-run`."
    operator = "DLRover's ElasticJob controller"
    spec_type = DlroverSpec
    resources = [ELASTIC_JOBS]
    optional_fields = [ELASTIC_SCHEDULING, POD_LABELS]
    scaler = ScalePlans()
    roles = ["chief", "worker", "ps", "evaluator", MASTER]
    role_labels = ["elasticjob.dlrover/replica-type"]
    index_labels = ["elasticjob.dlrover/rank-index", "elasticjob.dlrover/replica-index"]

    def build(self, spec: DlroverSpec, site: Site) -> list[Manifest]:
        _check(spec, site)
        others = {"ps": spec.ps, "chief": spec.chief, "evaluator": spec.evaluator}
        roles = {"worker": _replicas(spec, site, "worker", spec.worker, spec.workers)} | {
            name: _replicas(spec, site, name, role, role.replicas)
            for name, role in others.items()
            if role.replicas
        }
        if not site.lacks(ELASTIC_JOBS, ELASTIC_SCHEDULING):
            # These releases add its variables to their own template. Later ones take it whole.
            pod = {"containers": [{"name": "main", "env": deepcopy(BLINDFOLD.env)}]}
            roles[MASTER] = {"template": {"spec": pod}}
        fields = {
            "distributionStrategy": spec.distribution_strategy,
            # DLRover's source spells it so.
            "optimizeMode": "manunal" if spec.optimize_mode == "manual" else spec.optimize_mode,
            "brainService": spec.brain_service,
            "enableElasticScheduling": spec.enable_elastic_scheduling or None,
            "enableDynamicSharding": spec.enable_dynamic_sharding or None,
            "resourceLimits": compact({"cpu": spec.cpu_ceiling, "memory": spec.memory_ceiling}),
            "envs": {variable["name"]: variable for variable in environment(spec.job_envs, {})},
            "replicaSpecs": roles,
        }
        return [site.object(ELASTIC_JOBS, spec, fields)]

    def notes(self, site: Site) -> dict[str, str]:
        why = "DLRover sets each limit to its request."
        roles = ("worker", "ps", "chief", "evaluator")
        notes = {f"{role}.{limit}": why for role in roles for limit in ("cpuLimit", "memoryLimit")}
        if site.lacks(ELASTIC_JOBS, POD_LABELS):
            notes |= dict.fromkeys(
                ("labels", "annotations"), "This DLRover passes none on to pods."
            )
        return notes

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        return [
            PodSet(name, role.get("replicas", 1), role.get("template", {}), name == MASTER)
            for name, role in body["spec"]["replicaSpecs"].items()
        ]

    def pod_metadata(self, body: JsonObject, site: Site) -> list[JsonObject]:
        return [] if site.lacks(ELASTIC_JOBS, POD_LABELS) else super().pod_metadata(body, site)

    def implied(self, body: JsonObject) -> Iterable[JsonObject]:
        # The operator names no account for the master pod, which then creates pods as `default`.
        yield {"automountServiceAccountToken": True}
        for role in body["spec"]["replicaSpecs"].values():
            if priority := role.get("priority"):
                is_fraction = priority.replace(".", "").isdecimal()
                for name in ("high", "low") if is_fraction else (priority,):
                    yield {"priorityClassName": name}

    def suspension(self, body: JsonObject, site: Site, *, suspended: bool) -> Change:
        raise Clash(
            "DLRover cannot suspend: its switch only holds back pods that have not started."
        )

    def progress(self, body: JsonObject) -> Report:
        """The phase follows the master pod alone, so RUNNING also waits for one other."""
        status = body.get("status") or {}
        inner = status.get("status") or {}
        message = (inner.get("conditions") or [{}])[-1].get("message")
        meaning = STATUS_BY_PHASE.get(status.get("phase", ""), Status.PENDING)
        report = report_of(meaning, message, inner.get("startTime"), inner.get("completionTime"))
        return replace(report, fewest_pods=1, operator_pods=1)


def _check(spec: DlroverSpec, site: Site) -> None:
    check_roles_exist(spec, "ps", "chief", "evaluator")
    lifetime = ("active_deadline_seconds", "ttl_seconds_after_finished", "clean_pod_policy")
    spec.forbid(*lifetime, why="An ElasticJob lacks this.")
    spec.forbid("gang", why="DLRover starts and adds pods one by one.")
    if spec.distribution_strategy == "AllreduceStrategy":
        spec.forbid("ps", "chief", "evaluator", why="This needs the parameter-server strategy.")
    if spec.optimize_mode != "cluster":
        spec.forbid("brain_service", why="This is for optimizing by cluster.")
    if site.lacks(ELASTIC_JOBS, ELASTIC_SCHEDULING):
        why = "The installed DLRover no longer has this switch."
        spec.forbid("enable_elastic_scheduling", "enable_dynamic_sharding", why=why)
    if site.lacks(ELASTIC_JOBS, POD_LABELS):
        spec.forbid("use_eni", why="This DLRover passes no annotations on to pods.")


def _replicas(
    spec: DlroverSpec, site: Site, name: str, role: DlroverRole, count: int
) -> JsonObject:
    template = Pod("main", role, trains=name != "ps").template(spec, site)
    if site.lacks(ELASTIC_JOBS, POD_LABELS):
        if role.annotations:
            spec.refuse(f"{name}.annotations", "This DLRover passes none on to pods.")
        del template["metadata"]
    return compact(
        {
            "replicas": count,
            "restartCount": (spec.retry or None)
            if role.restart_count is None
            else role.restart_count,
            "restartTimeout": role.restart_timeout,
            "autoScale": role.auto_scale,
            "priority": role.priority,
            "template": template,
        }
    )
