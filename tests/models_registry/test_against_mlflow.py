"""With MLflow's own client and server."""

import io

import pytest
from django.core.management import CommandError, call_command

from tests.support import mlflow
from tests.support.registry import Registry

MODEL = ("name", "description", "tags", "aliases")
VERSION = (*MODEL, "version", "current_stage", "source", "run_id", "run_link", "status")

MODEL_FILTERS = [
    *(
        "",
        "name = 'bert'",
        "name != 'bert'",
        "name LIKE 'b%'",
        "name LIKE 'B%'",
        "name ILIKE 'B_R%'",
    ),
    *("name in ('bert', 'gpt')", "name NOT IN ('bert')", "tags.task = 'ner'", "tag.task != 'ner'"),
    *(
        "tags.`a.b c` LIKE '%' and name=\"bert\"",
        "tags.\"task\" ILIKE 'N%'",
        "attribute.name = 'gpt'",
    ),
    *(
        "name = 'a' OR name = 'b'",
        "name = bert",
        "size = '1'",
        "name > 'a'",
        "tags.a IN ('a')",
        "(",
    ),
]
VERSION_FILTERS = [
    *("name='bert'", "run_id = 'r1'", "run_id IN ('r1', 'r2')", "source_path LIKE 's3://%/2'"),
    *("version_number >= 2", "version_number != 1 AND name = 'bert'", "tags.loss = '0.1'"),
    *("version_number LIKE '1'", "version_number = '1'", "run_id != 'r1'", "params.a = 'b'"),
]
STEPS = [
    ("create_registered_model", "bert", {"task": "ner", "a.b c": "é"}, "Finds names"),
    ("create_registered_model", "Bart", {"task": "summary"}),
    ("create_registered_model", "gpt"),
    ("create_registered_model", "bert"),
    ("create_registered_model", "a/b"),
    ("create_registered_model", ""),
    ("create_model_version", "bert", "s3://m/1", "r1", {"loss": "0.3"}, "https://runs/1", "First"),
    ("create_model_version", "bert", "s3://m/2", "r2", {"loss": "0.1"}),
    ("create_model_version", "bert", "s3://m/3"),
    ("create_model_version", "none", "s3://m/1"),
    ("create_model_version", "bert", ""),
    ("copy_model_version", "models:/bert/2", "gpt"),
    ("get_model_version_download_uri", "gpt", "1"),
    ("update_registered_model", "gpt", "Writes"),
    ("update_model_version", "bert", "2", "Second"),
    ("set_registered_model_tag", "gpt", "size", 7),
    ("set_registered_model_tag", "gpt", "<", "x"),
    ("delete_registered_model_tag", "Bart", "absent"),
    ("set_model_version_tag", "bert", "3", "empty", ""),
    ("delete_model_version_tag", "bert", "1", "loss"),
    ("transition_model_version_stage", "bert", "1", "production"),
    ("transition_model_version_stage", "bert", "2", "Production", True),
    ("transition_model_version_stage", "bert", "2", "Archived", True),
    ("transition_model_version_stage", "bert", "2", "Live"),
    ("get_latest_versions", "bert"),
    ("get_latest_versions", "bert", ["archived", "Staging"]),
    ("get_registered_model", "bert"),
    *(("search_registered_models", text) for text in MODEL_FILTERS),
    *(("search_model_versions", text, 10, ["name", "version_number"]) for text in VERSION_FILTERS),
    ("search_registered_models", None, 10, ["name DESC"]),
    ("search_registered_models", None, 10, ["name", "name"]),
    ("search_registered_models", None, 1001),
    ("search_model_versions", None, 10, ["creation_timestamp desc"]),
    ("search_model_versions", None, 10, ["size"]),
    ("search_model_versions", None, 10, None, "junk"),
    ("set_registered_model_alias", "bert", "champion", "1"),
    ("set_registered_model_alias", "bert", "champion", "2"),
    ("set_registered_model_alias", "bert", "doomed", "3"),
    ("set_registered_model_alias", "bert", "v1", "2"),
    ("set_registered_model_alias", "bert", "next", "9"),
    *(("get_model_version_by_alias", "bert", alias) for alias in ("champion", "absent")),
    *(("get_model_version", "bert", number) for number in ("1", "2", "3", "9", "one")),
    ("delete_model_version", "bert", "3"),
    ("delete_model_version", "bert", "3"),
    ("get_model_version_by_alias", "bert", "doomed"),
    ("create_model_version", "bert", "s3://m/4"),
    ("get_model_version_by_alias", "bert", "latest"),
    ("get_model_version_by_alias", "Bart", "latest"),
    ("delete_registered_model_alias", "bert", "champion"),
    ("delete_registered_model_alias", "bert", "champion"),
    ("rename_registered_model", "bert", "gpt"),
    ("rename_registered_model", "bert", "roberta"),
    ("get_model_version", "roberta", "2"),
    ("get_registered_model", "bert"),
    ("delete_registered_model", "Bart"),
    ("delete_registered_model", "Bart"),
]

