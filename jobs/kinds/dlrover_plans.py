"""DLRover's ScalePlan. The job's master pod reads it, and the job's spec stays as it was."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Annotated

from cluster.resources import JsonObject, Resource
from core.errors import Clash
from jobs.kinds import values
from jobs.kinds.base import Manifest, Site, compact, reference_to
from jobs.kinds.options import MOST_WORKERS, Cpu, Memory, Workers
from jobs.kinds.scaling import OrderScaler, Resize, Scaling, Size, Step, milestone
from jobs.kinds.spec import Options, option

SCALE_PLANS = Resource("elastic.iml.github.io", "v1alpha1", "scaleplans", "ScalePlan")
JOB_LABEL = "elasticjob.dlrover/name"
RESIZABLE = ("worker", "ps")
NEW_PODS = "For pods that start from now on."


class Servers(Options):
    replicas: Annotated[Workers | None, option("Pods", example="As now")] = None
    cpu: Annotated[values.Cores | None, option("CPU cores", about=NEW_PODS)] = None
    memory: Annotated[values.Bytes | None, option("Memory", about=NEW_PODS)] = None


class Migration(Options):
    name: Annotated[values.ObjectName, option("Pod", suggest="pods")]
    cpu: Annotated[values.Cores, option("CPU cores")]
    memory: Annotated[values.Bytes, option("Memory")]


class DlroverResize(Resize):
    """Becomes a manual ScalePlan."""

    cpu: Annotated[Cpu, option("CPU cores per worker", "Size of workers", NEW_PODS)] = None
    memory: Annotated[Memory, option("Memory per worker", "Size of workers", NEW_PODS)] = None
    ps: Annotated[Servers, option("Parameter servers")] = Servers()
    migrate_pods: Annotated[
        list[Migration],
        option("Pods to replace", "Migration", "Each pod is replaced by one of this size."),
    ] = []


class ScalePlans(OrderScaler[DlroverResize]):
    request_type = DlroverResize
    orders = [SCALE_PLANS]

    def size(self, body: JsonObject, site: Site) -> Size:
        if not site.serves(SCALE_PLANS):
            raise Clash("This cluster serves no ScalePlans, which DLRover dropped in 0.5.")
        if "worker" not in (roles := body["spec"]["replicaSpecs"]):
            raise Clash("It has no workers.")
        return Size(roles["worker"].get("replicas", 1), 1, MOST_WORKERS)

    def notes(self, body: JsonObject) -> dict[str, str]:
        if _is_allreduce(body):
            limit = " Stay within the --nnodes of its command."
            unread = dict.fromkeys(("ps.replicas", "migratePods"), "Not for allreduce jobs.")
        else:
            limit, unread = "", {}
        return {"workers": f"From DLRover 0.6 on, the master ignores plans.{limit}", **unread}

    def scale(self, body: JsonObject, request: DlroverResize, pods: Mapping[str, str]) -> Scaling:
        roles = body["spec"]["replicaSpecs"]
        if _is_allreduce(body):
            request.forbid("ps", "migrate_pods", why="An allreduce job can change only workers.")
        if "ps" not in roles:
            request.forbid("ps", why="This job has no parameter servers.")
        targets = {"worker": _target(request.workers, request)}
        if request.ps.chosen():
            count = request.ps.replicas or roles["ps"].get("replicas", 1)
            targets["ps"] = _target(count, request.ps)
        moves = [{"name": pod.name, "resource": _amounts(pod)} for pod in request.migrate_pods]
        job = body["metadata"]
        plan = SCALE_PLANS.manifest(
            {
                "labels": {JOB_LABEL: job["name"], "scale-type": "manual"},
                "ownerReferences": [reference_to(body)],
            },
            spec=compact(
                {"ownerJob": job["name"], "replicaResourceSpecs": targets, "migratePods": moves}
            ),
        )
        after = self.resized(body, [plan])
        roles = after["spec"]["replicaSpecs"]
        for pod in request.migrate_pods:
            if (role := pods.get(pod.name, "")) not in RESIZABLE or role not in roles:
                request.refuse("migrate_pods", f"“{pod.name}” is no worker or server of this job.")
            # The new pod starts before the old one goes.
            roles[pod.name] = deepcopy(roles[role])
            _resize(roles[pod.name], _target(1, pod))
        return Scaling(Manifest(SCALE_PLANS, plan), after)

    def resized(self, body: JsonObject, orders: Sequence[JsonObject]) -> JsonObject:
        body = deepcopy(body)
        resizable = ("worker",) if _is_allreduce(body) else RESIZABLE
        for plan in orders:
            for name, target in plan.get("spec", {}).get("replicaResourceSpecs", {}).items():
                role = body["spec"]["replicaSpecs"].get(name)
                if role and name in resizable and target.get("replicas", 0) > 0:
                    _resize(role, target)
        return body

    def job_name(self, order: JsonObject) -> str:
        return order["metadata"].get("labels", {}).get(JOB_LABEL) or order.get("spec", {}).get(
            "ownerJob", ""
        )

    def read(self, order: JsonObject) -> Step:
        metadata, spec, status = (order.get(part, {}) for part in ("metadata", "spec", "status"))
        history = [milestone("Created", metadata["creationTimestamp"])]
        # A manual plan never gets a status. The master only rewrites its owner like this.
        if any(owner.get("blockOwnerDeletion") for owner in metadata.get("ownerReferences", [])):
            history.append(milestone("Picked up", status.get("createTime")))
        if status.get("phase") not in (None, "Created"):
            history.append(milestone(status["phase"], status.get("finishTime")))
        resizing, exact = list(_resizing(spec)), list(_exact(spec))
        is_manual = metadata.get("labels", {}).get("scale-type") == "manual"
        entries, ignored = (resizing, exact) if is_manual else (resizing + exact, [])
        return Step(order["kind"], metadata["name"], entries, history, len(history) == 1, ignored)


def _is_allreduce(body: JsonObject) -> bool:
    return body["spec"].get("distributionStrategy") == "AllreduceStrategy"


def _amounts(size: DlroverResize | Servers | Migration) -> JsonObject:
    return compact({"cpu": size.cpu, "memory": size.memory})


def _target(count: int, size: DlroverResize | Servers | Migration) -> JsonObject:
    return compact({"replicas": count, "resource": _amounts(size)})


def _resize(role: JsonObject, target: JsonObject) -> None:
    role["replicas"] = target["replicas"]
    given = target.get("resource", {})
    amounts = {name: given[name] for name in ("cpu", "memory") if given.get(name)}
    for container in role.get("template", {}).get("spec", {}).get("containers", [])[:1]:
        for side in ("requests", "limits"):
            container.setdefault("resources", {}).setdefault(side, {}).update(amounts)


def _resizing(spec: JsonObject) -> Iterator[str]:
    for role, target in spec.get("replicaResourceSpecs", {}).items():
        yield f"Set {role} to {target.get('replicas') or 'as many as before'}{_sized(target)}"
    for pod in spec.get("migratePods", []):
        yield f"Migrate {pod.get('name')}{_sized(pod)}"


def _exact(spec: JsonObject) -> Iterator[str]:
    for verb, key in [("Create", "createPods"), ("Remove", "removePods")]:
        for pod in spec.get(key, []):
            yield f"{verb} {pod.get('name')}{_sized(pod)}"
    if hosts := spec.get("psHosts"):
        yield f"Parameter servers at {', '.join(hosts)}"


def _sized(entry: JsonObject) -> str:
    amounts = ", ".join(f"{name} {amount}" for name, amount in entry.get("resource", {}).items())
    return amounts and f" ({amounts})"
