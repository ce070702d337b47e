import subprocess

from django.conf import settings


def is_in_database_files(text):
    """By another process: closing one of these files here would drop SQLite's locks on it."""
    files = list(settings.DATA_DIR.glob("*.sqlite3*"))
    found = subprocess.run(["grep", "-qF", "--", text, *files], stdin=subprocess.DEVNULL)
    assert found.returncode in (0, 1)
    return found.returncode == 0
