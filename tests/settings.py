"""The product's own settings, on a fresh data folder that the `stack` fixture then serves."""

import atexit
import os
import shutil
import tempfile

_folder = tempfile.mkdtemp(prefix="gpudeck-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ["GPUDECK_DATA_DIR"] = _folder

from dashboard.settings import *  # noqa: E402, F403

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "testserver"]
