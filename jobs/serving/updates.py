"""Changes a live service: only what was edited, within the guard rails and the quota."""

import math
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from difflib import unified_diff
from functools import cached_property

import msgspec
from django.utils.crypto import salted_hmac
from msgspec.structs import replace
from pydantic.alias_generators import to_camel

from cluster.errors import Conflict
from cluster.gateway import kubernetes
from cluster.resources import JsonObject
from core.errors import Clash, NotAllowed, Refusal
from jobs import policy, progress
from jobs.actions import check_control, controlling
from jobs.admission import admit
from jobs.admission.demand import demand_of
from jobs.admission.models import Demand, Wish
from jobs.importing.cleaning import cleaned
from jobs.importing.renaming import rename
from jobs.importing.spec import ManifestSpec, well_formed
from jobs.kinds.base import Manifest, compact, merged, patch_between
from jobs.kinds.serving.settings import SIZE, WITHOUT_ROLLOUT, Settings
from jobs.lifecycle import objects
from jobs.logs.archive import save_logs
from jobs.manifests import as_seen_by, as_yaml, manifests_of
from jobs.models import Definition, Job
from jobs.policy.masking import MASK, has_mask
from jobs.presets import accelerators
from jobs.serving.models import Revision
from jobs.serving.versions import kind_of
from jobs.status import Status
from teams.models import User

ATTEMPTS = 15  # a controller's status update also makes a write conflict
CONTROLLERS_COUNT = "deployment.kubernetes.io/revision"
# Nearly any other setting can make a service run other code, a variable such as BASH_ENV too.
LEAVES_CODE = {*SIZE, "gpuCount", "gpuMemory", "gpuCore", "cpu", "memory", "nodeSelectors"}


class Outdated(Clash):
    pass


@dataclass
class Proposal:
    job: Job
    user: User
    live: Manifest
    after: JsonObject
    changed: list[str]

    @cached_property
    def patch(self) -> JsonObject:
        return patch_between(_essence(self.live.body), _essence(self.after))

    @property
    def token(self) -> str:
        """It stands for this change to this state of the object, and reveals neither."""
        both = msgspec.json.encode([_essence(self.live.body), self.patch], order="sorted")
        return salted_hmac(__name__, both, algorithm="sha256").hexdigest()

    @property
    def diff(self) -> list[str]:
        before, after = (
            as_yaml([as_seen_by(self.user, self.job, _essence(body))]).splitlines()
            for body in (self.live.body, self.after)
        )
        return list(unified_diff(before, after, lineterm=""))[2:]

    @property
    def is_stopped(self) -> bool:
        """Both before and after, since an annotation can stop or start some kinds."""
        states = map(kind_of(self.job).progress, (self.live.body, self.after))
        return all(each.status == Status.SUSPENDED for each in states)

    @property
    def rolls_out(self) -> bool:
        return not self.is_stopped and not set(self.changed) <= set(WITHOUT_ROLLOUT)


def settings_of(job: Job, viewer: User) -> JsonObject:
    """As last seen. It calls nothing."""
    return _shown(job, viewer, objects.last_seen(job))


def propose(job: Job, user: User, given: JsonObject) -> Proposal:
    """What an update would do, with all its checks. It changes nothing."""
    check_control(job, user)
    kind, live = kind_of(job), objects.fetch(job)
    shown = _shown(job, user, live.body)
    changes = Settings.model_validate(dict(_differing(given, shown))).changes()
    for name, value in changes.items():
        if has_mask(value):
            raise Refusal(f"{MASK} stands for a hidden value. Replace all of it.", field=name)
    with well_formed(live.resource.kind):
        after = kind.edited(live.body, changes)
        after = _following_cards(job, live, after)
        left = [as_seen_by(user, job, _essence(after)), *manifests_of(job, user)[1:]]
    proposal = Proposal(job, user, live, after, list(changes))
    if not proposal.patch:
        raise Refusal("Nothing would change.")
    is_stranger = job.owner_id not in (None, user.pk) and not user.access.is_site_admin
    if is_stranger and has_mask(left) and (fields := changes.keys() - LEAVES_CODE):
        why = "This could expose the service's secret values, so only its owner may change it."
        raise NotAllowed(why, field=min(fields))
    return _checked(proposal)


def update(job: Job, user: User, given: JsonObject, token: str | None = None) -> None:
    """With a proposal's token, it does exactly what that showed, or nothing."""
    with controlling(job, user, "service.update") as details:
        for _ in range(ATTEMPTS):
            proposal = propose(job, user, given)
            if token not in (None, proposal.token):
                raise Outdated("The service or the entries have changed since that diff was made.")
            with suppress(Conflict):
                _carry_out(proposal)
                details.append(", ".join(proposal.changed))
                return
        raise Clash("Something else keeps changing this service. Try again.")


def last_undoable(job: Job) -> Revision | None:
    revisions = job.revisions.defer("before", "after").order_by("-pk")
    return next((each for each in revisions if each.can_be_undone), None)


def roll_back(job: Job, user: User, revision_id: int | None = None) -> None:
    """Undoes the last update, but for its number of instances. With its id, repeating is safe."""
    with controlling(job, user, "service.roll-back") as details:
        kind_of(job)
        if not (revision := last_undoable(job)):
            raise Clash("It has had no update through GPUDeck to roll back.")
        if revision_id not in (None, revision.pk):
            raise Clash("It has been updated or rolled back since.")
        for _ in range(ATTEMPTS):
            proposal = _checked(_undoing(job, user, revision))
            with suppress(Conflict):
                _carry_out(proposal, is_rollback=True)
                details.append(", ".join(proposal.changed))
                return
        raise Clash("Something else keeps changing this service. Try again.")


