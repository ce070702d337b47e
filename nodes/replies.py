"""Nodes as the API returns them, under Arena's names where it has one. Null means unknown."""

from datetime import UTC, datetime
from uuid import UUID

from msgspec import field
from msgspec.structs import asdict, astuple

from core.replies import Reply
from nodes.cards import CardState, State
from nodes.inventory import Count, Holder, NodeType, Topology
from nodes.metrics.catalog import MEBIBYTE
from nodes.metrics.readings import Use, known_sum
from nodes.privacy import Sight
from nodes.state import NodeState


def in_bytes(mebibytes: float | None) -> int | None:
    return None if mebibytes is None else round(mebibytes * MEBIBYTE)


def rounded(value: float | None) -> float | None:
    """A whole number stays one."""
    return value and (int(short) if (short := round(value, 2)) % 1 == 0 else short)


def moment(timestamp: float | None) -> datetime | None:
    return datetime.fromtimestamp(timestamp, UTC) if timestamp else None


class Units(Reply):
    resource: str
    capacity: int
    allocatable: int
    allocated: int
    free: int


class NodeRow(Reply):
    name: str
    description: str  # what is wrong with how it advertises its GPUs
    ip: str
    status: str
    role: str
    type: NodeType
    stack: str
    model: str
    pool: str
    count: Count
    total_gpus: float | None = field(name="totalGPUs")
    allocated_gpus: float | None = field(name="allocatedGPUs")
    unhealthy_gpus: float | None = field(name="unhealthyGPUs")
    free_gpus: float | None = field(name="freeGPUs")
    used_gpus: int | None = field(name="usedGPUs")
    gpu_duty_cycle: float | None
    units: list[Units]
    xids: list[int]


class GpuMetric(Reply):
    gpu_duty_cycle: float | None
    used_gpu_memory: int | None = field(name="usedGPUMemory")
    total_gpu_memory: int | None = field(name="totalGPUMemory")
    temperature: float | None
    power: float | None
    xid: int | None  # the last error's code, however long ago


class CardMetric(GpuMetric):
    id: str
    uuid: str
    pod_names: list[str]


class Device(Reply):
    id: str
    healthy: bool | None
    status: str  # Arena's: `using` or `idle`
    state: State
    assumed: bool  # Kubernetes tells how many cards are in this state, but not which
    total_gpu_memory: int | None = field(name="totalGPUMemory")
    allocated_gpu_memory: int | None = field(name="allocatedGPUMemory")
    used_gpu_memory: int | None = field(name="usedGPUMemory")
    total_gpu_core: int | None = field(name="totalGPUCore")
    allocated_gpu_core: int = field(name="allocatedGPUCore")
    duty_cycle: float | None


class NodeInstance(Reply):
    """Memory is in GiB here, as in Arena, except within `gpuMetrics`."""

    name: str
    namespace: str
    job_id: UUID | None
    status: str
    problem: str
    request_gpus: float | None = field(name="requestGPUs")
    request_gpu_memory: float | None = field(name="requestGPUMemory")
    request_gpu_core: int = field(name="requestGPUCore")
    allocation: list[str]
    visible_gpus: list[str] = field(name="visibleGPUs")
    gpu_memory_allocation: dict[str, float]
    gpu_core_allocation: dict[str, int]
    gpu_metrics: dict[str, GpuMetric]


class GpuTopology(Reply):
    source: str
    link_matrix: list[list[str]]
    bandwidth_matrix: list[list[float]]
    nics: list[str]
    nic_matrix: list[list[str]]
    numa: list[str]


class NodeDetail(NodeRow):
    labels: dict[str, str]
    taints: list[str]
    conditions: dict[str, str]
    total_gpu_memory: int | None = field(name="totalGPUMemory")
    allocated_gpu_memory: int | None = field(name="allocatedGPUMemory")
    total_gpu_core: int | None = field(name="totalGPUCore")
    allocated_gpu_core: int = field(name="allocatedGPUCore")
    devices: list[Device]
    instances: list[NodeInstance]
    gpu_metrics: list[CardMetric]
    gpu_topology: GpuTopology | None
    measured_at: datetime | None


def node_row(node: NodeState) -> NodeRow:
    facts, inventory, figures = node.facts, node.inventory, node.figures
    counts = figures.total, figures.allocated, figures.unhealthy, figures.free
    total, allocated, unhealthy, free = (rounded(n) if node.is_counted else None for n in counts)
    return NodeRow(
        name=node.name,
        description=" ".join(node.problems),
        ip=facts.ip,
        status=facts.status,
        role=",".join(facts.roles),
        type=inventory.type,
        stack=inventory.stack,
        model=node.model,
        pool=node.pool,
        count=inventory.count,
        total_gpus=total,
        allocated_gpus=allocated,
        unhealthy_gpus=unhealthy,
        free_gpus=free if node.takes_pods else 0,
        used_gpus=figures.busy,
        gpu_duty_cycle=rounded(figures.utilization),
        xids=node.xids,
        units=[
            Units(o.resource, o.capacity, o.allocatable, o.allocated, o.spare * node.takes_pods)
            for o in inventory.offers
        ],
    )


