import tempfile
from pathlib import Path


def write_private(path: Path, text: str) -> Path:
    """Replaces the file in one step with one that only this user can read."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
    return Path(draft.name).replace(path)


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    return path.resolve()
