import csv
import shlex
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from jobs import kinds
from jobs.arena import lines, words
from jobs.importing import reading
from jobs.kinds.base import Site

CLEAN = "arena submit pytorch --name=mnist --gpus=2 --env=A=b --image=torch:2 'python a.py --lr 1'"
BROKEN = CLEAN.replace(" --", " \\\n  --", 4)
LEAST = "--name a --image b c"


def spec_of(text):
    return reading.read(text, "default", None).spec.chosen()


@pytest.mark.parametrize(
    "text",
    [
        BROKEN,
        BROKEN.replace("\n", "\r\n"),
        BROKEN.replace("\n", "  \n"),
        BROKEN.replace("\n", "\n\n"),
        BROKEN.replace("\n", "\n> "),
        BROKEN.replace("\n", " "),
        BROKEN.replace("\\", "`"),
        f"\ufeff$ {CLEAN}\n",
        f"# {CLEAN}",
        f"#!/bin/sh\n# arena submit tf\n\n{CLEAN}  # the baseline\n# done",
        f"ada@node-1:~/work$ /usr/local/bin/{CLEAN}",
        f"```shell\n{CLEAN}\n```\n",
        CLEAN.replace("'", "“", 1).replace("'", "”"),
        CLEAN.replace("--name", "\N{EM DASH}name").replace(" --gpus", "\N{NO-BREAK SPACE}--gpus"),
        "arena --loglevel debug submit --trace pytorchjob --gpus 2 -e A=b --name mnist "
        "--workingDir /root --image torch:2 -- python a.py --lr 1",
        "arena submit pytorch python --gpus 1 --gpus 2 -eA=b --name mnist --image torch:2 "
        "--rdma=false --gang false --running-timeout 0s 'a.py --lr 1'",
    ],
)
def test_a_line_means_the_same_however_it_was_pasted(text):
    assert spec_of(text) == spec_of(CLEAN)


def test_arenas_working_folder_pull_policy_and_variables_are_kept():
    assert spec_of(CLEAN) == {
        "type": "pytorchjob",
        "name": "mnist",
        "namespace": "default",
        "image": "torch:2",
        "command": "python a.py --lr 1",
        "gpuCount": 2,
        "envs": {"workers": "1", "gpus": "2", "A": "b"},
        "workingDir": "/root",
        "imagePullPolicy": "Always",
    }


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("pytorch -d d:/data", {"dataset": {"d": "/data"}}),
        ("pytorch --dataDir /a:/b", {"dataDirs": [{"hostPath": "/a", "containerPath": "/b"}]}),
        ("pytorch --running-timeout 1h30m", {"activeDeadlineSeconds": 5400}),
        ("pytorch --toleration ssd", {"tolerations": [{"key": "ssd"}]}),
        (
            "pytorch --toleration a=b:NoExecute,Equal",
            {"tolerations": [{"key": "a", "value": "b", "effect": "NoExecute"}]},
        ),
        ("mpi --syncMode git --syncSource x -e GIT_SYNC_BRANCH=dev", {"syncBranch": "dev"}),
        ("tf --worker-cpu 4", {"workers": 0, "chief": {"replicas": 1, "cpu": "4"}}),
        ("tf --ps 1 --workerImage w", {"image": "w", "ps": {"replicas": 1, "image": "b"}}),
        ("tf --role-sequence w,PS", {"annotations": {"job-role-sequence": "Worker,PS"}}),
        ("et --selector a=b", {"worker": {"nodeSelectors": {"a": "b"}}, "maxWorkers": 1000}),
        ("dp --job-restart-policy OnFailure", {"retry": 6}),
        ("pytorch --run-as-user 0 --run-as-group 0", {"runAsUser": 0, "runAsGroup": 0}),
        ("rj --gpus 1 --worker-gpu 0", {"worker": {"gpuCount": 0}}),
        ("rj --worker-replicas 3 --worker-gpu 2", {"workers": 3, "worker": {"gpuCount": 2}}),
    ],
)
def test_flags_keep_their_meaning(flags, expected):
    spec = spec_of(f"arena submit {flags} {LEAST}")

    assert {name: spec.get(name) for name in expected} == expected


