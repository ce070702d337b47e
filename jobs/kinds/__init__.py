"""Every job kind. Nothing outside this package branches on a kind's name."""

from collections.abc import Mapping
from typing import Any

from cluster.resources import JsonObject
from core.errors import Refusal
from jobs.kinds import gang, tensorboard
from jobs.kinds.base import Family, FormKind, Kind, Manifest, Site
from jobs.kinds.batch import PlainJob
from jobs.kinds.dlrover import Dlrover
from jobs.kinds.elastic_training import DeepSpeed, ElasticTraining
from jobs.kinds.kubeflow import Jax, XGBoost
from jobs.kinds.model_jobs import Benchmark, Evaluate, EvaluateJob, Optimize, Profile
from jobs.kinds.mpi import Horovod, Mpi
from jobs.kinds.options import CommandSpec, FiniteSpec
from jobs.kinds.paddle import Paddle
from jobs.kinds.pytorch import PyTorch
from jobs.kinds.ray import Ray
from jobs.kinds.serving.deployments import Custom
from jobs.kinds.serving.distributed import Distributed
from jobs.kinds.serving.kfserving import KfServing
from jobs.kinds.serving.kserve import KServe
from jobs.kinds.serving.model_servers import TensorFlowServing, TensorRt, Triton
from jobs.kinds.serving.seldon import Seldon
from jobs.kinds.spark import Spark
from jobs.kinds.spec import JobSpec
from jobs.kinds.tensorflow import TensorFlow
from jobs.kinds.trainer import JobSet, TrainJob
from jobs.kinds.volcano import Volcano
from jobs.kinds.volumes import config_maps

KINDS: list[Kind] = [
    *(PyTorch(), PlainJob(), TensorFlow(), Paddle(), Dlrover(), Mpi(), Horovod()),
    *(ElasticTraining(), DeepSpeed(), Ray(), Spark(), Volcano(), TrainJob()),
    *(XGBoost(), Jax(), JobSet()),
    *(Custom(), TensorFlowServing(), Triton(), TensorRt(), Distributed()),
    *(KServe(), KfServing(), Seldon()),
    *(EvaluateJob(), Evaluate(), Profile(), Benchmark(), Optimize()),
]

BY_TYPE = {kind.type: kind for kind in KINDS}
BY_RESOURCE = {kind.resources[0].name: kind for kind in reversed(KINDS)}  # the first one wins
WITH_FORMS: dict[str, FormKind[Any]] = {k.type: k for k in KINDS if isinstance(k, FormKind)}


def kind_named(name: object) -> Kind:
    return BY_TYPE[_one_of(BY_TYPE, name)]


def form_kind_named(name: object) -> FormKind[Any]:
    return WITH_FORMS[_one_of(WITH_FORMS, name)]


def _one_of(known: Mapping[str, Kind], name: object) -> str:
    wanted = str(name).strip().lower()
    if wanted in known:
        return wanted
    if wanted in BY_TYPE:
        raise Refusal(
            f"{BY_TYPE[wanted].title} jobs have no form: import a manifest.", field="type"
        )
    problem = f"“{name!s:.50}” is not a job type" if name else "A job needs a type"
    raise Refusal(f"{problem}: use one of {', '.join(known)}.", field="type")


def type_of(resource_name: str, labels: Mapping[str, str]) -> str:
    sharing = (kind for kind in KINDS if kind.resources[0].name == resource_name)
    return next((k for k in sharing if k.is_named_by(labels)), BY_RESOURCE[resource_name]).type


def types_in(family: Family) -> list[str]:
    return [kind.type for kind in KINDS if kind.family == family]


def parse_spec(data: Mapping[str, Any]) -> JobSpec:
    kind = form_kind_named(data.get("type"))
    return kind.spec_type.model_validate({**data, "type": kind.type})


def build(spec: JobSpec, site: Site) -> list[Manifest]:
    """The kind's own manifests, with what the shared options add to any kind."""
    manifests = WITH_FORMS[spec.type].build(spec, site)
    resource, body = manifests[0]
    if isinstance(spec, FiniteSpec):
        manifests += config_maps(spec, site)
        manifests += tensorboard.attach(spec, site, BY_RESOURCE[resource.name], manifests[0])
    if isinstance(spec, CommandSpec):
        if spec.gang:
            manifests += gang.join(spec, site, BY_RESOURCE[resource.name].pod_sets(body))
        if spec.enable_queue:
            body["metadata"].setdefault("annotations", {})["scheduling.x-k8s.io/suspend"] = "true"
    return manifests


def notes(kind: FormKind[Any], site: Site) -> dict[str, str]:
    """By field, what this cluster accepts but may not act on."""
    shared = gang.notes(site) if issubclass(kind.spec_type, CommandSpec) else {}
    return shared | kind.notes(site)


def is_set(spec: JobSpec, field: str) -> bool:
    """`field` is spelt as in the API, with dots for nesting."""
    chosen: JsonObject = spec.chosen()
    *groups, last = field.split(".")
    for group in groups:
        chosen = chosen.get(group, {})
    return last in chosen
