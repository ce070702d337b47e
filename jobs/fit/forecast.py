"""Will it fit? The answer is advice: it blocks no submission, since a cluster may grow."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from cluster.models import Source
from cluster.resources import NODES, PODS, JsonObject
from cluster.scheduling import NodeRules, Toleration
from core.errors import Refusal
from core.replies import Reply
from jobs import drafts, kinds
from jobs.admission.demand import demand_of
from jobs.admission.ledger import Ledger
from jobs.admission.line import Fate, outlook_of
from jobs.fit import alternatives
from jobs.fit.doubts import PACKING, Doubt, claims_of, doubts_about, is_on_every_node
from jobs.fit.shortage import lasting_shortage, shortage_of
from jobs.importing.spec import well_formed
from jobs.kinds.base import Manifest
from jobs.kinds.spec import JobSpec
from jobs.submit import Plan
from jobs.suggestions import CLAIMS
from nodes import fleet
from nodes.placement import Demand, Placement, Room, fits_in_any_order, place, together
from teams.models import User

MOST_NAMED = 3
MOST_LISTED = 64
MOST_TRIED = 5
SUBMIT_TO_SEE = "Submit it, and its page will say what the scheduler decides."
ONLY_IF_TOLERATED = "It fits only if this cluster adds a toleration to pods that ask for GPUs."


class Prospect(StrEnum):
    STARTS = "starts"
    WAITS = "waits"
    NEVER = "never"
    UNSURE = "unsure"


class Alternative(Reply):
    summary: str
    changes: JsonObject  # to merge into the spec


class Fit(Reply):
    verdict: Prospect
    summary: str
    cause: str = ""
    advice: str = ""
    nodes: list[str] = []  # that have room; the scheduler may prefer others
    alternatives: list[Alternative] = []  # that would start now


def fit_of(spec: JobSpec, user: User, plan: Plan) -> Fit:
    if plan.draft.missing:
        return Fit(Prospect.NEVER, "Its operator is not installed.", "operator")
    ledger = plan.ledger
    sources = Source.objects.filter(name__in=[NODES.name, PODS.name])
    rooms = fleet.current().rooms
    if rooms and sum(source.is_current for source in sources) == 2:
        fit = _by_the_nodes(plan, rooms)
    else:
        rooms, fit = [], _unsure("GPUDeck has no current view of the nodes and their pods.")
    if plan.outlook.fate == Fate.WAITS and fit.verdict != Prospect.NEVER:
        advice = "It starts by itself when its turn comes."
        fit = Fit(Prospect.WAITS, plan.outlook.reason, "quota", advice)
    elif plan.report.queue and fit.verdict == Prospect.STARTS:
        fit = _unsure(f"There is room now, but Kueue decides, in the queue {plan.report.queue}.")
    if fit.verdict in (Prospect.WAITS, Prospect.NEVER) and fit.cause != "missing-claim":
        fit.alternatives = [] if plan.report.queue else _alternatives(spec, user, ledger, rooms)
    return fit


class Needs(NamedTuple):
    demands: list[Demand]
    doubts: list[Doubt]
    missing_claims: list[str]

    def surely_fit(self, rooms: Sequence[Room]) -> bool:
        if self.doubts or place(self.demands, rooms).stuck:
            return False
        return fits_in_any_order(self.demands, rooms)


def _needs_of(main: Manifest, ledger: Ledger, rooms: Sequence[Room]) -> Needs:
    kind, wished = kinds.BY_RESOURCE[main.resource.name], demand_of(main)
    templates = [each.template for each in kind.pod_sets(main.body) if each.replicas]
    demands = together(
        Demand(ledger.sizer.sized(wish).requests, wish.count, pod.node_selector, pod.rules())
        for wish in wished.wishes
        if wish.count > 0
        for pod in [wish.pod]
    )
    requests = {name: need for demand in demands for name, need in demand.needs.items()}
    with well_formed("manifest"):
        doubts = [doubt for each in templates for doubt in doubts_about(each, requests)]
        claims = claims_of(templates, ledger.namespace)
    doubts += [
        Doubt(f"where the volume “{name}” can be mounted")
        for name, claim in claims.items()
        if not (claim and is_on_every_node(claim))
    ]
    slots = ((room, name) for room in rooms for name in room.slots)
    if any(name in each.needs and each.may_use(room) for room, name in slots for each in demands):
        doubts.append(Doubt(PACKING))
    return Needs(demands, doubts, [name for name, claim in claims.items() if claim is None])


def _by_the_nodes(plan: Plan, rooms: Sequence[Room]) -> Fit:
    main, ledger = plan.draft.manifests[0], plan.ledger
    demands, doubts, missing_claims = _needs_of(main, ledger, rooms)
    if missing_claims and Source.objects.is_current(CLAIMS.name):
        summary = f"The volume claim “{missing_claims[0]}” does not exist."
        return Fit(Prospect.WAITS, summary, "missing-claim", "Create it, or choose another.")
    if not demands:
        return _unsure("Its manifest does not say which pods it will have.")

    placement = place(demands, rooms)
    if not placement.stuck:
        if doubts:
            return _unsure(f"There is room now, but this does not weigh {_subjects(doubts)}.")
        if not fits_in_any_order(demands, rooms):
            return _unsure("There is room only if the scheduler packs its unequal pods well.")
        return _starts(placement)
    if helping := [doubt for doubt in doubts if doubt.may_help]:
        return _unsure(f"It seems not to fit now, but this does not weigh {_subjects(helping)}.")
    shortage = shortage_of(demands, placement, rooms)
    if any(_admission_may_tolerate(demand, rooms) for demand in demands):
        tolerant = [*map(_tolerant, demands)]
        if lasting := lasting_shortage(tolerant, rooms):
            shortage = lasting
        elif shortage.is_lasting or not place(tolerant, rooms).stuck:
            return _unsure(ONLY_IF_TOLERATED)
    cause, summary, advice, is_lasting = shortage
    if 0 < plan.report.pods_needed <= (placed := placement.nodes.total()) < plan.report.pods:
        return _unsure(f"It can run with fewer pods, and {placed:,} of them have room now.")
    if cause == "too-many" and (optional := plan.report.pods - plan.report.pods_needed) > 0:
        fewest = [replace(each, pods=max(each.pods - optional, 1)) for each in demands]
        if not lasting_shortage(fewest, rooms):
            return _unsure("Not all its pods can ever run at once, but it can run with fewer.")
    if not is_lasting and ledger.sizer.priority(demand_of(main)) > 0:
        return _unsure(f"{summary} Its priority may let it preempt other pods.")
    return Fit(Prospect.NEVER if is_lasting else Prospect.WAITS, summary, cause, advice)


def _starts(placement: Placement) -> Fit:
    names = sorted(placement.nodes)
    shown = ", ".join(names[:MOST_NAMED])
    more = f" and {len(names) - MOST_NAMED:,} more nodes" if len(names) > MOST_NAMED else ""
    return Fit(Prospect.STARTS, f"There is room on {shown}{more}.", nodes=names[:MOST_LISTED])


def _unsure(summary: str) -> Fit:
    return Fit(Prospect.UNSURE, summary, advice=SUBMIT_TO_SEE)


def _subjects(doubts: list[Doubt]) -> str:
    return " or ".join(dict.fromkeys(doubt.subject for doubt in doubts))


def _admission_may_tolerate(demand: Demand, rooms: Sequence[Room]) -> bool:
    """Many clusters taint nodes with a resource's name, and let its users in by admission."""
    return any(
        taint.key in demand.needs
        for room in rooms
        if room.taints
        for taint in demand.repellents(room)
    )


def _tolerant(demand: Demand) -> Demand:
    added = [Toleration(name, "Exists", effect="NoSchedule") for name in demand.needs]
    return replace(demand, rules=NodeRules(demand.rules.terms, demand.rules.tolerations + added))


def _alternatives(
    spec: JobSpec, user: User, ledger: Ledger, rooms: Sequence[Room]
) -> list[Alternative]:
    """The first idea of each sort that passes the same test as the job itself."""
    site, found = drafts.current_site(), []
    for ideas in alternatives.ideas_for(spec, rooms):
        for summary, changes in islice(ideas, MOST_TRIED):
            try:
                main = drafts.draft(kinds.parse_spec(spec.chosen() | changes), site).manifests[0]
            except (Refusal, ValueError):
                continue
            has_quota = outlook_of(ledger, user, demand_of(main)).fate == Fate.STARTS
            if has_quota and _needs_of(main, ledger, rooms).surely_fit(rooms):
                found.append(Alternative(summary, changes))
                break
    return found
