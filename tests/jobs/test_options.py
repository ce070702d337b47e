"""Options, as the running pod meets them."""

import json

from cluster.resources import CONFIG_MAPS
from jobs.kinds.batch import JOBS
from tests.support.objects import names_in


def output(team, **spec):
    job = team.member.wait_for(team.submit(**spec), status="SUCCEEDED")
    return team.member.api.get(f"jobs/{job['id']}/logs/", params={"pod": job["chiefName"]}).text


def test_files_and_secrets_reach_the_pod(team, kube):
    secret = {"name": "hub", "key": "HF_TOKEN", "value": " hf_abc\r\n"}
    team.member.api.post(f"teams/{team.namespace}/secrets/", json=secret).raise_for_status()

    said = output(
        team,
        name="reader",
        command='cat /conf/a.yaml; echo "[$HF_TOKEN] [$OTHER] [$NVIDIA_VISIBLE_DEVICES]"',
        configFiles={"/conf/a.yaml": "rate: $(RANK) é\n"},
        secretEnvs={"HF_TOKEN": "hub", "OTHER": "hub/HF_TOKEN"},
    )

    assert said == "rate: $(RANK) é\n[hf_abc] [hf_abc] [void]\n"
    [job] = team.member.jobs()
    team.member.api.delete(f"jobs/{job['id']}/")
    assert "reader-files" not in names_in(kube, CONFIG_MAPS, team.namespace)


def test_tensorflow_workers_get_their_place_with_no_operator(team):
    config = json.loads(
        output(team, type="tfjob", name="tf", workers=2, command='echo "$TF_CONFIG"')
    )

    assert config == {
        "cluster": {"worker": ["tf-0.tf:2222", "tf-1.tf:2222"]},
        "task": {"type": "worker", "index": 0},
    }


def test_paddles_first_worker_is_given_its_own_address_with_no_operator(team):
    master = "$([ $PADDLE_RANK = 0 ] && echo $POD_IP || echo pd-0.pd):36543"
    command = f'[ "$PADDLE_MASTER" = "{master}" ] && echo $PADDLE_NNODES'

    assert output(team, type="paddlejob", name="pd", workers=2, command=command) == "2\n"


def test_a_job_past_its_time_limit_fails(team):
    job = team.submit(command="sleep 600", activeDeadlineSeconds="1s")

    assert "time limit" in team.member.wait_for(job, status="FAILED")["reason"]


def test_a_missing_operator_is_named_and_the_preview_still_works(team, kube):
    spec = {
        "type": "mpijob",
        "name": "a",
        "namespace": team.namespace,
        "image": "b",
        "command": "c",
    }

    dry_run = team.member.api.post("jobs/?dryRun=true", json=spec).json()
    refused = team.member.api.post("jobs/", json=spec)

    assert dry_run["manifests"][0]["kind"] == "MPIJob"
    assert refused.status_code == 400
    assert (
        "install Kubeflow's MPI operator" in refused.json()["detail"] == dry_run["warnings"]["type"]
    )
    assert team.member.jobs() == names_in(kube, JOBS, team.namespace) == []


def test_an_option_that_may_do_nothing_is_marked(team):
    job = team.submit(gpuCount=100, gang=True)

    assert "no PodGroups" in job["warnings"]["gang"]
    assert "no PodGroups" in team.member.web.get("/jobs/new/").text
