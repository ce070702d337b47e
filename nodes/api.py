from datetime import datetime
from http import HTTPStatus
from typing import Annotated
from uuid import UUID

import pydantic
from django.urls import path
from drf_spectacular.utils import extend_schema
from msgspec import field
from rest_framework.response import Response
from rest_framework.views import APIView

from cluster.models import Pod
from core.replies import Page, Problem, Reply
from nodes import actions, fleet, wiring
from nodes.figures import Figures
from nodes.metrics import charts, store
from nodes.metrics.charts import ChartQuery, Charts
from nodes.privacy import ANOTHER_TEAM, Sight, figures_by_namespace, team_names
from nodes.queries import NodeFilter
from nodes.replies import NodeDetail, NodeRow, in_bytes, moment, node_detail, node_row, rounded
from nodes.state import NodeState
from nodes.units import gpus_by_pod
from teams.access import Scope
from teams.models import User
from teams.requests import ApiRequest

LARGEST_PAGE = 10_000


class NodeListQuery(NodeFilter):
    details: bool = pydantic.Field(False, description="Return each node as its own address does.")
    page_size: Annotated[int, pydantic.Field(ge=1, alias="page_size")] = 100
    cursor: str = pydantic.Field("", description="Set by the `next` link.")


class Input(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")


class DrainInput(Input):
    uids: list[str] | None = pydantic.Field(None, description="Evict only these previewed pods.")


class TopologyInput(Input):
    text: str = pydantic.Field(description="The output of `nvidia-smi topo -m`.")
    all_alike: bool = pydantic.Field(False, alias="allAlike")


class NodePage(Page[NodeRow]):
    measured_at: datetime | None


class Usage(Reply):
    allocated_gpus: float | None = field(name="allocatedGPUs")
    used_gpus: int | None = field(name="usedGPUs")
    gpu_duty_cycle: float | None
    used_gpu_memory: int | None = field(name="usedGPUMemory")
    power: float | None
    cards_with_xid: int

    @classmethod
    def of(cls, f: Figures) -> "Usage":
        return cls(
            rounded(f.allocated),
            f.busy,
            rounded(f.utilization),
            in_bytes(f.memory),
            rounded(f.power),
            int(f.with_xid),
        )


class TeamUsage(Reply):
    team: str | None
    namespace: str | None
    usage: Usage


class ModelSupply(Reply):
    model: str
    total_gpus: int = field(name="totalGPUs")
    free_cards: int
    free_parts: dict[str, int]
    workers: int  # with `gpuCount`, the largest job that fits now
    gpu_count: int


class FleetReply(Reply):
    nodes: int
    uncounted_nodes: int  # whose cards are in none of these figures
    total_gpus: int = field(name="totalGPUs")
    unhealthy_gpus: float | None = field(name="unhealthyGPUs")
    free_gpus: float | None = field(name="freeGPUs")
    usage: Usage
    models: list[ModelSupply]
    teams: list[TeamUsage]
    measured_at: datetime | None


class DrainedPod(Reply):
    uid: str
    namespace: str
    name: str
    job_id: UUID | None
    request_gpus: int = field(name="requestGPUs")
    refusal: str = ""

    @classmethod
    def of(cls, pod: Pod, refusal: str = "") -> "DrainedPod":
        return cls(
            pod.uid, pod.namespace, pod.name, pod.job_id, gpus_by_pod([pod])[pod.uid], refusal
        )


class DrainReply(Reply):
    pods: list[DrainedPod]


def _details(nodes: list[NodeState], scope: Scope, measured_at: float | None) -> list[NodeDetail]:
    sight, uploads = Sight.of(scope), wiring.uploads_for(nodes)
    return [node_detail(n, sight, wiring.topology_of(n, uploads), measured_at) for n in nodes]


def _detail(node: NodeState, user: User) -> Response:
    return Response(_details([node], user.access.scope, store.taken_at())[0])


class NodesView(APIView):
    @extend_schema(
        operation_id="nodes_list",
        parameters=NodeListQuery.parameters(),
        responses={200: NodePage, "4XX": Problem},
    )
    def get(self, request: ApiRequest) -> Response:
        """Lists nodes by name."""
        query, now = NodeListQuery.parse(request.query_params), fleet.current()
        nodes = query.apply(node for name, node in now.by_name.items() if name > query.cursor)
        page = nodes[: min(query.page_size, LARGEST_PAGE)]
        more = len(page) < len(nodes)
        following = request.build_absolute_uri(query.link(cursor=page[-1].name)) if more else None
        rows: list[NodeRow] = []
        if query.details:
            rows += _details(page, request.user.access.scope, now.measured_at)
        else:
            rows += (node.derived(node_row) for node in page)
        return Response(NodePage(following, rows, moment(now.measured_at)))


class NodeView(APIView):
    @extend_schema(responses={200: NodeDetail, "4XX": Problem})
    def get(self, request: ApiRequest, name: str) -> Response:
        """One node, with its cards, holders, metrics and topology."""
        return _detail(fleet.get_node(name), request.user)


class CordonView(APIView):
    @extend_schema(request=None, responses={204: None, "4XX": Problem})
    def post(self, request: ApiRequest, name: str) -> Response:
        """Closes a node to new pods. For site admins."""
        actions.cordon(fleet.get_node(name), request.user)
        return Response(status=HTTPStatus.NO_CONTENT)


class UncordonView(APIView):
    @extend_schema(request=None, responses={204: None, "4XX": Problem})
    def post(self, request: ApiRequest, name: str) -> Response:
        """Opens a node to new pods again. For site admins."""
        actions.uncordon(fleet.get_node(name), request.user)
        return Response(status=HTTPStatus.NO_CONTENT)


class DrainView(APIView):
    @extend_schema(responses={200: DrainReply, "4XX": Problem})
    def get(self, request: ApiRequest, name: str) -> Response:
        """The pods that a drain would evict. For site admins."""
        pods = actions.preview_drain(fleet.get_node(name), request.user)
        return Response(DrainReply([DrainedPod.of(pod) for pod in pods]))

    @extend_schema(request=DrainInput, responses={200: DrainReply, "4XX": Problem})
    def post(self, request: ApiRequest, name: str) -> Response:
        """Cordons a node and evicts its pods. One that stays has a `refusal`. For site admins."""
        uids = DrainInput.model_validate(dict(request.data)).uids
        outcome = actions.drain(fleet.get_node(name), request.user, uids)
        refused = [DrainedPod.of(pod, cause) for pod, cause in outcome.refused]
        return Response(DrainReply([*map(DrainedPod.of, outcome.evicted), *refused]))


class TopologyView(APIView):
    @extend_schema(request=TopologyInput, responses={200: NodeDetail, "4XX": Problem})
    def put(self, request: ApiRequest, name: str) -> Response:
        """Sets the link matrix of a node, or of all like it. For site admins."""
        node, given = fleet.get_node(name), TopologyInput.model_validate(dict(request.data))
        actions.set_topology(node, request.user, given.text, for_all_alike=given.all_alike)
        return _detail(node, request.user)

    @extend_schema(responses={204: None, "4XX": Problem})
    def delete(self, request: ApiRequest, name: str) -> Response:
        """Removes the uploaded matrix that applies to a node. For site admins."""
        actions.remove_topology(fleet.get_node(name), request.user)
        return Response(status=HTTPStatus.NO_CONTENT)


class NodeChartsView(APIView):
    @extend_schema(parameters=ChartQuery.parameters(), responses={200: Charts, "4XX": Problem})
    def get(self, request: ApiRequest, name: str) -> Response:
        """Each card's readings over time."""
        node = fleet.get_node(name)
        return Response(charts.of_node(node, ChartQuery.parse(request.query_params)))


class FleetView(APIView):
    @extend_schema(responses={200: FleetReply, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """The totals, what is free of each model, and what each team holds."""
        now, names = fleet.current(), team_names()
        held = figures_by_namespace(now, Sight.of(request.user.access.scope))
        reply = FleetReply(
            nodes=len(now.by_name),
            uncounted_nodes=int(now.figures.uncounted_nodes),
            total_gpus=int(now.figures.total),
            unhealthy_gpus=rounded(now.figures.unhealthy),
            free_gpus=rounded(now.figures.free),
            usage=Usage.of(now.figures),
            models=[
                ModelSupply(
                    s.model,
                    int(s.figures.total),
                    s.whole_cards,
                    s.parts,
                    s.workers,
                    s.gpus_per_worker,
                )
                for s in now.supplies
            ],
            teams=[
                TeamUsage(
                    names.get(name) if name else ANOTHER_TEAM, name or None, Usage.of(figures)
                )
                for name, figures in held.items()
            ],
            measured_at=moment(now.measured_at),
        )
        return Response(reply)


class FleetChartsView(APIView):
    @extend_schema(parameters=ChartQuery.parameters(), responses={200: Charts, "4XX": Problem})
    def get(self, request: ApiRequest) -> Response:
        """The fleet's totals over time."""
        return Response(charts.of_fleet(ChartQuery.parse(request.query_params)))


urlpatterns = [
    path("fleet/", FleetView.as_view(), name="fleet"),
    path("fleet/charts/", FleetChartsView.as_view(), name="fleet-charts"),
    path("nodes/", NodesView.as_view(), name="nodes"),
    path("nodes/<str:name>/", NodeView.as_view(), name="node"),
    path("nodes/<str:name>/charts/", NodeChartsView.as_view(), name="node-charts"),
    path("nodes/<str:name>/cordon/", CordonView.as_view(), name="node-cordon"),
    path("nodes/<str:name>/uncordon/", UncordonView.as_view(), name="node-uncordon"),
    path("nodes/<str:name>/drain/", DrainView.as_view(), name="node-drain"),
    path("nodes/<str:name>/topology/", TopologyView.as_view(), name="node-topology"),
]
