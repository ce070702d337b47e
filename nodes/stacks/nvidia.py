"""NVIDIA's device plugin: whole cards, time-slicing and MPS."""

from nodes.inventory import Count, Inventory
from nodes.stacks.base import Site, Stack, from_units

GPU = "nvidia.com/gpu"
RENAMED_SHARE = "nvidia.com/gpu.shared"
PRODUCT = "nvidia.com/gpu.product"
COUNT = "nvidia.com/gpu.count"
REPLICAS = "nvidia.com/gpu.replicas"

LARGEST_SERVER = 16  # more units than this cannot all be cards
USUAL_SERVER = 8
CLOUD_PREFIXES = ("eks.amazonaws.com", "karpenter.k8s.aws")


def _cloud(suffix: str) -> list[str]:
    return [f"{prefix}/instance-gpu-{suffix}" for prefix in CLOUD_PREFIXES]


def model_of(site: Site) -> str:
    product = site.model(PRODUCT, "aliyun.accelerator/nvidia_name")
    product = product.removesuffix(" SHARED").partition(" MIG ")[0]
    return product or site.model(*_cloud("name")).upper()


def memory_of(site: Site) -> float:
    memory = site.number("nvidia.com/gpu.memory", *_cloud("memory"))
    return memory / 2**20 if memory > 2**24 else memory  # old versions gave bytes


def sharing_of(site: Site) -> tuple[str, str]:
    """What to call the stack, and its units."""
    is_mps = site.node.label("nvidia.com/gpu.sharing-strategy") == "mps"
    return ("MPS", "MPS shares") if is_mps else ("Time-slicing", "time slices")


def read(site: Site) -> Inventory | None:
    plain, renamed = site.capacity(GPU), site.capacity(RENAMED_SHARE)
    labelled = site.number(COUNT, *_cloud("count"), "aliyun.accelerator/nvidia_count")
    if not (plain or renamed or labelled):
        return None
    stack, noun = sharing_of(site)
    count = Count.EXACT
    if renamed:
        replicas = site.number(REPLICAS)
        shared = labelled - plain if labelled > plain else renamed // replicas if replicas else 0
        cards, count = plain + shared, Count.EXACT if shared else Count.UNKNOWN
        offers = [site.offer(RENAMED_SHARE, noun, shared / renamed or 1)]
        offers += [site.offer(GPU, "cards", 1)] if plain else []
    else:
        cards, count = _cards_behind(plain, labelled, site.number(REPLICAS))
        if cards < plain:
            offers = [site.offer(GPU, noun, cards / plain)]
        else:
            stack = "Device plugin"
            offers = [site.offer(GPU, "units" if count == Count.UNKNOWN else "cards", 1)]
    found = from_units(
        site, stack, model_of(site), cards, offers, memory=memory_of(site), count=count
    )
    if not (plain or renamed):
        found.problems = ["Its labels tell of GPUs, but it offers none. Is the device plugin up?"]
    return found


def _cards_behind(units: int, labelled: int, replicas: int) -> tuple[int, Count]:
    if replicas > 1 and units:
        return labelled or max(units // replicas, 1), Count.EXACT
    if labelled >= units:
        return (units or labelled), Count.EXACT
    # Either the label covers one of several models, or only the plugin knows of the sharing.
    if labelled and units > USUAL_SERVER and units % labelled == 0:
        return labelled, Count.ESTIMATED
    return units, Count.ESTIMATED if units <= LARGEST_SERVER else Count.UNKNOWN


STACK = Stack(read, counted=(GPU, RENAMED_SHARE))