def node_detail(
    node: NodeState, sight: Sight, topology: Topology | None, measured_at: float | None
) -> NodeDetail:
    cards, holders = node.inventory.cards, node.inventory.holders
    slices = [each for holder in holders for each in holder.slices]
    cores = known_sum(card.cores for card in cards)
    card_memory = cards[0].memory if cards else None
    return NodeDetail(
        **asdict(node_row(node)),
        labels=node.facts.labels,
        taints=[str(taint) for taint in node.facts.taints],
        conditions={each.type: each.status for each in node.facts.conditions},
        total_gpu_memory=in_bytes(
            known_sum(card.card.memory or card.memory for card in node.cards)
        ),
        allocated_gpu_memory=in_bytes(card_memory and card_memory * node.inventory.allocated),
        total_gpu_core=None if cores is None else int(cores),
        allocated_gpu_core=sum(each.cores or 0 for each in slices),
        devices=[_device(card) for card in node.cards],
        instances=[_instance(node, holder, sight) for holder in holders],
        gpu_metrics=[_card_metric(card, sight) for card in node.cards if card.has_reading],
        gpu_topology=GpuTopology(*astuple(topology)) if topology else None,
        measured_at=moment(measured_at) if node.readings else None,
    )


def gpu_metrics(uses: dict[int, Use]) -> dict[str, GpuMetric]:
    return {str(card): _gpu_metric(use, use.memory_total) for card, use in uses.items()}


def _gpu_metric(use: Use, memory_total: float | None) -> GpuMetric:
    used, total = in_bytes(use.memory_used), in_bytes(memory_total)
    return GpuMetric(
        rounded(use.utilization), used, total, use.temperature, rounded(use.power), use.xid
    )


def _device(card: CardState) -> Device:
    memory = card.card.memory or card.memory
    return Device(
        id=str(card.card.index),
        healthy=None if card.is_assumed else not card.is_unhealthy,
        status="using" if card.tenants else "idle",
        state=card.state,
        assumed=card.is_assumed or any(tenant.is_assumed for tenant in card.tenants),
        total_gpu_memory=in_bytes(memory),
        allocated_gpu_memory=in_bytes(memory and memory * card.share),
        used_gpu_memory=in_bytes(card.reading.memory_used),
        duty_cycle=rounded(card.reading.utilization),
        total_gpu_core=card.card.cores,
        allocated_gpu_core=sum(tenant.slice.cores or 0 for tenant in card.tenants),
    )


def _card_metric(card: CardState, sight: Sight) -> CardMetric:
    holders = (sight.holder(each.holder) for each in card.tenants if not each.is_assumed)
    return CardMetric(
        **asdict(_gpu_metric(card.reading, card.memory)),
        id=str(card.card.index),
        uuid=card.uuid,
        pod_names=list(dict.fromkeys(each.key if each.uid else each.name for each in holders)),
    )


def _instance(node: NodeState, holder: Holder, sight: Sight) -> NodeInstance:
    shown = sight.holder(holder)
    memory: dict[str, float] = {}
    cores: dict[str, int] = {}
    for card in node.cards:
        own = [t.slice for t in card.tenants if t.holder is holder and not t.is_assumed]
        if own:
            memory[str(card.card.index)] = round(sum(each.memory or 0 for each in own) / 1024, 2)
            cores[str(card.card.index)] = sum(each.cores or 0 for each in own)
    return NodeInstance(
        name=shown.name,
        namespace=shown.namespace,
        job_id=shown.job_id,
        status=shown.status,
        problem=shown.problem,
        request_gpus=rounded(holder.gpus) if node.is_counted else None,
        request_gpu_memory=rounded(sum(each.memory or 0 for each in holder.slices) / 1024),
        request_gpu_core=sum(each.cores or 0 for each in holder.slices),
        allocation=[str(card) for card in node.cards_of(holder)],
        visible_gpus=[str(card) for card in shown.visible_cards],
        gpu_memory_allocation={card: amount for card, amount in memory.items() if amount},
        gpu_core_allocation={card: amount for card, amount in cores.items() if amount},
        gpu_metrics=gpu_metrics(node.uses.get(holder.uid, {}) if sight.sees(holder) else {}),
    )
