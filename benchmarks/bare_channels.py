"""The peer for fan-out: a plain Channels group that passes any message on to all its members."""

import os
from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings

settings.configure(
    CHANNEL_LAYERS={
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [os.environ["REDIS_URL"]]},
        }
    }
)


class Everyone(AsyncWebsocketConsumer):
    groups = ["everyone"]

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        await self.channel_layer.group_send("everyone", {"type": "pass_on", "text": text_data})

    async def pass_on(self, message: dict[str, Any]) -> None:
        await self.send(message["text"])


application = Everyone.as_asgi()
