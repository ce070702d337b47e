from typing import Any

from core import pulse


class CountingSockets:
    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        is_socket = scope["type"] == "websocket"
        pulse.own.sockets += is_socket
        try:
            await self.application(scope, receive, send)
        finally:
            pulse.own.sockets -= is_socket
