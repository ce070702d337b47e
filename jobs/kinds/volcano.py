from typing import Annotated, Literal

from msgspec.structs import replace

from cluster.resources import JsonObject, Resource
from jobs.kinds import arena, values
from jobs.kinds.base import Change, FormKind, Manifest, PodSet, Site, reference_to
from jobs.kinds.conditions import report_of
from jobs.kinds.options import CommandSpec, GpuCount, PodCount, Role
from jobs.kinds.pods import Pod
from jobs.kinds.spec import Options, option
from jobs.status import Report, Status

VOLCANO_JOBS = Resource("batch.volcano.sh", "v1alpha1", "jobs", "Job")
COMMANDS = Resource("bus.volcano.sh", "v1alpha1", "commands", "Command")
VOLCANO = "Volcano"

STATUS_BY_PHASE = {
    **dict.fromkeys(("Running", "Completing", "Terminating", "Aborting"), Status.RUNNING),
    **dict.fromkeys(("Failed", "Terminated"), Status.FAILED),
    "Restarting": Status.RESTARTING,
    "Aborted": Status.SUSPENDED,
    "Completed": Status.SUCCEEDED,
}


class VolcanoTask(Options):
    name: Annotated[values.JobName, option("Name")]
    replicas: Annotated[PodCount | None, option("Pods")] = None
    gpu_count: Annotated[GpuCount | None, option("GPUs")] = None
    image: Annotated[values.Image | None, option("Image")] = None
    command: Annotated[values.Command | None, option("Command")] = None


class VolcanoSpec(CommandSpec):
    """A Volcano Job: tasks that its scheduler starts as a gang."""

    type: Literal["volcanojob"]
    command: Annotated[
        values.Command | None, option("Command", about="Without one, the image runs its own.")
    ] = None  # type: ignore[assignment]
    queue: Annotated[values.ObjectName, option("Queue", VOLCANO)] = "default"
    min_available: Annotated[
        PodCount | None, option("Pods needed to start", VOLCANO, example="All")
    ] = None
    task_port: Annotated[values.Port | None, option("Port of each task", VOLCANO)] = None
    tasks: Annotated[
        list[VolcanoTask],
        option("Tasks", VOLCANO, "Each takes the job's values for what it leaves empty."),
    ] = []


def _task_per_image(options: JsonObject) -> None:
    name, images = options.pop("taskName"), options["image"]
    options["tasks"] = [{"name": f"{name}-{n}", "image": image} for n, image in enumerate(images)]
    options["image"] = images[0]


class Volcano(FormKind[VolcanoSpec]):
    type = "volcanojob"
    title = "Volcano"
    summary = (
        "One or more tasks, started together. Each pod gets VC_TASK_INDEX and its peers' hosts."
    )
    operator = "Volcano"
    spec_type = VolcanoSpec
    resources = [VOLCANO_JOBS]
    resuming = "Volcano counts resuming as one of the job's retries."
    roles = ["master", "mpimaster", "task", "task-0"]
    role_labels = ["volcano.sh/task-spec"]
    index_labels = ["volcano.sh/task-index"]
    arena_listing = arena.Listing(VOLCANO_JOBS, type, "VolcanoJob", {"volcano-role": "driver"})
    arena_line = arena.CommandLine(
        "submit volcanojob|vj",
        flags={
            "task-name": arena.Flag("taskName"),
            "task-images": arena.Flag("image", lambda text: text.split(",")),
            "task-replicas": "workers",
            "task-cpu": "cpu",
            "task-memory": "memory",
            "image": arena.Flag("image", lambda text: [text]),
        },
        defaults={
            "image": ["ubuntu", "nginx", "busybox"],
            "taskName": "task",
            "taskPort": 2222,
            "minAvailable": 1,
            "cpu": "250m",
            "memory": "128Mi",
        },
        steps=[_task_per_image],
    )

    def build(self, spec: VolcanoSpec, site: Site) -> list[Manifest]:
        spec.forbid("active_deadline_seconds", "clean_pod_policy", why="A Volcano Job lacks this.")
        spec.forbid("gang", why="A Volcano Job is a gang already.")
        tasks = [_task(spec, site, task) for task in spec.tasks or [VolcanoTask(name="task")]]
        if len({task["name"] for task in tasks}) < len(tasks):
            spec.refuse("tasks", "Two tasks have the same name.")
        pods = sum(task["replicas"] for task in tasks)
        if (spec.min_available or 0) > pods:
            spec.refuse("min_available", f"The job has only {pods} pods.")
        on_failure = "RestartJob" if spec.retry else "TerminateJob"
        fields: JsonObject = {
            "queue": spec.queue,
            "schedulerName": spec.scheduler_name or "volcano",
            "priorityClassName": spec.priority_class_name,
            "minAvailable": spec.min_available or pods,
            "maxRetry": spec.retry or None,
            "ttlSecondsAfterFinished": spec.ttl_seconds_after_finished,
            "plugins": {"env": [], "svc": []},
            "policies": [{"event": "PodFailed", "action": on_failure}],
            "tasks": tasks,
        }
        return [site.object(VOLCANO_JOBS, spec, fields)]

    def pod_sets(self, body: JsonObject) -> list[PodSet]:
        tasks = body["spec"]["tasks"]
        return [
            PodSet(task.get("name", "task"), task.get("replicas", 0), task["template"])
            for task in tasks
        ]

    def suspension(self, body: JsonObject, site: Site, *, suspended: bool) -> Change:
        job, action = reference_to(body), "AbortJob" if suspended else "ResumeJob"
        command = COMMANDS.manifest({"ownerReferences": [job]}, action=action, target=job)
        return Manifest(COMMANDS, command)

    def progress(self, body: JsonObject) -> Report:
        state = (body.get("status") or {}).get("state", {})
        meaning = STATUS_BY_PHASE.get(state.get("phase"), Status.PENDING)
        message = state.get("message") or state.get("reason")
        report = report_of(meaning, message, finished=state.get("lastTransitionTime"))
        return replace(report, fewest_pods=body["spec"].get("minAvailable"))


def _task(spec: VolcanoSpec, site: Site, task: VolcanoTask) -> JsonObject:
    role = Role.model_construct(image=task.image, gpu_count=task.gpu_count)
    pod = Pod(task.name, role, ports={"job-port": spec.task_port})
    template = pod.template(spec.model_copy(update={"command": task.command or spec.command}), site)
    return {"name": task.name, "replicas": task.replicas or spec.workers, "template": template}
