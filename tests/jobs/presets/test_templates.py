import pytest
from playwright.sync_api import expect

from jobs.policy.masking import MASK
from jobs.presets.scrubbing import scrubbed


@pytest.mark.parametrize(
    "spec",
    [
        {"envs": {"HF_TOKEN": "hunter2"}},
        {"envs": {"ARGS": "--api-key hunter2"}},
        {"command": "export WANDB_API_KEY='a hunter2'; python train.py"},
        {"command": "run --env DB_PASSWORD=hunter2 --epochs 3"},
        {"command": 'curl -H "Authorization: Bearer hunter2" example.com'},
        {"command": "login hf_hunter2hunter2hunter2hunter2"},
        {"syncSource": "https://me:hunter2@example.com/a.git"},
        {"configFiles": {"/a.json": '{"password": "hunter2"}'}},
        {"configFiles": {"/id": "-----BEGIN RSA PRIVATE KEY-----\nhunter2"}},
        {"arguments": ["--password", "hunter2"]},
        {"annotations": {"example.com/token": "hunter2"}},
    ],
)
def test_what_looks_secret_is_left_out_wherever_it_is(spec):
    assert "hunter2" not in str(scrubbed(spec))


def test_what_only_names_a_secret_stays():
    spec = {
        "image": "example.com/auth:v1",
        "command": 'train --token "$HF_TOKEN" --key-dim 64 --auth --key=/a.pem --max-tokens 4096',
        "secretEnvs": {"HF_TOKEN": "hub/token"},
        "imagePullSecrets": ["registry-secret", "other"],
    }

    assert scrubbed(spec) == spec


def test_a_teammate_starts_from_a_saved_form_and_a_preset(team, browse):
    preset = {"name": "Small", "namespace": team.namespace, "gpuCount": 100, "memory": "2 GiB"}
    team.lead.api.post("presets/", json=preset).raise_for_status()
    page = browse(team.member, "/jobs/new/")
    page.get_by_label("Image", exact=True).fill("python:3")
    page.get_by_label("Command", exact=True).fill("train --token=hunter2")
    page.get_by_role("button", name="Save as template").click()
    page.get_by_label("Title").fill("Fine-tune")
    page.get_by_role("button", name="Save the template").click()
    expect(page.locator("#template-saved")).to_contain_text("left out of: Command")
    expect(page.get_by_label("Command", exact=True)).to_have_value("train --token=hunter2")

    page = browse(team.teammate, "/jobs/new/")
    page.get_by_role("button", name="Templates").click()
    page.get_by_role("link", name="Fine-tune").click()
    expect(page.get_by_label("Command", exact=True)).to_have_value(f"train --token={MASK}")
    page.get_by_label("Name").first.fill("mine")
    page.get_by_label("Command", exact=True).fill("train")
    page.get_by_role("button", name="Small").click()
    expect(page.locator("#total-gpus")).to_have_text("100")
    page.get_by_role("button", name="Submit").click()

    spec = team.teammate.job(team.teammate.find(team.namespace, "mine"))["spec"]
    assert (spec["image"], spec["gpuCount"], spec["memory"]) == ("python:3", 100, "2Gi")


def test_a_template_stays_in_its_team_and_is_not_replaced_by_a_teammate(team):
    job = {"type": "job", "namespace": team.namespace, "image": "python:3", "command": "true"}
    given = {"name": "Base", "job": job}
    saved = team.member.api.post("templates/", json=given).json()

    assert team.teammate.api.post("templates/", json=given).status_code == 409
    assert team.member.api.post("templates/", json=given).json()["id"] == saved["id"]
    assert team.outsider.api.get("templates/").json()["results"] == []
    assert team.outsider.web.get(f"/jobs/new/?template={saved['id']}").status_code == 404
