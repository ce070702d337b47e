"""Every node's cards, as dcgm-exporter reports them."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Iterator

from aiohttp import web

from sandbox.fleet import DRIVER, SHARE_MEMORY, TIME_SLICE, Device
from sandbox.simulator.devices import Devices, Holding

DOUBLE_BIT_ECC_ERROR = 48
MIG_SLICES = 7


def lively_load(seed: str) -> float:
    """A training job's load, in percent: its own level, a slow swell and some noise."""
    own = random.Random(seed)
    swell = math.sin(time.time() / own.uniform(8, 20) + own.uniform(0, math.tau))
    return own.uniform(68, 88) + 8 * swell + random.uniform(-4, 4)


async def serve(devices: Devices, request: web.Request) -> web.Response:
    samples = defaultdict(list)
    for name, labels, value in _samples(devices):
        samples[f"DCGM_FI_{name}"].append(f"{{{labels}}} {value:g}\n")
    samples["nvidia_gpu_memory_used_bytes"] += _shares(devices)
    return web.Response(
        text="".join(
            f"# TYPE {name} gauge\n" + "".join(name + sample for sample in family)
            for name, family in samples.items()
        )
    )


def _samples(devices: Devices) -> Iterator[tuple[str, str, float]]:
    usage = {device: _usage(device, held) for device, held in devices.holdings.items()}
    card_load: dict[str, float] = defaultdict(float)
    for device, (load, _) in usage.items():
        card_load[device.uuid] += load * (
            int(device.profile[0]) / MIG_SLICES if device.profile else 1
        )

    for device, (load, used) in usage.items():
        labels = _labels(device, devices.holdings[device])
        if device.profile:
            yield "PROF_GR_ENGINE_ACTIVE", labels, load
        else:
            yield "DEV_GPU_UTIL", labels, round(100 * load)
        yield "DEV_FB_USED", labels, used
        yield "DEV_FB_FREE", labels, device.memory - used
        yield "DEV_GPU_TEMP", labels, round(31 + 45 * card_load[device.uuid])
        yield "DEV_POWER_USAGE", labels, device.model.watts * (0.12 + 0.85 * card_load[device.uuid])
        yield "DEV_XID_ERRORS", labels, 0 if device.healthy else DOUBLE_BIT_ECC_ERROR


def _shares(devices: Devices) -> Iterator[str]:
    """Each pod's memory on a shared card, as Arena's exporter adds it."""
    for device, holdings in devices.holdings.items():
        for holding in holdings if device.resource == SHARE_MEMORY else ():
            pod, (_, used) = holding.pod["metadata"], _usage(device, [holding])
            card = f'node_name="{device.node}",uuid="{device.uuid}",minor_number="{device.card}"'
            workload = f'namespace_name="{pod["namespace"]}",pod_name="{pod["name"]}"'
            container = f'container_name="{holding.container["name"]}",allocate_mode="share"'
            yield f"{{{card},{workload},{container}}} {used * 2**20}\n"


def _usage(device: Device, holdings: list[Holding]) -> tuple[float, int]:
    """The device's load from 0 to 1, and its used memory in MiB."""
    load = memory = 0.0
    for holding in holdings:
        if (percent := holding.load()) is not None:
            share = holding.units / device.units
            load += share * percent / 100
            memory += share * random.Random(holding.pod["metadata"]["uid"]).uniform(0.55, 0.92)
    return load, round(memory * device.memory)


def _labels(device: Device, holdings: list[Holding]) -> str:
    labels = {
        "gpu": device.card,
        "UUID": device.uuid,
        "device": f"nvidia{device.card}",
        "modelName": device.model.name,
        "Hostname": device.node,
        "DCGM_FI_DRIVER_VERSION": DRIVER,
    }
    if device.profile:
        labels |= {"GPU_I_PROFILE": device.profile, "GPU_I_ID": device.instance}
    # The real exporter names one holder of a shared card, and none under a renamed resource.
    if holdings and device.resource != TIME_SLICE:
        pod, container = holdings[0].pod["metadata"], holdings[0].container
        labels |= {
            "namespace": pod["namespace"],
            "pod": pod["name"],
            "container": container["name"],
        }
    return ",".join(f'{name}="{value}"' for name, value in labels.items())
