"""A pod's volumes, as folders. Host paths and other kinds of volume are empty scratch folders."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path, PurePosixPath

from sandbox.fleet import Json
from sandbox.simulator.api import Api
from sandbox.simulator.configuration import MissingError, read_data


class Volume:
    def __init__(self, spec: Json, pod_folder: Path, claims_folder: Path) -> None:
        self.spec = spec
        self.read_only = bool(spec.keys() & {"configMap", "secret", "projected"})
        if claim := spec.get("persistentVolumeClaim"):
            self.folder = claims_folder / f"claim-{claim['claimName'].replace('/', '_')}"
        else:
            self.folder = pod_folder / "volumes" / spec["name"]

    async def prepare(self, api: Api, namespace: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o755 if self.read_only else 0o777)
        for key, kind in (("configMap", "ConfigMap"), ("secret", "Secret")):
            if source := self.spec.get(key):
                self._write(await read_data(api, namespace, kind, source), source)

    def open(self, path: str, *, folder: bool = True) -> int:
        """Opens a path in the volume, making what is missing.

        It follows no link, since a pod could have pointed one at the host's files.
        """
        descriptor = os.open(self.folder, os.O_RDONLY)
        parts = PurePosixPath(path).parts
        for depth, part in enumerate(parts, 1):
            parent = descriptor
            try:
                descriptor = _open_step(parent, part, folder=folder or depth < len(parts))
            finally:
                os.close(parent)
        return descriptor

    def _write(self, data: dict[str, bytes], source: Json) -> None:
        for item in source.get("items") or [{"key": key, "path": key} for key in data]:
            if item["key"] in data:
                path = self.folder / item["path"]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.unlink(missing_ok=True)
                path.write_bytes(data[item["key"]])
                # The command may run as another user than the one who owns the file.
                owner = item.get("mode", source["defaultMode"]) >> 6
                path.chmod(owner << 6 | (owner & 0o5) * 0o11)
            elif not source.get("optional"):
                raise MissingError(f"references non-existent key: {item['key']}")


def _open_step(parent: int, name: str, *, folder: bool) -> int:
    if name in ("..", "/"):
        raise OSError("the path leaves its volume")
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(FileNotFoundError):
        return os.open(name, flags, dir_fd=parent)
    if not folder:
        return os.open(name, flags | os.O_CREAT, dir_fd=parent)
    os.mkdir(name, dir_fd=parent)
    descriptor = os.open(name, flags, dir_fd=parent)
    os.fchmod(descriptor, 0o777)
    return descriptor


def remove_tree(folder: Path) -> None:
    # A command may have left folders that their owner cannot write to.
    subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True, check=False)
    shutil.rmtree(folder, ignore_errors=True)
