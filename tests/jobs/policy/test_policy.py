from cluster.resources import NAMESPACES
from core.errors import NotAllowed
from jobs import policy
from jobs.kinds import BY_TYPE
from jobs.kinds.base import Manifest
from jobs.kinds.batch import JOBS
from tests.support.objects import names_in
from tests.support.people import unique

ALL_GRANTS = {
    **dict.fromkeys(("rdma", "hostPaths", "hostNamespaces", "privileged", "anyNode"), True),
    "priorityClasses": ["high"],
    "serviceAccounts": ["robot", "default"],
}


def grant(team, **grants):
    team.admin.api.put(f"teams/{team.namespace}/grants/", json=grants).raise_for_status()


def container(**fields):
    return {"containers": [{"name": "a", "image": "b", **fields}]}


def verdict(team, name, spec, **metadata):
    resource = BY_TYPE[name].resources[0]
    body = resource.manifest({"name": "a", "namespace": team.namespace, **metadata}, spec=spec)
    try:
        policy.enforce([Manifest(resource, body)], team.member.user, team.namespace)
    except NotAllowed as refusal:
        return str(refusal)
    return None


GRANTABLE = [
    ({"volumes": [{"name": "a", "hostPath": {"path": "/"}}]}, "host folders"),
    ({"volumes": [{"name": "a", "nfs": {"server": "b"}}]}, "nfs volumes"),
    ({"hostNetwork": True}, "host's network"),
    ({"HOSTPID": True}, "host's processes"),
    ({"hostIPC": True}, "host's IPC"),
    (container(ports=[{"hostPort": 80}]), "ports of the host"),
    (container(securityContext={"privileged": True}), "privileged"),
    (
        {"initContainers": [{"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}}]},
        "SYS_ADMIN",
    ),
    ({"securityContext": {"seccompProfile": {"type": "Unconfined"}}}, "unconfined"),
    (container(env=[{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]), "unallocated cards"),
    (container(resources={"limits": {"rdma/hca": 1}}), "RDMA"),
    (container(resources={"limits": {"deviceclass.resource.kubernetes.io/a": 1}}), "classes"),
    ({"nodeName": "h100-01"}, "chosen by name"),
    ({"tolerations": [{"operator": "Exists"}]}, "any taint"),
    ({"tolerations": [{"key": "node-role.kubernetes.io/control-plane"}]}, "control-plane"),
    ({"serviceAccount": "robot"}, "service account robot"),
    ({"automountServiceAccountToken": True}, "token"),
    ({"volumes": [{"projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}]}, "tokens"),
    ({"priorityClassName": "high"}, "priority class high"),
]
NEVER = [
    ({"priorityClassName": "system-node-critical"}, "system-node-critical"),
    ({"serviceAccountName": "other"}, "service account other"),
    ({"imagePullSecrets": [{"name": "theirs"}]}, "“theirs” is not one of this team's secrets"),
    ({"volumes": [{"secret": {"secretName": "theirs"}}]}, "theirs"),
    ({"volumes": [{"projected": {"sources": [{"secret": {"name": "theirs"}}]}}]}, "theirs"),
    (container(envFrom=[{"secretRef": {"name": "theirs"}}]), "theirs"),
    (container(env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "theirs"}}}]), "theirs"),
]


def test_a_member_needs_a_grant_for_each_privilege(team):
    def verdicts(cases):
        return [verdict(team, "job", {"template": {"spec": dict(pod)}}) for pod, _ in cases]

    for (_, named), said in zip(GRANTABLE + NEVER, verdicts(GRANTABLE + NEVER), strict=True):
        assert named in (said or "-")

    grant(team, **ALL_GRANTS)

    assert verdicts(GRANTABLE) == [None] * len(GRANTABLE)
    assert all(verdicts(NEVER))


def test_indirect_ways_of_shaping_pods_are_judged_too(team):
    spark = {"driver": {}, "executor": {}}
    host_folder = {"volumes": [{"name": "a", "hostPath": {"path": "/"}}]}
    patch = {
        "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [{"spec": host_folder}]}}}
    }
    head = {"headGroupSpec": {"template": {}, "serviceType": "NodePort"}}
    ssh = {"annotations": {"arena.kubeflow.org/ssh-secret": "theirs"}}

    for name, spec, metadata, named in [
        (
            "sparkjob",
            {**spark, "sparkConf": {"spark.kubernetes.driver.podTemplateFile": "a"}},
            {},
            "podTemplateFile",
        ),
        ("sparkjob", {**spark, "sparkConf": {"spark.kubernetes.namespace": "a"}}, {}, "namespace"),
        ("sparkjob", {**spark, "driver": {"secrets": [{"name": "theirs"}]}}, {}, "theirs"),
        ("sparkjob", {**spark, "executor": {"hostNetwork": True}}, {}, "network"),
        ("trainjob", {"runtimePatches": [patch]}, {}, "host folders"),
        ("rayjob", {"rayClusterSpec": head}, {}, "NodePort"),
        ("rayjob", {"clusterSelector": {"ray.io/cluster": "a"}}, {}, "existing Ray cluster"),
        ("elasticjob", {"replicaSpecs": {}}, {}, "service account default"),
        ("etjob", {"etReplicaSpecs": {}}, ssh, "theirs"),
        (
            "pytorchjob",
            {"pytorchReplicaSpecs": {"labels": {"template": {"spec": host_folder}}}},
            {},
            "host folders",
        ),
        ("job", {"template": {}}, {"namespace": "kube-system"}, "kube-system"),
    ]:
        assert named in (verdict(team, name, spec, **metadata) or "-"), spec


def test_harmless_words_are_not_mistaken_for_privileges(team):
    labels = {"labels": {"privileged": "yes", "namespace": "other", "nodeName": "a"}}
    settings = {"spark.executor.memory": "1g", "spark.kubernetes.executor.request.cores": "1"}

    assert (
        verdict(team, "job", {"template": {"metadata": labels, "spec": {"hostPID": False}}}) is None
    )
    assert verdict(team, "sparkjob", {"driver": {}, "executor": {}, "sparkConf": settings}) is None


def test_a_refusal_points_at_its_field_creates_nothing_and_is_audited(team, kube):
    spec = {"type": "job", "name": "a", "image": "b", "command": "c", "namespace": team.namespace}
    spec["dataDirs"] = [{"hostPath": "/etc"}]

    replies = [team.member.api.post(path, json=spec) for path in ("jobs/", "jobs/?dryRun=true")]

    assert [(each.status_code, *each.json()["errors"]) for each in replies] == [
        (403, "dataDirs")
    ] * 2
    assert names_in(kube, JOBS, team.namespace) == []
    [entry] = team.lead.api.get("audit/").json()["results"]
    assert entry["isRefused"]
    assert team.admin.api.post("jobs/?dryRun=true", json=spec).status_code == 200


def test_pods_get_a_token_only_with_a_named_service_account(team):
    grant(team, serviceAccounts=["robot"])
    spec = {"type": "job", "name": "a", "image": "b", "command": "c", "namespace": team.namespace}

    def pod(**more):
        reply = team.member.api.post("jobs/?dryRun=true", json=spec | more).json()
        return reply["manifests"][0]["spec"]["template"]["spec"]

    assert pod()["automountServiceAccountToken"] is False
    assert "automountServiceAccountToken" not in pod(serviceAccountName="robot")


def test_our_namespaces_get_the_strictest_level_that_the_grants_allow(team, kube):
    name = f"made-{unique()}"
    team.admin.api.post("teams/", json={"name": name}).raise_for_status()

    def level_after(namespace, **grants):
        team.admin.api.put(f"teams/{namespace}/grants/", json=grants).raise_for_status()
        labels = kube.get(NAMESPACES, "", namespace)["metadata"]["labels"]
        return labels.get("pod-security.kubernetes.io/enforce")

    assert level_after(name, rdma=True) == "privileged"
    assert level_after(name, anyNode=True, serviceAccounts=["a"]) == "baseline"
    assert level_after(team.namespace, rdma=True) is None
