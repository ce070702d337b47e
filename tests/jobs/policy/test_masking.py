import json

import pytest

from cluster.objects import LAST_APPLIED
from jobs.kinds.batch import JOBS
from jobs.policy.masking import MASK, masked
from jobs.secrecy import blanked_out
from tests.support.objects import batch_job


@pytest.mark.parametrize(
    "name",
    [
        "HF_TOKEN",
        "WANDB_API_KEY",
        "AWS_SECRET_ACCESS_KEY",
        "db_password",
        "apiKey",
        "GH_PAT",
        "SENTRY_DSN",
    ],
)
def test_secret_looking_names_are_masked(name):
    assert masked({"data": {name: "x"}}) == {"data": {name: MASK}}
    assert masked({"env": [{"name": name, "value": "x"}], "envs": {name: "x"}}) == {
        "env": [{"name": name, "value": MASK}],
        "envs": {name: MASK},
    }


@pytest.mark.parametrize(
    "name", ["MAX_TOKENS", "TOKENIZERS_PARALLELISM", "PATH", "KEYPOINTS", "AUTHOR"]
)
def test_ordinary_names_are_not(name):
    assert masked({"envs": {name: "x"}}) == {"envs": {name: "x"}}


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("export WANDB_API_KEY='a b'; LR=1 train", f"export WANDB_API_KEY={MASK}; LR=1 train"),
        (f"login hf_{'a' * 30} && train", f"login {MASK} && train"),
        ('HF_TOKEN="$MINE" KEY_DIM=64 train --pad-token x --text_key=body', None),
    ],
)
def test_a_command_hides_the_secrets_that_it_sets_and_nothing_else(command, shown):
    assert masked({"command": command}) == {"command": shown or command}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("db:\n  password: two words\n  port: 5432", f"db:\n  password: {MASK}\n  port: 5432"),
        ("[db]\r\nPassword = x, y\r\nport = 1", f"[db]\r\nPassword = {MASK}\r\nport = 1"),
        ('{"api_key": "x", "lr": 0.1}', f'{{"api_key": {MASK}, "lr": 0.1}}'),
        ("a:\n  token: |\n    x\n    y\n  b: 1", f"a:\n  token: {MASK}\n  b: 1"),
        ('{"eos_token": "</s>", "pad_token_id": 50256, "max_tokens": 4096}', None),
        ("auth:\n  enabled: true\nkey_file: /etc/key", None),
    ],
)
def test_a_file_or_a_variable_hides_the_secrets_among_its_settings(text, shown):
    def holding(text):
        return {"configFiles": {"/app.conf": text}, "env": [{"name": "CONFIG", "value": text}]}

    assert masked(holding(text)) == holding(shown or text)


def test_what_a_command_sets_is_blanked_where_it_is_quoted():
    spec = {"command": "export A_TOKEN='first one' LR=0.001; B_KEY=second train"}

    assert blanked_out("bad first one, second, 0.001", spec) == f"bad {MASK}, {MASK}, 0.001"


def everything_shown(who, job):
    paths = ["/jobs/{}/", "/jobs/{}/manifest/", "/api/v1/jobs/{}/", "/api/v1/audit/export/"]
    return "".join(who.web.get(path.format(job["id"])).text for path in paths)


def test_only_the_owner_sees_a_jobs_secret_values(team):
    envs = {"HF_TOKEN": "hush-1", "DATABASE": "postgres://me:hush-2@db/x", "EPOCHS": "plain-3"}
    files = {"/root/.aws/credentials": "id = hush-4", "/m é/tokenizer.json": "plain-5"}
    files["/etc/app.yaml"] = "password: hush-6"
    job = team.submit(gpuCount=100, envs=envs, configFiles=files)

    own = everything_shown(team.member, job)

    assert all(value in own for value in ("hush-1", "hush-2", "plain-3", "hush-4", "hush-6"))
    for who in (team.teammate, team.lead, team.admin):
        shown = everything_shown(who, job)
        assert "hush" not in shown
        assert "plain-3" in shown
        assert "plain-5" in shown


def test_kubectls_copy_of_the_manifest_is_masked_too(team, kube):
    manifest = batch_job(team.namespace, "applied", suspend=True)
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": "TOKEN", "value": "hush"}
    ]
    manifest["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(manifest)}
    kube.create(JOBS, manifest)

    assert "hush" not in everything_shown(team.lead, team.lead.find(team.namespace, "applied"))
