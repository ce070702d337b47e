from typing import Annotated, Literal

from cluster.resources import Resource
from jobs.kinds.base import FormKind, Manifest, Site
from jobs.kinds.batch import OWN_INDEX, host_name, indexed_job
from jobs.kinds.elastic import ElasticPolicySpec
from jobs.kinds.kubeflow import KubeflowKind
from jobs.kinds.options import Counted, Role, check_roles_exist
from jobs.kinds.pods import Pod, PodField, Variables
from jobs.kinds.spec import option

PADDLE_JOBS = Resource("kubeflow.org", "v1", "paddlejobs", "PaddleJob")
CONTAINER = "paddle"
PORT = 36543
POLICY_IGNORED = "The training operator stores Paddle's elastic policy, but does not act on it."
ELASTIC_FIELDS = ("min_workers", "max_workers", "max_restarts", "metrics")


class PaddleServers(Role, Counted):
    pass


class PaddleSpec(ElasticPolicySpec):
    """PaddlePaddle, in collective mode, or in parameter-server mode if it has servers."""

    type: Literal["paddlejob"]
    ps: Annotated[PaddleServers, option("Parameter servers")] = PaddleServers()


class Paddle(KubeflowKind, FormKind[PaddleSpec]):
    type = "paddlejob"
    title = "PaddlePaddle"
    summary = "Start it with `python -m paddle.distributed.launch`, which finds its peers."
    spec_type = PaddleSpec
    resources = [PADDLE_JOBS]
    replica_specs = "paddleReplicaSpecs"
    helping_roles = ("master",)  # the form's parameter servers
    why_fixed = POLICY_IGNORED

    def build(self, spec: PaddleSpec, site: Site) -> list[Manifest]:
        check_roles_exist(spec, "ps")
        if not (site.serves(PADDLE_JOBS) or spec.ps.replicas):
            return _without_operator(spec, site)
        roles = {
            "Master": (
                spec.ps.replicas,
                Pod(CONTAINER, spec.ps, trains=False).template(spec, site),
            ),
            "Worker": (spec.workers, Pod(CONTAINER).template(spec, site)),
        }
        return self.assemble(spec, site, roles, elasticPolicy=spec.elastic_policy())

    def notes(self, site: Site) -> dict[str, str]:
        return dict.fromkeys(("minWorkers", "maxWorkers", "maxRestarts", "metrics"), POLICY_IGNORED)


def _without_operator(spec: PaddleSpec, site: Site) -> list[Manifest]:
    spec.forbid(*ELASTIC_FIELDS, why="An elastic policy needs Kubeflow's training operator.")
    variables: Variables = {
        "PADDLE_JOB_ID": spec.name,
        "PADDLE_NNODES": str(spec.workers),
        "PADDLE_RANK": OWN_INDEX,
        "PADDLE_MASTER": f"{host_name(spec, 0)}:{PORT}",
        "POD_IP": PodField("status.podIP"),
    }
    # The launcher serves the rendezvous only if the master's address is its own IP.
    prelude = f'[ "$PADDLE_RANK" != 0 ] || export PADDLE_MASTER="$POD_IP:{PORT}"'
    return indexed_job(spec, site, Pod(CONTAINER, variables=variables, prelude=prelude))
