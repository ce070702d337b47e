import pytest

from cluster.errors import NotFound
from cluster.resources import CONFIG_MAPS
from jobs.owners import NAME_ANNOTATION
from jobs.schedules.crons import CRONS
from tests.support.crds import installed, minimal_crd
from tests.support.waiting import eventually


def test_arenas_cron_is_listed_with_its_history_and_controlled_by_its_owner(team, kube):
    owner, namespace = team.member, team.namespace
    owner.user.kubernetes_name = owner.name
    owner.user.save()
    workload = {"kind": "TFJob", "env": [{"name": "API_TOKEN", "value": "hunter2"}]}
    cron = CRONS.manifest(
        {"name": "daily", "namespace": namespace, "annotations": {NAME_ANNOTATION: owner.name}},
        spec={"schedule": "0 0 22 * * ?", "template": {"workload": workload}},
        status={"history": [{"object": {"name": "daily-17"}, "status": "Succeeded"}]},
    )
    record = {"name": "daily-tfjob", "namespace": namespace}
    kube.create(
        CONFIG_MAPS, CONFIG_MAPS.manifest(record, data={"app": "cron.apps.kubedl.io/daily"})
    )

    with installed(kube, minimal_crd(CRONS)):
        path = f"schedules/{kube.create(CRONS, cron)['metadata']['uid']}/"
        [row] = eventually(lambda: team.viewer.api.get("schedules/").json()["results"])
        assert (row["runner"], row["owner"], row["type"]) == ("arena", owner.name, "tfjob")
        assert (row["lastRun"]["jobName"], row["lastRun"]["status"]) == ("daily-17", "SUCCEEDED")
        assert "Arena" in team.viewer.web.get("schedules/").text
        page = team.teammate.web.get(path).text
        assert "daily-17" in page
        assert "hunter2" not in page
        assert team.outsider.api.get(path).status_code == 404
        assert team.teammate.api.post(f"{path}suspend/").status_code == 403
        assert owner.api.post(f"{path}run/").status_code == 409

        for action, suspended in [("suspend", True), ("resume", False)]:
            owner.api.post(f"{path}{action}/").raise_for_status()
            assert kube.get(CRONS, namespace, "daily")["spec"]["suspend"] is suspended

        owner.api.delete(path).raise_for_status()
        eventually(lambda: owner.api.get(path).status_code == 404)
        with pytest.raises(NotFound):
            kube.get(CONFIG_MAPS, namespace, "daily-tfjob")