@pytest.mark.parametrize("field", ["maxSurge", "maxUnavailable", "modelVersion"])
def test_a_services_zero_is_not_taken_for_unset(field):
    assert spec_of(f"arena serve custom --{field} 0 {LEAST}").get(field) == "0"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BROKEN.replace("gpus=2", "gpus=two"), "Line 3, --gpus: Input should be a valid integer"),
        (BROKEN.replace("gpus", "gpuz"), "Line 3, --gpuz: There is no such flag. Did you mean"),
        (BROKEN.replace("A=b", "A"), "Line 4, --env: “A” is not name=value"),
        (BROKEN.replace("mnist", "$NAME"), "Line 2: “$NAME” depends on your shell"),
        (BROKEN.replace("mnist", '"$(whoami)"'), "depends on your shell"),
        (BROKEN.replace("mnist \\", "mnist"), "Line 3 is not part of the command"),
        (f"{CLEAN} | tee log", "“|” depends on your shell"),
        (f"{CLEAN}\n{CLEAN}", "one command at a time"),
        (CLEAN[:-1], "the quote ' has no partner"),
        (CLEAN.replace("'", ""), "put that command in quotes"),
        (f"{CLEAN} --memory", "--memory: This needs a value"),
        (f"{CLEAN} --memory 16", "--memory: “16” would be 16 bytes"),
        (f"{CLEAN} --data c:/a --data c:/b", "--data: “c” is given twice"),
        (f"{CLEAN} -l release=x", "-l: “release” is reserved"),
        (f"{CLEAN} --config-file a.json:/etc/a.json", "cannot read files on your computer"),
        (f"{CLEAN} --sync-mode git -e GIT_SYNC_PASSWORD=x", "Secrets tab"),
        ("arena submit mpi --name a b", "--image: This is required"),
        ("arena scaleout etjob --name a", "that job's page"),
        ("arena serve update custom --name a", "Use Update on that service's page"),
        ("arena serve traffic-split --name a -v v1:100", "Use Traffic on that service's page"),
        ("arena list", "“arena list” makes no job here. These do: submit pytorchjob"),
        (f"{CLEAN} {'x' * 200_000}", "200,000 characters"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_line_or_flag(text, message):
    with pytest.raises(Refusal) as refusal:
        spec_of(text)

    assert message in str(refusal.value)


@given(st.lists(st.text()))
def test_any_words_survive_being_quoted(wanted):
    assert [word.text for word in words.split(shlex.join(["arena", *wanted]))] == wanted


@given(st.lists(st.sampled_from(["a", " ", "'", '"', "\\a", "\\\\", "\\$", '\\"', "=", "x\\\ny"])))
def test_words_are_split_as_a_shell_splits_them(pieces):
    line = "start " + "".join(pieces)
    shell = subprocess.run(["sh", "-c", f"printf '%s\\0' {line}"], capture_output=True, text=True)
    with suppress(Refusal):
        found = [word.text for word in words.split(f"arena {line}")]
        assert found == shell.stdout.split("\0")[:-1]


@given(st.data())
def test_any_flags_give_a_spec_or_a_refusal(data):
    path, command = data.draw(st.sampled_from(list(lines.commands().items())))
    values = st.sampled_from(["0", "2", "-1", "true", "", "a=b", "a:/b", "a,b"]) | st.text()
    flags = data.draw(st.dictionaries(st.sampled_from(sorted(command.flags)), values, max_size=4))
    text = shlex.join(["arena", *path, *LEAST.split(), *(f"--{k}={v}" for k, v in flags.items())])

    with suppress(Refusal):
        assert kinds.build(lines.read(text).spec("default"), Site({"id": "1"}, {}))


def rows_by_command(shared):
    """Each command's flags, with those of the groups that it takes."""
    with (shared / "reference/arena-flags.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    def flags(command):
        for row in rows:
            if row["command"].startswith(command) and row["flag"] != "*":
                yield row
            elif row["command"].startswith(command):
                for group in row["notes"].removeprefix("also takes: ").split("; "):
                    yield from flags(group.removesuffix(" (with its groups)"))

    names = {row["command"] for row in rows if row["command"].startswith(("submit", "cron"))}
    return {name: list(flags(name)) for name in sorted(names) if "[" not in name}


VALUES = [
    *("3", "3Gi", "a=b", "example.com/a=3", "a:/b", "/b", "bash", "git", "cpu", "w,p", "Never"),
    *("All", "AllWorkers", "spread", "required", "NodePort", "Aggressive", "OnFailure", "Forbid"),
    *("0 3 * * *", "2099-01-01T00:00:00Z"),
]
REFUSED = {"--config-file": "cannot read files"}


def meaning(text):
    with suppress(Refusal):
        line = lines.read(text)
        return line.spec("default"), line.timing()


def test_every_training_and_cron_flag_is_honoured_or_refused_with_a_reason(shared):
    """The contract test shows in turn that no option is dropped on its way to the manifests."""
    ignored = []
    for command, rows in rows_by_command(shared).items():
        verb, names = command.split()
        required = {"sparkjob": "--name z", "volcanojob": "--name z"}
        first, *aliases = names.split("|")
        rest = required.get(first, "--name z --image z z")
        base = f"arena {verb} {first} {rest}" + " --schedule '0 0 * * *'" * (verb == "cron")
        assert all(meaning(base.replace(first, alias)) == meaning(base) for alias in aliases)
        for row in rows:
            flag = row["flag"]
            if flag in REFUSED:
                with pytest.raises(Refusal, match=REFUSED[flag]):
                    lines.read(f"{base} {flag} a")
                continue
            values = ["true", "false"] if row["type"] == "bool" else map(shlex.quote, VALUES)
            unchanged = (None, meaning(base))
            value = next((v for v in values if meaning(f"{base} {flag}={v}") not in unchanged), "")
            ignored += [] if value else [f"{command} {flag}"]
            for other in filter(None, (row["short"], row["deprecated_aliases"])):
                assert meaning(f"{base} {other}={value}") == meaning(f"{base} {flag}={value}")

    assert ignored == []
