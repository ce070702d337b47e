"""Pinned programs from conda-forge, kept in one cache for all of a user's data folders."""

import asyncio
import shutil
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

from launcher.errors import LaunchError

CHANNEL = "conda-forge"
KUBERNETES = "1.34.3"
PACKAGES = {
    "bwrap": ("bubblewrap", "0.11.1"),
    "coredns": ("coredns", "1.8.4"),
    "etcd": ("etcd", "3.4.16"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "kube-apiserver": ("kubernetes-server", KUBERNETES),
    "kube-controller-manager": ("kubernetes-server", KUBERNETES),
    "kube-scheduler": ("kubernetes-server", KUBERNETES),
    "kubectl": ("kubernetes-client", KUBERNETES),
    "kubelet": ("kubernetes-server", KUBERNETES),
    "nginx": ("nginx", "1.31.1"),
    "postgres": ("postgresql", "18.6"),
    "prometheus": ("prometheus", "2.34.0"),
    "redis-server": ("redis-server", "8.8.0"),
    "tensorboard": ("tensorboard", "2.20.0"),
    "torchrun": ("pytorch-cpu", "2.14.1"),
}
# What a package needs and does not say.
ALSO_NEEDED = {"tensorboard": ["setuptools<81"]}


class MissingProgramError(LaunchError):
    """Neither conda-forge nor PATH has the program for this machine."""


def find(program: str) -> Path:
    """Returns the program's path, downloading it on first use."""
    if prefix := environment(program):
        return prefix / "bin" / program
    if path := shutil.which(program):
        return Path(path)
    package, version = PACKAGES[program]
    raise MissingProgramError(
        f"{CHANNEL} has no {package} {version} for this machine: install {program} on PATH."
    )


def environment(program: str) -> Path | None:
    """The folder with the program and all that it needs, or None if this machine has no build."""
    package, version = PACKAGES[program]
    cache = platformdirs.user_cache_path("gpudeck", ensure_exists=True)
    prefix = cache / f"{package}-{version}"
    outcome = prefix / "outcome"
    with FileLock(cache / f"{package}.lock"):
        if not outcome.exists():
            installed = asyncio.run(_install(package, version, prefix))
            prefix.mkdir(exist_ok=True)
            outcome.write_text("installed" if installed else "no build")
        if outcome.read_text() == "installed":
            return prefix
        if not shutil.which(program):  # nothing takes its place, so look again next time
            outcome.unlink()
    return None


async def _install(package: str, version: str, prefix: Path) -> bool:
    """Returns False where there is no build for this platform."""
    import rattler  # A large library that only a first start needs.
    from rattler import exceptions

    print(f"Downloading {package} {version}", file=sys.stderr, flush=True)
    downloads = prefix.parent / "downloads"
    try:
        records = await rattler.solve(
            [CHANNEL],
            [f"{package}=={version}", *ALSO_NEEDED.get(package, [])],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty()
        )
    except exceptions.SolverError:
        return False
    except (exceptions.GatewayError, exceptions.InstallerError, exceptions.IoError) as error:
        reason = str(error).partition("\n")[0]
        raise LaunchError(f"Could not download {package} from {CHANNEL}: {reason}.") from error
    return True
