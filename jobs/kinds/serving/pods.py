"""The pod template of a server."""

from collections.abc import Mapping

from cluster.resources import JsonObject
from jobs.kinds import inference
from jobs.kinds.base import Manifest, Site
from jobs.kinds.pods import Pod, PodField, Variables
from jobs.kinds.serving.options import ServerSpec
from jobs.kinds.volumes import config_maps

# Commands and folders written for Arena read these.
WHERE_IT_RUNS = {
    "ARENA_NODE_NAME": PodField("spec.nodeName"),
    "ARENA_POD_NAMESPACE": PodField("metadata.namespace"),
    "ARENA_POD_NAME": PodField("metadata.name"),
    "ARENA_POD_IP": PodField("status.podIP"),
}


def server_template(
    spec: ServerSpec,
    site: Site,
    container: str,
    variables: Variables,
    ports: Mapping[str, int | None],
) -> JsonObject:
    shaped = inference.with_core_share(_by_release(spec), spec.gpu_core)
    template = Pod(container, variables=variables, ports=ports).template(shaped, site)
    pod = template["spec"]
    del pod["restartPolicy"]
    _add_folders(spec, pod)
    if spec.enable_istio:
        template["metadata"].setdefault("annotations", {})["sidecar.istio.io/inject"] = "true"
    return template


def files_of(spec: ServerSpec, site: Site) -> list[Manifest]:
    return config_maps(_by_release(spec), site)


def _by_release(spec: ServerSpec) -> ServerSpec:
    """Each version has files of its own."""
    return spec.model_copy(update={"name": spec.release})


def _add_folders(spec: ServerSpec, pod: JsonObject) -> None:
    mounts = pod["containers"][0]["volumeMounts"]
    for name, path in spec.temp_dirs.items():
        if any(mount["mountPath"].rstrip("/") == path.rstrip("/") for mount in mounts):
            spec.refuse("temp_dirs", f"Something else is already mounted at {path}.")
        pod["volumes"].append({"name": f"temp-{name}", "emptyDir": {}})
        mounts.append({"name": f"temp-{name}", "mountPath": path})
    by_path = {mount["mountPath"]: mount for mount in mounts}
    for field, paths in (
        ("data_sub_path_exprs", spec.dataset),
        ("temp_dir_sub_path_exprs", spec.temp_dirs),
    ):
        for name, folder in getattr(spec, field).items():
            if name not in paths:
                spec.refuse(field, f"“{name}” is not mounted.")
            by_path[paths[name]]["subPathExpr"] = folder