# The only difference: MLflow calls these two mistakes its own fault.
MISREPORTED = [
    ("transition_model_version_stage", ["bert", "2", "Archived", True]),
    ("search_registered_models", [None, 10, ["name", "name"]]),
]

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # stages are deprecated


def plain(answer, *more):
    if isinstance(answer, list):
        return [plain(each, *more) for each in answer]
    if hasattr(answer, "latest_versions"):
        latest = sorted(answer.latest_versions, key=lambda version: version.version)
        # MLflow leaves out the aliases of the versions in a model.
        return [getattr(answer, f) for f in (*MODEL, *more)], [(v.version, v.tags) for v in latest]
    if hasattr(answer, "source"):
        return {field: getattr(answer, field) or None for field in (*VERSION, *more)}
    return answer


def scenario(client):
    from mlflow.exceptions import MlflowException

    for method, *arguments in STEPS:
        try:
            yield method, arguments, plain(getattr(client, method)(*arguments))
        except MlflowException as error:
            yield method, arguments, (error.error_code, error.get_http_status_code())
    token = None
    while page := client.search_model_versions(None, 3, ["version_number"], token):
        yield "page", plain(page)
        if not (token := page.token):
            break


@pytest.fixture
def theirs(upstream):
    with mlflow.client(upstream) as client:
        yield client
        for model in client.search_registered_models():
            client.delete_registered_model(model.name)


def test_the_client_gets_the_same_answers_and_errors_from_both(team, stack, theirs):
    expected = list(scenario(theirs))

    with mlflow.client(stack.url, Registry(team.member).token) as ours:
        answers = list(scenario(ours))

    differences = [pair for pair in zip(answers, expected, strict=True) if pair[0] != pair[1]]
    assert differences == [
        ((*step, ("INVALID_PARAMETER_VALUE", 400)), (*step, ("INTERNAL_ERROR", 500)))
        for step in MISREPORTED
    ]


def test_an_import_keeps_numbers_and_times_and_a_repeat_only_adds(team, stack, upstream, theirs):
    def run():
        call_command("import_mlflow", upstream, team=team.namespace, stdout=said)

    def contents(client):
        times = "creation_timestamp", "last_updated_timestamp"
        versions = [client.get_model_version("bert", number) for number in ("1", "3")]
        return plain([*client.search_registered_models(), *versions], *times)

    said, registry = io.StringIO(), Registry(team.member)
    theirs.create_registered_model("bert", {"task": "ner"}, "Finds names")
    for source in ("s3://m/1", "s3://m/2", "models:/bert/1"):
        theirs.create_model_version("bert", source, tags={"loss": "0.1"})
    theirs.delete_model_version("bert", "2")
    theirs.set_registered_model_alias("bert", "champion", "3")
    theirs.transition_model_version_stage("bert", "1", "Production")

    run()
    run()
    with mlflow.client(stack.url, registry.token) as ours:
        assert contents(ours) == contents(theirs)
        assert ours.get_model_version_download_uri("bert", "3") == "s3://m/1"
    assert said.getvalue().splitlines()[1::2] == [
        "[1/1] bert: added 2 of 2 versions",
        "[1/1] bert: added 0 of 2 versions",
    ]

    registry.do("DELETE", "registered-models/alias", name="bert", alias="champion")
    theirs.create_model_version("bert", "s3://m/4")
    run()
    assert registry.version("bert", 4)["source"] == "s3://m/4"
    assert "aliases" not in registry.version("bert", 3)

    assert registry.add("bert", "s3://ours") == 5
    theirs.create_model_version("bert", "s3://m/5")
    with pytest.raises(CommandError, match="left out: 1"):
        run()
    assert registry.version("bert", 5)["source"] == "s3://ours"
