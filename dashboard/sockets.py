from typing import Any
from urllib.parse import urlsplit

from channels.routing import URLRouter
from channels.security.websocket import AllowedHostsOriginValidator, WebsocketDenier
from channels.sessions import CookieMiddleware
from django.http import QueryDict
from django.urls import re_path

import jobs.admission.views
import jobs.notifications.views
import jobs.schedules.panels
import jobs.serving.panels
import jobs.sockets
import models_registry.panels
import nodes.sockets
from core.panels import Panel
from dashboard.overview import overview_panels
from teams.models import User
from teams.sockets import PanelConsumer


class OverviewConsumer(PanelConsumer):
    def panels(self, user: User, query: QueryDict, **route: Any) -> list[Panel]:
        return list(overview_panels(user).values())


class SameOriginOnly:
    """Channels' own check ignores ports, so it would admit a page served beside ours."""

    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        is_ours = urlsplit(headers.get(b"origin", b"")).netloc == headers.get(b"host")
        await (self.application if is_ours else _deny)(scope, receive, send)


_deny: Any = WebsocketDenier.as_asgi()

routes = [
    PanelConsumer.at("ws/"),
    OverviewConsumer.at("ws/overview/"),
    *jobs.sockets.routes,
    *jobs.schedules.panels.routes,
    *jobs.serving.panels.routes,
    *models_registry.panels.routes,
    *nodes.sockets.routes,
    *jobs.admission.views.sockets,
    *jobs.notifications.views.sockets,
]

websocket = AllowedHostsOriginValidator(
    SameOriginOnly(CookieMiddleware(URLRouter([*routes, re_path("", _deny)])))
)