def _undoing(job: Job, user: User, revision: Revision) -> Proposal:
    kind, live = kind_of(job), objects.fetch(job)
    size = {name: value for name, value in kind.settings(live.body).items() if name in SIZE}
    before, after = (
        _essence(kind.edited(body, size)) for body in (revision.before, revision.after)
    )
    undone = merged(live.body, patch_between(after, before))
    if merged(_essence(undone), patch_between(before, after)) != _essence(live.body):
        raise Clash("What that update changed has since been changed outside GPUDeck. Use Update.")
    return Proposal(job, user, live, undone, [n for n in revision.changed if n not in SIZE])


def _shown(job: Job, viewer: User, body: JsonObject) -> JsonObject:
    kind = kind_of(job)
    with well_formed(body["kind"]):
        return as_seen_by(viewer, job, kind.settings(body))


def _differing(given: JsonObject, shown: JsonObject) -> Iterator[tuple[str, object]]:
    """What comes back as it was shown is no change, and that goes for masks too."""
    for name, value in given.items():
        old = shown.get(name)
        if isinstance(value, dict) and isinstance(old, dict):
            if entries := dict(_differing(value, old)):
                yield name, entries
        elif value != old or name not in shown:
            yield name, value


def _essence(body: JsonObject) -> JsonObject:
    """What people decide. Controllers write the rest."""
    marks = {part: dict(body["metadata"].get(part, {})) for part in ("labels", "annotations")}
    marks["annotations"].pop(CONTROLLERS_COUNT, None)
    return {"metadata": marks, "spec": body["spec"]}


def _following_cards(job: Job, live: Manifest, after: JsonObject) -> JsonObject:
    """A container that gains or loses its cards gains or loses what goes with them."""
    kind = kind_of(job)
    had, has = (
        [{name for name in group.requests if "/" in name} for group in kind.report(body).groups]
        for body in (live.body, after)
    )
    if had == has:
        return after
    [bare] = accelerators.unequipped([Manifest(live.resource, after)])
    for pod_set in kind.pod_sets(bare.body):
        policy.reconsider_cards(pod_set.template)
    accelerators.equip(bare)
    return bare.body


def _checked(proposal: Proposal) -> Proposal:
    job, resource = proposal.job, proposal.live.resource
    judged = Manifest(resource, merged(proposal.after, {"status": None}))
    policy.enforce(accelerators.unequipped([judged]), proposal.user, job.namespace)
    before, after = demand_of(proposal.live), demand_of(Manifest(resource, proposal.after))
    if not proposal.is_stopped:
        admit.check_room(job, after)
    if proposal.rolls_out:
        # The peak comes at the start if the old pods are the larger, and else at the end.
        for staying, passing in ((before, after), (after, before)):
            try:
                admit.check_room(job, Demand([*staying.wishes, *_surge(proposal, passing)]))
            except Clash as clash:
                why = "While it rolls out, new instances run beside the old ones."
                raise Clash(f"{why} {clash} {kind_of(job).without_surge}") from clash
    kubernetes().patch(resource, job.namespace, job.name, proposal.patch, dry_run=True)
    return proposal


def _surge(proposal: Proposal, demand: Demand) -> list[Wish]:
    """The pods that there are only during the rollout, if they are like those of `demand`."""
    kind = kind_of(proposal.job)
    extra = kind.surge(proposal.after, kind.pod_sets(proposal.after)[0].replicas)
    share = extra / demand.wishes[0].count
    return [
        replace(wish, role=f"surge-{wish.role}", count=math.ceil(wish.count * share), most=0)
        for wish in demand.wishes
    ]


def _carry_out(proposal: Proposal, *, is_rollback: bool = False) -> None:
    job, (resource, body) = proposal.job, proposal.live
    unchanged = {key: body["metadata"][key] for key in ("uid", "resourceVersion")}
    patch = {**proposal.patch, "metadata": proposal.patch.get("metadata", {}) | unchanged}
    surge = _surge(proposal, demand_of(proposal.live)) if proposal.rolls_out else []
    admission: AbstractContextManager[None] = nullcontext()
    if not proposal.is_stopped:
        save_logs(job)
        admission = admit.readmitted(job, Manifest(resource, proposal.after), surge)
    with admission:
        written = kubernetes().patch(resource, job.namespace, job.name, patch)
    with progress.editing(job.pk):
        Revision.objects.create(
            job=job,
            author=proposal.user.username,
            changed=proposal.changed,
            before=_essence(body),
            after=_essence(written),
            is_rollback=is_rollback,
        )
        _update_source(job, body, written, proposal.changed)


def _update_source(job: Job, old: JsonObject, new: JsonObject, changed: Collection[str]) -> None:
    """So that a copy is of the service as it now is."""
    kind, row = kind_of(job), Definition.objects.filter(job=job)
    if not (spec := row.values_list("spec", flat=True).get()):
        return
    if "manifests" in spec:
        imported = ManifestSpec.model_validate(spec).objects()
        rename(imported, job.name)  # the live object knows its companions by these names
        imported[0] = Manifest(imported[0].resource, cleaned(kind.unsuspended(new)))
        spec["manifests"] = [body for _, body in accelerators.unequipped(imported)]
    else:
        before, after = ({name: kind.settings(b).get(name) for name in changed} for b in (old, new))
        spec = merged(spec, kind.as_options(patch_between(compact(before), compact(after))))
        if kind.in_usual_command and spec.get("command"):  # it holds those settings, and more
            spec = merged(spec, dict.fromkeys(map(to_camel, kind.in_usual_command)))
            spec["command"] = kind.settings(new)["command"]
    row.update(spec=spec)
