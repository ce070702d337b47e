import subprocess

import pytest

from jobs import kinds
from jobs.arena import lines
from jobs.kinds.base import Family
from jobs.kinds.serving.knobs import Command, Flag
from jobs.kinds.serving.settings import Settings
from jobs.kinds.serving.vllm import VLLM
from tests.jobs.kinds.test_contract import BARE, least_spec

NEW = {
    "canaryModel": "other:1",
    "dataset": {"models": "/models"},
    "nodeSelectors": {"pool": "a"},
    "secretEnvs": {"A": "b/c"},
    "tolerations": [{"key": "a", "value": "b"}],
    "allowMetrics": True,
    **{name: {"a": "it's $5"} for name in ("envs", "labels", "annotations")},
}
NEED_A_PARTNER = {"canaryPercent", "gpuCore", "workerGpuCore", "modelVersion"}
NUMBERS = ("Count", "puMemory", "Percent", "eplicas", "port", "workers", "Surge", "Unavailable")


def built(data):
    return kinds.build(kinds.parse_spec(data), BARE)[0].body


def container_of(data):
    return built(data)["spec"]["template"]["spec"]["containers"][0]


@pytest.mark.parametrize("name", kinds.types_in(Family.SERVING))
def test_each_setting_reads_back_as_written_and_moves_no_other(name):
    kind = kinds.BY_TYPE[name]
    shareable = {"gpuCount": 0, "devices": {"a.io/gpu": 1}} if name == "trt-serving" else {}
    body = built(least_spec(kind) | shareable)
    before = kind.settings(body)

    assert before.keys() <= {info.alias for info in Settings.model_fields.values()}
    for setting in before.keys() - NEED_A_PARTNER:
        value = NEW.get(setting, 5 if setting.endswith(NUMBERS) else "it's $5")
        after = kind.settings(kind.edited(body, {setting: value}))
        moved = {each for each in after if after[each] != before[each]}
        assert setting == "command" or moved - {"command", "envs"} <= {setting}, setting
        expected = before[setting] | value if isinstance(value, dict) else value
        assert after[setting] == expected, setting


def test_a_flag_changes_alone_and_a_command_with_no_shell_gets_none():
    line = "tritonserver --model-repository=/old --load-model a\n"
    arenas, bare = (
        {"command": ["sh", "-c"], "args": [line]},
        {"command": ["/serve"], "args": ["a b"]},
    )

    Flag(arenas, "model-repository").set("/new; id")
    Command(bare).set(Command(bare).get() + " c")

    assert arenas["args"] == ["tritonserver --model-repository='/new; id' --load-model a"]
    assert bare == {"command": ["/serve", "a b", "c"]}


def test_a_version_policy_becomes_a_config_that_follows_the_models_variables():
    spec = least_spec(kinds.BY_TYPE["tf-serving"]) | {"versionPolicy": "specific:1,3"}
    script = Command(container_of(spec)).get().partition(" > ")[0]

    config = subprocess.check_output(
        ["/bin/sh", "-c", script], env={"MODEL_NAME": "m", "MODEL_PATH": "/p"}
    )

    assert b'name: "m" base_path: "/p"' in config
    assert b"{specific {versions: 1 versions: 3}}" in config


def test_the_vllm_template_needs_only_a_name():
    container = container_of(VLLM | {"name": "llm", "namespace": "a"})

    assert container["readinessProbe"] == {"httpGet": {"path": "/health", "port": 8000}}


def test_arenas_probe_flags_are_read():
    line = lines.read(
        "arena serve custom --name a --image b --restful-port 80 --liveness-probe-action httpGet "
        "--liveness-probe-action-option 'path: /up' --liveness-probe-option 'periodSeconds: 5' c"
    )

    probe = container_of(line.spec("a").chosen())["livenessProbe"]

    assert probe == {"httpGet": {"path": "/up", "port": 80}, "periodSeconds": 5}


def test_an_evaluate_line_tells_its_command_where_things_are():
    line = lines.read(
        "arena evaluate model --name a --image b --model-name m --model-version 2 --model-path /m "
        "--dataset-path /d --metrics-path /r 'python evaluate.py'"
    )

    told = {each["name"]: each["value"] for each in container_of(line.spec("a").chosen())["env"]}

    assert (
        told.items() >= {"MODEL_VERSION": "2", "DATASET_PATH": "/d", "METRICS_PATH": "/r"}.items()
    )
