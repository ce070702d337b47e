from typing import Any

from django.http import QueryDict

from core.panels import Panel
from nodes.panels import FleetQuery, fleet_panels, node_panels
from teams.models import User
from teams.sockets import PanelConsumer


class FleetConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        return list(fleet_panels(user, FleetQuery.parse(query)).values())


class NodeConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        return list(node_panels(route["name"], user).values())


routes = [
    FleetConsumer.at("ws/nodes/"),
    NodeConsumer.at("ws/nodes/<str:name>/"),
]
