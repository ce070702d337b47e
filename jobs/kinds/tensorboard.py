"""TensorBoard beside a job: a pod of its own for logs on a claim, and otherwise a sidecar."""

from pathlib import PurePosixPath

from cluster.resources import JsonObject, Resource
from jobs.kinds.base import Kind, Manifest, PodSet, Site, compact, literal
from jobs.kinds.kubeflow import RUN_POLICY
from jobs.kinds.options import FiniteSpec

DEPLOYMENTS = Resource("apps", "v1", "deployments", "Deployment")

NAME = "tensorboard"  # of its container, and the `role` label of its own pod, as in Arena
PORT = 6006
SCRATCH = "training-logs"
SIZE = {"cpu": "500m", "memory": "1Gi"}
HAS_OWN_POD = "gpudeck.io/tensorboard-pod"  # an annotation of the job

# The container never fails, as that would hold up the job's start and count among its retries.
# TensorBoard asks for no password, so it listens where only a forwarded port reaches it.
# Workers that share the chief's pod template get the container too, and leave it idle.
SCRIPT = f"""trap 'exit 0' TERM
while true; do
  if [ "${{JOB_COMPLETION_INDEX:-0}}" = 0 ]; then
    tensorboard --logdir "$1" --host 127.0.0.1 --port {PORT} & wait $!
  fi
  sleep 60 & wait $!
done"""


def attach(spec: FiniteSpec, site: Site, kind: Kind, main: Manifest) -> list[Manifest]:
    """Changes the job's object, and returns any that goes with it."""
    if not spec.use_tensorboard:
        spec.forbid("tensorboard_image", "training_logdir", why="Also turn TensorBoard on.")
        return []
    trainers = [each for each in kind.pod_sets(main.body) if each.role not in kind.helping_roles]
    pods = [each.template["spec"] for each in sorted(trainers, key=lambda s: _place(kind, s))]
    chief = pods[0]
    mount, volume = _holder_of(spec.training_logdir, chief)
    if "persistentVolumeClaim" in volume:
        main.body["metadata"].setdefault("annotations", {})[HAS_OWN_POD] = "true"
        return [_deployment(spec, site, chief, mount, volume)]

    advice = "Put the log folder on a volume claim, and TensorBoard gets a pod of its own."
    if main.resource.version == "v1alpha1" or site.lacks(main.resource, RUN_POLICY):
        spec.refuse("training_logdir", f"This operator may not support sidecars. {advice}")
    if chief.get("hostNetwork"):
        spec.refuse("training_logdir", f"On the host's network anyone could open it. {advice}")
    if not mount:
        mount = {"name": SCRATCH, "mountPath": spec.training_logdir}
        for pod in pods:
            pod["volumes"].append({"name": SCRATCH, "emptyDir": {}})
            pod["containers"][0]["volumeMounts"].append(dict(mount))
    sidecar = {**_container(spec, chief, mount), "restartPolicy": "Always"}
    chief.setdefault("initContainers", []).append(sidecar)
    return []


def pods_beside(body: JsonObject) -> list[PodSet]:
    """What a job needs of its quota besides its own pods."""
    if HAS_OWN_POD not in body["metadata"].get("annotations", {}):
        return []
    container = {"name": NAME, "resources": {"requests": SIZE, "limits": SIZE}}
    return [PodSet(NAME, 1, {"spec": {"containers": [container]}})]


def _place(kind: Kind, pod_set: PodSet) -> int:
    return [*kind.roles, pod_set.role].index(pod_set.role)


def _holder_of(folder: str, pod: JsonObject) -> tuple[JsonObject, JsonObject]:
    """The innermost mount that the folder is in, and its volume. Both are empty if none is."""
    mounts = pod["containers"][0]["volumeMounts"]
    around = [each for each in mounts if PurePosixPath(folder).is_relative_to(each["mountPath"])]
    if not around:
        return {}, {}
    mount = max(around, key=lambda each: len(each["mountPath"]))
    return mount, next(each for each in pod["volumes"] if each["name"] == mount["name"])


def _container(spec: FiniteSpec, chief: JsonObject, mount: JsonObject) -> JsonObject:
    command = ["sh", "-c", SCRIPT, "sh", spec.training_logdir]
    return {
        "name": NAME,
        # What writes TensorBoard's logs nearly always has it, and there is nothing more to pull.
        "image": spec.tensorboard_image or chief["containers"][0]["image"],
        "command": [literal(word) for word in command],
        "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}],
        "resources": {"requests": dict(SIZE), "limits": dict(SIZE)},
        "volumeMounts": [{**mount, "readOnly": True}],
    }


def _deployment(
    spec: FiniteSpec, site: Site, chief: JsonObject, mount: JsonObject, volume: JsonObject
) -> Manifest:
    labels = {**site.labels, "role": NAME}
    # It follows the job to a node. Going first, it could take a one-node claim to the wrong one.
    beside_the_job = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {
            "matchLabels": dict(site.labels),
            "matchExpressions": [{"key": "role", "operator": "NotIn", "values": [NAME]}],
        },
    }
    inherited = ("imagePullSecrets", "securityContext", "tolerations", "priorityClassName")
    pod = {
        "containers": [_container(spec, chief, mount)],
        "volumes": [volume],
        "affinity": {
            "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [beside_the_job]}
        },
        "automountServiceAccountToken": False,
        **compact({name: chief.get(name) for name in inherited}),
    }
    metadata = site.metadata(spec, f"{spec.name}-{NAME}")
    metadata["labels"] |= labels
    fields = {
        "replicas": 1,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return Manifest(DEPLOYMENTS, DEPLOYMENTS.manifest(metadata, spec=fields))
