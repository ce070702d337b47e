"""Seeded random fleets and jobs, each put to GPUDeck's dry run and then to the real scheduler.

Each fleet has a label and a taint of its own, so that many can share one cluster.
"""

import json
import random
from typing import NamedTuple

from cluster.resources import NODES, PODS
from jobs.kinds.pytorch import PYTORCH_JOBS
from tests.support import gpus
from tests.support.gpus import GPU
from tests.support.waiting import eventually

FLEET = "example.com/fleet"
TAINTS = [
    {"key": "example.com/owner", "value": owner, "effect": effect}
    for owner in "ab"
    for effect in ("NoSchedule", "NoExecute", "PreferNoSchedule")
]
TOLERATIONS = [
    {"key": "example.com/owner", "operator": "Exists"},
    {"key": "example.com/owner", "value": "a"},
    {"key": "example.com/owner", "value": "b", "effect": "NoSchedule"},
    {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
]
REQUIREMENTS = [
    {"key": "zone", "operator": "In", "values": ["a", "b"]},
    {"key": "zone", "operator": "NotIn", "values": ["a"]},
    {"key": "fast", "operator": "Exists"},
    {"key": "fast", "operator": "DoesNotExist"},
    {"key": "generation", "operator": "Gt", "values": ["2"]},
    {"key": "generation", "operator": "Lt", "values": ["4"]},
]


class Outcome(NamedTuple):
    seed: int
    fit: dict
    is_placed: bool  # every pod, by the scheduler

    @property
    def agrees(self):
        return self.fit["verdict"] in (("starts",) if self.is_placed else ("waits", "never"))


class Trial:
    def __init__(self, seed, namespace, *, is_single):
        self.seed, self.namespace, self.name = seed, namespace, f"fleet-{seed}"
        self.chance = chance = random.Random(seed)
        self.nodes = [self._node(number) for number in range(chance.randint(2, 6))]
        self.tenants = [pod for node in self.nodes for pod in self._tenants(node)]
        self.roles = {"Master": (1, self._pod())}
        if not is_single:
            worker = self._pod() if chance.random() < 0.5 else self.roles["Master"][1]
            self.roles["Worker"] = (chance.randint(1, 3), worker)

    def _node(self, number):
        chance = self.chance
        cards = chance.choice([0, 4, 8, 8])
        capacity = {GPU: str(cards), "cpu": chance.choice(["7500m", "32", "64"])}
        capacity |= {"memory": chance.choice(["64Gi", "256Gi"]), "pods": chance.choice("2499")}
        labels = {FLEET: self.name, "zone": chance.choice("abc")}
        labels |= {"generation": chance.choice("12345")} | chance.choice([{}, {"fast": "yes"}])
        taints = [{"key": FLEET, "effect": "NoSchedule"}]
        taints += chance.sample(TAINTS, chance.choice([0, 0, 1]))
        if not (is_ready := chance.random() > 0.08):
            taints.append({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"})
        return gpus.node(
            capacity,
            {GPU: str(max(cards - chance.choice([0, 0, 0, 1]), 0))},
            labels | (gpus.described(cards) if cards else {}),
            name=f"{self.name}-{number}",
            ready=str(is_ready),
            taints=taints,
            unschedulable=chance.random() < 0.1,
        )

    def _tenants(self, node):
        chance, name = self.chance, node["metadata"]["name"]
        left = int(node["status"]["allocatable"][GPU])
        for number in range(chance.randint(0, 2)):
            left -= (cards := chance.randint(0, min(left, 4)))
            limits = {GPU: cards, "cpu": chance.choice(["100m", "3700m"]), "memory": "24Gi"}
            yield _tolerant(gpus.pod(f"{name}-{number}", limits, None, self.namespace, name))

    def _pod(self):
        chance = self.chance

        def container(name):
            limits = {GPU: chance.choice([0, 1, 1, 2, 2, 4, 8])}
            limits |= {"cpu": chance.choice(["100m", "3700m", "3800m", "16"])}
            limits |= {"memory": chance.choice(["1Gi", "16Gi", "40Gi"])}
            return {"name": name, "image": "python:3", "resources": {"limits": limits}}

        pod = {
            "containers": [container("pytorch")],
            "nodeSelector": {FLEET: self.name} | chance.choice([{}, {}, {}, {"zone": "a"}]),
            "tolerations": [
                {"key": FLEET, "operator": "Exists"},
                *chance.sample(TOLERATIONS, chance.randint(0, 2)),
            ],
        }
        if chance.random() < 0.25:
            sidecar = chance.choice([{}, {"restartPolicy": "Always"}])
            pod["initContainers"] = [container("first") | sidecar]
        if chance.random() < 0.4:
            terms = [
                {"matchExpressions": chance.sample(REQUIREMENTS, chance.randint(1, 2))}
                for _ in range(chance.randint(1, 2))
            ]
            required = {"nodeSelectorTerms": terms}
            pod["affinity"] = {
                "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}
            }
        return pod

    def ask(self, api):
        roles = {
            role: {"replicas": count, "template": {"spec": pod}}
            for role, (count, pod) in self.roles.items()
        }
        job = PYTORCH_JOBS.manifest({"name": self.name}, spec={"pytorchReplicaSpecs": roles})
        body = {"namespace": self.namespace, "text": json.dumps(job)}
        reply = api.post("jobs/import/?dryRun=true", json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()["fit"]

    def pods(self):
        """As the operator would make them."""
        for role, (count, pod) in self.roles.items():
            for index in range(count):
                name = f"{self.name}-{role.lower()}-{index}"
                metadata = {"name": name, "namespace": self.namespace, "labels": {FLEET: self.name}}
                yield PODS.manifest(metadata, spec=pod)


def _tolerant(pod):
    pod["spec"]["tolerations"] = [{"operator": "Exists"}]
    return pod


def run(api, kube, namespace, seeds, *, is_single):
    """Needs a site admin's `api`, and the PyTorchJob CRD. It removes what it makes."""
    trials = [Trial(seed, namespace, is_single=is_single) for seed in seeds]
    # Changes are mirrored in order, so once these two show, all the others have.
    last = f"after-{trials[0].name}"
    last_node = gpus.node({GPU: "1"}, labels={FLEET: last}, name=last, unschedulable=True)
    last_pod = _tolerant(gpus.pod(last, {GPU: 1}, None, namespace, last))
    try:
        for node in [*(node for trial in trials for node in trial.nodes), last_node]:
            kube.create(NODES, node)
        for pod in [*(pod for trial in trials for pod in trial.tenants), last_pod]:
            kube.create(PODS, pod)
        eventually(lambda: api.get(f"nodes/{last}/").json().get("allocatedGPUs") == 1)
        fits = [trial.ask(api) for trial in trials]
        for pod in (pod for trial in trials for pod in trial.pods()):
            kube.create(PODS, pod)
        pods = eventually(lambda: _once_decided(kube, namespace), 120)
    finally:
        kube.json("DELETE", PODS.path(namespace), body={"gracePeriodSeconds": 0}, patience=300)
        kube.json("DELETE", NODES.path(""), query={"labelSelector": FLEET}, patience=300)
        eventually(lambda: api.get(f"nodes/{last}/").status_code == 404)
    stuck = {pod["metadata"]["labels"][FLEET] for pod in pods if "nodeName" not in pod["spec"]}
    return [Outcome(t.seed, fit, t.name not in stuck) for t, fit in zip(trials, fits, strict=True)]


def _once_decided(kube, namespace):
    pods = kube.json("GET", PODS.path(namespace), query={"labelSelector": FLEET})["items"]
    return all(pod["status"].get("conditions") for pod in pods) and pods
