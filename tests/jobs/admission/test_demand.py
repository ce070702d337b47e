"""How many pods a job may come to have, whichever way its operator is told so."""

import pytest

from jobs import kinds
from jobs.admission.demand import demand_of
from jobs.kinds.base import UNBOUNDED, Manifest

POD = {"spec": {"containers": [{"name": "a"}]}}


def ray(scales, **group):
    workers = [{"replicas": 1, "numOfHosts": 2, "template": POD, **group}]
    cluster = {"headGroupSpec": {"template": POD}, "workerGroupSpecs": workers}
    return "rayjob", {"rayClusterSpec": cluster | {"enableInTreeAutoscaling": scales}}


def pytorch(**policy):
    roles = {"Worker": {"template": POD}}
    return "pytorchjob", {"pytorchReplicaSpecs": roles, "elasticPolicy": policy}


def spark(**fields):
    return "sparkjob", {"driver": {}, "executor": {}, **fields}


def seldon(**scaler):
    predictor = {"name": "p", "graph": {"name": "g"}, "componentSpecs": [POD | scaler]}
    return "seldon-serving", {"predictors": [predictor]}


def last_wish(kind, spec):
    resource = kinds.BY_TYPE[kind].resources[0]
    return demand_of(Manifest(resource, resource.manifest({"name": "a"}, spec=spec))).wishes[-1]


@pytest.mark.parametrize(
    ("job", "most"),
    [
        (ray(True, maxReplicas=3), 6),
        (ray(False, maxReplicas=3), 0),
        (pytorch(maxReplicas=5, metrics=[{"type": "Resource"}]), 5),
        (pytorch(maxReplicas=5), 0),
        (spark(), 0),
        (spark(dynamicAllocation={"enabled": True, "maxExecutors": 7}), 7),
        (spark(sparkConf={"spark.dynamicAllocation.enabled": "True"}), UNBOUNDED),
        (spark(sparkConf={"spark.executor.instances": "9"}), 9),
        (seldon(hpaSpec={"maxReplicas": 4}), 4),
        (seldon(kedaSpec={}), 100),
        (("kf-serving", {"default": {"predictor": {"sklearn": {}}}}), UNBOUNDED),
    ],
)
def test_what_an_autoscaler_may_add_is_part_of_the_demand(job, most):
    assert last_wish(*job).most == most


def test_a_fraction_counts_where_an_operator_hands_annotations_down():
    predictor = {"model": {}, "annotations": {"gpu-memory": "2000"}}

    assert last_wish("kserve", {"predictor": predictor}).fractions == 1
