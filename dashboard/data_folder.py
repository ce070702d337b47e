"""The folder that holds the database, the secret key and the sandbox."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import platformdirs
from django.core.management.utils import get_random_secret_key
from filelock import FileLock, Timeout

from launcher.errors import LaunchError
from launcher.private_files import write_private

RUNNING_FILE = "running.json"


def locate() -> Path:
    chosen = os.getenv("GPUDECK_DATA_DIR") or platformdirs.user_data_dir("gpudeck")
    return Path(chosen).expanduser().resolve()


def read_secret_key(folder: Path) -> str:
    """Returns the folder's secret key, making both on first use."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        if not path.exists():
            write_private(path, get_random_secret_key())
        return path.read_text()


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Holds the folder for one `gpudeck up`."""
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / "up.lock", blocking=False))
        except Timeout:
            raise LaunchError(
                f"GPUDeck is already running on {folder}: stop it, or choose another --data-dir."
            ) from None
        except OSError as error:
            raise LaunchError(f"Cannot keep data in {folder}: {error.strerror}.") from error
        # A start that was killed leaves its record behind.
        (folder / RUNNING_FILE).unlink(missing_ok=True)
        stack.callback((folder / RUNNING_FILE).unlink, missing_ok=True)
        yield


def record_environment(folder: Path) -> None:
    """Lets other commands reach what `gpudeck up` started."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("GPUDECK_") or name in ("DATABASE_URL", "REDIS_URL")
    }
    write_private(folder / RUNNING_FILE, json.dumps(variables, indent=2))
