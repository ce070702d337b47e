"""MLflow's own client and server."""

import os
from contextlib import contextmanager
from unittest.mock import patch

import urllib3

from launcher import loopback
from launcher.supervisor import Child, Supervisor

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"


@contextmanager
def client(url, token=""):
    import mlflow  # which takes seconds

    with patch.dict(os.environ, MLFLOW_TRACKING_TOKEN=token):
        yield mlflow.MlflowClient(url, url)


@contextmanager
def serving(folder):
    """Yields the address of what `mlflow server` runs, on the SQLite file `mlflow.db`."""
    port, store = loopback.free_port(), f"sqlite:///{folder}/mlflow.db"
    url = f"http://{loopback.HOST}:{port}"
    stores = {
        "_MLFLOW_SERVER_FILE_STORE": store,
        "_MLFLOW_SERVER_REGISTRY_STORE": store,
        "_MLFLOW_SERVER_ARTIFACT_ROOT": f"{folder}/artifacts",
    }
    server = ("uvicorn", "mlflow.server.fastapi_app:app", f"--port={port}", "--no-access-log")
    with Supervisor() as supervisor:
        with patch.dict(os.environ, stores):
            supervisor.start(Child.python("mlflow", *server, folder=folder))
        search = f"{url}/api/2.0/mlflow/registered-models/search"
        supervisor.wait_until(lambda: loopback.is_listening(port), "MLflow")
        urllib3.request("GET", search, timeout=120)  # the first request makes its tables
        yield url
