import json
from typing import Annotated, Literal

from cluster.resources import JsonObject, Resource
from jobs.kinds import arena, values
from jobs.kinds.base import FormKind, Manifest, Site
from jobs.kinds.batch import OWN_INDEX, host_name, indexed_job
from jobs.kinds.kubeflow import KubeflowKind
from jobs.kinds.options import CommandSpec, Counted, PodCount, Role, check_roles_exist
from jobs.kinds.pods import Expanding, Pod, affinity_of
from jobs.kinds.spec import LIFETIME, option

TF_JOBS = Resource("kubeflow.org", "v1", "tfjobs", "TFJob")
CONTAINER = "tensorflow"
PORT = 2222
STARTING_DEADLINE = "spec.startingDeadlineSeconds"
ROLE_LABEL = "gpudeck.io/role"


class TensorFlowRole(Role):
    port: Annotated[values.Port | None, option("Port", example=str(PORT), wide=True)] = None
    affinity_policy: Annotated[
        Literal["spread", "binpack"] | None,
        option("Affinity", about="Spread these pods over nodes, or pack them onto few."),
    ] = None
    affinity_constraint: Annotated[Literal["preferred", "required"], option("Affinity is")] = (
        "preferred"
    )


class CountedTensorFlowRole(TensorFlowRole, Counted):
    pass


class TensorFlowSpec(CommandSpec):
    """Distributed TensorFlow. Each pod gets TF_CONFIG."""

    type: Literal["tfjob"]
    workers: Annotated[PodCount, option("Workers", about="The chief is not one of them.")] = 1
    worker: Annotated[TensorFlowRole, option("Workers")] = TensorFlowRole()
    chief: Annotated[CountedTensorFlowRole, option("Chief")] = CountedTensorFlowRole()
    ps: Annotated[CountedTensorFlowRole, option("Parameter servers")] = CountedTensorFlowRole()
    evaluator: Annotated[CountedTensorFlowRole, option("Evaluator")] = CountedTensorFlowRole()
    success_policy: Annotated[
        Literal["ChiefWorker", "AllWorkers"] | None,
        option("Succeeds with", LIFETIME, "The chief or first worker, or all workers."),
    ] = None
    starting_deadline_seconds: Annotated[
        values.Seconds | None,
        option("Time to start", LIFETIME, "It fails if it waits for longer.", example="30m"),
    ] = None


def _one_if_on(text: str) -> int:
    return int(arena.switch(text))


def _role_sequence(text: str) -> dict[str, str]:
    roles = ("Worker", "PS", "Chief", "Evaluator")
    spellings = {word: role for role in roles for word in (role.lower(), role[0].lower())}
    words = [word.strip().lower() for word in text.split(",")]
    if not spellings.keys() >= set(words):
        raise ValueError(f"“{text:.50}” is not a list of {', '.join(roles)}.")
    return {"job-role-sequence": ",".join(spellings[word] for word in words)}


def _worker_image_for_all(options: JsonObject) -> None:
    """In Arena, the chief and the evaluator run the workers' image."""
    if image := options.pop("worker.image", None):
        if "image" in options and options.get("ps.replicas", "0") != "0":
            options.setdefault("ps.image", options["image"])
        options["image"] = image


def _lone_worker_as_chief(options: JsonObject) -> None:
    counts = (options.get(f"{role}.replicas", 0) for role in ("chief", "ps", "evaluator"))
    if options.get("workers", "1") == "1" and all(str(count) == "0" for count in counts):
        options |= {"workers": 0, "chief.replicas": 1}
        for name in [name for name in options if name.startswith("worker.")]:
            options.setdefault(name.replace("worker", "chief", 1), options.pop(name))


