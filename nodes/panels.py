from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from django.conf import settings

from cluster.models import Pod, Source
from core.listing import Listing
from core.panels import Panel
from nodes import bars, fleet, wiring, xid
from nodes.fleet_map import fleet_map
from nodes.metrics import store
from nodes.metrics.poll import SOURCE
from nodes.models import Node
from nodes.privacy import Sight, figures_by_namespace, team_names
from nodes.queries import NodeFilter
from nodes.state import NodeState
from nodes.units import gpus_by_pod
from teams.access import Scope
from teams.models import User

MOST_TEAMS = 10
HOLDER_COLOURS = 10


class FleetQuery(NodeFilter, Listing):
    rows_per_page = 25
    sorts = {
        "name": lambda node: node.name,
        "status": lambda node: (node.facts.readiness == "Ready", not node.facts.cordoned),
        "model": lambda node: node.model_label,
        "pool": lambda node: node.pool,
        "total": lambda node: node.figures.total,
        "allocated": lambda node: node.figures.allocated,
        "busy": lambda node: node.figures.busy or 0,
        "free": lambda node: node.figures.free,
        "unhealthy": lambda node: node.figures.unhealthy,
        "utilization": lambda node: (node.figures.reporting > 0, node.figures.utilization or 0),
    }

    colour: Literal["state", "utilization", "memory", "temperature", "team"] = "state"
    group: Literal["model", "pool", "type", "label"] = "model"
    sort: str = "name"

    def grouping(self) -> Callable[[NodeState], str]:
        key = next(iter(self.labels), "")
        by_label = f"{key}={{}}" if key else "Type a label's key above to group by its values"
        groupings: dict[str, Callable[[NodeState], str]] = {
            "model": lambda node: node.model_label,
            "pool": lambda node: node.pool or "No pool",
            "type": lambda node: f"{node.inventory.type.label} · {node.inventory.stack}",
            "label": lambda node: by_label.replace("{}", node.facts.labels.get(key, "")),
        }
        return groupings[self.group]


class FleetPanel(Panel):
    def topics(self) -> set[str]:
        return {Node.TOPIC, store.TOPIC}

    def context(self) -> dict[str, Any]:
        return {"fleet": fleet.current(), "metrics": Source.objects.filter(name=SOURCE).first()}


@dataclass(frozen=True)
class FleetFigures(FleetPanel):
    template = "nodes/panels/figures.html"


@dataclass(frozen=True)
class FreeCards(FleetPanel):
    template = "nodes/panels/free.html"


@dataclass(frozen=True)
class TeamUse(FleetPanel):
    template = "nodes/panels/teams.html"

    scope: Scope

    def context(self) -> dict[str, Any]:
        held = list(figures_by_namespace(fleet.current(), Sight.of(self.scope)).items())
        return {"held": held[:MOST_TEAMS], "total": len(held), "names": team_names()}


@dataclass(frozen=True)
class FleetMap(FleetPanel):
    template = "nodes/panels/map.html"

    scope: Scope
    query: FleetQuery

    def context(self) -> dict[str, Any]:
        query = self.query
        nodes = query.apply(fleet.current().by_name.values())
        return {"map": fleet_map(nodes, query.colour, query.grouping(), Sight.of(self.scope))}


@dataclass(frozen=True)
class NodeList(FleetPanel):
    template = "nodes/panels/list.html"

    query: FleetQuery

    def context(self) -> dict[str, Any]:
        query, everything = self.query, fleet.current().by_name
        page = query.page_of(query.in_order(query.apply(everything.values())))
        return {"query": query, "page": page, "has_nodes": bool(everything)}


def fleet_panels(user: User, query: FleetQuery) -> dict[str, Panel]:
    scope = user.access.scope
    return {
        "figures": FleetFigures(),
        "map": FleetMap(scope, query.model_copy(update={"page": 1, "sort": "name"})),
        "free": FreeCards(),
        "team_use": TeamUse(scope),
        "nodes": NodeList(query),
    }


@dataclass(frozen=True)
class NodeGpus(Panel):
    template = "nodes/panels/node.html"

    name: str
    scope: Scope
    with_actions: bool

    def topics(self) -> set[str]:
        return {Node.topic_of(self.name), store.TOPIC, wiring.TOPIC}

    def context(self) -> dict[str, Any]:
        node = fleet.load({self.name}).get(self.name)
        if not node:
            return {"node": None}
        topology = wiring.topology_of(node, wiring.uploads_for([node]))
        return {
            **cards_context(node, self.scope),
            "topology": topology,
            "wiring": wiring,
            "bars": bars,
        }


@dataclass(frozen=True)
class NodeDetails(Panel):
    template = "nodes/panels/details.html"

    name: str
    scope: Scope

    def topics(self) -> set[str]:
        return {Node.topic_of(self.name)}

    def context(self) -> dict[str, Any]:
        pods = Pod.objects.active().filter(node_name=self.name).order_by("namespace", "name")
        shown = list(filter(Sight.of(self.scope).sees, pods))
        return {
            "node": fleet.load({self.name}).get(self.name),
            "pods": shown,
            "hidden": len(pods) - len(shown),
            "gpus": gpus_by_pod(shown),
        }


def node_panels(name: str, user: User) -> dict[str, Panel]:
    scope, with_actions = user.access.scope, user.is_superuser and not settings.READ_ONLY
    return {"gpus": NodeGpus(name, scope, with_actions), "details": NodeDetails(name, scope)}


def cards_context(node: NodeState, scope: Scope) -> dict[str, Any]:
    """Templates take tenants and holders from here, never from the node itself."""
    sight = Sight.of(scope)
    holders = [sight.holder(holder) for holder in node.inventory.holders]
    workloads = dict.fromkeys((each.namespace, each.workload) for each in holders if each.uid)
    colours = {each: f"series-{n % HOLDER_COLOURS}" for n, each in enumerate(workloads)}
    return {
        "node": node,
        "cards": [(card, [sight.tenant(t) for t in card.tenants]) for card in node.cards],
        "unplaced": [sight.tenant(tenant) for tenant in node.unplaced],
        "holders": holders,
        "colour_of": lambda holder: colours.get((holder.namespace, holder.workload), "other"),
        "explain_xid": xid.explain,
    }
