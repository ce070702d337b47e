from cluster.models import Event
from cluster.resources import EVENTS
from tests.support.waiting import eventually


def test_only_a_jobs_events_outlive_their_expiry(team, kube):
    job = team.submit(gpuCount=100)
    eventually(lambda: team.member.job(job)["events"])
    subjects = {"kept": job["uuid"], "dropped": f"{team.namespace}-stranger"}
    uids = []
    for name, uid in subjects.items():
        where = {"name": name, "namespace": team.namespace}
        body = EVENTS.manifest(where, involvedObject=where | {"uid": uid}, reason=name)
        uids.append(kube.create(EVENTS, body)["metadata"]["uid"])
    ours = Event.objects.filter(uid__in=uids)
    eventually(lambda: ours.count() == 2)

    for name, uid in zip(subjects, uids, strict=True):
        kube.delete(EVENTS, team.namespace, name, uid=uid)

    eventually(lambda: list(ours.values_list("reason", "expired")) == [("kept", True)])
