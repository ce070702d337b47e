"""One small reader for each way of advertising GPUs. Nothing outside knows which one applied."""

import logging
from collections import Counter

from nodes.inventory import Count, Inventory, NodeType
from nodes.stacks import amd, dra, gke, gpu_share, gpu_topology, hami, kai, mig, nvidia
from nodes.stacks.base import Site, Unreadable

# The first that recognises a node reads it.
STACKS = [
    module.STACK for module in (gpu_share, gpu_topology, hami, dra, kai, amd, gke, mig, nvidia)
]

logger = logging.getLogger(__name__)


def read(site: Site) -> Inventory:
    """Never fails: what cannot be read is unknown, with the cause."""
    try:
        found = next(filter(None, (stack.read(site) for stack in STACKS)), Inventory())
    except Unreadable as error:
        found = _unknown(str(error))
    except Exception as error:
        logger.exception("Could not read a node's GPUs")
        found = _unknown(f"What it says of its GPUs cannot be read ({type(error).__name__}).")
    requested: Counter[str] = Counter(pods=len(site.pods))
    for pod in site.pods:
        requested.update(pod.facts.requests)
    found.requested = dict(requested)
    return found


def _unknown(cause: str) -> Inventory:
    return Inventory(NodeType.EXCLUSIVE, "Unreadable", count=Count.UNKNOWN, problems=[cause])
