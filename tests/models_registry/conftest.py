import pytest

from tests.support import mlflow


@pytest.fixture(scope="session")
def upstream(shared, tmp_path_factory):
    """The address of a real MLflow server."""
    with mlflow.serving(tmp_path_factory.mktemp("mlflow")) as url:
        yield url
