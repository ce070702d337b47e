"""The node's programs and images."""

import hashlib
import io
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import platformdirs
from filelock import FileLock

from launcher import programs

CACHE = platformdirs.user_cache_path("gpudeck")
DEBIAN = CACHE / "debian-node"
PACKAGES = ["busybox-static", "containerd", "containernetworking-plugins", "runc"]

# Each image is busybox, with this program's folder first on its PATH.
IMAGES = {
    "pause:1": None,
    "busybox:1": "tensorboard",
    "prometheus:1": "prometheus",
    "python:3": "tensorboard",
    "pytorch:2": "torchrun",
}
# What the programs need of the host. The runtime mounts it into every container, read-only.
HOST_FOLDERS = [str(CACHE), "/usr/lib", "/usr/lib64"]


def install():
    for program in ("coredns", "etcd", "kubelet", "redis-server", *filter(None, IMAGES.values())):
        programs.find(program)
    with FileLock(CACHE / "debian-node.lock"):
        if not DEBIAN.exists():
            _unpack_debian_packages()


def _unpack_debian_packages():
    """Installing them would start containerd as a service of the machine."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        download = ["apt-get", "download", "-qq", *PACKAGES]
        if subprocess.run(download, cwd=folder, check=False).returncode:
            subprocess.run(["apt-get", "update", "-qq"], check=True)
            subprocess.run(download, cwd=folder, check=True)
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, "files"], cwd=folder, check=True)
        Path(folder, "files").rename(DEBIAN)


def busybox():
    return shutil.which("busybox", path=f"{DEBIAN}/bin:{DEBIAN}/usr/bin")


def write_images(folder):
    """In the format of `docker save`."""
    folder.mkdir()
    layer = _root_file_system()
    for name, program in IMAGES.items():
        path = f"{programs.find(program).parent}:/bin" if program else "/bin"
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"Env": [f"PATH={path}"], "Cmd": ["sleep", "inf"]},
            "rootfs": {
                "type": "layers",
                "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"],
            },
        }
        manifest = {"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}
        with tarfile.open(folder / f"{name.partition(':')[0]}.tar", "w") as archive:
            _add(archive, "layer.tar", layer)
            _add(archive, "config.json", json.dumps(config).encode())
            _add(archive, "manifest.json", json.dumps([manifest]).encode())


def _root_file_system():
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        _add(archive, "bin/busybox", Path(busybox()).read_bytes())
        _add(archive, "etc/passwd", b"root:x:0:0:root:/root:/bin/sh\n")
        _add(archive, "tmp", type=tarfile.DIRTYPE, mode=0o1777)
        applets = set(subprocess.check_output([busybox(), "--list"], text=True).split())
        links = {f"bin/{applet}": "busybox" for applet in sorted(applets - {"busybox"})}
        for name, target in {**links, "lib": "usr/lib", "lib64": "usr/lib64"}.items():
            _add(archive, name, type=tarfile.SYMTYPE, linkname=target)
    return layer.getvalue()


def _add(archive, name, content=b"", **fields):
    member = tarfile.TarInfo(name)
    for field, value in {"size": len(content), "mode": 0o755, **fields}.items():
        setattr(member, field, value)
    archive.addfile(member, io.BytesIO(content))
