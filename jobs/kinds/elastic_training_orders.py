"""The et-operator's ScaleOut and ScaleIn, which give a difference rather than a target."""

from collections.abc import Mapping
from typing import Annotated

from cluster.resources import JsonObject, Resource
from jobs.kinds import values
from jobs.kinds.base import Manifest, Site, compact, merged
from jobs.kinds.options import MOST_WORKERS
from jobs.kinds.scaling import OrderScaler, Resize, Scaling, Size, Step, milestone
from jobs.kinds.spec import option

SCALE_OUTS, SCALE_INS = (
    Resource("kai.alibabacloud.com", "v1alpha1", f"{kind.lower()}s", kind)
    for kind in ("ScaleOut", "ScaleIn")
)
SCRIPT = "Script"
ENDS = {"ScaleSucceeded", "ScaleFailed"}


class ScriptedResize(Resize):
    """Becomes a ScaleOut or a ScaleIn."""

    script: Annotated[
        values.Word | None,
        option("Script", SCRIPT, "Runs on the launcher, and gets the hosts.", wide=True),
    ] = None
    timeout: Annotated[values.Seconds | None, option("Time limit", SCRIPT, example="60s")] = None
    retry: Annotated[values.Count, option("Retries", SCRIPT)] = 0
    envs: Annotated[dict[values.VariableName, values.Text], option("Variables", SCRIPT)] = {}

    @property
    def runs_code(self) -> bool:
        return bool(self.script)


def current_workers(body: JsonObject) -> int:
    """Scaling shows only in the status."""
    targets = (body.get("status") or {}).get("targetWorkers") or []
    return len(targets) or body["spec"]["etReplicaSpecs"]["worker"].get("replicas", 1)


class ScaleOrders(OrderScaler[ScriptedResize]):
    request_type = ScriptedResize
    orders = [SCALE_OUTS, SCALE_INS]
    takes_differences = True

    def size(self, body: JsonObject, site: Site) -> Size:
        role = body["spec"]["etReplicaSpecs"]["worker"]
        fewest, most = role.get("minReplicas", 1), role.get("maxReplicas", MOST_WORKERS)
        return Size(current_workers(body), fewest, most)

    def notes(self, body: JsonObject) -> dict[str, str]:
        return {"retry": "The et-operator stores this, but does not act on it."}

    def scale(self, body: JsonObject, request: ScriptedResize, pods: Mapping[str, str]) -> Scaling:
        if not request.script:
            request.forbid("envs", why="These are for a script.")
        more = request.workers - current_workers(body)
        resource, key = (SCALE_OUTS, "toAdd") if more > 0 else (SCALE_INS, "toDelete")
        fields = {
            "selector": {"name": body["metadata"]["name"]},
            key: {"count": abs(more)},
            "script": request.script,
            "timeout": request.timeout,
            "backoffLimit": request.retry or None,
            "env": [{"name": name, "value": value} for name, value in request.envs.items()],
        }
        # It has no owner, since the operator sets up only the orders that it has to adopt.
        order = resource.manifest({}, spec=compact(fields))
        workers = {"etReplicaSpecs": {"worker": {"replicas": request.workers}}}
        return Scaling(Manifest(resource, order), merged(body, {"spec": workers, "status": None}))

    def job_name(self, order: JsonObject) -> str:
        return order.get("spec", {}).get("selector", {}).get("name", "")

    def read(self, order: JsonObject) -> Step:
        metadata, spec, status = (order.get(part, {}) for part in ("metadata", "spec", "status"))
        verb, key = ("Add", "toAdd") if order["kind"] == SCALE_OUTS.kind else ("Remove", "toDelete")
        count = spec.get(key, {}).get("count", 0)
        named = spec.get(key, {}).get("podNames") or []
        entry = f"{verb} {', '.join(named) or f'{count} worker' + 's' * (count != 1)}"
        conditions = [each for each in status.get("conditions") or [] if each["type"] != "Created"]
        history = [milestone("Created", metadata["creationTimestamp"])] + [
            milestone(each["type"], each.get("lastTransitionTime"), each.get("message"))
            for each in conditions
        ]
        is_pending = ENDS.isdisjoint(each.state for each in history)
        return Step(order["kind"], metadata["name"], [entry], history, is_pending)
