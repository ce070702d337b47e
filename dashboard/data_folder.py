from pathlib import Path

from django.core.management.utils import get_random_secret_key
from filelock import FileLock


def read_secret_key(folder: Path) -> str:
    """Returns the folder's secret key, making both on first use."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        if not path.exists():
            path.touch(mode=0o600)
            path.write_text(get_random_secret_key())
        return path.read_text()