class TensorFlow(KubeflowKind, FormKind[TensorFlowSpec]):
    type = "tfjob"
    title = "TensorFlow"
    summary = "Workers, with a chief, parameter servers and an evaluator if you want them."
    spec_type = TensorFlowSpec
    resources = [TF_JOBS]
    optional_fields = [*KubeflowKind.optional_fields, STARTING_DEADLINE]
    replica_specs = "tfReplicaSpecs"
    roles = ["chief", "master", "worker", "ps", "evaluator"]
    role_labels = [*KubeflowKind.role_labels, "tf-replica-type"]
    index_labels = [*KubeflowKind.index_labels, "tf-replica-index"]
    arena_listing = arena.Listing(TF_JOBS, type, "TFJob")
    arena_line = arena.training(
        "tfjob|tf",
        flags={
            "ps": "ps.replicas",
            "chief": arena.Flag("chief.replicas", _one_if_on, is_switch=True),
            "evaluator": arena.Flag("evaluator.replicas", _one_if_on, is_switch=True),
            "starting-timeout": "startingDeadlineSeconds",
            "role-sequence": arena.Flag("annotations", _role_sequence),
        },
        steps=[_worker_image_for_all, _lone_worker_as_chief],
    )

    def build(self, spec: TensorFlowSpec, site: Site) -> list[Manifest]:
        check_roles_exist(spec, "chief", "ps", "evaluator")
        for single in ("chief", "evaluator"):
            if getattr(spec, single).replicas > 1:
                spec.refuse(f"{single}.replicas", f"A job has at most one {single}.")
        if not (spec.workers or spec.chief.replicas):
            spec.refuse("workers", "A job needs a worker or a chief.")
        if not site.serves(TF_JOBS) or site.lacks(TF_JOBS, STARTING_DEADLINE):
            spec.forbid("starting_deadline_seconds", why="Only Arena's TFJob operator has this.")
        is_lone_chief = not (spec.workers or spec.ps.replicas or spec.evaluator.replicas)
        if is_lone_chief and not site.serves(TF_JOBS):
            alone = spec.model_copy(update={"workers": 1, "worker": spec.chief})
            return _without_operator(alone, site)
        others = {"Chief": spec.chief, "PS": spec.ps, "Evaluator": spec.evaluator}
        if not (site.serves(TF_JOBS) or any(role.replicas for role in others.values())):
            return _without_operator(spec, site)
        roles = {
            name: (role.replicas, _template(spec, site, name, role))
            for name, role in others.items()
        }
        return self.assemble(
            spec,
            site,
            {**roles, "Worker": (spec.workers, _template(spec, site, "Worker", spec.worker))},
            successPolicy="AllWorkers" if spec.success_policy == "AllWorkers" else None,
            startingDeadlineSeconds=spec.starting_deadline_seconds,
        )


def _template(spec: TensorFlowSpec, site: Site, name: str, role: TensorFlowRole) -> JsonObject:
    pod = Pod(CONTAINER, role, trains=name != "PS", ports={"tfjob-port": role.port})
    return _with_affinity(pod.template(spec, site), site, name, role)


def _with_affinity(template: JsonObject, site: Site, name: str, role: TensorFlowRole) -> JsonObject:
    if role.affinity_policy:
        template["metadata"]["labels"][ROLE_LABEL] = name
        peers = {**site.labels, ROLE_LABEL: name}
        affinity = affinity_of(role.affinity_policy, role.affinity_constraint, peers)
        template["spec"]["affinity"] = affinity
    return template


def _without_operator(spec: TensorFlowSpec, site: Site) -> list[Manifest]:
    hosts = [
        f"{host_name(spec, index)}:{spec.worker.port or PORT}" for index in range(spec.workers)
    ]
    task = '{"type": "worker", "index": $(RANK)}'
    config = Expanding(f'{{"cluster": {json.dumps({"worker": hosts})}, "task": {task}}}')
    pod = Pod(CONTAINER, spec.worker, {"RANK": OWN_INDEX, "TF_CONFIG": config})
    by_first = (
        {"rules": [{"succeededIndexes": "0"}]} if spec.success_policy == "ChiefWorker" else None
    )
    job, service = indexed_job(spec, site, pod, successPolicy=by_first)
    _with_affinity(job.body["spec"]["template"], site, "Worker", spec.worker)
    return [job, service]
