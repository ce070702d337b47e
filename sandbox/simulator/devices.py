"""The device plugin: which container holds which card."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from sandbox.fleet import NODES, SHARE_CORES, SHARE_MEMORY, TOPOLOGY_GPU, Device, Json


class AdmissionError(Exception):
    pass


@dataclass(eq=False)
class Holding:
    device: Device
    units: int
    pod: Json
    container_index: int
    # How busy the container keeps the device, in percent; None while it is not running.
    load: Callable[[], float | None] = lambda: None

    @property
    def container(self) -> Json:
        return self.pod["spec"]["containers"][self.container_index]


class Devices:
    def __init__(self) -> None:
        self.holdings: dict[Device, list[Holding]] = {
            device: [] for node in NODES for device in node.devices
        }

    def allocate(self, pod: Json) -> list[Holding]:
        devices = [d for d in self.holdings if d.node == pod["spec"]["nodeName"] and d.healthy]
        taken: list[Holding] = []
        for index, container in enumerate(pod["spec"]["containers"]):
            for resource in {device.resource for device in devices}:
                wanted = _limit(container, resource)
                offered = [device for device in devices if device.resource == resource]
                # One device where it fits, else several.
                for device in sorted(offered, key=lambda d: self._free(d) < wanted):
                    if units := min(wanted, self._free(device)):
                        taken.append(Holding(device, units, pod, index))
                        self.holdings[device].append(taken[-1])
                        wanted -= units
                if wanted:
                    self.release(taken)
                    raise AdmissionError(
                        "Pod was rejected: Allocate failed due to requested number of devices "
                        f"unavailable for {resource}, which is unexpected"
                    )
        return taken

    def release(self, holdings: list[Holding]) -> None:
        while holdings:
            holding = holdings.pop()
            self.holdings[holding.device].remove(holding)

    def _free(self, device: Device) -> int:
        return device.units - sum(holding.units for holding in self.holdings[device])


def annotations(holdings: list[Holding]) -> dict[str, str]:
    """What Alibaba's plugins write on a pod."""
    memory: dict[int, dict[int, int]] = defaultdict(dict)
    cores: dict[int, dict[int, int]] = {}
    group = []
    for holding in holdings:
        index, card = holding.container_index, holding.device.card
        if holding.device.resource == TOPOLOGY_GPU:
            group.append(str(card))
        elif holding.device.resource == SHARE_MEMORY:
            memory[index][card] = holding.units
            if percentage := _limit(holding.container, SHARE_CORES):
                cores.setdefault(index, {card: percentage})
    values = {
        "scheduler.framework.gpushare.allocation": json.dumps(memory) if memory else "",
        "gpushare.alibabacloud.com/core-percentage": json.dumps(cores) if cores else "",
        "topology.kubernetes.io/gpu-group": ",".join(group),
        "topology.kubernetes.io/gpu-visible": ",".join(group),
    }
    return {name: value for name, value in values.items() if value}


def _limit(container: Json, resource: str) -> int:
    quantity = container.get("resources", {}).get("limits", {}).get(resource, "0")
    # The API server abbreviates only from 1000 up, which is more than any node has.
    return int(quantity) if quantity.isdigit() else 1000
