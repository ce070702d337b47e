"""Sends a pod's status and events to the API server, in order and without holding up the pod."""

import asyncio
import time
from collections.abc import Callable

from sandbox.fleet import Json
from sandbox.simulator.api import Api, now


class Reporter:
    def __init__(self, api: Api, pod: Json, status: Callable[[], Json]) -> None:
        self.api = api
        self._status = status
        self._node = pod["spec"]["nodeName"]
        self._pod = {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
        self._namespace = f"namespaces/{self._pod['namespace']}"
        self.path = f"{self._namespace}/pods/{self._pod['name']}"
        self._events: dict[tuple[str, str, str], Json] = {}
        self._unsent: list[Json] = []
        self._stale = False
        self._sending: asyncio.Task[None] | None = None

    def status_changed(self) -> None:
        self._stale = True
        self._send_soon()

    def event(self, kind: str, reason: str, message: str, field: str = "") -> None:
        """Records an event, or counts it again."""
        event = self._events.setdefault(
            (reason, message, field),
            {
                "apiVersion": "v1",
                "kind": "Event",
                "metadata": {"name": f"{self._pod['name'][:230].rstrip('.-')}.{time.time_ns():x}"},
                "involvedObject": {"apiVersion": "v1", "kind": "Pod", "fieldPath": field}
                | self._pod,
                "type": kind,
                "reason": reason,
                "message": message,
                "source": {"component": "kubelet", "host": self._node},
                "reportingComponent": "kubelet",
                "reportingInstance": self._node,
                "firstTimestamp": now(),
                "count": 0,
            },
        )
        event.update(count=event["count"] + 1, lastTimestamp=now())
        self._unsent.append(event)
        self._send_soon()

    async def flush(self) -> None:
        if self._sending:
            await self._sending

    def _send_soon(self) -> None:
        if not self._sending or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._stale or self._unsent:
            if self._unsent:
                event = self._unsent.pop(0)
                await self.api.apply(f"{self._namespace}/events/{event['metadata']['name']}", event)
            else:
                self._stale = False
                # With the UID, a later pod of the same name is left alone.
                changes = {"metadata": {"uid": self._pod["uid"]}, "status": self._status()}
                await self.api.patch(f"{self.path}/status", changes)
