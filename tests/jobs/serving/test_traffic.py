from unittest.mock import Mock

import pytest

from cluster.models import Owner
from cluster.resources import SERVICES
from core.errors import Refusal
from jobs import actions
from jobs.kinds.serving import istio
from jobs.kinds.serving.istio import DESTINATION_RULES, GATEWAYS, VIRTUAL_SERVICES
from jobs.kinds.tensorboard import DEPLOYMENTS
from jobs.models import Job
from tests.support.crds import installed, minimal_crd, upstream_crd
from tests.support.objects import names_in
from tests.support.quotas import UNTIL_STOPPED, attempt
from tests.support.services import serve, service
from tests.support.waiting import eventually

RULES, ROUTINGS = DESTINATION_RULES[0], VIRTUAL_SERVICES[0]


@pytest.fixture(scope="module", autouse=True)
def _istio(request, kube):
    shared = request.config.getoption("--shared")
    crds = (
        upstream_crd(shared / "crds/istio", each) if shared else minimal_crd(each)
        for each in (RULES, ROUTINGS, GATEWAYS[0])
    )
    with installed(kube, *crds):
        yield


def split(who, team, **weights):
    return who.api.put(f"services/{team.namespace}/api/traffic/", json={"weights": weights})


def weights(kube, team):
    return istio.weights_in(kube.get(ROUTINGS, team.namespace, "api"))


def test_a_deleted_version_leaves_its_share_to_the_others_and_the_last_takes_the_routes(team, kube):
    v1, v2, v3 = (serve(team, version=version) for version in ("v1", "v2", "v3"))

    assert split(team.member, team, v1=40, v2="45 %", v3=15).status_code == 204

    routing = kube.get(ROUTINGS, team.namespace, "api")["spec"]
    assert (routing["hosts"], routing.get("gateways")) == (["api"], None)
    eventually(lambda: service(team.viewer, team.namespace)["weights"].get("v2") == 45)
    assert (
        f"http://api.{team.namespace}.svc:8000"
        in eventually(lambda: service(team.viewer, team.namespace)["endpoints"])[0]["request"]
    )

    team.member.api.delete(f"jobs/{v1['id']}/").raise_for_status()
    assert weights(kube, team) == {"v2": 75, "v3": 25}
    assert names_in(kube, SERVICES, team.namespace) == ["api", "api-v2", "api-v3"]

    split(team.member, team, v2=100).raise_for_status()
    team.member.api.delete(f"jobs/{v2['id']}/").raise_for_status()
    assert weights(kube, team) == {"v3": 100}

    team.member.api.delete(f"jobs/{v3['id']}/").raise_for_status()
    assert not any(names_in(kube, each, team.namespace) for each in (SERVICES, RULES, ROUTINGS))


def test_a_version_at_zero_inherits_no_share(team, kube):
    old, live, _ = (serve(team, version=version) for version in ("v1", "v2", "v3"))
    team.member.api.post(f"jobs/{old['id']}/suspend/").raise_for_status()
    team.member.wait_for(old, status="SUSPENDED")
    split(team.member, team, v2=100).raise_for_status()

    team.member.api.delete(f"jobs/{live['id']}/").raise_for_status()

    assert weights(kube, team) == {"v3": 100}


def test_a_version_that_kubectl_removed_hands_over_when_it_is_deleted_here(team, kube):
    _, second = serve(team, version="v1"), serve(team, version="v2")
    split(team.member, team, v1=70, v2=30).raise_for_status()
    eventually(Owner.objects.filter(job_id=second["id"]).exists)
    kube.json("DELETE", DEPLOYMENTS.path(team.namespace, second["name"]))
    team.member.wait_for(second, status="STOPPED")

    team.member.api.delete(f"jobs/{second['id']}/").raise_for_status()

    assert weights(kube, team) == {"v1": 100}


def test_a_deletion_that_cannot_save_the_logs_leaves_the_routes(team, kube, monkeypatch):
    job = serve(team)
    split(team.member, team, v1=100).raise_for_status()
    monkeypatch.setattr(actions, "save_logs", Mock(side_effect=Refusal("The disk is full.")))

    with pytest.raises(Refusal, match="full"):
        actions.delete(Job.objects.get(pk=job["id"]), team.member.user)

    assert weights(kube, team) == {"v1": 100}


def test_a_version_that_gets_requests_is_not_scaled_to_zero_beside_one_that_runs(team):
    running = serve(team, version="v1", command=UNTIL_STOPPED, nodeSelectors={})
    other = serve(team, version="v2")
    split(team.member, team, v1=80, v2=20).raise_for_status()
    team.member.wait_for(running, status="RUNNING")
    eventually(lambda: service(team.member, team.namespace)["weights"])

    assert "It gets 20%" in team.member.api.post(f"jobs/{other['id']}/suspend/").json()["detail"]


def test_a_bad_split_names_its_cause_and_changes_nothing(team, kube):
    serve(team, version="v1")
    serve(team, version="v2", restApiPort=9000, who=team.lead)

    for asked, cause in [
        ({"v1": 50, "v9": 50}, "There is no version “v9”"),
        ({"v1": 50, "v2": 40}, "add up to 90"),
        ({"v1": 150, "v2": -50}, "v1: Input should be less than or equal to 100"),
        ({"v1": 50, "v2": 50}, "v1 on 8000 but v2 on 9000"),
    ]:
        assert cause in split(team.lead, team, **asked).json()["detail"]

    assert split(team.member, team, v1=100).status_code == 403
    assert names_in(kube, ROUTINGS, team.namespace) == []


def test_only_those_who_control_a_service_add_a_version_to_it(team):
    serve(team, version="v1")

    with pytest.raises(AssertionError, match="The service api is someone else's"):
        serve(team, version="v2", who=team.teammate)


def test_something_else_of_the_same_name_is_never_touched(team, kube):
    job = serve(team)
    metadata, spec = {"name": "api", "namespace": team.namespace}, {"ports": [{"port": 5432}]}
    theirs = kube.create(SERVICES, SERVICES.manifest(metadata, spec=spec))

    assert "is for something else" in split(team.member, team, v1=100).json()["detail"]
    team.member.api.delete(f"jobs/{job['id']}/").raise_for_status()

    assert kube.get(SERVICES, team.namespace, "api") == theirs


def test_publishing_needs_a_grant_and_claims_one_host(team, kube):
    spec = {"type": "custom-serving", "restApiPort": 80, "exposeService": True}

    def refusal(who, host):
        return attempt(who, team.namespace, **spec, exposeHost=host).json()["detail"]

    assert "addresses outside the cluster" in refusal(team.member, "a.example.com")
    assert "is not a host name" in refusal(team.admin, "*")
    serve(team, who=team.admin, **spec, exposeHost="a.example.com")

    routing = kube.get(ROUTINGS, team.namespace, "api-v1-gateway")["spec"]
    assert routing["hosts"] == ["a.example.com"]
    assert routing["gateways"] == names_in(kube, GATEWAYS[0], team.namespace)
