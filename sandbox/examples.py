"""Two example teams with a few small jobs, so that the first page has something to show."""

from textwrap import dedent

from cluster.gateway import kubernetes
from jobs.kinds import parse_spec
from jobs.kinds.batch import JOBS
from jobs.submit import submit
from sandbox import holders
from teams import teams, users
from teams.inputs import MemberInput, TeamInput, UserInput
from teams.models import Team, User
from teams.quotas.terms import Quota
from teams.sign_in import first_admin

TRAIN = """\
    python -u - <<'END'
    import itertools, math, os, random, time
    print(f"rank {os.environ['RANK']} of {os.environ['WORLD_SIZE']} is ready")
    for step in itertools.islice(itertools.count(1), int(os.environ["STEPS"])):
        loss = 0.3 + 2 / math.sqrt(step) + random.gauss(0, 0.01)
        print(f"step {step:>6}  loss \\033[36m{loss:.4f}\\033[0m")
        time.sleep(float(os.environ["SECONDS_PER_STEP"]))
    print("\\033[32mdone\\033[0m")
    END
    """
FAIL = """python -c 'print("loading the config"); {"lr": 3e-4}["batch_size"]'"""
IDLE = "echo 0 > /tmp/gpu-utilization; echo 'waiting for input'; sleep infinity"

LASTING = {"retry": 1000}  # each start of the sandbox is a reboot of its nodes
LONG = {"command": dedent(TRAIN), "envs": {"STEPS": 1_000_000, "SECONDS_PER_STEP": 5}, **LASTING}
SHORT = {"command": dedent(TRAIN), "envs": {"STEPS": 20, "SECONDS_PER_STEP": 0.2}}

# The example that queues waits for its owner's limit, so that it holds up no one's first job.
QUOTAS = {
    "example-vision": {"gpus": 40, "gpusByUser": {"example-vision-user": 12}},
    "example-language": {"gpus": 64},
}
ADMINS_OWN = {"resnet-smoke-test", "llm-finetune"}
JOBS_BY_TEAM: dict[str, list[dict[str, object]]] = {
    "example-vision": [
        {"name": "resnet-smoke-test", "gpuCount": 1, **SHORT},
        {"name": "resnet-training", "workers": 2, "gpuCount": 4, **LONG},
        {"name": "segmenter-bad-config", "gpuCount": 1, "command": FAIL},
        {"name": "detector-waits-for-quota", "workers": 2, "gpuCount": 4, **SHORT},
    ],
    "example-language": [
        {"name": "llm-finetune", "workers": 2, "gpuCount": 2, **LONG},
        {"name": "llm-too-big-for-a-node", "gpuCount": 16, **LONG},
        {"name": "idle-experiment", "type": "job", "gpuCount": 2, "command": IDLE, **LASTING},
    ],
}


def create() -> None:
    """Does nothing once there are teams, so that deleted examples stay deleted."""
    if Team.objects.exists():
        return
    admin = first_admin()
    researchers = {name: _create_team(name, admin) for name in JOBS_BY_TEAM}
    for manifest in holders.manifests("example-language"):
        kubernetes().create(JOBS, manifest)
    for name, specs in JOBS_BY_TEAM.items():
        for given in specs:
            spec = parse_spec(
                {"type": "pytorchjob", "namespace": name, "image": "python:3.12", **given}
            )
            submit(spec, admin if spec.name in ADMINS_OWN else researchers[name])


def _create_team(name: str, admin: User) -> User:
    researcher = users.create(admin, UserInput(username=f"{name}-user")).user
    members = [
        MemberInput(username=researcher.username),
        MemberInput(username=admin.username, role="admin"),
    ]
    quota = Quota.model_validate(QUOTAS[name])
    teams.create(admin, TeamInput(name=name, members=members, quota=quota))
    return researcher
