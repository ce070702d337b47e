"""What a spec mounts: shared memory, claims, host folders, files and fetched code."""

import re
from pathlib import PurePosixPath

from cluster.resources import CONFIG_MAPS, JsonObject
from jobs.kinds.base import Manifest, Site, compact, literal
from jobs.kinds.options import PodOptions

CODE = "/code"

# The helper keeps the password out of the command line and out of the clone's config.
_GIT_CREDENTIALS = (
    'credential.helper=!f() { echo "username=$username"; echo "password=$password"; }; f'
)
FETCH_IMAGES = {
    "git": "alpine/git:2.49.1",
    "rsync": "instrumentisto/rsync-ssh:alpine3.22",
    "hdfs": "apache/hadoop:3.4.1",
}


def volumes_of(spec: PodOptions) -> tuple[list[JsonObject], list[JsonObject]]:
    """The pod's volumes, and the main container's mounts."""
    volumes: dict[str, JsonObject] = {}
    mounts: dict[PurePosixPath, JsonObject] = {}

    def mount(field: str, path: str, name: str, source: JsonObject, **options: str) -> None:
        if PurePosixPath(path) in mounts or path == "/":
            spec.refuse(field, f"Something else is already mounted at {path}.")
        volumes[name] = source
        mounts[PurePosixPath(path)] = {"name": name, "mountPath": path, **options}

    shared_memory = {"emptyDir": {"medium": "Memory", "sizeLimit": spec.share_memory}}
    mount("share_memory", "/dev/shm", "shm", shared_memory)
    if spec.sync_mode:
        mount(
            "sync_mode",
            str(PurePosixPath(spec.working_dir or "/", "code")),
            "code",
            {"emptyDir": {}},
        )
    for number, (claim, path) in enumerate(spec.dataset.items()):
        mount("dataset", path, f"data-{number}", {"persistentVolumeClaim": {"claimName": claim}})
    for number, folder in enumerate(spec.data_dirs):
        source = {"hostPath": {"path": folder.host_path}}
        mount("data_dirs", folder.container_path or folder.host_path, f"host-{number}", source)
    for path, key in _file_keys(spec).items():  # one by one, so as to hide nothing beside them
        source = {"configMap": {"name": f"{spec.name}-files"}}
        mount("config_files", path, "files", source, subPath=key)
    return [{"name": name, **source} for name, source in volumes.items()], list(mounts.values())


def config_maps(spec: PodOptions, site: Site) -> list[Manifest]:
    files = {key: spec.config_files[path] for path, key in _file_keys(spec).items()}
    body = CONFIG_MAPS.manifest(site.metadata(spec, f"{spec.name}-files"), data=files)
    return [Manifest(CONFIG_MAPS, body)] if files else []


def _file_keys(spec: PodOptions) -> dict[str, str]:
    """A key keeps the words of its path, by which a file of secrets is told and masked."""
    return {
        path: f"{number}-" + re.sub(r"[^A-Za-z0-9_.]+", "-", path[-240:]).lstrip("-")
        for number, path in enumerate(spec.config_files)
    }


def code_fetcher(spec: PodOptions, requests: JsonObject) -> list[JsonObject]:
    """The init container, if any, of a pod with these requests. No shell reads the source."""
    if spec.sync_mode != "git":
        spec.forbid("sync_branch", "sync_secret", why="This is for fetching by git.")
    if not spec.sync_mode:
        spec.forbid("sync_source", "sync_image", why="Also choose how to fetch the code.")
        return []
    if not spec.sync_source:
        spec.refuse("sync_source", "Say where the code is.")
    commands = {
        "git": _git_clone(spec, spec.sync_source),
        "rsync": ["rsync", "--archive", "--", spec.sync_source, CODE],
        "hdfs": ["hdfs", "dfs", "-get", spec.sync_source, CODE],
    }
    amounts = compact({name: requests.get(name) for name in ("cpu", "memory")})
    container = {
        "name": "fetch-code",
        "image": spec.sync_image or FETCH_IMAGES[spec.sync_mode],
        "command": [literal(word) for word in commands[spec.sync_mode]],
        "envFrom": [{"secretRef": {"name": spec.sync_secret}}] if spec.sync_secret else [],
        # Under a CPU or memory quota, a container with no figures of its own is refused.
        "resources": compact({"limits": amounts}),
        "volumeMounts": [{"name": "code", "mountPath": CODE}],
    }
    return [compact(container)]


def _git_clone(spec: PodOptions, source: str) -> list[str]:
    credentials = ["-c", _GIT_CREDENTIALS] if spec.sync_secret else []
    branch = [f"--branch={spec.sync_branch}"] if spec.sync_branch else []
    return ["git", "-C", CODE, *credentials, "clone", "--depth=1", *branch, "--", source]
